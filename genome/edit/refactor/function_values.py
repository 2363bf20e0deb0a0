"""Wrap a function that is passed as a value, so that its callers can keep the old arguments.

sizes.map(scale)    ->    sizes.map((size) => scale(2, size))
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.side_effects import Effect, effect_of, is_constant
from empryo.genome.analysis.signatures import BY_POSITION, Parameter, Signature
from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.source import Source, encode
from empryo.genome.edit.refactor.arguments import Call
from empryo.genome.edit.refactor.call_sites import callee_at
from empryo.genome.edit.refactor.embedded_calls import embedded_call
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.precedence import fit_expression
from empryo.genome.languages.profile import words
from empryo.genome.syntax.nodes import parts
from empryo.genome.syntax.tree import ParsedFile

_ARGUMENT_COUNTS = {
    0: re.compile(
        rb"\.finally$|^(queueMicrotask|nextTick|computed|use(Layout)?Effect|useMemo|onDestroy"
        rb"|on(Before)?(Mount|Unmount|Update)(e?d)?)$"
    ),
    1: re.compile(
        rb"\.(then|catch)$|^(requestAnimationFrame|watchEffect|filter|itertools\.(takewhile|dropwhile|filterfalse))$"
    ),
    2: re.compile(rb"\.(sort|toSorted)$|^Array\.from$|^(functools\.)?reduce$"),
    3: re.compile(rb"^watch$|\.(map|flatMap|forEach|filter|find(Last)?(Index)?|some|every)$"),
    4: re.compile(rb"\.reduce(Right)?$"),
}
"""The functions that only call what they are given, by how many arguments they pass to it."""
_TAKES_A_KEY = re.compile(rb"^(sorted|min|max|(itertools\.)?groupby)$|\.sort$")
_DOM_HANDLER = re.compile(
    rb"""<(?![a-z]+-)[a-z]\w*\s(?:=>|[^<>])*(?<=\s)(?:@|v-on:|on:?)[\w.|-]+=["'{]\s*\Z"""
)
_HOLDS_A_VALUE = words(
    """arguments argument_list keyword_argument pair array list tuple variable_declarator assignment
    assignment_expression public_field_definition field_definition return_statement jsx_expression
    parenthesized_expression ternary_expression conditional_expression object binary_expression
    boolean_operator assignment_pattern object_assignment_pattern default_parameter"""
)
_WORD = re.compile(rb"[\w$]+")


@dataclass(frozen=True)
class FunctionValue:
    """Describes one place that passes a function on without calling it."""

    file: ParsedFile
    name: Node
    signature: Signature

    @cached_property
    def _callee(self) -> Node:
        return callee_at(self.name)[0]

    @cached_property
    def _site(self) -> Node:
        """The expression to replace, which for `a.b.bind(a)` is all of that."""
        owner = callee_at(self.name)[1]
        call = self._callee.parent and self._callee.parent.parent
        bound = owner and b"%b.bind(%b)" % tuple(map(self.file.bytes_of, (self._callee, owner)))
        return call if call and self.file.bytes_of(call) == bound else self._callee

    @cached_property
    def argument_count(self) -> int | None:
        """How many arguments it gets, if it goes to code that is known only to call it."""
        file, site = self.file, self._site
        holder = site.parent or site
        if holder.type == "keyword_argument" and holder.parent:
            is_key = file.bytes_of(holder).startswith(b"key")
            return 1 if is_key and _TAKES_A_KEY.search(self._head(holder.parent)) else None
        # A component is looked for as itself, as in `wrapper.find(Tag)`.
        if holder.type in ("arguments", "argument_list") and not file.text(self.name)[0].isupper():
            head = self._head(holder)
            if head.removeprefix(b"window.") in (b"setTimeout", b"setInterval"):
                return max(len(parts(holder)) - 2, 0)
            if holder.type == "argument_list" and head == b"map":
                return len(parts(holder)) - 1
            # In Python, most of these names are a library's, and may pass anything.
            is_known = holder.type == "arguments" or re.match(rb"(filter|reduce)$|\w+tools\.", head)
            counts = (count for count, heads in _ARGUMENT_COUNTS.items() if heads.search(head))
            return next(counts, None) if is_known else None
        start = max(site.start_byte - 2000, 0)
        return 1 if _DOM_HANDLER.search(file.source.data, start, site.start_byte) else None

    def _head(self, arguments: Node) -> bytes:
        return self.file.bytes_of((arguments.parent or arguments).children[0])

    @cached_property
    def _parameters(self) -> list[Parameter]:
        return list(self.signature.parameters[: self.argument_count])

    @property
    def can_be_wrapped(self) -> bool:
        file, site, origin = self.file, self._site, self.signature.file
        if file.family.name not in ("python", "typescript") or file.markup.framework == "angular":
            return False
        holder, before = site.parent or site, file.source.data[: site.start_byte].rstrip()
        # A directive, such as Svelte's `use:tip`, takes only a name.
        is_directive = file.markup.holding(*site.byte_range) and before.endswith(b":")
        # A lambda in a class's body does not see the names of that body.
        is_hidden = (use := variables_of(file).at(site)) and use.variable.scope.kind == "class"
        if holder.type not in _HOLDS_A_VALUE or is_directive or is_hidden or (use and use.writes):
            return False
        defaults = [each.default for each in self._parameters if self._needs_default(each)]
        return (
            all(each.kind in BY_POSITION for each in self._parameters)
            and all(default and is_constant(origin, default) for default in defaults)
            and effect_of(file, [self._callee]) != Effect.ACTS
        )

    def _needs_default(self, parameter: Parameter) -> bool:
        is_strict = not adapter_of(self.file).loose_calls
        return is_strict and parameter.optional and self.argument_count is None

    def _typed(self, name: bytes, parameter: Parameter) -> bytes:
        """Declare a parameter with its old type, where that is in scope and no caller gives one."""
        is_generic = self.signature.function.child_by_field_name("type_parameters")
        is_near = self.file.source.path == self.signature.file.source.path and not is_generic
        if not (parameter.type and is_near and self.argument_count is None):
            return name
        return name + b"?" * parameter.optional + b": " + parameter.type

    def wrap(
        self,
        editor: FileEditor,
        rewrite: Callable[[FileEditor, Call], object],
        new_arguments: Iterable[str],
    ) -> None:
        """Queue the edit. `rewrite` fits a call to the new parameters."""
        file, callee = self.file, self.file.bytes_of(self._callee)
        taken = set(_WORD.findall(b" ".join([callee, *map(encode, new_arguments)])))
        names = [encode(each.name) for each in self._parameters]
        names = [
            name if _WORD.fullmatch(name) and name not in taken else b"arg%d" % at
            for at, name in enumerate(names, 1)
        ]
        arguments = b"(%b)" % b", ".join(names)
        call = embedded_call(Source("arguments", arguments), 0, self.signature, 0)
        assert call
        arguments = edit[2] if (edit := call.edit(rewrite)) else arguments
        if adapter_of(file).loose_calls:
            used = set(_WORD.findall(arguments))
            while names and names[-1] not in used:
                names.pop()
            head = b"(%b) =>" % b", ".join(map(self._typed, names, self._parameters))
        else:
            declared = (
                name + b"=" + self.signature.file.bytes_of(each.default)
                if each.default and self._needs_default(each)
                else name
                for name, each in zip(names, self._parameters, strict=True)
            )
            head = (b"lambda %b" % b", ".join(declared)).rstrip() + b":"
        wrapper = b"%b %b%b" % (head, callee, arguments)
        editor.put(*self._site.byte_range, fit_expression(file, self._site, wrapper))
