"""The gate as users meet it: batches judged by the real checkers."""

import sys

import pytest

from empryo.agent.engine.engine import Engine
from empryo.genome.gate import gate
from tests.conftest import tree

PYTHON = {
    "lib.py": "def f(a: int) -> int:\n    return a\n",
    "api.py": 'from lib import f\n\n__all__ = ["f"]\n',
    "app.py": "from api import f\n\nf(1)\n",
}
TYPESCRIPT = {
    "tsconfig.json": '{"compilerOptions": {"strict": true, "module": "preserve"}}',
    "lib.ts": "export function f(a: number) {\n  return a;\n}\n",
    "api.ts": 'export * from "./lib";\n',
    "app.ts": 'import { f } from "./api";\n\nf(1);\n',
}


def text(path, old, new):
    return {"op": "replace_text", "path": path, "old": old, "new": new}


def file(path, content):
    return {"op": "write_file", "path": path, "content": content}


PYTHON_BREAK = text("lib.py", "a: int", "a: int, b: int")
TYPESCRIPT_BREAK = text("lib.ts", "a: number", "a: number, b: number")


@pytest.fixture
def edit(write, isolated):
    async def edit(files, *ops, settings="", **options):
        (isolated / "config.toml").write_text(settings)
        root = write(files)
        before, engine = tree(root), Engine(root)
        try:
            outcome = await engine.editing.apply({"ops": list(ops)}, **options)
        finally:
            await engine.close()
        assert outcome.applied == (tree(root) != before)
        return outcome

    return edit


def errors(outcome):
    return [(error.path, error.line) for error in outcome.new_errors]


@pytest.mark.parametrize(
    ("files", "breaking", "caller"),
    [(PYTHON, PYTHON_BREAK, "app.py"), (TYPESCRIPT, TYPESCRIPT_BREAK, "app.ts")],
    ids=["python", "typescript"],
)
async def test_a_break_behind_a_re_export_is_refused_and_its_fix_passes(
    files, breaking, caller, edit, tsc
):
    refused = await edit(files, breaking)
    assert (refused.verdict, refused.exit_status, errors(refused)) == ("failed", 1, [(caller, 3)])
    fixed = await edit(files, breaking, text(caller, "f(1)", "f(1, 2)"))
    assert (fixed.verdict, fixed.applied, len(fixed.checkers)) == ("passed", True, 1)


@pytest.mark.parametrize(
    ("files", "breaking", "broken"),
    [
        (
            {"p/__init__.py": "", "p/m.py": "x = 1\n", "p/u.py": "from . import m\nm.x\n"},
            text("p/m.py", "x", "y"),
            "p/u.py",
        ),
        ({"p/m.py": "x = 1\n", "u.py": "from p import m\nm.x\n"}, text("p/m.py", "x", "y"), "u.py"),
        (
            {"p/m.py": "", "u.py": "x = 1\nimport p.m\n"},
            {"op": "delete_file", "path": "p/m.py"},
            "u.py",
        ),
        (
            {
                "u.py": "import json\njson.loads('')\n",
                "m.py": "x = 1\n",
                "m/a.txt": "",
                "v.py": "import m\nm.x\n",
            },
            file("m/__init__.py", ""),
            "v.py",
        ),
        (
            {
                "ty.toml": '[environment]\nextra-paths = ["odd"]',
                "odd/m.py": "x = 1\n",
                "u.py": "import m\nm.x\n",
            },
            text("odd/m.py", "x", "y"),
            "u.py",
        ),
        (
            {"g.d.ts": "declare const x: 1;\n", "u.ts": "export {};\nx;\n"},
            text("g.d.ts", "x", "y"),
            "u.ts",
        ),
        (
            {"g.ts": "export {};\ndeclare global { const x: 1 }\n", "u.ts": "export {};\nx;\n"},
            text("g.ts", "x: 1", "y: 1"),
            "u.ts",
        ),
        (
            {"m.ts": "export type T = 1;\n", "u.ts": "export {};\nlet t: import('./m').T;\n"},
            text("m.ts", "T", "U"),
            "u.ts",
        ),
        (
            {"d.json": '{"x": 1}', "u.ts": "import d from './d.json';\nd.x;\n"},
            text("d.json", "x", "y"),
            "u.ts",
        ),
        (
            {"m.ts": "export {};\n", "u.ts": "1;\nimport {} from './m';\n"},
            {"op": "delete_file", "path": "m.ts"},
            "u.ts",
        ),
    ],
    ids=[
        "relative submodule",
        "namespace package",
        "deleted module",
        "a new package hides a module",
        "a search path that only the checker knows",
        "ambient declarations",
        "declare global",
        "import type",
        "json",
        "deleted file",
    ],
)
async def test_every_way_to_depend_on_a_file_is_checked(files, breaking, broken, edit, tsc):
    outcome = await edit({"tsconfig.json": TYPESCRIPT["tsconfig.json"], **files}, breaking)
    assert (outcome.verdict, errors(outcome)) == ("failed", [(broken, 2)])


