"""`textDocument/references` lists a symbol's uses, from the genome alone."""

import asyncio

from lsprotocol import types

from empryo.genome.query.references import reference_sites
from empryo.lsp_server.features.locations import Locations, name_span
from empryo.lsp_server.session.workspaces import Workspaces


async def references(
    workspaces: Workspaces, params: types.ReferenceParams
) -> list[types.Location] | None:
    workspace = workspaces.of(params.text_document.uri)
    document = await workspace.document(params.text_document.uri)

    def find() -> list[types.Location] | None:
        if not (hit := document.symbol_at(params.position)):
            return None
        genome, symbol = document.genome, hit.symbol
        overloads = range(len(symbol.name_starts)) if params.context.include_declaration else ()
        spans = [(symbol.path, *name_span(symbol, overload)) for overload in overloads]
        spans += ((path, *site[:2]) for path, site in reference_sites(genome, symbol))
        locations = Locations(workspace, genome)
        return [locations.location(*span) for span in dict.fromkeys(spans)]

    return await asyncio.to_thread(find)
