"""Turn a difference between two genomes into a change set, and find its blast radius."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import Change, ChangeSet, Renamed
from empryo.genome.extract.facts import Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import is_test, suffix_of
from empryo.genome.query.impact import Impact, Label, impact, impact_of_file
from empryo.genome.query.reaching_tests import reaching_tests

_MIN_SIMILARITY = 0.5
_MAX_PAIRS = 40_000
_WORD = re.compile(rb"[\w$\x80-\xff]+")


class Touched(NamedTuple):
    """A symbol that a change added, changed or removed, with its own blast radius."""

    symbol: Symbol
    change: Literal["added", "changed", "removed"]
    label: Label


@dataclass(frozen=True)
class BlastRadius:
    """All that a whole change set can affect."""

    label: Label
    symbols: list[Touched]
    files: list[str]
    """The files that use what changed, directly or not."""
    tests: list[str]

    def to_json(self) -> dict[str, object]:
        symbols = [
            {**touched.symbol.to_json(), "change": touched.change, "label": touched.label}
            for touched in self.symbols
        ]
        return {"label": self.label, "symbols": symbols, "files": self.files, "tests": self.tests}


def changes_between(before: Genome, after: Genome, paths: list[str]) -> ChangeSet:
    """Return the changes to `paths`, with the moves and renames that they appear to be."""
    both = {path: Change(before.snapshot.read(path), after.snapshot.read(path)) for path in paths}
    files = {path: change for path, change in sorted(both.items()) if change.before != change.after}
    changes = ChangeSet(files, moved=_moves(files))
    return replace(changes, renames=tuple(_renames(before, after, changes)))


def blast_radius(
    before: Genome, after: Genome, changes: ChangeSet, *, label_only: bool = False
) -> BlastRadius:
    """Return the blast radius. `label_only` is quicker, and leaves files and tests incomplete."""
    symbols: list[Touched] = []
    impacts: list[Impact] = []
    reached: set[Key] = set()
    origins: dict[Genome, set[Key]] = {after: set(), before: set()}

    def touch(genome: Genome, symbol: Symbol, how: Literal["added", "changed", "removed"]) -> None:
        # The users of a symbol that is reached already are known: only its label is needed.
        is_known = label_only or (genome is after and (symbol.path, symbol.qualified) in reached)
        enough = 0 if is_known else None
        impacts.append(impact(genome, symbol, enough_files=enough, with_tests=False))
        origins[genome].add((symbol.path, symbol.qualified))
        reached.update(impacts[-1].reached_from if genome is after and not is_known else ())
        symbols.append(Touched(symbol, how, impacts[-1].label))

    for path in changes.files:
        old, new, count = _own_texts(before, path), _own_texts(after, path), len(symbols)
        for address, (symbol, text) in new.items():
            if address not in old or old[address][1] != text:
                touch(after, symbol, "changed" if address in old else "added")
        for address, (symbol, _) in old.items():
            if address not in new:
                touch(before, symbol, "removed")
        if len(symbols) == count and after.facts(path):
            # What changed is outside every symbol, as an import is, and may matter to any of them.
            enough = 0 if label_only else None
            impacts.append(impact_of_file(after, path, enough_files=enough, with_tests=False))
            origins[after].update((path, symbol.qualified) for symbol in after.symbols(path))
    remaining = after.snapshot.paths
    tests = set(filter(is_test, changes.files))
    for genome, keys in () if label_only else origins.items():
        tests.update(test.case.path for test in reaching_tests(genome, keys)[0])
    return BlastRadius(
        max((radius.label for radius in impacts), key=get_args(Label).index, default="none"),
        symbols,
        sorted({path for radius in impacts for path in radius.files} & remaining),
        sorted(tests & remaining),
    )


def _own_texts(genome: Genome, path: str) -> dict[str, tuple[Symbol, bytes]]:
    """Return, by address, each symbol with its text apart from its members'."""
    symbols = genome.outline(path) if genome.facts(path) else []
    data = genome.snapshot.read(path) or b""
    members = defaultdict(list)
    for symbol in symbols:
        members[symbol.parent].append(symbol)
    texts = {}
    for symbol in symbols:
        inner = [
            member
            for member in members[symbol.qualified]
            if symbol.start < member.start < symbol.end
        ]
        starts = [symbol.start, *(member.end for member in inner)]
        ends = [*(member.start for member in inner), symbol.end]
        text = b"".join(data[start:end].strip() for start, end in zip(starts, ends, strict=True))
        texts[symbol.address] = symbol, text.replace(b"\r\n", b"\n")
    return texts


def _moves(files: Mapping[str, Change]) -> dict[str, str]:
    """Map each new file that has most of the lines of a deleted file to that file."""

    def lines(data: bytes | None) -> frozenset[bytes]:
        return frozenset(filter(None, map(bytes.strip, (data or b"").splitlines())))

    removed = {path: lines(change.before) for path, change in files.items() if change.after is None}
    added = {path: lines(change.after) for path, change in files.items() if change.before is None}
    if len(removed) * len(added) > _MAX_PAIRS:
        return {}
    pairs = [
        (similarity, old.rpartition("/")[2] == new.rpartition("/")[2], new, old)
        for old, old_lines in removed.items()
        for new, new_lines in added.items()
        if old_lines
        and suffix_of(old) == suffix_of(new)
        and (similarity := len(old_lines & new_lines) / max(len(old_lines), len(new_lines)))
        >= _MIN_SIMILARITY
    ]
    moved: dict[str, str] = {}
    for *_, new, old in sorted(pairs, reverse=True):
        if new not in moved and old not in moved.values():
            moved[new] = old
    return moved


def _only_in(genome: Genome, path: str, other: Genome, other_path: str) -> list[Symbol]:
    symbols = genome.outline(path)
    return [symbol for symbol in symbols if not other.named(other_path, symbol.qualified)]


def _renames(before: Genome, after: Genome, changes: ChangeSet) -> Iterator[Renamed]:
    """Yield a rename where a removed and an added symbol differ only in such symbols' names."""
    removed: list[tuple[str, Symbol]] = []
    added: list[tuple[str, Symbol]] = []
    for path in changes.files:
        source = changes.moved.get(path, path)
        if before.facts(source) and after.facts(path):
            removed += ((path, symbol) for symbol in _only_in(before, source, after, path))
            added += ((path, symbol) for symbol in _only_in(after, path, before, source))
    masked = {encode(symbol.name) for _, symbol in (*removed, *added)}

    def by_shape(genome: Genome, symbols: list[tuple[str, Symbol]]) -> dict[object, Symbol]:
        shapes = []
        for path, symbol in symbols:
            text = (genome.snapshot.read(symbol.path) or b"")[symbol.start : symbol.end]
            words = tuple(b"" if word in masked else word for word in _WORD.findall(text))
            shapes.append(((path, symbol.parent, symbol.kind, words), symbol))
        counts = Counter(shape for shape, _ in shapes)
        return {shape: symbol for shape, symbol in shapes if counts[shape] == 1}

    old = by_shape(before, removed)
    paths: dict[tuple[str, str, bool, bool], set[str]] = defaultdict(set)
    for shape, new in by_shape(after, added).items():
        if shape in old:
            paths[old[shape].name, new.name, bool(new.parent), new.kind == "field"].add(new.path)
    return (Renamed(*names, frozenset(where)) for names, where in paths.items())
