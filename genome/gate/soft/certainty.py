"""Decide whether an error about Python is certain to fail when the code runs.

A checker does not see what decorators, metaclasses, `globals()` and build steps add. So its word is
not enough: the project's source must leave no room for those.
"""

import builtins
import re
from collections.abc import Collection

from empryo.genome.gate.soft.evidence import Evidence
from empryo.genome.gate.soft.findings import Finding, class_name
from empryo.genome.gate.soft.statement import Statement

SIDE_FOLDER = re.compile(r"(^|/)(examples?|docs?|scripts|tools|benchmarks?|notebooks?)/")
"""Matches the folders whose scripts use packages that the project itself need not declare."""
_TYPING_SAMPLES = re.compile(
    r"(^|/)(typ(e|ing)[-_]?(tests?|examples|checks?|safety)|tests?/(typing|mypy|pyright))/"
)
"""Matches the folders of code that only checkers read, and that is often wrong on purpose."""
_MAKES_NAMES = re.compile(
    r"\b(globals|locals|vars)\(\)(\[[^\n]*\] *=[^=]|\.(update|setdefault))|\bexec\("
    r"|\bsetattr\((sys\.modules|\w*mod)|\b_convert_?\("
)
_CONSTRUCTORS = ("__init__", "__new__")
_DECLARE_THEIR_ATTRIBUTES = frozenset(["pydantic", "pydantic_settings"])


def is_certain(finding: Finding, statement: Statement, evidence: Evidence) -> bool:
    if finding.kind not in ("name", "module", "member") and _TYPING_SAMPLES.search(statement.path):
        return False
    match finding.kind:
        case "name":
            return not _may_be_injected(finding.name, statement.path, evidence)
        case "module":
            return _is_missing_module(finding.module, statement, evidence)
        case "member":
            return _is_missing_member(finding, statement, evidence)
        case "call":
            return _is_wrong_call(finding, statement, evidence)
        case "attribute":
            return _is_missing_attribute(finding, statement, evidence)
        case "operation":
            return _is_on_built_in(finding)
    return finding.kind == "definition"


def is_left_to_getattr(finding: Finding, statement: Statement, evidence: Evidence) -> bool:
    """Return whether the value comes from a module's `__getattr__` that lacks the name."""
    uses = re.findall(r"(\w+)\.(\w+)", statement.text) if finding.found == ["object"] else ()
    return any(evidence.lacks_member(module, member) for module, member in uses)


def sees_the_callee(finding: Finding, statement: Statement, evidence: Evidence) -> bool:
    """Return whether the signature that a call does not fit is the one that will be called."""
    owner, _, function = finding.callee.rpartition(".")
    if function not in _CONSTRUCTORS:
        return True
    definitions = evidence.definitions
    classes = set(filter(definitions.is_class, statement.called))
    if owner == "object":
        return bool(classes) and not _may_generate_constructor(classes, evidence)
    # A variable may hold a subclass, whose constructor can differ.
    return bool(classes or statement.called & {owner, function, "cls"})


def _may_be_injected(name: str, path: str, evidence: Evidence) -> bool:
    text = evidence.texts.get(path, "")
    starred = re.findall(r"(?m)^\s*from (\S+) import \*", text)
    return (
        bool(_MAKES_NAMES.search(text))
        or any(evidence.is_package(module) for module in starred)
        or evidence.occurs(rf"""builtins(__)?(\.|(\.__dict__)?\[["']|, ["']){re.escape(name)}\b""")
        or (name in ("_", "ngettext") and evidence.occurs(r"(gettext|trans\w*|lang\w*)\.install\("))
    )


def _is_missing_module(module: str, statement: Statement, evidence: Evidence) -> bool:
    if evidence.is_own_module(module):
        # The checker may not know the search path, nor what a build makes.
        return not (evidence.has_module(module) or evidence.is_built(module))
    # A package may be declared under another name, or be needed only for a script or a branch.
    is_optional = SIDE_FOLDER.search(statement.path) or statement.is_in_branch
    return not (is_optional or evidence.edits_dependencies)


def _is_missing_member(finding: Finding, statement: Statement, evidence: Evidence) -> bool:
    module = finding.module or statement.imported_module
    if module and not evidence.is_own_module(module):
        return not finding.name.startswith("_")  # Stubs leave out private names.
    word = re.compile(rf"\b{re.escape(finding.name)}\b")
    return not any(
        _MAKES_NAMES.search(text) and word.search(text) for text in evidence.texts_of(module)
    )


def _is_wrong_call(finding: Finding, statement: Statement, evidence: Evidence) -> bool:
    if not sees_the_callee(finding, statement, evidence):
        return False
    definitions, function = evidence.definitions, finding.callee.rpartition(".")[2]
    if function and function not in _CONSTRUCTORS and not definitions.is_class(function):
        return not definitions.is_rewritten(function)
    classes = set(filter(definitions.is_class, statement.called))
    if function in _CONSTRUCTORS:
        return not any(map(definitions.is_rewritten, classes))
    if _may_generate_constructor(classes, evidence):
        # However it is generated, it takes no keyword that the project never defines.
        return bool(finding.name) and not evidence.is_defined(f"_?{re.escape(finding.name)}")
    functions = set(filter(definitions.is_function, statement.called))
    is_known = classes or functions or all(hasattr(builtins, name) for name in statement.called)
    return bool(is_known) and not any(map(definitions.is_rewritten, functions))


def _may_generate_constructor(classes: Collection[str], evidence: Evidence) -> bool:
    definitions = evidence.definitions
    return any(definitions.is_rewritten(name) or definitions.libraries(name) for name in classes)


def _is_on_built_in(finding: Finding) -> bool:
    # An attribute that starts as `None` is usually set somewhere that the checker cannot see.
    is_whole = finding.is_whole or all(found.startswith("Coroutine") for found in finding.found)
    return is_whole and finding.is_built_in and "None" not in finding.found


def _is_missing_attribute(finding: Finding, statement: Statement, evidence: Evidence) -> bool:
    if not finding.found or not finding.is_plain:
        return False
    if finding.is_built_in:
        is_unheard_of = "None" not in finding.found and not evidence.was_used(finding.name)
        return _is_on_built_in(finding) or is_unheard_of
    definitions, owner = evidence.definitions, class_name(finding.found[0])
    if owner == "Self" or (owner == statement.enclosing_class and "self." in statement.text):
        owner = statement.enclosing_class
        if definitions.is_mixin(owner):
            return False
    if not definitions.is_class(owner) or definitions.libraries(owner) - _DECLARE_THEIR_ATTRIBUTES:
        return False
    if definitions.may_have(owner, finding.name) or evidence.is_stored(finding.name):
        return False
    # What working code used without defining it comes from somewhere else.
    is_conjured = evidence.was_used(finding.name) and not evidence.was_defined(finding.name)
    return not is_conjured and not (
        finding.name.startswith("__") and definitions.is_rewritten(owner)
    )
