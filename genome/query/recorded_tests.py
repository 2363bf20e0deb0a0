"""Tell from a recording which tests ran a symbol, allowing for the changes made since."""

from collections.abc import Iterable
from functools import cache

from empryo.genome.base.graph import reachable
from empryo.genome.extract.facts import Key
from empryo.genome.index.genome import Genome
from empryo.genome.query.execution import ExecutionGraph, Node, is_function
from empryo.genome.query.project_tests import Case
from empryo.genome.query.recording import START, Recording

_FEW = 3
"""Code that ran in no more contexts than this may have run once, for all later tests."""


class RecordedTests:
    """Answers for one genome from one recording."""

    def __init__(self, genome: Genome, recording: Recording) -> None:
        self._genome = genome
        self._recording = recording
        self._graph = ExecutionGraph.of(genome)
        self._versions = cache(lambda path: Recording.versions(genome, [path])[path])
        self.known = recording.tests(genome)
        """The tests that the recording can vouch for."""

    def running(self, origins: Iterable[Node], callers: Iterable[Node]) -> set[Case] | None:
        """Return the tests that ran `origins`, or `None` if the recording does not cover them.

        `callers` is all the code that can lead to them. Any of it that has changed may now do so
        in every test that ran it.
        """
        origins = list(origins)
        if any(node.path not in self._recording.digests for node in origins):
            return None
        changed = (node for node in callers if self._is_recorded(node) and self._is_changed(node))
        nodes = reachable([*origins, *changed], self._unrecorded_users)
        bits = 0
        for node in filter(self._is_recorded, nodes):
            bits |= self._bits(node)
        contexts = self._recording.contexts_in(bits)
        if START in contexts:
            return self.known
        entered = reachable((Node(*key, "held") for key in contexts), self._users_of_context)
        return {case for node in nodes | entered for case in self._graph.cases(node)}

    def _is_recorded(self, node: Node) -> bool:
        """Return whether the recording says when a node ran, as it does for functions."""
        is_covered = node.mode in ("called", "held") and node.path in self._recording.digests
        return is_covered and any(map(is_function, self._genome.named(node.path, node.name)))

    def _is_changed(self, node: Node) -> bool:
        was = self._recording.digests[node.path].get(node.name)
        return was != self._versions(node.path).get(node.name)

    def _unrecorded_users(self, node: Node) -> list[Node]:
        """Return the users of data, classes and new functions, which have no runs of their own."""
        if self._is_recorded(node) and node.name in self._recording.digests[node.path]:
            return []
        return [edge.user for edge in self._graph.edges(node)]

    def _users_of_context(self, node: Node) -> list[Node]:
        """Return what a fixture, a set-up method or the loading of a file serves."""
        return [edge.user for edge in self._graph.edges(node) if edge.user.mode != "named"]

    def _bits(self, node: Node) -> int:
        """Return the contexts that ran a function, or that relied on its having run.

        A cache runs a function for its first caller only, but every later caller depends on it.
        """

        def first_callers(key: Key) -> list[Key]:
            own = self._recording.bits(key)
            edges = self._graph.edges(Node(*key, "called")) if 0 < own.bit_count() <= _FEW else ()
            users = (edge.user[:2] for edge in edges if self._is_recorded(edge.user))
            return [user for user in users if _lowest(self._recording.bits(user)) == _lowest(own)]

        bits = 0
        for key in reachable([node[:2]], first_callers):
            bits |= self._recording.bits(key)
        return bits


def _lowest(bits: int) -> int:
    return bits & -bits
