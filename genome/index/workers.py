"""Parse and link many files in parallel, on every core."""

from __future__ import annotations

import gc
import marshal
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from empryo.genome.base.limits import TOO_DEEP
from empryo.genome.base.source import Source, digest, encode
from empryo.genome.extract.facts import Facts
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.index.genome import Genome
from empryo.genome.index.store import Entry, Store
from empryo.genome.languages import suffix_of
from empryo.genome.languages.referrers import ReferrerSource
from empryo.genome.resolve.modules.packages import package_of

if TYPE_CHECKING:
    from empryo.genome.index.process_pool import Pool
    from empryo.genome.resolve.evaluate import Evaluator

# Below these, starting processes and compiling their queries costs more than it saves.
PARALLEL_BYTES = 1_500_000
PARALLEL_LINKS = 600
_MAX_PROCESSES = 8
_CHUNK_BYTES = 150_000
_CHUNK_LINKS = 24


class Linked(NamedTuple):
    """A file's packed links, and the fields of its entry that describe them."""

    packed: bytes
    key: str
    uses: dict[str, int]
    consulted: str


class Workers(ExitStack):
    """Runs parsing and linking, in processes that start on demand and end with the `with` block."""

    def __init__(self) -> None:
        super().__init__()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._count = min(cores or 1, _MAX_PROCESSES)

    @cached_property
    def _pool(self) -> Pool:
        from empryo.genome.index.process_pool import Pool

        pool = Pool(self._count)
        self.callback(pool.close)
        return pool

    def extract(self, sources: Iterator[Source]) -> Iterator[tuple[str, tuple[bytes, Entry]]]:
        """Yield each file's path with its packed facts and its entry, in any order."""
        first = next(_chunks(sources, PARALLEL_BYTES), [])
        sources = chain(first, sources)
        if self._count == 1 or sum(len(source.data) for source in first) < PARALLEL_BYTES:
            return ((source.path, _extract(source)) for source in sources)
        return self._extract_in_workers(sources)

    def _extract_in_workers(
        self, sources: Iterator[Source]
    ) -> Iterator[tuple[str, tuple[bytes, Entry]]]:
        """Parse in worker processes. A file on which a grammar's C code crashes is skipped."""
        from empryo.genome.index.process_pool import Failure

        for source, result in self._pool.map(_extract_and_collect, _chunks(sources, _CHUNK_BYTES)):
            if result is Failure.CRASHED:
                result = b"", Entry((), "its grammar crashed on it")
            yield source.path, _extract(source) if result is Failure.NOT_RUN else result

    def link(self, genome: Genome, paths: Sequence[str]) -> Iterator[tuple[str, Linked]]:
        """Yield each path with its links, in any order."""
        from empryo.genome.resolve.evaluate import Evaluator

        evaluator = Evaluator(genome)
        if self._count == 1 or len(paths) < PARALLEL_LINKS:
            return ((path, _link(evaluator, path)) for path in paths)
        # Through the store, each worker loads only the facts that it needs.
        genome.store.put_blobs(genome.unsaved)
        # Neighbouring files stay together, since they look up the same names.
        chunks = (paths[at : at + _CHUNK_LINKS] for at in range(0, len(paths), _CHUNK_LINKS))
        return (
            (path, result if isinstance(result, Linked) else _link(evaluator, path))
            for path, result in self._pool.map(_Linker(genome), chunks)
        )


def _chunks(sources: Iterable[Source], size: int) -> Iterator[list[Source]]:
    """Yield lists of sources, each but the last with at least `size` bytes."""
    chunk, total = [], 0
    for source in sources:
        chunk.append(source)
        total += len(source.data)
        if total >= size:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def entry_for(path: str, facts: Facts) -> Entry:
    return Entry(
        stamp=(),
        surface=facts.surface(),
        defines="".join([f"{symbol.qualified}\n" for symbol in facts.symbols]),
        patterns=tuple(mark[4] for mark in facts.marks.get("", ()) if mark[0] == "pattern"),
        declares=facts.declares,
        roots=dict.fromkeys(facts.roots, ""),
        package=package_of(path, facts.package),
        extends=tuple(facts.extends),
        partial=facts.partial,
        hints=facts.hints,
        imports=dict.fromkeys(facts.imports, ""),
    )


def _extract(source: Source) -> tuple[bytes, Entry]:
    if isinstance(source, ReferrerSource):
        from empryo.genome.extract.rules.document import document_facts

        found = document_facts(source, _facts)
        return found.pack() if found.uses()[0] else b"", entry_for(source.path, found)
    facts = _facts(source) if source.data else _facts_of_empty_file(suffix_of(source.path))
    return (facts.pack(), entry_for(source.path, facts)) if facts else (b"", Entry((), TOO_DEEP))


def _facts(source: Source) -> Facts | None:
    from empryo.genome.extract.extractor import facts_of

    return facts_of(source)


@cache
def _facts_of_empty_file(suffix: str) -> Facts | None:
    """Return cached facts, since one Python file in five is an empty `__init__.py`."""
    return _facts(Source(suffix, b""))


def _extract_and_collect(source: Source) -> tuple[bytes, Entry]:
    """Extract, then collect garbage: workers disable that, and a cycle can hold a whole tree."""
    result = _extract(source)
    gc.collect(0)
    return result


def _link(evaluator: Evaluator, path: str) -> Linked:
    from empryo.genome.resolve.evaluate import link

    links, consulted = link(evaluator, path)
    packed = marshal.dumps(links)
    uses = {file: sum(map(len, by_name.values())) for file, by_name in links.items()}
    return Linked(packed, digest(encode(path) + packed), uses, "\0".join(sorted(consulted)))


class _Linker:
    """A picklable function that links files in a worker, with the parts of a genome it needs."""

    def __init__(self, genome: Genome) -> None:
        snapshot = genome.snapshot
        self._snapshot = Snapshot(snapshot.project, snapshot.disk, snapshot.overlays)
        self._store: Path = genome.store.file
        self._entries = dict(genome.entries)

    @cached_property
    def _genome(self) -> Genome:
        return Genome(self._snapshot, Store(self._store), self._entries)

    @cached_property
    def _evaluator(self) -> Evaluator:
        from empryo.genome.resolve.evaluate import Evaluator

        return Evaluator(self._genome)

    def __call__(self, path: str) -> Linked:
        memo = self._evaluator.memo
        is_needed_by_others = path in memo.loaded
        linked = _link(self._evaluator, path)
        if not is_needed_by_others:
            memo.forget(path)
            self._genome.loaded_facts.pop(self._entries[path].keys[0], None)
        return linked
