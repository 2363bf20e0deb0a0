"""Asks the checkers what some changes break, and locates each error and its cause.

Unlike in a verdict, silence proves nothing here.
"""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from empryo.genome.base.diff import Block, align
from empryo.genome.base.source import LINE_END, Source, encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import (
    Checker,
    CheckerError,
    Checkers,
    CheckRequest,
    CheckResult,
    Diagnostic,
)
from empryo.genome.extract.facts import CALLABLE_KINDS, Symbol
from empryo.genome.gate.affected_files import find_affected_files
from empryo.genome.gate.checks.dangling_references import lost_symbols
from empryo.genome.gate.diagnostic_diff import deduplicate, new_diagnostics
from empryo.genome.gate.outcome import Outcome
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of

_LINES_OF_A_CALL = 12
"""A checker may report an argument up to this many lines below the function's name."""
logger = logging.getLogger(__name__)
_FOLLOWED_BY_NAME = ("python", "typescript")


@dataclass(frozen=True)
class Location:
    """A byte range in a file."""

    source: Source
    start: int
    end: int

    @classmethod
    def of_line(cls, source: Source, line: int) -> "Location":
        """Return the range of a line, without its indentation."""
        line = min(max(line, 1), len(source.line_starts))
        text, start = source.line(line), source.line_starts[line - 1]
        indent = len(text) - len(text.lstrip()) if text.strip() else 0
        return cls(source, start + indent, start + len(text.rstrip()))


@dataclass(frozen=True)
class Break:
    """An error that a change causes, with its location and that of its cause."""

    error: Diagnostic
    place: Location
    cause: Location | None
    why: str
    """What happened at `cause`."""


def locate_error(error: Diagnostic, before: Genome, after: Genome, changes: ChangeSet) -> Break:
    """Locate `error` at the use of a changed symbol, or else at its line."""
    source = Source(error.path, after.snapshot.read(error.path) or b"")
    place = Location.of_line(source, error.line)
    #  In a changed file, the uses that `before` knows of have moved.
    known = after if error.path in changes.files else before
    for line, start, end, symbol in sorted(_uses(known, error, changes), key=lambda use: -use[0]):
        if cause := _signature_change(symbol, before, after):
            return Break(
                error, Location(source, start, end) if line == error.line else place, *cause
            )
    used = {*before.imports(error.path).values()} if error.path in before.entries else set()
    others = (path for path, change in changes.files.items() if change.after and path != error.path)
    path = min(others, key=lambda other: other not in used, default=None)
    if path is None:
        return Break(error, place, None, "")
    return Break(error, place, _first_difference(path, changes), "The change begins here.")


def locate_refused_errors(outcome: Outcome, read: Callable[[str], bytes | None]) -> list[Break]:
    """Locate a refused edit's errors in the files as `read` returns them. Does blocking I/O.

    An error in a file that the edit would create goes to the first line that the edit would change.
    """
    # Undecided places are counted in the text before the edit, and no change is their cause.
    changes, breaks = ChangeSet() if outcome.changes.undecided else outcome.changes, []
    causes = [
        _first_difference(path, ChangeSet({path: replace(change, before=change.after, after=now)}))
        for path, change in changes.files.items()
        if (now := read(path))
    ]
    for error in outcome.new_errors or outcome.new_warnings:
        path = changes.moved.get(error.path, error.path)
        change = changes.files.get(error.path)
        if (now := read(path)) is not None:
            line = moved_line((change.after or b"") if change else now, now, error.line)
            cause = next((other for other in causes if other.source.path != path), None)
            place = Location.of_line(Source(path, now), line)
            breaks.append(Break(error, place, cause, "The edit would have changed this."))
        elif causes:
            message = f"In {error.path}:{error.line}: {error.message}"
            breaks.append(Break(replace(error, message=message), causes[0], None, ""))
    return breaks


def moved_line(text: bytes, other: bytes, line: int) -> int:
    """Return the line of `other` that corresponds to `line` of `text`, counted from 1."""
    for _, (first, last, other_first, other_last) in _alignment(text, other):
        if first < line <= last:
            return max(min(other_first + line - first, other_last), 1)
    return line


@lru_cache(maxsize=4)
def _alignment(text: bytes, other: bytes) -> list[tuple[bool, Block]]:
    return list(align(LINE_END.split(text), LINE_END.split(other)))


def _first_difference(path: str, changes: ChangeSet) -> Location:
    was, now = changes.files[path].before or b"", changes.files[path].after or b""
    line = next((block.new_start for equal, block in _alignment(was, now) if not equal), 0)
    return Location.of_line(Source(path, now), line + 1)


def _uses(
    genome: Genome, error: Diagnostic, changes: ChangeSet
) -> Iterator[tuple[int, int, int, Symbol]]:
    """Yield the line, range and symbol of each use of a changed file at or just above the error."""
    links = genome.links(error.path) if error.path in genome.entries else {}
    for file in sorted(links.keys() & changes.files.keys()):
        for qualified, sites in links[file].items():
            for start, end, line, *_ in sites:
                if 0 <= error.line - line <= _LINES_OF_A_CALL:
                    yield from (
                        (line, start, end, symbol) for symbol in genome.named(file, qualified)[:1]
                    )


