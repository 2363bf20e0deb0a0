"""The messages exchanged with one model, and what they cost. Messages are only ever appended."""

import asyncio
from collections.abc import Sequence

from empryo.agent.events import Notice, OnEvent, Spent, StepStarted, TextDelta
from empryo.agent.llm.messages import (
    Message,
    Model,
    Prompt,
    Reply,
    Request,
    StreamBroke,
    ToolSpec,
    Usage,
)
from empryo.agent.llm.prices import price
from empryo.agent.llm.providers import Choice, connect

_RETRY_PAUSES = (0.5, 2.0)


class Conversation:
    def __init__(
        self, choice: Choice, system: str, tools: Sequence[ToolSpec], on_event: OnEvent
    ) -> None:
        """Blocks, to import the SDK and the price list."""
        self._choice = choice
        self._model: Model = connect(choice)
        self._system = system
        self._tools = tools
        self._on_event = on_event
        self._messages: list[Message] = []
        self.steps = 0
        self.last_words = ""
        self.usage = Usage()
        self.cost = price(choice, self.usage)

    async def ask(self, prompt: Prompt) -> Reply:
        self._messages.append(prompt)
        self.steps += 1
        self._on_event(StepStarted(self.steps, str(self._choice)))
        reply = await self._reply_with_retries()
        if not reply.empty:  # Providers reject an empty message.
            self._messages.append(reply)
        self.last_words = reply.text.strip() or self.last_words
        return reply

    async def aclose(self) -> None:
        await self._model.close()

    async def _reply_with_retries(self) -> Reply:
        request = Request(self._system, self._tools, tuple(self._messages))
        for pause in _RETRY_PAUSES:
            try:
                return await self._model.reply(request, self._heard, self._spent)
            except StreamBroke:
                self._on_event(Notice("The reply broke off. Asking again."))
                await asyncio.sleep(pause)
        return await self._model.reply(request, self._heard, self._spent)

    def _heard(self, text: str) -> None:
        self._on_event(TextDelta(text))

    def _spent(self, usage: Usage) -> None:
        cost = price(self._choice, usage)
        self.usage += usage
        self.cost = None if cost is None or self.cost is None else round(self.cost + cost, 9)
        self._on_event(Spent(str(self._choice), usage, cost))
