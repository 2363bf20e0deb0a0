"""Tell whether definitions are the same code, apart from their names, layout and documentation."""

import posixpath
from collections.abc import Hashable, Iterator

from tree_sitter import Node

from empryo.genome.analysis.variables import Variable, variables_of
from empryo.genome.edit.definitions.definition_editor import DefinitionEditor
from empryo.genome.edit.imports.edit import open_imports
from empryo.genome.edit.imports.model import ImportFile
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.move.references import callee_of
from empryo.genome.extract.facts import Symbol
from empryo.genome.syntax.nodes import FUNCTIONS, docstring, enclosing, start_of, within

_NO_MEANING = ("export", "default", ",", ";", '"', "'", "string_end", "override_modifier")
_OVERRIDE = (b"@override", b"@typing.override", b"@t.override")
_TEXTS = ("string_content", "string_fragment", "format_specifier")


def fingerprint(
    resolver: ImportResolver, symbol: Symbol, *, keeps_parameters: bool = False
) -> tuple[Hashable, ...]:
    """Return a value that is equal for definitions which do the same.

    Local variables count by their order, and the names of the file by what they resolve to. With
    `keeps_parameters`, the parameters that a call can name have to be called the same too.
    """
    definitions = resolver.genome.named(symbol.path, symbol.qualified)
    return tuple(
        token for each in definitions for token in _tokens(resolver, each, keeps_parameters)
    )


def _tokens(resolver: ImportResolver, symbol: Symbol, keeps_parameters: bool) -> Iterator[Hashable]:
    imports = open_imports(resolver.genome, symbol.path)
    file, variables = imports.syntax, variables_of(imports.syntax)
    definition = DefinitionEditor.of(symbol, file.source).definition
    numbers: dict[Variable, int] = {}

    def meaning(leaf: Node) -> Hashable:
        use = variables.at(leaf)
        if leaf.start_byte in symbol.name_starts:
            return "itself"
        if use is None or use.variable.scope.kind == "class":
            return file.bytes_of(leaf).rstrip(b"\"'") if leaf.type == "string_start" else leaf.text
        name, scope = use.variable
        if not use.variable.is_local:
            is_of_file = name in (*file.family.file_names, *file.family.folder_names)
            key = (symbol.path, name) if is_of_file else resolver.of_name(imports, name)
            return "itself" if key == (symbol.path, symbol.qualified) else key
        if not within(scope.node, (symbol.start, symbol.end)):
            return symbol.path, scope.node.start_byte, name
        is_parameter = file.table.named_arguments and leaf.start_byte < scope.body_start
        is_keyword = is_parameter and (keeps_parameters or enclosing(scope.node, FUNCTIONS))
        is_key = leaf.type.startswith("shorthand") or _is_printed_or_imported(leaf)
        return numbers.setdefault(use.variable, len(numbers)), name * bool(is_keyword or is_key)

    roots = {node for part in definition.parts for node in (*part.decorators, part.statement)}
    pending: list[Node | None] = [*sorted(roots, key=start_of, reverse=True)]
    while pending:
        node = pending.pop()
        if node is None:
            yield "end"
        elif node.is_extra or node.type in _NO_MEANING or _is_remark(node):
            continue
        elif node.type == "meta_property":
            yield symbol.path, node.text
        elif node.type == "string_fragment" and (module := _loaded(imports, node)):
            yield module
        elif node.type in _TEXTS:
            yield tuple(file.bytes_of(node).splitlines())
        elif not node.children:
            yield node.type, meaning(node)
        elif node.type in ("export_statement", "decorated_definition"):
            pending += reversed(node.children)
        else:
            yield node.type
            pending += (None, *reversed(node.children))


def _loaded(file: ImportFile, string: Node) -> str:
    """Return the path that a relative `import()` or `require()` loads, or ""."""
    text = file.syntax.text(string)
    is_load = text.startswith(".") and callee_of(file, string) in ("import", "require")
    return posixpath.normpath(posixpath.join(posixpath.dirname(file.path), text)) * is_load


def _is_remark(node: Node) -> bool:
    """Return whether `node` is a docstring, or a decorator that only informs a checker."""
    is_docstring = node.parent and node.parent.type == "block" and docstring(node.parent) == node
    return bool(is_docstring) or (node.type == "decorator" and node.text in _OVERRIDE)


def _is_printed_or_imported(name: Node) -> bool:
    """Return whether a local's own name matters, as in `f"{size=}"` or `import json`."""
    following, parent = name.next_sibling, name.parent or name
    is_printed = parent.type == "interpolation" and following and following.type == "="
    return bool(is_printed) or parent.type == "dotted_name"
