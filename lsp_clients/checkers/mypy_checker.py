"""Checks an edit with mypy in as few runs as are sound, since each takes seconds.

The canaries go at the ends of the files, where they move no line and hide no error. So the run
that proves which files mypy checks also finds the edit's errors, as `single_run` describes.
"""

import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from empryo.genome.base.source import Source, decode
from empryo.lsp_clients.checkers.checker import Edit, Findings
from empryo.lsp_clients.checkers.mypy_session import MypySession
from empryo.lsp_clients.checkers.session import CheckerSession
from empryo.lsp_clients.checkers.single_run import SingleRunChecker, TrialRun
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import (
    ERROR,
    SETTINGS,
    WARNING,
    Diagnostics,
)

_ENDS_EARLY = re.compile(rb"(?m)^(?:raise\b|(?:sys\.|os\._)?exit\(|while (?:True|1)\b)")
_CANARY = b"_empryo_canary"
_ORDER_DEPENDENT = "has-type"
"""The code of an error that depends on the order in an import cycle, which a cache can change."""


class MypyChecker(SingleRunChecker):
    """The project's mypy."""

    session_type = MypySession

    async def _diagnose(self, session: CheckerSession, edit: Edit) -> Findings:
        assert isinstance(session, MypySession)
        await in_thread(lambda: session.learn_runs(edit.before, edit.after))
        paths = edit.paths_in(edit.after)
        trial = _CanariesAtEnd(session, edit.after, paths)
        found = await self._diagnose_with(trial, session, edit)
        new = found.new
        if any(
            code == _ORDER_DEPENDENT for _, code, _ in trial.tally(new) - trial.tally(found.old)
        ):
            new = await session.fetch_without_cache(edit.after, paths)
        if edit.touched <= edit.after.fingerprints.keys():
            # Only a change to the settings, or the loss of a file that they name, is to blame.
            new = {
                path: [item for item in items if item.code != SETTINGS or path in edit.touched]
                for path, items in new.items()
            }
        named = await in_thread(lambda: session.named_by_runs(edit.after, paths))
        return replace(found, new=new, unread=paths - named - set(edit.request.must_see))


class _CanariesAtEnd(TrialRun):
    """A trial run with the canaries moved to the ends of their files."""

    confirmed = (ERROR, WARNING)

    async def fetch(
        self, trial: ProjectState, paths: Collection[str], upcoming: Collection[str]
    ) -> Diagnostics:
        texts, moves, is_complete = {}, {}, True
        modules = _module_endings(trial.fingerprints)
        for path, planted in trial.overlays.items():
            if planted is None or planted == (text := self._state.read(path)):
                continue
            if _ENDS_EARLY.search(text):
                # The end is unreachable, and at the top the canaries hide errors of imports.
                is_complete = False
            else:
                texts[path], moves[path] = _moved_to_end(Source(path, text), planted, modules)
        results = await self._session.fetch(trial.with_texts(texts), paths, upcoming)
        canaries = dict(results)
        for path, items in results.items():
            lines = moves.get(path, {})
            self.found[path] = [item for item in items if item.line not in lines]
            if lines:
                canaries[path] = [
                    replace(item, line=lines[item.line]) for item in items if item.line in lines
                ]
        # A bracket that is left open takes the canaries in.
        codes = {item.code for items in results.values() for item in items}
        self.is_complete = is_complete and "syntax" not in codes
        return canaries


def _moved_to_end(
    source: Source, planted: bytes, modules: set[str]
) -> tuple[bytes, dict[int, int]]:
    """Return `source` with the canaries of `planted` at its end, and the old line of each."""
    head = source.data + source.newline * 2
    first = len(Source(source.path, head).line_starts) - 1
    own = set(source.data.splitlines())
    # `pass` keeps a dangling decorator an error, and imports under `MYPY` weigh least in a cycle.
    lines = [(-1, b"pass")]
    probes = [(-1, b"if MYPY:"), (-1, b"    pass")]
    for number, line in enumerate(planted.splitlines()):
        if _CANARY in line and line not in own:
            if not line.startswith(b"from "):
                lines.append((number, line))
            elif _changes_no_import(decode(line.split()[1]), source, modules):
                probes.append((number, b"    " + line))
    numbers, block = zip(*lines, *probes, strict=True)
    return head + source.newline.join([*block, b""]), dict(enumerate(numbers, first))


def _module_endings(paths: Iterable[str]) -> set[str]:
    """Return the path of each module and package, from each folder above it."""
    endings: set[str] = set()
    for path in paths:
        parts = posixpath.splitext(path)[0].split("/")
        for end in range(1, len(parts) + 1):
            endings.update("/".join(parts[start:end]) for start in range(end))
    return endings


def _changes_no_import(module: str, source: Source, modules: set[str]) -> bool:
    """Return whether a canary can import `module` and leave mypy's view of the file as it is.

    A name that is no module would be taken for a missing one, whose type is `Any`. An import of a
    package around the file would change the order in which mypy checks a cycle.
    """
    name, text = re.escape(module), decode(source.data)
    if re.search(rf"\bfrom\s*{name}\s*import\b|(?m:^)\s*import\s+{name}\b", text):
        return True
    path = module.lstrip(".").replace(".", "/")
    if dots := len(module) - len(module.lstrip(".")):
        path = posixpath.normpath(posixpath.join(source.path, *[".."] * dots, path))
    is_inside = dots or f"/{path.partition('/')[0]}/" in f"/{source.path}"
    is_only_passed = not module.strip(".") or re.search(rf"\bfrom\s*{name}\.\w", text)
    return path in modules and not (is_inside and is_only_passed)
