"""Put the places that a refactoring cannot settle to the user, and apply the answer."""

from collections.abc import Iterable
from typing import Any, Literal

from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.base.source import decode
from empryo.genome.edit.changeset import Undecided
from empryo.genome.files.snapshot import Snapshot

Uses = Literal["all", "none"] | list[str]
"""An answer: every undecided place is a use, none is, or just those given as `path:line`."""

_LONGEST_QUOTE = 120


class Decisions:
    """Holds one operation's `uses`, and the places that the operation has asked about."""

    def __init__(self, before: Snapshot, operation: int = 0, uses: Uses | None = None) -> None:
        self._before = before
        self._operation = operation
        self._uses = uses
        self._asked: dict[str, Undecided] = {}

    def includes(self, path: str, line: int, reason: str) -> bool:
        """Return whether the user takes a line for a use. Without an answer, it is undecided.

        `line` counts in the file as it was before the operation. `reason` is a sentence that says
        why the line may be a use.
        """
        text = decode(self._before.source(path).line(line)).strip()[:_LONGEST_QUOTE]
        place = Undecided(path, line, reason, text, self._operation)
        self._asked.setdefault(place.place, place)
        return self._uses == "all" or (isinstance(self._uses, list) and place.place in self._uses)

    def confirm(self, path: str, line: int, reason: str) -> None:
        """Ask about a name that something outside the code relies on. Any answer confirms it."""
        self.includes(path, line, reason)

    def undecided(self, after: Snapshot) -> tuple[Undecided, ...]:
        """Return what is still to be answered. Refuse an answer that names an unrelated line."""
        if self._uses is None:
            return tuple(sorted(self._asked.values()))
        for place in self._uses if isinstance(self._uses, list) else ():
            if place not in self._asked and _line(self._before, place) == _line(after, place):
                known = listed(sorted(self._asked), 12) or "none"
                raise BadInput(
                    "bad_batch", f"`uses` has {place}, which is not undecided. Those are: {known}."
                )
        return ()


def _line(snapshot: Snapshot, place: str) -> list[bytes]:
    path, _, number = place.rpartition(":")
    if path not in snapshot.paths or not number.isdecimal():
        return []
    return snapshot.source(path).data.splitlines()[int(number) - 1 : int(number)]


def settled(batch: Any, undecided: Iterable[Undecided], included: Iterable[Undecided]) -> object:
    """Return a batch that was staged, with the `uses` that include just these of its places."""
    answers: dict[int, list[str]] = {place.operation: [] for place in undecided}
    for place in included:
        answers[place.operation].append(place.place)
    operations = [
        {**operation, "uses": answers[index]} if index in answers else operation
        for index, operation in enumerate(batch["ops"])
    ]
    return {"ops": operations}
