"""Python's types that are written as strings or comments, outside plain annotations."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.base.source import encode
from empryo.genome.extract.facts import Term, member_of
from empryo.genome.extract.rules.code import Code, Found, Text
from empryo.genome.extract.rules.vocabulary import (
    Argument,
    Arguments,
    Call,
    Defined,
    InScope,
    Part,
    Refers,
    Returns,
    RuleSet,
    Scans,
    Slot,
    Spelling,
    Visits,
    mentions,
)
from empryo.genome.extract.terms import DOTTED_NAME

_TYPE = Spelling(f"(?P<name>{DOTTED_NAME.pattern})", r"\.")
_GENERIC = re.compile(
    r"(typing|typing_extensions|collections(\.abc)?)\.\w+"
    r"|builtins\.(list|dict|set|frozenset|tuple|type)"
)
_TYPE_COMMENT = re.compile(r"#\s*type:\s*(?!ignore\b)([^#]*)")
_NAMED_AGAIN = "TypeVar TypeVarTuple ParamSpec NewType NamedTuple TypedDict TypeAliasType"
_QUOTE = re.compile(rb"""["']""")


def _typing(*names: str) -> Call:
    return Call(*(f"typing{suffix}.{name}" for name in names for suffix in ("", "_extensions")))


def _strings_in(code: Code, node: Node) -> Iterator[Text]:
    """Yield the strings in a type, except for the data in `Literal` and `Annotated`."""
    pending = [node]
    while pending:
        node = pending.pop()
        parts = node.named_children
        if node.type == "string":
            yield from code.strings(node)
        elif node.type in ("subscript", "generic_type"):
            arguments = parts[1:] if node.type == "subscript" else parts[-1].named_children
            origin = next(iter(code.origins(parts[0])), "").rpartition(".")[2]
            role = code.terms.role(parts[0]) or code.syntax.family.generics.get(origin)
            pending += arguments[: {"opaque": 0, "first": 1}.get(role or "")]
        elif node.type != "call":
            pending += parts


def _add(code: Code, text: Text) -> None:
    for chain in _TYPE.chains(text):
        term, is_reference = code.terms.name(chain[0].text, text.start)
        for index, (start, name) in enumerate(chain):
            term = member_of(term, name) if index else term
            if index or is_reference:
                code.use(term, start, start + len(encode(name)), "type")


class _Quoted(Part):
    """The strings in a part that is a type."""

    def __init__(self, of: Part) -> None:
        self.of = of

    def texts(self, found: Found) -> Iterator[Text]:
        for node in self.of.nodes(found):
            yield from _strings_in(found.code, node)


class _OfType(Part):
    """A value of the type that the first argument denotes."""

    def term(self, found: Found) -> Term | None:
        written = found.arguments[0] if found.arguments else None
        if written and written.type == "string" and written.child_count == 3:
            return found.code.terms.quoted(written.children[1])
        return written and found.code.terms.typed(written)


def _is_alias(found: Found) -> bool:
    declared = found.match.get("type", ())
    return any(found.code.syntax.text(node).endswith("TypeAlias") for node in declared)


def _read_types(code: Code) -> None:
    """Read the strings nested in annotations and in `typing`'s generics, and type comments."""
    syntax = code.syntax
    data = syntax.source.data
    types = [match["context.type"][0] for match in syntax.matches("context.type")]
    types = [node for node in types if _QUOTE.search(data, *node.byte_range)]
    types = [node for node in types if node.parent and node.parent.type != "type_parameter"]
    for match in syntax.matches("generic"):
        argument = match["argument"][0]
        if argument.type in ("string", "list") and _is_generic(code, match["base"][0]):
            types.append(match["generic"][0])
    for node in dict.fromkeys(types):
        for text in _strings_in(code, node):
            _add(code, text)
    for start, comment in syntax.comments.items() if b"type:" in data else ():
        if found := _TYPE_COMMENT.match(syntax.text(comment)):
            _add(code, Text(start + found.start(1), found[1]))


def _is_generic(code: Code, base: Node) -> bool:
    name = code.syntax.text(base).rpartition(".")[2]
    may_be = name[:1].isupper() or name in ("list", "dict", "set", "frozenset", "tuple", "type")
    return may_be and any(map(_GENERIC.fullmatch, code.origins(base)))


def _read_own_name(found: Found) -> None:
    """Read the string in `T = TypeVar("T")`, which must repeat the name that is defined."""
    defined = found.definition
    for start, name in Argument(0).texts(found):
        if defined and defined.qualified and name == defined.text:
            found.code.use(("symbol", defined.qualified), start, start + len(encode(name)), "label")


def _types_in(place: Call | Defined, part: Part) -> Refers:
    return Refers(place, _Quoted(part), InScope(), _TYPE, "type")


RULES = RuleSet(
    _types_in(_typing("cast", "ForwardRef"), Argument(0, "typ")),
    _types_in(_typing("TypeVar", "NewType", "TypeAliasType", "assert_type"), Arguments(1)),
    _types_in(_typing("TypeVar", "ParamSpec"), Argument(keyword="bound")),
    _types_in(_typing("TypeVar", "ParamSpec"), Argument(keyword="default")),
    _types_in(
        Defined(kind="variable|field", file=mentions(b"TypeAlias"), when=_is_alias), Slot("value")
    ),
    Visits(_typing(*_NAMED_AGAIN.split()), _read_own_name),
    Visits(Call("collections.namedtuple", "enum.Enum", "enum.IntEnum"), _read_own_name),
    Returns(_typing("cast"), _OfType()),
    Scans(_read_types),
)
