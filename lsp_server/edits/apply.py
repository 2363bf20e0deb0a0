"""Applies a proposal if its verdict still holds, and tells the user the result."""

from dataclasses import replace
from functools import partial

from lsprotocol import types

from empryo.agent.engine.advice import with_new_advice
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import counted
from empryo.genome.gate.outcome import Outcome
from empryo.lsp_server.edits.deletions import pending_note
from empryo.lsp_server.edits.proposal import Proposal
from empryo.lsp_server.edits.rebase import ContentModified, EditorsPart, rebase_proposal
from empryo.lsp_server.edits.send import send
from empryo.lsp_server.edits.undecided import start_review
from empryo.lsp_server.session.client import Editor
from empryo.lsp_server.session.workspace import AppliedEdit, Workspace


async def apply_proposal(workspace: Workspace, proposal: Proposal) -> Outcome:
    """Apply the edit through `workspace/applyEdit`. The caller holds `workspace.edit_lock`."""
    editor = workspace.editor
    try:
        outcome, plan = await rebase_proposal(workspace, proposal)
    except ContentModified:
        raise
    except BadInput as error:
        return _failed(editor, proposal.outcome, error.message)
    if plan is None:
        show_refusal(workspace, outcome)
        return outcome
    workspace.publish_verdict(outcome)
    if not outcome.changes:
        editor.info("There was nothing to change.")
        return replace(outcome, applied=True)
    if failure := await send(workspace, plan, f"Empryo: {proposal.title}"):
        return _failed(editor, outcome, failure)
    workspace.undo_stack.append(AppliedEdit(proposal.title, outcome.changes, plan.originals))
    files = counted(len(outcome.changes.files), "file")
    subject = f"Changed {files}.{pending_note(plan.postponed)} The check"
    if not _show_caveats(workspace, outcome, subject):
        editor.info(f"{subject} {predicate(outcome)}.")
    return replace(outcome, applied=True)


async def edit_for_response(
    workspace: Workspace,
    proposal: Proposal,
    subject: str,
    editors_part: EditorsPart = lambda changes: changes,
) -> types.WorkspaceEdit:
    """Return the edit as a request's result, or raise if it is refused.

    The editor never says what it did with such an edit, so it counts as applied.
    """
    outcome, plan = await rebase_proposal(workspace, proposal, editors_part)
    workspace.publish_verdict(outcome)
    if plan is None:
        start_review(workspace, proposal, partial(apply_proposal, workspace))
        raise BadInput("refused", _refusal(outcome), outcome=outcome.to_json())
    edit = plan.begin()
    plan.finish()
    workspace.undo_stack.append(AppliedEdit(proposal.title, outcome.changes, plan.originals))
    _show_caveats(workspace, outcome, subject)
    return edit


def show_refusal(workspace: Workspace, outcome: Outcome) -> None:
    workspace.publish_verdict(outcome)
    workspace.editor.error(_refusal(outcome))


def predicate(outcome: Outcome) -> str:
    """Return the headline, worded to follow "The check"."""
    verb = "" if outcome.verdict in ("passed", "failed") else "came out "
    return verb + outcome.headline()


def _refusal(outcome: Outcome) -> str:
    """Word a refusal with its headline and first reason on one line, as Helix shows only that."""
    if places := outcome.changes.undecided:
        return f"Nothing was changed yet: {counted(len(places), 'place')} to decide on."
    if outcome.verdict == "failed":
        outcome = replace(outcome, notes=())  # What went unchecked is beside the point here.
    lines = [*outcome.details(limit=8, coverage=False), "Nothing was changed."]
    return f"Empryo refused the edit ({outcome.headline()}): " + "\n".join(lines)


def _show_caveats(workspace: Workspace, outcome: Outcome, subject: str) -> bool:
    """Warn of what an accepted edit leaves to review, and return whether there was anything."""
    editor, outcome = workspace.editor, with_new_advice(workspace.engine.project, outcome)
    if outcome.verdict == "passed":
        # Such notes are about the project, and would interrupt every edit made in it.
        notes = tuple(note for note in outcome.notes if note not in editor.shown_notes)
        editor.shown_notes.update(notes)
        outcome = replace(outcome, notes=notes)
    details = outcome.details(limit=5, coverage=False)
    if outcome.verdict == "passed" and not details:
        return False
    editor.warn("\n".join([f"{subject} {predicate(outcome)}", *details]))
    return True


def _failed(editor: Editor, outcome: Outcome, message: str) -> Outcome:
    editor.error(message)
    return replace(outcome, notes=(*outcome.notes, message))
