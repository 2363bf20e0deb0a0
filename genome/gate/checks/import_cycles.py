"""Find the import cycles that a change makes fail while their modules load."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import Literal

from empryo.genome.base.graph import reachable
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.edit.imports.edit import has_import_model
from empryo.genome.edit.move.import_cycles import Failure, LoadSimulation
from empryo.genome.edit.move.load_order import ModuleSteps
from empryo.genome.extract.facts import CALLABLE_KINDS
from empryo.genome.index.genome import Genome
from empryo.genome.resolve.modules.base import ancestors

_ENTRY_POINT = re.compile(r"(^|/)main\.\w+$|(^|(^|/)src/)index\.\w+$")


def failing_cycles(before: Genome, after: Genome, changes: ChangeSet) -> Iterator[Diagnostic]:
    """Report each name that a module is now certain to need before a cycle has defined it."""
    old = LoadSimulation(before)
    new = LoadSimulation(after, old)
    changed = [
        path
        for path in changes.files
        if has_import_model(path) and (facts := after.facts(path)) and not facts.partial
        if _outside_functions(before, path) != _outside_functions(after, path)
        if _may_be_in_cycle(after, path) or (_is_package(path) and path in before.entries)
        if _loads_differently(old, new, path)
    ]
    # A module that its package no longer loads can now be the first of its cycle.
    packages = list(filter(_is_package, changed))
    changed += (module for path in packages for module in old.loads(path) - new.loads(path))
    failures = [failure for failure in new.failures(changed) if failure.is_certain]
    if not failures:
        return
    origins = {changes.moved.get(failure.entry, failure.entry) for failure in failures}
    broken = {failure.entry for failure in old.failures({*origins, *changed}) if failure.is_certain}
    failing = {failure.entry for failure in failures}
    first_failures: dict[str, Failure] = {}
    for failure in failures:
        if changes.moved.get(failure.entry, failure.entry) not in broken:
            first_failures.setdefault(failure.entry, failure)
    starts = _starts(new, new.circle(changed)) if first_failures else set()

    def is_reached(failure: Failure) -> bool:
        # Any Python module can be imported first, but few of a JavaScript package's ever are.
        was_importable = failure.entry.endswith(".py") and failure.entry in before.entries
        # Where nothing else enters the cycle, a module that nothing used was the program.
        was_program = not starts and failure.entry in before.entries
        if was_program and not before.users_of(failure.entry):
            return True
        return was_importable or failure.entry in starts or failing >= set(failure.stack)

    # One cycle fails in another place from each of its modules, and one report of it is enough.
    reported: set[str] = set()
    for failure in sorted(
        first_failures.values(), key=lambda f: (not is_reached(f), f.path not in changes.files)
    ):
        if reported.isdisjoint(failure.stack):
            reported.update(failure.stack)
            severity: Literal["error", "warning"] = "error" if is_reached(failure) else "warning"
            line = after.snapshot.source(failure.path).line_of(failure.offset)
            message = (
                f"Importing {failure.entry} first fails in a cycle: {failure.cause()} "
                "Import it where it is used, or move it to a module that both can import."
            )
            yield Diagnostic(failure.path, line, message, "import-cycle", "genome", severity)


def _outside_functions(genome: Genome, path: str) -> object:
    """Return a file's imports and its text without function bodies, which needs no parse."""
    if not genome.facts(path):
        return None
    data, parts, position = genome.snapshot.source(path).data, [], 0
    for symbol in sorted(genome.symbols(path), key=lambda symbol: symbol.start):
        if symbol.kind in CALLABLE_KINDS and symbol.start >= position:
            parts.append(data[position : symbol.header[1]])
            position = symbol.end
    return frozenset(genome.imports(path)), *parts, data[position:]


def _may_load(genome: Genome, path: str) -> set[str]:
    """Return all that the index knows a file to import, whenever that happens."""
    entry = genome.entries[path]
    modules = {*entry.imports.values(), *entry.uses}
    if path.endswith(".py"):
        resolver, packages = genome.modules(path), [*filter(_is_package, modules)]
        names = [hint.rpartition(".")[2] for hint in entry.hints]
        modules.update(resolver.child(package, name) for package in packages for name in names)
        modules.update(f"{folder}__init__.py" for folder in ancestors(path) if folder)
    return {module for module in modules if module != path and module in genome.entries}


def _is_package(module: str) -> bool:
    return module.endswith(("/", "__init__.py"))


def _may_be_in_cycle(genome: Genome, path: str) -> bool:
    return path in reachable(_may_load(genome, path), lambda module: _may_load(genome, module))


def _loads_differently(old: LoadSimulation, new: LoadSimulation, path: str) -> bool:
    """Return whether a file's imports, or what it defines and uses between them, have changed."""
    was, now = old.program(path), new.program(path)
    if not (was and now):
        return True
    old_imports, old_bindings, old_uses = _order(old, was)
    imports, bindings, uses = _order(new, now)
    is_later = any(count > old_bindings.get(name, count) for name, count in bindings.items())
    return imports != old_imports or is_later or not uses <= old_uses


def _order(
    loading: LoadSimulation, program: ModuleSteps
) -> tuple[list[Hashable], dict[str, int], set[Hashable]]:
    """Return the imports in order, how many precede each name, and the uses that can fail."""
    imports: list[Hashable] = []
    bindings: dict[str, int] = {}
    uses: set[Hashable] = set()
    for step in program.steps.get("", ()):
        if step.action in ("load", "take"):
            imports.append((step.subject, step.members, program.is_unconditional(step)))
        elif step.action == "bind":
            bindings.setdefault(step.subject, len(imports))
        else:
            module, name = loading.meaning(program, step.subject)
            # A name that Python has taken from a module is a copy, and reading it cannot fail.
            is_copy = program.file.exports_everything and name
            is_own = module == program.file.path
            if module in loading.genome.entries and (
                step.action == "call" or not (is_copy or is_own)
            ):
                uses.add((step.action, step.subject, step.members, len(imports)))
    return imports, bindings, uses | program.loads_in_calls


def _starts(loading: LoadSimulation, circle: Collection[str]) -> set[str]:
    """Return the modules of `circle` at which a program or a test enters it."""
    genome = loading.genome
    importers = defaultdict(set)
    for path in filter(has_import_model, genome.files):
        for module in _may_load(genome, path):
            importers[module].add(path)
    upstream = reachable(circle, importers.__getitem__)
    starts = {path for path in circle if _ENTRY_POINT.search(path)}
    for root in (path for path in upstream if not importers[path]):
        pending, seen = [root], set()
        while pending and (path := pending.pop()) not in circle:
            if path not in seen and (program := loading.program(path)):
                seen.add(path)
                loads = (s.subject for s in program.imports.get("", ()) if s.action == "load")
                pending += reversed([module for module in loads if module in upstream])
        starts.add(path)
    return starts
