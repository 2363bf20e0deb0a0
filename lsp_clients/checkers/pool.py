"""A repository's checkers: one of each for each project in it, started when first needed."""

from __future__ import annotations

import asyncio
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from empryo.genome.edit.assistant import Assistant
from empryo.genome.edit.checker import Assignment, Checker
from empryo.genome.edit.formatter import FormatterPlan
from empryo.genome.files.project import Project
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.languages import language_of
from empryo.lsp_clients.checkers.pool_limits import PoolLimits
from empryo.lsp_clients.discovery.choose_checker import (
    Check,
    CheckerChooser,
    SelectedChecker,
    Selection,
)
from empryo.lsp_clients.discovery.disk_layout import DiskScanner
from empryo.lsp_clients.discovery.environment import Environment
from empryo.lsp_clients.discovery.frameworks import framework_packages
from empryo.lsp_clients.discovery.project_code import CheckerRoot
from empryo.lsp_clients.discovery.python_scope import is_in_pyright_run
from empryo.lsp_clients.discovery.roots import Roots
from empryo.lsp_clients.discovery.trust import Consent, TrustGuard, needs_trust
from empryo.lsp_clients.formatters.choose_formatters import FormatterChooser
from empryo.lsp_clients.specs.tables import CheckerFamily, ServerOptions, ServerSpec, families

if TYPE_CHECKING:
    from empryo.lsp_clients.checkers.checker import SessionChecker


