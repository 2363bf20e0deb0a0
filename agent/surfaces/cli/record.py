"""`empryo record`: runs the tests once, so that `impact` knows which of them run what."""

import shlex

from empryo.agent.engine.record_tests import record_tests
from empryo.agent.surfaces.cli.invocation import Invocation
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import counted
from empryo.genome.query.project_tests import ProjectTests
from empryo.genome.query.recording import recording_file


def record(invocation: Invocation, command: str | None, forget: bool) -> None:
    genome = invocation.genome()
    if forget:
        recording_file(genome.snapshot.project).unlink(missing_ok=True)
        return invocation.output({"tests": 0}, "No recording is kept.")
    try:
        words = shlex.split(command or "")
    except ValueError as error:
        raise BadInput("usage", f"{error}. Check the command's quotes.") from error
    if not words:
        raise BadInput("usage", "Give the command that runs the tests: empryo record 'pytest -q'.")
    recording, status = record_tests(genome, words, invocation.cwd)
    count, tests = len(recording.tests(genome)), ProjectTests.of(genome)
    total = sum(len(tests.in_file(path)) for path in genome.files if path.endswith(".py"))
    text = f"Recorded {count} of {counted(total, 'test')}."
    if status:
        text += " The command failed, and a test that stops early hides what it would run."
    return invocation.output({"tests": count, "status": status}, text)
