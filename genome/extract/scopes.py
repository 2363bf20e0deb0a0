"""The lexical scopes of a file, and the names bound in them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from tree_sitter import Node

from empryo.genome.facts import Term
from empryo.genome.nesting import Nesting
from empryo.genome.syntax import Syntax, slot

Origin = (
    tuple[Literal["value", "type", "each", "bound"], Node]
    | tuple[Literal["term"], Term]
    | tuple[Literal["later"], Callable[[], Term]]
)
"""Where a name gets its value from."""


@dataclass(eq=False, slots=True)
class Binding:
    visible_from: int = 0
    origins: list[Origin] = field(default_factory=list)
    is_reference: bool = False
    """It names a definition or an import, so using it is an edge. A plain local is not."""
    term: Term | None = None
    is_data: bool = False
    """A field or a property, which does not hide a type of its name."""


@dataclass(eq=False, slots=True)
class Scope:
    kind: str
    node: Node
    parent: "Scope | None" = None
    body: Node | None = None
    type: Node | None = None
    owner: str | None = None
    """The qualified name of its symbol. Definitions in a scope without one are only locals."""
    member_of: str | None = None
    """For a function written outside its type, the qualified name of that type."""
    bindings: dict[str, Binding] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)
    """Declared to belong to an enclosing scope."""
    parameter_types: list[Node] = field(default_factory=list)
    returns: list[Node] = field(default_factory=list)
    last: Node | None = None
    """A later sibling of its node, to which it reaches."""

    @property
    def end(self) -> int:
        return (self.last or self.node).end_byte

    @property
    def body_start(self) -> int:
        return (self.body or self.node).start_byte

    def nearest(self, *kinds: str) -> "Scope":
        """This scope or the first around it of one of `kinds`, else the file's."""
        scope = self
        while scope.kind not in kinds and scope.parent:
            scope = scope.parent
        return scope


class Scopes:
    def __init__(self, syntax: Syntax) -> None:
        self._bare_members = syntax.family.members == "body"
        self.top = Scope("module", syntax.root, owner="")
        self.local_names: set[str] = set()
        """Bound anywhere below the top. Any other name needs no search."""
        found = [
            Scope(
                kind,
                node,
                body=slot(match, "body"),
                type=slot(match, "type"),
                last=slot(match, "extent"),
                owner="" if "exported" in match and kind == "object" else None,
            )
            for kind, node, match in syntax.variants("scope")
        ]
        bodies = {scope.body.byte_range for scope in found if scope.body}
        self._by_range = {
            scope.node.byte_range: scope
            for scope in found
            if scope.kind != "block" or scope.node.byte_range not in bodies
        }
        around = [self.top]
        spans = [(s.node.start_byte, s.end, s) for s in self._by_range.values()]
        for start, _, scope in sorted(spans, key=lambda span: (span[0], -span[1])):
            while len(around) > 1 and around[-1].end <= start:
                around.pop()
            scope.parent = around[-1]
            around.append(scope)
        self.at = Nesting(spans, self.top).at
        for match in syntax.matches("outer"):
            node = match["outer"][0]
            if self.at(node.start_byte) is not self.top:
                self.at(node.start_byte).outer_names.add(syntax.text(node))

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
        self, name: str, offset: int, *, as_type: bool = False, as_method: bool = False
    ) -> Binding | None:
        """The binding of `name` as seen from `offset`, unless it is the file's own."""
        scope = self.at(offset)
        innermost = True
        while scope.parent:
            binding = scope.bindings.get(name)
            unfit = binding and (
                (as_type and binding.is_data) or (as_method and not binding.is_reference)
            )
            if binding and offset >= binding.visible_from and not unfit:
                hidden_member = self._bare_members and scope.kind == "class" and not innermost
                if not (hidden_member and binding.visible_from):
                    return binding
            if self._bare_members and scope.kind != "block" and offset >= scope.body_start:
                innermost = False
            scope = scope.parent
        return None
