"""Put a definition among its siblings, or take it out, spaced as they are."""

import re
from collections import Counter
from itertools import pairwise

from empryo.genome.edit.layout import fit, indent_at, indent_unit, starts_line, with_line_ends
from empryo.genome.edit.place import Place
from empryo.genome.edit.staging import Splice
from empryo.genome.errors import BadInput
from empryo.genome.extract.definitions import Definition
from empryo.genome.source import Source

_COMMA_LISTS = ("object", "enum_body")


def insert_sibling(place: Place, code: bytes, *, after: bool) -> list[Splice]:
    source, braces = place.source, place.syntax.family.braces
    start, end = _extent(place)
    inline = not starts_line(source, start)
    if inline and not braces:
        raise place.unsupported("shares its line with other code")
    indent = indent_at(source, start)
    if inline and place.container().parent:
        indent += indent_unit(place.syntax)
    new = fit(code, place.syntax, indent, place.frame)
    if not new.strip():
        raise BadInput("bad_code", "The code is empty. Give the definition to insert.")
    is_block = any(map(_is_block, place.definitions_in(new)[0]))
    gap = 0 if inline else _usual_gap(place, is_block or _is_block(place.definition))

    splices: list[Splice] = []
    has_comma = source.data.startswith(b",", end)
    if has_comma or place.container().type in _COMMA_LISTS:
        new, comment = place.split_comment(new)
        new = new.removesuffix(b",") + (b"," if has_comma or not after else b"") + comment
        if after and not has_comma:
            splices.append((end, end, b","))
        end += has_comma

    # A function put between two lines that touch needs room on its far side too.
    earlier, later = _has_neighbours(place, start, end)
    room = gap if is_block and (later if after else earlier) else 0
    if after:
        at = place.end_of_line(end) or (end if braces else source.line_end(end))
        text = b"\n" * (gap + 1) + new + b"\n" * max(room - _blank_lines(source, at, +1), 0)
        text += b"" if at == source.line_end(at) else b"\n" + indent_at(source, start)
    elif inline:
        at, text = start, b"\n" + new + b"\n" + indent
    else:
        at = source.line_start(start)
        text = b"\n" * max(room - _blank_lines(source, at, -1), 0) + new + b"\n" * (gap + 1)
    return [*splices, (at, at, with_line_ends(text, source))]


def remove_definition(place: Place) -> Splice:
    place.require_own_statement()
    source, node = place.source, place.definition.statement
    if place.is_grouped:
        peers = [each for each in (node.parent or node).named_children if each.type == node.type]
        at = peers.index(node)
        if at + 1 < len(peers):
            return node.start_byte, peers[at + 1].start_byte, b""
        return peers[at - 1].end_byte, node.end_byte, b""

    start, end = _extent(place)
    end += source.data.startswith(b",", end)
    container = place.container()
    others = (each for each in container.named_children if each.type != "comment")
    if container.type == "block" and all(start <= each.start_byte < end for each in others):
        return start, place.end_of_line(end) or end, b"pass"
    line_end = place.end_of_line(end)
    if line_end is None:
        following = re.compile(rb"[ \t]*;?[ \t]*").match(source.data, end)
        return start, following.end() if following else end, b""
    if not starts_line(source, start):
        return len(source.data[:start].rstrip(b" \t")), end, b""

    first, last = source.line_of(start), source.line_of(line_end)
    above, below = _blank_lines(source, start, -1), _blank_lines(source, line_end, +1)
    earlier, later = _has_neighbours(place, start, line_end)
    if not later or (earlier and above <= below):
        first -= above
    else:
        last += below
    starts = source.line_starts
    if last < len(starts):
        return starts[first - 1], starts[last], b""
    # The file had no final line ending, and does not gain one.
    return source.line_end(starts[first - 2]) if first > 1 else starts[0], len(source.data), b""


def _extent(place: Place) -> tuple[int, int]:
    statement = place.statement()
    start = min(place.definition.start, statement.start_byte)
    if place.is_grouped and starts_line(place.source, start):
        start = min((node.start_byte for node in place.syntax.comments_above(start)), default=start)
    after = statement.next_named_sibling
    if (
        after
        and after.type == "string"
        and not place.syntax.family.braces
        and not place.definition.body
    ):
        # The string on the next line documents a variable.
        is_attached = place.source.line_of(after.start_byte) == place.symbol.end_line + 1
        statement = after if is_attached else statement
    return start, max(place.definition.end, place.syntax.end(statement))


def _has_neighbours(place: Place, start: int, end: int) -> tuple[bool, bool]:
    children = place.container().named_children
    return any(c.end_byte <= start for c in children), any(c.start_byte >= end for c in children)


def _is_block(definition: Definition) -> bool:
    return definition.body is not None and definition.body.type != "object"


def _blank_lines(source: Source, offset: int, direction: int) -> int:
    """How many stand directly above (-1) or below (+1) the line at `offset`."""
    line, count = source.line_of(offset) + direction, 0
    while 1 <= line < len(source.line_starts) and not source.line(line).strip():
        line, count = line + direction, count + 1
    return count


def _usual_gap(place: Place, around_block: bool) -> int:
    """The blank lines between siblings of this sort: next to the target, else elsewhere."""
    source = place.source
    gaps: Counter[int] = Counter()
    for one, other in pairwise(place.siblings):
        blank = _blank_lines(source, other.start, -1)
        adjacent = source.line_of(other.start) - source.line_of(one.end - 1) == blank + 1
        if adjacent and around_block == (_is_block(one) or _is_block(other)):
            gaps[blank] += len(place.siblings) if place.definition in (one, other) else 1
    if gaps:
        return gaps.most_common(1)[0][0]
    is_outermost = not place.syntax.family.braces and not place.symbol.parent
    return (2 if is_outermost else 1) if around_block else 0
