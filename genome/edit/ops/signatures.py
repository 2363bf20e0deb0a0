"""Define the operations on parameters, return types, type parameters and overloads.

Those that change what a call means also change the calls.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar

from pydantic import Field

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.signatures import Parameter, parse_parameter
from empryo.genome.analysis.variables import word_pattern
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import counted
from empryo.genome.base.source import decode
from empryo.genome.edit.definitions import signature
from empryo.genome.edit.definitions.definition_editor import DefinitionEditor
from empryo.genome.edit.definitions.members import DECLARED_TYPES, render
from empryo.genome.edit.identifiers import missing_part
from empryo.genome.edit.operation import Deciding, Needs
from empryo.genome.edit.ops.base import SlotOperation
from empryo.genome.edit.refactor.call_sites import is_constructor
from empryo.genome.edit.refactor.change_signature import NewParameter, change_parameters
from empryo.genome.edit.refactor.type_arguments import remove_type_argument
from empryo.genome.edit.rename.props import destructured, rename_prop
from empryo.genome.edit.text.indentation import with_line_ends
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.transaction import Transaction
from empryo.genome.languages import SCRIPTS, WITH_CALLS
from empryo.genome.query.targets import locate

_GENERIC_KINDS = (*signature.FUNCTION_KINDS, *DECLARED_TYPES)
Overload = Annotated[
    int | None,
    Field(ge=0, description="An overload's signature, from 0, in place of the implementation."),
]


class _OnSignature(SlotOperation):
    group = "Signatures"


class _WithCalls(_OnSignature, Deciding):
    needs: ClassVar[Needs] = WITH_CALLS

    async def run(self, transaction: Transaction) -> None:
        editor = await asyncio.to_thread(self.editor, transaction)
        symbol = await asyncio.to_thread(lambda: locate(transaction.genome, self.target))
        if editor.syntax.language.name not in WITH_CALLS:
            raise BadInput(
                "not_applicable",
                f"Calls cannot be rewritten in the language of {symbol.path}. Use replace_text.",
            )
        await change_parameters(transaction, symbol, partial(self.plan, editor))

    def plan(self, editor: DefinitionEditor, old: Sequence[Parameter]) -> Sequence[NewParameter]:
        raise NotImplementedError


class AddParameter(_WithCalls):
    """Add a parameter, last unless `position` says otherwise. With `argument` or `position`, its
    overrides and every call change too."""

    op = "add_parameter"
    code: str = Field(description="With its type and its default, as in `size: int = 1`.")
    argument: str | None = Field(None, description="What every call passes for it.")
    position: int | None = Field(None, ge=0, description="From 0, without `self` or `this`.")
    needs = "blocks"

    async def run(self, transaction: Transaction) -> None:
        editor = await asyncio.to_thread(self.editor, transaction)
        is_given = self.argument is not None or self.position is not None
        is_shared = not is_given and await asyncio.to_thread(
            self._affects_others, transaction, editor
        )
        if not (is_given or is_shared or signature.shifts_calls(editor)):
            await asyncio.to_thread(self.apply, transaction)
        else:
            await super().run(transaction)

    def _affects_others(self, transaction: Transaction, editor: DefinitionEditor) -> bool:
        """Return whether it is optional, and overrides need it or a `map` may fill it."""
        if editor.syntax.language.name not in SCRIPTS or is_constructor(editor.symbol):
            return False
        kinds = {"override"} if editor.is_member else set()
        kinds |= {"value"} if adapter_of(editor.syntax).loose_calls else set()
        sites = transaction.genome.sites(*editor.symbol[:2]) if kinds else ()
        if not any(site[3] in kinds for _, site in sites):
            return False
        return parse_parameter(editor.syntax, editor.file.encoded(self.code.strip()))[1].optional

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        return editor.in_each_signature(lambda editor: signature.appended(editor, self.code))

    def plan(self, editor: DefinitionEditor, old: Sequence[Parameter]) -> Sequence[NewParameter]:
        spread = "keywords" if editor.table.parameter_markers else "rest"
        last = next((at for at, param in enumerate(old) if param.kind == spread), len(old))
        plan = [NewParameter(was=param.name) for param in old]
        new = NewParameter(code=self.code, argument=self.argument)
        plan.insert(last if self.position is None else self.position, new)
        return plan


class RemoveParameter(_WithCalls):
    """Remove an unused parameter, from overrides too, and its argument from every call."""

    op = "remove_parameter"
    name: str

    def plan(self, editor: DefinitionEditor, old: Sequence[Parameter]) -> Sequence[NewParameter]:
        gone = _named(self.target, old, self.name)
        kept = [param for param in old if param is not gone]
        kinds = [param.kind for param in kept]
        # Python's `*` and `/` are invalid without the parameters that they mark.
        marked = {"star": "keyword", "slash": "positional"}
        bare = [marker for marker, kind in marked.items() if kind not in kinds]
        is_marking = gone.kind == "rest" and "keyword" in kinds
        return [
            NewParameter(code="*") if param is gone else NewParameter(was=param.name)
            for param in old
            if param.kind not in bare and (param is not gone or is_marking)
        ]


class RenameParameter(_WithCalls):
    """Rename a parameter: in the body and the doc, in overrides, and where calls name it."""

    op = "rename_parameter"
    name: str
    to: str = Field(description="The new name.")

    async def run(self, transaction: Transaction) -> None:
        symbol = await asyncio.to_thread(lambda: locate(transaction.genome, self.target))
        if key := destructured(transaction, symbol, self.name):
            await rename_prop(transaction, symbol, key, self.to)
        else:
            await super().run(transaction)

    def plan(self, editor: DefinitionEditor, old: Sequence[Parameter]) -> Sequence[NewParameter]:
        renamed = _named(self.target, old, self.name)
        return [
            NewParameter(was=param.name, name=self.to if param is renamed else None)
            for param in old
        ]


class ReorderParameters(_WithCalls):
    """Put parameters in another order, in overrides too, and the arguments of every call."""

    op = "reorder_parameters"
    names: list[str] = Field(
        min_length=2, description="These trade places, into this order. The others stay."
    )

    def plan(self, editor: DefinitionEditor, old: Sequence[Parameter]) -> Sequence[NewParameter]:
        moving = [_named(self.target, old, name) for name in self.names]
        if len({param.name for param in moving}) < len(moving):
            raise BadInput("bad_batch", "A name occurs twice in `names`. Give each once.")
        order = iter(moving)
        return [NewParameter(was=(next(order) if param in moving else param).name) for param in old]


class _OnParameter(_OnSignature):
    name: str


class SetParameterType(_OnParameter):
    """Give a parameter a type, or another one."""

    op = "set_parameter_type"
    needs = "types"
    code: str = Field(description="The type.")
    overload: Overload = None

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        editor = signature.isolated(_signature_of(editor, self.overload), self.name)
        editor = editor.filled(
            lambda editor: signature.parameter_named(editor, self.name).header.type(),
            self.code,
            "type",
        )
        return signature.respaced(editor, self.name)


class RemoveParameterType(_OnParameter):
    """Remove a parameter's type."""

    op = "remove_parameter_type"
    needs = "inferred.parameter"
    overload: Overload = None

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        editor = _signature_of(editor, self.overload)
        slot = signature.parameter_named(editor, self.name).header.type()
        return signature.respaced(editor.emptied(slot, f"type for {self.name}"), self.name)


