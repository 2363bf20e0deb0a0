"""Find the values and the jumps that cross the edge of code that is to become a function."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.control_flow import jump_target
from empryo.genome.analysis.side_effects import (
    Effect,
    effect_of,
    flow_around,
    is_stable,
    tie_to_function,
    uses_this,
)
from empryo.genome.analysis.variables import Occurrence, Variable, variables_of
from empryo.genome.edit.refactor.selection import Selection
from empryo.genome.syntax.nodes import CLASSES, FUNCTIONS, enclosing, has_token, parts, walk, within
from empryo.genome.syntax.tree import ParsedFile


class DataFlow:
    """Holds the inputs and outputs of a selection, and refuses one that a jump would leave."""

    def __init__(self, file: ParsedFile, selection: Selection, shared: Collection[str]) -> None:
        """`shared` has the top-level names that other files use."""
        self.file, self.selection, self._shared = file, selection, shared
        self.this = [this for node in selection.nodes for this in uses_this(node)]
        self._declares = adapter_of(file).declares_variables
        self.flow = flow = flow_around(file, selection.nodes[0])
        self._entry, self._exit = flow.enter[selection.nodes[0]], flow.leave[selection.nodes[-1]]
        self.nodes = [n for node in selection.nodes for n in walk(node, stop=FUNCTIONS | CLASSES)]
        self.returns = [node for node in self.nodes if node.type == "return_statement"]
        self.falls_through = bool(flow.reach(self._entry, self._exit).intersection(self._exit))
        following = flow.reach(self._exit)
        self.is_last = not any(following.intersection(points) for points in flow.enter.values())
        self.names: dict[Variable, list[Occurrence]] = defaultdict(list)
        """The variables that the selection uses and that outlive it."""
        for use in variables_of(file).between(*selection.span):
            if not within(use.variable.scope.node, selection.span):
                self.names[use.variable].append(use)
        self.continues = list(filter(self._ends_turn, self.nodes))
        """The `continue` statements that become a `return`."""
        self._require_no_jumps()

    @cached_property
    def awaits(self) -> bool:
        loops = ("for_statement", "for_in_statement", "for_in_clause", "with_statement")
        return any(
            node.type in ("await", "await_expression")
            or (node.type in loops and has_token(node, "async", "await"))
            for node in self.nodes
        )

    @cached_property
    def is_in_generator(self) -> bool:
        return any(node.type in ("yield", "yield_expression") for node in self.flow.enter)

    @cached_property
    def gives_result(self) -> bool:
        """Whether the function around it returns what the new one does."""
        if self.returns or self.continues or self.falls_through or self.is_in_generator:
            return any(map(parts, self.returns))
        # It always raises. A checker knows that nothing follows a `return`, but not a call.
        function = enclosing(self.selection.nodes[0], FUNCTIONS)
        declared = function and function.child_by_field_name("return_type")
        is_void = not declared or re.search(rb"^None$|void>?$", self.file.bytes_of(declared))
        return not (self.is_last and is_void)

    def is_declared(self, variable: Variable) -> bool:
        """Return whether the selection declares a variable, in a language with declarations."""
        return self._declares and any(use.declares for use in self.names[variable])

    def is_written(self, variable: Variable) -> bool:
        return any(use.writes for use in self.names[variable])

    def is_input(self, variable: Variable) -> bool:
        if self.is_declared(variable):
            return False
        exposed = self.flow.reach(self._entry, {*self._exit, *self.flow.writing(variable)})
        is_kept = exposed.intersection(self._exit) and self.is_output(variable)
        return bool(self.first_read(variable) or (is_kept and self._may_be_set(variable)))

    def is_output(self, variable: Variable) -> bool:
        if self.is_declared(variable):
            return self.falls_through and bool(self._outside(variable))
        return self.is_written(variable) and bool(
            self.next_read(variable) or self._outlives_the_module(variable)
        )

    def _outlives_the_module(self, variable: Variable) -> bool:
        """Return whether a function or another file may read a top-level variable later."""
        is_captured = any(not self.flow.is_direct(use) for use in self._outside(variable))
        return not variable.is_local and (is_captured or variable.name in self._shared)

    def module_variables(self) -> frozenset[Variable]:
        """Return the top-level variables that top-level code sets, if a function can own them."""
        if enclosing(self.selection.nodes[0], FUNCTIONS):
            return frozenset()
        variables = [variable for variable in self.names if not variable.is_local]
        if self._declares:
            return frozenset(filter(self.is_declared, variables))
        written = filter(self.is_written, variables)
        return frozenset(v for v in written if not (self.why_not_copied(v) or self._may_skip(v)))

    def _may_skip(self, variable: Variable) -> bool:
        """Return whether the selection may end without assigning a variable that is an output."""
        exposed = self.flow.reach(self._entry, {*self._exit, *self.flow.writing(variable)})
        return bool(exposed.intersection(self._exit)) and self.is_output(variable)

    def first_read(self, variable: Variable) -> Occurrence | None:
        """Return a read inside the selection that can see a value from before it."""
        return self._read_from(self._entry, variable, inside=True)

    def next_read(self, variable: Variable) -> Occurrence | None:
        """Return a read that can see the value that the selection leaves in a variable."""
        return self._read_from(self._exit, variable, inside=False) if self.falls_through else None

    def why_not_copied(self, variable: Variable) -> tuple[Node, str] | None:
        """Return where and why the new function cannot work on its own copy of a variable."""
        flow, name, inside = self.flow, variable.name, self.names[variable]
        outside, writes = self._outside(variable), flow.writing(variable)
        captured = [use for use in inside if not flow.is_direct(use)]
        home = variables_of(self.file).scopes.at(self.selection.span[0]).nearest("function")
        is_outer = variable.scope.nearest("function").node != home.node and not within(
            home.node, self.selection.span
        )
        is_shared = is_outer or (outside and any(use.writes for use in captured))
        if is_shared and self.is_written(variable):
            return inside[0].node, f"a closure assigns to {name}, which it shares with other code"
        later = flow.reach(self._exit) & writes
        is_rebound = any(not (self._declares and flow.writes[at].declares) for at in later)
        if captured and (not is_stable(self.file, variable) if is_outer else is_rebound):
            return captured[0].node, f"a closure here would miss later changes to {name}"
        for use in (use for use in outside if not flow.is_direct(use)):
            if self._may_run_meanwhile(use, is_outer):
                return use.node, f"this closure shares {name} with the chosen code"
        own = [at for at in writes if flow.writes[at] in inside]
        for at in flow.reach(own, {*self._exit, *writes}) & flow.reading(variable):
            if any(use in outside for use in flow.reads[at]):
                return inside[0].node, f"{name} is read after an exception or a return from here"
        if not self._declares:
            return None if is_outer else self._why_unbound(variable)
        if self.is_declared(variable):
            early = [use for use in outside if use.node.start_byte < self.selection.span[0]]
            types = [use for use in outside if use.node.type == "type_identifier"]
            for use in (*early, *types):
                return use.node, f"{name} is needed here, where a call cannot bring it"
        return None

    def _may_run_meanwhile(self, use: Occurrence, is_outer: bool) -> bool:
        """Return whether a closure's use of a variable can conflict with the selection's."""
        flow, variable = self.flow, use.variable
        scope = variables_of(self.file).scopes.at(use.node.start_byte).nearest("function")
        if not self.is_written(variable):
            is_foreign = use.writes and scope is not variable.scope.nearest("function")
            if not is_foreign or effect_of(self.file, self.selection.nodes) < Effect.ACTS:
                return False
        made = [at for at, uses in flow.reads.items() if use in uses]
        is_hoisted = scope.node.type.endswith("function_declaration")
        return is_outer or is_hoisted or bool(flow.reach(made).intersection(self._entry))

    def _why_unbound(self, variable: Variable) -> tuple[Node, str] | None:
        """Return where and why passing or returning a variable could newly find it unbound."""
        flow, name, inside = self.flow, variable.name, self.names[variable]
        writes, reads = flow.writing(variable), flow.reading(variable)
        for use in inside:
            if use.reads and use.writes and "del" in (use.node.parent or use.node).type:
                return use.node, f"`del` would leave the caller's {name} in place"
        is_parameter = any(
            use.declares and use.node.start_byte < variable.scope.body_start
            for use in self._outside(variable)
        )
        unset = set() if is_parameter else flow.reach([flow.start], writes) - writes
        if not unset.intersection(self._entry):
            return None
        if self.is_input(variable):
            sure = {at for at in reads if flow.is_direct(flow.reads[at][0])}
            unread = {flow.end, *self._exit, *writes}
            if flow.reach(self._entry, sure | unread) & unread:
                return inside[0].node, f"{name} may have no value yet, so it cannot be passed"
        elif self.is_output(variable) and unset.intersection(self._exit):
            unread = {flow.end, *(writes - reads)}
            if flow.reach(self._exit, reads | writes) & unread:
                return inside[0].node, f"{name} is only assigned under a condition, and read later"
        return None

    def _may_be_set(self, variable: Variable) -> bool:
        writes = self.flow.writing(variable)
        is_parameter = any(not self.flow.is_direct(o) and o.writes for o in self._outside(variable))
        return is_parameter or bool(self.flow.reach(writes).intersection(self._entry))

    def _outside(self, variable: Variable) -> list[Occurrence]:
        every = variables_of(self.file).of(variable)
        return [use for use in every if not within(use.node, self.selection.span)]

    def _read_from(self, starts: list[int], variable: Variable, inside: bool) -> Occurrence | None:
        flow = self.flow
        stops = flow.writing(variable) | set(self._exit if inside else ())
        reads = (use for at in sorted(flow.reach(starts, stops)) for use in flow.reads.get(at, ()))
        own = (use for use in reads if use.variable == variable)
        return next((use for use in own if not inside or use in self.names[variable]), None)

    def _ends_turn(self, jump: Node) -> bool:
        """Return whether `jump` is a `continue` that only skips the rest of the selection."""
        loop = jump_target(jump) if jump.type == "continue_statement" else None
        body, last = loop and loop.child_by_field_name("body"), self.selection.nodes[-1]
        if not (loop and body and parts(body)[-1:] == [last]) or self.returns:
            return False
        after, flow = self.flow.enter[jump], self.flow
        for variable in filter(self.is_written, self.names):
            if flow.reach(after, flow.writing(variable)) & flow.reading(variable):
                return False
        return True

    def _require_no_jumps(self) -> None:
        file, span = self.file, self.selection.span
        for node in self.nodes:
            target = jump_target(node)
            if target and not within(target, span) and node not in self.continues:
                word = node.children[0].type
                raise file.refusal(node, f"`{word}` would lose its loop. Choose the whole loop.")
            if why := tie_to_function(file, node):
                raise file.refusal(node, f"{why}. Leave that statement out.")
            if node.type == "call_expression" and file.bytes_of(node).startswith(b"super("):
                raise file.refusal(node, "only a constructor can call `super`. Leave that out.")
        if self.returns and self.falls_through and not self.is_last:
            raise file.refusal(
                self.returns[0],
                "this `return` would only leave the new function. Choose code that returns on "
                "every path, or on none.",
            )
