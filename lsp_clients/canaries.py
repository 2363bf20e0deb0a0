"""Deliberate type errors, written so that a checker's message must name the file it looked into.

A file gets a *definition* that holds a token of its own. A *probe* misuses a definition, the
file's own or one reached through an import, and the error for that misuse quotes the token.
"""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass

from empryo.genome.source import Source, decode, encode

_NAME = "_empryo_canary"
_TOKEN = "empryo_token_"


@dataclass(frozen=True)
class Planted:
    data: bytes
    own_line: int
    """The line, from 0, that misuses the file's own definition."""
    import_lines: range
    """The lines that misuse whatever the file's imports lead to."""


def quoted(message: str) -> set[int]:
    """The numbers of the files whose tokens a message holds."""
    return set(map(int, re.findall(rf"{_TOKEN}(\d+)", message)))


def imported_modules(text: str, language_id: str) -> list[str]:
    """Everything that a file's imports could load. A wrong guess only fails to resolve."""
    if language_id == "python":
        return list(dict.fromkeys(_python_modules(_NOT_PYTHON_CODE.sub(" ", text))))
    return list(dict.fromkeys(_SPECIFIER.findall(_COMMENT_LINE.sub("", text))))


def plant(source: Source, file_number: int, language_id: str, *, probe_imports: bool) -> Planted:
    text = decode(source.data)
    own_token = f"{_TOKEN}{file_number}"
    modules = imported_modules(text, language_id) if probe_imports else []
    if language_id == "python":
        offset = _python_start(source)
        own = [f"def {_NAME}({own_token}: int) -> None: ...", f"{_NAME}()"]
        probes = [
            f"from {module} import {_NAME} as {_NAME}_{number}; {_NAME}_{number}()"
            for number, module in enumerate(modules)
        ]
    else:
        # TypeScript checks unreachable code, so the end will do. Types alone also suit a .d.ts.
        offset = len(source.data)
        if language_id.startswith("javascript"):
            as_module = "" if _COMMON_JS.search(text) else "export {};"
            definition = [
                f'/** @template {{"{own_token}"}} T',
                f" * @typedef {{T}} {_NAME} */ var {_NAME}_anchor; {as_module}",
            ]
            misuse = "/** @type {{{0}<0>}} */ var {1};"
        else:
            definition = [f'export type {_NAME}<T extends "{own_token}"> = T;']
            misuse = "export type {1} = {0}<0>;"
        own = [*definition, misuse.format(_NAME, f"{_NAME}_own")]
        probes = [
            misuse.format(f'import("{specifier}").{_NAME}', f"{_NAME}_{number}")
            for number, specifier in enumerate(modules)
        ]
    lines = [*own, *probes]
    # The definition comes first, where it uses up any comment that silences the next line.
    head = source.data[:offset] + source.newline
    block = b"".join(encode(line) + source.newline for line in lines)
    first = len(Source(source.path, head).line_starts) - 1
    imports = range(first + len(own), first + len(lines))
    return Planted(head + block + source.data[offset:], imports.start - 1, imports)


_COMMON_JS = re.compile(r"\bmodule\.exports\b|\bexports\.\w+\s*=")
# A JSDoc tag can hold a real import, so lines with one are kept.
_COMMENT_LINE = re.compile(r"(?<![^\r\n])[ \t]*(?://|\* (?![^\r\n]*(?:@import|import\()))[^\r\n]*")
_SPECIFIER = re.compile(r"""\b(?:from|import|require)\s*(?:\(\s*)?["'`]([^"'`\\\r\n]+)["'`]""")

_LEADING_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\Z))*")
_NOT_PYTHON_CODE = re.compile(
    r"""\\(?:\r\n|\r|\n) | \#[^\r\n]*
    | ("{3}|'{3}) (?:\\.|[^\\])*? \1
    | (["']) (?:\\.|[^\\\r\n])*? \2""",
    re.VERBOSE | re.DOTALL,
)
_IMPORT = re.compile(
    r"\b(?:from\s+(?P<module>[\w.]+)\s+|from\s*(?P<dots>\.+)\s*)?"
    r"\bimport\b[ \t]*(?P<names>\([^)]*\)|[^\r\n;#]*)"
)


def _python_start(source: Source) -> int:
    """After comments that govern the whole file, and before any `raise` can end it."""
    comments = _LEADING_COMMENTS.match(source.data)
    assert comments
    return comments.end()


def _python_modules(text: str) -> Iterator[str]:
    for found in _IMPORT.finditer(text):
        module = found["module"] or found["dots"] or ""
        names = re.findall(r"(?:^|[(,])\s*([\w.]+)", found["names"])
        joint = "." if module.strip(".") else ""
        for dotted in filter(None, [module, *(module + joint + name for name in names)]):
            dots = "." * (len(dotted) - len(dotted.lstrip(".")))
            parts = dotted[len(dots) :].split(".") if dotted != dots else []
            if all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
                prefixes = (dots + ".".join(parts[:end]) for end in range(len(parts) + 1))
                yield from filter(None, prefixes)
