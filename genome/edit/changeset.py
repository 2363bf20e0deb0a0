"""Represent what a batch would do to the files, as a value."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from empryo.genome.base.diff import unified
from empryo.genome.files.snapshot import Overlays


@dataclass(frozen=True)
class Change:
    """Holds a file's content before and after. `None` means that the file does not exist."""

    before: bytes | None
    after: bytes | None


class Renamed(NamedTuple):
    """Records a rename, so that the gate can look for the old name."""

    old: str
    new: str
    is_member: bool
    is_field: bool
    paths: frozenset[str]
    """The files that define the symbol."""
    is_settled: bool = False
    """Whether an operation made it, and so has settled or asked about each possible use."""


class Vacated(NamedTuple):
    """Records a name or a path that no longer exists, with a pattern to find it in text."""

    name: str
    pattern: bytes
    successor: str = ""
    """The name that a checker's messages now use for it."""


class Undecided(NamedTuple):
    """Records a line that may be a use, and that only the user can settle."""

    path: str
    line: int
    reason: str
    text: str
    """The line's code."""
    operation: int
    """The index in the batch of the operation whose `uses` settles it."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class ChangeSet:
    """Holds the changed files of a batch, and what the gate and the user should know about them."""

    files: Mapping[str, Change] = field(default_factory=dict)
    renames: tuple[Renamed, ...] = ()
    """The renames, by which the gate recognises an old error under a new name."""
    moved: Mapping[str, str] = field(default_factory=dict)
    """For each file that was moved, the path that it had at first. It keeps that file's mode."""
    vacated: tuple[Vacated, ...] = ()
    notes: tuple[str, ...] = ()
    undecorated: frozenset[tuple[str, str]] = frozenset()
    """The path and qualified name of each symbol whose decorators were taken away on purpose."""
    undecided: tuple[Undecided, ...] = ()
    """With any of these, `files` holds only the part that is settled, and the gate refuses it."""

    def __bool__(self) -> bool:
        return bool(self.files)

    @property
    def overlays(self) -> Overlays:
        return {path: change.after for path, change in self.files.items()}

    def then(self, later: "ChangeSet") -> "ChangeSet":
        """Return both change sets as one. A file that ends as it began is left out."""
        merged = dict(self.files)
        for path, change in later.files.items():
            merged[path] = Change(merged.get(path, change).before, change.after)
        files = {
            path: change for path, change in sorted(merged.items()) if change.before != change.after
        }
        moved = {**self.moved, **{n: self.moved.get(old, old) for n, old in later.moved.items()}}
        kept = {path for path, change in files.items() if change.after is not None}
        return ChangeSet(
            files,
            self.renames + later.renames,
            {new: old for new, old in moved.items() if new in kept},
            self.vacated + later.vacated,
            self.notes + later.notes,
            self.undecorated | later.undecorated,
            self.undecided + later.undecided,
        )

    def inverse(self) -> "ChangeSet":
        return ChangeSet({path: Change(c.after, c.before) for path, c in self.files.items()})

    def moves(self) -> dict[str, str]:
        """Return each moved file's new path. `files` holds a move as a deletion and a creation."""
        files = self.files
        return {
            old: new
            for new, old in self.moved.items()
            if files[new].before is None and old in files and files[old].after is None
        }

    def diff(self) -> str:
        """Return a unified diff that `git apply` accepts."""
        files, moves = self.files, self.moves()
        arrived = set(moves.values())
        pairs = ((path, moves.get(path, path)) for path in files if path not in arrived)
        changes = ((path, to, Change(files[path].before, files[to].after)) for path, to in pairs)
        return "".join(line for change in changes for line in _diff_lines(*change))


def _diff_lines(path: str, to: str, change: Change) -> Iterator[str]:
    yield f"diff --git a/{path} b/{to}\n"
    if path != to:
        yield f"rename from {path}\nrename to {to}\n"
    if None in (change.before, change.after):
        yield f"{'new' if change.before is None else 'deleted'} file mode 100644\n"
    old_name = "/dev/null" if change.before is None else f"a/{path}"
    new_name = "/dev/null" if change.after is None else f"b/{to}"
    if change.before != change.after and b"\0" in (change.before or b"") + (change.after or b""):
        yield f"Binary files {old_name} and {new_name} differ\n"
        return
    yield from unified(change.before or b"", change.after or b"", old_name, new_name)


@dataclass(frozen=True)
class Mention:
    """Locates a place where a symbol's old name or path is still written."""

    path: str
    line: int
    name: str
    kind: Literal["text", "doubtful"]
    """`text` is a comment, string or document; `doubtful` is code that may mean the symbol."""
