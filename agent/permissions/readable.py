"""Builds the genome that a model's tools get, which cannot read what the model may not see.

It holds no closed file's content. Reading a file that git ignores raises `ignored_file`, upon which
the tool's caller gets permission and runs the tool again.
"""

import os
import re
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from functools import partial

from empryo.agent.base.closed_files import is_secret, refuse_secret
from empryo.agent.engine.engine import Engine
from empryo.agent.settings.permission_rule import Need
from empryo.genome.base.errors import BadInput
from empryo.genome.files.snapshot import Overlays, Snapshot
from empryo.genome.index.genome import Genome
from empryo.genome.languages import language_of

_INSTALLED = re.compile(
    r"(^|/)((site|dist)-packages/|lib/python[0-9.]+t?/|node_modules/(?!\.(?!pnpm/|bun/|store/)))"
)
"""Other dot-folders in `node_modules` are bundlers' caches, with variables' values inlined."""
_VENDORED = re.compile(r"(^|/)(vendor|Pods|bower_components)/[^/]+/")


def readable_genome(engine: Engine, overlays: Overlays, permitted: Collection[str]) -> Genome:
    """Return the genome under `overlays`. Of ignored files, it reads those in `permitted`."""
    genome = engine.genome(overlays)
    check = partial(_check_read, genome.snapshot, permitted)
    # Closed data reads as empty, so that imports of it still resolve. Closed code is left out.
    closed = {
        path: None if path in genome.code_entries else b""
        for path in filter(is_secret, genome.snapshot.paths)
    }
    # An editor's unsaved text of an ignored file is no more readable than the file.
    unasked = {path for path in overlays if _needs_permission(genome.snapshot, permitted, path)}
    allowed = {path: data for path, data in overlays.items() if path not in unasked} | closed
    if unasked or not closed.keys().isdisjoint(genome.entries):
        genome = engine.genome(allowed)
    return genome.with_snapshot(replace(genome.snapshot, overlays=allowed, check_read=check))


def can_read(snapshot: Snapshot, path: str) -> bool:
    try:
        snapshot.check_read(path)
    except BadInput:
        return False
    return True


async def with_permission(
    run: Callable[[], Awaitable[str]],
    permitted: set[str],
    permit: Callable[[Need], Awaitable[None]],
) -> str:
    """Run a call, and run it again each time that `permit` allows an ignored file that it needs."""
    allowed = set[str]()
    while True:
        try:
            return await run()
        except BadInput as error:
            if error.code != "ignored_file" or (path := str(error.details["path"])) in allowed:
                raise
        await permit(Need("read_ignored", path))
        allowed.add(path)
        permitted.add(path)


def _check_read(snapshot: Snapshot, permitted: Collection[str], path: str) -> None:
    refuse_secret(path)
    if _needs_permission(snapshot, permitted, path):
        message = f"Git ignores {path}, so reading it needs the user's permission."
        raise BadInput("ignored_file", message, path=path)


def _needs_permission(snapshot: Snapshot, permitted: Collection[str], path: str) -> bool:
    if path in snapshot.disk or path in permitted or _INSTALLED.search(path):
        return False
    if _VENDORED.search(path) and language_of(path):
        return False
    return os.path.isfile(snapshot.project.root / path)
