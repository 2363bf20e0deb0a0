"""Find what is named at a position, and rename it if it is neither a symbol nor a parameter."""

import asyncio
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.errors import BadInput, Unavailable
from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import ChangeSet, Renamed
from empryo.genome.edit.identifiers import name_taken, require_identifier
from empryo.genome.edit.rename.occurrences import is_text_node
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.edit.rename.value_flow import signature_of
from empryo.genome.edit.rename.variables import (
    is_label,
    name_node_at,
    rename_label,
    rename_variable,
    variable_at,
)
from empryo.genome.edit.server_queries import assistants_for, definitions_of, response
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import WITH_CALLS
from empryo.genome.query.targets import position_of
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import enclosing, parts
from empryo.genome.syntax.tree import ParsedFile

_LISTS_NAMES = frozenset({"object", "object_type", "union_type"})


class NamedParameter(NamedTuple):
    """Identifies a parameter of a function whose calls may name it."""

    function: Symbol
    name: str


class OtherName(NamedTuple):
    """Locates a name that is no symbol, such as a local, an alias or a key."""

    file: ParsedFile
    offset: int


Named = Symbol | NamedParameter | OtherName


async def named_at(transaction: Transaction, path: str, offset: int) -> Named | None:
    """Return what is named at an offset, or `None` in a file that is not source."""
    genome = transaction.genome
    if not genome.facts(path):
        return None
    named = await asyncio.to_thread(_named_at, genome, path, offset)
    if not isinstance(named, OtherName) or not (node := name_node_at(named.file, offset)):
        return named
    variable = await asyncio.to_thread(variable_at, named.file, offset)
    if variable or is_label(node):
        return named
    # A member of a value whose type only the server knows, or whose name only one class has.
    for found in (await definitions_of(transaction, [(path, offset)])).values():
        hits = (genome.symbol_at(*location) for location in found if location[0])
        symbols = (hit.symbol for hit in hits if hit and hit.symbol.name == named.file.text(node))
        return next(symbols, named)
    return await asyncio.to_thread(_only_member, genome, named.file, node) or named


def _named_at(genome: Genome, path: str, offset: int) -> Named:
    file, hit = parse(genome.snapshot.source(path)), genome.symbol_at(path, offset)
    if hit and file.source.data[hit.start : hit.end] == encode(hit.symbol.name):
        return hit.symbol
    node = name_node_at(file, offset)
    parameter = node and file.language.name in WITH_CALLS and _parameter(genome, file, node)
    return parameter or OtherName(file, offset)


def _parameter(genome: Genome, file: ParsedFile, node: Node) -> NamedParameter | None:
    """Return the parameter that a variable is, or that a keyword argument goes to."""
    path, name, label = file.source.path, file.text(node), None
    if use := variable_at(file, node.start_byte):
        label = variables_of(file).of(use.variable)[0].node
        functions = [genome.enclosing(path, label.start_byte)]
    else:
        callees = (m["callee"][0] for m in file.matches("keyword") if m["keyword"][0] == node)
        hits = [hit for callee in callees if (hit := genome.symbol_at(path, callee.end_byte - 1))]
        constructors = RelatedSymbols(genome).evaluator.constructors
        keys = (key for hit in hits for key in constructors(("symbol", *hit.symbol[:2])))
        functions = [*(hit.symbol for hit in hits), *(genome.named(*k[1:])[0] for k in keys)]
    for function in filter(None, functions):
        signature = signature_of(parse(genome.snapshot.source(function.path)), function)
        for parameter in signature.parameters if signature and function.kind != "property" else ():
            if parameter.name == name and label in (None, parameter.label):
                return NamedParameter(function, name)
    return None


def _only_member(genome: Genome, file: ParsedFile, node: Node) -> Symbol | None:
    """Return the member that `x.name` on an unknown value must mean, if just one has the name."""
    related, name, path = RelatedSymbols(genome), file.text(node), file.source.path
    terms = (
        term
        for user, term, uses in related.member_terms(name)
        if user == path and any(use[0] == node.start_byte for use in uses)
    )
    if not any(not related.evaluator.evaluate(path, term) for term in terms):
        return None
    members = sorted(related.members_called(name, file.family))
    is_one = members and set(members) <= related.group({members[0]})
    return genome.named(*members[0])[0] if is_one else None


async def rename_other(
    transaction: Transaction, named: OtherName, name: str, *, text: bool
) -> None:
    """Rename a variable or a label by the file's scopes, and anything else by the server."""
    file, offset = named
    node = name_node_at(file, offset)
    if node and file.text(node) == name:
        return
    if node and is_label(node):
        await asyncio.to_thread(rename_label, transaction, file, node, name)
    elif use := await asyncio.to_thread(variable_at, file, offset):
        await asyncio.to_thread(rename_variable, transaction, file, use, name, text=text)
    else:
        await _by_server(transaction, file, node or file.node_at(offset, offset + 1), name)


async def _by_server(transaction: Transaction, file: ParsedFile, node: Node, name: str) -> None:
    path, start, old = file.source.path, node.start_byte, file.text(node)
    where = position_of(file.source, start)
    _require_free(file, node, name)
    assistants = await assistants_for(transaction, path) if node.is_named else ()
    for assistant in assistants:
        request = assistant.renamed(transaction.snapshot, path, start, name)
        try:
            edits = await response(assistant, request, transaction.timeout)
        except Unavailable as error:
            if isinstance(error.__cause__, TimeoutError):
                raise
            continue  # A server answers with an error where it finds nothing to rename.
        if edits and edits.files:
            for changed, data in edits.files.items():
                transaction.put(changed, data)
            record = Renamed(old, name, True, False, frozenset({path}), is_settled=True)
            transaction.record(ChangeSet(renames=(record,), moved=edits.moved))
            return
    if node.is_named and not assistants:
        advice = transaction.checkers.advice(file.language.name)
        raise BadInput("no_server", f"Only a language server can rename {where}. {advice}")
    raise BadInput(
        "unknown_target", f"Nothing that the project defines is named at {where}. Check the column."
    )


def _require_free(file: ParsedFile, node: Node, name: str) -> None:
    """Refuse a name that is invalid, or that the same object or union has. Servers allow both."""
    if not is_text_node(node):
        require_identifier(file.family, name, member=True)
        if file.family.implicit_methods.fullmatch(name):
            raise BadInput("bad_name", f"The language itself calls {name}. Choose another name.")
    elif set(name) & set("\"'`\\\r\n"):
        raise BadInput("bad_name", f"{name!r} cannot be written in this string. Choose another.")
    holder = enclosing(node, _LISTS_NAMES)
    while holder and holder.parent and holder.type == holder.parent.type == "union_type":
        holder = holder.parent
    entries = parts(holder) if holder else []
    for entry in entries:
        if entry.type == "union_type":
            entries += parts(entry)
        elif file.specifier((entry.named_children or [entry])[0]) == name:
            raise name_taken(name, f"at {file.where(entry)}")
