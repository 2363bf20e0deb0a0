"""Read and edit a file's exports: `export`, `module.exports` and Python's `__all__`."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

from tree_sitter import Node

from empryo.genome.edit.definitions.definition_editor import DefinitionEditor
from empryo.genome.edit.definitions.modifiers import with_one_of, with_word
from empryo.genome.edit.imports.edit import (
    File,
    add_import,
    remove_entry,
    remove_imports,
    sorted_position,
)
from empryo.genome.edit.imports.javascript import JavaScriptImports, is_es_module
from empryo.genome.edit.imports.model import Entry, ImportFile, Item
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.text.statement_list import at_end, removal
from empryo.genome.syntax.nodes import TextEdit, child, code_in, unwrapped, walk

_OWN_EXPORT = re.compile(rb"(module\.)?exports(\.[\w$]+)?")


def export_names(file: ImportFile, name: str) -> list[str]:
    """Return the names under which other files import the top-level `name`, its own first."""
    if file.exports_everything:
        return [name]
    terms = (("symbol", name), ("name", name), ("alias", ("name", name)))
    names = [key for key, term in file.facts.exports.items() if term in terms]
    starts = (symbol.name_starts[0] for symbol in file.facts.by_name.get(name, ()))
    if any(child(file.syntax.top_statement(start), "default") for start in starts):
        # `export default function f` does not offer `f`, unless a list does that as well.
        listed = {entry.item.local_name for entry in file.entries if not entry.item.module}
        names = [offered for offered in names if offered == "default" or offered in listed]
    return sorted(names, key=lambda key: (key != name, key == "default"))


def export_name(file: File, name: str) -> File:
    """Export a top-level name, unless other files can already import it."""
    if not isinstance(file, JavaScriptImports) or export_names(file, name):
        return file
    if file.is_commonjs:
        return file.edited([_commonjs_export(file, name)])
    definitions = file.facts.by_name.get(name, [])
    starts = [start for symbol in definitions for start in symbol.name_starts]
    statements = [file.syntax.top_statement(start) for start in starts]
    has_list = any(not entry.item.module for entry in file.entries)
    exports = (
        child for child in file.syntax.root.named_children if child.type == "export_statement"
    )
    has_keywords = any(node.child_by_field_name("declaration") for node in exports)
    is_shared = any(
        sum(node.type == "variable_declarator" for node in s.children) > 1 for s in statements
    )
    if is_shared or not statements or (has_list and not has_keywords):
        is_type = all(symbol.kind in ("interface", "type") for symbol in definitions)
        return add_import(file, Item("", name, typed=is_type and bool(definitions), exported=True))
    for symbol in definitions:
        file = cast(File, _with_keywords(DefinitionEditor(file, symbol), "export").file)
    return file


def commonjs_exports(file: ImportFile) -> Iterator[tuple[Node, Node, Node]]:
    """Yield each top-level `module.exports = a` or `exports.name = a`, with its two sides."""
    for statement in file.syntax.root.named_children:
        node = unwrapped(statement)
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        is_assignment = node.type == "assignment_expression"
        if is_assignment and left and right and _OWN_EXPORT.fullmatch(left.text or b""):
            yield statement, left, right


def _commonjs_export(file: JavaScriptImports, name: str) -> TextEdit:
    present = list(commonjs_exports(file))
    for _, left, right in present:
        if left.text == b"module.exports" and right.type == "object":
            names = SeparatedList.of(file.source, right)
            if not names.items:
                return *right.byte_range, file.encoded(file.braced(name))
            items = [Item("", file.syntax.text(item.node)) for item in names.items]
            at = sorted_position(file.name_orders(), items, Item("", name))
            return names.inserted(at, file.encoded(name))
    if not present:
        return at_end(file.syntax, f"module.exports = {file.braced(name)}{file.terminator}", 1)
    holder = "exports" if (present[-1][1].text or b"").startswith(b"exports") else "module.exports"
    return at_end(file.syntax, f"{holder}.{name} = {name}{file.terminator}", 0)


def public_lists(file: ImportFile) -> list[SeparatedList]:
    """Return the lists that make up Python's `__all__`."""
    result = []
    for name in file.syntax.nodes_at(rb"\b__all__\b"):
        parent = name.parent
        if not parent or parent.children[0] != name:
            continue
        call = parent.parent if parent.type == "attribute" else None
        value = parent.child_by_field_name("right") if parent.type.endswith("assignment") else call
        nodes = walk(value, stop=frozenset({"subscript", "if_clause"})) if value else ()
        lists = (node for node in nodes if node.type in ("list", "tuple", "expression_list"))
        result += [SeparatedList.of(file.source, node) for node in lists]
    return result


