"""The notation in which Django names fields and models: `pen__name__iexact`, `"barn.Goat"`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from empryo.genome.base.source import encode
from empryo.genome.extract.facts import UNKNOWN, Term, shallow
from empryo.genome.extract.rules.code import Code, Found, Text
from empryo.genome.extract.rules.python_parts import (
    call_at,
    entries,
    last_name,
    string_at,
    written_to,
)
from empryo.genome.extract.rules.vocabulary import Argument, Part, Spelling, ThisClass

LOOKUP = Spelling(r"\A[-^=@$]?(?P<name>[^\W\d]\w*)\Z", "__")
"""A path through relations, after an ordering's sign or a search field's prefix."""

_EXPRESSIONS = re.compile(r"django\.(db\.models|contrib\.(postgres|gis))\.")
_LITERAL = frozenset({"Value", "RawSQL", "Subquery", "Exists", "OuterRef", "SearchQuery"})
_CONDITIONS = frozenset({"Q", "When"})
_ONE_FIELD = frozenset(
    {"Prefetch", "FilteredRelation", "StringAgg", "Trunc", "Extract", "Collate", "OpClass"}
    | {"TrigramSimilarity", "TrigramDistance"}
)
_FIELD_KEYWORDS = frozenset(
    {"then", "default", "order_by", "ordering", "partition_by", "fields", "include", "expression"}
)
_COMPOUND = frozenset(
    {"binary_operator", "unary_operator", "boolean_operator", "parenthesized_expression"}
    | {"conditional_expression", "list", "tuple", "set", "list_splat", "argument_list"}
    | {"expression_list"}
)
_COMPREHENSIONS = frozenset({"list_comprehension", "generator_expression"})
_LOOSE = ("Q", "F", "OuterRef", "When", "Prefetch", "Count", "Sum", "Avg", "Min", "Max")
_MAX_NODES = 400


def is_history(found: Found) -> bool:
    """Return whether a place is in a migration, where names are those of an earlier day."""
    return "/migrations/" in f"/{found.code.syntax.source.path}"


def _conditions(call: Found) -> list[tuple[Text, Node]]:
    """Return a call's keywords with their values, those from `**` included."""
    keyed = ("keyword_argument", "dictionary_splat")
    given = [node for node in call.node.children[-1].named_children if node.type in keyed]
    return list(entries(call.code, given))


def fields_in(code: Code, nodes: Sequence[Node], *, strings: bool) -> Iterator[Text]:
    """Yield the lookups in query expressions. With `strings`, a bare string is one too."""
    pending, followed = [(node, strings) for node in nodes], set()
    for node, is_field in pending:
        kind = node.type
        if kind == "string":
            yield from code.strings(node) if is_field else ()
        elif kind in _COMPOUND:
            # In arithmetic a string is a value, but a sum of lists is still a list of fields.
            is_sum = kind == "binary_operator" and any(c.type == "string" for c in node.children)
            parts = node.named_children[:: 2 if kind == "conditional_expression" else 1]
            pending += [(part, is_field and not is_sum) for part in parts]
        elif kind in _COMPREHENSIONS:
            pending.append((node.named_children[0], False))
        elif kind == "identifier" and node.text not in followed and len(pending) < _MAX_NODES:
            followed.add(node.text)
            pending += [(value, is_field) for value in written_to(code, node)]
        elif kind == "call":
            call, name = call_at(code, node), last_name(code, node)
            if name in ("asc", "desc") and call.receiver:
                pending.append((call.receiver, False))
            elif name[:1].isupper() and name not in _LITERAL and not name.endswith("Field"):
                if not any(map(_EXPRESSIONS.match, code.origins(node.children[0]))):
                    continue
                arguments = call.arguments[: 1 if name in _ONE_FIELD else None]
                pending += [(argument, name not in _CONDITIONS) for argument in arguments]
                for key, value in _conditions(call):
                    is_lookup = name in _CONDITIONS and key.text not in ("then", "_connector")
                    yield from [key] * is_lookup
                    if key.text != "queryset":
                        pending.append((value, key.text in _FIELD_KEYWORDS and not is_lookup))


