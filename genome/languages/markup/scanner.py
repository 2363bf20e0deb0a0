"""Walk the tags and interpolations of HTML-like markup. Each framework says what they mean."""

import re
from collections import Counter
from typing import NamedTuple

from empryo.genome.languages.markup.model import PATTERN_FRAME, Block, Fragment, Markup, Span

EXPRESSION = b"(", b");"
STATEMENTS = b"{", b"}"
NAME = re.compile(rb"[A-Za-z_$][\w$]*")

_TAG = re.compile(rb"<(/?)([A-Za-z][^\s/<>{]*)")
_ATTRIBUTE = re.compile(rb"""[\s/]*+(?:(?P<name>[^\s/>={]++)(?P<equals>\s*=\s*)?|(?=\{))""")
_BARE_VALUE = re.compile(rb"(?:[^\s>/]|/(?!>))*")
_CODE_TOKEN = re.compile(
    rb""" "(?:\\.|[^"\\\n])*+" | (?<!\w)'(?:\\.|[^'\\\n])*+' | `(?:\\.|[^`\\])*+`
    | /\*.*?(?:\*/|\Z) | (?<!\S)//[^\n]* | \\. | (?P<opens>[{(\[]) | (?P<closes>[})\]]) """,
    re.VERBOSE | re.DOTALL,
)
_VOID = frozenset(b"area base br col embed hr img input link meta source track wbr".split())
_MAX_BLOCKS = 200
"""The most declarations around one place. Each look-up of a name passes all of them."""


class Attribute(NamedTuple):
    """Locates an attribute. One that is only an expression in braces has an empty name."""

    name: Span
    value: Span | None
    """Without its quotation marks, but with its braces."""
    quote: bytes


class Tag(NamedTuple):
    """Locates an opening tag."""

    name: Span
    attributes: list[Attribute]
    end: int


class _Open(NamedTuple):
    """Holds an element or a block whose end is still to come."""

    name: bytes
    start: int
    blocks: list[tuple[Span, Block]]


