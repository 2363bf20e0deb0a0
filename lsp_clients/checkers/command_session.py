"""Runs a check command, such as mypy or cargo, on a shadow tree."""

import itertools
import logging
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from empryo.genome.base.source import digest, encode
from empryo.genome.edit.checker import CheckerError
from empryo.genome.files.cache_folder import CHECKS
from empryo.lsp_clients.checkers.output_formats import PARSERS
from empryo.lsp_clients.checkers.session import CheckerSession
from empryo.lsp_clients.discovery.environment import fill_placeholders, interpreter, variables
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.processes.runner import RunResult, quote_output, run
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import Diagnostics, RawDiagnostic, incomplete

_STACK_FRAME = re.compile(r"\n+ +at .*")

logger = logging.getLogger(__name__)


class CommandSession(CheckerSession):
    """A command that is run anew for each state, with a cache folder that outlives it."""

    @cached_property
    def _cache_lock(self) -> FileLock:
        """Lock a cache folder for this session alone, or two trees' builds would be mixed up."""
        name = digest(encode(f"{self.server.name}:{self.folder}"))
        cache = self.project.state("cache")
        with FileLock(CHECKS.guard(cache)):
            for number in itertools.count():
                folder = cache / CHECKS.name / f"{name}-{number}"
                folder.mkdir(parents=True, exist_ok=True)
                lock = FileLock(folder / CHECKS.lock, timeout=0, thread_local=False)
                with suppress(Timeout):
                    lock.acquire()
                    break
            os.utime(folder)  # The sweep goes by this time.
        return lock

    async def fetch(
        self, state: ProjectState, paths: Collection[str], upcoming: Collection[str] = ()
    ) -> Diagnostics:
        results: dict[str, list[RawDiagnostic]] = {path: [] for path in paths}
        ignored = {*paths, *upcoming} - state.snapshot.disk.keys()
        self.tree.include_named(" ".join([*self.server.command[1:], *ignored]))
        await in_thread(lambda: self.tree.update(state))
        if (output := await self._run(sorted({*paths, *upcoming}))) is None:
            return results
        pattern = self.server.skip_message
        if pattern and (reason := re.search(f"({pattern}).*", output.stdout + output.stderr)):
            return {path: [incomplete(f"does not check it: {reason[0]}")] for path in paths}
        try:
            items = list(self._parse(output))
        except (ValueError, KeyError, TypeError):
            raise self._error(output, "printed what Empryo cannot read") from None
        if output.status < 0 or (output.status and not any(item.is_problem for _, item in items)):
            raise self._error(output, "named no error in the project")
        for path, item in items:
            results.setdefault(path, []).append(item)
        return results

    async def diagnostics(self, state: ProjectState, paths: Collection[str]) -> Diagnostics:
        # A command may read any file, itself included.
        files = frozenset([*state.snapshot.disk.items(), *state.snapshot.overlays.items()])
        arguments = frozenset(paths if "{files}" in self.server.command else ())
        if not (cached := self._cached((state.key, files, arguments))):
            cached.update(await self.fetch(state, paths))
        return {**dict.fromkeys(paths, ()), **cached}

    async def baseline(
        self, state: ProjectState, paths: Collection[str], new: Diagnostics, touched: set[str]
    ) -> Diagnostics:
        is_faulty = any(item.is_problem for items in new.values() for item in items)
        return await self.diagnostics(state, paths) if is_faulty else {}

    async def close(self) -> None:
        if "_cache_lock" in vars(self):
            self._cache_lock.release()
        await super().close()

    @property
    def _cache(self) -> Path:
        return Path(self._cache_lock.lock_file).parent

    async def _run(self, paths: list[str]) -> RunResult | None:
        """Run the command, unless it takes files and there are none."""
        if "{files}" in self.server.command and not paths:
            return None
        return await self._execute(self._arguments(paths), {})

    def _arguments(self, paths: Sequence[str]) -> list[str]:
        return [_argument(self.root / path, self.root / self.folder) for path in paths]

    async def _execute(
        self, files: Sequence[str], added: Mapping[str, str], command: Sequence[str] = ()
    ) -> RunResult:
        """Run `command`, or else its own, with `files` for `{files}` and `added` variables."""
        folder, python = self.root / self.folder, self._python_in_tree()
        server = replace(self.server, command=command or self.server.command)
        server = fill_placeholders(server, python=interpreter(python), cache=self._cache)
        argv = [arg for word in server.command for arg in (files if word == "{files}" else [word])]
        logger.info("Starting %s: %s in %s", server.name, argv[0], folder)
        try:
            output = await run(
                argv, folder, {**variables(server, python), **added}, self._on_cancel
            )
        except OSError as error:
            raise CheckerError(
                f"{server.name} could not run: {argv[0]}: {error.strerror}. "
                "Install it, or correct its `command` in the settings."
            ) from error
        logger.info("%s exited with status %d", server.name, output.status)
        return output

    def _parse(self, output: RunResult) -> Iterator[tuple[str, RawDiagnostic]]:
        for names, item in PARSERS[self.server.diagnostics](output):
            for name in names:
                file = Path(os.path.normpath(self.root / self.folder / name))
                # A file that is reached through a link in the project has one name here too.
                real = Path(os.path.realpath(file))
                file = real if real.is_relative_to(self.root) else file
                if file.is_relative_to(self.root) and os.path.isfile(file):
                    yield file.relative_to(self.root).as_posix(), item
                    break

    def _on_cancel(self, stderr_tail: str) -> None:
        self.stderr_tail = self.tree.restore_paths(stderr_tail)

    def _error(self, output: RunResult, problem: str) -> CheckerError:
        texts = (_STACK_FRAME.sub("", text.strip()) for text in (output.stderr, output.stdout))
        quote = quote_output(*map(self.tree.restore_paths, texts))
        return CheckerError(
            f"{self.server.name} exited with status {output.status} and {problem}.{quote}"
        )


def _argument(file: Path, folder: Path) -> str:
    """Return a relative path that starts with `./`, so that it cannot be taken for an option."""
    return os.path.join(".", os.path.relpath(file, folder))
