"""The figures of `evidence.py` as an SVG of bar charts, each to a linear scale from zero."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

from speed import CHANGED_USERS, COLD, FIRST_USERS

_WIDTH, _HEIGHT, _COLUMNS = 440, 165, 2
_LABEL, _BAR, _ROW = 150, 205, 25
_OURS, _OTHERS = "#0969da", "#9aa4af"


@dataclass(frozen=True)
class Panel:
    title: str
    note: str
    style: str
    """The format of a value."""
    bars: dict[str, float]


def _panels(figures: dict[str, Any]) -> Iterator[Panel]:
    rows = figures["speed"]["rows"]
    for title, row, key, style in (
        ("Cold index of Django", COLD, "seconds", "{:.1f} s"),
        ("Its peak memory", COLD, "megabytes", "{:,.0f} MB"),
        ("A function's users, with no index yet", FIRST_USERS, "seconds", "{:.1f} s"),
        ("A function's users, after one change", CHANGED_USERS, "seconds", "{:.1f} s"),
    ):
        bars = {tool + " (stopped)" * (not c["finished"]): c[key] for tool, c in rows[row].items()}
        yield Panel(title, "Less is better", style, bars)
    for view, note in (("top 5", "Among all files"), ("top 5, tests struck", "Without the tests")):
        found = figures["finding"]["figures"][view]["all"]
        yield Panel(
            "A bug's file is in the top 5",
            f"{note}, for {found['fixes']} fixes; more is better",
            "{:.0f}%",
            {"Empryo": found["empryo"], "BM25": found["bm25"], "aider": found["aider"]},
        )
    names = {"empryo": "Empryo", "serena": "Serena", "grep_and_read": "grep, whole files"}
    names["grep_and_lines"] = "grep, one function"
    for counted, note in (("all", "With every tool's schema"), ("none", "Answers alone")):
        ways = figures["tokens"]["figures"][counted]
        bars = {name: ways[way]["mean_tokens"] for way, name in names.items()}
        yield Panel("Tokens to find, see and rename", f"{note}; fewer is better", "{:,.0f}", bars)
    safety = figures["safety"]["by_kind"]["all"]
    yield Panel(
        "Broken trees left in flask",
        f"Of {safety['edits']} edits; fewer is better",
        "{}",
        {"Empryo": safety["empryo"]["broken"], "Serena": safety["serena"]["broken"]},
    )


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(text)}</text>'


def _drawn(panel: Panel, left: int, top: int) -> Iterator[str]:
    yield _text(left, top + 28, panel.title, ' font-size="15" font-weight="bold"')
    yield _text(left, top + 46, panel.note, ' fill="#59636e"')
    longest = max(panel.bars.values()) or 1
    for index, (name, value) in enumerate(panel.bars.items()):
        x, y, length = left + _LABEL, top + 58 + index * _ROW, max(_BAR * value / longest, 1)
        colour = _OURS if name.startswith("Empryo") else _OTHERS
        yield _text(x - 8, y + 13, name, ' text-anchor="end"')
        yield f'<rect x="{x}" y="{y}" width="{length:.0f}" height="18" fill="{colour}"/>'
        yield _text(x + length + 6, y + 13, panel.style.format(value))


def chart(figures: dict[str, Any]) -> str:
    panels = list(_panels(figures))
    width, height = _WIDTH * _COLUMNS + 20, _HEIGHT * -(-len(panels) // _COLUMNS)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for index, panel in enumerate(panels):
        row, column = divmod(index, _COLUMNS)
        lines += _drawn(panel, 20 + column * _WIDTH, row * _HEIGHT)
    return "\n".join([*lines, "</svg>\n"])