OLD = "def f(a: int): ...\n\n\ndef g():\n    f('no')\n\n\ndef h():\n    f(1)\n"


@pytest.mark.parametrize(
    ("ops", "new"),
    [
        ([{"op": "insert_before", "target": "f", "code": "X = 1"}], []),
        (
            [
                {"op": "rename", "target": "f", "name": "take"},
                {"op": "rename", "target": "g", "name": "give"},
            ],
            [],
        ),
        (
            [
                {"op": "remove", "target": "g"},
                file("n.py", "from m import f\ndef g() -> None:\n    f('no')\n"),
            ],
            [],
        ),
        ([text("m.py", "f(1)", "f('no')")], [("m.py", 9)]),
        ([text("m.py", "f('no')", "f(2)"), text("m.py", "f(1)", "f('no', )")], [("m.py", 9)]),
    ],
    ids=["moves", "is renamed", "goes to another file", "a second copy", "one fixed and one added"],
)
async def test_only_new_errors_count(ops, new, edit):
    outcome = await edit({"m.py": OLD}, *ops)
    assert (outcome.verdict, errors(outcome)) == ("failed" if new else "passed", new)


@pytest.mark.parametrize(
    ("files", "ops"),
    [
        (PYTHON, [PYTHON_BREAK, file("ty.toml", '[rules]\nmissing-argument = "ignore"\n')]),
        (PYTHON, [PYTHON_BREAK, file("pyproject.toml", '[tool.ty.src]\nexclude = ["app.py"]\n')]),
        (TYPESCRIPT, [text("app.ts", "f(1)", "f(null)"), text("tsconfig.json", "true", "false")]),
    ],
    ids=["a rule", "an exclusion", "strictness"],
)
async def test_a_batch_cannot_switch_off_its_own_check(files, ops, edit, tsc):
    outcome = await edit(files, *ops)
    assert (outcome.verdict, [error.line for error in outcome.new_errors]) == ("failed", [3])


async def test_a_file_that_the_checker_cannot_see_is_unchecked(edit):
    files = PYTHON | {"app.py": f"# type: ignore\n{PYTHON['app.py']}"}
    outcome = await edit(files, PYTHON_BREAK, strict=True)
    assert (outcome.verdict, outcome.unchecked, outcome.exit_status) == (
        "unchecked",
        ("app.py",),
        1,
    )


async def test_code_that_empryo_does_not_read_is_unchecked_and_prose_passes(edit, tsc):
    outcome = await edit({}, file("main.go", "package main\n"))
    assert (outcome.verdict, outcome.applied, outcome.unchecked) == (
        "unchecked",
        True,
        ("main.go",),
    )
    assert (await edit({}, file("notes.md", "Hello\n"))).verdict == "passed"
    files = TYPESCRIPT | {"View.astro": "<script>import { f } from './lib'</script>"}
    assert (await edit(files, text("lib.ts", "return a", "return -a"))).unchecked == ("View.astro",)


NO_CHECKER = "[languages.python]\nservers = []\n"


async def test_without_a_checker_the_verdict_is_unchecked(edit):
    outcome = await edit(PYTHON, PYTHON_BREAK, settings=NO_CHECKER)
    assert (outcome.verdict, outcome.applied, outcome.checkers) == ("unchecked", True, ())
    assert "lib.py" in outcome.unchecked


@pytest.mark.parametrize(
    ("op", "broken"),
    [
        (text("lib.py", "return a", "return (a"), "lib.py"),
        ({"op": "remove", "target": "f"}, "app.py"),
        ({"op": "delete_file", "path": "lib.py"}, "api.py"),
    ],
    ids=["syntax", "symbol", "file"],
)
async def test_without_a_checker_the_genome_still_refuses(op, broken, edit):
    outcome = await edit(PYTHON, op, settings=NO_CHECKER)
    assert outcome.verdict == "failed"
    assert broken in {error.path for error in outcome.new_errors}


@pytest.mark.parametrize(
    ("path", "content"),
    [("tsconfig.json", '/* a\n */ {"a": [1,],}'), ("pyproject.toml", "\na = [1]")],
)
async def test_settings_that_stop_parsing_are_refused(path, content, edit):
    assert errors(await edit({path: content.encode()}, text(path, "]", " x]"))) == [(path, 2)]


