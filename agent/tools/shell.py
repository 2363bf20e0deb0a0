"""Defines the tools that run a shell command, or the project's tests."""

import asyncio
import json
import os
import posixpath
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pydantic import Field

from empryo.agent.base.shell_command import CommandResult, run_command
from empryo.agent.base.text import clipped
from empryo.agent.permissions.shell import shell_needs
from empryo.agent.settings.permission_rule import Need
from empryo.agent.settings.provider_table import BRAVE_KEY, secret_variables
from empryo.agent.tools.context import DiskChanges, ToolContext
from empryo.agent.tools.tool import Tool
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import counted, listed
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, is_test
from empryo.genome.query.impact import impact_of_target
from empryo.lsp_clients.discovery.environment import interpreter

_UNATTENDED = {
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    #  Python reuses cached bytecode if the source has the same size and the same time in whole
    # seconds, as it does after a quick edit of one character.
    "PYTHONDONTWRITEBYTECODE": "1",
}
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))|[\x00\x1b]")
_PYTHON_ROOT_FILES = ("pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini")
_PYTEST_FLAGS = ("-q", "--tb=short", "--continue-on-collection-errors")


class Shell(Tool):
    """Run a bash command in the project's root, with no stdin. Nothing outlives it. What it
    changes skips the gate, so change code with `edit`."""

    command: str = Field(min_length=1, max_length=50_000)
    timeout: float = Field(0, ge=0, allow_inf_nan=False, description="Seconds")
    old_code: bool = Field(False, description="Run although your draft is not on disk")

    def has_side_effects(self) -> bool:
        return True

    def needs(self) -> list[Need]:
        return shell_needs(self.command)

    def intent(self) -> str:
        return f"shell: {self.command}"

    def check_ready(self, context: ToolContext) -> None:
        if not self.old_code:
            require_written(context, " If the command does not need them, set `old_code`.")

    async def run(self, context: ToolContext) -> str:
        self.check_ready(context)
        limits = context.settings.shell
        timeout = min(self.timeout, limits.max_timeout) or limits.timeout
        async with DiskChanges(context) as disk_changes:
            root = context.project.root
            result = await run_command(self.command, root, command_environment(context), timeout)
        text = disk_changes.annotate(describe_result(result, timeout, context))
        if result.status != 0:
            raise BadInput("command_failed", text)
        return text


def require_written(context: ToolContext, otherwise: str = "") -> None:
    """Raise `BadInput` if a command would run without the model's changes."""
    if paths := context.unwritten_paths:
        step = (
            "Get the draft accepted, or `discard` it."
            if context.refused
            else "They are in the user's editor, unsaved, so the user must run this later."
        )
        raise BadInput(
            "old_code",
            f"Not run: the changes to {listed(paths, 10)} are not on disk, so this would run on "
            f"old code. {step}{otherwise}",
        )


def command_environment(context: ToolContext) -> Mapping[str, str]:
    """Return the environment of a model's commands, which holds no provider's key."""
    hidden = {BRAVE_KEY, *secret_variables(context.settings)}
    return {name: value for name, value in os.environ.items() if name not in hidden} | _UNATTENDED


def describe_result(result: CommandResult, timeout: float, context: ToolContext) -> str:
    """Return how a command ended, and its output without escape sequences."""
    if result.status is None:
        ending = f"Ended unfinished after {timeout:g} s, its time limit."
    elif result.status < 0:
        ending = f"Ended by signal {-result.status}."
    else:
        ending = f"Exit status {result.status}."
    #  A progress bar rewrites its line with carriage returns. Only the last version is kept.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in result.output.split("\n"))
    output = _ESCAPES.sub("", "\n".join(lines)).rstrip()
    return f"{ending}\n{context.services.outputs.both_ends(output)}".rstrip()


