"""Read what Python's statements say about values: unpacking, `isinstance`, and `__all__`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.syntax.tree import ParsedFile

Narrowing = tuple[int, int, Node]
"""The range in which a name is known to have a type, and that type."""


_ASSIGNMENT = re.compile(rb"\n[ \t]*+(?:for )?(\w++(?:, \w++)*+) (?:=|in) ")
_MAX_TESTS = 500
"""The most tests of one name that are read in a file, since each use of it passes them all."""
_PATTERNS = ("pattern_list", "tuple_pattern", "list_pattern")
_EXITS = ("return_statement", "raise_statement", "continue_statement", "break_statement")
_LISTS = ("list", "tuple", "set", "binary_operator", "parenthesized_expression", "list_splat")


def unpacked(target: Node) -> tuple[Node, bool, list[int]] | None:
    """Return the value that a name is unpacked from, whether it is looped over, and the places."""
    places: list[int] = []
    while (parent := target.parent) and parent.type in _PATTERNS:
        parts = [part for part in parent.named_children if not part.is_extra]
        if any(part.type == "list_splat_pattern" for part in parts):
            return None
        places.insert(0, parts.index(target))
        target = parent
    value = parent.child_by_field_name("right") if parent and places else None
    return (value, parent.type != "assignment", places) if value and parent else None


def narrowings(syntax: ParsedFile) -> dict[str, list[Narrowing]]:
    """Return, by name, where an `isinstance` test has passed."""
    found: dict[str, list[Narrowing]] = defaultdict(list)
    for call in syntax.nodes_at(rb"isinstance\(\w+,") if syntax.family.name == "python" else ():
        arguments = call.children[-1].named_children if call.type == "call" else []
        if len(arguments) != 2 or syntax.text(call.children[0]) != "isinstance":
            continue
        if len(found[syntax.text(arguments[0])]) > _MAX_TESTS:
            continue
        for start, end in _passed(call):
            stop = _until_assigned(syntax, syntax.bytes_of(arguments[0]), start, end)
            found[syntax.text(arguments[0])].append((start, stop, arguments[1]))
    return found


def _until_assigned(syntax: ParsedFile, name: bytes, start: int, end: int) -> int:
    """Return the end of the first line in a range that assigns `name`, or else the range's end."""
    source = syntax.source
    for line in _ASSIGNMENT.finditer(source.data, max(source.line_start(start) - 1, 0), end):
        if line.start(1) >= start and name in line[1].split(b", "):
            return min(end, source.line_end(line.end()))
    return end


def _passed(test: Node) -> Iterator[tuple[int, int]]:
    """Yield the ranges of code that run only if `test` is true."""
    holds = True
    while parent := test.parent:
        if parent.type == "not_operator":
            holds = not holds
        elif parent.type == "boolean_operator":
            if (parent.children[1].type == "and") != holds:
                return
            yield test.end_byte, parent.end_byte
        elif parent.type != "parenthesized_expression":
            break
        test = parent
    if parent is None or parent.parent is None:
        return
    body = parent.child_by_field_name("consequence")
    rest = parent.end_byte, parent.parent.end_byte
    if body and holds:
        yield body.byte_range
    elif body and parent.type == "if_statement" and body.named_child_count:
        yield (body.end_byte, rest[1] if body.named_children[-1].type in _EXITS else rest[0])
    elif parent.type == "assert_statement" and holds:
        yield rest
    elif parent.type == "conditional_expression" and parent.named_children[1] == test:
        yield parent.named_children[0 if holds else -1].byte_range


def _listings(syntax: ParsedFile) -> Iterator[Node]:
    """Yield what is assigned or added to `__all__`. A query would stop at every assignment."""
    for name in syntax.nodes_at(rb"__all__") if syntax.family.name == "python" else ():
        parent = name.parent
        if not parent or parent.children[0] != name or syntax.text(name) != "__all__":
            continue
        if parent.type in ("assignment", "augmented_assignment"):
            yield from parent.children_by_field_name("right")
        elif parent.type == "attribute" and parent.parent and parent.parent.type == "call":
            yield from parent.parent.children_by_field_name("arguments")


def public_names(syntax: ParsedFile) -> Iterator[Node | None]:
    """Yield each name in the file's list of exports, and `None` for each part that is computed."""
    yield from (match["public"][0] for match in syntax.matches("public"))
    pending = list(_listings(syntax))[::-1]
    while pending:
        node = pending.pop()
        if node.type in (*_LISTS, "expression_list", "argument_list"):
            pending += reversed(node.named_children)
        elif node.type == "string" and node.child_count == 3:
            yield node.children[1] if node.children[1].type == "string_content" else None
        elif not node.is_extra:
            yield None
            if node.type == "call" and syntax.text(node.children[0]) in ("sorted", "list", "tuple"):
                pending.append(node.children[-1])
