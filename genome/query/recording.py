"""Keep what a run of the tests really executed, which no reading of the code can tell.

A *context* is a function that the runner called, the loading of a file, or the process's start.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from empryo.genome.base.atomic_write import atomic_write
from empryo.genome.base.source import digest
from empryo.genome.extract.facts import Key, Symbol
from empryo.genome.files.project import Project
from empryo.genome.index.genome import Genome
from empryo.genome.query.project_tests import Case, ProjectTests

Place = tuple[str, int]
"""A path, and the first line of a function there, or 0 for the file itself."""
START: Key = ("", "")

_VERSION = 1
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    """One run of a project's tests."""

    contexts: list[Key]
    """In the order in which they first ran."""
    runs: Mapping[str, Mapping[str, int]]
    """By path and qualified name, the contexts in which a function ran, as the bits of a number."""
    digests: Mapping[str, Mapping[str, str]]
    """By path and qualified name, each symbol's version at the time, for the files that loaded."""

    @staticmethod
    def versions(genome: Genome, paths: Iterable[str]) -> dict[str, dict[str, str]]:
        """Return a digest of each symbol's text. Moving a symbol does not change it."""
        versions: dict[str, dict[str, str]] = {}
        for path in paths:
            data, own = genome.snapshot.read(path) or b"", versions.setdefault(path, {})
            for symbol in genome.symbols(path):
                text = own.get(symbol.qualified, "").encode() + data[symbol.start : symbol.end]
                own[symbol.qualified] = digest(text)[:12]
        return versions

    @classmethod
    def of_runs(
        cls,
        genome: Genome,
        runs: Iterable[tuple[Place, list[Place]]],
        versions: Mapping[str, Mapping[str, str]],
    ) -> "Recording":
        source = cache(genome.snapshot.source)

        @cache
        def key_at(path: str, line: int) -> Key:
            """Return the innermost symbol whose text reaches into a line."""
            if not line or line > len(source(path).line_starts):
                return path, ""
            end = source(path).line_end(source(path).line_starts[line - 1])
            around = (s for s in genome.outline(path) if s.start < end and line <= s.end_line)
            innermost: Symbol | None = max(around, key=lambda symbol: symbol.start, default=None)
            return path, innermost.qualified if innermost else ""

        numbers: dict[Key, int] = {}
        ran: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for context, places in runs:
            bit = 1 << numbers.setdefault(key_at(*context), len(numbers))
            for path, name in (key_at(*place) for place in places):
                ran[path][name] |= bit
        loaded = {path: versions[path] for path, name in numbers if path and not name}
        return cls(list(numbers), ran, loaded)

    def tests(self, genome: Genome) -> set[Case]:
        """Return the tests that ran."""
        tests = ProjectTests.of(genome)
        return {case for path, name in self.contexts if name for case in tests.at(path, name)}

    def bits(self, key: Key) -> int:
        return self.runs.get(key[0], {}).get(key[1], 0)

    def contexts_in(self, bits: int) -> list[Key]:
        digits = reversed(f"{bits:b}")
        return [key for key, digit in zip(self.contexts, digits, strict=False) if digit == "1"]

    def save(self, project: Project) -> None:
        runs = {
            path: {name: f"{bits:x}" for name, bits in by_name.items()}
            for path, by_name in self.runs.items()
        }
        fields = {"contexts": self.contexts, "runs": runs, "digests": self.digests}
        file = recording_file(project)
        file.parent.mkdir(parents=True, exist_ok=True)
        atomic_write(file, json.dumps({"version": _VERSION, **fields}).encode())

    @staticmethod
    def load(project: Project) -> "Recording | None":
        file = recording_file(project)
        try:
            return _read(file, file.stat().st_mtime_ns)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError) as error:
            _log.info("Ignoring the recording of the tests, which cannot be read: %s", error)
            return None


def recording_file(project: Project) -> Path:
    return project.state("data") / "recording.json"


@lru_cache(maxsize=2)
def _read(file: Path, _modified: int) -> Recording | None:
    fields = json.loads(file.read_bytes())
    if fields["version"] != _VERSION:
        return None
    runs = {
        path: {name: int(bits, 16) for name, bits in by_name.items()}
        for path, by_name in fields["runs"].items()
    }
    return Recording(list(map(tuple, fields["contexts"])), runs, fields["digests"])
