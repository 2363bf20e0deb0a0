"""Find what must keep one name with a TypeScript member, since it fits without `implements`.

interface Hooks { onDone?(): void }
class Logger { onDone() {} }
run(new Logger())        // `run` takes Hooks, so both `onDone` are renamed or neither is.

No checker objects if only an optional member is renamed, but the program then behaves differently.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from tree_sitter import Node

from empryo.genome.base.source import encode
from empryo.genome.extract.bindings import Names
from empryo.genome.extract.components import key_of
from empryo.genome.extract.facts import UNKNOWN, Key, Term
from empryo.genome.extract.script_terms import ScriptTerms
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import NAMED, Values
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import parts

_Flow = tuple[Values, Values]
"""The values of an expression, and those of the type that its place expects."""


class StructuralTypes:
    """Follows values to the types that their places expect."""

    def __init__(self, genome: Genome, evaluator: Evaluator) -> None:
        self._genome, self._evaluator = genome, evaluator
        self._names = cache(lambda path: Names(parse(genome.snapshot.source(path))).bind_all())
        self._flows = cache(self._flows_in)

    def fitting(self, member: Key, peers: set[Key]) -> Iterator[Key]:
        """Yield those of `peers` whose type is given for the member's, or the reverse."""
        name, genome = member[1].rpartition(".")[2], self._genome
        near = {path for home, _ in (member, *peers) for path in (home, *genome.users_of(home))}
        for path in _scripts(sorted(near)) if peers else ():
            for actual, expected in self._flows(path):
                given, wanted = self._members(actual, name), self._members(expected, name)
                if given and wanted and given.isdisjoint(wanted) and member in given | wanted:
                    yield from (given | wanted) & peers

    def literal_keys(self, group: set[Key], name: str) -> Iterator[tuple[str, int]]:
        """Yield `name` in each `const options = { name }` that is used as a type of `group`."""
        genome, word = self._genome, encode(name)
        as_key = re.compile(rb"(?<![\w.])%b\b" % re.escape(word))
        for path in _scripts(genome.files):
            if not as_key.search(genome.snapshot.source(path).data):
                continue
            names = self._names(path)
            for match in names.syntax.matches("literal"):
                literal = match["literal"][0]
                keys = [key for key in map(key_of, parts(literal)) if key and key.text == word]
                uses = list(_uses_of_holder(names, literal)) if keys else ()
                expected = (self._values(path, _terms(names).expected(use)) for use in uses)
                if any(self._members(values, name) & group for values in expected):
                    reads = (
                        use.parent and use.parent.child_by_field_name("property") for use in uses
                    )
                    keys += (read for read in reads if read and read.text == word)
                    yield from ((path, key.start_byte) for key in keys)

    def _flows_in(self, path: str) -> set[_Flow]:
        names = self._names(path)
        terms, flows = _terms(names), set()
        for role in ("use", "member", "call"):
            for node in (match[role][0] for match in names.syntax.matches(role) if role in match):
                expected = self._values(path, terms.expected(node))
                actual = self._values(path, terms.value(node)) if expected else ()
                if actual and actual != expected:
                    flows.add((actual, expected))
        return flows

    def _values(self, path: str, term: Term) -> Values:
        """Return a term's values, with the items of each collection in place of it."""
        held = (
            ()
            if term is UNKNOWN
            else self._evaluator.contents(self._evaluator.evaluate(path, term))
        )
        return tuple(
            item for value in held for item in (value[1] if value[0] == "many" else (value,))
        )

    def _members(self, values: Values, name: str) -> set[Key]:
        return {value[1:] for value in self._evaluator.member(values, name) if value[0] in NAMED}


def _scripts(paths: Iterable[str]) -> Iterator[str]:
    return (path for path in paths if family_of(path).name == "typescript")


def _terms(names: Names) -> ScriptTerms:
    assert isinstance(names.terms, ScriptTerms)
    return names.terms


def _uses_of_holder(names: Names, literal: Node) -> Iterator[Node]:
    """Yield the uses of the untyped variable that holds a literal, or a list of literals."""
    holder = literal.parent
    while holder and (holder.type == "array" or holder.children[-1].type == "const"):
        holder = holder.parent
    if not holder or holder.type != "variable_declarator" or holder.child_by_field_name("type"):
        return
    variable = holder.children[0]
    name = names.syntax.text(variable)
    binding = names.scopes.lookup(name, variable.start_byte)
    for node in (match["use"][0] for match in names.syntax.matches("use")):
        is_same = (
            names.syntax.text(node) == name
            and names.scopes.lookup(name, node.start_byte) is binding
        )
        yield from [node] if is_same else ()