class SetParameterDefault(_OnParameter):
    """Give a parameter a default, or another one."""

    op = "set_parameter_default"
    needs = "defaults"
    code: str = Field(description="The value.")

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        editor = signature.isolated(editor, self.name)
        if token := signature.parameter_named(editor, self.name).header.token("?"):
            editor = editor.after([(*token.byte_range, b"")])
        editor = editor.filled(
            lambda editor: signature.default(editor, self.name), self.code, "expression"
        )
        return signature.in_order(editor)


class RemoveParameterDefault(_OnParameter):
    """Remove a parameter's default."""

    op = "remove_parameter_default"
    needs = "defaults"

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        slot = signature.default(editor, self.name)
        return signature.in_order(editor.emptied(slot, f"default for {self.name}"))


def _named(target: str, old: Sequence[Parameter], name: str) -> Parameter:
    known = {param.name: param for param in old}
    return known[signature.known_parameter(target, name, list(known))]


class SetReturnType(_OnSignature):
    """Give a function a return type, or another one."""

    op = "set_return_type"
    needs = "returns"
    code: str = Field(description="The type.")
    overload: Overload = None

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        editor = _signature_of(editor, self.overload)
        if len(signature.brackets(editor)) == 1:
            editor = signature.with_brackets(editor)
        return editor.filled(signature.return_type, self.code, "type")


