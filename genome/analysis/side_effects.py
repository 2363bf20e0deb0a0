"""Find the side effects of an expression, and whether it can be evaluated earlier or later."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.control_flow import (
    COMPREHENSIONS,
    LOOPS,
    SHORT_CIRCUITS,
    Flow,
    Points,
    is_optional_chain,
)
from empryo.genome.analysis.getters import is_acting_getter
from empryo.genome.analysis.variables import Occurrence, Variable, variables_of
from empryo.genome.languages.profile import words
from empryo.genome.syntax.nodes import (
    BINDS_THIS,
    BLOCKS,
    CLASSES,
    FUNCTIONS,
    ancestors,
    enclosing,
    has_token,
    parts,
    walk,
    within,
)
from empryo.genome.syntax.tree import ParsedFile

_ACTS = words(
    """call await yield named_expression assignment augmented_assignment delete_statement
    call_expression new_expression await_expression yield_expression assignment_expression
    augmented_assignment_expression update_expression macro_invocation token_tree try_expression
    method_invocation object_creation_expression invocation_expression
    implicit_object_creation_expression compound_assignment_expr"""
)
_READS = words(
    """attribute subscript member_expression subscript_expression field_expression index_expression
    selector_expression field_access array_access member_access_expression element_access_expression
    list_splat dictionary_splat spread_element for_in_clause interpolation template_substitution"""
)
_OPERATORS = ("binary_operator", "comparison_operator", "not_operator", "boolean_operator")
_MUTATING = ("delete", "++", "--", "<-")
_PURE = (b"len", b"isinstance", b"issubclass", b"callable", b"abs", b"bool", b"int", b"float")
_FRESH = words(
    """list dictionary set list_comprehension dictionary_comprehension set_comprehension
    generator_expression array object regex class jsx_element jsx_self_closing_element"""
)
_CHAINS = ("attribute", "member_expression")
_CONDITIONAL = words(
    """elif_clause else_clause except_clause case_clause switch_case assignment_pattern
    object_assignment_pattern"""
)
_GUARDS = ("try_statement", "with_statement")
_READS_FRAME = re.compile(
    rb"(locals|vars|dir)\(\)|(eval|exec)\([^,]*\)|\w*\.?(_getframe|currentframe)\("
)


class Effect(IntEnum):
    """Says how much evaluating an expression can depend on other code, or affect it."""

    NONE = 0
    """Its value follows from literals and local variables."""
    READS = 1
    """It looks into an object, which other code may change."""
    ACTS = 2
    """It may change something."""

    def commutes(self, other: "Effect") -> bool:
        return self + other <= Effect.ACTS


def own_effect(file: ParsedFile, node: Node) -> Effect:
    """Return the effect of `node` itself, without those of its children."""
    if node.type == "call" and (callee := node.child_by_field_name("function")):
        is_builtin = file.text(callee) not in variables_of(file).scopes.top.bindings
        return Effect.READS if file.bytes_of(callee) in _PURE and is_builtin else Effect.ACTS
    if node.type in _ACTS or (
        node.type.endswith("unary_expression") and has_token(node, *_MUTATING)
    ):
        return Effect.ACTS
    if node.type in _OPERATORS:
        # Python's operators look into lists and the like, but a number beside one rules that out.
        is_numeric = has_token(node, "integer", "float", "none", "is", "is not")
        return Effect.NONE if is_numeric and not has_token(node, "in", "not in") else Effect.READS
    if node.type in _CHAINS and is_acting_getter(file.text(node.children[-1])):
        return Effect.ACTS
    if node.type in _READS:
        return Effect.READS
    if node.type == "identifier" and (use := variables_of(file).at(node)):
        writes = [
            other_use for other_use in variables_of(file).of(use.variable) if other_use.writes
        ]
        home = use.variable.scope.nearest("function")
        scope_at = variables_of(file).scopes.at
        if any(scope_at(use.node.start_byte).nearest("function") is not home for use in writes[1:]):
            return Effect.READS  # Any call may run the function that assigns to it.
    return Effect.NONE


def effect_of(file: ParsedFile, nodes: Iterable[Node]) -> Effect:
    below = (part for node in nodes for part in walk(node, stop=FUNCTIONS))
    return max((own_effect(file, node) for node in below), default=Effect.NONE)


def makes_object(node: Node) -> bool:
    """Return whether two evaluations give values that can be told apart."""
    if node.type in _FRESH or node.type in FUNCTIONS:
        return True
    is_scalar = node.type in ("comparison_operator", "not_operator", "string", "template_string")
    return not is_scalar and any(map(makes_object, node.named_children))


def flow_around(file: ParsedFile, node: Node) -> Flow:
    """Return the flow graph of the function that contains `node`, or else of the file."""
    function = enclosing(node, FUNCTIONS)
    body = function.child_by_field_name("body") if function else file.root
    holder = enclosing(node, FUNCTIONS | CLASSES)
    if holder and holder.type in CLASSES:
        body = holder.child_by_field_name("body") or node
    flow = Flow(file, body or node)
    if node not in flow.enter:
        raise file.refusal(node, "this is not in a function's body. Use replace_text.")
    return flow


def free_names(file: ParsedFile, node: Node) -> list[Occurrence]:
    """Return the occurrences in `node` of variables that are bound outside it."""
    uses = variables_of(file).between(*node.byte_range)
    inner = (u for u in uses if within(u.variable.scope.node, node.byte_range))
    own = {use.variable for use in inner if use.variable.is_local}
    return [use for use in uses if use.variable not in own]


def is_constant(file: ParsedFile, node: Node) -> bool:
    names = free_names(file, node)
    return not (names or makes_object(node) or effect_of(file, [node]) or uses_this(node))


def uses_this(node: Node) -> list[Node]:
    return [part for part in walk(node, stop=BINDS_THIS) if part.type in ("this", "super")]


def statement_to_precede(file: ParsedFile, node: Node, effect: Effect | None = None) -> Node:
    """Return the statement, or an arrow function's body, before which `node` can be evaluated."""
    statement, is_harmless = node, effect is None and is_constant(file, node)
    while (parent := statement.parent) and not _is_statement(statement):
        if parent.type == "arrow_function" and parent.child_by_field_name("body") == statement:
            break
        if parent.type in FUNCTIONS or parent.type in CLASSES:
            raise file.refusal(node, "there is no statement here to put a variable before.")
        if not is_harmless and (why := _why_not_once(parent, statement, node)):
            raise file.refusal(node, f"{why}, so it cannot be computed before the statement.")
        statement = parent
    flow = flow_around(file, node)
    earlier = _between(flow, flow.enter[statement], flow.enter[node]) if statement != node else ()
    effect = effect_of(file, [node]) if effect is None else effect
    if obstacle := _obstacle(flow, earlier, effect, {o.variable for o in free_names(file, node)}):
        raise file.refusal(
            node, f"this would then run before `{_excerpt(file, obstacle)}`. Extract that first."
        )
    return statement


