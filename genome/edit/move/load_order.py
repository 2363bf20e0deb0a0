"""List what a Python or TypeScript file does when it is loaded, as far as imports can fail."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.base.graph import reachable
from empryo.genome.base.intervals import Nesting
from empryo.genome.edit.imports.load_effects import is_script_block
from empryo.genome.edit.imports.model import Entry, ImportFile
from empryo.genome.edit.imports.python import PythonImports, guards_types
from empryo.genome.extract.facts import CALLABLE_KINDS, Term, Use
from empryo.genome.resolve.modules.base import ancestors as folders_around
from empryo.genome.syntax.nodes import ancestors

_NOT_ON_IMPORT = "<not on import>"
_HOISTED = re.compile(rb"(export\s+)?(default\s+)?(async\s+)?function\b")
_READS_ANNOTATIONS = re.compile(
    rb"\b(pydantic|fastapi|typer|sqlalchemy|sqlmodel|msgspec|beartype|typeguard|strawberry"
    rb"|get_type_hints|singledispatch\w*|emitDecoratorMetadata)\b"
)
_MAY_NOT_RUN = re.compile(
    r"(if|try|for|for_in|while|do|switch|match|with|assert)_statement|lambda|arrow_function"
    r"|(conditional|ternary|generator|function)_expression|boolean_operator|\w+_comprehension"
    r"|\w*field_definition|method_definition|export_clause|(object_)?assignment_pattern"
)
_MAY_LEAVE = re.compile(rb"\b(return|raise|throw)\b")
_RUNS_LATER = re.compile(rb"\b(yield|async)\b|^\s*@(?!staticmethod|classmethod)")
_HAS_DEAD_ZONE = re.compile(
    rb"\s*(export\s+)?(default\s+)?(abstract\s+)?(class|let|enum|const(?!\s+enum))\b|\s*@"
)
_LAZY_ANNOTATIONS = re.compile(rb"""requires-python\s*=\s*["'][>=~ ]+3\.(1[4-9]|[2-9]\d)""")


class Step(NamedTuple):
    """Describes one thing that happens as a module loads, or as one of its functions runs."""

    offset: int
    action: Literal["load", "take", "bind", "use", "call"]
    subject: str
    """A module to load or take from, or one of the file's top-level names."""
    members: tuple[str, ...] = ()
    is_annotation: bool = False


def reads_annotations(file: ImportFile) -> bool:
    """Return whether a library may evaluate the file's annotations, even deferred ones."""
    return bool(_READS_ANNOTATIONS.search(file.source.data))


