"""Runs `tsc`, `vue-tsc`, `ngc` or `svelte-check` in a shadow tree, once for each project."""

import json
import logging
import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from empryo.genome.base.source import decode
from empryo.genome.edit.checker import CheckerError
from empryo.lsp_clients.checkers.shadow_tree import ShadowTree
from empryo.lsp_clients.checkers.typescript.projects import ProjectSession, in_each_project
from empryo.lsp_clients.discovery.environment import variables
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.tsconfigs import (
    Tsconfig,
    Tsconfigs,
    is_declaration,
    is_javascript,
)
from empryo.lsp_clients.processes.runner import RunResult, quote_output, run
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import (
    ERROR,
    WARNING,
    Diagnostics,
    RawDiagnostic,
    incomplete,
)

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_DIAGNOSTIC = re.compile(
    r"""^(?: (?P<path>\S.*?) (?: \((?P<at>\d+),\d+\): | :(?P<line>\d+):\d+\ - ) \ )?
        (?P<severity>error|warning)\ (?:TS|(?=NG))(?P<code>(?:NG)?-?\d+):
        \ (?P<message>.*(?:\n\ +\S.*)*)""",
    re.MULTILINE | re.VERBOSE,
)
_SVELTE_RECORD = re.compile(r"^\d+ (\{.*\})$", re.MULTILINE)
_TEMPLATE = re.compile(r"""\btemplateUrl\s*:\s*["'`]([^"'`]+)""")
_DEPEND_ON_EMIT = ("5055", "5056", "5096", "6305")
"""The codes of errors about output, which a build or the flag `--noEmit` takes away."""
_STRAY_OPTIONS: Mapping[str, object] = {
    **dict.fromkeys(("allowJs", "checkJs", "noEmit"), True),
    **dict.fromkeys(("composite", "declaration", "declarationMap", "emitDeclarationOnly"), False),
    **dict.fromkeys(("isolatedDeclarations", "noCheck"), False),
    "declarationDir": None,
    "moduleDetection": "force",
}
_NO_PROJECT = Tsconfig("strays.json", {}, (), (), {}, {})

logger = logging.getLogger(__name__)


