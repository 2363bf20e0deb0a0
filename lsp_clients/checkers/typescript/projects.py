"""What the sessions share that check one TypeScript project at a time."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence

from empryo.lsp_clients.checkers.session import CheckerSession
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.tsconfigs import Tsconfig, Tsconfigs, is_javascript
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import OUT_OF_SCOPE, Diagnostics, RawDiagnostic

CheckProject = Callable[[Tsconfig, list[str]], Awaitable[Diagnostics]]
"""Returns the diagnostics of those of the files that a project holds, and no key for the others."""


class ProjectSession(CheckerSession):
    """A session that also reports what is wrong with a tsconfig itself."""

    @abstractmethod
    async def settings_errors(self, state: ProjectState, config: Tsconfig) -> Diagnostics:
        """Return why the compiler rejects a tsconfig, under the name of that file or its base."""

    async def settings_diagnostics(
        self, before: ProjectState, after: ProjectState, touched: set[str]
    ) -> tuple[Diagnostics, Diagnostics]:
        deleted = touched - after.fingerprints.keys()
        if not deleted and all(map(self.family.is_source, touched)):
            return {}, {}
        configs = await in_thread(lambda: Tsconfigs(after).endangered(touched, deleted))
        mine = (config for config in configs if f"/{config.path}".startswith(f"/{self.folder}"))
        new = {config: await self.settings_errors(after, config) for config in mine}
        faulty = [config.path for config in new if new[config]]
        earlier = await in_thread(
            lambda: [*map(Tsconfigs(before).load, filter(before.fingerprints.get, faulty))]
        )
        old = [await self.settings_errors(before, config) for config in earlier]
        return merged(old), merged(list(new.values()))


async def in_each_project(
    configs: Tsconfigs, paths: Collection[str], check: CheckProject
) -> dict[str, list[RawDiagnostic]]:
    """Return each file's diagnostics from all projects that check it, and no key if none does."""
    results: list[Diagnostics] = []
    for stage in configs.stages:
        work: dict[Tsconfig, list[str]] = defaultdict(list)
        for path in sorted(set(paths).difference(*results)):
            for config in stage(path):
                if configs.checks_types(config, path):
                    work[config].append(path)
        for config, files in work.items():
            found = await check(config, files)
            if config in configs.unrun:
                found = {path: [*found[path], OUT_OF_SCOPE] for path in files if path in found}
            results.append(found)
    return merged(results)


def stray_groups(
    configs: Tsconfigs, paths: Collection[str]
) -> list[tuple[Tsconfig | None, list[str]]]:
    """Group files that no project checks by the one whose options they borrow, and by language."""
    groups: dict[tuple[Tsconfig | None, bool], list[str]] = defaultdict(list)
    for path in sorted(paths):
        groups[configs.nearest(path), is_javascript(path)].append(path)
    return [(config, files) for (config, _), files in groups.items()]


def merged(results: Sequence[Diagnostics]) -> dict[str, list[RawDiagnostic]]:
    """Join the results of several projects. An error that they all report counts once."""
    counts: dict[str, Counter[RawDiagnostic]] = defaultdict(Counter)
    for result in results:
        for path, items in result.items():
            counts[path] |= Counter(items)
    return {path: list(items.elements()) for path, items in counts.items()}
