"""Define what editing needs from a project's formatters. `lsp_clients` implements it."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from empryo.genome.files.snapshot import Snapshot


class Formatter(Protocol):
    """Formats files, or sorts their imports, by the project's own settings."""

    @property
    def name(self) -> str: ...

    @property
    def sorts_imports(self) -> bool:
        """Whether it moves lines, so that its changes only make sense all together."""

    async def format(self, snapshot: Snapshot, paths: Collection[str]) -> Mapping[str, bytes]:
        """Return each file's new content, or its old if it is ignored. Raises `CheckerError`."""


class FormatterPlan(NamedTuple):
    """Says which formatters a project has for some files."""

    work: list[tuple[Formatter, set[str]]]
    """Each formatter with its files, in the order in which they run."""
    obstacles: list[str]
    """A sentence for each formatter that is installed but may not run."""
