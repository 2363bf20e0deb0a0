"""Implements the gate's `Checker` for one server or command, one request at a time."""

import asyncio
import logging
import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from empryo.genome.edit.checker import (
    CheckerError,
    CheckRequest,
    CheckResult,
    Diagnostic,
    Inference,
    Role,
)
from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.canaries.verify import CanaryVerifier
from empryo.lsp_clients.checkers import missing_packages
from empryo.lsp_clients.checkers.command_session import CommandSession
from empryo.lsp_clients.checkers.pool_limits import PoolLimits
from empryo.lsp_clients.checkers.rejected_settings import newly_rejected
from empryo.lsp_clients.checkers.server_session import ServerSession
from empryo.lsp_clients.checkers.session import CheckerSession
from empryo.lsp_clients.checkers.shadow_tree import ShadowTree
from empryo.lsp_clients.checkers.trees import Tree, aliases
from empryo.lsp_clients.checkers.typescript.api_session import ApiSession
from empryo.lsp_clients.checkers.typescript.compiler_session import CompilerSession
from empryo.lsp_clients.checkers.typescript.native_session import NativeSession
from empryo.lsp_clients.discovery import file_state
from empryo.lsp_clients.discovery.choose_checker import SelectedChecker
from empryo.lsp_clients.discovery.disk_layout import DiskLayout, DiskScanner, folder_fingerprint
from empryo.lsp_clients.discovery.environment import Environment
from empryo.lsp_clients.discovery.executables import parse_version
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.lint_scope import unlinted
from empryo.lsp_clients.discovery.project_code import CheckerRoot
from empryo.lsp_clients.discovery.python_scope import outside_scope
from empryo.lsp_clients.discovery.trust import TrustGuard, needs_trust
from empryo.lsp_clients.discovery.tsconfigs import taken_out_of_scope
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import (
    ERROR,
    OUT_OF_SCOPE,
    Diagnostics,
    is_incomplete,
)

logger = logging.getLogger(__name__)

_AVAILABILITY = re.compile(r"available on (?:other )?Python.*")
"""Matches ty's note that another version of Python has a missing name."""

_Fetch = Callable[[ProjectState, Collection[str], Collection[str]], Awaitable[Diagnostics]]


@dataclass(frozen=True)
class Edit:
    """A request, with the two states of the project as one checker reads them."""

    request: CheckRequest
    before: ProjectState
    after: ProjectState
    paths: set[str]
    """The files to check, in whichever state has them."""
    touched: set[str]
    """The files that differ between the two states."""
    unsendable: Collection[str]

    def paths_in(self, state: ProjectState) -> set[str]:
        return self.paths & state.fingerprints.keys()


@dataclass(frozen=True)
class Findings:
    """What a checker found in an edit. `CheckResult` explains the fields."""

    old: Diagnostics
    new: Diagnostics
    unverified: dict[str, str]
    unread: Collection[str] = ()
    outside_scope: Collection[str] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)


