"""Recognise source files that are a test's data. No build compiles them, and many are broken."""

import re
from collections.abc import Collection

from empryo.genome.gate.dependents import Dependents
from empryo.genome.index.genome import Genome

_UI_TEST = re.compile(r"(^|/)(tests?[^/]*/[^/]+|ui|compile[-_]fail)/.*\.rs$")
"""Matches the Rust files that may be a test's input. cargo compiles those right under `tests`."""


def sample_files(before: Genome, after: Genome, paths: Collection[str]) -> set[str]:
    """Return those of `paths` that are such data, and that no other code imports."""

    def is_sample(path: str) -> bool:
        if path.endswith(".go"):
            return "/testdata/" in f"/{path}"
        # A Rust file that must not compile has the compiler's expected output beside it.
        output = f"{path.removesuffix('.rs')}.stderr"
        return bool(_UI_TEST.search(path)) and output in after.snapshot.paths

    if not (samples := set(filter(is_sample, paths))):
        return samples
    users = Dependents(before, after, ()).resolved
    return {path for path in samples if all(map(is_sample, users(path)))}
