"""textDocument/hover: the blast radius of the symbol at the cursor."""

import asyncio

from lsprotocol import types

from empryo.genome.impact import impact
from empryo.lsp_server.blast_radius import summary
from empryo.lsp_server.workspace import Workspace

_ENOUGH_FILES = 100
"""A hover lists only the nearest few, so it does not follow a hub to the end."""


async def hover(workspace: Workspace, params: types.HoverParams) -> types.Hover | None:
    document = await workspace.document(params.text_document.uri, watched=True)
    hit = document.symbol_at(params.position)
    if hit is None:
        return None
    reach = await asyncio.to_thread(impact, document.genome, hit.symbol, enough_files=_ENOUGH_FILES)
    formats = workspace.editor.capability("text_document.hover.content_format")
    markdown = not formats or types.MarkupKind.Markdown in formats
    kind = types.MarkupKind.Markdown if markdown else types.MarkupKind.PlainText
    return types.Hover(
        types.MarkupContent(kind, summary(hit.symbol, reach, markdown=markdown)),
        document.positions.range(hit.start, hit.end),
    )
