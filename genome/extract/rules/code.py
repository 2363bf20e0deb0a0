"""What rules can read of one file: its calls, strings and definitions, and their origins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.base.source import Source
from empryo.genome.extract.definitions import Definition
from empryo.genome.extract.facts import Facts, Term, Use, UseKind, origin_of
from empryo.genome.extract.terms import Scope, Scopes, Terms
from empryo.genome.syntax.tree import Match, ParsedFile

_STRINGS = frozenset({"string", "string_literal", "interpreted_string_literal", "template_string"})
_INTERPOLATIONS = frozenset({"interpolation", "template_substitution"})
_GROUPS = frozenset(
    """list tuple set expression_list parenthesized_expression list_splat array union_type
    literal_type""".split()  # noqa: SIM905
)


class Text(NamedTuple):
    """A piece of a file as it is written, such as the inside of a string."""

    start: int
    text: str


class Declaring:
    """Holds what one file adds to the project's tables."""

    def __init__(self) -> None:
        self._tables: dict[str, dict[Term, None]] = {}

    def declare(self, key: str, entry: Term) -> None:
        """Add an entry to a table of the whole project, which a resolver reads."""
        self._tables.setdefault(key, {})[entry] = None

    def declared(self) -> dict[str, tuple[Term, ...]]:
        return {key: tuple(entries) for key, entries in self._tables.items()}


class Code(Declaring):
    """One file, with its names bound. The uses that rules find are added to `uses`."""

    def __init__(
        self,
        syntax: ParsedFile,
        scopes: Scopes,
        terms: Terms,
        definitions: Sequence[Definition],
        uses: dict[Term, list[Use]],
    ) -> None:
        super().__init__()
        self.syntax, self.scopes, self.terms = syntax, scopes, terms
        self.definitions, self.uses = definitions, uses
        self.extract: Callable[[Source], Facts | None] = lambda source: None
        """Gives the facts of code that is embedded in this file."""
        self._seen: dict[Term, set[Use]] = {}

    def use(self, term: Term, start: int, end: int, kind: UseKind = "string") -> None:
        if (seen := self._seen.get(term)) is None:
            seen = self._seen[term] = set(self.uses[term])
        if (start, end, kind) not in seen:
            seen.add((start, end, kind))
            self.uses[term].append((start, end, kind))

    def dispatch(self, owner: Term | None, pattern: str, at: Node) -> None:
        """Note that members of `owner`, or else the file's names, are found by a pattern."""
        self.use(("pattern", owner or ("file",), pattern), *at.byte_range, "label")

    def origins(self, node: Node) -> list[str]:
        """Return the dotted names of an expression, as `Call` describes them."""
        receiver, dot, name = self.syntax.text(node).rpartition(".")
        spelled = [f"<{receiver.strip()}>.{name.strip()}"] if dot else []
        return [*filter(None, [origin_of(self.terms.value(node), self._meaning)]), *spelled]

    def _meaning(self, term: Term) -> Term | None:
        if term[0] == "name":
            binding = self.scopes.top.bindings.get(term[1])
            return self.terms.bound(binding) if binding else None
        definition = self.by_name.get(term[1])
        return self.terms.origins(definition.origins if definition else ())

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """The real name of each name that is imported under another."""
        text, imports = self.syntax.text, self.syntax.matches("import")
        renamed = (match for match in imports if "alias" in match and "name" in match)
        return {text(match["alias"][0]): text(match["name"][0]) for match in renamed}

    def called_name(self, callee: Node) -> str:
        """Return the last name of a callee, or the real name of an alias."""
        name = self.syntax.chars[callee.start_byte : callee.end_byte].rpartition(".")[2]
        return self._aliases.get(name, name)

    @cached_property
    def calls(self) -> dict[str, list[Match]]:
        """The calls and the bare decorators, by `called_name`."""
        decorators = (m["context.decorator"] for m in self.syntax.matches("context.decorator"))
        bare = ({"call": nodes, "callee": nodes} for nodes in decorators)
        calls: dict[str, list[Match]] = {}
        for match in (*self.syntax.matches("call"), *bare):
            calls.setdefault(self.called_name(match["callee"][0]), []).append(match)
        return calls

    @cached_property
    def by_name(self) -> dict[str, Definition]:
        return {each.qualified: each for each in self.definitions if each.qualified}

    @cached_property
    def by_scope(self) -> dict[Scope | None, Definition]:
        """The definition that opens each scope."""
        return {each.inner: each for each in self.definitions if each.inner}

    @cached_property
    def by_value(self) -> dict[int, Definition]:
        """Each definition, by the start of the value that it is assigned."""
        assigned = (each for each in self.definitions if "value" in each.match)
        return {each.match["value"][0].start_byte: each for each in assigned}

    @cached_property
    def by_decorator(self) -> dict[Node, Definition]:
        return {node: each for each in self.definitions for node in each.decorators}

    def strings(self, node: Node) -> Iterator[Text]:
        """Yield the inside of a plain string, or of each one in a list, a tuple or a sum."""
        pending = [node]
        while pending:
            node = pending.pop()
            if node.type in _GROUPS or self._adds_lists(node):
                pending += reversed(node.named_children)
            elif node.type in _STRINGS and node.child_count > 1:
                parts = node.children
                if not any(part.type in _INTERPOLATIONS for part in parts):
                    start, end = parts[0].end_byte, parts[-1].start_byte
                    yield Text(start, self.syntax.chars[start:end])

    @staticmethod
    def _adds_lists(node: Node) -> bool:
        is_operation = node.type == "binary_operator"
        return is_operation and not any(part.type in _STRINGS for part in node.children)