def _signature_change(symbol: Symbol, before: Genome, after: Genome) -> tuple[Location, str] | None:
    path = symbol.path
    old, new = (
        side.named(path, symbol.qualified) if path in side.entries else []
        for side in (before, after)
    )
    was, now = before.snapshot.read(path) or b"", after.snapshot.read(path)
    if now is None or not old:
        return None
    source = Source(path, now)
    if not new:
        line = moved_line(was, now, old[0].line)
        return Location.of_line(source, line), f"{symbol.qualified} was defined here."
    if [was[slice(*item.header)] for item in old] == [now[slice(*item.header)] for item in new]:
        return None
    start = new[0].name_starts[0]
    name = Location(source, start, start + len(encode(symbol.name)))
    return name, f"{symbol.qualified} changed. It was: {old[0].signature(was)}"


@dataclass(frozen=True)
class Findings:
    """The result of one live check."""

    breaks: tuple[Break, ...] = ()
    is_harmless: bool = False
    """Whether the changes are known to bring no error to any other file, open or not."""
    problems: tuple[str, ...] = ()
    """The reasons for which checkers gave no response."""


async def find_breaks(
    before: Genome,
    after: Genome,
    changes: ChangeSet,
    open_paths: Collection[str],
    checkers: Checkers,
    timeout: float,
) -> Findings:
    """Return the breaks in unopened files. No checker starts unless one of those is affected."""
    if await asyncio.to_thread(_only_bodies_changed, before, after, changes):
        return Findings(is_harmless=True)
    affected = await asyncio.to_thread(find_affected_files, before, after, changes)
    #  Inferred return types are usual in TypeScript. Following Python's would treat any body as a
    # signature, and most of an untyped project as affected.
    infers = any(family_of(path).name == "typescript" for path in changes.files)
    paths = await asyncio.to_thread(affected.narrowed, "returns" if infers else "declared")
    if len(paths) <= 1 or paths.issubset(open_paths):
        return Findings(is_harmless=len(paths) <= 1)

    work, _ = await checkers.assign(paths)
    shares = {checker: share for checker, share in work.items() if not checker.linter}
    answers = await asyncio.gather(
        *(_run_checker(checker, before, after, share, timeout) for checker, share in shares.items())
    )
    results = [answer for answer in answers if isinstance(answer, CheckResult)]
    problems = tuple(answer for answer in answers if isinstance(answer, str))
    unseen = (paths & affected.certain).difference(*shares.values())

    def conclude() -> Findings:
        errors = _new_errors(results, before, after, changes, unseen)
        hidden = (error for error in errors if error.path not in open_paths)
        breaks = tuple(locate_error(error, before, after, changes) for error in hidden)
        return Findings(breaks, not (errors or problems), problems)

    return await asyncio.to_thread(conclude)


async def _run_checker(
    checker: Checker, before: Genome, after: Genome, paths: set[str], timeout: float
) -> CheckResult | str:
    #  With nothing in `must_see` there are no canaries, which are most of a verdict's cost.
    request = CheckRequest(before.snapshot, after.snapshot, sorted(paths), must_see=())
    try:
        async with asyncio.timeout(timeout):
            try:
                return await checker.check(request)
            except CheckerError as error:  # A checker that died restarts on the next request.
                logger.info("Retrying a live check with %s: %s", checker.name, error)
            return await checker.check(request)
    except CheckerError as error:
        return str(error)
    except TimeoutError:
        return f"{checker.name} did not answer within {timeout:g} s."


def _new_errors(
    results: list[CheckResult], before: Genome, after: Genome, changes: ChangeSet, unseen: set[str]
) -> list[Diagnostic]:
    errors = [
        error
        for result in results
        for error in new_diagnostics(result.before, result.after, before, after, changes)
        if error.severity == "error"
    ]
    taken = {(error.path, error.line) for error in errors}
    lost = lost_symbols(before, after, changes, unseen & after.code_entries.keys())
    severe = (error for error in lost if error.severity == "error")
    errors += (error for error in severe if (error.path, error.line) not in taken)
    return deduplicate(errors)


def _only_bodies_changed(before: Genome, after: Genome, changes: ChangeSet) -> bool:
    """Detect a body-only change, in the languages where any change would affect every importer."""
    return all(
        path in before.code_entries
        and path in after.code_entries
        and family_of(path).name not in _FOLLOWED_BY_NAME
        and _without_bodies(before, path) == _without_bodies(after, path)
        for path in changes.files
    )


def _without_bodies(genome: Genome, path: str) -> list[bytes]:
    data, parts, position = genome.snapshot.read(path) or b"", [], 0
    for symbol in sorted(genome.symbols(path), key=lambda symbol: symbol.start):
        if symbol.kind in CALLABLE_KINDS - {"macro"} and symbol.header[1] >= position:
            parts.append(data[position : symbol.header[1]])
            position = symbol.end
    return [*parts, data[position:]]
