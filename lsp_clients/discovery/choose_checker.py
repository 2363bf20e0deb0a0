"""Chooses a project's checkers.

The settings decide if they name any. Otherwise a project gets the checkers that it is set up for,
or else its family's default, and the linters that it is set up for. Check commands from the
settings are always added. A checker that would run an untrusted project's code is withheld.
"""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from empryo.genome.base.errors import BadInput, did_you_mean
from empryo.genome.edit.checker import Role
from empryo.genome.files.project import Project
from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.discovery import executables
from empryo.lsp_clients.discovery.disk_layout import DiskLayout
from empryo.lsp_clients.discovery.executables import Executable
from empryo.lsp_clients.discovery.project_code import CheckerRoot
from empryo.lsp_clients.discovery.project_scripts import commands_in
from empryo.lsp_clients.discovery.roots import Roots, upwards
from empryo.lsp_clients.discovery.trust import TrustGuard, needs_trust, would_run
from empryo.lsp_clients.specs import tables
from empryo.lsp_clients.specs.tables import CheckerFamily, ServerOptions, ServerSpec

TRUST = "empryo trust"
_CHECK_COMMAND = ServerSpec("", (), runs=(), diagnostics="lines", vetted=True)
_NOT_RUN = "The project's own checker did not run: "
_TY_ON_ALL_PLATFORMS = {"environment": {"python-platform": "all"}}
_TY_RULES = (
    "unresolved-reference import-not-found missing-module-member missing-attribute "
    "missing-argument unknown-argument too-many-positional-arguments parameter-already-assigned "
    "invalid-argument-type not-callable not-iterable not-subscriptable unsupported-operator"
)
_TY_ON_ALL_FILES = {
    "src": {"include": ["**"], "exclude": ["!**"]},
    "overrides": [{"include": ["**"], "rules": dict.fromkeys(_TY_RULES.split(), "error")}],
}
"""The settings with which ty finds breaks in the files that the project's own settings exempt."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Check:
    """A command from the settings that checks a tree."""

    command: Sequence[str]
    languages: Sequence[str]
    linter: bool = False


@dataclass(frozen=True)
class SelectedChecker:
    """A checker with the executable that it uses, and the project root in which it runs."""

    server: ServerSpec
    """Its command begins with the executable's path."""
    executable: Executable
    root: str
    optional: bool = False
    """It is a linter that was added only because the project is set up for it."""
    withheld: str = ""
    """What it would run that needs trust. Such a checker never starts, and every check fails."""
    role: Role = "own"


@dataclass
class Selection:
    """The checkers of one language in one project."""

    checkers: list[SelectedChecker] = field(default_factory=list)
    advice: str = ""
    """Why there is no type checker, or not the project's own, and what to do."""
    fix: str = ""
    """The command that follows the advice."""
    package: str = ""
    """The package in Mason's registry that would supply a missing checker."""
    replaced: list[SelectedChecker] = field(default_factory=list)
    """The withheld checkers that one of `checkers` replaces."""

    @property
    def withheld(self) -> list[str]:
        """Return what trusting the project would let run."""
        return [checker.withheld for checker in self.replaced + self.checkers if checker.withheld]

    @property
    def is_usable(self) -> bool:
        return any(not checker.withheld for checker in self.checkers)


