"""Find the fixture that pytest passes for a name.

It looks in the test's class, its file, each `conftest.py` above it, and the project's plugins.
"""

from collections.abc import Callable, Iterator

from empryo.genome.extract.facts import PYTEST_PLUGINS, Facts, Term
from empryo.genome.languages import family_of
from empryo.genome.resolve.lookup import Classes, Lookup
from empryo.genome.resolve.memo import Memo, missed
from empryo.genome.resolve.modules.base import ancestors, folder_of
from empryo.genome.resolve.values import Value, Values

FIXTURE_ROLES = ("fixture", "named fixture")
"""The roles of the marks whose detail is a fixture's name, and then the names that it requests."""


def fixture_names(facts: Facts | None, qualified: str) -> tuple[bool, list[str]]:
    """Return whether a fixture is given its name by `name=`, and its mark's names."""
    for role, *_, names in facts.marks.get(qualified, ()) if facts else ():
        if role in FIXTURE_ROLES:
            return role != "fixture", names.split()
    return False, []


def _spellings(name: str) -> tuple[str, ...]:
    """Return the usual names of a function that supplies the fixture `name`."""
    return name, f"_{name}", f"{name}_", f"{name}_fixture", f"fixture_{name}"


class Fixtures:
    """Resolves the names of fixtures."""

    def __init__(
        self, memo: Memo, classes: Classes, lookup: Lookup, evaluate: Callable[[str, Term], Values]
    ) -> None:
        self._memo, self._classes, self._lookup, self._evaluate = memo, classes, lookup, evaluate

    def evaluate(self, path: str, term: Term) -> Values:
        """Evaluate a `fixture` or `overridden` term.

        A name that `parametrize` gives has the condition `if`, followed by the test's other
        parameters. It stands for a fixture only if it overrides one that those need.
        """
        form, name, owner, condition = term
        visible = self._memo.cached(self._visible, path, f"{owner} {name}")
        if form == "overridden":
            return visible[1:2]
        if condition and not self._is_requested(path, owner, name, condition.split()[1:]):
            return ()
        return visible[:1]

    def _is_requested(self, path: str, owner: str, name: str, others: list[str]) -> bool:
        """Return whether any of the fixtures `others` needs `name`, however indirectly."""
        pending = list(others)
        for other in pending:
            for value in self._memo.cached(self._visible, path, f"{owner} {other}"):
                requested = fixture_names(self._memo.facts(value[1]), value[2])[1][1:]
                pending += [each for each in requested if each not in pending]
        return name in pending

    def _visible(self, path: str, key: str) -> Iterator[Value]:
        """Yield the fixtures of a name that a class or a file can see, the nearest first."""
        owner, _, name = key.partition(" ")
        self._memo.consulted.update(map(missed, _spellings(name)))
        while owner:
            for _, file, qualified in self._classes.lineage(path, owner):
                yield from self._defined(file, qualified, name) if file else ()
            owner = owner.rpartition(".")[0]
        fixture_file = family_of(path).fixture_file or "conftest.py"  # pytest.ini asks too.
        shared = (f"{folder}{fixture_file}" for folder in ancestors(path))
        for file in dict.fromkeys((path, *shared, *self._plugins(path))):
            if facts := self._memo.facts(file):
                yield from self._defined(file, "", name)
                yield from self._imported(file, facts, name)

    def _defined(self, path: str, owner: str, name: str) -> Iterator[Value]:
        facts = self._memo.facts(path)
        for qualified in facts.marks if facts else ():
            if qualified.rpartition(".")[0] == owner:
                is_given, names = fixture_names(facts, qualified)
                if names[:1] == [name]:
                    yield ("named fixture" if is_given else "fixture", path, qualified)

    def _imported(self, path: str, facts: Facts, name: str) -> Iterator[Value]:
        for bound in _spellings(name):
            if bound not in facts.names and not facts.stars:
                continue
            for form, file, qualified in self._lookup.name(path, bound):
                if form not in ("symbol", "alias"):
                    continue
                is_given, names = fixture_names(self._memo.facts(file), qualified)
                # A decorator of the project's own may make a function in `conftest.py` a fixture.
                is_shared = file == path and path.endswith(family_of(path).fixture_file or "/")
                may_be = is_shared and "function" in self._memo.kinds((form, file, qualified))
                if (names or may_be) and (names[0] if is_given else bound) == name:
                    is_renamed = is_given or form == "alias"
                    yield ("named fixture" if is_renamed else "fixture", file, qualified)

    def _plugins(self, path: str) -> Iterator[str]:
        """Yield the project's plugins, beginning with those that are listed above `path`."""
        listed = self._memo.declared(PYTEST_PLUGINS)
        for file, term in sorted(listed, key=lambda pair: not path.startswith(folder_of(pair[0]))):
            yield from (value[1] for value in self._evaluate(file, term) if value[0] == "module")
