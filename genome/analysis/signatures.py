"""Read a definition's header, and a function's parameters and how each can be passed.

Grammars nest these parts in many ways, but the order in which they are written is much the same.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import Source, decode
from empryo.genome.languages.syntax_table import BEFORE, SyntaxTable
from empryo.genome.syntax.cache import parse, without_markup
from empryo.genome.syntax.nodes import (
    ListItem,
    Span,
    TextEdit,
    flattened,
    has_token,
    span_of,
    split_list,
    walk,
)
from empryo.genome.syntax.tree import ParsedFile

TYPE_PARAMETER_LISTS = ("type_parameters", "type_parameter_list", "type_parameter")
_AFTER_A_VALUE = (";", ",", "getter", "setter", "willset_didset_block")
_NO_GO_TYPE = ("=", "block", "raw_string_literal", "interpreted_string_literal")
_AFTER_A_LEADING_TYPE = ("...", "get", "set", "reference_modifier", "explicit_interface_specifier")
_KEYED = ("pair", "keyword_parameter")
Kind = Literal["positional", "slash", "plain", "rest", "star", "keyword", "keywords"]
"""How a parameter is passed. `slash` and `star` are Python's `/` and `*` markers."""
BY_POSITION = ("positional", "plain")
MARKERS = ("slash", "star")
SPREADS = ("rest", "keywords")
_KINDS: dict[str, Kind] = {
    "positional_separator": "slash",
    "keyword_separator": "star",
    "dictionary_splat_pattern": "keywords",
    "list_splat_pattern": "rest",
    "rest_pattern": "rest",
    "spread_parameter": "rest",
    "variadic_parameter_declaration": "rest",
    "params": "rest",
}
_AROUND_A_NAME = re.compile(
    r"(parameter|parameter_declaration|(splat|rest|assignment)_pattern|declarator)$"
)
_NAMES = ("identifier", "simple_identifier", "variable_name", "self", "this")
_PATTERNS = ("object_pattern", "array_pattern", "tuple_pattern")
_AROUND_FUNCTION = frozenset(
    {"type_annotation", "parenthesized_expression", "as_expression", "satisfies_expression"}
)


class Slot(NamedTuple):
    """Marks the range where an optional part, such as a type or a default, is or would be."""

    start: int
    end: int
    """The end of the range, which includes the part's leading token and spacing."""
    nodes: Sequence[Node]
    form: bytes
    """The template for writing the part where there was none."""

    @classmethod
    def after(cls, offset: int, nodes: Sequence[Node], token: str) -> "Slot":
        return cls(offset, nodes[-1].end_byte if nodes else offset, nodes, token.encode() + b"%s")

    @property
    def span(self) -> tuple[int, int]:
        return (self.nodes[0].start_byte, self.nodes[-1].end_byte) if self.nodes else self[:2]

    def filled(self, text: bytes) -> TextEdit:
        if self.nodes and self.form.startswith(b"%s"):
            # `char *` is written against the name that follows.
            gap = b"" if re.search(rb" [*&]+$", text) else self.form[2:]
            return self.start, self.end, text + gap
        return (*self.span, text if self.nodes else self.form % text)

    def emptied(self) -> TextEdit:
        return self.start, self.end, b""


