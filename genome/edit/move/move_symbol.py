"""Move top-level definitions to another file, and update the files that use them.

# cart.py                    # prices.py
def total(): ...       ->    def total(): ...
print(total())               # cart.py
                             from prices import total
                             print(total())
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from empryo.genome.analysis.variables import word_pattern
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.base.source import LINE_END
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.imports.edit import (
    add_import,
    has_import_model,
    open_imports,
    redirect,
    save,
)
from empryo.genome.edit.imports.exports import export_name, is_public, keep_as_module, unexport
from empryo.genome.edit.imports.load_effects import is_script_block, registrations
from empryo.genome.edit.imports.missing import ONLY_TYPES, imports_as_type
from empryo.genome.edit.imports.model import Entry, ImportFile, Item
from empryo.genome.edit.imports.python import PythonImports
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.specifiers import specifier_for
from empryo.genome.edit.imports.unused import prune
from empryo.genome.edit.move.by_name import NamedUses
from empryo.genome.edit.move.conventions import Conventions, is_loaded_by_path
from empryo.genome.edit.move.destination import Destination
from empryo.genome.edit.move.import_cycles import LoadSimulation, make_loadable
from empryo.genome.edit.move.kept_loads import keep_loads, load_of, with_load
from empryo.genome.edit.move.lazy_loads import confirm_early_loads
from empryo.genome.edit.move.load_order import packages_around
from empryo.genome.edit.move.packages import respect_packages
from empryo.genome.edit.move.preconditions import (
    MovedDefinitions,
    require_movable,
    require_no_shared_variable,
    require_one_module,
    require_same_effects,
)
from empryo.genome.edit.move.published import PublicApi
from empryo.genome.edit.move.references import (
    Access,
    DynamicImport,
    Specifier,
    accesses,
    add_packages,
    dynamic_imports,
    import_of,
    qualifier,
    require_no_shadow,
    specifiers,
)
from empryo.genome.edit.move.script_mocks import mocking_places
from empryo.genome.edit.move.settings_files import keep_listed
from empryo.genome.edit.rename.auto_imports import auto_imported_uses
from empryo.genome.edit.rename.vacated import symbol_vacated
from empryo.genome.edit.text.indentation import with_line_ends
from empryo.genome.edit.text.statement_list import line_after
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.query.by_name import outside_uses
from empryo.genome.query.targets import source_file
from empryo.genome.resolve.modules import typescript
from empryo.genome.syntax.nodes import TextEdit

_KEEP_IMPORTABLE = "Change that earlier in the batch, or set `reexport`."


class _Untraceable(Exception):
    """Says where a file takes a moved name from its module in a way that cannot be rewritten."""


def move(
    transaction: Transaction,
    symbols: Sequence[Symbol],
    path: str,
    *,
    reexport: bool,
    text: bool = False,
) -> None:
    home, names = symbols[0].path, [symbol.qualified for symbol in symbols]
    if not has_import_model(path) or family_of(path) is not family_of(home):
        raise BadInput("bad_path", f"{path} is not in the language of {home}. Name a file that is.")
    if path == home:
        raise BadInput("bad_path", f"{symbols[0].name} is in {path} already. Name another file.")
    before = transaction.genome
    if is_new := transaction.snapshot.read(path) is None:
        if path.endswith(".py"):
            add_packages(transaction, path)
        transaction.create(path, b"")
        require_no_shadow(before, transaction.genome, path)
    start = transaction.genome
    resolver, moved, to = _opened(start, home, names, path)
    require_movable(resolver, moved, to)
    require_no_shared_variable(resolver, moved)
    reexport = reexport or _is_published(resolver, moved, path)
    if mocks := list(mocking_places(resolver, moved, path, transaction.decisions)):
        reexport = _keep_offering(transaction, moved, f"{mocks[0]} takes it from there by its name")
    is_export = moved.offered and not (reexport or moved.origin.exports_everything)
    if is_export and (reader := Conventions(resolver).reader_of(home)):
        reexport = _keep_offering(transaction, moved, f"{reader} takes the whole module")
    kept = set(moved.names) if reexport else set()
    if isinstance(to, PythonImports):
        plans = Destination(resolver, moved, to).import_plans
        bound = plans.keys() & moved.origin.facts.names.keys()
        names_there = {name: plans[name].name for name in bound} | {n: n for n in moved.names}
        uses = NamedUses(transaction, resolver, moved, path)
        kept |= uses.follow(names_there, reexport=reexport, text=text)
    if transaction.genome is not start:
        resolver, moved, to = _opened(transaction.genome, home, names, path)
    genome, origin = resolver.genome, moved.origin

    destination = Destination(resolver, moved, to)
    renamed = {old: destination.offered[name] for old, name in moved.offered.items()}
    importers = ImporterUpdate(resolver, moved, path, renamed)
    try:
        users = [] if reexport else [importers.updated(user) for user in importers.files()]
    except _Untraceable as place:
        users, kept = [], set(moved.names)
        reexport = _keep_offering(transaction, moved, f"{place} takes it from the loaded module")
    arrived = destination.file()
    if LINE_END.search(to.source.data):
        save(transaction, arrived)
    else:
        transaction.put(path, with_line_ends(arrived.source.data, origin.source))
    left = _origin_after(resolver, moved, destination, path, kept)
    supplied = {name for name, supply in destination.import_plans.items() if supply.is_own}
    left = prune(resolver, left, moved.needs.keys() - supplied)
    save(transaction, keep_as_module(resolver, origin, left))
    if not reexport:
        for user in users:
            save(transaction, user)
        vacated = (
            vacated for name in moved.names for vacated in symbol_vacated(genome, home, name, path)
        )
        transaction.record(ChangeSet(vacated=tuple(vacated)))
    if is_new:
        keep_listed(transaction, before, home, path)
    keep_loads(start, transaction)
    _keep_registered(transaction, resolver, moved, path)
    respect_packages(start, transaction, {path: home})
    loading = make_loadable(start, transaction)
    require_same_effects(resolver, moved, path, loading)
    confirm_early_loads(before, transaction, loading)


def _keep_offering(transaction: Transaction, moved: MovedDefinitions, why: str) -> bool:
    note = f"{moved.origin.path} still offers {listed(moved.names)}, because {why}."
    transaction.record(ChangeSet(notes=(note,)))
    return True


def _opened(
    genome: Genome, home: str, names: Sequence[str], path: str
) -> tuple[ImportResolver, MovedDefinitions, ImportFile]:
    origin = open_imports(genome, home)
    moved = MovedDefinitions(origin, [each for name in names for each in genome.named(home, name)])
    return ImportResolver(genome), moved, open_imports(genome, source_file(genome, path), origin)


def _keep_registered(
    transaction: Transaction, resolver: ImportResolver, moved: MovedDefinitions, to: str
) -> None:
    """Have the old file load the new one, if the code registers itself as it loads."""
    home, origin = moved.origin.path, moved.origin
    registries = {way.home for way in moved.registrations(resolver) if not way.is_fixture}
    genome = transaction.genome
    if not registries or LoadSimulation(genome).always_loads(home, to):
        return
    if home in registries and not _can_load_in_a_cycle(resolver, moved, to):
        return
    file = open_imports(genome, home)
    above = [s for s in origin.facts.symbols if not s.parent and s.end <= moved.spans[0][0]]
    earlier = [
        symbol
        for symbol in above
        for way in registrations(resolver, origin, origin.syntax.top_statement(symbol.end - 1))
        if way.home in registries
    ]
    if home in registries:
        earlier = above
    if not earlier:
        save(transaction, with_load(file, to))
    elif isinstance(file, PythonImports):
        # Routes and the like are tried in order, so the load takes the definition's place.
        last = file.facts.by_name[earlier[-1].qualified][-1]
        text = file.written(load_of(file, to)._replace(tail="  # noqa: E402, F401"))
        gap = 2 if last.kind in ("function", "class") else 1
        edit = line_after(file.syntax, file.syntax.top_statement(last.end - 1), text, gap)
        save(transaction, file.edited([edit]))


def _can_load_in_a_cycle(resolver: ImportResolver, moved: MovedDefinitions, to: str) -> bool:
    """Return whether a Python file is always imported before the new one, and only once.

    A file that runs as a script would be loaded a second time, with a second registry.
    """
    origin, genome = moved.origin, resolver.genome
    statements = origin.syntax.root.named_children
    is_module = origin.path.endswith(".py") and not origin.path.endswith("__main__.py")
    if not is_module or any(is_script_block(node.text) for node in statements):
        return False
    is_imported = any(origin.path in genome.imports(path).values() for path in genome.files)
    has_users = any(genome.incoming(origin.path).get(name) for name in moved.names)
    is_new = not genome.snapshot.source(to).data.strip()
    return is_new and not has_users and (is_imported or bool(packages_around(origin)))


def _is_published(resolver: ImportResolver, moved: MovedDefinitions, to: str) -> bool:
    """Return whether code outside the package imports the definitions through their file."""
    origin, modules = moved.origin, resolver.genome.modules(to)
    outside = (use for symbol in moved.symbols for use in outside_uses(resolver.genome, symbol))
    is_hook = any(use.needs and use.role not in ("test", "fixture") for use in outside)
    if is_hook or (moved.offered and is_loaded_by_path(origin.path) and not _is_private(moved)):
        return True
    if not isinstance(modules, typescript.Modules):
        return origin.path.endswith("__init__.py") and any(
            is_public(origin, symbol.name) or PublicApi(resolver).publisher(symbol)
            for symbol in moved.symbols
        )
    if moved.offered and PublicApi(resolver).is_entry(origin.path):
        return True
    is_beside = posixpath.dirname(to) == posixpath.dirname(origin.path)
    for name in () if is_beside else moved.offered:
        if any(auto_imported_uses(resolver.genome, origin.path, name)):
            return True
    package = modules.manifests.package_of(origin.path)
    return package == modules.manifests.package_of(to) and any(
        f"{specifier}/".startswith(f"{package}/") and module == origin.path
        for user in resolver.importers(origin.path)
        for specifier, module in resolver.genome.imports(user).items()
    )


def _is_private(moved: MovedDefinitions) -> bool:
    return all(name.startswith("_") for name in moved.names)


def _origin_after(
    resolver: ImportResolver,
    moved: MovedDefinitions,
    destination: Destination,
    to: str,
    kept: Collection[str],
) -> ImportFile:
    """Return the old file, exporting what the moved code needs and importing what it still uses.

    It goes on offering the `kept` names.
    """
    origin, file = moved.origin, moved.remainder()
    for name in moved.names:
        keeps_lists = name in kept and origin.imports_copy
        file = file if keeps_lists else unexport(file, name)
        # An entry that is added to `__all__` in another way stays, and needs the name.
        keeps_lists |= name in (file.facts.public or ())
        uses = moved.uses_left(name)
        if uses or keeps_lists:
            as_type = all(map(origin.variables.is_type, uses))
            typed = imports_as_type(resolver, origin, (origin.path, name), as_type=as_type)
            item = Item(specifier_for(origin, to), typed=typed).called(
                destination.offered[name], name
            )
            is_marked = keeps_lists and origin.exports_everything and not is_public(origin, name)
            file = add_import(file, item._replace(alias=name) if is_marked else item)
    for old, name in moved.offered.items() if kept and not origin.imports_copy else ():
        typed = imports_as_type(resolver, origin, (origin.path, name), as_type=False)
        item = Item(specifier_for(origin, to), typed=typed, exported=True)
        file = add_import(file, item.called(destination.offered[name], old))
    for name, plan in destination.import_plans.items():
        file = export_name(file, name) if plan.is_own else file
    return file


@dataclass(frozen=True)
class ImporterUpdate:
    """Points the users of moved definitions at their new file."""

    resolver: ImportResolver
    moved: MovedDefinitions
    to: str
    renamed: Mapping[str, str]
    """The new export name for each of the old file's."""

    @property
    def origin(self) -> str:
        return self.moved.origin.path

    def files(self) -> list[ImportFile]:
        genome = self.resolver.genome
        users = (path for name in self.moved.names for path, _ in genome.sites(self.origin, name))
        users = (path for path in users if has_import_model(path))
        # A default export goes by any name, and a star by none.
        sign = re.compile(
            b"|".join([*map(word_pattern, self.renamed), rb"(import|export)( type)?\s*\*"])
        )
        return [
            open_imports(genome, path)
            for path in sorted({*users, *self.resolver.importers(self.origin)})
            if path not in (self.origin, self.to)
            and ("default" in self.renamed or sign.search(genome.snapshot.source(path).data))
        ]

    def updated(self, file: ImportFile) -> ImportFile:
        require_one_module(self.moved, file, _KEEP_IMPORTABLE)
        qualified = list(accesses(self.resolver, file, self.origin, self.renamed))
        loads = self._loose_loads(file, qualified)
        edits, wanted = [self._new_specifier(file, load.specifier) for load in loads], []
        inner: dict[Node, str] = {}
        heads = set()
        for access in qualified:
            name = file.encoded(self.renamed[access.name])
            entry = import_of(file, access)
            if entry is None:
                if not any(access.start in load.statement for load in loads):
                    edits += [self._reloaded(file, access), (*access.name_span, name)]
                continue
            written, item = qualifier(
                self.resolver, file, self.to, entry, [a.start for a in qualified]
            )
            edits.append((access.start, access.name_span[1], file.encoded(f"{written}.") + name))
            heads.add(file.bound(entry.item))
            statement = entry.statement
            if item and statement.is_top and (entry.item.typed or statement in file.peers(item)):
                wanted.append(item)
            elif item:
                inner[entry.statement.node] = file.written(item, entry.statement)
        edits += (line_after(file.syntax, node, text) for node, text in inner.items())
        stars = list(self._through_stars(file))
        file = file.edited(edits)
        for item in (*wanted, *stars):
            file = add_import(file, item)
        while entry := next((entry for entry in file.entries if self._takes(file, entry)), None):
            item = entry.item.called(self.renamed[entry.item.name], entry.item.local_name)
            module = specifier_for(file, self.to, entry.item.module)
            file = redirect(file, entry, item._replace(module=module))
        return prune(self.resolver, file, heads)

    def _takes(self, file: ImportFile, entry: Entry) -> bool:
        return entry.item.name in self.renamed and file.locate(entry.item.module) == self.origin

    def _reloaded(self, file: ImportFile, access: Access) -> TextEdit:
        """Return the edit of the specifier in an access such as `require("./old").name`."""
        for specifier in specifiers(file):
            if access.start <= specifier.start < access.name_span[0]:
                return self._new_specifier(file, specifier)
        raise _Untraceable(file.syntax.where(access.start))

    def _new_specifier(self, file: ImportFile, old: Specifier) -> TextEdit:
        return old.start, old.end, file.encoded(specifier_for(file, self.to, old.text))

    def _loose_loads(self, file: ImportFile, accesses: list[Access]) -> list[DynamicImport]:
        """Return each `import("./old")` in an expression that names only what has moved."""
        loads = []
        for load in dynamic_imports(file, self.moved.origin):
            is_handled = any(a.start <= load.specifier.start < a.name_span[0] for a in accesses)
            if not is_handled and load.named.isdisjoint(self.moved.origin.facts.exports):
                # The module is kept as a value, from which any unknown `x.name` may take it.
                for term, uses in file.variables.terms.items():
                    is_named = term[0] == "member" and term[2] in self.renamed
                    if is_named and not self.resolver.evaluator.evaluate(file.path, term):
                        raise _Untraceable(file.syntax.where(uses[0][0]))
            if is_handled or load.named.isdisjoint(self.renamed):
                continue
            if any(self.renamed.get(name) != name for name in load.named):
                raise _Untraceable(file.syntax.where(load.specifier.start))
            loads.append(load)
        for term, uses in file.variables.terms.items():
            if term[0] == "member" and term[2] in self.renamed:
                for use in uses:
                    node = file.variables.node(use)
                    is_part = node.parent and node.parent.type in ("object_pattern", "pair_pattern")
                    is_read = any(entry.node.start_byte == use[0] for entry in file.entries)
                    is_other = is_read or not is_part or any(use[0] in e.statement for e in loads)
                    if not is_other and self.resolver.is_module(file.path, term[1], self.origin):
                        raise _Untraceable(file.syntax.where(use[0]))
        return loads

    def _through_stars(self, file: ImportFile) -> Iterator[Item]:
        """Yield imports for what `from old import *` or `export * from "./old"` no longer gives."""
        stars = {file.locate(e.item.module): e.item for e in file.entries if e.item.name == "*"}
        if self.origin not in stars:
            return
        star, facts = stars[self.origin], file.facts
        for old, new in self.renamed.items():
            key = self.origin, self.moved.offered[old]
            is_from_star = old not in facts.exports and old != "default"
            if not is_from_star or self.resolver.of_export(file.path, old) != key:
                continue
            is_used = old in file.variables.names or self.resolver.taken_from(file.path).get(old)
            starring = (
                self.resolver.stars(p, file.path) for p in self.resolver.importers(file.path)
            )
            is_public = star.exported or file.path.endswith("__init__.py")
            is_wanted = is_public or is_used or any(starring)
            if is_wanted and not (self.to in stars and old == new and star.exported):
                kinds = self.moved.origin.facts.kinds[key[1]]
                typed = star.typed or (star.exported and kinds <= ONLY_TYPES)
                module = specifier_for(file, self.to, star.module)
                yield Item(module, typed=typed, exported=star.exported).called(new, old)
