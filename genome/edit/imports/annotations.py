"""Keep Python from evaluating some annotations, without changing what the others mean.

def feed(goat: Goat): ...    ->    def feed(goat: "Goat"): ...
"""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from empryo.genome.edit.imports.model import ImportFile
from empryo.genome.syntax.nodes import FUNCTIONS, TextEdit, ancestors, enclosing, walk

_ANNOTATED = ("typed_parameter", "typed_default_parameter", "function_definition", "assignment")
_READS_AS_WRITTEN = re.compile(
    rb"__annotations__|get_annotations\(|\.(return_)?annotation\b|\bfields\((?s:.){0,400}?\.type\b"
)


def reads_raw_annotations(data: bytes) -> bool:
    """Return whether code takes annotations as they are, and so notices a string among them."""
    return bool(_READS_AS_WRITTEN.search(data))


def annotations_in(node: Node) -> Iterator[Node]:
    """Yield the annotations below `node` that Python evaluates unless the file defers them."""
    return filter(_is_evaluated, walk(node, stop=frozenset({"type"})))


def _is_evaluated(node: Node) -> bool:
    parent = node.parent
    if node.type != "type" or not parent or parent.type not in _ANNOTATED:
        return False
    scope = enclosing(node, FUNCTIONS | {"class_definition"})
    is_local = parent.type == "assignment" and scope and scope.type in FUNCTIONS
    return not is_local and node.named_children[0].type != "string"


def quoted(annotations: Iterable[Node]) -> Iterator[TextEdit]:
    """Yield the insertions that make a string of each annotation."""
    for node in annotations:
        text = node.text or b""
        short = (mark for mark in (b'"', b"'") if mark not in text and b"\n" not in text)
        mark = next(short, b"'''" if text.endswith(b'"') else b'"""')
        yield node.start_byte, node.start_byte, mark
        yield node.end_byte, node.end_byte, mark


def quoting_uses(file: ImportFile, names: Iterable[str]) -> list[TextEdit]:
    """Return the edits that quote the annotations which use names that only a checker has."""
    if not file.exports_everything or file.defers_annotations:
        return []
    uses = (use for name in names for use in file.variables.code_uses(name))
    nodes = (node for node in map(file.variables.node, uses) if node.type == "identifier")
    return list(
        quoted({outer for node in nodes for outer in ancestors(node) if _is_evaluated(outer)})
    )
