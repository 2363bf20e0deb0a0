"""Build a file's lexical scopes, and reduce the expressions and types in them to terms."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from tree_sitter import Node

from empryo.genome.base.intervals import Nesting, outermost_first
from empryo.genome.extract.facts import LITERAL, UNKNOWN, Term, member_of
from empryo.genome.extract.python_flow import narrowings
from empryo.genome.languages.profile import words
from empryo.genome.syntax.nodes import Span
from empryo.genome.syntax.tree import Match, ParsedFile

Origin = (
    tuple[Literal["value", "type", "each", "bound", "entered"], Node]
    | tuple[Literal["term"], Term]
    | tuple[Literal["later"], Callable[[], Term]]
)
"""A source of a name's value."""
DOTTED_NAME = re.compile(r"(?<![\w'\"])[^\W\d]\w*(?:\.[^\W\d]\w*)*")
# Hostile or generated code must not grow a term, or the stack, without bound.
_MAX_DEPTH = 60
_MAX_SIZE = 48
_MAX_CHOICES = 4
_MAX_TESTS = 16
_SHORT = 100
_LONGEST_NAME = 256
_ON_ONE_TERM = frozenset(
    {"member", "keyword", "alias", "call", "instance", "many", "element", "passed", "parameter"}
    | {"maybe", "deriving", "own", "item", "nth", "entered", "class", "ancestor"}
    | {"key", "keys", "keyed", "giving", "boxed", "record", "without", "entry", "unboxed"}
)
_DISPLAYS = words(
    """list set tuple expression_list dictionary list_comprehension set_comprehension
    dictionary_comprehension generator_expression"""
)
_ON_SEVERAL = frozenset({"either", "callable", "within", "rule", "mapping", "tuple", "object"})


@dataclass(eq=False, slots=True)
class Binding:
    """Describes one name in one scope."""

    visible_from: int
    origins: list[Origin]
    is_reference: bool = False
    """Whether it names a definition or an import, so that using it is an edge of the genome."""
    term: Term | None = None
    is_data: bool = False
    """Whether it is a field or a property, which does not hide a type of its name."""


class Scope:
    """Represents a module, class, function, object or block, with the names that it binds."""

    def __init__(self, kind: str, node: Node, match: Match) -> None:
        self.kind = kind
        self.node = node
        self.parent: Scope | None = None
        self.body = body = match["body"][0] if "body" in match else None
        self.body_start = (body or node).start_byte
        self.end = (match["extent"][0] if "extent" in match else node).end_byte
        """Its end, which may be that of a later sibling of its node."""
        self.type = match["type"][0] if "type" in match else None
        self.owner = "" if kind == "module" or (kind == "object" and "exported" in match) else None
        """The qualified name of its symbol. Definitions in a scope without one are only locals."""
        self.member_of: str | None = None
        """For a function written outside its type, the qualified name of that type."""
        self.bindings: dict[str, Binding] = {}
        self.outer_names: frozenset[str] = frozenset()
        """The names that are declared to belong to an enclosing scope."""
        self.outside = range(0)
        """The part of it that the scope around evaluates: a comprehension's first iterable."""
        self.returns: list[Node] = []

    def nearest(self, *kinds: str) -> "Scope":
        """Return this scope or the first around it of one of `kinds`, or else the file's."""
        scope = self
        while scope.kind not in kinds and scope.parent:
            scope = scope.parent
        return scope


