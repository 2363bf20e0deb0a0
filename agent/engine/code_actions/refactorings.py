"""Suggests extract, inline, move, and changes to a function's parameters.

The first three are tried by the code that would apply them.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import cast

from empryo.agent.engine.code_actions.suggestion import (
    Cursor,
    Ops,
    Question,
    Suggestion,
    address_of,
    excerpt,
)
from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.side_effects import effect_of, free_names, makes_object
from empryo.genome.analysis.signatures import (
    MARKERS,
    SPREADS,
    Signature,
    parse_parameter,
    signature_at,
)
from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode, encode
from empryo.genome.edit.checker import Checkers
from empryo.genome.edit.refactor.extract_function import Extraction
from empryo.genome.edit.refactor.extract_variable import extract_variable
from empryo.genome.edit.refactor.inline_function import Callee
from empryo.genome.edit.refactor.inline_variable import inline_local
from empryo.genome.edit.refactor.selection import select
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.tree import ParsedFile

logger = logging.getLogger(__name__)
_HELP = "Reorder or drop names, rename with `old as new`, add with `tax: int := what calls pass`."
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[-=]>|\s[<>]=?\s|.""", re.DOTALL)
_RENAME = re.compile(r"(\S+)\s+as\s+(\S+)")


def refactorings(cursor: Cursor) -> Iterator[Suggestion]:
    for suggest in (_function, _variable, _interface, _inline_local, _inline_symbol, _move):
        try:
            yield from suggest(cursor)
        except BadInput as error:
            logger.debug("No %s action here: %s", suggest.__name__, error.code)


def _function(cursor: Cursor) -> Iterator[Suggestion]:
    if selected := _selection(cursor):
        selection = select(cursor.code, cursor.bounds, *selected, statements=True)
        if selection.nodes[0].type != "identifier":
            name = _unused_name(cursor, "extracted")
            Extraction(cursor.genome, cursor.code, selection, name).edits({})
            yield _extraction(cursor, "function", name, *selected)


def _variable(cursor: Cursor) -> Iterator[Suggestion]:
    if selected := _selection(cursor):
        node = select(cursor.code, cursor.bounds, *selected, statements=False).nodes[0]
        if node.type != "identifier":
            name = _unused_name(cursor, "value")
            extract_variable(cursor.code, node, name)
            yield _extraction(cursor, "variable", name, *selected)


def _selection(cursor: Cursor) -> tuple[list[int], str] | None:
    """Return the selection as operations take it. Helix's bare cursor selects one character."""
    source = cursor.code.source
    text = source.data[cursor.start : cursor.end]
    if len(text.strip()) < 2:
        return None
    start = cursor.start + len(text) - len(text.lstrip())
    lines = [source.line_of(start), source.line_of(start + len(text.strip()) - 1)]
    return lines, decode(text.strip())


def _extraction(cursor: Cursor, what: str, name: str, lines: list[int], text: str) -> Suggestion:
    op = {"op": f"extract_{what}", **cursor.region, "lines": lines, "text": text}
    question = Question(f"Name of the new {what}", name, partial(_with_answer, op, "name"), False)
    return Suggestion.asking(f"Extract {what}", "extract", question)


def _interface(cursor: Cursor) -> Iterator[Suggestion]:
    symbol, code = cursor.definition, cursor.code
    if not (symbol and symbol.kind == "class" and code.table.types):
        return
    members = (
        member for member in cursor.genome.outline(cursor.path) if member.parent == symbol.qualified
    )
    if any(member.kind == "method" and member.name[0] not in "_#" for member in members):
        what = "interface" if code.table.interfaces else "protocol"
        op = {"op": "extract_interface", **address_of(cursor.genome, symbol)}
        name = _unused_name(cursor, f"{symbol.name}Like")
        question = Question(
            f"Name of the new {what}", name, partial(_with_answer, op, "name"), False
        )
        yield Suggestion.asking(f"Extract {what} from {symbol.name}", "extract", question)


def _inline_local(cursor: Cursor) -> Iterator[Suggestion]:
    use, code = cursor.variable, cursor.code
    if not (use and use.variable.is_local):
        return
    writes = [access for access in variables_of(code).of(use.variable) if access.writes]
    before = [access for access in writes if access.node.start_byte <= use.node.start_byte]
    for write in before[-1:]:
        name, line = use.variable.name, code.source.line_of(write.node.start_byte)
        #  The trial is thrown away. Inlining a local uses no checker.
        trial = Transaction(cursor.genome, cast(Checkers, None), 0)
        inline_local(trial, code, cursor.bounds, name, line)
        op = {"op": "inline_variable", **cursor.region, "name": name, "line": line}
        yield Suggestion(f"Inline variable {name}", "inline", [op])


def _inline_symbol(cursor: Cursor) -> Iterator[Suggestion]:
    genome, symbol = cursor.genome, cursor.named
    if symbol is None or symbol.kind not in ("function", "method", "variable", "constant"):
        return
    sites = list(genome.sites(symbol.path, symbol.qualified))
    uses = {site[3] for _, site in sites} - {"import"}
    if not uses or genome.overrides(symbol.path, symbol.qualified):
        return
    start = symbol.name_starts[-1]
    is_here = symbol == cursor.enclosing
    code = cursor.code if is_here else parse(excerpt(genome, symbol.path, start, start))
    if signature := signature_at(code, start):
        is_recursive = any(
            user == symbol.path and site[4] == symbol.address for user, site in sites
        )
        if uses != {"call"} or is_recursive or Callee(symbol, signature).returns_early:
            return
        what = "function"
    elif not symbol.parent and uses == {"value"} and _is_constant(code, start):
        what = "variable"
    else:
        return
    op = {"op": f"inline_{what}", **address_of(genome, symbol)}
    yield Suggestion(f"Inline {what} {symbol.qualified}", "inline", [op])


