"""The tool sets, and the running of one call."""

from collections.abc import Sequence

from empryo.agent.events import OnEvent, ToolFinished, ToolStarted
from empryo.agent.llm.messages import ToolCall, ToolResult, sendable
from empryo.agent.tools.editing import Check, Discard, Edit
from empryo.agent.tools.files import Read, Search
from empryo.agent.tools.graph import Find, Impact, Map, Outline, Refs, Show
from empryo.agent.tools.text import MAX_CHARACTERS, clipped
from empryo.agent.tools.tool import Tool, Workspace
from empryo.genome.errors import BadInput

GENOME_TOOLS: tuple[type[Tool], ...] = (Map, Find, Outline, Show, Refs, Impact, Edit, Check)
AGENT_TOOLS: tuple[type[Tool], ...] = (*GENOME_TOOLS, Discard, Search, Read)


class Toolbox:
    def __init__(
        self, tools: Sequence[type[Tool]], workspace: Workspace, on_event: OnEvent
    ) -> None:
        self.specs = tuple(tool.spec() for tool in tools)
        self._tools = {spec.name: tool for spec, tool in zip(self.specs, tools, strict=True)}
        self._workspace = workspace
        self._on_event = on_event

    async def run(self, call: ToolCall) -> ToolResult:
        """A call that the model can correct comes back as an error result."""
        self._on_event(ToolStarted(call.id, call.name, call.arguments))
        try:
            text, is_error = await self._parse(call).run(self._workspace), False
        except BadInput as error:
            effect = "\nNo operation of this batch was applied." if call.name == "edit" else ""
            text, is_error = error.message + effect, True
        # Tools page their own results. This bound is for what no page foresees.
        text = sendable(clipped(text, 2 * MAX_CHARACTERS))
        self._on_event(ToolFinished(call.id, call.name, text, is_error))
        return ToolResult(call, text, is_error)

    def _parse(self, call: ToolCall) -> Tool:
        if call.name not in self._tools:
            known = ", ".join(self._tools)
            raise BadInput("unknown_tool", f"There is no tool {call.name}. Use one of: {known}.")
        return self._tools[call.name].parse(call.arguments)
