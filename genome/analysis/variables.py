"""Find which variable each name in a file means, whether it is read or written, and when."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.base.source import decode, encode
from empryo.genome.extract.bindings import Names
from empryo.genome.extract.extractor import extractor_of
from empryo.genome.extract.facts import Facts, Term, Use
from empryo.genome.extract.terms import Scope, Scopes
from empryo.genome.languages.profile import words
from empryo.genome.syntax.nodes import FUNCTIONS, MEMBERS, ancestors, start_of
from empryo.genome.syntax.tree import ParsedFile, per_file

_PATTERNS = words(
    """pattern_list tuple_pattern list_pattern list_splat_pattern array_pattern object_pattern
    rest_pattern tuple list list_splat expression_list parenthesized_expression
    non_null_expression"""
)
_PATTERN_FIELDS = {
    "pair_pattern": "value",
    "assignment_pattern": "left",
    "object_assignment_pattern": "left",
}
_ASSIGNS = ("assignment", "assignment_expression", "for_statement", "for_in_statement")
_UPDATES = ("augmented_assignment", "augmented_assignment_expression")
_IMPORTS = ("dotted_name", "aliased_import", "import_specifier", "export_specifier")
JSX_NAMES = ("React", "h", "Fragment")
"""The names that JSX may be compiled to."""
_FIELDS = ("public_field_definition", "field_definition")
_HEAD = re.compile(rb"(?<![\w$.])(?!\d)[\w$\x80-\xff]+")
ITERATES = re.compile(rb"\.(map|flatMap|forEach|filter|reduce|find|some|every|sort|from)$")


class Variable(NamedTuple):
    """Identifies a variable by its name and the scope that binds it."""

    name: str
    scope: Scope

    @property
    def is_local(self) -> bool:
        return self.scope.parent is not None


class Occurrence(NamedTuple):
    """Describes one place where the code names a variable."""

    node: Node
    variable: Variable
    reads: bool
    writes: bool
    declares: bool


class _Bindings(NamedTuple):
    """Holds a file's scopes, and the nodes that may name a variable."""

    scopes: Scopes
    nodes: list[Node]
    """The candidate nodes, in source order."""
    starts: list[int]
    by_name: Mapping[str, list[Node]]
    declarations: set[Node]
    defined: Mapping[Node, Scope]
    """The name of each definition, with the scope that it is bound in."""
    assigned: set[Node]


