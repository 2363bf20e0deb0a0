"""Remember answers, and the files that each rests on: only their changes make it stale."""

from collections.abc import Callable, Iterable

from empryo.genome.facts import Facts
from empryo.genome.graph import Genome
from empryo.genome.resolve.values import NAMED, Value, Values

_MAX_DEPTH = 40

Question = tuple[str, str, str]


class Memory:
    def __init__(self, genome: Genome) -> None:
        self.genome = genome
        self.consulted: set[str] = set()
        self.cuts = 0
        """How often an answer was cut short, by a cycle or a limit."""
        self._facts: dict[str, Facts | None] = {}
        self._known: dict[Question, tuple[Values, frozenset[str]]] = {}
        self._active: set[Question] = set()
        self._cut_short: dict[Question, Values] = {}

    def facts(self, path: str) -> Facts | None:
        self.consulted.add(path)
        if path not in self._facts:
            self._facts[path] = self.genome.facts(path)
        return self._facts[path]

    def kinds(self, value: Value) -> frozenset[str]:
        facts = self.facts(value[1]) if value[0] in NAMED else None
        return facts.kinds.get(value[2], frozenset()) if facts else frozenset()

    def recall(
        self, compute: Callable[[str, str], Iterable[Value]], path: str, name: str
    ) -> Values:
        key = (compute.__name__, path, name)
        if known := self._known.get(key):
            self.consulted |= known[1]
            return known[0]
        if key in self._cut_short:
            self.cuts += 1
            return self._cut_short[key]
        if key in self._active or len(self._active) > _MAX_DEPTH:
            self.cuts += 1
            return ()
        outer, cuts, self.consulted = self.consulted, self.cuts, set()
        self._active.add(key)
        values = tuple(dict.fromkeys(compute(path, name)))
        self._active.remove(key)
        # An answer cut short by a cycle depends on where the cycle was entered: it is kept
        # only until the outermost question is answered.
        if self.cuts == cuts:
            self._known[key] = (values, frozenset(self.consulted))
        elif self._active:
            self._cut_short[key] = values
        else:
            self._cut_short.clear()
        outer |= self.consulted
        self.consulted = outer
        return values
