"""The commands that query the genome. They write nothing in the project."""

import sys
from collections.abc import Sequence

from empryo.agent.surfaces.cli.invocation import Invocation, print_json, run_and_close
from empryo.agent.surfaces.terminal import echo
from empryo.agent.surfaces.verdict import BLAST_RADII
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import counted, listed
from empryo.genome.query import targets
from empryo.genome.query.references import references_to

_MAX_LISTED = 8
_MANY_TESTS = 50


def index(invocation: Invocation) -> None:
    from empryo.genome.query.rank import ranks

    genome = invocation.genome()
    ranks(genome)
    summary = genome.summary()
    if invocation.json:
        print_json(summary.to_json())
        return
    counts = (
        counted(summary.files, "file"),
        counted(summary.symbols, "symbol"),
        counted(summary.edges, "reference"),
    )
    echo((", ".join(counts), "bold"), f" ({summary.parsed} parsed anew)")
    for language, files in summary.languages.items():
        echo(f"  {language}: {files}")
    for path, reason in summary.skipped.items():
        echo((f"  skipped {path}: {reason}", "dim"))
    if summary.partial:
        echo((f"  read in part, for a syntax error: {listed(summary.partial)}", "dim"))


def find(invocation: Invocation, query: str, limit: int) -> None:
    if not query.strip():
        raise BadInput("bad_query", "The query is empty. Give a name or part of one.")
    symbols = invocation.genome().find(query)
    exact = sum(f".{symbol.qualified}".endswith(f".{query}") for symbol in symbols)
    shown = symbols[: max(limit, exact)] if limit > 0 else symbols
    if invocation.json:
        print_json({"symbols": [symbol.to_json() for symbol in shown], "total": len(symbols)})
        return
    for symbol in shown:
        echo(symbol.target, (f"  {symbol.kind}, line {symbol.line}", "dim"))
    if len(shown) < len(symbols):
        echo((f"... and {len(symbols) - len(shown)} more; --limit 0 lists all", "dim"))
    if not symbols:
        echo(f"No symbol's name contains {query}.")


def outline(invocation: Invocation, path: str) -> None:
    genome = invocation.genome()
    symbols = genome.outline(targets.source_file(genome, path))
    if invocation.json:
        print_json({"symbols": [symbol.to_json() for symbol in symbols]})
        return
    indents: dict[str, str] = {}
    for symbol in symbols:
        indent = indents.get(symbol.parent, "")
        indents[symbol.qualified] = indent + "  "
        echo((f"{symbol.line:>5}  ", "dim"), indent + genome.signature(symbol))


def show(invocation: Invocation, target: str) -> None:
    genome = invocation.genome()
    symbol = targets.locate(genome, target)
    shown = targets.show(genome, symbol)
    if invocation.json:
        print_json({"symbol": symbol.to_json(), **shown._asdict()})
        return
    echo(
        (symbol.target, "bold"),
        (f"  lines {symbol.line}-{symbol.end_line}, digest {shown.digest}", "dim"),
    )
    echo(shown.code)


def refs(invocation: Invocation, target: str, exact: bool) -> None:
    engine = invocation.engine()
    genome = invocation.genome(engine)
    symbol = targets.locate_entity(genome, target)
    if exact:
        references = run_and_close(engine, lambda: engine.editing.exact_references(genome, symbol))
    else:
        references = references_to(genome, symbol)
    if invocation.json:
        print_json({"symbol": symbol.to_json(), "refs": [use.to_json() for use in references]})
        return
    echo((symbol.target, "bold"), f"  {counted(len(references), 'reference')}")
    for use in references:
        inside = f" in {use.owner.removeprefix(f'{use.path}::')}" if use.owner else ""
        doubt = " (likely)" if use.certainty == "likely" else ""
        echo(f"{use.path}:{use.line}", (f"  {use.kind}{inside}", "dim"), (doubt, "yellow"))


def impact(invocation: Invocation, target: str, format: str, depth: int, width: int) -> None:
    from empryo.genome.query.impact import (
        as_dot,
        as_mermaid,
        as_text,
        impact_of_target,
        impact_tree,
    )

    symbol, radius = impact_of_target(invocation.genome(), target)
    tree = impact_tree(str(symbol["target"]), radius, min(depth, 50), width)
    export = {"mermaid": as_mermaid, "dot": as_dot}.get(format)
    if invocation.json:
        print_json(
            {"symbol": symbol, **radius.to_json(), **({format: export(tree)} if export else {})}
        )
    elif export:
        echo(export(tree))
    else:
        extent = (
            f" ({counted(len(radius.direct), 'direct user')}, {counted(len(radius.files), 'file')})"
        )
        echo(
            (tree.label, "bold"),
            "  blast radius: ",
            (radius.label, BLAST_RADII[radius.label].terminal),
            extent,
        )
        for line in as_text(tree):
            echo(line)
        for reason in radius.outside:
            echo((f"Used from outside the code: {reason}", "yellow"))
        _section("Tests to run, nearest first", [test.describe() for test in radius.test_cases])
        tests = [test for test in radius.test_cases if test.case.path.endswith(".py")]
        if len(tests) > _MANY_TESTS and all(test.certainty != "recorded" for test in tests):
            echo(
                ("  `empryo record` runs them once, and then names only those that run it.", "dim")
            )
        _section(
            "Changes with",
            [
                f"{partner.path} ({counted(partner.commits, 'commit')})"
                for partner in radius.cochange
            ],
        )


def _section(title: str, entries: Sequence[str]) -> None:
    if entries:
        echo((f"\n{title} ({len(entries)})", "cyan"))
    for entry in entries[:_MAX_LISTED]:
        echo(f"  {entry}")
    if len(entries) > _MAX_LISTED:
        echo((f"  ... and {len(entries) - _MAX_LISTED} more; --json lists all", "dim"))


def unused(invocation: Invocation, paths: list[str]) -> None:
    engine = invocation.engine()
    genome, within = invocation.genome(engine), [engine.project.relative(path) for path in paths]
    for path in within:
        if not (engine.project.root / path).exists():
            raise BadInput("no_such_file", f"There is no {path}. Give a path from the root.")
    symbols = run_and_close(engine, lambda: engine.editing.unused(genome, within))
    if invocation.json:
        print_json({"symbols": [symbol.to_json() for symbol in symbols]})
        return
    for symbol in symbols:
        echo(symbol.target, (f"  {symbol.kind}, line {symbol.line}", "dim"))
    if not symbols:
        echo("Nothing is unused.")


def map(invocation: Invocation, focus: str, tokens: int) -> None:
    from empryo.genome.query.repo_map import repo_map

    result = repo_map(invocation.genome(), focus, tokens)
    if invocation.json:
        print_json(result.to_json())
        return
    for line in result.text.split("\n")[:-1]:
        echo((line, "" if line.startswith(" ") else "bold"))
    if not result.uses_history:
        echo(
            ("Ranked by PageRank alone: there is little or no git history.", "dim"), file=sys.stderr
        )