class Scopes:
    """Holds the tree of a file's scopes."""

    def __init__(self, syntax: ParsedFile) -> None:
        self._bare_members = syntax.family.members == "body"
        self.top = Scope("module", syntax.root, {})
        self.local_names: set[str] = set()
        """The names that are bound anywhere below the top. Any other name needs no search."""
        scopes = [Scope(*variant) for variant in syntax.variants("scope")]
        bodies = {scope.body.byte_range for scope in scopes if scope.body}
        own = (s for s in scopes if s.kind != "block" or s.node.byte_range not in bodies)
        self._by_range = {scope.node.byte_range: scope for scope in own}
        around = [self.top]
        spans = [(start, scope.end, scope) for (start, _), scope in self._by_range.items()]
        blocks = syntax.markup.blocks
        if blocks:
            # A block of markup is parsed as a function that takes its names, up to the final `;`.
            spans = [
                (*block.extent, scope)
                if (block := blocks.get((start, end + 1)))
                else (start, end, scope)
                for start, end, scope in sorted(spans, key=outermost_first)
            ]
            for _, end, scope in spans:
                scope.end = end
        spans.sort(key=outermost_first)
        for start, _, scope in spans:
            while around[-1].end <= start and len(around) > 1:
                around.pop()
            scope.parent = around[-1]
            around.append(scope)
        for (start, end), block in blocks.items():
            if own_scope := self._by_range.get((start, end - 1)):
                spans.append((*block.names, own_scope))
                # In `item in item.children`, the second name is not the block's.
                spans += [(*block.source, own_scope.parent or self.top)] if block.source else []
        nesting = Nesting(spans, self.top)
        self.at, self._bounds, self._innermost = nesting.at, nesting.bounds, nesting.items
        patterns = (match["hoist"][0].byte_range for match in syntax.matches("hoist"))
        self.is_hoisted = Nesting(((*span, True) for span in patterns), False).at
        """Whether a name declared at an offset belongs to its function rather than its block."""
        for start, end in sorted(m["iterable"][0].byte_range for m in syntax.matches("iterable")):
            scope = self.at(start - 1)
            scope.outside = scope.outside or range(start, end)
        for match in syntax.matches("outer"):
            node = match["outer"][0]
            if (scope := self.at(node.start_byte)) is not self.top:
                scope.outer_names |= {syntax.text(node)}

    def bind(self, scope: Scope, name: str, visible_from: int = 0) -> Binding:
        binding = scope.bindings.get(name)
        if binding is None:
            binding = scope.bindings[name] = Binding(visible_from, [])
            if scope.parent:
                self.local_names.add(name)
        return binding

    def opened_by(self, node: Node | None) -> Scope | None:
        return self._by_range.get(node.byte_range) if node else None

    def lookup(
        self, name: str, offset: int, as_type: bool = False, as_method: bool = False
    ) -> Binding | None:
        """Return the binding of `name` as seen from `offset`, unless it is at the top level."""
        scope = self._innermost[bisect_right(self._bounds, offset)]
        hides_members = False
        while scope.parent:
            binding = scope.bindings.get(name)
            if (
                binding
                and offset >= binding.visible_from
                and offset not in scope.outside
                and not (as_type and binding.is_data)
                and not (as_method and not binding.is_reference)
                and not (hides_members and scope.kind == "class" and binding.visible_from)
            ):
                return binding
            if self._bare_members and scope.kind != "block" and offset >= scope.body_start:
                hides_members = True
            scope = scope.parent
        return None


