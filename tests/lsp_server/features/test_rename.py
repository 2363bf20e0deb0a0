import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.conftest import tree
from tests.lsp_server.shop import CART, PRICING


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_rename_keeps_every_other_character(write, start, tmp_path, encoding):
    files = {
        "pricing.py": "\f\n# \u2028\n" + PRICING + 'label = "🙂é", net(1)',
        "crlf #1 é%20.py": "\ufefffrom pricing import net\r\n\r\nx = '🙂', net(2)\r\n",
        "shown_with_lf.py": "from pricing import net\r\n\r\nnet(3)\r\n",
        "shown_decoded.py": "from pricing import net\n\nx = 'é', net(4)\n",
    }
    root = write({path: text.encode() for path, text in files.items()})
    write({"shown_decoded.py": files["shown_decoded.py"].encode("latin-1")})
    before = tree(root)
    (link := tmp_path / "link").symlink_to(root)
    editor = await start(encoding=encoding, folder=link)
    files["shown_with_lf.py"] = files["shown_with_lf.py"].replace("\r", "")
    for path in ("pricing.py", "shown_with_lf.py", "shown_decoded.py"):
        editor.open(path, files[path])

    assert editor.apply(await editor.rename("pricing.py", "net(1)", "größe"))
    assert editor.texts == {
        path: text.replace("net", "größe").removeprefix("\ufeff") for path, text in files.items()
    }
    assert tree(root) == before


async def test_prepare_refusal_and_mentions(editor):
    editor.open("cart.py", CART + "\n\nfrom pricing import net as alias\n\nalias(1)  # see net\n")

    async def prepare(path, word):
        params = types.PrepareRenameParams(**editor.place(path, word))
        return await editor.text_document_prepare_rename_async(params)

    prepared = await prepare("cart.py", "net(100)")
    assert (prepared.placeholder, repr(prepared.range)) == ("net", "4:11-4:14")
    assert (await prepare("cart.py", "alias(1)")).placeholder == "alias"
    assert await prepare("cart.py", "return") is None
    with pytest.raises(JsonRpcException, match="Put the cursor on one"):
        await editor.rename("cart.py", "return", "x")
    with pytest.raises(JsonRpcException, match=r"^The name total is already taken"):
        await editor.rename("cart.py", "net(100)", "total")

    edit = await editor.rename("pricing.py", "net", "gross")
    guards = [(step.text_document.version, list(step.edits)) for step in edit.document_changes[:2]]
    assert guards == [(0, []), (0, [])]
    assert "cart.py:10: still mentions net" in await editor.message()


async def test_a_local_is_renamed(write, start):
    write({"a.py": "def f():\n    '🙂'; n = 1\n    return n\n"})
    editor = await start()
    editor.open("a.py")
    assert editor.apply(await editor.rename("a.py", "n = 1", "count"))
    assert editor.texts["a.py"] == "def f():\n    '🙂'; count = 1\n    return count\n"


async def test_a_rename_of_what_a_library_calls_waits_for_a_decision(write, start):
    write(
        {
            "box.py": "class Box:\n    def write(self, text: str, /) -> int:\n        return 1\n",
            "use.py": "import json\n\nfrom box import Box\n\njson.dump(1, Box())\n",
        }
    )
    editor = await start()
    editor.open("box.py")
    with pytest.raises(JsonRpcException, match="1 place to decide on"):
        await editor.rename("box.py", "write", "store")


async def test_a_use_on_an_untyped_value_is_renamed(write, start):
    box = "class Box:\n    def girth(self) -> int:\n        return 1\n"
    write({"box.py": box, "use.py": "def measure(thing):\n    return thing.girth()\n"})
    editor = await start()
    editor.open("box.py")
    assert editor.apply(await editor.rename("box.py", "girth", "width"))
    assert "thing.width()" in editor.texts["use.py"]


async def test_imports_are_updated_for_a_renamed_file_if_the_gate_accepts(write, start):
    files = {"shop/pricing.py": PRICING, "shop/cart.py": CART.replace("pricing", ".pricing")}
    root = write({**files, "shop/__init__.py": "", "main.py": "from shop.cart import total\n"})
    write({"notes.md": ""})
    editor = await start()

    async def will_rename(old, new):
        rename = types.FileRename(editor.uri(old), editor.uri(new))
        return await editor.workspace_will_rename_files_async(types.RenameFilesParams([rename]))

    assert await will_rename("notes.md", "read.md") is None
    assert await will_rename("shop/pricing.py", "shop/cart.py") is None
    assert "No import was updated for this rename" in await editor.message()
    write({".empryo.toml": "[gate]\ntimeout = 0.0001\n"})
    assert await will_rename("shop/cart.py", "basket.py") is None
    assert "refused" in await editor.message()
    (root / ".empryo.toml").unlink()
    before = tree(root)
    assert editor.apply(await will_rename("shop/cart.py", "basket.py"))
    assert editor.texts == {
        "main.py": "from basket import total\n",
        "shop/cart.py": CART.replace("pricing", "shop.pricing"),
    }
    assert tree(root) == before

    editor.move("shop/cart.py", "basket.py")
    await editor.command("empryo.undo")
    assert (tree(root), editor.texts["shop/cart.py"]) == (before, files["shop/cart.py"])

    editor.messages.clear()
    write({"shop/run.sh": "echo\n"})
    assert await will_rename("shop/run.sh", "run.sh") is None
    assert await will_rename("shop", "store") is None
    assert "No import was updated for this rename" in await editor.message()
