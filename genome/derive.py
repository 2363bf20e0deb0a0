"""Get from one genome to that of another snapshot, redoing only what can have changed."""

import marshal
from collections.abc import Callable, Iterable
from dataclasses import replace

from empryo.genome.errors import BadInput
from empryo.genome.extract.parallel import MAX_FILE_BYTES, Extracted, extract_all, skip_reason
from empryo.genome.facts import Facts
from empryo.genome.graph import Genome
from empryo.genome.languages import families_in, language_of
from empryo.genome.modules.base import ancestors
from empryo.genome.modules.packages import lookup_keys, package_of
from empryo.genome.resolve.evaluate import LAYOUT, Evaluator
from empryo.genome.resolve.link import link
from empryo.genome.snapshot import Overlays, Snapshot, Stamp, read_file
from empryo.genome.source import Source, digest, encode
from empryo.genome.store import Entry

Progress = Callable[[str, int, int], None]
"""Called with a phase, how many files are done and how many there are."""


def with_overlays(genome: Genome, overlays: Overlays) -> Genome:
    return derive(genome, genome.snapshot.with_overlays(overlays)) if overlays else genome


def derive(genome: Genome, snapshot: Snapshot, progress: Progress | None = None) -> Genome:
    """The result is the same as indexing `snapshot` from nothing."""
    old = genome.entries
    settings = [family.settings for family in families_in(snapshot.paths)]
    stamps = {
        path: _stamp(snapshot, path)
        for path in snapshot.paths
        if language_of(path) or any(pattern.search(path) for pattern in settings)
    }
    changed = sorted(path for path in stamps if path not in old or old[path].stamp != stamps[path])
    if not changed and len(stamps) == len(old):
        return genome.seen_through(snapshot)

    entries = {path: old[path] for path in stamps if path in old}
    unsaved = dict(genome.unsaved)
    new = Genome(
        snapshot,
        genome.store,
        entries,
        unsaved,
        0,
        dict(genome.loaded_facts),
        dict(genome.loaded_links),
    )
    parsed = _read(new, entries, unsaved, {path: stamps[path] for path in changed}, progress)

    came_or_went = old.keys() ^ entries.keys()
    reread = {path for path in changed if not entries[path].links_key and entries[path].facts_key}
    moved = any(path in old and entries[path].package != old[path].package for path in changed)
    relocate = came_or_went or moved or not all(map(language_of, changed))
    for path in new.files if relocate else reread:
        modules = new.modules(path)
        imports = {name: modules.locate(path, name) for name in entries[path].imports}
        entries[path] = entries[path]._replace(imports=imports)

    stale = {
        *came_or_went,
        *(folder or "./" for path in came_or_went for folder in ancestors(path)),
    }
    stale.update(
        path
        for path in (new.files if relocate else ())
        if path in old and entries[path].imports != old[path].imports
    )
    stale.update(
        path
        for path in changed
        if path in old
        and (entries[path].surface, entries[path].imports) != (old[path].surface, old[path].imports)
    )
    for path in [*stale]:
        stale.update(*(lookup_keys(side[path]) for side in (old, entries) if path in side))
    stale.update([LAYOUT] if relocate else [])
    relink = [
        path
        for path in new.files
        if path in reread or not stale.isdisjoint(entries[path].consulted)
    ]
    _link(new, entries, unsaved, relink, progress)

    live = {key for entry in entries.values() for key in (entry.facts_key, entry.links_key)}
    for cache in (unsaved, new.loaded_facts, new.loaded_links):
        for key in cache.keys() - live:
            del cache[key]
    return replace(new, parsed=parsed)


def _stamp(snapshot: Snapshot, path: str) -> Stamp:
    data = snapshot.overlays.get(path)
    return snapshot.disk[path] if data is None else (int(digest(data), 16),)


def _read(
    genome: Genome,
    entries: dict[str, Entry],
    unsaved: dict[str, bytes],
    stamps: dict[str, Stamp],
    progress: Progress | None,
) -> int:
    """Give each of these files its facts, and return how many had to be parsed."""

    def enter(path: str, key: str, extracted: Extracted) -> None:
        facts = genome.loaded_facts[key] = Facts.unpack(extracted.packed)
        entries[path] = Entry(
            stamps[path],
            facts_key=key,
            surface=extracted.surface or facts.surface(),
            defines="".join(f"{symbol.qualified}\n" for symbol in facts.symbols),
            package=package_of(path, facts.package),
            extends=tuple(facts.extends),
            hints=facts.hints,
            imports=dict.fromkeys(facts.imports, ""),
        )

    unknown: dict[str, Source] = {}
    for path, stamp in stamps.items():
        data, skipped = _content(genome.snapshot, path) if language_of(path) else (None, "")
        key = "" if data is None else digest(encode(path) + b"\0" + data)
        if data is None:
            entries[path] = Entry(stamp, skipped)
        elif path in entries and entries[path].facts_key == key:
            entries[path] = entries[path]._replace(stamp=stamp)
        elif packed := genome.store.find(key):
            enter(path, key, Extracted(packed, ""))
        else:
            unknown[key] = Source(path, data)
    results: Iterable[Extracted] = extract_all(list(unknown.values()))
    for done, (key, extracted) in enumerate(zip(unknown, results, strict=True), 1):
        unsaved[key] = extracted.packed
        enter(unknown[key].path, key, extracted)
        if progress:
            progress("Parsing", done, len(unknown))
    return len(unknown)


def _content(snapshot: Snapshot, path: str) -> tuple[bytes | None, str]:
    """A source file's bytes, or the reason to skip it."""
    data = snapshot.overlays.get(path)
    if data is None:
        if snapshot.disk[path][2] > MAX_FILE_BYTES:
            return None, skip_reason(bytes(MAX_FILE_BYTES + 1))
        try:
            data = read_file(snapshot.project, path)
        except BadInput:
            return None, "not readable"
    reason = "deleted while it was being read" if data is None else skip_reason(data)
    return (None, reason) if reason else (data, "")


def _link(
    genome: Genome,
    entries: dict[str, Entry],
    unsaved: dict[str, bytes],
    paths: list[str],
    progress: Progress | None,
) -> None:
    evaluator = Evaluator(genome)
    for done, path in enumerate(paths, 1):
        evaluator.consulted = set()
        facts = evaluator.facts(path)
        assert facts
        links = link(evaluator, path, facts)
        packed = marshal.dumps(links)
        key = digest(encode(path) + packed)
        if key != entries[path].links_key:
            unsaved[key] = packed
        entries[path] = entries[path]._replace(
            links_key=key,
            uses={file: sum(map(len, by_name.values())) for file, by_name in links.items()},
            consulted=tuple(sorted(evaluator.consulted)),
        )
        if progress:
            progress("Resolving", done, len(paths))
