"""Write a variable's value wherever it is read, and remove the variable.

total = price * 2    ->    pay(price * 2)
pay(total)
"""

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.control_flow import Flow, is_optional_chain
from empryo.genome.analysis.side_effects import (
    effect_of,
    flow_around,
    free_names,
    is_stable,
    makes_object,
    uses_this,
    why_not_later,
)
from empryo.genome.analysis.variables import Occurrence, variables_of
from empryo.genome.base.errors import BadInput, did_you_mean
from empryo.genome.edit.refactor.call_sites import callee_at
from empryo.genome.edit.refactor.indirect_calls import Patch
from empryo.genome.edit.refactor.selection import calls_method, is_value, with_brackets
from empryo.genome.edit.refactor.substitution import Substitution
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.precedence import as_variable, fit_expression
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.text.statement_list import remove_statement
from empryo.genome.edit.text.style import indent_at
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import BY_NAME, Symbol
from empryo.genome.languages import language_of
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import BINDS_THIS, BLOCKS, Span, enclosing, parts, within
from empryo.genome.syntax.tree import ParsedFile


def inline_local(
    transaction: Transaction, file: ParsedFile, bounds: Span, name: str, line: int | None
) -> None:
    writes = [use for use in variables_of(file).between(*bounds) if use.writes]
    named = [use for use in writes if use.variable.name == name]
    lines = [file.source.line_of(use.node.start_byte) for use in named]
    chosen = [use for use, at in zip(named, lines, strict=True) if line in (None, at)]
    if not chosen:
        hint = did_you_mean(name, (use.variable.name for use in writes)) * (not named)
        where = "there" if line is None else f"on line {line}"
        raise BadInput("unknown_target", f"Nothing assigns to {name} {where}.{hint}")
    if len(chosen) > 1:
        at = ", ".join(map(str, lines))
        raise file.refusal(chosen[1].node, f"{name} is assigned on lines {at}. Choose by `line`.")
    _inline_in_flow(transaction, file, chosen[0])


def inline_symbol(transaction: Transaction, symbol: Symbol, *, keep: bool) -> None:
    genome, file = transaction.genome, transaction.parse(symbol.path)
    start = symbol.name_starts[-1]
    write = variables_of(file).at(file.node_at(start, start + 1))
    if not write or write.variable.is_local:
        raise BadInput("not_applicable", f"{symbol.target} is not a top-level variable. Name one.")
    value, sites = _value(file, write), sorted(genome.sites(symbol.path, symbol.qualified))
    for path, named in (pair for pair in sites if pair[1][3] in BY_NAME):
        user = transaction.parse(path) if language_of(path) else None
        if user and Patch.around(user, user.node_at(*named[:2])):
            raise file.refusal(write.node, f"{path}:{named[2]} replaces {symbol.name} by its name.")
    if not is_stable(file, write.variable):
        raise file.refusal(write.node, f"{symbol.name} is assigned more than once.")
    names = free_names(file, value)
    is_fixed = all(is_stable(file, use.variable) for use in names)
    if effect_of(file, [value]) or makes_object(value) or not is_fixed:
        for path, use in (site for site in sites if site[0] != symbol.path or keep):
            raise file.refusal(value, f"this is not a constant, and {path}:{use[2]} shares it.")
        return _inline_in_flow(transaction, file, write)
    substitution, codes = Substitution(transaction, file), {symbol.path: file}
    for path, (start, end, _, kind, _, manner) in sites:
        if kind not in (*BY_NAME, "import") and manner != "likely":
            user = codes.setdefault(path, codes.get(path) or parse(genome.snapshot.source(path)))
            name = user.node_at(start, end)
            is_member = name.parent and name.parent.type in ("attribute", "member_expression")
            site = callee_at(name)[0] if is_member and name.prev_sibling else name
            if not (site.parent and site.parent.type == "export_statement"):
                _substitute(substitution, user, site, value)
    return substitution.finish(symbol, keep=keep)


