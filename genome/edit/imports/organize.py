"""Merge, sort and group a file's imports. None moves past an import with a side effect."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from empryo.genome.edit.imports.edit import (
    File,
    add_to_statement,
    is_same,
    kept_order,
    remove_entry,
    spaces_groups,
)
from empryo.genome.edit.imports.model import Entry, ImportFile, Item, Statement
from empryo.genome.edit.text.statement_list import (
    comments_of,
    has_own_lines,
    line_after,
    trailing_comment,
)
from empryo.genome.syntax.nodes import TextEdit, code_in

_SKIPPED = re.compile(rb"isort: ?skip")


def organize(file: File, like: ImportFile | None = None) -> File:
    """Organize a file, in the order that it already keeps, or else in that of `like`."""
    while step := next(_merges(file), None):
        file = step
    file = file.edited(_sorted_names(file))
    return file.edited([_sorted_run(file, run, like) for run in _runs(file)])


def keep_organized(was: ImportFile, now: File) -> File:
    """Organize `now` if `was` was organized. Two imports can be in order by chance."""
    is_tidy = now.source.data != was.source.data and (len(was.statements) > 2 or was.has_sorter)
    return organize(now, was) if is_tidy and organize(was).source.data == was.source.data else now


def keep_names_sorted(was: ImportFile, now: File) -> File:
    """Sort the names of each statement that had them in order before one of them was renamed."""
    edits = []
    for old, new in zip(was.statements, now.statements, strict=False):
        before, after = ([item for item, _ in each.items] for each in (old, new))
        is_listed = new.names and len(new.names.items) == len(after) == len(before)
        if new.names and is_listed and before != after and (len(after) > 2 or was.has_sorter):
            for key in [key for key in was.name_orders() if kept_order([key], before)][:1]:
                keys = [key(item) for item in after]
                edits.append(new.names.arranged(sorted(range(len(keys)), key=keys.__getitem__)))
    return now.edited(edits)


def _runs(file: ImportFile) -> Iterator[list[Statement]]:
    """Yield each run of adjacent statements whose order does not matter."""
    run: list[Statement] = []
    for statement in filter(lambda statement: _can_move(file, statement), file.statements):
        siblings = code_in(statement.node.parent or statement.node)
        follows = run and run[-1].node == [None, *siblings][siblings.index(statement.node)]
        if run and not (follows and _commutes(file, run[-1], statement)):
            yield run
            run = []
        run.append(statement)
    if run:
        yield run


def _can_move(file: ImportFile, statement: Statement) -> bool:
    first = statement.first
    # Of two imports of one name, the later wins.
    is_ordered = (not first.exported and not file.bound(first)) or any(
        item.local_name and not is_same(file, item, entry.item)
        for item, _ in statement.items
        for entry in file.binding(file.bound(item))
    )
    is_skipped = _SKIPPED.search(trailing_comment(file.syntax, statement.node) or b"")
    is_plain = statement.is_top and bool(first.module) and not (is_ordered or is_skipped)
    return is_plain and has_own_lines(file.syntax, statement.node)


def _commutes(file: ImportFile, last: Statement, statement: Statement) -> bool:
    """Return whether two statements can trade places. A detached comment starts a section."""
    between = file.source.data[file.source.line_end(last.node.end_byte) : _start(file, statement)]
    return not between.strip() and last.first.exported == statement.first.exported


def _start(file: ImportFile, statement: Statement) -> int:
    first = [statement.node, *comments_of(file.syntax, statement.node)][-1]
    return file.source.line_start(first.start_byte)


def _merges(file: File) -> Iterator[File]:
    """Yield the file after one step: a duplicate removed, a name merged, or `import a, b` split."""
    syntax = file.syntax
    for run in _runs(file):
        for at, statement in enumerate(run):
            comments = (
                trailing_comment(syntax, statement.node),
                *comments_of(syntax, statement.node),
            )
            is_commented = any(comments) or (statement.names and statement.names.comments)
            for number, (item, node) in enumerate(() if is_commented else statement.items):
                entry = Entry(item, node, statement)
                earlier = [item for statement in run[:at] for item, _ in statement.items]
                earlier += [item for item, _ in statement.items[:number]]
                if any(is_same(file, seen, item) and seen.typed <= item.typed for seen in earlier):
                    yield remove_entry(file, entry)
                if number and statement.specifier is None:
                    split = file.edited([line_after(syntax, statement.node, file.written(item))])
                    yield remove_entry(split, split.entries[file.entries.index(entry)])
                for host in run[:at]:
                    same = file.same_module(host.first.module, item.module)
                    if same and host.typed == statement.typed and file.takes(host, item):
                        rest = remove_entry(file, entry)
                        yield add_to_statement(
                            rest, rest.statements[file.statements.index(host)], item
                        )


def _order(
    orders: Sequence[Callable[[Item], Any]], groups: Sequence[Sequence[Item]]
) -> Callable[[Item], Any]:
    """Return the first of `orders` that all groups already keep, or else the usual one."""
    kept = (key for key in orders if all(kept_order([key], group) for group in groups))
    return next(kept, orders[0])


def _sorted_names(file: ImportFile) -> Iterator[TextEdit]:
    lists = [
        (statement.names, [item for item, _ in statement.items][-len(statement.names.items) :])
        for statement in file.statements
        if statement.names and statement.names.items and statement.specifier
        if _can_move(file, statement)
    ]
    key = _order(file.name_orders(), [items for _, items in lists])
    for names, items in lists:
        keys = [key(item) for item in items]
        yield names.arranged(sorted(range(len(keys)), key=keys.__getitem__))


def _groups(file: ImportFile, run: list[Statement]) -> list[list[Item]]:
    ranks = {statement: file.rank(statement.first) for statement in run}
    return [[s.first for s in run if ranks[s] == rank] for rank in set(ranks.values())]


def _sorted_run(file: ImportFile, run: list[Statement], like: ImportFile | None) -> TextEdit:
    source, ranks = file.source, {statement: file.rank(statement.first) for statement in run}
    shown = [group for old in _runs(like) for group in _groups(like, old)] if like else []
    key = _order(file.orders(), shown or _groups(file, run))
    spans = {
        stmt: (_start(file, stmt), source.line_end(file.syntax.code_end(stmt.node))) for stmt in run
    }
    has_gaps = any(
        source.line_of(spans[b][0]) - source.line_of(spans[a][1]) > 1 for a, b in pairwise(run)
    )
    is_spaced = file.spaces_groups or has_gaps or spaces_groups(file)
    ordered = sorted(run, key=lambda statement: (ranks[statement], key(statement.first)))
    text = source.data[slice(*spans[ordered[0]])]
    for earlier, statement in pairwise(ordered):
        gap = is_spaced and ranks[earlier] != ranks[statement]
        text += source.newline * (1 + gap) + source.data[slice(*spans[statement])]
    return spans[run[0]][0], spans[run[-1]][1], text
