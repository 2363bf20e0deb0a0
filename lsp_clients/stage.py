"""A tree and the server that works in it, kept in step with the state being asked about."""

import asyncio
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from empryo.lsp_clients.client import Change, Client, Item
from empryo.lsp_clients.environment import variables
from empryo.lsp_clients.state import State
from empryo.lsp_clients.survey import fingerprint
from empryo.lsp_clients.table import Family, Server
from empryo.lsp_clients.trees import Tree, aliases

_REMEMBERED_STATES = 4
_INSTALLED = frozenset({"node_modules", "site-packages"})
T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but a cancelled caller waits, so no two threads share a tree."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])
        raise


def unreadable(path: str, data: bytes) -> str:
    """Why a file cannot be sent to a server, or nothing if it can."""
    if any("\udc80" <= character <= "\udcff" for character in path):
        return "its name is not UTF-8"
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "it is UTF-16; save it as UTF-8"
    return ""


class Stage:
    def __init__(
        self,
        server: Server,
        family: Family,
        tree: Tree,
        project_root: Path,
        python: Path | None,
        links: Mapping[str, str],
    ) -> None:
        self.tree = tree
        self.root = tree.place(project_root)
        self.sighted: set[Hashable] = set()
        """What canaries have proved on this stage."""
        self._server = server
        self._family = family
        self._project_root = project_root
        self._python = python
        self._links = links
        self._client: Client | None = None
        self._answers: dict[Hashable, dict[str, Sequence[Item]]] = {}
        self._import_roots: set[Path] = set()
        self._outside: dict[Path, int] = {}

    @property
    def import_roots(self) -> set[Path]:
        """The folders that the server imports from, where it tells."""
        if self._client and self._server.watches_import_roots:
            self._import_roots = set(self._client.watched)
        return self._import_roots

    def is_current(self) -> bool:
        """Whether the packages that the server found for itself are as they were. Blocks."""
        return all(fingerprint(folder) == mark for folder, mark in self._outside.items())

    def note_import_roots(self, known: Collection[Path]) -> None:
        """Start following the package folders that only the server knew of. Blocks."""
        for found in self.import_roots:
            folder = Path(self.tree.hide(str(found)))
            ours = folder in known or folder.is_relative_to(self._project_root)
            if not ours and folder not in self._outside:
                self._outside[folder] = fingerprint(folder)

    async def diagnostics(
        self, state: State, paths: Collection[str]
    ) -> Mapping[str, Sequence[Item]]:
        """Answers are remembered, because one question's baseline is usually the next one's."""
        answers = self._answers.pop(state.key, {})
        self._answers[state.key] = answers
        if len(self._answers) > _REMEMBERED_STATES:
            del self._answers[next(iter(self._answers))]
        if missing := [path for path in paths if path not in answers]:
            client = await self.show(state, paths)
            answers.update(await client.pull(missing))
        return {path: answers[path] for path in paths}

    async def afresh(
        self, state: State, paths: Collection[str], keep_open: Collection[str]
    ) -> Mapping[str, Sequence[Item]]:
        """Ask again, and remember the new answers in place of the old."""
        answers = await (await self.show(state, keep_open)).pull(paths)
        self._answers.get(state.key, {}).update(answers)
        return answers

    async def show(self, state: State, paths: Collection[str]) -> Client:
        """The server, seeing `state`, with `paths` open."""
        changes = await in_thread(lambda: self.tree.update(state))
        if self._client and (not self._client.alive or any(map(self._upsets, changes))):
            await self.stop()
        if client := self._client:
            self._report(client, changes)
        else:
            client = Client(self._server, self._family, self.root)
            await client.launch(variables(self._python_in_tree()))
            self._client = client
            await client.greet()
        self._open(client, state, paths)
        return client

    async def stop(self) -> None:
        """End the server at once. The next question starts another."""
        client, self._client = self._client, None
        if client:
            await client.abort()

    async def close(self) -> None:
        try:
            if self._client:
                await self._client.close()
        finally:
            await in_thread(self.tree.remove)

    def _upsets(self, path: str) -> bool:
        """Servers hold on to their settings, and to where they found an installed package."""
        return self._family.is_settings(path) or not _INSTALLED.isdisjoint(path.split("/"))

    def _python_in_tree(self) -> Path | None:
        placed = self._python and self.tree.place(self._python)
        return placed if placed and placed.exists() else self._python

    def _report(self, client: Client, changes: Mapping[str, Change]) -> None:
        for path in [path for path in client.documents if changes.get(path) == Change.DELETED]:
            client.drop(path)
        client.report(
            {
                spelling: kind
                for path, kind in changes.items()
                if not unreadable(path, b"")
                for spelling in (path, *aliases(path, self._links))
            }
        )

    def _open(self, client: Client, state: State, paths: Collection[str]) -> None:
        texts = {
            path: state.read(path)
            for path in sorted({*paths, *state.overlays})
            if path in state.marks and self._family.is_source(path)
        }
        texts = {path: data for path, data in texts.items() if not unreadable(path, data)}
        for path, data in texts.items():
            # With the edit already in didOpen, some servers leave its importers stale.
            if path not in client.documents:
                client.open(path, self.tree.read(state, path))
            client.change(path, data)
        # Closing comes last, or TypeScript would unload a project that is about to be needed.
        for path in client.documents.keys() - texts.keys():
            client.change(path, self.tree.read(state, path))
            client.drop(path)