def why_not_later(
    flow: Flow,
    origin: Points,
    reads: Sequence[Node],
    effect: Effect,
    *,
    is_object: bool,
    names: set[Variable],
) -> str:
    """Return why a value computed at `origin` cannot be computed at each read instead, or ""."""
    file, is_unique = flow.file, is_object or effect == Effect.ACTS
    if is_unique and len(reads) > 1:
        return f"it would be computed {len(reads)} times"
    points = [point for read in reads for point in flow.enter.get(read, ())]
    if effect == Effect.ACTS and flow.reach(origin, points) & {flow.end, *origin}:
        return "it would not always be computed"
    write = flow.writes.get(next(iter(origin), -1))
    around = _guards(flow, write.node) if write else []
    for read in reads:
        where = f"line {file.source.line_of(read.start_byte)}"
        if read not in flow.enter:
            if is_unique or effect or not all(is_stable(file, variable) for variable in names):
                return f"the closure on {where} would compute it later"
        elif is_unique and flow.reach(flow.enter[read], origin).intersection(flow.enter[read]):
            return f"the loop around {where} would compute it again and again"
        elif effect and _guards(flow, read) != around:
            return f"another `try` or `with` would guard it on {where}"
        elif node := _obstacle(flow, _between(flow, origin, flow.enter[read]), effect, names):
            return f"`{_excerpt(file, node)}` runs before its use on {where}"
    return ""


