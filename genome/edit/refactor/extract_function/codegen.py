"""Choose where an extracted function goes, and write it, its types, and the call to it."""

import builtins
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from empryo.genome.analysis.adapters import Adapter, FunctionKind, adapter_of
from empryo.genome.analysis.signatures import read_parameters, signature_at
from empryo.genome.analysis.variables import Occurrence, Variable, variables_of
from empryo.genome.base.source import decode, encode
from empryo.genome.edit.refactor.extract_function.data_flow import DataFlow
from empryo.genome.edit.refactor.selection import with_brackets
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.indentation import reindented
from empryo.genome.edit.text.precedence import fit_expression, standalone
from empryo.genome.edit.text.statement_list import indent_before, put_before, trailing_comment
from empryo.genome.edit.text.style import (
    indent_at,
    indent_unit,
    line_width,
    starts_line,
    terminator,
)
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.nodes import (
    CLASSES,
    FUNCTIONS,
    TextEdit,
    ancestors,
    enclosing,
    has_token,
    parts,
    walk,
    within,
)
from empryo.genome.syntax.tree import ParsedFile

_IMPLICITLY_OF_CLASS = (b"__new__", b"__init_subclass__", b"__class_getitem__")
THIS = b"self"
"""The name of a parameter that stands for `this`."""
_TESTS = ("condition", "subject", "value")


@dataclass(frozen=True)
class InsertionPoint:
    """Says what kind of function is made, and where it goes."""

    kind: FunctionKind
    beside: Node
    """A function goes before this top-level statement, a method after this member, and an inner
    function before this statement."""
    receiver: Variable | None = None
    """Python's `self` or `cls`."""
    is_static: bool = False
    copied: frozenset[Variable] = frozenset()
    """The module's variables that the new function makes itself, and returns if they are needed."""

    def sees(self, variable: Variable) -> bool:
        """Return whether the new function can use the variable itself, without a parameter."""
        scope = variable.scope.node
        is_around = (
            within(self.beside, scope.byte_range) and scope.byte_range != self.beside.byte_range
        )
        is_around &= self.kind != "function" and not within(scope, self.beside.byte_range)
        is_global = not variable.is_local and variable not in self.copied
        return is_global or is_around or variable == self.receiver


def choose_insertion_point(data_flow: DataFlow, *, module_level: bool) -> InsertionPoint | None:
    """Choose a method if the code needs its object or class, or `None` if it needs a closure."""
    file, first = data_flow.file, data_flow.selection.nodes[0]
    around = list(ancestors(first))
    everything = [part for node in data_flow.selection.nodes for part in walk(node)]
    needs_class = any(adapter_of(file).is_private(node) for node in everything)
    statement = [first, *around][-2]
    outermost = InsertionPoint("function", statement, copied=data_flow.module_variables())
    if module_level and not needs_class:
        is_tied = any(file.bytes_of(node) in (b"arguments", b"new.target") for node in everything)
        return None if is_tied and adapter_of(file).loose_calls else outermost
    if adapter_of(file).explicit_receiver:
        method = _python_method(file, around)
        if method and (needs_class or method.receiver in data_flow.names):
            return method
        is_free = not needs_class or not any(node.type in CLASSES for node in around)
        return outermost if is_free else None
    if any(file.bytes_of(node) in (b"arguments", b"new.target") for node in everything):
        return None
    if not needs_class and not data_flow.this:
        return outermost
    owners = {*FUNCTIONS, "field_definition", "public_field_definition"} - {"arrow_function"}
    member = enclosing(first, frozenset(owners))
    if member and member.parent and member.parent.type == "class_body":
        return InsertionPoint("method", member, is_static=has_token(member, "static"))
    return None


def insert(editor: FileEditor, point: InsertionPoint, text: bytes) -> None:
    """Queue the insertion of a function or a method, whose lines are already indented."""
    file, source, node = editor.syntax, editor.source, point.beside
    if point.kind == "method":
        node = _last_of_its_name(file, node)
        end = file.end(node)
        at = end if trailing_comment(file, node) is None else source.line_end(end)
        return editor.put_lines(at, at, b"\n\n" + text)
    start = _start_with_overloads(file, node)
    if not starts_line(source, start) and not source.data.startswith(b";", start - 1):
        raise file.refusal(node, "this statement shares its line. Give it its own.")
    at, gap = source.line_start(start), b"\n" * file.table.blank_lines
    is_crowded = bool(source.line(source.line_of(start) - 1).strip())
    return editor.put_lines(at, at, gap * is_crowded + text + b"\n" + gap)