class Terms:
    """Computes and caches the terms of one file's expressions."""

    def __init__(self, syntax: ParsedFile, scopes: Scopes) -> None:
        self._syntax = syntax
        self._family = syntax.family
        self._scopes = scopes
        self._depth = 0
        self._values: dict[Span, Term] = {}
        self._chars = syntax.chars
        self._is_python = syntax.family.name == "python"
        self._narrowings = narrowings(syntax)
        self._displays = _DISPLAYS if syntax.family.name == "python" else frozenset()
        self.result: Callable[[Match], Term | None] = lambda call: None
        """Gives the value of a call that a framework's rule describes."""
        self.locals_seen: set[Span] = set()
        """Names that were found to be plain locals, which spares looking them up again."""
        self.typenames = {match["typename"][0].start_byte for match in syntax.matches("typename")}
        calls = syntax.matches("call") if syntax.family.methods_apart else ()
        self.methods = {match["callee"][0].start_byte for match in calls}
        self._bases = {
            m["context.inherit"][0].start_byte for m in syntax.matches("context.inherit")
        }
        # Where one node is both a member access and its call, the name represents the access.
        self._forms: dict[Span, tuple[str, Match]] = {
            match["name" if "call" in match else "member"][0].byte_range: ("member", match)
            for match in syntax.matches("member")
        }
        for form in ("call", "load", "cast", "typeof"):
            for match in syntax.matches(form):
                self._forms[match[form][0].byte_range] = (form, match)
        self._forms.update(
            (m["whole"][0].byte_range, ("quoted", m)) for m in syntax.matches("quoted")
        )
        self._parts: dict[Span, list[Node]] = defaultdict(list)
        for form, part in (("same", "inner"), ("generic", "argument")):
            for match in syntax.matches(form):
                span = match[form][0].byte_range
                self._forms[span] = (form, match)
                self._parts[span] += match[part]

    def name(self, name: str, offset: int) -> tuple[Term, bool]:
        """Return the term of a name at `offset`, and whether using it is an edge."""
        scopes = self._scopes
        if name in scopes.local_names and (
            binding := scopes.lookup(name, offset, offset in self.typenames, offset in self.methods)
        ):
            return binding.term or self.bound(binding), binding.is_reference
        if name in self._family.selves and (term := self.enclosing_class(name, offset)):
            return term, False
        if self._family.visibility == "project" and "." in name[1:-1]:
            # Elixir's `Cart.Line` is one name, and `Cart` may be short for `Shop.Cart`.
            head, _, rest = name.partition(".")
            term = self.name(head, offset)[0]
            term = term[1] if term[0] == "alias" else term
            name = f"{term[1]}.{rest}" if term[0] in ("name", "symbol") else name
        term = ("name", name)
        if self._family.members == "implicit":
            for owner in self._types_around(offset):
                term = ("within", owner, term, name, offset in self.typenames)
        return term, True

    def _types_around(self, offset: int) -> list[str]:
        """Return the qualified names of the types around an offset, the outermost first."""
        owners: list[str] = []
        scope: Scope | None = self._scopes.at(offset)
        if scope and offset in self._bases:
            scope = scope.parent  # A class's members cannot be known before its bases are.
        while scope and len(owners) < _MAX_CHOICES:
            is_type = scope.kind in ("class", "namespace") and offset >= scope.body_start
            if owner := scope.member_of or (is_type and scope.owner):
                owners.insert(0, owner)
            scope = scope.parent
        return owners

    def enclosing_class(self, word: str, offset: int) -> Term | None:
        """Return what `self`, `this` or a similar word means at `offset`."""
        scope = self._scopes.at(offset).nearest("function", "class")
        while scope.parent and scope.kind == "function" and not scope.member_of:
            if scope.parent.kind == "object" and scope.node.type != "arrow_function":
                return ("symbol", scope.parent.owner) if scope.parent.owner else UNKNOWN
            scope = scope.parent.nearest("function", "class")
        if scope.kind != "class" and not scope.member_of:
            return None
        owner, meaning = scope.member_of or scope.owner, self._family.selves[word]
        if not owner:
            return UNKNOWN
        if meaning == "super":
            return ("super", owner)
        return ("instance" if meaning == "instance" else "alias", ("symbol", owner))

    def bound(self, binding: Binding) -> Term:
        if binding.term is None:
            binding.term = UNKNOWN  # Seen by `x = x.next`.
            binding.term = self.origins(binding.origins)
        return binding.term

    def origins(self, origins: Sequence[Origin]) -> Term:
        """Return the term for a name's origins. A declared type wins over whatever is assigned."""
        if not origins:
            return UNKNOWN
        if len(origins) == 1:
            (origin,) = origins
            return bounded(self.typed(origin[1]) if origin[0] == "type" else self._origin(origin))
        declared = self.either([self.typed(origin[1]) for origin in origins if origin[0] == "type"])
        if declared is not UNKNOWN:
            return declared
        return self.either(map(self._origin, origins[: 2 * _MAX_CHOICES]))

    def _origin(self, origin: Origin) -> Term:
        if origin[0] == "value":
            return self.value(origin[1])
        if origin[0] == "term":
            return origin[1]
        if origin[0] == "later":
            return origin[1]()
        if origin[0] == "each":
            return self.wrap("element", self.value(origin[1]))
        if origin[0] == "entered":
            return self.wrap("entered", self.value(origin[1]))
        if origin[0] == "bound":
            return self.wrap("alias", self.value(origin[1]))
        return UNKNOWN

    def value(self, node: Node) -> Term:
        span = node.byte_range
        term = self._values.get(span)
        if term is not None:
            return term
        if self._depth > _MAX_DEPTH:
            return UNKNOWN
        self._depth += 1
        start, end = span
        if known := self._forms.get(span):
            form, match = known
            if form == "member":
                name = match["name"][0]
                text = self._chars[name.start_byte : name.end_byte]
                term = ("member", self.value(match["receiver"][0]), text)
                term = self.wrap("class", term[1]) if text == "__class__" else term
            elif form == "call":
                term = self.value(match["callee"][0])
                term = (
                    self.result(match)
                    or self.call_result(match)
                    or (term if term is UNKNOWN else ("call", term))
                )
            else:
                term = self._rare(span, form, match)
        elif (kind := node.type) in self._displays:
            term = self._display(node)
        elif kind in self._family.literals:
            term = LITERAL
        elif end - start < _LONGEST_NAME and (kind == "identifier" or self._is_name(node)):
            term, is_reference = self.name(self._chars[start:end], start)
            if not is_reference:
                self.locals_seen.add(span)
                if self._chars[start:end] in self._narrowings:
                    term = self._narrowed(self._chars[start:end], start, term)
        else:
            term = UNKNOWN
        self._depth -= 1
        # A short expression cannot hold a long chain, and most are short.
        term = self._values[span] = term if end - start < _SHORT else bounded(term)
        return term

    def _narrowed(self, name: str, offset: int, term: Term) -> Term:
        """Add the types that `isinstance` or `instanceof` has shown a local to have at `offset`."""
        ranges = self._narrowings[name]
        tested = islice((node for start, end, node in ranges if start <= offset < end), _MAX_TESTS)
        types = (each for n in tested for each in (n.named_children if n.type == "tuple" else [n]))
        # A class from outside the project may be a mere base of one inside it.
        return self.either([*(self.wrap("own", self.typed(each)) for each in types), term])

    def _display(self, node: Node) -> Term:
        """Return the term of a Python list, tuple, dictionary or comprehension."""
        is_tuple = node.type in ("tuple", "expression_list")
        body = node.child_by_field_name("body")
        if not body and node.named_child_count > _MAX_CHOICES:
            return LITERAL
        parts = [body] if body else [part for part in node.named_children if not part.is_extra]
        is_mapping = node.type.startswith("dictionary")
        items = [self.value(p.named_children[-1] if p.type == "pair" else p) for p in parts]
        if all(item in (LITERAL, UNKNOWN) for item in items) or any(
            "splat" in p.type for p in parts
        ):
            return LITERAL
        if is_tuple:
            return bounded(("tuple", *items))
        item = UNKNOWN if UNKNOWN in items else self.either(items)
        return ("mapping", UNKNOWN, item) if is_mapping else ("many", item)

    def typed(self, node: Node) -> Term:
        """Return the term for a value of the type that `node` denotes."""
        if self._depth > _MAX_DEPTH:
            return UNKNOWN
        self._depth += 1
        term = self._typed(node)
        self._depth -= 1
        return term

    def _rare(self, span: Span, form: str, match: Match) -> Term:
        if form == "load":
            return ("module", self._syntax.specifier(match["module"][0]))
        if form == "same":
            return self.either(map(self.value, self._parts[span][:_MAX_CHOICES]))
        if form == "cast":
            return self.typed(match["type"][0])
        if form == "generic" and "base" in match:
            if self.role(match["base"][0]) == "first":
                return self.wrap("alias", self.value(self._parts[span][0]))
            is_slice = match["argument"][0].type == "slice" if "argument" in match else False
            base = self.value(match["base"][0])
            if self._is_python and is_slice:
                return self.wrap("many", self.wrap("element", base))
            return self.wrap("item" if self._is_python else "element", base)
        return LITERAL if form == "quoted" else UNKNOWN

    def _is_name(self, node: Node) -> bool:
        if not self._family.identifier.fullmatch(self._syntax.text(node)):
            return False
        while node.named_child_count == 1:
            node = node.named_children[0]
        return node.type not in ("none", "null", "undefined", "predefined_type")

    def _typed(self, node: Node) -> Term:
        span = node.byte_range
        form, match = self._forms.get(span, ("", {}))
        if form == "same":
            return self.either(map(self.typed, self._parts[span][:_MAX_CHOICES]))
        if form == "typeof":
            return self.wrap("alias", self.value(match["inner"][0]))
        if form == "quoted":
            return self.quoted(match["quoted"][0])
        if form != "generic":
            if node.type == "predefined_type" and self._syntax.text(node) not in ("any", "unknown"):
                return LITERAL
            if (role := self.role(node)) == "mapping":
                return LITERAL
            return UNKNOWN if role else self.wrap("instance", self.value(node))
        role = self.role(match["base"][0]) if "base" in match else "many"
        arguments = self._parts[span]
        if role == "same":
            return self.either(map(self.typed, arguments[:_MAX_CHOICES]))
        if role == "first":
            return self.typed(arguments[0])
        if role == "tuple" and self._syntax.text(arguments[-1]) != "...":
            return bounded(("tuple", *map(self.typed, arguments[:_MAX_CHOICES])))
        if role == "mapping":
            return bounded(("mapping", self.typed(arguments[0]), self.typed(arguments[-1])))
        if role in ("many", "tuple"):
            return self.wrap("many", self.typed(arguments[0]), keep=True)
        if role == "class":
            return self.wrap("alias", self.value(arguments[0]))
        return LITERAL if role else self.wrap("instance", self.value(match["base"][0]))

    def takes(self, function: Scope) -> Term:
        """Return the term for how a function can be called, where callbacks are typed by that."""
        return UNKNOWN

    def call_result(self, match: Match) -> Term | None:
        """Return the value of a call that the language or its libraries define."""
        return None

    def from_context(self, callback: Match, position: int) -> Term:
        """Return the term for a parameter of a function that is passed, assigned or returned."""
        if "callee" not in callback:
            around = self._scopes.at(callback["callback"][0].start_byte - 1).nearest("function")
            declared = callback["type"][0] if "type" in callback else around.type
            return ("parameter", self.typed(declared), position) if declared else UNKNOWN
        callee = self.value(callback["callee"][0])
        passed: Term = ("parameter", ("passed", callee), position)
        # The methods of a collection hand their callback its items.
        is_item = callee[0] == "member" and position == 0 and callee[2] != "reduce"
        return self.either([passed, self.wrap("element", callee[1])]) if is_item else passed

    def role(self, node: Node) -> str | None:
        role = self._family.generics.get(self._syntax.text(node).rpartition(".")[2])
        if role == "rows":
            # A query set is a collection, but rules ask which classes derive from it.
            return None if node.start_byte in self._bases else "many"
        return role

    def data_arguments(self) -> set[Span]:
        """Return the arguments of generic types that are plain data, as in `Literal["a"]`."""
        spans: set[Span] = set()
        for span, (form, match) in self._forms.items():
            if form == "generic" and "base" in match:
                skipped = {"opaque": 0, "first": 1}.get(self.role(match["base"][0]) or "")
                if skipped is not None:
                    spans.update(node.byte_range for node in self._parts[span][skipped:])
        return spans

    def quoted(self, content: Node) -> Term:
        """Return the term for a type in a string, going by its first name that is not a wrapper."""
        forms = ["instance"]
        for dotted in DOTTED_NAME.findall(self._syntax.text(content)):
            first, *members = dotted.split(".")
            role = self._family.generics.get((first, *members)[-1])
            if role == "mapping":
                return LITERAL
            if role in ("many", "rows", "tuple", "class"):
                forms = ["alias"] if role == "class" else [*forms, "many"]
            elif role is None:
                term = self.name(first, content.start_byte)[0]
                for member in members:
                    term = member_of(term, member)
                for form in forms:
                    term = self.wrap(form, term)
                return term
        return UNKNOWN

    def wrap(self, form: str, inner: Term, *, keep: bool = False) -> Term:
        return UNKNOWN if inner is UNKNOWN and not keep else (form, inner)

    def either(self, terms: Iterable[Term]) -> Term:
        choices = [term for term in dict.fromkeys(terms) if term is not UNKNOWN][:_MAX_CHOICES]
        if len(choices) < 2:
            return bounded(choices[0]) if choices else UNKNOWN
        either = bounded(("either", *choices))
        return bounded(choices[0]) if either is UNKNOWN else either


def bounded(term: Term) -> Term:
    return term if len(term) == 1 or _size(term) <= _MAX_SIZE else UNKNOWN


def _size(term: Term) -> int:
    size = 1
    while term[0] in _ON_ONE_TERM:
        size, term = size + 1, term[1]
    if term[0] in _ON_SEVERAL:
        size += sum([_size(part) for part in term if type(part) is tuple])
    return size