class Test(Tool):
    """Run the tests in the blast radius of the files that you changed, or of `targets`."""

    targets: list[str] = Field([], max_length=100, description="Symbols, files or folders")

    def has_side_effects(self) -> bool:
        return True

    def check_ready(self, context: ToolContext) -> None:
        require_written(context)

    async def run(self, context: ToolContext) -> str:
        self.check_ready(context)
        changed = sorted(context.accepted.written)
        if not (self.targets or changed):
            raise BadInput("no_tests", "No test was run: you have changed nothing. Name `targets`.")
        genome = await context.genome()
        reached = await asyncio.to_thread(self._reached, genome, changed)
        tests = sorted({test for paths in reached.values() for test in paths})
        root, settings = context.project.root, context.settings.tests
        runs, unrunnable = runs_for(root, tests, settings.command)
        gaps = []
        if untested := [target for target, paths in reached.items() if not paths]:
            gaps.append(f"No test is known to reach {listed(untested, 10)}.")
        if unrunnable:
            gaps.append(
                f"No installed runner is known for {listed(unrunnable)}. Use `shell`, or the "
                "user can set `tests.command`."
            )
        if not (tests and runs):
            raise BadInput("no_tests", " ".join(["No test was run.", *gaps]))
        variables = dict(command_environment(context))
        search = [*import_roots(root, _used_by(genome, tests)), variables.get("PYTHONPATH")]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, search))
        reports, failures = [], 0
        async with DiskChanges(context) as disk_changes:
            for run in runs:
                result = await run_command(
                    run.command, root / run.folder, variables, settings.timeout
                )
                failures += result.status != 0
                shown = clipped(run.command.replace(f"{root.as_posix()}/", ""), 400)
                place = "" if run.folder == "." else run.folder
                reports.append(
                    f"{place}$ {shown}\n{describe_result(result, settings.timeout, context)}"
                )
        ending = (
            f"{failures} of {counted(len(runs), 'run')} failed" if failures else "exit status 0"
        )
        headline = f"Ran {counted(len(tests) - len(unrunnable), 'test file')}: {ending}."
        whole = "\n".join([headline, *gaps, *reports])
        text = disk_changes.annotate(context.services.outputs.beginning(whole))
        if failures:
            raise BadInput("tests_failed", text)
        return text

    def _reached(self, genome: Genome, changed: list[str]) -> dict[str, list[str]]:
        if self.targets:
            return {target: _tests_of(genome, target, named=True) for target in self.targets}
        return {path: _tests_of(genome, path) if genome.facts(path) else [] for path in changed}


def _tests_of(genome: Genome, target: str, *, named: bool = False) -> list[str]:
    project = genome.snapshot.project
    if os.path.isdir(project.root / target):
        return _tests_under(genome, project.relative(target))
    subject, impact = impact_of_target(genome, target)
    path = str(subject["path"])
    if posixpath.basename(path) == family_of(path).fixture_file:
        return _tests_under(genome, posixpath.dirname(path) or ".")
    if named and is_test(path) and not impact.direct:
        return [path]  # Through its base, a test's subclass would reach all that use that base.
    return [*impact.tests, *([path] if _holds_tests(genome, path) else [])]


def _tests_under(genome: Genome, folder: str) -> list[str]:
    inside = (path for path in genome.files if folder == "." or path.startswith(f"{folder}/"))
    return [path for path in inside if _holds_tests(genome, path)]


def _holds_tests(genome: Genome, path: str) -> bool:
    inline = family_of(path).inline_tests
    return is_test(path) or any(inline.search(symbol.qualified) for symbol in genome.symbols(path))


def _used_by(genome: Genome, tests: list[str]) -> list[str]:
    """Return the tests, and the project's files that they import, directly or not."""
    files = dict.fromkeys(tests)
    for path in (pending := list(tests)):
        imported = set(genome.imports(path).values())
        new = {used for used in imported if used in genome.code_entries and used not in files}
        files |= dict.fromkeys(sorted(new))
        pending += sorted(new)
    return list(files)


class Runner(NamedTuple):
    """A test runner, and the folder that it runs in."""

    folder: str
    words: tuple[str, ...]
    argument: Callable[[str], str] | None
    """Turns a path relative to `folder` into an argument. Some runners take no files."""


