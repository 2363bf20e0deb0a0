"""Look up a name in a type and its bases, in a file, its package, or a module that it imports."""

from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase

from empryo.genome.extract.facts import COMPUTED, Facts, Term
from empryo.genome.languages import family_of, language_of
from empryo.genome.resolve.memo import Memo, missed
from empryo.genome.resolve.modules.base import folder_of
from empryo.genome.resolve.modules.packages import LAYOUT, extension_key, is_package
from empryo.genome.resolve.values import (
    FOREIGN,
    MAX_VALUES,
    MISSING,
    NAMED,
    NOT_HERE,
    Value,
    Values,
)


class Classes:
    """Looks up the members and ancestors of types."""

    def __init__(self, memo: Memo, evaluate: Callable[[str, Term], Values]) -> None:
        self.memo = memo
        self._evaluate = evaluate

    def symbol(self, path: str, qualified: str) -> Values:
        """Return a definition of the file, or the type that the file extends under that name."""
        facts = self.memo.facts(path)
        if facts and qualified in facts.extends and qualified not in facts.by_name:
            # A type from outside the project still has the members that this file gives it.
            extended = self.memo.cached(self._extended, path, qualified)
            return extended or (("instance", path, qualified),)
        return (("symbol", path, qualified),)

    def _extended(self, path: str, qualified: str) -> Iterator[Value]:
        facts = self.memo.facts(path)
        assert facts
        values = self._evaluate(path, facts.extends[qualified][0])
        yield from (value for value in values if value[0] in NAMED)

    def is_open(self, value: Value) -> bool:
        """Return whether several files may declare parts of this type."""
        facts = self.memo.facts(value[1])
        return bool(facts and value[2] in facts.extends)

    def member(self, value: Value, name: str) -> Values:
        lineage = self.lineage(value[1], value[2])
        found = self._nearest(lineage, value, name) or self.embedded(value, name)
        return found or (FOREIGN if FOREIGN in lineage else MISSING,)

    def embedded(self, value: Value, name: str) -> Values:
        """Return the embedded type that a field of this name stands for."""
        language = language_of(value[1])
        for _, path, owner in (
            self.lineage(*value[1:]) if language and language.family.embeds else ()
        ):
            facts = self.memo.facts(path) if path else None
            symbols = facts.by_name.get(owner, ()) if facts else ()
            for base in (base for symbol in symbols for base in symbol.bases):
                if base[0] == "instance" and base[1][-1] == name:
                    return self._evaluate(path, base[1])
        return ()

    def derives(self, path: str, qualified: str, bases: str) -> bool:
        """Return whether a class has an ancestor with one of the origins or globs in `bases`."""
        origins = self.base_origins(path, qualified)
        return any(fnmatchcase(origin, base) for base in bases.split() for origin in origins)

    def base_origins(self, path: str, qualified: str) -> list[str]:
        """Return the dotted names under which a class and its ancestors import their bases."""
        return [value[1] for value in self.memo.cached(self._base_origins, path, qualified)]

    def may_be(self, receiver: Term, path: str, qualified: str) -> bool:
        """Return whether a receiver of unknown type may be this class, by what its rule asks."""
        return receiver[0] != "deriving" or self.derives(path, qualified, receiver[2])

    def _base_origins(self, path: str, qualified: str) -> Iterator[Value]:
        for _, file, name in self.lineage(path, qualified):
            if facts := self.memo.facts(file) if file else None:
                for base in (base for each in facts.by_name.get(name, ()) for base in each.bases):
                    yield ("origin", facts.origin(base).removesuffix("()"), "")

    def inherited(self, value: Value, name: str) -> Values:
        """Return the nearest member called `name`, from each part if its type spans files."""
        return self._nearest(self.lineage(value[1], value[2]), value, name)

    def _nearest(self, lineage: Values, value: Value, name: str) -> Values:
        if value[0] == "super":
            lineage = tuple(
                (form, "" if form == "part" or (path, owner) == lineage[0][1:] else path, owner)
                for form, path, owner in lineage
            )
        members: Values = ()
        loaded = self.memo.loaded
        for form, path, qualified in lineage:
            if members and form != "part":
                break
            facts = path and (loaded.get(path) or self.memo.facts(path))
            if facts and (member := f"{qualified}.{name}") in facts.by_name:
                members += (("symbol", path, member),)
        return members

    def lineage(self, path: str, qualified: str) -> Values:
        """Return a class and its ancestors, in the order in which members are looked up."""
        return self.memo.cached(self._lineage, path, qualified)

    def _lineage(self, path: str, qualified: str) -> Iterable[Value]:
        lineage: list[Value] = [("instance", path, qualified), *self.parts(path, qualified)]
        for base in self._bases(lineage):
            lineage += self.lineage(*base[1:]) if base[0] == "instance" else (FOREIGN,)
        # A shared ancestor comes after all that derive from it.
        return reversed(dict.fromkeys(reversed(lineage)))

    def parts(self, path: str, qualified: str) -> Iterator[Value]:
        """Yield the declarations in other files that add members to a type."""
        key = extension_key(qualified)
        self.memo.consulted.add(key)
        for file, name in self.memo.genome.packages.extensions.get(key, ()):
            if (file, name) == (path, qualified) or not (facts := self.memo.facts(file)):
                continue
            if name in facts.by_name:
                same_package = (
                    self.memo.genome.package(file) == self.memo.genome.package(path) != ""
                )
                is_part = name == qualified and same_package and self.is_open(("", path, name))
            else:
                is_part = any(value[1:] == (path, qualified) for value in self.symbol(file, name))
            if is_part:
                yield ("part", file, name)

    def _bases(self, parts: list[Value]) -> list[Value]:
        bases: list[Value] = []
        for _, path, qualified in parts:
            if facts := self.memo.facts(path):
                terms = [
                    base for symbol in facts.by_name.get(qualified, ()) for base in symbol.bases
                ]
                terms += facts.extends[qualified][1] if qualified in facts.extends else ()
                terms = [term[1] if term[0] == "without" else term for term in terms]
                bases += [
                    value for term in terms for value in self._evaluate(path, term) or (FOREIGN,)
                ]
        return bases

    def overridden(self, path: str, owner: str, names: Collection[str]) -> dict[str, Values]:
        """Return what the members `names` of the class `owner` override, through each base."""
        overridden: dict[str, Values] = {}
        for base in self.memo.cached(self._own_bases, path, owner):
            lineage = self.lineage(base[1], base[2])
            for name in names:
                if nearest := self._nearest(lineage, base, name):
                    overridden[name] = tuple(dict.fromkeys(overridden.get(name, ()) + nearest))
        return overridden

    def _own_bases(self, path: str, owner: str) -> Iterator[Value]:
        return (base for base in self._bases([("", path, owner)]) if base[0] == "instance")


