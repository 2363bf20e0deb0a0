"""Define `ParsedFile`: a file's syntax tree, with the matches of its language's queries."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property, wraps
from importlib.resources import files
from itertools import filterfalse
from typing import Any, TypeVar, cast

import tree_sitter
import tree_sitter_language_pack
from tree_sitter import Node, Tree

from empryo.genome.base.errors import BadInput
from empryo.genome.base.limits import has_too_many_indents
from empryo.genome.base.source import Source, decode
from empryo.genome.languages.markup.model import Markup
from empryo.genome.languages.profile import Language
from empryo.genome.languages.syntax_table import SyntaxTable, dialect_of, syntax_tables
from empryo.genome.syntax.nodes import NodeNavigator

Match = dict[str, list[Node]]
T = TypeVar("T")

_MAX_DEPTH = 6500
_MAX_EFFORT = 100_000_000
"""The limit on the summed depths of all nodes: about two seconds. Real code stays under a tenth."""
_SMALL_TREE = 1000
_SLOTS = frozenset({"name", "receiver", "callee", "value", "body", "parameters", "module"})
_QUOTED = re.compile(r"""["'`]|<.*\w.*>$""")
_BLANK_REST = re.compile(rb"[^\S\r\n]*(?:[\r\n]|\Z)")
_LONE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")


@cache
def _grammar(name: str) -> tree_sitter.Language:
    return tree_sitter_language_pack.get_language(name)  # type: ignore[arg-type]


@cache
def _query(grammar: str, names: tuple[str, ...]) -> tree_sitter.Query:
    folder = files("empryo.genome.languages") / "queries"
    text = "\n".join((folder / f"{name}.scm").read_text("utf-8") for name in names)
    return tree_sitter.Query(_grammar(grammar), text)


class _Decoder:
    def __init__(self, data: bytes) -> None:
        self._data = data

    def __getitem__(self, span: slice) -> str:
        return self._data[span].decode("utf-8", "surrogateescape")


