"""Which files reach a changed package by its name, where a copy could stand in for it.

A package's entry point may pass a changed name on without changing itself, so direct imports of
changed files are not enough to show that another package sees the change.
"""

import json
import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from empryo.genome.source import decode
from empryo.lsp_clients.canaries import imported_modules
from empryo.lsp_clients.state import State
from empryo.lsp_clients.table import Family


@dataclass(frozen=True)
class Crossing:
    importer: str
    folder: str
    entries: frozenset[str]
    """The package's own sources, one of which the import has to lead to."""


def crossings(
    family: Family, state: State, importers: Collection[str], affected: Collection[str]
) -> Iterator[Crossing]:
    """Each import, from outside, of a package that holds one of `affected`."""
    python = family.name == "python"
    package_of = _python_package if python else _node_package
    homes = {path: package_of(state, path) for path in {*importers, *affected}}
    folders = {homes[path] for path in affected} - {None}
    modules: dict[str, list[str]] = {}
    for folder in sorted(each for each in folders if each is not None):
        entries = frozenset[str]()
        for importer in importers:
            home = homes[importer]
            # Python packages in different places often share a name, such as `tests`.
            namesake = python and posixpath.basename(home or "") == posixpath.basename(folder)
            if home == folder or namesake:
                continue
            if importer not in modules:
                text = decode(state.read(importer))
                modules[importer] = imported_modules(text, family.language_id(importer))
            names = _names_python_package if python else _names_node_package
            if names(state, folder, modules[importer]):
                entries = entries or _entries(family, state, folder, affected)
                yield Crossing(importer, folder, entries)


def is_declaration(path: str) -> bool:
    return ".d." in posixpath.basename(path) and path.endswith("ts")


def _entries(
    family: Family, state: State, folder: str, affected: Collection[str]
) -> frozenset[str]:
    if family.name == "python":
        return frozenset({f"{folder}/__init__.py", f"{folder}/__init__.pyi"} & state.marks.keys())
    # Built declarations are the very copy to rule out, even where they are committed.
    return frozenset(
        path
        for path in state.snapshot.paths & state.marks.keys()
        if family.is_source(path)
        and (path in affected or not is_declaration(path))
        and path.startswith(posixpath.join(folder, ""))
    )


def _python_package(state: State, path: str) -> str | None:
    """The outermost folder around `path` in an unbroken line of packages."""
    package = None
    while (path := posixpath.dirname(path)) and f"{path}/__init__.py" in state.marks:
        package = path
    return package


def _node_package(state: State, path: str) -> str | None:
    while path:
        path = posixpath.dirname(path)
        if posixpath.join(path, "package.json") in state.marks:
            return path
    return None


def _names_python_package(_state: State, folder: str, modules: Collection[str]) -> bool:
    return any(f"/{folder}".endswith("/" + module.replace(".", "/")) for module in modules)


def _names_node_package(state: State, folder: str, modules: Collection[str]) -> bool:
    try:
        manifest = json.loads(state.read(posixpath.join(folder, "package.json")))
    except ValueError:
        return False
    name = manifest.get("name") if isinstance(manifest, dict) else None
    return bool(name) and any(f"{module}/".startswith(f"{name}/") for module in modules)
