"""Asks questions in the terminal, if a person is there to answer them."""

import asyncio
import os
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress

from empryo.agent.settings.trust import Ask
from empryo.agent.surfaces.terminal import echo

_ANSWERS = {"y": True, "yes": True, "n": False, "no": False}
_CI_TIMEOUT_SECONDS = 10
"""Some CI services give a job a terminal that nobody watches."""


def terminal_prompt() -> Ask | None:
    """Return `None` for a script or a background job, which must not wait for input."""
    is_for_a_program = {"--json", "--events"} & set(sys.argv)
    can_ask = sys.stderr.isatty() and not is_for_a_program and not _is_in_background()
    return _ask if can_ask else None


def _is_in_background() -> bool:
    try:
        return sys.platform != "win32" and os.tcgetpgrp(sys.stderr.fileno()) != os.getpgrp()
    except OSError:  # It is not the controlling terminal, so no job control applies.
        return False


async def _ask(question: str) -> bool | None:
    heading, _, details = question.partition("\n")
    echo((heading, "bold"), file=sys.stderr)
    for detail in details.splitlines():
        echo("  ", detail, file=sys.stderr)
    return _ANSWERS.get(await read_answer("Answer y or n, or press Enter to decide later: "))


async def read_answer(prompt: str) -> str:
    """Return the next line that the user types, in lower case, or nothing if there is none."""
    print(prompt, end="", file=sys.stderr, flush=True)
    # A daemon thread, so that Ctrl-C need not wait for the line.
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()
    threading.Thread(target=lambda: line.set_result(_read_line()), daemon=True).start()
    with suppress(TimeoutError):
        async with asyncio.timeout(_CI_TIMEOUT_SECONDS if os.environ.get("CI") else None):
            return (await asyncio.wrap_future(line)).strip().lower()
    return ""


def _read_line() -> str:
    """Read from the terminal itself, because stdin may hold the batch or the prompt."""
    try:
        terminal = "CONIN$" if sys.platform == "win32" else os.ttyname(sys.stderr.fileno())
        with open(terminal, errors="replace") as keyboard:
            return keyboard.readline()
    except OSError:
        return ""
