"""Find a file's definitions: their nesting, their extent, their decorators and comments."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from tree_sitter import Node

from empryo.genome.extract.inline_types import InlineTypes
from empryo.genome.extract.terms import Origin, Scope, Scopes
from empryo.genome.languages.profile import dotted
from empryo.genome.syntax.nodes import start_of
from empryo.genome.syntax.tree import Match, ParsedFile, slot

_AFTER_NAME = re.compile(r"[(\s#]")


@dataclass(eq=False, slots=True)
class Definition:
    """Holds the nodes of one definition, which may be a symbol or a local."""

    kind: str
    name: Node
    text: str
    node: Node
    match: Match
    scope: Scope
    inner: Scope | None
    """The scope that it opens."""
    qualified: str = ""
    """Its qualified name, which is empty for a local."""
    statement: Node = field(init=False)
    """The node with what wraps it: `export`, `const`, decorators."""
    decorators: list[Node] = field(default_factory=list)
    comments: list[Node] = field(default_factory=list)
    overloads: list[Definition] = field(default_factory=list)
    """The signatures that come before it."""
    is_overload: bool = False
    implicit: bool = False
    end: int = 0
    """The offset after its terminator."""
    origins: list[Origin] = field(default_factory=list)

    @property
    def start(self) -> int:
        if self.overloads:
            return self.overloads[0].start
        if not (self.comments or self.decorators or "extent" in self.match):
            return self.statement.start_byte
        parts = (*self.comments[:1], *self.decorators[:1], self.statement, *self.extent[:1])
        return min(part.start_byte for part in parts)

    @property
    def parts(self) -> tuple[Definition, ...]:
        """Its overloads or clauses, with itself last."""
        return *self.overloads, self

    @property
    def extent(self) -> list[Node]:
        """Siblings of its node that belong to it."""
        return self.match.get("extent", [])

    @property
    def container(self) -> Node | None:
        """The type that it is a member of, where it is written outside that type."""
        return slot(self.match, "container")

    @property
    def body(self) -> Node | None:
        return self.inner.body if self.inner else None


def origins_of(match: Match) -> list[Origin]:
    origins: list[Origin] = []
    for form in ("type", "value", "each", "bound", "entered"):
        if form in match:
            origins.append((form, match[form][0]))
    return origins


def find_definitions(syntax: ParsedFile, scopes: Scopes, taken: set[int]) -> list[Definition]:
    """Return all definitions in source order. The names at `taken` offsets are imports."""
    matches = {
        m["name"][0].start_byte: (k, node, m) for k, node, m in syntax.variants("definition")
    }
    definitions: list[Definition] = []
    latest: dict[Scope, Definition] = {}
    inline = InlineTypes()
    for offset, (kind, node, match) in sorted(matches.items(), key=_before_its_members):
        own = scopes.opened_by(node)
        scope = own.parent if own and own.parent else scopes.at(offset)
        if scopes.is_hoisted(offset):
            scope = scope.nearest("function", "namespace")
        name = syntax.specifier(match["name"][0])
        name = dotted(name) if kind == "extension" else name
        if offset in taken or name in scope.outer_names:
            continue
        holder = "type" if kind == "type" else "value"
        inner = scopes.opened_by(match[holder][0]) if holder in match else None
        if inner is None or inner.kind == "block":
            inner = own if own and own.kind != "block" else None
        definition = Definition(kind, match["name"][0], name, node, match, scope, inner)
        definition.kind = _kind(syntax, definition, name)
        definition.origins = origins_of(match)
        definitions.append(definition)
        is_local = definition.kind in ("variable", "constant", "type") and scope.kind == "function"
        if scope.owner is None and scope.node.type == "object_type":
            inline.name(scope)
        if scope.owner is None or is_local:
            continue
        owner = scope.owner
        if container := "container" in match and match["container"][0]:
            owner = ".".join(filter(None, (owner, dotted(syntax.text(container)))))
        definition.qualified = f"{owner}.{name}" if owner else name
        inline.named[node], definition.implicit = definition.qualified, scope in inline.scopes
        if inner:
            inner.owner = definition.qualified
            inner.member_of = owner if container and inner.kind == "function" else None
        measure(syntax, definition)
        previous = latest.get(scope)
        if previous and previous.is_overload and previous.qualified == definition.qualified:
            definition.overloads = [*previous.overloads, previous]
            previous.overloads = []
        latest[scope] = definition
    merged = {member for definition in definitions for member in definition.overloads}
    definitions = [definition for definition in definitions if definition not in merged]
    return definitions + _implicit_fields(syntax, scopes, definitions)


def _before_its_members(item: tuple[int, tuple[str, Node, Match]]) -> int:
    """Sort a type before its members, even where its name comes last, as in C's `typedef`."""
    offset, (_, _, match) = item
    return min(offset, match["value"][0].start_byte) if "value" in match else offset


def _kind(syntax: ParsedFile, definition: Definition, name: str) -> str:
    kind, inner = definition.kind, definition.inner
    if "accessor" in definition.match:
        return "property"
    if kind in ("variable", "field") and inner and inner.kind in ("function", "class"):
        kind = inner.kind
    if definition.scope.kind != "class" and "container" not in definition.match:
        return kind
    if kind in ("function", "method"):
        family, owner = syntax.family, definition.scope.owner or ""
        is_constructor = name == "constructor" in family.constructors or (
            family.constructors_are_namesakes and name == owner.rpartition(".")[2]
        )
        return "constructor" if is_constructor else "method"
    return "field" if kind == "variable" else kind