class RemoveReturnType(_OnSignature):
    """Remove a function's return type."""

    op = "remove_return_type"
    needs = "inferred.return"
    overload: Overload = None

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        editor = _signature_of(editor, self.overload)
        return editor.emptied(signature.return_type(editor), "return type")


class AddTypeParameter(_OnSignature):
    """Add a type parameter to a function or a type."""

    op = "add_type_parameter"
    needs = "type_parameters"
    code: str = Field(description="With its bound and its default, as in `T extends Item`.")
    position: int | None = Field(None, ge=0, description="From 0. By default it goes last.")
    overload: Overload = None

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        editor.require(_GENERIC_KINDS, "a function or a type has type parameters")
        editor = _signature_of(editor, self.overload)
        if editor.kind in signature.FUNCTION_KINDS and len(signature.brackets(editor)) == 1:
            editor = signature.with_brackets(editor)
        present = _type_parameters(editor)
        offset, gap = signature.type_parameters_offset(editor)
        text = editor.inline(self.code, offset)
        if present.items:
            at = len(present.items) if self.position is None else self.position
            edit = present.inserted(at, text)
        else:
            opener, closer = tuple(editor.table.type_parameters)
            # In JSX, `<T>(` would open an element.
            is_jsx = editor.syntax.dialect == "tsx" and editor.held.token("=>")
            text += b"," if is_jsx and not re.search(rb"\bextends\b", text) else b""
            edit = offset, offset, opener.encode() + text + closer.encode() + gap
        changed = editor.after([edit])
        names = _names(_type_parameters(changed))
        if len(names) != len(present.items) + 1:
            raise BadInput("bad_code", "The code is not one type parameter. Give one at a time.")
        if len(set(names)) < len(names):
            raise BadInput("name_taken", f"{self.target} has that type parameter. Choose another.")
        return changed


class RemoveTypeParameter(_OnSignature):
    """Remove a type parameter, and its argument at each use. The brackets go with the last one."""

    op = "remove_type_parameter"
    needs = "type_parameters"
    name: str
    overload: Overload = None

    def apply(self, transaction: Transaction) -> None:
        editor = self.editor(transaction)
        indexes = range(len(editor.definition.overloads)) or [None]
        old = [_type_parameters(_signature_of(editor, at)) for at in indexes]
        edited = self.edit(editor)
        new = [_names(_type_parameters(_signature_of(edited, at))) for at in indexes]
        super().apply(transaction)
        positions = {
            None if was == now else was.index(self.name)
            for was, now in zip(map(_names, old), new, strict=True)
            if was
        }
        # Nothing tells which overload a use means, or which arguments a variadic parameter takes.
        is_variadic = any(text.startswith(b"*") for listed in old for text in listed.texts)
        if len(positions) == 1 and (position := positions.pop()) is not None and not is_variadic:
            remove_type_argument(transaction, editor.symbol, position)

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        editor = _signature_of(editor, self.overload)
        if self.name not in (names := _names(_type_parameters(editor))):
            raise missing_part(self.target, "type parameter", self.name, names)
        editor = self._without(editor)
        return editor.in_each_signature(self._if_unused) if self.overload is None else editor

    def _if_unused(self, editor: DefinitionEditor) -> DefinitionEditor:
        """Remove it from an overload that only declares it."""
        listed = signature.type_parameter_list(editor)
        code = listed.parent.text or b"" if listed and listed.parent else b""
        is_unused = len(re.findall(word_pattern(self.name), code)) == 1
        is_declared = self.name in _names(_type_parameters(editor))
        return self._without(editor) if is_unused and is_declared else editor

    def _without(self, editor: DefinitionEditor) -> DefinitionEditor:
        present = _type_parameters(editor)
        names = _names(present)
        if len(names) > 1:
            return editor.after([present.removed(names.index(self.name))])
        data, start, end = editor.source.data, present.start - 1, present.end + 1
        is_spaced = data[start - 1 : start].isspace() and data.startswith(b" ", end)
        return editor.after([(start, end + is_spaced, b"")])