@dataclass(eq=False)
class Found:
    """One place at which a rule applies."""

    code: Code
    node: Node
    """The call, the definition, or the captured node."""
    match: Match = field(default_factory=dict)
    name: Text | None = None
    """The name of the definition or of the member."""
    defined: Definition | None = None
    receiver_term: Term | None = None

    @cached_property
    def definition(self) -> Definition | None:
        """The definition that this is, or that this call decorates or is assigned to."""
        if self.defined:
            return self.defined
        if (parent := self.node.parent) and parent in self.code.by_decorator:
            return self.code.by_decorator[parent]
        assigned = self.code.by_value.get(self.node.start_byte)
        return assigned if assigned and assigned.match["value"][0] == self.node else None

    @cached_property
    def origins(self) -> list[str]:
        """The dotted names of what it calls."""
        return self.code.origins(self.match["callee"][0])

    @cached_property
    def _listed(self) -> list[Node]:
        listed = self.node.child_by_field_name("arguments")
        listed = listed or self.node.child_by_field_name("type_arguments")
        return [node for node in listed.named_children if not node.is_extra] if listed else []

    @cached_property
    def arguments(self) -> list[Node]:
        """The positional arguments."""
        keyed = ("keyword_argument", "dictionary_splat")
        return [node for node in self._listed if node.type not in keyed]

    @cached_property
    def keywords(self) -> dict[str, tuple[Node, Node]]:
        """The name and the value of each keyword argument."""
        pairs = (node.named_children for node in self._listed if node.type == "keyword_argument")
        return {self.code.syntax.text(pair[0]): (pair[0], pair[-1]) for pair in pairs}

    @property
    def receiver(self) -> Node | None:
        """The `a` of a call `a.b()`."""
        callee = self.match["callee"][0] if "callee" in self.match else None
        return callee.child_by_field_name("object") if callee else None

    def classes(self) -> list[Scope]:
        """Return the classes around this place, innermost first. A decorated class counts."""
        own = self.definition.inner if self.definition else None
        scope: Scope | None = own or self.code.scopes.at(self.node.start_byte)
        classes = []
        while scope:
            classes += [scope] if scope.kind == "class" else []
            scope = scope.parent
        return classes
