"""Does `impact` name the tests that fail when a function breaks? It edits the checkout meanwhile.

The sample is drawn with Python's own parser, not the genome: uniformly, from every `def` under
`--under` but the `@overload` stubs. Each in turn gets a `raise` as its first statement, and the
whole suite runs under pytest. A test function fails if fewer of its cases pass than before.
"""

import argparse
import ast
import os
import random
import re
import statistics
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import fresh_home
from records import Answers, interval, write_figures

from empryo.agent.engine.record_tests import record_tests
from empryo.genome.files.project import Project
from empryo.genome.index.genome import Genome
from empryo.genome.index.index import Index
from empryo.genome.query.impact import impact_of_target

_PASSED = re.compile(r"^(\S+?\.py::[\w:]+).* PASSED\b", re.MULTILINE)
_TIMEOUT_SECONDS = 600
Trial = tuple[set[str], set[str]]
"""The tests that fail, and those that were named."""


@dataclass(frozen=True)
class Function:
    path: str
    line: int
    body: tuple[int, int]
    """The line and column where its first statement starts."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


def functions(root: Path, under: str) -> list[Function]:
    found = []
    for file in sorted((root / under).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not any(
                ast.unparse(each).endswith("overload") for each in node.decorator_list
            ):
                first = node.body[0]
                line = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
                path = file.relative_to(root).as_posix()
                found.append(Function(path, node.lineno, (line, first.col_offset)))
    return found


def broken(source: bytes, function: Function) -> bytes:
    lines = source.splitlines(keepends=True)
    line, column = function.body
    before, after = lines[line - 1][:column], lines[line - 1][column:]
    joint = b"; " if before.strip() else b"\n" + before
    lines[line - 1] = before + b'raise RuntimeError("broken")' + joint + after
    return b"".join(lines)


class Suite:
    """A project's tests, run by an interpreter that imports the project from its checkout."""

    def __init__(self, root: Path, python: Path) -> None:
        self._root = root
        self._seconds = count(1_000_000_000)
        # pytest's own tracebacks, even unprinted, take longer than the tests.
        flags = "-p no:cacheprovider --tb=native --no-summary --continue-on-collection-errors"
        self.command = [str(python), "-m", "pytest", *flags.split(), "--color=no"]
        self.baseline = self._passes()
        if not self.baseline:
            sys.exit("That interpreter cannot run the tests. Install their dependencies in it.")

    def failing(self, function: Function) -> list[str]:
        file = self._root / function.path
        source = file.read_bytes()
        self._write(file, broken(source, function))
        try:
            return sorted(self.baseline - self._passes())
        finally:
            self._write(file, source)

    def _write(self, file: Path, source: bytes) -> None:
        file.write_bytes(source)
        # Bytecode is trusted by its source's size and whole second, which two breaks can share.
        os.utime(file, (second := next(self._seconds), second))

    def _passes(self) -> Counter[str]:
        ended = subprocess.run(
            [*self.command, "--verbosity=1"],
            cwd=self._root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_SECONDS,
        )
        return Counter(_PASSED.findall(ended.stdout))


def named(genome: Genome, function: Function) -> set[str]:
    cases = (test.case for test in impact_of_target(genome, function.place)[1].test_cases)
    return {f"{case.path}::{case.name.replace('.', '::')}" for case in cases}


def recall(trials: list[Trial]) -> float:
    return sum(len(a & b) for a, b in trials) / max(sum(len(failing) for failing, _ in trials), 1)


def figures(trials: list[Trial], tests: int) -> dict[str, object]:
    failing, chosen = ([len(trial[side]) for trial in trials] for side in (0, 1))
    return {
        "failing": sum(failing),
        "recall": round(recall(trials), 3),
        "recall_95_interval": [round(end, 3) for end in interval(recall, trials)],
        "named_per_failing": round(sum(chosen) / max(sum(failing), 1), 2),
        "median_share_named": round(statistics.median(chosen) / tests, 3),
        "median_share_failing": round(statistics.median(failing) / tests, 3),
    }


def measure(root: Path, options: argparse.Namespace) -> dict[str, object]:
    suite, answers = Suite(root, options.python.absolute()), Answers(options.answers)
    population = functions(root, options.under)
    sample = random.Random(options.seed).sample(population, min(options.count, len(population)))
    failing = [set(answers.get(f.place, partial(suite.failing, f))) for f in sample]
    genome, results = Index(Project(root)).current({}), {}
    for way in ("by reading", "after a recording"):
        if way == "after a recording":
            record_tests(genome, [*suite.command, "--verbosity=-1"], root)
        chosen = [named(genome, function) & suite.baseline.keys() for function in sample]
        results[way] = figures(list(zip(failing, chosen, strict=True)), len(suite.baseline))
        print(way, results[way], flush=True)
        for function, failed, listed in zip(sample, failing, chosen, strict=True):
            if missed := failed - listed:
                print(f"  {function.place}: missed {len(missed)}, such as {min(missed)}")
    return {"tests": len(suite.baseline), **results}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("python", type=Path, help="an interpreter that runs its tests")
    parser.add_argument("--under", default="src", help="the folder that holds its packages")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--answers", type=Path, help="keep this checkout's test results in a file")
    parser.add_argument("--json", type=Path, help="write the figures to this file")
    options = parser.parse_args()
    with fresh_home(), TemporaryDirectory() as bytecode:
        os.environ.update(PYTHONPYCACHEPREFIX=bytecode, PYTHONDONTWRITEBYTECODE="")
        write_figures(options.json, measure(options.checkout.resolve(), options))


if __name__ == "__main__":
    main()
