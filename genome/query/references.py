"""List a symbol's references. In TypeScript, a member shares them with its interface's."""

from collections.abc import Iterator

from empryo.genome.extract.facts import Key, Site, Symbol
from empryo.genome.index.genome import Genome, Reference
from empryo.genome.languages import language_of


def references_to(genome: Genome, symbol: Symbol) -> list[Reference]:
    """Return the symbol's own references, and then those that it shares."""
    own = genome.references(symbol)
    listed = {reference[:3] for reference in own}
    shared = (
        Reference(path, line, kind, f"{path}::{owner}" if owner else None, "likely")
        for path, (_, _, line, kind, owner, _) in _shared_sites(genome, symbol)
        if (path, line, kind) not in listed
    )
    return [*own, *dict.fromkeys(shared)]


def reference_sites(genome: Genome, symbol: Symbol) -> Iterator[tuple[str, Site]]:
    """Yield the places of `references_to`, with their offsets."""
    # Sites cover every symbol of that name in the file.
    own = {reference[:3] for reference in genome.references(symbol)}
    for path, site in genome.sites(symbol.path, symbol.qualified):
        if (path, site[2], site[3]) in own:
            yield path, site
    yield from _shared_sites(genome, symbol)


def _shared_sites(genome: Genome, symbol: Symbol) -> Iterator[tuple[str, Site]]:
    """Yield the declarations and uses of what a member overrides, and of all their overrides."""
    language, key = language_of(symbol.path), (symbol.path, symbol.qualified)
    if not (symbol.parent and language and language.family.shares_references):
        return
    members = [key]
    for member in members:
        members += (base for base in genome.overrides(*member) if base not in members)
    for path, qualified in members[1:]:
        for base in genome.named(path, qualified):
            start = base.name_starts[0]
            end = start + len(base.name.encode())
            yield path, (start, end, base.line, "override", base.address, "likely")
    for member in members:
        members += (heir for heir in _overriding(genome, member) if heir not in members)
    for member in members[1:]:
        for path, site in genome.sites(*member):
            if path != symbol.path or site[0] not in symbol.name_starts:
                yield path, site


def _overriding(genome: Genome, member: Key) -> Iterator[Key]:
    for path, site in genome.sites(*member):
        for symbol in genome.symbols(path) if site[3] == "override" else ():
            if site[0] in symbol.name_starts:
                yield path, symbol.qualified