def _inline_in_flow(transaction: Transaction, file: ParsedFile, write: Occurrence) -> None:
    value, name = _value(file, write), write.variable.name
    flow = flow_around(file, write.node)
    reads = [use.node for use in _reads(flow, write)]
    origin = [at for at, use in flow.writes.items() if use == write]
    names = {use.variable for use in free_names(file, value)}
    effect = effect_of(file, [value])
    if why := why_not_later(
        flow, origin, reads, effect, is_object=makes_object(value), names=names
    ):
        raise file.refusal(write.node, f"{name} cannot be inlined, since {why}.")
    substitution = Substitution(transaction, file)
    for read in reads:
        if uses_this(value) and enclosing(read, BINDS_THIS) != enclosing(value, BINDS_THIS):
            raise file.refusal(read, "`this` means something else here.")
        _substitute(substitution, file, read, value)
    editor, assignment = substitution.editor(file), write.node.parent or write.node
    statement = _statement_of(write)
    if statement != assignment and len(parts(statement)) > 1:
        listed = SeparatedList.among(
            file.source, [node for node in statement.children[1:] if node.type != ";"]
        )
        kept = [at for at, item in enumerate(listed.items) if item.node != assignment]
        editor.put(*listed.arranged(kept, editor.edits))
    else:
        remove_statement(editor, statement)
    transaction.splice(file.source, editor.edits)


def _statement_of(write: Occurrence) -> Node:
    assignment = write.node.parent or write.node
    return assignment if assignment.type == "assignment" else assignment.parent or assignment


def _value(file: ParsedFile, write: Occurrence) -> Node:
    assignment = write.node.parent or write.node
    is_plain = assignment.type in ("assignment", "variable_declarator")
    value = assignment.child_by_field_name(adapter_of(file).value_field)
    if not (is_plain and value) or value.type == "assignment":
        raise file.refusal(write.node, f"{write.variable.name} has no assignment of its own here.")
    file.require_readable(assignment)
    return with_brackets(file, value)[1]


def _reads(flow: Flow, write: Occurrence) -> list[Occurrence]:
    """Return the reads that see this assignment, or refuse if one may see another."""
    file, variable, name = flow.file, write.variable, write.variable.name
    uses, writes = variables_of(file).of(variable), flow.writing(variable)
    statement = _statement_of(write)
    if not (statement.parent and statement.parent.type in BLOCKS):
        raise file.refusal(write.node, f"{name} is exported, or declared in another statement.")
    is_shared = any(not flow.is_direct(use) if use.reads else not use.writes for use in uses)
    if is_shared or adapter_of(file).declares_variables:
        for later in (use for use in uses if use != write and (use.writes or not use.reads)):
            raise file.refusal(later.node, f"{name} may be assigned again here.")
    origin = {at for at in writes if flow.writes[at] == write}
    seen = [use for at in flow.reach(origin, writes) for use in flow.reads.get(at, ())]
    others = flow.reach([flow.start, *(writes - origin)], writes)
    mixed = [use for at in others for use in flow.reads.get(at, ()) if flow.is_direct(use)]
    reads = [use for use in uses if use.reads and (use in seen or not flow.is_direct(use))]
    for use in reads:
        if use.writes or use in mixed or within(use.node, statement.byte_range):
            raise file.refusal(use.node, f"{name} may have another value here.")
    if not reads:
        raise file.refusal(write.node, f"nothing reads this value of {name}. Remove it instead.")
    return reads


def _substitute(substitution: Substitution, file: ParsedFile, site: Node, value: Node) -> None:
    origin, parent = substitution.origin, site.parent or site
    if parent.type == "export_specifier" or not is_value(file, site):
        raise file.refusal(site, "only a name is allowed here.")
    if calls_method(site, value):
        raise file.refusal(site, "the call would gain a `this`.")
    substitution.require_portable(file, site, value)
    copy = FileEditor(origin)
    for node, text in substitution.names_at(file, site, free_names(origin, value)).items():
        copy.put(*node.byte_range, as_variable(node, text))
    text = copy.read(*value.byte_range)
    if parent.children[0] == site and is_optional_chain(value) and parts(parent)[1:]:
        text = b"(%s)" % text
    indent = indent_at(origin.source, value.start_byte)
    substitution.editor(file).put_lines(*site.byte_range, fit_expression(file, site, text, indent))
    substitution.free(file, site)
