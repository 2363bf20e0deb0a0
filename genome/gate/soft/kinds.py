"""What each checker's errors mean. An error that is not listed here is only an opinion."""

import re
from collections.abc import Mapping
from typing import Literal

from empryo.genome.edit.checker import Diagnostic
from empryo.genome.languages import family_of, language_of

Kind = Literal[
    "syntax",
    "newer-syntax",  # Syntax that the project's oldest Python does not have.
    "name",  # An undefined name.
    "module",  # An import of a module that does not exist.
    "member",  # A name that a module does not have.
    "call",  # A missing, extra or unknown argument.
    "definition",  # A class that cannot be defined or instantiated.
    "attribute",  # An attribute that a value's type does not have.
    "operation",  # A value that cannot be called, indexed, iterated, awaited or added.
    "argument",  # A value that does not fit its parameter's type.
    "result",  # A value that does not fit its function's return type.
    "assignment",  # A value that does not fit its variable's type.
    "default",  # A default value that does not fit its parameter's type.
    "mismatch",  # Any other value that does not fit a declared type.
    "override",  # A subclass that does not fit its base.
    "noise",  # A remark on the ignore comments that were written for another checker.
    "opinion",
]
MISMATCHES = ("argument", "result", "assignment", "default", "mismatch")

_Table = Mapping[Kind, str]
"""For each kind, a pattern for the start of `CODE: MESSAGE`. The first that matches counts."""

_TY: _Table = {
    "newer-syntax": "invalid-syntax: .*syntax was added in",
    "syntax": "invalid-syntax:",
    "name": "unresolved-reference",
    "module": "import-not-found|unresolved-import: Cannot",
    "member": "missing-module-member|unresolved-import|(missing|unresolved)-attribute: Module",
    "call": "missing-argument: [^`]*`|unknown-argument|too-many-positional-arguments"
    "|parameter-already-assigned|positional-only-parameter-as-kwarg",
    "definition": "abstract-class-instantiation|duplicate-base|inconsistent-mro"
    "|instance-layout-conflict|invalid-dataclass-field-order|dataclass-field-order",
    "attribute": "(missing|unresolved|missing-union)-attribute: (?!Unresolved)",
    "operation": "not-(callable|iterable|subscriptable)|call-non-callable|unsupported-operator"
    "|invalid-(await|context-manager|raise|exception-caught|base)|index-out-of-bounds"
    "|invalid-assignment: (Too many|Not enough) values",
    "argument": "invalid-argument-type: Argument",
    "result": "invalid-((ex|im)plicit-return:|return-type|yield)",
    "assignment": "invalid-assignment: Object",
    "default": "invalid-parameter-default",
    "mismatch": "invalid-(argument-type|assignment|generator-return-type|typed-dict-key|key)"
    "|no-matching-overload"
    "|invalid-type-form: Variable|missing-argument|missing-typed-dict-key"
    "|unknown-typed-dict-constructor-key",
    "override": "(incompatible|invalid)-(method|property|attribute|explicit)-override"
    "|lost-keyword-for-regular-parameter",
    "noise": "[a-z-]*ignore-comment",
}
_MYPY: _Table = {
    "syntax": "syntax:",
    "name": "name-defined|used-before-def",
    "module": "import-not-found",
    "member": "attr-defined: Module (.* )?has no",
    "call": "call-arg",
    "definition": "abstract:",
    "attribute": "attr-defined: .* has no|union-attr",
    "operation": "operator|index:|misc: .*(not iterable|values to unpack)",
    "argument": "arg-type",
    "result": "return(-value)?:",
    "default": "assignment: Incompatible default",
    "assignment": "assignment",
    "mismatch": "call-overload|typeddict-|(list|dict)-item",
    "override": "override",
    "noise": "unused-ignore|import-untyped",
}
_PYRIGHT: _Table = {
    "name": "reportUndefinedVariable",
    "module": "reportMissingImports",
    "member": "reportAttributeAccessIssue: .*(unknown import symbol|attribute of module)",
    "call": r"reportCallIssue: (Arguments? missing|No parameter named|Expected \d)",
    "definition": "reportAbstractUsage: Cannot instantiate",
    "attribute": "reportAttributeAccessIssue: Cannot access|reportOptionalMemberAccess",
    "operation": "report(OperatorIssue|IndexIssue|Optional)|reportCallIssue: .*not callable",
    "default": "reportArgumentType: Expression",
    "argument": "reportArgumentType",
    "result": "reportReturnType",
    "assignment": "report(AssignmentType|AttributeAccessIssue)",
    "mismatch": "reportCallIssue",
    "override": "reportIncompatible(Method|Variable)Override",
    "noise": "reportUnnecessaryTypeIgnoreComment|reportMissingModuleSource",
}
_PYREFLY: _Table = {
    "syntax": "parse-error",
    "name": "unknown-name",
    "module": "missing-import",
    "member": "missing-module-attribute",
    "call": "bad-argument-count|unexpected-(keyword|positional-argument)",
    "definition": "bad-instantiation",
    "operation": "unsupported-operation|bad-(index|unpacking)",
    "argument": "bad-argument-type",
    "result": "bad-return",
    "assignment": "bad-assignment",
    "override": "bad-override",
}
_TYPESCRIPT: _Table = {
    "syntax": "(100[2359]|101[02]|1068|1109|111[0]|112[6-9]|113[0-8]|114[0-6]|116[01]|118[05]"
    "|138[12]|143[4-9]|147[2]|1700[28]|1701[45]|800[2-9]|801[0-7]):",
    "name": "(2304|2552|2448|2662|2663|18004):",
    "module": "(2307|2792):",
    "member": "(2305|2459|2460|2613|2614|2724):",
    "call": "(2554|2555|2575):",
    "definition": "(2300|2451|2588):",
    "attribute": "(2339|2551|2341|2445|2576):",
    "operation": "(234[89]|2351|236[235]|2488|2493|253[123]|272[123]|1804[789]):",
    "mismatch": "(232[2]|234[45]|235[35]|2366|2559|2561|2678|2739|274[01]|2769|2820|1360):",
    "override": "(241[5-7]|2420|2430|2515|2654|4113):",
    "noise": "2578:",
}
_OTHERS: _Table = {
    # gopls, cargo and Pyright give a syntax error no code.
    "syntax": r": |expected|compiler\.err\.(expected|premature|illegal\.start|unclosed)",
}
_TABLES: Mapping[str, tuple[_Table, ...]] = {
    "python": (_TY, _MYPY, _PYRIGHT, _PYREFLY),
    "typescript": (_TYPESCRIPT,),
}

