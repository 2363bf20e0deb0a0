"""Parts for rules that follow a Python value through literals and local variables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from empryo.genome.extract.facts import UNKNOWN, Term
from empryo.genome.extract.rules.code import Code, Found, Text
from empryo.genome.extract.rules.vocabulary import Part
from empryo.genome.extract.terms import Scope

_ADDING = frozenset({"append", "extend", "update", "add", "insert"})
_MAX_FOLLOWED = 50


def last_name(code: Code, node: Node | None) -> str:
    """Return the last name of an expression, or of what it calls: `c` for `a.b.c(d)`."""
    if node and node.type == "call":
        node = node.child_by_field_name("function")
    if node and node.type == "attribute":
        node = node.child_by_field_name("attribute")
    return code.syntax.text(node) if node and node.type == "identifier" else ""


def call_at(code: Code, node: Node) -> Found:
    """Return a call as a place, whose arguments can be read."""
    return Found(code, node, {"call": [node], "callee": node.children[:1]})


def string_at(code: Code, node: Node | None) -> str:
    """Return the text of a plain string, or nothing for any other node."""
    texts = code.strings(node) if node and node.type == "string" else ()
    return "".join(text.text for text in texts)


def sibling(found: Found, name: str) -> Node | None:
    """Return the value that the class around a place assigns to `name`."""
    classes = found.classes()
    definition = found.code.by_name.get(f"{classes[0].owner}.{name}") if classes else None
    return definition.match["value"][0] if definition and "value" in definition.match else None


def _writes(code: Code, scope: Scope) -> dict[str, list[Node]]:
    """Return what a function assigns or adds to each of its variables.

    For `x[key] = value` that is the whole assignment, and for `x.update(...)` the arguments.
    """
    writes = defaultdict(list)
    pending = list(scope.node.named_children)
    while pending:
        node = pending.pop()
        if node.type in ("assignment", "augmented_assignment"):
            left, right = node.children[0], node.child_by_field_name("right")
            is_item = left.type == "subscript"
            if right:
                name = code.syntax.text(left.children[0] if is_item else left)
                writes[name].append(node if is_item else right)
        elif node.type == "call":
            if last_name(code, node) in _ADDING and (receiver := call_at(code, node).receiver):
                writes[code.syntax.text(receiver)].append(node.children[-1])
        elif node.type.endswith(("block", "_statement", "_clause")):
            pending += node.named_children
    return writes


def written_to(code: Code, variable: Node) -> list[Node]:
    """Return what the function around a variable, or else its file, assigns or adds to it."""
    name, scope = code.syntax.text(variable), code.scopes.at(variable.start_byte)
    scope = scope.nearest("function")
    scope = scope if name in scope.bindings else code.scopes.top
    key = (_writes, scope.node.id)
    return code.syntax.derived(key, lambda: _writes(code, scope)).get(name, [])


def entries(code: Code, nodes: Sequence[Node]) -> Iterator[tuple[Text, Node]]:
    """Yield the keys and values of dictionaries, which may be built up in a variable."""
    pending = list(nodes)
    for node in pending:
        if node.type in ("pair", "assignment"):
            key = node.children[0]
            key = key.child_by_field_name("subscript") or key
            yield from ((text, node.children[-1]) for text in code.strings(key))
        elif node.type == "keyword_argument":
            key = node.children[0]
            yield Text(key.start_byte, code.syntax.text(key)), node.children[-1]
        elif node.type in ("dictionary", "dictionary_splat", "argument_list", "binary_operator"):
            pending += node.named_children
        elif node.type == "call" and last_name(code, node) == "dict":
            pending.append(node.children[-1])
        elif node.type == "identifier" and len(pending) < _MAX_FOLLOWED:
            pending += [value for value in written_to(code, node) if value not in pending]


@dataclass(frozen=True)
class DictKeys(Part):
    """The keys of a dictionary, whether it is written in place or built up in a variable."""

    of: Part

    def texts(self, found: Found) -> Iterator[Text]:
        return (key for key, _ in entries(found.code, self.of.nodes(found)))


class Each(Part):
    """All of several parts. Its value is that of the first which has one."""

    def __init__(self, *parts: Part) -> None:
        self.parts = parts

    def nodes(self, found: Found) -> Sequence[Node]:
        return [node for part in self.parts for node in part.nodes(found)]

    def texts(self, found: Found) -> Iterator[Text]:
        return (text for part in self.parts for text in part.texts(found))

    def term(self, found: Found) -> Term | None:
        return next(filter(None, (part.term(found) for part in self.parts)), None)


class Computed(Part):
    """What a resolver in `resolve.frameworks` makes of some parts' values, when files are linked.

    A name that is looked up in it is the resolver's last argument.
    """

    def __init__(self, resolver: str, *parts: Part) -> None:
        self.resolver, self.parts = resolver, parts

    def term(self, found: Found) -> Term | None:
        terms = [part.term(found) for part in self.parts]
        return ("rule", self.resolver, *terms) if all(terms) else None

    def member(self, found: Found, name: str) -> Term | None:
        term = self.term(found)
        return term and (*term, name)


class Unknown(Part):
    """A value of which nothing is known."""

    def term(self, found: Found) -> Term | None:
        return UNKNOWN
