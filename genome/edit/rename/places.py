"""Represent the places that use a symbol, or may use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from empryo.genome.base.source import Source, encode
from empryo.genome.edit.undecided import Decisions
from empryo.genome.extract.facts import Key, Manner, UseKind

Location = tuple[str, int]
"""A path and an offset."""


class Place(NamedTuple):
    """Locates a name. It may be in a string, a template or a longer identifier."""

    path: str
    start: int
    end: int
    line: int
    kind: UseKind = "value"
    manner: Manner = "named"
    reason: str = ""
    """A sentence that says why the user is asked about it."""

    @classmethod
    def of(cls, source: Source, start: int, name: str, reason: str = "") -> "Place":
        end = start + len(encode(name))
        kind: UseKind = "call" if source.data.startswith(b"(", end) else "value"
        return cls(source.path, start, end, source.line_of(start), kind, "named", reason)

    @property
    def location(self) -> Location:
        return self.path, self.start


@dataclass(frozen=True)
class Usage:
    """Holds all that is known of how a symbol is used."""

    group: set[Key]
    """The symbol, and the definitions that must keep one name with it."""
    sure: Sequence[Place]
    possible: Sequence[Place]
    """The places that may be uses, and that nothing could settle."""
    outside: Sequence[Place]
    """The definitions whose name something outside the code relies on."""
    joined: Mapping[Key, Place] = field(default_factory=dict)
    """The unrelated definitions in `group`, each with the use that reaches both."""

    def decided(self, decisions: Decisions) -> list[Place]:
        """Put what is unsettled to the user, and return the sure uses with the included ones."""
        for place in self.outside:
            decisions.confirm(place.path, place.line, place.reason)
        asked = (p for p in self.possible if decisions.includes(p.path, p.line, p.reason))
        return [*self.sure, *asked]
