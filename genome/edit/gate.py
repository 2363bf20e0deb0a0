"""Judge a change set before anything is written. Only a positive answer makes a pass."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

from empryo.genome.derive import with_overlays
from empryo.genome.edit import own_checks
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Checker, Checkers, Diagnostic, NoAnswer, Question, Report
from empryo.genome.edit.mentions import find_mentions
from empryo.genome.edit.novelty import new_diagnostics
from empryo.genome.edit.outcome import Outcome, Verdict
from empryo.genome.edit.reach import Reach, reach
from empryo.genome.errors import BadInput
from empryo.genome.graph import Genome
from empryo.genome.languages import language_of
from empryo.genome.wording import counted, listed


@dataclass
class _Answers:
    reports: list[Report] = field(default_factory=list)
    checkers: list[str] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    """Files in which some checker would have found a type error."""
    unseen: dict[str, str] = field(default_factory=dict)
    """Files in which some checker would not, each with the reason."""
    failures: list[str] = field(default_factory=list)


async def judge(
    before: Genome, changes: ChangeSet, checkers: Checkers, timeout: float, *, strict: bool = False
) -> Outcome:
    if stale := [
        path for path, c in changes.files.items() if before.snapshot.read(path) != c.before
    ]:
        raise BadInput(
            "changed_on_disk", f"{listed(stale)} changed after being read. Make the edit again."
        )
    after = await asyncio.to_thread(with_overlays, before, changes.overlays)
    affected = await asyncio.to_thread(reach, before, after, changes)

    answers = _Answers(
        unseen=dict.fromkeys(
            affected.unread, "Empryo does not read this kind of file; run it or its tests."
        )
    )
    by_language: dict[str, set[str]] = defaultdict(set)
    for path in affected.possible:
        if language := language_of(path):
            by_language[language.name].add(path)
    work: dict[Checker, set[str]] = defaultdict(set)
    for name, paths in sorted(by_language.items()):
        found = await checkers.for_language(name)
        for checker in found:
            work[checker] |= paths
        if not found:
            # A changed settings file affects no source file for certain, yet is not harmless.
            blamed = paths & affected.certain or (
                affected.old_settings.keys() if not affected.certain else ()
            )
            answers.unseen.update(dict.fromkeys(blamed, checkers.advice(name)))
    await asyncio.gather(
        *(
            _ask(checker, paths, before, after, affected, timeout, answers)
            for checker, paths in work.items()
        )
    )
    return await asyncio.to_thread(_conclude, before, after, changes, affected, answers, strict)


async def _ask(
    checker: Checker,
    paths: set[str],
    before: Genome,
    after: Genome,
    affected: Reach,
    timeout: float,
    answers: _Answers,
) -> None:
    snapshots = [after.snapshot]
    if affected.old_settings:
        # A batch must not pass by switching off the check that it would fail.
        snapshots.append(after.snapshot.with_overlays(affected.old_settings))
    must_see = paths & affected.certain & after.snapshot.paths
    imports = [pair for pair in affected.imports if paths.issuperset(pair)]
    try:
        async with asyncio.timeout(timeout):
            reports = [
                await checker.examine(
                    Question(before.snapshot, snapshot, sorted(paths), sorted(must_see), imports)
                )
                for snapshot in snapshots
            ]
    except NoAnswer as error:
        answers.failures.append(f"{checker.name} gave no answer: {error}")
    except TimeoutError:
        answers.failures.append(
            f"{checker.name} did not answer within {timeout:g} s. "
            "Try again, or raise `timeout` under [gate] in the settings."
        )
    else:
        blind = {path: reason for report in reports for path, reason in report.blind.items()}
        answers.reports += reports
        answers.checkers.append(checker.name)
        answers.seen |= paths - blind.keys()
        answers.unseen.update(blind)


def _conclude(
    before: Genome,
    after: Genome,
    changes: ChangeSet,
    affected: Reach,
    answers: _Answers,
    strict: bool,
) -> Outcome:
    found = [
        each
        for report in answers.reports
        for each in new_diagnostics(report.before, report.after, before, after, changes)
    ]
    # Where a checker sees a file it overrules the grammar and the genome, which know less.
    unseen = affected.certain - answers.seen
    for own in (
        own_checks.new_compile_errors(changes),
        own_checks.new_syntax_errors(changes, unseen),
        own_checks.new_duplicates(after, changes),
        own_checks.lost_files(before, after, changes, unseen),
        own_checks.lost_symbols(before, after, changes, unseen),
    ):
        reported = {(each.path, each.line) for each in found if each.severity == "error"}
        found += [each for each in own if (each.path, each.line) not in reported]
    mentions = [each for renamed in changes.renames for each in find_mentions(after, renamed)]
    found += own_checks.doubtful_uses(mentions)
    found = sorted(dict.fromkeys(found), key=lambda each: (each.path, each.line))
    errors = tuple(each for each in found if each.severity == "error")
    warnings = tuple(each for each in found if each.severity == "warning")
    unchecked = {
        path: why for path, why in sorted(answers.unseen.items()) if path not in answers.seen
    }

    verdict: Verdict = "passed"
    if errors or (strict and warnings):
        verdict = "failed"
    elif answers.failures:
        verdict = "inconclusive"
    elif unchecked:
        verdict = "unchecked"
    return Outcome(
        changes,
        verdict,
        accepted=verdict == "passed" or (verdict == "unchecked" and not strict),
        new_errors=errors,
        new_warnings=warnings,
        checkers=tuple(sorted(answers.checkers)),
        unchecked=tuple(unchecked),
        mentions=tuple(dict.fromkeys(mentions)),
        notes=(
            *answers.failures,
            *(each.caution for each in changes.renames if each.caution),
            *_unchecked_notes(unchecked),
            *_import_notes(answers.reports, changes, found),
        ),
    )


def _unchecked_notes(unchecked: dict[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for path, reason in unchecked.items():
        by_reason[reason].append(path)
    return [f"Not checked: {listed(paths)}: {reason}" for reason, paths in by_reason.items()]


def _import_notes(reports: list[Report], changes: ChangeSet, new: list[Diagnostic]) -> list[str]:
    """Comparing before with after would hide that uses of a missing dependency go unchecked."""
    old = {each for report in reports for each in report.after if each.unresolved_import} - set(new)
    if not old:
        return []
    first = min(old, key=lambda each: (each.path not in changes.files, each.path, each.line))
    where = f"{first.path}:{first.line}: {first.message.splitlines()[0]}"
    return [
        f"{counted(len(old), 'import')} did not resolve even before this change, so what "
        f"comes from there is not checked (first at {where}). Installing the project's "
        "dependencies may close the gap."
    ]
