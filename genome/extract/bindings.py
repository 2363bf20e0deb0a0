"""Bind every name that a file imports, defines or declares, and collect the uses of names."""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property, partial
from typing import Any, Self

from tree_sitter import Node

from empryo.genome.base.intervals import Nesting
from empryo.genome.base.source import encode
from empryo.genome.extract.definitions import find_definitions, origins_of
from empryo.genome.extract.facts import UNKNOWN, Term, Use, UseKind, member_of
from empryo.genome.extract.fixtures import Fixtures
from empryo.genome.extract.python_flow import public_names, unpacked
from empryo.genome.extract.rules.code import Code
from empryo.genome.extract.rules.interpreter import Interpreter
from empryo.genome.extract.script_terms import ScriptTerms
from empryo.genome.extract.terms import DOTTED_NAME, Scope, Scopes, Terms
from empryo.genome.languages.profile import Import
from empryo.genome.syntax.tree import Match, ParsedFile, slot


class Names:
    """Binds the names of one file to its scopes, and collects their uses."""

    def __init__(self, syntax: ParsedFile) -> None:
        self.syntax = syntax
        self.scopes = Scopes(syntax)
        self.terms = (ScriptTerms if syntax.family.name == "typescript" else Terms)(
            syntax, self.scopes
        )
        self.uses: dict[Term, list[Use]] = defaultdict(list)
        self.claimed: set[int] = set()
        """The offsets of names that are accounted for, and so are not plain uses."""
        self.specifiers: set[str] = set()
        self.stars: list[Term] = []
        contexts = [(n.start_byte, n.end_byte, kind) for kind, n, _ in syntax.variants("context")]
        self.context: Nesting[Any] = Nesting(contexts, "value")
        self.called = {match["callee"][0].end_byte for match in syntax.matches("call")}
        self._text = syntax.text
        for match in syntax.matches("import"):
            self._bind_import(match)
        for match in syntax.matches("import.custom"):
            for imported in syntax.family.read_import(match["import.custom"][0]):
                self._bind_custom(imported, match["import.custom"][0])
        self.definitions = find_definitions(syntax, self.scopes, self.claimed)
        if isinstance(self.terms, ScriptTerms):
            self.definitions += self.terms.component.fields

    def bind_all(self) -> Self:
        """Bind the remaining names, which finding the definitions does not need."""
        self.terms.result = self.rules.result
        self._bind_definitions()
        self._bind_locals()
        self._bind_parts()
        if isinstance(self.terms, ScriptTerms):
            self.terms.bind_patterns(self.definitions)
        self.rules.bind()
        for match in self.syntax.matches("star"):
            source = slot(match, "value")
            self.stars.append(
                self.terms.value(source) if source else self.module(match["module"][0])
            )
        for match in self.syntax.matches("load"):
            self.module(match["module"][0])
        return self

    def close(self) -> None:
        """Cut the cycles between the parts, which would keep all of the file's matches alive.

        Leaving those to the garbage collector would make an index a quarter slower.
        """
        for part in (self.code, self.terms, self):
            vars(part).clear()

    @cached_property
    def code(self) -> Code:
        return Code(self.syntax, self.scopes, self.terms, self.definitions, self.uses)

    @cached_property
    def fixtures(self) -> Fixtures:
        return Fixtures(self.code)

    @cached_property
    def public(self) -> list[Node | None]:
        """The names in the file's list of exports, with `None` for those that are computed."""
        return list(public_names(self.syntax))

    @cached_property
    def rules(self) -> Interpreter:
        stars = (match["module"][0] for match in self.syntax.matches("star") if "module" in match)
        return Interpreter(self.code, {*self.specifiers, *map(self.syntax.specifier, stars)})

    def module(self, node: Node) -> Term:
        specifier = self.syntax.specifier(node)
        self.specifiers.add(specifier)
        return ("module", specifier)

    def use(self, term: Term, node: Node, kind: UseKind | None = None) -> None:
        start, end = node.byte_range
        self.claimed.add(start)
        self.uses[term].append((start, end, kind or self.kind_at(start, end)))

    def kind_at(self, start: int, end: int) -> UseKind:
        if end in self.called:
            return "call"
        kind: UseKind = self.context.items[bisect_right(self.context.bounds, start)]
        return "type" if kind == "value" and start in self.terms.typenames else kind

    def passed_on(self, term: Term, match: Match) -> tuple[str, Term]:
        """Return the name under which an import or export binds `term`, and its meaning."""
        name, alias = slot(match, "name"), slot(match, "alias")
        if name:
            self.use(term, name, "import")
        if alias is None:
            return self._text(match["name"][0]), term
        if name and self._text(name) == self._text(alias):
            self.use(term, alias, "import")
            return self._text(alias), term
        self.claimed.add(alias.start_byte)
        if name and self._text(name) == "default":
            self.use(term := ("alias", term, self._text(alias)), alias, "import")
            return self._text(alias), term
        return self._text(alias), ("alias", term)

    def _bind_import(self, match: Match) -> None:
        term = self.module(match["module"][0])
        if "root" in match:
            # `import a.b` binds `a`.
            name, term = self._text(match["root"][0]), self.module(match["root"][0])
        elif "binds" in match:
            name = term[1].replace(".", "/").replace(":", "/").rpartition("/")[2]
        elif "name" in match or "alias" in match:
            if "default" in match:
                name = self._text(match["default"][0])
                term = ("alias", ("member", term, "default"), name)
                self.use(term, match["default"][0], "import")
            else:
                term = ("member", term, self._text(match["name"][0])) if "name" in match else term
                name, term = self.passed_on(term, match)
        else:
            return
        self._bind_imported(name, term, match["import"][0])

    def _bind_custom(self, imported: Import, statement: Node) -> None:
        term: Term | None = None
        if imported.module is not None:
            self.specifiers.add(imported.module)
            term = ("module", imported.module)
        for node in imported.names:
            name = self._text(node)
            term = ("member", term, name) if term else ("name", imported.prefix + name)
            if node.start_byte not in self.claimed:
                self.use(term, node, "import")
        if term and imported.bind == "*":
            self.stars.append(term)
        elif term and imported.bind and term != ("name", imported.bind):
            renamed = imported.names and self._text(imported.names[-1]) != imported.bind
            self._bind_imported(imported.bind, ("alias", term) if renamed else term, statement)

    def _bind_imported(self, name: str, term: Term, statement: Node) -> None:
        scope = self.scopes.at(statement.start_byte)
        scope = self.scopes.top if name in scope.outer_names else scope
        binding = self.scopes.bind(scope, name, self._start(scope))
        binding.origins.append(("term", term))
        binding.is_reference = True

    def _bind_definitions(self) -> None:
        members = self.syntax.family.members
        for definition in self.definitions:
            scope = definition.scope
            if definition.kind == "extension":
                continue
            self.claimed.add(definition.name.start_byte)
            for overload in definition.overloads:
                self.claimed.add(overload.name.start_byte)
            if definition.implicit:
                if "receiver" in definition.match or "field" not in definition.match:
                    continue
                scope = self.scopes.at(definition.name.start_byte)
            elif (
                "container" in definition.match
                or scope.kind == "object"
                or (
                    scope.kind == "class"
                    and (members == "receiver" or definition.kind == "constructor")
                )
            ):
                continue
            in_order = scope.kind == "class" and members == "body"
            visible_from = definition.node.end_byte if in_order else self._start(scope)
            binding = self.scopes.bind(scope, definition.text, visible_from)
            if definition.qualified:
                binding.origins.append(("term", ("symbol", definition.qualified)))
                binding.is_data = definition.kind in ("field", "property")
                binding.is_reference = True
            elif binding.is_reference:
                self.claimed.discard(definition.name.start_byte)  # It assigns to an import again.
            elif definition.kind in ("variable", "constant", "type"):
                binding.origins += definition.origins
                if "shared" in definition.match and self.syntax.family.name == "python":
                    binding.origins.append(("later", partial(self._unpacked, definition.name)))

    def _start(self, scope: Scope) -> int:
        """Return where a scope's names become visible: in Python, after a function's header."""
        hides_header = scope.kind == "function" and self.syntax.family.members == "body"
        return scope.body_start if hides_header else 0

    def _bind_locals(self) -> None:
        chars = self.syntax.chars
        for role in ("parameter", "local"):
            for match in self.syntax.matches(role):
                node = match[role][0]
                start, end = node.byte_range
                if start in self.claimed:
                    continue
                name, scope = chars[start:end], self.scopes.at(start)
                if "hoisted" in match or (scope.kind == "block" and self.scopes.is_hoisted(start)):
                    scope = scope.nearest("function", "class")
                if name in scope.outer_names:
                    continue
                visible_from = 0 if "header" in match else self._start(scope)
                if "after" in match:
                    visible_from = match["after"][0].end_byte
                elif scope.kind == "class" and "header" not in match:
                    visible_from = end
                binding = self.scopes.bind(scope, name, visible_from)
                if binding.is_reference and role == "local":
                    continue  # It assigns to a symbol again, which is a use of that symbol.
                self.claimed.add(start)
                if len(match) > 1:
                    binding.origins += origins_of(match)
                if "unpacked" in match:
                    binding.origins.append(("later", partial(self._unpacked, node)))
                if role == "parameter":
                    self._bind_implied(scope, node, name, typed="type" in match)

    def _unpacked(self, target: Node) -> Term:
        if not (source := unpacked(target)):
            return UNKNOWN
        value, is_loop, places = source
        term = self.terms.value(value)
        term = self.terms.wrap("element", term) if is_loop else term
        for place in places if term is not UNKNOWN else ():
            term = ("nth", term, place)
        return term

    def _bind_implied(self, scope: Scope, node: Node, name: str, *, typed: bool) -> None:
        """Give values to the parameters that no caller passes, such as `self` and fixtures."""
        binding = scope.bindings[name]
        if name in self.syntax.family.selves:
            in_method = scope.member_of or (scope.parent and scope.parent.kind == "class")
            # In `def __init__(self, cls)`, `cls` is an ordinary parameter.
            is_later = self.syntax.family.members == "body" and _position(node, scope.node) > 0
            if (
                in_method
                and not is_later
                and (term := self.terms.enclosing_class(name, node.start_byte))
            ):
                binding.origins.append(("term", term))
        elif not typed and (callback := self._callbacks.get(scope)):
            position = _position(node, scope.node)
            binding.origins.append(("later", partial(self.terms.from_context, callback, position)))
        elif fixture := self.fixtures.request(scope, node):
            binding.origins.append(("term", fixture))

    @cached_property
    def _callbacks(self) -> dict[Scope | None, Match]:
        matches = self.syntax.matches("callback")
        return {self.scopes.opened_by(match["callback"][0]): match for match in matches}

    def _bind_parts(self) -> None:
        """Record that `const { a } = b` uses the member `a`, and gives a local its value."""
        for match in self.syntax.matches("destructure"):
            name, alias, receiver = (match[part][0] for part in ("name", "alias", "receiver"))
            if self._text(receiver).startswith("require("):
                continue
            term = ("member", self.terms.value(receiver), self._text(name))
            self.use(term, name, "value")
            binding = self.scopes.lookup(self._text(alias), alias.start_byte)
            if binding and not binding.is_reference:
                binding.origins.append(("term", ("alias", term)))