def _python_method(file: ParsedFile, around: list[Node]) -> InsertionPoint | None:
    for function in (node for node in around if node.type == "function_definition"):
        name = function.child_by_field_name("name") or function
        scope = variables_of(file).scopes.opened_by(function)
        if not (scope and scope.parent and scope.parent.kind == "class"):
            continue
        signature = signature_at(file, name.start_byte)
        if not (signature and signature.receiver) or file.bytes_of(name) in _IMPLICITLY_OF_CLASS:
            return None
        receiver = Variable(signature.receiver.name, scope)
        if sum(use.writes for use in variables_of(file).of(receiver)) > 1:
            return None
        member = function.parent if signature.decorators and function.parent else function
        return InsertionPoint("method", member, receiver, b"@classmethod" in signature.decorators)
    return None


def _name(file: ParsedFile, node: Node) -> bytes:
    inner = (
        node.child_by_field_name("definition") or node.child_by_field_name("declaration") or node
    )
    name = inner.child_by_field_name("name")
    return file.bytes_of(name) if name else b""


def _last_of_its_name(file: ParsedFile, member: Node) -> Node:
    """Return the last member with this one's name, so that a getter stays beside its setter."""
    peers = (member.parent or member).named_children
    same = [node for node in peers if _name(file, node) == _name(file, member) != b""]
    return same[-1] if same else member


def _start_with_overloads(file: ParsedFile, node: Node) -> int:
    name, before = _name(file, node), node.prev_named_sibling
    while before and (before.is_extra or _name(file, before) == name != b""):
        node, before = node if before.is_extra else before, before.prev_named_sibling
    start = node.start_byte
    for comment in file.comments_above(start):
        if file.family.pragma.search(file.bytes_of(comment)) and not comment.start_point.row:
            break
        start = comment.start_byte
    return start


