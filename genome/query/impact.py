"""Find and draw the blast radius of a symbol or a file: all that a change to it can affect."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from empryo.genome.extract.facts import Key, Symbol, site_owner
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, is_test
from empryo.genome.query.by_name import outside_uses
from empryo.genome.query.cochange import Partner, history
from empryo.genome.query.reaching_tests import ReachingTest, reaching_tests
from empryo.genome.query.targets import as_file, locate_entity, source_file

Label = Literal["none", "low", "medium", "high"]

MEDIUM_SCORE = 3
HIGH_SCORE = 10
_WEIGHT_BY_DISTANCE = (1, 0.5, 0.25)
_TEST_WEIGHT = 0.25
_PARTNERS = 10
_NEAREST_TESTS = 20


@dataclass(frozen=True)
class Impact:
    """The blast radius of one symbol or file."""

    label: Label
    score: float
    direct: list[str]
    """The targets of the symbols that use it, and the files that use it outside any symbol."""
    files: list[str]
    """The files that it affects, nearest first."""
    test_cases: list[ReachingTest]
    """The tests that can run it, nearest first. No other field depends on guesses."""
    outside: list[str]
    """The reasons why something outside the code uses it, as a server calls a route."""
    cochange: list[Partner]
    reached_from: Mapping[Key, Key | None]
    """Each reached symbol's predecessor on a shortest path, or `None` for a direct user."""
    complete: bool
    """`False` if the search stopped early. The label is then right, but the lists are partial."""

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(test.case.path for test in self.test_cases))

    @property
    def likely_tests(self) -> list[str]:
        """The last part of `tests`, which only guesses lead to."""
        sure = {test.case.path for test in self.test_cases if not test.is_likely}
        return [path for path in self.tests if path not in sure]

    def to_json(self) -> dict[str, object]:
        return {
            "label": self.label,
            "score": self.score,
            "direct": self.direct,
            "files": self.files,
            "tests": self.tests,
            "likely_tests": self.likely_tests,
            "test_cases": list(dict.fromkeys(test.id for test in self.test_cases)),
            "test_paths": [test.to_json() for test in self.test_cases[:_NEAREST_TESTS]],
            "outside": self.outside,
            "cochange": [partner._asdict() for partner in self.cochange],
        }


def impact(
    genome: Genome, symbol: Symbol, *, enough_files: int | None = None, with_tests: bool = True
) -> Impact:
    """Return the blast radius of `symbol`.

    With `enough_files`, the search stops once the label is certain and that many files are known,
    and only the nearest tests are found, with no guesses.
    """
    radius = _impact(genome, symbol.path, [symbol.qualified], enough_files, with_tests)
    uses = outside_uses(genome, symbol)
    if not (outside := [use.why for use in uses if use.role != "test"]):
        return radius
    return replace(radius, outside=outside, label="low" if radius.label == "none" else radius.label)


def impact_of_file(
    genome: Genome, path: str, *, enough_files: int | None = None, with_tests: bool = True
) -> Impact:
    names = [symbol.qualified for symbol in genome.symbols(path)]
    return _impact(genome, path, names, enough_files, with_tests)


def impact_of_target(genome: Genome, target: str) -> tuple[dict[str, object], Impact]:
    """Return a symbol or file as JSON, and its blast radius."""
    path = as_file(genome, target)
    if path is None:
        symbol = locate_entity(genome, target)
        return symbol.to_json(), impact(genome, symbol)
    path = source_file(genome, path)
    source = genome.snapshot.source(path)
    lines = {"line": 1, "end_line": source.line_of(len(source.data) - 1)}
    file = {"target": path, "name": path.rpartition("/")[2], "kind": "file", "path": path, **lines}
    return file, impact_of_file(genome, path)


def _impact(
    genome: Genome, path: str, names: list[str], enough_files: int | None, with_tests: bool
) -> Impact:
    origins = {(path, name) for name in names}
    direct = {
        f"{user}::{owner}" if owner else user: is_test(user)
        for key in sorted(origins)
        for user, (_, _, _, kind, owner, _) in genome.sites(*key)
        if (owner or kind != "import") and (user, owner.partition("@")[0]) not in origins
    }
    search = _Search(genome, origins)
    files: dict[str, None] = {}
    score, weights = 0.0, list(_WEIGHT_BY_DISTANCE)
    while search.frontier:
        is_certain = not weights or score >= HIGH_SCORE
        if is_certain and enough_files is not None and len(files) >= enough_files:
            break
        new = sorted(search.step() - files.keys())
        files.update(dict.fromkeys(new))
        score += (weights.pop(0) if weights else 0) * sum(
            _TEST_WEIGHT if is_test(file) else 1 for file in new
        )
    label: Label = "high" if score >= HIGH_SCORE else "medium" if score >= MEDIUM_SCORE else "low"
    known = history(genome).partners(path)
    partners = [partner for partner in known if partner.path in genome.snapshot.disk]
    enough = None if enough_files is None else _NEAREST_TESTS
    tests, has_all = reaching_tests(genome, origins, enough=enough) if with_tests else ([], True)
    return Impact(
        label=label if files else "none",
        score=round(score, 2),
        direct=sorted(direct, key=direct.__getitem__),
        files=list(files),
        test_cases=tests,
        outside=[],
        cochange=partners[:_PARTNERS],
        reached_from=search.reached_from,
        complete=not search.frontier and (has_all or enough is None),
    )