class SessionChecker:
    """A checker with up to two warm sessions: one in the project, and one in a shadow tree."""

    session_type: type[CheckerSession] | None = None
    """The session of a checker that is more than a plain command or server."""

    def __init__(
        self, selected: SelectedChecker, scanner: DiskScanner, limits: PoolLimits, trust: TrustGuard
    ) -> None:
        self.name = selected.server.name
        self.linter = selected.server.linter
        self.optional = selected.optional
        self.role: Role = selected.role
        self.stderr_tail = ""
        self._selected, self._server = selected, selected.server
        self._project, self._family = scanner.project, scanner.family
        self._scanner = scanner
        self._limits = limits
        self._trust = trust
        self._file_states = file_state.FileStates(scanner.family)
        self._lock = asyncio.Lock()
        self._closed = False
        self._environment: Environment | None = None
        self._import_roots: dict[Path, int] = {}
        """The fingerprints of package folders that only the checker knew of."""
        self._sessions: dict[bool, CheckerSession] = {}
        """The sessions, by whether they are in a shadow tree."""

    @property
    def inference(self) -> Inference:
        if (self._server.is_command and not self._server.tsconfigs) or not self._server.vetted:
            return "unknown"
        version = self._selected.executable.version
        is_older = version and version < parse_version(self._server.infers_returns_from)
        return "declared" if is_older else "returns"

    async def check(self, request: CheckRequest) -> CheckResult:
        started, outcome = time.monotonic(), "was cancelled or timed out"
        involved = {*request.must_see, *(path for pair in request.imports for path in pair)}
        try:
            async with self._session([request.before, request.after], involved) as (
                session,
                states,
            ):
                result = await self._check(request, involved, session, *states)
            outcome = f"left {len(result.unverified)} unverified"
            return result
        except CheckerError as error:
            outcome = "failed: " + str(error).partition("\n")[0]
            raise
        finally:
            size = len(request.paths), time.monotonic() - started
            logger.info("%s checked %d files for %.2f s, and %s", self.name, *size, outcome)

    async def references(self, snapshot: Snapshot, path: str, offset: int) -> list[tuple[str, int]]:
        raise CheckerError(f"{self.name} is a command, and knows no references.")

    async def evict(self) -> None:
        if not self._lock.locked():
            async with self._lock:
                await self._close_sessions("too many checkers are warm")

    async def close(self) -> None:
        self._closed = True
        if self._lock.locked():
            # The request under way ends with `CheckerError`, even if its server hangs.
            await asyncio.gather(*(session.stop() for session in self._sessions.values()))
        async with self._lock:
            await self._close_sessions("its pool is closing")

    async def _check(
        self,
        request: CheckRequest,
        involved: set[str],
        session: CheckerSession,
        before: ProjectState,
        after: ProjectState,
    ) -> CheckResult:
        # A file that cannot be sent in one state must not count in the other.
        unsendable = {
            path: reason
            for state in (before, after)
            for path in {*request.paths, *involved}
            if (state is after and path in involved) or path in state.fingerprints
            if (reason := self._why_unsendable(state, path))
        }
        unverified = {
            path: f"{self.name} cannot open it: {unsendable[path]}"
            for path in unsendable.keys() & set(request.must_see)
        }
        paths = {*request.paths, *request.must_see} - unsendable.keys()
        if self.name == "eslint" and self.optional:
            paths -= await in_thread(lambda: unlinted(before.snapshot, paths))
        touched = file_state.changed_paths(before.fingerprints, after.fingerprints)
        edit = Edit(request, before, after, paths, touched, unsendable.keys())
        found = await self._diagnose(session, edit)
        # The old settings may well name a file that the change deletes from the new ones.
        causes = set() if request.has_old_settings else touched
        old_settings, new_settings = await session.settings_diagnostics(before, after, causes)
        new = {**found.new, **new_settings, **await newly_rejected(session, before, after, touched)}
        # The old settings decide, so that a change cannot take its own files out of scope.
        where = self.name, before.snapshot, self._selected.root
        outside = await in_thread(lambda: outside_scope(*where, paths)) | set(found.outside_scope)
        strays = {path for path, items in new.items() if OUT_OF_SCOPE in items}
        faulty = {path for path in strays if any(item.severity == ERROR for item in new[path])}
        outside |= strays - await in_thread(lambda: taken_out_of_scope(before, after, faulty))
        reported = found.new if self._server.tsconfigs else {}
        skipped = {path for path in reported if is_incomplete(reported[path])}
        included = {path for path in reported.keys() - skipped if not self._family.is_source(path)}
        family, old = self._family, {**found.old, **old_settings}
        needed = missing_packages.newly_needed(family, after, old, new)
        for path in needed.keys() & set(request.must_see):
            unverified[path] = (
                f"it needs {needed[path]}, which is not installed as declared. Install it."
            )
        folders = self._environment.package_folders if self._environment else ()
        absent = await in_thread(lambda: missing_packages.absent_modules(family, folders, new))
        return CheckResult(
            self._convert(session.tree, missing_packages.excused(family, before, old)),
            self._convert(session.tree, missing_packages.excused(family, after, new)),
            unverified | found.unverified,
            session.reads_syntax,
            outside,
            unread={*found.unread, *skipped},
            included=included,
            left_out=found.left_out,
            absent_modules=absent,
            has_old_settings=request.has_old_settings,
        )

    async def _diagnose(self, session: CheckerSession, edit: Edit) -> Findings:
        new = await session.diagnostics(edit.after, edit.paths_in(edit.after))
        baseline = partial(session.baseline, edit.before, edit.paths_in(edit.before))
        # This comes before the canaries, after which a server has to check every file anew.
        old = await baseline(new, edit.touched) if self._server.vetted else {}
        if self.linter:
            unverified = dict.fromkeys(edit.request.must_see, f"{self.name} is only a linter")
        else:
            canaries = self._verifier(session, edit, new, session.fetch_canaries)
            unverified = await canaries.unverified()
            if not self._server.vetted:
                # It has reported the canaries, so by now it has processed the edit under them.
                new = await session.fetch(edit.after, new.keys())
                unverified |= canaries.incomplete(new)
        if not self._server.vetted:
            old = await baseline(new, edit.touched)
        return Findings(old, new, unverified)

    def _verifier(
        self, session: CheckerSession, edit: Edit, new: Diagnostics, fetch: _Fetch
    ) -> CanaryVerifier:
        change = edit.request, edit.before, edit.after, edit.touched, edit.unsendable, new
        access = fetch, session.proofs, session.import_roots
        return CanaryVerifier(self._server, self._family, *change, *access)

    @asynccontextmanager
    async def _session(
        self, snapshots: Sequence[Snapshot], involved: Collection[str]
    ) -> AsyncIterator[tuple[CheckerSession, list[ProjectState]]]:
        """Hold one session for all the snapshots, so that their messages can be compared."""
        async with self._lock, self._limits.admit(self):
            self.stderr_tail = ""
            if self._closed:
                raise CheckerError(f"{self.name} was stopped, because Empryo is closing.")
            if self._selected.withheld:
                raise CheckerError(needs_trust(self._selected.withheld))
            layout, environment, states, is_stale = await in_thread(lambda: self._scan(snapshots))
            if is_stale:
                await self._close_sessions("the installed packages changed")
                self._environment = environment
            links = self._links_inside(layout)
            shadowed = self._needs_shadow(states, involved, links)
            try:
                if shadowed not in self._sessions:
                    await in_thread(lambda: self._open(shadowed, layout, environment, links))
                session = self._sessions[shadowed]
                yield session, states
                await in_thread(lambda: self._watch_import_roots(session, environment))
            except OSError as error:
                await self._discard(shadowed)
                raise CheckerError(
                    f"{self.name} could not be given the edit: {error}. "
                    f"Check that {self._project.state('cache')} is writable and has room."
                    + (" Links there need Developer Mode." if os.name == "nt" else "")
                ) from error
            except BaseException:
                # Nobody knows how much the server or the tree had taken in by then.
                await self._discard(shadowed)
                raise

    def _scan(
        self, snapshots: Sequence[Snapshot]
    ) -> tuple[DiskLayout, Environment, list[ProjectState], bool]:
        """Read the disk. The last value says whether the sessions' packages have changed."""
        layout, root = self._scanner.layout(), self._selected.root
        # A draft or an older commit may hold code that the disk did not when this was chosen.
        locations = [CheckerRoot(snapshot, self._family, layout, root) for snapshot in snapshots]
        if obstacle := self._trust.obstacle(self._server, locations):
            raise CheckerError(obstacle)
        environment = Environment.of(self._project.root, self._family, layout, root)
        # The disk is the same, whichever snapshot describes it.
        disk = self._file_states.disk(snapshots[-1], layout)
        states = [self._file_states.state(snapshot, disk) for snapshot in snapshots]
        is_stale = environment != self._environment or any(
            folder_fingerprint(folder) != old for folder, old in self._import_roots.items()
        )
        return layout, environment, states, is_stale

    def _needs_shadow(
        self, states: Sequence[ProjectState], involved: Collection[str], links: Mapping[str, str]
    ) -> bool:
        """Return whether the checker may write files, or open documents cannot carry the edit.

        An open document can only replace a source file that exists, and that has one name.
        """
        if self._server.is_command or not (self._server.vetted or self._family.read_only_servers):
            return True
        return any(aliases(path, links) for path in involved) or any(
            path not in state.disk or self._why_unsendable(state, path) or aliases(path, links)
            for state in states
            for path in state.overlays
        )

    def _open(
        self, shadowed: bool, layout: DiskLayout, environment: Environment, links: Mapping[str, str]
    ) -> None:
        project, family, root = self._project, self._family, self._selected.root
        new_shadow = partial(ShadowTree, project, family, layout, environment)
        tree = new_shadow() if shadowed else Tree()
        kinds: dict[str, Callable[..., CheckerSession]] = {
            "": CommandSession if self._server.is_command else ServerSession,
            "api": ApiSession,
            "native": partial(NativeSession, new_shadow=new_shadow),
            "command": CompilerSession,
        }
        kind = self.session_type or kinds[self._server.tsconfigs]
        python = environment.python
        self._sessions[shadowed] = kind(self._server, family, project, root, tree, python, links)

    def _watch_import_roots(self, session: CheckerSession, environment: Environment) -> None:
        for import_root in session.import_roots:
            folder = Path(session.tree.restore_paths(str(import_root)))
            is_known = folder in environment.package_folders or folder in self._import_roots
            if not is_known and not folder.is_relative_to(self._project.root):
                self._import_roots[folder] = folder_fingerprint(folder)

    async def _close_sessions(self, reason: str) -> None:
        sessions, self._sessions, self._import_roots = self._sessions, {}, {}
        if sessions:
            logger.info("Stopping %s, because %s", self.name, reason)
        await asyncio.gather(*(session.close() for session in sessions.values()))

    async def _discard(self, shadowed: bool) -> None:
        if session := self._sessions.pop(shadowed, None):
            try:
                await session.stop()
            finally:
                self.stderr_tail = session.stderr_tail
                await session.close()

    def _links_inside(self, layout: DiskLayout) -> dict[str, str]:
        root = self._project.root
        return {
            link: target.relative_to(root).as_posix()
            for link, target in layout.links.items()
            if target.is_relative_to(root)
        }

    def _why_unsendable(self, state: ProjectState, path: str) -> str:
        if path not in state.fingerprints or not self._family.is_source(path):
            return f"it is not among the project's {self._family.name} files"
        return file_state.why_unsendable(path, state.read(path))

    def _convert(self, tree: Tree, diagnostics: Diagnostics) -> list[Diagnostic]:
        return [
            Diagnostic(
                path,
                item.line + 1,
                # After a blank line ty adds notes, which change with code far from the error.
                tree.restore_paths(item.message.partition("\n\n")[0]),
                item.code,
                self.name,
                "error" if item.severity == ERROR else "warning",
                unresolved_import=item.code in self._family.unresolved_imports,
                related=(
                    *(str(at.get("message")) for at in item.raw.get("relatedInformation") or ()),
                    *_AVAILABILITY.findall(item.message),
                ),
            )
            for path in sorted(diagnostics)
            for item in sorted(diagnostics[path], key=lambda item: item.line)
            if item.is_problem
        ]
