"""Requests references, definitions, types and edits from a language server."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from empryo.genome.base.source import Source, decode, encode
from empryo.genome.edit.assistant import Action, Edits
from empryo.genome.edit.checker import CheckerError
from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.checkers.checker import SessionChecker
from empryo.lsp_clients.checkers.server_session import ServerSession
from empryo.lsp_clients.checkers.trees import Tree
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.client import ENCODING, Client
from empryo.lsp_clients.protocol.diagnostic_requests import diagnostics_of
from empryo.lsp_clients.protocol.positions import to_offset, to_position
from empryo.lsp_clients.protocol.uris import file_named
from empryo.lsp_clients.protocol.workspace_edit import apply_text_edits, read_workspace_edit

_NAME = re.compile(r"#?[\w$]+")
_FENCED = re.compile(r"```\w*\n(.*?)\n```", re.DOTALL)
_DECLARATION = re.compile(r"^(?:\((?:parameter|variable)\) |const |let |var )[\w$]+: ")
_TRIGGER_INVOKED = 1


class ServerChecker(SessionChecker):
    """A checker that is a language server, and so also implements the edits' `Assistant`."""

    async def references(self, snapshot: Snapshot, path: str, offset: int) -> list[tuple[str, int]]:
        source = snapshot.source(path)
        name = _name_at(source, offset)
        async with self._server_session(snapshot, path) as (session, state):
            # A server searches only the projects it has loaded, and opening a file loads its own.
            paths = await in_thread(lambda: self._files_with(state, encode(name)) | {path})
            client = await session.sync(state, paths)
            params = {
                "position": _position(source, offset),
                "context": {"includeDeclaration": True},
            }
            response = await client.document_request("textDocument/references", path, **params)
            sources = {self._project.root / user: Source(user, state.read(user)) for user in paths}
            uses = set()
            for location in _as_list(client, "references", response):
                file, line, character = _parse_location(client, session.tree, location)
                if file and (user := sources.get(file)):
                    start = to_offset(user, line, character, ENCODING)
                    # Servers also list the uses of an alias, which go by another name.
                    if _name_at(user, start) == name:
                        uses.add((user.path, start))
            return sorted(uses)

    async def types(self, snapshot: Snapshot, path: str, offsets: Sequence[int]) -> list[str]:
        source, types = snapshot.source(path), []
        async with self._client(snapshot, path) as client:
            for offset in offsets if client.supports("hover") else ():
                position = _position(source, offset)
                hover = await client.document_request("textDocument/hover", path, position=position)
                types.append(_type_in(hover))
        return types or [""] * len(offsets)

    async def definitions(
        self, snapshot: Snapshot, path: str, offsets: Sequence[int]
    ) -> list[list[tuple[str, int]]]:
        source, root, found = snapshot.source(path), self._project.root, []

        def place(file: Path | None, line: int, character: int) -> tuple[str, int]:
            own = file.relative_to(root).as_posix() if file and file.is_relative_to(root) else ""
            if own not in snapshot.paths:
                return "", 0
            return own, to_offset(snapshot.source(own), line, character, ENCODING)

        async with self._server_session(snapshot, path) as (session, state):
            client = await session.sync(state, [path])
            for offset in offsets if client.supports("definition") else ():
                at = _position(source, offset)
                reply = await client.document_request("textDocument/definition", path, position=at)
                listed = [reply] if isinstance(reply, dict) else _as_list(client, "places", reply)
                found.append([place(*_parse_location(client, session.tree, x)) for x in listed])
        return found or [[] for _ in offsets]

    async def renamed(self, snapshot: Snapshot, path: str, offset: int, name: str) -> Edits | None:
        source = snapshot.source(path)
        old = encode(_name_at(source, offset))
        async with self._server_session(snapshot, path) as (session, state):
            paths = await in_thread(lambda: self._files_with(state, old) | {path})
            client = await session.sync(state, paths)
            if not client.supports("rename"):
                return None
            params = {"position": _position(source, offset), "newName": name}
            edit = await client.document_request("textDocument/rename", path, **params)
            return read_workspace_edit(snapshot, edit, client.path_of, self.name) if edit else None

    async def formatted(self, snapshot: Snapshot, path: str, indent: bytes) -> bytes | None:
        uses_tabs = indent == b"\t"
        options = {"tabSize": 4 if uses_tabs else len(indent), "insertSpaces": not uses_tabs}
        async with self._client(snapshot, path) as client:
            if not client.supports("documentFormatting"):
                return None
            edits = await client.document_request("textDocument/formatting", path, options=options)
        return apply_text_edits(snapshot.source(path), edits or [], self.name)

    async def actions(self, snapshot: Snapshot, path: str, start: int, end: int) -> list[Action]:
        source = snapshot.source(path)
        span = {"start": _position(source, start), "end": _position(source, end)}
        async with self._client(snapshot, path) as client:
            if not client.supports("codeAction"):
                return []
            diagnostics = [
                item.raw
                for item in (await diagnostics_of(client, [path]))[path]
                if item.line <= span["end"]["line"] and span["start"]["line"] <= item.end_line
            ]
            kinds = _code_action_option(client, "codeActionKinds") or ()
            source_kinds = [kind for kind in kinds if kind.startswith("source")] or ["source"]
            actions: list[Any] = []
            # Servers hold back their actions for a whole file until those are requested by kind.
            for only in ({}, {"only": source_kinds}):
                context = {"diagnostics": diagnostics, "triggerKind": _TRIGGER_INVOKED, **only}
                params = {"range": span, "context": context}
                response = await client.document_request("textDocument/codeAction", path, **params)
                offered = _as_list(client, "code actions", response)
                actions += (action for action in offered if action not in actions)
        return [
            Action(str(action.get("title")), str(action.get("kind") or ""), action)
            for action in actions
            if isinstance(action, dict) and not action.get("disabled")
            if action.get("edit") or action.get("data")
        ]

    async def edits(self, snapshot: Snapshot, path: str, action: Action) -> Edits | None:
        async with self._client(snapshot, path) as client:
            resolved = action.offer
            if _code_action_option(client, "resolveProvider") and not resolved.get("edit"):
                resolved = await client.request("codeAction/resolve", resolved)
            edit = resolved.get("edit") if isinstance(resolved, dict) else None
            return read_workspace_edit(snapshot, edit, client.path_of, self.name) if edit else None

    @asynccontextmanager
    async def _server_session(
        self, snapshot: Snapshot, path: str
    ) -> AsyncIterator[tuple[ServerSession, ProjectState]]:
        async with self._session([snapshot], [path]) as (session, (state,)):
            if reason := self._why_unsendable(state, path):
                raise CheckerError(f"{self.name} cannot open {path}: {reason}.")
            assert isinstance(session, ServerSession)
            yield session, state

    @asynccontextmanager
    async def _client(self, snapshot: Snapshot, path: str) -> AsyncIterator[Client]:
        """Hold the server's client, synced to `snapshot` and with `path` open."""
        async with self._server_session(snapshot, path) as (session, state):
            yield await session.sync(state, [path])

    def _files_with(self, state: ProjectState, word: bytes) -> set[str]:
        paths = state.snapshot.paths & state.fingerprints.keys()
        return {path for path in paths if self._family.is_source(path) and word in state.read(path)}


