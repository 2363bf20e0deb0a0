"""Keep what an f-string prints, when a refactoring changes an expression that it echoes.

f"{size=}"    ->    f"size={width!r}"
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from empryo.genome.base.source import Source
from empryo.genome.edit.transaction import Transaction
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import TextEdit, has_token

_ECHO = re.compile(rb"(?<![=!<>])=\s*[}!:]")
_Field = tuple[Source, Node]


def keep_echoes(transaction: Transaction, before: Snapshot) -> None:
    """Spell out the old label of each `{expression=}` that has changed since `before`."""
    after = transaction.snapshot
    changed = [
        path
        for path in sorted(after.overlays)
        if path.endswith(".py") and after.overlays[path] is not before.overlays.get(path, b"")
    ]
    old, new = (list(_fields(snapshot, changed)) for snapshot in (before, after))
    lost, gained = list(_without(old, new)), list(_without(new, old))
    if len(lost) != len(gained):
        return  # A field that was deleted or copied has no counterpart.
    edits: dict[Source, list[TextEdit]] = {}
    for (_, was), (source, now) in zip(lost, gained, strict=True):
        edits.setdefault(source, []).extend(_labelled(now, _label(was)))
    for source, own in edits.items():
        transaction.splice(source, own)


def _fields(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[_Field]:
    for source in (Source(path, snapshot.read(path) or b"") for path in paths):
        for match in _ECHO.finditer(source.data):
            field = parse(source).node_at(match.start(), match.start() + 1).parent
            if field and field.type == "interpolation" and has_token(field, "="):
                yield source, field


def _without(fields: list[_Field], others: list[_Field]) -> Iterator[_Field]:
    left = Counter(_label(node) for _, node in others)
    for field in fields:
        left[_label(field[1])] -= 1
        if left[_label(field[1])] < 0:
            yield field


def _after_sign(field: Node) -> tuple[Node, Node]:
    at = next(at for at, child in enumerate(field.children) if child.type == "=")
    return field.children[at], field.children[at + 1]


def _label(field: Node) -> bytes:
    return (field.text or b"")[1 : _after_sign(field)[1].start_byte - field.start_byte]


def _labelled(field: Node, label: bytes) -> list[TextEdit]:
    """Return the edits that put `label` before a field. With no format, `=` implies `!r`."""
    sign, following = _after_sign(field)
    text, end = label.replace(b"{", b"{{").replace(b"}", b"}}"), sign.prev_sibling or sign
    return [
        (field.start_byte, field.start_byte, text),
        (end.end_byte, following.start_byte, b"!r" * (following.type == "}")),
    ]
