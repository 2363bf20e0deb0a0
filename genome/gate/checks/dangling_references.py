"""Find remaining uses of the files and symbols that a change removes."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Literal

from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.extract.facts import BY_NAME, Key, Term
from empryo.genome.gate.checks.warnings import warning
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import with_overlays
from empryo.genome.languages import family_of, language_of
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.modules.base import join
from empryo.genome.resolve.values import MISSING, NAMED, NOT_HERE

_NAME_AT = {"name": 1, "member": 2, "keyword": 2, "within": 3}
"""The index of the name in each form of term."""
_UNIVERSAL_MEMBERS = re.compile(
    r"[tT]oString|[eE]quals|hashCode|GetHashCode|clone|valueOf|to_s|inspect|hash|default"
    r"|description|__(init|repr|str|eq|hash)__"
)
"""Languages give these members to every type, so removing a type's own seldom breaks a use."""


def lost_files(
    before: Genome, after: Genome, changes: ChangeSet, unchecked: Collection[str]
) -> Iterator[Diagnostic]:
    """Report imports of deleted files: of source files in `unchecked`, and of assets anywhere."""
    deleted = {path for path, change in changes.files.items() if change.after is None}
    assets = {path for path in deleted if not language_of(path)}
    for path in after.files if assets else sorted(unchecked):
        origin = changes.moved.get(path, path)
        old = before.imports(origin) if path in unchecked and before.facts(origin) else {}
        for specifier, module in after.imports(path).items() if after.facts(path) else ():
            beside = join(posixpath.dirname(path), specifier) if specifier.startswith(".") else ""
            if not module and (gone := beside if beside in assets else old.get(specifier)):
                source = after.snapshot.source(path)
                line = source.line_of(max(source.data.find(encode(specifier)), 0))
                message = f"{gone} is no longer there, but it is still imported here."
                yield Diagnostic(path, line, message, "missing-module", "genome")


def lost_symbols(
    before: Genome, after: Genome, changes: ChangeSet, unchecked: Collection[str]
) -> Iterator[Diagnostic]:
    """Report uses of removed symbols.

    In checked files, only imports are reported, since a checker may be configured to skip those.
    """
    sources = [path for path in changes.files if before.facts(path)]
    removed = _RemovedSymbols(before, after, changes, sources)
    is_sure = not any(
        after.entries[path].partial for path in changes.files if path in after.entries
    )
    users = {*unchecked, *sources, *(user for path in sources for user in before.users_of(path))}
    for path in sorted(users) if removed.names else ():
        facts = after.facts(path)
        for term, uses in facts.uses()[0].items() if facts else ():
            name = term[_NAME_AT[term[0]]] if term[0] in _NAME_AT else None
            severity = removed.severity(path, term, name) if name in removed.names else None
            for start, _, kind in uses if severity else ():
                if kind in BY_NAME:
                    continue  # `lost_names` judges these.
                line = after.snapshot.source(path).line_of(start)
                if severity == "warning" and path in unchecked:
                    message = f"{name} may be gone. Check that this use still finds what it needs."
                    yield warning(path, line, message, "missing-symbol")
                elif severity == "error" and (path in unchecked or (kind == "import" and is_sure)):
                    message = f"{name} is gone, but it is still used here."
                    yield Diagnostic(path, line, message, "missing-symbol", "genome")


