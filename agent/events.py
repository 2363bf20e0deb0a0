"""What happens during a run, in order. Surfaces render these and know nothing else of the loop."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from empryo.agent.llm.messages import Usage
from empryo.genome.edit.outcome import Outcome
from empryo.genome.wording import listed


@dataclass(frozen=True)
class StepStarted:
    """A request is about to go to the model. Steps count from 1."""

    step: int
    model: str

    def to_json(self) -> dict[str, object]:
        return {"type": "step_started", "step": self.step, "model": self.model}


@dataclass(frozen=True)
class TextDelta:
    text: str

    def to_json(self) -> dict[str, object]:
        return {"type": "text_delta", "text": self.text}


@dataclass(frozen=True)
class ToolStarted:
    id: str
    name: str
    arguments: Mapping[str, Any] | str

    @property
    def label(self) -> str:
        """One short line, such as `show src/cart.py::total`. It holds the model's own text."""
        return " ".join(f"{self.name} {_subject(self.arguments)}".split())[:160]

    def to_json(self) -> dict[str, object]:
        return {
            "type": "tool_started",
            "id": self.id,
            "name": self.name,
            "arguments": self.arguments,
        }


@dataclass(frozen=True)
class ToolFinished:
    id: str
    name: str
    text: str
    is_error: bool

    def to_json(self) -> dict[str, object]:
        return {
            "type": "tool_finished",
            "id": self.id,
            "name": self.name,
            "text": self.text,
            "is_error": self.is_error,
        }


@dataclass(frozen=True)
class Judged:
    """The gate's verdict on the draft."""

    outcome: Outcome

    def to_json(self) -> dict[str, object]:
        return {"type": "judged", "outcome": self.outcome.to_json()}


@dataclass(frozen=True)
class Spent:
    """What one request used. `cost` is in US dollars, or `None` if the price is unknown."""

    model: str
    usage: Usage
    cost: float | None

    def to_json(self) -> dict[str, object]:
        usage = self.usage.to_json()
        return {"type": "spent", "model": self.model, "usage": usage, "cost": self.cost}


@dataclass(frozen=True)
class Notice:
    """Something Empryo did by itself, such as asking again after a broken stream."""

    text: str

    def to_json(self) -> dict[str, object]:
        return {"type": "notice", "text": self.text}


Event = StepStarted | TextDelta | ToolStarted | ToolFinished | Judged | Spent | Notice
OnEvent = Callable[[Event], None]
"""Called on the event loop, so it must not block."""


def _subject(arguments: object) -> str:
    if not isinstance(arguments, Mapping):
        return ""
    if isinstance(ops := arguments.get("ops"), list):
        named = (op for op in ops if isinstance(op, Mapping))
        return listed([f"{op.get('op')} {op.get('target', op.get('path'))}" for op in named], 3)
    keys = ("target", "query", "pattern", "path", "focus")
    return " ".join(str(arguments[key]) for key in keys if arguments.get(key))
