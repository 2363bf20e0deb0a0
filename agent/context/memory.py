"""Stores notes that outlast a conversation, outside the project.

A note may be anchored to a symbol or a file, which is found again after the code has changed.
"""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from textwrap import dedent
from typing import Literal, NamedTuple

from filelock import FileLock
from pydantic import BaseModel, ConfigDict

from empryo.agent.base.closed_files import named_path
from empryo.agent.llm.messages import sendable
from empryo.agent.permissions.readable import can_read
from empryo.genome.base.atomic_write import atomic_write
from empryo.genome.base.errors import BadInput, Unavailable
from empryo.genome.base.source import digest, encode
from empryo.genome.extract.facts import Symbol
from empryo.genome.files.project import Project
from empryo.genome.index.genome import Genome
from empryo.genome.query.targets import as_file, locate_entity, show

_DISTINCTIVE_BYTES = 30
"""Shorter definitions, such as `LIMIT = 0`, are alike without being the same."""


class Anchor(BaseModel):
    """The symbol or the file that a note is about."""

    model_config = ConfigDict(frozen=True)

    path: str
    symbol: str
    """The symbol's qualified name. It is empty for a whole file."""
    shape: str
    """A digest that moving and renaming leave unchanged."""

    @property
    def target(self) -> str:
        return f"{self.path}::{self.symbol}" if self.symbol else self.path


class AnchorStatus(NamedTuple):
    """Where an anchor's code is now, and whether it has changed."""

    state: Literal["current", "changed", "moved", "gone"]
    anchor: Anchor


def anchor_at(genome: Genome, target: str) -> Anchor:
    if (path := as_file(genome, target)) is None:
        symbol = locate_entity(genome, target)
        return _symbol_anchor(genome, symbol.path, symbol.qualified)
    genome.snapshot.source(named_path(genome.snapshot.project, path))
    return _file_anchor(genome, path)


def follow(genome: Genome, anchor: Anchor) -> AnchorStatus:
    """Find the anchor's code, also after a move or a rename."""
    if not can_read(genome.snapshot, anchor.path):
        return AnchorStatus("current", anchor)
    if anchor.symbol and genome.named(anchor.path, anchor.symbol):
        same = _symbol_anchor(genome, anchor.path, anchor.symbol) == anchor
        return AnchorStatus("current" if same else "changed", anchor)
    if not anchor.symbol and genome.snapshot.read(anchor.path) is not None:
        return AnchorStatus("current", anchor)
    candidates = _symbols_like(genome, anchor) if anchor.symbol else _files_like(genome, anchor)
    matches = {candidate for candidate in candidates if candidate.shape == anchor.shape}
    return (
        AnchorStatus("moved", matches.pop()) if len(matches) == 1 else AnchorStatus("gone", anchor)
    )


def _symbols_like(genome: Genome, anchor: Anchor) -> Iterable[Anchor]:
    name = anchor.symbol.rpartition(".")[2]
    files = (path for path in genome.files if f"{name}\n" in genome.entries[path].defines)
    namesakes = [symbol for path in files for symbol in genome.symbols(path) if symbol.name == name]
    beside = genome.outline(anchor.path)
    renamed = [symbol for symbol in beside if symbol.end - symbol.start >= _DISTINCTIVE_BYTES]
    return (_symbol_anchor(genome, symbol.path, symbol.qualified) for symbol in namesakes + renamed)


def _files_like(genome: Genome, anchor: Anchor) -> Iterable[Anchor]:
    folder, name = posixpath.split(anchor.path)
    return (
        _file_anchor(genome, path)
        for path in genome.snapshot.paths
        if posixpath.basename(path) == name
        or (posixpath.dirname(path) == folder and path in genome.code_entries)
        if can_read(genome.snapshot, path)
    )


def _symbol_anchor(genome: Genome, path: str, qualified: str) -> Anchor:
    code = "".join(_code_without_name(genome, symbol) for symbol in genome.named(path, qualified))
    return Anchor(path=path, symbol=qualified, shape=digest(encode(code)))


def _code_without_name(genome: Genome, symbol: Symbol) -> str:
    code = dedent(show(genome, symbol).code.replace("\r\n", "\n")).removeprefix("export ")
    return re.sub(rf"(?<!\w){re.escape(symbol.name)}(?!\w)", "", code)


