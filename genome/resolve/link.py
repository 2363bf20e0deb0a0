"""Resolve every use in one file to the symbols that it means."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from empryo.genome.facts import TYPE_KINDS, Links, Manner, Term, Use
from empryo.genome.languages import family_of
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import NAMED, Value, Values


def link(evaluator: Evaluator, path: str) -> tuple[Links, set[str]]:
    """The file's links, and all that was consulted to find them."""
    evaluator.memory.consulted = set()
    facts = evaluator.memory.facts(path)
    assert facts
    uses, line_starts = facts.uses()
    owner_at = facts.owners().at
    links: Links = defaultdict(dict)

    def add(value: Value, places: Iterable[Use], manner: Manner) -> None:
        sites = links[value[1]].setdefault(value[2], [])
        for start, end, kind in places:
            owner = owner_at(start)
            line = bisect_right(line_starts, start)
            sites.append((start, end, line, kind, owner.address if owner else "", manner))

    classes: set[tuple[str, str]] = set()
    unknown: list[Term] = []
    for term, places in uses.items():
        values = evaluator.evaluate(path, term)
        if not values and term[0] == "member":
            unknown.append(term)
        for value in values:
            if value[0] not in NAMED:
                continue
            add(value, places, "indirect" if value[0] == "alias" else "named")
            if evaluator.memory.kinds(value) & TYPE_KINDS:
                classes.add(value[1:])
                if calls := [place for place in places if place[2] == "call"]:
                    for constructor in _constructors(evaluator, value):
                        add(constructor, calls, "indirect")
        if values and values[0][0] == "super":
            for constructor in evaluator.member(values, "constructor"):
                if constructor[0] in NAMED:
                    add(constructor, places, "indirect")

    for symbol in facts.symbols:
        if symbol.kind in TYPE_KINDS:
            classes.add((path, symbol.qualified))
        if (
            symbol.parent
            and symbol.kind != "constructor"
            and symbol.name not in family_of(path).constructors
        ):
            start = symbol.name_starts[0]
            for value in evaluator.classes.overridden(path, symbol.parent, symbol.name):
                add(value, [(start, start + len(symbol.name.encode()), "override")], "named")

    for term, value in _guesses(evaluator, path, unknown, classes):
        add(value, uses[term], "likely")
    return dict(links), evaluator.memory.consulted


def _constructors(evaluator: Evaluator, value: Value) -> Values:
    names = sorted(family_of(value[1]).constructors)
    found = [each for name in names for each in evaluator.member((value,), name)]
    namesakes = evaluator.member((value,), value[2].rpartition(".")[2])
    found += [each for each in namesakes if "constructor" in evaluator.memory.kinds(each)]
    return tuple(each for each in found if each[0] in NAMED)


def _guesses(
    evaluator: Evaluator, path: str, unknown: list[Term], classes: set[tuple[str, str]]
) -> Iterator[tuple[Term, Value]]:
    """`x.name` on an unknown `x`, where just one of the classes that the file names has `name`."""
    common = family_of(path).builtin_members
    wanted = {term[2] for term in unknown} - common
    if not wanted:
        return
    candidates: dict[str, set[Value]] = defaultdict(set)
    for owner in classes:
        shadowed: set[str] = set()
        for _, file, qualified in evaluator.classes.lineage(*owner):
            facts = evaluator.memory.facts(file) if file else None
            names = wanted.intersection(facts.member_names.get(qualified, ()) if facts else ())
            for name in names - shadowed:
                candidates[name].add(("symbol", file, f"{qualified}.{name}"))
            shadowed |= names
    for term in unknown:
        if len(found := candidates.get(term[2], ())) == 1:
            yield term, next(iter(found))