@dataclass(frozen=True)
class NewFunction:
    """Writes an extracted function and its call."""

    data_flow: DataFlow
    point: InsertionPoint
    inputs: Mapping[Variable, bytes | None]
    """The parameters, each with its type."""
    outputs: Sequence[Variable]
    own: Sequence[Variable]
    """The variables of which it has a copy."""
    result: bytes | None = None
    generics: Sequence[bytes] = ()
    this: bytes = b""
    """The declaration of the parameter that stands for `this`, in a function that is no method."""

    @property
    def _file(self) -> ParsedFile:
        return self.data_flow.file

    @property
    def _adapter(self) -> Adapter:
        return adapter_of(self._file)

    def edits(self, name: bytes) -> list[TextEdit]:
        file, selection, point = self._file, self.data_flow.selection, self.point
        editor, first = FileEditor(file), selection.nodes[0]
        is_inner = point.kind == "inner"
        outer = indent_at(file.source, point.beside.start_byte) if point.kind == "method" else b""
        indent = indent_before(file, point.beside) if is_inner else outer
        text = self._definition(name, indent)
        if selection.is_expression:
            old_indent = indent_at(file.source, first.start_byte)
            call = fit_expression(file, first, self._call(name, old_indent), old_indent)
            editor.put_lines(*selection.span, call)
            if is_inner:
                put_before(editor, point.beside, text.lstrip())
        else:
            old_indent = indent_at(file.source, first.start_byte)
            lines = [text.lstrip()] * is_inner + self._statements(name, old_indent)
            source, end = file.source, selection.span[1]
            if source.data[end : source.line_end(end)].strip():
                lines[-1] = lines[-1].removesuffix(b";") + b";" * file.family.braces
            is_inline = file.family.is_indented and not starts_line(source, first.start_byte)
            editor.put_lines(
                *selection.span, (b"; " if is_inline else b"\n" + old_indent).join(lines)
            )
        if not is_inner:
            insert(editor, point, text)
        return editor.edits

    def _definition(self, name: bytes, indent: bytes) -> bytes:
        point, inner = self.point, indent + indent_unit(self._file)
        parameters = [encode(v.name) + (b": " + t if t else b"") for v, t in self.inputs.items()]
        parameters[:0] = [encode(point.receiver.name)] if point.receiver else []
        parameters[:0] = [self.this] * bool(self.this)
        name += b"<%s>" % b", ".join(self.generics) if self.generics else b""
        start, end, closer, decorator = self._adapter.function_text(
            point.kind,
            name,
            self.result or b"",
            is_async=self.data_flow.awaits,
            is_static=point.is_static,
        )
        closer += terminator(self._file) * (point.kind == "inner")
        body = (indent_unit(self._file) + line for line in self._body(inner))
        lines = (decorator, self._listed(indent, start, parameters, end), *body, closer)
        return b"\n".join(indent + line for line in lines if line)

    def _body(self, indent: bytes) -> list[bytes]:
        file, data_flow, end = self._file, self.data_flow, terminator(self._file)
        selection, written = data_flow.selection, filter(data_flow.is_written, data_flow.names)
        editor = FileEditor(file)
        if not self._adapter.declares_variables:
            shared = [variable for variable in written if variable not in self.own]
            lines = [
                b"%s %s" % (b"nonlocal" if variable.is_local else b"global", encode(variable.name))
                for variable in shared
            ]
        else:
            fresh = [v for v in written if v in self.own and v not in self.inputs]
            lines = [line for variable in fresh for line in self._declare(editor, variable)]
        for node in data_flow.this if self.this else ():
            editor.put(*node.byte_range, THIS)
        for node in data_flow.continues:
            editor.put(*node.byte_range, b"return" + end)
        for node in data_flow.nodes:
            # A warning has one more call between it and the line that it points at.
            if node.type == "keyword_argument" and file.bytes_of(node).startswith(b"stacklevel"):
                level = int(file.bytes_of(parts(node)[-1]), 0)
                editor.put(*parts(node)[-1].byte_range, b"%d" % (level + (level > 1)))
        if selection.is_expression:
            value = with_brackets(file, selection.nodes[0])[1]
            text = standalone(file, value, editor.read(*value.byte_range), indent)
            return [*lines, b"return " + text + end]
        text = editor.read(*selection.span)
        lines.append(
            reindented(file, text, indent_at(file.source, selection.nodes[0].start_byte), indent)
        )
        return lines + [b"return " + self._pattern() + end] * bool(self.outputs)

    def _declare(self, editor: FileEditor, variable: Variable) -> list[bytes]:
        """Declare a variable that is only assigned to, in its first assignment if possible."""
        data_flow = self.data_flow
        first, *later = data_flow.names[variable]
        assignment = first.node.parent or first.node
        if data_flow.is_declared(variable):
            return []
        is_plain = assignment.type == "assignment_expression" and first.writes
        is_plain &= not any(within(use.node, assignment.byte_range) for use in later)
        if is_plain and assignment.parent in data_flow.selection.nodes:
            keyword = self._adapter.declaration(is_reassigned=any(use.writes for use in later))
            editor.put(*first.node.byte_range, keyword + encode(variable.name))
            return []
        return [b"let " + encode(variable.name) + terminator(self._file)]

    def _pattern(self) -> bytes:
        return self._adapter.packed([encode(variable.name) for variable in self.outputs])

    def _call(self, name: bytes, indent: bytes, before: bytes = b"") -> bytes:
        point = self.point
        receiver = encode(point.receiver.name) if point.receiver else b"this"
        start = (
            b"await " * self.data_flow.awaits + (receiver + b".") * (point.kind == "method") + name
        )
        arguments = [b"this"] * bool(self.this) + [encode(v.name) for v in self.inputs]
        return self._listed(indent, before + start, arguments, b"")

    def _statements(self, name: bytes, indent: bytes) -> list[bytes]:
        file, data_flow, end = self._file, self.data_flow, terminator(self._file)
        if data_flow.gives_result:
            return [self._call(name, indent, b"return ") + end]
        if not self.outputs:
            returns = [b"return" + end] if data_flow.returns and not data_flow.is_last else []
            return [self._call(name, indent) + end, *returns]
        declared = [variable for variable in self.outputs if data_flow.is_declared(variable)]
        target = self._pattern() + self._annotation() + b" = "
        if declared == list(self.outputs):
            uses = (use for variable in declared for use in variables_of(file).of(variable))
            is_reassigned = any(
                use.writes and use.node.start_byte >= data_flow.selection.span[1] for use in uses
            )
            keyword = self._adapter.declaration(is_reassigned=is_reassigned)
            return [self._call(name, indent, keyword + target) + end]
        call = self._call(name, indent, target)
        if call.startswith(b"{"):
            call = b"(%s);" % call if end else b";(%s)" % call
        else:
            call += end
        return [*(b"let " + encode(variable.name) + end for variable in declared), call]

    def _annotation(self) -> bytes:
        """Return the type annotation of a single output, if the selected code declared it."""
        for use in self.data_flow.names[self.outputs[0]] if len(self.outputs) == 1 else ():
            parent = use.node.parent or use.node
            written = parent.child_by_field_name("type")
            if written and use.declares and parts(parent)[0] == use.node:
                return self._file.source.data[use.node.end_byte : written.end_byte].lstrip(b"!")
        return b""

    def _listed(self, indent: bytes, start: bytes, items: Sequence[bytes], end: bytes) -> bytes:
        """Write a list in brackets, on one line if that fits the file's line width."""
        file, line = self._file, b"%s(%s)%s" % (start, b", ".join(items), end)
        if not items or len(indent + line) <= line_width(file.source):
            return line
        lines = b"".join(b"%s%s%s,\n" % (indent, indent_unit(file), item) for item in items)
        return b"%s(\n%s%s)%s" % (start, lines, indent, end)


