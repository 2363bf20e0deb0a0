"""Find an import cycle that would fail, and break it by deferring a new import.

A cycle is harmless until some code needs a name from a module that has not yet got as far as
defining it. That depends on where the program starts, so loading is simulated from each module of
a cycle in turn.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import takewhile
from operator import itemgetter
from sys import maxsize
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.base.errors import BadInput
from empryo.genome.base.graph import reachable
from empryo.genome.base.source import decode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.imports.annotations import quoting_uses
from empryo.genome.edit.imports.edit import (
    add_import,
    has_import_model,
    new_statement,
    open_imports,
    remove_entry,
    remove_imports,
    save,
)
from empryo.genome.edit.imports.javascript import JavaScriptImports
from empryo.genome.edit.imports.model import ImportFile, Item
from empryo.genome.edit.imports.python import IMPORTS, PythonImports
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.unused import is_reexported
from empryo.genome.edit.move.load_order import ModuleSteps, Step, packages_around, reads_annotations
from empryo.genome.edit.text.statement_list import line_after, line_before
from empryo.genome.edit.text.style import indent_at, indent_unit, starts_line
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Key
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import with_overlays
from empryo.genome.languages import family_of
from empryo.genome.syntax.nodes import TextEdit, code_in, is_text

_Work = Iterator["_Work"]
"""Nested work as nested generators, since chains of imports can be deeper than the stack."""


class Failure(NamedTuple):
    """Describes a name that a module needs before it is defined."""

    path: str
    name: str
    """The name that `path` needs too early."""
    entry: str
    stack: tuple[str, ...]
    """The modules that are being loaded at that moment."""
    offset: int = 0
    """Where `path` needs the name."""
    is_certain: bool = False
    """Whether a cycle is sure to raise an error there, with no condition or handler on the way."""

    def cause(self) -> str:
        loads = " loads ".join(self.stack[-6:])
        return f"while {loads}, {self.path} needs {self.name} before it is defined."

    def refusal(self, instead: str) -> BadInput:
        if len(set(self.stack)) == 1:
            why = f"{self.path} would use {self.name} before it is defined."
        else:
            why = f"That makes an import cycle that fails: {self.cause()}"
        return BadInput("import_cycle", f"{why} {instead}")


class LoadSimulation:
    """Simulates loading the modules of one genome, to find the import cycles that fail."""

    def __init__(self, genome: Genome, earlier: "LoadSimulation | None" = None) -> None:
        self.genome = genome
        self.resolver = ImportResolver(genome)
        self._programs: dict[str, ModuleSteps] = earlier._programs if earlier else {}
        self._targets: dict[Key, Key] = {}
        self._failures: dict[frozenset[str], list[Failure]] = {}

    def program(self, path: str) -> ModuleSteps | None:
        if not (self.genome.facts(path) and has_import_model(path)):
            return None
        key = self.genome.entries[path].facts_key
        if key not in self._programs:
            self._programs[key] = ModuleSteps(open_imports(self.genome, path))
        return self._programs[key]

    def meaning(self, program: ModuleSteps, name: str) -> Key:
        if (key := (program.file.path, name)) not in self._targets:
            self._targets[key] = self.resolver.of_name(program.file, name)
        return self._targets[key]

    def loads(self, path: str) -> set[str]:
        program = self.program(path)
        return {*program.loads, *packages_around(program.file)} if program else set()

    def always_loads(self, path: str, module: str) -> bool:
        return module in reachable([path], self.loads)

    def failures(self, changed: Collection[str]) -> list[Failure]:
        if (key := frozenset(changed)) not in self._failures:
            self._failures[key] = list(self._from_each_entry(self.circle(key)))
        return self._failures[key]

    def _from_each_entry(self, circle: set[str]) -> Iterator[Failure]:
        programs = {path: program for path in circle if (program := self.program(path))}
        packages = {path: packages_around(program.file) for path, program in programs.items()}
        runs: dict[str, _Run] = {}
        for entry in sorted(programs, key=lambda path: (len(packages[path]), path)):
            # A module that its own package loads cannot be the first, so that run is its run too.
            outer = (runs[package] for package in packages[entry] if package in runs)
            run = next((run for run in outer if entry in run.bound), None)
            runs[entry] = run = run or _Run(self, programs, entry)
            yield from (failure._replace(entry=entry) for failure in run.failures)

    def circle(self, changed: Collection[str]) -> set[str]:
        """Return the modules that both load and are loaded by a changed one, at any distance."""
        starts = [path for path in changed if self.program(path)]

        def loads(path: str) -> set[str]:
            program = self.program(path) if path in changed else None
            return self.loads(path) | (program.loads_in_calls if program else set())

        edges = {path: loads(path) for path in reachable(starts, loads)}
        if all(modules.isdisjoint(starts) for modules in edges.values()):
            return set(starts)  # This is the usual case, and networkx is slow to import.
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph(edges)
        nx.add_cycle(graph, starts)  # Joined in a ring, the changed modules are one component.
        return next(part for part in nx.strongly_connected_components(graph) if starts[0] in part)

    def new_failures(
        self, before: "LoadSimulation", changed: Collection[str], moved: Mapping[str, str]
    ) -> list[Failure]:
        """Return the failures that `before` lacked. `moved` gives each moved file's old path."""
        failures = self.failures(changed)
        if not failures:
            return []

        def was(path: str) -> str:
            return moved.get(path, path)

        old = before.failures({*map(was, changed), *(was(failure.entry) for failure in failures)})
        known = {(failure.name, failure.entry) for failure in old}
        anywhere = {failure[:2] for failure in old}

        def is_known(failure: Failure) -> bool:
            entry, name = was(failure.entry), failure.name
            is_anywhere = not before.loads(entry) and (was(failure.path), name) in anywhere
            return is_anywhere or (name, entry) in known

        return [failure for failure in failures if not is_known(failure)]


