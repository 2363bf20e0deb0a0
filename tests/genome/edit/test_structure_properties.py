"""What holds for any symbol, tried on seeded samples from every language's cases."""

import random
from contextlib import suppress

import pytest

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode, encode
from empryo.genome.edit.definitions.definition_editor import DefinitionEditor
from empryo.genome.edit.ops.batch import apply_batch
from empryo.genome.edit.rename.mentions import find_mentions
from empryo.genome.edit.text.indentation import shifted
from empryo.genome.index.update import with_overlays
from empryo.genome.languages import SOURCE, language_of
from empryo.genome.query.targets import show
from tests.genome.cases import SAVED, NoCheckers, genome_in_memory
from tests.genome.edit_cases import CASES

SEVEN = {"replace", "set_body", "insert_before", "insert_after", "remove", "rename", "replace_text"}


@pytest.fixture(params=SOURCE)
def project(request, write):
    """A language's files after all seven operations, saved in one of the usual ways."""
    language, chance = request.param, random.Random(request.node.name)
    case = next(
        case for case in CASES if {op for op, name in case.proves() if name == language} >= SEVEN
    )
    save = SAVED[chance.choice(list(SAVED))]
    files = {path: save(text.encode()) for path, text in (case.files | case.after).items()}
    genome = genome_in_memory(write(files), files)
    paths = [path for path in genome.files if language_of(path).name == language]
    symbols = [symbol for path in paths for symbol in genome.outline(path)]
    return genome, chance.sample(symbols, len(symbols))


async def changes_of(genome, *ops):
    return await apply_batch(genome, {"ops": list(ops)}, NoCheckers(), 10)


def place_of(genome, symbol):
    return DefinitionEditor.of(symbol, genome.snapshot.source(symbol.path))


async def test_shown_code_comes_back_exactly_from_any_margin(project):
    genome, symbols = project
    tried = 0
    for symbol in symbols:
        place, code = place_of(genome, symbol), encode(show(genome, symbol).code)
        if code.startswith(place.indent) and not place.sharers:
            language, frame = place.syntax.language, place.frame
            for margin in (b"", place.indent + b"        "):
                moved = decode(shifted(code, language, frame, place.indent, margin))
                op = {"op": "replace", "target": symbol.target, "code": f"\n{moved}\n"}
                assert not (await changes_of(genome, op)).diff()
                tried += 1
    assert tried >= 6


@pytest.mark.parametrize("op", ["insert_before", "insert_after"])
async def test_an_insertion_and_its_removal_restore_the_file(project, op):
    genome, symbols = project
    functions = [each for each in symbols if each.kind in ("function", "method")]
    symbol = next(each for each in functions if each.name.isascii() and each.name[0].isalpha())
    code = show(genome, symbol).code.replace(symbol.name, f"{symbol.name}2")
    inserted = await changes_of(genome, {"op": op, "target": symbol.target, "code": code})
    before, after = (change := inserted.files[symbol.path]).before, change.after
    assert is_one_edit(before, after, symbol.end if op == "insert_after" else symbol.start, 0)
    removal = {"op": "remove", "target": f"{symbol.path}::{symbol.qualified}2"}
    removed = await changes_of(with_overlays(genome, inserted.overlays), removal)
    assert removed.overlays == {symbol.path: before}


async def test_a_rename_and_the_way_back_restore_every_file(project):
    genome, symbols = project
    tried = 0
    for symbol in [each for each in symbols if each.kind != "constructor" and each.name[0] != "~"][
        :5
    ]:
        name = f"{symbol.name.rstrip('!')}2"
        there = await changes_of(genome, {"op": "rename", "target": symbol.target, "name": name})
        for change in there.files.values():
            if change.before and change.after:
                assert change.after.replace(encode(name), encode(symbol.name)) == change.before
        path = next(iter(there.moved), symbol.path)
        target = f"{path}::{symbol.address[::-1].replace(symbol.name[::-1], name[::-1], 1)[::-1]}"
        back = {"op": "rename", "target": target, "name": symbol.name}
        assert there
        assert not there.then(await changes_of(with_overlays(genome, there.overlays), back))
        tried += 1
    assert tried


async def test_bytes_outside_the_edit_never_change(project):
    genome, symbols = project
    tried = 0
    for symbol in symbols:
        for op in ({"op": "remove"}, {"op": "set_body", "code": ""}):
            with suppress(BadInput):
                changes = await changes_of(genome, {**op, "target": symbol.target})
                for path, change in changes.files.items():
                    assert path == symbol.path
                    assert is_one_edit(
                        change.before, change.after, symbol.start, symbol.end - symbol.start
                    )
                    tried += 1
    assert tried >= 3


def is_one_edit(before, after, start, length):
    """All that differs lies in this span, but for the space and the separator beside it."""
    head = before[:start].rstrip(b" \t\r\n,;|").removesuffix(b"and")
    tail = before[start + length :].partition(b"\n")[2].lstrip(b" \t\r\n,|").removeprefix(b"and")
    return after.startswith(head) and after.endswith(tail)


async def test_a_file_that_is_not_utf8_keeps_its_bytes_in_any_language(write):
    data = b"# coding: iso-8859-1\nCITY = 'K\xf6ln'\n\ndef floor\n  1\nend\n"
    genome = genome_in_memory(write({"a.rb": data}), ["a.rb"])
    changes = await changes_of(genome, {"op": "set_body", "target": "floor", "code": "7"})
    assert changes.overlays == {"a.rb": data.replace(b"  1", b"  7")}


async def test_a_java_file_follows_the_class_that_it_is_named_after(write):
    files = {"Till.java": b"public class Till {}\r\n", "Shop.java": b"class Shop {}\n"}
    genome = genome_in_memory(write(files), files)
    changes = await changes_of(genome, {"op": "rename", "target": "Till", "name": "Desk"})
    assert changes.overlays == {"Desk.java": b"public class Desk {}\r\n", "Till.java": None}
    assert changes.moved == {"Desk.java": "Till.java"}


async def test_what_a_rename_cannot_account_for_is_undecided(write):
    code = b"""#define TWICE(p) ((p)->size * 2)
struct box { int size; };
struct jar { int size; };
int f(struct jar *j, int size) { return j->size + size; } /* size */
"""
    genome = genome_in_memory(write({"a.c": code}), ["a.c"])
    changes = await changes_of(genome, {"op": "rename", "target": "box.size", "name": "width"})
    assert [use.place for use in changes.undecided] == ["a.c:1"]
    mentions = find_mentions(with_overlays(genome, changes.overlays), changes.renames[0])
    assert [(each.line, each.kind) for each in mentions] == [(4, "text")]
