"""Evaluate terms to the definitions that they can refer to, and so link every use in a file."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pkgutil import resolve_name

from empryo.genome.base.intervals import Nesting
from empryo.genome.extract.facts import (
    CALLABLE_KINDS,
    TYPE_KINDS,
    Links,
    Manner,
    Term,
    Use,
)
from empryo.genome.languages import family_of, language_of
from empryo.genome.resolve.fixtures import FIXTURE_ROLES, Fixtures
from empryo.genome.resolve.lookup import Classes, Lookup
from empryo.genome.resolve.memo import IndexedFiles, Memo
from empryo.genome.resolve.modules.packages import extension_key, presence_key
from empryo.genome.resolve.python_values import CONTAINERS, FORMS, PythonValues, container_member
from empryo.genome.resolve.values import (
    FOREIGN,
    MAX_VALUES,
    MISSING,
    NAMED,
    NOT_HERE,
    SITES_ONLY,
    Value,
    Values,
)

_VARIABLE_KINDS = frozenset({"variable", "constant", "field", "property", "type"})
_OPAQUE = frozenset({"foreign", "missing", "many", "callable", "giving", "keys", "outside"})
_UNWRAPS = {"keyed": "keys", "unboxed": "boxed"}
_MAX_STEPS = 80
_DJANGO = "django"
"""The table that has entries in a project that uses Django."""


class Evaluator:
    """A lightweight, cached type inference over the facts of a project's files."""

    def __init__(self, genome: IndexedFiles) -> None:
        self.memo = Memo(genome)
        self.classes = Classes(self.memo, self.evaluate)
        self.lookup = Lookup(self.memo, self.classes, self.evaluate, self.member)
        self._fixtures = Fixtures(self.memo, self.classes, self.lookup, self.evaluate)
        self._python = PythonValues(self.classes, self._called)
        self._depth = 0
        self._resolvers: dict[str, Callable[..., Values]] = {}
        self._framework = cache(
            lambda name: resolve_name(f"{__package__}.frameworks.{name}:Resolver")(self)
        )

    @cached_property
    def _has_django(self) -> bool:
        """It bears on every member, so `link` notes once that each file depends on it."""
        return _DJANGO in self.memo.genome.packages.tables

    def _resolve(self, resolver: str, *arguments: object) -> Values:
        """Call a framework's resolver, such as `django:field`. It is loaded on first use."""
        if resolver not in self._resolvers:
            name, _, method = resolver.partition(":")
            self._resolvers[resolver] = getattr(self._framework(name), method)
        return self._resolvers[resolver](*arguments)

    def evaluate(
        self, path: str, term: Term, receivers: dict[Term, Values] | None = None
    ) -> Values:
        """Return the values of `term` in `path`. `receivers` caches one file's receivers."""
        form = term[0]
        if form == "name":
            return self.lookup.name(path, term[1])
        if form == "symbol":
            return self.lookup.with_definitions(path, self.classes.symbol(path, term[1]))
        if form == "within":
            owners = self.classes.symbol(path, term[1])
            inherited = (self.classes.inherited(owner, term[3]) for owner in owners)
            members = next(filter(None, inherited), ())
            excluded = ("constructor", "field", "property") if term[4] else ("constructor",)
            fits = members and self.memo.kinds(members[0]).isdisjoint(excluded)
            return members if fits else self.evaluate(path, term[2])
        if form in ("unknown", "pattern", "file"):
            return ()
        if self._depth > _MAX_STEPS:
            self.memo.cutoffs += 1
            return ()
        self._depth += 1
        if form in ("member", "key"):
            held = receivers.get(term[1]) if receivers else None
            if held is None:
                held = self.contents(self.evaluate(path, term[1], receivers))
                if receivers is not None:
                    receivers[term[1]] = held
            values = self._member(held, term[2])
            if term[::2] == ("member", "value") and self._may_be_in_a_ref(path, held, values):
                values = held
            if (not values or values in NOT_HERE) and family_of(path).extension_methods:
                values = self.lookup.extension_methods(path, term[2]) or values
            if self._has_django:
                values = self._resolve("django:member", path, term, held, values)
        elif form == "rule":
            values = self._resolve(term[1], path, *term[2:])
        elif form == "module":
            self.memo.consulted.add(path)
            module = self.memo.genome.imports(path).get(term[1])
            values = (("module", module, "") if module else FOREIGN,)
        elif len(values := tuple(self._evaluate(path, term, receivers))) > 1:
            values = tuple(dict.fromkeys(values))[:MAX_VALUES]
        if form == "keyword" and not values and self._has_django:
            values = self._resolve("django:keyword", path, *term[1:])
        self._depth -= 1
        return values

    def _evaluate(
        self, path: str, term: Term, receivers: dict[Term, Values] | None
    ) -> Iterator[Value]:
        form = term[0]
        if form == "literal":
            yield FOREIGN
        elif form == "super":
            yield from (("super", *value[1:]) for value in self.classes.symbol(path, term[1]))
        elif form in ("fixture", "overridden"):
            yield from self._fixtures.evaluate(path, term)
        elif form in ("mapping", "tuple"):
            yield (form, tuple(self.evaluate(path, part) for part in term[1:]), "")
        elif form == "own":
            yield from (v for v in self.evaluate(path, term[1], receivers) if v is not FOREIGN)
        elif form == "path":
            self.memo.consulted.add(path)
            module = self.memo.genome.roots(path).get(f"{term[1]}:{term[2]}")
            yield ("module", module, "") if module else FOREIGN
        elif form in ("maybe", "documented"):
            yield from self.evaluate(path, term[1], receivers)
        elif form == "deriving":
            for value in self.contents(self.evaluate(path, term[1], receivers)):
                is_class = value[0] in ("instance", "alias", "super")
                yield value if is_class and self.classes.derives(*value[1:], term[2]) else FOREIGN
        elif form == "either":
            for choice in term[1:]:
                yield from self.evaluate(path, choice, receivers)
        elif form == "alias":
            for value in self.evaluate(path, term[1]):
                if value[0] == "alias" and term[2:] == value[2:]:
                    yield ("symbol", *value[1:])
                else:
                    is_renamed = value[0] == "symbol" and term[2:] != value[2:]
                    yield ("alias", *value[1:]) if is_renamed else value
        elif form == "callable":
            yield ("callable", (path, term[1:]), "")
        elif form in ("passed", "parameter"):
            for file, parameters in self._signatures(self.evaluate(path, term[1])):
                for parameter in (
                    parameters if form == "passed" else parameters[term[2] : term[2] + 1]
                ):
                    yield from self.evaluate(file, parameter)
        elif form in ("many", "record", "boxed", "keys", "without"):
            yield (form, self.evaluate(path, term[1]), term[2] if form == "without" else "")
        elif form == "giving":
            yield ("giving", (path, term[1]), "")
        elif form == "object":
            yield ("object", (path, term[1:]), "")
        elif form == "shape":
            yield ("instance", path, term[1])
        elif form == "exports":
            yield ("module", path, "")
        elif form in _UNWRAPS:
            for value in self.contents(self.evaluate(path, term[1], receivers)):
                yield from value[1] if value[0] == _UNWRAPS[form] else ()
        elif form == "selected":
            for key in map(extension_key, term[1].split()):
                self.memo.consulted.add(key)
                for file, selector in self.memo.genome.packages.extensions.get(key, ()):
                    yield from self.classes.symbol(file, selector)
        elif form == "templated":
            components = self.evaluate(path, ("instance", term[1]))
            yield from components or [FOREIGN] * (not term[2])
        else:
            values = self.evaluate(path, term[1], receivers)
            # Where a field and a method share a name, a call means the method.
            methods = form == "call" and [v for v in values if "method" in self.memo.kinds(v)]
            for value in methods or self.contents(values):
                if form == "call" and term[1][0] == "member" and self._returns_self(value):
                    owners = self.contents(self.evaluate(path, term[1][1], receivers))
                    if classes := [v for v in owners if v[0] in ("instance", "alias")]:
                        yield from (("instance", *owner[1:]) for owner in classes)
                        continue
                yield from self._apply(term, value)

    def _returns_self(self, value: Value) -> bool:
        """Return whether a method returns `self`, `cls()` or `Self`: its receiver's own class."""
        facts = self.memo.facts(value[1]) if "method" in self.memo.kinds(value) else None
        if not facts or family_of(value[1]).members != "body":
            return False
        method = facts.by_name[value[2]][-1]
        owner = ("symbol", method.parent)
        return method.value[0] in ("instance", "call") and method.value[1] in (
            owner,
            ("alias", owner),
        )

    def _called(self, receiver: Value, name: str) -> Values:
        """Return the result of calling a method of an instance."""
        methods = self.classes.inherited(receiver, name)
        if any(map(self._returns_self, methods)):
            return (receiver,)
        return tuple(v for each in methods for v in self.memo.cached(self._returned, *each[1:]))

    def results(self, functions: Values) -> Values:
        """Return what calling these gives."""
        return tuple(v for each in self.contents(functions) for v in self._apply(("call",), each))

    def _may_be_in_a_ref(self, path: str, held: Values, members: Values) -> bool:
        """Return whether `.value` only takes `held` out of one of Vue's refs, as after `toRefs`."""
        is_vue = path.endswith(".vue") or "vue" in self.memo.genome.imports(path)
        is_plain = all(value[0] in ("instance", "many", "without") for value in held)
        return is_vue and is_plain and not any(value[0] in NAMED for value in members)

    def _signatures(self, values: Values) -> Iterator[tuple[str, tuple[Term, ...]]]:
        """Yield a file and the terms of its parameters, for each way to call `values`."""
        for value in self.contents(values):
            if value[0] == "callable":
                yield value[1]
            elif value[0] == "many":
                yield from self._signatures(value[1])
            elif value[0] in ("alias", "instance"):
                signatures = self.memo.cached(self._parameters, *value[1:])
                if value[0] == "alias" and "class" in self.memo.kinds(value):
                    yield from self._signatures(self.constructors(value))
                yield from (signature[1] for signature in signatures if signature[0] == "callable")
            elif value[0] == "super":
                yield from self._signatures(self._member((value,), "constructor"))

    def _parameters(self, path: str, qualified: str) -> Iterator[Value]:
        facts = self.memo.facts(path)
        for symbol in facts.by_name.get(qualified, ()) if facts else ():
            yield from self.evaluate(path, symbol.takes)

    def _apply(self, term: Term, value: Value) -> Iterator[Value]:
        """Evaluate a term that calls, instantiates, indexes or passes a keyword to `value`."""
        form, kinds = term[0], self.memo.kinds(value)
        if form == "element":
            for held in self.contents(value[1]) if value[0] == "boxed" else ():
                yield from self._apply(term, held)
            yield from value[1] if value[0] in ("many", "record") else self._python.elements(value)
        elif form in FORMS:
            yield from self._python.apply(term, value)
        elif form == "call" and value[0] == "method":
            yield from value[1]
        elif form == "call" and value[0] == "giving":
            yield from self.evaluate(*value[1])
        elif form == "call" and value[0] == "instance":
            yield from self._called(value, "__call__")
            for signature in self.memo.cached(self._parameters, *value[1:]):
                yield from self._apply(term, signature)
        elif form == "keyword":
            # A class without a constructor of its own takes its fields as keywords.
            is_type = kinds & TYPE_KINDS or value[0] == "instance"
            if is_type and not self.classes.inherited(value, "__init__"):
                members = self.classes.inherited(value, term[2])
                yield from (member for member in members if "field" in self.memo.kinds(member))
                yield from () if members else self.classes.embedded(value, term[2])
        elif kinds & TYPE_KINDS or (form == "instance" and "type" in kinds):
            yield ("instance", *value[1:])
        elif form == "instance" and value[0] != "module":
            if value[0] not in NAMED:
                yield FOREIGN if value is MISSING else value
        elif kinds & CALLABLE_KINDS:
            yield from self.memo.cached(self._returned, *value[1:])
        elif value[0] == "super":
            yield value
        elif value[0] == "module":
            if form == "instance" and self._is_type_file(value[1]):
                yield value
            for default in self.contents(self.lookup.export(value[1], "default")):
                yield from self._apply(term, default) if default[0] != "module" else ()

    @staticmethod
    def _is_type_file(module: str) -> bool:
        return bool((language := language_of(module)) and language.family.files_are_types)

    def contents(self, values: Values) -> Values:
        """Return `values`, with each variable or fixture replaced by what it holds."""
        contents: list[Value] = []
        for value in values:
            if value[0] in FIXTURE_ROLES:
                held = self.contents(self.memo.cached(self._returned, *value[1:]))
                contents += [item for v in held for item in (v[1] if v[0] == "many" else (v,))]
            elif value[0] in NAMED:
                contents += self.memo.cached(self._contents, value[1], value[2])
            elif value[0] not in SITES_ONLY:
                contents.append(value)
        return tuple(contents)

    def _contents(self, path: str, qualified: str) -> Iterator[Value]:
        value, facts = ("alias", path, qualified), self.memo.facts(path)
        kinds = self.memo.kinds(value)
        is_extended = "type" in kinds and any(self.classes.parts(path, qualified))
        if kinds - _VARIABLE_KINDS or is_extended or (facts and qualified in facts.member_names):
            yield value
        if kinds & _VARIABLE_KINDS or "module" in kinds:
            yield from self.contents(self.memo.cached(self._held, path, qualified))[:MAX_VALUES]

    def _held(self, path: str, qualified: str) -> Iterator[Value]:
        return self._values_of(path, qualified, called=False)

    def _returned(self, path: str, qualified: str) -> Iterator[Value]:
        return self._values_of(path, qualified, called=True)

    def _values_of(self, path: str, qualified: str, *, called: bool) -> Iterator[Value]:
        facts = self.memo.facts(path)
        for symbol in facts.by_name.get(qualified, ()) if facts else ():
            if (symbol.kind in CALLABLE_KINDS) == called:
                yield from self.evaluate(path, symbol.value)

    def constructors(self, value: Value) -> Values:
        """Return the functions that a call of this type runs."""
        return self.memo.cached(self._constructors, value[1], value[2])

    def _constructors(self, path: str, qualified: str) -> Values:
        held = self.contents((("symbol", path, qualified),))
        names = sorted(family_of(path).constructors)
        members = [member for name in names for member in self._member(held, name)]
        namesakes = self._member(held, qualified.rpartition(".")[2])
        members += [member for member in namesakes if "constructor" in self.memo.kinds(member)]
        return tuple(member for member in members if member[0] in NAMED)

    def member(self, receivers: Values, name: str) -> Values:
        return self._member(self.contents(receivers), name)

    def _member(self, held: Values, name: str) -> Values:
        members: Values = ()
        for value in held:
            form = value[0]
            if form == "module":
                members += self.lookup.export(value[1], name)
            elif form in CONTAINERS or form == "many":
                members += (container_member(value, name),)
            elif form in _OPAQUE:
                members += (FOREIGN,)
            elif form == "record" or (form == "boxed" and name == "value"):
                members += tuple(item for item in self.contents(value[1]) if item[0] not in NAMED)
            elif form == "object":
                held_in = (
                    self.evaluate(value[1][0], entry[1])
                    for entry in value[1][1]
                    if entry[2] == name
                )
                members += tuple(
                    item
                    for item in self.contents(next(held_in, ()))
                    if item[0] not in NAMED and item[0] not in ("foreign", "missing")
                )
            elif name == "prototype" and "class" in self.memo.kinds(value):
                members += (("instance", *value[1:]),)
            elif form in ("boxed", "without"):
                members += () if name in value[2].split() else self._inner_member(value[1], name)
            elif form not in NAMED or self.memo.kinds(value).isdisjoint(CALLABLE_KINDS):
                found = self.classes.member(value, name)
                members += self._beyond_classes(value, name) if found[0] is MISSING else found
        return members if len(members) < 2 else tuple(dict.fromkeys(members))[:MAX_VALUES]

    def _inner_member(self, values: Values, name: str) -> Values:
        """Return a member of what a value wraps, which may lead back to that value."""
        if self._depth > _MAX_STEPS:
            self.memo.cutoffs += 1
            return ()
        self._depth += _MAX_STEPS // 8
        members = self.member(values, name)
        self._depth -= _MAX_STEPS // 8
        return members

    def _beyond_classes(self, value: Value, name: str) -> Values:
        """Look for a member that a lineage lacks in the rest of its aliases, as in `A & {...}`.

        Only a class or an interface is known to have no more members than it shows.
        """
        if not family_of(value[1]).typed_callbacks:
            return (MISSING,)
        members: Values = ()
        is_closed = True
        for _, path, qualified in self.classes.lineage(*value[1:]):
            kinds = self.memo.kinds(("symbol", path, qualified))
            is_closed &= bool(kinds) and "type" not in kinds and qualified != "default"
            if "type" in kinds and (path, qualified) != value[1:]:
                members += self._inner_member(self.memo.cached(self._held, path, qualified), name)
        return members or (MISSING,) * is_closed


