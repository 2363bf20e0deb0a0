"""`workspace/willRenameFiles` updates the imports of moved files, if the gate accepts the move."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from lsprotocol import types

from empryo.genome.base.errors import BadInput
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.index.genome import Genome
from empryo.lsp_server.edits.apply import edit_for_response
from empryo.lsp_server.edits.proposal import Proposal, unwrap_batch_error
from empryo.lsp_server.edits.workspace_edit import without_moves
from empryo.lsp_server.session.convert import file_of
from empryo.lsp_server.session.workspace import Workspace
from empryo.lsp_server.session.workspaces import Workspaces

OPTIONS = types.FileOperationRegistrationOptions(
    [types.FileOperationFilter(types.FileOperationPattern("**/*"), "file")]
)

_UNSUPPORTED_CODES = ("not_applicable", "no_such_file")
"""These mean a language whose imports Empryo cannot update, a link, or an empty folder."""


async def rename(
    workspaces: Workspaces, params: types.RenameFilesParams
) -> types.WorkspaceEdit | None:
    """Return the import edits. A refusal is shown, not raised, as the editor renames anyway."""
    by_workspace: dict[Workspace, dict[str, str]] = {}
    for file in params.files:
        with suppress(BadInput):  # The move is from or to a place outside the project.
            workspace, source = workspaces.of(file.old_uri), file_of(file.old_uri)
            old, new = map(workspace.project.relative, (source, file_of(file.new_uri)))
            if old not in (new, *workspace.moving_files) and not source.is_symlink():
                by_workspace.setdefault(workspace, {})[old] = new
    try:
        if len(by_workspace) > 1:
            raise BadInput("several_projects", "Move the files of one project at a time.")
        for workspace, moves in by_workspace.items():
            async with workspace.checking("Updating the imports"):
                with unwrap_batch_error():
                    return await _import_edit(workspace, moves)
    except BadInput as error:
        workspaces.editor.error(f"No import was updated for this rename. {error.message}")
    return None


async def _import_edit(workspace: Workspace, moves: dict[str, str]) -> types.WorkspaceEdit | None:
    genome, editing = await workspace.genome(), await workspace.editing()
    ops = [{"op": "move_file", "path": old, "to": new} for old, new in moves.items()]
    try:
        changes = await editing.stage(genome, {"ops": ops})
    except BadInput as error:
        if error.code in _UNSUPPORTED_CODES and not _has_supported_files(genome, moves):
            return None
        raise
    # The editor renames whatever the answer, so the imports must not wait for a decision.
    left = (f"{use.place} was left as it is. {use.reason}" for use in changes.undecided)
    changes = replace(changes, undecided=(), notes=(*changes.notes, *left))
    editors_part = partial(_before_renaming, moves)
    if not editors_part(changes):
        return None
    outcome = await editing.judge(genome, changes)
    proposal = Proposal(f"Move {', '.join(moves)}", outcome, genome.snapshot)
    return await edit_for_response(workspace, proposal, "The check of the move", editors_part)


def _before_renaming(moves: Mapping[str, str], changes: ChangeSet) -> ChangeSet:
    """Return `changes` under the old paths, since the editor applies them before it renames."""
    prefixes = tuple(f"{path}/" for path in moves)
    renamed = {old: new for old, new in changes.moves().items() if f"{old}/".startswith(prefixes)}
    return without_moves(changes, renamed)


def _has_supported_files(genome: Genome, folders: Iterable[str]) -> bool:
    from empryo.genome.edit.imports.edit import has_import_model  # It is slow to import.

    prefixes = tuple(f"{folder}/" for folder in folders)
    return any(has_import_model(path) for path in genome.files if path.startswith(prefixes))
