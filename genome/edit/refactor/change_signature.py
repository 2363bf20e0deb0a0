"""Change a function's parameters, in its overloads and overrides and at every call.

def scale(size, factor): ...    ->    def scale(factor, size): ...
scale(10, 2)                          scale(2, 10)
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from pydantic import BaseModel, ConfigDict

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.signatures import (
    BY_POSITION,
    MARKERS,
    SPREADS,
    Parameter,
    Signature,
    parse_parameter,
    with_marked_kinds,
)
from empryo.genome.analysis.variables import Occurrence, variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import Source, encode
from empryo.genome.edit.identifiers import missing_part, require_identifier
from empryo.genome.edit.refactor.arguments import Call, PlannedParameter, keeps_positions, rewrite
from empryo.genome.edit.refactor.call_sites import (
    CallSites,
    find_call_sites,
    is_constructor,
)
from empryo.genome.edit.refactor.function_values import FunctionValue
from empryo.genome.edit.refactor.indirect_calls import is_meant_to_fail
from empryo.genome.edit.refactor.keywords import KeywordFollower, parametrized
from empryo.genome.edit.refactor.parameter_docs import doc_entries, named_in_docs, named_in_formats
from empryo.genome.edit.refactor.unseen_callers import outside_callers
from empryo.genome.edit.rename.frameworks.parameters import follow_parameter
from empryo.genome.edit.rename.places import Place
from empryo.genome.edit.text.file_editor import FileEditor, ListEntry
from empryo.genome.edit.text.precedence import as_variable
from empryo.genome.edit.transaction import Transaction, encoded_for
from empryo.genome.extract.facts import Symbol
from empryo.genome.languages import language_of
from empryo.genome.query.by_name import outside_uses
from empryo.genome.query.targets import locate
from empryo.genome.syntax.nodes import Span, TextEdit, walk, within

_BY_NAME = ("plain", "keyword")


class NewParameter(BaseModel):
    # One parameter of the new list. A docstring would become part of the operation's schema.
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)
    was: str | None = None
    """The name that it has now, unless it is new."""
    name: str | None = None
    code: str | None = None
    """Its whole declaration."""
    argument: str | None = None
    """The argument for the calls that pass nothing for it yet."""


Plan = Callable[[Sequence[Parameter]], Sequence[NewParameter]]
"""A function from the current parameters, without `self` or `this`, to the new list."""
_ORDER = ("positional", "slash", "plain", "rest", "star", "keyword", "keywords")


class Declaration:
    """Applies a plan to one declaration: the target itself, an overload or an override."""

    def __init__(
        self, signature: Signature, target: Signature, plan: Sequence[NewParameter]
    ) -> None:
        self.signature, self._file = signature, signature.file
        self._target = target
        counterparts = _counterparts(signature, target)
        entries = [(wanted, counterparts.get(wanted.was or "")) for wanted in plan]
        entries = self._without_missing(entries)
        for extra in (
            param for param in signature.parameters if param not in counterparts.values()
        ):
            rank = _ORDER.index(extra.kind)
            later = (
                i for i, (_, own) in enumerate(entries) if own and _ORDER.index(own.kind) > rank
            )
            entries.insert(next(later, len(entries)), (NewParameter(was=extra.name), extra))
        self._entries = entries
        parameters = [self._parameter(wanted, own) for wanted, own in entries]
        parameters = with_marked_kinds(self._file, parameters)
        self.slots = [
            PlannedParameter(parameter, own, wanted.argument)
            for parameter, (wanted, own) in zip(parameters, entries, strict=True)
        ]
        self._require_valid()

    def rename_in_body(self, editor: FileEditor) -> None:
        file, function = self._file, self.signature.function
        leaving = {param.name for param in self.signature.parameters}
        for new, old in ((slot.parameter.name, slot.was) for slot in self.slots if slot.was):
            if new == old.name or not old.label:
                continue
            if old.is_property:
                raise file.refusal(
                    old.label, f"{old.name} is a field too. Use rename on the field."
                )
            for use in variables_of(file).between(old.span[0], function.end_byte):
                is_own = use.variable.scope.node == function and use.variable.name in leaving
                if use.variable.name == new and not is_own:
                    where = file.where(use.node)
                    raise BadInput(
                        "name_taken", f"{new} is in use at {where}. Choose another name."
                    )
            for node in {old.label, *(use.node for use in self._uses(old))}:
                editor.put(*node.byte_range, as_variable(node, encoded_for(file.source, new)))
            docs = named_in_docs(self.signature, old)
            for span in (*docs, *named_in_formats(self.signature, old)):
                editor.put(*span, encoded_for(file.source, new))
        for gone in self._gone:
            for span in doc_entries(self.signature, gone):
                editor.put(*span, b"")

    @property
    def _gone(self) -> list[Parameter]:
        return [p for p in self.signature.parameters if all(slot.was != p for slot in self.slots)]

    def rewrite(self, editor: FileEditor) -> None:
        signature = self.signature
        old = [*filter(None, [signature.receiver]), *signature.parameters]
        items: list[ListEntry] = [(0, editor.read(*old[0].span))] if signature.receiver else []
        for at, (wanted, own) in enumerate(self._entries):
            text = self._written(wanted, own) or (editor.read(*own.span) if own else b"")
            if self._file.table.shared_types and own and own.label and wanted.code is None:
                following = self._entries[at + 1 : at + 2]
                is_joined = any(p and p.type == own.type and not w.code for w, p in following)
                is_joined = is_joined and self.slots[at + 1].parameter.kind == own.kind
                text += (
                    b" " + own.type if own.span == own.label.byte_range and not is_joined else b""
                )
            items.append((old.index(own) if own else None, text))
        if items != [(at, editor.read(*param.span)) for at, param in enumerate(old)]:
            editor.relist(signature.brackets, items)

    def require_unused(self, dropped: Sequence[Span]) -> None:
        """Refuse if a removed parameter is still used, other than in a dropped argument."""
        file, body, gone = self._file, self.signature.body, self._gone
        for param in gone:
            if param.is_property:
                raise file.refusal(param.span[0], f"{param.name} is a field too. Use replace_text.")
            formats = (file.node_at(*span) for span in named_in_formats(self.signature, param))
            for use in (*(use.node for use in self._uses(param)), *formats):
                if not any(within(use, span) for span in (*dropped, *(p.span for p in gone))):
                    raise file.refusal(
                        use, f"{param.name} is still used here. Take that out first."
                    )
        for node in walk(body) if body else ():
            word = adapter_of(file).all_arguments
            if node.type == "identifier" and file.bytes_of(node) == word:
                raise file.refusal(node, f"`{word.decode()}` hides which parameters are used.")

    def _uses(self, parameter: Parameter) -> list[Occurrence]:
        variables, label = variables_of(self._file), parameter.label
        declared = variables.between(*label.byte_range) if label else []
        return [use for name in declared if name.declares for use in variables.of(name.variable)]

    def _without_missing(
        self, entries: list[tuple[NewParameter, Parameter | None]]
    ) -> list[tuple[NewParameter, Parameter | None]]:
        """Drop the entries for parameters that this overload or override leaves out."""
        if self._file.table.parameter_markers:
            return self._with_absorbed(entries)
        missing = [at for at, (wanted, own) in enumerate(entries) if wanted.was and not own]
        if missing and any(own for _, own in entries[missing[0] :]):
            raise self._file.refusal(
                self.signature.brackets,
                f"this declaration leaves out {entries[missing[0]][0].was}. Add it there first.",
            )
        is_required = any(w.argument is not None and not w.was for w, _ in entries)
        if missing and is_required and not self.signature.body:
            raise self._file.refusal(
                self.signature.brackets,
                f"this overload leaves out {entries[missing[0]][0].was}, so it has no place for "
                "a later parameter. Use replace.",
            )
        return entries[: missing[0]] if missing else entries

    def _with_absorbed(
        self, entries: list[tuple[NewParameter, Parameter | None]]
    ) -> list[tuple[NewParameter, Parameter | None]]:
        """Declare the parameters that a Python override leaves to `*args`, if they now go first."""
        rest = next((param for param in self.signature.parameters if param.kind == "rest"), None)
        named = [at for at, (_, own) in enumerate(entries) if own and own.kind in BY_POSITION]
        last = named[-1] if rest and named else 0
        absorbed = [wanted for wanted, own in entries[:last] if wanted.was and not own]
        if rest and absorbed and len(self._uses(rest)) > 1:
            raise self._file.refusal(
                self.signature.brackets,
                f"this override takes {absorbed[0].was} in *{rest.name}. Declare it there first.",
            )
        return [
            (NewParameter(code=wanted.name or wanted.was) if wanted in absorbed else wanted, own)
            for wanted, own in entries
            if own or not wanted.was or wanted in absorbed
        ]

    def _written(self, wanted: NewParameter, own: Parameter | None) -> bytes:
        """Return the plan's code for a parameter, if it applies to this declaration."""
        file = self._file
        # An overload or an override has its own reasons for its type.
        if wanted.code is None or (own and not self._is_alike(wanted, own)):
            return b""
        text = encoded_for(file.source, wanted.code.strip())
        parsed, new = parse_parameter(file, text)
        if "optional" in file.table.flags and new.default and not self.signature.body:
            return encode(new.name) + b"?" + (b": " + new.type if new.type else b"")
        if file.table.shared_types and not all(param.label for param in self.signature.parameters):
            return (
                parsed.source.data[new.label.end_byte : new.span[1]].strip() if new.label else text
            )
        return text

    def _is_alike(self, wanted: NewParameter, own: Parameter) -> bool:
        model = next(param for param in self._target.parameters if param.name == wanted.was)
        return (model.name, model.type) == (own.name, own.type)

    def _parameter(self, wanted: NewParameter, own: Parameter | None) -> Parameter:
        if text := self._written(wanted, own):
            return parse_parameter(self._file, text)[1]
        assert own
        return replace(own, name=wanted.name) if wanted.name and own.name == wanted.was else own

    def _require_valid(self) -> None:
        new = [slot.parameter for slot in self.slots]
        where, names = self._file.where(self.signature.brackets), [param.name for param in new]
        names += [self.signature.receiver.name] if self.signature.receiver else []
        for name in (name for name in names if name not in ("", "_") and names.count(name) > 1):
            raise BadInput("name_taken", f"{where} would have {name} twice. Choose another name.")
        ranks = [_ORDER.index(param.kind) for param in new]
        listed = [param for param in new if param.kind in BY_POSITION]
        if self._file.table.optional_last != "=":
            # A default may come anywhere; only `a?` may not.
            listed = [param for param in listed if not param.default]
        optional = [param.optional for param in listed]
        is_bare = (
            any(param.kind == "star" for param in new) and _ORDER.index("keyword") not in ranks
        )
        if ranks != sorted(ranks) or optional != sorted(optional) or is_bare:
            raise BadInput(
                "bad_code",
                f"{where} cannot take ({', '.join(names[: len(new)])}) in that order. Put required "
                "parameters first, then optional ones, then those that take the rest.",
            )


