"""Cache the results of resolution, and record which keys each depends on.

A key is a path, a folder, or a string from `missed` or `modules.packages`. The index links a file
again only if a key that it *consulted* has changed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from empryo.genome.extract.facts import Facts, Mark, Term
from empryo.genome.resolve.modules.base import BaseModules
from empryo.genome.resolve.modules.packages import Packages, table_key
from empryo.genome.resolve.values import NAMED, Value, Values

_FALLBACK_NAMES = frozenset({"default", "__getattr__"})
"""Defining one of these changes what other names resolve to."""
_MAX_DEPTH = 40
_NO_KINDS: frozenset[str] = frozenset()

Query = tuple[str, str, str]
Result = tuple[Values, tuple[str, ...]]
"""The values, and the keys that they depend on."""


def missed(name: str) -> str:
    """Return the key for a result that depends on some file not having `name`."""
    return f"//?{name}"


def additions(old: Facts, new: Facts) -> set[str] | None:
    """Return the `missed` keys of the new names, or `None` if more than names were added."""
    added = (new.names.keys() - old.names.keys()) | (new.exports.keys() - old.exports.keys())
    old_names = {symbol.qualified.partition(".")[0] for symbol in old.symbols}
    kept = [symbol for symbol in new.symbols if symbol.qualified.partition(".")[0] in old_names]
    only_adds = (
        added.isdisjoint(_FALLBACK_NAMES)
        and not (old.extends or new.extends)
        and (old.package, old.stars, old.public) == (new.package, new.stars, new.public)
        and old.marks.items() <= new.marks.items()
        and all(
            _is_new_name(name, marks, added)
            for name, marks in new.marks.items()
            if name not in old.marks
        )
        and old.names.items() <= new.names.items()
        and old.exports.items() <= new.exports.items()
        and [symbol.surface for symbol in old.symbols] == [symbol.surface for symbol in kept]
    )
    return set(map(missed, added)) if only_adds else None


def _is_new_name(qualified: str, marks: tuple[Mark, ...], added: set[str]) -> bool:
    """Return whether new marks can be found only through one of the `added` names."""
    is_found_otherwise = any(mark[0] == "named fixture" for mark in marks)
    return qualified.partition(".")[0] in added and not is_found_otherwise


class IndexedFiles(Protocol):
    """What name resolution reads of a project. `Genome` implements it."""

    @property
    def packages(self) -> Packages: ...
    def package(self, path: str) -> str: ...
    def linked_facts(self, path: str) -> Facts | None: ...
    def roots(self, path: str) -> Mapping[str, str]: ...
    def imports(self, path: str) -> Mapping[str, str]: ...
    def modules(self, path: str) -> BaseModules: ...


class Memo:
    """The cache of one evaluator, which also cuts off cyclic and very deep queries."""

    def __init__(self, genome: IndexedFiles) -> None:
        self.genome = genome
        self.consulted: set[str] = set()
        self.cutoffs = 0
        """How often a result was left incomplete, by a cycle or a limit."""
        self.loaded: dict[str, Facts | None] = {}
        self._known: dict[str, dict[Query, Result]] = defaultdict(dict)
        self._active: set[Query] = set()
        self._incomplete: dict[Query, Values] = {}

    def facts(self, path: str) -> Facts | None:
        self.consulted.add(path)
        if path not in self.loaded:
            self.loaded[path] = self.genome.linked_facts(path)
        return self.loaded[path]

    def declared(self, key: str) -> Sequence[tuple[str, Term]]:
        """Return the entries that the project's files declare under a key, each with its file."""
        self.consulted.add(table_key(key))
        return self.genome.packages.tables.get(key, ())

    def forget(self, path: str) -> None:
        """Free the results for a file. They are computed again if they are needed."""
        self._known.pop(path, None)
        self.loaded.pop(path, None)

    def kinds(self, value: Value) -> frozenset[str]:
        form, path, qualified = value
        if form not in NAMED:
            return _NO_KINDS
        self.consulted.add(path)
        facts = self.loaded.get(path) or self.facts(path)
        return facts.kinds.get(qualified, _NO_KINDS) if facts else _NO_KINDS

    def cached(
        self, compute: Callable[[str, str], Iterable[Value]], path: str, name: str
    ) -> Values:
        """Return `compute(path, name)` without duplicates, and add its keys to `consulted`."""
        key = (compute.__name__, path, name)
        if known := self._known[path].get(key):
            self.consulted.update(known[1])
            return known[0]
        if key in self._incomplete:
            self.cutoffs += 1
            return self._incomplete[key]
        if key in self._active or len(self._active) > _MAX_DEPTH:
            self.cutoffs += 1
            return ()
        outer, cutoffs, self.consulted = self.consulted, self.cutoffs, set()
        self._active.add(key)
        values = tuple(compute(path, name))
        values = tuple(dict.fromkeys(values)) if len(values) > 1 else values
        self._active.remove(key)
        # A result that a cycle cut off depends on where the cycle was entered, so it is kept
        # only until the outermost query ends.
        if self.cutoffs == cutoffs:
            self._known[path][key] = (values, tuple(self.consulted))
        elif self._active:
            self._incomplete[key] = values
        else:
            self._incomplete.clear()
        outer |= self.consulted
        self.consulted = outer
        return values
