"""Insert a definition among its siblings, or remove it, keeping their spacing."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from tree_sitter import Node

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode
from empryo.genome.edit.definitions.definition_editor import DefinitionEditor
from empryo.genome.edit.definitions.replace import as_group_member
from empryo.genome.edit.text.indentation import fit, with_line_ends
from empryo.genome.edit.text.separated_list import Separators
from empryo.genome.edit.text.statement_list import STATEMENT_END, blank_lines, whole_lines
from empryo.genome.edit.text.style import indent_at, indent_unit, starts_line
from empryo.genome.extract.definitions import Definition
from empryo.genome.syntax.nodes import TextEdit, parts

_GROUP_MARKS = (b",", b"and")
_CLOSERS = (b")", b"]")


def insert_sibling(editor: DefinitionEditor, code: bytes, *, after: bool) -> list[TextEdit]:
    source, family = editor.source, editor.syntax.family
    if editor.container().type in family.wrappers:
        code = as_group_member(editor, code)
        word = re.search(rb"^\s*(\w+)\b", code, re.MULTILINE)
        editor = replace(editor, whole_group=bool(word and decode(word[1]) in family.reserved))
    start, end = extent(editor)
    inline = not starts_line(source, start)
    separators = Separators.around(editor.own_statement(), start, (editor.separator,))
    is_bracketed = source.data.startswith((b"(", b"["), editor.container().start_byte)
    by_column = family.is_indented or (family.blocks == "aligned" and not is_bracketed)
    if inline and by_column and not editor.separator:
        raise editor.refusal("shares its line with other code")
    indent = indent_at(source, start)
    if inline and editor.container().parent:
        indent += indent_unit(editor.syntax)
    new = editor.terminated(fit(code, editor.syntax, indent, editor.frame))
    if not new.strip():
        raise BadInput("bad_code", "The code is empty. Give the definition to insert.")
    definitions = editor.definitions_in(new)[0]
    is_listed = (
        editor.is_listed(definitions[-1].statement) if definitions else bool(editor.separator)
    )
    if (is_listed or (is_bracketed and family.blocks == "aligned" and inline)) and (
        edits := _insert_in_line(editor, new, separators, after=after)
    ):
        return edits
    has_block = any(map(_is_block, definitions))
    gap = 0 if inline else _usual_gap(editor, has_block or _is_block(editor.definition))

    edits = []
    if editor.separator:
        if is_listed:
            new, comment = editor.split_comment(new)
            new = editor.unended(new)
            new += (editor.separator if separators.after or not after else b"") + comment
        if after and not separators.after:
            edits.append((end, end, editor.separator))
        end = separators.after.end_byte if separators.after else end

    # A function put between two lines that touch needs room on its far side too.
    earlier, later = _has_neighbours(editor, start, end)
    room = gap if has_block and (later if after else earlier) else 0
    if after:
        at = editor.end_of_line(end) or (source.line_end(end) if family.is_indented else end)
        is_hugged = source.data.startswith(_CLOSERS, end) or (
            editor.separator and source.data.startswith(b";", end)
        )
        at = end if is_hugged and not editor.split_comment(new)[1] else at
        lacking = max(room - blank_lines(source, source.line_of(at), +1), 0)
        text = b"\n" * (gap + 1) + new + b"\n" * lacking
        if at != source.line_end(at) and (not is_hugged or editor.split_comment(new)[1]):
            text += b"\n" + indent_at(source, start)
    elif inline:
        at, text = start, b"\n" + new + b"\n" + indent
    else:
        at = source.line_start(start)
        lacking = max(room - blank_lines(source, source.line_of(at), -1), 0)
        text = b"\n" * lacking + new + b"\n" * (gap + 1)
    return [*edits, (at, at, with_line_ends(text, source))]


def _insert_in_line(
    editor: DefinitionEditor, new: bytes, tokens: Separators, *, after: bool
) -> list[TextEdit]:
    """Insert into a list that is on one line, or whose lines begin with its separators."""
    source, token, (start, end) = editor.source, editor.separator, extent(editor)
    text = editor.unended(new.strip().removeprefix(token)).strip()
    if leading := tokens.leading(source):
        joint = b"\n%s%s " % (indent_at(source, leading.start_byte), token)
        end = editor.end_of_line(end) or end
    elif (
        (
            starts_line(source, start)
            and (not tokens.after or editor.end_of_line(tokens.after.end_byte) is not None)
        )
        or b"\n" in text
        or editor.split_comment(text)[1]
    ):
        return []
    else:
        joint = b" | " if token == b"|" else token + b" "
    at, text = (end, joint + text) if after else (start, text + joint)
    return [(at, at, with_line_ends(text, source))]


def remove_definition(editor: DefinitionEditor) -> TextEdit:
    own, family = editor.definition, editor.syntax.family
    if piece := _declarator(editor):
        return _remove_listed(editor, piece, *piece.byte_range, (b",",))
    editor.require_own_statement()
    if editor.is_grouped:
        return _remove_listed(editor, own.statement, own.start, own.end, _GROUP_MARKS)
    start, end = extent(editor)
    container = editor.container()
    is_only = all(start <= node.start_byte < end for node in parts(container))
    if is_only and container.type in family.fillers:
        filler = family.fillers[container.type]
        if filler is None:
            raise editor.refusal("is the last member of something that cannot be empty")
        return start, editor.end_of_line(end) or end, filler
    _require_no_implicit_repeat(editor)
    if editor.separator:
        return _remove_listed(editor, editor.own_statement(), start, end, (editor.separator,))
    return *_with_its_lines(editor, start, end), b""


def _declarator(editor: DefinitionEditor) -> Node | None:
    """Return the definition's own part of a statement such as `int a, *b`."""
    own = editor.definition
    if not editor.sharers or any(child.type == "=" for child in own.node.children):
        return None
    name, kind = own.name.start_byte, own.match.get("type", ())
    piece = next((child for child in own.node.children if child.end_byte > name), own.node)
    tokens, following = Separators.around(piece, piece.start_byte, (b",",)), piece.next_sibling
    is_last = following is None or following.type == ";" or following in kind
    return piece if tokens.after or (tokens.before and is_last) else None


