"""Move a method to another class, and update its calls.

class Bank:                                class Account:
    def fee(self, account: Account):  ->       def fee(self, bank: Bank):
        return account.debt * self.rate            return self.debt * bank.rate
bank.fee(mine)                             mine.fee(bank)

A static or class method can go to any class. An instance method goes to the class of one of its
parameters or fields, and takes its old object as a parameter if it still needs that.
"""

import re
from collections.abc import Sequence

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.control_flow import is_optional_chain
from empryo.genome.analysis.side_effects import Effect, effect_of, uses_this
from empryo.genome.analysis.signatures import Parameter
from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import encode
from empryo.genome.edit.identifiers import name_clash, require_unused
from empryo.genome.edit.imports.unused import drop_unused
from empryo.genome.edit.move.import_cycles import make_loadable
from empryo.genome.edit.move.kept_loads import keep_loads
from empryo.genome.edit.refactor.arguments import Call, bind
from empryo.genome.edit.refactor.call_sites import CallSites, callee_at
from empryo.genome.edit.refactor.class_members import (
    Hierarchy,
    copy_member,
    owner_of,
    remove_members,
    require_class,
    require_movable,
)
from empryo.genome.edit.refactor.parameter_docs import doc_entries
from empryo.genome.edit.refactor.substitution import Substitution
from empryo.genome.edit.text.file_editor import FileEditor, ListEntry
from empryo.genome.edit.text.precedence import as_variable, fit_expression
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.syntax.nodes import BINDS_THIS, MEMBERS, enclosing, has_token, span_of, within
from empryo.genome.syntax.tree import ParsedFile

_HIDDEN = re.compile(r"(private|protected)\b")


def move_method(transaction: Transaction, sites: CallSites, to: Symbol, via: str | None) -> None:
    """Move the method of `sites` to the class `to`, which the parameter or field `via` has."""
    before, method, signature = transaction.genome, sites.symbol, sites.target
    _require_alone(Hierarchy(before), sites, to)
    _settle(transaction, sites)
    substitution = Substitution(transaction, transaction.parse(to.path))
    is_of_class = {b"@staticmethod", b"@classmethod"} & {*signature.decorators}
    if is_of_class or has_token(signature.function, "static"):
        _redirect_static(Hierarchy(before), substitution, sites, to)
    else:
        _InstanceMove(Hierarchy(before), substitution, sites, to, via).queue()
    substitution.write()
    substitution.add_imports()
    copy_member(transaction, method[:2], to[:2])
    remove_members(transaction, [method[:2]])
    substitution.drop_imports()
    drop_unused(transaction, method.path, [to.name])
    keep_loads(before, transaction)
    make_loadable(before, transaction)


def _settle(transaction: Transaction, sites: CallSites) -> None:
    """Ask about what may use the method, and refuse a use by name, which cannot follow it."""
    sites.include_undecided(transaction.decisions)
    for place in (place for place in sites.by_name if place.kind != "doc"):
        raise BadInput("unsafe", f"{place.path}:{place.line}: this names it. Change that first.")
    places = [*sites.outside, *(place for place, uses in sites.possible if not uses.calls)]
    for place in places:
        transaction.decisions.confirm(place.path, place.line, place.reason)
    for call in sites.embedded:
        why = f"This call of {sites.symbol.name} cannot be rewritten."
        transaction.decisions.confirm(call.source.path, call.source.line_of(call.start), why)


def _require_alone(hierarchy: Hierarchy, sites: CallSites, to: Symbol) -> None:
    """Refuse unless the method is the only one of its name, in its old classes and its new."""
    method, file = sites.symbol, sites.target.file
    require_movable(hierarchy.genome, method)
    require_class(to, method)
    if to.parent or "." in method.parent or to[:2] == owner_of(method):
        raise BadInput(
            "not_applicable", "A method moves between two top-level classes. Name those."
        )
    if to[:2] in hierarchy.lineage(owner_of(method)) or owner_of(method) in hierarchy.lineage(
        to[:2]
    ):
        raise BadInput(
            "not_applicable", "One class derives from the other. Use pull_up or push_down."
        )
    for other in (other for other in sites.signatures if other.function != sites.target.function):
        raise other.file.refusal(other.function, f"this declares {method.name} too.")
    for owner in hierarchy.family(to[:2]):
        if provider := hierarchy.provider(owner, method.name):
            raise name_clash(method.name, f"in {provider[1]}")
    if _HIDDEN.match(hierarchy.genome.signature(method)):
        raise file.refusal(sites.target.function, "its callers could not reach it. Make it public.")