class Run(NamedTuple):
    """A test command, and the folder that it runs in."""

    folder: str
    command: str


def runs_for(root: Path, tests: Sequence[str], command: str | None) -> tuple[list[Run], list[str]]:
    """Return the runs, and the files that have no runner. `command` is the one in the settings."""
    if command:
        return [Run(".", command.replace("{files}", shlex.join(map(_as_file, tests))))], []
    groups: defaultdict[Runner | None, list[str]] = defaultdict(list)
    for path in tests:
        find = _FINDERS.get(family_of(path).name)
        groups[find(root, path) if find else None].append(path)
    runs = []
    for runner, paths in groups.items():
        if runner:
            files = (posixpath.relpath(path, runner.folder) for path in paths)
            arguments = dict.fromkeys(map(runner.argument, files)) if runner.argument else ()
            runs.append(Run(runner.folder, shlex.join([*runner.words, *arguments])))
    return runs, groups[None]


def import_roots(root: Path, paths: Iterable[str]) -> list[str]:
    """Return the folders in which the packages of these files begin.

    First on Python's path, they keep an installed copy from being tested in place of the project.
    """
    roots = []
    for path in (name for name in paths if name.endswith(".py")):
        folder = root / (_nearest(root, path, _PYTHON_ROOT_FILES) or ".")
        source = folder / "src"
        is_src_layout = (root / path).is_relative_to(source) and not (
            source / "__init__.py"
        ).exists()
        roots.append(str(source if is_src_layout else folder))
    return list(dict.fromkeys(roots))


def _pytest(root: Path, path: str) -> Runner:
    local = (root / folder / name for folder in _parents(path) for name in (".venv", "venv"))
    activated = [Path(prefix)] if (prefix := os.environ.get("VIRTUAL_ENV")) else []
    programs = (program.as_posix() for program in map(interpreter, (*local, *activated)) if program)
    python = next(programs, "python" if shutil.which("python") else "python3")
    folder = _nearest(root, path, _PYTHON_ROOT_FILES) or "."
    return Runner(folder, (python, "-m", "pytest", *_PYTEST_FLAGS), _as_file)


def _node(root: Path, path: str) -> Runner | None:
    for folder in _parents(path):
        for name, flags in (("vitest", ("run",)), ("jest", ("--ci", "--runTestsByPath"))):
            programs = (
                root / parent / "node_modules/.bin" / name for parent in _parents(f"{folder}/x")
            )
            if _uses(root / folder, name) and (
                program := next(filter(Path.exists, programs), None)
            ):
                return Runner(folder, (program.as_posix(), *flags), _as_file)
    return None


def _uses(folder: Path, runner: str) -> bool:
    try:
        manifest = json.loads((folder / "package.json").read_bytes())
    except (OSError, ValueError):
        return False
    return any(folder.glob(f"{runner}.config.*")) or (
        isinstance(manifest, dict)
        and any(runner in (manifest.get(key) or ()) for key in ("dependencies", "devDependencies"))
    )


def _go(root: Path, path: str) -> Runner | None:
    folder = _nearest(root, path, ["go.mod"])
    return Runner(folder, ("go", "test"), _as_package) if folder else None


def _cargo(root: Path, path: str) -> Runner | None:
    folder = _nearest(root, path, ["Cargo.toml"])
    return Runner(folder, ("cargo", "test", "--quiet"), None) if folder else None


_FINDERS: dict[str, Callable[[Path, str], Runner | None]] = {
    "python": _pytest,
    "typescript": _node,
    "go": _go,
    "rust": _cargo,
}


def _as_file(path: str) -> str:
    return f"./{path}" if path.startswith(("-", "@")) else path


def _as_package(path: str) -> str:
    return f"./{posixpath.dirname(path)}"


def _parents(path: str) -> list[str]:
    return list(map(str, PurePosixPath(path).parents))


def _nearest(root: Path, path: str, names: Sequence[str]) -> str | None:
    folders = (
        folder for folder in _parents(path) for name in names if (root / folder / name).is_file()
    )
    return next(folders, None)
