"""What a batch would do to the files, as a value."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import unified_diff
from io import BytesIO
from typing import NamedTuple

from empryo.genome.snapshot import Overlays
from empryo.genome.source import decode


@dataclass(frozen=True)
class Change:
    """`None` stands for no file: before a creation, or after a deletion."""

    before: bytes | None
    after: bytes | None


class Renamed(NamedTuple):
    old: str
    new: str
    is_member: bool
    is_field: bool
    paths: frozenset[str]
    """Where it is defined."""
    caution: str


@dataclass(frozen=True)
class ChangeSet:
    files: Mapping[str, Change] = field(default_factory=dict)
    renames: tuple[Renamed, ...] = ()
    """So that an old error is known again under a new name, and leftovers can be listed."""

    def __bool__(self) -> bool:
        return bool(self.files)

    @property
    def overlays(self) -> Overlays:
        return {path: change.after for path, change in self.files.items()}

    def then(self, later: "ChangeSet") -> "ChangeSet":
        """Both as one. A file that ends as it began drops out."""
        merged = dict(self.files)
        for path, change in later.files.items():
            merged[path] = Change(merged.get(path, change).before, change.after)
        files = {path: each for path, each in sorted(merged.items()) if each.before != each.after}
        return ChangeSet(files, self.renames + later.renames)

    def inverse(self) -> "ChangeSet":
        return ChangeSet({path: Change(c.after, c.before) for path, c in self.files.items()})

    def diff(self) -> str:
        """A unified diff that `git apply` accepts."""
        return "".join(line for path, c in self.files.items() for line in _diff_lines(path, c))


def _diff_lines(path: str, change: Change) -> Iterator[str]:
    yield f"diff --git a/{path} b/{path}\n"
    if None in (change.before, change.after):
        yield f"{'new' if change.before is None else 'deleted'} file mode 100644\n"
    old, new = ([*map(decode, BytesIO(data or b""))] for data in (change.before, change.after))
    old_name = "/dev/null" if change.before is None else f"a/{path}"
    new_name = "/dev/null" if change.after is None else f"b/{path}"
    for line in unified_diff(old, new, old_name, new_name):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
