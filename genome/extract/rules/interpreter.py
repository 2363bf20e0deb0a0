"""Apply a language's rule sets to one file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from importlib import import_module

from empryo.genome.extract.definitions import Definition
from empryo.genome.extract.facts import BY_NAME, UNKNOWN, Mark, Term
from empryo.genome.extract.rules.code import Code, Found, Text
from empryo.genome.extract.rules.sets import SETS
from empryo.genome.extract.rules.vocabulary import (
    Accessed,
    Call,
    Captured,
    Defined,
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

_Placed = Visits | Refers | Outside
_ANY = ".*"


@cache
def _whole(pattern: str) -> Callable[[str], object]:
    """Return the test that a text fits a pattern. A list of words needs no compiling."""
    words = pattern.split("|")
    is_plain = all(word.isidentifier() for word in words)
    return frozenset(words).__contains__ if is_plain else re.compile(pattern).fullmatch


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


def _is_call(place: Call, found: Found) -> bool:
    _, dot, name = found.code.syntax.text(found.match["callee"][0]).rpartition(".")
    fits = bool(dot and name in place.methods) or any(map(place.pattern.fullmatch, found.origins))
    return fits and (not place.when or bool(place.when(found)))


class Interpreter:
    """Finds one file's uses by name, and its marks."""

    def __init__(self, code: Code, imports: Iterable[str]) -> None:
        self._code, self._syntax = code, code.syntax
        packages = {specifier.partition(".")[0] for specifier in imports}
        sets = _rule_sets(code.syntax.family.name)
        self._table = _table(tuple(s for s in sets if not s.imports or s.imports & packages))
        self.marks: dict[str, tuple[Mark, ...]] = defaultdict(tuple)

    def result(self, match: Match) -> Term | None:
        """Return the value of a call, if a rule gives it."""
        if not self._table.results:
            return None
        for rule in self._table.results.get(self._code.called_name(match["callee"][0]), ()):
            found = Found(self._code, match["call"][0], match)
            if _is_call(rule.place, found) and (term := rule.value.term(found)):
                return term
        return None

    def bind(self) -> None:
        """Give values to the parameters that a framework passes."""

        def value(rule: Receives, found: Found) -> Term:
            return rule.value.term(found) or UNKNOWN

        for rule in self._table.received:
            names = frozenset(rule.names.split())
            for each in self._named_by(rule.place):
                taken = each.inner.bindings.keys() & names if each.inner else ()
                if taken and each.inner and (found := self._defined_at(rule.place, each)):
                    for name in taken:
                        origins = each.inner.bindings[name].origins
                        origins.append(("later", partial(value, rule, found)))

    def run(self) -> None:
        """Apply the rules. The uses in the file's code must have been read."""
        places = (*self._calls(), *self._definitions(), *self._accesses(), *self._captures())
        for rule, found in places:
            if isinstance(rule, Refers):
                self._refer(rule, found)
            elif isinstance(rule, Visits):
                rule.visit(found)
            else:
                self._mark(rule, found)
        for scans in self._table.scans:
            scans.scan(self._code)
        for pattern in sorted({term[2] for term in self._code.uses if term[0] == "pattern"}):
            self.marks[""] += (("pattern", "", "", "", pattern),)

    def _calls(self) -> Iterator[tuple[_Placed, Found]]:
        for name, matches in self._code.calls.items() if self._table.calls else ():
            rules = self._table.calls.get(name, ())
            for match in matches if rules else ():
                found = Found(self._code, match["call"][0], match)
                yield from ((rule, found) for place, rule in rules if _is_call(place, found))

    def _definitions(self) -> Iterator[tuple[_Placed, Found]]:
        for place, rule in self._table.defined:
            for each in self._named_by(place):
                if found := self._defined_at(place, each):
                    yield rule, found

    @cached_property
    def _symbols(self) -> dict[str, dict[str, list[Definition]]]:
        """The definitions that are symbols, by kind and then by name."""
        symbols: dict[str, dict[str, list[Definition]]] = defaultdict(dict)
        for each in self._code.definitions:
            if each.qualified:
                symbols[each.kind].setdefault(each.text, []).append(each)
        return symbols

    def _named_by(self, place: Defined) -> list[Definition]:
        """Return the definitions that have a place's file, kind and name."""
        kinds = list(filter(_whole(place.kind), self._symbols))
        if not (kinds and _whole(place.path)(self._syntax.source.path)):
            return []
        if place.file and not place.file(self._code):
            return []
        return [
            each
            for by_name in map(self._symbols.__getitem__, kinds)
            for name in filter(_whole(place.name), by_name)
            for each in by_name[name]
        ]

    def _defined_at(self, place: Defined, definition: Definition) -> Found | None:
        """Check a place's other conditions."""
        parent = definition.qualified[: -len(definition.text) - 1]
        if place.inside != _ANY and not _whole(place.inside)(parent):
            return None
        found = Found(self._code, definition.node, definition.match, defined=definition)
        return found if not place.when or place.when(found) else None

    def _accesses(self) -> Iterator[tuple[_Placed, Found]]:
        by_name = defaultdict(list)
        for term in self._code.uses if self._table.accessed else ():
            if term[0] in ("member", "keyword"):
                by_name[term[2]].append(term)
        for place, rule in self._table.accessed:
            for term in (t for name in filter(_whole(place.name), by_name) for t in by_name[name]):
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

    def _mark(self, rule: Outside, found: Found) -> None:
        if found.definition and found.definition.qualified:
            details = [text.text for text in rule.detail.texts(found)] if rule.detail else []
            needs = (rule.keeps or "(?!)") if rule.by_name else ""
            mark = (rule.role, rule.why, needs, " ".join(rule.bases), "".join(details[:1]))
            self.marks[found.definition.qualified] += (mark,)
