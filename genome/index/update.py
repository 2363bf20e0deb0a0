"""Derive the genome of a new snapshot from an earlier genome, redoing only what can differ."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from empryo.genome.base.errors import BadInput
from empryo.genome.base.limits import MAX_FILE_BYTES, TOO_LARGE, skip_reason
from empryo.genome.base.source import Source, digest, encode
from empryo.genome.extract.facts import Facts
from empryo.genome.files.snapshot import Overlays, Snapshot, Stamp, read_file
from empryo.genome.index.genome import Genome
from empryo.genome.index.store import Entry
from empryo.genome.index.workers import Workers, entry_for
from empryo.genome.languages import Family, families_in, family_of, language_named, language_of
from empryo.genome.languages.referrers import ReferrerSource, readers_of, referrers_among
from empryo.genome.resolve.memo import additions
from empryo.genome.resolve.modules.base import ancestors
from empryo.genome.resolve.modules.packages import (
    LAYOUT,
    changed_tables,
    lookup_keys,
    presence_key,
    table_key,
)

Progress = Callable[[str, int, int], None]
"""A callback that receives a phase, the number of files done, and their total."""

_FLUSH_BYTES = 2_000_000
_FEW_FILES = 100
"""With more changed files, comparing old facts with new would cost more than it saves."""


def with_overlays(genome: Genome, overlays: Overlays) -> Genome:
    return derive(genome, genome.snapshot.with_overlays(overlays)) if overlays else genome


def derive(genome: Genome, snapshot: Snapshot, progress: Progress | None = None) -> Genome:
    """Return the genome of `snapshot`. It equals the one that a cold index would give."""
    previous, old = genome.snapshot, genome.entries
    if previous.disk and (previous.disk, previous.overlays) == (snapshot.disk, snapshot.overlays):
        return genome.with_snapshot(snapshot)
    has_same_paths = bool(previous.disk) and previous.paths == snapshot.paths
    paths, known = old.keys() if has_same_paths else _indexed_paths(snapshot, old), old
    if paths != old.keys() and families_in(old) != families_in(paths):
        # A project's languages decide which other files are indexed, and how they are read.
        known = {path: old[path] for path in filter(language_of, old)}
        paths = _indexed_paths(snapshot, known)
    stamps = _stamps(snapshot, paths)
    changed = {
        path: stamp
        for path, stamp in stamps.items()
        if path not in known or known[path].stamp != stamp
    }
    if not changed and len(stamps) == len(old):
        return genome.with_snapshot(snapshot)
    with Workers() as workers:
        update = _Update(genome, snapshot, stamps, workers, progress)
        return update.run(dict(sorted(changed.items())), has_same_paths)


def facts_key(path: str, data: bytes) -> str:
    return digest(encode(path) + b"\0" + data)


def _indexed_paths(snapshot: Snapshot, known: Mapping[str, Entry]) -> set[str]:
    """Return the source files, their settings files, and the other files that may refer to them."""
    paths = {path for path in snapshot.paths if path in known or language_of(path)}
    families = families_in(paths)
    rest = snapshot.paths - paths
    paths.update(referrers_among(rest, {family.name for family in families}))
    return paths.union(*(filter(family.settings.search, rest) for family in families))


def _stamps(snapshot: Snapshot, paths: Iterable[str]) -> dict[str, Stamp]:
    disk, overlays = snapshot.disk, snapshot.overlays
    return {
        path: disk[path] if (data := overlays.get(path)) is None else (int(digest(data), 16),)
        for path in paths
    }


class _Update:
    """One incremental update: parse changed files, resolve imports, and relink stale files."""

    def __init__(
        self,
        before: Genome,
        snapshot: Snapshot,
        paths: Iterable[str],
        workers: Workers,
        progress: Progress | None,
    ) -> None:
        self._before = before
        self._old = before.entries
        self._entries = {path: self._old[path] for path in paths if path in self._old}
        self._unsaved = dict(before.unsaved)
        self._unflushed: dict[str, bytes] = {}
        self._unflushed_bytes = self._files_read = 0
        self._workers = workers
        self._progress = progress or (lambda phase, done, total: None)
        self._genome = Genome(
            snapshot,
            before.store,
            self._entries,
            self._unsaved,
            loaded_facts=dict(before.loaded_facts),
            loaded_links=dict(before.loaded_links),
        )

    def run(self, changed: dict[str, Stamp], has_same_paths: bool) -> Genome:
        genome, old, entries = self._genome, self._old, self._entries
        parsed = self._read(changed)
        unlinked = {
            path for path in changed if entries[path].keys[0] and not entries[path].links_key
        }
        added_or_removed = old.keys() ^ entries.keys()
        relocate = bool(added_or_removed) or any(
            self._is_setting(path) or entries[path].package != old[path].package for path in changed
        )
        if has_same_paths and not relocate:
            genome.reuse_modules(self._before)
        located = genome.linked_files if relocate else unlinked
        for path in located:
            if known := entries[path].imports:
                locate = genome.modules(path).locate
                if (imports := {name: locate(path, name) for name in known}) != known:
                    entries[path] = entries[path]._replace(imports=imports)
            known = entries[path].roots
            if known and (roots := {root: self._locate(path, root) for root in known}) != known:
                entries[path] = entries[path]._replace(roots=roots)

        different = added_or_removed | {
            path
            for path in {*changed, *located} - added_or_removed
            if (entries[path].surface, entries[path].imports, entries[path].roots)
            != (old[path].surface, old[path].imports, old[path].roots)
        }
        edited = different & changed.keys() if len(changed) <= _FEW_FILES else ()
        grown = {path: keys for path in edited if (keys := self._additions(path))}
        different -= grown.keys()
        stale = set(different)
        for path in added_or_removed:
            stale.update(folder or "./" for folder in ancestors(path))
        for path in different:
            stale.update(*(lookup_keys(side[path]) for side in (old, entries) if path in side))
        stale.update(self._table_keys(added_or_removed | changed.keys()))
        stale.update([LAYOUT] if relocate else [])
        missed = set[str]().union(*grown.values())

        def is_stale(path: str) -> bool:
            consulted = entries[path].consulted.split("\0")
            return not stale.isdisjoint(consulted) or not (
                missed.isdisjoint(consulted) or grown.keys().isdisjoint(consulted)
            )

        if stale or missed:
            unlinked.update([path for path in genome.linked_files if is_stale(path)])
        self._link(sorted(unlinked))

        live = {key for entry in entries.values() for key in entry.keys}
        for cache in (self._unsaved, genome.loaded_facts, genome.loaded_links):
            for key in cache.keys() - live:
                del cache[key]
        genome.reuse_incoming(self._before)
        return replace(genome, parsed=parsed)

    def _table_keys(self, paths: Iterable[str]) -> Iterator[str]:
        """Yield the keys of the tables in which these files changed something."""
        for path in paths:
            for table in changed_tables(self._old.get(path), self._entries.get(path)):
                yield table_key(table)
                before, after = self._before.packages.tables, self._genome.packages.tables
                if (table in before) != (table in after):
                    yield presence_key(table)

    def _is_setting(self, path: str) -> bool:
        """Return whether a file may change what imports mean."""
        if language_of(path):
            return bool(family_of(path).settings.search(path))
        return any(family.settings.search(path) for family in self._families)

    @cached_property
    def _families(self) -> set[Family]:
        return families_in(self._genome.snapshot.paths)

    def _locate(self, path: str, root: str) -> str:
        family, _, name = root.partition(":")
        return self._genome.modules_of(language_named(family).family).locate(path, name)

    def _additions(self, path: str) -> set[str] | None:
        """If a file only gained names, return the keys that failed lookups of them depend on."""
        old, new = self._old.get(path), self._entries[path]
        if not (old and old.facts_key and new.facts_key) or old.package or new.package:
            return None
        before, after = self._before.facts(path), self._genome.facts(path)
        assert before
        assert after
        kept = old.imports.items() <= new.imports.items() and old.roots.items() <= new.roots.items()
        return additions(before, after) if kept else None

    def _read(self, stamps: dict[str, Stamp]) -> int:
        """Give each of these files its facts, and return how many had to be parsed."""
        entries, parsed = self._entries, 0
        parsing: set[str] = set()
        for path, (packed, entry) in self._workers.extract(self._files_to_parse(stamps, parsing)):
            parsing.remove(path)
            key = entries[path].keys[0] if packed else ""
            entries[path] = _keyed(entry, path, stamps[path], key)
            if key:
                self._add_blob(key, packed)
            parsed += bool(language_of(path))
            self._progress("Parsing", self._files_read - len(parsing), len(stamps))
        return parsed

    def _files_to_parse(self, stamps: dict[str, Stamp], parsing: set[str]) -> Iterator[Source]:
        """Yield the files that must be parsed, adding each to `parsing`. Give the rest entries."""
        entries = self._entries
        for path, stamp in stamps.items():
            self._files_read += 1
            is_source = language_of(path)
            readers = () if is_source else readers_of(path, {each.name for each in self._families})
            is_read = is_source or readers
            data, skipped = _content(self._genome.snapshot, path) if is_read else (None, "")
            key = "" if data is None else facts_key("\0".join((path, *readers)), data)
            if data is None:
                entries[path] = Entry(stamp, skipped if is_source else "")
            elif path in entries and entries[path].keys[0] == key:
                entries[path] = entries[path]._replace(stamp=stamp)
            elif packed := self._genome.store.find(key):
                entries[path] = _keyed(entry_for(path, Facts.unpack(packed)), path, stamp, key)
            else:
                entries[path] = _keyed(Entry(stamp), path, stamp, key)
                parsing.add(path)
                yield ReferrerSource(path, data, readers) if readers else Source(path, data)

    def _link(self, paths: list[str]) -> None:
        for done, (path, linked) in enumerate(self._workers.link(self._genome, paths), 1):
            entry = self._entries[path]
            if linked.key != entry.links_key:
                self._add_blob(linked.key, linked.packed)
            self._entries[path] = entry._replace(
                links_key=linked.key, uses=linked.uses, consulted=linked.consulted
            )
            self._progress("Resolving", done, len(paths))

    def _add_blob(self, key: str, blob: bytes) -> None:
        """Add a blob, and flush to the store at intervals so that memory use stays bounded."""
        self._unsaved[key] = self._unflushed[key] = blob
        self._unflushed_bytes += len(blob)
        if self._unflushed_bytes > _FLUSH_BYTES:
            self._genome.store.put_blobs(self._unflushed)
            for stored in self._unflushed:
                del self._unsaved[stored]
            self._unflushed, self._unflushed_bytes = {}, 0


def _keyed(entry: Entry, path: str, stamp: Stamp, key: str) -> Entry:
    if language_of(path):
        return entry._replace(stamp=stamp, facts_key=key)
    return entry._replace(stamp=stamp, document_key=key)


def _content(snapshot: Snapshot, path: str) -> tuple[bytes | None, str]:
    """Return a source file's bytes, or else the reason to skip it."""
    data = snapshot.overlays.get(path)
    if data is None:
        if snapshot.disk[path][2] > MAX_FILE_BYTES:
            return None, TOO_LARGE
        try:
            data = read_file(snapshot.project, path)
        except BadInput:
            return None, "not readable"
    reason = "deleted while it was being read" if data is None else skip_reason(data)
    return (None, reason) if reason else (data, "")
