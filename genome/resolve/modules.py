"""What a family of languages must say about its modules."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from empryo.genome.languages import Family
from empryo.genome.snapshot import Snapshot

ANYTHING = "<anything>"
"""The key needed by a file whose imports cannot be told, and offered by every file."""
EVERYONE = "<everyone>"
"""The key offered by a file that every other file can see."""


class Modules(Protocol):
    def locate(self, importer: str, specifier: str) -> str:
        """The project file that is imported, a folder ending in `/`, or nothing."""

    def child(self, module: str, name: str) -> str:
        """The module that `module.name` reaches without being defined there, or nothing."""

    def needs(self, path: str, imports: Mapping[str, str], hints: Iterable[str]) -> set[str]:
        """Keys for all that a checker might load for this file, however it is configured.

        The gate relies on this to be too much rather than too little.
        """

    def offers(self, path: str, hints: Iterable[str], *, appears: bool = False) -> set[str]:
        """The keys under which this file might be loaded. `appears`: it is created or deleted."""


def modules_for(family: Family, snapshot: Snapshot) -> Modules:
    from empryo.genome.resolve.python import PythonModules
    from empryo.genome.resolve.typescript import TypeScriptModules

    return PythonModules(snapshot) if family.name == "python" else TypeScriptModules(snapshot)


def ancestors(path: str) -> Iterable[str]:
    """The folders around `path`, nearest first, each ending in `/` but for the root's ``."""
    while path:
        path = path[: path.rfind("/", 0, len(path) - 1) + 1]
        yield path
