"""Run the checkers on the affected files, and record which files each of them covered."""

import asyncio
import logging
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from textwrap import shorten

from empryo.genome.base.plurals import listed
from empryo.genome.base.source import encode
from empryo.genome.base.time_limit import time_limit, too_slow
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import (
    Checker,
    CheckerError,
    Checkers,
    CheckRequest,
    CheckResult,
    CrossFileReference,
    Role,
)
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.gate.affected_files import AffectedFiles
from empryo.genome.gate.changed_lines import ChangedLines
from empryo.genome.gate.interface.units import words
from empryo.genome.gate.monorepo import out_of_reach, uninstalled_files
from empryo.genome.gate.outcome import Checked
from empryo.genome.gate.soft.as_run import as_run, blind_spots, shadowing_stubs
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of

_log = logging.getLogger(__name__)

_ONLY_LINTED = "Only a linter checks it. Add a type checker in the settings."
_UNSUPPORTED = "Empryo does not read this kind of file; run it or its tests."
_RUFF_SETTINGS = re.compile(r"(?:^|/)(?:pyproject|\.?ruff)\.toml$")
_NOTE_LENGTH = 400


@dataclass(frozen=True)
class _Job:
    """Some files for one checker, and the two states of the project that it is shown."""

    checker: Checker
    role: Role
    assigned: set[str]
    needed: set[str]
    """Those of `assigned` whose diagnostics may have changed."""
    before: Snapshot
    after: Snapshot


@dataclass
class CheckerReport:
    """The results of all checkers for one change, and how much of the change they cover."""

    results: list[tuple[Role, CheckResult]] = field(default_factory=list)
    checked: list[Checked] = field(default_factory=list)
    covered: set[str] = field(default_factory=set)
    """The files in which some checker would report a type error, or which cannot gain one."""
    parsed: set[str] = field(default_factory=set)
    """The covered files in which a syntax error would be reported too."""
    offered: set[str] = field(default_factory=set)
    """The files that were given to a checker which reports syntax errors, if it reads them."""
    gaps: dict[str, str] = field(default_factory=dict)
    """The files that some checker does not cover, each with the reason."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """The files that no build compiles, by the reason."""
    failures: list[str] = field(default_factory=list)
    """A message for each checker that crashed or timed out."""
    notes: list[str] = field(default_factory=list)
    advice: dict[str, str] = field(default_factory=dict)
    """The parts of `notes` and `gaps` that are about the project's set-up, by topic."""

    @property
    def unchecked(self) -> dict[str, str]:
        """The files that no checker covers, each with the reason."""
        return {path: why for path, why in sorted(self.gaps.items()) if path not in self.covered}

    def uncover(self, path: str, why: str) -> None:
        """Count a file as unchecked, whatever its checkers said."""
        self.covered.discard(path)
        self.gaps[path] = why


