"""Commands that ask the genome. They write nothing in the project."""

import sys
from collections.abc import Sequence

from empryo.agent.surfaces.cli.invocation import DEFAULTS, Common, print_json
from empryo.agent.surfaces.terminal import say
from empryo.genome import address
from empryo.genome.errors import BadInput
from empryo.genome.wording import counted

_LABELS = {"none": "dim", "low": "green", "medium": "yellow", "high": "red"}
_SHOWN = 15


def index(*, common: Common = DEFAULTS) -> None:
    """Bring the index up to date and describe it. Every other command does this by itself."""
    from empryo.genome.rank import ranks

    genome = common.genome()
    ranks(genome)
    summary = genome.summary()
    if common.json:
        return print_json(summary.to_json())
    counts = (
        counted(summary.files, "file"),
        counted(summary.symbols, "symbol"),
        counted(summary.edges, "reference"),
    )
    say(sys.stdout, (", ".join(counts), "bold"), f" ({summary.parsed} parsed anew)")
    for language, files in summary.languages.items():
        say(sys.stdout, f"  {language}: {files}")
    for path, reason in summary.skipped.items():
        say(sys.stdout, (f"  skipped {path}: {reason}", "dim"))
    return None


def find(query: str, /, *, limit: int = 50, common: Common = DEFAULTS) -> None:
    """Find symbols by name, exact names first.

    Parameters
    ----------
    query
        A name or part of one, such as `total` or `Cart.total`.
    limit
        The most to list; 0 for all. Exact names are always listed.
    """
    if not query.strip():
        raise BadInput("bad_query", "The query is empty. Give a name or part of one.")
    found = common.genome().find(query)
    exact = sum(f".{symbol.qualified}".endswith(f".{query}") for symbol in found)
    shown = found[: max(limit, exact)] if limit > 0 else found
    if common.json:
        return print_json({"symbols": [symbol.to_json() for symbol in shown], "total": len(found)})
    for symbol in shown:
        say(sys.stdout, symbol.target, (f"  {symbol.kind}, line {symbol.line}", "dim"))
    if len(shown) < len(found):
        say(sys.stdout, (f"... and {len(found) - len(shown)} more; --limit 0 lists all", "dim"))
    if not found:
        say(sys.stdout, f"No symbol's name holds {query}.")
    return None


def outline(path: str, /, *, common: Common = DEFAULTS) -> None:
    """List the symbols of a file, in source order.

    Parameters
    ----------
    path
        Relative to the project's root.
    """
    genome = common.genome()
    symbols = genome.outline(address.source_file(genome, path))
    if common.json:
        return print_json({"symbols": [symbol.to_json() for symbol in symbols]})
    for symbol in symbols:
        depth = "  " * symbol.qualified.count(".")
        say(sys.stdout, (f"{symbol.line:>5}  ", "dim"), depth + symbol.signature)
    return None


def show(target: str, /, *, common: Common = DEFAULTS) -> None:
    """Print a symbol's code.

    Parameters
    ----------
    target
        `src/cart.py::Cart.total`, `src/cart.py:42`, or a name that only one symbol has.
    """
    genome = common.genome()
    symbol = address.locate(genome, target)
    shown = address.show(genome, symbol)
    if common.json:
        return print_json({"symbol": symbol.to_json(), **shown._asdict()})
    say(
        sys.stdout,
        (symbol.target, "bold"),
        (f"  lines {symbol.line}-{symbol.end_line}, digest {shown.digest}", "dim"),
    )
    say(sys.stdout, shown.code)
    return None


def refs(target: str, /, *, common: Common = DEFAULTS) -> None:
    """List the places that use a symbol.

    Parameters
    ----------
    target
        `src/cart.py::Cart.total`, `src/cart.py:42`, or a name that only one symbol has.
    """
    genome = common.genome()
    symbol = address.locate_entity(genome, target)
    references = genome.references(symbol)
    if common.json:
        return print_json(
            {"symbol": symbol.to_json(), "refs": [each.to_json() for each in references]}
        )
    say(sys.stdout, (symbol.target, "bold"), f"  {counted(len(references), 'reference')}")
    for each in references:
        inside = f" in {each.owner.rpartition('::')[2]}" if each.owner else ""
        doubt = " (likely)" if each.certainty == "likely" else ""
        say(
            sys.stdout,
            f"{each.path}:{each.line}",
            (f"  {each.kind}{inside}", "dim"),
            (doubt, "yellow"),
        )
    return None


def impact(target: str, /, *, common: Common = DEFAULTS) -> None:
    """Show the blast radius of a symbol or a file.

    Parameters
    ----------
    target
        `src/cart.py::Cart.total`, `src/cart.py:42`, a name that only one symbol has, or a file.
    """
    from empryo.genome.impact import impact_of_target

    symbol, radius = impact_of_target(common.genome(), target)
    if common.json:
        return print_json({"symbol": symbol, **radius.to_json()})
    say(
        sys.stdout,
        (str(symbol["target"]), "bold"),
        "  blast radius: ",
        (radius.label, _LABELS[radius.label]),
    )
    _section("Used directly by", radius.direct)
    _section("Files reached", radius.files)
    _section("Tests to run", radius.tests)
    _section(
        "Changes with",
        [f"{each.path} ({counted(each.commits, 'commit')})" for each in radius.cochange],
    )
    return None


def _section(title: str, entries: Sequence[str]) -> None:
    if entries:
        say(sys.stdout, (f"\n{title} ({len(entries)})", "cyan"))
    for entry in entries[:_SHOWN]:
        say(sys.stdout, f"  {entry}")
    if len(entries) > _SHOWN:
        say(sys.stdout, (f"  ... and {len(entries) - _SHOWN} more; --json lists all", "dim"))


def map_(*, focus: str = "", tokens: int = 2000, common: Common = DEFAULTS) -> None:
    """Print the files and symbols that matter most, within a token budget.

    Parameters
    ----------
    focus
        Words, paths or symbols to rank by.
    tokens
        The budget, at four characters to a token.
    """
    from empryo.genome.map import repo_map

    result = repo_map(common.genome(), focus, tokens)
    if common.json:
        return print_json(result.to_json())
    for line in result.text.split("\n")[:-1]:
        say(sys.stdout, (line, "" if line.startswith(" ") else "bold"))
    if not result.uses_history:
        say(sys.stderr, ("Ranked by PageRank alone: there is little or no git history.", "dim"))
    return None
