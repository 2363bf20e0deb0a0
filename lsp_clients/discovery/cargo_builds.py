"""Finds the sets of features with which a project's CI builds it, and rewrites its manifests."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from empryo.genome.base.data_files import table_at
from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.discovery.project_scripts import UNKNOWN, commands_in

_MAX_BUILDS = 4
_COMPILES = {"check", "build", "clippy", "test", "nextest", "hack", "all-features"}
_ELSEWHERE = ("--target=", "--manifest-path", "-Z", "+nightly", "--exclude")
_KINDS = re.compile(r"(?:(dev|build)[-_])?dependencies")

Manifest = Mapping[str, Any]


def feature_builds(snapshot: Snapshot, folder: str) -> list[list[str]]:
    """Return the arguments of each build in the project's scripts that chooses features."""
    builds: dict[tuple[str, ...], bool] = {}
    for command in commands_in(snapshot, folder, "cargo"):
        words = command.words
        is_elsewhere = any(f"{word}=".startswith(_ELSEWHERE) for word in words)
        if not (is_elsewhere or _COMPILES.isdisjoint(words)) and (flags := _feature_flags(words)):
            has_tests = not {"test", "nextest", "--tests", "--all-targets"}.isdisjoint(words)
            builds[flags] = builds.get(flags, False) or (has_tests and "--lib" not in words)
    # The extremes cover the most code.
    ranked = sorted(builds, key=lambda flags: ("--all-features" not in flags, len(flags)))
    return [[*flags, *["--all-targets"] * builds[flags]] for flags in ranked[:_MAX_BUILDS]]


def _feature_flags(words: Sequence[str]) -> tuple[str, ...]:
    flags = [word for word in words if word in ("--all-features", "--no-default-features")]
    packages = ["--workspace"] if {"--workspace", "--all"} & {*words} else []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, _, value = word.partition("=")
        if name in ("--features", "-F"):
            flags.append(f"--features={value or following}")
        elif name in ("--package", "-p"):
            packages.append(f"--package={value or following}")
    if "hack" in words or "all-features" in words or UNKNOWN in "".join(flags):
        flags = ["--all-features"]  # The script goes through several.
    return (*sorted(flags), *packages) if flags and UNKNOWN not in "".join(packages) else ()


def downloaded_dependencies(manifests: Collection[Manifest]) -> Iterator[tuple[str, str, bool]]:
    """Yield each dependency that is not a path: its key, its package, and whether it is needed.

    A dependency is needed unless it is optional or only for development.
    """
    shared = {
        key: value
        for manifest in manifests
        for key, value in table_at(manifest, "workspace", "dependencies").items()
    }
    for manifest in manifests:
        for kind, table in _dependency_tables(manifest):
            for key, value in table.items():
                own = table_at(value)
                entry = {**table_at(shared, key), **own} if own.get("workspace") else own
                if "path" not in entry:
                    is_needed = kind != "dev" and not entry.get("optional")
                    yield key, str(entry.get("package", key)), is_needed


def without_dependencies(manifest: Manifest, keys: Collection[str]) -> bytes:
    """Return the text of a manifest that lacks these dependencies, and keeps every feature."""
    reduced = deepcopy(dict(manifest))
    features = dict(table_at(reduced, "features"))
    for _, table in _dependency_tables(reduced):
        for key in table.keys() & set(keys):
            if "path" not in table_at(table[key]) and table_at(table.pop(key)).get("optional"):
                features.setdefault(key, [])
    for name, enabled in features.items():
        if isinstance(enabled, list):
            features[name] = [
                entry
                for entry in map(str, enabled)
                if entry in features or re.sub(r"^dep:|\??/.*", "", entry) not in keys
            ]
    if features:
        reduced["features"] = features
    return "".join(f"{_toml(key)} = {_toml(value)}\n" for key, value in reduced.items()).encode()


def _dependency_tables(manifest: Manifest) -> Iterator[tuple[str, dict[str, Any]]]:
    for owner in (manifest, *map(table_at, table_at(manifest, "target").values())):
        for name in owner:
            if kind := _KINDS.fullmatch(name):
                yield kind[1] or "", table_at(owner[name])


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
