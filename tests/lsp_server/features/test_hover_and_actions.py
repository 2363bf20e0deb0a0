import subprocess

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from empryo.lsp_server.session.convert import file_of
from tests.conftest import tree
from tests.lsp_server.shop import CART, PRICING


async def test_hover_gives_the_blast_radius_of_a_definition_or_a_use(shop, start):
    git = ["git", "-C", shop, "-c", "user.name=T", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)  # noqa: ASYNC221
    for round_ in range(3):
        (shop / "pricing.py").write_text(f"{PRICING}# {round_}\n")
        (shop / "`[x](y)`.md").write_text(str(round_))
        for command in (["add", "."], ["commit", "-qm", "Change"]):
            subprocess.run([*git, *command], check=True)  # noqa: ASYNC221
    editor = await start()
    editor.open("pricing.py")
    editor.open("cart.py")
    text = await editor.hover("pricing.py", "net")
    assert "blast radius: low" in text
    assert "Direct users (1):\n- `cart.py::total`" in text
    assert "Tests that reach it (1):\n- `test_cart.py::test_total`" in text
    assert "- `` `[x](y)`.md `` (3 commits)" in text
    assert await editor.hover("cart.py", "net(100)") == text
    assert await editor.hover("cart.py", "return") is None

    editor.type("cart.py", CART.replace("net(100)", "1").replace("from pricing import net", ""))
    assert "blast radius: none" in await editor.hover("pricing.py", "net")


async def test_a_change_with_a_range_counts_lines_as_lsp_does(editor):
    editor.type("pricing.py", "# \f\u2028\n" + PRICING)
    name = types.Range(types.Position(1, 4), types.Position(1, 7))
    editor.text_document_did_change(
        types.DidChangeTextDocumentParams(
            types.VersionedTextDocumentIdentifier(2, editor.uri("pricing.py")),
            [types.TextDocumentContentChangePartial(name, "gross")],
        )
    )
    assert (await editor.hover("pricing.py", "net")).startswith("`gross`")


async def test_actions_fit_the_cursor_and_honour_only(editor, shop):
    before = tree(shop)
    editor.type("pricing.py", f"{PRICING}\n\n# Make it round.\ndef oldHelper():\n    return 1\n")
    here = editor.at("pricing.py", "oldHelper")
    problem = types.Diagnostic(types.Range(here, here), "Missing return type")
    actions = await editor.actions("pricing.py", "oldHelper", [problem])
    assert {title: action.kind for title, action in actions.items()} == {
        "Fix with agent: Missing return type": "quickfix",
        "Move oldHelper to another file…": "refactor.move",
        "Change the signature of oldHelper…": "refactor.rewrite",
        "Tell the agent what to do…": "refactor.rewrite",
        "Remove oldHelper, which nothing in the project uses": "quickfix",
        "Rename oldHelper to old_helper": "refactor.rewrite",
        "Document oldHelper with agent": "refactor.rewrite",
        "Add types to oldHelper with agent": "refactor.rewrite",
        "Simplify oldHelper with agent": "refactor.rewrite",
        "Show the blast radius of oldHelper": "source.blastRadius",
    }
    assert "Do as the comment says, with agent: Make it round." in await editor.actions(
        "pricing.py", "# Make", only=["refactor"]
    )
    assert await editor.actions("pricing.py", "net", only=["quickfix", "refactor.re"]) == {}

    [show] = (await editor.actions("pricing.py", "net", only=["source"])).values()
    await editor.pick(show)
    assert "`cart.py:5` call in `total`" in file_of(editor.shown_documents[0].uri).read_text()

    await editor.pick(actions["Rename oldHelper to old_helper"])
    assert "def old_helper():" in editor.texts["pricing.py"]
    [remove] = (await editor.actions("pricing.py", "old_helper", only=["quickfix"])).values()
    unused = editor.texts["pricing.py"]
    editor.type("pricing.py", unused.replace("return 1", "return 2"))
    with pytest.raises(JsonRpcException, match="changed"):
        await editor.pick(remove)
    editor.type("pricing.py", unused)
    await editor.pick(remove)
    assert editor.texts["pricing.py"] == PRICING
    assert tree(shop) == before
