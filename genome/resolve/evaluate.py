"""Work out what a term stands for, across files."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol

from empryo.genome.facts import CALLABLE_KINDS, TYPE_KINDS, Facts, Term
from empryo.genome.languages import family_of
from empryo.genome.resolve.modules import Modules, ancestors

Value = tuple[str, Any, str]
"""A form, a path and a qualified name.

`symbol` is a definition under its own name, `alias` one under another name, and `fixture` one
whose result a test runner passes. `instance` and `super` are values of a class, `module` is a file
or folder, and `many` holds values in place of a path.
"""
Values = tuple[Value, ...]
"""Empty when nothing is known."""

FOREIGN: Value = ("foreign", "", "")
"""Defined outside the project."""
MISSING: Value = ("missing", "", "")
"""Defined nowhere that the genome can see: a built-in, or an error."""

NAMED = frozenset({"symbol", "alias", "fixture"})
_HOLDERS = frozenset({"variable", "field", "property", "type"})
_MAX_DEPTH = 40
_MAX_VALUES = 8


class Files(Protocol):
    def facts(self, path: str) -> Facts | None: ...
    def imports(self, path: str) -> Mapping[str, str]: ...
    def modules(self, path: str) -> Modules: ...


class Evaluator:
    """Notes every file that it looks at, so that only their changes make an answer stale."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.consulted: set[str] = set()
        self._known: dict[tuple[Any, ...], tuple[Values, frozenset[str]]] = {}
        self._active: set[tuple[Any, ...]] = set()
        self._cuts = 0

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
        if key in self._active or len(self._active) > _MAX_DEPTH:
            self._cuts += 1
            return ()
        outer, cuts, self.consulted = self.consulted, self._cuts, set()
        self._active.add(key)
        values = tuple(dict.fromkeys(compute(path, name)))
        self._active.remove(key)
        # An answer cut short by a cycle depends on where the cycle was entered: it is not kept.
        if self._cuts == cuts:
            self._known[key] = (values, frozenset(self.consulted))
        outer |= self.consulted
        self.consulted = outer
        return values

    def evaluate(self, path: str, term: Term) -> Values:
        form = term[0]
        if form == "name":
            return self._remembered(self._name, path, term[1])
        if form == "symbol":
            return (("symbol", path, term[1]),)
        if form == "member":
            return self.member(self.evaluate(path, term[1]), term[2])
        if form == "unknown":
            return ()
        return tuple(dict.fromkeys(self._evaluate(path, term)))[:_MAX_VALUES]

    def _evaluate(self, path: str, term: Term) -> Iterator[Value]:
        form = term[0]
        if form == "module":
            module = self._files.imports(path).get(term[1])
            yield ("module", module, "") if module else FOREIGN
        elif form == "literal":
            yield FOREIGN
        elif form == "super":
            yield ("super", path, term[1])
        elif form == "fixture":
            yield from self._remembered(self._fixture, path, term[1])
        elif form == "either":
            for choice in term[1:]:
                yield from self.evaluate(path, choice)
        elif form == "alias":
            for value in self.evaluate(path, term[1]):
                yield ("alias", *value[1:]) if value[0] == "symbol" else value
        elif form == "many":
            yield ("many", self.evaluate(path, term[1]), "")
        else:
            for value in self.contents(self.evaluate(path, term[1])):
                yield from self._apply(term, value)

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
        elif form == "instance":
            if value[0] not in (*NAMED, "module"):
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
        if kinds & _HOLDERS:
            yield from self.contents(self._remembered(self._held, path, qualified))[:_MAX_VALUES]

    def _held(self, path: str, qualified: str) -> Iterator[Value]:
        facts = self.facts(path)
        for symbol in facts.by_name.get(qualified, ()) if facts else ():
            yield from self.evaluate(path, symbol.value)

    def _name(self, path: str, name: str) -> Values:
        facts = self.facts(path)
        if facts and name in facts.names:
            return self.evaluate(path, facts.names[name])
        if facts and facts.stars and family_of(path).exports_everything:
            return self._starred(path, name)
        return (MISSING,)

    def _export(self, module: str, name: str) -> Values:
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
        private = family_of(path).exports_everything and name.startswith("_")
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
            for specifier in facts.stars:
                source = self._files.imports(module).get(specifier)
                if not source:
                    result = FOREIGN
                elif source not in seen:
                    seen.add(source)
                    pending.append(source)
        return (result,)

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
            elif value[0] in ("foreign", "missing", "many"):
                found.append(FOREIGN)
            elif not self.kinds(value) & CALLABLE_KINDS:
                found += self._inherited(value, name) or self._not_found(value)
        return tuple(found) if len(found) < 2 else tuple(dict.fromkeys(found))[:_MAX_VALUES]

    def _not_found(self, value: Value) -> Values:
        return (FOREIGN,) if FOREIGN in self.lineage(*value[1:]) else (MISSING,)

    def _inherited(self, value: Value, name: str) -> Values:
        for _, path, qualified in self.lineage(*value[1:])[value[0] == "super" :]:
            facts = self._files.facts(path) if path else None
            if facts and f"{qualified}.{name}" in facts.by_name:
                return (("symbol", path, f"{qualified}.{name}"),)
        return ()

    def lineage(self, path: str, qualified: str) -> Values:
        """A class and its ancestors, in the order in which members are looked up."""
        return self._remembered(self._lineage, path, qualified)

    def _lineage(self, path: str, qualified: str) -> Iterable[Value]:
        line: list[Value] = [("instance", path, qualified)]
        facts = self.facts(path)
        for symbol in facts.by_name.get(qualified, ()) if facts else ():
            for base in symbol.bases:
                for value in self.evaluate(path, base) or (FOREIGN,):
                    line += self.lineage(*value[1:]) if value[0] == "instance" else (FOREIGN,)
        # A shared ancestor comes after all that derive from it.
        return reversed(dict.fromkeys(reversed(line)))

    def overridden(self, path: str, owner: str, name: str) -> Values:
        """What the member `name` of the class `owner` overrides, through each of its bases."""
        facts = self.facts(path)
        bases = (
            [base for each in facts.by_name.get(owner, ()) for base in each.bases] if facts else []
        )
        values = (value for base in bases for value in self.evaluate(path, base))
        found = (each for v in values if v[0] == "instance" for each in self._inherited(v, name))
        return tuple(dict.fromkeys(found))
