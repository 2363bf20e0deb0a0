"""Takes a batch to the files: stages it, has the gate check it, and commits it to the journal."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from empryo.agent.engine import doctor
from empryo.agent.engine.checker_pools import CHECKER_TABLES, Configuration, new_pool
from empryo.agent.engine.install_offers import InstallOffers
from empryo.genome.base.errors import Unavailable
from empryo.genome.base.time_limit import SoftLimit
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.move.unused_symbols import unused_symbols
from empryo.genome.edit.ops.batch import apply_batch
from empryo.genome.edit.rename.uses import package_folders
from empryo.genome.edit.server_queries import exact_references
from empryo.genome.extract.facts import Symbol
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.gate import gate
from empryo.genome.gate.config_files import is_same_to_checkers
from empryo.genome.gate.ignored import is_ignored
from empryo.genome.gate.outcome import Outcome
from empryo.genome.index.genome import Genome, Reference
from empryo.genome.journal.journal import Journal
from empryo.lsp_clients.checkers.pool import CheckerPool
from empryo.lsp_clients.discovery.choose_checker import Selection
from empryo.lsp_clients.discovery.project_code import CheckerRoot
from empryo.lsp_clients.specs.tables import ServerSpec

ATTEMPTS = 3
P = ParamSpec("P")
T = TypeVar("T")

_MAY_INTERRUPT = ContextVar("may_interrupt", default=False)


class EditingHost(Configuration, Protocol):
    """What editing uses of the engine."""

    journal: Journal

    def genome(self) -> Genome: ...

    async def request_trust(self, reasons: Sequence[str] = ()) -> None: ...


class _TrustWanted(Exception):
    """Unwinds out of the gate's time limit and the journal's lock, so that the user can be
    asked."""


def _asking_for_trust(
    method: Callable[Concatenate[Editing, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Editing, P], Coroutine[Any, Any, T]]:
    """Decorate a method to ask the user, and run again, if it meets a checker that needs trust."""

    @wraps(method)
    async def asking(editing: Editing, /, *arguments: P.args, **options: P.kwargs) -> T:
        if {*CHECKER_TABLES, "gate"} & editing._engine.ignored_tables:
            await editing._engine.request_trust()
        token = _MAY_INTERRUPT.set(True)
        try:
            return await method(editing, *arguments, **options)
        except _TrustWanted as wanted:
            await editing._engine.request_trust(wanted.args)
        finally:
            _MAY_INTERRUPT.reset(token)
        return await method(editing, *arguments, **options)

    return asking


class _InstallWanted(Exception):
    """Unwinds out of the journal's lock, with the packages to offer and their languages."""


def _offering_checkers(
    method: Callable[Concatenate[Editing, P], Coroutine[Any, Any, Outcome]],
) -> Callable[Concatenate[Editing, P], Coroutine[Any, Any, Outcome]]:
    """Decorate a method to offer the checkers that its verdict lacks, and then run again."""

    @wraps(method)
    async def offering(editing: Editing, /, *arguments: P.args, **options: P.kwargs) -> Outcome:
        notes: list[str] = []
        while True:
            try:
                outcome = await method(editing, *arguments, **options)
                return replace(outcome, notes=(*outcome.notes, *filter(None, notes)))
            except _InstallWanted as wanted:
                notes += [await editing._offers.make(*offer) for offer in wanted.args]

    return offering


