"""Which files a change can affect, and so which the gate must have checked."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.errors import BadInput
from empryo.genome.graph import Genome
from empryo.genome.languages import families_in, family_of, is_source, language_of
from empryo.genome.languages.profile import is_script
from empryo.genome.limits import MAX_FILE_BYTES
from empryo.genome.modules.base import ANYTHING, EVERYONE
from empryo.genome.snapshot import Snapshot
from empryo.genome.source import encode

_IMPORT_LINE = re.compile(rb"\b(?:import|from|require)\b.*")


@dataclass(frozen=True)
class Reach:
    possible: set[str]
    """Errs towards too many: checking a file in vain costs only time."""
    certain: set[str]
    """Changed, or led to a changed file by resolved imports. No pass without these."""
    imports: list[tuple[str, str]]
    """Each importer of a changed file, with that file."""
    old_settings: dict[str, bytes | None]
    """The checker settings that the change touches, as they were."""
    unread: set[str]
    """Code that is or may be affected, in languages that Empryo does not read."""


def reach(before: Genome, after: Genome, changes: ChangeSet) -> Reach:
    changed = {path for path in changes.files if language_of(path)}
    sources = {path for genome in (before, after) for path in genome.entries if language_of(path)}
    appearing = {path for path, c in changes.files.items() if None in (c.before, c.after)}

    importers: dict[str, set[str]] = defaultdict(set)
    needed_by: dict[str, set[str]] = defaultdict(set)
    for genome in (before, after):
        for path in sources & genome.entries.keys():
            entry = genome.entries[path]
            if genome is after and not appearing and entry is before.entries.get(path):
                continue
            for used in (*entry.imports.values(), *entry.uses):
                importers[used].add(path)
            for key in (
                (ANYTHING,)
                if entry.skipped
                else genome.modules(path).needs(path, entry.imports, entry.hints)
            ):
                needed_by[key].add(path)

    def maybe_affected(path: str) -> Iterable[str]:
        hints = [
            hint for g in (before, after) if path in g.entries for hint in g.entries[path].hints
        ]
        keys = after.modules(path).offers(path, hints, appears=path in appearing)
        family = family_of(path)
        found = (
            sources
            if EVERYONE in keys
            else importers[path].union(*(needed_by.pop(key, ()) for key in keys))
        )
        return (each for each in (*found, *needed_by[ANYTHING]) if family_of(each) is family)

    possible = _closure(changed, maybe_affected)
    certain = _closure(changed, importers.__getitem__)
    old_settings: dict[str, bytes | None] = {}
    for family in families_in(sources):
        members = {path for path in sources if family_of(path) is family}
        for path, change in changes.files.items():
            if family.settings.search(path):
                possible |= members
                if family.is_checker_setting(path, (change.before or b"") + (change.after or b"")):
                    old_settings[path] = change.before

    unread = {
        path
        for path, change in changes.files.items()
        if path not in changed
        and (
            is_source(path) or is_script(path, partial(bytes, change.after or change.before or b""))
        )
    }
    remaining = after.snapshot.paths
    return Reach(
        possible=possible,
        certain=certain,
        imports=sorted(
            (importer, path)
            for path in changed & remaining
            for importer in importers[path] & remaining
            if importer != path and path in after.imports(importer).values()
        ),
        old_settings=old_settings,
        unread=unread | _embedding(after, certain),
    )


def _closure(start: set[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, pending = set(start), list(start)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found


def _embedding(genome: Genome, affected: set[str]) -> set[str]:
    """Notebooks, scripts and the like that import an affected module by name."""
    found: set[str] = set()
    snapshot = genome.snapshot
    for family in families_in(affected):
        paths = (PurePosixPath(path) for path in affected if family_of(path) is family)
        names = {
            encode(p.parent.name if p.stem in ("index", "__init__") else p.stem) for p in paths
        }
        for path in snapshot.paths - genome.entries.keys():
            if family.embedded_in(path, partial(_readable, snapshot, path)):
                lines = _IMPORT_LINE.findall(_readable(snapshot, path))
                words = {word for line in lines for word in re.findall(rb"[\w$-]+", line)}
                found.update([path] if words & names else [])
    return found


def _readable(snapshot: Snapshot, path: str) -> bytes:
    too_large = path not in snapshot.overlays and snapshot.disk[path][2] > 10 * MAX_FILE_BYTES
    try:
        return b"" if too_large else snapshot.read(path) or b""
    except BadInput:
        return b""