def _implicit_fields(
    syntax: ParsedFile, scopes: Scopes, definitions: list[Definition]
) -> list[Definition]:
    """Return the fields that come from `self.x = ...` or from a constructor's parameter."""
    members: dict[tuple[Scope, str], list[Definition]] = defaultdict(list)
    for definition in definitions if syntax.matches("field") else ():
        if definition.scope.kind == "class":
            members[definition.scope, definition.text].append(definition)
    fields = []
    for match in sorted(syntax.matches("field"), key=lambda match: match["name"][0].start_byte):
        name, node, receiver = match["name"][0], match["field"][0], slot(match, "receiver")
        owner = scopes.at(name.start_byte).nearest("class", "object")
        if receiver and syntax.family.selves.get(syntax.text(receiver)) != "instance":
            continue
        if owner.kind != "class" or not owner.owner:
            continue
        known = members[owner, syntax.text(name)]
        if not known:
            qualified = f"{owner.owner}.{syntax.text(name)}"
            known.append(
                Definition("field", name, syntax.text(name), node, match, owner, None, qualified)
            )
            known[0].implicit, known[0].statement, known[0].end = True, node, node.end_byte
            fields += known
        if known[0].kind == "field":
            known[0].origins += origins_of(match)
    return fields


def measure(syntax: ParsedFile, definition: Definition) -> None:
    family = syntax.family
    statement = definition.node
    layers = [statement]
    parent, before, after = syntax.navigator.of(statement)
    while parent and parent.type in family.wrappers:
        is_group = parent.type in family.frames and any(c.type == "(" for c in parent.children)
        if is_group or [child.type for child in parent.named_children].count(statement.type) > 1:
            break
        layers.append(statement := parent)
        parent, before, after = syntax.navigator.of(statement)
    definition.statement = statement
    definition.end = syntax.code_end(statement)
    extent = definition.match.get("extent", ())
    if extent or family.tails or (family.braces and after and after.type == ";"):
        for part in (*extent, *_tail(syntax, statement)):
            definition.end = max(definition.end, syntax.code_end(part))
    if extent:
        before = syntax.navigator.of(min((statement, *extent), key=start_of))[1]

    definition.is_overload = "overload" in definition.match and definition.kind != "property"
    if decorators := _decorators(syntax, definition, layers, before):
        definition.decorators = sorted(decorators, key=start_of)
        marks = set(map(family.decorator_kinds.get, decorator_names(syntax, definition)))
        if "property" in marks:
            definition.kind, definition.is_overload = "property", False
        definition.is_overload |= "overload" in marks

    start, source = definition.start, syntax.source
    above = syntax.comments_above(start)
    if above and not source.data[source.line_start(start) : start].strip():
        for comment in above:
            text = source.data[comment.start_byte : comment.end_byte]
            if family.pragma.match(text) or (family.pragma.search(text) and _heads_file(comment)):
                break
            definition.comments.insert(0, comment)
            if text.startswith(b"/*"):
                break


def _decorators(
    syntax: ParsedFile, definition: Definition, layers: list[Node], before: Node | None
) -> list[Node]:
    family, types = syntax.family, syntax.family.decorators
    # Where decorators wrap what they decorate, there is none to look for in a bare definition.
    holders = layers[1:] if family.decorators_wrap else layers
    if not holders:
        return []
    decorators = [child for layer in holders for child in layer.children if child.type in types]
    for modifiers in definition.match.get("modifiers", ()):
        if modifiers.parent == definition.statement:
            decorators += takewhile(lambda child: child.type in types, modifiers.children)
    # Many grammars put decorators beside a definition, not inside it.
    while before and (before.type in types or "comment" in before.type):
        if before.type in types and not family.pragma.match(before.text or b""):
            decorators.append(before)
        before = syntax.navigator.of(before)[1]
    return decorators


def _tail(syntax: ParsedFile, statement: Node) -> Iterator[Node]:
    """Yield the nodes that end a definition, where the grammar puts them beside it."""
    family, (_, before, after) = syntax.family, syntax.navigator.of(statement)
    # After the last of a list, a terminator is the list's.
    is_listed = (before and before.type == ",") or family.key_of(statement) in family.separators
    is_terminated = after and after.type == ";" and family.braces and not is_listed
    if after and is_terminated and not syntax.guards_its_line(after.start_byte):
        yield after
        after = after.next_sibling
    while after and (after.type in family.tails or after.is_extra):
        if after.type in family.tails:
            yield after
        after = after.next_sibling if family.tails else None


def _heads_file(comment: Node) -> bool:
    before = comment.prev_sibling
    while before and ("comment" in before.type or before.type in ("hash_bang_line", "shebang")):
        before = before.prev_sibling
    return before is None and comment.parent is not None and comment.parent.parent is None


def decorator_name(syntax: ParsedFile, decorator: Node) -> str:
    """Return a decorator's last name, such as `route` for `@app.route("/")`."""
    head = _AFTER_NAME.split(syntax.text(decorator), 1)[0]
    return head.replace("@", ".").rpartition(".")[2]


def decorator_names(syntax: ParsedFile, definition: Definition) -> list[str]:
    return [decorator_name(syntax, decorator) for decorator in definition.decorators]
