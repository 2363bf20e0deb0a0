"""Leave the files that a batch changed as the project's formatters would.

A new file is formatted, and one that was clean stays clean. Any other file gets only the changes
to the lines that the batch wrote, and its sorted imports stay sorted. A formatter that fails
leaves a note.
"""

import asyncio
import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from empryo.genome.base.diff import Block, align, hunks
from empryo.genome.base.errors import Unavailable
from empryo.genome.base.limits import skip_reason
from empryo.genome.base.source import Source
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import CheckerError
from empryo.genome.edit.formatter import Formatter
from empryo.genome.edit.transaction import Transaction, is_utf8
from empryo.genome.files.snapshot import Snapshot

LONGEST_SECONDS = 30.0
Lines = list[bytes]
"""A file's lines, each ending in `\\n` unless it is an unfinished last one, with no BOM."""


class Authorship:
    """Tells the text that a batch was given word for word from the text that it wrote."""

    def __init__(self) -> None:
        self.written: set[str] = set()
        """The files that have a change which may be formatted."""
        self.verbatim: dict[str, set[bytes]] = defaultdict(set)
        """The lines of each file that have to stay as they are."""

    def record(self, before: Snapshot, after: Snapshot, *, is_verbatim: bool) -> None:
        """Note the changes of one operation."""
        for path, data in after.overlays.items():
            if data is None or before.overlays.get(path) is data:
                continue
            if not is_verbatim:
                self.written.add(path)
                continue
            given = set(_lines(data)) - set(_lines(before.read(path) or b""))
            self.verbatim[path].update(filter(bytes.strip, given))


async def keep_formatted(transaction: Transaction, authorship: Authorship) -> None:
    """Run the project's import sorters and formatters on what a batch has changed."""
    paths = [
        path
        for path, change in transaction.changes.files.items()
        if path in authorship.written and change.after
        if is_utf8(change.after) and not skip_reason(change.after)
    ]
    if not paths:
        return
    work, notes = await transaction.checkers.formatters(transaction.snapshot, paths)
    for formatter, files in work:
        try:
            results = await _Run(transaction, formatter, authorship.verbatim).results(files)
        except Unavailable as error:
            notes.append(error.message)
            continue
        for path, lines in results.items():
            transaction.put(path, _saved_like(transaction.snapshot.source(path), lines))
    transaction.record(ChangeSet(notes=tuple(notes)))


async def format_whole(transaction: Transaction, formatter: Formatter, path: str) -> None:
    """Format all of a file. Raises `Unavailable` if the formatter fails."""
    source = transaction.snapshot.source(path)
    texts = {path: _lines(source.data)}
    results = await _formatted(formatter, transaction.snapshot, texts, transaction.timeout)
    transaction.put(path, _saved_like(source, results[path]))


class _Run:
    """Applies one formatter to a batch. It starts again only for files that it would change."""

    def __init__(
        self, transaction: Transaction, formatter: Formatter, verbatim: Mapping[str, set[bytes]]
    ) -> None:
        self._transaction, self._formatter, self._verbatim = transaction, formatter, verbatim

    async def results(self, paths: Collection[str]) -> dict[str, Lines]:
        """Return the new lines of the files that change."""
        before, after = self._transaction.origin.snapshot, self._transaction.snapshot
        drafts = {path: _lines(after.read(path) or b"") for path in paths}
        ideal = await self._format(after, drafts)
        origins = {p: self._transaction.changes.moved.get(p, p) for p in paths}
        origins = {path: old for path, old in origins.items() if ideal[path] != drafts[path]}
        olds = {old: _lines(data) for old in origins.values() if (data := before.read(old))}
        ideal_olds = await self._format(before, olds)
        whole, partial = dict[str, Lines](), dict[str, Lines]()
        for path, origin in origins.items():
            draft, old, ideal_old = drafts[path], olds.get(origin, []), ideal_olds.get(origin, [])
            changes, kept = list(hunks(draft, ideal[path])), self._verbatim.get(path, ())
            fixed = {at for at, line in enumerate(draft) if line in kept}
            if old == ideal_old and all(fixed.isdisjoint(_reach(c, draft)) for c in changes):
                whole[path] = ideal[path]
                continue
            written, untidy = _written_and_untidy(old, ideal_old, draft)
            # To put a written import in its place, a sorter has to move the lines around it.
            sorts = self._formatter.sorts_imports
            reaches = ((change, _reach(change, draft)) for change in changes)
            taken = [
                c for c, at in reaches if (sorts or at & written) and not at & (untidy | fixed)
            ]
            lines = _with_changes(draft, ideal[path], taken)
            if taken and (not sorts or _words(lines) == _words(draft)):
                partial[path] = lines
        # Some of a formatter's changes are the same code only if formatting them gives the rest.
        completed = await self._format(after, partial)
        return whole | {
            path: lines for path, lines in partial.items() if completed[path] == ideal[path]
        }

    async def _format(self, snapshot: Snapshot, texts: Mapping[str, Lines]) -> dict[str, Lines]:
        return await _formatted(self._formatter, snapshot, texts, self._transaction.timeout)


