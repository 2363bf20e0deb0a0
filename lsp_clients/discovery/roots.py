"""Finds the projects inside a repository, and the checkers that each is set up for."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from empryo.lsp_clients.discovery.disk_layout import DiskLayout
from empryo.lsp_clients.specs.tables import CheckerFamily, FilePatterns, server_named


class Roots:
    """The projects in one scan of a repository. Each is a folder's path; the top one's is empty."""

    def __init__(
        self,
        repository: Path,
        family: CheckerFamily,
        layout: DiskLayout,
        is_in_pyright_run: Callable[[str, str], bool],
    ) -> None:
        self._is_in_pyright_run = is_in_pyright_run
        self.family = family
        self.layout = layout
        self._repository = repository
        non_sources = (path for path in layout.files if not family.is_source(path))
        self._candidates = set(map(posixpath.dirname, non_sources))
        self._root_by_folder = {"": ""}

    def of(self, path: str) -> str:
        """Return the root of the project that a file belongs to."""
        folder = posixpath.dirname(path)
        if folder not in self._root_by_folder:
            outer = self.of(folder)
            self._root_by_folder[folder] = folder if self._is_root(folder, outer) else outer
        return self._root_by_folder[folder]

    def nearest_with(self, root: str, patterns: FilePatterns) -> str | None:
        """Return the nearest folder, from `root` upwards, with a file that matches `patterns`."""
        return next((folder for folder in upwards(root) if self._has(folder, patterns)), None)

    def _has(self, folder: str, patterns: FilePatterns) -> bool:
        for name, pattern in patterns.items():
            for file in (self._repository / folder).glob(name):
                with suppress(OSError):
                    if not pattern or re.search(pattern, read_settings(file), re.MULTILINE):
                        return True
        return False

    def _is_root(self, folder: str, outer: str) -> bool:
        family, manifests = self.family, dict.fromkeys(self.family.roots, "")
        if family.packages == "venv" and folder in map(posixpath.dirname, self.layout.environments):
            return not posixpath.basename(folder).startswith(".")
        if folder not in self._candidates:
            return False
        if family.compiler:
            own, shared = (self._repository / path / family.compiler for path in (folder, outer))
            return own.exists() and os.path.realpath(own) != os.path.realpath(shared)
        if family.packages == "venv":
            # Inside another project, such as a workspace, a package needs a set-up of its own.
            checkers = filter(None, (server_named(name) for names in family.own for name in names))
            is_outermost = self._has(folder, manifests) and not self._has(outer, manifests)
            names = {checker.name for checker in checkers if self._has(folder, checker.set_up_by)}
            if names and names <= {"pyright", "basedpyright"}:
                return not self._is_in_pyright_run(outer, folder)
            return is_outermost or bool(names)
        return self._has(folder, manifests) and (
            self._has(folder, family.workspace) or not self._has(outer, family.workspace)
        )


def read_settings(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace")


def upwards(folder: str) -> Iterator[str]:
    """Yield a folder of the project and each one around it, up to the root."""
    yield folder
    while folder:
        folder = posixpath.dirname(folder)
        yield folder
