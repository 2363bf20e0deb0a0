"""Extract statements or an expression into a function, and call it in their place.

def report(prices):                def add_up(prices):
    total = sum(prices)      ->        total = sum(prices)
    print(total)                       return total
                                   def report(prices):
                                       total = add_up(prices)
                                       print(total)
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.variables import Variable, variables_of
from empryo.genome.edit.identifiers import name_taken, require_identifier, require_unused
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.refactor.extract_function.codegen import (
    THIS,
    Annotations,
    InsertionPoint,
    NewFunction,
    choose_insertion_point,
    is_type_parameter,
)
from empryo.genome.edit.refactor.extract_function.data_flow import DataFlow
from empryo.genome.edit.refactor.selection import Selection, require_detachable, with_brackets
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.edit.text.statement_list import start_with_docs
from empryo.genome.edit.text.style import indent_at, starts_line
from empryo.genome.edit.transaction import encoded_for
from empryo.genome.index.genome import Genome
from empryo.genome.query.by_name import names_taken_from
from empryo.genome.syntax.nodes import (
    BINDS_THIS,
    BLOCKS,
    CLASSES,
    FUNCTIONS,
    TextEdit,
    ancestors,
    docstring,
    enclosing,
    has_token,
    parts,
    start_of,
    walk,
    within,
)
from empryo.genome.syntax.tree import ParsedFile

_OF_THE_MODULE = re.compile(
    r"\w*(import|export)\w*_statement|\w+_definition|(?!lexical|variable)\w+_declaration"
)


def _require_no_definitions(file: ParsedFile, selection: Selection) -> None:
    """Refuse top-level code that imports, exports or defines something."""
    for statement in selection.nodes:
        for node in walk(statement, stop=FUNCTIONS):
            if _OF_THE_MODULE.fullmatch(node.type):
                raise file.refusal(node, "this has to stay in its module. Choose other code.")


class Extraction:
    """Plans the extraction of one selection, or refuses it."""

    def __init__(
        self,
        genome: Genome,
        file: ParsedFile,
        selection: Selection,
        name: str,
        *,
        module_level: bool = False,
    ) -> None:
        self._genome, self._file, self._name = genome, file, name
        first = selection.nodes[0]
        function = enclosing(first, FUNCTIONS | CLASSES) or file.root
        if function.type in CLASSES and not selection.is_expression:
            raise file.refusal(first, "this declares members of a class. Use replace_text.")
        if function.type not in FUNCTIONS:
            _require_no_definitions(file, selection)
        self._function, self._module_level = function, module_level or function.type in CLASSES
        if selection.is_expression:
            require_detachable(file, first)
            site = with_brackets(file, first)[0]
            selection = Selection([site], site.byte_range, True)
        elif starts_line(file.source, selection.span[0]):
            start = start_with_docs(file, selection.span[0])
            selection = replace(selection, span=(start, selection.span[1]))
        self._data_flow = DataFlow(file, self._without_docstring(selection), self._shared_names())
        self._point = choose_insertion_point(self._data_flow, module_level=self._module_level)
        if self._point is None and adapter_of(file).explicit_receiver:
            raise file.refusal(
                first, "this needs its class, and there is no `self` to reach it by."
            )

    def _shared_names(self) -> set[str]:
        """Return the top-level names that other files may use, if the code is top-level."""
        path, facts = self._file.source.path, variables_of(self._file).facts
        if self._function.type in FUNCTIONS:
            return set()
        taken = ImportResolver(self._genome).taken_from(path)
        return {*taken, *names_taken_from(self._genome, path), *(facts.public or ())}

    @property
    def is_typed(self) -> bool:
        file, around = self._file, [self._function, *ancestors(self._function)]
        headers = (n.child_by_field_name(f) for n in around for f in ("parameters", "return_type"))
        has_types = any(node.type == "type" for n in headers if n for node in walk(n))
        has_types |= self._function.type not in FUNCTIONS and b") -> " in file.source.data
        return file.table.needs_types or has_types

    def names_to_infer(self) -> list[Node]:
        """Return the names whose types a language server should infer."""
        data_flow, point = self._data_flow, self._point
        own = [variable for variable in data_flow.names if point and not point.sees(variable)]
        reads = [data_flow.first_read(variable) for variable in own]
        reads += [
            data_flow.next_read(variable) for variable in own if data_flow.is_written(variable)
        ]
        return [use.node for use in reads if use] if self.is_typed else []

    def edits(self, inferred: Mapping[Node, bytes]) -> list[TextEdit]:
        file, data_flow, point = self._file, self._data_flow, self._point
        new = self._standalone(point, inferred) if point else None
        if self._module_level and not (new and new.point.kind == "function"):
            raise file.refusal(
                data_flow.selection.nodes[0],
                "a function of the module could not reach all that this uses, or name its types.",
            )
        new = new or self._inner(inferred)
        if new.point.kind == "function" and data_flow.this:
            require_unused(file, THIS.decode(), self._function)
            new = replace(new, this=THIS + (b": " + self._class_name()) * file.table.needs_types)
        self._require_free(new.point)
        if data_flow.selection.is_expression and new.outputs:
            raise file.refusal(
                data_flow.selection.nodes[0],
                f"this expression assigns to {new.outputs[0].name}. Choose the whole statement.",
            )
        return new.edits(encoded_for(file.source, self._name))

    def _standalone(
        self, point: InsertionPoint, inferred: Mapping[Node, bytes]
    ) -> NewFunction | None:
        """Plan a function with parameters, or return `None` if only a closure will work."""
        file, data_flow = self._file, self._data_flow
        own = [variable for variable in data_flow.names if not point.sees(variable)]
        generics = [variable for variable in own if is_type_parameter(file, variable)]
        own = [variable for variable in own if variable not in generics]
        for variable in own:
            if problem := data_flow.why_not_copied(variable):
                if not adapter_of(file).declares_variables:
                    raise file.refusal(problem[0], f"{problem[1]}. Choose other code.")
                return None
            is_type = any(use.node.type == "type_identifier" for use in data_flow.names[variable])
            if is_type and not data_flow.is_declared(variable):
                return None
        types = Annotations(self._genome, file, inferred, point.beside.start_byte)
        inputs = sorted(filter(data_flow.is_input, own), key=self._first_mention)
        outputs = [variable for variable in own if data_flow.is_output(variable)]
        new = NewFunction(data_flow, point, dict.fromkeys(inputs), outputs, own)
        if not self.is_typed:
            return new
        parameters = {var: types.of(var, data_flow.first_read(var)) for var in inputs}
        for var in (var for var in inputs if var.name == "self" and not types.declared(var)):
            name = self._class_name()
            parameters[var] = adapter_of(file).annotation(name, is_defined=False) if name else None
        for var in inputs:
            if file.table.needs_types and data_flow.is_written(var) and types.declared(var):
                parameters[var] = types.of(var, None)
        result = self._result(types, outputs)
        if not file.table.needs_types:
            return replace(new, inputs=parameters, result=result)
        if None in parameters.values():
            return None
        written = [text for text in (*parameters.values(), result) if text]
        declared = self._generics(types, point, generics, written)
        return replace(new, inputs=parameters, result=result, generics=declared)

    def _inner(self, inferred: Mapping[Node, bytes]) -> NewFunction:
        file, data_flow = self._file, self._data_flow
        first = data_flow.selection.nodes[0]
        statement = next(
            node
            for node in (first, *ancestors(first))
            if node.parent and (node.parent.type in BLOCKS or node.parent == self._function)
        )
        declared = [variable for variable in data_flow.names if data_flow.is_declared(variable)]
        for variable, uses in data_flow.names.items():
            problem = data_flow.why_not_copied(variable) if variable in declared else None
            if statement != first and within(variable.scope.node, statement.byte_range):
                problem = uses[0].node, f"the type of {variable.name} cannot be written. Declare it"
            if problem:
                raise file.refusal(problem[0], f"{problem[1]}, or choose other code.")
        outputs = [variable for variable in declared if data_flow.is_output(variable)]
        types = Annotations(self._genome, file, inferred, first.start_byte)
        result = self._result(types, outputs) if file.table.needs_types else None
        return NewFunction(
            data_flow, InsertionPoint("inner", statement), {}, outputs, declared, result
        )

    def _result(self, types: Annotations, outputs: list[Variable]) -> bytes | None:
        """Return the new function's return type, if it is declared or has to be written."""
        file, data_flow, function = self._file, self._data_flow, self._function
        if data_flow.gives_result:
            declared = function.child_by_field_name("return_type")
            is_wrapped = file.table.promises and has_token(function, "async") != data_flow.awaits
            is_other = is_wrapped or data_flow.is_in_generator
            if not declared or is_other or "predicate" in declared.type:
                return None
            text = file.bytes_of(declared).removeprefix(b":").strip()
            return (
                None if re.search(rb"\bthis\b|^asserts", text) else types.writable(text, declared)
            )
        if file.table.needs_types or data_flow.selection.is_expression:
            return None
        output_types = [types.of(variable, data_flow.next_read(variable)) for variable in outputs]
        known = [text for text in output_types if text]
        if len(known) < len(output_types):
            return None
        return b"tuple[%s]" % b", ".join(known) if len(known) > 1 else b"".join(known) or b"None"

    def _generics(
        self, types: Annotations, point: InsertionPoint, used: list[Variable], written: list[bytes]
    ) -> list[bytes]:
        """Return the declarations of the type parameters that the new function names."""
        file, at = self._file, self._data_flow.selection.span[0]
        pending = [*used, *(variable for text in written for variable in types.names(text, at))]
        declarations: dict[Variable, Node] = {}
        for variable in pending:
            if variable not in declarations and not point.sees(variable):
                name = next(use.node for use in variables_of(file).of(variable) if use.declares)
                declarations[variable] = node = name.parent or name
                named = (use.variable for use in variables_of(file).between(*node.byte_range))
                pending += (variable for variable in named if is_type_parameter(file, variable))
        nodes = sorted(declarations.values(), key=start_of)
        ends = ((n.child_by_field_name("constraint") or parts(n)[0]).end_byte for n in nodes)
        return [file.source.data[n.start_byte : end] for n, end in zip(nodes, ends, strict=True)]

    def _class_name(self) -> bytes:
        """Return the type of `self` or `this` in the selection. Python can do without one."""
        first = self._data_flow.selection.nodes[0]
        holder = enclosing(first, CLASSES - {"class_body"})
        name = holder and holder.child_by_field_name("name")
        member = enclosing(first, BINDS_THIS) or first
        if name is None and self._file.table.needs_types:
            raise self._file.refusal(first, "the type of `this` cannot be written.")
        return b"typeof " * has_token(member, "static") + (
            self._file.bytes_of(name) if name else b""
        )

    def _first_mention(self, variable: Variable) -> int:
        return variables_of(self._file).of(variable)[0].node.start_byte

    def _without_docstring(self, selection: Selection) -> Selection:
        file, (first, *rest) = self._file, selection.nodes
        body = self._function.child_by_field_name("body") or file.root
        if not (file.table.has_docstrings and body and docstring(body) == first):
            return selection
        if not rest:
            raise file.refusal(first, "this is the function's docstring. Choose code.")
        after = file.source.data[file.source.line_end(first.end_byte) : rest[0].start_byte]
        return Selection(rest, (rest[0].start_byte - len(after.lstrip()), selection.span[1]), False)

    def _require_free(self, point: InsertionPoint) -> None:
        file, name, genome = self._file, self._name, self._genome
        require_identifier(file.family, name, member=point.kind == "method")
        if point.kind == "inner":
            return require_unused(file, name, self._function)
        if point.kind == "function":
            at = self._data_flow.selection.span[0]
            for variable in (variables_of(file).resolve(name, offset) for offset in (at, 0)):
                for use in variables_of(file).of(variable):
                    raise name_taken(name, f"at {file.where(use.node)}")
            return None
        owner = point.beside.parent or point.beside
        written = encoded_for(file.source, name)
        for node in walk(owner):
            parent = node.parent or node
            is_own = file.bytes_of(parent).startswith((b"self.", b"this.", b"cls.")) or (
                parent.child_by_field_name("name") == node
                and indent_at(file.source, node.start_byte)
                == indent_at(file.source, point.beside.start_byte)
            )
            if is_own and file.bytes_of(node) == written:
                raise name_taken(name, f"at {file.where(node)}")
        path = file.source.path
        members = [s for s in genome.symbols(path) if s.start <= point.beside.start_byte < s.end]
        for key in sorted(
            RelatedSymbols(genome).namesakes({symbol[:2] for symbol in members[-1:]}, name)
        ):
            raise name_taken(name, f"at {key[0]}::{key[1]}")
        return None
