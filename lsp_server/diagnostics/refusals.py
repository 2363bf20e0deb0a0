"""Shows a refused edit's errors at the places where they would occur."""

import asyncio

from lsprotocol.types import Diagnostic, DiagnosticSeverity

from empryo.agent.engine.live_diagnostics.check import locate_refused_errors
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.gate.outcome import Outcome
from empryo.lsp_server.diagnostics.publisher import DiagnosticsPublisher, to_diagnostics
from empryo.lsp_server.session.workspace import Listener, Workspace

_LIFETIME_SECONDS = 300.0
_PREFIX = "The refused edit would cause this: "


class RefusalWarnings(Listener):
    """Publishes warnings that last until the next verdict, a timeout, or a change to their file."""

    def __init__(self, workspace: Workspace, publisher: DiagnosticsPublisher) -> None:
        self._workspace = workspace
        self._publisher = publisher
        self._shown: dict[str, list[Diagnostic]] = {}
        self._changed: set[str] = set()
        self._task: asyncio.Task[None] | None = None

    def checked(self, outcome: Outcome) -> None:
        self._clear()
        editor = self._workspace.editor
        if outcome.verdict == "failed" and not outcome.accepted and editor.options.diagnostics:
            self._task = editor.spawn(self._show(outcome))

    def opened(self, path: str) -> None:
        if path in self._shown:
            self._publisher.publish(self, self._shown, resend=path)

    def changed(self, path: str) -> None:
        self._changed.add(path)
        if self._shown.pop(path, None):
            self._publisher.publish(self, self._shown)

    def reconfigured(self) -> None:
        if not self._workspace.editor.options.diagnostics:
            self._clear()

    async def close(self) -> None:
        self._clear()

    async def _show(self, outcome: Outcome) -> None:
        workspace = self._workspace
        self._changed.clear()
        now = Snapshot(workspace.project, {}, workspace.buffers.overlays(outcome.changes.files))
        errors = await asyncio.to_thread(locate_refused_errors, outcome, now.read)
        errors = [error for error in errors if error.place.source.path not in self._changed]
        # They are warnings, since the current code has none of these errors.
        prefix = "" if outcome.changes.undecided else _PREFIX
        self._shown = to_diagnostics(workspace, errors, DiagnosticSeverity.Warning, prefix)
        self._publisher.publish(self, self._shown)
        await asyncio.sleep(_LIFETIME_SECONDS)
        self._task = None
        self._clear()

    def _clear(self) -> None:
        if self._task:
            self._task.cancel()
        self._task, self._shown = None, {}
        self._publisher.publish(self, {})