@dataclass(frozen=True)
class Header:
    """Holds the decorators, modifiers, name, type and value of a declaration, in source order."""

    syntax: ParsedFile
    parts: list[Node]
    at: int | None
    """The index of the name. A function that is written as a value may have none."""

    @property
    def table(self) -> SyntaxTable:
        return self.syntax.table

    @property
    def name(self) -> Node:
        assert self.at is not None
        return self.parts[self.at]

    @property
    def after_name(self) -> list[Node]:
        return self.parts if self.at is None else self.parts[self.at + 1 :]

    def token(self, *types: str) -> Node | None:
        return next((part for part in self.parts if part.type in types), None)

    def before(self, part: Node) -> Node:
        return self.parts[self.parts.index(part) - 1]

    def following(self, part: Node) -> list[Node]:
        return self.parts[self.parts.index(part) + 1 :]

    def word(self, part: Node) -> str:
        """Return the keyword that a part begins with, such as `pub` for `pub(crate)`."""
        end = min(part.end_byte, part.start_byte + 24)
        match = re.match(rb"[\w-]*(?=$|\s*[(\[\"])", self.syntax.source.data[part.start_byte : end])
        is_name = part.type.endswith(("identifier", "_type", "parameters"))
        return match[0].decode() if match and not is_name else ""

    def is_preamble(self, part: Node) -> bool:
        return part.type in self.syntax.family.decorators or part.type in self.table.preamble

    @cached_property
    def prefix(self) -> list[Node]:
        """The decorators and modifiers with which it begins."""

        def belongs(part: Node) -> bool:
            return self.is_preamble(part) or self.word(part) in self.table.modifiers

        return list(takewhile(belongs, self.parts[: self.at]))

    @property
    def modifiers(self) -> list[Node]:
        return [part for part in self.prefix if not self.is_preamble(part)]

    @property
    def core(self) -> Node:
        """The first part after the prefix."""
        return self.parts[len(self.prefix)]

    def modifier(self, word: str) -> Node | None:
        parts = self.after_name if word in self.table.trailing else self.modifiers
        return next((part for part in parts if self.word(part) == word), None)

    def type(self) -> Slot:
        if self.table.types == BEFORE:
            return self.leading_type()
        tokens = takewhile(lambda part: part.type in ("?", "!", "..."), self.after_name)
        return self.type_after([self.name, *tokens][-1], self.table.types)

    def leading_type(self) -> Slot:
        parts = self.parts[len(self.prefix) : (self.at or 0) + 1]
        parts = [part for part in parts if part.type not in TYPE_PARAMETER_LISTS]
        nodes = list(takewhile(lambda part: part.type not in _AFTER_A_LEADING_TYPE, parts[:-1]))
        following = parts[len(nodes)]
        start = nodes[0].start_byte if nodes else following.start_byte
        if nodes and following.type == "..." and following.start_byte == nodes[-1].end_byte:
            return Slot(start, following.start_byte, nodes, b"%s")
        return Slot(start, following.start_byte, nodes, b"%s ")

    def type_after(self, anchor: Node, token: str) -> Slot:
        rest = self.following(anchor)
        if not token.strip():
            nodes = [part for part in rest[:1] if part.type not in _NO_GO_TYPE]
        elif rest and rest[0].type == token.strip() and not _is_keyed(rest[0]):
            qualifiers = list(takewhile(lambda part: part.type.endswith("modifiers"), rest[1:]))
            nodes = rest[1 : len(qualifiers) + 2]
        else:
            nodes = []
        return Slot.after(anchor.end_byte, nodes, token)

    def value(self, token: str = " = ") -> Slot:
        """Return the slot of the initializer or the default."""
        sign = next((node for node in self.after_name if node.type == "=" or _is_keyed(node)), None)
        rest = self.following(sign) if sign else self.after_name
        nodes = list(takewhile(lambda part: part.type not in _AFTER_A_VALUE, rest))
        if sign is None:
            return Slot.after([self.name, *nodes][-1].end_byte, [], token)
        if sign.type == ":":
            return Slot.after(sign.end_byte, nodes, " ")
        return Slot.after(self.before(sign).end_byte, nodes, token)


def _is_keyed(part: Node) -> bool:
    """Return whether `part` is a colon before a value, as in `{ a: 1 }` or Ruby's `a: 1`."""
    return part.type == ":" and part.parent is not None and part.parent.type in _KEYED


@dataclass(frozen=True)
class Parameter:
    """Represents one declared parameter, in any language that has a syntax table."""

    name: str
    """The name, a pattern's whole text, or "" where only a type is written."""
    kind: Kind
    span: Span
    label: Node | None
    """Its name, or its pattern."""
    type: bytes
    item: ListItem
    """Its item in the list. The parameters of Go's `a, b int` share one."""
    header: Header = field(compare=False)
    """Its tokens, for edits to its type or its default."""

    @property
    def default(self) -> Node | None:
        return next(reversed(self.header.value().nodes), None)

    @property
    def optional(self) -> bool:
        return bool(self.default) or self.has_token("?") or self.kind in SPREADS

    @property
    def is_property(self) -> bool:
        """Whether it declares a field too, as in a TypeScript constructor."""
        return has_token(self.item.nodes[-1], "accessibility_modifier", "readonly")

    def has_token(self, *types: str) -> bool:
        """Return whether it has one of these tokens, such as the `...` of a rest parameter."""
        tokens = takewhile(lambda part: part.type != "=", self.header.parts)
        return any(token.type in types for token in tokens)


@dataclass(frozen=True, eq=False)
class Signature:
    """Holds a function's node and its parameters."""

    file: ParsedFile
    function: Node
    brackets: Node
    """The list, or an arrow function's bare parameter."""
    receiver: Parameter | None
    """`self` or `this`, where it is written among the parameters."""
    parameters: Sequence[Parameter]

    @property
    def body(self) -> Node | None:
        return self.function.child_by_field_name("body")

    @property
    def decorators(self) -> list[bytes]:
        around = self.function.parent.children if self.function.parent else []
        return [self.file.bytes_of(node) for node in around if node.type == "decorator"]

    @property
    def forwards(self) -> bool:
        """Whether it has only rest parameters, and so accepts any arguments."""
        return bool(self.parameters) and all(param.kind in SPREADS for param in self.parameters)


