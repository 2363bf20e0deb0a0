"""Find where the name of a TypeScript field or class is data, which no checker sees.

const order: Order = await response.json()
<input {...props} />
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.base.source import encode
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.edit.rename.value_flow import ValueFlow
from empryo.genome.extract.components import first_in, key_of
from empryo.genome.extract.facts import Key, Symbol, Term, site_owner
from empryo.genome.extract.script_terms import ScriptTerms
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, is_test, language_of
from empryo.genome.resolve.values import NAMED
from empryo.genome.syntax.nodes import FUNCTIONS, ancestors, parts, walk
from empryo.genome.syntax.tree import ParsedFile

_PARSED = re.compile(rb"[(\s]*(await\s)?[(\s]*JSON\.parse\(.*|.*\.json\(\)[)\s]*", re.DOTALL)
_FETCHES = re.compile(
    rb"([fF]etch\w*|\.json|(axios|http\w*|api|client|ky)\.(get|post|put|patch|delete|request))$"
)
_OWN_NAME = re.compile(rb"\b(constructor|new\.target)\.name\b")
_STOPS = ("statement_block", "class_body", "object_type", "formal_parameters", "interface_body")


class ScriptData:
    """Explains why a symbol's name may matter outside the code."""

    def __init__(self, genome: Genome, related: RelatedSymbols, flow: ValueFlow) -> None:
        self._genome, self._related, self._flow = genome, related, flow

    def reasons(self, symbol: Symbol) -> Iterator[str]:
        if family_of(symbol.path).name == "typescript":
            yield from self._of_field(symbol) if symbol.kind == "field" else ()
            yield from self._of_class(symbol) if symbol.kind == "class" else ()

    def _of_class(self, symbol: Symbol) -> Iterator[str]:
        """Yield the strings that may be compared with a name that the class gives as data."""
        genome = self._genome
        line = self._related.evaluator.classes.lineage(*symbol[:2])
        bases = (base for _, path, name in line if path for base in genome.named(path, name))
        if any(
            _OWN_NAME.search(genome.snapshot.source(b.path).data, b.start, b.end) for b in bases
        ):
            quoted = re.compile(rb"""["'`]%b[:"'`]""" % re.escape(encode(symbol.name)))
            for path in genome.files:
                if found := quoted.search(genome.snapshot.read_if_small(path)):
                    line_number = genome.snapshot.source(path).line_of(found.start())
                    yield f"{symbol.name} gives its name as data, and {path}:{line_number} has it."

    def _of_field(self, field: Symbol) -> Iterator[str]:
        types = self._holding(field)
        for path, start in sorted(
            {(p, s[0]) for key in types for p, s in self._genome.sites(*key)}
        ):
            file = self._flow.file(path) if language_of(path) and not is_test(path) else None
            if file and _describes_json(file, file.node_at(start, start + 1)):
                yield f"{file.where(start)} expects {field.name} in JSON, which keeps the old name."
        near = {path for home, _ in types for path in (home, *self._genome.users_of(home))}
        for path in sorted(path for path in near if language_of(path) and not is_test(path)):
            yield from self._written_out(self._flow.file(path), field)

    def _holding(self, field: Symbol) -> list[Key]:
        """Return the field's type, and those that contain it or are built from it."""
        genome, types = self._genome, [(field.path, field.parent.partition(".{")[0])]
        types += [(field.path, types[0][1].rpartition(".")[0])] * ("." in types[0][1])
        for key in types:
            for path, site in genome.sites(*key):
                for user in genome.named(*site_owner(path, site)):
                    name = user.parent if user.kind == "field" else user.qualified
                    is_data = any(s.kind in ("interface", "type") for s in genome.named(path, name))
                    types += [(path, name)] * (is_data and (path, name) not in types)
        return types

    def _written_out(self, file: ParsedFile, field: Symbol) -> Iterator[str]:
        """Yield the code that makes JSON or attributes of all that an object has."""
        path, name = file.source.path, field.name
        for node in file.nodes_at(rb"JSON\.stringify|(?<=\{)\.\.\."):
            terms, holder = self._flow.names(path).terms, node.parent or node
            assert isinstance(terms, ScriptTerms)
            element = holder.parent and holder.parent.parent
            if node.type == "member_expression" and (given := first_in(holder, "arguments")):
                if field[:2] in self._members(path, terms.value(given), name):
                    yield f"{file.where(node)} writes {name} into JSON, whose key would change."
            elif element and element.type.startswith("jsx_") and node.type == "...":
                given = parts(holder)[0]
                has_it = field[:2] in self._members(path, terms.value(given), name)
                is_taken = has_it and self._members(path, terms.props_of(element), name)
                if has_it and not is_taken and not _is_left_out(file, given, name):
                    yield f"{file.where(node)} passes {name} on to an element, by that name."

    def _members(self, path: str, term: Term, name: str) -> set[Key]:
        evaluator = self._related.evaluator
        held = evaluator.contents(evaluator.evaluate(path, term))
        items = tuple(item for each in held for item in (each[1] if each[0] == "many" else (each,)))
        return {value[1:] for value in evaluator.member(items, name) if value[0] in NAMED}


def _describes_json(file: ParsedFile, name: Node) -> bool:
    """Return whether the type that holds a name is claimed for parsed or fetched data."""
    for node in ancestors(name):
        values: list[Node | None] = []
        if node.type in _STOPS or node.type in ("arguments", "object", "new_expression"):
            return False
        if node.type == "call_expression":
            return bool(_FETCHES.search(file.bytes_of(node.children[0])))
        if node.type == "as_expression":
            values = [node.children[0]]
        elif node.type == "variable_declarator":
            values = [node.child_by_field_name("value")]
        elif node.type in FUNCTIONS and (body := node.child_by_field_name("body")):
            returns = (n for n in walk(body, stop=FUNCTIONS) if n.type == "return_statement")
            values = [body, *(value for each in returns for value in parts(each))]
        if values:
            calls = (value for value in values if value and value.type != "statement_block")
            return any(_PARSED.fullmatch(file.bytes_of(value)) for value in calls)
    return False


def _is_left_out(file: ParsedFile, rest: Node, name: str) -> bool:
    """Return whether a variable is the `...rest` of a pattern that takes `name` for itself."""
    function = next((node for node in ancestors(rest) if node.type in FUNCTIONS), file.root)
    patterns = (
        node.parent
        for scope in (function, *ancestors(function))
        if scope.type in FUNCTIONS
        for node in walk(scope)
        if node.type == "rest_pattern" and node.parent and parts(node)[0].text == rest.text
    )
    keys = (key_of(entry) for pattern in patterns for entry in parts(pattern))
    return any(key and file.text(key) == name for key in keys)
