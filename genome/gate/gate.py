"""Check a change set before anything is written, and give the verdict.

Silence is not a pass: `passed` needs a checker that is known to analyse each affected file.
"""

import asyncio
import glob
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import counted, listed
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Checkers, Diagnostic
from empryo.genome.edit.rename.mentions import find_mentions
from empryo.genome.edit.rename.vacated import find_leftovers
from empryo.genome.gate import checks
from empryo.genome.gate.affected_files import AffectedFiles
from empryo.genome.gate.changed_lines import ChangedLines
from empryo.genome.gate.diagnostic_diff import deduplicate, new_diagnostics
from empryo.genome.gate.grammar_gaps import is_overruled, with_doubt
from empryo.genome.gate.hidden_importers import Scope, find_scope
from empryo.genome.gate.ignored import is_ignored, without_ignored
from empryo.genome.gate.outcome import UNRESOLVED_IMPORTS, Outcome, Verdict
from empryo.genome.gate.parse_first import first_syntax_errors, is_grammar_gap, syntax_errors
from empryo.genome.gate.run_checkers import CheckerReport, CheckerRun
from empryo.genome.gate.samples import sample_files
from empryo.genome.gate.soft.evidence import Evidence
from empryo.genome.gate.soft.policy import SoftPolicy
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import with_overlays

_log = logging.getLogger(__name__)


async def check_changes(
    before: Genome,
    changes: ChangeSet,
    checkers: Checkers,
    timeout: float,
    *,
    strict: bool = False,
    ignore: Sequence[str] = (),
) -> Outcome:
    """Return the outcome of applying `changes` to `before`.

    `timeout` is in seconds, for all checkers together. With `strict`, new warnings and unchecked
    files refuse the change too. Files that match a glob in `ignore` are left out. Raises
    `BadInput` if the changes were made for other text.
    """
    read = before.snapshot.read
    if stale := [path for path, change in changes.files.items() if read(path) != change.before]:
        raise BadInput(
            "changed_on_disk", f"{listed(stale)} changed after being read. Make the edit again."
        )
    outcome = await _check(before, changes, checkers, timeout, strict, ignore)
    _log.info("Verdict on %s: %s", counted(len(changes.files), "file"), outcome.headline())
    return outcome


async def _check(
    before: Genome,
    changes: ChangeSet,
    checkers: Checkers,
    timeout: float,
    strict: bool,
    ignore: Sequence[str],
) -> Outcome:
    if changes.undecided:
        return Outcome.of_undecided(changes)
    errors, suspects = await asyncio.to_thread(syntax_errors, changes)
    if errors := [error for error in errors if not is_ignored(error.path, ignore)]:
        return _unparsable(changes, errors)
    after = await asyncio.to_thread(with_overlays, before, changes.overlays)
    is_left_out = partial(is_ignored, globs=ignore)
    scope = await asyncio.to_thread(find_scope, before, after, changes, is_left_out)
    before, after = scope.before, scope.after
    affected, ignored = without_ignored(scope.affected, ignore)
    samples = await asyncio.to_thread(sample_files, before, after, affected.possible)
    affected, _ = without_ignored(affected, [*map(glob.escape, samples)])
    run = CheckerRun(before, after, scope.changes, affected, timeout)
    suspects &= affected.possible
    for result in await run.check_alone(checkers, suspects):
        if not any(error.path in suspects for error in first_syntax_errors(result.before)):
            new = new_diagnostics(result.before, result.after, before, after, changes)
            if errors := [error for error in first_syntax_errors(new) if error.path in suspects]:
                return _unparsable(changes, errors)
    report = await run.run(checkers)
    if changed_samples := sorted(samples & changes.files.keys()):
        report.left_out["they are a test's data"] = changed_samples
    outcome = await asyncio.to_thread(_outcome, scope, affected, report, strict, ignore, ignored)
    outcome = replace(scope.restored(outcome), changes=changes)
    notes = "\n".join(outcome.notes)
    return replace(
        outcome, advice={key: text for key, text in outcome.advice.items() if text in notes}
    )


