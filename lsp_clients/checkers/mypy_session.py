"""Runs mypy on a shadow tree, on the files and with the options that the project gives it."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from glob import glob
from pathlib import Path

from empryo.genome.base.source import digest, encode
from empryo.lsp_clients.checkers.command_session import CommandSession
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.mypy_runs import MypyRun, mypy_runs, no_looser, with_settings
from empryo.lsp_clients.processes.runner import RunResult
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import (
    ERROR,
    SETTINGS,
    WARNING,
    Diagnostics,
    RawDiagnostic,
    incomplete,
)

_MAX_GROUPS = 6
_MAX_RETRIES = 4
_CLASH = re.compile(r"(?m)^(.+?): error: ((?:Duplicate module named|Source file found twice).*)")
_SYNTAX_ERROR = re.compile(r"(?m)^.*site-packages.*: error: .*\[syntax\]")
_REJECTION = re.compile(
    r"(?m)^(?:mypy: (?:error: )?|error: (?=The exclude)"
    r"|(?=There are no \.py|Can't find |.*(?:: Cannot read file| valid Python package name)))(.+)"
)


class MypySession(CommandSession):
    """mypy, started once for each of the project's runs that can reach the requested files."""

    _runs: Sequence[MypyRun] = ()
    _uses_cache = True

    def learn_runs(self, before: ProjectState, after: ProjectState) -> None:
        """Choose the runs of one check. A change to a script can add one, but loosen none."""
        old, new = (mypy_runs(state.snapshot, self.folder) for state in (before, after))
        runs = no_looser(old, new)
        if runs != self._runs:
            self._runs = runs
            self._results.clear()

    def named_by_runs(self, state: ProjectState, paths: Collection[str]) -> set[str]:
        """Return those of `paths` that mypy is given, as opposed to reaching them by imports."""
        return {path for _, run in self._runs_in(state) for path in self._included(run, paths)}

    async def fetch(
        self, state: ProjectState, paths: Collection[str], upcoming: Collection[str] = ()
    ) -> Diagnostics:
        wanted = sorted({*paths, *upcoming})
        runs = await in_thread(lambda: self._runs_in(state))
        named = [word for _, run in runs for word in (*run.files, run.search_path)]
        self.tree.include_named(" ".join([*named, *set(wanted) - state.snapshot.disk.keys()]))
        await in_thread(lambda: self.tree.update(_with_twins_marked(state, wanted)))
        found: dict[str, Counter[RawDiagnostic]] = defaultdict(Counter)
        for script, run in runs:
            for output in await self._outputs(script, run, state, wanted):
                # A file that two runs reach has each of its errors once.
                for path, items in self._read(run, output, wanted).items():
                    found[path] |= Counter(items)
        return {path: list(found[path].elements()) for path in {*paths, *found}}

    async def fetch_without_cache(self, state: ProjectState, paths: Collection[str]) -> Diagnostics:
        self._uses_cache = False
        try:
            return await self.fetch(state, paths)
        finally:
            self._uses_cache = True

    def _runs_in(self, state: ProjectState) -> list[tuple[MypyRun, MypyRun]]:
        """Return each run as its script gives it, and with the settings of `state` added."""
        # Only the settings files that this state names were searched for plugins.
        named = {run.settings for run in mypy_runs(state.snapshot, self.folder)}
        runs = (run if run.settings in named else replace(run, settings="") for run in self._runs)
        return [(run, with_settings(run, state.snapshot, self.folder)) for run in runs]

    async def _outputs(
        self, script: MypyRun, run: MypyRun, state: ProjectState, paths: Sequence[str]
    ) -> list[RunResult]:
        """Run mypy, unless it could not reach any of `paths`.

        These hold every importer of the change, so a file that mypy would reach by an import
        comes with one that it is given.
        """
        included = await in_thread(lambda: self._included(run, paths))
        # mypy stops if its settings name a file that is gone.
        is_stale = not script.names_targets and not all(map(self._matches, run.files))
        if run.names_targets and (included or is_stale):
            files = (
                os.path.join(".", file) for name in script.files for file in self._matches(name)
            )
            modules = (f"{option}={name}" for option, name in script.modules)
            output = await self._start(script, [*modules, *files])
            if not _CLASH.search(output.stdout + output.stderr):
                return [output]
        groups = _without_clashes(state, included)[:_MAX_GROUPS]
        return [await self._start_on_files(script, group) for group in groups]

    def _matches(self, pattern: str) -> list[str]:
        return sorted(glob(pattern, root_dir=self.root / self.folder, recursive=True))

    async def _start_on_files(self, run: MypyRun, paths: list[str]) -> RunResult:
        """Run mypy on files, leaving out those that it also imports under another name."""
        for _ in range(_MAX_RETRIES):
            output = await self._start(run, self._arguments(paths))
            if not (clash := _CLASH.search(output.stdout + output.stderr)):
                break
            file = posixpath.normpath(posixpath.join(self.folder, Path(clash[1]).as_posix()))
            others = [path for path in paths if posixpath.dirname(path) != posixpath.dirname(file)]
            if not others or others == paths:
                break
            paths = others
        return output

    async def _start(self, run: MypyRun, targets: Sequence[str]) -> RunResult:
        # mypy discards a cache that was written under other options.
        cache = self._cache / digest(encode(repr((run.options, run.settings))))
        arguments = [*run.options, f"--cache-dir={cache if self._uses_cache else os.devnull}"]
        arguments += (f"--exclude={pattern}" for pattern in run.exclude)
        arguments += [f"--config-file={self.root / run.settings}"] * bool(run.settings)
        variables = {"MYPYPATH": run.search_path} if run.search_path else {}
        output = await self._execute([*arguments, *targets], variables)
        if run.options and output.stderr.startswith("usage:"):
            # The script was written for another version of mypy.
            return await self._start(replace(run, options=()), targets)
        return output

    def _included(self, run: MypyRun, paths: Collection[str]) -> list[str]:
        folder = self.root / self.folder
        names = [name for text in run.files for name in self._matches(text)]
        for _, module in run.modules:
            ending = module.replace(".", "/")
            names += (link for link in self.links if f"/{link}".endswith(f"/{ending}"))
        targets = {Path(os.path.realpath(folder / name)) for name in names}
        packages = [f"/{module.replace('.', '/')}" for _, module in run.modules]

        def is_included(path: str) -> bool:
            file = self.root / path
            if file in targets:
                return True
            relative = Path(os.path.relpath(file, folder)).as_posix()
            with suppress(re.error):
                if not re.search(run.only, relative) or any(
                    re.search(pattern, relative) for pattern in run.exclude
                ):
                    return False
            is_in_package = any(f"{name}{end}" in f"/{path}" for name in packages for end in "/.")
            return not run.names_targets or is_in_package or not targets.isdisjoint(file.parents)

        return list(filter(is_included, paths))

    def _read(self, run: MypyRun, output: RunResult, paths: Collection[str]) -> Diagnostics:
        text = f"{output.stdout}\n{output.stderr}"
        if clash := _CLASH.search(text):
            return {path: [incomplete(f"does not check it: {clash[2]}")] for path in paths}
        results: dict[str, list[RawDiagnostic]] = defaultdict(list)
        for path, item in self._parse(output):
            results[path].append(item)
        if output.status and not any(
            item.is_problem for items in results.values() for item in items
        ):
            if output.status == 2 and (foreign := _SYNTAX_ERROR.search(text)):
                # An installed package is for a newer Python than the project's settings.
                return {path: [incomplete(f"stops at {foreign[0]}")] for path in paths}
            rejection = _REJECTION.search(text)
            if output.status != 2 or not rejection:
                raise self._error(output, "named no error in the project")
            results |= {path: [incomplete(f"does not start: {rejection[1]}")] for path in paths}
            if run.settings:
                results[run.settings].append(RawDiagnostic(0, 0, ERROR, SETTINGS, rejection[1]))
        elif output.status < 0:
            raise self._error(output, "did not finish")
        # mypy names an option that it does not understand, and goes on without it.
        name = re.escape(posixpath.basename(run.settings))
        for message in re.findall(rf"(?m)^(?:.*[/\\])?{name}: (.+)", output.stderr) if name else ():
            if "unused section" not in message:
                results[run.settings].append(RawDiagnostic(0, 0, WARNING, SETTINGS, message))
        return results