def _names_in(file: ImportFile, names: SeparatedList) -> list[str]:
    return [file.syntax.specifier(item.node) for item in names.items]


def is_public(file: ImportFile, name: str) -> bool:
    return any(name in _names_in(file, listed) for listed in public_lists(file))


def add_to_all(file: File, name: str) -> File:
    """Add a name to `__all__`, if the file has one."""
    lists = public_lists(file)
    if not lists or is_public(file, name):
        return file
    names = lists[0]
    quote = names.text(0)[-1:] if names.items and names.items[0].node.type == "string" else b'"'
    items = [Item("", text) for text in _names_in(file, names)]
    order: list[int | bytes] = list(range(len(items)))
    at = sorted_position(file.name_orders(), items, Item("", name))
    order.insert(at, quote + file.encoded(name) + quote)
    return file.edited([_arranged(names, order)])


def _arranged(names: SeparatedList, order: Sequence[int | bytes]) -> TextEdit:
    """Rearrange a list or a tuple. A tuple of one keeps its comma."""
    inside = names.source.data[names.start : names.end]
    is_tuple = not names.source.data.startswith(b"]", names.end)
    comma = len(order) == 1 if is_tuple and b"\n" not in inside else None
    return names.arranged(order, trailing_comma=True if is_tuple and len(order) == 1 else comma)


def unexport(file: File, name: str) -> File:
    """Remove `name` from the lists and statements that export it. A keyword on it stays."""
    while edit := next(_export_removals(file, name), None):
        file = file.edited([edit])
    return remove_imports(file, lambda entry: not entry.item.module and entry.item.name == name)


def _export_removals(file: ImportFile, name: str) -> Iterator[TextEdit]:
    text = file.syntax.text
    if file.exports_everything:
        for names in public_lists(file):
            if name in (present := _names_in(file, names)):
                kept = [at for at, listed in enumerate(present) if listed != name]
                start, end, inside = _arranged(names, kept)
                is_bare = file.source.data[start - 1] not in b"(["
                yield start, end, inside or b"()" * is_bare
        return
    for statement in _statements_exporting(file, name):
        yield removal(file.syntax, statement)
    for statement, _, right in commonjs_exports(file):
        if text(right) == name:
            yield removal(file.syntax, statement)
        elif right.type == "object":
            names = SeparatedList.of(file.source, right)
            values = [item.node.child_by_field_name("value") or item.node for item in names.items]
            yield from (names.removed(at) for at, node in enumerate(values) if text(node) == name)


def keep_as_module(resolver: ImportResolver, before: ImportFile, file: File) -> File:
    """Add `export {}` if TypeScript would otherwise take the file's names for globals."""
    if not file.table.needs_types or file.syntax.language.mask:
        return file
    importers = resolver.importers(file.path)
    is_needed = code_in(file.syntax.root) or any(resolver.stars(p, file.path) for p in importers)
    if not (is_needed and is_es_module(before)) or is_es_module(file):
        return file
    return file.edited([at_end(file.syntax, f"export {{}}{file.terminator}", 1)])


def export_default(file: File, name: str) -> File:
    """Return the file with `export default name` at its end."""
    return file.edited([at_end(file.syntax, f"export default {name}{file.terminator}", 1)])