class _Search:
    """A breadth-first search from symbols to their users."""

    def __init__(self, genome: Genome, origins: set[Key]) -> None:
        self._genome = genome
        self._origins = origins
        self._dispatched: set[Key] = set()
        self.reached_from: dict[Key, Key | None] = {}
        self.frontier = sorted(origins)

    def step(self) -> set[str]:
        """Go one step further, and return the files of the users found."""
        keys, self.frontier, files = self.frontier, [], set()
        for key in keys:
            for user in self._users(key):
                if user not in self._origins and user not in self.reached_from:
                    self.reached_from[user] = None if key in self._origins else key
                    self.frontier += [user] if user[1] else []
                    files.add(user[0])
        return files

    def _users(self, key: Key) -> Iterator[Key]:
        """Yield the symbols that use `key`, or that can run it through a base's method or class."""
        pending = [key]
        for used in pending:
            for user, sites in self._genome.incoming(used[0]).get(used[1], ()):
                # Calling a base's method can run this override, but it does not run its siblings.
                runs = (site for site in sites if used is key or site[3] != "override")
                yield from sorted({site_owner(user, site) for site in runs})
            through = [base for base in self._dispatched_from(used) if base not in self._dispatched]
            self._dispatched.update(through)
            pending += through

    def _dispatched_from(self, key: Key) -> Iterator[Key]:
        parent, _, name = key[1].rpartition(".")
        if parent and key[0] in self._genome.entries:
            yield from self._genome.overrides(*key)
            is_operator = name.startswith("__") and name.endswith("__")
            if is_operator and name not in family_of(key[0]).constructors:
                yield (key[0], parent)


@dataclass(frozen=True)
class Branch:
    """A node of the drawn tree."""

    label: str
    children: tuple["Branch", ...] = ()


def impact_tree(target: str, radius: Impact, depth: int, width: int) -> Branch:
    """Return each user once, on its shortest path, to `depth` levels and `width` children."""
    users: dict[Key | None, list[Key]] = defaultdict(list)
    for user, used in radius.reached_from.items():
        users[used].append(user)

    def branches(key: Key | None, steps: int) -> tuple[Branch, ...]:
        ordered = sorted(users[key], key=lambda user: (is_test(user[0]), not user[1], user))
        # Each step shows half as many, since it matters half as much.
        shown = ordered[: max(width >> steps, 1)] if steps < depth else []
        hidden = len(ordered) - len(shown)
        rest = [Branch(f"... {hidden} more")] if shown and hidden else []
        named = (Branch("::".join(filter(None, user)), branches(user, steps + 1)) for user in shown)
        return (*named, *rest)

    return Branch(target, branches(None, 0))


def as_text(branch: Branch, indent: str = "") -> Iterator[str]:
    """Yield the lines below the branch's own."""
    for child in branch.children:
        is_last = child is branch.children[-1]
        yield f"{indent}{'└── ' if is_last else '├── '}{child.label}"
        yield from as_text(child, indent + ("    " if is_last else "│   "))


def as_mermaid(root: Branch) -> str:
    def quoted(label: str) -> str:
        return "".join(c if c.isalnum() or c in " ./:_-" else f"#{ord(c)};" for c in label)

    nodes, edges = _numbered(root)
    lines = [f'  n{number}["{quoted(label)}"]' for number, label in enumerate(nodes)]
    return "\n".join(["flowchart LR", *lines, *(f"  n{a} --> n{b}" for a, b in edges)])


def as_dot(root: Branch) -> str:
    nodes, edges = _numbered(root)
    lines = [
        f"  n{n} [label={json.dumps(label, ensure_ascii=False)}];" for n, label in enumerate(nodes)
    ]
    arrows = (f"  n{a} -> n{b};" for a, b in edges)
    return "\n".join(
        ["digraph impact {", "  rankdir=LR;", "  node [shape=box];", *lines, *arrows, "}"]
    )


def _numbered(root: Branch) -> tuple[list[str], list[tuple[int, int]]]:
    branches, edges = [root], []
    for number, branch in enumerate(branches):
        edges += [(number, len(branches) + at) for at in range(len(branch.children))]
        branches += branch.children
    return [branch.label for branch in branches], edges
