"""Hold what moving a file has in common in Go, Rust and Java."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tree_sitter import Node

from empryo.genome.base.errors import BadInput
from empryo.genome.edit.imports.simple import SimpleImports
from empryo.genome.edit.text.style import starts_line
from empryo.genome.extract.facts import Site, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import Span, TextEdit

SortKey = Callable[[Node], Any]


def opened(genome: Genome, path: str) -> SimpleImports:
    return SimpleImports(parse(genome.snapshot.source(path)))


def used_symbols(genome: Genome, path: str) -> Iterator[tuple[Symbol, Site]]:
    """Yield each sure use that a file makes of another file's symbol."""
    for home, by_name in genome.links(path).items():
        for qualified, sites in by_name.items() if home != path else ():
            for symbol in genome.named(home, qualified)[:1]:
                yield from ((symbol, site) for site in sites if site[5] != "likely")


def out_of_reach(user: str, line: int, symbol: Symbol, remedy: str) -> BadInput:
    return BadInput(
        "not_importable",
        f"{user}:{line} uses {symbol.qualified}, which it could no longer see. {remedy}",
    )


def kept_sorted(
    was: SimpleImports,
    now: SimpleImports,
    nodes: Callable[[SimpleImports], list[Node]],
    key: SortKey,
) -> SimpleImports:
    """Sort each run of adjacent `nodes`, if they were all sorted before the change."""
    is_tidy = now.source != was.source and not any(_sorting(was, nodes(was), key))
    return now.edited(_sorting(now, nodes(now), key)) if is_tidy else now


def _sorting(file: SimpleImports, nodes: Iterable[Node], key: SortKey) -> Iterator[TextEdit]:
    source = file.source
    spans: dict[Node, Span] = {}
    runs: list[list[Node]] = []
    for node in nodes:
        first = node
        while (above := first.prev_named_sibling) and above.type == "attribute_item":
            first = above
        start, end = spans[node] = first.start_byte, source.line_end(node.end_byte)
        # The order of Rust's modules matters once one gives macros to those below it.
        if starts_line(source, start) and b"macro_use" not in source.data[start:end]:
            if not runs or source.line_of(spans[runs[-1][-1]][1]) != source.line_of(start) - 1:
                runs.append([])
            runs[-1].append(node)
    for run in runs:
        for place, node in zip(run, sorted(run, key=key), strict=True):
            if place != node:
                yield *spans[place], source.data[slice(*spans[node])]
