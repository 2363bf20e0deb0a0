"""Answer questions about references by name, and about what uses a symbol from outside the code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from empryo.genome.base.source import decode, encode
from empryo.genome.extract.facts import BY_NAME, TYPE_KINDS, Symbol, Term, Use, UseKind
from empryo.genome.index.genome import Genome
from empryo.genome.resolve.evaluate import Evaluator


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
    """Return what calls or supplies `symbol` from outside the code, as a test runner does."""
    facts = genome.facts(symbol.path)
    owner = symbol.qualified if symbol.kind in TYPE_KINDS else symbol.parent
    return [
        OutsideUse(role, why, needs, detail)
        for role, why, needs, bases, detail in (
            facts.marks.get(symbol.qualified, ()) if facts else ()
        )
        if not bases or Evaluator(genome).classes.derives(symbol.path, owner, bases)
    ]


def uses_by_name(genome: Genome, path: str) -> Iterator[tuple[Term, Use]]:
    """Yield each use by name in a file, whether it resolves or not."""
    facts = genome.linked_facts(path)
    for term, uses in facts.uses()[0].items() if facts else ():
        yield from ((term, use) for use in uses if use[2] in BY_NAME)


def possible_uses(genome: Genome, symbol: Symbol) -> Iterator[tuple[str, Use]]:
    """Yield the uses by name of a member of this name on a value whose type is unknown."""
    evaluator, word = Evaluator(genome), encode(symbol.name)
    for path in genome.linked_files:
        if word not in genome.snapshot.read_if_small(path):
            continue
        for term, use in uses_by_name(genome, path):
            term = term[1] if term[0] == "maybe" else term
            if term[0] == "member" and term[2] == symbol.name:
                fits = evaluator.classes.may_be(term[1], symbol.path, symbol.parent)
                if fits and not evaluator.evaluate(path, term):
                    yield path, use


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
            before = ending_at.get(use[0] - 1)
            if term[0] == "path":
                ending_at[use[1]] = [(term, use)]
            elif before and term[:2] == ("member", before[-1][0]):
                ending_at[use[1]] = [*ending_at.pop(use[0] - 1), (term, use)]
        for end, parts in ending_at.items():
            names = [term[2] for term, _ in parts]
            modules = _leading_modules(evaluator, path, names)
            if modules and word in names:
                start, _, kind = parts[0][1]
                count, text = len(modules), decode(data[start:end])
                module_end, members = parts[count - 1][1][1], tuple(names[count:])
                yield DottedPath(path, start, end, text, kind, modules[-1], module_end, members)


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