class ModuleSteps:
    """Holds the steps of one module, by the function that performs them."""

    def __init__(self, file: ImportFile) -> None:
        self.file = file
        self._hoists = adapter_of(file.syntax).declares_variables
        """Whether functions and `import` statements take effect before all other code."""
        bodies = [
            (symbol.header[1], symbol.end, symbol.qualified)
            for symbol in file.facts.symbols
            if symbol.kind in CALLABLE_KINDS or (symbol.kind == "property" and not self._hoists)
        ]
        for node in file.syntax.root.named_children:
            block = node.child_by_field_name("consequence")
            if block and (is_script_block(node.text) or guards_types(node)):
                bodies.append((*block.byte_range, _NOT_ON_IMPORT))
        self.owner_at = Nesting(bodies, "").at

    @cached_property
    def imports(self) -> Mapping[str, list[Step]]:
        """The import steps of each function. Those at the top level are under ""."""
        by_owner: dict[str, list[Step]] = defaultdict(list)
        for entry in self.file.entries:
            start = entry.node.start_byte
            owner = self.owner_at(start)
            if self._runs(entry) and (owner or entry.statement.is_top or not self._hoists):
                by_owner[owner] += self._importing(entry)
        return by_owner

    @cached_property
    def loads(self) -> set[str]:
        return {step.subject for step in self.imports.get("", ()) if step.action == "load"}

    @cached_property
    def loads_in_calls(self) -> set[str]:
        """The modules that are imported by the file's own functions which it calls as it loads."""
        steps = self.steps[""] if self.imports.keys() - {"", _NOT_ON_IMPORT} else ()
        called = (self.imports.get(step.subject, ()) for step in steps if step.action == "call")
        return {step.subject for inner in called for step in inner if step.action == "load"}

    @cached_property
    def steps(self) -> Mapping[str, list[Step]]:
        by_owner = defaultdict(list, {owner: list(steps) for owner, steps in self.imports.items()})
        by_owner[""] += self._bindings()
        for term, uses in self.file.variables.terms.items():
            chain = _chain(term)
            for use in uses if chain and chain[0] in self.file.facts.names else ():
                owner = self.owner_at(use[0])
                if self._is_evaluated(use, owner):
                    is_call = use[2] in ("call", "decorator")
                    is_type = self.file.variables.is_type(use)
                    by_owner[owner].append(
                        Step(use[0], "call" if is_call else "use", chain[0], chain[1:], is_type)
                    )
        return {owner: sorted(steps, key=lambda s: s.offset) for owner, steps in by_owner.items()}

    def is_unconditional(self, step: Step) -> bool:
        """Return whether a step is sure to happen once its module loads or its function runs."""
        file, data = self.file, self.file.source.data
        if file.path.endswith((".pyi", ".d.ts")):
            return False
        if step.offset < 0:
            return True
        if step.is_annotation:
            manifests = (f"{folder}pyproject.toml" for folder in folders_around(file.path))
            if any(
                map(_LAZY_ANNOTATIONS.search, map(file.genome.snapshot.read_if_small, manifests))
            ):
                return False
        functions = file.facts.by_name.get(self.owner_at(step.offset), ())
        function = next((f for f in functions if f.start <= step.offset < f.end), None)
        if function and (
            _RUNS_LATER.search(data[function.start : function.end])
            or _MAY_LEAVE.search(data, function.start, file.source.line_start(step.offset))
        ):
            return False
        for node in ancestors(file.syntax.node_at(step.offset, step.offset + 1)):
            if function and node.start_byte <= function.header[1] and node.end_byte >= function.end:
                break
            operator = node.child_by_field_name("operator")
            if _MAY_NOT_RUN.fullmatch(node.type) or (
                operator and operator.type in ("&&", "||", "??")
            ):
                return False
        return True

    def raises_before(self, name: str) -> bool:
        """Return whether it is an error to read `name` from this module before it is bound."""
        facts, source = self.file.facts, self.file.source
        if not self._hoists:
            return not facts.stars and "__getattr__" not in facts.names
        lines = (source.line_start(symbol.start) for symbol in facts.by_name.get(name, ()))
        return any(_HAS_DEAD_ZONE.match(source.data, start) for start in lines)

    def first_need(self, names: Collection[str]) -> int:
        """Return where the file first uses one of `names` as it loads, directly or in a call."""

        def uses(name: str) -> list[tuple[str, Use]]:
            every = self.file.variables.code_uses(name)
            needing = (use for use in every if name in names or use[2] in ("call", "decorator"))
            return [(self.owner_at(use[0]).partition(".")[0], use) for use in needing]

        callers = reachable(names, lambda name: (owner for owner, _ in uses(name) if owner))
        at_top = (use for name in callers for owner, use in uses(name) if not owner)
        offsets = (use[0] for use in at_top if self._is_evaluated(use, ""))
        return min(offsets, default=len(self.file.source.data))

    def _runs(self, entry: Entry) -> bool:
        item, file = entry.item, self.file
        if item.typed or not item.module:
            return False
        if not file.bound(item) or self._keeps_imports:
            return b"await import" not in (entry.statement.node.text or b"")
        # The compiler drops an import that only types use.
        return not all(map(file.variables.is_type, file.variables.names.get(file.bound(item), ())))

    @cached_property
    def _keeps_imports(self) -> bool:
        file = self.file
        if not file.table.needs_types:
            return True
        return file.setting("tsconfig.json tsconfig.base.json", b"verbatimModuleSyntax") == b"true"

    def _importing(self, entry: Entry) -> Iterator[Step]:
        item, file = entry.item, self.file
        is_eager = not self._hoists or entry.statement.form == "require"
        at = entry.node.start_byte if is_eager else -2
        if module := file.locate(item.module):
            yield Step(at, "load", module)
            child = item.name and file.genome.modules(file.path).child(module, item.name)
            if child:
                yield Step(at, "load", child)
            elif is_eager and (item.name or self._hoists):
                yield Step(at, "take", module, (item.name,))
        if not self.owner_at(entry.node.start_byte):
            yield Step(at, "bind", file.bound(item))

    def _bindings(self) -> Iterator[Step]:
        file, facts = self.file, self.file.facts
        imported = {file.bound(entry.item) for entry in file.entries if not entry.item.typed}
        top_level = (symbol.qualified for symbol in facts.symbols if not symbol.parent)
        for name in {*facts.names, *top_level}:
            symbols = facts.by_name.get(name, ())
            if not symbols and name not in imported:
                yield Step(-3, "bind", name)
            for symbol in symbols:
                is_hoisted = self._hoists and _HOISTED.match(file.source.data, symbol.header[0])
                # In JavaScript, a class can name itself in its static members.
                is_early = self._hoists and symbol.kind in ("class", "enum")
                ready = symbol.start if is_early else symbol.end
                yield Step(-3 if is_hoisted else ready, "bind", name)

    def _is_evaluated(self, use: Use, owner: str) -> bool:
        file, variables = self.file, self.file.variables
        if use[2] == "import" or (not owner and variables.function_around(use)):
            return False
        if not variables.is_type(use):
            return True
        if self._hoists or owner or file.defers_annotations:
            return False
        node = variables.node(use)
        aliases = (
            n for n in ancestors(node) if n.type in ("type_alias_statement", "type_parameter")
        )
        is_lazy = any(alias.parent and alias.parent.type != "generic_type" for alias in aliases)
        return node.type == "identifier" and not is_lazy


def packages_around(file: ImportFile) -> list[str]:
    """Return the `__init__` files that Python runs before a module, the outermost first."""
    if not isinstance(file, PythonImports):
        return []
    inits = (f"{folder}__init__.py" for folder in folders_around(file.path) if folder)
    return [init for init in inits if init != file.path and file.genome.facts(init)][::-1]


def _chain(term: Term) -> tuple[str, ...]:
    """Return `("a", "b")` for `a.b`, and nothing for a term that is not a dotted name."""
    if term[0] == "name":
        return (term[1],)
    inner = _chain(term[1]) if term[0] == "member" else ()
    return (*inner, term[2]) if inner else ()