async def change_parameters(transaction: Transaction, symbol: Symbol, plan: Plan) -> None:
    sites = await find_call_sites(transaction, symbol)
    planned = plan(sites.target.parameters)
    _require_sound(sites, planned)
    routed = set[str]()
    for old, new in [(each.was, each.name) for each in planned if each.was and each.name]:
        if await asyncio.to_thread(follow_parameter, transaction, symbol, old, new):
            routed.add(old)
            # Its routes have changed, which may have moved it.
            symbol = locate(transaction.genome, symbol.target)
            sites = await find_call_sites(transaction, symbol)
    await asyncio.to_thread(lambda: _SignatureChange(transaction, sites, planned, routed).apply())


class _SignatureChange:
    """Applies a plan to every declaration and call, and asks about the callers it cannot see."""

    def __init__(
        self,
        transaction: Transaction,
        sites: CallSites,
        plan: Sequence[NewParameter],
        routed: set[str],
    ) -> None:
        """`routed` has the renamed parameters that a web framework's routes have followed."""
        self._routed = routed
        self._transaction, self._sites, self._plan = transaction, sites, plan
        self._target = Declaration(sites.target, sites.target, plan)
        self._declarations: dict[Signature, Declaration] = {}
        self._editor = cache(self._open)
        self._editors: list[FileEditor] = []
        self._lost = _lost_keywords(sites, self._target)
        self._is_noticed = not _suits_old_calls(sites, self._target)
        """Whether a call with only positional arguments would no longer work as it did."""

    def _open(self, path: str) -> FileEditor:
        self._editors.append(FileEditor(self._sites.file(path)))
        return self._editors[-1]

    def apply(self) -> None:
        sites, editor = self._sites, self._editor
        if self._is_noticed and _is_implicit(sites.symbol):
            why = f"the language calls {sites.symbol.name} itself. Use replace."
            raise sites.target.file.refusal(sites.target.function, why)
        self._settle_possible()
        # An override that takes anything and passes it on needs no change.
        for own in (s for s in sites.signatures if sites.target.forwards or not s.forwards):
            self._declarations[own] = declaration = Declaration(own, sites.target, self._plan)
            declaration.rename_in_body(editor(own.file.source.path))
        for names in self._lost.items() if sites.target.file.table.parameter_markers else ():
            KeywordFollower(self._transaction, sites, editor, names).follow()
        self._ask_about_unseen_callers()
        self._wrap_values()
        documents = self._rewrite_embedded()
        self._rewrite_code()
        for each in self._editors:
            self._transaction.splice(each.source, each.edits)
        for source, edits in documents.items():
            self._transaction.splice(source, edits)

    def _rewrite_call(self, editor: FileEditor, call: Call) -> list[Span]:
        declaration = self._declarations.get(call.signature, self._target)
        if self._sites.passes_on(call) or is_meant_to_fail(call):
            return []
        return rewrite(editor, call, declaration.signature.parameters, declaration.slots)

    def _rewrite_code(self) -> None:
        dropped: dict[str, list[Span]] = defaultdict(list)

        def rewrite_call(call: Call) -> None:
            path = call.file.source.path
            dropped[path] += self._rewrite_call(self._editor(path), call)

        calls = {call.brackets or call.node: call for call in self._sites.all_calls}
        steps = [(node, partial(rewrite_call, call)) for node, call in calls.items()]
        for signature, declaration in self._declarations.items():
            own = self._editor(signature.file.source.path)
            steps.append((signature.brackets, partial(declaration.rewrite, own)))
        # A call may be another's argument, and then moves with its own changes.
        for _, step in sorted(steps, key=lambda pair: pair[0].end_byte - pair[0].start_byte):
            step()
        for signature, declaration in self._declarations.items():
            declaration.require_unused(dropped[signature.file.source.path])

    def _rewrite_embedded(self) -> dict[Source, list[TextEdit]]:
        """Queue the edits of calls in docstrings, and return those of files that are not source."""
        documents: dict[Source, list[TextEdit]] = defaultdict(list)
        for each in self._sites.embedded:
            source, path = each.source, each.source.path
            if not self._changes(each.call):
                continue
            try:
                edit = each.edit(self._rewrite_call)
            except BadInput:
                edit = None
            edits = self._editor(path).edits if language_of(path) else documents[source]
            if edit and not any(start < edit[1] and edit[0] < end for start, end, _ in edits):
                edits.append(edit)
            else:
                why = f"This call of {self._sites.symbol.name} cannot be rewritten."
                self._transaction.decisions.confirm(path, source.line_of(each.start), why)
        return documents

    def _changes(self, call: Call) -> bool:
        """Return whether a call cannot stay as it is."""
        trial = FileEditor(call.file)
        try:
            self._rewrite_call(trial, call)
        except BadInput:
            return True
        is_hidden = self._lost and any(arg.spread == "keywords" for arg in call.arguments)
        return bool(trial.edits or is_hidden)

    def _settle_possible(self) -> None:
        """Ask about the places that may be uses, if the change would matter to them."""
        sites, decisions = self._sites, self._transaction.decisions
        is_changed = self._is_noticed or any(map(self._changes, sites.all_calls))
        for place, uses in sites.possible:
            calls = (*uses.all_calls, *(each.call for each in uses.embedded))
            if any(map(self._changes, calls)) or (uses.signatures and is_changed):
                if decisions.includes(place.path, place.line, place.reason):
                    sites.add(uses)
            elif ((uses.values or uses.lookups) and self._is_noticed) or (
                uses.doubles and is_changed
            ):
                decisions.confirm(place.path, place.line, f"{place.reason} It stays as it is.")

    def _ask_about_unseen_callers(self) -> None:
        sites, name = self._sites, self._sites.symbol.name
        places: list[Place] = []
        by_name = [old for old in self._lost if not self._follow_in_decorators(old)]
        roles = {use.role for use in outside_uses(self._transaction.genome, sites.symbol)}
        # `follow_parameter` has dealt with a route's renamed parameters.
        is_followed = "route" in roles and all(self._lost.values())
        if self._is_noticed or (by_name and not is_followed and not _is_implicit(sites.symbol)):
            why = "It would have to pass the new parameters."
            outside = outside_callers(self._transaction.genome, sites)
            places += (place._replace(reason=f"{place.reason} {why}") for place in outside)
        if self._is_noticed:
            why = f"This gets {name} by its name, and may call it with the old parameters."
            places += (place._replace(reason=why) for place in sites.lookups)
        if self._is_noticed or any(map(self._changes, sites.calls)):
            why = f"This stands in for {name} or reads its arguments, and stays as it is."
            places += (place._replace(reason=why) for place in sites.doubles)
        for place in places:
            self._transaction.decisions.confirm(place.path, place.line, place.reason)

    def _follow_in_decorators(self, old: str) -> bool:
        """Rename a parameter where a decorator names it, and return whether one does."""
        target, new = self._sites.target, self._lost[old]
        spans = parametrized(target, old) if new and target.decorators else []
        for span in spans:
            self._editor(target.file.source.path).put(*span, encoded_for(target.file.source, new))
        return bool(spans) or old in self._routed

    def _wrap_values(self) -> None:
        """Keep the old parameters for the callers of each place that passes the function on."""
        sites, decisions = self._sites, self._transaction.decisions
        if not (self._is_noticed or _takes_more(sites, self._target)):
            return
        arguments = [each.argument for each in self._plan if each.argument]
        for file, node in sites.values:
            value, path = FunctionValue(file, node, sites.target), file.source.path
            line, passed = file.source.line_of(node.start_byte), f"{file.text(node)} is passed on"
            is_plain = not (
                is_constructor(sites.symbol) or sites.is_unbound(file, node, sites.target)
            )
            if is_plain and value.can_be_wrapped:
                why = f"{passed} as a value. If included, it is wrapped to take the old parameters."
                if value.argument_count is not None or decisions.includes(path, line, why):
                    value.wrap(self._editor(path), self._rewrite_call, arguments)
            elif self._is_noticed or value.argument_count is not None:
                raise file.refusal(
                    node,
                    f"{passed} as a value, so not all of its calls can be found. "
                    "Wrap it in a function there first.",
                )
            else:
                why = f"{passed} as a value, and its new parameter may get an argument."
                decisions.confirm(path, line, why)


