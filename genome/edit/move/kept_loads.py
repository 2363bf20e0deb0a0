"""Keep a module loaded if it acts as it loads, once no name is taken from it any more.

from csv_out import Csv    ->    import csv_out  # noqa: F401
"""

from collections.abc import Mapping

from empryo.genome.base.graph import reachable
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.imports.edit import add_statement, open_imports, save
from empryo.genome.edit.imports.load_effects import acts_when_loaded
from empryo.genome.edit.imports.missing import free_name
from empryo.genome.edit.imports.model import ImportFile, Item
from empryo.genome.edit.imports.python import PythonImports
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.specifiers import module_name, specifier_for
from empryo.genome.edit.imports.unused import prune
from empryo.genome.edit.move.import_cycles import LoadSimulation, changed_since
from empryo.genome.edit.text.statement_list import line_before
from empryo.genome.edit.transaction import Transaction
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import with_overlays


def keep_loads(before: Genome, transaction: Transaction) -> None:
    """Import again, for its effect, each acting module that a changed file has ceased to load."""
    old = LoadSimulation(before)
    new = LoadSimulation(transaction.genome, old)
    for path in changed_since(before, transaction.genome):
        lost = _lost(old, new, path)
        for module, acting in lost.items():
            file = open_imports(new.genome, transaction.snapshot.source(path))
            save(transaction, with_load(file, module, open_imports(before, path)))
            note = f"{path} still imports {module}, because {acting} acts as it loads."
            transaction.record(ChangeSet(notes=(note,)))
        new = LoadSimulation(transaction.genome, old) if lost else new


def without_unused_imports(file: ImportFile) -> ImportFile:
    """Remove a file's unused imports, except those by which it loads a module that acts."""
    resolver, old = ImportResolver(file.genome), LoadSimulation(file.genome)
    pruned = prune(resolver, file)
    new = LoadSimulation(with_overlays(file.genome, {file.path: pruned.source.data}), old)
    lost = _lost(old, new, file.path)
    return prune(resolver, file, keep=lost) if lost else pruned


def _lost(old: LoadSimulation, new: LoadSimulation, path: str) -> Mapping[str, str]:
    """Return each dropped import that has to stay, with the module behind it that acts."""
    dropped = sorted(old.loads(path) - new.loads(path))
    loaded = reachable([path], new.loads) if dropped else set()
    lost = {}
    for module in dropped:
        behind = reachable([module], new.loads) - loaded
        for other in sorted(behind, key=lambda other: (other != module, other)):
            program = new.program(other)
            if program and acts_when_loaded(new.resolver, program.file):
                lost[module] = other
                loaded |= behind
                break
    return lost


def with_load(file: ImportFile, module: str, was: ImportFile | None = None) -> ImportFile:
    """Import a module for its effect alone. A script does so in the order of `was`."""
    earlier = [statement.first.module for statement in was.statements] if was else []
    like = next((specifier for specifier in earlier if file.locate(specifier) == module), "")
    item, later = load_of(file, module, like), earlier[earlier.index(like) + 1 :] if like else []
    for peer in () if isinstance(file, PythonImports) else file.peers(item):
        if peer.first.module in later:
            return file.edited([line_before(file.syntax, peer.node, file.written(item))])
    return add_statement(file, item)


def load_of(file: ImportFile, module: str, like: str = "") -> Item:
    """Return an import that only loads a module, and that hides none of the file's names."""
    specifier = specifier_for(file, module, like)
    if not isinstance(file, PythonImports):
        return Item(specifier)
    specifier = specifier if specifier.strip(".") else module_name(file.genome, module)
    item = file.normalized(Item(specifier, tail="  # noqa: F401"))
    name = file.bound(item)
    is_same_package = any(not entry.item.local_name for entry in file.binding(name))
    if (name in file.facts.names or name in file.variables.names) and not is_same_package:
        return item._replace(alias=free_name(name, name, file))
    return item
