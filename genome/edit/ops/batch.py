"""Validate a batch, and run its operations on a snapshot to get a change set."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from empryo.genome.analysis.getters import getters_of
from empryo.genome.base.errors import BadInput, BadOperation
from empryo.genome.base.limits import MAX_FILE_BYTES, MAX_TARGET
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Checkers
from empryo.genome.edit.formatting import Authorship, keep_formatted
from empryo.genome.edit.operation import Deciding, Operation
from empryo.genome.edit.ops.catalog import operation_named
from empryo.genome.edit.text.echoes import keep_echoes
from empryo.genome.edit.transaction import Transaction
from empryo.genome.edit.undecided import Decisions
from empryo.genome.index.genome import Genome
from empryo.genome.languages import language_of
from empryo.genome.query.targets import is_position

MAX_OPERATIONS = 1000
_MAX_PROBLEMS = 8
_WORDING = {
    "missing": "is missing",
    "extra_forbidden": "is not one of its arguments",
    "string_type": "must be a string",
    "int_type": "must be a whole number",
    "bool_type": "must be true or false",
    "list_type": "must be a list",
    "dict_type": "must be an object",
    "model_type": "must be an object",
    "too_short": "is empty",
    "string_too_short": "is empty",
}
_SHAPE = 'A batch is {"ops": [{"op": NAME, ...}, ...]}; `empryo ops` lists the operations.'
MAX_NESTING = 1000
MAX_ITEMS = 10_000
_SHORT = frozenset({"op", "target", "path", "to", "name", "module", "expect"})
_BRACKET = re.compile(r"[][(){}]")


async def apply_batch(
    genome: Genome, batch: object, checkers: Checkers, timeout: float, *, formats: bool = False
) -> ChangeSet:
    """Return what `batch` would change, with `formats` as the project formats it. Nothing is
    written."""
    transaction, authorship = Transaction(genome, checkers, timeout), Authorship()
    for index, operation in enumerate(parse_batch(batch)):
        with _blaming(index):
            uses = operation.uses if isinstance(operation, Deciding) else None
            transaction.decisions = Decisions(transaction.snapshot, index, uses)
            before = transaction.snapshot
            if is_position(str(getattr(operation, "target", ""))):
                # A position may be a use, and an outline has no links.
                await asyncio.to_thread(lambda: transaction.genome)
            with getters_of(lambda: transaction.genome):
                await operation.run(transaction)
            if isinstance(operation, Deciding):
                await asyncio.to_thread(keep_echoes, transaction, before)
            authorship.record(before, transaction.snapshot, is_verbatim=operation.is_verbatim)
            if undecided := transaction.decisions.undecided(transaction.snapshot):
                transaction.record(ChangeSet(undecided=undecided))
    if formats and not transaction.changes.undecided:
        await keep_formatted(transaction, authorship)
    return transaction.changes


def parse_batch(batch: object) -> list[Operation]:
    if not isinstance(batch, dict) or not isinstance(batch.get("ops"), list):
        raise BadInput("bad_batch", f"There is no list under `ops`. {_SHAPE}")
    for key in batch.keys() - {"ops"}:
        raise BadInput("bad_batch", f"A batch has no key `{key}`. {_SHAPE}")
    if not batch["ops"]:
        raise BadInput("bad_batch", f"The batch is empty. {_SHAPE}")
    if len(batch["ops"]) > MAX_OPERATIONS:
        raise BadInput("too_large", f"A batch holds at most {MAX_OPERATIONS} operations. Split it.")
    operations = []
    for index, fields in enumerate(batch["ops"]):
        with _blaming(index):
            operations.append(_operation(fields))
    return operations


def _operation(fields: object) -> Operation:
    if not isinstance(fields, dict) or not isinstance(name := fields.get("op"), str):
        raise BadInput("bad_batch", f"It has no `op`. {_SHAPE}")
    _require_bounded(fields)
    kind = operation_named(name)
    try:
        return kind.model_validate({key: value for key, value in fields.items() if key != "op"})
    except ValidationError as error:
        problems = "; ".join(map(_problem, error.errors()[:_MAX_PROBLEMS]))
        raise BadInput("bad_batch", f"{problems}. {name} takes {kind.arguments()}.") from error


def _problem(error: ErrorDetails) -> str:
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    wording = _WORDING.get(error["type"]) or re.sub(r"^\w+ should", "must", message)
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    return f"`{where[1:]}` {wording}" if where else wording


@contextmanager
def _blaming(index: int) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadOperation(error, index) from error


def _require_bounded(fields: Mapping[str, object]) -> None:
    """Refuse arguments so large that parsers and checkers would take minutes."""
    path = fields.get("path")
    is_data = fields["op"] in ("write_file", "replace_text") and isinstance(path, str)
    is_data = is_data and language_of(str(path)) is None
    pending = [(str(key), value) for key, value in fields.items()]
    for count, (key, value) in enumerate(pending):
        if count > MAX_ITEMS or len(key) > MAX_TARGET:
            raise _too_large("The arguments are", f"{MAX_ITEMS:,} items, each with a short key")
        if isinstance(value, list):
            pending += ((key, element) for element in value[: MAX_ITEMS + 1])
        elif isinstance(value, dict):
            pending += ((str(inner), element) for inner, element in value.items())
        elif isinstance(value, str) and (key in _SHORT or not is_data):
            _require_text(key, value)


def _require_text(key: str, text: str) -> None:
    limit = MAX_TARGET if key in _SHORT else MAX_FILE_BYTES
    if len(text) > limit:
        raise _too_large(f"`{key}` is", f"{limit:,} characters")
    depths = accumulate(1 if bracket in "([{" else -1 for bracket in _BRACKET.findall(text))
    if max(depths, default=0) > MAX_NESTING:
        raise _too_large(f"`{key}` is", f"{MAX_NESTING:,} brackets inside each other")


def _too_large(what: str, limit: str) -> BadInput:
    return BadInput("too_large", f"{what} past the limit of {limit}. Split the change.")