def _require_sound(sites: CallSites, plan: Sequence[NewParameter]) -> None:
    names = [param.name for param in sites.target.parameters]
    family, kept = sites.target.file.family, [wanted.was for wanted in plan]
    for wanted in plan:
        if wanted.was is None and wanted.code is None:
            raise BadInput("bad_batch", "A new parameter needs `code`, and an old one `was`.")
        if wanted.name is not None and wanted.code is not None:
            raise BadInput("bad_batch", "`code` holds the name. Leave out `name`.")
        if wanted.was is not None and wanted.was not in names:
            raise missing_part(
                sites.symbol.target, "parameter", wanted.was, names, "unknown_parameter"
            )
        if wanted.was is not None and kept.count(wanted.was) + names.count(wanted.was) > 2:
            raise BadInput("bad_batch", f"{wanted.was} occurs twice in the list. Name it once.")
        if wanted.name is not None:
            require_identifier(family, wanted.name)


def _suits_old_calls(sites: CallSites, target: Declaration) -> bool:
    """Return whether a call with only positional arguments would still work unchanged."""
    old = list(sites.target.parameters)
    real = [slot for slot in target.slots if slot.parameter.kind not in MARKERS]
    kept = {slot.was for slot in real}
    # A JavaScript function ignores the arguments that it has no parameters for.
    ignores_more = adapter_of(sites.target.file).loose_calls and all(slot.was for slot in real)
    while ignores_more and old and old[-1] not in kept:
        old.pop()
    return (
        keeps_positions(old, target.slots)
        and all(param in kept for param in old if param.kind not in MARKERS)
        and all(slot.parameter.optional for slot in real if not slot.was or slot.was.optional)
    )


