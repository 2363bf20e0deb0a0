"""Find every use of a symbol: settle what can be settled, and leave the rest to be asked.

A place that the genome cannot link is settled by the language server, by a name that nothing else
has, by following its value back to a class, or by ruling out all else that it could mean.
"""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from empryo.genome.base.errors import EmpryoError
from empryo.genome.edit.checker import Checkers
from empryo.genome.edit.rename.extra_references import extra_references
from empryo.genome.edit.rename.libraries import Libraries
from empryo.genome.edit.rename.markup_names import is_shorthand
from empryo.genome.edit.rename.outside import Outside
from empryo.genome.edit.rename.places import Location, Place, Usage
from empryo.genome.edit.rename.related_symbols import RelatedSymbols, is_member, with_bases
from empryo.genome.edit.rename.settle import Meaning, Settler
from empryo.genome.edit.rename.suspects import Suspect, Suspects
from empryo.genome.edit.rename.value_flow import ValueFlow
from empryo.genome.edit.server_queries import definitions_of, typed_uses
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, is_test, language_of
from empryo.genome.syntax.cache import parse

Definitions = Mapping[Location, Sequence[Location]]
"""Where a server says that the name at each place is defined. A library's path is empty."""


class UseFinder:
    """Finds the uses of a genome's symbols. `folders` hold the project's installed packages."""

    def __init__(self, genome: Genome, folders: Sequence[Path] = ()) -> None:
        self._genome = genome
        self.related = RelatedSymbols(genome)
        self._tools = self.related, ValueFlow(genome, self.related), Libraries(genome, folders)
        self._outside = Outside(genome, self._tools)
        self.suspects = cache(self._suspects)

    def find(
        self,
        symbol: Symbol,
        typed: Collection[Location] = (),
        definitions: Definitions | None = None,
        new: str = "",
    ) -> Usage:
        """Return a symbol's uses.

        `typed` are a server's references to it. With the `new` name of a rename, `outside` is
        about that rename, and no longer about any change.
        """
        seeds = {symbol[:2], *self._defined_at(typed, symbol)}
        joined: dict[Key, Place] = {}
        meanings: dict[Location, Meaning] = {}
        while True:
            group, in_bases = self._group(symbol, seeds)
            possible = [place for place in in_bases if place.reason]
            asked = {place.location for place in possible}
            known = {*typed, *(place.location for place in in_bases)} - asked
            sure = self._sites(symbol, group, known)
            more = dict(self._shared_uses(symbol, group, sure))
            settler = Settler(self._genome, self._tools, symbol, group)
            for place, reached in self._mixed_uses(symbol, group, sure, settler):
                if None in reached:
                    reason = f"The value before .{symbol.name} may also be a library's."
                    possible.append(sure.pop(place.location, place)._replace(reason=reason))
                    asked.add(place.location)
                more |= {key: place for key in reached - group if key}
            for suspect in self._open(symbol, group, sure.keys() | asked):
                place = suspect.place
                # What a place reaches does not change when the group grows.
                meaning = meanings[place.location] = meanings.get(place.location) or (
                    settler.meaning(suspect, (definitions or {}).get(place.location, ()))
                )
                if meaning is None:
                    possible.append(place)
                elif meaning & group:
                    sure[place.location] = place._replace(reason="")
                    more |= dict.fromkeys(meaning - group, place)
            if not more:
                break
            joined |= more
            seeds |= more.keys()
        uses = [place for place in sure.values() if place.kind != "override"]
        possible += self._stand_ins(symbol, group) if uses else ()
        outside = self._outside.places(group, is_used=bool(uses), new=new)
        return Usage(group, sorted(sure.values()), sorted(possible), outside, joined)

    def _suspects(self, symbol: Symbol) -> list[Suspect]:
        member = is_member(self._genome, symbol)
        if symbol.parent and not member:
            return []  # Only its own function can name it.
        paths = frozenset(path for path, _ in self.related.group({symbol[:2]}))
        suspects = Suspects(self._genome, self.related, symbol.name, paths)
        return suspects.find(is_member=member, is_field=symbol.kind == "field")

    def _open(self, symbol: Symbol, group: set[Key], sure: Collection[Location]) -> list[Suspect]:
        """Return the suspects that are not known as uses, with the genome's own guesses."""
        found = {each.place.location: each for each in self.suspects(symbol)}
        reason = f"This may name {symbol.qualified}."
        for key in sorted(group):
            for path, (start, end, line, kind, _, manner) in self._genome.sites(*key):
                is_guess = manner == "likely" and "/migrations/" not in f"/{path}"
                if is_guess and (path, start) not in found:
                    place = Place(path, start, end, line, kind, "named", reason)
                    found[path, start] = Suspect(place, "guess")
        return [suspect for location, suspect in found.items() if location not in sure]

    def _group(self, symbol: Symbol, seeds: set[Key]) -> tuple[set[Key], list[Place]]:
        """Return the group, and its uses in bases. One that a library may serve has a reason."""
        genome, name, group = self._genome, symbol.name, self.related.group(seeds)
        if not (is_member(genome, symbol) and family_of(symbol.path).measured):
            return group, []
        group, bases = with_bases(genome, self.related, group, name)
        places: list[Place] = []
        for base, starts in bases.items():
            supplier = self._outside.supplier(base, name)
            reason = supplier and f"{base[1]} may also get {name} from {supplier}."
            places += (Place.of(genome.snapshot.source(base[0]), at, name, reason) for at in starts)
        return group, places

    def _defined_at(self, typed: Iterable[Location], symbol: Symbol) -> Iterator[Key]:
        """Yield the definitions that the server takes for the same symbol, as implementations."""
        genome = self._genome
        for hit in (genome.symbol_at(*location) for location in typed):
            named = hit.symbol if hit else symbol
            is_alike = is_member(genome, named) == is_member(genome, symbol)
            if named.name == symbol.name and is_alike and named.kind != "constructor":
                yield named.path, named.qualified

    def _sites(
        self, symbol: Symbol, group: set[Key], typed: set[Location]
    ) -> dict[Location, Place]:
        genome, name = self._genome, symbol.name
        keys = group | self.related.constructors(group, name)
        defined = {(k[0], at) for k in keys for each in genome.named(*k) for at in each.name_starts}
        extra = extra_references(genome, self.related.evaluator, group, name)
        places = {
            (path, start): Place.of(genome.snapshot.source(path), start, name)
            for path, start in {*typed, *extra} - defined
        }
        for key in sorted(keys):
            for path, (start, end, line, kind, _, manner) in genome.sites(*key):
                is_known = manner == "indirect" and (path, start) in places
                if manner != "likely" and not is_known:
                    places[path, start] = Place(path, start, end, line, kind, manner)
        return places

    def _shared_uses(
        self, symbol: Symbol, group: set[Key], sure: Mapping[Location, Place]
    ) -> Iterator[tuple[Key, Place]]:
        """Yield the unrelated members that a sure use reaches too, as on a value of two types."""
        if not (is_member(self._genome, symbol) and family_of(symbol.path).measured):
            return
        for key in sorted(self.related.members_named(symbol) - group):
            for path, site in self._genome.sites(*key):
                is_shared = site[5] == "named" and (path, site[0]) in sure
                if is_shared and not (
                    language_of(path)
                    and is_shorthand(parse(self._genome.snapshot.source(path)), site[:2])
                ):
                    yield key, sure[path, site[0]]

    def _mixed_uses(
        self, symbol: Symbol, group: set[Key], sure: Mapping[Location, Place], settler: Settler
    ) -> list[tuple[Place, set[Key | None]]]:
        """Return the resolved uses, of the group or a namesake, that values of both reach."""
        if not (is_member(self._genome, symbol) and family_of(symbol.path).measured):
            return []
        places = [(place, {symbol[:2]}) for place in sure.values()]
        for key in sorted(self.related.members_named(symbol) - group):
            for path, (start, end, line, kind, _, manner) in self._genome.sites(*key):
                places += [(Place(path, start, end, line, kind), {key})] * (manner == "named")
        found = ((place, settler.also_reached(place) | own) for place, own in places)
        return [(place, reached) for place, reached in found if reached & group and reached - group]

    def _stand_ins(self, symbol: Symbol, group: set[Key]) -> Iterator[Place]:
        """Yield the namesakes in test doubles, which typed code is given in place of the class."""
        genome, related = self._genome, self.related
        if not (is_member(genome, symbol) and family_of(symbol.path).measured):
            return
        real = related.member_names(related.ancestors(group))
        for key in sorted(related.members_named(symbol) - group):
            double, sites = genome.named(*key)[0], list(genome.sites(*key))
            is_internal = all(p == key[0] and s[4].startswith(double.parent) for p, s in sites)
            if not (is_test(key[0]) and is_internal) or related.has_foreign_base({key}):
                continue
            names = related.member_names(related.ancestors({key}))
            public = {name for name in names if not name.startswith("_")} | {symbol.name}
            is_named_so = symbol.parent.rpartition(".")[2].lower() in double.parent.lower()
            if (public <= real or is_named_so) and not is_test(symbol.path):
                reason = f"{double.parent} may stand in for {symbol.parent} in a test."
                source = genome.snapshot.source(key[0])
                for start in (*double.name_starts, *(site[0] for _, site in sites)):
                    yield Place.of(source, start, symbol.name, reason)._replace(kind="override")


