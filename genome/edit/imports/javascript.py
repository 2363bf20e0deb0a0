"""Read and write the imports of TypeScript and JavaScript, CommonJS included."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any

from tree_sitter import Node

from empryo.genome.edit.imports.model import Entry, ImportFile, Item, Statement
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.text.style import indent_at, indent_unit
from empryo.genome.resolve.modules.typescript import RUNTIME_MODULES
from empryo.genome.syntax.nodes import TextEdit, child, code_in, is_comment, is_text

_SETTINGS = """.prettierrc .prettierrc.json .prettierrc.yaml .prettierrc.yml .prettierrc.js
    .prettierrc.cjs prettier.config.js prettier.config.mjs biome.json package.json"""
_ESM = ("import_statement", "export_statement")
DECLARATIONS = ("lexical_declaration", "variable_declaration")


class JavaScriptImports(ImportFile):
    """Implements the model of imports for ES modules and CommonJS."""

    width_setting = (_SETTINGS, rb"printWidth|lineWidth", 100)
    spaces_groups = False

    def _read(self) -> Iterator[Statement]:
        return read_statements(self)

    def bound(self, item: Item) -> str:
        return "" if item.exported else item.local_name

    @cached_property
    def is_commonjs(self) -> bool:
        def votes(file: JavaScriptImports) -> Iterator[bool]:
            if is_es_module(file):
                yield False
            elif re.search(
                rb"\brequire\(|\bmodule\.exports\b|^exports\.", file.syntax.masked, re.M
            ):
                yield True

        if not self.path.endswith((".js", ".jsx")):
            return self.path.endswith(".cjs")
        return self.convention(votes, False)

    @cached_property
    def quote(self) -> str:
        def votes(file: JavaScriptImports) -> list[int]:
            starts = [s.specifier.start_byte - 1 for s in file.statements if s.specifier]
            tokens = (node for node in file.syntax.nodes_at(rb"""["']""") if node.type in "\"'")
            return [file.source.data[at] for at in starts or (node.start_byte for node in tokens)]

        return chr(self.convention(votes, ord('"')))

    def braced(self, names: str) -> str:
        def votes(file: JavaScriptImports) -> Iterator[bool]:
            for names in (statement.names for statement in file.statements if statement.names):
                if b"\n" not in (inside := file.source.data[names.start : names.end]):
                    yield inside.startswith(b" ")

        return f"{{ {names} }}" if self.convention(votes, True) else f"{{{names}}}"

    @cached_property
    def marks_types_inline(self) -> bool:
        def votes(file: JavaScriptImports) -> Iterator[bool]:
            return (not entry.statement.typed for entry in file.entries if entry.item.typed)

        return self.convention(votes, False)

    def peers(self, item: Item) -> list[Statement]:
        top = {statement.node: statement for statement in self.statements if statement.is_top}
        if item.exported:
            alike = (s for s in top.values() if bool(s.specifier) == bool(item.module))
            return [statement for statement in alike if statement.form == "export"]
        if not self.is_commonjs:
            return [statement for statement in top.values() if statement.form == "import"]
        # `require` is not hoisted, so only those that come before all other code will do.
        leading = []
        for node in code_in(self.syntax.root):
            if node in top:
                leading.append(top[node])
            elif not is_text(node):
                break
        return leading

    def rank(self, item: Item) -> int:
        module = item.module
        if module.startswith("."):
            return 4
        if module.startswith("node:") or module.partition("/")[0] in RUNTIME_MODULES:
            return 1
        return 3 if module.startswith(("@/", "~", "#")) or self.locate(module) else 2

    def orders(self) -> Sequence[Callable[[Item], Any]]:
        return (lambda item: item.module.lower(), lambda item: item.module.lower().split("/"))

    def name_orders(self) -> Sequence[Callable[[Item], Any]]:
        return (
            lambda item: item.name.lower(),
            lambda item: item.name,
            lambda item: (item.typed, item.name.lower()),
        )

    def written(self, item: Item, like: Statement | None = None) -> str:
        module, end = f"{self.quote}{item.module}{self.quote}{item.tail}", self.terminator
        if like.form == "require" if like else self.is_commonjs:
            return self._required(item, module, like) + end
        if not (item.name or item.alias):
            return f"import {module}{end}"
        is_listed = item.name not in ("", "*") and (item.exported or item.name != "default")
        is_inline = item.typed and is_listed and self.marks_types_inline
        if is_listed:
            what = self.braced("type " * is_inline + _aliased(item, " as "))
        else:
            everything = "*" if item.name else f"* as {item.alias}"
            what = item.alias if item.name == "default" else everything
        keywords = ("export" if item.exported else "import") + " type" * (item.typed > is_inline)
        return f"{keywords} {what}" + f" from {module}" * bool(item.module) + end

    def tail(self, statement: Statement) -> str:
        attributes = child(statement.node, "import_attribute")
        return f" {self.syntax.text(attributes)}" if attributes else ""

    def _required(self, item: Item, module: str, like: Statement | None) -> str:
        text = self.syntax.text(like.node) if like else ""
        call = f"await import({module})" if "await import" in text else f"require({module})"
        if not item.local_name:
            return call
        is_whole = not item.name or (item.name == "default" and call.startswith("require"))
        keyword = "var" if text.startswith("var") else "const"
        return f"{keyword} {item.alias if is_whole else self.braced(_aliased(item, ': '))} = {call}"

    def listed(self, item: Item, statement: Statement) -> str:
        joint = ": " if statement.form == "require" else " as "
        return "type " * (item.typed > statement.typed) + _aliased(item, joint)

    def takes(self, statement: Statement, item: Item) -> bool:
        if item.name in ("", "*") or (statement.form == "export") != item.exported:
            return False
        is_default = item.name == "default" and not item.exported
        if is_default or not statement.names:
            has_default = statement.first.name == "default"
            is_open = statement.names and not has_default if is_default else has_default
            is_plain = statement.form == "import" and not (item.typed or statement.typed)
            return bool(is_plain and is_open and all(item.name for item, _ in statement.items))
        return item.typed == statement.typed or (item.typed and self.marks_types_inline)

    def joined(self, statement: Statement, item: Item) -> TextEdit | None:
        if statement.names is None:
            end = statement.items[0][1].end_byte
            return end, end, self.encoded(f", {self.braced(_aliased(item, ' as '))}")
        if item.name == "default" and not item.exported:
            start = statement.names.start - 1
            return start, start, self.encoded(f"{item.alias}, ")
        return None

    def parted(self, entry: Entry) -> TextEdit | None:
        node, names = entry.node, entry.statement.names
        if node.type == "identifier" and node.next_named_sibling:
            return node.start_byte, node.next_named_sibling.start_byte, b""
        if node.type == "namespace_import" or (names and len(names.items) == 1):
            end = names.end + 1 if names else node.end_byte
            return entry.statement.items[0][1].end_byte, end, b""
        return None

    def relisted(self, statement: Statement, *, wrapped: bool) -> TextEdit:
        source, names = self.source, statement.names
        assert names
        texts = names.texts
        if not wrapped:
            opening, closing = self.braced("|").encode().split(b"|")
            return names.start - 1, names.end + 1, opening + b", ".join(texts) + closing
        indent = source.newline + indent_at(source, statement.node.start_byte)
        lines = b"".join(indent + indent_unit(self.syntax) + text + b"," for text in texts)
        has_comma = self.setting(_SETTINGS, b"trailingCommas?") != b"none"
        return names.start, names.end, (lines if has_comma else lines[:-1]) + indent


