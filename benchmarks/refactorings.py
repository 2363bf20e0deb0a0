"""Apply seeded refactorings to a project, and judge them by its own tests, checker and formatter.

The checkout must be clean, with its dependencies installed. It is edited, and reset afterwards.
To spare test runs, several refactorings are applied in a row and judged together. If the result
differs from the untouched project's, each is judged alone. A refusal counts only alone.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from measuring import PROGRAMS, fresh_home
from records import write_figures
from refactoring_tasks import Draws, Op

from empryo.agent.engine.engine import Engine
from empryo.genome.base.errors import BadInput

_COUNTS = re.compile(r"\d+ (?:passed|failed|errors?)\b|Ran \d+ test|(?:failures|errors)=\d+")
_PROBLEM = re.compile(r"\berror\b|[wW]ould reformat|^ERROR|^\[warn\]|\bI00\d\b", re.MULTILINE)
Result = dict[str, Any]


class Project:
    """A checkout, with the commands that judge it."""

    def __init__(self, root: Path, commands: dict[str, Sequence[str]]) -> None:
        self.root = root
        self._commands = commands
        self._baseline = {c: self._run(c)[0] for own in commands.values() for c in own}
        print("before:", self._baseline, flush=True)

    def reset(self) -> None:
        for arguments in (("checkout", "--quiet", "--force"), ("clean", "--quiet", "-fd")):
            subprocess.run(["git", *arguments], cwd=self.root, check=True)

    def fault(self) -> Result | None:
        """Return how the first command that gives another result than at first ends."""
        for result, commands in self._commands.items():
            for command in commands:
                (status, counts, problems), output = self._run(command)
                was_status, was_counts, had = self._baseline[command]
                if status > was_status or problems > had or (counts != was_counts and not had):
                    return {"result": result, "why": f"{command}: {output[-600:]}"}
        return None

    def _run(self, command: str) -> tuple[tuple[int, list[str], int], str]:
        ended = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True)
        output = ended.stdout + ended.stderr
        problems = len(_PROBLEM.findall(output)) if ended.returncode else 0
        return (abs(ended.returncode), _COUNTS.findall(output), problems), output


class Empryo:
    """Applies operations through the gate, with default settings and no `uses`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def apply(self, op: Op) -> Result:
        try:
            outcome = await self._engine.editing.apply({"ops": [op]})
        except BadInput as error:
            return {"result": "refused", "why": f"{error.code}: {error.message}"}
        if outcome.applied:
            return {"result": "applied", "verdict": outcome.verdict}
        result = "asked" if outcome.changes.undecided else "refused"
        return {"result": result, "why": outcome.explain(3)}


class Rope(Empryo):
    """Applies operations with rope, which checks nothing."""

    async def apply(self, op: Op) -> Result:
        from peers import rope_side

        try:
            rope_side.apply(self._engine.project.root, self._engine.genome(), op)
        except Exception as error:  # noqa: BLE001 - rope fails in many ways.
            return {"result": "refused", "why": repr(error)[:200]}
        return {"result": "applied"}


async def trial(project: Project, tool: Empryo, ops: list[Op]) -> list[Result]:
    """Return the result of each of `ops`, which start from the untouched project."""
    results = [{"op": op, **await tool.apply(op)} for op in ops]
    applied = [result for result in results if result["result"] == "applied"]
    fault = project.fault() if applied else None
    project.reset()
    if fault and len(applied) == 1:
        applied[0].update(fault)
    elif fault:
        middle = len(applied) // 2
        for half in (applied[:middle], applied[middle:]):
            again = await trial(project, tool, [result["op"] for result in half])
            for result, alone in zip(half, again, strict=True):
                result.update(alone)
        if all(result["result"] == "applied" for result in applied):
            applied[-1].update(fault, why=f"Only together with the ones before it. {fault['why']}")
    for at, result in enumerate(results):
        follows_another = any(earlier in applied for earlier in results[:at])
        if follows_another and result not in applied:
            results[at] = (await trial(project, tool, [result["op"]]))[0]
    return results


async def run(project: Project, options: argparse.Namespace) -> list[Result]:
    engine, results = Engine(project.root), []
    unused = await engine.editing.unused(genome := engine.genome())
    ops = list(islice(Draws(genome, unused, options.under, options.seed).ops(), options.count))
    tool = Rope(engine) if options.rope else Empryo(engine)
    ops = [op for op in ops if not (options.rope and op["op"] == "safe_delete")]
    try:
        for start in range(0, len(ops), options.together):
            for result in await trial(project, tool, ops[start : start + options.together]):
                results.append(result)
                if result["result"] != "applied":
                    print(json.dumps(result), flush=True)
    finally:
        project.reset()
        await engine.close()
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--under", default="src/", help="a pattern for the paths to draw from")
    repeated: dict[str, Any] = {"action": "append", "default": [], "metavar": "COMMAND"}
    parser.add_argument("--judge", **repeated, help="runs its tests or its checker")
    parser.add_argument("--style", **repeated, help="checks its formatting or order of imports")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--together", type=int, default=10, help="how many to judge at once")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rope", action="store_true", help="let rope do the same tasks")
    parser.add_argument("--json", type=Path, help="write every result here")
    options = parser.parse_args()
    root = options.checkout.resolve()
    if subprocess.check_output(["git", "status", "--porcelain"], cwd=root):
        sys.exit("The checkout has uncommitted changes, which this would discard.")
    os.environ.pop("VIRTUAL_ENV", None)
    with fresh_home():
        subprocess.run([PROGRAMS / "empryo", "trust"], cwd=root, capture_output=True)
        project = Project(root, {"broken": options.judge, "untidy": options.style})
        results = asyncio.run(run(project, options))
    write_figures(options.json, results)
    for name in sorted({result["op"]["op"] for result in results}):
        print(name, dict(Counter(r["result"] for r in results if r["op"]["op"] == name)))
    print("all", dict(Counter(result["result"] for result in results)))


if __name__ == "__main__":
    main()