def _code_action_option(client: Client, name: str) -> Any:
    options = client.capabilities["codeActionProvider"]
    return options.get(name) if isinstance(options, dict) else None


def _as_list(client: Client, what: str, response: object) -> list[Any]:
    if not isinstance(response, list | None):
        raise client.unusable(f"unusable {what}", response)
    return response or []


def _position(source: Source, offset: int) -> dict[str, int]:
    line, character = to_position(source, offset, ENCODING)
    return {"line": line, "character": character}


def _parse_location(client: Client, tree: Tree, location: Any) -> tuple[Path | None, int, int]:
    """Return the real file, the line and the character at which an LSP location starts."""
    match location:
        case {"uri": str(uri), "range": {"start": {"line": int(line), "character": int(column)}}}:
            file = file_named(uri)
            return file and Path(tree.restore_paths(str(file))).resolve(), line, column
    raise client.unusable("an unusable location", location)


def _type_in(hover: Any) -> str:
    """Return the type in a hover, which shows `const a: T` or `T`, and then documentation."""
    match hover:
        case {"contents": [first, *_]}:
            return _type_in({"contents": first})
        case {"contents": {"value": str(text)} | str(text)}:
            fenced = _FENCED.match(text.strip())
            code = fenced[1] if fenced else re.split(r"\n(?![\s}\])])", text.strip())[0]
            return " ".join(_DECLARATION.sub("", code).split())
    return ""


def _name_at(source: Source, offset: int) -> str:
    start = source.line_start(offset)
    column = len(decode(source.data[start:offset]))
    names = _NAME.finditer(decode(source.data[start : source.line_end(offset)]))
    return next((name[0] for name in names if name.start() <= column < name.end()), "")