class Variables:
    """Answers questions about the variables of one file. `variables_of` returns a shared one.

    Refactorings work with an `Occurrence`, which is a node. Imports and moves work with a `Use`,
    which is a range from the file's facts and may lie in a string or a comment.
    """

    def __init__(self, syntax: ParsedFile, facts: Facts | None) -> None:
        self._syntax = syntax
        self._facts = facts
        self._occurrences: dict[Node, Occurrence | None] = {}
        self._by_variable: dict[Variable, list[Occurrence]] = {}

    @property
    def facts(self) -> Facts:
        return self._facts or extractor_of(self._syntax).facts()

    @property
    def scopes(self) -> Scopes:
        return _bind(self._syntax).scopes

    def resolve(self, name: str, offset: int) -> Variable:
        """Return the variable that `name` means at an offset. An unbound name is the file's."""
        binding, scope = self.scopes.lookup(name, offset), self.scopes.at(offset)
        while scope.parent and not (binding and scope.bindings.get(name) is binding):
            scope = scope.parent
        return Variable(name, scope)

    def is_local(self, name: str, offset: int) -> bool:
        """Return whether a local variable would hide the top-level `name` at an offset."""
        return self.resolve(name, offset).is_local

    def of(self, variable: Variable) -> list[Occurrence]:
        """Return all occurrences of a variable, in source order."""
        if variable not in self._by_variable:
            namesakes = self._among(_bind(self._syntax).by_name.get(variable.name, ()))
            self._by_variable[variable] = [use for use in namesakes if use.variable == variable]
        return self._by_variable[variable]

    def between(self, start: int, end: int) -> list[Occurrence]:
        bound = _bind(self._syntax)
        return self._among(
            bound.nodes[bisect_left(bound.starts, start) : bisect_left(bound.starts, end)]
        )

    def at(self, node: Node) -> Occurrence | None:
        return next((use for use in self.between(*node.byte_range) if use.node == node), None)

    def is_written(self, node: Node) -> bool:
        """Return whether a variable, or the `b` of `a.b`, is assigned or deleted at `node`."""
        if use := self.at(node):
            return use.writes
        parent = node.parent
        is_member = parent and parent.type in MEMBERS and parent.children[-1] == node
        return _access(parent if parent and is_member else node)[1]

    def rebindings(self, name: str) -> list[Node]:
        """Return where a top-level name is written, other than by its definitions and imports.

        A `global` statement counts, since a function can then rebind it by `def` or `import`.
        """
        own = {start for symbol in self.facts.by_name.get(name, ()) for start in symbol.name_starts}
        own.update(node.start_byte for node in imported_names(self._syntax))
        uses = (
            use for use in self.of(Variable(name, self.scopes.top)) if use.writes or not use.reads
        )
        return [use.node for use in uses if use.node.start_byte not in own]

    def _among(self, nodes: Iterable[Node]) -> list[Occurrence]:
        uses = []
        for node in nodes:
            if node not in self._occurrences:
                self._occurrences[node] = self._occurrence(node)
            uses.append(self._occurrences[node])
        return [use for use in uses if use]

    def _occurrence(self, node: Node) -> Occurrence | None:
        bound, name = _bind(self._syntax), self._syntax.text(node)
        declares = node in bound.declarations
        if not (declares or node in bound.assigned) and _is_label(node):
            return None
        scope = bound.defined.get(node) or bound.scopes.at(node.start_byte)
        if not (declares and name in scope.bindings):
            scope = self.resolve(name, _lookup_offset(node)).scope
        reads, writes = (False, True) if declares else _access(node)
        return Occurrence(node, Variable(name, scope), reads, writes, declares)

    def node(self, use: Use) -> Node:
        return self._syntax.node_at(use[0], use[1])

    @cached_property
    def terms(self) -> Mapping[Term, list[Use]]:
        return self.facts.uses()[0]

    @cached_property
    def names(self) -> Mapping[str, list[Use]]:
        """The uses of each name that is not local. Those in export lists have kind `import`."""
        by_name: dict[str, dict[int, Use]] = defaultdict(dict)
        for term, uses in self.terms.items():
            if term[0] == "name":
                by_name[term[1]].update((use[0], use) for use in uses)
        data = self._syntax.source.data
        for start, end in adapter_of(self._syntax).types_in_text():
            for head in _HEAD.finditer(data, start, end):
                if (name := decode(head[0])) in self.facts.names:
                    by_name[name].setdefault(head.start(), (*head.span(), "type"))
        return {name: sorted(uses.values()) for name, uses in by_name.items()}

    def code_uses(self, name: str) -> list[Use]:
        return [use for use in self.names.get(name, ()) if use[2] != "import"]

    def is_used(self, name: str) -> bool:
        """Return whether the file may use a top-level name. If in doubt, it does."""
        syntax, data = self._syntax, self._syntax.source.data
        if name in self.names or any(term[:2] == ("fixture", name) for term in self.terms):
            return True
        if self.facts.partial and len(re.findall(word_pattern(name), data)) > 1:
            return True
        return bool(
            re.search(rb"(?:\{@link\w*|@jsx\w*)\s+" + word_pattern(name), data)
            or (name in JSX_NAMES and self.jsx_offsets)
            or (syntax.has_unread_markup and self._is_in_markup(name))
        )

    def is_type(self, use: Use) -> bool:
        """Return whether a use matters only to a type checker."""
        return adapter_of(self._syntax).is_type_use(self.node(use), use[2])

    def function_around(self, use: Use) -> Node | None:
        """Return the outermost function that has to be called for this use to run."""
        early_defaults, outermost = adapter_of(self._syntax).early_defaults, None
        for node in ancestors(self.node(use)):
            if node.type in FUNCTIONS:
                body = node.child_by_field_name("body")
                is_inside = not early_defaults or (body and body.start_byte <= use[0])
                if is_inside and not _runs_immediately(node):
                    outermost = node
            elif node.type in _FIELDS and not any(c.type == "static" for c in node.children):
                outermost = node
        return outermost

    @cached_property
    def jsx_offsets(self) -> list[int]:
        nodes = self._syntax.nodes_at(rb"</|/>")
        return [n.start_byte for n in nodes if n.parent and n.parent.type.startswith("jsx")]

    def _is_in_markup(self, name: str) -> bool:
        """Return whether a component's markup has the name, even as `my-button`."""
        dashed = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-?", re.escape(name))
        names = re.finditer(rb"(?i)(?<!\w)%s(?!\w)" % encode(dashed), self._syntax.source.data)
        masked = self._syntax.masked
        return any(not masked[at.start() : at.end()].strip() for at in names)


def variables_of(syntax: ParsedFile, facts: Facts | None = None) -> Variables:
    """Return the file's analysis. Pass its `facts` if the index has them, to save extraction."""
    return syntax.derived(Variables, lambda: Variables(syntax, facts))


