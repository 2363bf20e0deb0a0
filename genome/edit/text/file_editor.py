"""Define `FileEditor`, through which every edit changes a file's text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from tree_sitter import Node

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import Source
from empryo.genome.edit.markup import fitted_to_markup
from empryo.genome.edit.text.indentation import fit, with_line_ends
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.transaction import encoded_for, spliced, spliced_range
from empryo.genome.extract.definitions import Definition
from empryo.genome.extract.extractor import extractor_of
from empryo.genome.extract.facts import Symbol
from empryo.genome.languages.syntax_table import SyntaxTable
from empryo.genome.syntax.cache import NO_FRAME, parse
from empryo.genome.syntax.nodes import TextEdit, span_of
from empryo.genome.syntax.tree import ParsedFile

ListEntry = tuple[int | None, bytes]
"""The index that an item had in its list, or `None` for a new one, and its text."""


@dataclass(frozen=True, eq=False)
class FileEditor:
    """Holds one version of a file, and the edits that are queued against it.

    `put` queues an edit, whose offsets refer to this version. `edited` and `checked` apply edits
    and return an editor of the next version. Nothing is written to disk.
    """

    syntax: ParsedFile
    edits: list[TextEdit] = field(default_factory=list, init=False)

    @property
    def source(self) -> Source:
        return self.syntax.source

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def definitions(self) -> list[Definition]:
        return extractor_of(self.syntax).definitions

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        """The symbol of each of `definitions`."""
        return extractor_of(self.syntax).outline()

    @property
    def table(self) -> SyntaxTable:
        return self.syntax.table

    def encoded(self, code: str) -> bytes:
        return encoded_for(self.source, code)

    def fit(self, code: bytes, indent: bytes) -> bytes:
        """Return `code` indented to `indent` in this file's style, with "\\n" line ends."""
        syntax = self.syntax
        return fit(code, syntax, indent, syntax.family.frames.get(syntax.root.type, NO_FRAME))

    def importing(self, reference: str) -> tuple[Self, str]:
        """Return the file and how it writes `reference`. `ImportFile` can import it if need be."""
        return self, reference

    def read(self, start: int, end: int) -> bytes:
        """Return a range of the file, with the queued edits applied."""
        edits = (edit for edit in self.edits if edit[1] > start)
        return spliced_range(self.source.data, start, end, edits)

    def put(self, start: int, end: int, text: bytes) -> None:
        """Queue an edit. It replaces those queued within its range, so inner ones come first."""
        self.edits[:] = [e for e in self.edits if start == end or e[1] <= start or end <= e[0]]
        self.edits.append((start, end, text))

    def put_lines(self, start: int, end: int, text: bytes) -> None:
        """Like `put`, but give `text` the file's line endings."""
        self.put(start, end, with_line_ends(text, self.source))

    def delete(self, start: int, end: int) -> None:
        """Queue a deletion. Unlike other edits it may overlap another, as on a blank line."""
        overlapping = [e for e in self.edits if not e[2] and e[0] < end and start < e[1]]
        bounds = [start, end, *(offset for edit in overlapping for offset in edit[:2])]
        self.put(min(bounds), max(bounds), b"")

    def relist(self, node: Node, items: Sequence[ListEntry]) -> None:
        """Queue the edit that makes a list of parameters or arguments hold `items`."""
        if node.type in ("identifier", "generator_expression"):
            # `a => b` and `f(x for x in y)` have no brackets of their own.
            text = b", ".join(text for _, text in items)
            is_alone = len(items) == 1 and (text.startswith(b"(") or text.isalnum())
            return self.put(*node.byte_range, text if is_alone else b"(%s)" % text)
        # Go's `a, b int` is two items.
        shares = self.table.shared_types and node.type == "parameter_list"
        nodes = [n for child in node.children for n in (shares and child.children) or [child]]
        listed = SeparatedList.among(self.source, nodes)
        texts = [(*span_of(listed.items[at].nodes), text) for at, text in items if at is not None]
        return self.put(*listed.arranged([text if at is None else at for at, text in items], texts))

    def edited(self, edits: Iterable[TextEdit]) -> Self:
        """Return an editor of the text with the queued edits and `edits` applied."""
        data = spliced(self.source.data, fitted_to_markup(self.source, [*self.edits, *edits]))
        return replace(self, syntax=parse(Source(self.path, data)))

    def checked(self, edits: Sequence[TextEdit], keeping: Iterable[Node]) -> Self:
        """Like `edited`, but refuse a new syntax error, or a change to how `keeping` parses."""
        new = self.edited(edits)
        if new.syntax.root.has_error and new._error_count() > self._error_count():
            line = new.source.line_of(min(start for start, _, _ in edits))
            raise BadInput(
                "bad_code",
                f"{self.path} would no longer parse, from line {line} on. Check the code, "
                "and that it is valid there; replace_text makes no such check.",
            )
        for node in keeping:
            if not (node.is_extra or parses_the_same(self.syntax, new.syntax, node, edits)):
                raise self.runs_into(node)
        return new

    def runs_into(self, node: Node) -> BadInput:
        """Return the error for new code that would swallow or continue `node`."""
        return BadInput(
            "bad_code",
            f"That would run into the code at line {self.source.line_of(node.start_byte)} of "
            f"{self.path}. Close each block and end each statement, or use replace_text.",
        )

    def _error_count(self) -> int:
        """Count the syntax errors, with the final line ending that some grammars need."""
        data = self.source.data
        ended = data if data.endswith((b"\n", b"\r")) else data + b"\n"
        return len(parse(Source(self.path, ended)).errors())


def parses_the_same(
    old: ParsedFile, new: ParsedFile, node: Node, edits: Sequence[TextEdit]
) -> bool:
    """Return whether a node that the edits leave alone is still there, with the same extent."""
    span = span_after(*_span(old, node), edits)
    if node.has_error or span is None:
        return True
    same: Node | None = new.node_at(*span)
    while same and same.type != node.type:
        same = same.parent
    return same is not None and _span(new, same) == span


def span_after(start: int, end: int, edits: Sequence[TextEdit]) -> tuple[int, int] | None:
    """Return where a range is after the edits, or `None` if they change it."""
    if any(start < b and a < end for a, b, _ in edits):
        return None
    shift = sum(len(text) - (b - a) for a, b, text in edits if b <= start)
    return start + shift, end + shift


def _span(syntax: ParsedFile, node: Node) -> tuple[int, int]:
    """Return a node's range up to its last token, since grammars differ on space and comments."""
    last = node
    while parts := [c for c in last.children if not c.is_extra and c.end_byte > c.start_byte]:
        last = parts[-1]
    return node.start_byte, min(syntax.end(last), syntax.end(node))
