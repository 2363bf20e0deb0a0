"""Hold what moving a file has in common in Go, Rust and Java."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tree_sitter import Node

from empryo.genome.base.errors import BadInput
from empryo.genome.edit.imports.simple import SimpleImports
from empryo.genome.extract.facts import Site, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import TextEdit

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
    """Sort each run of adjacent one-line `nodes`, if they were all sorted before the change."""
    is_tidy = now.source != was.source and not any(_sorting(was, nodes(was), key))
    return now.edited(_sorting(now, nodes(now), key)) if is_tidy else now


def _sorting(file: SimpleImports, nodes: Iterable[Node], key: SortKey) -> Iterator[TextEdit]:
    source = file.source
    runs: list[list[Node]] = []
    for node in nodes:
        line, above = source.line_of(node.start_byte), node.prev_named_sibling
        is_alone = not source.data[source.line_start(node.start_byte) : node.start_byte].strip()
        is_annotated = above and above.type == "attribute_item"
        if is_alone and not is_annotated and source.line_of(node.end_byte) == line:
            if not runs or source.line_of(runs[-1][-1].start_byte) != line - 1:
                runs.append([])
            runs[-1].append(node)
    for run in runs:
        for place, node in zip(run, sorted(run, key=key), strict=True):
            if place != node:
                text = source.data[node.start_byte : source.line_end(node.start_byte)]
                yield place.start_byte, source.line_end(place.start_byte), text
