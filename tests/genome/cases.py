"""Small projects as text. `=== title` starts a case, and `--- name` starts a section of it."""

import re
from pathlib import Path

import pytest

from empryo.genome.files.project import Project
from empryo.genome.files.snapshot import Snapshot, stamp_of
from empryo.genome.index.genome import Genome
from empryo.genome.index.index import Index
from empryo.genome.index.store import Store
from empryo.genome.index.update import derive

SAVED = {
    "clean": lambda data: data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "no final newline": lambda data: data.removesuffix(b"\n"),
}
"""How people really save a file."""


def load(folder):
    cases = []
    for file in sorted((Path(__file__).parent / folder).glob("*.txt")):
        parts = re.split(r"^=== (.*)\n", file.read_text("utf-8"), flags=re.MULTILINE)
        for title, body in zip(parts[1::2], parts[2::2], strict=True):
            pieces = re.split(r"^--- (.*)\n", body.rstrip("\n") + "\n", flags=re.MULTILINE)
            sections = dict(zip(pieces[1::2], pieces[2::2], strict=True))
            cases.append(pytest.param(sections, id=f"{file.stem}: {title}"))
    return cases


def genome_of(root, overlays=None):
    return Index(Project(root)).current(overlays or {})


class _NoStore(Store):
    def find(self, key):
        return None


def genome_in_memory(root, paths):
    """Of these files, without the cost of a scan and a cache on disk."""
    project = Project(root)
    empty = Genome(Snapshot(project, {}), _NoStore(root), {})
    return derive(empty, Snapshot(project, {path: stamp_of(root / path, 0) for path in paths}))


def graph(genome):
    return {
        path: (genome.symbols(path), genome.links(path), genome.incoming(path))
        for path in genome.linked_files
    }


class NoCheckers:
    async def for_language(self, language, path=""):
        return []

    async def assistants(self, language, path=""):
        return []

    async def formatters(self, snapshot, paths):
        return [], []

    async def package_folders(self, language, path=""):
        return []

    async def assign(self, paths):
        return {}, dict.fromkeys(paths, "none is set.")

    def advice(self, language):
        return "none is set."
