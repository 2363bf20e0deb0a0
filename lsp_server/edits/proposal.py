"""Turns a batch of operations into a proposal: a change set with the gate's verdict on it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from empryo.genome.base.errors import BadOperation
from empryo.genome.edit.changeset import ChangeSet, Undecided
from empryo.genome.edit.undecided import settled
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.gate.outcome import Outcome
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import with_overlays
from empryo.lsp_server.session.workspace import Workspace


@dataclass(frozen=True)
class Proposal:
    """An edit that has been checked, and not yet sent to the editor."""

    title: str
    outcome: Outcome
    checked_on: Snapshot | None
    """With `None`, the edit is always checked again before it is sent."""
    strict: bool = False
    settle: Callable[[Sequence[Undecided]], Awaitable["Proposal"]] | None = None
    """Makes the edit again, with just the given ones of its undecided places."""


async def propose(
    workspace: Workspace, genome: Genome, ops: Sequence[object], title: str, strict: bool = False
) -> Proposal:
    return await _propose(workspace, genome, {"ops": list(ops)}, title, strict)


async def _propose(
    workspace: Workspace, genome: Genome, batch: object, title: str, strict: bool
) -> Proposal:
    editing = await workspace.editing()
    changes = await editing.stage(genome, batch)

    async def settle(included: Sequence[Undecided]) -> Proposal:
        answered = settled(batch, changes.undecided, included)
        return await _propose(workspace, genome, answered, title, strict)

    outcome = await check(workspace, genome, changes, strict)
    return Proposal(title, outcome, genome.snapshot, strict, settle if changes.undecided else None)


async def check(workspace: Workspace, genome: Genome, changes: ChangeSet, strict: bool) -> Outcome:
    """Run the gate. The files must also pass without untitled buffers, whose paths are made up."""
    editing = await workspace.editing()
    outcome = await editing.judge(genome, changes, strict=strict)
    untitled = dict.fromkeys(filter(workspace.buffers.is_untitled, genome.snapshot.overlays))
    files = {path: change for path, change in changes.files.items() if path not in untitled}
    if not (outcome.accepted and untitled and files):
        return outcome
    files_only = await asyncio.to_thread(with_overlays, genome, untitled)
    files_outcome = await editing.judge(files_only, ChangeSet(files), strict=strict)
    return outcome if files_outcome.accepted else replace(files_outcome, changes=changes)


@contextmanager
def unwrap_batch_error() -> Iterator[None]:
    """Raise an operation's error without its place in the batch, for a user who wrote none."""
    try:
        yield
    except BadOperation as error:
        raise error.reason from None
