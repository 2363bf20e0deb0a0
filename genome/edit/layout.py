"""Fit code to a file: its indentation, and its line endings."""

import ast
import re
import warnings
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from tree_sitter import Node

from empryo.genome.languages import Family, Language
from empryo.genome.source import LINE_END, Source
from empryo.genome.syntax import Syntax

Frame = tuple[bytes, bytes]
NO_FRAME: Frame = (b"", b"")

_STRINGS = ("string", "template_string", "template_literal_type")
_OPENERS, _CLOSERS = (b"{", b"(", b"["), (b"}", b")", b"]")


def margin(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def indent_at(source: Source, offset: int) -> bytes:
    return margin(source.line(source.line_of(offset)))


def starts_line(source: Source, offset: int) -> bool:
    return not source.data[source.line_start(offset) : offset].strip()


def indent_unit(syntax: Syntax) -> bytes:
    """One level of indentation, as this file writes it."""
    steps = Counter(_steps(LINE_END.split(syntax.source.data), syntax.family))
    return steps.most_common(1)[0][0] if steps else syntax.family.indent.encode()


def docstring(block: Node) -> Node | None:
    first = next((child for child in block.named_children if child.type != "comment"), None)
    return first if first and first.type in ("string", "concatenated_string") else None


def parse_fragment(code: bytes, language: Language, frame: Frame = NO_FRAME) -> Syntax:
    return Syntax(Source("", frame[0] + code + frame[1]), replace(language, mask=None))


def fit(code: bytes, syntax: Syntax, indent: bytes, frame: Frame = NO_FRAME) -> bytes:
    """`code` at `indent`, with "\\n" line ends. The inside of a string is never changed."""
    code = LINE_END.sub(b"\n", code.removeprefix(BOM_UTF8))
    code = re.sub(rb"\A(?:[ \t]*\n)+", b"", code).rstrip()
    lines = code.split(b"\n")
    fragment = parse_fragment(code, syntax.language, frame)
    in_string, in_docstring = _string_lines(fragment, frame)
    free = [n for n in range(len(lines)) if n not in in_string and n not in in_docstring]
    unit = indent_unit(syntax)
    lost = _lost_margin([lines[n] for n in free], fragment, frame, indent, unit)
    lines[0] = lost + lines[0]
    statements = [lines[n] for n in free if _is_code(lines[n], syntax.family)]
    base = margin(statements[0] if statements else lines[0])
    steps = set(_steps(statements, syntax.family))
    # Only an even indentation can be rescaled without changing what belongs to which block.
    step = steps.pop() if len(steps) == 1 else unit
    openers = (line for line in statements if _opens_block(line, syntax.family))
    if any((len(margin(line)) - len(base)) % len(step) for line in openers):
        step = unit
    if base == indent and step == unit:
        return b"\n".join(lines)

    def moved(line: bytes) -> bytes:
        if not line.strip():
            return b""
        extra = margin(line)[len(base) :]
        levels = re.match(b"(?:%s)*" % step, extra)
        depth = levels.end() if levels else 0
        return indent + unit * (depth // len(step)) + extra[depth:] + line.lstrip(b" \t")

    fitted = list(lines)
    for number in free:
        fitted[number] = moved(lines[number])
    for number, opener in in_docstring.items():
        if lines[number].strip():
            text = lines[number].removeprefix(margin(lines[opener]))
            fitted[number] = margin(fitted[opener]) + text
    return b"\n".join(fitted)


def with_line_ends(code: bytes, source: Source) -> bytes:
    return LINE_END.sub(source.newline, code)


def _is_code(line: bytes, family: Family) -> bool:
    marks = (b"//", b"/*", b"* ", b"*/") if family.braces else b"#"
    return bool(line.strip()) and not line.lstrip().startswith(marks)


def _opens_block(line: bytes, family: Family) -> bool:
    return bool(re.search(rb"\{\s*(//.*)?$" if family.braces else rb":\s*(#.*)?$", line))


def _steps(lines: list[bytes], family: Family) -> Iterator[bytes]:
    """By how much each block is indented from the line that opens it."""
    for line, following in pairwise(line for line in lines if _is_code(line, family)):
        outer, inner = margin(line), margin(following)
        if _opens_block(line, family) and inner.startswith(outer) and inner != outer:
            yield inner[len(outer) :]


def _lost_margin(
    lines: list[bytes], fragment: Syntax, frame: Frame, indent: bytes, unit: bytes
) -> bytes:
    """Code copied from its first character on lacks the margin that its other lines still have."""
    rest, family = [line for line in lines[1:] if line.strip()], fragment.family
    if margin(lines[0]) or not rest or not (least := min(map(margin, rest), key=len)):
        return b""
    outermost = next(line for line in rest if margin(line) == least).lstrip()
    if lines[0].rstrip().endswith(_OPENERS) and outermost.startswith(_CLOSERS):
        return least
    if not family.braces and _misindented(fragment.source.data):
        return least
    holder = fragment.root
    if frame[0]:
        holder = holder.descendant_for_byte_range(len(frame[0]) - 2, len(frame[0])) or holder
    # A second statement, or the one under a comment, would start where the first does.
    later = (each.start_byte for each in holder.named_children[1:])
    if any(
        starts_line(fragment.source, at) and indent_at(fragment.source, at) == least for at in later
    ):
        return least
    steps = list(_steps(lines, family))
    fits_already = len(steps) > 1 and steps[0] == indent + unit and set(steps[1:]) == {unit}
    return indent if fits_already and not family.braces and least.startswith(indent) else b""


def _misindented(code: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return isinstance(error, IndentationError)
    return False


def _string_lines(fragment: Syntax, frame: Frame) -> tuple[set[int], dict[int, int]]:
    """Lines that begin inside a string; and those of docstrings and comments, each with its first.

    A docstring's margin is layout, so it moves with the code, unless its text stands left of it.
    """
    source, skipped = fragment.source, frame[0].count(b"\n") + 1
    in_string: set[int] = set()
    in_docstring: dict[int, int] = {}
    pending = [fragment.root]
    while pending:
        node = pending.pop()
        first, last = source.line_of(node.start_byte), source.line_of(node.end_byte - 1)
        if first >= last:
            continue
        inside = range(first + 1, last + 1)
        if node.type == "comment":
            in_docstring.update((n - skipped, first - skipped) for n in inside)
        if node.type not in _STRINGS:
            pending += node.named_children
            continue
        edge = margin(source.line(first))
        aligned = all(source.line(n).startswith(edge) or not source.line(n).strip() for n in inside)
        holder = node.parent
        if aligned and holder and holder.type in ("block", "module") and docstring(holder) == node:
            in_docstring.update((n - skipped, first - skipped) for n in inside)
        else:
            in_string.update(n - skipped for n in inside)
    return in_string, in_docstring