def _receiver_reads(sites: CallSites) -> list[Node]:
    """Return where the method's body names its own object or class."""
    signature = sites.target
    if not (adapter_of(signature.file).explicit_receiver and signature.receiver):
        return uses_this(signature.body) if signature.body else []
    return _reads(signature.file, signature.receiver)


def _reads(file: ParsedFile, parameter: Parameter) -> list[Node]:
    declared = variables_of(file).at(parameter.label) if parameter.label else None
    uses = variables_of(file).of(declared.variable) if declared else []
    for use in (use for use in uses if use.writes and use != declared):
        raise file.refusal(use.node, f"{parameter.name} is assigned here.")
    return [use.node for use in uses if use != declared]


def _redirect_static(
    hierarchy: Hierarchy, substitution: Substitution, sites: CallSites, to: Symbol
) -> None:
    """Queue the edits that name the new class at each use, and the old one in the body."""
    method, home = sites.symbol, sites.target.file
    qualifiers = []
    for file, name in sites.names:
        qualifier = callee_at(name)[1]
        if qualifier is None or effect_of(file, [qualifier]) == Effect.ACTS:
            raise file.refusal(name, "the object here cannot be left out. Name the class instead.")
        text = substitution.name_in(file, name.start_byte, to.name)
        substitution.editor(file).put(*qualifier.byte_range, text)
        substitution.free(file, qualifier)
        qualifiers.append(qualifier)
    for node in (node for node in _receiver_reads(sites) if node not in qualifiers):
        if len(hierarchy.family(owner_of(method))) > 1:
            raise home.refusal(node, f"this may be a subclass of {method.parent}.")
        _require_visible(hierarchy, sites, node)
        substitution.editor(home).put(*node.byte_range, encode(method.parent))


def _require_visible(hierarchy: Hierarchy, sites: CallSites, receiver: Node) -> None:
    """Refuse a use of a member that other classes cannot reach."""
    file, access = sites.target.file, receiver.parent or receiver
    name = file.text(access.children[-1]) if access.type in MEMBERS else ""
    provider = hierarchy.provider(owner_of(sites.symbol), name)
    member = provider and hierarchy.member(provider, name)
    if member and _HIDDEN.match(hierarchy.genome.signature(member)):
        raise file.refusal(access, f"another class cannot reach {name}. Make it public first.")


