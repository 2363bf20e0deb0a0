"""Define what operations need from a language server, besides diagnostics."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from empryo.genome.files.snapshot import Snapshot


class Action(NamedTuple):
    """Describes a code action that a server offers."""

    title: str
    kind: str
    offer: Mapping[str, object]
    """The action as the server sent it, to pass back when it is chosen."""


class Edits(NamedTuple):
    """Holds the changes that a code action makes."""

    files: Mapping[str, bytes | None]
    """The new content of each file, or `None` for one that is deleted."""
    moved: Mapping[str, str]
    """For each renamed file, the path that it had."""


class Assistant(Protocol):
    """Gives types, definitions and edits. A request raises `CheckerError` if it fails."""

    @property
    def name(self) -> str: ...

    async def types(self, snapshot: Snapshot, path: str, offsets: Sequence[int]) -> list[str]:
        """Return the type of the variable at each offset, or "" where it is unknown."""

    async def definitions(
        self, snapshot: Snapshot, path: str, offsets: Sequence[int]
    ) -> list[list[tuple[str, int]]]:
        """Return where the name at each offset is defined. The path is empty for a library."""

    async def renamed(self, snapshot: Snapshot, path: str, offset: int, name: str) -> Edits | None:
        """Return the edits that rename what is at an offset, or `None` if the server has none."""

    async def formatted(self, snapshot: Snapshot, path: str, indent: bytes) -> bytes | None:
        """Return the file's new content, or `None` if this server does not format."""

    async def actions(self, snapshot: Snapshot, path: str, start: int, end: int) -> list[Action]:
        """Return the actions for a range that can be applied as edits."""

    async def edits(self, snapshot: Snapshot, path: str, action: Action) -> Edits | None:
        """Return an action's edits, or `None` if it turns out to be a command for the server."""
