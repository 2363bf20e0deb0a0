"""One task, from a prompt to its result. Every surface starts the agent here."""

from __future__ import annotations

import asyncio
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from empryo.agent.conversation import Conversation
from empryo.agent.draft import Draft
from empryo.agent.events import OnEvent
from empryo.agent.llm import providers
from empryo.agent.llm.messages import Usage
from empryo.agent.loop import ENDINGS, Status, work
from empryo.agent.prompt import SYSTEM
from empryo.agent.tools.toolbox import AGENT_TOOLS, Toolbox
from empryo.genome.edit.outcome import Outcome
from empryo.genome.errors import BadInput, EmpryoError
from empryo.genome.snapshot import Overlays
from empryo.genome.wording import listed

if TYPE_CHECKING:
    from empryo.agent.engine import Engine

DEFAULT_MAX_STEPS = 50


@dataclass(frozen=True)
class RunResult:
    status: Status
    text: str
    """The model's last words."""
    files: tuple[str, ...]
    """Those written; with `buffers`, those the editor should change."""
    steps: int
    usage: Usage
    cost: float | None
    """US dollars, or `None` if the price is unknown."""
    outcome: Outcome | None
    """The last verdict on the draft. `None` if there was no edit, or it was discarded."""
    model: str

    @property
    def reason(self) -> str:
        """A sentence on how the run ended, with the next step if it did not finish."""
        return ENDINGS[self.status]

    @property
    def exit_status(self) -> int:
        if self.status == "refused" and self.outcome:
            return self.outcome.exit_status
        return 0 if self.status == "done" else 1

    def to_json(self) -> dict[str, object]:
        return {
            "status": self.status,
            "text": self.text,
            "files": list(self.files),
            "steps": self.steps,
            "usage": self.usage.to_json(),
            "cost": self.cost,
            "model": self.model,
            "reason": self.reason,
            "outcome": self.outcome.to_json() if self.outcome else None,
        }


async def choose_model(engine: Engine, model: str | None = None) -> providers.Choice:
    """The model that a run would use. Raises `BadInput`, and contacts no hosted provider."""
    return await asyncio.to_thread(providers.choose, model or engine.settings.roles.brain)


async def run_agent(
    engine: Engine,
    prompt: str,
    *,
    on_event: OnEvent,
    model: str | None = None,
    max_steps: int | None = DEFAULT_MAX_STEPS,
    timeout: float | None = None,
    buffers: Overlays | None = None,
) -> RunResult:
    """Carry out `prompt`. Raises `EmpryoError`; cancelling the task stops the run cleanly.

    Without `buffers`, the draft is written each time the gate accepts it. With them, nothing is
    written: apply `outcome.changes` if the status is `done` and the outcome is accepted.
    """
    max_steps = DEFAULT_MAX_STEPS if max_steps is None else max_steps
    if not prompt.strip():
        raise BadInput("no_prompt", "The prompt is empty. Say what the agent should do.")
    if max_steps < 1 or (timeout is not None and not timeout > 0):
        raise BadInput("bad_limit", "Give a step limit and a timeout that are greater than 0.")
    choice = await choose_model(engine, model)
    draft = Draft(engine, buffers, on_event)
    toolbox = Toolbox(AGENT_TOOLS, draft, on_event)
    conversation = await asyncio.to_thread(Conversation, choice, SYSTEM, toolbox.specs, on_event)
    status: Status
    try:
        async with aclosing(conversation), asyncio.timeout(timeout) as deadline:
            status = await work(prompt, conversation, toolbox, draft, max_steps)
    except TimeoutError:
        if not deadline.expired():
            raise
        status = "timeout"
    except EmpryoError as error:
        raise _with_progress(error, draft, conversation) from None
    for_editor = tuple(draft.held.files) if status == "done" else ()
    return RunResult(
        status=status,
        text=conversation.last_words,
        files=draft.written if buffers is None else for_editor,
        steps=conversation.steps,
        usage=conversation.usage,
        cost=conversation.cost,
        outcome=draft.outcome,
        model=str(choice),
    )


def _with_progress(error: EmpryoError, draft: Draft, conversation: Conversation) -> EmpryoError:
    """A run that fails midway still says what it wrote and spent."""
    if draft.written:
        error.message += f" Before that, the run changed {listed(draft.written)}."
        error.args = (error.message,)
    usage = conversation.usage.to_json()
    error.details |= {"files": list(draft.written), "usage": usage, "cost": conversation.cost}
    return error