class Scanner:
    """Collects the `Markup` of a range of bytes."""

    starts = re.compile(rb"<|\{")
    """What may begin a tag or an interpolation."""
    has_braces = True
    """Whether attributes can hold expressions in braces."""
    raw_tags: tuple[bytes, ...] = (b"script", b"style")

    def __init__(self, data: bytes, markup: Markup, span: Span) -> None:
        self.data, self.markup = data, markup
        self.start, self.end = span
        self.open = [_Open(b"", self.start, [])]
        self.open_names: Counter[bytes] = Counter()
        self._open_blocks = 0
        self._absent: set[bytes] = set()

    def scan(self) -> Markup:
        at = self.start
        while match := self.starts.search(self.data, at, self.end):
            at = self._tag(match.start()) if match[0] == b"<" else self.interpolation(match)
        self._close_from(0, self.end)
        return self.markup

    def interpolation(self, opening: re.Match[bytes]) -> int:
        """Read what `starts` found in text, and return where it ends."""
        raise NotImplementedError

    def element(self, tag: Tag) -> None:
        """Read the attributes of an element."""
        raise NotImplementedError

    def tag_name(self, name: Span) -> None:
        """Read the name in an opening or closing tag."""

    def raw_text(self, tag: Tag, content: Span) -> None:
        """Read an element whose content is not markup."""

    def is_raw(self, tag: Tag) -> bool:
        return self.text(tag.name) in self.raw_tags

    def text(self, span: Span) -> bytes:
        return self.data[span[0] : span[1]]

    def values(self, tag: Tag) -> dict[bytes, bytes]:
        """Return the text of each of a tag's attributes, by name."""
        return {self.text(name): self.text(value or (0, 0)) for name, value, _ in tag.attributes}

    def code(self, span: Span, quote: bytes = b"", frame: tuple[bytes, bytes] = EXPRESSION) -> Span:
        """Record an expression, and return its span without the space around it."""
        text = self.translated(span)
        fragment = Fragment(span[1] - len(text.lstrip()), text.strip(), frame, quote)
        if fragment.code and fragment.framed[0] >= 0:
            self.markup.fragments.append(fragment)
        return fragment.start, fragment.end

    def translated(self, span: Span) -> bytes:
        """Return an expression as TypeScript of the same length."""
        return self.text(span)

    def declare(
        self,
        names: Span,
        source: Span | None = None,
        *,
        is_loop: bool = False,
        depth: int = -1,
        slot: tuple[Span, str] | None = None,
    ) -> None:
        """Record names that are visible in the open element or block at `depth`."""
        if self._open_blocks >= _MAX_BLOCKS:
            self.markup.is_unread = True
        elif self.text(names).strip():
            self._open_blocks += 1
            fragment, holder = (
                Fragment(names[0], self.text(names), PATTERN_FRAME, b""),
                self.open[depth],
            )
            self.markup.fragments.append(fragment)
            holder.blocks.append(
                (fragment.framed, Block((holder.start, 0), names, source, is_loop, slot))
            )

    def push(self, name: bytes, start: int) -> None:
        self.open.append(_Open(name, start, []))
        self.open_names[name] += 1

    def close(self, name: bytes, end: int) -> None:
        """End the innermost element or block called `name`, and all that is still open in it."""
        for depth in range(len(self.open) - 1, 0, -1) if self.open_names[name] else ():
            if self.open[depth].name == name:
                return self._close_from(depth, end)
        return None

    def _close_from(self, depth: int, end: int) -> None:
        for holder in self.open[depth:]:
            self.open_names[holder.name] -= 1
            self._open_blocks -= len(holder.blocks)
            for key, block in holder.blocks:
                self.markup.blocks[key] = block._replace(extent=(holder.start, end))
        del self.open[depth:]

    def after_bracket(self, start: int) -> int:
        """Return the offset after the bracket that closes the one at `start`."""
        depth = 0
        for token in _CODE_TOKEN.finditer(self.data, start, self.end):
            depth += bool(token["opens"]) - bool(token["closes"])
            if depth == 0:
                return token.end()
        self.markup.is_unread = True
        return self.end

    def outside_brackets(self, pattern: bytes, span: Span) -> re.Match[bytes] | None:
        """Return the first match of `pattern` that is in no bracket or string."""
        flat, depth, opened = bytearray(self.text(span)), 0, 0
        for token in _CODE_TOKEN.finditer(self.text(span)):
            opened = opened if depth else token.start()
            depth += bool(token["opens"]) - bool(token["closes"])
            if depth == 0:
                flat[opened : token.end()] = b"_" * (token.end() - opened)
        found = re.search(pattern, flat)
        return found and re.compile(pattern).match(self.data, span[0] + found.start(), span[1])

    def find(self, text: bytes, start: int) -> int:
        """Return the next offset of `text`, or -1. What is missing is not searched for again."""
        at = -1 if text in self._absent else self.data.find(text, start, self.end)
        if at < 0:
            self._absent.add(text)
        return at

    def _after(self, text: bytes, start: int) -> int:
        at = self.find(text, start)
        return self.end if at < 0 else at + len(text)

    def _tag(self, start: int) -> int:
        if self.data.startswith(b"<!--", start):
            return self._after(b"-->", start)
        if not (match := _TAG.match(self.data, start, self.end)):
            return start + 1
        name = match[2]
        self.tag_name(match.span(2))
        if match[1]:
            self.close(name, match.end())
            return match.end()
        attributes, at = [], match.end()
        while found := _ATTRIBUTE.match(self.data, at, self.end):
            attribute, at = self._attribute(found)
            attributes.append(attribute)
        tag = Tag(match.span(2), attributes, self._after(b">", at))
        is_empty = name in _VOID or self.data.endswith(b"/>", 0, tag.end)
        if self.is_raw(tag) and not is_empty:
            end = self._after(b"</" + name, tag.end)
            self.raw_text(tag, (tag.end, end))
            return end
        self.push(name, start)
        self.element(tag)
        if is_empty:
            self.close(name, tag.end)
        return tag.end

    def _attribute(self, match: re.Match[bytes]) -> tuple[Attribute, int]:
        """Return the attribute that `match` begins, and where it ends."""
        at = match.end()
        name, first = match.span("name") if match["name"] else (at, at), self.data[at : at + 1]
        if match["name"] and not match["equals"]:
            return Attribute(name, None, b""), at
        if first in (b'"', b"'"):
            end = self._after_quote(first, at + 1)
            return Attribute(name, (at + 1, end - 1), first), end
        bare = _BARE_VALUE.match(self.data, at, self.end)
        end = self.after_bracket(at) if first == b"{" or not bare else bare.end()
        return Attribute(name, (at, end), b""), end

    def _after_quote(self, quote: bytes, at: int) -> int:
        end = self._after(quote, at)
        while self.has_braces and (brace := self.data.find(b"{", at, end)) >= 0:
            at = self.after_bracket(brace)
            end = end if at < end else self._after(quote, at)
        return end
