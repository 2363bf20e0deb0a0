"""Replace a pattern's matches by a template, here `len($A) == 0` by `not $A`.

if len(items) == 0:    ->    if not items:
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from empryo.genome.base.source import LINE_END, Source, encode
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.indentation import fit, reindented
from empryo.genome.edit.text.precedence import parenthesized, with_guard
from empryo.genome.edit.text.separated_list import Entry, SeparatedList
from empryo.genome.edit.text.statement_list import remove_statement
from empryo.genome.edit.text.style import indent_at, indent_of, starts_line
from empryo.genome.edit.transaction import encoded_for
from empryo.genome.languages import SCRIPTS
from empryo.genome.query.patterns import METAVARIABLE, Match
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import BLOCKS, Span, TextEdit, parts, walk, within

_HOLE = re.compile(encode(METAVARIABLE.pattern))
_ARGUMENTS = ("argument_list", "arguments", "value_arguments")


def rewritten(matches: Sequence[Match], template: str) -> list[TextEdit]:
    """Return the edits for one file's matches. A match inside a capture is rewritten there."""
    file = parse(matches[0].source)
    editor, text = FileEditor(file), encoded_for(file.source, template)
    doomed = {(match.start, match.end) for match in matches}
    for match in sorted(matches, key=lambda match: match.end - match.start):
        node = file.node_at(match.start, match.end)
        is_script = file.language.name in SCRIPTS
        if text.strip():
            new = _filled(editor, match, text)
            is_node = is_script and node.byte_range == (match.start, match.end)
            new = with_guard(file, node, parenthesized(file, node, new)) if is_node else new
            editor.put_lines(match.start, match.end, new)
            continue
        while node.parent and node.parent.type == "expression_statement":
            node = node.parent
        if node.parent and (node.parent.type in BLOCKS or node.type == "expression_statement"):
            peers = parts(node.parent)
            is_only = node == peers[-1] and all(node.byte_range in doomed for node in peers)
            remove_statement(editor, node, is_only=is_only)
        else:
            editor.put(match.start, match.end, b"")
    return editor.edits


def _filled(editor: FileEditor, match: Match, template: bytes) -> bytes:
    """Return the template with the match's captures. A list that spans lines keeps its layout."""
    file = editor.syntax
    indent = indent_at(file.source, match.start)
    template = fit(template, file, indent).removeprefix(indent)
    filler = _Filler(editor, match, template)
    lists = product(filler.broken_lists(), filler.template_lists())
    old, new = max(lists, key=lambda pair: filler.shared(*pair), default=(None, None))
    if not (old and new and filler.shared(old, new)):
        return filler.text((0, len(template)), indent)
    entries: list[Entry] = []
    for item in new.items:
        kept = filler.whole_items(old, (item.start, item.end))
        if kept is None or set(kept) & set(entries):
            kept = [filler.text((item.start, item.end), old.indent)]
        entries += filter(lambda entry: entry != b"", kept)
    before, after = (
        filler.text((0, new.start), indent),
        filler.text((new.end, len(template)), indent),
    )
    return before + LINE_END.sub(b"\n", old.arranged(entries, editor.edits)[2]) + after


class _Filler:
    """Fills the holes of a template from one match."""

    def __init__(self, editor: FileEditor, match: Match, template: bytes) -> None:
        self._editor, self._match, self._template = editor, match, template
        self._shape = parse(Source(editor.path, template.replace(b"$", b"_")))

    def text(self, span: Span, indent: bytes) -> bytes:
        """Return a range of the template, filled in, for a line with this indentation."""
        editor, file, template = self._editor, self._editor.syntax, self._template[: span[1]]
        text, position = b"", span[0]
        for hole in _HOLE.finditer(template, position):
            capture = self._match.captures.get(hole[2].decode())
            if capture is None:
                continue
            text, position = text + template[position : hole.start()], hole.end()
            value = LINE_END.sub(b"\n", editor.read(capture.start, capture.end))
            here = indent_of((indent + text).rpartition(b"\n")[2])
            value = reindented(file, value, indent_at(file.source, capture.start), here)
            site = self._shape.node_at(*hole.span())
            if hole[1] == b"$" and site.type == "identifier" and file.language.name in SCRIPTS:
                value = parenthesized(self._shape, site, value)
            # A list may be empty, or bring a comma of its own.
            comma = re.compile(rb",[ \t]*").match(template, position)
            if comma and not value:
                position = comma.end()
            elif not value:
                text = re.sub(rb",\s*\Z", b"", text)
            elif comma:
                value = value.removesuffix(b",")
            ends_line = template.startswith(b"\n", position) or position == len(self._template)
            text += value + (b"\n" + here) * (capture.ends_in_comment and not ends_line)
        return text + template[position:]

    def broken_lists(self) -> Iterator[SeparatedList]:
        """Yield the argument lists that the pattern spells out, and whose items start lines."""
        file, match = self._editor.syntax, self._match
        for node in walk(file.node_at(match.start, match.end)):
            is_captured = any(within(node, capture[:2]) for capture in match.captures.values())
            if (
                node.type in _ARGUMENTS
                and within(node, (match.start, match.end))
                and not is_captured
            ):
                listed = SeparatedList.of(file.source, node)
                if any(starts_line(file.source, item.start) for item in listed.items):
                    yield listed

    def template_lists(self) -> Iterator[SeparatedList]:
        """Yield the template's argument lists, unless they have a layout of their own."""
        for node in walk(self._shape.root):
            if node.type in _ARGUMENTS and node.start_point.row == node.end_point.row:
                yield SeparatedList.of(self._shape.source, node)

    def shared(self, old: SeparatedList, new: SeparatedList) -> float:
        """Return how well the template's list takes the place of `old`, by the captures in it."""
        score = 0.0
        for item in new.items:
            holes = _HOLE.finditer(self._template, item.start, item.end)
            for capture in filter(None, (self._match.captures.get(h[2].decode()) for h in holes)):
                if old.start <= capture.start < capture.end <= old.end:
                    is_nested = any(n.type in _ARGUMENTS for n in walk(item.nodes[-1]))
                    score += 0.9 if is_nested else 1
        return score

    def whole_items(self, old: SeparatedList, span: Span) -> list[Entry] | None:
        """Return the items of `old` that a range of the template stands for, if it is one hole."""
        hole = _HOLE.fullmatch(self._template, *span)
        capture = hole and self._match.captures.get(hole[2].decode())
        items = enumerate(old.items if capture else ())
        return [
            at for at, i in items if capture and capture.start <= i.start and i.end <= capture.end
        ] or None
