"""Decide which errors still refuse a change, which become warnings, and which are dropped."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap

from empryo.genome.base.source import decode
from empryo.genome.edit.checker import CheckResult, Diagnostic, Role
from empryo.genome.gate.changed_lines import ChangedLines
from empryo.genome.gate.soft import excuses, scripts
from empryo.genome.gate.soft.evidence import Evidence
from empryo.genome.gate.soft.kinds import Kind, has_kinds, kind_of
from empryo.genome.languages import is_test
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.tree import ParsedFile

_QUOTED = re.compile(r"`([^`]+)`|\"([^\"]+)\"|'([^']+)'")
_EXPECTED = re.compile(
    r"(?i)(expected:?|(assignable|assigned) to [^`\"]*(`\w+` of type)?|variable has type)"
    r" ?(`[^`]*`|\"[^\"]*\")"
)
_FOUND = re.compile(r"(?:found|got|[Tt]ype|^|and) ?(?:`([^`]+)`|\"([^\"]+)\")")
_BUILT_IN = re.compile(
    r"(None|Literal(String)?|bool|int|float\*?|complex|str|bytes|bytearray|list|dict|set|frozenset"
    r"|tuple|Coroutine(Type)?)(\[.*)?$"
)
_SPECULATIVE = re.compile(r"[&~]| -> |^TypeVar$|\| Unknown|Unknown \||\[[^]]*\|.*\[.*\|")
"""Matches the types on which checkers differ: narrowed, callable, guessed or deeply nested."""
_SCALAR = re.compile(r"(?i:expected|to|type) [`\"](bool|int|float|str|bytes|bytearray|None)[`\"]")
_OTHER_PYTHONS_NAMES = re.compile(
    "basestring|buffer|cmp|execfile|file|long|raw_input|reduce|reload|unichr|unicode|xrange"
    "|(Standard|Windows)Error|(Base)?ExceptionGroup|EncodingWarning|aiter|anext"
)
_SIDE_FOLDER = re.compile(r"(^|/)(examples?|docs?|scripts|benchmarks?)/")
"""Matches the folders whose scripts use packages that the project itself need not declare."""


class SoftPolicy:
    """The policy for one checker's result."""

    def __init__(
        self, result: CheckResult, role: Role, lines: ChangedLines, evidence: Evidence
    ) -> None:
        self._role, self._outside = role, frozenset(result.outside_scope)
        self._lines, self._evidence = lines, evidence
        old = [error for error in result.before if error.severity == "error"]
        self._old_lines = {(error.path, error.line, error.code) for error in old}
        self._old_messages = {error.message for error in old}

    def apply(self, new: Sequence[Diagnostic]) -> list[Diagnostic]:
        """Return the `new` diagnostics with the severity that they deserve."""
        return [judged for diagnostic in new if (judged := self._judge(diagnostic))]

    def _judge(self, error: Diagnostic) -> Diagnostic | None:
        path, is_python = error.path, error.path.endswith((".py", ".pyi"))
        # A compiler is the project's own check even where nothing sets it up.
        is_soft = self._role == "stand-in" or (self._role == "default" and is_python)
        if not (is_soft or path in self._outside) or not has_kinds(path):
            return error
        if (kind := kind_of(error)) == "syntax":
            return error
        if is_python:
            syntax = parse(self._lines.source(self._lines.after, path))
            if self._is_excused(error, kind, syntax):
                return None
            refuses = self._refuses_python(error, kind, syntax)
        else:
            if scripts.is_untyped(path) and kind in ("opinion", "noise"):
                return None
            worked, is_known = self._worked(error), error.message in self._old_messages
            after = self._lines.after
            refuses = scripts.refuses(error, kind, after, worked=worked, is_known=is_known)
        return error if refuses else replace(error, severity="warning")

    def _worked(self, error: Diagnostic) -> bool:
        """Return whether the change did not write the line, and the checker had no such error."""
        path, line = self._lines.origin(error.path), self._lines.old_line(error.path, error.line)
        return line is not None and (path, line, error.code) not in self._old_lines

    def _is_excused(self, error: Diagnostic, kind: Kind, syntax: ParsedFile) -> bool:
        """Return whether the project has said, in one way or another, that it expects this."""
        line, subject, evidence = error.line, _subject(error), self._evidence
        if kind == "noise" or excuses.is_ignored(syntax, line, kind):
            return True
        if kind not in ("name", "module", "member"):
            return evidence.mypy_ignores(error.path) and kind not in ("call", "definition")
        if excuses.is_caught(syntax, line, kind):
            return not self._worked(error)
        if kind == "name":
            is_builtin = bool(_OTHER_PYTHONS_NAMES.fullmatch(subject))
            return is_builtin and excuses.is_conditional(syntax, line)
        if evidence.is_own_module(subject):
            return False
        # Where a package is not installed, any folder of its name passes for it.
        is_missing = kind == "module" or evidence.is_folder(subject)
        is_package = is_missing and subject.partition(".")[0] not in sys.stdlib_module_names
        is_optional = excuses.is_conditional(syntax, line)
        return is_optional or (is_package and evidence.is_dependency(subject))

    def _refuses_python(self, error: Diagnostic, kind: Kind, syntax: ParsedFile) -> bool:
        if kind == "opinion" or excuses.is_caught(syntax, error.line, kind):
            return False
        is_private = kind == "attribute" and _name(error).startswith("_")
        if is_private and not self._is_own_class(error):
            return False  # A library's stubs leave out its private attributes.
        statement = excuses.statement_lines(syntax, error.line)
        is_kept = all(self._lines.old_line(error.path, line) for line in statement)
        if kind == "module" and not is_kept:
            # The checker may not know the search path, nor the script's own requirements.
            module = _subject(error)
            if self._evidence.is_own_module(module):
                return not self._evidence.has_module(module)
            return not _SIDE_FOLDER.search(error.path)
        if self._is_certain(error, kind):
            return True
        if is_kept and kind != "member":
            return self._worked(error) and self._is_break(error, kind, syntax)
        if error.message.startswith("Return type") and "found `Literal" in error.message:
            # A function that worked now returns a constant that its callers do not expect.
            was_at = self._lines.old_line(error.path, excuses.function_line(syntax, error.line))
            if was_at and error.path not in self._outside and self._is_contradiction(error):
                return True
        if self._role != "default" or kind not in ("mismatch", "override"):
            return False
        if kind == "override" or error.code == "invalid-parameter-default":
            header = decode(b" ".join(map(syntax.source.line, statement)))
            if self._evidence.retyped & set(re.findall(r"def (\w+)", header)):
                return True
        is_for_another_python = "rgument" in error.message and excuses.is_conditional(
            syntax, error.line
        )
        return kind == "mismatch" and not is_for_another_python and self._is_contradiction(error)

    def _is_certain(self, error: Diagnostic, kind: Kind) -> bool:
        evidence, types = self._evidence, _found_types(error)
        if kind == "member":
            if self._worked(error) and evidence.was_only_dynamic(_name(error)):
                return False
            # Stubs leave out private names.
            return evidence.is_own_module(_subject(error)) or not _name(error).startswith("_")
        if types == ["object"]:
            # This is the type of every name that a module's `__getattr__` is left to answer.
            line = decode(self._lines.source(self._lines.after, error.path).line(error.line))
            if any(starmap(evidence.lacks_member, re.findall(r"(\w+)\.(\w+)", line))):
                return True
        if kind not in ("attribute", "operation"):
            return kind in ("name", "module", "call", "definition")
        if error.message in self._old_messages or not all(map(_is_plain, types)):
            return False
        # An attribute that starts as `None` is usually set somewhere that the checker cannot see.
        if types and all(_BUILT_IN.match(found) and found != "None" for found in types):
            return True
        if kind == "operation" or not error.message.startswith(("Object", "Class", '"', "Cannot")):
            return False
        return self._is_own_class(error) and not evidence.is_defined(_name(error))

    def _is_own_class(self, error: Diagnostic) -> bool:
        owner = re.sub(r"^(type\[|<class ')|\W.*", "", _subject(error))
        return owner == "Self" or bool(owner and self._evidence.is_class(owner))

    def _is_break(self, error: Diagnostic, kind: Kind, syntax: ParsedFile) -> bool:
        """Return whether an error on a line that stayed shows more than a newly known type."""
        evidence, types = self._evidence, _found_types(error)
        statement = excuses.statement_lines(syntax, error.line)
        text = decode(b" ".join(map(syntax.source.line, statement)))
        called = set(re.findall(r"(\w+)\(", text))
        if kind == "mismatch" and "rgument" in error.message and called & evidence.reordered:
            return True
        if called & evidence.newly_typed:
            return False
        around = f"{error.message} {excuses.function_text(syntax, error.line)}"
        is_retyped = not evidence.retyped.isdisjoint(re.findall(r"\w+", around))
        words = set(re.findall(r"\w+", " ".join(types)))
        if kind == "mismatch" and "None" not in words:
            # With the same annotations and imports, it is the value itself that has changed.
            if evidence.keeps_annotations and evidence.alters_code:
                return True
            scalar = _SCALAR.search(error.message)
            if scalar and is_retyped and words.isdisjoint({scalar[1], "Literal", "Unknown"}):
                return True
        if any(map(_SPECULATIVE.search, types)):
            return False
        if kind == "mismatch":
            is_reshaped = not evidence.reshaped.isdisjoint(_quoted(error))
            is_plain = is_reshaped or self._is_contradiction(error)
        else:
            is_plain = all(map(_is_plain, types))
        if types == ["None"]:
            is_plain = is_plain and not evidence.starts_as_none(re.findall(r"\.(\w+)", text))
        if is_plain:
            return bool(evidence.retyped) or evidence.alters_code
        # Another class may do as well, and the code may never meet the rest of a union. So this
        # counts only where annotated code relies on an annotation that the change rewrote.
        return is_retyped and excuses.is_annotated(syntax, error.line) and not is_test(error.path)

    def _is_contradiction(self, error: Diagnostic) -> bool:
        """Return whether a value plainly does not fit an annotation that somebody wrote."""
        types = _found_types(error)
        if error.message.startswith("Argument is"):
            return False  # The callee has no name, so its type was inferred.
        attribute = re.search(r"to attribute `(\w+)`", error.message)
        if attribute and not self._evidence.is_annotated(attribute[1]):
            return False
        if error.code == "invalid-implicit-return":
            return "always" in error.message
        if not types or not _is_plain(types[0]) or _SPECULATIVE.search(types[0]):
            return False
        if types == ["None"] and error.code == "invalid-parameter-default":
            return False  # This is the old way to write an optional parameter.
        return bool(_BUILT_IN.match(types[0]) or _SCALAR.search(error.message))