@dataclass(frozen=True)
class Lookups(Part):
    """The lookups in a part: its strings, and those inside `F`, `Q`, indexes and aggregates."""

    of: Part

    def texts(self, found: Found) -> Iterator[Text]:
        return fields_in(found.code, self.of.nodes(found), strings=True)


class Conditions(Part):
    """The lookups of a call such as `filter`: its keywords, and the expressions that it takes."""

    def texts(self, found: Found) -> Iterator[Text]:
        values = list(found.arguments)
        for key, value in _conditions(found):
            is_defaults = key.text in ("defaults", "create_defaults")
            for name, given in entries(found.code, [value]) if is_defaults else [(key, value)]:
                yield name
                values.append(given)
        yield from fields_in(found.code, values, strings=False)


class Selections(Part):
    """The lookups of a call such as `values`, whose keywords are new names and not fields."""

    def texts(self, found: Found) -> Iterator[Text]:
        yield from fields_in(found.code, found.arguments, strings=True)
        values = [value for _, value in found.keywords.values()]
        yield from fields_in(found.code, values, strings=False)


def lookup_uses(
    chain: Sequence[Text], owner: Term, resolver: str
) -> Iterator[tuple[Term, int, int]]:
    """Yield the use of each step of a lookup, and of the name inside `pen_id` or `goat_set`."""
    for start, name in chain:
        stem, _, suffix = name.rpartition("_")
        if stem and suffix in ("id", "set"):
            yield ("rule", f"django:{suffix}_of", owner, stem), start, start + len(encode(stem))
        owner, resolver = ("rule", resolver, shallow(owner), name), "django:step"
        yield owner, start, start + len(encode(name))


@dataclass(frozen=True)
class Fields(Part):
    """The fields of the model that a part is, holds rows of, or serves as a form or a view does."""

    of: Part
    resolver: str = "django:field"

    def uses(self, found: Found, chain: Sequence[Text]) -> Iterator[tuple[Term, int, int]]:
        if not is_history(found) and (owner := self.of.term(found)):
            yield from lookup_uses(chain, owner, self.resolver)


def read_loose_expressions(code: Code) -> None:
    """Add the lookups of each `Q` or `F` that no query was seen to take."""
    calls = [match["call"][0] for name in _LOOSE for match in code.calls.get(name, ())]
    if not calls or is_history(call_at(code, calls[0])):
        return
    taken = {use[0] for term, uses in code.uses.items() if term[0] == "rule" for use in uses}
    for call in calls:
        is_outer = last_name(code, call) == "OuterRef"
        nodes = call_at(code, call).arguments if is_outer else [call]
        for text in fields_in(code, nodes, strings=True):
            for chain in (chain for chain in LOOKUP.chains(text) if chain[0].start not in taken):
                for term, start, end in lookup_uses(chain, UNKNOWN, "django:field"):
                    code.use(term, start, end)


class Models(Part):
    """The models of the project, in which `"Goat"` or `"barn.Goat"` is looked up."""

    def uses(self, found: Found, chain: Sequence[Text]) -> Iterator[tuple[Term, int, int]]:
        start, name = chain[-1]
        if len(chain) <= 2 and name != "self" and not is_history(found):
            label = chain[0].text if len(chain) == 2 else ""
            yield ("rule", "django:model", label, name), start, start + len(encode(name))


class Target(Part):
    """The model to which a relation leads."""

    def term(self, found: Found) -> Term | None:
        for node in Argument(0, "to").nodes(found):
            label, _, name = string_at(found.code, node).rpartition(".")
            if name == "self":
                return ThisClass().term(found)
            if name:
                return ("rule", "django:model", label, name)
            if last_name(found.code, node) == "AUTH_USER_MODEL":
                return ("rule", "django:user")
            return found.code.terms.value(node)
        return None
