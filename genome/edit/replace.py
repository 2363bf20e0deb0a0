"""Replace a whole definition, keeping what stands before it."""

import re
from typing import NamedTuple

from empryo.genome.edit.layout import with_line_ends
from empryo.genome.edit.place import Place
from empryo.genome.edit.staging import Splice
from empryo.genome.errors import BadInput
from empryo.genome.extract.definitions import Definition

_GAP = re.compile(rb"(?:\s+|#[^\r\n]*)*")
_BRACED_GAP = re.compile(rb"(?:\s+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_EXPORT = re.compile(rb"export\s+(?:default\s+)?")
_DECLARE = re.compile(rb"declare\s+(?=\w)")
_KEYWORD = re.compile(rb"(?:const|let|var)\s+")
_EXPORTS = re.compile(rb"(?:module\.)?exports\.[\w$]+\s*=\s*")
_TERMINATED = (
    "lexical_declaration",
    "variable_declaration",
    "type_alias_declaration",
    "assignment_expression",
)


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


def replace_definition(place: Place, code: bytes) -> list[Splice]:
    place.require_own_statement()
    old, source = place.definition, place.source
    new, comment = place.split_comment(place.fitted(code).lstrip())
    if not new:
        raise BadInput("bad_code", "The code is empty. Use remove to take a definition out.")
    if place.is_grouped:
        new = re.sub(rb"\A(?:export\s+)?(?:const|let|var)\s+|;\Z", b"", new)
    else:
        new = _with_what_stays(place, new)
    splices = [(old.start, old.end, with_line_ends(new, source))]
    if comment:
        # It goes at the end of the line, where it hides nothing, in place of the one there.
        end = source.line_end(old.end)
        start = old.end + source.data.startswith(b",", old.end)
        start = start if place.end_of_line(start) else end
        splices.append((start, end, with_line_ends(comment, source)))
    return splices


def _with_what_stays(place: Place, new: bytes) -> bytes:
    old, data, braces = place.definition, place.source.data, place.syntax.family.braces
    was = _prefix_of(data, old, 0, braces)
    keyword = _KEYWORD.match(data, was.core)
    if keyword and re.match(rb"[\w$]+\s*[:=]", new):
        new = keyword[0] + new
    elif (assigned := _EXPORTS.match(data, was.core)) and not _EXPORTS.search(new):
        at = _prefix(new, 0, [], braces).core
        new = new[:at] + assigned[0] + new[at:]
    found, shift = place.definitions_in(place.indent + new)
    shift += len(place.indent)
    main = next((each for each in found if each.text == old.text), None)
    if main is None and len(found) > 1 and was.decorators != was.core:
        raise BadInput(
            "bad_code",
            f"The code defines several names and not {old.text}, so its decorators or `export` "
            "have no clear place. Replace it with one definition, and insert the others.",
        )
    main = main or next(iter(found), None)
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
    # A comment that would head a file is no definition's, but here it is brought along.
    at = (
        main.start - shift
        if main and _prefix(new, 0, [], braces).decorators < main.start - shift
        else 0
    )
    comments = data[lead.comments : lead.decorators]
    brought = new[at : _prefix(new, at, [], braces).decorators]
    if not brought or (comments.startswith(b"/**") and b"/**" not in brought):
        at += len(brought)
        new = new[:at] + comments + new[at:]
    return new


def _needs_terminator(main: Definition, code: bytes, shift: int) -> bool:
    holder = main.node.parent if main.node.type == "variable_declarator" else main.node
    has_no_block = holder and (
        holder.type in _TERMINATED or holder.type.endswith(("_signature", "field_definition"))
    )
    return bool(has_no_block) and not code[: main.end - shift].endswith(b";")