def link(evaluator: Evaluator, path: str) -> tuple[Links, set[str]]:
    """Return the file's links, and the keys that they depend on."""
    memo, family = evaluator.memo, family_of(path)
    memo.consulted = {presence_key(_DJANGO)}
    facts = memo.facts(path)
    assert facts
    uses, line_starts = facts.uses()
    owners = Nesting([(s.start, s.end, s.address) for s in facts.symbols if not s.implicit], "")
    bounds, addresses = owners.bounds, owners.items
    links: Links = defaultdict(dict)

    def add(value: Value, places: Iterable[Use], manner: Manner) -> None:
        sites = links[value[1]].setdefault(value[2], [])
        for start, end, kind in places:
            line, owner = bisect_right(line_starts, start), addresses[bisect_right(bounds, start)]
            sites.append((start, end, line, kind, owner, manner))

    classes: set[tuple[str, str]] = set()
    unknown: list[Term] = []
    receivers: dict[Term, Values] = {}
    for term, places in uses.items():
        values = evaluator.evaluate(path, term, receivers)
        if not values:
            # A member of a function, as `click` adds them, is no class's member.
            if term[0] == "member" and not receivers.get(term[1]):
                unknown.append(term)
            continue
        for value in values:
            if value[0] in SITES_ONLY:
                add(value, places, SITES_ONLY[value[0]])
            if value[0] not in NAMED:
                continue
            if term[0] == "maybe":
                add(value, places, "likely")
                continue
            add(value, places, "indirect" if value[0] in ("alias", "named fixture") else "named")
            if not memo.kinds(value).isdisjoint(TYPE_KINDS):
                classes.add(value[1:])
                if calls := [place for place in places if place[2] == "call"]:
                    for constructor in evaluator.constructors(value):
                        add(constructor, calls, "indirect")
        if values[0][0] == "super":
            for constructor in evaluator.member(values, "constructor"):
                if constructor[0] in NAMED:
                    add(constructor, places, "indirect")

    overridden: dict[str, dict[str, Values]] = {}
    for symbol in facts.symbols:
        name, parent = symbol.name, symbol.parent
        if symbol.kind in TYPE_KINDS:
            classes.add((path, symbol.qualified))
        if parent and symbol.kind != "constructor" and name not in family.constructors:
            if parent not in overridden:
                names = facts.member_names[parent]
                overridden[parent] = evaluator.classes.overridden(path, parent, names)
            for value in overridden[parent].get(name, ()):
                if facts.declares_anew(parent, name):
                    break
                start = symbol.name_starts[0]
                add(value, [(start, start + len(name.encode()), "override")], "named")

    for term, value in _guesses(evaluator, path, unknown, classes):
        add(value, uses[term], "likely")
    return dict(links), memo.consulted


def _guesses(
    evaluator: Evaluator, path: str, unknown: list[Term], classes: set[tuple[str, str]]
) -> Iterator[tuple[Term, Value]]:
    """Guess `x.name` for an unknown `x`, if just one class that the file uses has `name`."""
    common = family_of(path).builtin_members
    wanted = {term[2] for term in unknown} - common
    if not wanted:
        return
    candidates: dict[str, set[Value]] = defaultdict(set)
    offered: dict[Value, set[str]] = {}
    for owner in classes:
        shadowed: set[str] = set()
        for ancestor in evaluator.classes.lineage(*owner):
            _, file, qualified = ancestor
            if (names := offered.get(ancestor)) is None:
                facts = evaluator.memo.facts(file) if file else None
                members = facts.member_names.get(qualified, ()) if facts else ()
                names = offered[ancestor] = wanted.intersection(members)
            if names:
                for name in names - shadowed:
                    candidates[name].add(("symbol", file, f"{qualified}.{name}"))
                shadowed |= names
    for term in unknown:
        if len(guesses := candidates.get(term[2], ())) == 1:
            guess = next(iter(guesses))
            if evaluator.classes.may_be(term[1], guess[1], guess[2].rpartition(".")[0]):
                yield term, guess
