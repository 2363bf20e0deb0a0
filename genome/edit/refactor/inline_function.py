"""Inline a function: write its body in place of each call.

def double(n):               ->    total = (price + 1) * 2
    return n * 2
total = double(price + 1)
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.control_flow import LOOPS, Flow, is_optional_chain
from empryo.genome.analysis.side_effects import (
    Effect,
    effect_of,
    free_names,
    is_constant,
    is_stable,
    makes_object,
    statement_to_precede,
    tie_to_function,
    uses_this,
    why_not_later,
)
from empryo.genome.analysis.signatures import MARKERS, SPREADS, Parameter, Signature
from empryo.genome.analysis.variables import Variable, variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.refactor.arguments import Call, bind
from empryo.genome.edit.refactor.call_sites import CallSites, is_constructor
from empryo.genome.edit.refactor.selection import calls_method, with_brackets
from empryo.genome.edit.refactor.substitution import Substitution
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.indentation import reindented
from empryo.genome.edit.text.precedence import as_variable, fit_expression
from empryo.genome.edit.text.statement_list import (
    indent_before,
    put_before,
    remove_statement,
    replace_statement,
)
from empryo.genome.edit.text.style import indent_at, starts_line, terminator
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.syntax.nodes import (
    BINDS_THIS,
    BLOCKS,
    CLASSES,
    FUNCTIONS,
    ancestors,
    docstring,
    enclosing,
    has_token,
    parts,
    walk,
    within,
)
from empryo.genome.syntax.tree import ParsedFile

_NO_PROMISE = ("await_expression", "object", "array", "string", "template_string", "number")


class Callee:
    """Analyses the function to inline, and refuses if no call of it can be inlined."""

    def __init__(self, symbol: Symbol, signature: Signature) -> None:
        self.signature = signature
        self.file = file = signature.file
        function, body = signature.function, signature.body
        if body is None or is_constructor(symbol):
            raise file.refusal(function, "this has no body that could replace a call.")
        file.require_readable(function)
        self.body, self.is_async = body, has_token(function, "async")
        self.flow = Flow(file, body)
        self._require_plain()
        is_block = body.type in BLOCKS
        self.statements = [n for n in parts(body) if n != docstring(body)] if is_block else []
        returns = [node for node in self.flow.enter if node.type == "return_statement"]
        self.returns_early = returns not in ([], self.statements[-1:])
        self.result: Node | None = None if is_block else body
        if returns and not self.returns_early:
            self.result = next(iter(parts(self.statements.pop())), None)
        self.result = self.result and with_brackets(file, self.result)[1]
        self.statements = [stmt for stmt in self.statements if stmt.type != "pass_statement"]
        self.falls_through = bool(self.flow.reach([self.flow.start]) & {*self.flow.leave[body]})
        self.this = uses_this(body)
        named = variables_of(file).between(*body.byte_range)
        local = {use.variable for use in named if use.variable.is_local}
        self.own = {v for v in local if within(v.scope.node, self.signature.function.byte_range)}
        """Its parameters and local variables."""
        self.free = [use for use in named if use.variable not in self.own]
        for use in named:
            if use.node.type == "type_identifier" and use.variable.scope.node == function:
                raise file.refusal(use.node, "a type parameter has no meaning at the calls.")

    @property
    def may_give_promise(self) -> bool:
        """Whether the result may be a promise, which JavaScript's async functions await."""
        is_settled = not self.result or self.result.type in _NO_PROMISE
        return self.is_async and adapter_of(self.file).flattens_promises and not is_settled

    def require_alone(self, sites: CallSites) -> None:
        """Refuse a function that is overridden, or that calls itself."""
        file, function = self.file, self.signature.function
        for override in sites.signatures:
            is_overload = override.function.parent == function.parent or b"overload" in b"".join(
                override.decorators
            )
            is_stub = override.file.source.path.endswith((".pyi", ".d.ts"))
            if override.function != function and not (is_overload or is_stub):
                raise override.file.refusal(
                    override.function, "a call may run this override instead."
                )
        for user, name in sites.names:
            if user is file and within(name, self.body.byte_range):
                raise file.refusal(name, "a function that calls itself cannot be inlined.")

    def _require_plain(self) -> None:
        file, signature = self.file, self.signature
        before = signature.function.prev_named_sibling
        wrappers = set(signature.decorators) - {b"@staticmethod", b"@classmethod"}
        is_beside = before and before.type == "decorator"
        if wrappers if file.family.decorators_wrap else is_beside:
            raise file.refusal(signature.function, "its decorator would no longer apply.")
        for param in (param for param in signature.parameters if param.kind not in MARKERS):
            if param.kind in SPREADS or not (param.label and param.label.type == "identifier"):
                raise file.refusal(
                    param.span[0], "only parameters with plain names can be inlined."
                )
        for node in walk(self.body, stop=BINDS_THIS):
            text = file.bytes_of(node)
            is_about_call = adapter_of(file).loose_calls and text in (b"arguments", b"new.target")
            is_about_call |= text.startswith(b"stacklevel") or text == b"super"
            if why := tie_to_function(file, node):
                raise file.refusal(node, f"{why}, so it cannot be inlined.")
            if is_about_call:
                raise file.refusal(node, "this depends on which function it runs in.")