class _RemovedSymbols:
    """The symbols and exports that a change removes."""

    def __init__(
        self, before: Genome, after: Genome, changes: ChangeSet, sources: list[str]
    ) -> None:
        self._before, self._after = before, after
        self._changes, self._new = changes, Evaluator(after)
        self._removed: set[Key] = set()
        self.names: set[str] = set()
        for path in sources:
            for symbol in before.symbols(path):
                kinds = {kept.kind for kept in after.named(path, symbol.qualified)}
                if not kinds or (kinds == {"declaration"} != {symbol.kind} and _is_linked(path)):
                    self._removed.add((path, symbol.qualified))
                    self.names.add(symbol.name)
            # A re-exported name is not a symbol, but its importers miss it too.
            old, new = before.facts(path), after.facts(path)
            self.names.update(old.exports.keys() - (new.exports if new else ()) if old else ())

    @cached_property
    def _old(self) -> Evaluator:
        """Evaluates as before the change, with the new files added so that their uses resolve."""
        files = self._changes.files
        new = {path: change.after for path, change in files.items() if change.before is None}
        return Evaluator(with_overlays(self._before, new))

    def severity(self, path: str, term: Term, name: str) -> Literal["error", "warning"] | None:
        """Return `error` if the use is certainly broken, `warning` if it may be, or else `None`."""
        if term[0] == "name" and self._names_submodule_in_all(path, name):
            return None
        old, new = self._old.evaluate(path, term), self._new.evaluate(path, term)
        if new == (MISSING,):
            # Built-ins are missing too, and so is whatever the genome fails to follow.
            was_ours = any(value[0] in (*NAMED, "module") for value in old)
            if not was_ours and (old == new or not self._is_from_changed_module(path, term)):
                return None
            return "warning" if self._may_be_elsewhere(path, term, name) else "error"
        lost = [value[1:] for value in old if value[0] in NAMED and value[1:] in self._removed]
        if not lost:
            return None
        file, qualified = lost[0]
        if any((value,) not in NOT_HERE for value in new):
            is_bodiless = all(self._new.memo.kinds(value) == {"declaration"} for value in new)
            had_body = "declaration" not in self._old.memo.kinds(("symbol", file, qualified))
            return "error" if is_bodiless and had_body and _is_linked(file) else None
        # It now comes from outside the project, or from nowhere: what changed tells which.
        if any(name in facts.names for facts in map(self._after.facts, (path, file)) if facts):
            return None
        parent = qualified.rpartition(".")[0]
        may_inherit = any(owner.bases for owner in self._after.named(file, parent))
        is_doubtful = may_inherit or self._imports_more(path, file)
        return "warning" if is_doubtful or self._may_be_elsewhere(path, term, name) else "error"

    def _names_submodule_in_all(self, path: str, name: str) -> bool:
        """Return whether a package only lists the name in `__all__`, which loads that submodule."""
        if not (path.endswith("__init__.py") and self._after.modules(path).child(path, name)):
            return False
        unquoted = rb"""(?<![\w."'])%b(?![\w"'])""" % re.escape(encode(name))
        code = re.sub(rb"#.*", b"", self._after.snapshot.source(path).data)
        return not re.search(unquoted, code)

    def _may_be_elsewhere(self, path: str, term: Term, name: str) -> bool:
        """Return whether every object has the name, or it may be where the genome cannot follow."""
        if term[0] != "name" and _UNIVERSAL_MEMBERS.fullmatch(name):
            return True
        may_have_moved = not family_of(path).measured and name in self._added_names
        return may_have_moved or name in self._unparsed_names

    @cached_property
    def _unparsed_names(self) -> set[str]:
        """The names that may still be defined, in a part of their file that does not parse."""
        names = set()
        for path, qualified in self._removed:
            if (facts := self._after.facts(path)) and facts.partial:
                symbol = self._before.named(path, qualified)[0]
                old, new = (side.snapshot.source(path) for side in (self._before, self._after))
                if old.line(symbol.line).strip() in new.data:
                    names.add(symbol.name)
        return names

    @cached_property
    def _added_names(self) -> set[str]:
        """The names, at any depth, that a changed file defines and did not define before."""
        return {
            name
            for path in self._changes.files
            for name in _names_in(self._after, path) - _names_in(self._before, path)
        }

    def _is_from_changed_module(self, path: str, term: Term) -> bool:
        owners = self._new.evaluate(path, term[1]) if term[0] == "member" else ()
        return any(owner[0] == "module" and owner[1] in self._changes.files for owner in owners)

    def _imports_more(self, *paths: str) -> bool:
        return any(
            self._after.imports(path).keys() - self._before.imports(path).keys()
            for path in paths
            if self._after.facts(path) and self._before.facts(path)
        )


def _names_in(genome: Genome, path: str) -> set[str]:
    return {symbol.name for symbol in genome.symbols(path)} if genome.facts(path) else set()


def _is_linked(path: str) -> bool:
    """Return whether functions are declared in one place and defined in another, as in C."""
    return family_of(path).visibility == "linked"