def is_stable(file: ParsedFile, variable: Variable) -> bool:
    """Return whether a variable keeps its first value."""
    writes = [use.node for use in variables_of(file).of(variable) if use.writes]
    loops = (ancestor for node in writes for ancestor in ancestors(node) if ancestor.type in LOOPS)
    is_in_loop = any(within(loop, variable.scope.node.byte_range) for loop in loops)
    return len(writes) <= 1 and (adapter_of(file).declares_variables or not is_in_loop)


def _guards(flow: Flow, node: Node) -> list[Node]:
    """Return the parts of `try` and `with` statements that contain `node`."""
    nodes = (part for part in ancestors(node) if part in flow.enter and part.type != "with_clause")
    return [node for node in nodes if node.parent and node.parent.type in _GUARDS]


def _between(flow: Flow, starts: Points, ends: Points) -> set[int]:
    return flow.reach(starts, starts) & flow.reach(ends, starts, backwards=True) - set(starts)


def _obstacle(flow: Flow, points: Points, effect: Effect, names: set[Variable]) -> Node | None:
    for point in points:
        if point in flow.writes and flow.writes[point].variable in names:
            return flow.writes[point].node.parent
    passed = (node for node, ends in flow.leave.items() if any(at in points for at in ends))
    for node in passed if effect else ():
        passed_effect = _effect_on_objects(flow.file, node)
        is_lookup = passed_effect < Effect.ACTS and _is_receiver_chain(node)
        if not (is_lookup or effect.commutes(passed_effect)):
            return node
    return None


def _effect_on_objects(file: ParsedFile, node: Node) -> Effect:
    """Return the effect of `node`, where assigning to a local variable counts as none."""
    if node.type in ("assignment", "assignment_expression", "named_expression"):
        use = variables_of(file).at(parts(node)[0])
        home = variables_of(file).scopes.at(node.start_byte).nearest("function")
        if use and use.variable.scope.nearest("function") is home:
            return Effect.NONE
    return own_effect(file, node)


def _is_receiver_chain(node: Node) -> bool:
    """Return whether `node` is the `a.b` of `a.b(x)` or `a.b = x`, which `x` rarely changes."""
    whole = node
    while whole.type in _CHAINS and (parent := whole.parent) and parent.children[0] == whole:
        if parent.type in ("call", "call_expression", "assignment_expression"):
            return True
        whole = parent
    return False


def _is_statement(node: Node) -> bool:
    parent = node.parent
    is_part = node.type == "case_clause" or (parent and parent.child_by_field_name("value") == node)
    return bool(parent and parent.type in BLOCKS and not is_part)


def _why_not_once(parent: Node, child: Node, node: Node) -> str:
    position = parts(parent).index(child)
    field = next(
        (f for f in ("right", "initializer") if parent.child_by_field_name(f) == child), ""
    )
    if parent.type in COMPREHENSIONS and not (
        position == 1 and within(node, parts(child)[-1].byte_range)
    ):
        return "it is computed for each item"
    if parent.type in LOOPS and not field:
        return "it is computed on each turn of the loop"
    skippable = has_token(parent, *SHORT_CIRCUITS) or is_optional_chain(parent)
    skippable |= parent.type in ("ternary_expression", "if_statement", "assert_statement")
    if (
        (skippable and position > 0)
        or (parent.type == "conditional_expression" and position != 1)
        or (parent.type == "comparison_operator" and position > 1)
        or parent.type in _CONDITIONAL
    ):
        return "it is only computed under a condition"
    if parent.type == "with_clause" and position > 0:
        return "it is computed inside the `with`"
    return ""


def _excerpt(file: ParsedFile, node: Node) -> str:
    text = " ".join(file.text(node).split())
    return text if len(text) <= 40 else f"{text[:39]}…"


def tie_to_function(file: ParsedFile, node: Node) -> str:
    """Return why `node` cannot move into another function, or "" if it can."""
    if node.type in ("yield", "yield_expression"):
        return "`yield` makes its function a generator"
    if node.type in ("global_statement", "nonlocal_statement"):
        return f"`{node.children[0].type}` applies to the whole function"
    text = file.bytes_of(node)
    is_level = node.type == "keyword_argument" and text.startswith(b"stacklevel")
    reads_frame = node.type in ("call", "call_expression") and _READS_FRAME.match(text)
    if reads_frame or (is_level and parts(node)[-1].type != "integer"):
        return "this depends on which function it runs in"
    return ""