class Lookup:
    """Resolves top-level names and exports."""

    def __init__(
        self,
        memo: Memo,
        classes: Classes,
        evaluate: Callable[[str, Term], Values],
        member: Callable[[Values, str], Values],
    ) -> None:
        self.memo, self._classes = memo, classes
        self._evaluate, self._member = evaluate, member

    def name(self, path: str, name: str) -> Values:
        return self.memo.cached(self._name, path, name)

    def export(self, module: str, name: str) -> Values:
        return self.memo.cached(self._export, module, name)

    def _name(self, path: str, name: str) -> Values:
        facts = self.memo.facts(path)
        if facts is None:
            return ()
        if name in facts.names:
            return self._evaluate(path, facts.names[name])
        self.memo.consulted.add(missed(name))
        family = family_of(path)
        if not family.exports_everything:
            return (MISSING,)
        modules = self.memo.genome.modules(path)
        if modules.visibility_depends_on_layout:
            self.memo.consulted.add(LAYOUT)
        for module in modules.visible(path, self.memo.genome.package(path)):
            if (values := self.export(module, name)) not in NOT_HERE:
                return values
        if (values := self._starred(path, name) if facts.stars else (MISSING,)) not in NOT_HERE:
            return values
        if not family.roots:
            return values
        self.memo.consulted.add(LAYOUT)
        return (("module", root, ""),) if (root := modules.root(path, name)) else values

    def with_definitions(self, path: str, values: Values) -> Values:
        """Add the definition of each declaration in `values`, such as one in a C header."""
        if family_of(path).visibility != "linked":
            return values
        declared = (value[2] for value in values if "declaration" in self.memo.kinds(value))
        package = self.memo.genome.package(path)
        candidates = (value for name in declared for value in self._in_package(package, name))
        return (
            *values,
            *(value for value in candidates if self.memo.kinds(value) - {"declaration"}),
        )

    def _in_package(self, key: str, name: str) -> Values:
        self.memo.consulted.add(f"{key}/{name}")
        values = [
            ("symbol", path, name)
            for path in self.memo.genome.packages.defining(key, name)
            if (facts := self.memo.facts(path)) and (name in facts.exports or "." in name)
        ]
        # This many definitions belong to separate programs, unless the type is open.
        if len(values) > MAX_VALUES:
            return (values[0],) if self._classes.is_open(values[0]) else ()
        return tuple(values)

    def _export(self, module: str, name: str) -> Values:
        if is_package(module):
            if values := self._in_package(module, name):
                return values
            self.memo.consulted.add(LAYOUT)
            child = self.memo.genome.packages.child(module, name)
            return (("module", child, ""),) if child else (MISSING,)
        facts = self.memo.facts(module)
        if facts is None and not module.endswith("/"):
            return ()
        # Whether the folder has such a module matters, even where it has none.
        self.memo.consulted.add(folder_of(module).removeprefix("./") or "./")
        child = self.memo.genome.modules(module).child(module, name)
        if facts and name in facts.exports:
            term = facts.exports[name]
            # `from . import child` in a package's `__init__` would otherwise lead to itself.
            itself = (("module", module, ""),)
            if term[0] != "member" or self._evaluate(module, term[1]) != itself:
                return self._evaluate(module, term)
        self.memo.consulted.add(missed(name))
        if child:
            return (("module", child, ""),)
        if not facts:
            return (FOREIGN,)
        if "__getattr__" in facts.exports:
            return ()
        values = self._starred(module, name) if name != "default" else (MISSING,)
        if values == (MISSING,) and "default" in facts.exports and name != "default":
            return self._member(self.export(module, "default"), name) or values
        return values

    def _starred(self, path: str, name: str) -> Values:
        """Look up `name` in the modules that `path` imports with `*`. The last import wins."""
        private = bool(family_of(path).private.match(name))
        result = MISSING
        pending, seen = [path], {path}
        while pending:
            module = pending.pop()
            facts = self.memo.facts(module)
            if facts is None:
                continue
            if module != path:
                listed = (COMPUTED,) if facts.public is None else facts.public
                if name not in listed and (private or COMPUTED not in listed):
                    continue
                if name in facts.exports:
                    return self.export(module, name)
            # While `using namespace a` is itself being looked up, the includes still count.
            sources = self.memo.cached(self._star_sources, module, "")
            for source in sources or self._star_modules(module, facts):
                if source is FOREIGN or source is MISSING:
                    result = FOREIGN
                elif source[0] != "module" or is_package(source[1]):
                    if (values := self._member((source,), name)) and values not in NOT_HERE:
                        return values
                elif source[1] not in seen:
                    seen.add(source[1])
                    pending.append(source[1])
        return (result,)

    def _star_modules(self, path: str, facts: Facts) -> list[Value]:
        modules = (star for star in facts.stars if star[0] == "module")
        return [value for star in modules for value in self._evaluate(path, star)]

    def _star_sources(self, path: str, _: str) -> Iterator[Value]:
        facts = self.memo.facts(path)
        for star in facts.stars if facts else ():
            yield from self._evaluate(path, star) or (FOREIGN,)

    def extension_methods(self, path: str, name: str) -> Values:
        if name in family_of(path).builtin_members:
            return ()
        values = self.name(path, name)
        return tuple(value for value in values if "method" in self.memo.kinds(value))
