"""Find the member that a destructured parameter takes, so that it can be renamed as a parameter.

function tag({ label }: { label: string })    ->    function tag({ text }: { text: string })
tag({ label: "new" })                               tag({ text: "new" })
"""

from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import encode
from empryo.genome.edit.identifiers import name_taken
from empryo.genome.edit.rename.places import Place
from empryo.genome.edit.rename.rename import name_edits, rename
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.components import key_of
from empryo.genome.extract.extractor import extractor_of
from empryo.genome.extract.facts import Symbol
from empryo.genome.languages import language_of
from empryo.genome.syntax.nodes import parts
from empryo.genome.syntax.tree import ParsedFile


def destructured(transaction: Transaction, function: Symbol, name: str) -> Node | None:
    """Return the key `name` in a pattern that is one of a function's parameters."""
    language = language_of(function.path)
    is_script = language and language.family.name == "typescript"
    keys = map(key_of, _entries(transaction.parse(function.path), function)) if is_script else ()
    return next((key for key in keys if key and key.text == encode(name)), None)


def _entries(syntax: ParsedFile, function: Symbol) -> Iterator[Node]:
    for definition in extractor_of(syntax).definitions:
        if definition.qualified == function.qualified and definition.inner:
            listed = definition.inner.node.child_by_field_name("parameters")
            for parameter in parts(listed) if listed else ():
                pattern = parameter.child_by_field_name("pattern") or parameter
                yield from parts(pattern) if pattern.type == "object_pattern" else ()


async def rename_prop(transaction: Transaction, function: Symbol, key: Node, new: str) -> None:
    """Rename the member that `key` takes, and the variable too if it has the member's name."""
    genome, path = transaction.genome, function.path
    members = (
        member
        for file, by_name in genome.links(path).items()
        for qualified, sites in by_name.items()
        if any(site[0] == key.start_byte and site[5] == "named" for site in sites)
        for member in genome.named(file, qualified)
    )
    old = transaction.parse(path).text(key)
    if (member := next(members, None)) is None:
        raise BadInput(
            "not_applicable",
            f"No type in the project declares {old} for {function.target}, so its callers' keys "
            "cannot be found. Give the parameter a type first.",
        )
    await rename(transaction, member, new)
    syntax = transaction.parse(path)
    pair = (renamed := destructured(transaction, function, new)) and renamed.parent
    if not (pair and pair.type == "pair_pattern" and key.type.startswith("shorthand")):
        return
    value = parts(pair)[-1]
    variables = variables_of(syntax)
    declared = variables.at(value.child_by_field_name("left") or value)
    assert declared
    body = variables.between(*declared.variable.scope.node.byte_range)
    if taken := next((use for use in body if use.variable.name == new), None):
        raise name_taken(new, f"at {syntax.where(taken.node)}")
    uses = (use.node for use in variables.of(declared.variable) if use != declared)
    places = [Place.of(syntax.source, node.start_byte, old) for node in uses]
    edits = name_edits(syntax.source, places, old, new, False)
    transaction.splice(
        syntax.source, [(pair.start_byte, declared.node.end_byte, encode(new)), *edits]
    )
