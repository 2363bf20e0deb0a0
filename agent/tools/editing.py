"""Defines the tools that change the draft, ask for its verdict, or describe the operations.

Operations are described on demand, since the whole catalog would cost more than all the tools. A
verdict has enough detail to fix each error without reading.
"""

import os
import re
from dataclasses import replace
from typing import Any

from pydantic import Field

from empryo.agent.base.closed_files import named_path, refuse_secret
from empryo.agent.base.text import clipped
from empryo.agent.engine.advice import with_new_advice
from empryo.agent.engine.check_diff import Review, review
from empryo.agent.history.stale_lines import StaleLines
from empryo.agent.llm.messages import ToolSpec, sendable
from empryo.agent.permissions.readable import can_read
from empryo.agent.permissions.withholding.secrets import AROUND_THE_MARK
from empryo.agent.settings.permission_rule import Need
from empryo.agent.tools.context import ToolContext
from empryo.agent.tools.draft import Draft
from empryo.agent.tools.outputs import quoted
from empryo.agent.tools.tool import Arguments, Tool
from empryo.genome.base.errors import BadInput, BadOperation
from empryo.genome.base.plurals import listed
from empryo.genome.base.source import Source, decode
from empryo.genome.edit.changeset import Change, ChangeSet
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.edit.operation import Operation
from empryo.genome.edit.ops.catalog import CATALOG, GROUPS
from empryo.genome.gate.outcome import Outcome
from empryo.genome.index.genome import Genome

_AT_LINE = re.compile(r"(.+):([0-9]{1,9})")
_COMMON = {
    "replace": "a whole definition; doc and decorators stay unless `code` has its own",
    "set_body": "only the statements",
    "insert_before": "",
    "insert_after": "",
    "remove": "",
    "rename": "and every reference",
    "move": "to another file; imports follow",
    "add_parameter": "every call passes `argument`",
    "add_import": "",
    "replace_text": "in a `path` or a `target`, where `old` occurs once",
    "write_file": "",
    "delete_file": "",
}
"""The operations that every request describes, with a hint where the name is not enough."""
_COMMON_OPTIONS = ("path", "target", "argument", "names")
_REPLACEMENT = "\N{REPLACEMENT CHARACTER}"
_MAX_EXPLAINED = 8
_KNOWN_ARGUMENTS = ("op", "expect", "target")
_MAX_ERRORS = 20
_MAX_UNDECIDED = 80
_HOW_TO_DECIDE = (
    'Nothing was changed. Send the batch again, and give that operation `uses`: "all", "none", or '
    'the list of "path:line" to include.'
)


class Batch(Arguments):
    """The arguments of an `edit`, for the agent and for MCP clients alike."""

    ops: list[dict[str, Any]] = Field(min_length=1)

    @classmethod
    def spec(cls) -> ToolSpec:
        base = super().spec()
        lines = [base.description]
        fields: dict[str, object] = {"op": {"type": "string"}}
        for operation in map(CATALOG.__getitem__, _COMMON):
            schema = operation.model_json_schema()
            needed = schema.get("required", ())
            shown = (*needed, *_COMMON_OPTIONS)
            own = {key: field for key, field in schema["properties"].items() if key in shown}
            names = ", ".join(key if key in needed else f"{key}?" for key in own)
            lines.append(f"{operation.op}({names}) {_COMMON[operation.op]}".strip())
            fields |= {key: _type_of(field) for key, field in own.items()}
        lines.append(
            "`ops` has many more: signatures, types, members, extract, inline, move_file, rewrite."
        )
        items = {"type": "object", "properties": fields, "required": ["op"]}
        ops = {"type": "array", "items": items | {"additionalProperties": True}}
        properties = {**base.schema["properties"], "ops": ops}
        return ToolSpec(base.name, "\n".join(lines), {**base.schema, "properties": properties})

    def needs(self) -> list[Need]:
        return []  # Its files are known only once it is staged.

    async def staged(self, draft: Draft) -> ChangeSet:
        """Return the batch's changes. Raises `BadInput` for a batch that no model may apply."""
        ops = [{key: value for key, value in op.items() if value is not None} for op in self.ops]
        for op in ops:
            _refuse_secret_names(op, draft)
        await _refuse_moved_lines(ops, draft)
        try:
            changes = await draft.stage({"ops": ops})
        except BadOperation as error:
            # Text that was shown with a placeholder never matches the file.
            draft.secrets.refuse_marks_in(str(ops[error.index].get("old")), AROUND_THE_MARK)
            raise
        for path, change in changes.files.items():
            refuse_secret(path)
            _refuse_lost_bytes(path, change)
        draft.secrets.refuse_marks_in_changes(changes)
        return changes


