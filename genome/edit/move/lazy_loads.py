"""Ask before a move makes a module load at once that the code had put off loading.

def plot():             # After a move, something that this file imports at its top
    import charts       # would import `charts` too.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache, partial

from empryo.genome.base.graph import reachable
from empryo.genome.base.source import Source
from empryo.genome.edit.imports.load_effects import acts_when_loaded
from empryo.genome.edit.move.import_cycles import LoadSimulation, changed_since
from empryo.genome.edit.transaction import Transaction
from empryo.genome.index.genome import Genome
from empryo.genome.languages import is_test

_INNER_IMPORT = re.compile(rb"\n[ \t]+(?:from|import) ")


def confirm_early_loads(before: Genome, transaction: Transaction, new: LoadSimulation) -> None:
    """Ask about each import in a Python function that would no longer put off a costly module.

    That is a library, which may be slow or absent, or a module that acts as it loads.
    """
    old = LoadSimulation(before, new)
    was, now = (cache(partial(_loads, simulation)) for simulation in (old, new))
    gained = {
        module
        for path in changed_since(before, new.genome)
        if path.endswith(".py") and (added := now(path) - was(path))
        for module in reachable(added, now) - reachable([path], was)
        if _is_costly(old, module)
    }
    for source, offset, lazy in _inner_imports(old) if gained else ():
        if put_off := (gained & reachable([lazy], was)) - reachable([source.path], was):
            for module in sorted(put_off & reachable([source.path], now))[:1]:
                reason = f"This puts off loading {module}, which would load with {source.path}."
                transaction.decisions.confirm(source.path, source.line_of(offset), reason)


def _loads(simulation: LoadSimulation, path: str) -> set[str]:
    """Return the files that a module loads, and the names of the libraries that it does."""
    program = simulation.program(path)
    top = (e.item for e in program.file.entries if e.statement.is_top) if program else ()
    foreign = (i.module for i in top if program and not (i.typed or program.file.locate(i.module)))
    libraries = {module.partition(".")[0] for module in foreign} - {"", *sys.stdlib_module_names}
    return simulation.loads(path) | libraries


def _is_costly(old: LoadSimulation, module: str) -> bool:
    program = old.program(module)
    return acts_when_loaded(old.resolver, program.file) if program else module.isidentifier()


def _inner_imports(old: LoadSimulation) -> Iterator[tuple[Source, int, str]]:
    """Yield each import of a project's module inside a function, other than a test."""
    for path in old.genome.files:
        source = old.genome.snapshot.source(path)
        has_any = path.endswith(".py") and not is_test(path) and _INNER_IMPORT.search(source.data)
        program = old.program(path) if has_any else None
        for owner, steps in program.imports.items() if program else ():
            if old.genome.named(path, owner):
                yield from ((source, s.offset, s.subject) for s in steps if s.action == "load")
