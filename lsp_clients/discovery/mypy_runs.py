"""Learns how a project runs mypy: on which files, and with which options.

Of a script's options, only those that say what to check and how strictly are taken. The others
could start a program, install packages or write files.
"""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.discovery.project_scripts import (
    UNKNOWN,
    Command,
    commands_by_script,
    read_text,
)
from empryo.lsp_clients.discovery.roots import upwards

_SETTINGS_FILES = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
_FLAG = re.compile(
    r"--(no-)?((strict|allow|disallow|warn|implicit)(-[a-z-]+)?|check-untyped-defs|extra-checks"
    r"|ignore-missing-imports|follow-untyped-imports|namespace-packages|explicit-package-bases"
    r"|local-partial-types|scripts-are-modules|site-packages|exclude-gitignore)"
)
_WITH_VALUE = re.compile(
    r"--(python-version|platform|follow-imports|always-(true|false)|(en|dis)able-error-code"
    r"|enable-incomplete-feature|(untyped|deprecated)-calls-exclude)"
)
_OTHER_WITH_VALUE = re.compile(
    r"-[pmnO]|--(package|module|exclude|config(-file)?|cache-dir|python-executable|junit-.*|output"
    r"|.*-report|custom-.*|shadow-file|num-workers|package-root|soft-error-limit)"
)
_TARGETS = ("--python-version=", "--platform=")
_NO_CHECK = {"-c", "--command", "-h", "--help", "-V", "--version"}


@dataclass(frozen=True)
class MypyRun:
    """One way in which a project runs mypy. Its paths are relative to the folder where it runs."""

    options: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """The files, folders and globs that it checks."""
    modules: tuple[tuple[str, str], ...] = ()
    """The packages and modules that it checks, each after its option."""
    only: str = ""
    """A regular expression for the files to check, if it names none."""
    exclude: tuple[str, ...] = ()
    """Regular expressions for the files that it leaves out."""
    search_path: str = ""
    settings: str = ""
    """The path of its settings file in the repository."""

    @property
    def names_targets(self) -> bool:
        return bool(self.files or self.modules)

    @property
    def scope(self) -> tuple[object, ...]:
        return frozenset(self.files), self.modules, self.only

    def option(self, name: str) -> str:
        """Return the value of an option, or an empty string."""
        return {key: value for key, _, value in (word.partition("=") for word in self.options)}.get(
            name, ""
        )


def mypy_runs(snapshot: Snapshot, folder: str) -> list[MypyRun]:
    """Return the runs in `folder` as its scripts give them, or a plain one. Does blocking I/O."""
    scripts = commands_by_script(snapshot, folder, "mypy")
    commands = next(scripts, [])
    runs = [run for command in commands if (run := _from_command(snapshot, folder, command))]
    if (configured := with_settings(MypyRun(), snapshot, folder)).names_targets:
        # The settings say which files count. A script may add options, or have other settings.
        runs = [
            run
            for run in runs
            if (full := with_settings(run, snapshot, folder)).scope == configured.scope
            or full.settings != configured.settings
        ]
    named = [run for run in runs if run.names_targets]
    for others in scripts if named and not configured.names_targets else ():
        named += _on_other_files(snapshot, folder, others, named)
    return distinct(named or runs) or [MypyRun()]


def _on_other_files(
    snapshot: Snapshot, folder: str, commands: Sequence[Command], known: Sequence[MypyRun]
) -> list[MypyRun]:
    """Return the runs of a further script that reach files which the `known` ones do not."""
    files = [name for run in known for name in run.files]
    if "." in files:
        return []
    patterns = [rf"^{re.escape(name)}(/|$)" for name in files]
    modules = (module.replace(".", "/") for run in known for _, module in run.modules)
    patterns += (rf"(^|/){re.escape(module)}(/|\.pyi?$)" for module in modules)
    runs = []
    for command in commands:
        if run := _from_command(snapshot, folder, command):
            if command.hook and not run.names_targets:
                runs.append(replace(run, exclude=(*run.exclude, *patterns)))
            elif not all(re.search("|".join(patterns), name) for name in run.files):
                runs.append(run)
    return runs


def distinct(runs: Sequence[MypyRun]) -> list[MypyRun]:
    """Return, for each set of files and platform, the runs for the oldest and newest Python."""
    groups: dict[object, list[MypyRun]] = {}
    for run in runs:
        groups.setdefault((run.scope, run.option("--platform")), []).append(run)

    def version(run: MypyRun) -> list[int]:
        return list(map(int, re.findall(r"\d+", run.option("--python-version"))))

    ends = (end(group, key=version) for group in groups.values() for end in (max, min))
    return list(dict.fromkeys(ends))


