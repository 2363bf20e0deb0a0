"""`empryo-lsp`: the language server, on standard input and output."""

import argparse
import asyncio
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any, NoReturn

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.io_ import StdinAsyncReader, StdoutWriter, run_async
from pygls.lsp.server import LanguageServer

from empryo.genome.errors import BadInput, EmpryoError
from empryo.lsp_server.editor import Editor, sendable, sendable_json
from empryo.lsp_server.features import code_action, execute_command, hover, prepare_rename, rename
from empryo.lsp_server.uris import file_of
from empryo.lsp_server.workspace import Workspace

Handler = Callable[[Workspace, Any], Awaitable[object]]

_REQUESTS: dict[str, tuple[Handler, object]] = {
    types.TEXT_DOCUMENT_HOVER: (hover.hover, None),
    types.TEXT_DOCUMENT_CODE_ACTION: (code_action.code_action, code_action.OPTIONS),
    types.TEXT_DOCUMENT_PREPARE_RENAME: (prepare_rename.prepare_rename, None),
    types.TEXT_DOCUMENT_RENAME: (rename.rename, None),
}
_SENT_UNASKED = frozenset({types.TEXT_DOCUMENT_HOVER, types.TEXT_DOCUMENT_CODE_ACTION})
_NO_FOLDER = "Empryo needs a project, and the editor named no folder. Open the project's folder."


class Server(LanguageServer):
    def __init__(self) -> None:
        # With whole texts, a buffer cannot drift from the editor's, whatever either calls a line.
        super().__init__("empryo", version("empryo"), types.TextDocumentSyncKind.Full)
        self.editor = Editor(self)
        self.stopping = asyncio.Event()
        self.was_shut_down = False
        self._requests: set[asyncio.Task[object]] = set()
        self._workspace: Workspace | EmpryoError = BadInput("no_project", _NO_FOLDER)
        for method, (handler, options) in _REQUESTS.items():
            self.feature(method, options)(self._answering(handler, method in _SENT_UNASKED))
        for name in execute_command.COMMANDS:
            self.command(name)(lambda: None)  # Only to advertise it.
        self.feature(types.INITIALIZED)(lambda _: self._open_workspace())
        self.feature(types.SHUTDOWN)(lambda _: self._shut_down())
        # pygls's own versions keep a second copy of each buffer, do not pass a cancel on to a
        # command, and exit before the checkers are stopped.
        replacements: dict[str, Callable[[Any], object]] = {
            types.TEXT_DOCUMENT_DID_OPEN: self._syncing(lambda w, p: w.buffers.did_open(p)),
            types.TEXT_DOCUMENT_DID_CHANGE: self._syncing(lambda w, p: w.buffers.did_change(p)),
            types.TEXT_DOCUMENT_DID_CLOSE: self._syncing(lambda w, p: w.buffers.did_close(p)),
            types.WORKSPACE_EXECUTE_COMMAND: self._answering(execute_command.execute_command),
            types.WINDOW_WORK_DONE_PROGRESS_CANCEL: lambda p: self.editor.cancel(p.token),
            types.EXIT: lambda _: self.stopping.set(),
        }
        for method, replacement in replacements.items():
            self.protocol.fm.add_builtin_feature(method, replacement)

    async def close(self) -> None:
        # First, so that none of them starts a checker while the others are being stopped.
        for request in self._requests:
            request.cancel()
        await self.editor.close()
        await asyncio.gather(*self._requests, return_exceptions=True)
        if isinstance(self._workspace, Workspace):
            await self._workspace.close()

    def _open_workspace(self) -> None:
        uri = next(iter(self.workspace.folders), None) or self.workspace.root_uri
        try:
            if not uri:
                raise BadInput("no_project", _NO_FOLDER)
            self._workspace = Workspace(self.editor, file_of(uri))
        except EmpryoError as error:
            self._workspace = error
            self.editor.tell(error.message, types.MessageType.Warning)
        else:
            self.editor.in_background(self._index(self._workspace))

    async def _index(self, workspace: Workspace) -> None:
        async with self.editor.progress_if_slow("Indexing"):
            await workspace.genome()

    def _shut_down(self) -> None:
        self.was_shut_down = True
        self.editor.cancel()

    def _syncing(self, update: Callable[[Workspace, Any], None]) -> Callable[[Any], None]:
        def sync(params: Any) -> None:
            if isinstance(self._workspace, Workspace):
                update(self._workspace, params)

        return sync

    def _answering(
        self, handler: Handler, quiet: bool = False
    ) -> Callable[[Any], Awaitable[object]]:
        """`quiet` is for requests that an editor sends unasked, where an error would only nag."""

        async def answer(params: Any) -> object:
            if request := asyncio.current_task():
                self._requests.add(request)
                request.add_done_callback(self._requests.discard)
            try:
                if isinstance(self._workspace, EmpryoError):
                    raise self._workspace.with_traceback(None)
                return await handler(self._workspace, params)
            except EmpryoError as error:
                if quiet:
                    return None
                malformed = error.code == execute_command.BAD_ARGUMENTS
                code = (
                    types.ErrorCodes.InvalidParams
                    if malformed
                    else types.LSPErrorCodes.RequestFailed
                )
                data = sendable_json(error.to_json())
                raise JsonRpcException(sendable(error.message), code.value, data) from None

        return answer


async def _serve() -> NoReturn:
    server = Server()
    server.protocol.set_writer(StdoutWriter(sys.stdout.buffer))
    sys.stdout = sys.stderr  # A stray print would break the protocol.
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(server.stopping.set))
    # A thread of its own, so that no amount of other work keeps a message from being read.
    reader = StdinAsyncReader(sys.stdin.buffer, ThreadPoolExecutor(1))
    reading = asyncio.create_task(
        run_async(threading.Event(), reader, server.protocol, None, server.report_server_error)
    )
    reading.add_done_callback(lambda _: server.stopping.set())
    await server.stopping.wait()
    await server.close()
    for parser in multiprocessing.active_children():
        parser.terminate()
    # Python would wait for the threads that still read the input or index the project.
    os._exit(0 if server.was_shut_down else 1)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="empryo-lsp",
        description="Empryo's language server. An editor starts it and talks to it over stdio.",
        epilog="`empryo setup neovim` prints a set-up for Neovim.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('empryo')}")
    parser.add_argument("--stdio", action="store_true", help="the default, and the only transport")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)
    parser.parse_args()
    logging.basicConfig(level=logging.ERROR)
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_a_bug)
    asyncio.run(_serve())


def _is_a_bug(record: logging.LogRecord) -> bool:
    """pygls logs a traceback for every error that is answered, a refused rename included."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))