def is_es_module(file: ImportFile) -> bool:
    return any(node.type in _ESM for node in file.syntax.root.named_children)


def _aliased(item: Item, joint: str) -> str:
    return item.name + (joint + item.alias) * bool(item.alias)


def read_statements(file: ImportFile) -> Iterator[Statement]:
    for token in file.syntax.nodes_at(rb"\b(?:import|export|require)\b"):
        token = token.parent if token.parent and token.parent.type == "import" else token
        parent = token.parent
        if parent and (token.type, parent.type) == ("import", "import_statement"):
            yield from _import(file, parent)
        elif parent and (token.type, parent.type) == ("export", "export_statement"):
            yield from _export(file, parent)
        elif parent and parent.type == "call_expression" and token.type != "export":
            yield from _require(file, parent, token)


def _specifier(file: ImportFile, string: Node | None) -> tuple[Node | None, str]:
    fragment = child(string, "string_fragment")
    return fragment, file.syntax.text(fragment) if fragment else ""


def _named(file: ImportFile, holder: Node | None, base: Item) -> Iterator[tuple[Item, Node]]:
    for node in code_in(holder) if holder else ():
        name = node.child_by_field_name("name") or node.child_by_field_name("key") or node
        alias = node.child_by_field_name("alias") or node.child_by_field_name("value")
        typed = base.typed or child(node, "type") is not None
        written = file.syntax.text(alias) if alias else ""
        yield base._replace(name=file.syntax.text(name), alias=written, typed=typed), node


