"""Follow a value back to where it was made, through parameters that have no declared type.

def show(cart): cart.total()    <-    show(Cart())
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.analysis.signatures import BY_POSITION, Signature, signature_at
from empryo.genome.analysis.variables import Occurrence, variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.extract.bindings import Names
from empryo.genome.extract.facts import TYPE_KINDS, Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, language_of
from empryo.genome.languages.profile import words
from empryo.genome.resolve.values import FOREIGN, MISSING, NAMED, Value
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import CLASSES, FUNCTIONS, MEMBERS, parts, walk
from empryo.genome.syntax.tree import ParsedFile

CALLS = ("call", "call_expression", "new_expression")
_MAX_DEPTH = 24
_MAX_STEPS = 3000
_NOTHING = words("none null undefined")
_CHOICES = words("parenthesized_expression await await_expression boolean_operator")
_SUBSCRIPTS = words("subscript subscript_expression")
_LISTS = words("list tuple set array expression_list")
_COMPREHENSIONS = words("list_comprehension set_comprehension generator_expression")
_LOOPS = words("for_statement for_in_clause for_in_statement")
_ASSIGNMENTS = words("assignment assignment_expression variable_declarator named_expression")
_SAME_ITEMS = (b"list", b"tuple", b"set", b"sorted", b"reversed", b"iter")
_ADDS = (b"append", b"appendleft", b"insert", b"add", b"push", b"unshift", b"extend")
_PLAIN_DECORATORS = (b"@staticmethod", b"@classmethod")


class Traced(NamedTuple):
    """Holds the values that an expression is known to take."""

    values: frozenset[Value]
    is_complete: bool
    """Whether it can take no others."""


_UNKNOWN = Traced(frozenset(), False)
_EMPTY = Traced(frozenset(), True)


def _union(choices: Iterable[Traced]) -> Traced:
    found = list(choices)
    values = frozenset[Value]().union(*(each.values for each in found))
    return Traced(values, all(each.is_complete for each in found))


class ValueFlow:
    """Traces expressions of Python, TypeScript and JavaScript across a project."""

    def __init__(self, genome: Genome, related: RelatedSymbols) -> None:
        self._genome, self._related, self._evaluator = genome, related, related.evaluator
        self.file = cache(lambda path: parse(genome.snapshot.source(path)))
        self.names = cache(lambda path: Names(self.file(path)).bind_all())
        self._namings = cache(self._places_naming)
        self._seen: dict[tuple[Node, bool], Traced] = {}
        self._depth = 0

    def trace(self, file: ParsedFile, node: Node | None) -> Traced:
        self._seen = {}
        return self._trace(file, node)

    def _trace(self, file: ParsedFile, node: Node | None, *, items: bool = False) -> Traced:
        """Return the values of an expression, or with `items`, those of the items in it."""
        if node is None or self._depth > _MAX_DEPTH or len(self._seen) > _MAX_STEPS:
            return _UNKNOWN
        if (node, items) not in self._seen:
            self._seen[node, items] = _EMPTY  # A cycle adds nothing of its own.
            self._depth += 1
            self._seen[node, items] = self._compute(file, node, items)
            self._depth -= 1
        return self._seen[node, items]

    def _compute(self, file: ParsedFile, node: Node, items: bool) -> Traced:
        kind = node.type
        if kind in _NOTHING:
            return _EMPTY
        if kind in _CHOICES or kind == "conditional_expression":
            choices = parts(node)[:: 2 if kind == "conditional_expression" else 1]
            return _union(self._trace(file, choice, items=items) for choice in choices)
        if items and kind in _LISTS:
            return _union(self._trace(file, item) for item in parts(node))
        if items and kind in _COMPREHENSIONS:
            return self._trace(file, node.child_by_field_name("body"))
        use = variables_of(file).at(node) if kind == "identifier" else None
        if use and use.variable.is_local:
            writes = (each for each in variables_of(file).of(use.variable) if each.writes)
            found = _union(self._written(file, write, items) for write in writes)
            uses = (each.node for each in variables_of(file).of(use.variable) if each.reads)
            return _union((found, *(self._added(file, use) for use in uses if items)))
        if use and (loop := self._loop_of(file, use)):
            return self._trace(file, loop, items=True) if not items else _UNKNOWN
        if kind in _SUBSCRIPTS:
            is_slice = node.named_children[-1].type == "slice"
            found = self._trace(file, node.children[0], items=items or not is_slice)
            found = _UNKNOWN if items and not is_slice else found
        elif items and kind == "dictionary":
            # Its keys are items too, in a loop.
            pairs = (self._trace(file, pair.child_by_field_name("value")) for pair in parts(node))
            found = _union((_UNKNOWN, *pairs))
        elif items and kind == "identifier" and use:
            found = self._shared(file, use)
        elif kind in CALLS:
            found = self._called(file, node, items)
        elif kind in MEMBERS:
            found = self._member(file, node, items)
        else:
            found = _UNKNOWN
        return found if found != _UNKNOWN else self._evaluated(file, node, items)

    def _loop_of(self, file: ParsedFile, use: Occurrence) -> Node | None:
        """Return what a top-level loop takes a variable from, if nothing else sets it."""
        writes = [each.node for each in variables_of(file).of(use.variable) if each.writes]
        loop = writes[0].parent if len(writes) == 1 else None
        return loop.child_by_field_name("right") if loop and loop.type == "for_statement" else None

    def _evaluated(self, file: ParsedFile, node: Node, items: bool) -> Traced:
        """Return what the genome infers without following arguments."""
        term = self.names(file.source.path).terms.value(node)
        found = self._evaluator.evaluate(file.source.path, ("element", term) if items else term)
        values = frozenset(self._evaluator.contents(found)) - {MISSING}
        return Traced(values, bool(values))

    def _written(self, file: ParsedFile, write: Occurrence, items: bool) -> Traced:
        name = write.node
        holder = name.parent or name
        is_parameter = "parameter" in holder.type or holder.type == "assignment_pattern"
        is_plain = not (is_parameter or holder.child_by_field_name("type"))
        if is_plain and (found := self._assigned(file, name, items)) != _UNKNOWN:
            return found
        # A declared type, `self` and a fixture are known where the variable is read.
        reads = (each.node for each in variables_of(file).of(write.variable) if each.reads)
        is_typed = holder.child_by_field_name("type") or not is_parameter
        is_alone = sum(each.writes for each in variables_of(file).of(write.variable)) == 1
        read = next(reads, None) if is_typed or is_alone else None
        if read and (found := self._evaluated(file, read, items)) != _UNKNOWN:
            return found
        return self._passed(file, write, items) if is_parameter else _UNKNOWN

    def _shared(self, file: ParsedFile, use: Occurrence) -> Traced:
        """Return what a file puts into a top-level collection. Other files may add more."""
        found = (
            (self._assigned(file, each.node, True) if each.writes else self._added(file, each.node))
            for each in variables_of(file).of(use.variable)
        )
        return _union((_UNKNOWN, *found))

    def _assigned(self, file: ParsedFile, target: Node, items: bool) -> Traced:
        """Return what an assignment or a loop gives to a variable or a field."""
        holder = target.parent or target
        value = holder.child_by_field_name("right") or holder.child_by_field_name("value")
        while value and value.type == "assignment":
            value = value.child_by_field_name("right")
        if holder.type in _ASSIGNMENTS:
            return self._trace(file, value, items=items) if value else _UNKNOWN
        if holder.type in _LOOPS and not items:
            return self._trace(file, value, items=True)
        return _UNKNOWN

    def _added(self, file: ParsedFile, collection: Node) -> Traced:
        """Return what this use of a collection may put into it."""
        holder = collection.parent or collection
        if holder.type in _LOOPS or holder.type in ("if_statement", "not_operator"):
            return _EMPTY
        if holder.type in _SUBSCRIPTS and holder.children[0] == collection:
            is_stored = holder.parent and holder.parent.child_by_field_name("left") == holder
            return self._assigned(file, holder, False) if is_stored else _EMPTY
        call = holder.parent if holder.type in MEMBERS else None
        arguments = call.child_by_field_name("arguments") if call else None
        method = holder.children[-1].text
        if arguments and parts(arguments) and method in _ADDS:
            return self._trace(file, parts(arguments)[-1], items=method == b"extend")
        if holder.type == "argument_list":
            return _union((_UNKNOWN, *self._added_by_callee(file, holder, collection)))
        return _UNKNOWN

    def _added_by_callee(self, file: ParsedFile, listed: Node, given: Node) -> Iterator[Traced]:
        """Yield what a function of the project puts into a collection that it is given."""
        if (listed, True) in self._seen:
            return
        self._seen[listed, True] = _EMPTY
        called = self._trace(file, listed.prev_sibling).values
        for function in (s for v in called if v[0] in NAMED for s in self._genome.named(*v[1:])):
            signature = signature_of(self.file(function.path), function)
            for own in signature.parameters[parts(listed).index(given) :][:1] if signature else ():
                home = self.file(function.path)
                use = variables_of(home).at(own.label) if own.label else None
                reads = variables_of(home).of(use.variable) if use else ()
                yield from (self._added(home, each.node) for each in reads if each.reads)

    def _called(self, file: ParsedFile, call: Node, items: bool) -> Traced:
        callee = call.children[call.type == "new_expression"]
        arguments = call.child_by_field_name("arguments")
        if items and callee.text in _SAME_ITEMS and arguments:
            return self._trace(file, next(iter(parts(arguments)), None), items=True)
        called, results = self._trace(file, callee), list[Traced]()
        is_class = file.text(callee).rpartition(".")[2][:1].isupper() and b"Mock" not in (
            callee.text or b""
        )
        if is_class and not items and self._evaluated(file, callee, False).values == {FOREIGN}:
            # A rule may know better, as it does that a `ForeignKey` holds its target.
            ruled = self._evaluated(file, call, False)
            return ruled if ruled.values else Traced(frozenset({FOREIGN}), True)
        for form, path, qualified in called.values:
            symbols = self._genome.named(path, qualified) if form in NAMED else []
            if symbols and symbols[0].kind in TYPE_KINDS and not items:
                results.append(Traced(frozenset({("instance", path, qualified)}), True))
            elif symbols and symbols[0].kind in ("function", "method"):
                results += (self._returned(symbol, items) for symbol in symbols)
            else:
                results.append(_UNKNOWN)
        return _union((Traced(frozenset(), called.is_complete), *results))

    def _returned(self, function: Symbol, items: bool) -> Traced:
        signature = signature_of(self.file(function.path), function)
        body = signature.body if signature else None
        if not (signature and body) or signature.function.child_by_field_name("return_type"):
            return _UNKNOWN
        file, inside = signature.file, list(walk(body, stop=FUNCTIONS | CLASSES))
        if yields := [node for node in inside if node.type in ("yield", "yield_expression")]:
            given = ((next(iter(parts(node)), None), node.child_count > 2) for node in yields)
            found = (self._trace(file, value, items=is_from) for value, is_from in given)
            return _union(found) if items else _UNKNOWN
        values = [value for n in inside if n.type == "return_statement" for value in parts(n)]
        return _union(self._trace(file, v, items=items) for v in values) if values else _UNKNOWN

    def _member(self, file: ParsedFile, access: Node, items: bool) -> Traced:
        receiver = self._trace(file, access.children[0])
        members = self._evaluator.member(tuple(receiver.values), file.text(access.children[-1]))
        results = [Traced(frozenset(), receiver.is_complete)]
        for member in members:
            symbols = self._genome.named(*member[1:]) if member[0] in NAMED else []
            if not symbols:
                results.append(_UNKNOWN)
            elif symbols[0].kind == "field":
                results.append(self._stored(symbols[0], items))
            elif symbols[0].kind == "property":
                results.append(self._returned(symbols[0], items))
            elif symbols[0].kind in ("variable", "constant") or items:
                results.append(_UNKNOWN)
            else:
                results.append(Traced(frozenset({member}), True))
        return _union(results)

    def _stored(self, field: Symbol, items: bool) -> Traced:
        """Return all that is assigned to a field."""
        places, is_complete = self._namings((field.path, field.qualified))
        results = [Traced(frozenset(), is_complete)]
        definition = self.file(field.path).node_at(field.name_starts[0], field.name_starts[0] + 1)
        for file, name in ((self.file(field.path), definition), *places):
            target = name.parent if name.parent and name.parent.type in MEMBERS else name
            if target.parent and target.parent.child_by_field_name("type"):
                return _UNKNOWN
            if name == definition or variables_of(file).is_written(name):
                results.append(self._assigned(file, target, items))
            elif items:
                results.append(self._added(file, target))
        return _union(results)

    def _passed(self, file: ParsedFile, parameter: Occurrence, items: bool) -> Traced:
        """Return the arguments that the calls of a function give to one of its parameters."""
        function = self._genome.enclosing(file.source.path, parameter.node.start_byte)
        signature = signature_of(file, function) if function else None
        if not (function and signature and signature.function == parameter.variable.scope.node):
            return _UNKNOWN
        if signature.receiver and signature.receiver.label == parameter.node:
            return _UNKNOWN
        own = next((p for p in signature.parameters if p.label == parameter.node), None)
        if own is None:
            return _UNKNOWN
        if cases := list(self._parametrized(signature, own.name, items)):
            return _union(cases)
        positional = [p for p in signature.parameters if p.kind in BY_POSITION]
        places, is_complete = self._namings((function.path, function.qualified))
        is_plain = all(decorator in _PLAIN_DECORATORS for decorator in signature.decorators)
        results = [Traced(frozenset(), is_complete and is_plain and bool(places))]
        for caller, name in places:
            arguments = arguments_of(name)
            if arguments is None or any("splat" in a.type or "spread" in a.type for a in arguments):
                results.append(_UNKNOWN)
                continue
            named = {caller.text(a.children[0]): a.children[-1] for a in arguments if is_keyword(a)}
            plain = [argument for argument in arguments if not is_keyword(argument)]
            plain = plain[self._passes_receiver(caller, name, signature) :]
            given = named.get(own.name) or dict(zip(positional, plain, strict=False)).get(own)
            source = (caller, given) if given else (file, own.default)
            results.append(self._trace(*source, items=items))
        return _union(results)

    def _parametrized(self, test: Signature, name: str, items: bool) -> Iterator[Traced]:
        """Yield the values that pytest's `parametrize` gives to a parameter."""
        file, holder = test.file, test.function.parent or test.function
        calls = (parts(node)[0] for node in holder.children if node.type == "decorator")
        for call in (c for c in calls if c.type == "call" and b"indirect" not in file.bytes_of(c)):
            arguments = parts(call.children[-1])
            is_it = file.text(call.children[0]).endswith("parametrize") and len(arguments) > 1
            names = re.findall(r"\w+", file.text(arguments[0])) if is_it else []
            if name not in names:
                continue
            is_single = len(names) == 1 and arguments[0].type == "string"
            if arguments[1].type not in _LISTS:
                is_plain = is_single and not items
                yield self._trace(file, arguments[1], items=True) if is_plain else _UNKNOWN
                continue
            for case in parts(arguments[1]):
                is_wrapped = file.text(case).startswith(("pytest.param(", "param("))
                row = parts(case.children[-1] if is_wrapped else case)
                row = row if is_wrapped or (case.type in _LISTS and not is_single) else [case]
                value = row[names.index(name)] if len(row) >= len(names) else None
                yield self._trace(file, value, items=items)

    def _passes_receiver(self, file: ParsedFile, name: Node, signature: Signature) -> bool:
        """Return whether a method is called through its class, as in `Base.save(self)`."""
        access = name.parent
        if not (signature.receiver and access and access.type in MEMBERS) or signature.decorators:
            return False
        is_method = name.text == (signature.function.child_by_field_name("name") or name).text
        values = self._evaluated(file, access.children[0], False).values
        return is_method and any(value[0] in NAMED for value in values)

    def _places_naming(self, key: Key) -> tuple[list[tuple[ParsedFile, Node]], bool]:
        """Return the code that surely names a symbol, and whether no other code may."""
        genome, symbol = self._genome, self._genome.named(*key)[0]
        is_constructor = symbol.name in family_of(symbol.path).constructors
        group = {key} if is_constructor else self._related.group({key})
        found = [
            (path, site[0])
            for member in sorted(group)
            for path, site in genome.sites(*member)
            if site[5] != "likely" and site[3] not in ("import", "override", "type")
        ]
        unknown = [] if is_constructor or not symbol.parent else list(self._unresolved(symbol))
        is_alone = not unknown or self._related.members_named(symbol) <= group
        is_alone &= not (unknown and symbol.name in family_of(symbol.path).builtin_members)
        in_code = (at for at in (*found, *unknown * is_alone) if language_of(at[0]))
        places = [(self.file(p), self.file(p).node_at(at, at + 1)) for p, at in in_code]
        return places, is_alone

    def _unresolved(self, symbol: Symbol) -> Iterator[tuple[str, int]]:
        for path, term, uses in self._related.member_terms(symbol.name):
            if self._evaluator.evaluate(path, term) in ((), (MISSING,)):
                yield from ((path, use[0]) for use in uses)


def signature_of(file: ParsedFile, symbol: Symbol) -> Signature | None:
    try:
        return signature_at(file, symbol.name_starts[-1]) if symbol.kind != "variable" else None
    except BadInput:
        return None  # A signature that does not parse must not stop a refactoring elsewhere.


def arguments_of(name: Node) -> list[Node] | None:
    """Return the arguments with which a name is called, or `None` if it is not called."""
    parent = name.parent
    callee = parent if parent and parent.type in MEMBERS and parent.children[-1] == name else name
    call = callee.parent
    arguments = call.child_by_field_name("arguments") if call and call.type in CALLS else None
    if arguments is None:
        return None
    return [arguments] if arguments.type == "generator_expression" else parts(arguments)


def is_keyword(argument: Node) -> bool:
    return argument.type == "keyword_argument"
