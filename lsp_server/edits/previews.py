"""Shows an edit as a diff, and holds it until the user applies or discards it."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import counted
from empryo.genome.base.source import decode
from empryo.lsp_server.edits.apply import apply_proposal, predicate
from empryo.lsp_server.edits.proposal import Proposal
from empryo.lsp_server.edits.rebase import ContentModified
from empryo.lsp_server.edits.undecided import start_review
from empryo.lsp_server.session.client import Editor
from empryo.lsp_server.session.convert import sendable_json
from empryo.lsp_server.session.prompts import choose
from empryo.lsp_server.session.workspace import Workspace

_PREVIEW = "empryo/preview"
_MAX_PENDING = 10
_HOW_TO_DECIDE = "Apply or discard it by a code action, or with empryo.apply or empryo.discard."

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Preview:
    workspace: Workspace
    proposal: Proposal
    prompt: asyncio.Task[None]


class Previews:
    """The pending previews of all workspaces, by number. Nothing is locked while they wait."""

    def __init__(self) -> None:
        self._pending: dict[int, _Preview] = {}
        self._numbers = count(1)

    def titles(self) -> dict[int, str]:
        """Return the previews' titles, the newest first."""
        return {number: self._pending[number].proposal.title for number in reversed(self._pending)}

    async def apply_or_show(
        self, workspace: Workspace, proposal: Proposal, preview: bool | None
    ) -> dict[str, object]:
        """Apply an edit, or preview it first. The caller holds `workspace.edit_lock`."""
        outcome = proposal.outcome
        if outcome.changes.undecided:
            workspace.publish_verdict(outcome)
            start_review(
                workspace, proposal, partial(self.apply_or_show, workspace, preview=preview)
            )
            return outcome.to_json()
        preview = workspace.editor.options.preview if preview is None else preview
        if not (preview and outcome.accepted and outcome.changes):
            # If the user keeps typing, the edit becomes a preview: it may have cost money.
            with suppress(ContentModified):
                return (await apply_proposal(workspace, proposal)).to_json()
        workspace.publish_verdict(outcome)
        if len(self._pending) == _MAX_PENDING:
            self.discard(min(self._pending))
        number = next(self._numbers)
        # It may wait for long, and no snapshot shows all that a checker reads, such as packages.
        proposal = replace(proposal, checked_on=None)
        prompt = workspace.editor.spawn(self._prompt(workspace, number, proposal))
        self._pending[number] = _Preview(workspace, proposal, prompt)
        return {**outcome.to_json(), "preview": number}

    async def apply(self, number: int | None) -> dict[str, object]:
        preview = self._pop(number)
        async with preview.workspace.checking("Checking the edit"), preview.workspace.edit_lock:
            return await self.apply_or_show(preview.workspace, preview.proposal, preview=False)

    def discard(self, number: int | None) -> str:
        preview = self._pop(number)
        preview.workspace.editor.info(f"Discarded, with nothing changed: {preview.proposal.title}")
        return preview.proposal.title

    def discard_outside(self, workspaces: Collection[Workspace]) -> None:
        for number, preview in list(self._pending.items()):
            if preview.workspace not in workspaces:
                self.discard(number)

    def _pop(self, number: int | None) -> _Preview:
        number = max(self._pending, default=0) if number is None else number
        if not (preview := self._pending.pop(number, None)):
            raise BadInput(
                "no_preview", "No such edit is waiting: it was applied or discarded. Make it again."
            )
        if preview.prompt is not asyncio.current_task():
            preview.prompt.cancel()
        return preview

    async def _prompt(self, workspace: Workspace, number: int, proposal: Proposal) -> None:
        if workspace.editor.supports("empryoPreview"):
            accepted = await _show_in_extension(workspace, number, proposal)
        else:
            accepted = await _show_in_scratch_file(workspace.editor, proposal)
        if accepted:
            await self.apply(number)
        elif accepted is not None:  # Otherwise the edit waits for `empryo.apply`.
            self.discard(number)


async def _show_in_extension(workspace: Workspace, number: int, proposal: Proposal) -> bool | None:
    outcome, editor = proposal.outcome, workspace.editor
    files = [
        {"uri": workspace.uri(path), "before": _text(change.before), "after": _text(change.after)}
        for path, change in outcome.changes.files.items()
    ]
    params = {
        "id": number,
        "title": proposal.title,
        "verdict": outcome.verdict,
        "diff": await asyncio.to_thread(outcome.changes.diff),
        "files": files,
    }
    try:
        answer = await editor.request(_PREVIEW, sendable_json(params), f"{_PREVIEW}/{number}")
    except JsonRpcException as error:
        _log.info("The editor could not show a preview: %s", error.message)
        return await _show_in_scratch_file(editor, proposal)
    return answer.get("apply") is True if isinstance(answer, dict) else None


async def _show_in_scratch_file(editor: Editor, proposal: Proposal) -> bool | None:
    outcome = proposal.outcome
    verdict = f"The check {predicate(outcome)}"
    heading = "\n".join([proposal.title, verdict, *outcome.details(limit=8), _HOW_TO_DECIDE])
    comment = "".join(f"# {line}\n" for line in heading.splitlines())
    diff = await asyncio.to_thread(outcome.changes.diff)
    file = editor.scratch_file("empryo-preview.diff", f"{comment}\n{diff}")
    where = "" if editor.show_document(file) else f" The diff is in {file}."
    files = counted(len(outcome.changes.files), "file")
    text = f"{proposal.title}: an edit of {files} is waiting. {verdict}.{where}"
    # Eglot asks in the minibuffer, and would hold the user there with the diff unread.
    if editor.capability("window.show_message"):
        with suppress(JsonRpcException):
            accepted = await choose(editor, types.MessageType.Info, text, "Apply", "Discard")
            if accepted is not None:
                return accepted
    editor.info(f"{text} {_HOW_TO_DECIDE}")
    return None


def _text(data: bytes | None) -> str | None:
    return None if data is None else decode(data)