class Editing:
    """The engine's operations that need checkers."""

    def __init__(self, engine: EditingHost) -> None:
        self._engine = engine
        self._settings = engine.settings
        self._current = new_pool(engine, self._on_withheld)
        self._former: list[CheckerPool] = []
        self._offers = InstallOffers(engine)

    @property
    def _timeout(self) -> float:
        settings = self._engine.settings.gate
        is_chosen = "timeout" in settings.model_fields_set
        return settings.timeout if is_chosen else SoftLimit(settings.timeout)

    @property
    def _pool(self) -> CheckerPool:
        """The pool for the current settings. Former pools may still be in use."""
        old, self._settings = self._settings, self._engine.settings
        if any(getattr(old, table) != getattr(self._settings, table) for table in CHECKER_TABLES):
            self._former.append(self._current)
            self._current = new_pool(self._engine, self._on_withheld)
        return self._current

    def _on_withheld(self, reasons: Sequence[str]) -> None:
        if _MAY_INTERRUPT.get() and self._engine.trust.can_ask:
            raise _TrustWanted(*reasons)

    @_asking_for_trust
    async def stage(self, genome: Genome, batch: object) -> ChangeSet:
        """Return what `{"ops": [...]}` would change, unchecked and unwritten. Raises `BadInput`."""
        return await self._stage(genome, batch, self._pool)

    async def _stage(self, genome: Genome, batch: object, pool: CheckerPool) -> ChangeSet:
        formats = self._engine.settings.formatting.enabled
        return await apply_batch(genome, batch, pool, self._timeout, formats=formats)

    @_offering_checkers
    @_asking_for_trust
    async def judge(self, genome: Genome, changes: ChangeSet, *, strict: bool = False) -> Outcome:
        """Return the gate's verdict. Raises `BadInput` if `changes` began from other text."""
        return await self._check(genome, changes, self._pool, strict)

    async def _check(
        self, genome: Genome, changes: ChangeSet, pool: CheckerPool, strict: bool
    ) -> Outcome:
        ignore = self._engine.settings.gate.ignore
        paths = [path for path in changes.files if not is_ignored(path, ignore)]
        if offers := await self._offers.due(pool, paths):
            raise _InstallWanted(*offers.items())
        return await gate.check_changes(
            genome, changes, pool, self._timeout, strict=strict, ignore=ignore
        )

    @_offering_checkers
    @_asking_for_trust
    async def apply(
        self,
        edit: ChangeSet | object,
        *,
        dry_run: bool = False,
        strict: bool = False,
        force: bool = False,
        before_write: Callable[[], Awaitable[None]] | None = None,
    ) -> Outcome:
        """Check a batch, or staged changes, against the disk, and write them if they are accepted.

        `before_write` can still prevent the write, by raising.
        """
        journal = self._engine.journal
        #  The lock spans reading and writing, so that no process writes between verdict and commit.
        async with journal.locked():
            genome = await asyncio.to_thread(self._engine.genome)
            pool = self._pool
            changes = edit if isinstance(edit, ChangeSet) else await self._stage(genome, edit, pool)
            for _ in range(ATTEMPTS):
                outcome = await self._check(genome, changes, pool, strict)
                outcome = replace(outcome, accepted=outcome.accepted or force)
                if not outcome.accepted:
                    return outcome
                if before_write and not dry_run:
                    await before_write()
                #  An editor takes no lock, so it may have saved a new caller while the checker ran.
                checked, genome = genome, await asyncio.to_thread(self._engine.genome)
                if force or is_same_to_checkers(genome, checked):
                    if not dry_run:
                        journal.commit(changes)
                    return replace(outcome, applied=not dry_run)
        raise Unavailable(
            "busy",
            "The project kept changing while it was checked, so nothing was written. Try again.",
        )

    @_asking_for_trust
    async def exact_references(self, genome: Genome, symbol: Symbol) -> list[Reference]:
        return await exact_references(genome, symbol, self._pool, self._timeout)

    async def unused(self, genome: Genome, paths: Sequence[str] = ()) -> list[Symbol]:
        """Return the symbols in `paths`, or in the whole project, that nothing uses."""
        folders = await package_folders(genome, self._pool)
        return await asyncio.to_thread(unused_symbols, genome, paths, folders)

    def sites(self, snapshot: Snapshot) -> list[tuple[ServerSpec, CheckerRoot]]:
        """Return the checkers that can execute the project's code, and where. It blocks."""
        return self._pool.checker_roots(snapshot)

    async def checkers(self, genome: Genome) -> list[Selection]:
        """Return the checkers for each language and root, without starting any."""
        return [choice for _, choice in (await self._pool.selections(genome.files)).values()]

    @_asking_for_trust
    async def health(self, genome: Genome) -> list[doctor.Health]:
        return await doctor.examine(genome, self._pool, self._timeout)

    async def undo(self) -> list[str]:
        """Undo the last applied batch, and return the restored files."""
        async with self._engine.journal.locked():
            return self._engine.journal.undo()

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in (*self._former, self._current)))
