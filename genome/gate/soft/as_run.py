"""Show a stand-in Python code as it runs, where a checker would otherwise look away.

A checker reads a stub in place of the module beside it, and skips the branches for other platforms
and versions. This view has no such stubs, and opens the branches that a change edits. It moves no
line, so a diagnostic holds for the real file too.
"""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from empryo.genome.files.snapshot import Snapshot
from empryo.genome.gate.changed_lines import ChangedLines
from empryo.genome.gate.soft.evidence import Evidence
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.cache import parse

STATIC_CONDITION = re.compile(
    rb"\b(platform|version_info|os\.name|TYPE_CHECKING)\b"
    rb"|(?<![A-Za-z])(PY_?\d+|PYPY|CYGWIN|WIN(32|DOWS)?|LINUX|MAC(OS)?|DARWIN|POSIX)(?![A-Za-z])"
)
"""Matches a condition that a checker may settle from the platform or version that it assumes."""
_EXITS = ("raise_statement", "return_statement", "continue_statement", "break_statement")


def as_run(lines: ChangedLines, modules: Collection[str]) -> tuple[Snapshot, Snapshot]:
    """Return the states before and after a change, for checking `modules`. Does blocking I/O."""
    states = lines.before.snapshot, lines.after.snapshot
    stubs = [stub for state in states for stub in shadowing_stubs(state, state.paths)]
    edited = lines.changes.files.keys() & modules & states[1].paths
    hiding = {condition for path in edited for condition in _conditions_over_edits(lines, path)}

    def view(state: Snapshot) -> Snapshot:
        overlays: dict[str, bytes | None] = dict.fromkeys(state.paths & set(stubs))
        for path in state.paths & lines.changes.files.keys() & set(modules) if hiding else ():
            source = state.source(path)
            overlays[path] = _unsettled(parse(source).root, source.data, hiding)
        return state.with_overlays(overlays) if overlays else state

    return view(states[0]), view(states[1])


def blind_spots(lines: ChangedLines, affected: Collection[str]) -> set[str]:
    """Return the modules that may fail when run although the project's checker accepts them.

    It believes a stub whatever the module beside it does, and is often told to ignore missing
    imports, the project's own among them. Does blocking I/O.
    """
    before, after, files = lines.before, lines.after, lines.changes.files
    modules = {path for path in affected if path.endswith(".py")}
    stubs = {path.removesuffix("i") + "i" for path in files}
    if any(shadowing_stubs(side.snapshot, stubs & side.snapshot.paths) for side in (before, after)):
        return modules
    is_own = Evidence(lines).is_own_module

    def missing(genome: Genome, path: str) -> set[str]:
        imports = genome.imports(path) if genome.facts(path) else {}
        return {name for name, file in imports.items() if not file}

    return {
        path
        for path in modules & files.keys()
        if any(map(is_own, missing(after, path) - missing(before, lines.origin(path))))
    }


def shadowing_stubs(snapshot: Snapshot, paths: Collection[str]) -> list[str]:
    """Return the stubs among `paths` that have their module beside them."""
    return [path for path in paths if path.endswith(".pyi") and path[:-1] in snapshot.paths]


def _conditions_over_edits(lines: ChangedLines, path: str) -> Iterator[bytes]:
    """Yield each static condition that may make a checker skip an edited line."""
    source = lines.source(lines.after, path)
    if not STATIC_CONDITION.search(source.data):
        return
    for statement, condition in _static_conditions(parse(source).root):
        branch = statement.child_by_field_name("consequence")
        is_exit = not branch or any(child.type in _EXITS for child in branch.children)
        outer = statement.parent if statement.type == "elif_clause" else statement
        # The next statement may test a flag that this one sets.
        last = outer and (outer.parent if is_exit else outer.next_named_sibling or outer)
        # A checker always reads the branch that is meant for it.
        is_for_checkers = re.fullmatch(rb"(\w+\.)?TYPE_CHECKING", condition.text or b"")
        if is_for_checkers and not statement.child_by_field_name("alternative"):
            continue
        first = (
            branch.end_point.row + 1 if branch and is_for_checkers else condition.start_point.row
        )
        rows = range(first, (last or statement).end_point.row + 1)
        if not all(lines.old_line(path, row + 1) for row in rows):
            yield condition.text or b""


def _unsettled(root: Node, data: bytes, conditions: Collection[bytes]) -> bytes:
    """Write each static test in `conditions` as `[test].pop()`, which to a checker is a `bool`."""
    nodes = (node for _, node in _static_conditions(root) if node.text in conditions)
    spans = (test.byte_range for node in nodes for test in _static_tests(node))
    for start, end in sorted(spans, reverse=True):
        data = b"%b[%b].pop()%b" % (data[:start], data[start:end], data[end:])
    return data


def _static_tests(condition: Node) -> Iterator[Node]:
    if condition.type in ("boolean_operator", "not_operator", "parenthesized_expression"):
        for operand in condition.named_children:
            yield from _static_tests(operand)
    elif not condition.is_extra and STATIC_CONDITION.search(condition.text or b""):
        yield condition


def _static_conditions(root: Node) -> Iterator[tuple[Node, Node]]:
    """Yield each `if`, `elif`, `while` and `assert` that has a static condition, with that."""
    pending = [root]
    while pending:
        node = pending.pop()
        holders = ("_statement", "_definition", "_clause", "block")
        pending += (child for child in node.named_children if child.type.endswith(holders))
        is_assert = node.type == "assert_statement"
        condition = node.named_children[0] if is_assert else node.child_by_field_name("condition")
        if condition and STATIC_CONDITION.search(condition.text or b""):
            yield node, condition
