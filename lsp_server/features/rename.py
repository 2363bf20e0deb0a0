"""`textDocument/rename` returns an edit that the gate accepts, or says what would break."""

import asyncio
from typing import NamedTuple

from lsprotocol import types

from empryo.genome.base.errors import BadInput
from empryo.genome.edit.rename.variables import variable_at
from empryo.genome.query.targets import position_of
from empryo.genome.syntax.cache import parse
from empryo.lsp_server.edits.apply import edit_for_response
from empryo.lsp_server.edits.proposal import propose, unwrap_batch_error
from empryo.lsp_server.session.documents import Document
from empryo.lsp_server.session.workspaces import Workspaces


class _Renamable(NamedTuple):
    """Describes the name at the cursor."""

    name: str
    span: tuple[int, int]
    target: str


async def prepare(
    workspaces: Workspaces, params: types.PrepareRenameParams
) -> types.PrepareRenamePlaceholder | None:
    """Return the name at the cursor. A key or the like is left to the language's own server."""
    document = await workspaces.of(params.text_document.uri).document(params.text_document.uri)
    if not (found := await _name_at(document, params.position)):
        return None
    return types.PrepareRenamePlaceholder(document.positions.range(*found.span), found.name)


async def rename(workspaces: Workspaces, params: types.RenameParams) -> types.WorkspaceEdit:
    workspace = workspaces.of(params.text_document.uri)
    path = workspace.path(params.text_document.uri)
    document = await workspace.exact_document(path, workspace.buffers.overlays([path]))
    if not (found := await _name_at(document, params.position)):
        raise BadInput(
            "no_symbol",
            "Empryo renames the functions, types, members and variables that the project "
            "defines. Put the cursor on one, or use the language's own server for this name.",
        )
    old, new = found.name, params.new_name
    if new == old:
        # Neovim asks each server in turn, so another one may have done it already.
        return types.WorkspaceEdit(document_changes=[])
    ops = [{"op": "rename", "target": found.target, "name": new}]
    async with workspace.checking(f"Checking the rename of {old}"):
        with unwrap_batch_error():
            proposal = await propose(workspace, document.genome, ops, f"Rename {old} to {new}")
        return await edit_for_response(workspace, proposal, f"The check of the rename to {new}")


async def _name_at(document: Document, position: types.Position) -> _Renamable | None:
    """Return the symbol, the variable or the alias at a position."""
    if hit := document.renamable_at(position):
        return _Renamable(hit.symbol.name, (hit.start, hit.end), hit.symbol.target)
    if not document.genome.facts(document.path):
        return None
    file = parse(document.genome.snapshot.source(document.path))
    use = await asyncio.to_thread(variable_at, file, document.positions.offset(position))
    if use is None:
        return None
    target = position_of(file.source, use.node.start_byte)
    return _Renamable(use.variable.name, use.node.byte_range, target)