class ParsedFile:
    """Holds one text of one file. It is parsed on first use and never changes, so threads share it.

    Get one from `cache.parse`.
    """

    def __init__(
        self, source: Source, language: Language, twin: "ParsedFile | None" = None
    ) -> None:
        """Take a text. `twin` has the same text under another path, and lends its tree."""
        self.source = source
        self.language = language = language.dialect(source.data) or language
        self.family = language.family
        self.chars = decode(source.data) if source.data.isascii() else _Decoder(source.data)
        """The file's text, to be sliced by byte offsets."""
        self.navigator = NodeNavigator()
        self._twin = twin
        self._derived: dict[object, Any] = {}

    def derived(self, key: object, compute: Callable[[], T]) -> T:
        """Return the value stored under `key`, computing it first if there is none.

        Threads that race may each compute it, but all get the same value.
        """
        if key not in self._derived:
            self._derived.setdefault(key, compute())
        return cast(T, self._derived[key])

    @cached_property
    def dialect(self) -> str:
        """The name of its language, where a component counts as the language of its script."""
        return dialect_of(self.language, self.source.data)

    @cached_property
    def table(self) -> SyntaxTable:
        return syntax_tables().get(self.dialect) or SyntaxTable()

    @cached_property
    def masked(self) -> bytes:
        """The file with what its language hides from the grammar blanked out."""
        # The grammars end lines at "\n" only. The swap keeps every offset.
        data = _LONE_CARRIAGE_RETURN.sub(b"\n", self.source.data)
        return self.language.mask(data) if self.language.mask else data

    @cached_property
    def root(self) -> Node:
        return self._tree().root_node

    @cached_property
    def markup(self) -> Markup:
        """The code in a component's markup. It is not under `root`, but queries find it."""
        return self.language.markup(self.source.data)

    @cached_property
    def _markup_roots(self) -> list[Node]:
        grammar = _grammar((self.language.markup_language or self.language).grammar)
        return [tree_sitter.Parser(grammar).parse(text).root_node for text in self.markup.layers()]

    @property
    def has_unread_markup(self) -> bool:
        """Whether the markup may hold uses that were not found."""
        return self.markup.is_unread or any(root.has_error for root in self._markup_roots)

    def _root_at(self, start: int, end: int) -> Node:
        placed = self.markup.holding(start, end) if self.markup.fragments else None
        return self._markup_roots[placed[1]] if placed else self.root

    def _tree(self) -> tree_sitter.Tree:
        # A copy shares its memory with the original, but their nodes compare unequal.
        twin = self._twin
        return self.derived("tree", lambda: twin._tree().copy() if twin else self._parse())

    def _parse(self) -> tree_sitter.Tree:
        data = b"" if has_too_many_indents(self.masked) else self.masked
        parser = tree_sitter.Parser(_grammar(self.language.grammar))
        tree = parser.parse(data)
        if tree.root_node.has_error and (repaired := self.family.repair(data)) != data:
            return min(tree, parser.parse(repaired), key=_damage)
        return tree

    def is_too_deep(self) -> bool:
        """Return whether queries would take too long on deep nesting, or on a very wide error."""
        level, effort = [self.root, *self._markup_roots], 0
        if all(root.descendant_count <= _MAX_DEPTH for root in level):
            return False
        for left in range(_MAX_DEPTH, 0, -1):
            # Brackets that never close are side by side in one error.
            effort += sum(
                node.descendant_count + (node.child_count**2 // 10 if node.is_error else 0)
                for node in level
            )
            if effort > _MAX_EFFORT:
                break
            large = min(left, _SMALL_TREE)
            level = [
                child for node in level for child in node.children if child.descendant_count > large
            ]
            if not level:
                return False
        return True

    @cached_property
    def _by_pattern(self) -> list[list[Match]]:
        in_markup = self.language.markup_language or self.language
        return _matches(self.language, [self.root]) + _matches(in_markup, self._markup_roots)

    @cached_property
    def _by_capture(self) -> dict[str, list[Match]]:
        by_capture: dict[str, list[Match]] = defaultdict(list)
        for matches in self._by_pattern:
            for capture in filterfalse(_SLOTS.__contains__, matches[0]):
                by_capture[capture] += matches
        return by_capture

    def matches(self, role: str) -> list[Match]:
        """Return the matches of every pattern that captures `@role`, which must not be optional."""
        return self._by_capture.get(role, [])

    def variants(self, role: str) -> list[tuple[str, Node, Match]]:
        """Return the variant, the node and the match of each `@role.variant` capture."""
        prefix = f"{role}."
        return [
            (variant, match[capture][0], match)
            for matches in self._by_pattern
            for capture in matches[0]
            if capture.startswith(prefix)
            for variant in [capture.removeprefix(prefix)]
            for match in matches
        ]

    def text(self, node: Node) -> str:
        return self.chars[node.start_byte : node.end_byte]

    def bytes_of(self, node: Node) -> bytes:
        return self.source.data[node.start_byte : node.end_byte]

    def node_at(self, start: int, end: int) -> Node:
        """Return the smallest node that covers a range."""
        root = self._root_at(start, end)
        return root.descendant_for_byte_range(start, end) or root

    def nodes_at(self, pattern: bytes) -> Iterator[Node]:
        """Yield the smallest node around each match of a regular expression.

        This is much quicker than walking the tree, and a file with no match is never parsed.
        """
        for match in re.finditer(pattern, self.source.data):
            if self.masked.startswith(match[0], match.start()):
                yield self.node_at(*match.span())

    def top_statement(self, offset: int) -> Node:
        """Return the top-level statement that holds an offset."""
        root = self._root_at(offset, offset + 1)
        statement = root.child_with_descendant(self.node_at(offset, offset + 1))
        assert statement
        return statement

    def where(self, at: Node | int) -> str:
        offset = at if isinstance(at, int) else at.start_byte
        return f"{self.source.path}:{self.source.line_of(offset)}"

    def refusal(self, at: Node | int, why: str) -> BadInput:
        """Return the error for an edit that would change what the code at `at` does."""
        return BadInput("unsafe", f"{self.where(at)}: {why}")

    def require_readable(self, node: Node) -> None:
        if node.has_error:
            raise self.refusal(node, "the grammar cannot read this code. Use replace_text.")

    def specifier(self, node: Node) -> str:
        """Return the name of a module or a key, without the quotes or brackets around it."""
        text = self.chars[node.start_byte : node.end_byte]
        if text.isidentifier():
            return text
        text = " ".join(text.split())
        # Names such as `foldl'` and `<+>` keep what only looks like a quote.
        return text.strip("\"'`<>") if _QUOTED.match(text) else text

    def end(self, node: Node) -> int:
        """Return where a node's text ends, without the line ends that grammars count into some."""
        start, end = node.byte_range
        if start == end or self.source.data[end - 1] not in b"; \t\r\n":
            return end
        if self.source.data.endswith(b";", start, end) and self.guards_its_line(end - 1):
            parts = [child for child in node.children if child.type != ";" and not child.is_extra]
            return self.end(parts[-1]) if parts else end
        while end > start and self.source.data[end - 1] in b" \t\r\n":
            end -= 1
        return end

    def code_end(self, node: Node) -> int:
        """Like `end`, without the comment lines that a grammar counts into an open-ended node.

        Those that are indented into its body are its own.
        """
        source, end = self.source, self.end(node)
        while comment := self._whole_line_comments.get(source.line_of(end - 1)):
            start, at = node.start_byte, comment.start_byte
            first = source.line(source.line_of(start))
            edge = len(first) - len(first.lstrip())
            if not start < at < end or at - source.line_start(at) > edge:
                break
            end = start + len(source.data[start:at].rstrip())
        return end

    def guards_its_line(self, semicolon: int) -> bool:
        """Return whether a semicolon starts its line, as in `;(async () => {})()`."""
        source = self.source
        starts_line = not source.data[source.line_start(semicolon) : semicolon].strip()
        return starts_line and bool(source.data[semicolon + 1 : source.line_end(semicolon)].strip())

    def errors(self) -> list[Node]:
        """Return the outermost places that the grammar could not read."""
        return _errors(self.root)

    @cached_property
    def comments(self) -> dict[int, Node]:
        """The comments, by where they start."""
        return {m["comment"][0].start_byte: m["comment"][0] for m in self.matches("comment")}

    @cached_property
    def _whole_line_comments(self) -> dict[int, Node]:
        """The comments that fill their lines, by the line on which they end."""
        data, starts, by_line = self.source.data, self.source.line_starts, {}
        for start, node in self.comments.items():
            if data[starts[(bisect_right(starts, start) or 1) - 1] : start].strip():
                continue
            if _BLANK_REST.match(data, self.end(node)):
                by_line[bisect_right(starts, node.end_byte - 1) or 1] = node
        return by_line

    def comment_at(self, offset: int) -> str | None:
        """Return the comment on the line at `offset`, with the comment lines that adjoin it."""
        source = self.source
        blocks: list[list[Node]] = []
        for node in sorted(self.comments.values(), key=lambda node: node.start_byte):
            gap = source.data[blocks[-1][-1].end_byte : node.start_byte] if blocks else b"x"
            if gap.strip() or gap.count(b"\n") > 1:
                blocks.append([])
            blocks[-1].append(node)
        line = source.line_of(offset)
        for block in blocks:
            if (
                source.line_of(block[0].start_byte)
                <= line
                <= source.line_of(block[-1].end_byte - 1)
            ):
                return "\n".join(self.text(node).rstrip() for node in block)
        return None

    def comments_above(self, offset: int) -> list[Node]:
        """Return the unbroken run of comment lines above the line at `offset`, nearest first."""
        run = []
        while node := self._whole_line_comments.get(self.source.line_of(offset) - 1):
            run.append(node)
            offset = node.start_byte
        return run


def per_file(compute: Callable[[ParsedFile], T]) -> Callable[[ParsedFile], T]:
    """Make a function of a parsed file run once per file. The result lives as long as the file."""
    return wraps(compute)(lambda syntax: syntax.derived(compute, lambda: compute(syntax)))


def _matches(language: Language, roots: list[Node]) -> list[list[Match]]:
    """Return the matches of each pattern of a language's queries."""
    grouped: dict[int, list[Match]] = defaultdict(list)
    for root in roots:
        query = _query(language.grammar, language.queries)
        for pattern, match in tree_sitter.QueryCursor(query).matches(root):
            grouped[pattern].append(match)
    return [grouped[pattern] for pattern in sorted(grouped)]


def _errors(root: Node) -> list[Node]:
    errors, pending = [], [root]
    while pending:
        node = pending.pop()
        broken = [child for child in node.children if child.has_error]
        if node.is_error or (node.has_error and not broken):
            errors.append(node)
        else:
            pending += reversed(broken)
    return errors


def _damage(tree: Tree) -> int:
    return sum(1 + node.end_byte - node.start_byte for node in _errors(tree.root_node))


def slot(match: Match, name: str) -> Node | None:
    return match[name][0] if name in match else None