def _with_twins_marked(state: ProjectState, paths: Collection[str]) -> ProjectState:
    """Add a comment with its path to each file that another may equal in name and text.

    mypy would take it for the other, and repeat that one's cached errors under the wrong path.
    """
    files = state.fingerprints
    copies = Counter((posixpath.basename(path), value) for path, value in files.items())
    return state.with_texts(
        {
            path: state.read(path) + b"\n# %b\n" % encode(digest(encode(path)))
            for path in files.keys() & paths
            if path not in state.disk or copies[posixpath.basename(path), files[path]] > 1
        }
    )


def _without_clashes(state: ProjectState, paths: Sequence[str]) -> list[list[str]]:
    """Split files into groups in which no two import roots have a module of the same name."""
    by_root: dict[str, dict[str, str]] = defaultdict(dict)
    # The changed files come first, because the last groups may be left to another checker.
    for path in sorted(paths, key=lambda path: path not in state.overlays):
        root, names = _import_root(state, path)
        is_shadowed_by_stub = f"{path}i" in state.fingerprints
        if not is_shadowed_by_stub and all(name.isidentifier() for name in names[:-1]):
            by_root[root][path] = names[0]
    groups: list[dict[str, str]] = []
    for files in by_root.values():
        free = (group for group in groups if set(group.values()).isdisjoint(files.values()))
        if (group := next(free, None)) is None:
            groups.append(group := {})
        group |= files
    return [sorted(group) for group in groups]


def _import_root(state: ProjectState, path: str) -> tuple[str, list[str]]:
    """Return the folder above the outermost package around a file, and the names below it."""
    parts = posixpath.splitext(path)[0].split("/")
    for depth in range(1, len(parts)):
        init = "/".join([*parts[:depth], "__init__.py"])
        if init in state.fingerprints or f"{init}i" in state.fingerprints:
            names = [name.removesuffix("-stubs") for name in parts[depth - 1 :]]
            return "/".join(parts[: depth - 1]), names
    return "/".join(parts[:-1]), parts[-1:]
