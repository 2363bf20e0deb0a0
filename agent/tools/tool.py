"""The shape of a tool, and of what it works on."""

from __future__ import annotations

import asyncio
import json
from abc import abstractmethod
from collections.abc import Mapping
from inspect import cleandoc
from typing import TYPE_CHECKING, Any, Protocol, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from empryo.agent.guard import Guard
from empryo.agent.llm.messages import ToolSpec
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.outcome import Outcome
from empryo.genome.errors import BadInput
from empryo.genome.project import Project

if TYPE_CHECKING:
    from empryo.genome.graph import Genome


class Workspace(Protocol):
    """The agent's `Draft` is one. One that keeps no draft leaves `refused` empty."""

    project: Project
    guard: Guard
    refused: ChangeSet

    async def genome(self) -> Genome: ...

    async def stage(self, batch: object) -> ChangeSet: ...

    async def submit(self, changes: ChangeSet) -> Outcome | None: ...

    def discard(self) -> list[str]: ...


class Tool(BaseModel):
    """A subclass's name and docstring are what the model sees."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @abstractmethod
    async def run(self, workspace: Workspace) -> str:
        """Raises `BadInput` for the model to correct."""

    @classmethod
    def spec(cls) -> ToolSpec:
        schema = cls.model_json_schema()
        properties = {
            name: {key: field[key] for key in ("type", "description") if key in field}
            for name, field in schema["properties"].items()
        }
        return ToolSpec(
            cls.__name__.lower(),
            cleandoc(cls.__doc__ or "").replace("\n", " "),
            {"type": "object", "properties": properties, "required": schema.get("required", [])},
        )

    @classmethod
    def parse(cls, arguments: Mapping[str, Any] | str) -> Self:
        if isinstance(arguments, str):
            problem = "The arguments are not one JSON object"
        else:
            try:
                # Models often send null for an argument that they mean to leave out.
                return cls.model_validate({k: v for k, v in arguments.items() if v is not None})
            except ValidationError as error:
                found = error.errors()[:5]
                problem = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in found)
        takes = json.dumps(cls.spec().schema["properties"], separators=(",", ":"))
        raise BadInput("bad_arguments", f"{problem}. Call it again; it takes {takes}")


class Question(Tool):
    """A tool that only reads, and does so off the event loop."""

    async def run(self, workspace: Workspace) -> str:
        return await asyncio.to_thread(self.answer, await workspace.genome(), workspace)

    @abstractmethod
    def answer(self, genome: Genome, workspace: Workspace) -> str: ...