class Annotations:
    """Finds the declared or inferred types of variables, as the new function can write them."""

    def __init__(
        self, genome: Genome, file: ParsedFile, inferred: Mapping[Node, bytes], home: int
    ) -> None:
        """Take the types that a language server inferred, and the new function's offset."""
        self._genome, self._file, self._inferred, self._offset = genome, file, inferred, home
        self._adapter = adapter_of(file)

    def of(self, variable: Variable, read: Occurrence | None) -> bytes | None:
        """Return a variable's type at `read`, where earlier tests may have narrowed it."""
        declared, inferred = self.declared(variable), read and self._inferred.get(read.node)
        is_exact = not (read and self._may_be_narrowed(read))
        if declared and is_exact:
            return self.writable(declared, read.node if read else None)
        if not declared and (literal := self._literal(variable)):
            return literal
        if inferred and read and self._adapter.is_writable_type(inferred):
            return self.writable(inferred, read.node, is_guess=True)
        return self.writable(declared, None) if declared and self._file.table.needs_types else None

    def declared(self, variable: Variable) -> bytes | None:
        file = self._file
        for name in (use.node for use in variables_of(file).of(variable) if use.declares):
            parent = name.parent or name
            brackets = next((n for n in ancestors(name) if n.type.endswith("parameters")), None)
            for param in read_parameters(file, brackets) if brackets else ():
                if param.label == name and param.type:
                    is_open = param.optional and not param.default and param.kind != "rest"
                    return self._adapter.variable_type(
                        param.type, param.kind, may_be_omitted=is_open
                    )
            if written := parent.child_by_field_name("type"):
                return file.bytes_of(written).removeprefix(b":").strip()
        return None

    def writable(self, text: bytes, at: Node | None, *, is_guess: bool = False) -> bytes | None:
        """Return a type as the new function can write it, or `None` if it cannot."""
        file, is_early = self._file, True
        for variable in self.names(text, at.start_byte if at else self._offset):
            bound = [use.node for use in variables_of(file).of(variable) if use.declares]
            if variable.is_local:
                if not (file.table.needs_types and is_type_parameter(file, variable)):
                    return None
            elif not bound and is_guess and not self._is_built_in(variable.name):
                return None
            elif bound:
                is_guarded = any(node.type == "if_statement" for node in ancestors(bound[0]))
                is_early &= bound[0].start_byte < self._offset and not is_guarded
        return self._adapter.annotation(text, is_defined=is_early)

    def names(self, text: bytes, at: int) -> Collection[Variable]:
        """Return the variables that a type names, as seen from an offset."""
        names = dict.fromkeys(self._adapter.names_in_type(text))
        return [variables_of(self._file).resolve(decode(name), at) for name in names]

    def _is_built_in(self, name: str) -> bool:
        if self._file.family.name == "python":
            return hasattr(builtins, name)
        defined = (entry.defines for entry in self._genome.entries.values())
        return not any(name in names.split() for names in defined if name in names)

    def _literal(self, variable: Variable) -> bytes | None:
        file, kinds = self._file, set()
        for use in (use for use in variables_of(file).of(variable) if use.writes and not use.reads):
            parent = use.node.parent or use.node
            value = parent.child_by_field_name("value") or parent.child_by_field_name("right")
            is_plain = value and not parent.type.startswith("for_")
            kinds.add(self._adapter.literal_type(value) if value and is_plain else None)
        return kinds.pop() if len(kinds) == 1 else None

    def _may_be_narrowed(self, read: Occurrence) -> bool:
        uses = variables_of(self._file).of(read.variable)
        earlier = uses[: uses.index(read)]
        is_union = re.search(rb"\||Optional|Union", self.declared(read.variable) or b"")
        is_assigned = any(
            use.writes and use.node.start_byte >= use.variable.scope.body_start for use in earlier
        )
        return bool(is_union and is_assigned) or any(_is_tested(use.node) for use in earlier)


def is_type_parameter(file: ParsedFile, variable: Variable) -> bool:
    declared = (use.node.parent for use in variables_of(file).of(variable) if use.declares)
    return any(node and node.type == "type_parameter" for node in declared)


def _is_tested(node: Node) -> bool:
    for parent in ancestors(node):
        if parent.type in ("assert_statement", "boolean_operator", "conditional_expression"):
            return True
        if parent.type.endswith(("_statement", "_clause", "ternary_expression", "block")):
            return any(parent.child_by_field_name(field) == node for field in _TESTS)
        node = parent
    return False
