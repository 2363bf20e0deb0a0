"""Runs blocking work in a thread that cancellation does not abandon."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from empryo.genome.base.time_limit import preparing

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Return `work()`. A cancelled caller waits for it, so that no two threads share its data."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        with preparing():
            return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])
        raise
