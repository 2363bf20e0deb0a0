"""Runs a project's tests under the recorder, and stores what each one ran."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from empryo.agent.engine import recorder
from empryo.genome.base.errors import BadInput
from empryo.genome.index.genome import Genome
from empryo.genome.query.project_tests import ProjectTests
from empryo.genome.query.recording import Place, Recording


def record_tests(genome: Genome, command: Sequence[str], folder: Path) -> tuple[Recording, int]:
    """Run `command` in `folder`, and return what it recorded and its exit status.

    The command's output goes to stderr. Raises `BadInput` if it runs none of the project's tests.
    """
    root, tests = genome.snapshot.project.root, ProjectTests.of(genome)
    paths = [path for path in genome.files if path.endswith(".py")]
    symbols = (symbol for path in paths for symbol in genome.symbols(path))
    plan = {
        "files": {os.path.realpath(root / path): path for path in paths},
        "entries": [(symbol.path, symbol.name) for symbol in symbols if tests.is_entry(symbol)],
    }
    before = Recording.versions(genome, paths)
    with TemporaryDirectory(prefix="empryo-") as scratch:
        Path(scratch, "plan.json").write_text(json.dumps(plan), "utf-8")
        shutil.copyfile(recorder.__file__, Path(scratch, "sitecustomize.py"))
        search_path = os.pathsep.join(filter(None, (scratch, os.environ.get("PYTHONPATH"))))
        environment = {**os.environ, "PYTHONPATH": search_path}
        try:
            status = subprocess.call(command, cwd=folder, env=environment, stdout=sys.__stderr__)
        except OSError as error:
            message = f"Cannot run {command[0]}: {error.strerror}. Give the tests' own command."
            raise BadInput("cannot_run", message) from error
        recording = Recording.of_runs(genome, _runs(Path(scratch)), before)
    if not recording.tests(genome):
        raise BadInput(
            "no_tests",
            "The command ran none of the project's Python tests, so nothing was recorded. Give one "
            "that passes PYTHONPATH on to them, such as `pytest`.",
        )
    recording.save(genome.snapshot.project)
    return recording, status


def _runs(folder: Path) -> Iterator[tuple[Place, list[Place]]]:
    for file in sorted(folder.glob("run-*.json")):
        for context, places in json.loads(file.read_bytes()):
            yield tuple(context), list(map(tuple, places))
