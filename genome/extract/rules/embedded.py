"""Read code that is embedded in other text, such as a doctest or a notebook's cell."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence

from empryo.genome.base.source import Source, encode
from empryo.genome.extract.facts import UNKNOWN, Facts, Term, member_of

Piece = tuple[int, bytes]
"""Some code, and the offset at which it is written."""
Extract = Callable[[Source], Facts | None]

_PROMPT = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(>>>|\.\.\.)(?: (.*?))?\r?$", re.MULTILINE)
_IMPORTED_MODULE = re.compile(rb"^[ \t]*(?:from|import) +(\w+(?:\.\w+)*)", re.MULTILINE)
_MAX_DEPTH = 12


def doctest_lines(data: bytes, start: int, end: int) -> Iterator[Piece]:
    """Yield the code after each prompt. A `...` counts only on the line after another prompt."""
    previous_end = -2
    for match in _PROMPT.finditer(data[start:end]):
        if match[1] == b">>>" or match.start() == previous_end + 1:
            previous_end = match.end()
            yield start + match.start(2), (match[2] or b"") + b"\n"


def embedded_uses(
    pieces: Sequence[Piece],
    extract: Extract,
    outer: Callable[[str], Term] = lambda name: UNKNOWN,
    path: str = "embedded.py",
) -> Iterator[tuple[Term, int, int]]:
    """Yield each use in the code that `pieces` make up, with its place in the file that holds it.

    `outer` gives the term of a name that the code does not bind. `path` tells its language.
    """
    code = b"".join(text for _, text in pieces)
    facts = extract(Source(path, code))
    if facts is None:
        return
    starts = [0]
    for _, text in pieces:
        starts.append(starts[-1] + len(text))
    is_python = path.endswith(".py")
    modules = _imported_modules(code) if is_python else ()
    for term, start, end in (*_uses(facts, outer, is_python=is_python), *modules):
        index = bisect_right(starts, start) - 1
        if end <= starts[index + 1]:
            shift = pieces[index][0] - starts[index]
            yield term, start + shift, end + shift


def module_term(dotted: str) -> Term:
    first, *rest = dotted.split(".")
    term: Term = ("path", "python", first)
    for name in rest:
        term = member_of(term, name)
    return term


def _imported_modules(code: bytes) -> Iterator[tuple[Term, int, int]]:
    for match in _IMPORTED_MODULE.finditer(code):
        start, term = match.start(1), None
        for name in match[1].decode().split("."):
            term = member_of(term, name) if term else module_term(name)
            yield term, start, start + len(name)
            start += len(name) + 1


def _uses(
    facts: Facts, outer: Callable[[str], Term], *, is_python: bool
) -> Iterator[tuple[Term, int, int]]:
    """Yield the code's uses, in terms that no longer depend on its own names and imports."""

    def freed(term: Term, depth: int = 0) -> Term:
        form = term[0]
        if depth > _MAX_DEPTH or form in ("super", "fixture"):
            return UNKNOWN
        if form == "module":
            return module_term(term[1]) if is_python and not term[1].startswith(".") else UNKNOWN
        if form == "name":
            bound = facts.names.get(term[1])
            if not bound and outer(term[1]) == UNKNOWN and facts.stars and depth < _MAX_DEPTH // 2:
                bound = member_of(facts.stars[-1], term[1])
            return freed(bound, depth + 1) if bound else outer(term[1])
        if form == "symbol":
            held = (s.value for s in facts.by_name.get(term[1], ()) if s.kind == "variable")
            return ("alias", freed(next(held, UNKNOWN), depth + 1))
        return tuple(freed(part, depth + 1) if type(part) is tuple else part for part in term)

    for term, uses in facts.uses()[0].items():
        is_own = term[0] == "name" and facts.names.get(term[1], UNKNOWN)[0] == "symbol"
        if not is_own and term[0] != "symbol" and (free := freed(term)) != UNKNOWN:
            yield from ((free, start, end) for start, end, _ in uses)
    for method in (symbol for symbol in facts.symbols if symbol.kind == "method"):
        # An override keeps the name that its base has.
        bases = [base for each in facts.by_name.get(method.parent, ()) for base in each.bases]
        bases += facts.extends[method.parent][1] if method.parent in facts.extends else ()
        start = method.name_starts[0]
        for base in map(freed, () if method.name.startswith("__") else bases):
            if base[1:] != (UNKNOWN,) and base != UNKNOWN:
                yield member_of(base, method.name), start, start + len(encode(method.name))
