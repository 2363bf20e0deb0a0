"""Build a function's flow graph: the order in which its code can run."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from tree_sitter import Node

from empryo.genome.analysis.variables import Occurrence, Variable, variables_of
from empryo.genome.syntax.nodes import BLOCKS, CLASSES, FUNCTIONS, has_token, parts, within
from empryo.genome.syntax.tree import ParsedFile

_SWALLOWS = re.compile(rb"suppress|[rR]aises")
_RAISE = ("call", "call_expression", "new_expression", "await", "await_expression", "subscript")

Points = Collection[int]
COMPREHENSIONS = frozenset(
    {"list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression"}
)
LOOPS = frozenset({"for_statement", "for_in_statement", "while_statement", "do_statement"})
SHORT_CIRCUITS = ("and", "or", "&&", "||", "??", "&&=", "||=", "??=")

_CONSUMES = re.compile(
    rb"^(sum|any|all|min|max|next|sorted|list|tuple|(frozen)?set|dict)$|\.(join|extend|update)$"
)


class Flow:
    """Holds the flow graph of one body, whose numbered points are the moments of its execution.

    A node inside a `finally` has several points, one for each way of getting there.
    """

    def __init__(self, file: ParsedFile, body: Node) -> None:
        self.file = file
        self.after: list[list[int]] = []
        self.enter: dict[Node, list[int]] = defaultdict(list)
        self.leave: dict[Node, list[int]] = defaultdict(list)
        self.reads: dict[int, list[Occurrence]] = {}
        """The reads at each point. A closure reads all that it names where it is made."""
        self.writes: dict[int, Occurrence] = {}
        self.start = self._at = self._point()
        self.end = self._point()
        self._handlers: list[int] = []
        self._jumps: list[tuple[Node, int, int]] = []
        """The statements that can be left, each with the targets of `break` and `continue`."""
        try:
            self._visit(body)
        except RecursionError:
            raise file.refusal(body, "this code is nested too deeply. Use replace_text.") from None
        self._goto(self.end)

    def reach(self, starts: Points, stops: Points = (), *, backwards: bool = False) -> set[int]:
        """Return the points that can follow `starts`, going up to `stops` but not past them."""
        edges = self.after
        if backwards:
            edges = [[] for _ in self.after]
            for point, following in enumerate(self.after):
                for successor in following:
                    edges[successor].append(point)
        seen, pending, stops = set[int](), list(starts), set(stops)
        while pending:
            new = set(edges[pending.pop()]) - seen
            seen |= new
            pending += new - stops
        return seen

    def reading(self, variable: Variable) -> set[int]:
        return {
            at for at, uses in self.reads.items() if any(use.variable == variable for use in uses)
        }

    def writing(self, variable: Variable) -> set[int]:
        return {at for at, use in self.writes.items() if use.variable == variable}

    def is_direct(self, occurrence: Occurrence) -> bool:
        """Return whether an occurrence runs in this body, and not in a closure."""
        return occurrence.node in self.enter

    def _point(self) -> int:
        self.after.append([])
        return len(self.after) - 1

    def _goto(self, point: int) -> int:
        self.after[self._at].append(point)
        self._at = point
        return point

    def _step(self) -> int:
        return self._goto(self._point())

    def _may_raise(self) -> None:
        self.after[self._at] += self._handlers[-1:]

    def _visit(self, *nodes: Node | None) -> None:
        for node in filter(None, nodes):
            self.enter[node].append(self._step())
            if node.parent and node.parent.type in BLOCKS:
                self._may_raise()
            _RULES.get(node.type, Flow._in_order)(self, node)
            if node.type in _RAISE:
                self._may_raise()
            self.leave[node].append(self._step())

    def _fields(self, node: Node, *names: str) -> None:
        self._visit(*(part for name in names for part in node.children_by_field_name(name)))

    def _either(self, *branches: Iterable[Node | None]) -> None:
        start, end = self._at, self._point()
        for branch in branches:
            self._at = start
            self._visit(*branch)
            self._goto(end)

    def _in_order(self, node: Node) -> None:
        children = parts(node)
        if node.type in FUNCTIONS or node.type in CLASSES or is_lazy(node):
            named = variables_of(self.file).between(*node.byte_range)
            name = node.child_by_field_name("name")
            outer = [use for use in named if not within(use.variable.scope.node, node.byte_range)]
            self.reads[self._step()] = [use for use in outer if use.node != name]
            self._visit(name if any(use.node == name for use in outer) else None)
        elif node.type in COMPREHENSIONS:
            self._comprehension(children)
        elif has_token(node, *SHORT_CIRCUITS) or is_optional_chain(node):
            self._visit(children[0])
            self._either(children[1:], ())
        elif children:
            self._visit(*children)
        elif use := variables_of(self.file).at(node):
            if use.reads:
                self.reads[self._step()] = [use]
            elif use.writes:
                self.writes[self._step()] = use
        if node.type.startswith(("augmented_assignment", "update_expression")):
            use = variables_of(self.file).at(children[0])
            self.writes.update({self._step(): use} if use else {})

    def _comprehension(self, children: list[Node]) -> None:
        end, head = self._point(), None
        for clause in children[1:]:
            self._fields(clause, "right")
            head = head or self._step()
            self.after[self._at].append(end)
            self._visit(clause.named_child(0))
        self._visit(children[0])
        self._goto(head or end)
        self._at = end

    def _assignment(self, node: Node) -> None:
        left = node.child_by_field_name("left")
        if left and node.type == "assignment_expression" and left.type.endswith("_expression"):
            self._fields(node, "left", "right")
        elif node.type == "assignment" and not node.child_by_field_name("right"):
            self._fields(node, "type")
        else:
            self._fields(node, "type", "right", "value", "left", "name")

    def _default(self, node: Node) -> None:
        self._either([node.child_by_field_name("right")], ())
        self._fields(node, "left")

    def _choice(self, node: Node) -> None:
        condition, if_true, if_false = parts(node)
        if node.type == "conditional_expression":
            condition, if_true = if_true, condition
        self._visit(condition)
        self._either([if_true], [if_false])

    def _test(self, condition: Node | None) -> int:
        """Visit a condition, go on where it holds, and return the point where it does not.

        The two differ in what `:=` has bound, as after `text and (size := len(text))`.
        """
        kinds = ("boolean_operator", "not_operator", "parenthesized_expression")
        if not (condition and condition.type in kinds and b":=" in self.file.bytes_of(condition)):
            self._visit(condition)
            return self._at
        self.enter[condition].append(self._step())
        first, *second = parts(condition)
        fails = self._test(first)
        if second and has_token(condition, "or"):
            holds, self._at = self._at, fails
            fails = self._test(second[0])
            self.after[holds].append(self._step())
        elif second:
            early, fails = fails, self._point()
            self.after[self._test(second[0])].append(fails)
            self.after[early].append(fails)
        elif condition.type == "not_operator":
            self._at, fails = fails, self._at
        leaves = self._point()
        self.after[fails].append(leaves)
        self.leave[condition] += (self._step(), leaves)
        return leaves

    def _if(self, node: Node) -> None:
        end = self._point()
        for clause in (node, *node.children_by_field_name("alternative")):
            if clause.type == "else_clause":
                self._visit(*parts(clause))
                continue
            fork = self._test(clause.child_by_field_name("condition"))
            self._fields(clause, "consequence")
            self._goto(end)
            self._at = fork
        self._goto(end)

    def _loop(self, node: Node) -> None:
        self._fields(node, "initializer", "right")
        head, again, end = self._step(), self._point(), self._point()
        condition = node.child_by_field_name("condition")
        fork = self._test(None if node.type == "do_statement" else condition)
        self._may_raise()
        self._jumps.append((node, end, again))
        self._fields(node, "left", "body")
        self._jumps.pop()
        self._goto(again)
        self._visit(condition if node.type == "do_statement" else None)
        self._fields(node, "increment")
        fork = self._at if node.type == "do_statement" else fork
        self._goto(head)
        is_endless = condition and self.file.bytes_of(condition) in (b"True", b"(true)", b";", b"1")
        self._at = self._point() if is_endless else fork
        self._fields(node, "alternative")
        self._goto(end)

    def _breakable(self, node: Node) -> None:
        end = self._point()
        self._jumps.append((node, end, end))
        self._fields(node, "value", "body")
        self._jumps.pop()
        self._goto(end)

    def _switch(self, node: Node) -> None:
        fork = self._at
        for case in parts(node):
            self.after[fork].append(self._step())
            self._visit(case)
        self.after[fork] += [] if has_token(node, "switch_default") else [self._step()]

    def _match(self, node: Node) -> None:
        self._fields(node, "subject")
        cases = parts(node.named_children[-1])
        takes_all = any(
            self.file.bytes_of(parts(case)[0]) == b"_" and len(parts(case)) == 2 for case in cases
        )
        self._either(*map(parts, cases), *([] if takes_all else [()]))

    def _jump(self, node: Node) -> None:
        self._visit(*parts(node))
        self._may_raise()
        target = jump_target(node)
        is_break = node.type == "break_statement"
        ends = (out if is_break else again for node, out, again in self._jumps if node == target)
        if node.type == "return_statement" or target or not self._handlers:
            self._goto(next(ends, self.end))
        self._at = self._point()

    def _try(self, node: Node) -> None:
        body, *clauses = parts(node)
        catches = [clause for clause in clauses if clause.type.startswith(("except", "catch"))]
        last = next((clause for clause in clauses if clause.type == "finally_clause"), None)
        caught, abrupt, end = self._point(), self._point(), self._point()
        self._handlers += [abrupt] * bool(last) + [caught]
        self._visit(body)
        self._handlers.pop()
        self._visit(*(clause for clause in clauses if clause.type == "else_clause"))
        self._goto(end)
        self._at = caught
        self._may_raise()
        if catches:
            self._either(*([node] for node in catches))
            self._goto(end)
        if last:
            self._handlers.pop()
            self._at = abrupt
            self._visit(last)
            self._may_raise()
        self._at = end
        self._visit(last)

    def _with(self, node: Node) -> None:
        clause, body = parts(node)[0], parts(node)[-1]
        self._visit(clause)
        end, swallows = self._point(), bool(_SWALLOWS.search(self.file.bytes_of(clause)))
        self._handlers += [end] * swallows
        self._visit(body)
        del self._handlers[len(self._handlers) - swallows :]
        self._goto(end)


_RULES: dict[str, Callable[[Flow, Node], None]] = {
    kind: rule
    for rule, kinds in {
        Flow._assignment: "assignment assignment_expression named_expression variable_declarator",
        Flow._default: "assignment_pattern object_assignment_pattern",
        Flow._choice: "conditional_expression ternary_expression",
        Flow._if: "if_statement",
        Flow._loop: " ".join(LOOPS),
        Flow._breakable: "switch_statement labeled_statement",
        Flow._switch: "switch_body",
        Flow._match: "match_statement",
        Flow._jump: "return_statement raise_statement throw_statement break_statement "
        "continue_statement",
        Flow._try: "try_statement",
        Flow._with: "with_statement",
    }.items()
    for kind in kinds.split()
}


def jump_target(jump: Node) -> Node | None:
    """Return the statement that a `break` or a `continue` belongs to."""
    if jump.type not in ("break_statement", "continue_statement"):
        return None
    label, node, is_break = jump.child_by_field_name("label"), jump, jump.type == "break_statement"
    while parent := node.parent:
        if label:
            if parent.type == "labeled_statement" and parent.children[0].text == label.text:
                return parent if is_break else node
        elif (parent.type in LOOPS and node.type != "else_clause") or (
            is_break and parent.type == "switch_statement"
        ):
            return parent
        node = parent
    return None


def is_optional_chain(node: Node) -> bool:
    """Return whether all but the first part of `node` may be skipped, as in `a?.b(c)`."""
    while node.type in ("call_expression", "member_expression", "subscript_expression"):
        if has_token(node, "optional_chain", "?."):
            return True
        node = node.children[0]
    return False


def is_lazy(node: Node) -> bool:
    if node.type != "generator_expression":
        return False
    call = node.parent or node
    return not (call.type == "call" and _CONSUMES.search(call.children[0].text or b""))