class CheckerPool:
    """Implements the gate's `Checkers`: it has them chosen, keeps them warm, and closes them."""

    def __init__(
        self,
        project: Project,
        commands: Mapping[str, Sequence[str]] | None = None,
        choices: Mapping[str, Sequence[str]] | None = None,
        checks: Mapping[str, Check] | None = None,
        consent: Consent | None = None,
        options: Mapping[str, ServerOptions] | None = None,
    ) -> None:
        self._project = project
        self._trust = trust = TrustGuard(project, consent or Consent())
        self._chooser = CheckerChooser(
            project, trust, commands or {}, choices or {}, checks or {}, options or {}
        )
        self._scanner = cache(partial(DiskScanner, project))
        self._checkers: dict[tuple[object, ...], SessionChecker] = {}
        self._advice: dict[str, str] = {}
        self._limits = PoolLimits()

    async def assign(self, paths: Collection[str]) -> Assignment:
        work: dict[Checker, set[str]] = defaultdict(set)
        advice: dict[str, str] = {}
        for (language, _), (files, selection) in (await self.selections(paths)).items():
            for selected in selection.checkers:
                checker = self.checker(language, selected)
                checker.role = selected.role
                work[checker] |= files
            advice.update(dict.fromkeys(files if selection.advice else (), selection.advice))
        await self._hand_over(work, advice)
        return work, advice

    async def _hand_over(self, work: dict[Checker, set[str]], advice: dict[str, str]) -> None:
        """Give the scripts of a framework's package to its checker, in place of plain `tsc`."""
        family = families()["typescript"]
        if {*family.languages} & self._chooser.choices.keys():
            return
        names = {*family.servers} - self._chooser.checks.keys()
        plain = [files for checker, files in work.items() if checker.name in names]
        paths, roots = set[str]().union(*plain), cache(self._roots)
        groups = await asyncio.to_thread(framework_packages, family, roots, paths) if paths else {}
        for (name, package), files in groups.items():
            language = family.frameworks[name]
            if language in self._chooser.choices:
                continue
            selection = await self._chooser.framework(name, roots(families()[language]), package)
            if selection.is_usable:
                for others in plain:
                    others -= files
                work[self.checker(language, selection.checkers[0])] |= files
            elif selection.withheld or language != family.name:
                # Angular's options do not show that a project has its compiler.
                self._on_withheld(selection.withheld)
                reason = selection.advice or needs_trust(selection.withheld[0])
                advice.update(dict.fromkeys(files, f"{name} did not run: {reason}"))

    async def selections(
        self, paths: Collection[str]
    ) -> dict[tuple[str, str], tuple[set[str], Selection]]:
        """Return the files and their checkers, for each language and project root."""
        groups = {
            (language, root): (files, await self._chooser.choose(language, roots, root))
            for language, roots, root, files in await asyncio.to_thread(self._group, paths)
        }
        self._on_withheld(reason for _, chosen in groups.values() for reason in chosen.withheld)
        return groups

    async def fallbacks(self, paths: Collection[str]) -> Mapping[Checker, set[str]]:
        work: dict[Checker, set[str]] = defaultdict(set)
        for language, roots, root, files in await asyncio.to_thread(self._group, paths):
            fallbacks = await self._chooser.fallbacks(language, roots, root)
            # A withheld checker fails the check, so that these files are not applied unchecked.
            selection = await self._chooser.choose(language, roots, root)
            running = {checker.server.name for checker in selection.checkers}
            fallbacks += (other for other in selection.replaced if other.server.name not in running)
            for selected in fallbacks:
                work[self.checker(language, selected)] |= files
        return work

    def checker_roots(self, snapshot: Snapshot) -> list[tuple[ServerSpec, CheckerRoot]]:
        """Return each installed checker that can execute code, with each folder where it could
        start once `snapshot` is on disk. Does blocking I/O.
        """
        pairs: list[tuple[ServerSpec, CheckerRoot]] = []
        environments = self._scanner(families()["python"]).layout()
        for family in dict.fromkeys(families().values()):
            installed = self._chooser.installed(family, environments)
            if servers := [server for server in installed if server.runs]:
                roots = self._roots(family)
                on_disk = (path for path in roots.layout.files if not family.is_source(path))
                drafted = (path for path in snapshot.overlays if not family.is_source(path))
                folders = sorted({"", *map(roots.of, on_disk), *map(posixpath.dirname, drafted)})
                locations = [*map(partial(CheckerRoot, snapshot, family, roots.layout), folders)]
                pairs += ((server, location) for server in servers for location in locations)
        return [*pairs, *self._formatter_chooser(snapshot).code_sites()]

    async def formatters(self, snapshot: Snapshot, paths: Collection[str]) -> FormatterPlan:
        return await asyncio.to_thread(self._formatter_chooser(snapshot).plan, paths)

    def _formatter_chooser(self, snapshot: Snapshot) -> FormatterChooser:
        return FormatterChooser(snapshot, self._trust, lambda family: self._roots(family).layout)

    async def for_language(self, language: str, path: str = "") -> Sequence[Checker]:
        servers = await self._servers(language, path)
        return [self.checker(language, server) for server in servers if not server.server.linter]

    async def assistants(self, language: str, path: str = "") -> Sequence[Assistant]:
        from empryo.lsp_clients.checkers.server_checker import ServerChecker

        checkers = map(partial(self.checker, language), await self._servers(language, path))
        return [checker for checker in checkers if isinstance(checker, ServerChecker)]

    async def package_folders(self, language: str, path: str = "") -> Sequence[Path]:
        family = families().get(language)
        if not (family and family.packages):
            return ()
        roots = await asyncio.to_thread(self._roots, family)
        found = await asyncio.to_thread(self.environment, family, roots.of(path))
        # TypeScript's own declarations are beside the compiler, which may be a global one.
        servers = await self._servers(language, path) if family.packages == "node_modules" else ()
        programs = [await asyncio.to_thread(Path(s.executable.path).resolve) for s in servers]
        above = (folder for program in programs for folder in program.parents)
        return [*found.package_folders, *(f for f in above if f.name == "node_modules")]

    async def for_editor(self, language: str, path: str) -> list[SelectedChecker]:
        """Return the servers that an editor would run for a file, type checkers first."""
        chosen = await self._servers(language, path)
        # Empryo's own server for TypeScript has too few features for an editor.
        servers = [server for server in chosen if server.server.tsconfigs != "api"]
        if (not servers or servers != chosen) and language in families():
            roots = await asyncio.to_thread(self._roots, families()[language])
            servers += await self._chooser.for_editors(language, roots, roots.of(path))
        if withheld := [server.withheld for server in servers if server.withheld]:
            self._advice[language] = needs_trust(withheld[0])
            self._on_withheld(withheld)
        allowed = (server for server in servers if not server.withheld)
        return sorted(allowed, key=lambda selected: selected.server.linter)

    def environment(self, family: CheckerFamily, folder: str) -> Environment:
        """Return the environment of the project in `folder`. Does blocking I/O."""
        return Environment.of(self._project.root, family, self._scanner(family).layout(), folder)

    def advice(self, language: str) -> str:
        return self._advice.get(language) or f"Empryo has no language server for {language}."

    def checker(self, language: str, selected: SelectedChecker) -> SessionChecker:
        family, server = families()[language], selected.server
        program = selected.executable, selected.withheld, repr(server.init_options)
        if (key := (server.name, family, selected.root, *program)) not in self._checkers:
            kind = _checker_class(server)
            self._checkers[key] = kind(selected, self._scanner(family), self._limits, self._trust)
        return self._checkers[key]

    async def close(self) -> None:
        """Stop every server and remove every shadow tree."""
        checkers, self._checkers = self._checkers, {}
        await asyncio.gather(*(checker.close() for checker in checkers.values()))

    async def _servers(self, language: str, path: str) -> list[SelectedChecker]:
        """Return a file's language servers. A project that a command checks gets one too."""
        if language not in families():
            return []
        roots = await asyncio.to_thread(self._roots, families()[language])
        selection = await self._chooser.choose(language, roots, roots.of(path))
        self._advice[language] = selection.advice
        servers = [checker for checker in selection.checkers if not checker.server.is_command]
        replaced = [checker for checker in selection.replaced if not checker.server.is_command]
        self._on_withheld(checker.withheld for checker in replaced + servers)
        if all(checker.server.linter for checker in servers):
            servers[:0] = (await self._chooser.fallbacks(language, roots, roots.of(path)))[:1]
        return servers

    def _on_withheld(self, reasons: Iterable[str]) -> None:
        if distinct := list(dict.fromkeys(filter(None, reasons))):
            self._trust.consent.on_withheld(distinct)

    def _group(self, paths: Collection[str]) -> list[tuple[str, Roots, str, set[str]]]:
        """Return each language and project root among `paths`, with its `Roots` and its files."""
        roots = cache(self._roots)
        groups: dict[tuple[str, str], set[str]] = defaultdict(set)
        for path in paths:
            if language := language_of(path):
                groups[language.name, roots(families()[language.name]).of(path)].add(path)
        return [
            (name, roots(families()[name]), root, groups[name, root])
            for name, root in sorted(groups)
        ]

    def _roots(self, family: CheckerFamily) -> Roots:
        # The disk is scanned each time, so that following the advice needs no restart.
        is_in_run = partial(is_in_pyright_run, Snapshot(self._project, {}))
        return Roots(self._project.root, family, self._scanner(family).layout(), is_in_run)


def _checker_class(server: ServerSpec) -> type[SessionChecker]:
    # pygls is slow to import, and `undo` makes a pool that it never uses.
    from empryo.lsp_clients.checkers.cargo_checker import CargoChecker
    from empryo.lsp_clients.checkers.checker import SessionChecker
    from empryo.lsp_clients.checkers.gopls_checker import GoplsChecker
    from empryo.lsp_clients.checkers.javac_checker import JavacChecker
    from empryo.lsp_clients.checkers.mypy_checker import MypyChecker
    from empryo.lsp_clients.checkers.server_checker import ServerChecker
    from empryo.lsp_clients.checkers.single_run import SingleRunChecker

    if not server.is_command:
        return GoplsChecker if server.name == "gopls" else ServerChecker
    # ngc checks no template once it has met a canary.
    if server.tsconfigs and server.name != "ngc":
        return SingleRunChecker
    commands: dict[str, type[SessionChecker]] = {
        "mypy": MypyChecker,
        "javac": JavacChecker,
        "cargo": CargoChecker,
    }
    return commands.get(server.diagnostics, SessionChecker)
