"""A symbol as it stands in its file's tree, for the operations that change it."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from empryo.genome.edit.layout import NO_FRAME, Frame, fit, indent_at, parse_fragment
from empryo.genome.errors import BadInput
from empryo.genome.extract.definitions import Definition
from empryo.genome.extract.reader import Reader
from empryo.genome.facts import Symbol
from empryo.genome.languages import language_of
from empryo.genome.source import Source
from empryo.genome.syntax import Syntax

_TRAILING_COMMENT = re.compile(rb"[ \t]*;?[ \t]*(#.*|//.*|/\*(?:(?!\*/).)*\*/[ \t]*)?")


@dataclass(frozen=True)
class Place:
    symbol: Symbol
    syntax: Syntax
    definition: Definition
    siblings: list[Definition]
    """The definitions in the same scope, itself included."""

    @classmethod
    def of(cls, symbol: Symbol, source: Source) -> "Place":
        language = language_of(source.path)
        assert language
        syntax = Syntax(source, language)
        definitions = Reader(syntax).definitions
        for each in definitions:
            if (each.qualified, each.start, each.end) == (
                symbol.qualified,
                symbol.start,
                symbol.end,
            ):
                peers = [d for d in definitions if d.scope is each.scope and not d.implicit]
                return cls(symbol, syntax, each, peers)
        raise BadInput("changed_on_disk", f"{source.path} changed while it was read. Try again.")

    @property
    def source(self) -> Source:
        return self.syntax.source

    @property
    def indent(self) -> bytes:
        return indent_at(self.source, self.definition.start)

    @property
    def is_grouped(self) -> bool:
        """One of several in `const a = 1, b = 2`."""
        return self.definition.statement.type == "variable_declarator"

    def statement(self) -> Node:
        """The whole statement or member that holds the definition."""
        node = self.definition.statement
        while node.parent and node.parent.type in self.syntax.family.wrappers:
            node = node.parent
        if (
            self.definition.implicit
            or not node.parent
            or node.parent.type not in self.syntax.family.frames
        ):
            raise self.unsupported("is declared inside another statement")
        return node

    def container(self) -> Node:
        parent = self.statement().parent
        assert parent
        return parent

    def require_own_statement(self) -> None:
        self.statement()
        chained = any(child.type == "assignment" for child in self.definition.node.named_children)
        if "shared" in self.definition.match or chained:
            raise self.unsupported("shares its statement with other names")

    @property
    def frame(self) -> Frame:
        return self.syntax.family.frames.get(self.container().type, NO_FRAME)

    def fitted(self, code: bytes) -> bytes:
        """`code` as a sibling, with "\\n" line ends."""
        return fit(code, self.syntax, self.indent, self.frame)

    def definitions_in(self, code: bytes) -> tuple[list[Definition], int]:
        """The outermost definitions of a sibling's code, and what to take off their offsets."""
        found = Reader(parse_fragment(code, self.syntax.language, self.frame)).definitions
        depth = 1 if self.frame[0] else 0
        return [each for each in found if each.qualified.count(".") == depth], len(self.frame[0])

    def split_comment(self, code: bytes) -> tuple[bytes, bytes]:
        """A sibling's code, and the comments that end it with the space before them."""
        fragment, shift = parse_fragment(code, self.syntax.language, self.frame), len(self.frame[0])
        starts = {
            fragment.end(node) - shift: node.start_byte - shift
            for node in (match["comment"][0] for match in fragment.matches("comment"))
        }
        end = len(code)
        while end in starts and code[: starts[end]].strip():
            end = len(code[: starts[end]].rstrip())
        return code[:end], code[end:]

    def end_of_line(self, offset: int) -> int | None:
        """Where the line ends, if at most a comment follows `offset` on it."""
        end = self.source.line_end(offset)
        return end if _TRAILING_COMMENT.fullmatch(self.source.data, offset, end) else None

    def unsupported(self, why: str) -> BadInput:
        return BadInput("not_applicable", f"{self.symbol.target} {why}. Use replace_text.")