async def test_a_checker_overrules_the_grammar(edit):
    files = {"ty.toml": '[environment]\npython-version = "3.13"\n', "m.py": "x = 1\n"}
    assert (
        await edit(files, text("m.py", "x = 1", "type X[T = int] = list[T]"))
    ).verdict == "passed"


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("import sys; sys.exit('out of luck')", "out of luck"),
        ("import sys; sys.stdin.read()", "within 1 s"),
    ],
    ids=["crash", "silence"],
)
async def test_no_answer_is_inconclusive_and_only_force_applies_it(program, said, edit):
    settings = f"""
        gate.timeout = {1 if "within" in said else 60}
        servers.mine.command = [{sys.executable!r}, "-c", "{program}"]
        languages.python.servers = ["mine"]
    """
    outcome = await edit(PYTHON, PYTHON_BREAK, settings=settings)
    assert (outcome.verdict, outcome.applied, outcome.exit_status) == ("inconclusive", False, 3)
    assert said in outcome.explain()
    assert (await edit(PYTHON, PYTHON_BREAK, settings=settings, force=True)).applied


async def test_warnings_are_shown_and_strict_makes_them_fail(edit):
    files = PYTHON | {"ty.toml": '[rules]\ninvalid-argument-type = "warn"\n'}
    op = text("app.py", "f(1)", "f('1')")
    assert (await edit(files, op, strict=True)).verdict == "failed"
    outcome = await edit(files, op)
    assert (outcome.verdict, [each.path for each in outcome.new_warnings]) == ("passed", ["app.py"])


async def test_imports_that_never_resolved_are_reported(edit):
    outcome = await edit({"m.py": "import absent_package\nx = 1\n"}, text("m.py", "1", "2"))
    assert outcome.verdict == "passed"
    assert "absent_package" in outcome.notes[0]


async def test_rename_takes_in_what_only_the_checker_can_resolve(edit, root, tsc):
    files = {
        "tsconfig.json": TYPESCRIPT["tsconfig.json"],
        "a.ts": "interface P { x: number }\nconst x = 1;\nexport const all: P[] = [{ x }, {x: 2}];",
        "b.ts": "import { all } from './a';\nall.map((p) => p.x);\n",
    }
    assert (
        await edit(files, {"op": "rename", "target": "P.x", "name": "left"})
    ).verdict == "passed"
    assert "[{ left: x }, {left: 2}]" in (root / "a.ts").read_text()
    assert "p.left" in (root / "b.ts").read_text()


@pytest.mark.parametrize(
    ("user", "line"),
    [
        ("import sys\nif sys.platform == 'elsewhere':\n    from m import f\n", 3),
        ("x = 1\nfrom m import f  # type: ignore\n", 2),
    ],
    ids=["another platform", "an ignore comment"],
)
async def test_a_removed_name_is_refused_where_the_checker_is_told_not_to_look(user, line, edit):
    outcome = await edit({"m.py": "def f(): ...\n", "u.py": user}, {"op": "remove", "target": "f"})
    assert errors(outcome) == [("u.py", line)]


@pytest.mark.parametrize(
    ("files", "op", "line"),
    [
        ({"m.py": "__all__ = ['f']\ndef f(): ...\n"}, {"op": "remove", "target": "f"}, 1),
        ({}, file("m.py", "try: pass\nexcept: pass\nexcept ValueError: pass\n"), 2),
        ({}, file("m.py", "# coding: ascii\nx = 'é'\n"), 1),
        ({"a.css": "", "m.ts": "1;\nimport './a.css';"}, {"op": "delete_file", "path": "a.css"}, 2),
    ],
    ids=["__all__", "does not compile", "encoding", "asset"],
)
async def test_what_checkers_let_through_is_refused(files, op, line, edit):
    assert [each.line for each in (await edit(files, op)).new_errors] == [line]


async def test_a_changed_script_is_checked_only_if_it_is_python(edit):
    files = PYTHON | {"bin/tool": "#!/usr/bin/env python3\nimport lib\n", "run": "#!/bin/sh\nls\n"}
    outcome = await edit(files, text("bin/tool", "import", "def ("))
    assert {error.path for error in outcome.new_errors} == {"bin/tool"}
    assert (await edit({}, text("run", "ls", "pwd"))).unchecked == ("run",)


