"""Finds the files that a project's scripts do not give to ESLint."""

import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache

from empryo.genome.base.data_files import read_json, table_at
from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.discovery.roots import upwards

_CALL = re.compile(r"(?<![\w:/.-])eslint(?![\w:./-])([^&|;]*)")
_OPTION = re.compile(r"\s(?:-c|--config|--ignore-\w+|--cache-location|--rulesdir)[ =]\S+|\s-\S+")


def unlinted(snapshot: Snapshot, paths: Collection[str]) -> set[str]:
    """Return those of `paths` that ESLint is run around, but never on. Does blocking I/O."""

    @cache
    def targets(folder: str) -> list[str]:
        """Return how the paths begin that a package's scripts lint."""
        starts = []
        for arguments in _CALL.findall(_scripts(snapshot, folder)):
            words = re.findall(r"""[^\s"']+""", _OPTION.sub(" ", arguments))
            fixed = (re.split(r"[*?{\[]", word)[0] for word in words if word != ".")
            joined = (posixpath.join(folder, start.removeprefix("./")) for start in fixed)
            named = [at for at in joined if any(path.startswith(at) for path in snapshot.paths)]
            starts += named if named and "." not in words else [folder]
        return starts

    def is_unlinted(path: str) -> bool:
        starts = [start for folder in upwards(posixpath.dirname(path)) for start in targets(folder)]
        return bool(starts) and not path.startswith(tuple(starts))

    return set(filter(is_unlinted, paths))


def _scripts(snapshot: Snapshot, folder: str) -> str:
    with suppress(ValueError):
        manifest = read_json(snapshot.read_if_small(posixpath.join(folder, "package.json")))
        return ";".join(map(str, table_at(manifest, "scripts").values()))
    return ""
