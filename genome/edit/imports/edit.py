"""Add, remove and redirect imports. Each function returns the file as it is afterwards."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar

from empryo.genome.base.source import Source, decode
from empryo.genome.edit.imports.javascript import JavaScriptImports
from empryo.genome.edit.imports.model import Entry, ImportFile, Item, Statement
from empryo.genome.edit.imports.python import ANNOTATIONS, PythonImports, guards_types
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.indentation import with_line_ends
from empryo.genome.edit.text.statement_list import (
    at_end,
    at_top,
    blank_lines,
    comments_of,
    line_after,
    line_before,
    removal,
    trailing_comment,
)
from empryo.genome.edit.text.style import indent_unit
from empryo.genome.edit.transaction import Transaction
from empryo.genome.index.genome import Genome
from empryo.genome.languages import language_of
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import TextEdit, code_in

File = TypeVar("File", bound=ImportFile)

_MODELS: dict[str, type[ImportFile]] = {"python": PythonImports, "typescript": JavaScriptImports}
_TYPE_CHECKING = Item("typing", "TYPE_CHECKING")


def has_import_model(path: str) -> bool:
    language = language_of(path)
    return bool(language and language.family.name in _MODELS)


def open_imports(genome: Genome, at: str | Source, like: ImportFile | None = None) -> ImportFile:
    """Return an editor of the imports of a project file, or of another text for its path."""
    file = parse(genome.snapshot.source(at) if isinstance(at, str) else at)
    return _MODELS[file.family.name](file, genome, like)


def save(transaction: Transaction, *files: FileEditor) -> None:
    """Put the files into the transaction, with the imports that they still lack."""
    for file in files:
        if isinstance(file, ImportFile):
            file = reduce(add_import, file.missing, file)
        was, data = transaction.snapshot.source(file.path), file.source.data
        shown = was.data or transaction.origin.snapshot.read(file.path) or b""
        model = Source(file.path, shown)
        if model.newline not in data and model.newline in shown:
            # It was empty for a moment, and so forgot its line endings.
            data = with_line_ends(data, model)
        if data != was.data:
            transaction.put(file.path, data)


def is_same(file: ImportFile, first: Item, second: Item) -> bool:
    """Return whether two items import the same thing under the same name."""
    alike = len({(item.name, item.local_name, item.exported) for item in (first, second)}) == 1
    return alike and file.same_module(first.module, second.module)


def add_import(file: File, item: Item) -> File:
    """Import `item` at the top level. A type-only import of it becomes a real one if need be."""
    for entry in file.entries:
        if entry.statement.is_top and is_same(file, entry.item, item):
            if item.typed or not entry.item.typed:
                return file
            return add_import(drop_idle_guard(file, remove_entry(file, entry)), item)
    peers = file.peers(item)
    if host := _host(file, peers, item):
        return add_to_statement(file, host, item)
    if isinstance(file, PythonImports) and item.typed and not peers:
        return _with_type_block(file, item)
    return _wrapped_if_long(add_statement(file, item), item)


def _wrapped_if_long(file: File, item: Item) -> File:
    """Wrap the new statement for `item`, as Black and Ruff would. Prettier leaves one name."""
    for entry in file.entries if isinstance(file, PythonImports) and item.name != "*" else ():
        is_new = entry.item == item and entry.statement.is_top and entry.statement.specifier
        if is_new and _flat_width(file, entry.statement) > file.width:
            return file.edited([file.relisted(entry.statement, wrapped=True)])
    return file


def add_statement(file: File, item: Item) -> File:
    """Import `item` in a statement of its own, which a comment in its `tail` needs."""
    return file.edited([new_statement(file, file.peers(item), item)])


def add_to_statement(file: File, host: Statement, item: Item) -> File:
    return _rewrapped(file, host, file.joined(host, item) or _new_list_item(file, host, item))


def remove_imports(file: File, goes: Callable[[Entry], object]) -> File:
    before = file
    while entry := next(filter(goes, file.entries), None):
        file = remove_entry(file, entry)
    return drop_idle_guard(before, file)


def remove_entry(file: File, entry: Entry) -> File:
    statement, syntax = entry.statement, file.syntax
    if len(statement.items) > 1:
        edit = file.parted(entry)
        if edit is None:
            assert statement.names
            edit = statement.names.removed(
                [item.node for item in statement.names.items].index(entry.node)
            )
        return _rewrapped(file, statement, edit)
    block = statement.node.parent
    guard = block.parent if block else None
    is_last = block and code_in(block) == [statement.node]
    if not (is_last and guard and guards_types(guard) and guard.children[-1] == block):
        return file.edited([removal(syntax, statement.node)])
    return file.edited([removal(syntax, guard)])


def drop_idle_guard(before: ImportFile, file: File) -> File:
    """Remove the import of `TYPE_CHECKING` once the last block that it guards has gone."""
    had_block = isinstance(before, PythonImports) and before.type_block
    if not had_block or file.source.data.count(b"TYPE_CHECKING") != 1:
        return file
    entries = file.binding(_TYPE_CHECKING.name)
    return remove_entry(file, entries[0]) if entries else file


def redirect(file: File, entry: Entry, item: Item) -> File:
    """Replace an entry by `item`, moving it only if the file's order requires that."""
    statement, syntax = entry.statement, file.syntax
    peers = file.peers(item)
    is_alone = len(statement.items) == 1
    is_free = statement in peers and not trailing_comment(syntax, statement.node)
    if is_free and entry.item.local_name and entry.item.name != "*":
        others = [peer for peer in peers if peer is not statement]
        is_known = any(is_same(file, imported, item) for s in others for imported, _ in s.items)
        is_attached = any(comments_of(syntax, statement.node))
        can_move = others and not is_attached and is_sorted(file, peers)
        if not is_alone or is_known or _host(file, others, item) or can_move:
            return add_import(remove_entry(file, entry), item)
    if is_alone and statement.specifier and item == entry.item._replace(module=item.module):
        edit = *statement.specifier.byte_range, file.encoded(item.module)
        return _rewrapped(file, statement, edit)
    text = file.written(item, statement)
    if is_alone:
        span = statement.node.start_byte, syntax.end(statement.node)
        return file.edited([(*span, file.encoded(text))])
    if (comment := trailing_comment(syntax, statement.node)) and b"noqa" in comment:
        text += f"  {decode(comment)}"
    file = file.edited([line_after(syntax, statement.node, text)])
    return remove_entry(
        file, next(e for e in file.entries if e.node.start_byte == entry.node.start_byte)
    )


