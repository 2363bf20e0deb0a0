"""mypy, Pyright and ty, each on the files and with the options that the project gives it."""

import logging

import pytest

from empryo.genome.files.project import Project
from empryo.lsp_clients.checkers.pool import CheckerPool
from tests.integration.gate import test_sources
from tests.integration.gate.kits import PYTHON, file, gone, text
from tests.integration.gate.test_sources import HARMLESS, WIDEN, checked, found

project, with_mypy = test_sources.project, test_sources.with_mypy
LIB = {"lib.py": PYTHON.files["lib.py"]}


@pytest.fixture
def starts(caplog):
    """Returns how often mypy was started since the last call."""
    caplog.set_level(logging.INFO, "empryo")

    def starts():
        count = sum(message.startswith("Starting mypy") for message in caplog.messages)
        caplog.clear()
        return count

    return starts


async def test_modules_of_one_name_are_all_checked(with_mypy):
    users = dict.fromkeys(["conftest.py", "manual/conftest.py"], "import lib\n\nlib.f(1)\n")
    judge = with_mypy(LIB | users, "strict = true")
    outcome = await judge(text("lib.py", "a: int", "a: int, hot=False"))
    assert found(outcome.new_errors) == [("lib.py", "mypy")]
    assert found((await judge(WIDEN)).new_errors) == [(path, "mypy") for path in users]


async def test_mypy_runs_no_more_often_than_it_must(with_mypy, starts, write):
    files = LIB | {"old.py": "y = 1\n", "tests/a.py": "x = 1\n"}
    judge = with_mypy(files, 'files = ["lib.py", "old.py"]\nstrict = true')
    outcome = await judge(text("tests/a.py", "1", "2"))
    assert (outcome.verdict, outcome.checkers, starts()) == ("passed", ("ty",), 0)
    outcome = await judge(text("lib.py", "def", "import absent  # type: ignore\ndef"))
    assert (outcome.verdict, outcome.checkers, starts()) == ("passed", ("mypy",), 1)
    write({"old.py": "x: int = ''\ny = 1\n"})
    assert ((await judge(text("old.py", "1", "2"))).verdict, starts()) == ("passed", 2)
    outcome = await judge(text("lib.py", "def", "import absent\ndef"))
    assert [(error.line, error.code) for error in outcome.new_errors] == [(1, "import-not-found")]
    outcome = await judge(file("lib.py", "import sys\n\nsys.exit(0)\n"))
    assert (outcome.verdict, outcome.checkers) == ("passed", ("mypy",))


async def test_the_canaries_hide_no_error_of_an_import(with_mypy):
    files = {"pkg/__init__.py": "", "pkg/lib.py": "x = 1\n", "pkg/a.py": "from . import lib\n"}
    judge = with_mypy(files | {"b.py": "from pkg.lib import x\n"}, "")
    outcome = await judge(text("pkg/lib.py", "1", "2"))
    assert checked(outcome) == [("mypy", ["b.py", "pkg/a.py", "pkg/lib.py"])]
    outcome = await judge(text("pkg/lib.py", "1", "2"), text("b.py", "x", "x\nfrom os import nil"))
    assert found(outcome.new_errors) == [("b.py", "mypy")]


async def test_a_script_alone_sets_mypy_up_and_cannot_be_loosened(with_mypy, root):
    files = LIB | {"Makefile": "lint:\n\tmypy --strict lib.py\n", "tool.py": "x = 1\n"}
    judge = with_mypy(files, "")
    (root / "pyproject.toml").unlink()
    untyped = "def g(a):\n    return a\n"
    outcome = await judge(file("lib.py", untyped), text("Makefile", "--strict", ""))
    assert found(outcome.new_errors) == [("lib.py", "mypy")]
    outcome = await judge(file("tool.py", untyped))
    assert (outcome.verdict, checked(outcome)) == ("passed", [("ty", ["tool.py"])])


