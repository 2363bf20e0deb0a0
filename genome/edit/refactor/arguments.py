"""Bind a call's arguments to parameters, and rewrite them for a new parameter list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, takewhile
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.side_effects import Effect, effect_of
from empryo.genome.analysis.signatures import BY_POSITION, MARKERS, SPREADS, Parameter, Signature
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import encode
from empryo.genome.edit.text.file_editor import FileEditor, ListEntry
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.transaction import encoded_for
from empryo.genome.syntax.nodes import Span, span_of
from empryo.genome.syntax.tree import ParsedFile

_SPREADS = {
    "list_splat": "rest",
    "spread_element": "rest",
    "variadic_argument": "rest",
    "dictionary_splat": "keywords",
}


class Argument(NamedTuple):
    """Represents one argument of a call."""

    position: int
    span: Span
    keyword: str
    value: Sequence[Node]
    spread: str
    """For a spread, the kind of parameter that matches it: `rest` or `keywords`."""


class PlannedParameter(NamedTuple):
    """Pairs a parameter of the new list with the old one that it was, if any."""

    parameter: Parameter
    was: Parameter | None
    argument: str | None
    """The argument for the calls that pass nothing for it yet."""


@dataclass(frozen=True, eq=False)
class Call:
    """Represents one call of a function."""

    file: ParsedFile
    node: Node
    brackets: Node | None
    """The argument list, which `new A` does not have."""
    arguments: Sequence[Argument]
    signature: Signature
    skipped: int = 0
    """How many of the first arguments are the receiver."""
    qualifier: Node | None = None
    is_open: bool = False
    """Whether more arguments come later, as for `partial`."""

    @property
    def is_possible(self) -> bool:
        """Whether the function could take these arguments, so that this may be a call of it."""
        parameters = self.signature.parameters
        try:
            binding = bind(self, parameters)
        except BadInput:
            return False
        required = (p for p in parameters if not p.optional and p.kind not in MARKERS)
        may_omit = (
            self.is_open
            or binding.unsure
            or (not self.file.table.needs_types and adapter_of(self.file).loose_calls)
        )
        return bool(may_omit) or all(parameter in binding.given for parameter in required)

    def fits(self, signature: Signature) -> bool:
        count, parameters = len(self.arguments) - self.skipped, signature.parameters
        has_room = count <= len(parameters) or any(param.kind == "rest" for param in parameters)
        return has_room and count >= sum(not param.optional for param in parameters)


@dataclass
class Binding:
    """Says which arguments of a call go to which parameter."""

    given: dict[Parameter, list[Argument]] = field(default_factory=dict)
    unsure: list[Argument] = field(default_factory=list)
    """Spreads that may reach any parameter, and what follows them by position."""


def read_arguments(file: ParsedFile, brackets: Node) -> list[Argument]:
    is_bare = brackets.type == "generator_expression"
    items = [] if is_bare else SeparatedList.of(file.source, brackets).items
    groups = [(brackets,)] if is_bare else [item.nodes for item in items]
    arguments = []
    for position, group in enumerate(groups):
        node = group[0]
        is_named = node.type in ("keyword_argument", "argument")
        name = node.child_by_field_name("name") if is_named else None
        value = [child for child in node.children[2:] if not child.is_extra] if name else group
        keyword = file.text(name) if name else ""
        arguments.append(
            Argument(position, span_of(group), keyword, value, _SPREADS.get(node.type, ""))
        )
    return arguments


def bind(call: Call, parameters: Sequence[Parameter]) -> Binding:
    binding, arguments = Binding(), call.arguments[call.skipped :]
    free = [param for param in parameters if param.kind in BY_POSITION]
    named = {param.name: param for param in parameters if param.kind in ("plain", "keyword")}
    spreads = {param.kind: param for param in parameters if param.kind in SPREADS}
    if any(arg.spread for arg in call.arguments[: call.skipped]):
        raise call.file.refusal(call.node, "a spread hides which argument is the receiver.")
    for argument in arguments:
        if argument.keyword:
            to = named.get(argument.keyword) or spreads.get("keywords")
        elif argument.spread == "keywords":
            is_done = all(param in binding.given for param in named.values())
            to = spreads.get("keywords") if is_done else None
        elif free:
            to = None if argument.spread or binding.unsure else free.pop(0)
        else:
            to = spreads.get("rest")
        if to:
            binding.given.setdefault(to, []).append(argument)
        elif argument.spread or (binding.unsure and not argument.keyword):
            binding.unsure.append(argument)
        else:
            raise call.file.refusal(
                call.node, "this call passes an argument that the function does not take. Fix it."
            )
    return binding


def rewrite(
    editor: FileEditor, call: Call, old: Sequence[Parameter], new: Sequence[PlannedParameter]
) -> list[Span]:
    """Queue the edit of a call's arguments, and return the ranges of those that are dropped."""
    file, binding = call.file, bind(call, old)
    file.require_readable(call.brackets or call.node)
    _require_known(call, binding, old, new)
    kept = [(arg.position, editor.read(*arg.span)) for arg in call.arguments[: call.skipped]]
    items = [*kept, *_Writer(editor, call, binding).items(new)]
    order = [call.arguments[index] for index, _ in items if index is not None]
    dropped = [arg for arg in call.arguments if arg not in order]
    for arg in dropped:
        if effect_of(file, arg.value) == Effect.ACTS:
            raise file.refusal(
                arg.span[0], "dropping this argument would drop what it does. Take it out first."
            )
    for first, second in combinations(order, 2):
        if first.position > second.position:
            effects = effect_of(file, first.value), effect_of(file, second.value)
            if not effects[0].commutes(effects[1]):
                raise file.refusal(
                    call.node,
                    "these arguments would run in another order. Use extract_variable first.",
                )
    if items != [(arg.position, editor.read(*arg.span)) for arg in call.arguments]:
        if call.brackets:
            editor.relist(call.brackets, items)
        else:
            end = call.node.end_byte
            editor.put(end, end, b"(%s)" % b", ".join(text for _, text in items))
    return [arg.span for arg in dropped]