def _require_no_implicit_repeat(editor: DefinitionEditor) -> None:
    """Refuse to remove the `A` of Go's `const (A = iota; B)`, whose expression `B` repeats."""
    own, container = editor.definition, editor.container()
    following = next((sibling for sibling in editor.siblings if sibling.start >= own.end), None)
    is_bare = following and following.node.text == following.name.text
    is_group = container.type in editor.syntax.family.wrappers and "value" in own.match
    if following and is_bare and is_group and following.statement.parent == container:
        raise editor.refusal(f"gives its value to {following.text}, which has none of its own")


def _remove_listed(
    editor: DefinitionEditor, member: Node, start: int, end: int, tokens: tuple[bytes, ...]
) -> TextEdit:
    """Return the edit that removes a member of a list, with one separator."""
    source, data = editor.source, editor.source.data
    before, after = separators = Separators.around(member, start, tokens)
    is_beside = before and source.line_of(before.start_byte) == source.line_of(start)
    if before and is_beside and (separators.leading(source) or not after):
        return *_with_its_lines(editor, before.start_byte, end), b""
    ends_line = before and after and editor.end_of_line(after.end_byte)
    if after and not (starts_line(source, start) or ends_line):
        # The next member moves up into its place, with the comments above that member.
        rest = (editor.syntax.masked if editor.is_grouped else data)[
            editor.end_of_line(after.end_byte) or after.end_byte :
        ]
        between = data[editor.end_of_line(end) or end : after.start_byte].lstrip()
        if between:
            raise editor.refusal("is followed by a comment that would be lost")
        return start, len(data) - len(rest.lstrip()), b""
    if after:
        return *_with_its_lines(editor, start, after.end_byte), b""
    if before is None:
        return *_with_its_lines(editor, start, end), b""
    # The last one takes the separator before it, and leaves any comment in between.
    between = data[before.end_byte : start].rstrip()
    if editor.end_of_line(end) is None or data.startswith(b";", end):
        edge = source.newline + indent_at(source, start) if between else b""
        return before.start_byte, end, between + edge
    first, last = _with_its_lines(editor, start, end)
    return before.start_byte, last, data[before.end_byte : first]