def _import(file: ImportFile, node: Node) -> Iterator[Statement]:
    equals, clause = child(node, "import_require_clause"), child(node, "import_clause")
    specifier, module = _specifier(file, (equals or node).child_by_field_name("source"))
    base, text = Item(module, typed=child(node, "type") is not None), file.syntax.text
    items = [] if clause or equals else [(base, node)]
    if default := child(clause, "identifier"):
        items.append((base._replace(name="default", alias=text(default)), default))
    whole = equals or child(clause, "namespace_import")
    if whole and (alias := child(whole, "identifier")):
        items.append((base._replace(alias=text(alias)), whole))
    holder = child(clause, "named_imports")
    items += _named(file, holder, base)
    names = SeparatedList.of(file.source, holder) if holder else None
    if specifier:
        is_top = node.parent == file.syntax.root
        items = items or [(base, node)]
        yield Statement(node, "import", specifier, items, names, is_top, base.typed)


def _export(file: ImportFile, node: Node) -> Iterator[Statement]:
    specifier, module = _specifier(file, node.child_by_field_name("source"))
    typed = bool(re.match(rb"export\s+type\b", file.source.data[node.start_byte :][:40]))
    base, holder = Item(module, typed=typed, exported=True), child(node, "export_clause")
    items = list(_named(file, holder, base))
    if whole := child(node, "namespace_export"):
        items.append((base._replace(alias=file.syntax.text(whole.children[-1])), whole))
    elif specifier and not holder:
        items.append((base._replace(name="*"), node))
    names = SeparatedList.of(file.source, holder) if holder else None
    is_top = node.parent == file.syntax.root
    yield Statement(node, "export", specifier, items, names, is_top, typed)


def _require(file: ImportFile, call: Node, callee: Node) -> Iterator[Statement]:
    """Read a `require(...)` or an `await import(...)` that makes up a whole declaration."""
    specifier, module = _specifier(file, child(call.child_by_field_name("arguments"), "string"))
    holder, member = call.parent, None
    if holder and callee.type == "import":
        holder = holder.parent if holder.type == "await_expression" else None
    elif holder and holder.type == "member_expression":
        member, holder = holder.child_by_field_name("property"), holder.parent
    if holder is None or holder.parent is None or specifier is None:
        return
    node, base, text = holder.parent, Item(module), file.syntax.text
    if holder.type == "expression_statement" and node == file.syntax.root and not member:
        yield Statement(holder, "require", specifier, [(base, holder)], None, True)
        return
    pattern = holder.child_by_field_name("name")
    if not pattern or node.type not in DECLARATIONS or code_in(node) != [holder]:
        return
    if not node.parent or node.parent.type not in ("program", "statement_block"):
        return
    is_top = node.parent == file.syntax.root and callee.type != "import"
    if pattern.type == "identifier":
        item = base.called(text(member), text(pattern)) if member else None
        items = [(item or base._replace(alias=text(pattern)), pattern)]
        yield Statement(node, "require", specifier, items, None, is_top)
    elif pattern.type == "object_pattern" and not member:
        items = list(_named(file, pattern, base))
        if all(re.fullmatch(r"[\w$]+", item.name + item.alias) for item, _ in items):
            names = SeparatedList.of(file.source, pattern)
            yield Statement(node, "require", specifier, items, names, is_top)


def directives(file: ImportFile) -> list[str]:
    """Return the lines that say how a whole file is run or compiled, as "use client" does."""
    nodes = file.syntax.root.named_children if isinstance(file, JavaScriptImports) else []
    heading = takewhile(lambda node: is_comment(node) or is_text(node), nodes)
    texts = ((is_text(node), file.syntax.text(node)) for node in heading)
    return [text for is_directive, text in texts if is_directive or "@jsx" in text]


def jsx_pragmas(file: ImportFile) -> dict[str, str]:
    """Return what the file's comments say of its JSX, such as `{"jsx": "h"}`."""
    return dict(re.findall(r"@(jsx\w*)\s+([^\s*]+)", " ".join(directives(file))))