async def _formatted(
    formatter: Formatter, snapshot: Snapshot, texts: Mapping[str, Lines], timeout: float
) -> dict[str, Lines]:
    if not texts:
        return {}
    seconds = min(timeout, LONGEST_SECONDS)
    snapshot = snapshot.with_overlays({path: b"".join(lines) for path, lines in texts.items()})
    try:
        async with asyncio.timeout(seconds):
            results = await formatter.format(snapshot, texts)
    except (CheckerError, TimeoutError) as error:
        why = str(error) or f"it took over {seconds:g} s."
        raise Unavailable("no_answer", f"{formatter.name} changed nothing, as {why}") from error
    return {path: _lines(data) for path, data in results.items()}


def _written_and_untidy(old: Lines, ideal_old: Lines, draft: Lines) -> tuple[set[int], set[int]]:
    """Return the draft's lines that the batch wrote, and those that were unformatted before it."""
    was_untidy = {at for change in hunks(old, ideal_old) for at in _reach(change, old)}
    written, untidy = set[int](), set[int]()
    for is_same, block in align(old, draft):
        olds = range(block.old_start, block.old_end)
        news = range(block.new_start, block.new_end)
        if is_same:
            untidy.update(new for at, new in zip(olds, news, strict=True) if at in was_untidy)
            continue
        written.update(news or (block.new_start - 1, block.new_start))
        untidy.update(() if was_untidy.isdisjoint(olds) else news)
    return written, untidy


def _reach(change: Block, lines: Lines) -> set[int]:
    """Return the lines that a change concerns: its own, or its neighbours if it has no code."""
    margin = not b"".join(lines[change.old_start : change.old_end]).strip()
    return set(range(change.old_start - margin, change.old_end + margin))


def _with_changes(old: Sequence[bytes], new: Sequence[bytes], changes: Iterable[Block]) -> Lines:
    lines = list(old)
    for start, end, new_start, new_end in sorted(changes, reverse=True):
        lines[start:end] = new[new_start:new_end]
    return lines


def _words(lines: Lines) -> list[bytes]:
    return sorted(re.findall(rb"\w+", b"".join(lines)))


def _lines(data: bytes) -> Lines:
    lines = data.removeprefix(BOM_UTF8).splitlines(keepends=True)
    return [line.rstrip(b"\r\n") + b"\n" * line.endswith((b"\r", b"\n")) for line in lines]


def _saved_like(source: Source, lines: Lines) -> bytes:
    """Return `lines` as the file's content. Its BOM stays, and each unchanged line's ending."""
    old = source.data.removeprefix(BOM_UTF8).splitlines(keepends=True)
    new = [line.replace(b"\n", source.newline) for line in lines]
    text = b"".join(_with_changes(old, new, hunks(_lines(source.data), lines)))
    return BOM_UTF8 * source.data.startswith(BOM_UTF8) + text