def changed_since(before: Genome, after: Genome) -> list[str]:
    known = before.entries
    return [
        p for p in after.files if p not in known or known[p].facts_key != after.entries[p].facts_key
    ]


def require_loadable(
    before: Genome, transaction: Transaction, instead: str, moved: Mapping[str, str] | None = None
) -> None:
    """Refuse what was staged since `before`, if it makes the loading of some module fail."""
    old, after = LoadSimulation(before), transaction.genome
    for failure in LoadSimulation(after, old).new_failures(
        old, changed_since(before, after), moved or {}
    ):
        raise failure.refusal(instead)


class _Run:
    """Simulates one start of the program. Modules outside `circle` load without trouble."""

    def __init__(
        self, loading: LoadSimulation, circle: Mapping[str, ModuleSteps], entry: str
    ) -> None:
        self._loading = loading
        self._circle = circle
        self._entry = entry
        self.bound: dict[str, set[str]] = {}
        self._stack: list[str] = []
        self._called: set[Key] = set()
        self._found: list[Failure] = []
        self._under_way: list[tuple[ModuleSteps, Step]] = []

    @cached_property
    def failures(self) -> list[Failure]:
        pending = [self._load(self._entry)]
        while pending:
            if inner := next(pending[-1], None):
                pending.append(inner)
            else:
                pending.pop()
        return self._found

    def _load(self, path: str) -> _Work:
        program = self._circle.get(path)
        if program is None or path in self.bound:
            return
        yield from map(self._load, packages_around(program.file))
        if path not in self.bound:
            self.bound[path] = set()
            self._stack.append(path)
            yield self._perform(program, "")
            self._stack.pop()

    def _perform(self, program: ModuleSteps, owner: str) -> _Work:
        path = program.file.path
        for step in program.steps.get(owner, ()):
            self._under_way.append((program, step))
            if step.action == "load":
                yield self._load(step.subject)
            elif step.action == "bind":
                self.bound[path].add(step.subject)
            elif step.action == "take":
                is_whole = not program.file.exports_everything or step.members == ("*",)
                self._need(path, (step.subject, step.members[0]), whole=is_whole)
                # Python asks a module for `__path__` each time that it imports from it.
                if "__getattr__" in self.bound.get(step.subject, ()):
                    yield self._call(step.subject, "__getattr__")
            else:
                yield self._use(program, step)
            self._under_way.pop()

    def _fail(self, user: str, key: Key, *, raises: bool) -> None:
        module, name = key
        is_certain = (
            raises
            and module != self._stack[-1]
            and self._circle[module].raises_before(name)
            and all(program.is_unconditional(step) for program, step in self._under_way)
        )
        offset, stack = self._under_way[-1][1].offset, tuple(self._stack)
        self._found.append(Failure(user, name or module, self._entry, stack, offset, is_certain))

    def _need(self, user: str, key: Key, *, whole: bool = False) -> bool:
        module, name = key
        if module not in self._stack:
            return True
        facts = self._circle[module].file.facts
        is_defined = name in facts.names or name in facts.by_name
        if whole or (is_defined and name not in self.bound[module]):
            self._fail(user, key, raises=not whole)
            return False
        return True

    def _use(self, program: ModuleSteps, step: Step) -> _Work:
        file, resolver, members = program.file, self._loading.resolver, list(step.members)
        if not self._need(file.path, (file.path, step.subject)):
            return
        module, name = self._loading.meaning(program, step.subject)
        while members and not name and module:
            if file.exports_everything and not self._need(file.path, (module, members[0])):
                return
            package, member = module, members.pop(0)
            module, name = resolver.of_export(package, member)
            if file.exports_everything and not name and self._is_unset(package, member, module):
                stack = tuple(self._stack)
                self._found.append(Failure(file.path, member, self._entry, stack, step.offset))
                return
        if module not in self._circle or not name:
            return
        if module not in self.bound and not file.exports_everything:
            # A re-exporting module that is still being loaded has not come to this one yet.
            self._fail(file.path, (module, name), raises=not file.is_commonjs)
        elif self._need(file.path, (module, name)) and step.action == "call":
            called = ".".join((name, *members))
            constructors = sorted(
                f"{called}.{constructor}" for constructor in family_of(module).constructors
            )
            yield from (self._call(module, function) for function in (called, *constructors))

    def _is_unset(self, package: str, name: str, module: str) -> bool:
        """Return whether `package.name` fails, since Python sets it once the module has loaded."""
        facts = self._loading.genome.facts(package)
        return module in self._stack and not (facts and name in facts.names)

    def _call(self, module: str, function: str) -> _Work:
        program = self._circle.get(module)
        if program and (module, function) not in self._called:
            self._called.add((module, function))
            yield self._perform(program, function)