def signature_at(file: ParsedFile, name_start: int) -> Signature | None:
    """Return the signature of the function whose name starts at an offset, if there is one."""
    node = file.node_at(name_start, name_start + 1).parent
    if node and node.type == "member_expression":
        node = node.parent
    while node and not (brackets := _brackets(node)):
        held = (node.child_by_field_name(name) for name in ("value", "right", "type"))
        is_wrapper = node.type in _AROUND_FUNCTION
        node = node.named_child(0) if is_wrapper else next(filter(None, held), None)
    if not (node and brackets):
        return None
    file.require_readable(brackets)
    params = read_parameters(file, brackets)
    signature = Signature(file, node, brackets, None, params)
    if params and _is_receiver(signature, params[0]):
        return replace(signature, receiver=params[0], parameters=params[1:])
    return signature


def parse_parameter(like: ParsedFile, text: bytes) -> tuple[ParsedFile, Parameter]:
    source = Source(like.source.path, like.table.parameter_frame.encode() % text)
    file = parse(source, without_markup(like.language))
    brackets = next(filter(None, map(_brackets, walk(file.root))), None)
    if brackets and not file.root.has_error:
        params = read_parameters(file, brackets)
        if len(params) == 1 and file.source.data[slice(*params[0].span)] == text:
            return file, params[0]
    raise BadInput(
        "bad_code", f"`{decode(text)}` is not one parameter in {like.source.path}. Give just one."
    )


def read_parameters(file: ParsedFile, brackets: Node) -> list[Parameter]:
    """Return the parameters of a list, or the bare one of `a => b`."""
    return parameters_among(file, brackets.children or [brackets])


def parameters_among(file: ParsedFile, nodes: Sequence[Node]) -> list[Parameter]:
    """Return the parameters among the children of a list."""
    params: list[Parameter] = []
    for item in split_list(nodes).items:
        is_group = item.node.type == "optional_formal_parameters"  # Dart's `[a, b]` and `{a, b}`.
        for inner in split_list(item.node.children).items if is_group else [item]:
            params += _read(file, item, inner.nodes)
    return with_marked_kinds(file, params)


def with_marked_kinds(file: ParsedFile, parameters: Sequence[Parameter]) -> list[Parameter]:
    """Return the parameters with the kinds that Python's `/` and `*` markers give them."""
    kinds, marked = [param.kind for param in parameters], []
    for at, param in enumerate(parameters):
        if file.table.parameter_markers and param.kind not in (*MARKERS, *SPREADS):
            is_late = "star" in kinds[:at] or "rest" in kinds[:at]
            kind: Kind = (
                "keyword" if is_late else "positional" if "slash" in kinds[at:] else "plain"
            )
            param = replace(param, kind=kind)
        marked.append(param)
    return marked


def _brackets(node: Node) -> Node | None:
    return node.child_by_field_name("parameters") or node.child_by_field_name("parameter")


def _read(file: ParsedFile, item: ListItem, nodes: Sequence[Node]) -> Iterator[Parameter]:
    table, node, (start, end) = file.table, nodes[-1], span_of(nodes)
    types = (part.type for part in (*nodes, *node.named_children[:1]))
    usual: Kind = "plain" if table.named_arguments else "positional"
    kind = next((_KINDS[token] for token in types if token in _KINDS), usual)
    written = node.child_by_field_name("type")
    annotation = file.bytes_of(written).removeprefix(b":").strip() if written else b""

    def opens(part: Node) -> bool:
        return part.type in table.transparent or bool(_AROUND_A_NAME.search(part.type))

    tokens = list(flattened(nodes, opens))
    declared = takewhile(lambda token: token.type not in ("=", ":", "["), tokens)
    names = [at for at, token in enumerate(declared) if token.type in (*_NAMES, *_PATTERNS)]
    # Go's `a, b int` declares two. Elsewhere, an earlier name is part of the type.
    names = names if table.shared_types else names[-1:]
    if pattern := None if names else node.child_by_field_name("pattern"):
        names = [sum(token.start_byte < pattern.start_byte for token in tokens)]
    is_unnamed = kind in MARKERS or (written and not names)
    for at in names or [0]:
        label = None if is_unnamed else tokens[at]
        name = " ".join(file.text(tokens[at]).split()) if label or kind in MARKERS else ""
        span = start, end
        if label and len(names) > 1:
            span = label.start_byte, end if at == names[-1] else label.end_byte
        yield Parameter(name, kind, span, label, annotation, item, Header(file, tokens, at))


def _is_receiver(signature: Signature, first: Parameter) -> bool:
    file = signature.file
    if not adapter_of(file).explicit_receiver:
        is_extension = file.source.data.startswith(
            f"{file.table.receiver} ".encode(), first.span[0]
        )
        return is_extension or first.name == file.table.receiver
    scope = variables_of(file).scopes.opened_by(signature.function)
    is_method = bool(scope and scope.parent and scope.parent.kind == "class")
    return is_method and first.kind in BY_POSITION and b"@staticmethod" not in signature.decorators
