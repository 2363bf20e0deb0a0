"""The files that refer to a symbol, by the genome and by a type-aware server. Writes nothing."""

import argparse
import asyncio
from pathlib import Path

from measuring import fresh_home, sample

from empryo.agent.engine.engine import Engine
from empryo.genome.edit.server_queries import typed_uses
from empryo.genome.extract.facts import BY_NAME, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.query.references import reference_sites
from empryo.lsp_clients.checkers.pool import CheckerPool


async def by_server(genome: Genome, symbol: Symbol, pool: CheckerPool) -> set[str]:
    places = await typed_uses(genome, symbol, pool, 600)
    return {
        path for path, start in places if path != symbol.path or start not in symbol.name_starts
    }


def by_genome(genome: Genome, symbol: Symbol) -> set[str]:
    """What `refs` lists, likely uses too. As with the server, code must spell the name."""
    sites = [pair for pair in reference_sites(genome, symbol) if pair[1][3] not in BY_NAME]
    name = symbol.name.encode()
    return {
        path for path, site in sites if genome.snapshot.source(path).data[site[0] : site[1]] == name
    }


async def compare(options: argparse.Namespace) -> None:
    engine = Engine(options.checkout)
    genome, pool = engine.genome(), CheckerPool(engine.project)
    totals = [0, 0, 0]
    try:
        for kind in ("function", "class", "method"):
            counts = [0, 0, 0]
            for symbol in sample(genome, [kind], options.each, options.seed, options.under):
                truth, found = await by_server(genome, symbol, pool), by_genome(genome, symbol)
                counts = [
                    n + len(s) for n, s in zip(counts, (truth & found, truth, found), strict=True)
                ]
                if options.verbose and truth != found:
                    print(
                        " ",
                        symbol.target,
                        "missed",
                        sorted(truth - found),
                        "extra",
                        sorted(found - truth),
                    )
            report(kind, *counts)
            totals = [a + b for a, b in zip(totals, counts, strict=True)]
    finally:
        await pool.close()
    report("all", *totals)


def report(name: str, both: int, truth: int, found: int) -> None:
    recall, precision = both / max(truth, 1), both / max(found, 1)
    print(
        f"{name:<9} recall {recall:.3f} of {truth:<5} precision {precision:.3f} of {found}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--under", default="", help="sample only symbols in this folder")
    parser.add_argument("--each", type=int, default=40, help="symbols of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="list each disagreement")
    with fresh_home():
        asyncio.run(compare(parser.parse_args()))


if __name__ == "__main__":
    main()
