"""Find the project's properties that change something when they are read."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from tree_sitter import Node

from empryo.genome.extract.facts import Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages.profile import words
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import BLOCKS, FUNCTIONS, MEMBERS, ancestors, unwrapped, walk

_WRITES = words(
    """assignment augmented_assignment assignment_expression augmented_assignment_expression
    update_expression"""
)
_CALLS = words("call call_expression")
_CONSUMES = re.compile(rb"next|.*\.(pop\w*|shift|next|read\w*|recv\w*|get_nowait)", re.DOTALL)
_OWN = (b"self", b"cls", b"this")

_acts: ContextVar[Callable[[str], bool]] = ContextVar("acts", default=lambda name: False)


@contextmanager
def getters_of(genome: Callable[[], Genome]) -> Iterator[None]:
    """Let `is_acting_getter` answer for a project, since all other analysis sees just one file."""
    token = _acts.set(cache(lambda name: _has_acting_getter(genome(), name)))
    try:
        yield
    finally:
        _acts.reset(token)


def is_acting_getter(name: str) -> bool:
    """Return whether reading a member of this name may run a getter that has a side effect."""
    return _acts.get()(name)


def _has_acting_getter(genome: Genome, name: str) -> bool:
    paths = (path for path in genome.files if f".{name}\n" in genome.entries[path].defines)
    symbols = (symbol for path in paths for symbol in genome.symbols(path))
    return any(_is_acting(genome, s) for s in symbols if (s.name, s.kind) == (name, "property"))


def _is_acting(genome: Genome, getter: Symbol) -> bool:
    file, start = parse(genome.snapshot.source(getter.path)), getter.name_starts[0]
    function = file.node_at(start, start + 1).parent
    body = function.child_by_field_name("body") if function else None
    head = file.source.data[getter.start : start]
    if body is None or re.search(rb"cached|\.(setter|deleter)\b|\bset\s+\Z", head):
        return False
    return any(_changes(node) and not _is_lazy(node, body) for node in walk(body, stop=FUNCTIONS))


def _changes(node: Node) -> bool:
    """Return whether a node sets a field, consumes a value, or is a call made for its effect."""
    if node.type in _WRITES:
        target = node.named_children[0]
        is_counted = node.type != "assignment" and target.type in MEMBERS
        return is_counted or (target.text or b"").startswith(tuple(own + b"." for own in _OWN))
    if node.type in _CALLS and _CONSUMES.fullmatch(node.children[0].text or b""):
        return True
    is_statement = node.parent is not None and node.parent.type in BLOCKS
    call = unwrapped(node) if is_statement else None
    return call is not None and call.type in _CALLS and _leaves_locals(call.children[0])


def _leaves_locals(callee: Node) -> bool:
    """Return whether a callee is anything but a method of a variable, such as `parts.append`."""
    receiver = callee.children[0] if callee.type in MEMBERS else None
    return receiver is None or receiver.type != "identifier" or receiver.text in _OWN


def _is_lazy(node: Node, body: Node) -> bool:
    """Return whether a node fills a field that the getter tests first, which it does only once."""
    if node.type not in ("assignment", "assignment_expression"):
        return b"??=" in (node.text or b"") and node.type in _WRITES
    field = re.split(rb"[.\[]", node.named_children[0].text or b"")[1]
    earlier = (body.text or b"")[: node.start_byte - body.start_byte]
    is_handler = any(each.type == "except_clause" for each in ancestors(node))
    return is_handler or bool(re.search(rb"\bif\b.*\b%b\b" % re.escape(field), earlier))
