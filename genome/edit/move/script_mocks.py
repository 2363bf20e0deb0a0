"""Find the tests whose mocks of a script's module a move would affect."""

import re
from collections.abc import Iterator

from empryo.genome.analysis.variables import word_pattern
from empryo.genome.base.source import encode
from empryo.genome.edit.imports.edit import open_imports
from empryo.genome.edit.imports.javascript import JavaScriptImports
from empryo.genome.edit.imports.model import ImportFile
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.move.preconditions import MovedDefinitions, changes_behaviour
from empryo.genome.edit.move.references import Specifier, scripts_matching, specifiers
from empryo.genome.edit.undecided import Decisions

_MAY_MOCK = re.compile(rb"(vi|jest)\.\w*[mM]ock|mock\.module")
_MOCKS = re.compile(r"(vi|jest)\.(mock|doMock|unstable_mockModule)|mock\.module")
_KEEPS_THE_REST = re.compile(rb"importOriginal|(import|require)Actual|spy: true")


def mocking_places(
    resolver: ImportResolver, moved: MovedDefinitions, to: str, decisions: Decisions
) -> Iterator[str]:
    """Yield each place that replaces a moved definition through its old file.

    Ask about a mock of the new file, which would come to replace it.
    """
    origin = moved.origin
    if not isinstance(origin, JavaScriptImports) or moved.are_types or not moved.offered:
        return
    paths = {*scripts_matching(resolver.genome, _MAY_MOCK), *resolver.importers(origin.path)}
    for file in (open_imports(resolver.genome, path) for path in sorted(paths)):
        calls = specifiers(file) if _MAY_MOCK.search(file.source.data) else ()
        mocks = {file.locate(s.text): s for s in calls if _MOCKS.fullmatch(s.callee)}
        if (mock := mocks.get(origin.path)) and (_is_automatic(file, mock) or _names(file, moved)):
            yield file.syntax.where(mock.start)
        elif (mock := mocks.get(to)) and not _KEEPS_THE_REST.search(_call_of(file, mock)):
            why = f"This mocks {to}, and would then hide {moved.names[0]} from the test too."
            decisions.confirm(file.path, file.source.line_of(mock.start), why)
        yield from _spies(file, moved)


def _names(file: ImportFile, moved: MovedDefinitions) -> bool:
    return any(re.search(word_pattern(name), file.source.data) for name in moved.offered)


def _call_of(file: ImportFile, mock: Specifier) -> bytes:
    """Return the arguments of a mock after its module."""
    string = file.syntax.node_at(mock.start, mock.end).parent
    end = string.parent.end_byte - 1 if string and string.parent else mock.end
    return file.source.data[mock.end + 1 : end].strip(b", \t\r\n)")


def _is_automatic(file: ImportFile, mock: Specifier) -> bool:
    return not _call_of(file, mock)


def _spies(file: ImportFile, moved: MovedDefinitions) -> Iterator[str]:
    """Yield each `spyOn(module, "name")`. Jest's is refused, as it cannot replace a re-export."""
    wholes = (entry.item for entry in file.entries if entry.item.alias and not entry.item.name)
    names = b"|".join(re.escape(encode(name)) for name in moved.offered)
    for item in (item for item in wholes if file.locate(item.module) == moved.origin.path):
        keyed = rb"""(jest\.spyOn\(\s*)?%b(?:\[|,\s*)["'](?:%b)["']"""
        for found in re.finditer(keyed % (word_pattern(item.alias), names), file.source.data):
            where = file.syntax.where(found.start())
            if found[1]:
                why = f"{where} reaches it in {moved.origin.path} by a string"
                raise changes_behaviour(moved, why, "Point that at the new file first.")
            yield where