def _quoted(error: Diagnostic) -> list[str]:
    return ["".join(groups) for groups in _QUOTED.findall(error.message.partition("\n")[0])] or [""]


def _subject(error: Diagnostic) -> str:
    """Return the name, module or type that a message is about."""
    is_reversed = error.message.startswith(("Attribute", "Cannot access")) or (
        "attribute of module" in error.message
    )
    return _quoted(error)[-1 if is_reversed else 0]


def _name(error: Diagnostic) -> str:
    """Return the attribute or member that a message misses."""
    return next((name for name in _quoted(error) if name != _subject(error)), "")


def _found_types(error: Diagnostic) -> list[str]:
    """Return the types of the values that a message objects to."""
    if kind_of(error) == "attribute":
        return [_subject(error)]
    headline = _EXPECTED.sub("", error.message.partition("\n")[0])
    if error.code == "unsupported-operator":
        headline = " ".join([headline, *error.related])
    return ["".join(groups) for groups in _FOUND.findall(headline)]


def _is_plain(found: str) -> bool:
    """Return whether a type is one known class, and no union, intersection or guess."""
    outer = found
    while (shorter := re.sub(r"\[[^\[\]]*\]", "", outer)) != outer:
        outer = shorter
    return not re.search(r"[|&~]|\b(Unknown|Any|object|Optional|Union)\b", outer)