def _position(parameter: Node, function: Node) -> int:
    """Return a parameter's position in its function, from 0."""
    holder = function.child_with_descendant(parameter)
    before = holder.named_children if holder else ()
    return sum(node.end_byte <= parameter.start_byte and not node.is_extra for node in before)


def read_uses(names: Names) -> None:
    syntax, terms, claimed = names.syntax, names.terms, names.claimed
    claimed.update(match["label"][0].start_byte for match in syntax.matches("label"))
    for listed in filter(None, names.public):
        names.use(("name", syntax.text(listed)), listed, "import")
    # These loops run for every name in a project, hence the look-ups hoisted out of them.
    uses, kind_at, value, chars = names.uses, names.kind_at, terms.value, syntax.chars
    called = names.called
    for match in syntax.matches("member"):
        start, end = match["name"][0].byte_range
        if start not in claimed:
            claimed.add(start)
            uses["member", value(match["receiver"][0]), chars[start:end]].append(
                (start, end, "call" if end in called else kind_at(start, end))
            )
    for match in syntax.matches("keyword"):
        start, end = match["keyword"][0].byte_range
        claimed.add(start)
        if (callee := value(match["callee"][0])) is not UNKNOWN:
            uses["keyword", callee, chars[start:end]].append((start, end, "value"))
    _read_bare_names(names)
    _read_quoted_types(names)
    names.fixtures.read_uses()


