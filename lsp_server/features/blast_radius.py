"""Renders a blast radius as Markdown. Names from the repository stay text, whatever they hold."""

import re
from collections.abc import Callable, Iterable, Sequence

from empryo.genome.base.plurals import counted
from empryo.genome.extract.facts import Symbol
from empryo.genome.index.genome import Reference
from empryo.genome.query.impact import Impact

_SUMMARY_ITEMS = 5


def summary(symbol: Symbol, radius: Impact, *, markdown: bool = True) -> str:
    """Return the short form, which a hover shows."""
    quote, bold = (_code, "**") if markdown else (_one_line, "")
    at_least = "" if radius.complete else "at least "
    files = counted(len(radius.files), "file")
    extent = f"reaches {at_least}{files}" if radius.files else "no use found"
    blocks = [f"{quote(symbol.qualified)} · {bold}blast radius: {radius.label}{bold} · {extent}"]

    def abridged(names: Sequence[str]) -> list[str]:
        more = len(names) - _SUMMARY_ITEMS
        return [*map(quote, names[:_SUMMARY_ITEMS]), *([f"and {more} more"] if more > 0 else ())]

    if radius.direct:
        blocks.append(_section(f"Direct users ({len(radius.direct)}):", abridged(radius.direct)))
    blocks += (f"Used from outside the code: {quote(reason)}" for reason in radius.outside)
    if tests := [str(test.case) for test in radius.test_cases]:
        blocks.append(_section(f"Tests that reach it ({at_least}{len(tests)}):", abridged(tests)))
    elif radius.files and radius.complete:
        blocks.append("No test is known to reach it.")
    if cochanges := _cochanges(radius, quote):
        blocks.append(_section("Files that change with it:", cochanges[:_SUMMARY_ITEMS]))
    return "\n\n".join(blocks)


def report(symbol: Symbol, radius: Impact, references: Sequence[Reference]) -> str:
    """Return the long form, with each use as `path:line` so that an editor can jump to it."""
    uses = [
        f"{_code(f'{use.path}:{use.line}')} {use.kind}"
        + (f" in {_code(use.owner.rpartition('::')[2])}" if use.owner else "")
        + (" (likely)" if use.certainty == "likely" else "")
        for use in references
    ]
    sections = (
        ("Uses", uses),
        ("Files it can reach, nearest first", [*map(_code, radius.files)]),
        ("Tests that reach it", [_code(test.describe()) for test in radius.test_cases]),
        ("Files that change with it", _cochanges(radius, _code)),
    )
    blocks = [
        f"# {_code(symbol.qualified)} · blast radius: {radius.label}",
        f"Defined at {_code(f'{symbol.path}:{symbol.line}')}.",
        *(_section(f"## {name} ({len(items)})", items) for name, items in sections),
    ]
    return "\n\n".join(blocks) + "\n"


def _cochanges(radius: Impact, quote: Callable[[str], str]) -> list[str]:
    return [f"{quote(file.path)} ({counted(file.commits, 'commit')})" for file in radius.cochange]


def _section(heading: str, items: Iterable[str]) -> str:
    return "\n".join([heading, *(f"- {item}" for item in items)])


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{_one_line(text)}{padding}{fence}"
