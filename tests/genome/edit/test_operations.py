"""The cases in `edits/`, whose format `edit_cases` describes, and what they cannot express."""

import pytest

from empryo.genome.base.errors import BadInput
from empryo.genome.edit.ops.batch import apply_batch
from empryo.genome.files.project import Project
from empryo.genome.gate.gate import check_changes
from empryo.genome.index.update import with_overlays
from empryo.genome.index.workers import Workers
from empryo.genome.query.targets import locate, show
from empryo.lsp_clients.checkers.pool import CheckerPool
from tests.genome.cases import SAVED, NoCheckers, genome_in_memory, genome_of
from tests.genome.edit_cases import CASES


async def staged(root, *ops):
    changes = await apply_batch(genome_of(root), {"ops": list(ops)}, NoCheckers(), 10)
    return dict(changes.overlays)


async def check(case, genome, way, checkers):
    batch = {"ops": case.ops}
    if case.error:
        with pytest.raises(BadInput) as refusal:
            await apply_batch(genome, batch, checkers, 60)
        assert refusal.value.code == case.error, refusal.value.message
        assert case.message in refusal.value.message
        return
    changes = await apply_batch(genome, batch, checkers, 60)
    assert [use.place for use in changes.undecided] == case.undecided
    if case.undecided:
        return
    expected = {
        path: None
        if text is None
        else SAVED[way if case.is_resaved(path, way) else "clean"](text.encode())
        for path, text in case.after.items()
    }
    assert readable(changes.overlays) == readable(expected)


def readable(files):
    return {path: data and data.decode().split("\n") for path, data in files.items()}


@pytest.mark.parametrize("case", CASES, ids=str)
async def test_case(case, write, request):
    files = {path: text.encode() for path, text in case.files.items()}
    root = write(files)
    if case.needs_servers:
        if any(path.endswith((".ts", ".tsx", ".js")) for path in files):
            request.getfixturevalue("tsc")
        if "ruff.toml" in files:
            request.getfixturevalue("installed")("ruff")
        pool = CheckerPool(Project(root), commands={}, choices={})
        try:
            await check(case, genome_of(root), "clean", pool)
        finally:
            await pool.close()
        return
    genome = genome_in_memory(root, files)
    await check(case, genome, "clean", NoCheckers())
    if case.is_copy:
        return
    for name, save in SAVED.items():
        if name != "clean":
            print("Saved with", name)
            saved = {path: save(data) for path, data in files.items()}
            await check(case, with_overlays(genome, saved), name, NoCheckers())
    await check_that_shown_code_changes_nothing(genome)


async def check_that_shown_code_changes_nothing(genome):
    symbols = [symbol for path in genome.files for symbol in genome.symbols(path)]
    assert [locate(genome, symbol.target) for symbol in symbols] == symbols
    ops = [
        {"op": "replace", "target": symbol.target, "code": shown.code, "expect": shown.digest}
        for symbol in symbols
        for shown in [show(genome, symbol)]
    ]
    assert not (ops and await apply_batch(genome, {"ops": ops}, NoCheckers(), 10))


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
            **dict.fromkeys(("CHANGELOG.md", "a.css", "de.po", "uv.lock", "a.js"), "/* brew */\n"),
        }
    )
    batch = {"ops": [{"op": "rename", "target": "Pot.brew", "name": "steep"}]}
    changes = await apply_batch(genome_of(root), batch, NoCheckers(), 10)
    assert list(changes.files) == ["a.py", "b.py"]
    outcome = await check_changes(genome_of(root), changes, NoCheckers(), 10)
    assert not outcome.new_warnings
    assert [(each.path, each.line, each.kind) for each in outcome.mentions] == [
        ("a.py", 2, "text"),
        ("notes.md", 1, "text"),
    ]


async def test_a_batch_finds_its_targets_without_linking_the_graph_again(write, monkeypatch):
    root = write({"a.py": "def f(): ...\n", "b.py": "from a import f\n"})
    genome, linked = genome_of(root), []
    monkeypatch.setattr(Workers, "link", lambda self, genome, paths: linked.extend(paths))
    ops = [
        {"op": "insert_before", "target": "f", "code": "def g(): ..."},
        {"op": "add_parameter", "target": "g", "code": "a"},
        {"op": "set_return_type", "target": "a.py:4", "code": "int"},
    ]
    changes = await apply_batch(genome, {"ops": ops}, NoCheckers(), 10)
    assert changes.overlays == {"a.py": b"def g(a): ...\n\n\ndef f() -> int: ...\n"}
    assert linked == []


@pytest.mark.parametrize(("old", "lines"), [("loads", [3]), ("brew", [])])
async def test_rename_asks_about_a_method_that_libraries_call_by_name(write, old, lines):
    code = f"import signer\nclass Codec:\n    def {old}(self): ...\n\n\nsigner.use(Codec())\n"
    genome = genome_of(write({"a.py": code}))
    batch = {"ops": [{"op": "rename", "target": f"Codec.{old}", "name": "parse"}]}
    changes = await apply_batch(genome, batch, NoCheckers(), 10)
    assert [each.line for each in changes.undecided] == lines
