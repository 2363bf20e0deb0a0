"""A map of the project that fits a token budget: the files and symbols that matter most."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial

from empryo.genome.errors import BadInput
from empryo.genome.facts import Symbol
from empryo.genome.graph import Genome
from empryo.genome.languages import is_test
from empryo.genome.rank import ranks, uses_history

CHARACTERS_PER_TOKEN = 4
_TEST_WEIGHT = 0.2
_WIDTH = 110
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\x00-\x7f]+")
_NAME = re.compile(r"[\w$]+")


@dataclass(frozen=True)
class RepoMap:
    text: str
    files: list[str]
    """Most relevant first."""
    uses_history: bool

    def to_json(self) -> dict[str, object]:
        ranking = "pagerank+cochange" if self.uses_history else "pagerank"
        return {"text": self.text, "files": self.files, "ranking": ranking}


def repo_map(genome: Genome, focus: str = "", tokens: int = 2000) -> RepoMap:
    if tokens < 1:
        raise BadInput("bad_budget", f"A map of {tokens} tokens holds nothing. Ask for more.")
    relevance = _relevance(genome, focus)
    scores = ranks(genome, relevance)
    total = sum(relevance.values())
    for path in scores:
        scores[path] += relevance.get(path, 0) / (total or 1)
        scores[path] *= _TEST_WEIGHT if is_test(path) and path not in focus else 1
    budget = tokens * CHARACTERS_PER_TOKEN
    files = sorted(scores, key=lambda path: (-scores[path], path))[: budget // 60 + 1]

    # A file's later symbols are worth less and less, so that no one file takes the whole map.
    wanted = _terms(focus)
    offers = [
        (math.sqrt(scores[path]) / (place + 1), path, symbol)
        for path in files
        for place, symbol in enumerate(_by_importance(genome, path, wanted) or [None])
    ]
    chosen: dict[str, dict[str, Symbol]] = {}
    for _, path, symbol in sorted(offers, key=lambda offer: -offer[0]):
        shown = chosen.get(path, {})
        new = {s.qualified: s for s in _with_parents(genome, symbol) if s.qualified not in shown}
        cost = sum(len(_line(genome, each)) for each in new.values()) + (path not in chosen) * (
            len(path) + 1
        )
        if cost <= budget:
            budget -= cost
            chosen[path] = shown | new
    listed = [path for path in files if path in chosen]
    text = "".join(
        f"{path}\n"
        + "".join(map(partial(_line, genome), sorted(chosen[path].values(), key=lambda s: s.start)))
        for path in listed
    )
    return RepoMap(text, listed, uses_history(genome))


def _line(genome: Genome, symbol: Symbol) -> str:
    signature = genome.signature(symbol)
    signature = signature if len(signature) <= _WIDTH else signature[: _WIDTH - 3] + "..."
    return f"{'  ' * len(_with_parents(genome, symbol))}{signature}\n"


def _with_parents(genome: Genome, symbol: Symbol | None) -> list[Symbol]:
    if symbol is None:
        return []
    return [
        *_with_parents(genome, next(iter(genome.named(symbol.path, symbol.parent)), None)),
        symbol,
    ]


def _terms(text: str) -> set[str]:
    """Whole names, and the words inside them."""
    words = (word.lower().removesuffix("s") for word in _WORD.findall(text))
    return {word for word in words if len(word) > 2} | {f"={name}" for name in _NAME.findall(text)}


def _relevance(genome: Genome, focus: str) -> dict[str, float]:
    """How well each file's path and names match the focus. Rare words count most."""
    wanted = _terms(focus)
    if not wanted:
        return {}
    in_names = {path: _terms(genome.entries[path].defines) & wanted for path in genome.files}
    in_path = {path: _terms(path.rpartition(".")[0]) & wanted for path in genome.files}
    spread = Counter(term for path in genome.files for term in in_names[path] | in_path[path])
    rarity = {term: math.log(1 + len(genome.files) / count) for term, count in spread.items()}
    scores = {
        path: math.fsum(rarity[term] for term in (*in_names[path], *in_path[path], *in_path[path]))
        for path in genome.files
    }
    best = max(scores.values(), default=0)
    scores.update((path, 2 * best + 1) for path in genome.files if path in focus)
    return {path: score**3 for path, score in scores.items() if score}


def _by_importance(genome: Genome, path: str, wanted: set[str]) -> list[Symbol]:
    incoming = genome.incoming(path)
    functions = {s.qualified for s in genome.symbols(path) if s.kind in ("function", "method")}
    symbols = [symbol for symbol in genome.outline(path) if symbol.parent not in functions]
    return sorted(
        symbols,
        key=lambda s: (-len(_terms(s.name) & wanted), -len(incoming.get(s.qualified, ())), s.start),
    )
