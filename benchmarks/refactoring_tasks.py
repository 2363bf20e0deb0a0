"""Draw everyday refactorings from a project's own code, before any of them is tried.

Every draw is uniform over the symbols that fit it, outside tests and migrations. Of each ten,
four are renames, two move a definition, one moves a file, two change a signature and one deletes.
A deletion takes a symbol that `empryo unused` lists, and is left out once there is none.
"""

import posixpath
import random
import re
from collections.abc import Iterator
from itertools import cycle
from typing import Any

from empryo.genome.analysis.signatures import BY_POSITION, signature_at
from empryo.genome.base.errors import BadInput
from empryo.genome.extract.facts import Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import is_test
from empryo.genome.syntax.cache import parse

Op = dict[str, Any]

_LEFT_OUT = re.compile(r"(^|/)(migrations|tests?|__tests__)/|\.d\.ts$")
_FIXED_NAMES = re.compile(r"__\w+__|default|constructor")


def other_name(name: str, path: str) -> str:
    """Return a longer name in the same style, which sorts elsewhere."""
    stem = name.lstrip("_#$")
    if stem.isupper():
        new = f"OTHER_{stem}"
    elif stem[:1].isupper():
        new = f"Other{stem}"
    else:
        new = f"other_{stem}" if path.endswith(".py") else f"other{stem[:1].upper()}{stem[1:]}"
    return name.removesuffix(stem) + new


class Draws:
    """A seeded source of operations."""

    def __init__(self, genome: Genome, unused: list[Symbol], under: str, seed: int) -> None:
        self._genome = genome
        self._random = random.Random(seed)
        self._files = [
            path
            for path in genome.files
            if re.match(under, path) and not is_test(path) and not _LEFT_OUT.search(path)
        ]
        self._symbols = [
            symbol
            for path in self._files
            for symbol in genome.outline(path)
            if not _FIXED_NAMES.fullmatch(symbol.name)
        ]
        self._unused = [symbol for symbol in unused if symbol.path in self._files]
        self._random.shuffle(self._unused)
        self._changes = cycle(("add", "swap", "rename"))
        self._to_new_file = cycle((True, False))

    def ops(self) -> Iterator[Op]:
        while True:
            for other in (self._move_file, self._delete):
                yield from (self._rename(), self._move(), self._rename(), self._signature())
                yield from filter(None, [other()])

    def _rename(self) -> Op:
        symbol = self._random.choice(self._symbols)
        name = other_name(symbol.name, symbol.path)
        return {"op": "rename", "target": symbol.target, "name": name}

    def _move(self) -> Op:
        """Move a definition to a new file beside its own, and the next one to a neighbour."""
        scripts = (symbol for symbol in self._symbols if symbol.path.endswith((".py", ".ts")))
        symbol = self._random.choice([symbol for symbol in scripts if not symbol.parent])
        folder, suffix = posixpath.dirname(symbol.path), posixpath.splitext(symbol.path)[1]
        neighbours = [
            path
            for path in self._files
            if (posixpath.dirname(path), posixpath.splitext(path)[1]) == (folder, suffix)
            and path != symbol.path
            and not posixpath.basename(path).startswith("__")
        ]
        path = posixpath.join(folder, f"moved_{symbol.name.strip('_').lower()}{suffix}")
        if neighbours and not next(self._to_new_file):
            path = self._random.choice(neighbours)
        return {"op": "move", "target": symbol.target, "path": path}

    def _move_file(self) -> Op:
        path = self._random.choice([path for path in self._files if "/__" not in f"/{path}"])
        folder, name = posixpath.split(path)
        return {
            "op": "move_file",
            "path": path,
            "to": posixpath.join(folder, other_name(name, path)),
        }

    def _signature(self) -> Op:
        """Add a first parameter, swap the first two, or rename the first."""
        change = next(self._changes)
        while True:
            symbol = self._random.choice(self._symbols)
            names, required = self._parameters(symbol)
            if len(required) >= (2 if change == "swap" else 1):
                break
        plan: list[object] = [*names]
        if change == "add":
            code = "_extra: int" if symbol.path.endswith(".py") else "_extra: number"
            plan.insert(0, {"code": code, "argument": "0"})
        elif change == "swap":
            plan[:2] = names[1], names[0]
        else:
            plan[0] = {"was": names[0], "name": other_name(names[0], symbol.path)}
        return {"op": "change_signature", "target": symbol.target, "parameters": plan}

    def _parameters(self, symbol: Symbol) -> tuple[list[str], list[str]]:
        """Return a function's parameters, and the required ones if all are plain names."""
        if symbol.kind not in ("function", "method") or symbol.path.endswith(".js"):
            return [], []
        try:
            syntax = parse(self._genome.snapshot.source(symbol.path))
            signature = signature_at(syntax, symbol.name_starts[-1])
        except BadInput:
            return [], []
        parameters = signature.parameters if signature else []
        names = [parameter.name for parameter in parameters]
        is_plain = all(name.isidentifier() or name in "*/" for name in names)
        required = (p.name for p in parameters if p.kind in BY_POSITION and not p.optional)
        return names, [*required] if is_plain else []

    def _delete(self) -> Op | None:
        return {"op": "safe_delete", "target": self._unused.pop().target} if self._unused else None
