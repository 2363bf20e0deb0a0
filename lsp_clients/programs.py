"""Find a copy of a server's program that is new enough to serve."""

import asyncio
import os
import re
import shutil
import signal
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from empryo.lsp_clients.survey import Layout
from empryo.lsp_clients.table import Server

_VERSION = re.compile(r"(\d+)\.\d+\S*")


@dataclass(frozen=True)
class Search:
    program: str | None
    advice: str = ""
    """Why nothing was found, and what to do."""


async def find(server: Server, root: Path, layout: Layout) -> Search:
    passed_over = []
    for program in dict.fromkeys(_copies(server, root, layout)):
        version = await _version(program, root)
        if version and int(version[1]) >= server.oldest:
            return Search(program)
        passed_over.append(
            f"{program} is version {version[0]}, and only {server.oldest} or later can serve."
            if version
            else f"{program} does not run."
        )
    problem = " ".join(passed_over) or (
        f"{server.command[0]} is not in the project, in Neovim's Mason folder or on PATH."
    )
    return Search(None, f"{problem} {server.install}")


def locate(program: str, root: Path, layout: Layout) -> str:
    """The program of a command in the settings. One that is not found fails when it is started."""
    program = os.path.expanduser(program)
    if os.sep in program:
        return str(root / program)
    return next(_installed(program, root, layout), program)


def _copies(server: Server, root: Path, layout: Layout) -> Iterator[str]:
    yield from _installed(server.command[0], root, layout)
    if server.bundled:
        with suppress(FileNotFoundError):
            yield resolve_name(server.bundled)()


def _installed(program: str, root: Path, layout: Layout) -> Iterator[str]:
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    folders = [
        *(root / environment / "bin" for environment in layout.environments),
        *(root / modules / ".bin" for modules in layout.node_modules),
        Path(data, os.environ.get("NVIM_APPNAME") or "nvim", "mason", "bin"),
        *map(Path, os.get_exec_path()),
    ]
    for folder in folders:
        if found := shutil.which(folder.absolute() / program):
            yield str(found)


async def _version(program: str, root: Path) -> re.Match[str] | None:
    try:
        process = await asyncio.create_subprocess_exec(
            program,
            "--version",
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=DEVNULL,
            cwd=root,
            start_new_session=True,
        )
    except OSError:
        return None
    try:
        output, _ = await process.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise
    return None if process.returncode else _VERSION.search(output.decode(errors="replace"))
