"""Checks with TypeScript 7.

Its language server checks a file in one project only. So `tsc` itself is run for a file's other
projects, and to learn whether it accepts a tsconfig.
"""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

from empryo.lsp_clients.checkers.server_session import ServerSession
from empryo.lsp_clients.checkers.trees import Tree
from empryo.lsp_clients.checkers.typescript.compiler_session import CompilerSession
from empryo.lsp_clients.checkers.typescript.projects import (
    ProjectSession,
    in_each_project,
    stray_groups,
)
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.roots import upwards
from empryo.lsp_clients.discovery.tsconfigs import (
    DEFAULT_NAMES,
    Tsconfig,
    Tsconfigs,
    is_declaration,
    is_javascript,
)
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import OUT_OF_SCOPE, Diagnostics


@dataclass(eq=False, kw_only=True)
class NativeSession(ProjectSession, ServerSession):
    """A session of `tsc --lsp`, with a shadow tree for the compiler once that is needed."""

    new_shadow: Callable[[], Tree]

    @cached_property
    def _compiler(self) -> CompilerSession:
        words = [word for word in self.server.command if word not in ("--lsp", "--stdio")]
        server = replace(self.server, command=[*words, "--listFiles", "--project"])
        return CompilerSession(
            server, self.family, self.project, self.folder, self.new_shadow(), None, self.links
        )

    async def fetch(
        self, state: ProjectState, paths: Collection[str], upcoming: Collection[str] = ()
    ) -> Diagnostics:
        served = await super().fetch(state, paths, upcoming)
        configs = await in_thread(lambda: Tsconfigs(state))
        used = {path: await self._project_used(state, configs, path) for path in paths}
        searched = {path for config in configs.projects for path in config.references}

        async def check(config: Tsconfig, files: list[str]) -> Diagnostics:
            as_served = () if configs.flags(config) else files
            results = {path: served[path] for path in as_served if used[path] == config.path}
            others = [path for path in files if path not in results]
            if config.path in searched or posixpath.basename(config.path) in DEFAULT_NAMES:
                # The server has looked there for the files that it found no project for.
                others = [path for path in others if used[path] or config.lists_file(path)]
            if others:
                found = await self._compiler.check(state, configs, config, others)
                results |= {path: found[path] for path in others if path in found}
            return results

        results = await in_each_project(configs, paths, check)
        # The server reports no type errors in these.
        skipped = [path for path in paths if is_javascript(path) or is_declaration(path)]
        for config, files in stray_groups(configs, set(skipped) - results.keys()):
            found = await self._compiler.check_strays(state, config, files)
            results |= {path: [*found.get(path, ()), OUT_OF_SCOPE] for path in files}
        known = {config.path for config in {*configs.projects, *configs.spares} - configs.unrun}
        for path in set(paths) - results.keys():
            results[path] = [*served[path], *([] if used[path] in known else [OUT_OF_SCOPE])]
        return results

    async def settings_errors(self, state: ProjectState, config: Tsconfig) -> Diagnostics:
        return await self._compiler.settings_errors(state, config)

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            if "_compiler" in vars(self):
                await self._compiler.close()

    async def _project_used(self, state: ProjectState, configs: Tsconfigs, path: str) -> str | None:
        """Return the tsconfig in which the server checks an open file, if there is one."""
        folders = upwards(posixpath.dirname(path))
        names = (posixpath.join(folder, name) for folder in folders for name in DEFAULT_NAMES)
        nearest = next((name for name in names if name in state.fingerprints), None)
        if not nearest or configs.load(nearest).lists_file(path):
            return nearest
        assert self._client
        response = await self._client.document_request("custom/projectInfo", path)
        file = (response or {}).get("configFilePath")
        return self._client.path_of((self.root / file).as_uri()) if file else None
