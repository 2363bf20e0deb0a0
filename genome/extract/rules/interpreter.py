"""Apply a language's rule sets to one file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from importlib import import_module

from tree_sitter import Node

from empryo.genome.base.source import encode
from empryo.genome.extract.definitions import Definition
from empryo.genome.extract.facts import (
    BY_NAME,
    UNKNOWN,
    Extension,
    Mark,
    Symbol,
    Term,
    as_symbol,
)
from empryo.genome.extract.rules.code import Code, Found, Text
from empryo.genome.extract.rules.sets import SETS
from empryo.genome.extract.rules.vocabulary import (
    Accessed,
    Call,
    Captured,
    Defined,
    Defines,
    Outside,
    Receives,
    Refers,
    Returns,
    Rule,
    RuleSet,
    Scans,
    Visits,
)
from empryo.genome.syntax.tree import Match

_Placed = Visits | Refers | Defines | Outside


@cache
def _rule_sets(family: str) -> list[RuleSet]:
    """Load a family's rule sets. A module's `RULES` is one set, or a tuple of them."""
    modules = (import_module(f"{__package__}.sets.{name}").RULES for name in SETS.get(family, ()))
    return [each for sets in modules for each in (sets if isinstance(sets, tuple) else [sets])]


class _Table:
    """Rules, arranged so that a place at which none applies costs one look-up."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.calls: dict[str, list[tuple[Call, _Placed]]] = {}
        self.results: dict[str, list[Returns]] = {}
        self.defined: list[tuple[Defined, _Placed]] = []
        self.accessed: list[tuple[Accessed, _Placed]] = []
        self.captured: list[tuple[Captured, _Placed]] = []
        self.scans: list[Scans] = []
        self.received: list[Receives] = []
        for rule in rules:
            if isinstance(rule, Scans):
                self.scans.append(rule)
            elif isinstance(rule, Receives):
                self.received.append(rule)
            elif isinstance(rule, Returns):
                for name in rule.place.names:
                    self.results.setdefault(name, []).append(rule)
            elif isinstance(place := rule.place, Call):
                for name in place.names:
                    self.calls.setdefault(name, []).append((place, rule))
            elif isinstance(place, Defined):
                self.defined.append((place, rule))
            elif isinstance(place, Accessed):
                self.accessed.append((place, rule))
            else:
                self.captured.append((place, rule))


@cache
def _table(sets: tuple[RuleSet, ...]) -> _Table:
    return _Table(rule for each in sets for rule in each.rules)


_whole = cache(lambda pattern: re.compile(pattern).fullmatch)


