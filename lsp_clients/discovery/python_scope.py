"""Finds the files that Pyright or ty checks when they are open, but not in the project's run."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from empryo.genome.base.data_files import read_json
from empryo.genome.base.source import encode
from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.discovery.project_scripts import Command, commands_in, read_text
from empryo.lsp_clients.discovery.roots import upwards

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_WITH_PATH = re.compile(r"-[pvt]|--(project|python|venv.*|typeshed.*|config.*|extra.*|exclude)")
_NO_CHECK = frozenset(["--verifytypes", "--version", "--createstub"])
_MAX_EXTENDS = 8
_PYRIGHTS = ("pyright", "basedpyright")


def outside_scope(checker: str, snapshot: Snapshot, root: str, paths: Collection[str]) -> set[str]:
    """Return those of `paths` that the project does not give to `checker`. Does blocking I/O."""
    if checker not in (*_PYRIGHTS, "ty"):
        return set()
    commands = commands_in(snapshot, root, checker)
    checks = [command for command in commands if _NO_CHECK.isdisjoint(command.words)]
    if not checks and any("--verifytypes" in command.words for command in commands):
        return set(paths)  # That only measures how much of a package is annotated.
    globs = {} if checker == "ty" else _pyright_globs(snapshot, root)
    included = _scripted(checks, snapshot, root) or globs.get("include") or ["**"]
    inside, excluded = map(_pattern, (included, globs.get("exclude", []) + globs.get("ignore", [])))
    return {path for path in paths if not inside.match(path) or excluded.match(path)}


def is_in_pyright_run(snapshot: Snapshot, outer: str, folder: str) -> bool:
    """Return whether the project at `outer` checks all of `folder`, whose own settings no run uses.

    Pyright reads only the settings where it starts. Does blocking I/O.
    """
    around, own = (
        [command for name in _PYRIGHTS for command in commands_in(snapshot, at, name)]
        for at in (outer, folder)
    )
    words = [word for command in around for word in command.words]
    if own or any(re.match("-p$|--project", word) for word in words):
        return False
    globs = _pyright_globs(snapshot, outer)
    paths = (posixpath.normpath(posixpath.join(outer, word)) for word in words)
    named = [path for path in paths if (snapshot.project.root / path).exists()]
    included = named or globs.get("include") or ["**"] * bool(around)
    excluded = globs.get("exclude", []) + globs.get("ignore", [])
    is_checked = _NO_CHECK.isdisjoint(words) and _pattern(included).match(f"{folder}/")
    return bool(is_checked) and not _pattern(excluded).match(f"{folder}/")


def _scripted(commands: Sequence[Command], snapshot: Snapshot, root: str) -> list[str]:
    """Return the files and folders that scripts name, or none if one of them checks everything."""
    targets: list[str] = []
    for command in commands:
        pairs = zip(["", *command.words], command.words, strict=False)
        words = (word for option, word in pairs if not _WITH_PATH.fullmatch(option))
        paths = (posixpath.normpath(posixpath.join(root, word)) for word in words)
        if not (named := [path for path in paths if _exists(snapshot, path)]):
            return []
        targets += named
    return targets


def _exists(snapshot: Snapshot, path: str) -> bool:
    prefix = f"{path}/"
    return path == "." or any(f"{other}/".startswith(prefix) for other in snapshot.paths)


def _pyright_globs(snapshot: Snapshot, root: str) -> dict[str, list[str]]:
    """Return `include`, `exclude` and `ignore`, as globs from the repository's root."""
    names = ("pyrightconfig.json", "pyproject.toml")
    files = (posixpath.join(folder, name) for folder in upwards(root) for name in names)
    path = next((file for file in files if _table(snapshot, file) is not None), "")
    globs: dict[str, list[str]] = {}
    for _ in range(_MAX_EXTENDS if path else 0):
        table, folder = _table(snapshot, path) or {}, posixpath.dirname(path)
        for key in ("include", "exclude", "ignore"):
            if isinstance(values := table.get(key), list):
                joined = (posixpath.join(folder, str(value)) for value in values)
                globs.setdefault(key, list(map(posixpath.normpath, joined)))
        if not isinstance(base := table.get("extends"), str):
            break
        path = posixpath.normpath(posixpath.join(folder, base))
    return globs


def _table(snapshot: Snapshot, path: str) -> Mapping[str, Any] | None:
    with suppress(ValueError, KeyError, TypeError):
        if not (text := read_text(snapshot, path)):
            return None
        if path.endswith(".json"):
            return table if isinstance(table := read_json(encode(text)), dict) else None
        tools = tomllib.loads(text)["tool"]
        return dict(tools.get("basedpyright") or tools["pyright"])
    return None


def _pattern(globs: Sequence[str]) -> re.Pattern[str]:
    """Return a pattern for the files that the globs match, or that are in a folder that they do."""

    def translate(glob: str) -> str:
        parts = re.split(r"(\*\*/|\*\*|\*|\?)", "**" if glob == "." else glob)
        return "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts) + "(?:/|$)"

    return re.compile("|".join(map(translate, globs)) or "(?!)")
