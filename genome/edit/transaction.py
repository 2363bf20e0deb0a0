"""Run a batch in memory: each operation sees what the earlier ones did, and nothing is written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from empryo.genome.base.errors import BadInput
from empryo.genome.base.limits import skip_reason
from empryo.genome.base.source import Source, encode
from empryo.genome.edit.changeset import Change, ChangeSet
from empryo.genome.edit.checker import Checkers
from empryo.genome.edit.markup import fitted_to_markup
from empryo.genome.edit.undecided import Decisions
from empryo.genome.extract.extractor import extractor_of
from empryo.genome.extract.facts import Symbol
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import with_overlays
from empryo.genome.languages import language_of
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import TextEdit
from empryo.genome.syntax.tree import ParsedFile

Outline = tuple[Symbol, ...]


class Transaction:
    """Holds the project as a batch has changed it so far, as overlays on a snapshot."""

    def __init__(self, genome: Genome, checkers: Checkers, timeout: float) -> None:
        self.origin = genome
        self.checkers = checkers
        self.timeout = timeout
        self.changes = ChangeSet()
        self.snapshot = genome.snapshot
        self.decisions = Decisions(genome.snapshot)
        """The user's answers for the operation that is running."""
        self._genome = genome
        self._pending: dict[str, bytes | None] = {}
        self._outlines: dict[str, Outline] = {}

    @property
    def genome(self) -> Genome:
        self._genome = with_overlays(self._genome, self._pending)
        self._pending, self._outlines = {}, {}
        return self._genome

    @property
    def outlined(self) -> Genome:
        """A genome that is just enough to locate and show symbols, as most operations need."""
        for path in self._pending.keys() - self._outlines.keys():
            outline = outline_of(self._genome, path, self._pending[path])
            if outline is None:
                return self.genome
            self._outlines[path] = outline
        if not self._pending:
            return self._genome
        return Outlined.of(self._genome, self.snapshot, dict(self._outlines))

    def put(self, path: str, data: bytes | None) -> None:
        self.record(ChangeSet({path: Change(self.snapshot.read(path), data)}))
        self.snapshot = self.snapshot.with_overlays({path: data})
        self._pending[path] = data
        if data is not None and language_of(path) and not skip_reason(data):
            # This only reserves a cache entry, for the index and the gate to share.
            parse(Source(path, data))
        self._outlines.pop(path, None)

    def create(self, path: str, data: bytes) -> None:
        self.require_room(path)
        self.put(path, data)

    def require_room(self, given: str) -> None:
        """Refuse a path at which no file can be created."""
        root, overlays = self.snapshot.project.root, self.snapshot.overlays
        path = self.snapshot.project.relative(given)
        is_special = (root / path).exists() and not (root / path).is_file()
        if is_special or given.endswith("/") or any(p.startswith(f"{path}/") for p in overlays):
            raise BadInput("bad_path", f"{given!r} is a folder or a device. Name a file.")
        for folder in map(str, PurePosixPath(path).parents):
            if overlays.get(folder) is not None or (root / folder).is_file():
                raise BadInput(
                    "bad_path",
                    f"{folder} is a file, so it cannot hold {path}. Choose another path.",
                )

    def parse(self, path: str) -> ParsedFile:
        return parse(self.snapshot.source(path))

    def record(self, changes: ChangeSet) -> None:
        self.changes = self.changes.then(changes)

    def splice(self, source: Source, edits: Iterable[TextEdit]) -> None:
        self.put(source.path, spliced(source.data, fitted_to_markup(source, edits)))


def spliced(data: bytes, edits: Iterable[TextEdit]) -> bytes:
    """Apply edits to `data`. Insertions at one offset keep the order in which they are given."""
    parts, position = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [data[position:start], text]
        position = end
    return b"".join([*parts, data[position:]])


def spliced_range(data: bytes, start: int, end: int, edits: Iterable[TextEdit]) -> bytes:
    """Return a range of `data`, with those edits applied that lie inside it."""
    inside = ((a - start, b - start, text) for a, b, text in edits if start <= a and b <= end)
    return spliced(data[start:end], inside)


def encoded_for(source: Source, text: str) -> bytes:
    """Encode `text` for a file, or refuse if it cannot be written there."""
    try:
        data = encode(text)
    except UnicodeEncodeError as error:
        raise BadInput(
            "bad_text", "The text holds half a surrogate pair. Send whole characters."
        ) from error
    # Stray bytes travel as surrogates and come back as they were; real characters would not.
    if not text.encode("utf-8", "ignore").isascii() and not is_utf8(source.data):
        raise BadInput(
            "not_utf8",
            f"{source.path} is not UTF-8, so new non-ASCII text would damage it. "
            "Use escapes, or save the file as UTF-8 first.",
        )
    return data


def is_utf8(data: bytes) -> bool:
    return len(data.decode("utf-8", "ignore").encode()) == len(data)


@dataclass(frozen=True, eq=False)
class Outlined(Genome):
    """Serves `locate` and `show` only: it knows the changed files' symbols, but not their links."""

    outlines: Mapping[str, Outline] = field(default_factory=dict)

    @classmethod
    def of(cls, genome: Genome, snapshot: Snapshot, outlines: Mapping[str, Outline]) -> "Outlined":
        entries = dict(genome.entries)
        for path, symbols in outlines.items():
            defines = "".join([f"{symbol.qualified}\n" for symbol in symbols])
            entries[path] = entries[path]._replace(defines=defines)
        return cls(
            snapshot,
            genome.store,
            entries,
            genome.unsaved,
            loaded_facts=genome.loaded_facts,
            loaded_links=genome.loaded_links,
            outlines=outlines,
        )

    def symbols(self, path: str) -> Outline:
        return self.outlines[path] if path in self.outlines else super().symbols(path)

    def named(self, path: str, qualified: str) -> list[Symbol]:
        return [symbol for symbol in self.symbols(path) if symbol.qualified == qualified]


def outline_of(genome: Genome, path: str, data: bytes | None) -> Outline | None:
    """Return a changed file's symbols, or `None` if the genome needs a full update."""
    entry = genome.entries.get(path)
    if data is None or not (entry and entry.facts_key) or skip_reason(data):
        return None
    syntax = parse(Source(path, data))
    return None if syntax.is_too_deep() else extractor_of(syntax).outline()