@dataclass(frozen=True)
class PassedValue:
    """Describes the value that one call gives to one parameter."""

    variable: Variable
    reads: Sequence[Node]
    is_written: bool
    file: ParsedFile
    value: Node | None
    """An argument or a default, as a node of `file`. `None` means `undefined`."""

    @property
    def effect(self) -> Effect:
        return effect_of(self.file, filter(None, [self.value]))


def passed_values(callee: Callee, call: Call) -> list[PassedValue]:
    """Return the values that a call passes, in the order in which it evaluates them."""
    signature, file = callee.signature, call.file
    for spread in (arg for arg in call.arguments if arg.spread):
        raise file.refusal(spread.span[0], "a spread hides which arguments this call passes.")
    given = bind(call, signature.parameters).given
    named = [param for param in signature.parameters if param.kind not in MARKERS]
    named.sort(
        key=lambda param: given[param][0].position if param in given else len(call.arguments)
    )
    passeds, is_loose = list(_receiver(callee, call)), adapter_of(file).loose_calls
    for param in named:
        value = given[param][0].value[0] if param in given else None
        if value and param.default and is_loose and not _is_defined(file, value):
            raise file.refusal(value, f"if this is undefined, {param.name} takes its default.")
        if not value and param.default and not _is_same_each_time(callee.file, param.default):
            raise file.refusal(
                call.node, f"the default of {param.name} is not a constant. Pass it."
            )
        if not (value or param.default or is_loose):
            raise file.refusal(call.node, f"this call passes nothing for {param.name}. Fix it.")
        passeds.append(
            _passed(callee, param, file if value else callee.file, value or param.default)
        )
    return passeds


def needing_variables(callee: Callee, values: Sequence[PassedValue]) -> list[PassedValue]:
    """Return the values that must first be stored in variables, to keep their order and count."""
    held = [passed for passed in values if not _can_be_written_in(callee, passed)]
    ordered = [passed for passed in values if passed.effect]
    if any(passed.effect == Effect.ACTS for passed in ordered):
        points = [
            callee.flow.enter.get(read, [0])[0] for passed in ordered for read in passed.reads
        ]
        if points != sorted(points) or any(passed in held for passed in ordered):
            held += ordered
    return [passed for passed in values if passed in held]


def _can_be_written_in(callee: Callee, passed: PassedValue) -> bool:
    flow, value = callee.flow, passed.value
    if passed.is_written or value is None:
        return not passed.is_written
    is_captured = any(read not in flow.enter for read in passed.reads)
    names = (use.variable for use in free_names(passed.file, value))
    if is_captured and not all(is_stable(passed.file, variable) for variable in names):
        return False
    if any(calls_method(read, value) for read in passed.reads):
        return False  # The call would gain a `this`.
    return not why_not_later(
        flow, [flow.start], passed.reads, passed.effect, is_object=makes_object(value), names=set()
    )


