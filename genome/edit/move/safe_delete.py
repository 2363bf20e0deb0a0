"""Delete a definition that nothing uses, with the imports that are there only for it.

import math                        ->    def used(): ...
def unused(): return math.pi
def used(): ...
"""

import re
from collections.abc import Iterator
from functools import cache

from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.edit.changeset import ChangeSet, Renamed
from empryo.genome.edit.imports.edit import open_imports, remove_imports, save
from empryo.genome.edit.imports.exports import commonjs_exports, keep_as_module, unexport
from empryo.genome.edit.imports.load_effects import MAKES_A_VALUE
from empryo.genome.edit.imports.model import ImportFile
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.specifiers import module_name
from empryo.genome.edit.imports.unused import prune
from empryo.genome.edit.move.kept_loads import keep_loads
from empryo.genome.edit.move.preconditions import MovedDefinitions
from empryo.genome.edit.move.references import dotted_strings, dynamic_imports, reflections
from empryo.genome.edit.rename.mentions import find_leftovers, find_mentions, symbol_vacated
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import BY_NAME, Symbol, Use
from empryo.genome.syntax.nodes import code_in


def safe_delete(transaction: Transaction, symbol: Symbol) -> None:
    genome = transaction.genome
    resolver, origin = ImportResolver(genome), open_imports(genome, symbol.path)
    moved = MovedDefinitions(origin, genome.named(symbol.path, symbol.qualified))
    for why in _unseen_uses(resolver, moved, symbol):
        raise BadInput(
            "in_use", f"{symbol.target} {why}. If it has to go all the same, use remove."
        )
    users = [*_users(resolver, moved, symbol), *_doubtful_users(resolver, moved, symbol)]

    files = []
    importers = {path for path, _ in genome.code_sites(symbol.path, symbol.qualified)}
    for path in sorted(importers - {symbol.path}):
        before = open_imports(genome, path)
        file, still_used = _without_imports(resolver, before, symbol)
        files.append(keep_as_module(resolver, before, file))
        if still_used and not any(user.startswith(f"{path}:") for user in users):
            users.append(path)
    if users := list(dict.fromkeys(users)):
        raise BadInput(
            "in_use",
            f"{symbol.target} is used at {listed(users, 12)}. Change those earlier in the batch.",
            users=users,
        )
    left = moved.remainder()
    left = unexport(left, symbol.name) if moved.names else left
    strings = dotted_strings(genome, module_name(genome, symbol.path))
    reached = {"".join(string.members[:1]) for string in strings}
    left = prune(resolver, left, moved.needs.keys() - reached)
    save(transaction, keep_as_module(resolver, origin, left), *files)
    keep_loads(genome, transaction)
    transaction.record(ChangeSet(vacated=symbol_vacated(genome, symbol.path, symbol.qualified)))


def _without_imports(
    resolver: ImportResolver, file: ImportFile, symbol: Symbol
) -> tuple[ImportFile, bool]:
    """Remove a file's imports of `symbol`. Also return whether it is still used, as in markup."""
    key = symbol.path, symbol.qualified
    items = [entry.item for entry in file.entries if resolver.of_item(file, entry.item) == key]
    names = {file.bound(item) for item in items} - {""}
    names |= {symbol.name} if resolver.stars(file.path, symbol.path) else set()
    for name in sorted(names):
        file = unexport(file, name)
    is_used = any(map(file.variables.is_used, names))
    return remove_imports(file, lambda entry: entry.item in items), is_used


