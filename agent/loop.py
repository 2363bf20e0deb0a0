"""Ask the model, run its calls, and repeat until it finishes or has to be stopped."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from empryo.agent.conversation import Conversation
from empryo.agent.draft import Draft
from empryo.agent.llm.messages import Prompt, Reply, ToolResult, sendable
from empryo.agent.prompt import CUT_OFF, NO_REPLY, NOT_RUN, REPEATING, STILL_REFUSED
from empryo.agent.tools.toolbox import Toolbox

Status = Literal[
    "done",
    "refused",
    "max_steps",
    "timeout",
    "looping",
    "cut_off",
    "no_reply",
    "declined",
    "context_full",
]

ENDINGS: dict[Status, str] = {
    "done": "The agent finished.",
    "refused": "The gate refused the agent's last changes, so they were dropped.",
    "max_steps": "The agent ran out of steps. Raise --max-steps, or split the task.",
    "timeout": "The agent ran out of time. Raise --timeout, or split the task.",
    "looping": "The agent kept repeating the same calls. Reword the task, or try another model.",
    "cut_off": "The model's replies kept hitting their length limit. Split the task.",
    "no_reply": "The model gave no answer. Try again, or try another model.",
    "declined": "The model declined the task. Reword it, or try another model.",
    "context_full": "The task outgrew the model's context. Split it, or try a larger model.",
}

_REMINDERS: dict[Status, Sequence[str]] = {
    "refused": [STILL_REFUSED],
    "cut_off": [CUT_OFF, CUT_OFF],
    "no_reply": [NO_REPLY],
}
"""What the model is told, in turn, before the run is allowed to end in each of these ways."""

_WARN_AFTER_REPEATS = 2
_STOP_AFTER_REPEATS = 4


async def work(
    task: str, conversation: Conversation, toolbox: Toolbox, draft: Draft, max_steps: int
) -> Status:
    prompt = Prompt(sendable(task))
    repeats = _Repeats()
    reminded: Counter[Status] = Counter()
    for _ in range(max_steps):
        reply = await conversation.ask(prompt)
        draft.guard.results_delivered()
        if reply.calls and reply.stop == "complete":
            results = tuple([await toolbox.run(call) for call in reply.calls])
            if (repeated := repeats.count(results)) >= _STOP_AFTER_REPEATS:
                return "looping"
            prompt = Prompt(REPEATING if repeated >= _WARN_AFTER_REPEATS else "", results)
            continue
        ending = _ending(reply, draft)
        unsaid = _REMINDERS.get(ending, ())[reminded[ending] :]
        if not unsaid:
            return ending
        reminded[ending] += 1
        prompt = Prompt(unsaid[0], tuple(ToolResult(call, NOT_RUN, True) for call in reply.calls))
    return "max_steps"


def _ending(reply: Reply, draft: Draft) -> Status:
    if reply.stop != "complete":
        return reply.stop
    if draft.refused:
        return "refused"
    # After an accepted edit, a model may have nothing to add.
    return "no_reply" if reply.empty and draft.outcome is None else "done"


class _Repeats:
    def __init__(self) -> None:
        self._seen: set[tuple[str, str, str]] = set()
        self._in_a_row = 0

    def count(self, results: Sequence[ToolResult]) -> int:
        """How many steps in a row have brought neither a new call nor a new result."""
        step = {
            (r.call.name, json.dumps(r.call.arguments, sort_keys=True), r.text) for r in results
        }
        self._in_a_row = self._in_a_row + 1 if step <= self._seen else 0
        self._seen |= step
        return self._in_a_row