async def test_a_batch_cannot_disable_the_error_that_it_brings(with_mypy):
    judge = with_mypy(LIB | {"a.py": "", "b.py": ""}, 'files = ["lib.py", "a.py", "b.py"]')
    wrong = file("a.py", "import os, lib\n\nlib.f(os.cpu_count())\n")
    loose = text("pyproject.toml", ', "b.py"]', ']\ndisable_error_code = ["arg-type"]')
    assert found((await judge(wrong, loose, gone("b.py"))).new_errors) == [("a.py", "mypy")]


async def test_one_pyright_checks_the_nested_projects_that_it_includes(write):
    nested = {f"{name}/pyproject.toml": "[tool.pyright]\n" for name in ("demos/a", "b", "demos/c")}
    files = {"Makefile": "t:\n\tcd demos/c && pyright\n", **nested}
    pool = CheckerPool(Project(write({"pyrightconfig.json": '{"include": ["demos"]}', **files})))
    groups = await pool.selections(["demos/a/m.py", "b/m.py", "demos/c/m.py"])
    roots = {root: paths for (_, root), (paths, _) in groups.items()}
    assert roots == {"": {"demos/a/m.py"}, "b": {"b/m.py"}, "demos/c": {"demos/c/m.py"}}


async def test_settings_that_mypy_rejects(with_mypy):
    judge = with_mypy(LIB | {"a.py": ""}, 'files = ["lib.py", "a.py"]')
    assert found((await judge(gone("a.py"))).new_errors) == [("pyproject.toml", "mypy")]
    assert (await judge(gone("a.py"), text("pyproject.toml", ', "a.py"', ""))).verdict == "passed"
    outcome = await judge(text("pyproject.toml", "files", 'enable_error_code = ["no"]\nfiles'))
    assert found(outcome.new_errors) == [("pyproject.toml", "mypy")]
    outcome = await judge(text("pyproject.toml", "files", "strikt = true\nfiles"))
    assert (outcome.verdict, found(outcome.new_warnings)) == (
        "passed",
        [("pyproject.toml", "mypy")],
    )


async def test_one_installed_checker_of_two_is_enough(with_mypy, monkeypatch):
    monkeypatch.setenv("PATH", "")
    judge = with_mypy(LIB | {"untyped.py": "def g(a):\n    return a\n"}, "[tool.pyright]")
    outcome = await judge(HARMLESS)
    assert (outcome.verdict, outcome.checkers, outcome.notes) == ("passed", ("mypy",), ())
    assert (await judge(text("untyped.py", "return a", "return [a]"))).verdict == "passed"


@pytest.mark.parametrize(
    "settings",
    [
        '[tool.ty.src]\ninclude = ["lib.py", "near.py", "api.py"]\nexclude = ["near.py"]\n',
        '[tool.pyright]\ninclude = ["l*", "near.py"]\nexclude = ["**/n*.py"]\nignore = ["api.py"]',
    ],
)
async def test_files_outside_the_scope_are_checked_softly(project, installed, settings):
    installed("pyright-langserver")
    judge = project({**PYTHON.files, "pyproject.toml": settings})
    assert {error.path for error in (await judge(WIDEN)).new_errors} == {"far.py", "near.py"}
    opinion = "x: int = ''\n"
    edits = (file(path, PYTHON.files[path] + opinion) for path in ("far.py", "near.py"))
    outcome = await judge(HARMLESS, *edits)
    assert outcome.verdict == "passed", outcome.explain()
    assert (await judge(file("lib.py", LIB["lib.py"] + opinion))).verdict == "failed"


@pytest.mark.parametrize("tool", ["ty", "ruff"])
async def test_an_option_that_the_checker_rejects(project, installed, tool):
    installed("ruff")
    judge = project({**LIB, "pyproject.toml": f"[tool.{tool}]\n"})
    outcome = await judge(file("pyproject.toml", f"[tool.{tool}]\nstrikt = true\n"))
    assert found(outcome.new_errors) == [("pyproject.toml", tool)]
    assert "strikt" in outcome.new_errors[0].message
