"""Answer questions about references by name, and about what uses a symbol from outside the code."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from empryo.genome.base.source import decode, encode
from empryo.genome.extract.facts import (
    ANY_NAME,
    BY_NAME,
    FIXTURE_REQUEST,
    TYPE_KINDS,
    Symbol,
    Term,
    Use,
    UseKind,
)
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.fixtures import fixture_names
from empryo.genome.resolve.modules.base import ancestors
from empryo.genome.resolve.values import ELSEWHERE, MISSING

_NO_NAME = "(?!)"
_SOLE_IMPORT = re.compile(rb" import \w++(?!( as \w+)?,)")


class OutsideUse(NamedTuple):
    """Something outside the code that calls or supplies a symbol."""

    role: str
    why: str
    needs: str
    """A pattern that its name must match for that to go on. It is empty if any name will do."""
    detail: str

    def survives(self, name: str) -> bool:
        """Return whether it still holds if the symbol is renamed to `name`."""
        return not self.needs or bool(re.fullmatch(self.needs, name))


class DottedPath(NamedTuple):
    """A dotted path in a string or a document, such as `shop.till:ring`."""

    path: str
    start: int
    end: int
    text: str
    kind: UseKind
    module: str
    """The last module that it names: a file, or a folder that ends in `/`."""
    module_end: int
    """Where that module's name ends."""
    members: tuple[str, ...]
    """The names after the module's."""


def outside_uses(genome: Genome, symbol: Symbol) -> list[OutsideUse]:
    """Return what calls or supplies `symbol` from outside the code, as a test runner does.

    Code that finds it by a computed name counts, since no site can show that.
    """
    facts, evaluator = genome.facts(symbol.path), Evaluator(genome)
    owner = symbol.qualified if symbol.kind in TYPE_KINDS else symbol.parent
    marks = facts.marks.get(symbol.qualified, ()) if facts else ()
    marked = [
        OutsideUse(role, why, needs, detail)
        for role, why, needs, bases, detail in marks
        if why and (not bases or evaluator.classes.derives(symbol.path, owner, bases))
    ]
    return [
        *marked,
        *_by_pattern(genome, evaluator, symbol),
        *_from_above(genome, evaluator, symbol),
    ]


def _by_pattern(genome: Genome, evaluator: Evaluator, symbol: Symbol) -> Iterator[OutsideUse]:
    """Yield the code that may find a symbol by a name that it builds, as in `"visit_" + kind`."""
    if _Patterns not in genome.derived_data:
        entries = genome.entries.items()
        genome.derived_data[_Patterns] = [(p, e.patterns) for p, e in entries if e.patterns]
    for path, patterns in genome.derived_data[_Patterns]:
        facts = any(fnmatchcase(symbol.name, each) for each in patterns) and genome.facts(path)
        for term, uses in facts.uses()[0].items() if facts else ():
            fits = term[0] == "pattern" and fnmatchcase(symbol.name, term[2])
            fits = fits and not (term[2] == ANY_NAME and symbol.parent)
            if fits and _may_hold(evaluator, path, term[1], symbol):
                line = genome.snapshot.source(path).line_of(uses[0][0])
                what = "names that it computes" if term[2] == ANY_NAME else term[2]
                yield OutsideUse("pattern", f"{path}:{line} looks up {what}", _NO_NAME, term[2])


class _Patterns:
    """The key under which a genome keeps the files that look up names by patterns."""


def _may_hold(evaluator: Evaluator, path: str, owner: Term, symbol: Symbol) -> bool:
    """Return whether the value of `owner` may have `symbol` as a member."""
    key = (symbol.path, symbol.qualified)
    if owner == ("file",):
        return key in (value[1:] for value in evaluator.lookup.name(path, symbol.name))
    values = evaluator.contents(evaluator.evaluate(path, owner))
    if not values:
        return bool(symbol.parent) and evaluator.classes.may_be(owner, symbol.path, symbol.parent)
    if key in (member[1:] for member in evaluator.member(values, symbol.name)):
        return True
    # The value may be of a subclass.
    lineage = evaluator.classes.lineage(symbol.path, symbol.parent) if symbol.parent else ()
    classes = {value[1:] for value in values if value[0] in ("instance", "alias")}
    return any(ancestor[1:] in classes for ancestor in lineage)


