"""Find a type's members: its own, those that other files add, and those that it inherits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from empryo.genome.modules.packages import extension_key
from empryo.genome.resolve.values import (
    FOREIGN,
    MISSING,
    NAMED,
    Value,
    Values,
)

if TYPE_CHECKING:
    from empryo.genome.resolve.evaluate import Evaluator


class Classes:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self.memory = evaluator.memory

    def symbol(self, path: str, qualified: str) -> Values:
        facts = self.memory.facts(path)
        if facts and qualified in facts.extends and qualified not in facts.by_name:
            # A type from outside the project still has the members that this file gives it.
            found = self.memory.recall(self._extended, path, qualified)
            return found or (("instance", path, qualified),)
        return (("symbol", path, qualified),)

    def _extended(self, path: str, qualified: str) -> Iterator[Value]:
        facts = self.memory.facts(path)
        assert facts
        yield from (
            v for v in self._evaluator.evaluate(path, facts.extends[qualified][0]) if v[0] in NAMED
        )

    def is_open(self, value: Value) -> bool:
        facts = self.memory.facts(value[1])
        return bool(facts and value[2] in facts.extends)

    def not_found(self, value: Value) -> Values:
        return (FOREIGN,) if FOREIGN in self.lineage(*value[1:]) else (MISSING,)

    def inherited(self, value: Value, name: str) -> Values:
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
            facts = self.memory.genome.facts(path)
            if facts and f"{qualified}.{name}" in facts.by_name:
                found.append(("symbol", path, f"{qualified}.{name}"))
        return tuple(found)

    def lineage(self, path: str, qualified: str) -> Values:
        """A class and its ancestors, in the order in which members are looked up."""
        return self.memory.recall(self._lineage, path, qualified)

    def _lineage(self, path: str, qualified: str) -> Iterable[Value]:
        line: list[Value] = [("instance", path, qualified), *self.parts(path, qualified)]
        for base in self._bases(line):
            line += self.lineage(*base[1:]) if base[0] == "instance" else (FOREIGN,)
        # A shared ancestor comes after all that derive from it.
        return reversed(dict.fromkeys(reversed(line)))

    def parts(self, path: str, qualified: str) -> Iterator[Value]:
        """The other files that add members to a type."""
        key = extension_key(qualified)
        self.memory.consulted.add(key)
        for file, name in self.memory.genome.packages.extensions.get(key, ()):
            if (file, name) == (path, qualified) or not (facts := self.memory.facts(file)):
                continue
            if name in facts.by_name:
                same_package = (
                    self.memory.genome.package(file) == self.memory.genome.package(path) != ""
                )
                is_part = name == qualified and same_package and self.is_open(("", path, name))
            else:
                is_part = any(v[1:] == (path, qualified) for v in self.symbol(file, name))
            if is_part:
                yield ("part", file, name)

    def _bases(self, parts: list[Value]) -> list[Value]:
        found: list[Value] = []
        for _, path, qualified in parts:
            if facts := self.memory.facts(path):
                terms = [base for each in facts.by_name.get(qualified, ()) for base in each.bases]
                terms += facts.extends[qualified][1] if qualified in facts.extends else ()
                found += [
                    value
                    for term in terms
                    for value in self._evaluator.evaluate(path, term) or (FOREIGN,)
                ]
        return found

    def overridden(self, path: str, owner: str, name: str) -> Values:
        """What the member `name` of the class `owner` overrides, through each of its bases."""
        bases = self.memory.recall(self._own_bases, path, owner)
        found = (each for base in bases for each in self.inherited(base, name))
        return tuple(dict.fromkeys(found))

    def _own_bases(self, path: str, owner: str) -> Iterator[Value]:
        return (base for base in self._bases([("", path, owner)]) if base[0] == "instance")