class Edit(Batch, Tool):
    """Apply operations in order, all or none, and get the type checker's verdict. Each is an
    object with `op` and its arguments. `code` may have any indentation."""

    def has_side_effects(self) -> bool:
        return True

    async def run(self, context: ToolContext) -> str:
        changes = await self.staged(context)
        if await context.sync_with_editor(changes.files):
            changes = await self.staged(context)
        if changes.undecided:
            return describe_undecided(changes)
        if not changes:
            return "The batch changes nothing."
        await context.permit_changes(changes)
        outcome = await context.submit(changes)
        if outcome:
            #  The mentions that earlier batches left behind have already been reported.
            names = {renamed.old for renamed in changes.renames}
            latest = tuple(mention for mention in outcome.mentions if mention.name in names)
            return await describe(replace(outcome, mentions=latest), context)
        return "That reverted the refused changes. Nothing is waiting in the draft."


class Check(Tool):
    """Judge a refused draft again; with none, all changes since git's HEAD. `edit` checks too."""

    def has_side_effects(self) -> bool:
        return True

    def allowed_when_read_only(self, context: ToolContext) -> bool:
        return not context.refused

    async def run(self, context: ToolContext) -> str:
        if context.refused and (outcome := await context.submit(ChangeSet())):
            return await describe(outcome, context)
        if paths := context.unwritten_paths:
            return (
                f"No refused draft is waiting. The changes to {listed(paths, 10)} are not on "
                "disk, so the working tree was not checked."
            )
        return await describe_review(await review(context.engine), context)


class Discard(Tool):
    """Throw away a refused draft. What was accepted before stays."""

    def has_side_effects(self) -> bool:
        return True

    async def run(self, context: Draft) -> str:
        if paths := context.discard():
            return f"Discarded the refused changes to {listed(paths, 20)}."
        return "Nothing is waiting in the draft. To revert an accepted change, `edit` it."


def _type_of(field: dict[str, Any]) -> dict[str, Any]:
    first = field.get("anyOf", [field])[0]  # An optional argument is its type or null.
    return {key: first[key] for key in ("type", "items") if key in first}


def _refuse_secret_names(op: dict[str, Any], draft: Draft) -> None:
    """Refuse a closed file by name, also a link's own name, in place of a vague "not found"."""
    # Elsewhere `to` is a parameter or a module, such as `./config.env`.
    for key in ("path", "target", *(["to"] if op.get("op") == "move_file" else [])):
        if isinstance(name := op.get(key), str):
            path = name.partition(":")[0] if key == "target" else name
            # A bare `Cache.key` is a symbol, not a key file.
            if key != "target" or ":" in name or os.path.lexists(draft.project.root / path):
                named_path(draft.project, path)


async def _refuse_moved_lines(ops: list[dict[str, Any]], draft: Draft) -> None:
    if matches := [match for op in ops if (match := _AT_LINE.fullmatch(str(op.get("target"))))]:
        snapshot = (await draft.genome()).snapshot
        for match in matches:
            path = draft.project.relative(match[1])
            draft.stale_lines.check_line(path, snapshot.read(path), int(match[2]))


def _refuse_lost_bytes(path: str, change: Change) -> None:
    """Bytes that are not UTF-8 reach a model as U+FFFD, which must not be written over them."""
    before, after = (decode(data or b"") for data in (change.before, change.after))
    if after.count(_REPLACEMENT) > before.count(_REPLACEMENT) and sendable(before) != before:
        raise BadInput(
            "not_utf8",
            f"In {path}, {_REPLACEMENT} replaces a byte that is not UTF-8, and writing it would "
            "destroy that byte. Use `replace_text` on the text around it.",
        )


class Ops(Tool):
    """Look up `edit` operations by names or words. With no query, lists all their names."""

    query: str = ""

    async def run(self, context: Draft) -> str:
        words = re.findall(r"\w+", self.query.lower())
        if words and all(word in CATALOG for word in words):
            matches = [CATALOG[word] for word in dict.fromkeys(words)]
        else:
            scores = {operation: _relevance(operation, words) for operation in CATALOG.values()}
            matches = sorted(filter(scores.get, scores), key=lambda operation: -scores[operation])
        if not matches:
            return "\n".join(f"{title}: {_names(group)}" for title, group in GROUPS.items())
        others = matches[_MAX_EXPLAINED:]
        rest = [f"[Also, by name: {_names(others)}]"] if others else []
        return "\n".join([*map(_explain, matches[:_MAX_EXPLAINED]), *rest])


def _relevance(operation: type[Operation], words: list[str]) -> int:
    about = f"{operation.group} {operation.summary()}".lower()
    stems = (word.removesuffix("s") for word in words if len(word) > 2)
    return sum(3 * (stem in operation.op) + (stem in about) for stem in stems)


