"""Name the object types that have no name of their own, so that their members are symbols.

In `type Props = Base & { label: string }`, the member is `Props.label`. In
`function tag(props: { label: string })` it is `tag.{1}.label`, for the first such type in `tag`.
"""

from collections import Counter
from itertools import pairwise

from tree_sitter import Node

from empryo.genome.extract.terms import Scope
from empryo.genome.syntax.nodes import ancestors

_JOINED = frozenset({"intersection_type", "union_type", "parenthesized_type", "conditional_type"})
_UNNAMED_IN = frozenset({"statement_block", "as_expression"})
"""The types in these are local, or only describe a value that is declared elsewhere."""


class InlineTypes:
    """Names one file's inline object types, as its definitions are found in source order."""

    def __init__(self) -> None:
        self.named: dict[Node, str] = {}
        """The qualified name of each definition so far, by its node."""
        self.scopes: set[Scope] = set()
        """The scopes that got their owner here."""
        self._counts: Counter[str] = Counter()

    def name(self, scope: Scope) -> None:
        """Give an owner to the scope of an object type, unless the type is local."""
        is_whole, holder = True, ""
        for below, node in pairwise((scope.node, *ancestors(scope.node))):
            if holder := self.named.get(node, ""):
                is_whole &= node.type == "type_alias_declaration"
                break
            if node.type in _UNNAMED_IN or below == node.child_by_field_name("right"):
                return
            is_whole &= node.type in _JOINED
        if not (is_whole and holder):
            self._counts[holder] += 1
            holder = f"{holder}.{{{self._counts[holder]}}}".removeprefix(".")
        scope.owner = holder
        self.scopes.add(scope)
