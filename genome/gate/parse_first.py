"""Find the files that a change leaves unparsable, before the checkers drown that in other errors.

A grammar is no proof: it may not know the newest syntax. So a file that it rejects is only a
suspect, until the language's own parser or a checker agrees.
"""

import ast
import re
import warnings
from collections.abc import Iterable

from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.gate import checks
from empryo.genome.gate.soft.kinds import kind_of
from empryo.genome.languages import family_of, language_of

_IN_EVERY_PYTHON = re.compile("was never closed|unmatched|does not match opening|unterminated")


def syntax_errors(changes: ChangeSet) -> tuple[list[Diagnostic], set[str]]:
    """Return the sure syntax errors, one for each file, and the files to ask a checker about."""
    errors = {error.path: error for error in checks.new_compile_errors(changes)}
    rejected = {error.path for error in checks.new_syntax_errors(changes, changes.files)}
    suspects = {path for path in rejected if not _is_python(path)}
    for path in filter(_is_python, changes.files.keys() - errors.keys()):
        original = changes.files.get(changes.moved.get(path, path), changes.files[path]).before
        if (error := python_error(changes.files[path].after)) and not python_error(original):
            # A newer Python's f-strings fail in these ways too, but the grammar reads those.
            if path in rejected and _IN_EVERY_PYTHON.search(error.msg):
                message = f"This does not parse: {error.msg}"
                errors[path] = Diagnostic(path, error.lineno or 1, message, "syntax", "genome")
            else:
                suspects.add(path)
    return [errors[path] for path in sorted(errors)], suspects


def first_syntax_errors(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return the first of a checker's syntax errors in each file. The rest follow from it."""
    first: dict[str, Diagnostic] = {}
    for error in sorted(diagnostics, key=lambda error: (error.path, error.line)):
        if error.severity == "error" and kind_of(error) == "syntax":
            first.setdefault(error.path, error)
    return list(first.values())


def is_grammar_gap(diagnostic: Diagnostic, changes: ChangeSet) -> bool:
    """Return whether this is the grammar's complaint about a file that Python itself parses."""
    path = diagnostic.path
    is_grammars = diagnostic.source == "tree-sitter" and _is_python(path)
    return is_grammars and not python_error(changes.files[path].after)


def _is_python(path: str) -> bool:
    return bool(language_of(path)) and family_of(path).name == "python"


def python_error(data: bytes | None) -> SyntaxError | None:
    """Return the error that Python's own parser finds, if any."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(data or b"")
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))
    return None
