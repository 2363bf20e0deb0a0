"""What one file says about itself, read without looking at any other file."""

import marshal
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, Literal, NamedTuple

from empryo.genome.base.intervals import Nesting
from empryo.genome.base.source import decode, digest

Term = tuple[Any, ...]
"""An expression, reduced to what finding its definition needs. The first item is its form:

| form                       | stands for                                            |
|----------------------------|-------------------------------------------------------|
| `("name", n)`              | the file's top-level name `n`                         |
| `("symbol", qualified)`    | a definition in this file                             |
| `("module", specifier)`    | an imported module                                    |
| `("path", family, n)`      | the module `n`, named in a string and not imported    |
| `("fixture", n, class, condition)` | what pytest passes for `n`; see `resolve.fixtures` |
| `("overridden", n, class, "")` | the fixture that the file's own `n` hides         |
| `("pattern", term, p)`     | the members of `term` whose names fit `p`, as `visit_*` |
| `("member", term, n)`      | `term.n`                                              |
| `("within", qualified, term, n, as_type)` | that type's member `n`, else `term` |
| `("keyword", term, n)`     | `n` in `term(n=...)`                                  |
| `("alias", term)`          | `term`, reached under a name that is not its own      |
| `("alias", term, n)`       | a default export as `n`, which may be its own name    |
| `("key", term, n)`         | the member `n` of the type `term`, if it has one      |
| `("shape", qualified)`     | a value with the members that stand under that name   |
| `("without", term, keys)`  | `term`, but for these members                         |
| `("keys", term)`, `("keyed", term)` | `keyof term`, and the type that such keys are of |
| `("record", term)`, `("boxed", term)` | its members, or its `value`, hold `term` |
| `("object", ("entry", term, n), ...)` | an object literal whose `n` is `term`      |
| `("unboxed", term)`        | what the `boxed` value `term` holds                   |
| `("selected", selectors)`  | the Angular components and directives that have one   |
| `("giving", term)`         | a function that returns `term`                        |
| `("exports",)`             | this file as a module                                 |
| `("templated", term, sure)` | the component of the module `term` that has a template |
| `("documented", term)`     | `term`, in a comment that needs no import for it      |
| `("maybe", term)`          | `term`, if the name means anything at all             |
| `("deriving", term, origins)` | `term`, if its class derives from one of these     |
| `("rule", resolver, ...)`  | what a resolver in `resolve.frameworks` gives         |
| `("call", term)`           | `term(...)`                                           |
| `("instance", term)`       | a value of the type `term`                            |
| `("super", qualified)`     | `super` inside that class                             |
| `("many", term)`           | a collection of `term`                                |
| `("element", term)`        | an item of the collection `term`                      |
| `("mapping", key, value)`, `("tuple", term, ...)` | those containers               |
| `("item", term)`, `("nth", term, i)` | `term[...]`, and what unpacking puts in place `i` |
| `("own", term)`            | those values of `term` that are the project's own     |
| `("entered", term)`        | the `x` of `with term as x`                           |
| `("class", term)`, `("ancestor", term, n)` | the class of `term`, and its base called `n` |
| `("callable", term, ...)`  | a function that takes these                           |
| `("passed", term)`         | whatever the function `term` takes                    |
| `("parameter", term, i)`   | what the function `term` takes in place `i`           |
| `("either", term, ...)`    | one of several                                        |
| `("literal",)`             | a value of a built-in type                            |
| `("unknown",)`             | anything else                                         |
"""

UNKNOWN: Term = ("unknown",)
LITERAL: Term = ("literal",)
PYTEST_PLUGINS = "pytest plugins"
"""The key in `Facts.declares` of the modules that pytest loads as plugins."""
FIXTURE_REQUEST = "fixture request:"
"""Starts the key that a file shared between tests declares for each fixture that it requests."""
COMPUTED = "*"
"""Stands in `__all__` for the names that only running the code would give."""

UseKind = Literal[
    "call", "value", "type", "import", "inherit", "decorator", "override", "string", "label", "doc"
]
ANY_NAME = "[!_]*"
"""The pattern of a look-up that may take any public name from a module."""
BY_NAME = frozenset({"string", "label", "doc"})
"""The kinds of use that are not code, but a name in a string, in markup or in a longer name.

The program needs a `string` to resolve. A `label` spells the name where nothing is known to look it
up, and a `doc` is in documentation. Their files need not be source.
"""
Use = tuple[int, int, UseKind]
"""The start and end of a name, and what is done with it."""

Key = tuple[str, str]
"""A path and a qualified name; with no name, the file's code outside any symbol."""

