"""The classes and attributes that SQLAlchemy names in strings and keywords."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from empryo.genome.extract.facts import UNKNOWN, Term, member_of
from empryo.genome.extract.rules.code import Code, Found
from empryo.genome.extract.rules.python_parts import (
    DictKeys,
    Each,
    call_at,
    last_name,
    string_at,
    written_to,
)
from empryo.genome.extract.rules.vocabulary import (
    Argument,
    Arguments,
    Call,
    Keywords,
    Outside,
    Part,
    Refers,
    Returns,
    RuleSet,
    Spelling,
    ThisClass,
    Visits,
    Wrapped,
)

_CLASS_NAME = r"(?<![\w.'\"])(?:[a-z_]\w*\.)*(?P<name>[A-Z]\w*(?:\.\w+)?)"
_EXPRESSION = Spelling(_CLASS_NAME, r"\.")
"""A class, or its attribute, in an expression such as `and_(User.id == Order.user_id)`."""
_SELECTING = frozenset({"query", "select", "update", "insert", "delete"})
_RUNNING = frozenset({"execute", "exec", "scalars", "scalar"})
_MAX_STEPS = 30


class _Mapped(Part):
    """The mapped classes, in which SQLAlchemy looks a name up whether or not it is imported."""

    def member(self, found: Found, name: str) -> Term | None:
        return ("rule", "sqlalchemy:mapped", name)


class _Annotation(Part):
    """The strings in a definition's annotation, such as `Mapped[list["Order"]]`."""

    def nodes(self, found: Found) -> Sequence[Node]:
        pending = list(found.definition.match.get("type", ())) if found.definition else []
        for node in pending:
            pending += node.named_children if node.type != "string" else ()
        return [node for node in pending if node.type == "string"]


class _Target(Part):
    """The class at the far end of a relationship."""

    def term(self, found: Found) -> Term | None:
        annotation = found.definition.match.get("type", ()) if found.definition else ()
        for node in (*Argument(0, "argument").nodes(found), *annotation):
            names = re.findall(r"\b(?!None\b)[A-Z]\w*", found.code.syntax.text(node))
            if names:
                return ("rule", "sqlalchemy:mapped", names[-1])
        return None


class _Related(Part):
    """What a relationship holds: one instance of its target or many, as the keys decide."""

    def term(self, found: Found) -> Term | None:
        target = _Target().term(found)
        return target and ("either", ("instance", target), ("many", ("instance", target)))


class _Entity(Part):
    """The class that a statement selects. With `joined`, it is the last that it has joined."""

    def __init__(self, *, joined: bool = False) -> None:
        self.starts = _SELECTING | {"join", "outerjoin", "select_from"} if joined else _SELECTING

    def term(self, found: Found) -> Term | None:
        code, pending = found.code, [found.node]
        for node in pending:
            name = last_name(code, node)
            if node.type == "attribute" and name == "query":
                owner = node.children[0]
                return code.terms.value(owner) if last_name(code, owner)[:1].isupper() else None
            if node.type == "call":
                call = call_at(code, node)
                if name in self.starts and call.arguments and node != found.node:
                    return self._only_class(code, call.arguments, name)
                runs = name in _RUNNING and call.arguments
                pending += call.arguments[:1] if runs else filter(None, [call.receiver])
            elif node.type in ("await", "parenthesized_expression"):
                pending += node.named_children
            elif node.type == "identifier" and len(pending) < _MAX_STEPS:
                pending += [value for value in written_to(code, node) if value not in pending]
        return None

    @staticmethod
    def _only_class(code: Code, arguments: list[Node], method: str) -> Term | None:
        is_class = last_name(code, arguments[0])[:1].isupper() and arguments[0].type != "call"
        is_alone = len(arguments) == 1 or method.endswith("join")
        return code.terms.value(arguments[0]) if is_class and is_alone else None

    def member(self, found: Found, name: str) -> Term | None:
        term = self.term(found)
        is_sure = last_name(found.code, found.node) == "filter_by"
        return member_of(term or UNKNOWN, name) if term or is_sure else None


def _declare_mapped(found: Found) -> None:
    if (owner := ThisClass().term(found)) and found.definition:
        found.code.declare(f"mapped:{owner[1]}", ())


def _is_session(found: Found) -> bool:
    is_named = re.search("session|db", last_name(found.code, found.receiver), re.IGNORECASE)
    return bool(
        is_named and len(found.arguments) > 1 and not string_at(found.code, found.arguments[0])
    )


_RELATIONSHIP = Call("*.relationship", "sqlmodel.Relationship")
_CONDITIONS = "order_by primaryjoin secondaryjoin foreign_keys remote_side"
_COLUMN = Call("*.Column", "*.mapped_column", "*.relationship", "sqlmodel.Field", "*.Relationship")
_WRITING = Call("*.values", "*.update")
_ONE = "first one one_or_none scalar scalar_one scalar_one_or_none first_or_404 get_or_404 get"

# With Flask-SQLAlchemy a file imports only the project's `db`, so these apply everywhere.
RULES = RuleSet(
    Visits(_COLUMN, _declare_mapped),
    Refers(
        _RELATIONSHIP,
        Each(
            Argument(0, "argument"),
            _Annotation(),
            *(Argument(keyword=keyword) for keyword in _CONDITIONS.split()),
        ),
        of=_Mapped(),
        spelling=_EXPRESSION,
    ),
    Refers(_RELATIONSHIP, Argument(keyword="back_populates"), of=_Target()),
    Returns(_RELATIONSHIP, _Related()),
    Refers(Call("sqlalchemy*.validates", "<db>.validates"), Arguments(), of=ThisClass()),
    Refers(Call("sqlalchemy*.synonym", "*.association_proxy"), Argument(0), of=ThisClass()),
    Outside(Call("sqlalchemy*.validates", "<db>.validates"), "hook", "it checks an attribute"),
    Outside(Call("*event.listens_for"), "hook", "SQLAlchemy calls it for an event"),
    Outside(_COLUMN, "field", "it is mapped to the database"),
    Refers(Call("*.filter_by"), Keywords(), of=_Entity(joined=True)),
    Refers(_WRITING, DictKeys(Argument(0)), of=_Entity()),
    Refers(Call("*.values"), Keywords(), of=_Entity()),
    Returns(
        Call("*.get", "*.get_one", "*.get_or_404", when=_is_session),
        Wrapped("instance", Argument(0)),
    ),
    Returns(Call(*(f"*.{name}" for name in _ONE.split())), Wrapped("instance", _Entity())),
    Returns(Call("*.all", "*.scalars"), Wrapped("many", Wrapped("instance", _Entity()))),
)
