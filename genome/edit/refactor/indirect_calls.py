"""Find the argument lists that reach a function, or describe its calls, without calling it.

partial(scale, factor=2)
with patch("sizes.scale") as fake: ...; fake.assert_called_with(10, factor=2)
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.analysis.signatures import Signature
from empryo.genome.edit.refactor.arguments import Call, read_arguments
from empryo.genome.syntax.nodes import (
    CLASSES,
    FUNCTIONS,
    MEMBERS,
    ancestors,
    enclosing,
    parts,
    walk,
)
from empryo.genome.syntax.tree import ParsedFile

_CALLS = ("call", "call_expression")
_BINDS = re.compile(rb"(^|\.)partial(method)?$")
_FORWARDS = (
    re.compile(rb"(^|\.)(partial(method)?|to_thread)$|\.(submit|add_task|addCleanup|callback)$"),
    re.compile(rb"(^|\.)(raises|warns|assertRaises|assertWarns)$"),
    re.compile(rb"\.assert(Raises|Warns)(Regex|Message)$"),
)
"""The functions that call their first, second or third argument with those that follow it."""
_ASSERTS = re.compile(
    rb"assert_(called|awaited)(_once)?_with|assert_any_(call|await)"
    rb"|to(HaveBeen|Be)(Last|Nth)?Called(ExactlyOnce)?With"
)
_SEES_ARGUMENTS = re.compile(
    rb"(call|await)_args(_list)?|mock_calls|assert_has_(calls|awaits)|mock|mockImplementation(Once)?"
)
_MOCKS = re.compile(rb"(^|\.)(patch(\.object)?|setattr|spy|spyOn)$")
_WRAPS_A_MOCK = re.compile(rb"expect|(vi|jest)\.mocked")
_TAKES_ANYTHING = re.compile(
    rb"lambda \*\w*, \*\*\w*:|[\w.]*Mock\(|((vi|jest)\.fn\()?(async )?\(\) *=>"
    rb"|(vi|jest)\.fn\(\)(?!\s*\.mockImplementation)"
)


def forwarded_call(
    file: ParsedFile, callee: Node, signature: Signature, skipped: int
) -> Call | None:
    """Return the call that passes its other arguments on to `callee`, as `partial` does."""
    brackets = callee.parent
    call = brackets and brackets.parent
    if not (brackets and call and call.type == "call" and brackets.type == "argument_list"):
        return None
    head, position = file.bytes_of(call.children[0]), parts(brackets).index(callee)
    if not any(pattern.search(head) for pattern in _FORWARDS[position : position + 1]):
        return None
    skipped = position + 1 + (0 if head.endswith(b"partialmethod") else skipped)
    arguments, is_open = read_arguments(file, brackets), bool(_BINDS.search(head))
    return Call(file, call, brackets, arguments, signature, skipped, is_open=is_open)


def member_chain(node: Node) -> Iterator[Node]:
    """Yield the members that are taken from a mock, as in `expect(node).not.toBeCalled`."""
    while parent := node.parent:
        wrapper = parent.parent if parent.type == "arguments" else None
        if wrapper and _WRAPS_A_MOCK.fullmatch(wrapper.children[0].text or b""):
            node = wrapper
        elif parent.type in MEMBERS and parent.children[0] == node:
            yield (node := parent)
        else:
            return


def asserted_call(file: ParsedFile, mock: Node, signature: Signature, skipped: int) -> Call | None:
    """Return the assertion that lists the arguments with which a mock was called."""
    for member in member_chain(mock):
        name, call = file.bytes_of(member.children[-1]), member.parent or member
        brackets = call.child_by_field_name("arguments") if call.type in _CALLS else None
        if brackets and _ASSERTS.fullmatch(name):
            arguments = read_arguments(file, brackets)
            return Call(file, call, brackets, arguments, signature, skipped + (b"Nth" in name))
    return None


def sees_arguments(file: ParsedFile, mock: Node) -> bool:
    """Return whether a test reads a mock's arguments here, or hands the mock or a fake on."""
    parent = mock.parent or mock
    if parent.type in ("yield", "return_statement"):
        return True
    for member in list(member_chain(mock))[:1]:
        name, user = file.bytes_of(member.children[-1]), member.parent or member
        if name == b"side_effect" and user.type == "assignment":
            return is_fake(file, user.children[-1])
        return bool(_SEES_ARGUMENTS.fullmatch(name))
    return False