def kept_order(
    orders: Sequence[Callable[[Item], Any]], items: Sequence[Item]
) -> Callable[[Item], Any] | None:
    return next((key for key in orders if all(key(a) <= key(b) for a, b in pairwise(items))), None)


def sorted_position(
    orders: Sequence[Callable[[Item], Any]], items: Sequence[Item], new: Item
) -> int:
    """Return where `new` belongs if the items keep one of these orders, or else the end."""
    key = kept_order(orders, items)
    return sum(key(item) <= key(new) for item in items) if key else len(items)


def is_sorted(file: ImportFile, statements: Sequence[Statement]) -> bool:
    firsts = [stmt.first for stmt in statements if not _is_for_effect(file, stmt.first)]
    ranks = [file.rank(item) for item in firsts]
    groups = ([item for item in firsts if file.rank(item) == rank] for rank in set(ranks))
    return ranks == sorted(ranks) and all(kept_order(file.orders(), group) for group in groups)


def spaces_groups(file: ImportFile) -> bool:
    def votes(file: ImportFile) -> list[bool]:
        source = file.source
        return [
            blank_lines(source, source.line_of(file.syntax.end(above.node)), +1) > 0
            for above, below in pairwise(file.peers(Item("")))
            if 0 < file.rank(above.first) != file.rank(below.first)
        ]

    return file.convention(votes, file.spaces_groups)


def _is_for_effect(file: ImportFile, item: Item) -> bool:
    return not (file.bound(item) or item.local_name or item.exported)


