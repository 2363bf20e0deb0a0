"""`textDocument/codeAction` lists what can be done at the cursor, using no model or checker.

Each action is a command, never a ready edit, so that it is checked against the text of the moment
when the user picks it.
"""

from collections.abc import Iterator, Sequence

from lsprotocol import types

from empryo.agent.base.text import shortened
from empryo.agent.engine.code_actions.suggestion import Problem, Suggestion
from empryo.genome.base.errors import BadInput
from empryo.lsp_server.edits.previews import Previews
from empryo.lsp_server.session.cached_genome import in_reader_thread
from empryo.lsp_server.session.client import Editor
from empryo.lsp_server.session.convert import LaggingPositions, sendable, sendable_json
from empryo.lsp_server.session.documents import Document
from empryo.lsp_server.session.workspaces import Workspaces

_KINDS = {
    "fix": "quickfix",
    "extract": "refactor.extract",
    "inline": "refactor.inline",
    "move": "refactor.move",
    "rewrite": "refactor.rewrite",
    "organize imports": "source.organizeImports.empryo",
    "prune imports": "source.removeUnusedImports.empryo",
    "inspect": "source.blastRadius",
}

OPTIONS = types.CodeActionOptions(
    ["quickfix", "refactor", "source", *(kind for kind in _KINDS.values() if "." in kind)]
)


async def code_action(
    previews: Previews, workspaces: Workspaces, params: types.CodeActionParams
) -> list[types.CodeAction] | list[types.Command]:
    uri, editor = params.text_document.uri, workspaces.editor
    actions = list(_preview_actions(previews))
    try:
        workspace = workspaces.of(uri)
        workspaces.record_cursor(uri, params.range)
        exact = bool(params.context.diagnostics) or params.range.start != params.range.end
        document = await workspace.recent_document(uri, params.range, exact=exact)
    except BadInput:
        if not actions:  # A preview's scratch file is in no project, and still needs its actions.
            raise
    else:
        actions += await in_reader_thread(_cursor_actions, editor, document, params)
        if workspace.undo_stack:
            title = f"Undo Empryo's last edit: {shortened(workspace.undo_stack[-1].title, 40)}"
            actions.append(_action(title, "refactor.undo", "empryo.undo", {"uri": uri}))
    if only := params.context.only:
        actions = [action for action in actions if _is_any_of(str(action.kind), only)]
    if takes_only_commands(editor):
        return [action.command for action in actions if action.command]
    return actions


def takes_only_commands(editor: Editor) -> bool:
    support = editor.capability("text_document.code_action")
    return bool(support and not support.code_action_literal_support)


def suggestions_at(
    document: Document, range_: types.Range, problems: list[Problem], *, whole_file: bool
) -> list[Suggestion]:
    # This loads the refactorings, which would slow the server's start.
    from empryo.agent.engine.code_actions.suggestions import suggest

    start, end = document.span(range_)
    return suggest(document.genome, document.path, start, problems, end, whole_file=whole_file)


def needs_prompt(editor: Editor, suggestion: Suggestion) -> bool:
    """Return whether to ask the user first. An optional question is worth only a native prompt."""
    question = suggestion.question
    return question is not None and (question.is_needed or editor.supports("empryoPrompt"))


def _preview_actions(previews: Previews) -> Iterator[types.CodeAction]:
    for number, preview_title in previews.titles().items():
        for verb in ("Apply", "Discard"):
            title = f"{verb} the previewed edit: {shortened(preview_title, 40)}"
            yield _action(title, "quickfix.empryo", f"empryo.{verb.lower()}", {"id": number})


def _cursor_actions(
    editor: Editor, document: Document, params: types.CodeActionParams
) -> list[types.CodeAction]:
    diagnostics = {
        Problem(*document.span(diagnostic.range), diagnostic.message): diagnostic
        for diagnostic in params.context.diagnostics
    }
    cursor: dict[str, object] = {"uri": params.text_document.uri, "range": params.range}
    whole_file = _wants_source_actions(params.context)
    actions = []
    for suggestion in suggestions_at(document, params.range, [*diagnostics], whole_file=whole_file):
        fixed = diagnostics[suggestion.problem] if suggestion.problem else None
        location = {**cursor, "range": fixed.range} if fixed else cursor
        command = _command(editor, document, suggestion, location)
        actions.append(_action(suggestion.title, _KINDS[suggestion.purpose], *command, fixed))
    if document.path in document.genome.code_entries:
        title = "Tell the agent what to do…"
        actions.append(_action(title, _KINDS["rewrite"], "empryo.ask", cursor))
    return actions


def _wants_source_actions(context: types.CodeActionContext) -> bool:
    """Return whether to offer whole-file actions. On save, Empryo's must be asked for by name."""
    kinds = [kind for kind in context.only or () if _is_any_of(kind, ["source"])]
    is_automatic = context.trigger_kind == types.CodeActionTriggerKind.Automatic
    return any(kind.endswith(".empryo") or not is_automatic for kind in kinds)


def _is_any_of(kind: str, parents: Sequence[str]) -> bool:
    return any(not parent or (kind + ".").startswith(parent + ".") for parent in parents)


def _command(
    editor: Editor, document: Document, suggestion: Suggestion, location: dict[str, object]
) -> tuple[str, dict[str, object]]:
    if suggestion.instruction:
        return "empryo.instruct", {**location, "instruction": sendable(suggestion.instruction)}
    if not suggestion.ops:
        return "empryo.impact", {"target": sendable(suggestion.target), "uri": location["uri"]}
    # Operations that were computed before the last keystrokes would be refused as stale.
    is_lagging = isinstance(document.positions, LaggingPositions) and not suggestion.problem
    if is_lagging or needs_prompt(editor, suggestion):
        return "empryo.refactor", {**location, "title": sendable(suggestion.title)}
    return "empryo.edit", {"ops": sendable_json(suggestion.ops), "uri": location["uri"]}


def _action(
    title: str, kind: str, name: str, argument: object, fixed: types.Diagnostic | None = None
) -> types.CodeAction:
    command = types.Command(title=sendable(title), command=name, arguments=[argument])
    diagnostics = [fixed] if fixed else None
    return types.CodeAction(command.title, kind, diagnostics=diagnostics, command=command)
