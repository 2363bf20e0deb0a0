"""Serves the agent's tools to an MCP client. Edits go to the disk instead of a draft."""

import asyncio
import logging
from abc import abstractmethod
from collections.abc import Coroutine
from contextlib import nullcontext
from functools import cached_property, partial
from importlib.metadata import version
from itertools import count
from typing import Any, TypeVar, cast

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import Field

from empryo.agent.base.text import MAX_CHARACTERS, clipped
from empryo.agent.engine.check_diff import review
from empryo.agent.engine.engine import Engine
from empryo.agent.llm.messages import sendable
from empryo.agent.permissions.project_size import refuse_home
from empryo.agent.permissions.readable import with_permission
from empryo.agent.permissions.withholding.secrets import Secrets
from empryo.agent.runtime.external_client import ExternalCall, ExternalClient
from empryo.agent.surfaces.stdio import StdioStream, run_uninterrupted
from empryo.agent.surfaces.terminal import warn
from empryo.agent.tools import reading
from empryo.agent.tools.editing import (
    Batch,
    Ops,
    describe,
    describe_review,
    describe_undecided,
    findings,
)
from empryo.agent.tools.tool import Arguments, ReadTool
from empryo.genome.base.errors import EmpryoError
from empryo.genome.files.project import Project
from empryo.genome.query.targets import locate, locate_entity, show

_NEXT_STEPS = {
    "failed": "Send the whole batch again, with the fixes.",
    "inconclusive": "Try again, unless a note above names a step for the user.",
    "unchecked": "Only `strict` refuses this.",
}
logger = logging.getLogger(__name__)
T = TypeVar("T")
INSTRUCTIONS = (
    "Use these tools to read and change source code. `show` a symbol, not its file; `refs` lists "
    "what must change with it. `edit` type-checks before it writes: no need to re-read or check."
)
_PROGRESS_SECONDS = 5
_CALLS_AT_ONCE = 8


class Refused(EmpryoError):
    """The gate did not accept the changes."""


class Served(Arguments):
    """A tool whose result for a client differs from its result for the agent."""

    @abstractmethod
    async def serve(self, call: ExternalCall) -> str: ...


class Show(reading.Show, Served):
    """A symbol's code. A `target` is `path::Class.method`, `path:LINE`, or a name that only one
    symbol has."""

    async def serve(self, call: ExternalCall) -> str:
        genome = await call.genome()
        symbol = await asyncio.to_thread(locate, genome, self.target)
        heading, code = self.heading_and_code(genome, symbol, call)
        digest = show(genome, symbol).digest
        call.client.stale_symbols.note(symbol, digest)
        return f"{heading} digest {digest}\n{code}"


class Refs(reading.Refs, Served):
    __doc__ = reading.Refs.__doc__

    exact: bool = Field(False, description="Ask a language server too")

    async def serve(self, call: ExternalCall) -> str:
        if not self.exact:
            return await self.run(call)
        genome = await call.genome()
        symbol = await asyncio.to_thread(locate_entity, genome, self.target)
        uses = await call.engine.editing.exact_references(genome, symbol)
        return self.listing(genome, symbol, uses, call)


class Edit(Batch, Served):
    """Apply operations in order, all or none. A batch that brings a new type error anywhere is
    refused, so change a symbol and its users in one. `code` may have any indentation. An
    operation with `expect`, a digest from `show`, is refused if its target has changed."""

    dry_run: bool = Field(False, description="Only the verdict and the diff")
    strict: bool = Field(False, description="Refuse warnings and unchecked files too")

    async def serve(self, call: ExternalCall) -> str:
        async with call.client.edit_lock:
            outcome = await call.apply_batch(self, dry_run=self.dry_run, strict=self.strict)
        if outcome is None:
            return "The batch changes nothing."
        if outcome.changes.undecided:
            raise Refused(outcome.verdict, describe_undecided(outcome.changes))
        if outcome.applied:
            return await describe(outcome, call)
        call.refused = outcome.changes  # Errors are quoted from the text that was judged.
        lines = await findings(outcome, call)
        if self.dry_run:
            lines.append(clipped(outcome.changes.diff(), MAX_CHARACTERS).rstrip("\n"))
        if outcome.accepted:
            return "\n".join([*lines, "Dry run: nothing was changed."])
        raise Refused(
            outcome.verdict,
            "\n".join([*lines, f"Refused: nothing was changed. {_NEXT_STEPS[outcome.verdict]}"]),
        )


