"""Tell the keys of a field from those of another class that has a field of the same name."""

import re
from collections.abc import Collection
from functools import cache

from tree_sitter import Node

from empryo.genome.base.graph import reachable
from empryo.genome.edit.rename.frameworks.renaming import Renaming
from empryo.genome.edit.rename.names_as_data import class_with_key
from empryo.genome.extract.facts import Key, Symbol
from empryo.genome.query.by_name import outside_uses

_REQUEST = re.compile(rb"client\w*\.(?:get|post|put|patch|delete|request)\(", re.IGNORECASE)


class OtherModels:
    """Answers for a renamed field. `namesakes` are the fields that surely keep their name."""

    def __init__(self, renaming: Renaming, namesakes: Collection[Symbol]) -> None:
        self._renaming, self._genome = renaming, renaming.genome
        self._ours = {(each.path, each.parent) for each in renaming.definitions}
        self._theirs = {(each.path, each.parent) for each in namesakes}
        self._used_by = cache(self._find_used)

    def has_key(self, path: str, string: Node) -> bool:
        """Return whether a key's expression, or else its function, leads only to another class."""
        if not self._theirs:
            return False
        head = class_with_key(string)
        if head and self._is_theirs(self._named_in(path, *head.byte_range)):
            return True
        function = self._genome.enclosing(path, string.start_byte)
        if function is None or function.kind not in ("function", "method"):
            return False
        used = self._used_by(function[:2])
        symbols = (symbol for key in used for symbol in self._genome.named(*key)[:1])
        routes = (
            s for s in symbols if any(u.role == "route" for u in outside_uses(self._genome, s))
        )
        # A request for a path that no route is known to serve may reach any class.
        is_blind = _REQUEST.search(self._renaming.code_of(function)) and not any(routes)
        start = {function[:2], *[(path, function.parent)] * bool(function.parent)}
        return not is_blind and self._is_theirs(start)

    def _is_theirs(self, start: set[Key]) -> bool:
        reached = reachable(start, self._used_by)
        return self._ours.isdisjoint(reached) and not self._theirs.isdisjoint(reached)

    def _find_used(self, key: Key) -> set[Key]:
        """Return the definitions that one names, and the class of a member."""
        symbols = self._genome.named(*key)
        used = {used for each in symbols for used in self._named_in(key[0], each.start, each.end)}
        return used | {(key[0], each.parent) for each in symbols if each.kind == "field"}

    def _named_in(self, path: str, start: int, end: int) -> set[Key]:
        return {symbol[:2] for symbol in self._renaming.named_in(path, start, end)}