def _unparsable(changes: ChangeSet, errors: list[Diagnostic]) -> Outcome:
    notes = ("Nothing else is checked until the change parses.", *changes.notes)
    return Outcome(changes, "failed", accepted=False, new_errors=tuple(errors), notes=notes)


def _outcome(
    scope: Scope,
    affected: AffectedFiles,
    report: CheckerReport,
    strict: bool,
    ignore: Sequence[str],
    ignored: set[str],
) -> Outcome:
    """Combine the checkers' new diagnostics with those of the built-in checks."""
    before, after, changes = scope.before, scope.after, scope.changes
    mentions = [mention for rename in changes.renames for mention in find_mentions(after, rename)]
    mentions += find_leftovers(after, changes)
    new: list[Diagnostic] = []
    old_imports: set[Diagnostic] = set()
    evidence = Evidence(lines := ChangedLines(before, after, changes))
    for role, result in report.results:
        fresh = new_diagnostics(result.before, result.after, before, after, changes)
        old_imports |= {error for error in result.after if error.unresolved_import} - set(fresh)
        policy = SoftPolicy(result, role, lines, evidence, scope.notebooks)
        new += policy.apply(fresh)
        for path, reason in policy.uncovered.items():
            report.uncover(path, reason)
    new += checks.doubtful_uses(mentions)
    own = checks.builtin_diagnostics(before, after, changes, affected.certain - report.parsed, new)
    own = [error for error in own if not is_overruled(error, after, report.parsed)]
    new += (with_doubt(error, before, after, report.offered) for error in own)
    ignored = ignored | {error.path for error in new if is_ignored(error.path, ignore)}
    new = deduplicate(
        error for error in new if error.path not in ignored and not is_grammar_gap(error, changes)
    )
    imports = _import_advice({old for old in old_imports if old.path not in ignored}, changes)

    verdict = _verdict(new, report, strict)
    return Outcome(
        changes,
        verdict,
        accepted=verdict == "passed" or (verdict == "unchecked" and not strict),
        new_errors=tuple(error for error in new if error.severity == "error"),
        new_warnings=tuple(warning for warning in new if warning.severity == "warning"),
        checked=tuple(report.checked),
        unchecked=tuple(report.unchecked),
        mentions=tuple(dict.fromkeys(mentions)),
        notes=(
            *dict.fromkeys(report.failures),
            *report.notes,
            *(f"Left out, because {why}: {listed(at)}." for why, at in report.left_out.items()),
            *changes.notes,
            *_unchecked_notes(report.unchecked),
            *_ignored_notes(ignored),
            *imports.values(),
        ),
        ignored=tuple(sorted(ignored)),
        advice=report.advice | imports,
    )


def _verdict(new: list[Diagnostic], report: CheckerReport, strict: bool) -> Verdict:
    if any(strict or diagnostic.severity == "error" for diagnostic in new):
        return "failed"
    if report.failures:
        return "inconclusive"
    return "unchecked" if report.unchecked else "passed"


def _unchecked_notes(unchecked: dict[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for path, reason in unchecked.items():
        by_reason[reason].append(path)
    return [f"Not checked: {listed(paths)}: {reason}" for reason, paths in by_reason.items()]


def _ignored_notes(ignored: set[str]) -> list[str]:
    return [f"Left out by `ignore` under [gate]: {listed(sorted(ignored))}."] if ignored else []


def _import_advice(old: set[Diagnostic], changes: ChangeSet) -> dict[str, str]:
    """Return a note on old unresolved imports, whose uses no checker can have checked."""
    if not old:
        return {}
    first = min(old, key=lambda error: (error.path not in changes.files, error.path, error.line))
    where = f"{first.path}:{first.line}: {first.message.splitlines()[0]}"
    note = (
        f"{counted(len(old), 'import')} did not resolve even before this change, so what "
        f"comes from there is not checked (first at {where}). Installing the project's "
        "dependencies may close the gap."
    )
    return {UNRESOLVED_IMPORTS: note}
