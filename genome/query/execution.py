"""Tell what can run a piece of code, as a graph that is walked backwards from that code.

References give the sure edges. The others are guesses, about what a language or a library runs.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from empryo.genome.base.graph import reachable
from empryo.genome.extract.facts import CALLABLE_KINDS, Key, Site, Symbol, site_owner
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, is_test, language_of
from empryo.genome.query.by_name import outside_uses
from empryo.genome.query.project_tests import Case, ProjectTests
from empryo.genome.resolve.frameworks.templates import renderers
from empryo.genome.resolve.memo import Memo
from empryo.genome.resolve.modules.base import ancestors
from empryo.genome.resolve.values import FOREIGN

Mode = Literal["called", "held", "made", "named"]
"""How a node leads to the code in question.

Calling a `called` symbol runs that code, so top-level code that calls it runs it on loading. A
`held` symbol only gives access to it. `made` stands for the instances of a class, and `named` for
the uses of a member's name on values of unknown type.
"""

_SKIPPED = frozenset({"import", "override", "doc"})
_MAIN_GUARD = re.compile(rb"""^if __name__ == ["']__main__["']""", re.MULTILINE)
_RUN_BY_SUBCLASSING = frozenset({"__init_subclass__", "__set_name__", "__class_getitem__"})
_SMALL_PROJECT = 1000
"""In a project with more files, names are looked for only near their class."""
_NEAR_FILES = 100


class Node(NamedTuple):
    """A symbol, a test's block or, with no name, the loading of a file."""

    path: str
    name: str
    mode: Mode


class Edge(NamedTuple):
    """Leads to code that can run a node."""

    user: Node
    is_guess: bool = False
    needs: Node | None = None
    """The class whose instances a test must also make, for the edge to apply to that test."""


class ExecutionGraph:
    """Finds each node's edges when they are first needed, and keeps them with the genome."""

    def __init__(self, genome: Genome) -> None:
        self._genome = genome
        self.tests = ProjectTests.of(genome)
        self._edges: dict[Node, list[Edge]] = {}
        self._unresolved: dict[str, dict[str, list[Site]]] = {}
        self._main_guards: dict[str, int] = {}

    @classmethod
    def of(cls, genome: Genome) -> "ExecutionGraph":
        known: ExecutionGraph = genome.derived_data.get(cls) or cls(genome)
        genome.derived_data[cls] = known
        return known

    def edges(self, node: Node, *, guess: bool = True) -> list[Edge]:
        if not guess:
            return list(self._sure(node))
        if node not in self._edges:
            self._edges[node] = list(dict.fromkeys((*self._sure(node), *self._guesses(node))))
        return self._edges[node]

    def cases(self, node: Node) -> list[Case]:
        """Return the tests that a node is, or contains."""
        return self.tests.at(node.path, node.name) if node.mode in ("called", "held") else []

    def _sure(self, node: Node) -> Iterator[Edge]:
        """Yield the edges that follow from references, and from the rules of the language."""
        genome, key = self._genome, (node.path, node.name)
        if node.mode == "made":
            yield from self._makers(node)
        if not (node.name or language_of(node.path)):
            for path, entry in renderers(Memo(genome), node.path):
                yield Edge(Node(path, entry[1], "held"))
        if (symbol := self._symbol(node)) is None:
            return
        yield from self._referrers(key, node.mode)
        if symbol.parent and not _is_constructor(symbol):
            for base in sorted(self._overridden(key)):
                callers = self._referrers(base, node.mode)
                yield from (edge._replace(needs=self._instances(symbol)) for edge in callers)
            is_local = any(map(is_function, genome.named(node.path, symbol.parent)))
            if is_local and not self._is_used(key):
                yield Edge(Node(node.path, symbol.parent, "held"))

    def _guesses(self, node: Node) -> Iterator[Edge]:
        if node.mode == "named":
            yield from self._name_users(node)
        elif not node.name:
            yield from (Edge(Node(user, "", "held"), True) for user in self._loaders(node.path))
        elif symbol := self._symbol(node):
            yield from (edge._replace(is_guess=True) for edge in self._unseen_callers(symbol))

    def _symbol(self, node: Node) -> Symbol | None:
        is_symbol = node.mode in ("called", "held") and self._genome.facts(node.path)
        return next(iter(self._genome.named(node.path, node.name)), None) if is_symbol else None

    def _referrers(self, key: Key, mode: Mode) -> Iterator[Edge]:
        is_property = any(symbol.kind == "property" for symbol in self._genome.named(*key))
        skipped = (
            _SKIPPED if mode == "called" or self._has_foreign_base(key) else _SKIPPED | {"type"}
        )
        for user, site in self._genome.sites(*key):
            if site[3] not in skipped:
                is_call = is_property or site[3] in ("call", "decorator")
                yield from self._around(user, site, runs=is_call and mode == "called")

    def _around(self, path: str, site: Site, *, runs: bool) -> Iterator[Edge]:
        """Yield the code that holds a site. With `runs`, top-level code also runs on loading."""
        is_guess, owner = site[5] == "likely", site_owner(path, site)[1]
        symbols = self._genome.named(path, owner) if owner else []
        if not symbols:
            if (block := self.tests.block_at(path, site[0])) or site[0] < self._main_guard(path):
                yield Edge(Node(path, block, "held"), is_guess)
            return
        in_body = site[3] != "decorator" and any(
            is_function(symbol) and symbol.name_starts[0] < site[0] < symbol.end
            for symbol in symbols
        )
        yield Edge(Node(path, owner, "called" if runs and in_body else "held"), is_guess)
        if runs and not in_body:
            outer = self._function_around(symbols[0])
            if outer or site[0] < self._main_guard(path):
                block = outer or self.tests.block_at(path, site[0])
                yield Edge(Node(path, block, "called" if outer else "held"), is_guess)

    def _unseen_callers(self, symbol: Symbol) -> Iterator[Edge]:
        """Yield the code that is likely to run `symbol`, although it has no reference to it."""
        genome, path, key = self._genome, symbol.path, (symbol.path, symbol.qualified)
        if self.tests.is_test_function(symbol):
            return
        is_used = self._is_used(key)
        if symbol.parent and not any(map(is_function, genome.named(path, symbol.parent))):
            yield from self._member_callers(symbol)
        elif is_function(symbol) and not symbol.parent:
            roles = {use.role for use in outside_uses(genome, symbol)}
            is_shared = path.rpartition("/")[2] == family_of(path).fixture_file
            if roles & {"autouse", "hook"} or (not is_used and (is_shared or is_test(path))):
                yield Edge(Node(path, "", "held"))
        if not is_used and is_function(symbol):
            yield from self._registries(symbol)

    def _member_callers(self, member: Symbol) -> Iterator[Edge]:
        owner = Node(member.path, member.parent, "held")
        if _is_constructor(member) or member.name in _RUN_BY_SUBCLASSING:
            # A class that is kept in a variable is called under that name.
            for user, site in self._class_sites(owner):
                if site[3] == "value" or not _is_constructor(member):
                    yield from self._around(user, site, runs=not _is_constructor(member))
            return
        if _is_special(member):
            yield Edge(self._instances(member) or owner)
            return
        named = Node(member.path if self._is_large else "", member.name, "named")
        yield Edge(named, needs=self._instances(member))
        is_data = not is_function(member) and self._has_foreign_base(owner[:2])
        if is_data or self._is_called_back(member, named):
            yield Edge(self._instances(member) or owner)

    def _is_called_back(self, method: Symbol, named: Node) -> bool:
        """Return whether a library is likely to call a method of the instances that it is given."""
        genome, key = self._genome, (method.path, method.qualified)
        if outside_uses(genome, method):
            return True
        sites = (site for used in (key, *self._overridden(key)) for _, site in genome.sites(*used))
        if not any(site[3] not in _SKIPPED and _member(site[4]) != method.name for site in sites):
            return self._has_foreign_base((method.path, method.parent)) or not self.edges(named)
        through_super = self._unresolved_in(method.path).get(f"super.{method.name}", ())
        return any(site[4].startswith(f"{method.parent}.") for site in through_super)

    def _is_used(self, key: Key) -> bool:
        return any(site[3] not in _SKIPPED for _, site in self._genome.sites(*key))

    def _overridden(self, key: Key) -> set[Key]:
        return set(reachable([key], lambda member: self._genome.overrides(*member))) - {key}

    def _instances(self, member: Symbol) -> Node | None:
        owners = self._genome.named(member.path, member.parent)
        is_class = any(owner.kind in ("class", "struct") for owner in owners)
        return Node(member.path, member.parent, "made") if is_class else None

    def _registries(self, function: Symbol) -> Iterator[Edge]:
        """Yield the values that a function's decorators name, since they are likely to keep it."""
        for file, by_name in self._genome.links(function.path).items():
            for name, sites in by_name.items():
                starts = (site[0] for site in sites if site[3] == "value")
                if any(function.start <= start < function.name_starts[0] for start in starts):
                    yield Edge(Node(file, name, "held"))

    def _makers(self, node: Node) -> Iterator[Edge]:
        """Yield the code that names a class or one of its subclasses, and so may make one."""
        for user, site in self._genome.sites(node.path, node.name):
            if site[3] == "inherit":
                yield Edge(Node(*site_owner(user, site), "made"))
            elif site[3] not in _SKIPPED and (
                site[3] != "type" or self._has_foreign_base(node[:2])
            ):
                yield from self._around(user, site, runs=site[3] == "call")
        for symbol in self._genome.named(node.path, node.name)[:1]:
            # A runner makes a test class, and a library makes a class that another one holds.
            if symbol.parent or self.tests.at(node.path, node.name):
                yield Edge(Node(node.path, symbol.parent or node.name, "held"))

    def _has_foreign_base(self, key: Key) -> bool:
        """Return whether a class extends a library's, which may then make it and call it."""
        return FOREIGN in self.tests.classes.lineage(*key)

    def _class_sites(self, owner: Node) -> Iterator[tuple[str, Site]]:
        for key in sorted(reachable([(owner.path, owner.name)], self.tests.subclasses)):
            yield from (use for use in self._genome.sites(*key) if use[1][3] not in _SKIPPED)

    def _name_users(self, node: Node) -> Iterator[Edge]:
        genome = self._genome
        near = [node.path, *genome.linked_to(node.path)[:_NEAR_FILES]]
        for path in near if node.path else genome.linked_files:
            for site in self._unresolved_in(path).get(node.name, ()):
                yield from self._around(path, site, runs=False)

    def _unresolved_in(self, path: str) -> dict[str, list[Site]]:
        """Return, by name, a file's uses of members that may mean any class's member."""
        if path in self._unresolved:
            return self._unresolved[path]
        genome, by_name = self._genome, defaultdict(list)
        linked = {
            site[0]
            for file, used in genome.links(path).items()
            for name, sites in used.items()
            if not self._is_in_interface(file, name)
            for site in sites
            if site[5] != "likely"
        }
        facts = genome.linked_facts(path)
        assert facts
        owner_at = facts.owners().at
        for term, uses in facts.uses()[0].items():
            if term[0] != "member":
                continue
            receiver = term[1][1] if term[1][0] == "call" else term[1]
            name = f"super.{term[2]}" if receiver[0] == "super" else term[2]
            for start, end, kind in uses:
                if start not in linked and kind not in _SKIPPED:
                    owner = owner_at(start)
                    site: Site = (start, end, 0, kind, owner.qualified if owner else "", "named")
                    by_name[name].append(site)
        self._unresolved[path] = by_name
        return by_name

    def _is_in_interface(self, path: str, name: str) -> bool:
        """Return whether a member belongs to a type that classes can fit without deriving."""
        owners = self._genome.named(path, name.rpartition(".")[0]) if "." in name else ()
        return any(
            owner.kind in ("interface", "type") or "Protocol" in str(owner.bases)
            for owner in owners
        )

    def _loaders(self, path: str) -> Iterable[str]:
        """Return the files that load `path`, or that use it if it is not source."""
        folder, _, name = path.rpartition("/")
        if not language_of(path):
            return self._genome.linked_to(path)
        if name == family_of(path).fixture_file:
            below = (
                file for file in self._genome.files if file.startswith(folder and f"{folder}/")
            )
            return filter(is_test, below)
        return self._importers.get(path, ())

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        importers = defaultdict(list)
        for path in self._genome.files:
            entry = self._genome.entries[path]
            loaded = {*entry.imports.values(), *entry.uses}
            if path.endswith(".py"):
                loaded.update(f"{folder}__init__.py" for folder in ancestors(path))
            for module in loaded - {path}:
                importers[module].append(path)
        return importers

    @cached_property
    def _is_large(self) -> bool:
        return len(self._genome.files) > _SMALL_PROJECT

    def _function_around(self, symbol: Symbol) -> str:
        name = symbol.parent
        while name and not any(map(is_function, self._genome.named(symbol.path, name))):
            name = name.rpartition(".")[0]
        return name

    def _main_guard(self, path: str) -> int:
        """Return the offset from which a file's code runs only as a program."""
        if path not in self._main_guards:
            data = self._genome.snapshot.read(path) or b""
            guard = _MAIN_GUARD.search(data)
            self._main_guards[path] = guard.start() if guard else len(data) + 1
        return self._main_guards[path]


def is_function(symbol: Symbol) -> bool:
    return symbol.kind in CALLABLE_KINDS or symbol.kind == "property"


def _member(address: str) -> str:
    return address.partition("@")[0].rpartition(".")[2]


def _is_constructor(symbol: Symbol) -> bool:
    return symbol.kind == "constructor" or symbol.name in family_of(symbol.path).constructors


def _is_special(symbol: Symbol) -> bool:
    """Return whether the language calls a method, for an operator or a statement."""
    return symbol.name.startswith("__") and symbol.name.endswith("__")
