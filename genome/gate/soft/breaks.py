"""Decide whether an error about Python shows that a change breaks code that worked.

A statement that a change leaves alone gains an error for one of two reasons: what it relies on has
changed, or the checker only knows more, as it does from a new annotation. The first is a break.
"""

import re

from empryo.genome.gate.soft.certainty import sees_the_callee
from empryo.genome.gate.soft.edits import Edits
from empryo.genome.gate.soft.evidence import Evidence
from empryo.genome.gate.soft.findings import Finding, class_name
from empryo.genome.gate.soft.kinds import MISMATCHES
from empryo.genome.gate.soft.statement import Statement
from empryo.genome.languages import is_test


def is_break(finding: Finding, statement: Statement, evidence: Evidence) -> bool:
    """Return whether a new error on a statement that stayed shows more than a newly known type."""
    edits = evidence.edits
    if finding.kind in ("name", "module", "member"):
        return edits.unbinds(finding.name or finding.module.rpartition(".")[2])
    if finding.kind == "result" and not finding.found:
        return False  # Checkers differ on whether the end of a function can be reached.
    if finding.kind == "override":
        # Under a new base, a method may differ only in ways that no caller relies on.
        member = re.search(r"\bdef (\w+)|^\s*(\w+)\s*[:=]", statement.text)
        if member and not edits.redeclares(member[1] or member[2]):
            return False
    if finding.kind == "call":
        return sees_the_callee(finding, statement, evidence) and edits.alters_code
    if finding.kind == "argument" and statement.called & edits.reordered:
        return True
    if statement.called & edits.newly_typed or not (edits.retyped or edits.alters_code):
        return False
    if finding.kind == "attribute" and finding.is_plain and finding.found != ["None"]:
        # A class that never had the attribute was not what the code really met.
        owner = class_name(finding.found[0]) if finding.found else ""
        is_removed = edits.unbinds(finding.name) or owner in edits.reshaped
        if not is_removed and owner == "Self":
            owner = statement.enclosing_class
            return owner in edits.reshaped and not evidence.definitions.is_mixin(owner)
        return is_removed or not finding.name.startswith("_")
    if finding.kind in MISMATCHES and _is_another_value(finding, edits):
        return True
    if _is_plain_misfit(finding, statement, evidence):
        return True
    # Another class may do as well, and the code may never meet the rest of a union. So this counts
    # only where annotated code relies on an annotation that the change rewrote.
    around = re.findall(r"\w+", f"{finding.callee} {finding.name} {statement.function_text}")
    relies = statement.is_annotated and not edits.retyped.isdisjoint(around)
    return relies and not is_test(statement.path) and not _is_base_of_expected(finding, evidence)


def is_contradiction(finding: Finding, evidence: Evidence) -> bool:
    """Return whether a value plainly does not fit an annotation that somebody wrote."""
    if finding.kind not in MISMATCHES or not finding.found or not finding.expected:
        return False
    if finding.kind == "argument" and not finding.callee:
        return False  # The callee's type was inferred.
    if finding.name and not evidence.is_annotated(finding.name):
        return False
    if finding.kind == "default" and finding.found == ["None"]:
        return False  # This is the old way to write an optional parameter.
    if "Literal" in finding.expected and finding.found[0] in ("str", "int", "bool", "bytes"):
        return False  # It may well be one of those values.
    is_simple = finding.is_built_in or (finding.is_plain and finding.expects_scalar)
    return is_simple and not finding.is_guess


def breaks_a_promise(finding: Finding, statement: Statement, evidence: Evidence) -> bool:
    """Return whether new code gives a function or variable a value that its users do not expect."""
    edits = evidence.edits
    if not finding.is_built_in or finding.is_guess:
        return False
    if finding.kind == "result":
        is_kept = edits.keeps(statement.path, statement.function_line)
        return is_kept and is_contradiction(finding, evidence)
    target = re.match(r"[\w.]*?(\w+)(\[[^]]*\])?\s*[:=]", statement.text)
    # A test may put anything anywhere, to see what happens.
    if not target or target[1] not in edits.annotated_alike or is_test(statement.path):
        return False
    is_item = finding.kind == "mismatch" and target[2] is not None
    return is_item or (finding.kind == "assignment" and is_contradiction(finding, evidence))


def _is_another_value(finding: Finding, edits: Edits) -> bool:
    """Return whether the value itself changed, as it must have if no annotation or import did."""
    has_none = any("None" in found for found in finding.found)
    return not has_none and edits.keeps_annotations and edits.alters_code


def _is_plain_misfit(finding: Finding, statement: Statement, evidence: Evidence) -> bool:
    """Return whether nothing of the found type could do."""
    if finding.is_guess:
        return False
    if finding.found == ["None"] and evidence.starts_as_none(
        re.findall(r"\.(\w+)", statement.text)
    ):
        return False
    if finding.kind not in MISMATCHES:
        return finding.is_plain
    classes = map(class_name, [*finding.found, finding.expected])
    return not evidence.edits.reshaped.isdisjoint(classes) or is_contradiction(finding, evidence)


def _is_base_of_expected(finding: Finding, evidence: Evidence) -> bool:
    """Return whether the value may well be of the expected class, which extends the found one."""
    if not (finding.found and finding.expected and finding.is_plain) or finding.is_built_in:
        return False
    return class_name(finding.found[0]) in evidence.definitions.ancestors(
        class_name(finding.expected)
    )