def make_loadable(before: Genome, transaction: Transaction) -> LoadSimulation:
    """Defer as few of the new imports as will do. Refuses if no such change is enough."""
    old = LoadSimulation(before)
    changed = changed_since(before, transaction.genome)
    now = LoadSimulation(transaction.genome, old)
    while failures := now.new_failures(old, changed, {}):
        for _, file in sorted(_attempts(old, now, failures[0]), key=itemgetter(0)):
            trial = LoadSimulation(with_overlays(now.genome, {file.path: file.source.data}), old)
            left = trial.new_failures(old, changed, {})
            if failures[0][:4] not in (failure[:4] for failure in left):
                save(transaction, file)
                note = (
                    f"An import in {file.path} is deferred: at the top, it would fail in a cycle."
                )
                transaction.record(ChangeSet(notes=(note,)))
                now = trial
                break
        else:
            raise failures[0].refusal("Move what they share too (`also`), or choose another file.")
    return now


def _attempts(
    old: LoadSimulation, now: LoadSimulation, failure: Failure
) -> Iterator[tuple[int, ImportFile]]:
    """Yield each file on the way to the failure, with its imports of one new module deferred.

    Each comes with a cost: the length of the added text, or the maximum for a late top-level
    import.
    """
    for path in dict.fromkeys(failure.stack):
        program = now.program(path)
        assert program
        file = program.file
        for module in sorted(program.loads - old.loads(path)):
            entries = [
                entry
                for entry in file.entries
                if entry.statement.is_top and not entry.item.typed
                if file.locate(entry.item.module) == module
                or now.resolver.of_item(file, entry.item) == (module, "")
            ]
            items = [entry.item for entry in entries]
            is_offered = any(is_reexported(now.resolver, file, entry) for entry in entries)
            if items and not is_offered and (deferred := _deferred(file, items)):
                yield len(deferred.source.data) - len(file.source.data), deferred
            elif items and isinstance(file, PythonImports) and (lowered := _lowered(file, items)):
                yield maxsize, lowered


