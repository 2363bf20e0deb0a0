"""What every command shares: `--json`, `--cwd`, and the engine that they lead to."""

import json
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from empryo.agent.engine import Engine
from empryo.agent.surfaces.terminal import say
from empryo.genome.graph import Genome
from empryo.genome.index import Progress

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_QUIET_SECONDS = 0.5


@Parameter(name="*", group="Every command")
@dataclass(frozen=True, kw_only=True)
class Common:
    json: Annotated[bool, Parameter(help="Print one JSON object.")] = False
    cwd: Annotated[
        Path, Parameter(help="Work in the project around this folder.", show_default=False)
    ] = Path()

    def engine(self) -> Engine:
        engine = Engine(self.cwd)
        for warning in engine.warnings:
            say(sys.stderr, ("warning: ", "yellow"), warning)
        return engine

    def genome(self, engine: Engine | None = None) -> Genome:
        with _progress_bar() as progress:
            return (engine or self.engine()).genome(progress=progress)


DEFAULTS = Common()


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result))


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    """Shown only at a terminal, and only once the work turns out to be long."""
    began = time.monotonic()
    with ExitStack() as stack:

        @cache
        def bar() -> "Bar":
            from rich.console import Console
            from rich.progress import Progress as Bar

            shown = stack.enter_context(Bar(console=Console(stderr=True), transient=True))
            shown.add_task("")
            return shown

        def update(phase: str, done: int, total: int) -> None:
            if time.monotonic() - began > _QUIET_SECONDS:
                bar().update(bar().task_ids[0], description=phase, completed=done, total=total)

        yield update if sys.stderr.isatty() else None
