"""Checks an edit with one run of a compiler that starts anew each time, if the edit is clean.

In a module whose code is complete, canaries neither cause nor hide an error. So the run that proves
which files are checked also finds the edit's errors. A baseline is needed only if there are some,
and a run without canaries only if some are not in the baseline.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from empryo.lsp_clients.checkers.checker import Edit, Findings, SessionChecker
from empryo.lsp_clients.checkers.session import CheckerSession
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.protocol.raw_diagnostic import ERROR, Diagnostics, RawDiagnostic

_MODULE_SYNTAX = re.compile(rb"""(?m)^(?:export\b(?!\s*=)|import\s*[\w{*"'])""")
_TYPESCRIPT_SYNTAX_CODE = re.compile(r"1\d{3}|1700\d")


class SingleRunChecker(SessionChecker):
    """A command, such as `vue-tsc`, that goes on to the next file after a canary."""

    async def _diagnose(self, session: CheckerSession, edit: Edit) -> Findings:
        trial = _AddedCanaries(session, edit.after, edit.paths_in(edit.after))
        return await self._diagnose_with(trial, session, edit)

    async def _diagnose_with(
        self, trial: "TrialRun", session: CheckerSession, edit: Edit
    ) -> Findings:
        paths = edit.paths_in(edit.after)
        unverified = await self._verifier(session, edit, trial.found, trial.fetch).unverified()
        new = trial.found if trial.is_complete else await session.diagnostics(edit.after, paths)
        old = await session.baseline(edit.before, edit.paths_in(edit.before), new, edit.touched)
        if trial.is_complete and trial.tally(new) - trial.tally(old):
            new = await session.diagnostics(edit.after, paths)
        return Findings(old, new, unverified)


class TrialRun(ABC):
    """The run with canaries, whose other diagnostics are kept."""

    confirmed: Collection[int] = (ERROR,)
    """The severities that `tally` counts."""

    def __init__(self, session: CheckerSession, state: ProjectState, paths: set[str]) -> None:
        self._session, self._state, self._paths = session, state, paths
        self.found: dict[str, Sequence[RawDiagnostic]] = dict.fromkeys(paths, ())
        self.is_complete = False
        """Whether `found` holds every error that a run without canaries would give."""

    @abstractmethod
    async def fetch(
        self, trial: ProjectState, paths: Collection[str], upcoming: Collection[str]
    ) -> Diagnostics:
        """Return the canaries' diagnostics, on the lines where `trial` has the canaries."""

    def tally(self, diagnostics: Diagnostics) -> Counter[tuple[str, str, str]]:
        """Count the diagnostics that, if they are new, a run without canaries has to confirm."""
        return Counter(
            (path, item.code, item.message)
            for path, items in diagnostics.items()
            for item in items
            if item.severity in self.confirmed
        )


class _AddedCanaries(TrialRun):
    """A trial run with the canaries where they were planted."""

    async def fetch(
        self, trial: ProjectState, paths: Collection[str], upcoming: Collection[str]
    ) -> Diagnostics:
        results = await self._session.fetch(trial, {*paths, *self._paths})
        self.found.update(results)
        self.is_complete = True
        for path, planted in trial.overlays.items():
            if planted is not None and planted != (text := self._state.read(path)):
                items, added = results.get(path, ()), _added_lines(text, planted)
                self.found[path] = [_moved(item, added) for item in items if item.line not in added]
                own = [item for item in items if item.line in added]
                self.is_complete &= _is_inert(path, text, own)
        return results


def _added_lines(text: bytes, planted: bytes) -> range:
    """Return the lines, from 0, that hold only canaries, between the halves of a split line."""
    lines = text.split(b"\n")
    pairs = enumerate(zip(lines, planted.split(b"\n"), strict=False))
    split = next((number for number, (old, new) in pairs if old != new), len(lines) - 1)
    return range(split + 1, split + planted.count(b"\n") - text.count(b"\n"))


def _moved(item: RawDiagnostic, added: range) -> RawDiagnostic:
    """Return a diagnostic on the lines that it has without the canaries."""
    shift = len(added) + 1 if item.line >= added.stop else 0
    return replace(item, line=item.line - shift, end_line=item.end_line - shift)


def _is_inert(path: str, text: bytes, own: Sequence[RawDiagnostic]) -> bool:
    """Return whether a file means the same with its canaries, whose diagnostics are `own`."""
    last_line = text.rstrip().rpartition(b"\n")[2].strip()
    if last_line.startswith((b"//", b"/*")) or b"\r" in text.replace(b"\r\n", b""):
        return False  # The comment would apply to a canary, or the lines are counted otherwise.
    if path.endswith(".rs"):
        return last_line.endswith((b"}", b";")) and all(item.severity != ERROR for item in own)
    is_module = path.endswith((".vue", ".svelte")) or bool(_MODULE_SYNTAX.search(text))
    return is_module and not any(_TYPESCRIPT_SYNTAX_CODE.fullmatch(item.code) for item in own)
