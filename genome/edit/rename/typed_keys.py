"""Find the strings that are keys of a `TypedDict`, from the types of the code around them."""

import re
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node

from empryo.genome.analysis.signatures import MARKERS
from empryo.genome.base.source import Source, decode, encode
from empryo.genome.edit.rename.value_flow import signature_of
from empryo.genome.extract.bindings import Names
from empryo.genome.extract.facts import Key
from empryo.genome.index.genome import Genome
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import NAMED, Values
from empryo.genome.syntax.cache import parse

_KEYED_METHODS = (b"get", b"pop", b"setdefault")


class TypedKeys:
    """Finds the strings in Python code that are keys of one `TypedDict`."""

    def __init__(self, genome: Genome, evaluator: Evaluator, fields: set[Key]) -> None:
        self._genome, self._evaluator, self._fields = genome, evaluator, fields
        self._names_of = cache(lambda path: Names(parse(genome.snapshot.source(path))).bind_all())

    @property
    def applies(self) -> bool:
        """Whether the fields are those of a `TypedDict`."""
        owners = ((path, qualified.rpartition(".")[0]) for path, qualified in self._fields)
        line = (value for owner in owners for value in self._evaluator.classes.lineage(*owner))
        classes = (
            symbol for value in line if value[1] for symbol in self._genome.named(*value[1:])
        )
        return any("TypedDict" in self._genome.signature(symbol) for symbol in classes)

    def within(self, source: Source, key: bytes) -> Iterator[int]:
        file = parse(source)
        for match in re.finditer(rb"""(["'])(%s)\1""" % re.escape(key), source.data):
            string = file.node_at(*match.span())
            if string.type == "string":
                fields = self._evaluator.member(self._keyed_by(source.path, string), decode(key))
                yield from (
                    [match.start(2)] if self._fields & {field[1:] for field in fields} else ()
                )

    def _keyed_by(self, path: str, string: Node) -> Values:
        """Return the dictionary of which a string is a key."""
        parent = string.parent
        if parent is None or parent.parent is None:
            return ()
        first, last = parent.named_children[0], parent.named_children[-1]
        if parent.type == "subscript":
            return self._value(path, first)
        if parent.type == "pair" and first == string:
            return self._expected(path, parent.parent)
        if parent.type == "comparison_operator" and parent.children[1].type in ("in", "not in"):
            return self._value(path, last)
        method = parent.parent.child_by_field_name("function")
        names = method.children if method and first == string else []
        if names and names[-1].text in _KEYED_METHODS:
            return self._value(path, names[0])
        return ()

    def _expected(self, path: str, literal: Node) -> Values:
        """Return the type that a literal is expected to have in its context."""
        parent = literal.parent
        if parent is None or parent.parent is None:
            return ()
        first = parent.named_children[0]
        if parent.type in ("assignment", "typed_default_parameter"):
            declared = parent.child_by_field_name("type")
            return self._typed(path, declared) if declared else self._value(path, first)
        if parent.type == "return_statement":
            function = self._names_of(path).scopes.at(literal.start_byte).nearest("function")
            return self._typed(path, function.type)
        if parent.type in ("list", "list_comprehension"):
            held = self._evaluator.contents(self._expected(path, parent))
            return tuple(item for value in held if value[0] == "many" for item in value[1])
        if parent.type == "pair" and first.type == "string":
            return self._evaluator.member(self._expected(path, parent.parent), _content(first))
        if parent.type == "keyword_argument":
            return self._taken(path, parent.parent, first.text or b"")
        if parent.type == "argument_list":
            return self._taken(path, parent, parent.named_children.index(literal))
        return ()

    def _taken(self, path: str, arguments: Node, which: int | bytes) -> Values:
        """Return the type of the parameter that an argument goes to, by position or by name."""
        callee = arguments.prev_named_sibling
        for form, file, qualified in self._value(path, callee) if callee else ():
            names = (qualified, f"{qualified}.__init__") if form in NAMED else ()
            for symbol in (symbol for name in names for symbol in self._genome.named(file, name)):
                syntax = parse(self._genome.snapshot.source(file))
                if signature := signature_of(syntax, symbol):
                    named = [param for param in signature.parameters if param.kind not in MARKERS]
                    for at, parameter in enumerate(named):
                        if which in (at, encode(parameter.name)):
                            return self._typed(
                                file, parameter.item.node.child_by_field_name("type")
                            )
                    return ()
        return ()

    def _value(self, path: str, node: Node) -> Values:
        key = node.child_by_field_name("subscript")
        if key and key.type == "string":
            return self._evaluator.member(self._value(path, node.children[0]), _content(key))
        return self._evaluator.evaluate(path, self._names_of(path).terms.value(node))

    def _typed(self, path: str, node: Node | None) -> Values:
        return (
            self._evaluator.evaluate(path, self._names_of(path).terms.typed(node)) if node else ()
        )


def _content(string: Node) -> str:
    return decode(string.text or b"").strip("\"'")
