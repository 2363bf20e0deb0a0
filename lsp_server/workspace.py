"""One project as one editor has it: the engine, and the buffers that lie over the disk."""

import asyncio
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from lsprotocol import types

from empryo.agent.engine import Engine
from empryo.genome.graph import Genome, Hit
from empryo.genome.project import Project
from empryo.genome.snapshot import Overlays
from empryo.genome.source import encode
from empryo.lsp_server.editor import Editor
from empryo.lsp_server.sync import Buffers
from empryo.lsp_server.text import Positions
from empryo.lsp_server.uris import file_of, uri_of

if TYPE_CHECKING:
    from empryo.agent.editing import Editing


@dataclass(frozen=True)
class Document:
    """A file that a request is about, in the genome of that moment."""

    genome: Genome
    path: str
    positions: Positions

    def symbol_at(self, position: types.Position) -> Hit | None:
        return self.genome.symbol_at(self.path, self.positions.offset(position))

    def own_name_at(self, position: types.Position) -> Hit | None:
        """Like `symbol_at`, but not for an alias: whoever renames that means the alias."""
        hit = self.symbol_at(position)
        data = self.genome.snapshot.source(self.path).data
        return hit if hit and data[hit.start : hit.end] == encode(hit.symbol.name) else None


class Workspace:
    def __init__(self, editor: Editor, folder: Path) -> None:
        self.editor = editor
        self.project = Project.around(folder)
        self.buffers = Buffers(self.project, editor.encoding)
        self.turn = asyncio.Lock()
        """Held while an edit is on its way, so that the next one starts from its result."""
        self._folder = folder

    @cached_property
    def engine(self) -> Engine:
        """Raises for as long as the settings are bad, so mending them needs no restart."""
        engine = Engine(self._folder)
        for warning in engine.warnings:
            self.editor.tell(warning, types.MessageType.Warning)
        return engine

    @cached_property
    def scratch(self) -> TemporaryDirectory[str]:
        """For reports that the editor is asked to show."""
        return TemporaryDirectory(prefix="empryo-")

    async def editing(self) -> "Editing":
        # Loading it takes long enough to delay a hover.
        await asyncio.to_thread(import_module, "empryo.agent.editing")
        return self.engine.editing

    async def genome(self) -> Genome:
        return await asyncio.to_thread(self.engine.genome, self.buffers.overlays())

    async def document(self, uri: str, *, watched: bool = False) -> Document:
        path = self.project.relative(file_of(uri))
        return await self.document_under(path, self.buffers.overlays(), watched=watched)

    async def document_under(
        self, path: str, overlays: Overlays, *, watched: bool = False
    ) -> Document:
        is_buffer = self.buffers.buffer(path) is not None
        genome = await asyncio.to_thread(self.engine.genome, overlays, watched=watched)
        data = genome.snapshot.source(path).data
        return Document(genome, path, Positions(data, self.editor.encoding, is_buffer=is_buffer))

    def uri(self, path: str) -> str:
        buffer = self.buffers.buffer(path)
        return buffer.uri if buffer else uri_of(self.project, path, self._folder)

    async def close(self) -> None:
        if "scratch" in vars(self):
            self.scratch.cleanup()
        if "engine" in vars(self):
            await self.engine.close()
