"""Find the settings and data files that a change leaves unreadable to their tools."""

import configparser
import json
import re
from collections.abc import Iterator
from xml.parsers import expat

from empryo.genome.base.data_files import syntax_error
from empryo.genome.base.source import Source, decode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.languages import language_of

_CONFLICT = re.compile(rb"^<{7} (?=(?s:.*?)^={7}\r?$(?s:.*?)^>{7} )", re.MULTILINE)
_MAY_QUOTE_CONFLICTS = re.compile(r"\.(mdx?|markdown|rst|adoc|html?|diff|patch|snap)$")
_SAMPLE = re.compile(r"(^|/)(_*(tests?|fixtures?)_*|test[-_]?data|specs?)/")
_TOML_DATA = re.compile(r"(?<!pyproject)(?<!Cargo)\.toml$")
_STRICT_JSON = re.compile(r"(^|/)(package|package-lock|composer)\.json$")
_INI = re.compile(r"(^|/)(setup\.cfg|(tox|pytest|\.?mypy)\.ini|\.flake8|\.coveragerc)$")
_XML = re.compile(r"(^|/)pom\.xml$|\.(csproj|fsproj|vbproj)$")


def unreadable_settings(changes: ChangeSet) -> Iterator[Diagnostic]:
    """Report files other than source that no longer parse, or that gain conflict markers."""
    for path, change in changes.files.items():
        original = changes.files.get(changes.moved.get(path, path), change).before
        # A test's new input may be malformed on purpose.
        is_sample = _SAMPLE.search(path)
        if language_of(path) or change.after is None or (is_sample and change.before is None):
            continue
        # A test's TOML may be for a newer version of the format than Python reads.
        may_be_newer = is_sample and _TOML_DATA.search(path)
        for error_in in (_conflict,) if may_be_newer else (_conflict, _parse_error):
            error = error_in(path, change.after)
            if error and not (original and error_in(path, original)):
                message = f"This does not parse: {error[1]}"
                yield Diagnostic(path, error[0], message, "syntax", "genome")
                break


def settings_error(path: str, data: bytes) -> tuple[int, str] | None:
    """Return the line and the reason, if a settings file cannot be read."""
    return _conflict(path, data) or _parse_error(path, data)


def _conflict(path: str, data: bytes) -> tuple[int, str] | None:
    may_conflict = b"\n>>>>>>> " in data and not _MAY_QUOTE_CONFLICTS.search(path)
    if may_conflict and (match := _CONFLICT.search(data)):
        return Source(path, data).line_of(match.start()), "it has a merge's conflict markers"
    return None


def _parse_error(path: str, data: bytes) -> tuple[int, str] | None:
    text = decode(data).removeprefix("\ufeff")
    try:
        if _STRICT_JSON.search(path):
            json.loads(text)
        elif _INI.search(path):
            configparser.RawConfigParser().read_string(text, path)
        elif _XML.search(path):
            expat.ParserCreate().Parse(data, True)
        elif data:
            return syntax_error(path.removesuffix("c") if path.endswith(".jsonc") else path, data)
    except (ValueError, RecursionError, configparser.Error, expat.ExpatError) as error:
        line = re.search(r"line:? +(\d+)", str(error))
        return int(line[1]) if line else 1, " ".join(str(error).split())
    return None
