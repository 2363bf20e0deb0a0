"""Rewrite a call that is written in a doctest, a notebook or a template.

>>> scale(10, 2)    ->    >>> scale(2, 10)
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from empryo.genome.analysis.signatures import Signature
from empryo.genome.base.source import LINE_END, Source, decode, encode
from empryo.genome.edit.refactor.arguments import Call, read_arguments
from empryo.genome.edit.rename.places import Place
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.transaction import spliced
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import TextEdit, parts, unwrapped

_PROMPT = re.compile(rb"[ \t]*(>>>|\.\.\.) ")
_DOCTEST_BREAK = re.compile(rb"(?:\r\n|\n|\r)(?:[ \t]*(?:\.\.\.|//[/!]) )?")
_ENDS_A_LINK = re.compile(rb"\(\)`?\]")
_NOTEBOOK_BREAK = re.compile(rb'(?<!\\)\\n(?:",\s*")?')
_MAX_BRACKETS = 40


@dataclass(frozen=True)
class EmbeddedCall:
    """Holds a call as code of its own, and knows how its file writes that code."""

    source: Source
    start: int
    """Where its argument list starts."""
    end: int
    call: Call

    def edit(self, rewrite: Callable[[FileEditor, Call], object]) -> TextEdit | None:
        """Return the edit of the file that rewriting the call makes, if it makes one."""
        editor = FileEditor(self.call.file)
        rewrite(editor, self.call)
        if not editor.edits:
            return None
        code = spliced(editor.source.data, editor.edits)
        lines = LINE_END.split(code.removeprefix(b"f").removesuffix(b";"))
        if _is_notebook(self.source):
            lines = [encode(json.dumps(decode(line), ensure_ascii=False))[1:-1] for line in lines]
        gap = _line_break(self.source).search(self.source.data, self.start, self.end)
        text = (gap[0] if gap else b" ").join(lines)
        return self.start, self.end, text


def is_embedded_call(source: Source, place: Place) -> bool:
    """Return whether a use by name is a call that runs, unlike one in prose."""
    is_rustdoc = source.path.endswith(".rs") and not _ENDS_A_LINK.match(source.data, place.end)
    is_run = place.kind != "doc" or is_rustdoc or _PROMPT.match(source.line(place.line))
    return bool(is_run) and source.data.startswith(b"(", place.end)


def embedded_call(
    source: Source, start: int, signature: Signature, skipped: int
) -> EmbeddedCall | None:
    """Read the call whose arguments begin at `start`, or return `None` if it does not parse."""
    suffix = PurePosixPath(signature.file.source.path).suffix
    for closer in islice(re.compile(rb"\)").finditer(source.data, start), _MAX_BRACKETS):
        lines = _line_break(source).split(source.data[start : closer.end()])
        try:
            lines = [encode(json.loads(b'"%s"' % x)) if _is_notebook(source) else x for x in lines]
        except ValueError:
            return None
        file = parse(Source(f"{source.path}{suffix}", b"f%b;" % b"\n".join(lines)))
        call = unwrapped(parts(file.root)[0]) if parts(file.root) else file.root
        brackets = call.child_by_field_name("arguments")
        if brackets and not file.root.has_error and brackets.start_byte == 1:
            read = Call(file, call, brackets, read_arguments(file, brackets), signature, skipped)
            return EmbeddedCall(source, start, closer.end(), read)
    return None


def _is_notebook(source: Source) -> bool:
    return source.path.endswith(".ipynb")


def _line_break(source: Source) -> re.Pattern[bytes]:
    return _NOTEBOOK_BREAK if _is_notebook(source) else _DOCTEST_BREAK
