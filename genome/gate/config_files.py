"""Recognise the files that are not source, yet affect the diagnostics of source files."""

import json
import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from empryo.genome.base.data_files import read_json, read_toml, table_at
from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import Change, ChangeSet
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.index.genome import Genome
from empryo.genome.languages import families_in, family_of, language_of
from empryo.genome.languages.profile import Family

_STRICTER_IF_SET = re.compile(
    r"strict|no(Implicit|Unused|Unchecked|Fallthrough|Property)|exactOptional|useUnknown"
    r"|alwaysStrict|checkJs|allowJs|isolated|verbatim|erasable"
)
_PART_OF_STRICT = re.compile(r"strict|noImplicit(Any|This)|useUnknown|alwaysStrict")
_MAX_EXTENDS = 8
_LOOSER_IF_SET = re.compile(r"noCheck|allowUn(reachable|used)|suppress")
_PYTHON_VERSION = re.compile(
    rb"""(?m)^[ \t]*"?(requires-python|python[-_]version|pythonVersion)"?[ \t]*[=:][ \t]*"""
    rb"""(?:"[^"]*"|'[^']*'|[\d.]+)"""
)
_PYTHON_CHECKERS = ("mypy", "pyright", "basedpyright", "ty", "pyrefly", "ruff")
_COMPILER_CALL = re.compile(r"\b(?:tsc|tsgo|ngc|svelte-check)\b[^&|;]*")
_OTHER_PYTHON_TOOLS = ("pytest", "coverage", "black", "isort", "codespell", "pylint", "towncrier")


def governs(family: Family, path: str) -> bool:
    """Return whether `path` configures how `family` is resolved, built or checked."""
    return bool(family.settings.search(path)) or _is_ignored_by_index(family, path)


def is_same_to_checkers(now: Genome, earlier: Genome) -> bool:
    """Return whether a verdict that was given for `earlier` still holds."""
    new, old = now.snapshot, earlier.snapshot
    restamped = {path for path, _ in new.disk.items() ^ old.disk.items()}
    saved = [path for path in restamped if new.rewritten_since(old, path)]
    families = families_in(new.paths) if saved else ()
    return now.has_same_code(earlier) and not any(
        _is_ignored_by_index(family, path) for family in families for path in saved
    )


def is_inert(path: str, change: Change) -> bool:
    """Return whether a `pyproject.toml` changes only in what no checker reads, like its version."""
    if posixpath.basename(path) != "pyproject.toml" or not (change.before and change.after):
        return False
    old, new = (_read_by_checkers(read_toml(text)) for text in (change.before, change.after))
    return bool(read_toml(change.after)) and old == new


def _read_by_checkers(pyproject: dict[str, Any]) -> object:
    tools, project = table_at(pyproject, "tool"), table_at(pyproject, "project")
    # ty can be set to compare the imports with the dependencies.
    keys = ["name", "requires-python", *(["dependencies"] if "ty" in tools else ())]
    read = {name: table for name, table in tools.items() if name not in _OTHER_PYTHON_TOOLS}
    return (
        read,
        [project.get(key) for key in keys],
        table_at(pyproject, "build-system").get("build-backend"),
    )


def can_loosen(family: Family, path: str, change: Change) -> bool:
    """Return whether this change to a settings file could switch a check off."""
    old, new = change.before or b"", change.after or b""
    if section := family.checker_sections.get(path.rpartition("/")[2]):
        old_parts, new_parts = (
            [part.strip() for part in re.findall(section, text, re.MULTILINE)]
            for text in (old, new)
        )
        return old_parts != new_parts
    if posixpath.basename(path) == "package.json":
        # Its scripts decide which tsconfig files count, and with which flags.
        return bool(old) and _compiler_calls(old) != _compiler_calls(new)
    return _is_named(family.checker_files, path) or family.is_checker_setting(path, old + new)


def unloosened(path: str, change: Change, before: Snapshot, after: Snapshot) -> bytes | None:
    """Return a settings file without the part of its change that may switch a check off.

    A tsconfig keeps what new code may need, such as `lib`, `paths` and `types`. Python's settings
    keep their new version.
    """
    name = posixpath.basename(path)
    if change.after is None:
        return change.before
    if name == "pyproject.toml" and _checker_tables(change.before) == _checker_tables(change.after):
        return change.after
    if name == "pyrightconfig.json" or not name.endswith(".json"):
        lines = {match[1]: match[0] for match in _PYTHON_VERSION.finditer(change.after)}
        return change.before and _PYTHON_VERSION.sub(
            lambda was: lines.get(was[1], was[0]), change.before
        )
    if name == "package.json":
        scripts = table_at(_json(change.before), "scripts")
        return json.dumps({**_json(change.after), "scripts": scripts}).encode()
    if name.startswith(("tsconfig", "jsconfig")) or b'"compilerOptions"' in change.after:
        new = _json(change.after)
        strict = _strictest_tsconfig(_json(change.before), new, is_created=change.before is None)
        if change.before and _json(change.before).get("extends") != new.get("extends"):
            were, now = (_inherited_options(state, path) for state in (before, after))
            if lost := _lost_strictness(were, now):
                strict["compilerOptions"] = table_at(strict, "compilerOptions") | lost
        return change.after if strict == new else json.dumps(strict).encode()
    return change.before


