"""Find the packages of a JavaScript monorepo that a verdict need not or cannot check.

A package is *out of reach* if nothing leads from it to the change. Following files alone would not
show that, because one unknown import or global declaration makes every file a possible user.

In a package that is *not installed*, such as an example, imports lead nowhere. So no checker can
say anything of it, and nor can the project's own.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache

from empryo.genome.base.data_files import read_json, table_at
from empryo.genome.base.graph import reachable
from empryo.genome.base.source import decode
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.gate.config_files import governs
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, language_of
from empryo.genome.resolve.modules.base import ancestors, folder_of

_TSCONFIG = re.compile(r"(?:^|/)[tj]sconfig[^/]*\.json$")
_PATH_PART = re.compile(r"[\w.-]+")
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


def out_of_reach(
    genome: Genome, possible: Collection[str], certain: Collection[str], changed: Collection[str]
) -> set[str]:
    """Return those of `possible` that are in a package out of reach. Does blocking I/O.

    Only a folder with a tsconfig of its own is a package here. Any other is compiled with the
    folder around it.
    """
    snapshot, known = genome.snapshot, genome.snapshot.paths
    configs = [path for path in known if path.endswith(".json") and _TSCONFIG.search(path)]
    packages = {at for at in map(folder_of, configs) if at and f"{at}package.json" in known}

    def package_of(path: str) -> str:
        return next((folder for folder in ancestors(path) if folder in packages), "")

    def is_read(path: str) -> bool:
        return _is_script(path) or governs(family_of("index.ts"), path)

    origins = {package_of(path) for path in changed if is_read(path)}
    if len(packages) < 2 or "" in origins:
        return set()
    scripts = {path: package_of(path) for path in possible if _is_script(path)}
    mentions: dict[str, set[str]] = {package: set() for package in packages}
    for path, package in scripts.items():
        if package and path in genome.code_entries:
            unresolved = (name for name, module in genome.imports(path).items() if not module)
            mentions[package].update(*map(_PATH_PART.findall, unresolved))
    for package, names in mentions.items():
        manifest = _manifest(snapshot, package)
        texts = [name for key in _DEPENDENCIES for name in table_at(manifest, key)]
        texts += map(str, table_at(manifest, "imports").values())
        near = (at for at in configs if at.startswith(package) or package.startswith(folder_of(at)))
        texts += (decode(snapshot.read_if_small(path)) for path in near)
        names.update(*map(_PATH_PART.findall, texts))

    def users(package: str) -> set[str]:
        name = str(table_at(_manifest(snapshot, package)).get("name"))
        names = {name.rpartition("/")[2], package.split("/")[-2]}
        return {
            other
            for other in packages
            if other.startswith(package) or package.startswith(other) or names & mentions[other]
        }

    reached = reachable((origins | {*map(package_of, certain)}) - {""}, users)
    return {path for path, package in scripts.items() if package and package not in reached}


def uninstalled_files(
    snapshot: Snapshot, paths: Collection[str], changed: Collection[str]
) -> dict[str, str]:
    """Return those of `paths` that a verdict leaves out, each with its package's folder.

    A change to nothing but such packages is checked there as well as it can be. Does blocking I/O.
    """
    root, known = snapshot.project.root, snapshot.paths

    @cache
    def workspace_names() -> set[str]:
        manifests = (path for path in known if f"/{path}".endswith("/package.json"))
        folders = (path.removesuffix("package.json") for path in manifests)
        return {str(table_at(_manifest(snapshot, folder)).get("name")) for folder in folders}

    @cache
    def is_uninstalled(folder: str) -> bool:
        around = [root / above / "node_modules" for above in ancestors(f"{folder}package.json")]
        if os.path.isdir(root / folder / "node_modules") or not any(map(os.path.isdir, around)):
            return False
        tables = _manifest(snapshot, folder)
        needed = {*table_at(tables, "dependencies"), *table_at(tables, "devDependencies")}
        missing = {name for name in needed if not any(os.path.exists(at / name) for at in around)}
        # A hoisted package has no folder of its own, and may lack a dependency that is new.
        return 2 * len(missing) > len(needed) or bool(missing and missing & workspace_names())

    def package_of(path: str) -> str:
        """Return the folder of a file's package if that is not installed, or an empty string."""
        folders = (folder for folder in ancestors(path) if f"{folder}package.json" in known)
        folder = max(folders, key=len, default="")
        return folder.rstrip("/") if folder and is_uninstalled(folder) else ""

    scripts = {path for path in paths if _is_script(path)}
    edited = set(map(package_of, scripts.intersection(changed) or changed))
    kept = {""} if "" in edited else {"", *edited}
    return {path: package for path in scripts if (package := package_of(path)) not in kept}


def _manifest(snapshot: Snapshot, folder: str) -> object:
    with suppress(ValueError):
        data = snapshot.read_if_small(f"{folder}package.json")
        return read_json(data.removeprefix(b"\xef\xbb\xbf"))
    return None


def _is_script(path: str) -> bool:
    return bool(language_of(path)) and family_of(path).name == "typescript"
