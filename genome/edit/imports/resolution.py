"""Resolve imports to definitions, and find which files import which names from a module."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from empryo.genome.edit.imports.model import ImportFile, Item
from empryo.genome.extract.facts import Key, Term, Use
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.query.by_name import names_taken_from
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.modules.base import ancestors
from empryo.genome.resolve.values import NAMED


class ImportedUse(NamedTuple):
    """Locates a use of a name that a file takes from another module."""

    path: str
    use: Use


class ImportResolver:
    """Resolves the imports of one genome."""

    def __init__(self, genome: Genome) -> None:
        self.genome = genome
        self.evaluator = Evaluator(genome)
        self.looked_up_in = cache(partial(names_taken_from, genome))
        self._taken: dict[str, Mapping[str, list[ImportedUse]]] = {}

    def of_export(self, module: str, name: str) -> Key:
        """Return where an export is defined, through re-exports. A module's name is empty."""
        values = self.evaluator.lookup.export(module, name)
        keys = {value[1:] for value in values if value[0] in (*NAMED, "module")}
        return keys.pop() if len(keys) == 1 else (module, name)

    def of_item(self, file: ImportFile, item: Item) -> Key:
        if not item.module:
            return self.of_name(file, item.name)
        specifier = item.module if item.local_name else file.bound(item) or item.module
        module = file.locate(specifier)
        if module and item.name:
            return self.of_export(module, item.name)
        return module or specifier, item.name

    def of_name(self, file: ImportFile, name: str) -> Key:
        """Return what a top-level name means. The path is empty if the file does not bind it."""
        if entries := file.binding(name):
            return self.of_item(file, entries[-1].item)
        if name in file.facts.names:
            return file.path, name
        values = self.evaluator.lookup.name(file.path, name) if self.has_stars(file) else ()
        return next((value[1:] for value in values if value[0] in (*NAMED, "module")), ("", name))

    @staticmethod
    def has_stars(file: ImportFile) -> bool:
        return any(entry.item.name == "*" and not entry.item.exported for entry in file.entries)

    def is_module(self, path: str, term: Term, module: str) -> bool:
        values = self.evaluator.evaluate(path, term)
        return any(value[:2] == ("module", module) for value in values)

    def importers(self, module: str) -> Iterator[str]:
        """Yield the files that may import a module, in Python also through a package around it."""
        ways = {module}
        if module.endswith((".py", ".pyi")):
            for folder in ancestors(module):
                ways |= {folder or "./", f"{folder}__init__.py", f"{folder}__init__.pyi"}
        genome = self.genome
        return (p for p in genome.files if not ways.isdisjoint(genome.imports(p).values()))

    def taken_from(self, module: str) -> Mapping[str, list[ImportedUse]]:
        """Return other files' uses of each name in a module, even of one that it only imports."""
        if module not in self._taken:
            taken = self._taken[module] = defaultdict(list)
            own = self.genome.facts(module)
            offered = own.exports if own else {}
            for path in self.importers(module):
                facts = self.genome.facts(path)
                assert facts
                by_star = family_of(path).exports_everything and self.stars(path, module)
                for term, uses in facts.uses()[0].items():
                    if term[0] == "member" and term[2] in offered:
                        if self.is_module(path, term[1], module):
                            taken[term[2]] += (ImportedUse(path, use) for use in uses)
                    elif by_star and term[0] == "name" and term[1] not in facts.names:
                        taken[term[1]] += (ImportedUse(path, use) for use in uses)
        return self._taken[module]

    def stars(self, path: str, module: str) -> bool:
        """Return whether a file takes all the names of a module."""
        facts = self.genome.facts(path)
        return any(self.is_module(path, star, module) for star in facts.stars) if facts else False
