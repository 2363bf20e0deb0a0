"""Send requests to a file's language servers, within a time limit."""

from collections.abc import Awaitable, Collection, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from tree_sitter import Node

from empryo.genome.base.errors import BadInput, Unavailable
from empryo.genome.base.source import encode
from empryo.genome.base.time_limit import time_limit
from empryo.genome.edit.assistant import Assistant
from empryo.genome.edit.checker import Checker, CheckerError, Checkers
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol, UseKind
from empryo.genome.index.genome import Genome, Reference
from empryo.genome.languages import language_of

T = TypeVar("T")


async def assistants_for(transaction: Transaction, path: str) -> Sequence[Assistant]:
    language = language_of(path)
    return await transaction.checkers.assistants(language.name, path) if language else ()


async def response(server: Assistant | Checker, request: Awaitable[T], timeout: float) -> T:
    """Await a request, and raise `Unavailable` if the server fails or takes too long."""
    try:
        async with time_limit(timeout, server.name):
            return await request
    except (CheckerError, TimeoutError) as error:
        why = str(error) or f"it took over {timeout:g} s."
        raise Unavailable("no_answer", f"{server.name} gave no answer: {why} Try again.") from error


async def inferred_types(
    transaction: Transaction, path: str, names: Sequence[Node]
) -> dict[Node, bytes]:
    """Return the types that a server infers for `names`, or none if no server responds."""
    offsets = [name.start_byte for name in names]
    for assistant in await assistants_for(transaction, path) if names else ():
        with suppress(Unavailable):
            request = assistant.types(transaction.snapshot, path, offsets)
            if any(types := await response(assistant, request, transaction.timeout)):
                return {name: encode(text) for name, text in zip(names, types, strict=True) if text}
    return {}


async def definitions_of(
    transaction: Transaction, places: Collection[tuple[str, int]]
) -> dict[tuple[str, int], list[tuple[str, int]]]:
    """Return where the name at each place is defined, as far as a server knows."""
    found: dict[tuple[str, int], list[tuple[str, int]]] = {}
    for path, in_file in groupby(sorted(places), key=itemgetter(0)):
        offsets = [offset for _, offset in in_file]
        for assistant in await assistants_for(transaction, path):
            request = assistant.definitions(transaction.snapshot, path, offsets)
            try:
                answers = await response(assistant, request, transaction.timeout)
            except Unavailable as error:
                if isinstance(error.__cause__, TimeoutError):
                    return found
                continue
            found |= {(path, at): each for at, each in zip(offsets, answers, strict=True) if each}
    return found


async def typed_uses(
    genome: Genome, symbol: Symbol, checkers: Checkers, timeout: float
) -> set[tuple[str, int]]:
    """Return the path and offset of each use of a symbol's name. Raises `EmpryoError`."""
    language = language_of(symbol.path)
    servers = await checkers.for_language(language.name, symbol.path) if language else ()
    if not servers:
        advice = checkers.advice(language.name) if language else "It is not source code."
        raise BadInput(
            "no_server", f"No language server can be asked about {symbol.path}. {advice}"
        )
    places: set[tuple[str, int]] = set()
    for checker in servers:
        request = checker.references(genome.snapshot, symbol.path, symbol.name_starts[-1])
        places.update(await response(checker, request, timeout))
    return places


async def exact_references(
    genome: Genome, symbol: Symbol, checkers: Checkers, timeout: float
) -> list[Reference]:
    """Return a server's references and the genome's, since servers skip aliases and some files."""
    places = await typed_uses(genome, symbol, checkers, timeout)
    definitions = genome.named(symbol.path, symbol.qualified)
    places -= {(symbol.path, start) for own in definitions for start in own.name_starts}
    sites = {
        (path, site[0]): site for path, site in genome.code_sites(symbol.path, symbol.qualified)
    }
    places |= {place for place, site in sites.items() if site[5] != "likely"}
    references = []
    for path, start in sorted(places):
        source, owner = genome.snapshot.source(path), genome.enclosing(path, start)
        is_call = source.data.startswith(b"(", start + len(symbol.name.encode()))
        is_namesake = owner and start in owner.name_starts
        guess: UseKind = "override" if is_namesake else "call" if is_call else "value"
        kind = sites[path, start][3] if (path, start) in sites else guess
        references.append(
            Reference(path, source.line_of(start), kind, owner and owner.target, "resolved")
        )
    return list(dict.fromkeys(references))
