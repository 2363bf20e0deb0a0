"""Finds edits in code that is only checked for some platforms, versions or features.

In C and Rust, canaries are planted under the edit's own conditions. Python's checkers mark the code
that they skip as unreachable.
"""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from empryo.genome.base.diff import hunks
from empryo.genome.base.source import Source, decode
from empryo.genome.gate.soft.as_run import STATIC_CONDITION
from empryo.genome.languages import language_named
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.tree import ParsedFile
from empryo.lsp_clients.protocol.raw_diagnostic import RawDiagnostic

_DIRECTIVE = re.compile(rb"\s*#\s*(if|ifdef|ifndef|elif|elifdef|elifndef|else|endif)\b")
_CFG = re.compile(r"#!?\[\s*cfg\s*\((.*)\)\s*\]", re.DOTALL)
_UNREACHABLE = re.compile(r"Code is (\w+ )?unreachable|Code is not analyzed")


def _edited_lines(before: bytes, after: bytes) -> set[int]:
    """Return the lines of `after`, from 0, that are new."""
    changed = hunks(before.splitlines(), after.splitlines())
    return {line for hunk in changed for line in range(hunk.new_start, hunk.new_end)}


def c_branches(before: bytes, after: bytes) -> dict[int, int]:
    """Return the first line of each `#if` branch that holds an edit, with that edit's line."""
    edited, lines = _edited_lines(before, after), after.splitlines()
    branches: dict[int, int] = {}
    starts: list[int] = []
    for number, line in enumerate(lines):
        if directive := _DIRECTIVE.match(line):
            if not directive[1].startswith(b"if"):
                del starts[-1:]
            if directive[1] != b"endif":
                ends = (n for n in range(number, len(lines)) if not lines[n].endswith(b"\\"))
                starts.append(next(ends, number) + 1)
        elif starts and number in edited and line.strip():
            branches.setdefault(starts[-1], number)
    return branches


def rust_conditions(before: bytes, after: bytes) -> dict[str, int]:
    """Return each `cfg` predicate that governs an edit, with that edit's line."""
    if b"cfg" not in after:
        return {}
    source = Source("", after)
    file = parse(source, language_named("rust"))
    predicates: dict[str, int] = {}
    for line in sorted(_edited_lines(before, after)):
        text = source.line(line + 1)
        start = source.line_starts[line] + len(text) - len(text.lstrip())
        if text.strip() and (conditions := sorted(set(_conditions(file, start)))):
            predicates.setdefault(f"all({', '.join(conditions)})", line)
    return predicates


def _conditions(file: ParsedFile, offset: int) -> Iterator[str]:
    node = file.root.descendant_for_byte_range(offset, offset)
    while node:
        inner = node.named_children if node.type == "match_arm" else []
        attributes = [child for child in inner if child.type == "attribute_item"]
        earlier = node.prev_named_sibling
        while earlier and (earlier.type == "attribute_item" or earlier.is_extra):
            attributes.append(earlier)
            earlier = earlier.prev_named_sibling
        for attribute in attributes:
            if match := _CFG.fullmatch(decode(attribute.text or b"")):
                yield " ".join(match[1].split())
        node = node.parent


def skipped_edit(before: bytes, after: bytes, items: Sequence[RawDiagnostic]) -> int | None:
    """Return the first changed line of Python, from 1, that could run but is not checked."""
    regions = [item for item in items if _UNREACHABLE.match(item.message)]
    if not regions or before == after:
        return None
    lines = after.splitlines()
    changed = _edited_lines(before, after)
    root = parse(Source("", b"\n".join(lines)), language_named("python")).root
    for region in regions:
        if touched := changed & set(range(region.line, region.end_line + 1)):
            line = lines[region.line]
            point = region.line, len(line) - len(line.lstrip())
            guards = _guards(root.descendant_for_point_range(point, point))
            # Code that only the types rule out, such as a defensive `raise`, does not count.
            if any(STATIC_CONDITION.search(guard.text or b"") for guard in guards):
                return min(touched) + 1
    return None


def _guards(node: Node | None) -> Iterator[Node]:
    """Yield the conditions of the statements around a node, and of those just before them."""
    while node:
        earlier = node.prev_named_sibling
        while earlier and earlier.type == "comment":
            earlier = earlier.prev_named_sibling
        for statement in filter(None, (node, earlier)):
            if condition := statement.child_by_field_name("condition"):
                yield condition
            elif statement.type == "assert_statement":
                yield statement
        node = node.parent
