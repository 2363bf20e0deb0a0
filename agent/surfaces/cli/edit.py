"""`edit`, `grep`, `undo` and `ops`: the commands that change a project through the gate."""

import json
import sys
from collections import Counter
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from empryo.agent.engine.advice import with_new_advice
from empryo.agent.surfaces.cli.invocation import Invocation, print_json, run_and_close
from empryo.agent.surfaces.terminal import echo, print_edit
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import counted

if TYPE_CHECKING:
    from empryo.genome.edit.operation import Operation
    from empryo.genome.gate.outcome import Outcome


MAX_BATCH_BYTES = 50_000_000
_WIDTH = 88


def edit(invocation: Invocation, file: str, dry_run: bool, strict: bool, force: bool) -> int:
    return apply_batch(invocation, _read_batch(file), dry_run=dry_run, strict=strict, force=force)


def apply_batch(
    invocation: Invocation, batch: object, *, dry_run: bool, strict: bool, force: bool
) -> int:
    from empryo.agent.surfaces.cli.checklist import choose_uses
    from empryo.agent.surfaces.cli.confirm import terminal_prompt
    from empryo.genome.edit.undecided import settled

    engine = invocation.engine()
    genome = invocation.genome(engine)

    async def apply() -> "Outcome":
        editing = engine.editing
        outcome = await editing.apply(batch, dry_run=dry_run, strict=strict, force=force)
        places = outcome.changes.undecided
        if outcome.accepted or not (places and terminal_prompt()):
            return outcome
        if (included := await choose_uses(places)) is None:
            return outcome
        # The answer's line numbers are those of this genome, whatever was saved meanwhile.
        changes = await editing.stage(genome, settled(batch, places, included))
        return await editing.apply(changes, dry_run=dry_run, strict=strict)

    outcome = run_and_close(engine, apply)
    if invocation.json:
        print_json(outcome.to_json())
    else:
        shown = with_new_advice(engine.project, outcome)
        print_edit(shown, outcome.changes.diff(), outcome.changes.files, sys.stdout)
    return outcome.exit_status


def undo(invocation: Invocation) -> None:
    engine = invocation.engine()
    files = run_and_close(engine, engine.editing.undo)
    if invocation.json:
        print_json({"files": files})
        return
    for path in files:
        echo(f"Restored {path}")


def ops(invocation: Invocation, name: str | None) -> None:
    from empryo.genome.edit.ops.catalog import CATALOG, GROUPS, operation_named

    operations = list(CATALOG.values()) if name is None else [operation_named(name)]
    if invocation.json:
        print_json({"ops": [operation.to_json() for operation in operations]})
    elif name is not None:
        _describe(operations[0])
    else:
        width = max(map(len, CATALOG))
        for group, members in GROUPS.items():
            echo((group, "bold"))
            for operation in members:
                arguments = operation.arguments(with_expect=False)
                echo(f"  {operation.op:{width}}  ", (arguments, "cyan"))
        echo((f"\n{len(CATALOG)} operations. `empryo ops NAME` explains one.", "dim"))


def _describe(operation: "type[Operation]") -> None:
    echo((operation.op, "bold"), (f"  {operation.arguments()}", "cyan"))
    echo(fill(operation.summary(), _WIDTH), "\n")
    meanings = operation.meanings()
    indent = " " * (max(map(len, meanings), default=0) + 4)
    for name, meaning in meanings.items():
        text = fill(meaning, _WIDTH, initial_indent=indent, subsequent_indent=indent)
        echo((f"  {name}".ljust(len(indent)), "cyan"), text.lstrip())
    echo("\n", fill(f"Languages: {', '.join(operation.languages())}", _WIDTH))


def _read_batch(file: str) -> object:
    name = "The input" if file == "-" else file
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            data = stream.read(MAX_BATCH_BYTES + 1)
        if len(data) > MAX_BATCH_BYTES:
            raise BadInput(
                "too_large", f"{name} is over {MAX_BATCH_BYTES // 10**6} MB. Split the batch."
            )
        return json.loads(data, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise BadInput(
            "no_batch", f"Cannot read {file}: {error.strerror}. Name a JSON file, or - for stdin."
        ) from error
    except (ValueError, RecursionError) as error:
        raise BadInput(
            "bad_batch", f'{name} is not JSON: {error}. Write {{"ops": [{{"op": NAME, ...}}]}}.'
        ) from error


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Refuse a repeated key, because JSON would silently drop part of the batch."""
    if len(fields := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise BadInput("bad_batch", f"An object has the key `{key[:80]}` twice. Keep one.")
    return fields


def grep(
    invocation: Invocation,
    pattern: str,
    language: str | None,
    path: str | None,
    rewrite: str | None,
    **gate: bool,
) -> int:
    from empryo.genome.query.patterns import search

    if rewrite is not None:
        fields = {"pattern": pattern, "template": rewrite, "language": language, "path": path}
        return apply_batch(invocation, {"ops": [{"op": "rewrite", **fields}]}, **gate)
    matches = list(search(invocation.genome(), pattern, language, path))
    if invocation.json:
        print_json({"matches": [match.to_json() for match in matches]})
        return 0
    for match in matches:
        first, *rest = match.text.splitlines() or [""]
        more = f" … {counted(len(rest), 'more line')}" if rest else ""
        echo((f"{match.source.path}:{match.line}", "cyan"), f"  {first}", (more, "dim"))
    if not matches:
        echo("Nothing matches.")
    return 0
