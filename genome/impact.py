"""The blast radius of a symbol or a file: what a change to it can reach."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from empryo.genome.address import as_file, locate_entity, source_file
from empryo.genome.facts import Symbol
from empryo.genome.graph import Genome
from empryo.genome.history import Partner, history
from empryo.genome.languages import family_of, is_test

Label = Literal["none", "low", "medium", "high"]

MEDIUM_SCORE = 3
HIGH_SCORE = 10
_FADE = 0.5
_TEST_WEIGHT = 0.25
_PARTNERS = 10

Key = tuple[str, str]
"""A path and a qualified name."""


@dataclass(frozen=True)
class Impact:
    label: Label
    score: float
    direct: list[str]
    """Targets of the symbols that use it, and files that use it outside any symbol."""
    files: list[str]
    """Nearest first."""
    tests: list[str]
    cochange: list[Partner]

    def to_json(self) -> dict[str, object]:
        return {
            "label": self.label,
            "score": self.score,
            "direct": self.direct,
            "files": self.files,
            "tests": self.tests,
            "cochange": [partner._asdict() for partner in self.cochange],
        }


def impact(genome: Genome, symbol: Symbol) -> Impact:
    return _impact(genome, symbol.path, [symbol.qualified])


def impact_of_target(genome: Genome, target: str) -> tuple[dict[str, object], Impact]:
    """For a symbol or a whole file, with what the target turned out to be, as JSON."""
    path = as_file(genome, target)
    if path is None:
        symbol = locate_entity(genome, target)
        return symbol.to_json(), impact(genome, symbol)
    path = source_file(genome, path)
    source = genome.snapshot.source(path)
    lines = {"line": 1, "end_line": source.line_of(len(source.data) - 1)}
    file = {"target": path, "name": path.rpartition("/")[2], "kind": "file", "path": path, **lines}
    return file, _impact(genome, path, [symbol.qualified for symbol in genome.symbols(path)])


def _impact(genome: Genome, path: str, names: list[str]) -> Impact:
    origins = {(path, name) for name in names}
    direct = {
        f"{user}::{owner}" if owner else user: is_test(user)
        for key in sorted(origins)
        for user, (_, _, _, kind, owner, _) in genome.sites(*key)
        if (owner or kind != "import") and (user, owner.partition("@")[0]) not in origins
    }
    distances = _distances(genome, origins)
    files = sorted(distances, key=lambda file: (distances[file], file))
    score = sum(_FADE ** (distances[f] - 1) * (_TEST_WEIGHT if is_test(f) else 1) for f in files)
    label: Label = "high" if score >= HIGH_SCORE else "medium" if score >= MEDIUM_SCORE else "low"
    partners = (
        each for each in history(genome).partners(path) if each.path in genome.snapshot.paths
    )
    return Impact(
        label=label if files else "none",
        score=round(score, 2),
        direct=sorted(direct, key=direct.__getitem__),
        files=files,
        tests=[file for file in files if is_test(file)],
        cochange=list(partners)[:_PARTNERS],
    )


def _distances(genome: Genome, origins: set[Key]) -> dict[str, int]:
    """Each file that can be reached, and in how few steps."""
    files: dict[str, int] = {}
    queue = [(0, key, False) for key in sorted(origins)]
    seen: set[tuple[Key, bool]] = set()
    while queue:
        distance, key, by_dispatch = heapq.heappop(queue)
        if (key, by_dispatch) in seen or (key, False) in seen:
            continue
        seen.add((key, by_dispatch))
        for user, sites in genome.incoming(key[0]).get(key[1], ()):
            # Calling a base method can run this override, but never runs its siblings for it.
            owners = {site[4] for site in sites if not (by_dispatch and site[3] == "override")}
            reached = {(user, owner.partition("@")[0]) for owner in owners} - origins
            if reached:
                files.setdefault(user, distance + 1)
            for each in reached:
                if each[1] and (each, False) not in seen:
                    heapq.heappush(queue, (distance + 1, each, False))
        for each in _reached_through(genome, key):
            heapq.heappush(queue, (distance + 1, each, True))
    return files


def _reached_through(genome: Genome, key: Key) -> Iterator[Key]:
    """Symbols whose users run this one without naming it."""
    parent, _, name = key[1].rpartition(".")
    if parent:
        yield from genome.overrides(*key)
        is_operator = name.startswith("__") and name.endswith("__")
        if is_operator and name not in family_of(key[0]).constructors:
            yield (key[0], parent)
