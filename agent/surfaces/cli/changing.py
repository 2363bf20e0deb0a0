"""Commands that change a project, through the gate."""

import json
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import Parameter

from empryo.agent.engine import Engine
from empryo.agent.surfaces.cli.invocation import DEFAULTS, Common, print_json
from empryo.agent.surfaces.terminal import print_outcome, say
from empryo.genome.errors import BadInput

MAX_BATCH_BYTES = 50_000_000

T = TypeVar("T")


def edit(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    dry_run: bool = False,
    strict: bool = False,
    force: bool = False,
    common: Common = DEFAULTS,
) -> int:
    """Apply a batch of operations, all or none, if it brings no new error.

    Parameters
    ----------
    file
        JSON, `{"ops": [{"op": "rename", "target": "total", "name": "sum"}]}`; `-` reads stdin.
    dry_run
        Give the diff and the verdict, and write nothing.
    strict
        Also refuse new warnings and unchecked files.
    force
        Apply it whatever the verdict.
    """
    batch = _read_batch(file)
    engine = common.engine()
    common.genome(engine)
    outcome = _finish(
        engine, lambda: engine.editing.apply(batch, dry_run=dry_run, strict=strict, force=force)
    )
    if common.json:
        print_json(outcome.to_json())
    else:
        print_outcome(outcome, sys.stdout)
    return outcome.exit_status


def undo(*, common: Common = DEFAULTS) -> None:
    """Take back the last applied batch, unless that would lose later changes."""
    engine = common.engine()
    files = _finish(engine, engine.editing.undo)
    if common.json:
        return print_json({"files": files})
    for path in files:
        say(sys.stdout, f"Restored {path}")
    return None


def ops(*, common: Common = DEFAULTS) -> None:
    """List the operations that a batch can hold."""
    from empryo.genome.edit.catalog import CATALOG

    if common.json:
        entries = [
            {
                "name": name,
                "summary": kind.summary(),
                "languages": kind.languages(),
                "schema": kind.batch_schema(),
            }
            for name, kind in CATALOG.items()
        ]
        return print_json({"ops": entries})
    for name, kind in CATALOG.items():
        say(
            sys.stdout, (name, "bold"), (f"  {kind.arguments()}", "cyan"), f"\n    {kind.summary()}"
        )
    return None


def run(
    prompt: str,
    /,
    *,
    model: str | None = None,
    max_steps: int = 50,
    timeout: float | None = None,
    events: bool = False,
    common: Common = DEFAULTS,
) -> int:
    """Let the agent carry out a request. Edits that the gate lets through apply without asking.

    Parameters
    ----------
    prompt
        What to do.
    model
        `PROVIDER/NAME`, such as `anthropic/claude-sonnet-5-5` or `ollama/qwen3`.
    max_steps
        Stop after this many requests to the model.
    timeout
        Stop after this many seconds.
    events
        Print each event as a line of JSON.
    """
    from empryo.agent.surfaces import headless

    return headless.run(
        common.engine(),
        prompt,
        model=model,
        max_steps=max_steps,
        timeout=timeout,
        as_json=common.json,
        events=events,
    )


def _finish(engine: Engine, work: Callable[[], Awaitable[T]]) -> T:
    import asyncio

    async def work_and_close() -> T:
        try:
            return await work()
        finally:
            await engine.close()

    return asyncio.run(work_and_close())


def _read_batch(file: str) -> object:
    name = "The input" if file == "-" else file
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            data = stream.read(MAX_BATCH_BYTES + 1)
        if len(data) > MAX_BATCH_BYTES:
            raise BadInput(
                "too_large", f"{name} is over {MAX_BATCH_BYTES // 10**6} MB. Split the batch."
            )
        return json.loads(data)
    except OSError as error:
        raise BadInput(
            "no_batch", f"Cannot read {file}: {error.strerror}. Name a JSON file, or - for stdin."
        ) from error
    except (ValueError, RecursionError) as error:
        raise BadInput(
            "bad_batch", f'{name} is not JSON: {error}. Write {{"ops": [{{"op": NAME, ...}}]}}.'
        ) from error
