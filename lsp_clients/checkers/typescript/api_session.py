"""Checks with TypeScript 5 or 6, through `server.cjs` and the compiler's own API."""

import logging
from collections.abc import Collection, Sequence

from empryo.lsp_clients.checkers.server_session import ServerSession
from empryo.lsp_clients.checkers.typescript.projects import (
    ProjectSession,
    in_each_project,
    stray_groups,
)
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.tsconfigs import Tsconfig, Tsconfigs
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.client import Client
from empryo.lsp_clients.protocol.raw_diagnostic import OUT_OF_SCOPE, Diagnostics, RawDiagnostic

logger = logging.getLogger(__name__)


class ApiSession(ProjectSession, ServerSession):
    """A session of Empryo's own server, which is told in which project to check each file."""

    _configs: Tsconfigs
    """The projects of the state that the server has."""

    async def sync(self, state: ProjectState, paths: Collection[str]) -> Client:
        client = await super().sync(state, paths)
        self._configs = configs = await in_thread(lambda: Tsconfigs(state))
        projects = (*configs.projects, *configs.spares)
        flags = {client.uri(config.path): configs.flags(config) for config in projects}
        client.connection.notify("empryo/projects", flags)
        return client

    async def fetch(
        self, state: ProjectState, paths: Collection[str], upcoming: Collection[str] = ()
    ) -> Diagnostics:
        return await self._check(state, paths, canaries=False)

    async def fetch_canaries(
        self, state: ProjectState, paths: Collection[str], upcoming: Collection[str] = ()
    ) -> Diagnostics:
        return await self._check(state, paths, canaries=True)

    async def _check(
        self, state: ProjectState, paths: Collection[str], *, canaries: bool
    ) -> Diagnostics:
        client = await self.sync(state, paths)
        proved: set[str] = set()

        async def check(config: Tsconfig | None, files: list[str], **flags: bool) -> Diagnostics:
            # One project that reports a file's canary is proof enough.
            if not (files := [path for path in files if path not in proved]):
                return {}
            flags["canaries"] = canaries
            found = await self._request(client, "empryo/check", config, files, **flags)
            proved.update(path for path in found if canaries and found[path])
            return found

        results = await in_each_project(self._configs, paths, check)
        for config, files in stray_groups(self._configs, set(paths) - results.keys()):
            found = await check(config, files, stray=True)
            results |= {path: [*found.get(path, ()), OUT_OF_SCOPE] for path in files}
        return results

    async def settings_errors(self, state: ProjectState, config: Tsconfig) -> Diagnostics:
        return await self._request(await self.sync(state, ()), "empryo/checkSettings", config, [])

    async def _request(
        self,
        client: Client,
        method: str,
        config: Tsconfig | None,
        paths: Sequence[str],
        **flags: bool,
    ) -> Diagnostics:
        project, files = config and client.uri(config.path), [*map(client.uri, paths)]
        response = await client.request(method, {"project": project, "files": files, **flags})
        logger.debug("%s of %d files in %s", method, len(paths), config and config.path)
        results: dict[str, list[RawDiagnostic]] = {}
        for uri, items in response.items():
            # An error in an installed base belongs to the tsconfig that extends it.
            path = client.path_of(uri) or (config.path if config else "")
            results.setdefault(path, [])
            for item in items:
                start, end = (item["range"][side]["line"] for side in ("start", "end"))
                results[path].append(
                    RawDiagnostic(start, end, item["severity"], str(item["code"]), item["message"])
                )
        return results