def _host(file: ImportFile, peers: Sequence[Statement], item: Item) -> Statement | None:
    hosts = [
        s for s in peers if file.same_module(s.first.module, item.module) and file.takes(s, item)
    ]
    return min(hosts, key=lambda statement: statement.typed != item.typed, default=None)


def _new_list_item(file: ImportFile, statement: Statement, item: Item) -> TextEdit:
    names = statement.names
    assert names
    present = [item for item, _ in statement.items][len(statement.items) - len(names.items) :]
    text = file.encoded(file.listed(item, statement))
    return names.inserted(sorted_position(file.name_orders(), present, item), text)


def _rewrapped(file: File, statement: Statement, edit: TextEdit) -> File:
    """Apply an edit, then wrap a list that outgrew its line, or join one that now fits."""
    after = file.edited([edit])
    now = next(s for s in after.statements if s.node.start_byte == statement.node.start_byte)
    return after.edited(_wrapping(file, statement, after, now))


def rewrapped(was: ImportFile, file: File) -> File:
    """Wrap or join the lists of a file whose imports were all changed in place."""
    pairs = zip(was.statements, file.statements, strict=True)
    return file.edited([edit for old, new in pairs for edit in _wrapping(was, old, file, new)])


def _wrapping(
    file: ImportFile, statement: Statement, after: ImportFile, now: Statement
) -> list[TextEdit]:
    if not now.names or now.names.comments or now.first.name == "" or not statement.names:
        return []
    was_long, is_long = (
        _flat_width(*version) > file.width for version in ((file, statement), (after, now))
    )
    was_wrapped = b"\n" in (statement.node.text or b"")
    if was_long == is_long or was_wrapped != was_long or trailing_comment(after.syntax, now.node):
        return []
    return [after.relisted(now, wrapped=is_long)]


def _flat_width(file: ImportFile, statement: Statement) -> int:
    start, end, text = file.relisted(statement, wrapped=False)
    rest = max(file.syntax.end(statement.node) - end, 0)
    return start - file.source.line_start(start) + len(text) + rest


def new_statement(file: ImportFile, peers: Sequence[Statement], item: Item) -> TextEdit:
    """Return the edit that puts a statement for `item` in its place among `peers`."""
    syntax, text = file.syntax, file.written(item)
    if not peers:
        return at_end(syntax, text, 1) if item.exported else at_top(syntax, text)
    ordered = [statement for statement in peers if not _is_for_effect(file, statement.first)]
    if _is_for_effect(file, item) or not ordered:
        return line_after(syntax, peers[-1].node, text)
    rank = file.rank(item)
    if group := [statement for statement in ordered if file.rank(statement.first) == rank]:
        at = sorted_position(file.orders(), [statement.first for statement in group], item)
        if at == 0:
            return line_before(syntax, group[0].node, text)
        return line_after(syntax, group[at - 1].node, text)
    earlier = [statement for statement in ordered if file.rank(statement.first) < rank]
    beside_future = 0 in (rank, file.rank((earlier or ordered)[-1].first))
    gap = int(beside_future or spaces_groups(file))
    if earlier:
        return line_after(syntax, earlier[-1].node, text, gap)
    return line_before(syntax, ordered[0].node, text, gap)


def _with_type_block(file: File, item: Item) -> File:
    assert isinstance(file, PythonImports)
    if block := file.type_block and file.type_block.child_by_field_name("consequence"):
        first = code_in(block)[0]
        return file.edited([line_before(file.syntax, first, file.written(item), 1)])
    typing = file.typing or (file.like.typing if isinstance(file.like, PythonImports) else None)
    if typing and not file.typing and file.bound(typing) in file.facts.names:
        typing = None
    guard = f"{file.bound(typing)}." if typing else ""
    file = add_import(file, typing or _TYPE_CHECKING)
    text = f"if {guard}TYPE_CHECKING:\n{decode(indent_unit(file.syntax))}{file.written(item)}"
    return file.edited([line_after(file.syntax, file.peers(ANNOTATIONS)[-1].node, text, 1)])
