"""Find the lambdas and method references that implement the one method of a Java interface.

interface Area { int of(int width, int height); }
Area flat = (width, height) -> width * height;
"""

from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.analysis.signatures import Signature, read_parameters
from empryo.genome.edit.rename.places import Place
from empryo.genome.extract.facts import Symbol, site_owner
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import parts, walk


def lambdas_for(
    genome: Genome, method: Symbol, signature: Signature
) -> Iterator[tuple[Place, Signature | None]]:
    """Yield each one's place, which has a reason unless it is sure, and a lambda's signature."""
    if not _is_functional(signature):
        return
    owner = method.parent.rpartition(".")[2]
    takers = {site_owner(path, site) for path, site in genome.sites(method.path, method.parent)}
    # A call of a class passes its arguments to the constructor.
    takers |= {(path, name.rpartition(".")[0]) for path, name in takers}
    paths = {path for key in takers for path in (key[0], *(user for user, _ in genome.sites(*key)))}
    for path in sorted(path for path in paths if path.endswith(".java")):
        file = parse(genome.snapshot.source(path))
        for node in walk(file.root):
            if node.type not in ("lambda_expression", "method_reference"):
                continue
            listed, declared = node.child_by_field_name("parameters"), _declared_type(node)
            own = listed and Signature(file, node, listed, None, read_parameters(file, listed))
            fits = not own or len(own.parameters) == len(signature.parameters)
            if fits and declared in ("", owner):
                reason = "" if declared else f"This may implement {method.qualified}."
                yield Place.of(file.source, node.start_byte, "", reason), own


def _is_functional(signature: Signature) -> bool:
    body = signature.function.parent
    if not (body and body.type == "interface_body" and signature.file.family.name == "java"):
        return False
    methods = (node for node in parts(body) if node.type == "method_declaration")
    return [node for node in methods if not node.child_by_field_name("body")] == [
        signature.function
    ]


def _declared_type(value: Node) -> str:
    """Return the plain name of the type of the variable that a value initializes, or ""."""
    holder = value.parent if value.parent and value.parent.type == "variable_declarator" else None
    declared = holder and holder.parent and holder.parent.child_by_field_name("type")
    return (declared.text or b"").decode().partition("<")[0].rpartition(".")[2] if declared else ""
