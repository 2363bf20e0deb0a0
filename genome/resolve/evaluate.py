"""Work out what a term stands for, across files."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol

from empryo.genome.facts import CALLABLE_KINDS, TYPE_KINDS, Facts, Term
from empryo.genome.languages import family_of
from empryo.genome.modules.base import BaseModules, ancestors
from empryo.genome.modules.packages import LAYOUT, Packages, extension_key, is_package

Value = tuple[str, Any, str]
"""A form, a path and a qualified name.

`symbol` is a definition under its own name, `alias` one under another name, and `fixture` one
whose result a test runner passes. `instance` and `super` are values of a class, `module` is a file
or folder, and `many` and `callable` hold their parts in place of a path.
"""
Values = tuple[Value, ...]
"""Empty when nothing is known."""

FOREIGN: Value = ("foreign", "", "")
"""Defined outside the project."""
MISSING: Value = ("missing", "", "")
"""Defined nowhere that the genome can see: a built-in, or an error."""

NAMED = frozenset({"symbol", "alias", "fixture"})
_NOT_HERE = ((MISSING,), (FOREIGN,))
_HOLDERS = frozenset({"variable", "constant", "field", "property", "type"})
_MAX_DEPTH = 40
_MAX_STEPS = 80
_MAX_VALUES = 8


class Files(Protocol):
    def facts(self, path: str) -> Facts | None: ...
    def imports(self, path: str) -> Mapping[str, str]: ...
    def modules(self, path: str) -> BaseModules: ...
    def package(self, path: str) -> str: ...
    @property
    def packages(self) -> Packages: ...


class Evaluator:
    """Notes every file that it looks at, so that only their changes make an answer stale."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.consulted: set[str] = set()
        self._known: dict[tuple[Any, ...], tuple[Values, frozenset[str]]] = {}
        self._active: set[tuple[Any, ...]] = set()
        self._cut_short: dict[tuple[Any, ...], Values] = {}
        self._cuts = 0
        self._depth = 0

    def facts(self, path: str) -> Facts | None:
        self.consulted.add(path)
        return self._files.facts(path)

    def _remembered(
        self, compute: Callable[[str, str], Iterable[Value]], path: str, name: str
    ) -> Values:
        key = (compute.__name__, path, name)
        if known := self._known.get(key):
            self.consulted |= known[1]
            return known[0]
        if key in self._cut_short:
            self._cuts += 1
            return self._cut_short[key]
        if key in self._active or len(self._active) > _MAX_DEPTH:
            self._cuts += 1
            return ()
        outer, cuts, self.consulted = self.consulted, self._cuts, set()
        self._active.add(key)
        values = tuple(dict.fromkeys(compute(path, name)))
        self._active.remove(key)
        # An answer cut short by a cycle depends on where the cycle was entered: it is kept
        # only until the outermost question is answered.
        if self._cuts == cuts:
            self._known[key] = (values, frozenset(self.consulted))
        elif self._active:
            self._cut_short[key] = values
        else:
            self._cut_short.clear()
        outer |= self.consulted
        self.consulted = outer
        return values

    def evaluate(self, path: str, term: Term) -> Values:
        form = term[0]
        if form == "name":
            return self._remembered(self._name, path, term[1])
        if form == "symbol":
            return self._symbol(path, term[1])
        if form == "within":
            owners = self._symbol(path, term[1])
            found = (self._inherited(each, term[3]) for each in owners)
            members = next(filter(None, found), ())
            unfit = ("constructor", "field", "property") if term[4] else ("constructor",)
            fits = members and self.kinds(members[0]).isdisjoint(unfit)
            return members if fits else self.evaluate(path, term[2])
        if form == "unknown":
            return ()
        if self._depth > _MAX_STEPS:
            self._cuts += 1
            return ()
        self._depth += 1
        if form == "member":
            values = self.member(self.evaluate(path, term[1]), term[2])
            if (not values or values in _NOT_HERE) and family_of(path).extension_methods:
                values = self._extension_methods(path, term[2]) or values
        else:
            values = tuple(dict.fromkeys(self._evaluate(path, term)))[:_MAX_VALUES]
        self._depth -= 1
        return values

    def _extension_methods(self, path: str, name: str) -> Values:
        if name in family_of(path).builtin_members:
            return ()
        found = self._remembered(self._name, path, name)
        return tuple(value for value in found if "method" in self.kinds(value))

    def _symbol(self, path: str, qualified: str) -> Values:
        facts = self.facts(path)
        if facts and qualified in facts.extends and qualified not in facts.by_name:
            # A type from outside the project still has the members that this file gives it.
            found = self._remembered(self._extended, path, qualified)
            return found or (("instance", path, qualified),)
        return (("symbol", path, qualified),)

    def _extended(self, path: str, qualified: str) -> Iterator[Value]:
        facts = self.facts(path)
        assert facts
        yield from (v for v in self.evaluate(path, facts.extends[qualified][0]) if v[0] in NAMED)

    def _evaluate(self, path: str, term: Term) -> Iterator[Value]:
        form = term[0]
        if form == "module":
            module = self._files.imports(path).get(term[1])
            yield ("module", module, "") if module else FOREIGN
        elif form == "literal":
            yield FOREIGN
        elif form == "super":
            yield from (("super", *each[1:]) for each in self._symbol(path, term[1]))
        elif form == "fixture":
            yield from self._remembered(self._fixture, path, term[1])
        elif form == "either":
            for choice in term[1:]:
                yield from self.evaluate(path, choice)
        elif form == "alias":
            for value in self.evaluate(path, term[1]):
                yield ("alias", *value[1:]) if value[0] == "symbol" else value
        elif form == "callable":
            yield ("callable", (path, term[1:]), "")
        elif form in ("passed", "parameter"):
            for file, taken in self._signatures(self.evaluate(path, term[1])):
                for each in taken if form == "passed" else taken[term[2] : term[2] + 1]:
                    yield from self.evaluate(file, each)
        elif form == "many":
            yield ("many", self.evaluate(path, term[1]), "")
        else:
            for value in self.contents(self.evaluate(path, term[1])):
                yield from self._apply(term, value)

    def _signatures(self, values: Values) -> Iterator[tuple[str, tuple[Term, ...]]]:
        """For each way to call these values, a file and the terms of its parameters."""
        for value in self.contents(values):
            if value[0] == "callable":
                yield value[1]
            elif value[0] == "many":
                yield from self._signatures(value[1])
            elif value[0] in ("alias", "instance"):
                yield from (each[1] for each in self._remembered(self._takes, *value[1:]))

    def _takes(self, path: str, qualified: str) -> Iterator[Value]:
        facts = self.facts(path)
        for symbol in facts.by_name.get(qualified, ()) if facts else ():
            yield from self.evaluate(path, symbol.takes)

    def _apply(self, term: Term, value: Value) -> Iterator[Value]:
        """The terms that do something with another's value."""
        form, kinds = term[0], self.kinds(value)
        if form == "element":
            yield from value[1] if value[0] == "many" else ()
        elif form == "keyword":
            # A class without a constructor of its own takes its fields as keywords.
            if kinds & TYPE_KINDS and not self._inherited(value, "__init__"):
                found = self._inherited(value, term[2])
                yield from (each for each in found if "field" in self.kinds(each))
        elif kinds & TYPE_KINDS or (form == "instance" and "type" in kinds):
            yield ("instance", *value[1:])
        elif form == "instance" and value[0] != "module":
            if value[0] not in NAMED:
                yield FOREIGN if value is MISSING else value
        elif kinds & CALLABLE_KINDS:
            yield from self._remembered(self._held, *value[1:])
        elif value[0] == "super":
            yield value
        elif value[0] == "module":
            for default in self.contents(self._remembered(self._export, value[1], "default")):
                yield from self._apply(term, default) if default[0] != "module" else ()

    def kinds(self, value: Value) -> set[str]:
        facts = self.facts(value[1]) if value[0] in NAMED else None
        return {symbol.kind for symbol in facts.by_name.get(value[2], ())} if facts else set()

    def contents(self, values: Values) -> Values:
        """The values themselves, and what those that are variables hold."""
        found: list[Value] = []
        for value in values:
            if value[0] == "fixture":
                held = self.contents(self._remembered(self._held, *value[1:]))
                found += [each for v in held for each in (v[1] if v[0] == "many" else (v,))]
            elif value[0] in NAMED:
                found += self._remembered(self._contents, *value[1:])
            else:
                found.append(value)
        return tuple(found)

    def _contents(self, path: str, qualified: str) -> Iterator[Value]:
        value, facts = ("alias", path, qualified), self.facts(path)
        kinds = self.kinds(value)
        if kinds - _HOLDERS or (facts and qualified in facts.member_names):
            yield value
        if kinds & _HOLDERS or "module" in kinds:
            yield from self.contents(self._remembered(self._held, path, qualified))[:_MAX_VALUES]

    def _held(self, path: str, qualified: str) -> Iterator[Value]:
        facts = self.facts(path)
        for symbol in facts.by_name.get(qualified, ()) if facts else ():
            yield from self.evaluate(path, symbol.value)

    def _name(self, path: str, name: str) -> Values:
        facts = self.facts(path)
        if facts is None:
            return ()
        if name in facts.names:
            return self._with_definitions(path, self.evaluate(path, facts.names[name]))
        family = family_of(path)
        if not family.exports_everything:
            return (MISSING,)
        modules = self._files.modules(path)
        if modules.sees_by_layout:
            self.consulted.add(LAYOUT)
        for module in modules.visible(path, self._files.package(path)):
            if (found := self._remembered(self._export, module, name)) not in _NOT_HERE:
                return found
        if (found := self._starred(path, name) if facts.stars else (MISSING,)) not in _NOT_HERE:
            return self._with_definitions(path, found)
        if not family.roots:
            return found
        self.consulted.add(LAYOUT)
        return (("module", root, ""),) if (root := modules.root(path, name)) else found

    def _with_definitions(self, path: str, values: Values) -> Values:
        """A declaration, as in a C header, stands for its definition wherever that is."""
        if family_of(path).visibility != "linked":
            return values
        declared = (value[2] for value in values if "declaration" in self.kinds(value))
        package = self._files.package(path)
        found = (v for name in declared for v in self._in_package(package, name))
        return (*values, *(v for v in found if self.kinds(v) - {"declaration"}))

    def _in_package(self, key: str, name: str) -> Values:
        self.consulted.add(f"{key}/{name}")
        found = [
            ("symbol", path, name)
            for path in self._files.packages.defining(key, name)
            if (facts := self.facts(path)) and (name in facts.exports or "." in name)
        ]
        # So many namesakes are separate programs, not parts of one thing.
        return (
            tuple(found)
            if len(found) <= _MAX_VALUES
            else tuple(found[:1]) * self._is_open(found[0])
        )

    def _is_open(self, value: Value) -> bool:
        facts = self.facts(value[1])
        return bool(facts and value[2] in facts.extends)

    def _export(self, module: str, name: str) -> Values:
        if is_package(module):
            if found := self._in_package(module, name):
                return found
            self.consulted.add(LAYOUT)
            child = self._files.packages.child(module, name)
            return (("module", child, ""),) if child else (MISSING,)
        facts = self.facts(module)
        if facts is None and not module.endswith("/"):
            return ()
        # Whether the folder has such a module matters, even where it has none.
        self.consulted.add(module[: module.rfind("/") + 1].removeprefix("./") or "./")
        child = self._files.modules(module).child(module, name)
        if facts and name in facts.exports:
            term = facts.exports[name]
            imports_child = term[0] == "member" and self.evaluate(module, term[1]) == (
                ("module", module, ""),
            )
            if not imports_child:
                return self.evaluate(module, term)
        if child:
            return (("module", child, ""),)
        if not facts:
            return (FOREIGN,)
        if "__getattr__" in facts.exports:
            return ()
        found = self._starred(module, name) if name != "default" else (MISSING,)
        if found == (MISSING,) and "default" in facts.exports and name != "default":
            return self.member(self._remembered(self._export, module, "default"), name) or found
        return found

    def _starred(self, path: str, name: str) -> Values:
        """`name` from the modules that `path` takes everything from. The last one wins."""
        private = bool(family_of(path).private.match(name))
        result = MISSING
        pending, seen = [path], {path}
        while pending:
            module = pending.pop()
            facts = self.facts(module)
            if facts is None:
                continue
            if module != path:
                if private if facts.public is None else name not in facts.public:
                    continue
                if name in facts.exports:
                    return self._remembered(self._export, module, name)
            for source in self._remembered(self._star_sources, module, ""):
                if source is FOREIGN or source is MISSING:
                    result = FOREIGN
                elif source[0] != "module" or is_package(source[1]):
                    if (found := self.member((source,), name)) and found not in _NOT_HERE:
                        return found
                elif source[1] not in seen:
                    seen.add(source[1])
                    pending.append(source[1])
        return (result,)

    def _star_sources(self, path: str, _: str) -> Iterator[Value]:
        facts = self.facts(path)
        for star in facts.stars if facts else ():
            yield from self.evaluate(path, star) or (FOREIGN,)

    def _fixture(self, path: str, name: str) -> Iterator[Value]:
        shared = (f"{folder}{family_of(path).fixture_file}" for folder in ancestors(path))
        for file in (path, *shared):
            facts = self.facts(file)
            if facts and name in facts.names:
                for value in self._remembered(self._name, file, name):
                    if value[0] == "symbol" and "function" in self.kinds(value):
                        yield ("fixture", *value[1:])
                        return

    def member(self, receivers: Values, name: str) -> Values:
        found: list[Value] = []
        for value in self.contents(receivers):
            if value[0] == "module":
                found += self._remembered(self._export, value[1], name)
            elif value[0] in ("foreign", "missing", "many", "callable"):
                found.append(FOREIGN)
            elif not self.kinds(value) & CALLABLE_KINDS:
                found += self._inherited(value, name) or self._not_found(value)
        return tuple(found) if len(found) < 2 else tuple(dict.fromkeys(found))[:_MAX_VALUES]

    def _not_found(self, value: Value) -> Values:
        return (FOREIGN,) if FOREIGN in self.lineage(*value[1:]) else (MISSING,)

    def _inherited(self, value: Value, name: str) -> Values:
        """The nearest member of that name; in each part, if its type is spread over files."""
        line = self.lineage(*value[1:])
        found: list[Value] = []
        for form, path, qualified in line:
            if found and form != "part":
                break
            if not path or (
                value[0] == "super" and (form == "part" or line[0][1:] == (path, qualified))
            ):
                continue
            facts = self._files.facts(path)
            if facts and f"{qualified}.{name}" in facts.by_name:
                found.append(("symbol", path, f"{qualified}.{name}"))
        return tuple(found)

    def lineage(self, path: str, qualified: str) -> Values:
        """A class and its ancestors, in the order in which members are looked up."""
        return self._remembered(self._lineage, path, qualified)

    def _lineage(self, path: str, qualified: str) -> Iterable[Value]:
        line: list[Value] = [("instance", path, qualified), *self._parts(path, qualified)]
        for base in self._bases(line):
            line += self.lineage(*base[1:]) if base[0] == "instance" else (FOREIGN,)
        # A shared ancestor comes after all that derive from it.
        return reversed(dict.fromkeys(reversed(line)))

    def _parts(self, path: str, qualified: str) -> Iterator[Value]:
        """The other files that add members to a type."""
        key = extension_key(qualified)
        self.consulted.add(key)
        for file, name in self._files.packages.extensions.get(key, ()):
            if (file, name) == (path, qualified) or not (facts := self.facts(file)):
                continue
            if name in facts.by_name:
                same_package = self._files.package(file) == self._files.package(path) != ""
                is_part = name == qualified and same_package and self._is_open(("", path, name))
            else:
                is_part = any(v[1:] == (path, qualified) for v in self._symbol(file, name))
            if is_part:
                yield ("part", file, name)

    def _bases(self, parts: list[Value]) -> list[Value]:
        found: list[Value] = []
        for _, path, qualified in parts:
            if facts := self.facts(path):
                terms = [base for each in facts.by_name.get(qualified, ()) for base in each.bases]
                terms += facts.extends[qualified][1] if qualified in facts.extends else ()
                found += [
                    value for term in terms for value in self.evaluate(path, term) or (FOREIGN,)
                ]
        return found

    def overridden(self, path: str, owner: str, name: str) -> Values:
        """What the member `name` of the class `owner` overrides, through each of its bases."""
        bases = self._remembered(self._own_bases, path, owner)
        found = (each for base in bases for each in self._inherited(base, name))
        return tuple(dict.fromkeys(found))

    def _own_bases(self, path: str, owner: str) -> Iterator[Value]:
        return (base for base in self._bases([("", path, owner)]) if base[0] == "instance")
