"""Find what stands in the way of deleting a definition: its sure uses, and the possible ones."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from empryo.genome.analysis.variables import word_pattern
from empryo.genome.edit.imports.edit import has_import_model, open_imports
from empryo.genome.edit.imports.exports import commonjs_exports, public_lists
from empryo.genome.edit.imports.load_effects import MAKES_A_VALUE
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.move.conventions import Conventions
from empryo.genome.edit.move.preconditions import MovedDefinitions
from empryo.genome.edit.move.published import PublicApi
from empryo.genome.edit.move.references import dynamic_imports
from empryo.genome.edit.rename.places import Place, Usage
from empryo.genome.extract.facts import Symbol, Use
from empryo.genome.index.genome import Genome
from empryo.genome.languages.profile import words
from empryo.genome.query.by_name import outside_uses
from empryo.genome.syntax.nodes import code_in

_UNSURE_ROLES = ("test", "pattern")
"""A test may go on purpose, and a name that is built at run time may never be this one."""
_VALUE_KINDS = ("variable", "constant", "field")
_OPERATOR = re.compile(rb"=|\+\+|--|\bdelete\b")
_CHANGES = words(
    "assignment_expression augmented_assignment_expression update_expression named_expression"
)
_DOCTEST = re.compile(rb"\s*(>>>|\.\.\.) ")
_LOADS_FOR_DOCS = re.compile(rb"\s*(\.\. auto|:::|:members:)")


class Surroundings:
    """Holds what the deletions in one genome have in common."""

    def __init__(self, genome: Genome) -> None:
        self.genome = genome
        self.resolver = ImportResolver(genome)
        self.api = PublicApi(self.resolver)
        self.conventions = Conventions(self.resolver)
        self.file = cache(lambda path: open_imports(genome, path))


class Obstacles:
    """Sorts the uses of one definition by how sure they are."""

    def __init__(self, around: Surroundings, symbol: Symbol, usage: Usage) -> None:
        self._around, self._genome = around, around.genome
        self._symbol, self._usage = symbol, usage
        self.moved = MovedDefinitions(around.file(symbol.path), self._genome.named(*symbol[:2]))

    @cached_property
    def stubs(self) -> list[str]:
        """The files that declare the same definition, and lose it too."""
        stem, name = self._symbol.path.partition(".")[0], self._symbol.qualified
        twins = (path for path, other in self._usage.group if other == name)
        return [p for p in twins if p != self._symbol.path and p.partition(".")[0] == stem]

    def reasons(self) -> Iterator[str]:
        """Yield the reasons why the definition surely matters, although no code names it."""
        genome, moved, symbol = self._genome, self.moved, self._symbol
        for registration in moved.registrations(self._around.resolver):
            if not registration.is_fixture:
                yield f"is registered by {registration.by}"
        for callee in _calls_when_loaded(moved):
            if not MAKES_A_VALUE.search(callee):
                yield f"calls {callee} when its file is loaded, which may have an effect"
        if _changes_when_loaded(moved):
            yield "changes another value when its file is loaded"
        for editor in moved.editors:
            later = (defn for defn in editor.siblings if defn.start >= editor.definition.end)
            following = next(later, None) if editor.container().type == "enum_body" else None
            if following and following.node.type != "enum_assignment":
                yield f"gives {following.text} its number"
        if symbol.kind == "constructor" or re.fullmatch(r"__\w+__|__unittest", symbol.name):
            yield "is used by the language itself"
        for path, qualified in genome.overrides(symbol.path, symbol.qualified):
            yield f"overrides {path}::{qualified}, and runs in its place"
        if re.search(rb"\bsuper(\(.*\))?\.%s" % word_pattern(symbol.name), moved.code):
            yield "overrides a member of its base, and runs in its place"
        for use in outside_uses(genome, symbol):
            if use.role not in _UNSURE_ROLES:
                yield f"is used from outside the code: {use.why}"

    def users(self) -> Iterator[str]:
        """Yield the places that surely use it, as `path:line`."""
        symbol, moved, resolver = self._symbol, self.moved, self._around.resolver
        for place in filter(self._is_elsewhere, self._usage.sure):
            is_example = place.kind == "doc" and _DOCTEST.match(self._line(place))
            if is_example or place.kind not in ("doc", "label"):
                yield f"{place.path}:{place.line}"
        for path, qualified in sorted(self._usage.group - {symbol[:2]}):
            if path not in self.stubs:
                yield f"{path}:{self._genome.named(path, qualified)[0].line}"
        for name in moved.names:
            quoted = (use for use in moved.uses_left(name) if use[2] == "type")
            yield from (moved.origin.syntax.where(use[0]) for use in quoted)
        is_exported = moved.offered and not moved.origin.exports_everything
        for file in map(self._around.file, resolver.importers(symbol.path) if is_exported else ()):
            for specifier, named, _ in dynamic_imports(file, moved.origin):
                if not named.isdisjoint(moved.offered):
                    yield file.syntax.where(specifier.start)

    def doubts(self) -> Iterator[Place]:
        """Yield the places that may use it, and its definition if outside code may."""
        symbol, usage = self._symbol, self._usage
        yield from usage.outside
        own = Place.of(self.moved.origin.source, symbol.name_starts[0], symbol.name)
        if publisher := self._around.api.publisher(symbol):
            yield own._replace(
                reason=f"{publisher} publishes {symbol.qualified} to other projects."
            )
        yield from (own._replace(reason=why) for why in self._around.conventions.reasons(symbol))
        yield from filter(self._is_elsewhere, usage.possible)
        for place in filter(self._is_elsewhere, usage.sure):
            if place.kind == "label":
                yield place._replace(reason=f"This names {symbol.qualified}, and may not need it.")
            elif place.kind == "doc" and _LOADS_FOR_DOCS.match(self._line(place)):
                yield place._replace(reason=f"The documentation is built from {symbol.qualified}.")

    def _line(self, place: Place) -> bytes:
        return self._genome.snapshot.source(place.path).line(place.line)

    def _is_elsewhere(self, place: Place) -> bool:
        """Return whether a place would outlive the definition, unlike its imports and exports."""
        is_own = place.path == self._symbol.path and self.moved.holds(place.start)
        if is_own or place.kind == "import" or place.path in self.stubs:
            return False
        return not is_listing(self._around, place.path, place.start)


def is_listing(around: Surroundings, path: str, start: int) -> bool:
    """Return whether a name only imports or exports its definition."""
    if not (has_import_model(path) and around.genome.facts(path)):
        return False
    file = around.file(path)
    node = file.syntax.node_at(start, start + 1)
    return bool(
        (node.parent and node.parent.type == "export_statement")
        or any(node in (right, *code_in(right)) for _, _, right in commonjs_exports(file))
        or any(entry.node.start_byte == start for entry in file.entries)
        or any(names.start <= start < names.end for names in public_lists(file))
    )


def _changes_when_loaded(moved: MovedDefinitions) -> bool:
    """Return whether the value of a variable or a field assigns, counts up or deletes."""
    origin = moved.origin
    values = (symbol for symbol in moved.symbols if symbol.kind in _VALUE_KINDS)
    operators = (
        origin.syntax.node_at(*match.span())
        for symbol in values
        for match in _OPERATOR.finditer(origin.source.data, symbol.name_starts[0], symbol.end)
    )
    return any(
        operator.parent
        and (operator.parent.type in _CHANGES or operator.type == "delete")
        and not origin.variables.function_around((*operator.byte_range, "call"))
        for operator in operators
    )


def _calls_when_loaded(moved: MovedDefinitions) -> Iterator[str]:
    """Yield the functions that the value of a variable or a field calls."""
    origin = moved.origin
    for symbol in moved.symbols:
        is_value = symbol.kind in _VALUE_KINDS
        start, data = symbol.name_starts[0], origin.source.data
        for match in re.compile(rb"\(").finditer(data, start, symbol.end) if is_value else ():
            bracket = origin.syntax.node_at(*match.span())
            call = bracket.parent.parent if bracket.parent else None
            use: Use = (*bracket.byte_range, "call")
            is_call = call and call.type in ("call", "call_expression")
            if call and is_call and not origin.variables.function_around(use):
                yield origin.syntax.text(call.children[0])
