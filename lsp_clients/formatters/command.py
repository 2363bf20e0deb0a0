"""Runs a formatter's command on drafted files, in a sparse copy of the project.

In the copy, only the drafted files and the folders around them are real. All else is a link to the
project, so that a formatter finds its settings, ignore files and plugins as it always does, and one
process serves every file.
"""

import asyncio
import os
import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from empryo.genome.base.source import encode
from empryo.genome.edit.checker import CheckerError
from empryo.genome.files.snapshot import Overlays, Snapshot
from empryo.lsp_clients.discovery.disk_layout import entries
from empryo.lsp_clients.discovery.environment import fill_placeholders, variables
from empryo.lsp_clients.discovery.roots import upwards
from empryo.lsp_clients.processes.runner import quote_output, run
from empryo.lsp_clients.specs.formatters import FormatterSpec
from empryo.lsp_clients.specs.tables import ServerSpec

_FILES = "{files}"


@dataclass(frozen=True, eq=False)
class CommandFormatter:
    """Implements the genome's `Formatter` for one folder of a project."""

    spec: FormatterSpec
    program: ServerSpec
    """The command with its executable and its options, and the variables that it gets."""
    folder: str

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def sorts_imports(self) -> bool:
        return self.spec.sorts_imports

    async def format(self, snapshot: Snapshot, paths: Collection[str]) -> Mapping[str, bytes]:
        drafted = {p: data for p, data in snapshot.overlays.items() if self._is_its_source(p)}
        folders = {folder for path in paths for folder in upwards(posixpath.dirname(path))}
        copied = (posixpath.join(folder, name) for folder in folders for name in self.spec.copies)
        drafted |= {path: data for path in copied if (data := snapshot.read_disk(path))}
        drafted |= {path: snapshot.read(path) for path in paths}
        try:
            with TemporaryDirectory(prefix="empryo-format-") as scratch:
                tree = await asyncio.to_thread(
                    _sparse_copy, snapshot.project.root, drafted, scratch
                )
                program = fill_placeholders(self.program, scratch=scratch)
                if _FILES not in program.command:
                    return {
                        p: await self._run(program, tree, (tree / p).read_bytes()) for p in paths
                    }
                files = [str(tree / path) for path in sorted(paths)]
                await self._run(replace(program, command=_spread(program.command, files)), tree)
                return {path: (tree / path).read_bytes() for path in paths}
        except OSError as error:
            raise CheckerError(f"it could not run: {error.strerror or error}.") from error

    def _is_its_source(self, path: str) -> bool:
        """Return whether a draft belongs in the copy. Settings and packages come from the disk."""
        parts = PurePosixPath(path).parts
        is_loaded = parts[-1] in self.spec.set_up_by or "node_modules" in parts
        return path.endswith(tuple(self.spec.suffixes)) and not is_loaded

    async def _run(self, program: ServerSpec, tree: Path, stdin: bytes = b"") -> bytes:
        environment = variables(program, None)
        result = await run(program.command, tree / self.folder, environment, stdin=stdin)
        if result.status:
            output = quote_output(result.stderr, result.stdout).replace(f"{tree}{os.sep}", "")
            raise CheckerError(f"it exited with status {result.status}.{output}")
        return encode(result.stdout)


def _spread(command: Sequence[str], files: Sequence[str]) -> list[str]:
    return [argument for word in command for argument in (files if word == _FILES else [word])]


def _sparse_copy(root: Path, drafted: Overlays, scratch: str) -> Path:
    """Return a new folder in `scratch` that looks like the project with these drafts."""
    tree = Path(os.path.realpath(scratch), root.name or "project")
    folders = {str(folder) for path in drafted for folder in PurePosixPath(path).parents}
    for folder in sorted(folders):
        (tree / folder).mkdir(parents=True, exist_ok=True)
    for path, data in drafted.items():
        if data is not None:
            (tree / path).write_bytes(data)
    # Formatters stop looking for settings at this folder.
    (tree / ".git").mkdir(exist_ok=True)
    for folder in folders:
        for entry in entries(root / folder):
            path = str(PurePosixPath(folder, entry.name))
            if path not in drafted and not os.path.lexists(tree / path):
                (tree / path).symlink_to(entry.path, target_is_directory=entry.is_dir())
    return tree
