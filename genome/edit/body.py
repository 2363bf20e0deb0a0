"""Replace the statements of a definition."""

import re

from tree_sitter import Node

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

_BLANK_LINE = re.compile(rb"[ \t]*(?:\r\n|\n|\r(?!\n))[ \t]*[\r\n]")


def replace_body(place: Place, code: bytes) -> Splice:
    body, source, family = place.definition.body, place.source, place.syntax.family
    if body is None:
        raise BadInput("not_applicable", f"{place.symbol.target} has no body. Use replace.")
    _refuse_whole_definition(place, code)
    outer = indent_at(source, place.definition.name.start_byte)
    is_block = not family.braces or source.data.startswith(b"{", body.start_byte)
    indent = outer + indent_unit(place.syntax)
    for first in body.named_children[:1] if is_block else ():
        indent = (
            indent_at(source, first.start_byte) if starts_line(source, first.start_byte) else indent
        )
    new = fit(code, place.syntax, indent, family.frames.get(body.type, NO_FRAME))
    if not family.braces:
        return _indented(place, body, new, indent)
    block = b"{\n%s\n%s}" % (new, outer) if new.strip() else b"{}"
    start, before = body.start_byte, body.prev_sibling
    if not is_block and before and not before.is_extra:
        # An arrow function's expression may stand on the next line; its block does not.
        start, block = before.end_byte, b" " + block
    return start, body.end_byte, with_line_ends(block, source)


def _refuse_whole_definition(place: Place, code: bytes) -> None:
    found, _ = place.definitions_in(place.fitted(code))
    own = place.definition
    if (
        len(found) == 1
        and found[0].body
        and (found[0].text, found[0].node.type) == (own.text, own.node.type)
    ):
        raise BadInput(
            "bad_code",
            f"The code is a whole definition of {own.text}, which would end up inside itself. "
            "Give only its statements, or use replace.",
        )


def _indented(place: Place, body: Node, new: bytes, indent: bytes) -> Splice:
    if body.type != "block":
        raise place.unsupported("is a lambda, which holds no statements")
    source = place.source
    colon = next(child for child in reversed(place.definition.node.children) if child.type == ":")
    start = place.end_of_line(colon.end_byte) or colon.end_byte
    end = place.end_of_line(place.syntax.end(body)) or place.syntax.end(body)
    doc = docstring(body)
    if doc and not docstring(parse_fragment(new, place.syntax.language).root):
        if starts_line(source, doc.start_byte):
            start = place.end_of_line(doc.end_byte) or doc.end_byte
            lead = b"\n\n" if _BLANK_LINE.match(source.data, start, end) else b"\n"
            return start, end, with_line_ends(lead + new if new.strip() else b"", source)
        new = (indent + source.data[doc.start_byte : doc.end_byte] + b"\n" + new).rstrip()
    return start, end, with_line_ends(b"\n" + (new if new.strip() else indent + b"pass"), source)