class AddOverload(_OnSignature):
    """Add an overload's signature, after those that the function has."""

    op = "add_overload"
    needs = "overloads"
    code: str = Field(description="What follows the name, as in `(key: str) -> int`.")

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        editor.require(("function", "method", "constructor"), "a function has overloads")
        head, source, definition = editor.head, editor.source, editor.definition
        if editor.held is not head:
            raise editor.refusal("is a variable, which cannot have overloads")
        if not self.code.lstrip().startswith(("(", "<", "[")):
            raise BadInput("bad_code", "Give what follows the name, from its first bracket on.")
        words = [
            editor.syntax.text(part) for part in head.parts[: head.at] if not head.is_preamble(part)
        ]
        dropped = ("def",) if editor.syntax.dialect == "python" else ("async", "*")
        decorators = map(editor.syntax.text, definition.decorators)
        tokens = [f"{text}\n" for text in decorators if text in ("@staticmethod", "@classmethod")]
        values = {
            "modifiers": "".join([*tokens, *(f"{word} " for word in words if word not in dropped)]),
            "name": editor.syntax.text(head.name),
            "signature": re.sub(r"(;|:\s*(\.\.\.)?)\s*$", "", self.code),
        }
        file, text = render(editor.file, editor.table.overloads, values)
        parts = (*definition.decorators[:1], editor.statement)
        start = min(part.start_byte for part in parts)
        if definition.overloads:
            start = min([start, *(comment.start_byte for comment in definition.comments)])
            gap = source.data[source.line_end(definition.overloads[-1].end) : start]
        else:
            blank_lines = 1 if editor.is_member else editor.table.blank_lines
            gap = b"\n" * (1 + blank_lines * text.startswith(b"@")) + editor.indent
        text = with_line_ends(editor.file.fit(text, editor.indent).lstrip() + gap, source)
        changed = editor.on(file).after([(start, start, text)])
        if len(changed.definition.overloads) != len(definition.overloads) + 1:
            raise BadInput("bad_code", "The code is not one signature. Give it without a body.")
        return changed


class RemoveOverload(_OnSignature):
    """Remove one of a function's overload signatures."""

    op = "remove_overload"
    needs = "overloads"
    overload: int = Field(ge=0, description="Which one, from 0.")

    def edit(self, editor: DefinitionEditor) -> DefinitionEditor:
        old = _signature_of(editor, self.overload).definition
        following = [*editor.definition.overloads, editor.definition][self.overload + 1]
        parts = (*following.comments[:1], *following.decorators[:1], following.statement)
        start, end = old.start, min(part.start_byte for part in parts)
        if self.overload == 0 and not following.comments:
            # The comment above the first signature describes the whole function.
            start = min(part.start_byte for part in (*old.decorators[:1], old.statement))
        return editor.after([(start, end, b"")])


def _type_parameters(editor: DefinitionEditor) -> SeparatedList:
    node = signature.type_parameter_list(editor)
    return SeparatedList.of(editor.source, node) if node else SeparatedList(editor.source)


def _names(listed: SeparatedList) -> list[str]:
    texts = map(decode, listed.texts)
    matches = (re.search(r"(?:(?:const|in|out|reified)\s+)*('?[\w$]+)", text) for text in texts)
    return [match[1] for match in matches if match]


def _signature_of(editor: DefinitionEditor, overload: int | None) -> DefinitionEditor:
    count = len(editor.definition.overloads)
    if overload is not None and overload >= count:
        raise BadInput(
            "no_such_part",
            f"{editor.symbol.target} has {counted(count, 'overload')} before its last signature. "
            "They count from 0.",
        )
    return replace(editor, overload=overload)