def _takes_more(sites: CallSites, target: Declaration) -> bool:
    """Return whether a new parameter could get what a caller passes in excess, as `map` does."""
    return adapter_of(sites.target.file).loose_calls and not all(slot.was for slot in target.slots)


def _is_implicit(symbol: Symbol) -> bool:
    name = symbol.name
    return name.startswith("__") and name.endswith("__") and not is_constructor(symbol)


def _lost_keywords(sites: CallSites, target: Declaration) -> dict[str, str]:
    """Return the names by which a call can no longer pass an argument, each with its new one."""
    kept = {s.was: s.parameter.name for s in target.slots if s.parameter.kind in _BY_NAME}
    old = (param for param in sites.target.parameters if param.kind in _BY_NAME)
    return {param.name: kept.get(param, "") for param in old if kept.get(param) != param.name}


def _counterparts(signature: Signature, target: Signature) -> dict[str, Parameter]:
    """Return the parameter of `signature` that corresponds to each of the target's, by name."""
    own, names = signature.parameters, {param.name for param in target.parameters}
    by_name = {param.name: param for param in own}
    counterparts, by_keyword = {}, signature.file.table.parameter_markers
    for at, model in enumerate(target.parameters):
        if model.kind in (*MARKERS, *SPREADS):
            counterpart = next((param for param in own if param.kind == model.kind), None)
        elif model.name in by_name and by_keyword:
            counterpart = by_name[model.name]
        else:
            counterpart = (
                own[at] if at < len(own) and own[at].kind == model.kind != "keyword" else None
            )
            counterpart = (
                None if counterpart and by_keyword and counterpart.name in names else counterpart
            )
        if counterpart:
            counterparts[model.name] = counterpart
    return counterparts
