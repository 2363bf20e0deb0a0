"""Tell whether the objects of a Python class can reach code that does not know their class."""

from tree_sitter import Node

from empryo.genome.analysis.variables import variables_of
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.extract.facts import Key
from empryo.genome.index.genome import Genome
from empryo.genome.resolve.values import FOREIGN
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import walk
from empryo.genome.syntax.tree import ParsedFile


def is_confined(genome: Genome, related: RelatedSymbols, members: set[Key]) -> bool:
    """Return whether the classes of these members are made, and their objects never passed on.

    Such an object is only used on the spot, as in `Splitter().run(text)`, or through a local.
    """
    classes, is_made = related.ancestors(members), False
    if FOREIGN in classes or not all(path.endswith(".py") for path, _ in members):
        return False
    for _, path, owner in classes:
        file = parse(genome.snapshot.source(path))
        for symbol in genome.named(path, owner):
            inside = walk(file.node_at(symbol.header[0], symbol.end))
            selves = (n for n in inside if n.type == "identifier" and n.text in (b"self", b"cls"))
            is_plain = b"@" not in file.source.data[symbol.start : symbol.header[0]]
            if not is_plain or not all(_is_receiver(n) or _is_parameter(n) for n in selves):
                return False
        for user, (start, end, _, kind, _, _) in genome.sites(path, owner):
            if kind in ("import", "inherit", "doc"):
                continue
            caller = parse(genome.snapshot.source(user)) if kind == "call" else None
            if not (caller and _stays(caller, caller.node_at(start, end))):
                return False
            is_made = True
    return is_made


def _stays(file: ParsedFile, name: Node) -> bool:
    """Return whether the object that a call of `name` makes is used only as a receiver."""
    callee = name.parent if name.parent and name.parent.type == "attribute" else name
    call = callee.parent or callee
    if call.parent is None or call.parent.type != "assignment":
        return _is_receiver(call)
    variables = variables_of(file)
    use = variables.at(call.parent.children[0])
    if not (use and use.variable.is_local):
        return False
    uses = variables.of(use.variable)
    return all(_is_receiver(each.node) for each in uses if each != use)


def _is_receiver(node: Node) -> bool:
    return bool(node.parent and node.parent.type == "attribute" and node.parent.children[0] == node)


def _is_parameter(node: Node) -> bool:
    return bool(node.parent and node.parent.type == "parameters")