async def use_finder(genome: Genome, checkers: Checkers, path: str = "") -> UseFinder:
    """Return a finder that knows the packages installed for `path`, or for the whole project."""
    return UseFinder(genome, await package_folders(genome, checkers, path))


async def package_folders(genome: Genome, checkers: Checkers, path: str = "") -> list[Path]:
    """Return the folders of the packages installed for `path`, or for the whole project."""
    paths = [path] if path else genome.files
    languages = {language.name for each in paths if (language := language_of(each))}
    folders = [
        folder
        for language in sorted(languages)
        for folder in await checkers.package_folders(language, path)
    ]
    return list(dict.fromkeys(folders))


async def find_uses(transaction: Transaction, symbol: Symbol, new: str = "") -> Usage:
    """Return a symbol's uses, with all that its language server knows."""
    genome = await asyncio.to_thread(lambda: transaction.genome)
    finder = await use_finder(genome, transaction.checkers, symbol.path)
    typed: set[Location] = set()
    is_measured = family_of(symbol.path).measured
    asked = genome.named(*symbol[:2]) if not is_measured else [symbol] * is_member(genome, symbol)
    # If no server responds, more is left to be asked.
    with suppress(EmpryoError):
        for overload in asked:
            typed |= await typed_uses(genome, overload, transaction.checkers, transaction.timeout)
    suspects = await asyncio.to_thread(finder.suspects, symbol)
    forms = (
        "member",
        "keyword",
        "key",
        "code",
        *["string"] * (family_of(symbol.path).name != "python"),
    )
    unknown = {each.place.location for each in suspects if each.form in forms} - typed
    definitions = await definitions_of(transaction, unknown)
    return await asyncio.to_thread(finder.find, symbol, typed, definitions, new)