def no_looser(old: Sequence[MypyRun], new: Sequence[MypyRun]) -> list[MypyRun]:
    """Return the runs that judge a change. It may add files or alter versions, but loosen none."""
    strictest = {run.scope: run for run in reversed(old) if run != MypyRun()}
    runs = [run for run in old if run.scope in strictest.keys() - {run.scope for run in new}]
    for run in new:
        if run not in old and (was := strictest.get(run.scope)):
            options = [word for word in was.options if not word.startswith(_TARGETS)]
            options += (word for word in run.options if word.startswith(_TARGETS))
            runs.append(replace(was, options=tuple(options)))
        else:
            runs.append(run)
    return distinct(runs)


def _from_command(snapshot: Snapshot, folder: str, command: Command) -> MypyRun | None:
    if _NO_CHECK.intersection(command.words):
        return None
    options, files, modules, exclude, settings = [], [], [], [], ""
    words = iter(word for text in command.words for word in _split_option(text))
    for word in words:
        if _WITH_VALUE.fullmatch(word) or _OTHER_WITH_VALUE.fullmatch(word):
            if UNKNOWN in (value := next(words, UNKNOWN)):
                continue
            if word in ("-p", "--package", "-m", "--module"):
                modules.append(("--package" if "-p" in word else "--module", value))
            elif word == "--exclude":
                exclude.append(value)
            elif (
                word.startswith("--config")
                and _is_inside(folder, value)
                and value.endswith((".toml", ".ini", ".cfg"))
            ):
                settings = posixpath.normpath(posixpath.join(folder, value))
            elif _WITH_VALUE.fullmatch(word):
                options.append(f"{word}={value}")
        elif _FLAG.fullmatch(word):
            options.append(word)
        elif word == "--install-types":  # The stubs that it would fetch may be missing here.
            options.append("--disable-error-code=import-untyped")
        elif not word.startswith(("-", "@")) and _is_inside(folder, word):
            files.append(posixpath.normpath(word))
    paths = command.variables.get("MYPYPATH", "").split(":")
    run = MypyRun(
        tuple(options),
        tuple(files),
        tuple(modules),
        exclude=tuple(exclude),
        search_path=":".join(path for path in paths if path and _is_inside(folder, path)),
        settings=settings if settings and read_text(snapshot, settings) else "",
    )
    if (hook := command.hook) and not run.names_targets:
        if with_settings(run, snapshot, folder).names_targets:
            return None
        # Without `entry` or packages of its own, the hook sees none of the project's dependencies.
        is_bare = not {"entry", "additional_dependencies", "language"} & hook.keys()
        options += ["--no-site-packages"] * is_bare
        excluded = (*run.exclude, *map(str, hook["exclude"]))
        return replace(run, options=tuple(options), only=str(hook["files"]), exclude=excluded)
    return run


def _split_option(word: str) -> list[str]:
    name, *value = re.split(r"[= ]", word, maxsplit=1)
    takes_value = _WITH_VALUE.fullmatch(name) or _OTHER_WITH_VALUE.fullmatch(name)
    return [name, *value] if takes_value else [word]


def _is_inside(folder: str, path: str) -> bool:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return not re.search(rf"^(/|\.\.(/|$))|[{UNKNOWN}\\:]", joined)


def with_settings(run: MypyRun, snapshot: Snapshot, folder: str) -> MypyRun:
    """Return `run` with what its settings file says about the files to check."""
    usual = (posixpath.join(above, name) for above in upwards(folder) for name in _SETTINGS_FILES)
    for path in [run.settings] if run.settings else usual:
        if (table := _table(path, read_text(snapshot, path))) is None:
            continue
        exclude = table.get("exclude", [])
        patterns = map(str.strip, map(str, exclude if isinstance(exclude, list) else [exclude]))
        run = replace(run, settings=path, exclude=(*filter(None, patterns), *run.exclude))
        if run.names_targets:
            break
        files = (
            re.sub(r"\$\{?MYPY_CONFIG_FILE_DIR\}?", ".", name) for name in _list(table, "files")
        )
        modules = [
            (f"--{kind}", name)
            for kind in ("package", "module")
            for name in _list(table, f"{kind}s")
        ]
        return replace(run, files=tuple(map(posixpath.normpath, files)), modules=tuple(modules))
    return run


def _table(path: str, text: str) -> Mapping[str, Any] | None:
    with suppress(ValueError, KeyError, TypeError, configparser.Error):
        if path.endswith(".toml"):
            return dict(tomllib.loads(text)["tool"]["mypy"])
        parser = configparser.RawConfigParser()
        parser.read_string(text)
        return dict(parser["mypy"])
    return {} if text and path.endswith("mypy.ini") else None


def _list(table: Mapping[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    items = map(str, value) if isinstance(value, list) else str(value).split(",")
    return list(filter(None, map(str.strip, items)))
