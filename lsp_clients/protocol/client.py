"""The LSP client of one language server: initialization, document sync and requests."""

import asyncio
import itertools
import os
from collections.abc import Mapping
from contextlib import suppress
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any

from empryo.genome.base.source import Source
from empryo.genome.edit.checker import CheckerError
from empryo.lsp_clients.protocol.connection import Connection, Handlers
from empryo.lsp_clients.protocol.positions import to_position, to_text
from empryo.lsp_clients.protocol.tsserver import TsServer
from empryo.lsp_clients.protocol.uris import file_named
from empryo.lsp_clients.specs.tables import CheckerFamily, ServerSpec

ENCODING = "utf-16"
PULL_DIAGNOSTICS = "textDocument/diagnostic"
_ACTION_KINDS = ["quickfix", "refactor", "source"]
CAPABILITIES: Mapping[str, Any] = {
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
    "general": {"positionEncodings": [ENCODING]},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "workspaceEdit": {
            "documentChanges": True,
            "resourceOperations": ["create", "rename", "delete"],
        },
        # Without this a server may watch the disk itself, and notice changes when it pleases.
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
    },
    "textDocument": {
        "diagnostic": {"dynamicRegistration": True, "relatedInformation": True},
        "publishDiagnostics": {"relatedInformation": True, "versionSupport": True},
        "references": {},
        "definition": {},
        "rename": {},
        "formatting": {},
        "hover": {"contentFormat": ["plaintext"]},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": _ACTION_KINDS}},
            "dataSupport": True,
            "resolveSupport": {"properties": ["edit"]},
        },
    },
}


class FileChange(IntEnum):
    """LSP's `FileChangeType`."""

    CREATED = 1
    CHANGED = 2
    DELETED = 3


