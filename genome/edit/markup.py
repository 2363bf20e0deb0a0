"""Fit edits of code to the markup around it: its quotation marks and its shorthands."""

import re
from collections.abc import Iterable, Iterator

from empryo.genome.base.source import Source, decode
from empryo.genome.languages import language_of, template_of
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import TextEdit
from empryo.genome.syntax.tree import ParsedFile

_STRING = re.compile(rb""""[^"'\\\n]*"|'[^"'\\\n]*'""")
_OTHER_QUOTE = {b'"': b"'", b"'": b'"'}


def fitted_to_markup(source: Source, edits: Iterable[TextEdit]) -> Iterator[TextEdit]:
    """Yield the edits, each changed so that an attribute that it falls in stays whole."""
    syntax = (
        parse(source, keep=False) if language_of(source.path) or template_of(source.path) else None
    )
    for start, end, text in edits:
        placed = syntax and syntax.markup.holding(start, end)
        if not (syntax and placed):
            yield start, end, text
        elif shorthand := syntax.markup.shorthands.get((start, end)):
            quote = b'"' if shorthand.longhand.endswith(b'"') else b""
            names = source.data[start:end], _unquoted(syntax, start, text, quote)
            yield *shorthand.span, shorthand.longhand % names
        else:
            yield start, end, _unquoted(syntax, start, text, placed[0].quote)


def _unquoted(syntax: ParsedFile, offset: int, code: bytes, quote: bytes) -> bytes:
    """Give the strings in `code` the quotation mark that its attribute does not have."""
    if quote and quote in code:
        code = _STRING.sub(lambda match: match[0].replace(quote, _OTHER_QUOTE[quote]), code)
        if quote in code:
            raise syntax.refusal(
                offset, f"an attribute cannot hold {decode(code)}. Use replace_text."
            )
    return code
