"""Replace a definition, or its body."""

import re
from typing import NamedTuple

from empryo.genome.edit.layout import (
    NO_FRAME,
    docstring,
    fit,
    indent_at,
    indent_unit,
    parse_fragment,
    starts_line,
    with_line_ends,
)
from empryo.genome.edit.place import Place
from empryo.genome.edit.staging import Splice
from empryo.genome.errors import BadInput
from empryo.genome.extract.definitions import Definition

_GAP = re.compile(rb"(?:\s+|#[^\r\n]*)*")
_BRACED_GAP = re.compile(rb"(?:\s+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_EXPORT = re.compile(rb"export\s+(?:default\s+)?")
_DECLARE = re.compile(rb"declare\s+(?=\w)")
_KEYWORD = re.compile(rb"(?:const|let|var)\s+")
_TERMINATED = ("lexical_declaration", "variable_declaration", "type_alias_declaration")


class _Prefix(NamedTuple):
    """Where each kind of thing before a definition begins. Each ends where the next begins."""

    comments: int
    decorators: int
    export: int
    declare: int
    core: int


def _prefix(data: bytes, start: int, decorators: list[tuple[int, int]], braces: bool) -> _Prefix:
    def skip(pattern: re.Pattern[bytes], offset: int) -> int:
        found = pattern.match(data, offset)
        return found.end() if found else offset

    def skip_decorators(offset: int) -> int:
        for first, end in decorators:
            offset = skip(gap, end) if first == offset else offset
        return offset

    gap = _BRACED_GAP if braces else _GAP
    after_comments = skip(gap, start)
    export = skip_decorators(after_comments)
    declare = skip_decorators(skip(_EXPORT, export))
    return _Prefix(start, after_comments, export, declare, skip(_DECLARE, declare))


def _prefix_of(data: bytes, definition: Definition, shift: int, braces: bool) -> _Prefix:
    """Of the implementation, where there are overloads."""
    spans = [(node.start_byte - shift, node.end_byte - shift) for node in definition.decorators]
    parts = (*definition.comments, *definition.decorators, definition.statement)
    return _prefix(data, min(part.start_byte for part in parts) - shift, spans, braces)


def replace_definition(place: Place, code: bytes) -> Splice:
    place.require_own_statement()
    old, data, braces = place.definition, place.source.data, place.syntax.family.braces
    new = place.fitted(code).lstrip()
    if not new:
        raise BadInput("bad_code", "The code is empty. Use remove to take a definition out.")
    if place.is_grouped:
        new = re.sub(rb"\A(?:export\s+)?(?:const|let|var)\s+|;\Z", b"", new)
        return old.start, old.end, with_line_ends(new, place.source)

    was = _prefix_of(data, old, 0, braces)
    keyword = _KEYWORD.match(data, was.core)
    if keyword and re.match(rb"[\w$]+\s*[:=]", new):
        new = keyword[0] + new
    found, shift = place.definitions_in(place.indent + new)
    shift += len(place.indent)
    namesakes = (each for each in found if each.qualified.rpartition(".")[2] == place.symbol.name)
    main = next(namesakes, found[0] if found else None)
    now = _prefix_of(new, main, shift, braces) if main else _prefix(new, 0, [], braces)

    if main and data[: old.end].endswith(b";") and _needs_terminator(main, new, shift):
        new = new[: main.end - shift] + b";" + new[main.end - shift :]
    elif place.container().type in ("object", "enum_body") or data.startswith(b",", old.end):
        new = new.removesuffix(b",")

    # From the last kind to the first, so that the offsets before it hold.
    for kind in (3, 2, 1):
        brings = now[kind] != now[kind + 1] or (kind == 1 and new.startswith(b"@", now[kind]))
        if not brings:
            new = new[: now[kind]] + data[was[kind] : was[kind + 1]] + new[now[kind] :]
    lead = _prefix_of(data, old.overloads[0], 0, braces) if old.overloads else was
    at = main.start - shift if main else 0
    comments = data[lead.comments : lead.decorators]
    brought = new[at : _prefix(new, at, [], braces).decorators]
    if not brought or (comments.startswith(b"/**") and b"/**" not in brought):
        at += len(brought)
        new = new[:at] + comments + new[at:]
    return old.start, old.end, with_line_ends(new, place.source)


def _needs_terminator(main: Definition, code: bytes, shift: int) -> bool:
    holder = main.node.parent if main.node.type == "variable_declarator" else main.node
    has_no_block = holder and (
        holder.type in _TERMINATED or holder.type.endswith(("_signature", "field_definition"))
    )
    return bool(has_no_block) and not code[: main.end - shift].endswith(b";")


def replace_body(place: Place, code: bytes) -> Splice:
    body, source = place.definition.body, place.source
    if body is None:
        raise BadInput("not_applicable", f"{place.symbol.target} has no body. Use replace.")
    outer = indent_at(source, place.definition.name.start_byte)
    first = next(iter(body.named_children), None)
    is_block = not place.syntax.family.braces or source.data.startswith(b"{", body.start_byte)
    own_line = first and is_block and starts_line(source, first.start_byte)
    indent = (
        indent_at(source, first.start_byte)
        if first and own_line
        else outer + indent_unit(place.syntax)
    )
    new = fit(code, place.syntax, indent, place.syntax.family.frames.get(body.type, NO_FRAME))
    if place.syntax.family.braces:
        block = b"{\n%s\n%s}" % (new, outer) if new.strip() else b"{}"
        # An arrow function's expression may stand on the next line; its block does not.
        start = body.start_byte if is_block else len(source.data[: body.start_byte].rstrip())
        return start, body.end_byte, with_line_ends(block if is_block else b" " + block, source)
    if body.type != "block":
        raise place.unsupported("is a lambda, which holds no statements")

    colon = next(child for child in reversed(place.definition.node.children) if child.type == ":")
    start = place.end_of_line(colon.end_byte) or colon.end_byte
    end = place.end_of_line(place.syntax.end(body)) or place.syntax.end(body)
    doc = docstring(body)
    if doc and not docstring(parse_fragment(new, place.syntax.language).root):
        if own_line:
            start = place.end_of_line(doc.end_byte) or doc.end_byte
            spaced = re.match(rb"[ \t]*(\r\n|\n|\r)[ \t]*(\r\n|\n|\r)", source.data[start:end])
            lead = b"\n\n" if spaced else b"\n"
            return start, end, with_line_ends(lead + new if new.strip() else b"", source)
        new = (indent + source.data[doc.start_byte : doc.end_byte] + b"\n" + new).rstrip()
    return start, end, with_line_ends(b"\n" + (new if new.strip() else indent + b"pass"), source)