class Client:
    """The client of one server. Paths are relative to `root`, and `folder` is its workspace."""

    connection: Connection

    def __init__(
        self, server: ServerSpec, family: CheckerFamily, root: Path, folder: str = ""
    ) -> None:
        self.server = server
        self.family = family
        self._root = root
        self._workspace = root / folder
        self._folders = [{"uri": self._workspace.as_uri(), "name": self._workspace.name}]
        self._versions = itertools.count(1)
        self.capabilities: Mapping[str, Any] = {}
        self.server_info: Mapping[str, Any] = {}
        self.encoding = ENCODING
        self.supports_pull = False
        self.documents: dict[str, bytes] = {}
        self.published: dict[str, Mapping[str, Any]] = {}
        """The latest `publishDiagnostics` for each file."""
        self.in_progress: set[object] = set()
        """The tokens of work that the server has begun and not ended."""
        self.watched: set[Path] = set()
        """The folders that the server asked to have watched."""
        self.tsserver: TsServer | None = None
        """The tsserver that runs beside a server which needs one. It has the same documents."""
        self._is_ready = not server.ready

    async def connect(
        self,
        environment: Mapping[str, str],
        timeout: float,
        capabilities: Mapping[str, Any] = CAPABILITIES,
    ) -> None:
        """Launch and initialize the server. After a `CheckerError`, no process is left."""
        await self.launch(environment)
        try:
            async with asyncio.timeout(timeout):
                await self.initialize(capabilities)
        except TimeoutError:
            await self.abort(reason := f"did not answer within {timeout:g} s")
            raise self.connection.error(reason) from None
        except BaseException:
            await self.abort()
            raise

    async def launch(self, environment: Mapping[str, str]) -> None:
        folder, handlers = self._workspace, self._handlers()
        self.connection = await Connection.start(self.server, folder, environment, handlers)
        if self.server.tsserver:
            try:
                self.tsserver = await TsServer.beside(self.server, folder, environment)
            except BaseException:
                await self.abort()
                raise

    async def initialize(self, capabilities: Mapping[str, Any] = CAPABILITIES) -> None:
        params = {
            "processId": os.getpid(),
            "clientInfo": {"name": "empryo"},
            "rootPath": str(self._workspace),
            "rootUri": self._workspace.as_uri(),
            "workspaceFolders": self._folders,
            "capabilities": capabilities,
            "initializationOptions": self.server.init_options,
        }
        match await self.request("initialize", params):
            case {"capabilities": dict(offered), **rest}:
                self.capabilities = offered
                self.server_info = info if isinstance(info := rest.get("serverInfo"), dict) else {}
                self.supports_pull |= self.supports("diagnostic")
            case _:
                raise self.connection.error("answered initialize with no capabilities")
        self.encoding = offered.get("positionEncoding") or ENCODING
        if self.encoding not in capabilities["general"]["positionEncodings"]:
            raise self.connection.error(f"counts in {self.encoding}, which it was not offered")
        self.connection.notify("initialized", {})
        # Some servers never ask for their settings. These do, and would load them twice.
        asks = self.server.vetted and self.server.diagnostics == "pull"
        if (settings := self.server.settings) and not asks:
            self.connection.notify("workspace/didChangeConfiguration", {"settings": settings})

    async def wait_until_ready(self) -> None:
        """Wait for the server to load the project. Until then it may report no errors at all."""
        while not self._is_ready:
            await self.connection.next_message()

    @property
    def alive(self) -> bool:
        return self.connection.alive and (not self.tsserver or self.tsserver.alive)

    def supports(self, feature: str) -> bool:
        return self.capabilities.get(f"{feature}Provider") not in (None, False)

    async def close(self) -> None:
        try:
            await self.connection.close()
        finally:
            await self.abort()

    async def abort(self, reason: str = "was stopped") -> None:
        connections = filter(None, [self.connection, self.tsserver])
        await asyncio.gather(*(connection.abort(reason) for connection in connections))

    async def request(self, method: str, params: object) -> Any:
        return await self.connection.request(method, params)

    async def document_request(self, method: str, path: str, **params: object) -> Any:
        return await self.request(method, {"textDocument": {"uri": self.uri(path)}, **params})

    def unusable(self, what: str, response: object) -> CheckerError:
        """Return the error for a response that does not have the form that LSP requires."""
        return self.connection.error(f"gave {what}: {response!r:.200}")

    def uri(self, path: str) -> str:
        return (self._root / path).as_uri()

    def file(self, path: str) -> str:
        return (self._root / path).as_posix()

    def path_of(self, uri: str) -> str | None:
        """Return a file's path in the project, or `None` if it lies outside."""
        file = file_named(uri)
        is_inside = file and file.is_relative_to(self._root) and ".." not in file.parts
        return file.relative_to(self._root).as_posix() if file and is_inside else None

    def did_change_watched_files(self, changes: Mapping[str, FileChange]) -> None:
        if changes:
            events = [{"uri": self.uri(path), "type": kind} for path, kind in changes.items()]
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": events})

    def did_open(self, path: str, data: bytes) -> int:
        """Open a document, and return its version."""
        version = self._next_version(path)
        document = {
            "uri": self.uri(path),
            "languageId": self.family.language_id(path),
            "version": version,
            "text": to_text(data),
        }
        self.connection.notify("textDocument/didOpen", {"textDocument": document})
        self._store(path, data)
        return version

    def did_change(self, path: str, data: bytes) -> int:
        """Send an open document's text, even if it is the same, and return the new version."""
        version = self._next_version(path)
        document = {"uri": self.uri(path), "version": version}
        change: dict[str, object] = {"text": to_text(data)}
        if self.server.needs_ranges:
            old = Source(path, self.documents[path])
            line, character = to_position(old, len(old.data), self.encoding)
            start, end = {"line": 0, "character": 0}, {"line": line, "character": character}
            change["range"] = {"start": start, "end": end}
        self.connection.notify(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
        )
        self._store(path, data)
        return version

    def did_close(self, path: str) -> None:
        self.connection.notify("textDocument/didClose", {"textDocument": {"uri": self.uri(path)}})
        del self.documents[path]
        if self.tsserver:
            self.tsserver.notify("close", {"file": self.file(path)})

    def sync(self, path: str, data: bytes) -> None:
        """Send an open document's text if it has changed."""
        if self.documents[path] != data:
            self.did_change(path, data)

    def _store(self, path: str, data: bytes) -> None:
        self.documents[path] = data
        if self.tsserver:
            self.tsserver.notify("open", {"file": self.file(path), "fileContent": to_text(data)})

    def _next_version(self, path: str) -> int:
        return next(self._versions)

    def _handlers(self) -> Handlers:
        return {
            "workspace/configuration": self._on_configuration,
            "workspace/workspaceFolders": lambda _: self._folders,
            "client/registerCapability": self._on_register,
            "client/unregisterCapability": lambda _: None,
            "window/showMessageRequest": lambda _: None,
            "window/workDoneProgress/create": lambda _: None,
            "workspace/diagnostic/refresh": lambda _: None,
            "textDocument/publishDiagnostics": self._on_publish,
            "$/progress": self._on_progress,
            "tsserver/request": self._on_tsserver_request,
            **{name: partial(self._on_status, ready) for name, ready in self.server.ready.items()},
        }

    def _on_status(self, ready: Mapping[str, Any], params: Any) -> None:
        self._is_ready |= all(params.get(key) == value for key, value in ready.items())

    async def _on_tsserver_request(self, params: Any) -> None:
        """Pass on a request of Vue's server, which waits for ever if there is no response."""
        ((number, command, arguments),) = params
        body = None
        with suppress(CheckerError):  # Editors respond with nothing too.
            body = await self.tsserver.request(command, arguments) if self.tsserver else None
        self.connection.notify("tsserver/response", [[number, body]])

    def _on_configuration(self, params: Any) -> list[object]:
        settings = self.server.settings
        return [_section(settings, item.get("section") or "") for item in params["items"]]

    def _on_publish(self, params: Any) -> None:
        if (path := self.path_of(params["uri"])) is not None:
            # Diagnostics for an older text, or for a close, can arrive after the wanted ones.
            newest = self.published.get(path, {}).get("version") or 0
            if (params.get("version") or 0) >= newest:
                self.published[path] = params

    def _on_progress(self, params: Any) -> None:
        match params:
            case {"token": token, "value": {"kind": "begin"}}:
                self.in_progress.add(token)
            case {"token": token, "value": {"kind": "end"}}:
                self.in_progress.discard(token)

    def _on_register(self, params: Any) -> None:
        for registration in params["registrations"]:
            self.supports_pull |= registration["method"] == PULL_DIAGNOSTICS
            for watcher in (registration.get("registerOptions") or {}).get("watchers", []):
                match watcher:
                    case {"globPattern": {"baseUri": str(uri) | {"uri": str(uri)}}}:
                        self.watched.update(filter(None, [file_named(uri)]))


def _section(settings: Any, name: str) -> object:
    """Return the settings under a dotted name, or all of them for an empty name."""
    for key in filter(None, name.split(".")):
        settings = settings.get(key) if isinstance(settings, Mapping) else None
    return None if settings == {} else settings
