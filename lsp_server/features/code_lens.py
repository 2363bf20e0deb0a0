"""`textDocument/codeLens` puts a blast radius above each function and type, computed when shown."""

import asyncio
import logging

from lsprotocol import types

from empryo.genome.base.errors import EmpryoError
from empryo.genome.base.plurals import counted
from empryo.genome.extract.facts import CALLABLE_KINDS, TYPE_KINDS
from empryo.genome.index.genome import Genome
from empryo.genome.languages import is_test
from empryo.genome.query.impact import impact
from empryo.genome.query.targets import locate
from empryo.lsp_server.features.locations import Locations
from empryo.lsp_server.session.cached_genome import in_reader_thread
from empryo.lsp_server.session.convert import sendable
from empryo.lsp_server.session.workspaces import Workspaces

# Neovim resolves all of a file's lenses at once, which must not crowd out a hover.
_RESOLVE_LOCK = asyncio.Lock()
_log = logging.getLogger(__name__)


async def code_lenses(workspaces: Workspaces, params: types.CodeLensParams) -> list[types.CodeLens]:
    workspace = workspaces.of(uri := params.text_document.uri)
    workspace.editor.shows_lenses = True
    if not workspace.editor.options.code_lens:
        return []
    document = await workspace.document(uri)
    genome, path = document.genome, document.path
    name_range = Locations(workspace, genome).name_range
    return await in_reader_thread(
        lambda: [
            types.CodeLens(name_range(symbol), data={"uri": uri, "target": sendable(symbol.target)})
            for symbol in genome.outline(path)
            if symbol.kind in CALLABLE_KINDS | TYPE_KINDS
            # A test has no users, and a lens above each would say only that.
            and (not is_test(path) or symbol.qualified in genome.incoming(path))
        ]
    )


async def resolve(workspaces: Workspaces, lens: types.CodeLens) -> types.CodeLens:
    """Compute a lens's title. If its symbol has gone, show a dash until the editor asks again."""
    data = lens.data if isinstance(lens.data, dict) else {}
    uri, target = str(data.get("uri")), str(data.get("target"))
    try:
        workspace = workspaces.of(uri)
        async with _RESOLVE_LOCK:
            genome = workspace.cache.recent(is_checking=True)
            if genome is None or workspace.path(uri) not in genome.code_entries:
                genome = (await workspace.document(uri)).genome
            title = await in_reader_thread(_title, genome, target)
    except EmpryoError as error:
        _log.debug("Could not resolve the lens of %s: %s", target, error.code)
        return types.CodeLens(lens.range, types.Command("blast radius: -", command=""), lens.data)
    arguments = [{"target": target, "uri": uri}]
    command = types.Command(title, command="empryo.impact", arguments=arguments)
    return types.CodeLens(lens.range, command, lens.data)


def _title(genome: Genome, target: str) -> str:
    radius = impact(genome, locate(genome, target), enough_files=0, with_tests=False)
    users = counted(len(radius.direct), "direct user") if radius.direct else "no direct user"
    return f"blast radius: {radius.label} · {users}"