def with_export(editor: DefinitionEditor, on: bool) -> DefinitionEditor:
    """Export a definition by its keyword or by `__all__`, or stop exporting it in any way."""
    file, name = _module_of(editor), editor.symbol.name
    if file.exports_everything:
        if not public_lists(file):
            raise editor.refusal("is in a module without one plain `__all__` list", "add_variable")
        return editor.on(add_to_all(file, name) if on else unexport(file, name))
    if not on:
        file = file if editor.symbol.parent else unexport(file, name)
        editor = editor.on(remove_imports(file, partial(_lists, editor)))
        return _without_keywords(editor.alone()) if editor.head.modifier("export") else editor
    if any(_lists(editor, entry) and entry.item.local_name != "default" for entry in file.entries):
        return editor
    if editor.head.modifier("default"):
        raise editor.refusal("is the default export", "set_default_export first")
    if editor.head.modifier("export"):
        return editor
    _require_es_module(editor, file)
    return _with_keywords(editor.alone(), "export")


def with_default_export(editor: DefinitionEditor, on: bool) -> DefinitionEditor:
    """Make a definition its file's default export, or stop exporting it that way."""
    file, name = _module_of(editor), editor.symbol.name
    if editor.symbol.parent:
        raise editor.refusal("is inside a namespace")
    entries = [e for e in file.entries if e.item.exported and e.item.local_name == "default"]
    statements = [node for node in file.syntax.root.named_children if child(node, "default")]
    for entry in (entry for entry in entries if _lists(editor, entry)):
        return editor if on else editor.on(remove_entry(file, entry))
    for statement in set(statements).intersection(_statements_exporting(file, name)):
        return editor if on else editor.on(file.edited([removal(file.syntax, statement)]))
    if bool(editor.head.modifier("default")) == on:
        return editor
    if not on:
        return _without_keywords(editor)
    _require_es_module(editor, file)
    for present in (*statements, *(entry.statement.node for entry in entries)):
        line = file.source.line_of(present.start_byte)
        raise editor.refusal(f"would be a second default export, beside the one at line {line}")
    is_declaration = (
        editor.kind in ("function", "class", "interface") and editor.held is editor.head
    )
    if is_declaration and not editor.head.modifier("declare"):
        return _with_keywords(editor, "export", "default")
    return editor.on(export_default(file, name))


def _module_of(editor: DefinitionEditor) -> ImportFile:
    is_nested = editor.symbol.parent and editor.definition.scope.kind != "namespace"
    if is_nested or editor.is_member:
        raise editor.refusal("is not at the top level")
    assert isinstance(editor.file, ImportFile)
    return editor.file


def _require_es_module(editor: DefinitionEditor, file: ImportFile) -> None:
    if file.path.endswith(".cjs") or (not is_es_module(file) and any(commonjs_exports(file))):
        raise editor.refusal("is in a CommonJS module, which has no `export`")


def _lists(editor: DefinitionEditor, entry: Entry) -> bool:
    """Return whether `entry` is the definition's name in an `export { … }` of its scope."""
    is_beside = entry.statement.is_top != bool(editor.symbol.parent)
    return is_beside and entry.item[:2] == ("", editor.symbol.name)


def _statements_exporting(file: ImportFile, name: str) -> Iterator[Node]:
    """Yield each `export default name` and `export = name`."""
    for statement in file.syntax.root.named_children:
        value = code_in(statement)[:1] if statement.type == "export_statement" else []
        if value and value[0].type == "identifier" and file.syntax.text(value[0]) == name:
            yield statement


def _with_keywords(editor: DefinitionEditor, *words: str) -> DefinitionEditor:
    def edit(signature: DefinitionEditor) -> DefinitionEditor:
        for word in words:
            signature = with_word(signature, signature.head, word, True)
        return signature

    return editor.in_each_signature(edit)


def _without_keywords(editor: DefinitionEditor) -> DefinitionEditor:
    return editor.in_each_signature(lambda editor: with_one_of(editor, ("export", "default"), ""))