class CompilerSession(ProjectSession):
    """A command that takes a tsconfig as its last argument."""

    async def fetch(
        self, state: ProjectState, paths: Collection[str], upcoming: Collection[str] = ()
    ) -> Diagnostics:
        configs = await in_thread(lambda: Tsconfigs(state))
        results = await in_each_project(configs, paths, partial(self.check, state, configs))
        stray = [incomplete("does not check it, because no tsconfig has it checked")]
        return dict.fromkeys(paths, stray) | results

    async def diagnostics(self, state: ProjectState, paths: Collection[str]) -> Diagnostics:
        # It also reads files that the state leaves out, such as templates.
        files = frozenset([*state.snapshot.disk.items(), *state.snapshot.overlays.items()])
        if not (cached := self._cached((state.key, files, frozenset(paths)))):
            cached.update(await self.fetch(state, paths))
        return dict(cached)

    async def baseline(
        self, state: ProjectState, paths: Collection[str], new: Diagnostics, touched: set[str]
    ) -> Diagnostics:
        is_faulty = any(item.is_problem for items in new.values() for item in items)
        # A new file may be the only reason for which a project was checked.
        sources = filter(self.family.is_source, touched & new.keys())
        return await self.diagnostics(state, {*paths, *sources}) if is_faulty else {}

    async def check(
        self, state: ProjectState, configs: Tsconfigs, config: Tsconfig, paths: Sequence[str]
    ) -> Diagnostics:
        """Return the diagnostics of those of `paths` that a project holds, and all of its errors.

        A template can use a component that its file never imports.
        """
        await self._update(state, config, paths)
        lists_files = "--listFiles" in self.server.command
        with ExitStack() as stack:
            references = configs.with_references([*map(configs.load, config.references)])
            built = {other.path for other in references} if lists_files else set()
            if built:
                await self._build(stack, references)
            overrides = {**configs.flags(config), "noEmit": True, "emitDeclarationOnly": False}
            variant = stack.enter_context(self._variant(config, built, overrides))
            output = await self._run([*self.server.command, str(variant)], config)
        found = self._parse(output, config)
        if lists_files and (listed := self._listed(output.stdout.splitlines())):
            paths = [path for path in paths if path in listed]
        results = {path: found.get(path, []) for path in paths}
        results |= {path: found[path] for path in found if not path.endswith(".json")}
        if self.server.name == "ngc":
            results |= _with_templates(state, results, found)
        return results

    async def check_strays(
        self, state: ProjectState, config: Tsconfig | None, paths: Sequence[str]
    ) -> Diagnostics:
        """Return the diagnostics of files that no project checks, with the options of `config`."""
        base = config or _NO_PROJECT
        await self._update(state, base, paths)
        options = {**_STRAY_OPTIONS, "rootDir": self.root.anchor}
        options["skipLibCheck"] = not any(map(is_declaration, paths))
        if all(map(is_javascript, paths)):
            options["lib"] = ["esnext", "dom"]
        if not config:
            options |= {"module": "preserve", "jsx": "preserve"}
        ambient = filter(base.lists_file, filter(is_declaration, state.snapshot.paths))
        files = sorted(str(self.root / path) for path in {*paths, *(ambient if config else ())})
        with self._variant(base, (), options, files=files, include=[]) as variant:
            return self._parse(await self._run([*self.server.command, str(variant)], base), base)

    async def settings_errors(self, state: ProjectState, config: Tsconfig) -> Diagnostics:
        await self._update(state, config, ())
        command = list(self.server.command)
        if "--listFiles" in command:
            command[command.index("--listFiles")] = "--listFilesOnly"
            output = await self._run([*command, str(self.root / config.path)], config)
        else:
            with self._variant(config, (), {"noEmit": True, "emitDeclarationOnly": False}) as file:
                output = await self._run([*command, str(file)], config)
        return {
            path: errors
            for path, items in self._parse(output, config).items()
            if path.endswith(".json")
            if (errors := [item for item in items if item.code not in _DEPEND_ON_EMIT])
        }

    async def _update(self, state: ProjectState, config: Tsconfig, paths: Collection[str]) -> None:
        ignored = {config.path, *paths} - state.snapshot.disk.keys()
        self.tree.include_named(" ".join(ignored))
        await in_thread(lambda: self.tree.update(state))

    async def _build(self, stack: ExitStack, references: Sequence[Tsconfig]) -> None:
        """Emit the declarations of referenced projects, which last until `stack` is closed."""
        built, variants = {config.path for config in references}, []
        for config in references:
            options: dict[str, object] = {"emitDeclarationOnly": True, "noEmitOnError": False}
            for key in config.lists.keys() & {"outDir", "declarationDir"}:
                if not all(map(self._is_inside, config.lists[key])):
                    # It leads out of the shadow tree, where nothing may be written.
                    options[key] = f".empryo-{posixpath.basename(config.path)}-output"
            variants.append(stack.enter_context(self._variant(config, built, options)))
        program = self.server.command[: self.server.command.index("--listFiles")]
        argv = [*program, "--build", "--force", "--listEmittedFiles", *map(str, variants)]
        output = await self._run([*argv, "--noCheck"], references[0])
        if "noCheck" in output.stdout:  # The flag is unknown before TypeScript 5.6.
            output = await self._run(argv, references[0])
        assert isinstance(self.tree, ShadowTree)
        stack.callback(self.tree.discard, self._listed(re.findall("TSFILE: (.*)", output.stdout)))

    @contextmanager
    def _variant(
        self,
        config: Tsconfig,
        built: Collection[str],
        overrides: Mapping[str, object],
        **lists: Sequence[str],
    ) -> Iterator[Path]:
        """Put a tsconfig beside `config` that extends it, and writes nothing outside the tree."""
        file = self.root / _variant_of(config.path)
        build_info = file.with_suffix(".tsbuildinfo")
        references = [self.root / _variant_of(path) for path in config.references if path in built]
        options = {"incremental": True, "tsBuildInfoFile": build_info.name, **overrides}
        tables = {
            "extends": [] if config is _NO_PROJECT else f"./{posixpath.basename(config.path)}",
            **lists,
            "compilerOptions": options,
            "references": [{"path": str(path)} for path in references],
        }
        if not self._is_inside(posixpath.dirname(config.path)):
            raise CheckerError(f"{config.path} is reached through a link that leaves the project.")
        file.write_text(json.dumps(tables), "utf-8")
        try:
            yield file
        finally:
            file.unlink(missing_ok=True)
            build_info.unlink(missing_ok=True)

    def _is_inside(self, path: str) -> bool:
        return Path(os.path.realpath(self.root / path)).is_relative_to(self.root)

    def _folder_for(self, config: Tsconfig) -> Path:
        """Return the folder of a project's package, where its scripts would run the command."""
        parents = (self.root / config.path).parents
        inside = (folder for folder in parents if folder.is_relative_to(self.root))
        return next((folder for folder in inside if (folder / "package.json").exists()), self.root)

    async def _run(self, argv: Sequence[str], config: Tsconfig) -> RunResult:
        logger.info("Running %s on %s", self.server.name, config.path)

        def on_cancel(stderr_tail: str) -> None:
            self.stderr_tail = self.tree.restore_paths(stderr_tail)

        try:
            return await run(
                argv, self._folder_for(config), variables(self.server, None), on_cancel
            )
        except OSError as error:
            raise CheckerError(
                f"{self.server.name} could not run: {argv[0]}: {error.strerror}. Install it again."
            ) from error

    def _listed(self, names: Sequence[str]) -> set[str]:
        files = (Path(name.strip()) for name in names)
        inside = (file for file in files if file.is_relative_to(self.root))
        return {file.relative_to(self.root).as_posix() for file in inside}

    def _parse(self, output: RunResult, config: Tsconfig) -> dict[str, list[RawDiagnostic]]:
        """Return the diagnostics by file. One that names no file belongs to the tsconfig."""
        text = _COLOUR.sub("", f"{output.stdout}\n{output.stderr}").replace("\r\n", "\n")
        results: dict[str, list[RawDiagnostic]] = {}
        folder = self._folder_for(config)
        for name, raw in _diagnostics(text):
            item = replace(raw, message=self.tree.restore_paths(raw.message))
            file = Path(os.path.normpath(folder / name))
            is_own = name and file.is_relative_to(self.root) and file.is_file()
            path = file.relative_to(self.root).as_posix() if is_own else ""
            if path or not name or name.endswith(".json"):
                results.setdefault(path or config.path, []).append(item)
        if output.status < 0 or (output.status and not any(_diagnostics(text))):
            quote = quote_output(*map(self.tree.restore_paths, (output.stderr, output.stdout)))
            raise CheckerError(
                f"{self.server.name} exited with status {output.status} on {config.path}, "
                f"and named no error.{quote}"
            )
        return results


