"""Chooses the formatters of each file: those that its project is set up for and has installed."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from empryo.genome.base.data_files import table_at
from empryo.genome.edit.formatter import FormatterPlan
from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.discovery.disk_layout import DiskLayout
from empryo.lsp_clients.discovery.environment import fill_placeholders
from empryo.lsp_clients.discovery.executables import candidates, project_folders
from empryo.lsp_clients.discovery.project_code import CheckerRoot
from empryo.lsp_clients.discovery.project_scripts import UNKNOWN, Command, commands_in, read_text
from empryo.lsp_clients.discovery.roots import upwards
from empryo.lsp_clients.discovery.trust import TrustGuard
from empryo.lsp_clients.formatters.command import CommandFormatter
from empryo.lsp_clients.specs.formatters import FormatterSpec, formatter_specs
from empryo.lsp_clients.specs.tables import CheckerFamily, FilePatterns, ServerSpec, families


class FormatterChooser:
    """Chooses formatters for one state of a project. Every method does blocking I/O."""

    def __init__(
        self, snapshot: Snapshot, trust: TrustGuard, layout: Callable[[CheckerFamily], DiskLayout]
    ) -> None:
        self._snapshot = snapshot
        self._on_disk = replace(snapshot, overlays={})
        """The state whose settings the formatters read."""
        self._trust = trust
        self._layout = cache(layout)
        self._scripted = cache(self._find_scripted)
        self._programs = cache(self._find_programs)

    def plan(self, paths: Collection[str]) -> FormatterPlan:
        groups: dict[tuple[FormatterSpec, str], set[str]] = defaultdict(set)
        for path in paths:
            for spec in self._specs_of(path):
                folder = self._folder(spec, path)
                if not self._is_excluded(spec, folder, path):
                    groups[spec, folder].add(path)
        plan, order = FormatterPlan([], []), list(formatter_specs().values())
        for spec, folder in sorted(groups, key=lambda key: (order.index(key[0]), key[1])):
            if not (programs := self._programs(spec, folder)):
                continue
            folders = sorted(set(map(posixpath.dirname, groups[spec, folder])))
            obstacles = [self._obstacle(spec, program, folders) for program in programs]
            if all(obstacles):
                plan.obstacles.append(f"{spec.name} did not run: {obstacles[0]}")
            else:
                program = self._for_launch(spec, programs[obstacles.index("")], folder)
                plan.work.append((CommandFormatter(spec, program, folder), groups[spec, folder]))
        return plan

    def code_sites(self) -> Iterator[tuple[ServerSpec, CheckerRoot]]:
        """Yield each installed formatter that can execute code, with each folder that has its
        settings."""
        for spec in formatter_specs().values():
            paths = self._snapshot.paths if spec.runs else ()
            settings = (path for path in paths if posixpath.basename(path) in spec.set_up_by)
            for folder in sorted(set(map(posixpath.dirname, settings))):
                if self._programs(spec, folder):
                    yield spec.server, self._location(spec, self._snapshot, folder)

    def _specs_of(self, path: str) -> list[FormatterSpec]:
        folder = posixpath.dirname(path)
        fitting = [s for s in formatter_specs().values() if path.endswith(tuple(s.suffixes))]
        used = [s for s in fitting if self._has(folder, s.set_up_by) or self._scripted(s)]
        used += (spec for spec in fitting if self._has(folder, spec.implied_by))
        formatters = [spec for spec in used if not spec.sorts_imports]
        return [*(spec for spec in used if spec.sorts_imports), *formatters[:1]]

    def _has(self, folder: str, patterns: FilePatterns) -> bool:
        return any(self._search(folder, name, pattern) for name, pattern in patterns.items())

    def _search(self, folder: str, name: str, pattern: str) -> re.Match[str] | None:
        """Return the match of `pattern` in the nearest file of this name that has one."""
        paths = (posixpath.join(above, name) for above in upwards(folder))
        present = (path for path in paths if (self._snapshot.project.root / path).is_file())
        texts = (read_text(self._on_disk, path) for path in present)
        return next(filter(None, (re.search(pattern, text, re.MULTILINE) for text in texts)), None)

    def _folder(self, spec: FormatterSpec, path: str) -> str:
        root, folders = self._snapshot.project.root, upwards(posixpath.dirname(path))
        return next((f for f in folders if any((root / f / n).is_file() for n in spec.runs_in)), "")

    def _find_scripted(self, spec: FormatterSpec) -> list[Command]:
        """Return the commands with which the project's scripts and hooks run a formatter."""
        return [
            command
            for program, *words in map(str.split, spec.scripted_as)
            for command in commands_in(self._on_disk, "", program)
            if list(command.words[: len(words)]) == words
        ]

    def _is_excluded(self, spec: FormatterSpec, folder: str, path: str) -> bool:
        """Return whether a pattern that the formatter would not apply itself leaves a file out."""
        hooks = [command.hook for command in self._scripted(spec) if command.hook]
        if hooks and not any(
            _matches(hook["files"], path) and not any(_matches(p, path) for p in hook["exclude"])
            for hook in hooks
        ):
            return True
        if not spec.excludes:
            return False
        location = self._location(spec, self._on_disk, folder)
        settings = location.parsed(posixpath.join(folder, "pyproject.toml"))
        keys = (key.split(".") for key in spec.excludes)
        patterns = (table_at(settings, *key[:-1]).get(key[-1]) for key in keys)
        inside = "/" + posixpath.relpath(path, folder or ".")
        return any(_matches(pattern, inside) for pattern in patterns if pattern)

    def _find_programs(self, spec: FormatterSpec, folder: str) -> list[ServerSpec]:
        """Return the formatter's command with each executable that is installed, best first."""
        root, layout = self._snapshot.project.root, self._layout(families()[spec.family])
        if not any((root / above / spec.package).is_dir() for above in upwards(folder)):
            return []
        folders = project_folders(root, layout, folder)
        return [
            replace(spec.server, command=[executable.path, *spec.command[1:]])
            for executable in candidates(spec.server, folders)
        ]

    def _obstacle(self, spec: FormatterSpec, program: ServerSpec, folders: Sequence[str]) -> str:
        """Return why a program must not run on the files in these folders, or an empty string."""
        states = self._on_disk, self._snapshot
        locations = [self._location(spec, state, folder) for state in states for folder in folders]
        return self._trust.obstacle(program, locations)

    def _location(self, spec: FormatterSpec, snapshot: Snapshot, folder: str) -> CheckerRoot:
        family = families()[spec.family]
        return CheckerRoot(snapshot, family, self._layout(family), folder)

    def _for_launch(self, spec: FormatterSpec, program: ServerSpec, folder: str) -> ServerSpec:
        options = [flag for command in self._scripted(spec)[:1] for flag in _flags(spec, command)]
        words = (options if word == "{options}" else [word] for word in program.command)
        program = replace(program, command=[word for group in words for word in group])
        matches = {name: self._search(folder, *source) for name, source in spec.values.items()}
        program = fill_placeholders(program, **{name: m and m[1] for name, m in matches.items()})
        return self._trust.confined(program, self._layout(families()[spec.family]))


def _flags(spec: FormatterSpec, command: Command) -> Iterator[str]:
    """Yield the flags of a script's command that choose a style. Others could do anything."""
    for word, following in zip(command.words, [*command.words[1:], ""], strict=False):
        name, _, value = word.partition("=")
        value = value or following
        if word in spec.options and not word.endswith("="):
            yield word
        elif f"{name}=" in spec.options and UNKNOWN not in value and value[:1].isalnum():
            yield from (name, value)


def _matches(pattern: object, path: str) -> bool:
    """Return whether a regular expression from the settings, which may span lines, fits a path."""
    with suppress(re.error):
        return bool(re.search(str(pattern), path, re.VERBOSE if "\n" in str(pattern) else 0))
    return False