class Check(Served):
    """The new type errors in all changes since a commit, whatever tool made them, and the tests
    to run. `edit` has checked its own."""

    against: str = Field("HEAD", description="Default HEAD")

    async def serve(self, call: ExternalCall) -> str:
        result = await review(call.engine, self.against)
        text = await describe_review(result, call, self.against)
        if not result.outcome.accepted:
            raise Refused(result.outcome.verdict, text)
        return text


TOOLS: tuple[type[Served | ReadTool | Ops], ...] = (
    *(reading.Map, reading.Find, reading.Outline, Show, Refs, reading.Impact),
    *(Edit, Ops, Check),
)


async def serve(project: Project, stream: StdioStream) -> None:
    tools = Tools(project)
    try:
        tools.begin_indexing()
        # The transport only iterates over its input, and writes to and flushes its output.
        async with stdio_server(cast(Any, stream), cast(Any, stream)) as (incoming, outgoing):
            await tools.server.run(incoming, outgoing, tools.server.create_initialization_options())
    finally:
        await run_uninterrupted(tools.close())


class Tools:
    """The MCP server for one project, with the calls that are in progress."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._secrets = Secrets(project)
        self._tools = {tool.tool_name(): tool for tool in TOOLS}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._read_slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        self.server: Server[Any] = Server(
            "empryo",
            version=version("empryo"),
            title="Empryo",
            instructions=INSTRUCTIONS,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )

    @cached_property
    def _client(self) -> ExternalClient:
        """The client's state. It raises while the settings are bad, so the model can say why."""
        refuse_home(self._project)
        engine = Engine(self._project.root)
        for warning in engine.warnings:
            warn(warning)
        self._secrets.add_settings(engine.settings)
        return ExternalClient(engine, self._secrets)

    def begin_indexing(self) -> None:
        async def index() -> None:
            try:
                await asyncio.to_thread(self._client.engine.genome)
            except EmpryoError as error:  # The first call fails in the same way, and reports it.
                logger.info("Cannot index the project: %s", error)

        # A client that is set up for all projects may start its servers in the home folder.
        if (self._project.root / ".git").exists():
            self._start(index())

    async def close(self) -> None:
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if "_client" in vars(self):
            await self._client.engine.close()

    async def _list(
        self, _: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        if params and params.cursor:
            raise MCPError(types.INVALID_PARAMS, "The list has one page. Leave the cursor out.")
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=spec.name,
                    description=spec.description,
                    input_schema=dict(spec.schema),
                    # What may write is taken to be destructive and not idempotent, as `edit` is.
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool is not Edit, open_world_hint=False
                    ),
                )
                for tool in TOOLS
                for spec in [tool.spec()]
            ]
        )

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in self._tools:
            known = ", ".join(self._tools)
            raise MCPError(
                types.INVALID_PARAMS, f"There is no tool {clipped(params.name, 100)}. Use {known}."
            )
        # The SDK cancels a handler at every `await`, which would cut its clean-up short too.
        work = self._start(self._run_tool(params.name, params.arguments or {}))
        try:
            for seconds in count(_PROGRESS_SECONDS, _PROGRESS_SECONDS):
                if (await asyncio.wait([work], timeout=_PROGRESS_SECONDS))[0]:
                    break
                await context.session.report_progress(seconds, message=f"{params.name}: working")
        finally:
            work.cancel()
        text, is_error = work.result()
        text = clipped(self._secrets.redact(text), 2 * MAX_CHARACTERS)
        content = types.TextContent(text=sendable(text))
        return types.CallToolResult(content=[content], is_error=is_error)

    async def _run_tool(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        try:
            tool, call = self._tools[name].parse(arguments), ExternalCall(self._client)
            call.permit(tool.needs())
            await asyncio.to_thread(self._secrets.refresh)
            self._secrets.activate()
            run = partial(tool.serve if isinstance(tool, Served) else tool.run, call)
            # Edits wait for one another, and must not keep reads waiting too.
            async with nullcontext() if isinstance(tool, Edit) else self._read_slots:
                text = await with_permission(run, call.accepted.permitted, call.permit_read)
            return text, False
        except EmpryoError as error:
            needs_note = name == "edit" and not isinstance(error, Refused)
            return error.message + "\nNo operation of this batch was applied." * needs_note, True

    def _start(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
