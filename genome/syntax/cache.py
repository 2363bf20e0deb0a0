"""Cache parsed files, for the index, the operations and the gate to share.

The cache is keyed by content, so an entry is never stale. A file with its facts takes up to 80
times the size of its text, which is why the cache is small and the index only reads from it.
"""

import threading
from collections import OrderedDict
from dataclasses import replace
from functools import cache

from empryo.genome.base.source import Source
from empryo.genome.languages import language_of, template_of
from empryo.genome.languages.markup.model import NO_MARKUP
from empryo.genome.languages.masks import blank, frontmatter_only, scripts_only
from empryo.genome.languages.profile import Frame, Language
from empryo.genome.syntax.tree import ParsedFile

NO_FRAME: Frame = (b"", b"")

MAX_BYTES = 2_000_000
_MIN_TEXTS = 4
"""This many are kept however large they are, for a file's versions before and after an edit."""
_OVERHEAD = 500
"""Added to each text's size, so that tiny fragments cannot pile up."""

_lock = threading.Lock()
_texts: OrderedDict[tuple[Language, bytes], dict[str, ParsedFile]] = OrderedDict()
"""The files that have each text, by path. The least recently used text comes first."""
_size = 0


def parse(source: Source, language: Language | None = None, *, keep: bool = True) -> ParsedFile:
    """Return the parsed form of `source`, by default in the language of its path.

    Without `keep`, the cache is bypassed.
    """
    global _size
    language = language or language_of(source.path) or template_of(source.path)
    assert language
    if not keep:
        return ParsedFile(source, language)
    with _lock:
        files = _texts.setdefault((language, source.data), {})
        _texts.move_to_end((language, source.data))
        if source.path not in files:
            files[source.path] = ParsedFile(source, language, next(iter(files.values()), None))
            _size += len(source.data) + _OVERHEAD
            while _size > MAX_BYTES and len(_texts) > _MIN_TEXTS:
                (_, data), evicted = _texts.popitem(last=False)
                _size -= (len(data) + _OVERHEAD) * len(evicted)
        return files[source.path]


def is_cached(source: Source) -> bool:
    return (language_of(source.path), source.data) in _texts


def cache_clear() -> None:
    global _size
    with _lock:
        _texts.clear()
        _size = 0


def parse_fragment(code: bytes, language: Language, frame: Frame = NO_FRAME) -> ParsedFile:
    """Parse code that is not a whole file, inside the `frame` that makes it one."""
    # Some grammars need the last line to end.
    return parse(Source("", frame[0] + code + frame[1] + b"\n"), without_markup(language))


@cache
def without_markup(language: Language) -> Language:
    """Return the language for a fragment of a component, which has no `<script>` around it."""
    return (
        replace(language, mask=None, markup=lambda data: NO_MARKUP)
        if language.mask in (scripts_only, frontmatter_only, blank)
        else language
    )
