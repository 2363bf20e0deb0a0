"""Decide which errors still refuse a change, which become warnings, and which are dropped."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from empryo.genome.edit.checker import CheckResult, Diagnostic, Role
from empryo.genome.gate.changed_lines import ChangedLines
from empryo.genome.gate.soft import scripts
from empryo.genome.gate.soft.breaks import breaks_a_promise, is_break, is_contradiction
from empryo.genome.gate.soft.certainty import (
    SIDE_FOLDER,
    is_certain,
    is_left_to_getattr,
    sees_the_callee,
)
from empryo.genome.gate.soft.evidence import Evidence
from empryo.genome.gate.soft.findings import Finding, is_in_other_python, read_finding
from empryo.genome.gate.soft.kinds import IGNORE_CODES, has_kinds, kind_of
from empryo.genome.gate.soft.statement import Statement
from empryo.genome.languages import is_test
from empryo.genome.syntax.cache import parse

_OTHER_PYTHONS_NAMES = re.compile(
    "basestring|buffer|cmp|execfile|file|long|raw_input|reduce|reload|unichr|unicode|xrange"
    "|(Standard|Windows)Error|(Base)?ExceptionGroup|EncodingWarning|aiter|anext"
)
_VARIANCE = re.compile(r"\bis invariant\b")
_NOT_ON_THE_PATH = "it imports from the folder of manage.py. Add that to the checker's search path."


class SoftPolicy:
    """The policy for one checker's result. `notebooks` are the paths of notebooks' transcripts."""

    def __init__(
        self,
        result: CheckResult,
        role: Role,
        lines: ChangedLines,
        evidence: Evidence,
        notebooks: Collection[str] = (),
    ) -> None:
        self._role, self._outside = role, frozenset(result.outside_scope)
        self._lines, self._evidence, self._notebooks = lines, evidence, notebooks
        old = [error for error in result.before if error.severity == "error"]
        self._old_lines = {(error.path, error.line, error.code) for error in old}
        self._old_messages = {error.message for error in old}
        self._absent, self._has_old_settings = result.absent_modules, result.has_old_settings
        self.uncovered: dict[str, str] = {}
        """The files whose imports `apply` found the checker unable to follow, with the reason."""

    def apply(self, new: Sequence[Diagnostic]) -> list[Diagnostic]:
        """Return the `new` diagnostics with the severity that they deserve."""
        return [judged for diagnostic in new if (judged := self._judge(diagnostic))]

    def _judge(self, error: Diagnostic) -> Diagnostic | None:
        path, is_python = error.path, error.path.endswith((".py", ".pyi"))
        # A compiler is the project's own check even where nothing sets it up.
        is_soft = self._role == "stand-in" or (self._role == "default" and is_python)
        # Of Python's checkers, only ty reads notebooks in the project's own run.
        is_outside = path in self._outside or (path in self._notebooks and error.source != "ty")
        if not (is_soft or is_outside or self._may_need_new_settings(error)) or not has_kinds(path):
            if is_python and error.unresolved_import and self._is_required(error):
                package = read_finding(error).module.partition(".")[0]
                self.uncovered[path] = f"it needs {package}, which is not installed. Install it."
                return replace(error, severity="warning")
            return error
        if (kind := kind_of(error)) == "syntax":
            return error
        if is_python:
            statement = Statement(parse(self._lines.source(self._lines.after, path)), error.line)
            finding = read_finding(error)
            if self._is_excused(error, finding, statement):
                return None
            if finding.kind == "module" and self._evidence.is_beside_a_launcher(
                path, finding.module
            ):
                self.uncovered[path] = _NOT_ON_THE_PATH
                return None
            refuses = self._refuses_python(error, finding, statement)
        else:
            if scripts.is_untyped(path) and kind in ("opinion", "noise"):
                return None
            worked, is_known = self._worked(error), error.message in self._old_messages
            after = self._lines.after
            refuses = scripts.refuses(error, kind, after, worked=worked, is_known=is_known)
        return error if refuses else replace(error, severity="warning")

    def _may_need_new_settings(self, error: Diagnostic) -> bool:
        """Return whether only the old settings object, to a Python import or to a new file."""
        if not (self._has_old_settings and error.path.endswith((".py", ".pyi"))):
            return False
        is_new = error.path not in self._lines.before.snapshot.paths
        return is_new or kind_of(error) in ("module", "noise")

    def _is_absent(self, module: str) -> bool:
        """Return whether an installed package lacks a module, and the change upgrades none."""
        return module in self._absent and not self._evidence.edits_dependencies

    def _is_required(self, error: Diagnostic) -> bool:
        """Return whether an import fails only because a dependency is not installed here."""
        finding = read_finding(error)
        is_missing = finding.kind == "module" and not self._is_absent(finding.module)
        return is_missing and self._evidence.is_required(finding.module)

    def _worked(self, error: Diagnostic) -> bool:
        """Return whether the change did not write the line, and the checker had no such error."""
        path, line = self._lines.origin(error.path), self._lines.old_line(error.path, error.line)
        return line is not None and (path, line, error.code) not in self._old_lines

    def _is_excused(self, error: Diagnostic, finding: Finding, statement: Statement) -> bool:
        """Return whether the project has said, in one way or another, that it expects this."""
        kind, evidence = finding.kind, self._evidence
        if kind == "noise" or statement.ignores(kind):
            return True
        if kind not in ("name", "module", "member"):
            is_exempt = statement.is_in_exempt_file or evidence.mypy_ignores(error.path)
            return is_exempt and kind not in IGNORE_CODES
        if statement.catches(kind):
            return not self._worked(error)
        if kind == "name":
            if error.path in self._notebooks and finding.name in ("display", "get_ipython"):
                return True
            return bool(_OTHER_PYTHONS_NAMES.fullmatch(finding.name)) and statement.is_conditional
        module = finding.module or statement.imported_module
        is_removed = self._worked(error) and evidence.was_a_module(module)
        if is_removed or evidence.is_own_module(module):
            return False
        # Where a package is not installed, any file or folder of its name passes for it.
        is_missing = kind == "module" or evidence.is_folder(module) or evidence.texts_of(module)
        return statement.is_conditional or bool(
            is_missing
            and not self._is_absent(module)
            and evidence.is_package(module)
            and evidence.is_dependency(module)
        )

    def _refuses_python(self, error: Diagnostic, finding: Finding, statement: Statement) -> bool:
        kind, evidence = finding.kind, self._evidence
        if kind == "opinion" or statement.catches(kind):
            return False
        if finding.has_narrower_items or _VARIANCE.search(error.message):
            return False  # The value fits, unless the callee adds other items to it.
        if is_in_other_python(error) and SIDE_FOLDER.search(error.path):
            return False  # An example or a tool need not run on every supported Python.
        if kind == "newer-syntax":
            # A test for a newer Python is collected only there.
            return not is_test(error.path) and error.message not in self._old_messages
        if (
            kind == "module"
            and error.path in self._notebooks
            and evidence.is_package(finding.module)
        ):
            return False  # A notebook has an environment of its own.
        # The checker has said the same of code that works, or it assumes another Python.
        is_doubtful = kind in ("attribute", "operation") and (
            error.message in self._old_messages or statement.is_conditional
        )
        if not is_doubtful and is_certain(finding, statement, evidence):
            return not (kind == "member" and self._was_left_to_getattr(error, finding))
        if is_left_to_getattr(finding, statement, evidence):
            return True
        if all(evidence.edits.keeps(error.path, line) for line in statement.lines):
            return self._worked(error) and is_break(finding, statement, evidence)
        if breaks_a_promise(finding, statement, evidence):
            return True
        if kind == "argument" and (
            statement.is_conditional or not sees_the_callee(finding, statement, evidence)
        ):
            return False
        is_alone = self._role == "default" or (self._role == "own" and self._has_old_settings)
        return is_alone and is_contradiction(finding, evidence)

    def _was_left_to_getattr(self, error: Diagnostic, finding: Finding) -> bool:
        """Return whether the name was missing already, and a `__getattr__` only hid that."""
        return self._worked(error) and self._evidence.edits.had_only_getattr(finding.name)
