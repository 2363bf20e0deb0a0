"""Find the definitions that must keep one name: overrides, stubs, prototypes and duck types."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from empryo.genome.base.source import encode
from empryo.genome.edit.rename.structural import StructuralTypes
from empryo.genome.extract.facts import TYPE_KINDS, Key, Symbol, Term, Use, site_owner
from empryo.genome.index.genome import Genome
from empryo.genome.languages import Family, family_of, language_of
from empryo.genome.languages.typescript import manual_mock
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import FOREIGN, Value
from empryo.genome.syntax.cache import parse


def is_member(genome: Genome, symbol: Symbol) -> bool:
    """Return whether a symbol is reached through values, whose types may need a checker."""
    parents = genome.named(symbol.path, symbol.parent)
    if symbol.parent and not parents:
        return True  # Its type is defined in another file.
    return any(
        parent.kind not in ("function", "method", "constructor", "property") for parent in parents
    )


def are_kindred(path: str, owner: Family) -> bool:
    """Return whether a file is code that can name the symbols of a family."""
    language = language_of(path)
    return bool(
        language and (language.family is owner or language.family.world == owner.world != "")
    )


class RelatedSymbols:
    """Finds the definitions that are related to a symbol by inheritance, stubs or linking."""

    def __init__(self, genome: Genome) -> None:
        self._genome = genome
        self.evaluator = Evaluator(genome)
        self._terms_by_name = cache(self._index_terms)
        self._structural = StructuralTypes(genome, self.evaluator)
        self._is_structural = cache(self._is_structural_interface)

    def members_named(self, symbol: Symbol) -> set[Key]:
        return self.members_called(symbol.name, family_of(symbol.path))

    def members_called(self, name: str, family: Family) -> set[Key]:
        """Return every member of this name that a family's code can use."""
        genome = self._genome
        files = (path for path in genome.files if f".{name}\n" in genome.entries[path].defines)
        return {
            (path, peer.qualified)
            for path in files
            if are_kindred(path, family)
            for peer in genome.symbols(path)
            if peer.name == name and is_member(genome, peer)
        }

    def member_terms(self, name: str) -> list[tuple[str, Term, list[Use]]]:
        """Return each `x.name` of the project, with its file and its places."""
        word, genome = encode(name), self._genome
        return [
            (path, term, uses)
            for path in genome.linked_files
            if (facts := genome.linked_facts(path)) and word in facts.packed_uses
            for term, uses in self._terms_by_name(path).get(name, ())
        ]

    def _index_terms(self, path: str) -> dict[str, list[tuple[Term, list[Use]]]]:
        facts, by_name = self._genome.linked_facts(path), defaultdict(list)
        for term, uses in facts.uses()[0].items() if facts else ():
            if term[0] == "member":
                by_name[term[2]].append((term, uses))
        return by_name

    def group(self, seeds: set[Key]) -> set[Key]:
        """Return `seeds`, their redeclarations, and every member that meets one in some class."""
        group: set[Key] = set()
        pending = set(seeds)
        while pending := {key for key in pending - group if self._genome.named(*key)}:
            group |= pending
            name = self._genome.named(*next(iter(pending)))[0].name
            related = (self._redeclarations, self._overriding, self._fitting)
            pending = {
                relative for key in pending for find in related for relative in find(key)
            } | (self.namesakes(pending, name))
        return group

    def namesakes(self, members: set[Key], name: str) -> set[Key]:
        """Return the members called `name` in classes that share a subclass with `members`."""
        keys = {(path, f"{owner}.{name}") for _, path, owner in self.ancestors(members) if path}
        origins = {self._declared_anew_in(member) for member in members}
        keys = {key for key in keys if self._genome.named(*key)}
        is_renaming = any(not member[1].endswith(f".{name}") for member in members)
        return {key for key in keys if is_renaming or self._declared_anew_in(key) in origins}

    def _declared_anew_in(self, member: Key) -> Value | None:
        """Return the nearest of a member's types that omits its base's member of that name."""
        owner, _, name = member[1].rpartition(".")
        for ancestor in self.evaluator.classes.lineage(member[0], owner):
            facts = self._genome.facts(ancestor[1])
            if facts and facts.declares_anew(ancestor[2], name):
                return ancestor
        return None

    def constructors(self, types: set[Key], name: str) -> set[Key]:
        """Return the members that are named after these types."""
        parts = {part for key in types for part in (key, *self._parts(key))}
        return {
            (path, symbol.qualified)
            for path, owner in parts
            for member in (name, f"~{name}")
            for symbol in self._genome.named(path, f"{owner}.{member}")
            if symbol.kind == "constructor" or member != name
        }

    def has_foreign_base(self, members: set[Key]) -> bool:
        return any(FOREIGN in self.evaluator.classes.lineage(*key) for key in self.owners(members))

    def is_rebound(self, path: str, name: str, group: set[Key]) -> bool:
        """Return whether a file binds `name` both to one of `group` and to something else."""
        targets = {value[1:] for value in self.evaluator.evaluate(path, ("name", name))}
        return bool(targets & group and targets - group)

    def _redeclarations(self, key: Key) -> Iterator[Key]:
        """Yield the same symbol elsewhere: its stub, its prototypes, other parts of its type."""
        path, qualified = key
        for code, stub in family_of(path).stubs.items():
            for own, paired in ((code, stub), (stub, code)):
                if path.endswith(own):
                    yield path.removesuffix(own) + paired, qualified
        yield manual_mock(path), qualified
        yield from self._parts(key)
        genome = self._genome
        if family_of(path).world == "c" and self._is_linked(key):
            files = genome.packages.defining(genome.package(path), qualified)
            others = [(file, qualified) for file in files if self._is_linked((file, qualified))]
            declared = {peer for peer in others if self._kinds(peer) == {"declaration"}}
            # Without a prototype, namesakes belong to separate programs, as each `main` does.
            yield from others if declared else ()
        elif family_of(path).visibility != "file" and not genome.named(*key)[0].parent:
            # Overloads and variants for other platforms, which every use may mean.
            shared = [
                value[1:] for value in self.evaluator.lookup.export(genome.package(path), qualified)
            ]
            yield from shared if key in shared else ()

    def _is_linked(self, key: Key) -> bool:
        facts = self._genome.facts(key[0])
        is_visible = facts and (key[1] in facts.exports or "." in key[1])
        return bool(is_visible) and self._kinds(key).isdisjoint({"macro", "constant"})

    def _kinds(self, key: Key) -> set[str]:
        return {symbol.kind for symbol in self._genome.named(*key)}

    def _parts(self, key: Key) -> Iterator[Key]:
        return (value[1:] for value in self.evaluator.classes.parts(*key))

    def _overriding(self, key: Key) -> Iterator[Key]:
        yield from self._genome.overrides(*key)
        for path, site in self._genome.sites(*key):
            symbols = self._genome.symbols(path) if site[3] == "override" else ()
            yield from (
                (path, symbol.qualified) for symbol in symbols if site[0] in symbol.name_starts
            )

    def _fitting(self, key: Key) -> Iterator[Key]:
        """Yield a member's namesakes in interfaces that its type fits, or the reverse."""
        genome, member = self._genome, self._genome.named(*key)[0]
        if member.parent and family_of(key[0]).name == "typescript":
            yield from self._structural.fitting(key, self.members_named(member) - {key})
        if not (member.parent and family_of(key[0]).structural):
            return
        owners, ending = self.owners({key}), f".{member.name}\n"
        for path in (path for path in genome.files if ending in genome.entries[path].defines):
            for peer in genome.symbols(path) if family_of(path) is family_of(key[0]) else ():
                if peer.name == member.name and peer.parent:
                    theirs = self.owners({(path, peer.qualified)})
                    if any(self._fits(a, b) or self._fits(b, a) for a in owners for b in theirs):
                        yield path, peer.qualified

    def _fits(self, owner: Key, interface: Key) -> bool:
        """Return whether a type has all of an interface's members, and some file uses both."""
        if not self._is_structural(interface):
            return False
        if not self._members(interface) <= self._members(owner):
            return False
        takers = {site_owner(path, site) for path, site in self._genome.sites(*interface)}
        # A call of a class passes its arguments to the constructor.
        takers |= {(path, name.rpartition(".")[0]) for path, name in takers}
        near = {path for key in (interface, *takers) if key[1] for path in self._files_naming(key)}
        return not near.isdisjoint(self._files_naming(owner))

    def _is_structural_interface(self, key: Key) -> bool:
        pattern = family_of(key[0]).structural
        types = (symbol for symbol in self._genome.named(*key) if symbol.kind in TYPE_KINDS)
        return any(pattern and pattern.search(self._genome.signature(symbol)) for symbol in types)

    def _members(self, owner: Key) -> set[str]:
        return self.member_names(self.evaluator.classes.lineage(*owner))

    def member_names(self, classes: Iterable[Value]) -> set[str]:
        tables = ((self._genome.facts(path), qualified) for _, path, qualified in classes if path)
        return {name for facts, key in tables if facts for name in facts.member_names.get(key, ())}

    def _files_naming(self, key: Key) -> set[str]:
        return {key[0], *(path for path, _ in self._genome.sites(*key))}

    def owners(self, members: set[Key]) -> set[Key]:
        """Return the types of these members, where those are defined."""
        symbols = (
            symbol for key in members for symbol in self._genome.named(*key)[:1] if symbol.parent
        )
        find = self.evaluator.classes.symbol
        return {value[1:] for symbol in symbols for value in find(symbol.path, symbol.parent)}

    def ancestors(self, members: set[Key]) -> set[Value]:
        return self.relatives(self.owners(members))

    def relatives(self, owners: set[Key]) -> set[Value]:
        """Return the lineages of these classes, and of all that derive from them."""
        classes = list(seen := set(owners))
        for key in classes:
            for user, site in self._genome.sites(*key):
                following = site_owner(user, site)
                if site[3] == "inherit" and following not in seen and self._derives(following, key):
                    seen.add(following)
                    classes.append(following)
        return {value for key in classes for value in self.evaluator.classes.lineage(*key)}

    def _derives(self, following: Key, base: Key) -> bool:
        """Return whether a class derives from `base`, and does not only pass it as an argument."""
        return ("instance", *base) in self.evaluator.classes.lineage(*following)


