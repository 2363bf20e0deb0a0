"""The agent's changes, between its batches and the user's files."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from empryo.agent.events import Judged, OnEvent
from empryo.agent.guard import Guard
from empryo.agent.secret_files import is_secret
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.outcome import Outcome
from empryo.genome.errors import BadInput
from empryo.genome.snapshot import Overlays, Snapshot
from empryo.genome.wording import listed

if TYPE_CHECKING:
    from empryo.agent.engine import Engine
    from empryo.genome.graph import Genome


class Draft:
    """A refused batch waits here for the batches that complete it, and they are accepted as one.

    What is accepted is written to disk or, if there are `buffers`, held for the editor.
    """

    def __init__(self, engine: Engine, buffers: Overlays | None, on_event: OnEvent) -> None:
        self.project = engine.project
        self.guard = Guard()
        self.written: tuple[str, ...] = ()
        self.held = ChangeSet()
        self.refused = ChangeSet()
        self.outcome: Outcome | None = None
        self._engine = engine
        self._buffers = None if buffers is None else dict(buffers)
        self._on_event = on_event
        self._last_accepted: Outcome | None = None

    async def genome(self) -> Genome:
        """The project as the model sees it: with its own changes, and no secret's symbols."""
        overlays = {**(self._buffers or {}), **self.held.then(self.refused).overlays}
        genome = await asyncio.to_thread(self._engine.genome, overlays)
        if hidden := dict.fromkeys(filter(is_secret, genome.files)):
            return await asyncio.to_thread(self._engine.genome, overlays | hidden)
        return genome

    async def stage(self, batch: object) -> ChangeSet:
        """What a batch would change on top of the draft. Raises `BadInput`."""
        return await self._engine.editing.stage(await self.genome(), batch)

    async def submit(self, changes: ChangeSet) -> Outcome | None:
        """Add `changes` and judge the whole; `None` if no change is left to judge.

        On `BadInput` the draft is as it was, unless someone else has changed a file under it.
        """
        self._drop_if_overtaken()
        self.guard.check(changes)
        waiting = self.refused.then(changes)
        outcome = await self._judge(waiting) if waiting else None
        self.guard.own(changes)
        self.refused = waiting if outcome and not outcome.accepted else ChangeSet()
        if outcome and outcome.accepted:
            self._last_accepted = outcome
            if outcome.applied:
                self._note_written(outcome.changes)
            else:
                self.held = outcome.changes
        self.outcome = outcome or self._last_accepted
        if outcome:
            self._on_event(Judged(outcome))
        return outcome

    def discard(self) -> list[str]:
        """Go back to what was last accepted, and return the files that this restores."""
        dropped, self.refused = self.refused, ChangeSet()
        self.guard.own(dropped.inverse())
        self.outcome = self._last_accepted
        return list(dropped.files)

    async def _judge(self, waiting: ChangeSet) -> Outcome:
        if self._buffers is not None:
            base = await asyncio.to_thread(self._engine.genome, self._buffers)
            return await self._engine.editing.judge(base, self.held.then(waiting))
        try:
            return await self._engine.editing.apply(waiting)
        except asyncio.CancelledError:
            # Time can run out just after the write, while the project's lock is being released.
            if not _overtaken(Snapshot(self.project, {}), waiting.inverse()):
                self._note_written(waiting)
            raise

    def _note_written(self, changes: ChangeSet) -> None:
        self.written = tuple(sorted({*self.written, *changes.files}))

    def _drop_if_overtaken(self) -> None:
        """A draft of a file that has since changed can never land, and it hides the new text."""
        base = Snapshot(self.project, {}, self._buffers or {})
        if not (overtaken := _overtaken(base, self.held.then(self.refused))):
            return
        lost = set(self.discard())
        if _overtaken(base, self.held):
            lost |= self.held.files.keys()
            self.guard.own(self.held.inverse())
            self.held, self.outcome, self._last_accepted = ChangeSet(), None, None
        raise BadInput(
            "stale",
            f"Someone else changed {listed(overtaken)} under your draft, so your earlier changes "
            f"to {listed(sorted(lost), 20)} are gone too. Read again, and make them anew.",
        )


def _overtaken(base: Snapshot, changes: ChangeSet) -> list[str]:
    return [path for path, change in changes.files.items() if base.read(path) != change.before]
