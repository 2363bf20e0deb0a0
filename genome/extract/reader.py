"""Turn the matches of a file's queries into `Facts`."""

import marshal
from collections import Counter, defaultdict
from functools import cached_property
from typing import cast

from tree_sitter import Node

from empryo.genome.extract.definitions import (
    Definition,
    decorator_name,
    find_definitions,
    origins_of,
)
from empryo.genome.extract.scopes import Scope, Scopes
from empryo.genome.extract.terms import DOTTED_NAME, Terms
from empryo.genome.facts import UNKNOWN, Facts, Symbol, Term, Use, UseKind
from empryo.genome.languages import is_test
from empryo.genome.nesting import Nesting
from empryo.genome.source import decode, encode
from empryo.genome.syntax import Match, Syntax, slot

_SIGNATURE_LIMIT = 200


class Reader:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._text = syntax.text
        self._scopes = Scopes(syntax)
        self._terms = Terms(syntax, self._scopes)
        self._uses: dict[Term, list[Use]] = defaultdict(list)
        self._claimed: set[int] = set()
        """Offsets of names that are accounted for, and so are not plain uses."""
        self._context = Nesting(
            ((*node.byte_range, kind) for kind, node, _ in syntax.variants("context")), "value"
        )
        self._called = {match["callee"][0].end_byte for match in syntax.matches("call")}
        self._typenames = {match["typename"][0].start_byte for match in syntax.matches("typename")}
        for match in syntax.matches("import"):
            self._bind_import(match)
        self._definitions = find_definitions(syntax, self._scopes, self._claimed)

    @property
    def definitions(self) -> list[Definition]:
        """Those that are symbols, in source order."""
        symbols = (definition for definition in self._definitions if definition.qualified)
        return sorted(symbols, key=lambda definition: definition.name.start_byte)

    def facts(self) -> Facts:
        syntax = self._syntax
        self._bind_definitions()
        self._bind_locals()
        self._bind_parts()
        symbols = self._symbols()
        top = self._scopes.top.bindings
        names = {name: self._terms.bound(binding) for name, binding in top.items()}
        exports = names if syntax.family.exports_everything else self._exports()
        public = [match["public"][0] for match in syntax.matches("public")]
        for node in public:
            self._use(("name", self._text(node)), node, "import")
        self._read_uses()
        roles = ("import", "export", "star", "load")
        modules = [slot(match, "module") for role in roles for match in syntax.matches(role)]
        named = (match for match in syntax.matches("import") if "name" in match)
        pairs = [(self._module(m["module"][0]), self._text(m["name"][0])) for m in named]
        pairs += [(".", self._text(node)) for node in public]
        imported = None if syntax.root.has_error else pairs
        return Facts(
            symbols=symbols,
            names=names,
            exports=exports,
            stars=tuple(self._module(match["module"][0]) for match in syntax.matches("star")),
            public=tuple(map(self._text, public)) or None,
            imports=tuple(
                sorted({self._module(node) for node in modules if node} | self._packages())
            ),
            hints=tuple(sorted(set(syntax.family.hints(syntax.source.data, imported)))),
            packed_uses=marshal.dumps((dict(self._uses), syntax.source.line_starts)),
        )

    def _module(self, node: Node) -> str:
        return self._text(node).strip()

    def _packages(self) -> set[str]:
        """`import a.b` binds `a`, so that is an import too."""
        return {
            self._text(m["package"][0]) for m in self._syntax.matches("import") if "package" in m
        }

    def _use(self, term: Term, node: Node, kind: UseKind | None = None) -> None:
        start, end = node.byte_range
        if kind is None:
            kind = "call" if end in self._called else cast(UseKind, self._context.at(start))
            if kind == "value" and start in self._typenames:
                kind = "type"
        self._claimed.add(start)
        self._uses[term].append((start, end, kind))

    def _passed_on(self, term: Term, match: Match) -> tuple[Node, Term]:
        """The name under which an import or export passes `term` on, and what it then means."""
        name, alias = slot(match, "name"), slot(match, "alias")
        if name:
            self._use(term, name, "import")
        if alias is None:
            return match["name"][0], term
        if name and self._text(name) == self._text(alias):
            self._use(term, alias, "import")
            return alias, term
        self._claimed.add(alias.start_byte)
        return alias, ("alias", term)

    def _bind_import(self, match: Match) -> None:
        package = slot(match, "package")
        term: Term = ("module", self._module(package or match["module"][0]))
        if "default" in match:
            term = ("member", term, "default")
            self._use(("alias", term), match["default"][0], "import")
        elif "name" in match:
            term = ("member", term, self._text(match["name"][0]))
        if package:
            local = package
        elif "name" in match or "alias" in match:
            local, term = self._passed_on(term, match)
        else:
            return
        scope = self._scopes.at(local.start_byte)
        if self._text(local) in scope.outer_names:
            scope = self._scopes.top
        binding = scope.bind(self._text(local))
        binding.origins.append(("term", term))
        binding.is_reference = True

    def _bind_definitions(self) -> None:
        for definition in self._definitions:
            scope, name = definition.scope, self._text(definition.name)
            self._claimed.update(d.name.start_byte for d in (*definition.overloads, definition))
            if definition.implicit:
                if "receiver" in definition.match:
                    continue
                scope = self._scopes.at(definition.name.start_byte)
            elif scope.kind == "object" or (
                scope.kind == "class" and not self._syntax.family.bare_members
            ):
                continue
            visible_from = definition.node.end_byte if scope.kind == "class" else self._start(scope)
            binding = scope.bind(name, visible_from)
            if definition.qualified:
                binding.origins.append(("term", ("symbol", definition.qualified)))
                binding.is_reference = True
            elif definition.kind in ("variable", "type"):
                binding.origins += definition.origins

    def _start(self, scope: Scope) -> int:
        """Python reads a function's defaults and annotations in the scope around it."""
        hides_header = self._syntax.family.bare_members and scope.kind == "function"
        return scope.body_start if hides_header else 0

    def _bind_locals(self) -> None:
        for role in ("parameter", "local"):
            for match in self._syntax.matches(role):
                node = match[role][0]
                name, scope = self._text(node), self._scopes.at(node.start_byte)
                if "hoisted" in match:
                    scope = scope.nearest("function", "class")
                if node.start_byte in self._claimed or name in scope.outer_names:
                    continue
                visible_from = 0 if "header" in match else self._start(scope)
                if scope.kind == "class" and "header" not in match:
                    visible_from = node.end_byte
                binding = scope.bind(name, visible_from)
                if binding.is_reference and role == "local":
                    continue  # It assigns to a symbol again, which is a use of that symbol.
                self._claimed.add(node.start_byte)
                binding.origins += origins_of(match)
                if role == "parameter":
                    self._bind_implied(scope, node, name, typed="type" in match)

    def _bind_implied(self, scope: Scope, node: Node, name: str, *, typed: bool) -> None:
        """Parameters that the caller's code never spells: `self`, and a test's fixtures."""
        binding = scope.bindings[name]
        if name in self._syntax.family.selves:
            in_method = scope.parent and scope.parent.kind == "class"
            if in_method and (term := self._terms.enclosing_class(name, node.start_byte)):
                binding.origins.append(("term", term))
        elif scope in self._fixture_takers:
            self._use(("fixture", name), node, "value")
            if not typed:
                binding.origins.append(("term", ("fixture", name)))
                binding.is_reference = True

    @cached_property
    def _fixture_takers(self) -> set[Scope | None]:
        """The scopes of tests and fixtures, whose parameters the test runner fills by name."""
        path = self._syntax.source.path
        if not (
            self._syntax.family.fixture_file
            and (is_test(path) or path.endswith(self._syntax.family.fixture_file))
        ):
            return set()
        return {
            definition.inner
            for definition in self._definitions
            if self._text(definition.name).startswith("test")
            or any(
                decorator_name(self._syntax, each) == "fixture" for each in definition.decorators
            )
        }

    def _bind_parts(self) -> None:
        """`const { a } = b` uses the member `a`, and gives a local its value."""
        parts = [m for m in self._syntax.matches("destructure") if not self._is_import(m)]
        terms = [
            self._terms.member(self._terms.value(m["receiver"][0]), self._text(m["name"][0]))
            for m in parts
        ]
        for match, term in zip(parts, terms, strict=True):
            self._use(term, match["name"][0], "value")
            alias = match["alias"][0]
            binding = self._scopes.lookup(self._text(alias), alias.start_byte)
            if binding and not binding.is_reference:
                binding.origins.append(("term", ("alias", term)))

    def _is_import(self, match: Match) -> bool:
        return self._text(match["receiver"][0]).startswith("require(")

    def _symbols(self) -> tuple[Symbol, ...]:
        source = self._syntax.source
        bases: dict[Scope, list[Term]] = defaultdict(list)
        for match in self._syntax.matches("context.inherit"):
            node = match["context.inherit"][0]
            bases[self._scopes.at(node.start_byte)].append(self._terms.typed(node))
        for match in self._syntax.matches("return"):
            node = match["return"][0]
            # A returned lambda opens a scope at the same offset, so look from just before it.
            self._scopes.at(node.start_byte - 1).nearest("function").returns.append(node)
        definitions = self.definitions
        totals = Counter(definition.qualified for definition in definitions)
        seen: Counter[str] = Counter()
        symbols = []
        for definition in definitions:
            seen[definition.qualified] += 1
            names = tuple(each.name.start_byte for each in (*definition.overloads, definition))
            symbols.append(
                Symbol(
                    path=source.path,
                    qualified=definition.qualified,
                    kind=definition.kind,
                    line=source.line_of(names[0]),
                    end_line=source.line_of(definition.end - 1),
                    start=definition.start,
                    end=definition.end,
                    name_starts=names,
                    ordinal=seen[definition.qualified] if totals[definition.qualified] > 1 else 0,
                    implicit=definition.implicit,
                    signature=self._signature(definition),
                    value=self._held(definition),
                    bases=tuple(bases.get(definition.inner, ())) if definition.inner else (),
                )
            )
        return tuple(symbols)

    def _signature(self, definition: Definition) -> str:
        source, body = self._syntax.source, definition.body
        start = max([definition.statement.start_byte, *(d.end_byte for d in definition.decorators)])
        end = (
            body.start_byte
            if body
            else min(definition.end, source.line_end(definition.name.start_byte))
        )
        text = decode(source.data[start : min(end, start + 4 * _SIGNATURE_LIMIT)])
        code = (line for line in text.splitlines() if not line.lstrip().startswith(("#", "//")))
        words = " ".join(" ".join(code if body else [text]).split())
        return words.replace("( ", "(").replace(", )", ")").replace(" )", ")")[:_SIGNATURE_LIMIT]

    def _held(self, definition: Definition) -> Term:
        inner = definition.inner
        if inner is None or inner.kind != "function":
            return self._terms.origins(definition.origins)
        if inner.type:
            return self._terms.typed(inner.type)
        is_expression = inner.body and inner.body.type not in ("block", "statement_block")
        results = [inner.body] if inner.body and is_expression else inner.returns
        return self._terms.origins([("value", node) for node in results])

    def _exports(self) -> dict[str, Term]:
        spans = Nesting(
            ((*m["exported"][0].byte_range, True) for m in self._syntax.matches("exported")), False
        )
        exports: dict[str, Term] = {}
        for match in self._syntax.matches("export"):
            if "value" in match:
                exports["default"] = ("alias", self._terms.value(match["value"][0]))
                continue
            name = self._text(match["name"][0]) if "name" in match else None
            term: Term = ("name", name)
            if "module" in match:
                term = ("module", self._module(match["module"][0]))
                term = ("member", term, name) if name else term
            exported, exports[self._text(exported)] = self._passed_on(term, match)
        for definition in self._definitions:
            if definition.scope is self._scopes.top and spans.at(definition.name.start_byte):
                exports[definition.qualified] = ("symbol", definition.qualified)
        return exports

    def _read_uses(self) -> None:
        syntax, terms, claimed = self._syntax, self._terms, self._claimed
        claimed.update(match["label"][0].start_byte for match in syntax.matches("label"))
        for match in syntax.matches("member"):
            node = match["name"][0]
            if node.start_byte not in claimed:
                self._use(terms.value(match["member"][0]), node)
        for match in syntax.matches("keyword"):
            node, callee = match["keyword"][0], terms.value(match["callee"][0])
            claimed.add(node.start_byte)
            if callee is not UNKNOWN:
                self._use(("keyword", callee, self._text(node)), node, "value")
        data = syntax.source.data
        for match in syntax.matches("use"):
            node = match["use"][0]
            start, end = node.byte_range
            if start not in claimed:
                term, is_reference = terms.name(decode(data[start:end]), start)
                # `cls()` and `super()` run a constructor without naming it.
                is_reference |= end in self._called and term[0] in ("alias", "super")
                if is_reference and self._context.at(start) != "import":
                    self._use(term, node)
        self._read_quoted_types()

    def _read_quoted_types(self) -> None:
        quoted = [
            match
            for match in self._syntax.matches("quoted")
            if self._context.at(match["whole"][0].start_byte) in ("type", "inherit")
        ]
        plain = self._terms.data_arguments() if quoted else set()
        for match in quoted:
            if match["whole"][0].byte_range in plain:
                continue
            content = match["quoted"][0]
            text = self._text(content)
            for dotted in DOTTED_NAME.finditer(text):
                start = content.start_byte + len(encode(text[: dotted.start()]))
                term = None
                for part in dotted.group().split("."):
                    term = (
                        self._terms.member(term, part) if term else self._terms.name(part, start)[0]
                    )
                    end = start + len(encode(part))
                    self._uses[term].append((start, end, "type"))
                    start = end + 1
