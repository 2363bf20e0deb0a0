"""Define `Renaming`, through which a framework reads a rename and adds to it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from empryo.genome.base.source import Source, encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Key, Symbol, site_owner
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.frameworks.django_models import Models
from empryo.genome.resolve.values import Value
from empryo.genome.syntax.nodes import TextEdit

_HISTORY = re.compile(r"(^|/)(migrations|alembic/versions)/")


class Renaming:
    """Describes a rename that is about to be made. Offsets are those of the text before it."""

    def __init__(
        self,
        transaction: Transaction,
        symbol: Symbol,
        group: Collection[Key],
        new: str,
        places: Collection[tuple[str, int]],
    ) -> None:
        self.transaction, self.genome = transaction, transaction.genome
        self.symbol, self.old, self.new = symbol, symbol.name, new
        self.definitions = [self.genome.named(*key)[0] for key in sorted(group)]
        self.places = places
        """Where the rename itself rewrites the name."""
        self.edits: dict[str, set[TextEdit]] = defaultdict(set)
        """What frameworks change besides, by file. No line is added or removed."""
        self._lines: dict[str, list[tuple[int, str]]] = defaultdict(list)

    @cached_property
    def models(self) -> Models:
        return Models(Evaluator(self.genome))

    def edit(self, path: str, start: int, end: int, text: str) -> None:
        if start == end or (path, start) not in self.places:
            self.edits[path].add((start, end, encode(text)))

    def add_line(self, path: str, after: int, text: str) -> None:
        """Queue a new line for `finish`, since the rename checks its result line by line."""
        self._lines[path].append((after, text))

    def finish(self) -> None:
        """Add the new lines, once the rename has been made and checked."""
        for path, added in self._lines.items():
            source = self.transaction.snapshot.source(path)
            newline = "\r\n" if b"\r\n" in source.data else "\n"
            ends = [match.start() for match in re.finditer(rb"\r?\n|\Z", source.data)]
            edits = ((ends[n - 1], ends[n - 1], encode(newline + text)) for n, text in added)
            self.transaction.splice(source, edits)

    def offer(self, source: Source, span: tuple[int, int], text: str, reason: str) -> None:
        """Ask whether a place is a use, and rewrite it if it is."""
        is_open = (source.path, span[0]) not in self.places
        line = source.line_of(span[0])
        if is_open and self.transaction.decisions.includes(source.path, line, reason):
            self.edit(source.path, *span, text)

    def confirm(self, symbol: Symbol, reason: str) -> None:
        self.transaction.decisions.confirm(symbol.path, symbol.line, reason)

    def note(self, note: str) -> None:
        self.transaction.record(ChangeSet(notes=(note,)))

    def code_of(self, symbol: Symbol) -> bytes:
        return self.genome.snapshot.source(symbol.path).data[symbol.start : symbol.end]

    def named_in(self, path: str, start: int, end: int) -> list[Symbol]:
        """Return the definitions that a stretch of a file names."""
        return [
            symbol
            for home, by_name in self.genome.links(path).items()
            for name, sites in by_name.items()
            if any(start <= site[0] < end for site in sites)
            for symbol in self.genome.named(home, name)
        ]

    def namesakes(self) -> list[Symbol]:
        """Return the members of other classes that have the old name."""
        genome = self.genome
        paths = (path for path in genome.files if f".{self.old}\n" in genome.entries[path].defines)
        symbols = (each for path in paths if path.endswith(".py") for each in genome.symbols(path))
        return [each for each in symbols if each.name == self.old and each not in self.definitions]

    def declarations(self, owner: Key, member: str = "") -> list[Symbol]:
        """Return a class and its bases, or with `member`, what each of them has under that name."""
        lineage = self.models.classes.lineage(*owner)
        keys = ((path, f"{name}.{member}" if member else name) for _, path, name in lineage if path)
        return [symbol for key in keys for symbol in self.genome.named(*key)]

    def search(self, paths: str, pattern: str) -> Iterator[tuple[Source, re.Match[bytes]]]:
        """Yield each match in the files whose paths match, leaving out old migrations."""
        snapshot, wanted = self.genome.snapshot, re.compile(encode(pattern))
        for path in sorted(filter(re.compile(paths).search, snapshot.paths)):
            data = b"" if _HISTORY.search(path) else snapshot.read_if_small(path)
            if matches := list(wanted.finditer(data)):
                source = Source(path, data)
                yield from ((source, match) for match in matches)

    def family(self, owner: Key) -> list[Value]:
        """Return an instance of a class, and of each class that derives from it."""
        found: list[Value] = [("instance", *owner)]
        for base in found:
            for path, site in self.genome.sites(*base[1:]):
                derived = ("instance", *site_owner(path, site))
                is_new = site[3] == "inherit" and derived not in found
                if is_new and base in self.models.classes.lineage(*derived[1:]):
                    found.append(derived)
        return found


def quoted(source: Source, text: str) -> str:
    """Return a string literal, with the quotes that a file mostly uses."""
    quote = "'" if source.data.count(b"'") > source.data.count(b'"') else '"'
    return f"{quote}{text}{quote}"
