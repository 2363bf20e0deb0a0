"""Bridge mode, with the real ty, ruff and TypeScript."""

import asyncio
import json
import sys
from pathlib import Path

import psutil
import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.lsp_clients.conftest import FAKE
from tests.lsp_server.editor import applied
from tests.lsp_server.shop import ADD_TAX, PRICING, TAXED_PRICING

BRIDGE = {"bridge": True}
USER = """\
import os
from pricing import net


def total() -> int:
    mark  = "😀é"; price = net(1)
    return price + len(mark) + nowhere
"""


def shown(editor, path):
    items = editor.diagnostics.get(editor.uri(path), ())
    return {item.code: item for item in items if item.severity < types.DiagnosticSeverity.Hint}


def children(editor, name):
    family = psutil.Process(editor._server.pid).children(recursive=True)
    return [child for child in family if child.name() == name]


async def definition(editor, path, word):
    params = types.DefinitionParams(**editor.place(path, word))
    (place,) = await editor.text_document_definition_async(params)
    is_link = isinstance(place, types.LocationLink)
    uri = place.target_uri if is_link else place.uri
    return editor.path(uri), (place.target_selection_range if is_link else place.range).start


async def completions(editor, path, word):
    params = types.CompletionParams(**editor.place(path, word))
    return {e.label: e for e in (await editor.text_document_completion_async(params)).items}


async def merged_hover(editor, path, word):
    """Under load, one side's answer may go out without the other's."""
    async with asyncio.timeout(90):
        while "---" not in (text := await editor.hover(path, word)):
            pass
    return text


async def merged_actions(editor, path, word, diagnostics=()):
    async with asyncio.timeout(90):
        while True:
            actions = await editor.actions(path, word, diagnostics)
            names = [
                action.command.command if action.command else "" for action in actions.values()
            ]
            if {name in ("", "empryo.forward") for name in names} == {True, False}:
                return actions


def edited(editor, path, edit):
    if edit.changes:
        return applied(editor.texts[path], edit.changes[editor.uri(path)], editor.encoding)
    (step,) = (step for step in edit.document_changes if step.edits)
    assert step.text_document.version in (None, editor.versions[path])
    return applied(editor.texts[path], step.edits, editor.encoding)


async def test_ty_and_ruff_answer_together(write, start, installed):
    installed("ruff")
    write({"pricing.py": PRICING, "user.py": USER, "ruff.toml": 'lint.select = ["F"]\n'})
    editor = await start(options=BRIDGE, encoding="utf-32")
    editor.open("user.py")
    # Both servers report `nowhere`, and it is shown once.
    await editor.until(lambda: shown(editor, "user.py").keys() == {"F401", "unresolved-reference"})

    assert await definition(editor, "user.py", "net(1)") == ("pricing.py", types.Position(0, 4))
    assert "price" in await completions(editor, "user.py", "ce + len")
    hover = await merged_hover(editor, "user.py", "net(1)")
    assert hover.index("cents: int") < hover.index("---") < hover.index("blast radius")
    assert "😀é" in await editor.hover("user.py", "mark)")
    help_ = types.SignatureHelpParams(**editor.place("user.py", "1)"))
    assert "cents" in (await editor.text_document_signature_help_async(help_)).signatures[0].label

    document = types.TextDocumentIdentifier(editor.uri("user.py"))
    formatting = types.DocumentFormattingParams(document, types.FormattingOptions(4, True))
    edits = await editor.text_document_formatting_async(formatting)
    assert '    mark = "😀é"\n    price = net(1)\n' in applied(USER, edits, "utf-32")

    actions = await merged_actions(editor, "user.py", "os", [shown(editor, "user.py")["F401"]])
    assert any(
        action.command and action.command.command == "empryo.instruct"
        for action in actions.values()
    )
    fix = next(action for title, action in actions.items() if "Remove unused import" in title)
    assert edited(editor, "user.py", fix.edit) == USER.removeprefix("import os\n")
    assert editor.offered.code_action_provider.resolve_provider
    fix_all = await editor.code_action_resolve_async(actions["Ruff: Fix all auto-fixable problems"])
    assert edited(editor, "user.py", fix_all.edit) == USER.removeprefix("import os\n")

    local = await editor.rename("user.py", "price =", "cost")
    assert edited(editor, "user.py", local) == USER.replace("price ", "cost ")
    with pytest.raises(JsonRpcException, match=r"already|taken|refused"):
        await editor.rename("user.py", "total", "net")

    # The gate's verdict is its own, whatever the bridge's ty has been sent.
    assert (await editor.edit(ADD_TAX))["verdict"] == "failed"
    write({"pricing.py": TAXED_PRICING})
    await editor.until(
        lambda: any(
            e.source == "ty" and "tax" in e.message
            for e in editor.diagnostics[editor.uri("user.py")]
        )
    )

    for child in children(editor, "ty"):
        child.kill()
    await editor.until(lambda: any("starting it again" in e.message for e in editor.log_messages))
    assert await definition(editor, "user.py", "net(1)") == ("pricing.py", types.Position(0, 4))
    left = psutil.Process(editor._server.pid).children(recursive=True)
    await editor.shutdown_session()
    assert not psutil.wait_procs(left, 30)[1]