def _is_constant(code: ParsedFile, name_start: int) -> bool:
    assignment = code.node_at(name_start, name_start + 1).parent
    value = assignment and assignment.child_by_field_name(adapter_of(code).value_field)
    return bool(value) and not (
        value is None or effect_of(code, [value]) or makes_object(value) or free_names(code, value)
    )


def _move(cursor: Cursor) -> Iterator[Suggestion]:
    if (symbol := cursor.definition) and not symbol.parent:
        folder, _, file = cursor.path.rpartition("/")
        stem = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", symbol.name).lower()
        suffix = file[file.rfind(".") :]
        name = (stem if cursor.code.family.name == "python" else symbol.name) + suffix
        op = {"op": "move", **address_of(cursor.genome, symbol)}
        question = Question(
            f"Move {symbol.name} to which file, from the project's root?",
            f"{folder}/{name}".removeprefix("/"),
            partial(_with_answer, op, "path"),
        )
        yield Suggestion.asking(f"Move {symbol.name} to another file", "move", question)


def _with_answer(op: dict[str, object], field: str, answer: str) -> Ops:
    return [{**op, field: answer}]


def _unused_name(cursor: Cursor, stem: str) -> str:
    data = cursor.genome.snapshot.source(cursor.path).data
    names = (stem if number == 1 else f"{stem}{number}" for number in count(1))
    return next(name for name in names if not re.search(rb"%s\b" % re.escape(encode(name)), data))


def signature_changes(cursor: Cursor) -> Iterator[Suggestion]:
    symbol = cursor.definition
    is_special = symbol and re.fullmatch(r"(?=__).*__", symbol.name) and symbol.name != "__init__"
    if not symbol or symbol.kind in ("property", "class") or is_special:
        return
    with suppress(BadInput):
        if signature := signature_at(cursor.code, symbol.name_starts[-1]):
            address = address_of(cursor.genome, symbol)
            yield from _parameter_actions(cursor, symbol, signature, address)

            def changed(answer: str) -> Ops:
                parameters = parameters_from(signature, answer)
                return [{"op": "change_signature", **address, "parameters": parameters}]

            names = ", ".join(parameter.name for parameter in signature.parameters)
            question = Question(f"Parameters of {symbol.name}. {_HELP}", f"({names})", changed)
            yield Suggestion.asking(
                f"Change the signature of {symbol.qualified}", "rewrite", question
            )


def parameters_from(signature: Signature, answer: str) -> list[object]:
    """Parse the user's answer into the `parameters` of `change_signature`."""
    present = {parameter.name for parameter in signature.parameters}
    if answer.startswith("(") and answer.endswith(")"):
        answer = answer[1:-1]
    parameters: list[object] = []
    for entry in _entries(answer):
        code, _, argument = map(str.strip, entry.partition(":="))
        if entry in present:
            parameters.append(entry)
        elif renamed := _RENAME.fullmatch(entry):
            parameters.append({"was": renamed[1], "name": renamed[2]})
        else:
            name = parse_parameter(signature.file, encode(code))[1].name
            fields = {"was": name * (name in present), "code": code, "argument": argument}
            parameters.append({key: value for key, value in fields.items() if value})
    return parameters


def _entries(text: str) -> list[str]:
    entries, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[", "{", "<")) - (token in (")", "]", "}", ">"))
        if token == "," and depth <= 0:
            entries.append("")
        else:
            entries[-1] += token
    return [entry.strip() for entry in entries if entry.strip()]


def _parameter_actions(
    cursor: Cursor, symbol: Symbol, signature: Signature, address: dict[str, object]
) -> Iterator[Suggestion]:
    for parameter in signature.parameters:
        name, label, (start, end) = parameter.name, parameter.label, parameter.span
        is_plain = label and label.type == "identifier" and not parameter.is_property
        if is_plain and parameter.kind not in MARKERS and start <= cursor.start <= end:
            break
    else:
        return
    rename = {"op": "rename_parameter", **address, "name": name}
    question = Question(f"New name of {name}", name, lambda answer: [{**rename, "to": answer}])
    yield Suggestion.asking(f"Rename parameter {name}, in its calls too", "rewrite", question)
    genome, variables = cursor.genome, variables_of(cursor.code)
    declared = label and variables.at(label)
    uses = {site[3] for _, site in genome.sites(symbol.path, symbol.qualified)}
    is_free = uses <= {"call", "import"} and not genome.overrides(symbol.path, symbol.qualified)
    is_unused = declared and signature.body and len(variables.of(declared.variable)) == 1
    if is_unused and is_free and parameter.kind not in SPREADS and not signature.decorators:
        remove = {"op": "remove_parameter", **address, "name": name}
        yield Suggestion(f"Remove unused parameter {name}, and its arguments", "rewrite", [remove])