class _InstanceMove:
    """Swaps the roles of a method's object and of the parameter or field that it moves to."""

    def __init__(
        self,
        hierarchy: Hierarchy,
        substitution: Substitution,
        sites: CallSites,
        to: Symbol,
        via: str | None,
    ) -> None:
        self._hierarchy, self._substitution, self._sites = hierarchy, substitution, sites
        self._signature, self._file = sites.target, sites.target.file
        self._via = via or self._only_way_to(to)
        self._parameter = next((p for p in sites.target.parameters if p.name == self._via), None)
        if not (self._parameter or hierarchy.provider(owner_of(sites.symbol), self._via)):
            raise BadInput("no_such_part", f"{via} is no parameter or field. Name one in `via`.")
        own = _receiver_reads(sites)
        fields = [] if self._parameter else list(filter(self._is_field, own))
        self._old_reads = [node for node in own if node not in fields]
        self._new_reads = [node.parent or node for node in fields]
        self._new_reads += _reads(self._file, self._parameter) if self._parameter else []
        humps = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z_]+", sites.symbol.parent)
        is_snake = adapter_of(self._file).explicit_receiver
        self._old_name = (
            "_".join(humps).lower() if is_snake else "".join([humps[0].lower(), *humps[1:]])
        )
        self._old_name += "_" * (self._old_name in self._file.family.reserved)

    def _only_way_to(self, to: Symbol) -> str:
        """Return the one parameter, or else the one field, that has the class `to`."""
        genome, method = self._hierarchy.genome, self._sites.symbol
        typed = re.compile(rb"""["']?([\w$]+\.)*%s["']?""" % re.escape(encode(to.name)))
        names = [p.name for p in self._signature.parameters if typed.fullmatch(p.type)]
        fields = (s for s in genome.symbols(method.path) if s.parent == method.parent)
        evaluator, wanted = Evaluator(genome), ("instance", *to[:2])
        names = names or [
            field.name
            for field in fields
            if field.kind == "field" and wanted in evaluator.evaluate(field.path, field.value)
        ]
        if len(set(names)) != 1:
            raise BadInput(
                "not_applicable",
                f"{len(set(names))} parameters or fields of {method.name} are known to be a "
                f"{to.name}. Name one in `via`.",
            )
        return names[0]

    def _is_field(self, receiver: Node) -> bool:
        access = receiver.parent or receiver
        return access.type in MEMBERS and self._file.text(access.children[-1]) == self._via

    def queue(self) -> None:
        self._require_swappable()
        self._rewrite_definition(self._substitution.editor(self._file))
        # A call may be another's argument or object, and then moves with its own changes.
        for call in sorted(self._sites.calls, key=lambda c: c.node.end_byte - c.node.start_byte):
            self._rewrite_call(self._substitution.editor(call.file), call)

    def _require_swappable(self) -> None:
        file, function, parameter = self._file, self._signature.function, self._parameter
        if function.type == "arrow_function" or self._signature.decorators:
            raise file.refusal(function, "only a plain method can change its object.")
        if parameter and (parameter.optional or not parameter.name.isidentifier()):
            raise file.refusal(parameter.span[0], f"{parameter.name} may be left out.")
        called = {(call.file, call.qualifier) for call in self._sites.calls}
        for user, name in self._sites.names:
            if (user, callee_at(name)[1]) not in called:
                raise user.refusal(name, "it is passed on as a value. Wrap it in a function first.")
        for call in self._sites.calls:
            if call.file is file and within(call.node, function.byte_range):
                raise file.refusal(
                    call.node, "a method that calls itself cannot change its object."
                )
        for node in self._new_reads:
            is_rebound = (
                not adapter_of(file).explicit_receiver and enclosing(node, BINDS_THIS) != function
            )
            if is_rebound or variables_of(file).is_written(node):
                raise file.refusal(node, f"the method's object cannot stand for {self._via} here.")
        for node in self._old_reads:
            _require_visible(self._hierarchy, self._sites, node)
        if self._old_reads and self._old_name != self._via:
            require_unused(file, self._old_name, function)

    def _rewrite_definition(self, editor: FileEditor) -> None:
        signature, name = self._signature, encode(self._old_name)
        receiver = encode(signature.receiver.name) if signature.receiver else b"this"
        for node in self._new_reads:
            editor.put(*node.byte_range, as_variable(node, receiver))
        for node in self._old_reads:
            editor.put(*node.byte_range, name)
        old = [*filter(None, [signature.receiver]), *signature.parameters]
        is_typed = self._file.table.needs_types or any(parameter.type for parameter in old)
        is_typed |= bool(signature.function.child_by_field_name("return_type"))
        declared = name + (b": " + encode(self._sites.symbol.parent)) * is_typed
        items: list[ListEntry] = [(at, editor.read(*p.span)) for at, p in enumerate(old)]
        new: list[ListEntry] = [(None, declared)] * bool(self._old_reads)
        if self._parameter:
            at = old.index(self._parameter)
            items[at : at + 1] = new
            for span in doc_entries(signature, self._parameter):
                editor.put(*span, b"")
        else:
            items[bool(signature.receiver) : bool(signature.receiver)] = new
        editor.relist(signature.brackets, items)

    def _rewrite_call(self, editor: FileEditor, call: Call) -> None:
        file, receiver = call.file, call.qualifier
        if call.skipped or not (receiver and call.brackets) or is_optional_chain(call.node):
            raise file.refusal(call.node, "this is not a plain call on an object.")
        items: list[ListEntry] = [(a.position, editor.read(*a.span)) for a in call.arguments]
        old = editor.read(*receiver.byte_range)
        if self._parameter:
            given = next(
                iter(bind(call, self._signature.parameters).given.get(self._parameter, ())), None
            )
            if given is None:
                raise file.refusal(call.node, "a spread hides which arguments this call passes.")
            earlier = [node for a in call.arguments[: given.position] for node in a.value]
            self._require_reorderable(call, [receiver], earlier, given.value)
            keyword = encode(f"{self._old_name}=") * bool(given.keyword)
            passed: list[ListEntry] = [(given.position, keyword + old)]
            items[given.position : given.position + 1] = passed * bool(self._old_reads)
            new = fit_expression(file, receiver, editor.read(*span_of(given.value)))
        else:
            if self._old_reads and effect_of(file, [receiver]) == Effect.ACTS:
                raise file.refusal(receiver, "this would run twice. Use extract_variable first.")
            items[:0] = [(None, old)] * bool(self._old_reads)
            new = old + b"." + encode(self._via)
        editor.relist(call.brackets, items)
        editor.put_lines(*receiver.byte_range, new)
        self._substitution.free(file, receiver)

    def _require_reorderable(self, call: Call, *groups: Sequence[Node]) -> None:
        """Refuse unless the object, the arguments between and the new object can run backwards."""
        old, between, new = (effect_of(call.file, nodes) for nodes in groups)
        is_lost = old == Effect.ACTS and not self._old_reads
        if is_lost or not (old.commutes(new) and old.commutes(between) and between.commutes(new)):
            raise call.file.refusal(
                call.node, "these values would run in another order. Use extract_variable first."
            )