class Patch:
    """Reads a call that puts a mock or a fake in a function's place."""

    def __init__(self, file: ParsedFile, call: Node, name: Node) -> None:
        self._file, self.call = file, call
        arguments = parts(call.children[-1])
        self._later = [node for node in arguments if node.start_byte >= name.end_byte]

    @classmethod
    def around(cls, file: ParsedFile, name: Node) -> "Patch | None":
        call = enclosing(name, frozenset(_CALLS))
        is_patch = call and _MOCKS.search(file.bytes_of(call.children[0]))
        return cls(file, call, name) if call and is_patch else None

    @property
    def passes_receiver(self) -> bool:
        text = self._file.bytes_of(self.call)
        return b"autospec=True" in text or bool(re.match(rb"[\w.]*spy\([\w.]*\b[A-Z]", text))

    @property
    def has_fake(self) -> bool:
        """Whether it installs a function that has parameters of its own."""
        keywords = (b"new=", b"side_effect=", b"value=")
        values = (
            node.children[-1] if node.type == "keyword_argument" else node
            for node in self._later
            if node.type != "keyword_argument" or self._file.bytes_of(node).startswith(keywords)
        )
        return any(is_fake(self._file, value) for value in values)

    def mentions(self) -> list[Node]:
        """Return the expressions that stand for the mock."""
        alias, scope = self._alias(), enclosing(self.call, FUNCTIONS)
        if alias is None:
            return [self.call]
        if alias.type != "identifier":
            scope = enclosing(self.call, CLASSES)
        scope = enclosing(alias, FUNCTIONS) if alias.type == "identifier" else scope
        nodes = walk(scope or self._file.root)
        return [self.call, *(n for n in nodes if n.type == alias.type and n.text == alias.text)]

    def _alias(self) -> Node | None:
        """Return the variable or the parameter that gets the mock."""
        for node in ancestors(self.call):
            if node.type == "as_pattern":
                return node.children[-1].children[0]
            if node.type in ("assignment", "assignment_expression", "variable_declarator"):
                return node.children[0]
            if node.type == "decorator":
                return self._parameter(node)
            if node.type not in (*_CALLS, *MEMBERS):
                break
        return None

    def _parameter(self, decorator: Node) -> Node | None:
        """Return the parameter that a decorator fills. The innermost one fills the first."""
        *decorators, function = parts(decorator.parent or decorator)
        inner = decorators[decorators.index(decorator) + 1 :]
        at = sum(bool(re.match(rb"@[\w.]*patch(\.object)?\(", node.text or b"")) for node in inner)
        listed = function.child_by_field_name("parameters")
        names = [(parts(node) or [node])[0] for node in parts(listed)] if listed else []
        return next(iter([name for name in names if name.text not in (b"self", b"cls")][at:]), None)


def is_fake(file: ParsedFile, value: Node) -> bool:
    """Return whether a value may be a function that only takes certain arguments."""
    text = file.bytes_of(value)
    is_error = re.match(rb"[\w.]*(Error|Exception)\b", text)
    may_be_called = value.type in (*FUNCTIONS, *MEMBERS, *_CALLS, "identifier")
    return may_be_called and not (is_error or _TAKES_ANYTHING.match(text))


def is_meant_to_fail(call: Call) -> bool:
    """Return whether a test expects a call to be rejected for its arguments."""
    guards = (n.children[1] for n in ancestors(call.node) if n.type == "with_statement")
    heads = (node.text or b"" for node in (*guards, call.node))
    return not call.is_possible and any(re.search(rb"[rR]aises\w*\(\s*TypeError", h) for h in heads)