def _with_its_lines(editor: DefinitionEditor, start: int, end: int) -> tuple[int, int]:
    """Widen a range by the space that would be left over without it."""
    source = editor.source
    line_end = editor.end_of_line(end)
    if line_end is None or (editor.is_grouped and source.data.startswith(b";", end)):
        is_separator = source.data.startswith((b",", b";", b"|", b"and"), start)
        before = len(source.data[:start].rstrip())
        is_hugged = source.data.startswith(_CLOSERS, end)
        if is_hugged and not any(
            editor.syntax.end(node) == before for node in editor.syntax.comments.values()
        ):
            return before, end
        if is_separator and not starts_line(source, start):
            return before, end
        following = STATEMENT_END.match(source.data, end)
        return start, following.end() if following and not is_hugged else end
    if not starts_line(source, start):
        return len(source.data[:start].rstrip(b" \t")), end

    return whole_lines(source, start, line_end, *_has_neighbours(editor, start, line_end))


def extent(editor: DefinitionEditor) -> tuple[int, int]:
    """Return the range of a definition's statement, with its documentation and decorators."""
    statement, source = editor.own_statement(), editor.source
    start = min(editor.definition.start, statement.start_byte)
    if editor.is_grouped and starts_line(source, start):
        start = min(
            (node.start_byte for node in editor.syntax.comments_above(start)), default=start
        )
    after = statement.next_named_sibling
    is_variable = editor.syntax.family.is_indented and not editor.definition.body
    if after and after.type == "string" and is_variable:
        # The string on the next line documents a variable.
        is_attached = source.line_of(after.start_byte) == editor.symbol.end_line + 1
        statement = after if is_attached else statement
    end = editor.definition.end
    end -= len(editor.separator) * source.data.endswith(editor.separator, 0, end)
    return start, max(end, editor.syntax.code_end(statement))


def _is_block(definition: Definition) -> bool:
    """Return whether a definition is of a kind that is set off by blank lines."""
    inner, body = definition.inner, definition.body
    if body:
        return body.type != "object"
    is_long = inner and b"\n" in (inner.node.text or b"").rstrip()
    return bool(is_long) and definition.kind not in ("variable", "constant", "field")


def _has_neighbours(editor: DefinitionEditor, start: int, end: int) -> tuple[bool, bool]:
    """Return whether the container holds something before a range, and after it."""
    container = editor.container()
    # A container that is a statement too holds its own header and closing line.
    header = editor.source.line_end(container.start_byte)
    has_header = container.parent and container == editor.definition.scope.node
    inside = (c for c in container.named_children if not (has_header and c.start_byte < header))
    children = [child for child in inside if not child.type.startswith("end_")]
    return any(c.end_byte <= start for c in children), any(c.start_byte >= end for c in children)


def _usual_gap(editor: DefinitionEditor, around_block: bool) -> int:
    """Return the number of blank lines between such siblings, preferably next to this one."""
    source = editor.source
    gaps: Counter[int] = Counter()
    for above, below in pairwise(editor.siblings):
        blank = blank_lines(source, source.line_of(below.start), -1)
        adjacent = source.line_of(below.start) - source.line_of(above.end - 1) == blank + 1
        if adjacent and around_block == (_is_block(above) or _is_block(below)):
            gaps[blank] += len(editor.siblings) if editor.definition in (above, below) else 1
    if gaps:
        return gaps.most_common(1)[0][0]
    is_outermost = editor.syntax.family.is_indented and not editor.indent
    return (2 if is_outermost else 1) if around_block else 0
