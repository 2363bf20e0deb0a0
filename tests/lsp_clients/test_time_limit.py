"""A soft limit waits for a process that is working, and for no other."""

import os
import subprocess
import sys
import time

import pytest

from empryo.genome.base import time_limit as limits
from empryo.genome.base.time_limit import SoftLimit, reporting, time_limit
from empryo.lsp_clients.processes.runner import run
from empryo.lsp_clients.processes.threads import in_thread

BUSY = "import time\nend = time.time() + 3.5\nwhile time.time() < end: pass"


async def wait_for(program, limit, folder):
    async with time_limit(limit, "it"):
        return (await run([sys.executable, "-S", "-c", program], folder, os.environ)).status


async def test_a_working_checker_outlasts_a_soft_limit_and_shows_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_QUIET_SECONDS", 0)
    shown = []
    with reporting(shown.append):
        assert await wait_for(BUSY, SoftLimit(2.4), tmp_path) == 0
    assert shown[0].startswith("Waiting for it: ")


async def test_a_slow_preparation_is_not_idle(monkeypatch):
    monkeypatch.setattr(limits, "_BUSY", 100)
    monkeypatch.setattr(limits, "_BUSY_ITSELF", 100)
    async with time_limit(SoftLimit(0.6), "it"):
        await in_thread(lambda: time.sleep(1))


def test_a_checker_that_wants_the_processor_is_not_idle():
    with subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) as spinner:
        try:
            assert any(limits._activity({spinner.pid})[1] for _ in range(1000))
        finally:
            spinner.kill()


@pytest.mark.parametrize(
    ("program", "limit"), [(BUSY, 0.3), ("import time; time.sleep(12)", SoftLimit(1))]
)
async def test_a_hard_limit_stops_a_working_checker_and_a_soft_one_an_idle_checker(
    program, limit, tmp_path
):
    with pytest.raises(TimeoutError):
        await wait_for(program, limit, tmp_path)