@pytest.mark.parametrize(
    ("path", "code", "target"),
    [
        ("m.py", "import typing\nclass S(typing.NamedTuple): size: int\nmake(size=2)\n", "S.size"),
        ("m.py", "class S:\n    size: int\nvars(S())['size']\n", "S.size"),
        (
            "m.ts",
            "export interface P { size?: 1, k: 1 }\n\nconst o = { size: 1, k: 1 };\n",
            "P.size",
        ),
    ],
    ids=["keyword", "string", "key"],
)
async def test_a_rename_asks_about_what_may_mean_the_old_name(path, code, target, edit, tsc):
    outcome = await edit({path: code}, {"op": "rename", "target": target, "name": "big"})
    assert [(each.code, each.line) for each in outcome.new_errors] == [("undecided-use", 3)]


async def test_a_rename_of_what_a_library_calls_asks(edit):
    files = {"m.py": "import threading\nclass W(threading.Thread):\n    def run(self): ...\n"}
    outcome = await edit(files, {"op": "rename", "target": "W.run", "name": "work"})
    assert (
        "threading.Thread, a base of W outside the project, uses run"
        in outcome.new_errors[0].message
    )


async def test_a_rename_in_a_component_is_unchecked_and_reaches_its_template(edit, root):
    files = {"A.vue": "<script setup>\nconst n = 1\n</script>\n<template>{{ n }}</template>\n"}
    outcome = await edit(files, {"op": "rename", "target": "n", "name": "count"})
    assert outcome.verdict == "unchecked"
    assert (root / "A.vue").read_text() == files["A.vue"].replace(" n ", " count ")


async def test_a_second_definition_is_refused_unless_it_is_an_alternative(edit):
    outcome = await edit(PYTHON, {"op": "insert_after", "target": "f", "code": "def f(a): ..."})
    assert [(each.code, each.line) for each in outcome.new_errors] == [("duplicate-definition", 5)]
    either = file("m.py", "if input():\n    def g(): ...\nelse:\n    def g(): ...\n")
    assert (await edit(PYTHON, either)).verdict == "passed"


async def test_a_caller_saved_during_the_check_is_judged_too(write, monkeypatch):
    engine = Engine(write({"m.py": "def f(): ...\n"}))
    judge = gate.check_changes

    async def judge_while_the_user_saves(*arguments, **options):
        outcome = await judge(*arguments, **options)
        write({"late.py": "import m\nm.f()\n"})
        return outcome

    monkeypatch.setattr(gate, "check_changes", judge_while_the_user_saves)
    outcome = await engine.editing.apply({"ops": [text("m.py", "f()", "f(a)")]})
    await engine.close()
    assert (outcome.applied, errors(outcome)) == (False, [("late.py", 2)])


@pytest.mark.parametrize(("saved", "verdicts"), [("mypy.ini", 2), ("notes.txt", 1)])
async def test_settings_saved_during_the_check_get_a_new_verdict(
    write, monkeypatch, saved, verdicts
):
    engine = Engine(write({"m.py": "def f(): ...\n"}))
    judge, outcomes = gate.check_changes, []

    async def judge_while_the_user_saves(*arguments, **options):
        outcomes.append(await judge(*arguments, **options))
        write({saved: "[mypy]\n"} if len(outcomes) == 1 else {})
        return outcomes[-1]

    monkeypatch.setattr(gate, "check_changes", judge_while_the_user_saves)
    outcome = await engine.editing.apply({"ops": [text("m.py", "f()", "f(a)")]})
    await engine.close()
    assert (outcome.applied, len(outcomes)) == (True, verdicts)


async def test_a_file_that_the_genome_skips_is_still_checked(edit):
    files = {"lib.py": PYTHON["lib.py"], "min.py": "import lib\nlib.f(1)\n" + "str();" * 6000}
    assert errors(await edit(files, PYTHON_BREAK)) == [("min.py", 2)]


@pytest.mark.parametrize(
    ("path", "verdict"), [("pom.xml", "unchecked"), ("go.mod", "unchecked"), ("a.json", "passed")]
)
async def test_a_build_file_is_no_pass_without_a_checker(edit, path, verdict):
    files = {"A.java": "class A {}\n", "a.go": "package a\n", "a.js": "", path: "1"} | PYTHON
    off = "".join(f"[languages.{name}]\nservers = []\n" for name in ("java", "go", "javascript"))
    outcome = await edit(files, text(path, "1", "2"), text("app.py", "1", "2"), settings=off)
    assert (outcome.verdict, outcome.unchecked) == (verdict, (path,) * (verdict == "unchecked"))


async def test_a_missing_import_that_would_close_a_cycle_is_deferred(edit, root):
    files = {"a.py": "from b import two\ndef one(): ...\n", "b.py": "def two():\n    one()\n"}
    outcome = await edit(files, {"op": "add_missing_imports", "path": "b.py"})
    assert outcome.verdict == "passed"
    assert (root / "b.py").read_text().startswith("def two():\n    from a import one\n")