def _variant_of(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, f".empryo-{name}")


def _diagnostics(text: str) -> Iterator[tuple[str, RawDiagnostic]]:
    """Yield each diagnostic of `tsc`, `ngc` or `svelte-check`, after the name of its file."""
    for match in _DIAGNOSTIC.finditer(text):
        line = int(match["line"] or match["at"] or 1) - 1
        severity = ERROR if match["severity"] == "error" else WARNING
        # Angular's own codes begin with -99 when its name for them is not put in.
        code = re.sub("^-99", "NG", match["code"])
        message = match["message"].replace(".empryo-", "")
        yield match["path"] or "", RawDiagnostic(line, line, severity, code, message)
    for record in map(json.loads, _SVELTE_RECORD.findall(text)):
        start, end = (record[side]["line"] for side in ("start", "end"))
        severity = ERROR if record["type"] == "ERROR" else WARNING
        code, message = str(record.get("code", "")), record["message"].replace(".empryo-", "")
        yield record["filename"], RawDiagnostic(start, end, severity, code, message)


def _with_templates(
    state: ProjectState, results: Diagnostics, found: Diagnostics
) -> dict[str, list[RawDiagnostic]]:
    """Return the diagnostics of the templates of Angular's components among `results`."""
    errors = {path for path in found if any(item.severity == ERROR for item in found[path])}
    texts = {path: decode(state.read(path)) for path in {*results, *errors}}
    # An error in a file with a template of its own may come from either stage.
    is_stopped = errors and not any(
        path.endswith(".html") or re.search(r"\btemplate\s*:", texts[path]) for path in errors
    )
    stop = [incomplete("checks no template while the project has other errors")] * bool(is_stopped)
    templates: dict[str, list[RawDiagnostic]] = {}
    for path in results:
        if "@Component" in texts[path]:
            templates[path] = [*results[path], *stop]
        for name in _TEMPLATE.findall(texts[path]):
            template = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            templates[template] = [*found.get(template, ()), *stop]
    return templates
