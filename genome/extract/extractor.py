"""Turn the matches of a file's queries into `Facts`."""

import marshal
import threading
from collections import Counter, defaultdict
from contextlib import closing
from functools import cached_property
from itertools import takewhile

from tree_sitter import Node

from empryo.genome.base.intervals import Nesting
from empryo.genome.base.source import Source
from empryo.genome.extract.bindings import Names, read_uses
from empryo.genome.extract.definitions import Definition
from empryo.genome.extract.facts import (
    COMPUTED,
    UNKNOWN,
    Extension,
    Facts,
    Symbol,
    Term,
    as_symbol,
    roots_in,
)
from empryo.genome.extract.script_terms import ScriptTerms
from empryo.genome.extract.script_uses import bind_augmented_names, read_further_uses
from empryo.genome.extract.terms import Scope
from empryo.genome.syntax.cache import is_cached, parse
from empryo.genome.syntax.tree import ParsedFile, per_file


class Extractor:
    """Extracts one file's definitions and facts. `extractor_of` gives a shared one."""

    def __init__(self, syntax: ParsedFile) -> None:
        self.syntax = syntax
        self._names = Names(syntax)
        self._terms = self._names.terms
        self._facts: Facts | None = None
        self._lock = threading.Lock()
        self._bases: dict[Scope | None, list[Term]] = defaultdict(list)

    @cached_property
    def definitions(self) -> list[Definition]:
        """The definitions that are symbols, in source order."""
        definitions = [d for d in self._names.definitions if d.qualified and d.kind != "extension"]
        return sorted(definitions, key=_position)

    @property
    def every_definition(self) -> list[Definition]:
        """All definitions, including local ones and extensions."""
        return self._names.definitions

    def facts(self) -> Facts:
        # Extraction fills in the scopes as it goes, so it must run only once.
        with self._lock:
            self._facts = self._facts or self._extract()
            return self._facts

    def close(self) -> None:
        """Free the file's tree and matches now. The extractor cannot be used afterwards."""
        self._names.close()

    def _extract(self) -> Facts:
        syntax, names = self.syntax, self._names
        names.bind_all()
        script = self._terms if isinstance(self._terms, ScriptTerms) else None
        if script:
            bind_augmented_names(names)
        for match in syntax.matches("context.inherit"):
            node = match["context.inherit"][0]
            if syntax.text(node) == syntax.family.root_class:
                continue
            self._bases[self._names.scopes.at(node.start_byte)].append(self._terms.typed(node))
        for match in syntax.matches("return"):
            node = match["return"][0]
            # A returned lambda opens a scope at the same offset, so look from just before it.
            self._names.scopes.at(node.start_byte - 1).nearest("function").returns.append(node)
        symbols = self._symbols(typed=True)
        bindings = names.scopes.top.bindings
        top = {name: names.terms.bound(binding) for name, binding in bindings.items()}
        exports = self._exports(top)
        if script:
            if (
                default := script.component.exported(exports.get("default", UNKNOWN))
            ) is not UNKNOWN:
                exports["default"] = default
            read_further_uses(names, script)
        read_uses(names)
        names.specifiers |= script.modules if script else set()
        rules = names.rules
        names.code.extract = facts_of
        rules.run()
        for qualified, mark in names.fixtures.marks():
            rules.marks[qualified] += (mark,)
        public = tuple(syntax.text(node) if node else COMPUTED for node in names.public)
        packages = sorted(syntax.matches("package"), key=lambda m: m["package"][0].start_byte)
        packages[1:] = takewhile(lambda match: "chained" in match, packages[1:])
        return Facts(
            symbols=symbols,
            package=".".join(syntax.specifier(match["package"][0]) for match in packages),
            names=top,
            exports=exports,
            stars=tuple(names.stars),
            public=public or None,
            extends=self._extensions(),
            marks=dict(rules.marks),
            declares=names.code.declared(),
            roots=roots_in((*names.uses, *(s.value for s in symbols))),
            imports=tuple(sorted(names.specifiers)),
            hints=self._hints(public),
            partial=syntax.root.has_error,
            packed_uses=marshal.dumps((dict(names.uses), syntax.source.line_starts)),
        )

    def _hints(self, public: tuple[str, ...]) -> tuple[str, ...]:
        syntax = self.syntax
        named = (match for match in syntax.matches("import") if "name" in match)
        pairs = [(syntax.specifier(m["module"][0]), syntax.text(m["name"][0])) for m in named]
        listed = [(".", name) for name in public if name != COMPUTED]
        imported = None if syntax.root.has_error else pairs + listed
        return tuple(sorted(set(syntax.family.hints(syntax.source.data, imported))))

    def outline(self) -> tuple[Symbol, ...]:
        """Return the symbols without their types and bases, which are slow to work out."""
        return self._symbols(typed=False)

    def _symbols(self, *, typed: bool) -> tuple[Symbol, ...]:
        path, line_of = self.syntax.source.path, self.syntax.source.line_of
        totals = Counter([definition.qualified for definition in self.definitions])
        seen: Counter[str] = Counter()
        family, symbols = self.syntax.family, []
        for definition in self.definitions:
            qualified, inner, shown, ordinal = definition.qualified, definition.inner, definition, 0
            if totals[qualified] > 1:
                ordinal = seen[qualified] = seen[qualified] + 1
            names: tuple[int, ...] = (definition.name.start_byte,)
            if definition.overloads:
                names = (*[overload.name.start_byte for overload in definition.overloads], *names)
                shown = definition.overloads[0] if family.clauses else definition
            fields = (
                path,
                qualified,
                definition.text,
                definition.kind,
                line_of(names[0]),
                line_of(definition.end - 1),
                definition.start,
                definition.end,
                names,
                ordinal,
                definition.implicit,
                self._header(shown),
                self._held(definition) if typed else UNKNOWN,
                self._takes(inner) if typed and inner and family.typed_callbacks else UNKNOWN,
                tuple(self._bases[inner]) if typed and inner in self._bases else (),
            )
            symbols.append(as_symbol(fields))
        return tuple(symbols)

    def _header(self, definition: Definition) -> tuple[int, int]:
        body, name = definition.body, definition.name
        start = definition.statement.start_byte
        for part in definition.match.get("extent", ()):
            start = min(start, part.start_byte)
        for decorator in definition.decorators:
            start = (
                max(start, decorator.end_byte) if decorator.end_byte <= name.start_byte else start
            )
        if body and body.start_byte >= name.end_byte:
            return start, body.start_byte
        return start, min(definition.end, self.syntax.source.line_end(name.start_byte))

    def _held(self, definition: Definition) -> Term:
        inner = definition.inner
        if inner is None or inner.kind != "function":
            return self._terms.origins(definition.origins)
        if inner.type:
            return self._terms.typed(inner.type)
        if inner.returns:
            return self._terms.origins([("value", node) for node in inner.returns])
        return self._terms.origins([("value", inner.body)] if inner.body else [])

    def _takes(self, scope: Scope) -> Term:
        if scope.kind == "function":
            return self._terms.takes(scope)
        return self._terms.either(map(self._terms.typed, self._signatures.get(scope, [])[:8]))

    @cached_property
    def _signatures(self) -> dict[Scope | None, list[Node]]:
        """The call signatures of each interface."""
        by_scope = defaultdict(list)
        for node in (match["signature"][0] for match in self.syntax.matches("signature")):
            by_scope[self._names.scopes.at(node.start_byte).parent].append(node)
        return by_scope

    def _extensions(self) -> dict[str, Extension]:
        extensions: dict[str, Extension] = {}
        if isinstance(self._terms, ScriptTerms):
            extensions |= {
                selector: (term, ()) for selector, term in self._terms.component.selectors()
            }
        for defn in self._names.definitions:
            if defn.qualified and (
                defn.kind == "extension" or "container" in defn.match or "open" in defn.match
            ):
                node = defn.name if defn.kind == "extension" else defn.container
                qualified = defn.qualified.removesuffix(f".{defn.text}" * bool(defn.container))
                term, bases = extensions.get(
                    qualified, (self._terms.value(node) if node else UNKNOWN, ())
                )
                own = self._bases.get(defn.inner, ()) if defn.kind == "extension" else ()
                extensions[qualified] = (term, (*bases, *own))
        return extensions

    def _exports(self, top: dict[str, Term]) -> dict[str, Term]:
        syntax, names = self.syntax, self._names
        if syntax.family.exports_everything:
            hidden = {defn.qualified for defn in names.definitions if "hidden" in defn.match}
            exports = {name: term for name, term in top.items() if name not in hidden}
        else:
            exports = {}
        for match in syntax.matches("export"):
            if "value" in match:
                exports["default"] = ("alias", self._terms.value(match["value"][0]))
                continue
            name = syntax.text(match["name"][0]) if "name" in match else None
            term: Term = ("name", name)
            if "module" in match:
                term = names.module(match["module"][0])
                term = ("member", term, name) if name else term
            exported, exports[exported] = names.passed_on(term, match)
        spans = (match["exported"][0].byte_range for match in syntax.matches("exported"))
        is_exported = Nesting(((*span, True) for span in spans), False).at
        for definition in names.definitions if syntax.matches("exported") else ():
            if definition.scope.owner == "" and is_exported(definition.name.start_byte):
                exports[definition.qualified] = ("symbol", definition.qualified)
        return exports


def _position(definition: Definition) -> int:
    start, inner = definition.name.start_byte, definition.inner
    return inner.body_start if inner and inner.body and inner.body_start < start else start


@per_file
def extractor_of(syntax: ParsedFile) -> Extractor:
    return Extractor(syntax)


def facts_of(source: Source) -> Facts | None:
    """Return a file's facts for the index, or `None` if it is nested too deeply.

    It reuses a cached parse but adds none, so indexing a project holds one tree at a time.
    """
    is_shared = is_cached(source)
    syntax = parse(source, keep=is_shared)
    if syntax.is_too_deep():
        return None
    if is_shared:
        return extractor_of(syntax).facts()
    with closing(Extractor(syntax)) as extractor:
        return extractor.facts()