def _unseen_uses(
    resolver: ImportResolver, moved: MovedDefinitions, symbol: Symbol
) -> Iterator[str]:
    """Yield the reasons why a definition matters although no code names it."""
    genome = resolver.genome
    for registration in moved.registrations(resolver):
        if not registration.is_fixture or b"autouse" in moved.code:
            yield f"is registered by {registration.by}"
    for callee in _calls_when_loaded(moved):
        if not MAKES_A_VALUE.search(callee):
            yield f"calls {callee} when its file is loaded, which may have an effect"
    for editor in moved.editors:
        later = (defn for defn in editor.siblings if defn.start >= editor.definition.end)
        following = next(later, None) if editor.container().type == "enum_body" else None
        if following and following.node.type != "enum_assignment":
            yield f"gives {following.text} its number"
    if symbol.kind == "constructor" or re.fullmatch(r"__\w+__", symbol.name):
        yield "is used by the language itself"
    for path, qualified in genome.overrides(symbol.path, symbol.qualified):
        yield f"overrides {path}::{qualified}, and runs in its place"
    is_visible = symbol.parent and not symbol.name.startswith(("_", "#"))
    if is_visible and RelatedSymbols(genome).has_foreign_base({(symbol.path, symbol.qualified)}):
        yield "may be used by a base of its class that is outside the project"


def _calls_when_loaded(moved: MovedDefinitions) -> Iterator[str]:
    """Yield the functions that the value of a variable or a field calls."""
    origin = moved.origin
    values = [
        symbol for symbol in moved.symbols if symbol.kind in ("variable", "constant", "field")
    ]
    for bracket in origin.syntax.nodes_at(rb"\(") if values else ():
        call = bracket.parent.parent if bracket.parent else None
        is_own = any(symbol.name_starts[0] < bracket.start_byte < symbol.end for symbol in values)
        is_call = call and call.type in ("call", "call_expression")
        use: Use = (*bracket.byte_range, "call")
        if call and is_own and is_call and not origin.variables.function_around(use):
            yield origin.syntax.text(call.children[0])


def _users(resolver: ImportResolver, moved: MovedDefinitions, symbol: Symbol) -> Iterator[str]:
    genome = resolver.genome
    open_file = cache(lambda path: open_imports(genome, path))
    for path, (start, _, line, kind, _, _) in genome.sites(symbol.path, symbol.qualified):
        if kind == "import" or (path == symbol.path and moved.holds(start)):
            continue
        if kind in BY_NAME:
            yield f"{path}:{line}"
            continue
        file = open_file(path)
        node = file.syntax.node_at(start, start + 1)
        is_exported = node.parent and node.parent.type == "export_statement"
        is_listed = any(node in (right, *code_in(right)) for _, _, right in commonjs_exports(file))
        is_imported = any(entry.node.start_byte == start for entry in file.entries)
        if not (is_exported or is_listed or is_imported):
            yield f"{path}:{line}"
    for name in moved.names:
        quoted = (use for use in moved.uses_left(name) if use[2] == "type")
        yield from (moved.origin.syntax.where(use[0]) for use in quoted)


def _doubtful_users(
    resolver: ImportResolver, moved: MovedDefinitions, symbol: Symbol
) -> Iterator[str]:
    """Yield the strings that name the symbol, and its name on values of unknown type."""
    genome, origin = resolver.genome, moved.origin
    as_renamed = Renamed(
        symbol.name, "", bool(symbol.parent), symbol.kind == "field", frozenset({symbol.path})
    )
    vacated = ChangeSet(vacated=symbol_vacated(genome, symbol.path, symbol.qualified))
    for mention in (*find_mentions(genome, as_renamed), *find_leftovers(genome, vacated)):
        is_own = mention.path == symbol.path and moved.holds(
            origin.source.line_end(origin.source.line_starts[mention.line - 1]) - 1
        )
        # `usefixtures` and `getfixturevalue` take a fixture's name in a string.
        may_run = mention.kind == "doubtful" or (
            b".fixture" in moved.code and mention.path.endswith(".py")
        )
        if may_run and not is_own:
            yield f"{mention.path}:{mention.line}"
    for path in resolver.importers(symbol.path):
        file = open_imports(genome, path)
        lookups = reflections(resolver, file, symbol.path, moved.offered)
        yield from (file.syntax.where(node.start_byte) for _, node in lookups)
        loads = dynamic_imports(file, origin)
        users = (specifier for specifier, named in loads if not named.isdisjoint(moved.offered))
        yield from (file.syntax.where(specifier.start) for specifier in users)