def _from_above(genome: Genome, evaluator: Evaluator, symbol: Symbol) -> Iterator[OutsideUse]:
    """Yield the requests for a fixture from shared code that cannot see it."""
    is_given, names = fixture_names(genome.facts(symbol.path), symbol.qualified)
    if not names:
        return
    bases = evaluator.classes.lineage(symbol.path, symbol.parent) if symbol.parent else ()
    classes = {base[1:] for base in bases}
    shared = [f"{folder}{family_of(symbol.path).fixture_file}" for folder in ancestors(symbol.path)]
    # A plugin or a shared test class gets the fixtures of whichever test it serves.
    requests = (path for path, _ in evaluator.memo.declared(FIXTURE_REQUEST + names[0]))
    helpers = [path for path in requests if path in shared or not path.endswith(shared[-1])]
    for path in dict.fromkeys([symbol.path, *helpers, *(base[1] for base in bases)]):
        facts = genome.facts(path)
        for term, uses in facts.uses()[0].items() if facts else ():
            is_request = term[:2] == ("fixture", names[0]) and not term[3]
            is_above = is_request and ((path, term[2]) in classes or not term[2] or path in helpers)
            if is_above and not evaluator.evaluate(path, term):
                line = genome.snapshot.source(path).line_of(uses[0][0])
                why = f"{path}:{line} requests it by its name"
                yield OutsideUse("fixture", why, "" if is_given else _NO_NAME, "")


def uses_by_name(genome: Genome, path: str) -> Iterator[tuple[Term, Use]]:
    """Yield each use by name in a file, whether it resolves or not."""
    facts = genome.linked_facts(path)
    for term, uses in facts.uses()[0].items() if facts else ():
        yield from ((term, use) for use in uses if use[2] in BY_NAME)


def settled_elsewhere(evaluator: Evaluator, path: str, name: str) -> set[int]:
    """Return where a file spells a name that means no symbol, as in `Goat.objects.get(id=1)`."""
    facts = evaluator.memo.facts(path)
    return {
        start
        for term, uses in (facts.uses()[0].items() if facts else ())
        if term[0] in ("rule", "keyword") and term[-1] == name
        if ELSEWHERE in evaluator.evaluate(path, term)
        for start, _, _ in uses
    }


def names_taken_from(genome: Genome, module: str) -> set[str]:
    """Return the names that strings look up in a module, such as an import that a test patches."""
    evaluator, names = Evaluator(genome), set[str]()
    for path in genome.linked_files:
        if f"\0{module}\0" not in f"\0{genome.entries[path].consulted}\0":
            continue
        for term, _ in uses_by_name(genome, path):
            if term[0] == "name" and path == module:
                names.add(term[1])
            elif term[0] == "member" and term[2] not in names:
                owners = evaluator.contents(evaluator.evaluate(path, term[1]))
                names.update([term[2]] if ("module", module, "") in owners else ())
    return names


def dotted_paths(genome: Genome, word: str) -> Iterator[DottedPath]:
    """Yield the dotted paths that start with a module of the project and hold the name `word`."""
    evaluator = Evaluator(genome)
    for path in genome.linked_files:
        has_paths = any(genome.entries[path].roots.values())
        data = genome.snapshot.read_if_small(path) if has_paths else b""
        if encode(word) not in data:
            continue
        ending_at: dict[int, list[tuple[Term, Use]]] = {}
        for term, use in sorted(uses_by_name(genome, path), key=lambda pair: pair[1]):
            # `from a import b`, in a doctest or a notebook, is a path if it takes nothing else.
            gap = len(b" import ") if _SOLE_IMPORT.match(data, max(use[0] - 8, 0)) else 1
            before = ending_at.get(use[0] - gap)
            if gap > 1 and any(value[0] == "module" for value in evaluator.evaluate(path, term)):
                continue
            if term[0] == "path":
                ending_at[use[1]] = [(term, use)]
            elif before and term[:2] == ("member", before[-1][0]):
                ending_at[use[1]] = [*ending_at.pop(use[0] - gap), (term, use)]
        for end, parts in ending_at.items():
            names = [term[2] for term, _ in parts]
            modules = _leading_modules(evaluator, path, names)
            # A name such as `user.id` only looks like a path into `user.py`.
            first_member = [term for term, _ in parts[len(modules) :][:1]]
            is_real = all(_is_in(evaluator, path, term, modules) for term in first_member)
            if modules and word in names and is_real:
                start, _, kind = parts[0][1]
                count, text = len(modules), decode(data[start:end])
                module_end, members = parts[count - 1][1][1], tuple(names[count:])
                yield DottedPath(path, start, end, text, kind, modules[-1], module_end, members)


def _is_in(evaluator: Evaluator, path: str, member: Term, modules: list[str]) -> bool:
    is_folder = not modules or modules[-1].endswith("/")
    return not is_folder and evaluator.evaluate(path, member) != (MISSING,)


def _leading_modules(evaluator: Evaluator, path: str, names: list[str]) -> list[str]:
    """Return the modules that a path's first names lead through, each inside the one before."""
    genome, modules = evaluator.memo.genome, []
    module = genome.roots(path).get(f"python:{names[0]}", "")
    for name in (*names[1:], ""):
        if not module:
            break
        modules.append(module)
        module = name and genome.modules(module).child(module, name)
    return modules
