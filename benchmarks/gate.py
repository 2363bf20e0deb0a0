"""A verdict's time, beside the same checker's run over the whole project. Writes nothing."""

import argparse
import asyncio
import shlex
import statistics
import subprocess
import time
from collections import Counter
from functools import partial
from pathlib import Path

from measuring import fresh_home, median_time, row, sample

from empryo.agent.engine import Engine
from empryo.genome.languages import family_of


async def verdicts(root: Path, under: str, count: int) -> tuple[list[float], Counter[str]]:
    """Each is for a new constant beside a function, which changes what its module offers."""
    engine = Engine(root)
    times, results = [], Counter[str]()
    try:
        genome = engine.genome()
        functions = sample(genome, ["function"], 10 * count, 1, under)
        for number, symbol in enumerate([each for each in functions if not each.parent][:count]):
            keywords = "export const " if family_of(symbol.path).braces else ""
            op = {
                "op": "insert_after",
                "target": symbol.target,
                "code": f"{keywords}ADDED_{number} = 1",
            }
            start = time.perf_counter()
            results[(await engine.editing.propose({"ops": [op]}, {})).verdict] += 1
            times.append(time.perf_counter() - start)
    finally:
        await engine.close()
    return times, results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("whole", help="the command that checks the whole project")
    parser.add_argument("--under", default="", help="edit only files in this folder")
    parser.add_argument("--edits", type=int, default=21)
    options = parser.parse_args()
    check = partial(
        subprocess.run, shlex.split(options.whole), cwd=options.checkout, capture_output=True
    )
    whole = median_time(check, 3)
    with fresh_home():
        times, results = asyncio.run(verdicts(options.checkout, options.under, options.edits))
    print(f"whole project: {whole:.2f} s; verdicts: {dict(results)}")
    row("first verdict", times[0], whole, "whole")
    row("warm verdict, median", statistics.median(times[1:]), whole, "whole")
    row("warm verdict, slowest", max(times[1:]), whole, "whole")


if __name__ == "__main__":
    main()