def keeps_positions(old: Sequence[Parameter], new: Sequence[PlannedParameter]) -> bool:
    """Return whether positional arguments would still reach the same parameters."""
    kinds = (*BY_POSITION, "rest")
    before = [param for param in old if param.kind in kinds]
    return [slot.was for slot in new if slot.parameter.kind in kinds][: len(before)] == before


def _require_known(
    call: Call, binding: Binding, old: Sequence[Parameter], new: Sequence[PlannedParameter]
) -> None:
    """Refuse a call whose positional arguments are not all written. `keywords` follows the rest."""
    if keeps_positions(old, new):
        return
    for arg in (arg for arg in binding.unsure if arg.spread != "keywords"):
        raise call.file.refusal(
            arg.span[0], "a spread hides which arguments this call passes. Write them out."
        )
    # The parameters that are left have to take the later arguments in the same order.
    bound = {param for param, given in binding.given.items() if not given[0].keyword}
    later = [param for param in old if param not in bound]
    slots = [slot for slot in new if slot.was not in bound]
    named = {param for param in binding.given if param not in bound and param.kind == "plain"}
    left = list(takewhile(lambda param: param not in named, later))
    is_leading = all(slot.was in bound for slot in new[: len(new) - len(slots)])
    if call.is_open and not (is_leading and keeps_positions(left, slots)):
        raise call.file.refusal(
            call.node, "more arguments are passed later. Wrap it in a function there first."
        )


class _Writer:
    def __init__(self, editor: FileEditor, call: Call, binding: Binding) -> None:
        self._editor, self._call, self._binding = editor, call, binding
        self._by_position: list[ListEntry] = []
        self._by_name: list[ListEntry] = []
        self._gaps = 0
        """How many parameters since the last one by position got nothing, or got it by name."""

    def items(self, new: Sequence[PlannedParameter]) -> Iterator[ListEntry]:
        unsure = self._binding.unsure
        for at, slot in enumerate(new):
            if slot.parameter.kind in SPREADS:
                self._spread(slot)
            elif slot.parameter.kind not in MARKERS:
                later = (slot.was for slot in new[at:] if slot.parameter.kind == "rest")
                self._one(slot, before_rest=any(param in self._binding.given for param in later))
        yield from self._by_position
        yield from (self._as_it_is(arg) for arg in unsure if arg.spread != "keywords")
        last = [self._as_it_is(arg) for arg in unsure if arg.spread == "keywords"]
        # Named arguments keep their order, and new ones go before a `**spread`.
        arguments = self._call.arguments
        spreads = [arg.position for arg in arguments if arg.spread == "keywords"]
        place = min(spreads, default=len(arguments)) - 0.5
        yield from sorted(self._by_name + last, key=lambda i: place if i[0] is None else i[0])

    def _one(self, slot: PlannedParameter, *, before_rest: bool) -> None:
        file, parameter = self._call.file, slot.parameter
        given = self._binding.given.get(slot.was, []) if slot.was else []
        item = self._value(slot, given)
        if item is None:
            self._gaps += parameter.kind in BY_POSITION
            return
        is_named = bool(given and given[0].keyword)
        if not given and slot.was is None:
            is_named = self._call.is_open or any(a.spread == "rest" for a in self._binding.unsure)
        if parameter.kind == "keyword" or (
            parameter.kind == "plain" and (is_named or self._gaps) and not before_rest
        ):
            self._gaps += parameter.kind == "plain"
            is_same = given and given[0].keyword == parameter.name
            named = encode(parameter.name) + encode(file.table.named_arguments) + item[1]
            self._by_name.append(self._as_it_is(given[0]) if is_same else (item[0], named))
        else:
            self._close_gaps(parameter, blocked=is_named and not given)
            self._by_position.append(item)

    def _value(self, slot: PlannedParameter, given: list[Argument]) -> ListEntry | None:
        file, was = self._call.file, slot.was
        if given:
            return given[0].position, self._editor.read(*span_of(given[0].value))
        if was and (self._binding.unsure or self._call.is_open):
            return None
        if slot.argument is not None:
            return None, encoded_for(file.source, slot.argument)
        if slot.parameter.optional or (was and not was.optional):
            return None
        raise file.refusal(
            self._call.node,
            f"this call has nothing to pass for {slot.parameter.name}. Give `argument`.",
        )

    def _spread(self, slot: PlannedParameter) -> None:
        given = self._binding.given.get(slot.was, []) if slot.was else []
        items = [self._as_it_is(arg) for arg in given]
        if not slot.was and slot.argument is not None:
            items = [(None, encoded_for(self._call.file.source, slot.argument))]
        if slot.parameter.kind == "keywords":
            self._by_name += items
        elif items:
            self._close_gaps(slot.parameter, blocked=False)
            self._by_position += items

    def _close_gaps(self, parameter: Parameter, *, blocked: bool) -> None:
        file = self._call.file
        if blocked or (self._gaps and not adapter_of(file).loose_calls):
            raise file.refusal(
                self._call.node,
                f"this call cannot pass {parameter.name}, as it does not list every argument "
                "before it. Write those in first.",
            )
        self._by_position += [(None, adapter_of(file).nothing)] * self._gaps
        self._gaps = 0

    def _as_it_is(self, argument: Argument) -> ListEntry:
        return argument.position, self._editor.read(*argument.span)
