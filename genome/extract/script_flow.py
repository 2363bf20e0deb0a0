"""Find where `instanceof` shows a JavaScript variable to have a class."""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.syntax.nodes import Span
from empryo.genome.syntax.tree import ParsedFile

_BRANCHING = ("if_statement", "ternary_expression")


def instance_tests(syntax: ParsedFile) -> dict[str, list[tuple[int, int, Node]]]:
    """Return, for each variable, the ranges in which a test holds, each with the class."""
    tests = defaultdict(list)
    for match in syntax.matches("tested"):
        variable = match["tested"][0]
        for span in _guarded_by(variable.parent or variable):
            tests[syntax.text(variable)].append((*span, match["type"][0]))
    return dict(tests)


def _guarded_by(test: Node) -> Iterator[Span]:
    """Yield the code that runs only if `test` is true."""
    holds = True
    while parent := test.parent:
        operator = parent.child_by_field_name("operator")
        if operator and operator.type == "!":
            holds = not holds
        elif operator and operator.type == ("&&" if holds else "||"):
            yield test.end_byte, parent.end_byte
        elif parent.type != "parenthesized_expression":
            break
        test = parent
    if parent is None:
        return
    is_condition = parent.type in _BRANCHING and parent.child_by_field_name("condition") == test
    if is_condition and (branch := parent.child_by_field_name("consequence")):
        # What follows a negated test is taken to be after a `return` or a `throw`.
        rest = (parent.parent or parent) if parent.type == "if_statement" else parent
        yield branch.byte_range if holds else (branch.end_byte, rest.end_byte)
