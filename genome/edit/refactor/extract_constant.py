"""Give an expression in a function or a class a name, in a new constant of its module.

def is_code(text):                              ->    CODE = re.compile("[A-Z]+")
    return re.compile("[A-Z]+").match(text)           def is_code(text):
                                                          return CODE.match(text)
"""

import re

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.side_effects import (
    Effect,
    effect_of,
    free_names,
    is_stable,
    makes_object,
    tie_to_function,
    uses_this,
)
from empryo.genome.analysis.variables import variables_of
from empryo.genome.edit.identifiers import require_identifier, require_unused
from empryo.genome.edit.refactor.extract_function.codegen import InsertionPoint, insert
from empryo.genome.edit.refactor.selection import require_detachable, with_brackets
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.precedence import fit_expression, standalone
from empryo.genome.edit.text.style import terminator
from empryo.genome.edit.transaction import Transaction, encoded_for
from empryo.genome.syntax.nodes import FUNCTIONS, has_token, parts, walk
from empryo.genome.syntax.tree import ParsedFile

_IMMUTABLE = re.compile(
    rb"(^|\.)(compile|frozenset|tuple|range|Decimal|Fraction|timedelta|date|(Pure)?Path|freeze)$"
)
_SUSPENDS = ("await", "await_expression", "named_expression")


def extract_constant(transaction: Transaction, file: ParsedFile, node: Node, name: str) -> None:
    require_identifier(file.family, name)
    require_detachable(file, node)
    require_unused(file, name, file.root)
    site, value = with_brackets(file, node)
    statement = file.top_statement(node.start_byte)
    _require_known_early(file, value, statement)
    if _may_differ(file, site, value):
        why = "This would be computed once, when its module loads, and then be shared."
        transaction.decisions.confirm(file.source.path, file.source.line_of(node.start_byte), why)
    editor, written = FileEditor(file), encoded_for(file.source, name)
    editor.put(*site.byte_range, fit_expression(file, site, written))
    text = standalone(file, value, file.bytes_of(value), b"")
    line = b"%s%s = %s%s" % (adapter_of(file).declaration(), written, text, terminator(file))
    insert(editor, InsertionPoint("function", statement), line)
    transaction.splice(file.source, editor.edits)


def _require_known_early(file: ParsedFile, value: Node, statement: Node) -> None:
    """Refuse an expression that has no value yet before a top-level statement."""
    for node in walk(value, stop=FUNCTIONS):
        is_tied = node.type in _SUSPENDS or tie_to_function(file, node)
        if is_tied or adapter_of(file).is_private(node) or node in uses_this(value):
            raise file.refusal(node, "this only has a value where it stands.")
    for use in free_names(file, value):
        writes = [other.node for other in variables_of(file).of(use.variable) if other.writes]
        is_late = any(node.start_byte >= statement.start_byte for node in writes)
        if use.variable.is_local or is_late or not is_stable(file, use.variable):
            raise file.refusal(use.node, f"{use.variable.name} is not yet known in the module.")


def _may_differ(file: ParsedFile, site: Node, value: Node) -> bool:
    """Return whether one value could act differently from a new one each time."""
    parent = site.parent or site
    if value.type == "regex":
        return bool(re.search(rb"/\w*[gy]\w*$", file.bytes_of(value)))
    if value.type in ("call", "call_expression") and _IMMUTABLE.search(
        value.children[0].text or b""
    ):
        return effect_of(file, parts(value)[1:]) == Effect.ACTS
    is_only_read = has_token(parent, "in", "not in", "of") and parts(parent)[0] != site
    is_object = makes_object(value) and value.type not in FUNCTIONS and not is_only_read
    return is_object or effect_of(file, [value]) == Effect.ACTS