def _receiver(callee: Callee, call: Call) -> Iterator[PassedValue]:
    file, signature = call.file, callee.signature
    value = call.arguments[0].value[0] if call.skipped else call.qualifier
    holder = signature.function.parent or signature.function
    is_bound_by_call = signature.function.type != "arrow_function" or "field" in holder.type
    if value and file.bytes_of(value) in (b"super", b"super()"):
        raise file.refusal(value, "`super` cannot replace the object.")
    if adapter_of(file).explicit_receiver and signature.receiver:
        passed = _passed(callee, signature.receiver, file, value)
        is_class = value and (file.bytes_of(value) == b"cls" or file.bytes_of(value)[:1].isupper())
        if not value or (passed.reads and b"@classmethod" in signature.decorators and not is_class):
            raise file.refusal(call.node, f"this call has no value for {signature.receiver.name}.")
        yield passed
    elif callee.this and not (value and is_bound_by_call):
        raise file.refusal(call.node, "this call has no value for `this`.")
    elif value and (callee.this or effect_of(file, [value]) == Effect.ACTS):
        scope = variables_of(callee.file).scopes.at(callee.body.start_byte)
        yield PassedValue(Variable("self", scope), callee.this, False, file, value)


def _passed(
    callee: Callee, parameter: Parameter, file: ParsedFile, value: Node | None
) -> PassedValue:
    declared = variables_of(callee.file).at(parameter.label) if parameter.label else None
    assert declared
    uses = [use for use in variables_of(callee.file).of(declared.variable) if use != declared]
    reads = [use.node for use in uses if use.reads]
    return PassedValue(declared.variable, reads, any(use.writes for use in uses), file, value)


def _is_defined(file: ParsedFile, value: Node) -> bool:
    is_computed = value.type in ("binary_expression", "template_string", "new_expression")
    is_literal = is_constant(file, value) and value.type != "undefined"
    is_object = value.type in ("array", "object", "arrow_function")
    return is_literal or is_object or (is_computed and not has_token(value, "&&", "||", "??"))


def _is_same_each_time(file: ParsedFile, default: Node) -> bool:
    """Return whether a default has the same value at the definition and at each call."""
    names = [use.variable for use in free_names(file, default)]
    if not all(is_stable(file, variable) and not variable.is_local for variable in names):
        return False
    is_shared = adapter_of(file).early_defaults and makes_object(default)
    return not (is_shared or effect_of(file, [default]))


def inline_function(transaction: Transaction, sites: CallSites, *, keep: bool) -> None:
    sites.include_undecided(transaction.decisions)
    callee = Callee(sites.symbol, sites.target)
    callee.require_alone(sites)
    for place in sites.replacements:
        why = f"This replaces {sites.symbol.name}, which would no longer affect the inlined calls."
        transaction.decisions.confirm(place.path, place.line, why)
    if not sites.calls and sites.possible and transaction.decisions.undecided(transaction.snapshot):
        return
    if not sites.calls:
        message = f"Nothing calls {sites.symbol.target} in code that can be rewritten."
        raise BadInput("not_applicable", f"{message} Use safe_delete.")
    substitution, brought = Substitution(transaction, callee.file), defaultdict[Node, set[str]](set)
    # A call may be another's argument, and then goes where that argument goes.
    for call in sorted(sites.calls, key=lambda call: (call.node.end_byte, -call.node.start_byte)):
        _Inlining(substitution, callee, call, brought).write()
    unsettled = [place for place, uses in sites.possible if not uses.calls]
    for place in [*sites.outside, *unsettled][: not keep]:
        transaction.record(ChangeSet(notes=(f"The definition stays. {place.reason}",)))
        keep = True
    substitution.finish(sites.symbol, keep=keep)