def imported_names(syntax: ParsedFile) -> list[Node]:
    """Return the names that the file's imports bind."""
    roles = ("alias", "root", "name")
    captures = ([m[role][0] for role in roles if role in m] for m in syntax.matches("import"))
    return [(nodes[0].named_children or nodes)[0] for nodes in captures if nodes]


@per_file
def _bind(syntax: ParsedFile) -> _Bindings:
    names = Names(syntax)
    declared = [m[role][0] for role in ("parameter", "local") for m in syntax.matches(role)]
    # `[a, b] = pair` assigns to variables that exist.
    assigned = {node for node in declared if _is_assigned(node)}
    names.claimed.update(node.start_byte for node in assigned)
    names.bind_all()
    bound = (d for d in names.definitions if d.text in d.scope.bindings and not d.implicit)
    defined = {part.name: definition.scope for definition in bound for part in definition.parts}
    # A `def` or a `class` under `global` is no definition of its function, but it still binds.
    for kind, node, match in syntax.variants("definition") if syntax.matches("outer") else ():
        scope = names.scopes.at(node.start_byte - 1)
        if kind != "variable" and syntax.text(match["name"][0]) in scope.outer_names:
            declared.append(match["name"][0])
    declarations = {*declared, *imported_names(syntax)} - assigned | defined.keys()
    labels = {m["name"][0] for m in syntax.matches("member")}
    labels |= {m[role][0] for role in ("keyword", "label") for m in syntax.matches(role)}
    labels |= {definition.name for definition in names.definitions if not definition.implicit}
    used = {m["use"][0] for m in syntax.matches("use")}
    # Rust's `Pot { size }` names a field and a variable at once.
    used -= {n for n in labels & used if (n.parent or n).type != "shorthand_field_initializer"}
    nodes = sorted(used | assigned | declarations, key=start_of)
    by_name = defaultdict(list)
    for node in nodes:
        by_name[syntax.text(node)].append(node)
    starts = [node.start_byte for node in nodes]
    return _Bindings(names.scopes, nodes, starts, by_name, declarations, defined, assigned)


def pattern_and_parent(node: Node) -> tuple[Node, Node]:
    """Return the whole pattern in which `node` is a target, and that pattern's parent."""
    while parent := node.parent:
        field = _PATTERN_FIELDS.get(parent.type)
        if parent.type not in _PATTERNS and not (
            field and parent.child_by_field_name(field) == node
        ):
            return node, parent
        node = parent
    return node, node


def _is_assigned(node: Node) -> bool:
    parent = pattern_and_parent(node)[1]
    is_bare_loop = parent.type == "for_in_statement" and not parent.child_by_field_name("kind")
    return is_bare_loop or parent.type == "assignment_expression"


def _access(node: Node) -> tuple[bool, bool]:
    pattern, parent = pattern_and_parent(node)
    is_left = parent.child_by_field_name("left") == pattern
    if parent.type in ("update_expression", "delete_statement") or (
        is_left and parent.type in _UPDATES
    ):
        return True, True
    is_target = (is_left and parent.type in _ASSIGNS) or parent.type == "as_pattern_target"
    if is_target or (parent.type == "named_expression" and parent.named_child(0) == node):
        return False, True
    return parent.type not in ("global_statement", "nonlocal_statement"), False


def _is_label(node: Node) -> bool:
    """Return whether `node` names no variable, but a module, an import, a method or an HTML tag."""
    parent = node.parent
    if parent and parent.type.startswith("jsx_") and parent.type.endswith("_element"):
        return (node.text or b"")[:1].islower()
    if parent and parent.type == "method_invocation":
        return parent.child_by_field_name("name") == node
    if not (parent and parent.parent and parent.type in _IMPORTS):
        return False
    if parent.type == "export_specifier":
        statement = parent.parent.parent or parent
        return parent.named_child(0) != node or bool(statement.child_by_field_name("source"))
    return "import" in parent.parent.type


def _lookup_offset(node: Node) -> int:
    """Return where to look a name up. A comprehension's first iterable is evaluated outside it."""
    offset = node.start_byte
    while parent := node.parent:
        if parent.type == "for_in_clause" and parent.child_by_field_name("left") != node:
            whole = parent.parent or parent
            if next(child for child in whole.children if child.type == parent.type) == parent:
                offset = whole.start_byte - 1
        node = parent
    return offset


def word_pattern(name: str) -> bytes:
    return rb"(?<![\w$])%s(?![\w$])" % re.escape(encode(name))


def _runs_immediately(function: Node) -> bool:
    """Return whether `function` is invoked immediately, or passed to `map` and the like."""
    holder = function.parent
    call = holder.parent if holder else None
    if not (holder and call and call.type == "call_expression"):
        return False
    callee = call.children[0]
    return callee == holder or bool(ITERATES.search(callee.text or b""))