@dataclass(frozen=True)
class CheckerChooser:
    """Chooses checkers for one repository and its settings."""

    project: Project
    trust: TrustGuard
    commands: Mapping[str, Sequence[str]]
    """The command of each server under `[servers]`."""
    choices: Mapping[str, Sequence[str]]
    """The servers of each language under `[languages]`."""
    checks: Mapping[str, Check]
    options: Mapping[str, ServerOptions] = field(default_factory=dict)
    """What `[servers]` passes to each server."""
    _versions: executables.VersionChecker = field(default_factory=executables.VersionChecker)

    async def choose(self, language: str, roots: Roots, root: str) -> Selection:
        """Return the checkers at `root`. Raises `BadInput` if the settings name a missing one."""
        key = language if language in self.choices else roots.family.name
        if key in self.choices:
            selection = await self._from_settings(key, language, roots, root)
        else:
            selection = await self._from_project(language, roots, root)
        for name, check in self.checks.items():
            if {language, roots.family.name} & set(check.languages):
                spec = replace(_CHECK_COMMAND, name=name, linter=check.linter)
                checker = await asyncio.to_thread(self._configured, spec, check.command, roots, "")
                selection.checkers.append(checker)
        self._log(selection, language, roots, root)
        return selection

    async def fallbacks(self, language: str, roots: Roots, root: str) -> list[SelectedChecker]:
        """Return the default checker, for files that the project's own does not analyse."""
        family = roots.family
        if {language, family.name} & self.choices.keys() or not family.own:
            return []
        defaults = [await self._first_of(family.servers, roots, folder) for folder in (root, "")]
        checkers = (checker for checker in _merge(defaults).checkers if not checker.withheld)
        return [self._standing_in(checker, roots) for checker in checkers]

    def _standing_in(self, checker: SelectedChecker, roots: Roots) -> SelectedChecker:
        """Return a default checker as it runs where the project does not check with it."""
        if checker.server.name != "ty":
            return checker
        is_set_up = self._set_up_in("ty", roots, checker.root) is not None
        settings = {**_TY_ON_ALL_PLATFORMS, **(_TY_ON_ALL_FILES if is_set_up else {})}
        server = ServerOptions({"configuration": settings}).applied_to(checker.server)
        return replace(checker, server=server)

    async def framework(self, name: str, roots: Roots, package: str) -> Selection:
        """Return a framework's checker for the scripts of a package that is set up for it."""
        return await self._first_of([name], roots, package)

    async def for_editors(self, language: str, roots: Roots, root: str) -> list[SelectedChecker]:
        """Return the language server for an editor in a family whose checker is a command."""
        is_off = not self.choices.get(language, self.choices.get(roots.family.name, True))
        names = () if is_off else roots.family.for_editors
        return (await self._first_of(names, roots, root)).checkers

    def installed(self, family: CheckerFamily, layout: DiskLayout) -> list[ServerSpec]:
        """Return every checker that some change to the project could start. Does blocking I/O."""
        keys = {family.name, *family.languages}
        names = [name for key in keys for name in self.choices.get(key, ())]
        names = [name for name in names if name in self.commands or tables.server_named(name)]
        if family.name not in self.choices:
            names += chain(family.servers, family.linters, family.frameworks, *family.own)
        folders = executables.project_folders(self.project.root, layout) if names else []
        specs = [
            ServerSpec(name, check.command, runs=("command",))
            for name, check in self.checks.items()
            if keys & set(check.languages)
        ]
        for spec in map(self._spec, dict.fromkeys(names)):
            if command := self.commands.get(spec.name):
                specs.append(_with_command(spec, command))
            elif spec.runs and any(executables.candidates(spec, folders)):
                specs.append(spec)
        return specs

    async def _from_settings(self, key: str, language: str, roots: Roots, root: str) -> Selection:
        if not self.choices[key]:
            return Selection(
                advice=f"The settings switch checking off for {language}. "
                f"Remove `servers = []` under [languages.{key}] to switch it on."
            )
        names = dict.fromkeys(self.choices[key])
        parts = [await self._first_of([name], roots, root) for name in names]
        selection = _merge(parts)
        if missing := [part for part in parts if not part.checkers]:
            selection.advice = " ".join(part.advice for part in missing)
            if selection.checkers:
                # The others alone would give a pass that the user did not ask for.
                raise BadInput("no_server", selection.advice)
        elif all(checker.server.linter for checker in selection.checkers):
            selection.advice = (
                f"Only a linter checks it. Add a type checker under [languages.{key}]."
            )
        return selection

    async def _from_project(self, language: str, roots: Roots, root: str) -> Selection:
        def set_up(names: Sequence[str]) -> list[str]:
            return [name for name in names if self._set_up_in(name, roots, root) is not None]

        family = roots.family
        groups = filter(None, map(set_up, family.own))
        own = [await self._first_of(names, roots, root) for names in groups]
        usable = [part for part in own if part.is_usable]
        selection = _merge(usable or [await self._first_of(family.servers, roots, root)])
        if not usable:
            role: Role = "stand-in" if own else "default"
            selection.checkers = [
                replace(self._standing_in(checker, roots), role=role)
                for checker in selection.checkers
            ]
        withheld = [checker for checker in _merge(own).checkers if checker.withheld]
        if withheld and selection.is_usable:
            selection.replaced += withheld
            selection.advice, selection.fix = _NOT_RUN + needs_trust(withheld[0].withheld), TRUST
        elif withheld:
            selection = Selection(withheld)
        elif not usable and (missing := next((part for part in own if not part.checkers), None)):
            selection.advice, selection.fix = _NOT_RUN + missing.advice, missing.fix
        if not family.servers and not own:
            selection.advice = _how_to_choose(family, language)
        for name in set_up(family.linters):
            linter = await self._first_of([name], roots, root)
            selection.checkers += [replace(checker, optional=True) for checker in linter.checkers]
            selection.replaced += linter.replaced
        return selection

    async def _first_of(self, names: Sequence[str], roots: Roots, root: str) -> Selection:
        """Return the first of `names` that can run, else one that needs trust, else advice."""
        failures: list[Selection] = []
        withheld: list[SelectedChecker] = []
        for spec in map(self._spec, names):
            if spec.needs and not (self.project.root / root / spec.needs).exists():
                failures.append(Selection(advice=f"{spec.name} finds no {spec.needs} around it."))
                continue
            # A command reads its settings in the folder where it runs.
            folder = self._set_up_in(spec.name, roots, root) if spec.is_command else None
            folder = root if folder is None else folder
            if command := self.commands.get(spec.name):
                checker = await asyncio.to_thread(self._configured, spec, command, roots, folder)
                return Selection([checker])
            spec, candidates = await asyncio.to_thread(self._candidates, spec, roots, root, folder)
            allowed = [checker.executable for checker in candidates if not checker.withheld]
            usable = await self._versions.first_usable(spec, allowed, self.project.root / root)
            for checker in candidates:
                if isinstance(usable, Executable) and checker.executable.path == usable.path:
                    # A compiler lacks nothing that trust in a language server would add.
                    replaced = [
                        other
                        for other in withheld
                        if other.server.is_command or not spec.is_command
                    ]
                    return Selection([replace(checker, executable=usable)], replaced=replaced)
                if checker.withheld:
                    withheld.append(checker)
            advice = f"{usable} Install it with `{spec.installer}`."
            failures.append(Selection(advice=advice, fix=spec.installer))
            if not (failures[0].package or spec.install or spec.linter):
                failures[0].package = spec.name
        return Selection(withheld[:1]) if withheld or not failures else failures[0]

    def _candidates(
        self, spec: ServerSpec, roots: Roots, root: str, folder: str
    ) -> tuple[ServerSpec, list[SelectedChecker]]:
        """Return `spec` as it may be started, and a checker in `folder` for each executable."""
        folders = executables.project_folders(self.project.root, roots.layout, root)
        if not (options := list(dict.fromkeys(executables.candidates(spec, folders)))):
            return spec, []
        spec = self.trust.confined(spec, roots.layout)
        return spec, self._with_trust(spec, options, roots, folder)

    def _configured(
        self, spec: ServerSpec, command: Sequence[str], roots: Roots, root: str
    ) -> SelectedChecker:
        """Return the checker for a command in the settings. Does blocking I/O."""
        folders = executables.project_folders(self.project.root, roots.layout, root)
        executable = executables.configured(command[0], self.project.root, folders)
        spec = self.trust.confined(_with_command(spec, command), roots.layout)
        return self._with_trust(spec, [executable], roots, root)[0]

    def _with_trust(
        self, spec: ServerSpec, options: Sequence[Executable], roots: Roots, root: str
    ) -> list[SelectedChecker]:
        """Return a checker for each executable, withheld if it would run untrusted code."""
        location = CheckerRoot(Snapshot(self.project, {}), roots.family, roots.layout, root)
        code = [*map(str, self.trust.shipped_code(spec, location))]
        checkers = []
        for executable in options:
            server = replace(spec, command=[executable.path, *spec.command[1:]])
            program = self.trust.shipped_program(executable.path, roots.layout)
            reason = would_run(spec, [program] if program else code) if program or code else ""
            checkers.append(SelectedChecker(server, executable, root, withheld=reason))
        return checkers

    def _set_up_in(self, name: str, roots: Roots, root: str) -> str | None:
        folder = roots.nearest_with(root, self._spec(name).set_up_by)
        if folder is None and roots.family.name == "python" and name in chain(*roots.family.own):
            disk = Snapshot(self.project, {})
            return next((above for above in upwards(root) if commands_in(disk, above, name)), None)
        return folder

    def _spec(self, name: str) -> ServerSpec:
        spec = tables.server_named(name)
        # An entry under [servers] is a language server, whatever its name.
        if name in self.commands and (spec is None or spec.is_command or spec.tsconfigs == "api"):
            spec = ServerSpec(name, self.commands[name], runs=())
        if spec:
            return self.options[name].applied_to(spec) if name in self.options else spec
        hint = did_you_mean(name, [*tables.server_names(), *self.commands])
        raise BadInput(
            "unknown_server",
            f"The settings choose the server {name}, and Empryo has no command for it.{hint} "
            f"Give it a `command` under [servers.{name}], or choose another.",
        )

    def _log(self, selection: Selection, language: str, roots: Roots, root: str) -> None:
        if not logger.isEnabledFor(logging.INFO):
            return
        subject = f"{language} in {root or '.'}"
        for checker in selection.checkers:
            name, program = checker.server.name, checker.executable
            if name in self.checks or {language, roots.family.name} & self.choices.keys():
                reason = "the settings name it"
            elif self._set_up_in(name, roots, root) is not None:
                reason = "the project is set up for it"
            else:
                reason = "it is the default"
            logger.info("%s gets %s (%s), because %s", subject, name, program.path, reason)
        for reason in selection.withheld:
            logger.info("%s has a checker withheld: %s", subject, reason)
        if selection.advice:
            logger.info("%s: %s", subject, selection.advice)


def _with_command(spec: ServerSpec, command: Sequence[str]) -> ServerSpec:
    return replace(spec, command=command, runs=(*spec.runs, "command"))


def _merge(parts: Sequence[Selection]) -> Selection:
    """Return the checkers of all `parts`, with the advice of the first."""
    return replace(
        parts[0] if parts else Selection(),
        checkers=[checker for part in parts for checker in part.checkers],
        replaced=[checker for part in parts for checker in part.replaced],
    )


def _how_to_choose(family: CheckerFamily, language: str) -> str:
    if not family.marker:
        return f"Empryo knows no type checker for {language}; run it or its tests."
    is_known = any(language in start.languages for start in tables.starts().values())
    which = f"one from `empryo servers search {language}`" if is_known else "one"
    return (
        f"Empryo has no default checker for {language}. "
        f"Choose {which} with `servers` under [languages.{language}] in the settings."
    )
