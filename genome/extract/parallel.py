"""Read many files into facts, on every core when that pays."""

import os
import signal
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from empryo.genome.languages import language_of
from empryo.genome.source import Source

MAX_FILE_BYTES = 2_000_000
_MINIFIED_BYTES = 20_000
_MINIFIED_LINE = 1_000
# Below this, starting processes and compiling their queries costs more than it saves.
_PARALLEL_BYTES = 1_500_000


class Extracted(NamedTuple):
    packed: bytes
    surface: str


def skip_reason(data: bytes) -> str:
    """Why a file is left out of the genome, or nothing."""
    if len(data) > MAX_FILE_BYTES:
        return f"larger than {MAX_FILE_BYTES // 1_000_000} MB"
    if b"\0" in data[:8000]:
        return "binary, or UTF-16: save it as UTF-8"
    lines = max(data.count(b"\n"), data.count(b"\r")) + 1
    if len(data) > _MINIFIED_BYTES and len(data) / lines > _MINIFIED_LINE:
        return "minified"
    return ""


def extract_all(sources: Sequence[Source]) -> Iterator[Extracted]:
    workers = min(os.cpu_count() or 1, 8)
    if workers == 1 or sum(len(source.data) for source in sources) < _PARALLEL_BYTES:
        yield from map(_extract, sources)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Spawned, because forking a process that has threads can deadlock.
    pool = ProcessPoolExecutor(workers, get_context("spawn"), initializer=_leave_interrupts_alone)
    try:
        yield from pool.map(_extract, sources, chunksize=16)
    finally:
        pool.shutdown(cancel_futures=True)


def _leave_interrupts_alone() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _extract(source: Source) -> Extracted:
    from empryo.genome.extract.reader import Reader
    from empryo.genome.syntax import Syntax

    language = language_of(source.path)
    assert language
    facts = Reader(Syntax(source, language)).facts()
    return Extracted(facts.pack(), facts.surface())
