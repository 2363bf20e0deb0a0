"""A refactoring that is not refused leaves a program doing exactly what it did."""

import shutil
from collections import Counter
from random import Random

import pytest

from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import Source
from empryo.genome.edit.ops.batch import apply_batch
from empryo.genome.edit.refactor.selection import is_value
from empryo.genome.index.update import with_overlays
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import BLOCKS, parts, walk
from tests.conftest import missing
from tests.genome.cases import NoCheckers, genome_in_memory
from tests.genome.edit.programs import Writer, behaviour

SEEDS = range(15)


def operations(random, code):
    main = code.root.named_children[-1].child_by_field_name("body")
    nodes = list(walk(main))
    for _ in range(3):
        block = parts(random.choice([each for each in nodes if each.type in BLOCKS]))
        first = random.randrange(len(block))
        last = random.choice(block[first:])
        lines = [block[first].start_point.row + 1, last.end_point.row + 1]
        yield {"op": "extract_function", "target": "main", "name": "part", "lines": lines}
    for op in ("extract_function", "extract_variable", "extract_variable"):
        node = random.choice([each for each in nodes if each.children and is_value(code, each)])
        chosen = {"text": code.text(node), "lines": [node.start_point.row + 1]}
        yield {"op": op, "target": "main", "name": "part", **chosen}
    writes = [each for each in variables_of(code).between(*main.byte_range) if each.declares]
    for each in random.sample(writes, min(len(writes), 3)):
        chosen = {"name": each.variable.name, "line": each.node.start_point.row + 1}
        yield {"op": "inline_variable", "target": "main", **chosen}
    yield {"op": "inline_function", "target": "helper"}
    parameters = ["b", {"was": "a", "name": "z"}]
    yield {"op": "change_signature", "target": "helper", "parameters": parameters}


@pytest.mark.parametrize("suffix", ["py", "js"])
async def test_seeded_refactorings_keep_behaviour(suffix, write):
    if suffix == "js" and not shutil.which("node"):
        missing("node")
    path, trials = f"a.{suffix}", []
    empty = genome_in_memory(write({path: ""}), {path: b""})
    for seed in SEEDS:
        random = Random(seed)
        text = Writer(random, suffix).program()
        genome = with_overlays(empty, {path: text.encode()})
        for op in operations(random, parse(Source(path, text.encode()))):
            try:
                changes = await apply_batch(genome, {"ops": [op]}, NoCheckers(), 10)
            except BadInput:
                continue
            trials.append((op, text, changes.overlays[path].decode()))
    before, after = (behaviour(suffix, [trial[at] for trial in trials]) for at in (1, 2))
    for (op, old, new), expected, found in zip(trials, before, after, strict=True):
        # Where a variable had no value, the program was broken already.
        differing = [
            now
            for was, now in zip(expected, found, strict=True)
            if was[1] is not None and was != now
        ]
        assert not differing, f"{op}\n{old}\n{new}"
    done = Counter(op["op"] for op, _, _ in trials)
    assert len(done) == 5, done
    assert done["extract_function"] > 2 * len(SEEDS), done