class Interpreter:
    """Finds one file's uses by name, its names defined in strings, and its marks."""

    def __init__(self, code: Code, imports: Iterable[str]) -> None:
        self._code, self._syntax = code, code.syntax
        packages = {specifier.partition(".")[0] for specifier in imports}
        sets = _rule_sets(code.syntax.family.name)
        self._table = _table(tuple(s for s in sets if not s.imports or s.imports & packages))
        self.symbols: list[Symbol] = []
        self.extends: dict[str, Extension] = {}
        self.marks: dict[str, tuple[Mark, ...]] = defaultdict(tuple)

    def result(self, match: Match) -> Term | None:
        """Return the value of a call, if a rule gives it."""
        if not self._table.results:
            return None
        callee = match["callee"][0]
        for rule in self._table.results.get(self._last_name(callee), ()):
            found = Found(self._code, match["call"][0], match)
            if self._is_call(rule.place, callee, found) and (term := rule.value.term(found)):
                return term
        return None

    def bind(self) -> None:
        """Give values to the parameters that a framework passes."""

        def value(rule: Receives, found: Found) -> Term:
            return rule.value.term(found) or UNKNOWN

        for rule in self._table.received:
            for found in self._defined_at(rule.place):
                inner = found.definition and found.definition.inner
                for name in inner.bindings.keys() & rule.names.split() if inner else ():
                    assert inner
                    inner.bindings[name].origins.append(("later", partial(value, rule, found)))

    def run(self) -> None:
        """Apply the rules. The uses in the file's code must have been read."""
        places = (*self._calls(), *self._definitions(), *self._accesses(), *self._captures())
        for rule, found in places:
            if isinstance(rule, Refers):
                self._refer(rule, found)
            elif isinstance(rule, Defines):
                self._define(rule, found)
            elif isinstance(rule, Visits):
                rule.visit(found)
            else:
                self._mark(rule, found)
        for scans in self._table.scans:
            scans.scan(self._code)
        for pattern in sorted({term[2] for term in self._code.uses if term[0] == "pattern"}):
            self.marks[""] += (("pattern", "", "", "", pattern),)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """The real name of each name that is imported under another."""
        text, imports = self._syntax.text, self._syntax.matches("import")
        renamed = (match for match in imports if "alias" in match and "name" in match)
        return {text(match["alias"][0]): text(match["name"][0]) for match in renamed}

    def _last_name(self, callee: Node) -> str:
        name = self._syntax.chars[callee.start_byte : callee.end_byte].rpartition(".")[2]
        return self._aliases.get(name, name)

    def _is_call(self, place: Call, callee: Node, found: Found) -> bool:
        fits = any(map(place.pattern.fullmatch, self._code.origins(callee)))
        return fits and (not place.when or bool(place.when(found)))

    def _calls(self) -> Iterator[tuple[_Placed, Found]]:
        if not (calls := self._table.calls):
            return
        bare = (
            {"call": match["context.decorator"], "callee": match["context.decorator"]}
            for match in self._syntax.matches("context.decorator")
        )
        for match in (*self._syntax.matches("call"), *bare):
            callee = match["callee"][0]
            if rules := calls.get(self._last_name(callee)):
                found = Found(self._code, match["call"][0], match)
                for place, rule in rules:
                    if self._is_call(place, callee, found):
                        yield rule, found

    def _definitions(self) -> Iterator[tuple[_Placed, Found]]:
        for place, rule in self._table.defined:
            yield from ((rule, found) for found in self._defined_at(place))

    @cached_property
    def _symbols_by_kind(self) -> dict[str, list[Definition]]:
        by_kind = defaultdict(list)
        for definition in self._code.definitions:
            if definition.qualified:
                by_kind[definition.kind].append(definition)
        return by_kind

    def _defined_at(self, place: Defined) -> Iterator[Found]:
        if not _whole(place.path)(self._syntax.source.path):
            return
        has_name, is_inside = _whole(place.name), _whole(place.inside)
        for kind in filter(_whole(place.kind), self._symbols_by_kind):
            for each in self._symbols_by_kind[kind]:
                if has_name(each.text) and is_inside(each.qualified[: -len(each.text) - 1]):
                    found = Found(self._code, each.node, each.match, defined=each)
                    if not place.when or place.when(found):
                        yield found

    def _accesses(self) -> Iterator[tuple[_Placed, Found]]:
        if not self._table.accessed:
            return
        terms = [term for term in self._code.uses if term[0] in ("member", "keyword")]
        for place, rule in self._table.accessed:
            has_name = _whole(place.name)
            for term in (term for term in terms if has_name(term[2])):
                for start, end, kind in self._code.uses[term]:
                    node, name = self._syntax.node_at(start, end), Text(start, term[2])
                    found = Found(self._code, node, name=name, receiver_term=term[1])
                    if kind not in (*BY_NAME, "import") and (not place.when or place.when(found)):
                        yield rule, found

    def _captures(self) -> Iterator[tuple[_Placed, Found]]:
        for place, rule in self._table.captured:
            for match in self._syntax.matches(place.capture):
                found = Found(self._code, match[place.capture][0], match)
                if not place.when or place.when(found):
                    yield rule, found

    def _refer(self, rule: Refers, found: Found) -> None:
        for text in rule.names.texts(found):
            for chain in rule.spelling.chains(text):
                for term, start, end in rule.of.uses(found, chain):
                    self._code.use(term if rule.sure else ("maybe", term), start, end, rule.kind)

    def _define(self, rule: Defines, found: Found) -> None:
        owner = rule.of.term(found)
        if owner is None or owner[0] not in ("symbol", "name", "member"):
            return
        parent, source = owner[-1], self._syntax.source
        holds = (rule.holds and rule.holds.term(found)) or UNKNOWN
        for text in rule.names.texts(found):
            for start, name in (chain[-1] for chain in rule.spelling.chains(text)):
                if parent not in self._code.by_name:
                    self.extends[parent] = (owner, ())
                line, end = source.line_of(start), start + len(encode(name))
                where = (line, line, start, end, (start,), 0, True, (start, end))
                fields = (source.path, f"{parent}.{name}", name, "field", *where)
                self.symbols.append(as_symbol((*fields, holds, UNKNOWN, ())))

    def _mark(self, rule: Outside, found: Found) -> None:
        if found.definition and found.definition.qualified:
            details = [text.text for text in rule.detail.texts(found)] if rule.detail else []
            needs = (rule.keeps or "(?!)") if rule.by_name else ""
            mark = (rule.role, rule.why, needs, " ".join(rule.bases), "".join(details[:1]))
            self.marks[found.definition.qualified] += (mark,)
