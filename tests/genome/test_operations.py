"""Each case in `edits/` holds files, an `ops` section, and files after (`> path`) or an `error`.

Every case also runs on its files as people really save them.
"""

import json
import re

import pytest

from empryo.genome.address import locate, show
from empryo.genome.edit.batch import stage
from empryo.genome.edit.gate import judge
from empryo.genome.errors import BadInput
from tests.genome.cases import SAVED, NoCheckers, genome_of, load


async def staged(root, *ops):
    changes = await stage(genome_of(root), {"ops": list(ops)}, NoCheckers(), 10)
    return dict(changes.overlays)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("case", load("edits"))
async def test_case(case, saved, write):
    texts = {name: SAVED[saved](text.encode()) for name, text in case.items()}
    root = write({name: data for name, data in texts.items() if re.match(r"[^>]*\.", name)})
    ops = [json.loads(line) for line in case["ops"].splitlines()]
    if "error" in case:
        with pytest.raises(BadInput) as refusal:
            await staged(root, *ops)
        assert refusal.value.code == case["error"].strip()
    else:
        after = {name[2:]: data for name, data in texts.items() if name.startswith("> ")}
        assert await staged(root, *ops) == after


@pytest.mark.parametrize("case", load("edits"))
async def test_giving_shown_code_back_changes_nothing(case, write):
    root = write({name: text.encode() for name, text in case.items() if re.match(r"[^>]*\.", name)})
    genome = genome_of(root)
    symbols = [symbol for path in genome.files for symbol in genome.symbols(path)]
    assert [locate(genome, symbol.target) for symbol in symbols] == symbols
    for symbol in symbols:
        shown = show(genome, symbol)
        op = {"op": "replace", "target": symbol.target, "code": shown.code, "expect": shown.digest}
        assert not await stage(genome, {"ops": [op]}, NoCheckers(), 10)


async def test_bytes_that_are_not_utf8_stay_and_are_never_mixed_with_new_ones(write):
    root = write(
        {"a.py": b"# coding: latin-1\nTOWN = 'Malm\xf6'\n\n\ndef rank():\n    return 'K\xf6ln'\n"}
    )
    code = show(genome_of(root), locate(genome_of(root), "rank")).code.replace("return", "yield")
    assert await staged(root, {"op": "replace", "target": "rank", "code": code}) == {
        "a.py": (root / "a.py").read_bytes().replace(b"return", b"yield")
    }
    with pytest.raises(BadInput, match="not UTF-8"):
        await staged(root, {"op": "set_body", "target": "rank", "code": "return 'Malmö'"})


async def test_expect_refuses_a_symbol_that_changed_since_it_was_shown(write):
    root = write({"a.py": "def f():\n    return 1\n"})
    digest = show(genome_of(root), locate(genome_of(root), "f")).digest
    op = {"op": "set_body", "target": "f", "code": "return 3", "expect": digest}
    assert await staged(root, op, op) == {"a.py": b"def f():\n    return 3\n"}
    write({"a.py": "def f():\n    return 2\n"})
    with pytest.raises(BadInput, match="has changed since"):
        await staged(root, op)


async def test_write_file_keeps_line_endings_and_the_byte_order_mark(write):
    root = write({"a.py": b"\xef\xbb\xbfx = 1\r\n"})
    op = {"op": "write_file", "path": "a.py", "content": "x = 2\ny = 3\n"}
    assert await staged(root, op) == {"a.py": b"\xef\xbb\xbfx = 2\r\ny = 3\r\n"}
    assert await staged(root, {"op": "delete_file", "path": "a.py"}, op) == {
        "a.py": b"x = 2\ny = 3\n"
    }


async def test_links_are_followed_but_never_out_of_the_project(write, tmp_path):
    root = write({"real.py": "x = 1\n"})
    (root / "link.py").symlink_to("real.py")
    (root / "out").symlink_to(tmp_path)
    op = {"op": "replace", "target": "link.py::x", "code": "x = 2"}
    assert await staged(root, op) == {"real.py": b"x = 2\n"}
    for path in (
        "out/a.py",
        "../a.py",
        str(tmp_path / "a.py"),
        ".git/config",
        "a\0.py",
        ".",
        "real.py/a",
    ):
        with pytest.raises(BadInput):
            await staged(root, {"op": "write_file", "path": path, "content": ""})
    with pytest.raises(BadInput, match="is a link"):
        await staged(root, {"op": "delete_file", "path": "link.py"})


async def test_rename_lists_what_it_leaves(write):
    root = write(
        {
            "a.py": "class Pot:\n    def brew(self): ...  # brew it\n",
            "b.py": "def serve(thing, brew):\n    thing.brew(brew)\n",
            "notes.md": "Call brew, not brewery.\nbrewery\n",
        }
    )
    batch = {"ops": [{"op": "rename", "target": "Pot.brew", "name": "steep"}]}
    changes = await stage(genome_of(root), batch, NoCheckers(), 10)
    assert list(changes.files) == ["a.py"]
    outcome = await judge(genome_of(root), changes, NoCheckers(), 10)
    assert [(each.path, each.line) for each in outcome.new_warnings] == [("b.py", 2)]
    assert [(each.path, each.line, each.kind) for each in outcome.mentions] == [
        ("b.py", 2, "doubtful"),
        ("a.py", 2, "text"),
        ("notes.md", 1, "text"),
    ]
