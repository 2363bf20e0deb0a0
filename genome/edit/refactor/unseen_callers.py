"""Find what calls a function from where its arguments cannot be rewritten, such as a framework."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.analysis.signatures import Signature
from empryo.genome.analysis.variables import variables_of
from empryo.genome.edit.refactor.call_sites import CallSites
from empryo.genome.edit.rename.places import Place
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.nodes import FUNCTIONS, MEMBERS, parts, siblings, walk

_KEEPS_THE_CALL = re.compile(
    r"(^|\.)((static|class|abstract)method|overload|override|final|no_type_check|deprecated"
    r"|(lru_)?cache|(async)?contextmanager|mark\.\w+)$"
)
_PASSES_ALL = re.compile(rb"\(\s*((self|cls),\s*)?\*\w+,\s*\*\*\w+,?\s*\)")
_COPIES_METADATA = (b"wraps", b"update_wrapper", b"cast", b"iscoroutinefunction")


def outside_callers(genome: Genome, sites: CallSites) -> list[Place]:
    """Return the declarations that a framework, a library or a decorator calls."""
    places = list(sites.outside)
    for signature in sites.signatures:
        file = signature.file
        for head in (
            head
            for head in _decorators(signature)
            if not _is_transparent(genome, sites, signature, head)
        ):
            name = signature.function.child_by_field_name("name") or signature.function
            why = f"@{file.text(head)} gets {sites.symbol.name}, and may call it."
            places.append(Place.of(file.source, name.start_byte, sites.symbol.name, why))
    return places


def _decorators(signature: Signature) -> Iterator[Node]:
    """Yield the name of each of a function's decorators, without its arguments."""
    for node in siblings(signature.function, backwards=True):
        if node.type != "decorator":
            return
        value = parts(node)[0]
        yield value.children[0] if value.type in ("call", "call_expression") else value


def _is_transparent(genome: Genome, sites: CallSites, signature: Signature, head: Node) -> bool:
    """Return whether a decorator only passes on the arguments that the function is called with."""
    if _KEEPS_THE_CALL.search(signature.file.text(head)):
        return True
    hit = genome.symbol_at(signature.file.source.path, head.end_byte - 1)
    if not hit or hit.symbol.kind != "function":
        return False
    file, start = sites.file(hit.symbol.path), hit.symbol.name_starts[-1]
    functions = [
        node
        for node in walk(file.node_at(start, start + 1).parent or file.root)
        if node.type in FUNCTIONS
    ]
    # A decorator with arguments returns the one that gets the function.
    is_factory = bool(head.parent and head.parent.type == "call")
    takers = functions[is_factory : is_factory + 1]
    listed = takers[0].child_by_field_name("parameters") if takers else None
    for taken in variables_of(file).between(*listed.byte_range)[:1] if listed else ():
        uses = (use.node for use in variables_of(file).of(taken.variable) if use != taken)
        return all(map(_only_passes_on, uses))
    return False


def _only_passes_on(function: Node) -> bool:
    parent = function.parent or function
    if parent.type == "call":
        return bool(_PASSES_ALL.fullmatch(parent.children[-1].text or b""))
    if parent.type == "argument_list" and parent.prev_sibling:
        return (parent.prev_sibling.text or b"").endswith(_COPIES_METADATA)
    return parent.type in (*MEMBERS, "return_statement")
