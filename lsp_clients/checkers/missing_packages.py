"""Recognises imports of packages that are not installed here, or not in the declared version.

The project's CI installs them, so such an import is no error, and nor is what follows from it.
"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from empryo.genome.base.data_files import read_json, table_at
from empryo.genome.base.source import decode
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.roots import upwards
from empryo.lsp_clients.protocol.raw_diagnostic import ERROR, WARNING, Diagnostics, RawDiagnostic
from empryo.lsp_clients.specs.tables import CheckerFamily

_NODE_PACKAGE = re.compile(r"""[^']*'"?((?:@[\w.-]+/)?\w[\w.-]*)(?:/[^']*)?"?'""")
_PYTHON_SUBMODULE = re.compile(r"""[^`"]*[`"](\w+(?:\.\w+)+)[`"]""")
_MAKES_MODULES = re.compile(rb"sys\.modules|meta_path|__path__")
_RANGE = re.compile(r"([~^]?)(\d+)\.(\d+)\.(\d+)(\S*)")
_NOT_EXPORTED = ("2305", "2614", "2724")
_GO_PACKAGE = re.compile(r"could not import (\S+)")
_GO_REQUIREMENT = re.compile(r"(?m)^(?:require)?[ \t]+(\S+)[ \t]+(v\d\S*)\s*(?://.*)?$")
_DEPENDENCIES = ("peerDependencies", "optionalDependencies", "devDependencies", "dependencies")
_UNTYPED = ("2347", "2571", "2578", "7006", "7019", "7031", "7053", "18046")
"""The codes of TypeScript's errors about a value that has lost its type."""


def excused(family: CheckerFamily, state: ProjectState, diagnostics: Diagnostics) -> Diagnostics:
    """Return `diagnostics` with warnings for the errors that a missing package explains."""
    results = dict(diagnostics)
    for path, items in diagnostics.items():
        if imports := [item for item in items if _missing_package(family, state, path, item)]:
            results[path] = [
                replace(item, severity=WARNING)
                if item.severity == ERROR and (item in imports or item.code in _UNTYPED)
                else item
                for item in items
            ]
    return results


def newly_needed(
    family: CheckerFamily, state: ProjectState, old: Diagnostics, new: Diagnostics
) -> dict[str, str]:
    """Return the files that begin to need something from a missing package, with its name."""
    known = {item.message for items in old.values() for item in items}
    needed = {}
    for path, items in new.items():
        # Only the package's types could tell whether these are the file's own errors.
        loses_types = path in old and bool(_untyped(items) - _untyped(old[path]))
        for item in items:
            is_new = loses_types or item.message not in known
            if is_new and (name := _missing_package(family, state, path, item)):
                needed[path] = name
    return needed


def absent_modules(
    family: CheckerFamily, folders: Sequence[Path], diagnostics: Diagnostics
) -> set[str]:
    """Return the unresolved Python modules that an installed package lacks. Does blocking I/O."""
    items = (item for items in diagnostics.values() for item in items if family.name == "python")
    messages = (item.message for item in items if item.code in family.unresolved_imports)
    modules = {match[1] for match in map(_PYTHON_SUBMODULE.match, messages) if match}
    return {module for module in modules if _is_absent(module, folders)}


def _is_absent(module: str, folders: Sequence[Path]) -> bool:
    *packages, _ = names = module.split(".")
    for depth, name in enumerate(names[1:], 1):
        parents = [folder.joinpath(*packages[:depth]) for folder in folders]
        if any((parent / name).is_dir() or any(parent.glob(f"{name}.*")) for parent in parents):
            continue
        # Another distribution may add to a namespace, and a package may make its modules.
        around = (folder.joinpath(*packages[:n]) for folder in folders for n in range(1, depth + 1))
        inits = [file for package in around if (file := package / "__init__.py").is_file()]
        is_regular = any(file.parent in parents for file in inits)
        return is_regular and not any(_MAKES_MODULES.search(file.read_bytes()) for file in inits)
    return False


def _untyped(items: Sequence[RawDiagnostic]) -> Counter[str]:
    return Counter(item.code for item in items if item.code in _UNTYPED and item.severity == ERROR)


def _missing_package(
    family: CheckerFamily, state: ProjectState, path: str, item: RawDiagnostic
) -> str:
    """Return the package that `item` fails to import, if it is declared and not installed."""
    if item.code not in (*family.unresolved_imports, *_NOT_EXPORTED):
        return ""
    folders = list(upwards(posixpath.dirname(path)))
    if family.packages == "node_modules" and (quoted := _NODE_PACKAGE.match(item.message)):
        name = quoted[1]
        declared: dict[str, str] = {}
        for folder in reversed(folders):
            declared |= _node_dependencies(state, folder)
        types = "@types/" + name.removeprefix("@").replace("/", "__")
        for package in declared.keys() & {name, types}:
            installed = _installed_version(state, folders, package)
            # A module that lacks an export was found, as through an alias to its source.
            is_missing = installed is None and item.code not in _NOT_EXPORTED
            if is_missing or not _satisfies(installed or "", declared[package]):
                return name
    if family.name == "go" and (quoted := _GO_PACKAGE.match(item.message)):
        manifests = (state.read(posixpath.join(folder, "go.mod")) for folder in folders)
        manifest = decode(next(filter(None, manifests), b""))
        for module, version in _GO_REQUIREMENT.findall(manifest):
            is_replaced = re.search(rf"{re.escape(module)}\s.*=>", manifest)
            if f"{quoted[1]}/".startswith(f"{module}/") and not is_replaced:
                return "" if _is_downloaded(module, version) else str(module)
    return ""


def _is_downloaded(module: str, version: str) -> bool:
    workspace = os.environ.get("GOPATH", "").split(os.pathsep)[0] or os.path.expanduser("~/go")
    cache = os.environ.get("GOMODCACHE") or os.path.join(workspace, "pkg", "mod")
    folder = re.sub(r"[A-Z]", lambda capital: f"!{capital[0].lower()}", f"{module}@{version}")
    return os.path.isdir(os.path.join(cache, folder))


def _installed_version(state: ProjectState, folders: Sequence[str], package: str) -> str | None:
    """Return the version of the nearest copy. It is empty if that is unknown or a workspace's."""
    root = state.snapshot.project.root
    copies = (root / folder / "node_modules" / package for folder in folders)
    if not (copy := next(filter(os.path.exists, copies), None)):
        return None
    with suppress(OSError, ValueError):
        if "node_modules" in copy.resolve().parts:
            return str(table_at(read_json((copy / "package.json").read_bytes())).get("version"))
    return ""


def _satisfies(version: str, wanted: str) -> bool:
    """Return whether a version is in a range, as it is taken to be in any but the plain forms."""
    have, want = _RANGE.fullmatch(version), _RANGE.fullmatch(wanted)
    if not (have and want):
        return True
    if not want[1]:
        return version == wanted
    found, least = ([*map(int, match.group(2, 3, 4))] for match in (have, want))
    fixed = 1 if want[1] == "^" and least[0] else 2
    return found >= least and found[:fixed] == least[:fixed]


def _node_dependencies(state: ProjectState, folder: str) -> dict[str, str]:
    """Return the dependencies of the package in `folder` that come from a registry."""
    with suppress(ValueError):
        manifest = read_json(state.read(posixpath.join(folder, "package.json")))
        tables = (table_at(manifest, key) for key in _DEPENDENCIES)
        versions = {name: str(version) for table in tables for name, version in table.items()}
        local = ("workspace:", "file:", "link:")
        return {name: wanted for name, wanted in versions.items() if not wanted.startswith(local)}
    return {}