async def test_typescript_answers_through_a_link_in_another_encoding(write, start, tsc, tmp_path):
    user = 'import { f } from "./lib"\n\nconst mark = "😀é", n: string = f(1)\nhelpe\n'
    root = write(
        {
            "tsconfig.json": '{"compilerOptions": {"lib": ["es5"], "module": "preserve"}}',
            "lib.ts": "/* 😀 */ export function f(a: number) { return a }\n",
            "more.ts": "/** Helps. */\nexport function helper() {}\n",
            "user.ts": user,
        }
    )
    (link := tmp_path / "link").symlink_to(root)
    editor = await start(options=BRIDGE, encoding="utf-32", folder=link)
    editor.open("user.ts")
    wrong = await editor.until(lambda: shown(editor, "user.ts").get(2322))
    assert wrong.range.start == editor.at("user.ts", "n: string")
    assert await definition(editor, "user.ts", "f(1)") == ("lib.ts", types.Position(0, 24))
    assert "a: number" in await merged_hover(editor, "user.ts", "f(1)")

    item = (await completions(editor, "user.ts", "e\n"))["helper"]
    resolved = await editor.completion_item_resolve_async(item)
    assert "./more" in applied(user, resolved.additional_text_edits, "utf-32")

    editor.type("user.ts", user.replace("n: string", "n: number"))
    await editor.until(lambda: 2322 not in shown(editor, "user.ts"))


async def test_commands_cancels_and_a_server_that_keeps_dying(write, start, isolated, tmp_path):
    fake = [sys.executable, str(Path(FAKE[1]).with_name("fake_downstream.py")), str(tmp_path)]
    settings = (
        f'[servers.fake]\ncommand = {json.dumps(fake)}\n[languages.python]\nservers = ["fake"]\n'
    )
    (isolated / "config.toml").write_text(settings)
    write({"pricing.py": "'😀'; old = 1\n"})
    editor = await start(options=BRIDGE, encoding="utf-8")
    editor.open("pricing.py")
    pushed = await editor.until(lambda: shown(editor, "pricing.py").get("pushed"))
    assert pushed.range.start == editor.at("pricing.py", "old")

    assert await editor.pick((await merged_actions(editor, "pricing.py", "old"))["Renew"]) is True
    assert editor.texts["pricing.py"] == "'😀'; new = 1\n"

    place = types.DefinitionParams(**editor.place("pricing.py", "new"))
    asking = editor.protocol.send_request_async("textDocument/definition", place, msg_id="hangs")
    hanging = asyncio.create_task(asking)
    await editor.until(lambda: any("hanging" in entry.message for entry in editor.log_messages))
    editor.cancel_request(types.CancelParams("hangs"))
    with pytest.raises(JsonRpcException, match="canceled"):
        await hanging
    await editor.until(
        lambda: any("was cancelled" in entry.message for entry in editor.log_messages)
    )

    (tmp_path / "die").touch()
    with pytest.raises(JsonRpcException, match="out of cheese"):
        await editor.text_document_definition_async(place)
    assert "Save a file to start it again" in await editor.message()
    assert not shown(editor, "pricing.py")
    assert "blast radius" in await editor.hover("pricing.py", "new")
    (tmp_path / "die").unlink()
    editor.text_document_did_save(types.DidSaveTextDocumentParams(place.text_document))
    await editor.until(lambda: shown(editor, "pricing.py"))