def _read_bare_names(names: Names) -> None:
    terms, claimed, called, chars = names.terms, names.claimed, names.called, names.syntax.chars
    seen, local_names, lookup = terms.locals_seen, names.scopes.local_names, names.scopes.lookup
    typenames, methods = terms.typenames, terms.methods
    for match in names.syntax.matches("use"):
        start, end = span = match["use"][0].byte_range
        is_called = end in called
        if start in claimed or (span in seen and not is_called):
            continue
        name = chars[start:end]
        if name in local_names and not is_called:
            binding = lookup(name, start, start in typenames, start in methods)
            if binding and not binding.is_reference:
                continue  # What a plain local holds is of no account here.
        term, is_reference = terms.name(name, start)
        # `cls()` and `super()` run a constructor without naming it.
        if is_reference or (is_called and term[0] in ("alias", "super")):
            claimed.add(start)
            if (kind := "call" if is_called else names.kind_at(start, end)) != "import":
                names.uses[term].append((start, end, kind))


def _read_quoted_types(names: Names) -> None:
    syntax, terms = names.syntax, names.terms
    starts = ((match, match["whole"][0].start_byte) for match in syntax.matches("quoted"))
    quoted = [match for match, start in starts if names.context.at(start) in ("type", "inherit")]
    plain = terms.data_arguments() if quoted else set()
    for match in quoted:
        if match["whole"][0].byte_range in plain:
            continue
        content = match["quoted"][0]
        text = syntax.text(content)
        for dotted in DOTTED_NAME.finditer(text):
            start = content.start_byte + len(encode(text[: dotted.start()]))
            term = None
            for part in dotted.group().split("."):
                term = member_of(term, part) if term else terms.name(part, start)[0]
                end = start + len(encode(part))
                names.uses[term].append((start, end, "type"))
                start = end + 1