def _explain(operation: type[Operation]) -> str:
    meanings = operation.meanings().items()
    notes = (f"\n  {name}: {text}" for name, text in meanings if name not in _KNOWN_ARGUMENTS)
    arguments = operation.arguments(with_expect=False)  # `StaleLines` does that job.
    return f"{operation.op}({arguments}): {operation.summary()}{''.join(notes)}"


def _names(operations: list[type[Operation]]) -> str:
    return " ".join(operation.op for operation in operations)


async def describe(outcome: Outcome, draft: Draft) -> str:
    """Return the verdict on a batch, and what the model should do next."""
    lines = await findings(outcome, draft)
    return "\n".join([*lines, _next_step(outcome, kept=bool(draft.refused))])


def describe_undecided(changes: ChangeSet) -> str:
    """Return the places that the model must decide on. Such a batch never enters the draft."""
    places = changes.undecided
    lines, heading = [Outcome.of_undecided(changes).headline()], ""
    for place in places[:_MAX_UNDECIDED]:
        if heading != (reason := f"ops[{place.operation}]: {place.reason}"):
            lines.append(heading := reason)
        lines.append(f" {place.place}: {place.text}")
    if rest := places[_MAX_UNDECIDED:]:
        lines.append(f"[{len(rest)} more in {listed(sorted({place.path for place in rest}), 10)}]")
    return "\n".join([*lines, _HOW_TO_DECIDE])


async def describe_review(review: Review, draft: Draft, against: str = "HEAD") -> str:
    """Return the verdict on a git diff, and its blast radius."""
    outcome, radius = review.outcome, review.radius
    if not (outcome.changes or outcome.unchecked):
        return f"Nothing has changed since {against}, so there is nothing to check."
    lines = await findings(outcome, draft)
    lines.append(f"Changed since {against}: {listed(list(outcome.changes.files), 10)}")
    tests = f"; tests: {listed(radius.tests, 10)}" if radius.tests else ""
    return "\n".join([*lines, f"blast radius {radius.label}{tests}"])


async def findings(outcome: Outcome, draft: Draft) -> list[str]:
    """Return the verdict and its reasons. `draft` must show the text that was checked."""
    if outcome.verdict != "failed":
        outcome = with_new_advice(draft.project, outcome, "model")
    lines = [outcome.headline()]
    if not (outcome.new_errors or outcome.new_warnings or outcome.mentions):
        return lines + _remarks(outcome)
    genome = await draft.genome()
    if errors := outcome.new_errors:
        shown = _errors_to_show(outcome)
        lines += [_with_source(error, genome, draft.stale_lines) for error in shown]
        if rest := [error for error in errors if error not in shown]:
            where = listed(sorted({error.path for error in rest}), 10)
            lines.append(f"[{len(rest)} more in {where}: the next verdict lists them]")
    readable = replace(
        outcome,
        new_warnings=tuple(
            warning for warning in outcome.new_warnings if can_read(genome.snapshot, warning.path)
        ),
        mentions=tuple(
            mention for mention in outcome.mentions if can_read(genome.snapshot, mention.path)
        ),
    )
    return lines + _remarks(readable)


def _remarks(outcome: Outcome) -> list[str]:
    #  Notes on what was not checked can wait for the verdict that accepts the draft.
    notes = () if outcome.verdict == "failed" else outcome.notes
    text = replace(outcome, new_errors=(), notes=notes).explain(limit=8)
    return [clipped(line, 400) for line in text.split("\n")[1:]]


def _errors_to_show(outcome: Outcome) -> list[Diagnostic]:
    """Put syntax errors first: the errors in an unparsable file's users would hide the cause."""
    unparsed = [error for error in outcome.new_errors if error.code.endswith("syntax")]
    errors = unparsed or outcome.new_errors
    return sorted(errors, key=lambda error: error.path not in outcome.changes.files)[:_MAX_ERRORS]


def _with_source(error: Diagnostic, genome: Genome, stale_lines: StaleLines) -> str:
    if not can_read(genome.snapshot, error.path):
        return f"{error.path}: an error in a file that is closed to you"
    text = str(replace(error, message=clipped(error.message, 400)))
    if (data := genome.snapshot.read(error.path)) is None:
        return text
    symbols = genome.outline(error.path)
    enclosing = [symbol for symbol in symbols if symbol.line <= error.line <= symbol.end_line]
    owner = f" in {enclosing[-1].target}" if enclosing else ""
    return f"{text}\n {owner}: {quoted(Source(error.path, data), error.line, stale_lines)}"


def _next_step(outcome: Outcome, *, kept: bool) -> str:
    files = listed(list(outcome.changes.files), 10)
    if outcome.accepted:
        return f"Accepted: {files}"
    if not kept:
        return "Refused. Nothing was changed."
    step = "Fix the errors with `edit`"
    if outcome.verdict == "inconclusive":
        step = "Try `check` unless a note above names a step for the user"
    return f"Refused. Your changes to {files} wait in the draft. {step}, or `discard` the draft."
