"""Spread the reading and the linking of many files over every core."""

from __future__ import annotations

import gc
import marshal
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from empryo.genome.facts import Facts
from empryo.genome.graph import Genome
from empryo.genome.languages import language_of
from empryo.genome.limits import TOO_DEEP
from empryo.genome.modules.packages import package_of
from empryo.genome.snapshot import Snapshot
from empryo.genome.source import Source, digest, encode
from empryo.genome.store import Entry, Store

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
R = TypeVar("R")

# Below these, starting processes and compiling their queries costs more than it saves.
PARALLEL_BYTES = 1_500_000
PARALLEL_LINKS = 600
_MAX_PROCESSES = 8
_CHUNK = 16


class Workers(ExitStack):
    """Processes start when first needed, and end with the `with` block."""

    def __init__(self) -> None:
        super().__init__()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._count = min(cores or 1, _MAX_PROCESSES)
        self._pool: Executor | None = None

    def extract(self, sources: Sequence[Source]) -> Iterator[tuple[bytes, Entry]]:
        """Each file's packed facts, and what its entry says of them."""
        if self._count == 1 or sum(len(source.data) for source in sources) < PARALLEL_BYTES:
            return map(_extract, sources)
        return self._extract_apart(sources)

    def _extract_apart(self, sources: Sequence[Source]) -> Iterator[tuple[bytes, Entry]]:
        """A grammar is C, and can crash. The file that it crashes on is found and skipped."""
        from concurrent.futures import BrokenExecutor

        done = suspects_end = 0
        while done < len(sources):
            is_alone = done < suspects_end
            share = sources[done : done + 1] if is_alone else sources[done:]
            try:
                for result in self._map(_extract_and_collect, share, _CHUNK):
                    done += 1
                    yield result
            except BrokenExecutor:
                self._pool = None
                if is_alone:
                    done, suspects_end = done + 1, 0
                    yield b"", Entry((), "its grammar crashed on it")
                else:
                    suspects_end = done + 2 * _CHUNK * self._count

    def link(self, genome: Genome, paths: Sequence[str]) -> Iterator[tuple[bytes, Entry]]:
        """Each file's packed links, and its entry with them."""
        if self._count == 1 or len(paths) < PARALLEL_LINKS:
            return _link(genome, paths)
        # Neighbours stay together, since they ask the same questions of other files.
        size = -(-len(paths) // self._count)
        shares = [paths[start : start + size] for start in range(0, len(paths), size)]
        snapshot = genome.snapshot
        bare = Snapshot(snapshot.project, snapshot.disk, snapshot.overlays)
        # Through the store, each worker loads only the facts that it needs.
        genome.store.keep_blobs(genome.unsaved)
        work = partial(_link_apart, bare, genome.store.file, dict(genome.entries))
        return (each for share in self._map(work, shares, chunk=1) for each in share)

    def _map(self, work: Callable[[T], R], items: Sequence[T], chunk: int) -> Iterator[R]:
        if self._pool is None:
            from concurrent.futures import ProcessPoolExecutor
            from multiprocessing import get_context

            # Spawned, because forking a process that has threads can deadlock.
            self._pool = ProcessPoolExecutor(self._count, get_context("spawn"), _begin)
            self.callback(self._pool.shutdown, cancel_futures=True)
        with _interrupts_held():
            return self._pool.map(work, items, chunksize=chunk)


def entry_for(path: str, facts: Facts) -> Entry:
    return Entry(
        stamp=(),
        surface=facts.surface(),
        defines="".join([f"{symbol.qualified}\n" for symbol in facts.symbols]),
        package=package_of(path, facts.package),
        extends=tuple(facts.extends),
        partial=facts.partial,
        hints=facts.hints,
        imports=dict.fromkeys(facts.imports, ""),
    )


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes started meanwhile inherit this, so Ctrl-C cannot catch one half started."""
    with ExitStack() as stack:
        if hasattr(signal, "pthread_sigmask"):
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _begin() -> None:
    from multiprocessing import parent_process

    def follow_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # Collecting at every few hundred allocations would take a third of the time.


def _extract(source: Source) -> tuple[bytes, Entry]:
    from empryo.genome.extract.reader import Reader
    from empryo.genome.syntax import Syntax

    language = language_of(source.path)
    assert language
    syntax = Syntax(source, language)
    if syntax.is_too_deep():
        return b"", Entry((), TOO_DEEP)
    facts = Reader(syntax).facts()
    return facts.pack(), entry_for(source.path, facts)


def _extract_and_collect(source: Source) -> tuple[bytes, Entry]:
    result = _extract(source)
    gc.collect(0)
    return result


def _link(genome: Genome, paths: Sequence[str]) -> Iterator[tuple[bytes, Entry]]:
    from empryo.genome.resolve.evaluate import Evaluator
    from empryo.genome.resolve.link import link

    evaluator = Evaluator(genome)
    for path in paths:
        links, consulted = link(evaluator, path)
        packed = marshal.dumps(links)
        entry = genome.entries[path]._replace(
            links_key=digest(encode(path) + packed),
            uses={file: sum(map(len, by_name.values())) for file, by_name in links.items()},
            consulted="\0".join(sorted(consulted)),
        )
        yield packed, entry


def _link_apart(
    snapshot: Snapshot, store: Path, entries: dict[str, Entry], paths: Sequence[str]
) -> list[tuple[bytes, Entry]]:
    return list(_link(Genome(snapshot, Store(store), entries), paths))