IGNORE_CODES: Mapping[Kind, str] = {
    "name": "name-defined|used-before-def|reportUndefinedVariable|reportUnbound|F82[123]|F405"
    "|undefined-variable|E0602|unknown-name",
    "module": "import|reportMissing|E0401",
    "member": "attr-defined|import|reportAttributeAccess|no-name-in-module|no-member|E0611|E1101"
    "|missing-module-attribute",
    "call": "call-arg|call-overload|misc|reportCallIssue|no-value-for-parameter|E112[0135]"
    "|unexpected-keyword|too-many-function-args|missing-argument|bad-argument-count",
    "definition": "abstract|misc|reportAbstractUsage|E0110",
}
"""For the kinds that are certain to fail, the codes by which other tools' comments ignore them."""


def has_kinds(path: str) -> bool:
    """Return whether the errors of a file's checkers are listed here."""
    return _family(path) in _TABLES


def kind_of(diagnostic: Diagnostic) -> Kind:
    text = f"{diagnostic.code.removeprefix('TS')}: {diagnostic.message}"
    for table in (*_TABLES.get(_family(diagnostic.path), ()), _OTHERS):
        for kind, pattern in table.items():
            if re.match(pattern, text):
                return kind
    return "opinion"


def _family(path: str) -> str:
    if path.endswith(".ipynb"):
        return "python"
    name = family_of(path).name if language_of(path) else ""
    return "typescript" if path.endswith((".vue", ".svelte", ".astro")) else name