def _file_anchor(genome: Genome, path: str) -> Anchor:
    names = encode(" ".join(symbol.qualified for symbol in genome.outline(path)))
    return Anchor(path=path, symbol="", shape=digest(names or genome.snapshot.read(path) or b""))


MAX_NOTE = 600
_MAX_NOTES = 500
_MAX_GENERAL = 20
_FORMAT = 1


class Note(BaseModel):
    """A fact for later conversations."""

    model_config = ConfigDict(frozen=True)

    id: int
    text: str
    about: Anchor | None
    """The code that it is about, or `None` for the whole project."""

    def described(self, now: AnchorStatus | None = None) -> str:
        if not (self.about and now):
            return f"Note {self.id}: {self.text}"
        remark = {
            "current": "",
            "changed": " (its code has changed since)",
            "moved": f" (it was {self.about.target})",
            "gone": " (which is gone)",
        }[now.state]
        return f"Note {self.id} on {now.anchor.target}{remark}: {self.text}"


class _Stored(BaseModel):
    format: int = _FORMAT
    last_id: int = 0
    notes: list[Note] = []


class Memory:
    """The notes of one project."""

    def __init__(self, project: Project) -> None:
        self._file = project.state("data") / "memory.json"

    def notes(self) -> list[Note]:
        return self._read().notes

    def add(self, text: str, about: Anchor | None) -> Note:
        """Add a note. The same text on the same target confirms the existing note."""
        text = " ".join(sendable(text).split())
        if not 0 < len(text) <= MAX_NOTE:
            raise BadInput("bad_note", f"A note has 1 to {MAX_NOTE} characters. Reword it.")
        with self._editing() as stored:
            peers = [note for note in stored.notes if _target(note.about) == _target(about)]
            if not (number := next((note.id for note in peers if note.text == text), None)):
                if len(stored.notes) >= _MAX_NOTES or (not about and len(peers) >= _MAX_GENERAL):
                    raise BadInput(
                        "memory_full",
                        f"A project keeps {_MAX_NOTES} notes, {_MAX_GENERAL} of them without a "
                        "target. Forget one first.",
                    )
                number = stored.last_id = stored.last_id + 1
            note = Note(id=number, text=text, about=about)
            stored.notes = [*(other for other in stored.notes if other.id != number), note]
        return note

    def forget(self, numbers: list[int]) -> None:
        with self._editing() as stored:
            for number in sorted(set(numbers) - {note.id for note in stored.notes}):
                raise BadInput("no_note", f"There is no note {number}. `empryo memory` lists them.")
            stored.notes = [note for note in stored.notes if note.id not in numbers]

    def locate(self, note: Note, genome: Genome) -> AnchorStatus | None:
        """Find a note's code. A moved note is re-anchored, so that a later change keeps it."""
        now = follow(genome, note.about) if note.about else None
        if now and now.state == "moved":
            moved = Note(id=note.id, text=note.text, about=now.anchor)
            with self._editing() as stored:
                stored.notes = [moved if other == note else other for other in stored.notes]
        return now

    def listing(self) -> str:
        """List the notes on the whole project, for the system prompt."""
        lines = [note.described() for note in self.notes() if not note.about]
        return "\n".join(["Notes from earlier work on this project:", *lines]) if lines else ""

    def _read(self) -> _Stored:
        try:
            stored = json.loads(self._file.read_bytes())
            if stored["format"] > _FORMAT:
                raise BadInput(
                    "bad_memory", f"{self._file} is from a newer Empryo. Upgrade Empryo."
                )
            return _Stored.model_validate(stored)
        except FileNotFoundError:
            return _Stored()
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BadInput(
                "bad_memory", f"{self._file} cannot be read. Repair it or move it away."
            ) from error

    @contextmanager
    def _editing(self) -> Iterator[_Stored]:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._file.with_suffix(".lock")):
                yield (stored := self._read())
                atomic_write(self._file, json.dumps(stored.model_dump(), indent=1).encode())
        except OSError as error:
            raise Unavailable(
                "memory", f"Cannot write {self._file}: {error.strerror}. Check its folder."
            ) from error


def _target(anchor: Anchor | None) -> str:
    return anchor.target if anchor else ""