class _Inlining:
    def __init__(
        self,
        substitution: Substitution,
        callee: Callee,
        call: Call,
        brought: Mapping[Node, set[str]],
    ) -> None:
        """Prepare one call. `brought` has the names that other calls added to each function."""
        self._transfer, self._callee, self._call, self._file = substitution, callee, call, call.file
        file, self._site, self._adapter = call.file, call.node, adapter_of(call.file)
        file.require_readable(call.node)
        if file.markup.holding(*call.node.byte_range):
            raise file.refusal(call.node, "markup cannot hold all that a function's code can.")
        if is_optional_chain(call.node) or call.node.type == "new_expression":
            raise file.refusal(call.node, "this is not a plain call.")
        if callee.is_async:
            self._site = call.node.parent or call.node
            if not self._site.type.startswith("await"):
                raise file.refusal(call.node, "this call is not awaited at once.")
        self._region = enclosing(call.node, FUNCTIONS | CLASSES) or file.root
        self._brought = brought[self._region]
        self._editor, self._copy = substitution.editor(file), FileEditor(callee.file)

    def write(self) -> None:
        file, callee, site, editor = self._file, self._callee, self._site, self._editor
        values = passed_values(callee, self._call)
        held = needing_variables(callee, values)
        names = self._prepare_copy(values, held)
        parent = site.parent or site
        is_alone = parent.type in (*BLOCKS, "expression_statement")
        statement = parent if parent.type in ("expression_statement", "return_statement") else site
        if callee.returns_early and parent.type != "return_statement":
            raise file.refusal(site, "the function returns early, and this call is not returned.")
        is_guarded = any(ancestor.type == "try_statement" for ancestor in ancestors(site))
        awaits_result = callee.is_async and self._adapter.flattens_promises
        if callee.returns_early and awaits_result and is_guarded:
            raise file.refusal(site, "this `try` would no longer wait for what is returned.")
        lines: list[bytes] = []
        if held or callee.statements:
            statement = self._statement()
            lines = self._lines(held, names, indent_before(file, statement))
        result = self._result()
        gap = b"\n" + indent_before(file, statement)
        if callee.returns_early:
            value = b"" if self._adapter.loose_calls else b" " + self._adapter.nothing
            lines += [b"return" + value + terminator(file)] * callee.falls_through
        elif is_alone:
            effects = [passed.effect for passed in values if passed not in held]
            effects += [effect_of(callee.file, [callee.result])] if callee.result else []
            acts = callee.result and (any(effects) or callee.may_give_promise)
            lines += [result + terminator(file)] if acts else []
        else:
            editor.put_lines(*site.byte_range, result)
            if lines:
                put_before(editor, statement, gap.join(lines))
            return
        block = statement.parent or statement
        if lines or block.type not in BLOCKS:
            replace_statement(editor, statement, gap.join(lines) or b"{}")
        else:
            remove_statement(editor, statement)

    def _statement(self) -> Node:
        file, site = self._file, self._site
        statement = statement_to_precede(file, site, Effect.ACTS)
        is_block = statement.parent and statement.parent.type in BLOCKS
        is_inline = file.family.is_indented and not starts_line(file.source, statement.start_byte)
        if self._region.type in CLASSES or is_inline or (not is_block and "" in self._brought):
            raise file.refusal(site, "there is no room here for the function's statements.")
        self._brought.update([] if is_block else [""])
        uses = (use for var in self._callee.own for use in variables_of(self._callee.file).of(var))
        body = self._callee.body
        is_captured = any(
            use.node.start_byte >= body.start_byte
            and not self._callee.flow.is_direct(use)
            and use.variable.scope.node == self._callee.signature.function
            for use in uses
        )
        if is_captured and not self._adapter.declares_variables and enclosing(site, LOOPS):
            raise file.refusal(site, "in this loop, its closures would share their variables.")
        return statement

    def _prepare_copy(
        self, values: Sequence[PassedValue], held: Sequence[PassedValue]
    ) -> dict[Variable, bytes]:
        """Queue the edits to the copied body, and return the new name of each of its variables."""
        file, callee, substitution, copy = self._file, self._callee, self._transfer, self._copy
        origin, site = callee.file, self._site
        defaults = [v.value for v in values if v.value and v.value not in self._given and v.reads]
        free = [*callee.free, *(use for node in defaults for use in free_names(origin, node))]
        substitution.require_portable(file, site, callee.body)
        written = substitution.names_at(file, site, free)
        for node, text in written.items():
            copy.put(*node.byte_range, as_variable(node, text))
        substitution.free(file, self._call.node)
        direct = [passed for passed in values if passed not in held]
        given = (use for node in self._given if node for use in free_names(file, node))
        in_call = {use.variable.name for use in given} | self._brought
        around = {use.variable.name for use in variables_of(file).between(*self._region.byte_range)}
        around |= {use.variable.name for use in callee.free}
        own = callee.own - {passed.variable for passed in direct} | {
            passed.variable for passed in held
        }
        names = {}
        for variable in sorted(own, key=lambda var: (var.name, var.scope.node.start_byte)):
            is_outermost = variable.scope.node == callee.signature.function
            names[variable] = self._free_name(
                variable, in_call | around if is_outermost else in_call
            )
            self._brought.update([names[variable].decode()] * is_outermost)
            reads = [
                read for passed in held if passed.variable == variable for read in passed.reads
            ]
            for node in {*reads, *(use.node for use in variables_of(origin).of(variable))}:
                if origin.bytes_of(node) != names[variable]:
                    if node.parent and node.parent.type == "dotted_name":
                        raise file.refusal(site, f"{variable.name} means something else here.")
                    copy.put(*node.byte_range, as_variable(node, names[variable]))
        for passed in direct:
            for read in passed.reads:
                copy.put(*read.byte_range, fit_expression(origin, read, *self._text(passed)))
        return names

    @property
    def _given(self) -> list[Node | None]:
        return [self._call.qualifier, *(arg.value[0] for arg in self._call.arguments)]

    def _free_name(self, variable: Variable, taken: set[str]) -> bytes:
        if variable.name not in taken:
            return encode(variable.name)
        taken = taken | {variable.name for variable in self._callee.own}
        numbered = (f"{variable.name}{number}" for number in count(2))
        return encode(next(name for name in numbered if name not in taken))

    def _text(self, passed: PassedValue) -> tuple[bytes, bytes]:
        """Return a value's text, and the indentation of the line on which it begins."""
        if passed.value is None:
            return self._adapter.nothing, b""
        editor = self._editor if passed.value in self._given else self._copy
        return editor.read(*passed.value.byte_range), indent_at(
            passed.file.source, passed.value.start_byte
        )

    def _lines(
        self, held: Sequence[PassedValue], names: Mapping[Variable, bytes], indent: bytes
    ) -> list[bytes]:
        file, callee, lines = self._file, self._callee, []
        for passed in held:
            value, old_indent = self._text(passed)
            value = reindented(file, value, old_indent, indent)
            node = passed.value
            if node and (self._adapter.is_broken(node) or node.type == "named_expression"):
                value = b"(%s)" % value
            keyword = self._adapter.declaration(is_reassigned=passed.is_written)
            uses = variables_of(callee.file).of(passed.variable)
            if keyword and sum(use.declares for use in uses) > 1:
                keyword = b"var "  # The body declares the parameter again.
            target = keyword + names[passed.variable] + b" = "
            is_needed = passed.reads or passed.is_written or not value[:1].isalpha()
            lines.append(target * bool(is_needed) + value + terminator(file))
        if callee.statements:
            origin, first = callee.file, callee.statements[0].start_byte
            comments = (node.start_byte for node in origin.comments_above(first))
            start = min(
                (at for at in comments if at > callee.signature.brackets.end_byte), default=first
            )
            end = origin.end(callee.statements[-1])
            after = callee.statements[-1].next_named_sibling
            if after and after.is_extra and after.start_byte <= origin.source.line_end(end):
                end = origin.end(after)
            text = self._copy.read(start, end)
            lines.append(reindented(file, text, indent_at(origin.source, first), indent))
        return lines

    def _result(self) -> bytes:
        file, origin, result = self._file, self._callee.file, self._callee.result
        if result is None:
            return self._adapter.nothing
        text = self._copy.read(*result.byte_range)
        indent = indent_at(origin.source, result.start_byte)
        if self._callee.may_give_promise:
            text = b"await " + fit_expression(file, self._call.node, text, indent)
            indent = indent_at(file.source, self._site.start_byte)
        return fit_expression(file, self._site, text, indent)
