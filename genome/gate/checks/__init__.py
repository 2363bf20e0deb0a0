"""The built-in checks, which cover files that have no checker and faults that checkers allow.

They use only the genome and the grammars, and never call a checker.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from empryo.genome.base.source import Source
from empryo.genome.edit.changeset import ChangeSet, Mention
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.gate.checks.dangling_references import lost_files, lost_symbols
from empryo.genome.gate.checks.duplicate_definitions import new_duplicates
from empryo.genome.gate.checks.import_cycles import failing_cycles
from empryo.genome.gate.checks.lost_names import lost_names
from empryo.genome.gate.checks.python_warnings import hidden_callers, lost_implementations
from empryo.genome.gate.checks.settings_syntax import unreadable_settings
from empryo.genome.gate.checks.suppressions import added_suppressions
from empryo.genome.gate.checks.warnings import dropped_decorators, orphaned_overrides, warning
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, language_of
from empryo.genome.syntax.cache import parse

_UNPARSED = "This does not parse. If it is valid, the grammar has a gap, and --force applies it."


def new_syntax_errors(changes: ChangeSet, paths: Collection[str]) -> Iterator[Diagnostic]:
    """Report a rise in a file's number of parse errors. Grammars reject some valid code."""
    for path, change in changes.files.items():
        language = language_of(path)
        if language and path in paths and change.after is not None:
            old, new = (
                parse(Source(path, data or b""))
                for data in (_original_text(changes, path), change.after)
            )
            known = Counter(map(old.text, old.errors()))
            errors = new.errors()
            if len(errors) > known.total():
                fresh = next((node for node in errors if new.text(node) not in known), errors[-1])
                line = new.source.line_of(fresh.start_byte)
                # A grammar that already fails in this file, as on C's macros, proves little.
                is_sure = language.family.measured or not known
                severity: Literal["error", "warning"] = "error" if is_sure else "warning"
                yield Diagnostic(path, line, _UNPARSED, "syntax", "tree-sitter", severity)


def new_compile_errors(changes: ChangeSet) -> Iterator[Diagnostic]:
    """Report code and settings that no longer compile. Checkers accept some of those."""
    yield from unreadable_settings(changes)
    for path, change in changes.files.items():
        if not (change.after and (language := language_of(path))):
            continue
        error_in = language.family.compile_error
        error = error_in(change.after)
        if error and not ((original := _original_text(changes, path)) and error_in(original)):
            yield Diagnostic(path, error[0], f"This does not parse: {error[1]}", "syntax", "genome")


def _original_text(changes: ChangeSet, path: str) -> bytes | None:
    """Return the text before the change, under the file's old path if it was moved."""
    return changes.files.get(changes.moved.get(path, path), changes.files[path]).before


def doubtful_uses(mentions: Iterable[Mention]) -> Iterator[Diagnostic]:
    for mention in mentions:
        if mention.kind == "doubtful":
            message = f"Code here may still use {mention.name} as it was. Check it."
            yield warning(mention.path, mention.line, message, "doubtful-use")


def builtin_diagnostics(
    before: Genome,
    after: Genome,
    changes: ChangeSet,
    unchecked: Collection[str],
    known: Collection[Diagnostic],
) -> list[Diagnostic]:
    """Return what the built-in checks add to the `known` diagnostics, on lines without an error.

    `unchecked` are the affected files that no checker covers. In the others, the checker overrules
    the grammar and the genome, which know less.
    """
    error_lines = _lines(error for error in known if error.severity == "error")
    doubted = _lines(use for use in known if use.code == "doubtful-use")
    hidden = hidden_callers(before, after, changes)
    lenient = [
        path for path in changes.files if before.facts(path) and family_of(path).lenient_checkers
    ]
    unguarded = {*unchecked, *lenient}.union(*map(before.users_of, lenient))
    diagnostics: list[Diagnostic] = []
    for check in (
        new_compile_errors(changes),
        new_syntax_errors(changes, unchecked),
        new_duplicates(before, after, changes),
        lost_files(before, after, changes, unguarded),
        lost_symbols(before, after, changes, unguarded),
        lost_names(before, after, changes),
        failing_cycles(before, after, changes),
        added_suppressions(before.snapshot, changes),
        orphaned_overrides(before, after, changes),
        dropped_decorators(before, after, changes),
        lost_implementations(before, after, changes),
        (call for call in hidden if (call.path, call.line) not in doubted),
    ):
        diagnostics += [new for new in check if (new.path, new.line) not in error_lines]
        error_lines |= _lines(error for error in diagnostics if error.severity == "error")
    return diagnostics


def _lines(diagnostics: Iterable[Diagnostic]) -> set[tuple[str, int]]:
    return {(diagnostic.path, diagnostic.line) for diagnostic in diagnostics}
