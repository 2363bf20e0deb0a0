"""Asks the user which undecided places are uses, and goes on with the refactoring."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from empryo.genome.base.plurals import counted
from empryo.genome.edit.changeset import Undecided
from empryo.lsp_server.edits.proposal import Proposal, unwrap_batch_error
from empryo.lsp_server.session.client import Editor
from empryo.lsp_server.session.prompts import edit_in_scratch_file, pick
from empryo.lsp_server.session.workspace import Workspace

_CHOOSE, _ALL, _NONE = "Choose…", "Include all", "Include none"
_TICKED = re.compile(r"^- \[ ?[xX] ?\] (\d{1,6})\. ", re.MULTILINE)


def start_review(
    workspace: Workspace, proposal: Proposal, finish: Callable[[Proposal], Awaitable[object]]
) -> None:
    """If `proposal` waits for a decision, ask for it and pass the settled edit to `finish`.

    It runs in the background and holds no lock meanwhile, since the user may never answer.
    """
    places, settle = proposal.outcome.changes.undecided, proposal.settle
    if not (places and settle):
        return

    async def review() -> None:
        included = await _included(workspace.editor, proposal.title, places)
        if included is not None:
            async with workspace.checking(proposal.title), workspace.edit_lock:
                with unwrap_batch_error():
                    await finish(await settle(included))

    workspace.editor.spawn(review())


async def _included(
    editor: Editor, title: str, places: Sequence[Undecided]
) -> Sequence[Undecided] | None:
    answer: str | None = _CHOOSE
    if editor.capability("window.show_message"):
        text = f"{title}: {counted(len(places), 'place')} to decide on. {_describe(places[0])}"
        with suppress(JsonRpcException):
            answer = await pick(editor, types.MessageType.Warning, text, _CHOOSE, _ALL, _NONE)
    if answer != _CHOOSE:
        return {_ALL: places, _NONE: ()}.get(answer or "")
    checklist = "\n".join(f"- [ ] {n}. {_describe(place)}" for n, place in enumerate(places, 1))
    hint = f"{title}\nPut an x in the box of each place that is a use, and save."
    saved = await edit_in_scratch_file(editor, "empryo-uses.md", checklist, hint)
    if saved is None:
        return None
    ticked = set(map(int, _TICKED.findall(saved)))
    return [place for number, place in enumerate(places, 1) if number in ticked]


def _describe(place: Undecided) -> str:
    return " ".join(f"{place.place} `{place.text}`: {place.reason}".split())