def _lowered(file: ImportFile, items: list[Item]) -> ImportFile | None:
    """Move the imports down to just above the first code that needs them, if they are higher."""
    first = ModuleSteps(file).first_need([file.bound(item) for item in items])
    code = code_in(file.syntax.root)
    earlier = [node for node in code if node.end_byte <= first]
    ends = [entry.node.end_byte for entry in file.entries if entry.item in items]
    if not any(node.start_byte >= max(ends) and node.type not in IMPORTS for node in earlier):
        return None
    text = "\n".join(f"{file.written(item)}  # noqa: E402" for item in items)
    gap = 1 + earlier[-1].type.endswith("_definition")
    file = file.edited([line_after(file.syntax, earlier[-1], text, gap)])
    for item in items:
        file = remove_entry(
            file, next(e for e in file.entries if e.statement.is_top and e.item == item)
        )
    return file


def _deferred(file: ImportFile, items: list[Item]) -> ImportFile | None:
    """Move the imports into functions or type blocks. Return `None` if loading needs one."""
    variables, typed = file.variables, []
    late: dict[Node, list[Item]] = defaultdict(list)
    for item in items:
        uses = variables.names.get(file.bound(item), [])
        if not uses:
            return None
        for use in uses:
            function = variables.function_around(use)
            body = function and function.child_by_field_name("body")
            if variables.is_type(use) and not reads_annotations(file):
                typed.append(item._replace(typed=True))
            elif body and function and function.type == "function_definition":
                late[body].append(item)
            else:
                return None
    if isinstance(file, JavaScriptImports) and not file.table.needs_types:
        return None
    edits = quoting_uses(file, {file.bound(item) for item in typed})
    for body, wanted in late.items():
        edits += _inner_imports(file, body, list(dict.fromkeys(wanted)))
    file = remove_imports(
        file.edited(edits), lambda entry: entry.statement.is_top and entry.item in items
    )
    for item in typed:
        file = add_import(file, item)
    return file


def _inner_imports(file: ImportFile, body: Node, items: list[Item]) -> Iterator[TextEdit]:
    """Yield the edits that import `items` at the start of a function, among any that are there."""
    code = [node for node in code_in(body) if not is_text(node)] or code_in(body)
    leading = list(takewhile(lambda node: node.type in IMPORTS, code))
    peers = [statement for statement in file.statements if statement.node in leading]
    if not starts_line(file.source, code[0].start_byte):
        yield line_before(file.syntax, code[0], "; ".join(map(file.written, items)))
    elif peers:
        yield from (new_statement(file, peers, item) for item in items)
    else:
        room = file.width - len(indent_at(file.source, code[0].start_byte))
        yield line_before(file.syntax, code[0], "\n".join(_joined(file, items, room)), 1)


def _joined(file: ImportFile, items: list[Item], room: int) -> Iterator[str]:
    """Yield the statements for `items` in order, with the plain names of a module in one."""
    ordered, unit = sorted(items, key=file.orders()[0]), decode(indent_unit(file.syntax))
    plain = [item for item in ordered if item.name and not item.alias]
    for item in ordered:
        names = [other.name for other in plain if other.module == item.module]
        if item not in plain or file.has_a_line_per_name:
            yield file.written(item)
        elif item.name == names[0]:
            flat = file.written(item._replace(name=", ".join(names)))
            lines = "".join(f"{unit}{name},\n" for name in names)
            yield flat if len(flat) <= room else file.written(item._replace(name=f"(\n{lines})"))
