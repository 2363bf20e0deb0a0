"""Find the references by name, such as `"shop.layers.Guard"` or a fixture, that a change breaks."""

import re
from collections.abc import Iterator
from typing import Literal

from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.extract.facts import BY_NAME, Term, UseKind
from empryo.genome.gate.interface.module import dotted_name
from empryo.genome.index.genome import Genome
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.fixtures import fixture_names
from empryo.genome.resolve.values import FOREIGN, MISSING, NAMED, Value, Values

Severity = Literal["error", "warning"]

_PLUGIN_FIXTURES = re.compile(
    r"(django|anyio|celery|event_loop|browser|vcr|docker|pytest|tmp|cap|aiohttp)\w*"
    r"|(admin_|async_)?client|app|db|settings|rf|live_server|base_url|page|context|mocker|faker"
)
"""Fixtures that projects override, and that a plugin may still supply."""
_BARE_BASES = re.compile(r".*\.(object|ABC|Generic|Protocol|Model|BaseModel|BaseSettings|Form)")
"""Outside classes that give a subclass none of the members that projects name in strings."""


def lost_names(before: Genome, after: Genome, changes: ChangeSet) -> Iterator[Diagnostic]:
    """Report the uses by name that resolved before the change, and no longer do.

    A string that the change itself writes may name the old code on purpose, and is left alone.
    """
    removed = _removed_names(before, after, changes)
    words, judge = list(map(encode, removed)), _Judge(before, after)
    for path in after.linked_files if removed else ():
        origin, data = changes.moved.get(path, path), after.snapshot.read_if_small(path)
        old = before.linked_facts(origin) if any(word in data for word in words) else None
        if not (old and (new := after.linked_facts(path))):
            continue
        known, uses = old.uses()[0], new.uses()[0]
        followed = {
            (term[1], use[0] - 1) for term in uses if term[0] == "member" for use in uses[term]
        }
        for term, places in uses.items():
            if term not in known or removed.isdisjoint(map(_name_of, _chain(term))):
                continue
            for start, end, kind in places:
                is_last = (kind in BY_NAME and (term, end) not in followed) or term[0] == "fixture"
                if is_last and (lost := judge.lost(origin, path, term, kind)):
                    name, code, severity = lost
                    message = f"{name} is gone, but it is still named here."
                    line = after.snapshot.source(path).line_of(start)
                    yield Diagnostic(path, line, message, code, "genome", severity)


def _removed_names(before: Genome, after: Genome, changes: ChangeSet) -> set[str]:
    """Return the names of the modules, packages, definitions and imports that are gone."""
    names: set[str] = set()
    for path, change in changes.files.items():
        old, new = before.facts(path), after.facts(path)
        if old and change.after is None and path.endswith(".py"):
            names.update(part.decode(errors="replace") for part in dotted_name(path) if part)
        if old and (change.after is None or (new and not new.partial)):
            kept = {*new.names, *new.by_name} if new else set()
            names.update(name.rpartition(".")[2] for name in {*old.names, *old.by_name} - kept)
            for qualified, marks in old.marks.items():
                if not new or new.marks.get(qualified) != marks:
                    names.update(
                        mark[4].partition(" ")[0] for mark in marks if "fixture" in mark[0]
                    )
    return names - {""}


def _chain(term: Term) -> list[Term]:
    """Return the terms of `a`, `a.b` and `a.b.c`, given the last."""
    chain = [term]
    while chain[0][0] == "member":
        chain.insert(0, chain[0][1])
    return chain


def _name_of(term: Term) -> str:
    if term[0] in ("member", "path", "keyword"):
        return str(term[2])
    return str(term[1]).rpartition(".")[2] if term[0] in ("name", "fixture", "symbol") else ""


class _Judge:
    """Compares what a name means before and after a change."""

    def __init__(self, before: Genome, after: Genome) -> None:
        self._before, self._after = before, after
        self._old, self._new = Evaluator(before), Evaluator(after)

    def lost(
        self, origin: str, path: str, term: Term, kind: UseKind
    ) -> tuple[str, str, Severity] | None:
        """Return the first name of `term` that is gone, the error's code, and how sure that is."""
        chain = _chain(term)
        old = [self._old.evaluate(origin, part) for part in chain]
        if term[0] == "fixture":
            if term[3] or not old[0] or self._new.evaluate(path, term):
                return None
            may_be_supplied = _PLUGIN_FIXTURES.fullmatch(term[1]) or self._overrides(old[0][0])
            return term[1], "missing-symbol", "warning" if may_be_supplied else "error"
        if (MISSING,) in old:
            return None
        owners: Values = ()
        for part, was in zip(chain, old, strict=True):
            now = self._new.evaluate(path, part)
            if severity := self._severity(part, was, now, self._new.contents(owners)):
                is_module = any(value[0] == "module" for value in old[-1])
                if is_module and kind == "label":
                    return None  # Loggers and linters are configured under the names of modules.
                code = "missing-module" if is_module else "missing-symbol"
                return _name_of(part), code, severity if kind == "string" else "warning"
            owners = now
        return None

    def _severity(self, term: Term, was: Values, now: Values, owners: Values) -> Severity | None:
        if now not in ((MISSING,), (FOREIGN,)):
            return None
        is_ours = any(value[0] in (*NAMED, "module") for value in was)
        if term[0] != "member":
            is_lost = now == (MISSING,) or term[0] == "path"
            return "error" if is_ours and is_lost and term[0] in ("name", "path") else None
        if owners and all(owner[0] == "module" for owner in owners):
            facts = self._after.facts(owners[0][1])
            is_open = facts and (facts.partial or now == (FOREIGN,))
            return None if is_open or was == now else "error"
        if not is_ours or not owners:
            return None
        classes = [owner for owner in owners if owner[0] in ("instance", "alias")]
        is_sure = len(classes) == len(owners) and all(self._is_closed(each) for each in classes)
        return "error" if is_sure and not term[2].startswith("__") else "warning"

    def _is_closed(self, owner: Value) -> bool:
        """Return whether a class has no members but those that the genome sees."""
        classes = self._new.classes
        for _, path, qualified in classes.lineage(*owner[1:]):
            facts = self._after.facts(path)
            if facts and (facts.partial or f"{qualified}.__getattr__" in facts.by_name):
                return False
            symbols = facts.by_name.get(qualified, ()) if facts else ()
            for base in (base for symbol in symbols for base in symbol.bases):
                is_ours = any(value[0] == "instance" for value in self._new.evaluate(path, base))
                origin = facts.origin(base).removesuffix("()") if facts else ""
                if not (is_ours or _BARE_BASES.fullmatch(origin)):
                    return False
        return True

    def _overrides(self, fixture: Value) -> bool:
        """Return whether a fixture requested its own name, which another must then supply."""
        names = fixture_names(self._before.facts(fixture[1]), fixture[2])[1]
        return bool(names) and names[0] in names[1:]
