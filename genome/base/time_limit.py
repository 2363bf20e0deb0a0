"""Time limits for checkers: a hard one, and one that waits while they are visibly working."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar

LONGEST = 15
"""How many times its length a soft limit waits at most, since an endless loop looks busy too."""
_BUSY = 0.02
"""The share of one core above which processes are working. Idle servers stay far below it."""
_BUSY_ITSELF = 0.1
"""The same for Empryo, which does a little work even while it waits."""
_QUIET_SECONDS = 2.0

Listener = Callable[[str], None]
"""Shows a line about slow work. An empty text takes the line away."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_is_limited = ContextVar("is_limited", default=False)
_watched: set[int] = set()
_preparations: set[object] = set()


class SoftLimit(float):
    """Seconds after which work is given up only if the checkers' processes are idle."""


@contextmanager
def reporting(listener: Listener | None) -> Iterator[None]:
    """Tell `listener` about slow work in this block, and in the tasks that it starts."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def watch(pid: int) -> None:
    """Count a new child process as a checker's, if it was started under a time limit."""
    if _is_limited.get():
        _watched.add(pid)


def unwatch(pid: int) -> None:
    _watched.discard(pid)


@contextmanager
def preparing() -> Iterator[None]:
    """Count this block as work, however little of the processor it gets."""
    _preparations.add(token := object())
    try:
        yield
    finally:
        _preparations.discard(token)


@asynccontextmanager
async def time_limit(seconds: float, who: str, started: float | None = None) -> AsyncIterator[None]:
    """Raise `TimeoutError` in the block `seconds` after `started`, a time of `time.monotonic`."""
    started = time.monotonic() if started is None else started
    is_soft = isinstance(seconds, SoftLimit)
    remaining = started + seconds * (LONGEST if is_soft else 1) - time.monotonic()
    token = _is_limited.set(True)
    listener = _listener.get()
    helpers = [asyncio.create_task(_report(listener, who, started))] if listener else []
    try:
        async with asyncio.timeout(remaining) as timeout:
            if is_soft:
                helpers.append(asyncio.create_task(_expire_if_idle(timeout, seconds, started)))
            yield
    finally:
        _is_limited.reset(token)
        for helper in helpers:
            helper.cancel()


def too_slow(seconds: float) -> str:
    """Return the words, after a checker's name, for having run into this limit."""
    if isinstance(seconds, SoftLimit):
        longest = f"{seconds * LONGEST:g} s"
        return f"did not answer within {seconds:g} s and was idle, or worked for {longest}"
    return f"did not answer within {seconds:g} s"


async def _report(listener: Listener, who: str, started: float) -> None:
    await asyncio.sleep(started + _QUIET_SECONDS - time.monotonic())
    try:
        while True:
            listener(f"Waiting for {who}: {time.monotonic() - started:.0f} s")
            await asyncio.sleep(1)
    finally:
        listener("")


async def _expire_if_idle(timeout: asyncio.Timeout, seconds: float, started: float) -> None:
    window = seconds / 3
    await asyncio.sleep(started + seconds - window - time.monotonic())
    used, _ = await asyncio.to_thread(_activity, set(_watched))
    while True:
        own = _own_cpu_seconds()
        await asyncio.sleep(window)
        is_working = bool(_preparations) or _own_cpu_seconds() - own >= _BUSY_ITSELF * window
        earlier = used
        used, is_runnable = await asyncio.to_thread(_activity, set(_watched))
        spent = sum(max(cpu - earlier.get(pid, 0), 0) for pid, cpu in used.items())
        if spent < _BUSY * window and not (is_working or is_runnable):
            break
    if not timeout.expired():
        timeout.reschedule(asyncio.get_running_loop().time())


def _own_cpu_seconds() -> float:
    """Return the CPU time of this process, which copies trees, and of its children that ended."""
    return sum(os.times()[:4])


def _activity(children: set[int]) -> tuple[dict[int, float], bool]:
    """Return the CPU time of these children and their descendants, ended ones included, and
    whether one of them wants the processor or the disk, as it does when others starve it.
    """
    import psutil

    used, states = {}, set()
    for pid in children:
        with suppress(psutil.Error):
            child = psutil.Process(pid)
            tree = [child, *child.children(recursive=True)] if child.ppid() == os.getpid() else []
            for process in tree:
                with suppress(psutil.Error):
                    used[process.pid] = sum(process.cpu_times()[:4])
                    states.add(process.status())
    return used, not states.isdisjoint((psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP))