Manner = Literal["named", "indirect", "likely"]
"""`named` spells the symbol's own name. `indirect` surely means it, as an alias or a constructor
call does. `likely` is a good guess."""

Site = tuple[int, int, int, UseKind, str, Manner]
"""A resolved use: start, end, line, kind, the enclosing symbol's address or nothing, and manner."""

Links = dict[str, dict[str, list[Site]]]
"""A file's sites, by the path and then the qualified name of what they use."""

TYPE_KINDS = frozenset({"class", "interface", "enum", "struct", "trait"})
CALLABLE_KINDS = frozenset({"function", "method", "constructor", "declaration", "macro"})

_SIGNATURE_LIMIT = 200
_TIGHTER = {"( ": "(", ", )": ")", " )": ")", "< ": "<", ", >": ">"}

Extension = tuple[Term, tuple[Term, ...]]
"""A type that a file adds members to, and the bases that it adds."""

Mark = tuple[str, str, str, str, str]
"""That something outside the code uses a symbol: its role, the reason, a pattern that its name must
match, the origins of the bases that its class must have, and a detail. See `rules.Outside`."""

_MAX_STEPS = 20
_MAX_CHAIN = 80


def private_table(key: str, path: str, test: str = "") -> str:
    """Return the key of a table that only a file of tests can see, or only one test in it."""
    return f"{key} in {path}::{test}"


def site_owner(user: str, site: Site) -> Key:
    """Return the symbol around a site in the file `user`."""
    return user, site[4].partition("@")[0]


def member_of(term: Term, name: str) -> Term:
    return ("member", shallow(term), name)


def shallow(term: Term) -> Term:
    """Return a term that a longer chain is built on, or `UNKNOWN` if its own chain is too long.

    Text can spell a chain of any length, but a deep tuple can be neither hashed nor stored.
    """
    inner = term
    for _ in range(_MAX_CHAIN):
        for part in inner:
            if type(part) is tuple:
                inner = part
                break
        else:
            return term
    return UNKNOWN


def origin_of(term: Term, meaning: Callable[[Term], Term | None]) -> str:
    """Return a term's dotted name by its file's imports, such as `fastapi.FastAPI().get`.

    `meaning` gives the term of a `name` or `symbol`, or `None` for a built-in.
    """
    tail = ""
    for _ in range(_MAX_STEPS):
        form = term[0]
        if form == "module":
            return f"{term[1]}{tail}"
        if form in ("name", "symbol"):
            meant = meaning(term)
            if meant is None:
                return f"builtins.{term[1]}{tail}"
            term = meant
        elif form in ("member", "call", "instance", "alias", "either"):
            step = "" if form in ("alias", "either") else "()"
            tail, term = (f".{term[2]}" if form == "member" else step) + tail, term[1]
        else:
            break
    return ""


def roots_in(terms: Iterable[Term]) -> tuple[str, ...]:
    """Return `family:name` for each module that these terms name by a `path`."""
    roots = set()
    for term in terms:
        while len(term) > 1 and type(term[1]) is tuple:
            term = term[1]
        if term[0] == "path":
            roots.add(f"{term[1]}:{term[2]}")
    return tuple(sorted(roots))


class Symbol(NamedTuple):
    path: str
    qualified: str
    """Dotted through its parents."""
    name: str
    kind: str
    line: int
    """The line of its name."""
    end_line: int
    start: int
    """Where it begins, doc comment and decorators included."""
    end: int
    name_starts: tuple[int, ...]
    """Where it is named: once, or once for each overload."""
    ordinal: int
    """Its number, from 1, among definitions that share its name; 0 if it has the name alone."""
    implicit: bool
    """A field that is only assigned or declared in a method. Outlines leave it out."""
    header: tuple[int, int]
    """Where its signature starts and ends."""
    value: Term
    """What it holds, or what it returns."""
    takes: Term
    """How it can be called, in a language whose callbacks get their types from that."""
    bases: tuple[Term, ...]

    @property
    def parent(self) -> str:
        return self.qualified[: -len(self.name) - 1]

    @property
    def address(self) -> str:
        """What tells it from every other definition in its file."""
        return f"{self.qualified}@{self.ordinal}" if self.ordinal else self.qualified

    @property
    def target(self) -> str:
        return f"{self.path}::{self.address}"

    @property
    def surface(self) -> Term:
        """What other files can depend on."""
        return self.qualified, self.kind, self.value, self.takes, self.bases

    def signature(self, data: bytes) -> str:
        """Its header on one line, from its file's bytes."""
        start, end = self.header
        first, *rest = decode(data[start : min(end, start + 4 * _SIGNATURE_LIMIT)]).split("\n")
        code = (line for line in rest if not line.lstrip().startswith(("#", "//")))
        words = " ".join(" ".join((first, *code)).split())
        for loose, tight in _TIGHTER.items() if rest else ():
            words = words.replace(loose, tight)
        return words[:_SIGNATURE_LIMIT]

    def to_json(self) -> dict[str, object]:
        fields = ("target", "name", "kind", "path", "line", "end_line")
        return {field: getattr(self, field) for field in fields}


