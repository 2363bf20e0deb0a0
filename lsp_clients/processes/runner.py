"""Runs other programs: checkers, servers, installers, hooks and the agent's commands.

A program's descendants end with it, and it ends with Empryo, even if that is killed.
"""

import asyncio
import os
from asyncio.subprocess import DEVNULL, SubprocessStreamProtocol
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Self

from empryo.genome.base.time_limit import unwatch, watch
from empryo.lsp_clients.processes.process_tree import Launch, ProcessTree

TAIL_BYTES = 1500
MAX_OUTPUT_BYTES = 200_000_000
_KILL_SECONDS = 10

_Stream = int | IO[bytes]


class Process(SubprocessStreamProtocol):
    """A running program and all that it starts. Its owner must `close` it.

    `asyncio`'s own class kills only the one process, and its `wait` also waits for the pipes,
    which a child in the background holds open.
    """

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    _child: asyncio.SubprocessTransport

    def __init__(self, tree: ProcessTree, line_limit: int) -> None:
        super().__init__(line_limit, asyncio.get_running_loop())
        self._tree = tree
        self._exited = asyncio.Event()
        self._status: int | None = None

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        *,
        stdin: _Stream = DEVNULL,
        stdout: _Stream,
        stderr: _Stream,
        keep_background: bool = False,
        line_limit: int = 1 << 16,
    ) -> Self:
        """Start a program, or raise `OSError`. Each stream that is a `PIPE` becomes an attribute.

        With `keep_background`, its descendants keep running if it exits by itself.
        """
        tree = ProcessTree(Launch(command, folder, environment, keep_background))
        argv, options = tree.invocation()
        process = cls(tree, line_limit)
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: process, *argv, stdin=stdin, stdout=stdout, stderr=stderr, **options
            )
        except BaseException:
            tree.close()
            raise
        try:
            await tree.attach(process._child.get_extra_info("subprocess"))
        except BaseException:
            await process.close()
            raise
        return process

    @property
    def returncode(self) -> int | None:
        """Return the exit status: `None` while it runs, and negative if a signal ended it."""
        if self._status is None and self._exited.is_set():
            self._status = self._tree.finish(self._child.get_returncode() or 0)
        return self._status

    async def wait(self) -> int:
        """Wait for the program and its descendants to end, and return its exit status."""
        await self._exited.wait()
        assert self.returncode is not None
        return self.returncode

    def kill(self) -> None:
        """Begin to kill the program and its descendants, unless it has ended."""
        if self.returncode is None:
            self._tree.kill()

    async def close(self) -> None:
        """Kill it, wait for that, and close its pipes."""
        try:
            self.kill()
            with suppress(TimeoutError):
                async with asyncio.timeout(_KILL_SECONDS):
                    await self.wait()
        finally:
            self._tree.close()
            self._child.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._child = transport
        watch(transport.get_pid())
        super().connection_made(transport)

    def process_exited(self) -> None:
        unwatch(self._child.get_pid())
        super().process_exited()
        self._exited.set()


@dataclass(frozen=True)
class RunResult:
    """The exit status and the whole output of a program that has ended."""

    status: int
    stdout: str
    stderr: str


async def run(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    on_cancel: Callable[[str], None] = lambda stderr: None,
    stdin: bytes = b"",
) -> RunResult:
    """Run a program to its end, and return all its output. `on_cancel` gets the end of stderr.

    Raises `OSError` if it cannot start, or prints more than `MAX_OUTPUT_BYTES`.
    """
    # These are files, since a program that exits in a hurry can lose what it queued for a pipe.
    with TemporaryFile() as given, TemporaryFile() as stdout, TemporaryFile() as stderr:
        given.write(stdin)
        given.seek(0)
        process = await Process.start(
            command, folder, environment, stdin=given, stdout=stdout, stderr=stderr
        )
        try:
            status = await process.wait()
        except asyncio.CancelledError:
            on_cancel(tail(stderr) or tail(stdout))
            raise
        finally:
            await process.close()
        return RunResult(status, _read_all(stdout), _read_all(stderr))


def tail(file: IO[bytes]) -> str:
    """Return the end of a program's output, for an error message."""
    file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
    return file.read().decode(errors="replace").strip()


def quote_output(stderr: str, stdout: str = "") -> str:
    """Return the end of a program's stderr, or else of its stdout, to append to a message."""
    name, text = ("stderr", stderr) if stderr.strip() else ("stdout", stdout)
    ending = text.strip().encode(errors="surrogateescape")[-TAIL_BYTES:]
    return f" Its {name}:\n{ending.decode(errors='replace')}" if ending else ""


def _read_all(file: IO[bytes]) -> str:
    if file.seek(0, os.SEEK_END) > MAX_OUTPUT_BYTES:
        raise OSError(0, f"it printed over {MAX_OUTPUT_BYTES // 10**6} MB")
    file.seek(0)
    return file.read().decode(errors="surrogateescape")
