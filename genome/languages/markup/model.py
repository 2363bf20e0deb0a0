"""Define `Markup`: the code that a scanner found outside a component's scripts."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

Span = tuple[int, int]

PATTERN_FRAME = b"(", b")=>0;"
"""Makes a block's names parse, as the parameters of a function."""


class Fragment(NamedTuple):
    """Holds one piece of code, with the punctuation that makes it a statement."""

    start: int
    code: bytes
    """As long as the text that it stands for, without what is not TypeScript."""
    frame: tuple[bytes, bytes]
    quote: bytes
    """The quotation mark of the attribute around it, which the code cannot contain."""

    @property
    def end(self) -> int:
        return self.start + len(self.code)

    @property
    def framed(self) -> Span:
        return self.start - len(self.frame[0]), self.end + len(self.frame[1])


class Block(NamedTuple):
    """Describes a stretch of markup that has names of its own, such as a loop."""

    extent: Span
    names: Span
    source: Span | None
    """The expression that gives the first name its value."""
    is_loop: bool
    slot: tuple[Span, str] | None = None
    """The name of the component's element, and that of its slot, which gives the value instead."""


class Word(NamedTuple):
    """Describes a name that is no expression, and may be in kebab case."""

    role: Literal["tag", "directive", "variable", "ref", "prop", "event", "model", "content", "all"]
    """A bare `v-model` and an element's `content` each give a prop without naming it, and a
    spread gives `all`."""
    span: Span
    tag: Span
    """The name of its element."""


class Shorthand(NamedTuple):
    """Describes an attribute that names a key and a variable at once, such as `{size}`."""

    span: Span
    longhand: bytes
    """What replaces `span`, with a `%b` for the key and another for the variable."""


@dataclass
class Markup:
    """Holds all the code of one file's markup."""

    framework: str = ""
    fragments: list[Fragment] = field(default_factory=list)
    blocks: dict[Span, Block] = field(default_factory=dict)
    """By the framed span of the fragment that declares their names."""
    words: list[Word] = field(default_factory=list)
    passed: dict[Span, Word] = field(default_factory=dict)
    """The prop that each expression is the value of, by the expression's span."""
    shorthands: dict[Span, Shorthand] = field(default_factory=dict)
    """By the span of their name."""
    slots: dict[str, dict[str, Span]] = field(default_factory=dict)
    """The expression of each prop that a slot passes to its content, by the names of both."""
    sees_script: bool = True
    """Whether the top-level names of the scripts are visible."""
    is_unread: bool = False
    """Whether some of it is in a language that has no scanner, such as Pug."""

    @cached_property
    def _placed(self) -> list[tuple[Fragment, int]]:
        """The fragments in order, each with the first layer in which its frame has room."""
        ends: list[int] = []
        placed = []
        for fragment in sorted(self.fragments):
            start, end = fragment.framed
            layer = next((at for at, taken in enumerate(ends) if taken <= start), len(ends))
            ends[layer : layer + 1] = [end]
            placed.append((fragment, layer))
        return placed

    def layers(self) -> list[bytes]:
        """Return programs that together hold every fragment, each at its offset in the file."""
        layers: dict[int, bytearray] = {}
        for fragment, layer in self._placed:
            text = layers.setdefault(layer, bytearray())
            text += b" " * (fragment.framed[0] - len(text)) + fragment.code.join(fragment.frame)
        return [bytes(text) for text in layers.values()]

    def holding(self, start: int, end: int) -> tuple[Fragment, int] | None:
        """Return the fragment that covers a range, and its layer."""
        after = bisect_right(self._placed, start, key=lambda placed: placed[0].start)
        return self._placed[after - 1] if after and end <= self._placed[after - 1][0].end else None


NO_MARKUP = Markup()


def camel_case(name: str) -> str:
    return re.sub(r"-(\w)", lambda match: match[1].upper(), name)


def kebab_case(name: str) -> str:
    return re.sub(r"\B([A-Z])", r"-\1", name).lower()
