"""Recognises imports of packages that are not installed here, or not in the declared version.

The project's CI installs them, so such an import is no error, and nor is what follows from it.
"""

import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from empryo.genome.base.data_files import read_json, table_at
from empryo.genome.base.source import decode
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.roots import upwards
from empryo.lsp_clients.protocol.raw_diagnostic import ERROR, WARNING, Diagnostics, RawDiagnostic
from empryo.lsp_clients.specs.tables import CheckerFamily

_NODE_PACKAGE = re.compile(r"""[^']*'"?((?:@[\w.-]+/)?\w[\w.-]*)(?:/[^']*)?"?'""")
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
    return {
        path: name
        for path, items in new.items()
        for item in items
        if item.message not in known and (name := _missing_package(family, state, path, item))
    }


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
            if installed is None or not _satisfies(installed, declared[package]):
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
