"""The members that Java names in anonymous classes, `case` labels, Javadoc and strings."""

import re

from empryo.genome.base.source import decode
from empryo.genome.extract.facts import UNKNOWN, Term, member_of
from empryo.genome.extract.rules.code import Code, Found
from empryo.genome.extract.rules.vocabulary import (
    Captured,
    Refers,
    RuleSet,
    Scans,
    Slot,
    ThisClass,
    Visits,
)
from empryo.genome.syntax.nodes import walk

_JAVADOC = re.compile(rb"(?:\{@(?:link|linkplain|value)|@see|@throws)\s+([A-Z][\w.]*)?(?:#(\w+))?")
_CLASS_BODIES = frozenset({"class_body"})


def _read_anonymous(found: Found) -> None:
    """Read the methods of an anonymous class, and its own calls, as members of its base."""
    code, created = found.code, found.match.get("created")
    if created:
        base = code.terms.typed(created[0])
    else:
        enum = code.scopes.at(found.node.start_byte - 1).nearest("class").owner
        base = ("instance", ("symbol", enum)) if enum else UNKNOWN
    for member in found.node.named_children if base != UNKNOWN else ():
        for node in walk(member, stop=_CLASS_BODIES):
            receiver = node.child_by_field_name("object")
            is_own = node.type == "method_invocation" and (
                not receiver or receiver.type in ("this", "super")
            )
            name = node.child_by_field_name("name")
            if name and (is_own or node.type == "method_declaration"):
                term = member_of(base, code.syntax.text(name))
                code.use(term, *name.byte_range, "call" if is_own else "value")


def _read_case(found: Found) -> None:
    """Read `case RED` as a member of the value that is switched on."""
    code = found.code
    term = member_of(code.terms.value(found.match["subject"][0]), code.syntax.text(found.node))
    code.use(term, *found.node.byte_range, "value")


def _read_javadoc(code: Code) -> None:
    data = code.syntax.source.data
    for tag in _JAVADOC.finditer(data):
        if code.syntax.node_at(*tag.span()).type != "block_comment":
            continue
        start, term = tag.start(1), None
        for part in tag[1].split(b".") if tag[1] else ():
            name = decode(part)
            term = member_of(term, name) if term else code.terms.name(name, start)[0]
            code.use(term, start, start + len(part), "doc")
            start += len(part) + 1
        if tag[2] and (owner := term or _documented_class(code, tag.end())):
            code.use(member_of(owner, decode(tag[2])), *tag.span(2), "doc")


def _documented_class(code: Code, offset: int) -> Term | None:
    """Return the class around a comment, or else the one below it."""
    around = code.scopes.at(offset).nearest("class").owner
    below = (each.qualified for each in code.definitions if each.name.start_byte > offset)
    return ("symbol", owner) if (owner := around or next(below, "")) else None


RULES = RuleSet(
    Visits(Captured("anonymous"), _read_anonymous),
    Visits(Captured("case"), _read_case),
    Refers(Captured("reflected"), Slot("reflected"), of=Slot("reflected_in")),
    Refers(Captured("provider"), Slot("provider"), of=ThisClass()),
    Scans(_read_javadoc),
)
