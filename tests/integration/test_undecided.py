"""How each surface puts undecided uses to the user, and the one-line refactoring commands."""

import json
import os
import subprocess
from contextlib import suppress

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from empryo.agent.surfaces.cli.app import execute
from empryo.agent.surfaces.cli.checklist import chosen_numbers
from empryo.lsp_server.session.convert import file_of
from tests.agent.surfaces.cli.test_cli import EMPRYO
from tests.conftest import tree
from tests.lsp_server.conftest import start  # noqa: F401
from tests.support.scripted_model import ScriptedModel, edit

KITCHEN = {
    "pots.py": "class Pot:\n    def drain(self): ...\n\n\nclass Sink:\n    def drain(self): ...\n",
    "chores.py": "def cook(pot):\n    pot.drain()\n\n\ndef wash(sink):\n    sink.drain()\n",
}
RENAME = {"op": "rename", "target": "Pot.drain", "name": "empty"}
SETTLED = KITCHEN["chores.py"].replace("pot.drain", "pot.empty")


@pytest.fixture
def empryo(root, capsys):
    def empryo(*arguments, status=0):
        assert execute([*arguments, "--cwd", str(root), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return empryo


def test_a_script_is_refused_until_it_gives_uses(empryo, write):
    before = tree(root := write(KITCHEN))
    errors = empryo("rename", "Pot.drain", "empty", status=1)["new_errors"]
    assert [(error["code"], error["line"]) for error in errors] == [
        ("undecided-use", 2),
        ("undecided-use", 6),
    ]
    typo = empryo("rename", "Pot.drain", "empty", "--uses", "chores.py:3", status=2)
    assert "chores.py:3, which is not undecided" in typo["error"]["message"]
    assert tree(root) == before
    assert empryo("rename", "Pot.drain", "empty", "--uses", "chores.py:2")["verdict"] == "passed"
    assert (root / "chores.py").read_text() == SETTLED


def test_move_delete_and_unused_take_one_line(empryo, write):
    code = "def used(): ...\n\n\ndef spare(): ...\n"
    root = write({"a.py": code, "main.py": "from a import used\n\nused()\n", "pk/__init__.py": ""})
    assert [symbol["target"] for symbol in empryo("unused")["symbols"]] == ["a.py::spare"]
    assert empryo("delete", "used", status=2)["error"]["code"] == "in_use"
    assert empryo("delete", "spare")["files"] == ["a.py"]
    empryo("move", "used", "b.py")
    empryo("move", "b.py", "pk")
    assert (root / "main.py").read_text() == "from pk.b import used\n\nused()\n"


@pytest.mark.parametrize(
    ("answer", "numbers"),
    [("1, 3-4", [1, 3, 4]), ("all", [1, 2, 3, 4]), ("n", []), ("5", None), ("2-1", None)],
)
def test_an_answer_names_numbers(answer, numbers):
    assert chosen_numbers(answer, 4) == numbers


@pytest.mark.parametrize(
    ("answers", "status", "text"),
    [([b"7\n", b"1\n"], 0, SETTLED), ([b"\n"], 1, KITCHEN["chores.py"])],
)
def test_a_terminal_gets_a_checklist(answers, status, text, write):
    root, (screen, terminal), shown = write(KITCHEN), os.openpty(), b""
    command = [EMPRYO, "rename", "Pot.drain", "empty"]
    with subprocess.Popen(command, cwd=root, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):
            while data := os.read(screen, 4096):
                shown += data
                if shown.endswith(b"cancel: "):
                    os.write(screen, answers.pop(0))
    os.close(screen)
    assert b"sink.drain()" in shown
    assert (process.returncode, (root / "chores.py").read_text()) == (status, text)


async def test_an_editor_gets_buttons_and_a_checklist(write, start):  # noqa: F811
    write(KITCHEN)
    editor = await start()
    editor.open("pots.py")
    with pytest.raises(JsonRpcException, match="2 places to decide on"):
        await editor.rename("pots.py", "drain", "empty")
    question, answer = await editor.questions.get()
    assert [action.title for action in question.actions][1:] == ["Include all", "Include none"]
    answer.set_result(question.actions[0])
    checklist = file_of((await editor.until(lambda: editor.shown_documents)).pop().uri)
    assert editor.edits == []
    checklist.write_text(checklist.read_text().replace("[ ] 1.", "[x] 1."))
    await editor.told("Changed 2 files")
    assert editor.texts["chores.py"] == SETTLED


async def test_an_editor_can_leave_every_place(write, start):  # noqa: F811
    write(KITCHEN)
    editor = await start()
    assert (await editor.edit(RENAME))["new_errors"][0]["code"] == "undecided-use"
    _, answer = await editor.questions.get()
    answer.set_result(types.MessageActionItem("Include none"))
    await editor.told("Changed 1 file")
    assert list(editor.texts) == ["pots.py"]


def test_a_model_decides_and_nothing_waits_in_its_draft(empryo, write, monkeypatch):
    root = write(KITCHEN)
    with ScriptedModel() as model:
        model.use(monkeypatch)
        model.script += [edit(RENAME), edit({**RENAME, "uses": ["chores.py:2"]}), "Done."]
        empryo("run", "Rename it", "--passes", "none")
    assert " chores.py:6: sink.drain()" in json.dumps(model.requests[1]["messages"])
    assert (root / "chores.py").read_text() == SETTLED
