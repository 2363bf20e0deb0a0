"""Find the tests that can run a symbol, nearest first, each with the path that leads to it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from empryo.genome.extract.facts import Key
from empryo.genome.index.genome import Genome
from empryo.genome.query.execution import ExecutionGraph, Node
from empryo.genome.query.project_tests import Case
from empryo.genome.query.recorded_tests import RecordedTests
from empryo.genome.query.recording import Recording

Certainty = Literal["recorded", "resolved", "likely"]

_MAX_GUESSED = 6000
"""In a large project a few guesses in a row lead to every test, and take seconds to get there."""
_MAX_NEAR = 1500
_HOLDING_STEPS = 2


class ReachingTest(NamedTuple):
    """A test that can run a symbol."""

    case: Case
    id: str
    """What selects it on the command line of the project's test runner."""
    via: tuple[str, ...]
    """The code between the test and the symbol, starting at the test."""
    certainty: Certainty
    """Whether it was seen to run the symbol, references lead to it, or only guesses do."""

    @property
    def is_likely(self) -> bool:
        return self.certainty == "likely"

    def describe(self) -> str:
        """Return one line: the test, and the names of the code that it goes through."""
        names = [target.partition("::")[2] or target for target in self.via]
        names[2:-2] = ["…"] if len(names) > 5 else names[2:-2]
        path = f" via {' → '.join(names)}" if names else ""
        return f"{self.case}{path}{' (likely)' * self.is_likely}"

    def to_json(self) -> dict[str, object]:
        fields = {"id": self.id, **self.case._asdict(), "via": list(self.via)}
        return {**fields, "certainty": self.certainty}


def reaching_tests(
    genome: Genome, origins: Iterable[Key], *, enough: int | None = None
) -> tuple[list[ReachingTest], bool]:
    """Return the tests that can run any of `origins`, and whether the search was complete.

    With `enough`, it makes no guesses, and stops once it has that many.
    """
    graph = ExecutionGraph.of(genome)
    search = _Search(graph, [Node(path, name, "called") for path, name in sorted(origins)])
    reached: dict[Case, Node] = {}
    for node in search.nodes(guess=enough is None):
        for case in graph.cases(node):
            reached.setdefault(case, node)
        if enough is not None and (len(reached) >= enough or len(search.previous) > _MAX_NEAR):
            break
    tests: dict[Case, ReachingTest] = {}
    for case, node in reached.items():
        certainty: Certainty = "likely" if node in search.guessed else "resolved"
        tests[case] = ReachingTest(
            case, graph.tests.id_of(case), search.path(node, case), certainty
        )
    if enough is not None or not search.origins:
        return list(tests.values()), search.is_complete
    possible = _possible(graph, search.origins) if search.is_complete else None
    unlikely = set() if possible is None else tests.keys() - possible
    if recording := Recording.load(genome.snapshot.project):
        recorded = RecordedTests(genome, recording)
        if (ran := recorded.running(search.origins, search.previous)) is not None:
            # A test that names the symbol itself, as in a patch, depends on it without running it.
            distant = {case for case, test in tests.items() if test.via or test.is_likely}
            unlikely = (unlikely | (recorded.known & distant)) - ran
            for case in sorted(ran):
                via = tests[case].via if case in tests else ()
                tests[case] = ReachingTest(case, graph.tests.id_of(case), via, "recorded")
    kept = (test for case, test in tests.items() if case not in unlikely)
    return sorted(kept, key=lambda test: test.is_likely), search.is_complete


class _Search:
    """Visits the code that can run the origins: by the fewest guesses, then the fewest steps."""

    def __init__(self, graph: ExecutionGraph, origins: list[Node]) -> None:
        self._graph = graph
        self.origins = origins
        self.previous: dict[Node, Node | None] = {}
        self.guessed: set[Node] = set()
        self.is_complete = False

    def nodes(self, *, guess: bool) -> Iterator[Node]:
        start = Node("", "", "held")
        pending = [(0, 0, node, start) for node in self.origins]
        while pending:
            guesses, steps, node, previous = heapq.heappop(pending)
            if node in self.previous:
                continue
            if guesses and len(self.guessed) >= _MAX_GUESSED:
                return
            self.previous[node] = previous if steps else None
            self.guessed.update([node] if guesses else [])
            yield node
            for edge in self._graph.edges(node, guess=guess):
                if edge.user not in self.previous:
                    # Code that only passes a function on is less likely to run it than a caller.
                    further = steps + (1 if edge.user.mode == "called" else _HOLDING_STEPS)
                    heapq.heappush(pending, (guesses + edge.is_guess, further, edge.user, node))
        self.is_complete = True

    def path(self, node: Node, case: Case) -> tuple[str, ...]:
        """Return the targets from `node` to just before an origin, without the test itself."""
        targets = []
        while previous := self.previous[node]:
            if node.mode != "named":
                targets.append(f"{node.path}::{node.name}" if node.name else node.path)
            node = previous
        return tuple(target for target in dict.fromkeys(targets) if target != str(case))


def _possible(graph: ExecutionGraph, origins: list[Node]) -> set[Case] | None:
    """Return the tests that reach `origins` through methods of classes that they also make.

    Each node gets the set of tests that reach it, as the bits of a number, until nothing changes.
    `None` means that this would take too long.
    """
    nodes = list(origins)
    readers: dict[Node, list[Node]] = defaultdict(list, {node: [] for node in origins})
    for node in nodes:
        for edge in graph.edges(node):
            for source in filter(None, (edge.user, edge.needs)):
                nodes += [] if source in readers else [source]
                readers[source].append(node)
        if len(nodes) > 2 * _MAX_GUESSED:
            return None
    numbers: dict[Case, int] = {}
    tests = {
        node: sum({1 << numbers.setdefault(case, len(numbers)) for case in graph.cases(node)})
        for node in nodes
    }

    def spread(stale: dict[Node, None]) -> None:
        while stale:
            current, stale = stale, {}
            for node in reversed(current):
                known = tests[node]
                for user, _, needs in graph.edges(node):
                    tests[node] |= tests[user] & tests[needs] if needs else tests[user]
                stale.update(dict.fromkeys(readers[node] if tests[node] != known else ()))

    spread(dict.fromkeys(nodes))
    # If no test is seen to make a class, something that is not understood may make it in any.
    unseen = [node for node in nodes if node.mode == "made" and not tests[node]]
    tests.update(dict.fromkeys(unseen, (1 << len(numbers)) - 1))
    spread(dict.fromkeys(reader for node in unseen for reader in readers[node]))
    return {case for case, bit in numbers.items() if any(tests[o] >> bit & 1 for o in origins)}
