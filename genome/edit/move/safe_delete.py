"""Delete a definition that nothing uses, with the imports that are there only for it.

import math                        ->    def used(): ...
def unused(): return math.pi
def used(): ...
"""

from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.imports.edit import has_import_model, remove_imports, save
from empryo.genome.edit.imports.exports import keep_as_module, unexport
from empryo.genome.edit.imports.model import ImportFile
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.unused import prune
from empryo.genome.edit.move.kept_loads import keep_loads
from empryo.genome.edit.move.obstacles import Obstacles, Surroundings
from empryo.genome.edit.move.preconditions import MovedDefinitions
from empryo.genome.edit.rename.places import Usage
from empryo.genome.edit.rename.uses import UseFinder
from empryo.genome.edit.rename.vacated import symbol_vacated
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol


def safe_delete(transaction: Transaction, symbol: Symbol, usage: Usage | None = None) -> None:
    """Delete a symbol, or refuse with `in_use`.

    With `usage`, the user decides what only may be a use. Without it, that is a use too, which
    suits a refactoring that can leave the definition where it is.
    """
    genome = transaction.genome
    around = Surroundings(genome)
    obstacles = Obstacles(around, symbol, usage or UseFinder(genome).find(symbol))
    for why in obstacles.reasons():
        raise BadInput(
            "in_use", f"{symbol.target} {why}. If it has to go all the same, use remove."
        )
    users, files = list(obstacles.users()), []
    sites = genome.sites(symbol.path, symbol.qualified)
    importers = {path for path, _ in sites if has_import_model(path) and not symbol.parent}
    for path in sorted(importers - {symbol.path, *obstacles.stubs}):
        file, still_used = _without_imports(around.resolver, around.file(path), symbol)
        files.append(keep_as_module(around.resolver, around.file(path), file))
        if still_used and not any(user.startswith(f"{path}:") for user in users):
            users.append(path)
    _require_none(symbol, users)
    for place in obstacles.doubts():
        if usage is None:
            raise BadInput("in_use", f"{place.path}:{place.line}: {place.reason}")
        if transaction.decisions.includes(place.path, place.line, place.reason):
            users.append(f"{place.path}:{place.line}")
    _require_none(symbol, users)

    for path in (symbol.path, *obstacles.stubs):
        moved = MovedDefinitions(around.file(path), genome.named(path, symbol.qualified))
        left = unexport(moved.remainder(), symbol.name) if moved.names else moved.remainder()
        _require_none(symbol, [path] * (symbol.qualified in (left.facts.public or ())))
        left = prune(around.resolver, left, moved.needs)
        files.append(keep_as_module(around.resolver, moved.origin, left))
    save(transaction, *files)
    keep_loads(genome, transaction)
    transaction.record(ChangeSet(vacated=symbol_vacated(genome, symbol.path, symbol.qualified)))


def _require_none(symbol: Symbol, users: list[str]) -> None:
    if users := list(dict.fromkeys(users)):
        raise BadInput(
            "in_use",
            f"{symbol.target} is used at {listed(users, 12)}. Change those earlier in the batch.",
            users=users,
        )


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
