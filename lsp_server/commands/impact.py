"""empryo.impact: show a symbol's whole blast radius as a document."""

import asyncio
from pathlib import Path
from tempfile import mkdtemp

from lsprotocol import types
from pydantic import BaseModel

from empryo.genome.address import locate
from empryo.genome.impact import impact
from empryo.lsp_server.blast_radius import report, summary
from empryo.lsp_server.workspace import Workspace


class ShowImpact(BaseModel):
    target: str


async def show_impact(workspace: Workspace, request: ShowImpact) -> dict[str, object]:
    genome = await workspace.genome()
    symbol = locate(genome, request.target)
    reach = await asyncio.to_thread(impact, genome, symbol)
    editor = workspace.editor
    if editor.capability("window.show_document.support"):
        text = report(symbol, reach, genome.references(symbol))
        file = await asyncio.to_thread(_write, text, workspace.scratch.name)
        editor.server.window_show_document(types.ShowDocumentParams(file.as_uri(), take_focus=True))
    else:
        editor.tell(summary(symbol, reach, markdown=False))
    return {"symbol": symbol.to_json(), **reach.to_json()}


def _write(text: str, scratch: str) -> Path:
    # A new file each time: an editor would go on showing the one it has loaded.
    file = Path(mkdtemp(dir=scratch), "blast-radius.md")
    file.write_text(text, "utf-8")
    return file