as_symbol: Callable[[tuple[Any, ...]], Symbol] = partial(tuple.__new__, Symbol)
"""From all its fields in order. Several times quicker than the constructor."""


@dataclass(frozen=True)
class Facts:
    symbols: tuple[Symbol, ...]
    """In source order, parents before their members."""
    package: str
    """The package or module that it declares itself part of."""
    names: Mapping[str, Term]
    exports: Mapping[str, Term]
    """What an importer gets for each name."""
    stars: tuple[Term, ...]
    """Modules and types whose names all come in, and are passed on."""
    public: tuple[str, ...] | None
    """The names that a star import takes, where the file lists them."""
    extends: Mapping[str, Extension]
    """By the qualified name under which the added members stand in this file."""
    marks: Mapping[str, tuple[Mark, ...]]
    """By qualified name."""
    declares: Mapping[str, tuple[Term, ...]]
    """What it adds to the project's tables, such as that of routes. See `Memo.declared`."""
    imports: tuple[str, ...]
    roots: tuple[str, ...]
    """The modules that it names without importing them, as `roots_in` gives them."""
    hints: tuple[str, ...]
    """What else a checker might load for this file, in its language's own notation."""
    partial: bool
    """The grammar could not read all of it, so something may be missing."""
    packed_uses: bytes
    """Most of a file's facts, and needed only to resolve that file: kept packed."""

    @cached_property
    def by_name(self) -> Mapping[str, list[Symbol]]:
        grouped: dict[str, list[Symbol]] = {}
        for symbol in self.symbols:
            grouped.setdefault(symbol.qualified, []).append(symbol)
        return grouped

    @cached_property
    def kinds(self) -> Mapping[str, frozenset[str]]:
        """Those of all the definitions of each qualified name."""
        return {
            name: _kinds(same[0].kind) if len(same) == 1 else _kinds(*[each.kind for each in same])
            for name, same in self.by_name.items()
        }

    @cached_property
    def member_names(self) -> Mapping[str, set[str]]:
        """By the qualified name of their parent."""
        grouped: dict[str, set[str]] = {}
        for symbol in self.symbols:
            grouped.setdefault(symbol.parent, set()).add(symbol.name)
        return grouped

    def origin(self, term: Term) -> str:
        """Return the dotted name of one of its terms, as `origin_of` does."""

        def meaning(named: Term) -> Term | None:
            if named[0] == "name":
                return self.names.get(named[1])
            return next((symbol.value for symbol in self.by_name.get(named[1], ())), UNKNOWN)

        return origin_of(term, meaning)

    def declares_anew(self, owner: str, name: str) -> bool:
        """Return whether a type leaves a member out of its base, as by `Omit<Base, "name">`."""
        bases = (base for symbol in self.by_name.get(owner, ()) for base in symbol.bases)
        return any(base[0] == "without" and name in base[2].split() for base in bases)

    def owners(self) -> Nesting[Symbol | None]:
        """The innermost symbol around each offset."""
        return Nesting(((s.start, s.end, s) for s in self.symbols if not s.implicit), None)

    def uses(self) -> tuple[Mapping[Term, list[Use]], list[int]]:
        """Each term with the places that spell it, and where the file's lines start."""
        uses, line_starts = marshal.loads(self.packed_uses)
        return uses, line_starts

    def surface(self) -> str:
        """A digest of all that other files can depend on. Moving code does not change it."""
        symbols = [symbol.surface for symbol in self.symbols]
        # Version 2 of the format writes equal values as equal bytes; later ones need not.
        return digest(marshal.dumps((symbols, self._tables()), 2))

    def _tables(self) -> Term:
        names = (self.package, self.names, self.exports, self.stars, self.public)
        return (*names, self.extends, self.marks)

    def pack(self) -> bytes:
        symbols = list(map(tuple, self.symbols))
        rest: Term = (self.declares, self.imports, self.roots, self.hints, self.partial)
        return marshal.dumps((symbols, *self._tables(), *rest, self.packed_uses))

    @classmethod
    def unpack(cls, packed: bytes) -> "Facts":
        symbols, *rest = marshal.loads(packed)
        return cls(tuple(map(as_symbol, symbols)), *rest)


@cache
def _kinds(*kinds: str) -> frozenset[str]:
    return frozenset(kinds)