def _json(data: bytes | None) -> dict[str, Any]:
    with suppress(ValueError):
        return table_at(read_json(data or b""))
    return {}


def _compiler_calls(manifest: bytes) -> set[str]:
    scripts = ";".join(map(str, table_at(_json(manifest), "scripts").values()))
    return {call.strip() for call in _COMPILER_CALL.findall(scripts)}


def _checker_tables(pyproject: bytes | None) -> list[object]:
    tools = table_at(read_toml(pyproject or b""), "tool")
    return [tools.get(name) for name in _PYTHON_CHECKERS]


def _strictest_tsconfig(
    old: dict[str, Any], new: dict[str, Any], *, is_created: bool
) -> dict[str, Any]:
    """Return `new` with the strictness of `old`, and with every file that either holds."""
    strict = dict(new)
    were, options = table_at(old, "compilerOptions"), dict(table_at(new, "compilerOptions"))
    for key in were.keys() | options.keys():
        if _STRICTER_IF_SET.match(key) or _LOOSER_IF_SET.match(key):
            tight = bool(_STRICTER_IF_SET.match(key))
            if were.get(key) is tight:
                options[key] = tight
            elif key not in were and options[key] is not tight:
                del options[key]
    if options or "compilerOptions" in new:
        strict["compilerOptions"] = options
    if is_created:
        return strict

    for key in ("extends", "include", "exclude"):
        had, has = (_as_list(tables.get(key, [])) for tables in (old, new))
        if key not in old:
            if key != "extends":
                strict.pop(key, None)
        elif key == "exclude":
            if key in new:
                strict[key] = [entry for entry in has if entry in had]
        elif (lost := [entry for entry in had if entry not in has]) and (has or key == "extends"):
            strict[key] = [*lost, *has]
    return strict


def _inherited_options(snapshot: Snapshot, path: str, depth: int = 0) -> dict[str, Any]:
    """Return a tsconfig's options, with those of the project's files that it extends."""
    config = _json(snapshot.read_if_small(path))
    options: dict[str, Any] = {}
    for name in _as_list(config.get("extends", [])) if depth < _MAX_EXTENDS else ():
        base = posixpath.normpath(posixpath.join(posixpath.dirname(path), str(name)))
        for file in {base, f"{base}.json"} & snapshot.paths:
            options |= _inherited_options(snapshot, file, depth + 1)
    return options | table_at(config, "compilerOptions")


def _lost_strictness(old: dict[str, Any], new: dict[str, Any]) -> dict[str, bool]:
    """Return the options that were on, alone or through `strict`, and that `new` switches off."""
    implied = dict.fromkeys(filter(_PART_OF_STRICT.match, new), old.get("strict"))
    were_on = (key for key, value in (implied | old).items() if value is True)
    return {key: True for key in were_on if _STRICTER_IF_SET.match(key) and new.get(key) is False}


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def needs_a_checker(family: Family, path: str, change: Change) -> bool:
    """Return whether a changed settings file needs a checker. To TypeScript, most JSON is data."""
    return family.name != "typescript" or can_loosen(family, path, change)


def inclusions(genome: Genome, changes: ChangeSet) -> dict[str, set[str]]:
    """Map each changed file that a compiler includes, though it is not source, to its includers."""
    others = {
        path: change
        for path, change in changes.files.items()
        if not language_of(path) and change.before is not None
    }
    includers: dict[str, set[str]] = defaultdict(set)
    for user in genome.files if others else ():
        family = family_of(user)
        if pattern := family.includes:
            for line in re.finditer(pattern, genome.snapshot.read_if_small(user)):
                for path, change in others.items():
                    is_named = encode(posixpath.basename(path)) in line[0] or (
                        family.name == "go" and path.startswith(user[: user.rfind("/") + 1])
                    )
                    # Embedded data only has to be there.
                    if is_named and (change.after is None or not line["data"]):
                        includers[path].add(user)
    return includers


def _is_ignored_by_index(family: Family, path: str) -> bool:
    return _is_named(family.checker_files, path) or _is_named(family.build_files, path)


def _is_named(pattern: str, path: str) -> bool:
    return bool(pattern and re.search(rf"(?:^|/)(?:{pattern})$", path))
