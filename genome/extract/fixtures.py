"""Read the parameters that pytest fills by name, and the fixtures that a file defines."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from empryo.genome.extract.definitions import Definition, decorator_name
from empryo.genome.extract.facts import FIXTURE_REQUEST, Mark, Term, UseKind
from empryo.genome.extract.rules.code import Code, Found, Text
from empryo.genome.extract.rules.vocabulary import Argument, Spelling
from empryo.genome.extract.terms import Binding, Scope
from empryo.genome.languages import is_test

_LISTED = Spelling(r"(?P<name>[^\W\d]\w*)")
_IN_TESTS = re.compile(r"(^|/)(tests?|testing)/")


class Fixtures:
    """One file's fixtures and tests, and the fixtures that they request."""

    def __init__(self, code: Code) -> None:
        self._code, self._syntax = code, code.syntax
        self._requests: dict[Binding, tuple[Term, Node]] = {}

    @cached_property
    def _fixtures(self) -> dict[Definition, Found]:
        """Each fixture, with its decorator."""
        if not (self._syntax.family.fixture_file and b"fixture" in self._syntax.source.data):
            return {}
        return {
            definition: Found(self._code, decorator.named_children[0], defined=definition)
            for decorator, definition in self._code.by_decorator.items()
            if decorator_name(self._syntax, decorator) in ("fixture", "yield_fixture")
        }

    @cached_property
    def _takers(self) -> dict[Scope | None, Definition]:
        """The tests and the fixtures, by their scopes."""
        source, shared = self._syntax.source, self._syntax.family.fixture_file
        has_tests = shared and (
            is_test(source.path) or _IN_TESTS.search(source.path) or b"pytest" in source.data
        )
        tests = (each for each in self._code.definitions if each.text.startswith("test"))
        takers = (*self._fixtures, *(tests if has_tests else ()))
        return {each.inner: each for each in takers if each.scope.kind != "function"}

    def request(self, scope: Scope, parameter: Node) -> Term | None:
        """Note a parameter, and return the fixture that gives it its value, if one does."""
        taker = self._takers.get(scope)
        if taker is None or (parameter.parent and "default" in parameter.parent.type):
            return None
        name = self._syntax.text(parameter)
        term = self._term(taker, name)
        self._requests[scope.bindings[name]] = term, parameter
        return None if term[3] else term

    def _term(self, taker: Definition, name: str) -> Term:
        owner = taker.scope.owner or ""
        if taker in self._fixtures and name == self._name_of(taker):
            return ("overridden", name, owner, "")
        given = self._given(taker)
        if given.get(name) == "direct" and name in (own := self._parameters(taker)):
            return ("fixture", name, owner, " ".join(["if", *(n for n in own if n not in given)]))
        return ("fixture", name, owner, "")

    def _name_of(self, fixture: Definition) -> str:
        named = next(Argument(keyword="name").texts(self._fixtures[fixture]), None)
        return named.text if named else fixture.text

    def _parameters(self, taker: Definition) -> list[str]:
        listed = taker.match["parameters"][0].named_children if "parameters" in taker.match else ()
        names = (re.split(r"[\s:]", self._syntax.text(node))[0] for node in listed)
        return [name for name in names if name.isidentifier() and name != "self"]

    @cached_property
    def _parametrized(self) -> dict[Scope | None, list[tuple[Text, str]]]:
        """The names in each `parametrize`, `direct` or `indirect`, by the scope that it covers."""
        by_scope = defaultdict(list)
        for node in self._syntax.nodes_at(rb"parametrize\("):
            if node.type != "call":
                continue
            found = Found(self._code, node)
            is_decorator = node.parent in self._code.by_decorator and found.definition
            scope = is_decorator.inner if is_decorator else self._code.scopes.at(node.start_byte)
            indirect = Argument(2, "indirect")
            listed = list(indirect.texts(found))
            is_all = any(flag.type == "true" for flag in indirect.nodes(found))
            for text in (*Argument(0, "argnames").texts(found), *listed):
                for (name,) in _LISTED.chains(text):
                    is_indirect = is_all or name.text in [each.text for each in listed]
                    by_scope[scope].append((name, "indirect" if is_indirect else "direct"))
        return by_scope

    def _given(self, taker: Definition) -> dict[str, str]:
        return {name.text: manner for name, manner in self.parametrized(taker)}

    def parametrized(self, taker: Definition) -> Iterator[tuple[Text, str]]:
        """Yield the names that `parametrize` gives a test, each `direct` or `indirect`."""
        scope = taker.inner if taker not in self._fixtures else None
        while scope:
            yield from self._parametrized.get(scope, ())
            scope = scope.parent

    def read_uses(self) -> None:
        """Add each place that spells a requested fixture, and each fixture that overrides one."""
        code, chars = self._code, self._syntax.chars
        if not self._takers:
            return
        names = {self._syntax.text(parameter) for _, parameter in self._requests.values()}
        for term, parameter in self._requests.values():
            code.uses[term].append((*parameter.byte_range, "value"))
        for name in () if is_test(self._syntax.source.path) else sorted(names):
            code.declare(FIXTURE_REQUEST + name, ("name", name))
        called = {match["callee"][0].byte_range for match in self._syntax.matches("call")}
        spans = dict.fromkeys(match["use"][0].byte_range for match in self._syntax.matches("use"))
        for start, end in spans:
            name = chars[start:end]
            binding = code.scopes.lookup(name, start) if name in names else None
            if binding in self._requests:
                kind: UseKind = "call" if (start, end) in called else "value"
                code.uses[self._requests[binding][0]].append((start, end, kind))
        for taker in self._takers.values():
            for (start, name), _ in self.parametrized(taker):
                code.use(self._term(taker, name), start, start + len(name.encode()))
        for fixture in self._fixtures:
            if fixture.qualified and "name" not in self._fixtures[fixture].keywords:
                term = ("overridden", fixture.text, fixture.scope.owner or "", "")
                code.use(term, *fixture.name.byte_range, "override")

    def marks(self) -> Iterator[tuple[str, Mark]]:
        """Yield what `resolve.fixtures` needs to know of each fixture."""
        for fixture, decorator in self._fixtures.items():
            role = "named fixture" if "name" in decorator.keywords else "fixture"
            names = " ".join([self._name_of(fixture), *self._parameters(fixture)])
            yield fixture.qualified, (role, "", "", "", names)
