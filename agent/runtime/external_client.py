"""The rules for another agent's tool calls, which work on the disk and can ask no question.

The symbols shown to the client are tracked, so that a forgotten `expect` overwrites no change.

`StaleLines` only works where every read passes through Empryo. A client also reads and writes with
tools of its own, so here only `show` counts as reading.
"""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from empryo.agent.engine.engine import Engine
from empryo.agent.permissions.policy import Policy
from empryo.agent.permissions.withholding.secrets import Secrets
from empryo.agent.settings.permission_rule import Need
from empryo.agent.tools.draft import Accepted, Draft
from empryo.agent.tools.editing import Batch
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.extract.facts import Symbol
from empryo.genome.gate.outcome import Outcome
from empryo.genome.index.genome import Genome
from empryo.genome.query.targets import locate, show

_OVERWRITING = ("replace", "set_body", "remove")
_MAX_KEPT = 5_000


class _Shown(NamedTuple):
    digest: str
    lines: range


class StaleSymbols:
    """The digest and the lines of each symbol that a client was shown."""

    def __init__(self) -> None:
        self._shown: dict[tuple[str, str], _Shown] = {}

    def note(self, symbol: Symbol, digest: str) -> None:
        self._shown.pop((symbol.path, symbol.target), None)
        self._shown[symbol.path, symbol.target] = _Shown(digest, _lines(symbol))
        if len(self._shown) > _MAX_KEPT:
            del self._shown[next(iter(self._shown))]

    def guarded(self, genome: Genome, ops: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return the operations, each with the `expect` that the client could have given."""
        for op in ops:
            self._require_in_place(genome, str(op.get("target")))
        return [self._guarded(genome, op) for op in ops]

    def _guarded(self, genome: Genome, op: dict[str, Any]) -> dict[str, Any]:
        if op.get("op") not in _OVERWRITING or op.get("expect") is not None:
            return op
        symbol = _try_locate(genome, op.get("target"))
        shown = symbol and self._shown.get((symbol.path, symbol.target))
        return op | {"expect": shown.digest} if shown else op

    def _require_in_place(self, genome: Genome, target: str) -> None:
        """Refuse a line number that now falls in another symbol than was shown there."""
        match = re.fullmatch(r".+:([0-9]{1,9})", target)
        if not (match and (current := _try_locate(genome, target))):
            return
        covering = {
            name: shown.lines
            for (path, name), shown in self._shown.items()
            if path == current.path and int(match[1]) in shown.lines
        }
        for name, lines in () if current.target in covering else covering.items():
            if not ((now := _try_locate(genome, name)) and _lines(now) == lines):
                raise BadInput(
                    "stale",
                    f"{name} has moved since it was shown, and {target} is now in "
                    f"{current.target}. Name the symbol instead.",
                )

    def current(self, genome: Genome, paths: Collection[str]) -> list[Symbol]:
        """Return the symbols in `paths` that are still as they were shown."""
        return [
            symbol
            for (path, target), shown in list(self._shown.items())
            if path in paths
            and (symbol := _try_locate(genome, target))
            and show(genome, symbol).digest == shown.digest
        ]

    def follow(self, genome: Genome, symbols: list[Symbol]) -> None:
        """Count what the client's own batch made of `symbols` as shown."""
        for old in symbols:
            self._shown.pop((old.path, old.target), None)
            if new := _try_locate(genome, old.target):
                self.note(new, show(genome, new).digest)


def _lines(symbol: Symbol) -> range:
    return range(symbol.line, symbol.end_line + 1)


def _try_locate(genome: Genome, target: object) -> Symbol | None:
    try:
        return locate(genome, target) if isinstance(target, str) else None
    except BadInput:  # Staging reports it, unless an earlier operation brings the symbol.
        return None


@dataclass(frozen=True)
class ExternalClient:
    """The state that lasts from one of a client's calls to the next."""

    engine: Engine
    secrets: Secrets
    permitted: set[str] = field(default_factory=set)
    """The ignored files that a rule allowed, or that the client made through `edit`."""
    stale_symbols: StaleSymbols = field(default_factory=StaleSymbols)
    edit_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held through an edit, so that the next one is staged on its result."""


class ExternalCall(Draft):
    """One call's view of the project. A refused batch is discarded when the call ends."""

    def __init__(self, client: ExternalClient) -> None:
        accepted = Accepted(permitted=client.permitted)
        super().__init__(client.engine, client.secrets, None, lambda _: None, accepted)
        self.client = client
        self.policy = Policy(client.engine.settings.permissions)

    async def permit_read(self, need: Need) -> None:
        decision = self.policy.decide([need])
        if decision.verdict == "ask" and not decision.rule:
            raise BadInput(
                "not_permitted",
                f"Git ignores {need.subject}, so reading it needs the user's permission, and "
                f'Empryo cannot ask from here. They can add "{need}" to `permissions.allow` in '
                "Empryo's settings, and restart this server.",
            )
        self.permit([need])

    def permit(self, needs: list[Need]) -> None:
        """Raise `BadInput` unless the user's rules allow all of `needs` without a question."""
        decision = self.policy.decide(needs)
        decision.raise_if_denied()
        if decision.verdict == "ask":
            why = f"the rule `{decision.rule}`" if decision.rule else ", ".join(decision.cautions)
            step = "" if decision.rule else ", or to add that to `permissions.allow`"
            raise BadInput(
                "not_permitted",
                f"{listed(list(map(str, decision.needs)))} needs the user's permission ({why}), "
                f"and Empryo cannot ask from here. Tell them what should change{step}.",
            )

    async def apply_batch(self, batch: Batch, *, dry_run: bool, strict: bool) -> Outcome | None:
        """Send `batch` through the gate to the disk. Return `None` if it changes nothing."""
        engine, stale_symbols = self.engine, self.client.stale_symbols
        before = await self.genome()
        ops = await asyncio.to_thread(stale_symbols.guarded, before, batch.ops)
        changes = await batch.model_copy(update={"ops": ops}).staged(self)
        if changes.undecided:
            return Outcome.of_undecided(changes)
        if not changes:
            return None
        self.permit(await self.needs(changes, self.policy))
        known = await asyncio.to_thread(stale_symbols.current, before, changes.files)
        outcome = await engine.editing.apply(changes, dry_run=dry_run, strict=strict)
        if outcome.applied:
            self.client.permitted.update(changes.files)
        if outcome.applied and known:
            await asyncio.to_thread(stale_symbols.follow, await self.genome(), known)
        return outcome