def with_bases(
    genome: Genome, related: RelatedSymbols, group: set[Key], name: str
) -> tuple[set[Key], dict[Key, list[int]]]:
    """Extend `group` by all that a base's `self.name` may reach. Also return those uses."""
    bases = _uses_in_bases(genome, related, group, name)
    subclasses = {
        (path, f"{owner}.{name}") for _, path, owner in related.relatives(set(bases)) if path
    }
    if added := related.group(subclasses) - group:
        return with_bases(genome, related, group | added, name)
    return group, bases


def _uses_in_bases(
    genome: Genome, related: RelatedSymbols, group: set[Key], name: str
) -> dict[Key, list[int]]:
    """Return where a base or a mixin reads `self.name`, and leaves it to subclasses to define."""
    pattern = re.compile(
        rb"(?<![\w$.])(?:self|cls|this)\??\.(%s)(?![\w$])" % re.escape(encode(name))
    )
    offsets: dict[Key, list[int]] = {}
    for _, path, owner in sorted(ancestor for ancestor in related.ancestors(group) if ancestor[1]):
        if _defines(genome, related, (path, owner), name):
            continue
        source = genome.snapshot.source(path)
        for part in genome.named(path, owner):
            for use in pattern.finditer(source.data, part.start, part.end):
                node = parse(source).node_at(*use.span(1))
                is_code = node.type.endswith("identifier")
                if is_code and class_around(genome, path, use.start()) == owner:
                    offsets.setdefault((path, owner), []).append(use.start(1))
    return offsets


def _defines(genome: Genome, related: RelatedSymbols, owner: Key, name: str) -> bool:
    line = related.evaluator.classes.lineage(*owner)
    return any(genome.named(path, f"{base}.{name}") for _, path, base in line if path)


def class_around(genome: Genome, path: str, offset: int) -> str:
    types = (symbol for symbol in genome.symbols(path) if symbol.kind in TYPE_KINDS)
    return max(
        (symbol.qualified for symbol in types if symbol.start <= offset < symbol.end), default=""
    )