class CheckerRun:
    """One run of all checkers on one change, under a shared deadline."""

    def __init__(
        self,
        before: Genome,
        after: Genome,
        changes: ChangeSet,
        affected: AffectedFiles,
        timeout: float,
    ) -> None:
        self._before, self._after = before, after
        self._changes = changes
        self._lines = ChangedLines(before, after, changes)
        self._affected = affected
        self._timeout = timeout
        self._started = time.monotonic()
        self._report = CheckerReport(gaps=dict.fromkeys(affected.unsupported, _UNSUPPORTED))

    async def check_alone(self, checkers: Checkers, paths: set[str]) -> list[CheckResult]:
        """Return what type checkers say of `paths`, without their importers or any canary."""
        results: list[CheckResult] = []
        if not paths:
            return results
        snapshots = self._before.snapshot, self._after.snapshot
        try:
            async with time_limit(self._timeout, "the checkers", self._started):
                for checker, files in (await checkers.assign(paths))[0].items():
                    if not checker.linter:
                        files = files | {self._changes.moved.get(path, path) for path in files}
                        request = CheckRequest(*snapshots, sorted(files), must_see=())
                        results.append(await checker.check(request))
        except (CheckerError, TimeoutError) as error:
            _log.info("No checker confirmed a syntax error: %r", error)  # `run` will report it.
        return results

    async def run(self, checkers: Checkers) -> CheckerReport:
        """Run each file's own checkers, then fallbacks for the files that those do not cover."""
        report, affected = self._report, self._affected
        possible = affected.possible - await asyncio.to_thread(self._leave_out_packages)
        try:
            async with time_limit(self._timeout, "the checkers", self._started):
                assigned, advice = await checkers.assign(possible)
        except TimeoutError:
            report.failures.append(self._timed_out("The search for checkers"))
            return report
        typed = set().union(*(paths for checker, paths in assigned.items() if not checker.linter))
        for path in sorted(possible - typed):
            # A changed settings file affects no source file for certain, so the gap is its own.
            gaps = (
                {path} if path in affected.certain else affected.settings.get(family_of(path), ())
            )
            report.gaps.update(dict.fromkeys(sorted(gaps), advice.get(path, _ONLY_LINTED)))
        report.notes += sorted({advice[path] for path in typed & advice.keys()})
        for path, text in advice.items():
            # Where it explains a gap, its first sentence is the reason and always stays.
            if step := text if path in typed else text.partition(". ")[2]:
                report.advice[text] = step
        await self._run_all(assigned)
        report.gaps |= affected.unreadable
        report.covered |= await asyncio.to_thread(affected.unaffected, report.unchecked)

        await self._run_stand_ins(checkers, assigned, typed)
        await asyncio.to_thread(self._doubt_left_out)
        return report

    async def _run_stand_ins(
        self, checkers: Checkers, assigned: Mapping[Checker, set[str]], typed: set[str]
    ) -> None:
        """Give those of the `typed` files that their checkers did not cover to the fallbacks."""
        report, changes, after = self._report, self._changes, self._after.snapshot
        unverified = (report.gaps.keys() & typed) - report.covered
        unseen = await asyncio.to_thread(blind_spots, self._lines, typed & self._affected.certain)
        # A stub can make a call seem certain to fail, in a file that the project never checks.
        outside = {path for _, result in report.results for path in result.outside_scope}
        has_stubs = outside and shadowing_stubs(after, after.paths)
        misjudged = {path for path in outside if has_stubs and path.endswith(".py")}
        if not (paths := unverified | unseen | misjudged):
            return
        # Without its old path, all of a moved file's old errors would seem new.
        paths.update([changes.moved.get(path, path) for path in paths])
        fallbacks = await checkers.fallbacks(paths)
        misjudged &= set[str]().union(*(fallbacks[other] for other in fallbacks.keys() - assigned))
        report.results = [(role, _without(result, misjudged)) for role, result in report.results]
        await self._run_all(
            {other: files - assigned.get(other, set()) for other, files in fallbacks.items()},
            stand_in=True,
        )
        if covered := sorted(unverified & report.covered):
            why = report.gaps[covered[0]]
            report.notes.append(f"Another checker stood in for {listed(covered)}: {why}")
            report.advice[why] = report.notes[-1]

    def _doubt_left_out(self) -> None:
        """Count as unchecked each left-out file that uses a definition whose signature changes."""
        report, before, after = self._report, self._before, self._after

        def signatures(genome: Genome, path: str, qualified: str) -> list[str]:
            symbols = genome.named(path, qualified) if genome.facts(path) else []
            return [*map(genome.signature, symbols)]

        for why, paths in report.left_out.items():
            for path in list(paths):
                links = before.links(path)
                used = (
                    (at, name) for at in links.keys() & self._changes.files for name in links[at]
                )
                if any(signatures(before, *use) != signatures(after, *use) for use in used):
                    paths.remove(path)
                    report.uncover(path, f"the change alters what they use, and {why}.")
        report.left_out = {why: paths for why, paths in report.left_out.items() if paths}

    def _leave_out_packages(self) -> set[str]:
        """Return the files of a monorepo that are left out, and name the packages that matter."""
        affected = self._affected
        packages = uninstalled_files(self._after.snapshot, affected.possible, self._changes.files)
        users = packages.keys() & affected.certain
        if names := sorted({packages[path] for path in users - affected.unaffected(users)}):
            self._report.notes.append(f"Left out, because not installed: {listed(names)}.")
        reach = affected.possible, affected.certain, self._changes.files
        return packages.keys() | out_of_reach(self._after, *reach)

    async def _run_all(
        self, assigned: Mapping[Checker, set[str]], *, stand_in: bool = False
    ) -> None:
        jobs = []
        for checker, paths in assigned.items():
            jobs += await self._jobs(checker, "stand-in" if stand_in else checker.role, paths)
        responses = await asyncio.gather(*map(self._run_one, jobs))
        # Recording in the order of assignment keeps the outcome independent of who is quicker.
        for job, response in zip(jobs, responses, strict=True):
            if not isinstance(response, str):
                # Under the old settings, a linter does not know the names that the new ones add.
                is_soft = job.checker.linter and job.role == "own"
                roles: tuple[Role, Role] = job.role, "default" if is_soft else job.role
                self._report.results += zip(roles, response, strict=False)
                self._record(job.checker, job.assigned, job.needed, response)
            elif job.checker.optional:
                self._report.notes.append(f"Not linted: {shorten(response, _NOTE_LENGTH)}")
            else:
                self._report.failures.append(response)

    async def _jobs(self, checker: Checker, role: Role, paths: set[str]) -> list[_Job]:
        """Return a checker's work. Unless it is the project's own, it sees Python as that runs."""
        needed = await self._needed(checker, paths)
        job = _Job(checker, role, paths, needed, self._before.snapshot, self._after.snapshot)
        modules = {path for path in needed if path.endswith(".py")}
        if role == "own" or not modules:
            return [job]
        before, after = await asyncio.to_thread(as_run, self._lines, modules)
        hides_stubs = (before.paths, after.paths) != (job.before.paths, job.after.paths)
        stubs = {path for path in paths if hides_stubs and path.endswith(".pyi")}
        return [
            _Job(checker, role, paths - stubs, needed - stubs, before, after),
            replace(job, assigned=stubs, needed=needed & stubs),
        ]

    async def _needed(self, checker: Checker, paths: set[str]) -> set[str]:
        """Return the files in `paths` whose diagnostics from `checker` may have changed."""
        if checker.linter:
            changed = paths & self._changes.files.keys()
            # Ruff has to be given some file, to say whether it accepts its changed settings.
            if not changed and any(_RUFF_SETTINGS.search(path) for path in self._changes.files):
                return set(sorted(path for path in paths if path.endswith(".py"))[:1])
            return changed
        return paths & await asyncio.to_thread(self._affected.narrowed, checker.inference)

    async def _run_one(self, job: _Job) -> list[CheckResult] | str:
        """Return the checker's result, and any under the old settings, or why there is none."""
        checker, paths = job.checker, job.needed
        if not paths:
            return []
        affected, after = self._affected, job.after
        imports = (pair for pair in affected.imports if pair[0] in paths and pair[1] in after.paths)
        request = CheckRequest(
            job.before,
            after,
            sorted(paths),
            sorted(paths & affected.certain & after.paths),
            [] if checker.linter else list(imports),
            partial(references_of, self._after),
        )
        try:
            async with time_limit(self._timeout, checker.name, self._started):
                results = [await checker.check(request)]
                if affected.old_settings:
                    results.append(await self._under_old_settings(checker, request))
            return results
        except CheckerError as error:
            _log.info("%s failed on %d files", checker.name, len(paths))
            return f"{checker.name} gave no answer: {error}"
        except TimeoutError:
            _log.info("%s timed out on %d files", checker.name, len(paths))
            stderr = f" Its stderr:\n{checker.stderr_tail}" if checker.stderr_tail else ""
            return self._timed_out(checker.name) + stderr

    async def _under_old_settings(self, checker: Checker, request: CheckRequest) -> CheckResult:
        """Check again, so that a batch cannot pass by switching off the check that it fails."""
        reverted = request.after.with_overlays(self._affected.old_settings)
        request = replace(request, after=reverted, has_old_settings=True)
        result = await checker.check(request)
        # The old settings may name a file that is gone.
        if _rejects_settings(result) and (gone := request.before.paths - reverted.paths):
            emptied = reverted.with_overlays(dict.fromkeys(gone, b""))
            result = await checker.check(replace(request, after=emptied))
        if _rejects_settings(result):
            return replace(result, after=[])  # Its files are unverified, so they get a stand-in.
        settings = b"\n".join(filter(None, self._affected.old_settings.values()))
        # They do not know a moved Python file by its new path, and may have exempted the old one.
        exempted = [
            new
            for new, old in self._changes.moved.items()
            if new.endswith((".py", ".pyi"))
            if not words(settings).isdisjoint(words(encode(old)) - words(encode(new)))
        ]
        return _without(result, exempted)

    def _record(
        self, checker: Checker, assigned: set[str], requested: set[str], results: list[CheckResult]
    ) -> None:
        report = self._report
        unverified = {path: why for result in results for path, why in result.unverified.items()}
        left_out = results[0].left_out if results else {}
        for path, why in sorted(left_out.items()):
            report.left_out.setdefault(why, []).append(path)
        if results:
            files = (requested & self._after.snapshot.paths) - left_out.keys()
            files = files if checker.linter else files - unverified.keys()
            files = files.difference(*(result.unread for result in results))
            # A checker that left every file to another has no part in the verdict.
            if files or not (unverified or any(result.unread for result in results)):
                report.checked.append(Checked(checker.name, checker.linter, tuple(sorted(files))))
        if not checker.linter:
            report.covered |= assigned - unverified.keys()
            if not unverified:
                report.covered.update(*(result.included for result in results))
            if all(result.reads_syntax for result in results):
                report.parsed |= assigned - unverified.keys() - left_out.keys()
                report.offered |= requested
            report.gaps = unverified | report.gaps

    def _timed_out(self, who: str) -> str:
        return (
            f"{who} {too_slow(self._timeout)}. Try again, raise `timeout` under "
            "[gate] in the settings, or choose other `servers` under [languages]."
        )


def _without(result: CheckResult, paths: Collection[str]) -> CheckResult:
    return replace(result, after=[error for error in result.after if error.path not in paths])


def _rejects_settings(result: CheckResult) -> bool:
    return any(error.code == "settings" and error.severity == "error" for error in result.after)


def references_of(genome: Genome, path: str) -> list[CrossFileReference]:
    """Return a file's resolved uses of other files' definitions, top-level ones first."""
    top_level: list[CrossFileReference] = []
    members: list[CrossFileReference] = []
    for file, by_name in genome.links(path).items():
        for qualified, sites in by_name.items() if file != path else ():
            lines = frozenset(
                line for _, _, line, kind, _, how in sites if how == "named" and kind != "override"
            )
            for symbol in genome.named(file, qualified)[:1] if lines else ():
                reference = CrossFileReference(file, symbol.name, symbol.name_starts, lines)
                (members if symbol.parent else top_level).append(reference)
    return top_level + members
