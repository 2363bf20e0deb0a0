"""Importers that the genome does not hold are checked, and those that a change spares pass."""

import json

import pytest

from tests.integration.gate.test_gate import (
    PYTHON,
    PYTHON_BREAK,
    TYPESCRIPT,
    TYPESCRIPT_BREAK,
    edit,  # noqa: F401
    errors,
    text,
)

# ruff: noqa: F811

CALL = "from api import f\nf(1)\n"
CELLS = [
    {"cell_type": "markdown", "source": ["f(1)"]},
    {"cell_type": "code", "source": ["%%bash\n", "f(1)"]},
    {"cell_type": "code", "source": ["%load_ext x\n", "from lib import f\n", "out = !ls"]},
    {"cell_type": "code", "source": ["%time f(1)"]},
]
NOTEBOOK = json.dumps({"cells": CELLS}, indent=1)
HIDDEN = {
    ".gitignore": "local*\nscratch/\nbuild/\nenv/\n",
    "local_settings.py": CALL,
    "local_api.py": "from lib import f as g\n",
    "scratch/deep/try.py": "from local_api import g\ng(1)\n",
    "app.wsgi": CALL,
    "bin/tool": f"#!/usr/bin/env python3\n{CALL}",
    "wide.py": CALL.encode("utf-16"),
    "n.ipynb": NOTEBOOK,
    "build/lib/app.py": CALL,
    "env/pyvenv.cfg": "",
    "env/installed.py": CALL,
}


async def test_every_hidden_importer_of_python_is_checked(edit, write, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "user.py").write_text(CALL)
    (write(PYTHON | HIDDEN) / "linked.py").symlink_to(outside)
    outcome = await edit({}, PYTHON_BREAK)
    assert dict(errors(outcome)) == {
        "app.py": 3,
        "app.wsgi": 2,
        "bin/tool": 3,
        "linked.py": 2,
        "local_settings.py": 2,
        "n.ipynb": NOTEBOOK[: NOTEBOOK.index("%time")].count("\n") + 1,
        "scratch/deep/try.py": 2,
        "wide.py": 2,
    }
    assert "transcript" not in json.dumps(outcome.to_json())
    outcome = await edit({}, text("lib.py", "a: int", "a: int, b: int = 0"))
    assert outcome.verdict == "passed", outcome.explain()
    outcome = await edit({}, text("lib.py", "return a", "return -a"))
    assert (outcome.verdict, outcome.checked[0].files) == ("passed", ("lib.py",))


async def test_a_module_is_followed_under_the_name_of_a_link(edit, write):
    files = {"code/lib.py": PYTHON["lib.py"], "app.py": "from shop.lib import f\nf(1)\n"}
    (write(files) / "shop").symlink_to("code")
    outcome = await edit({}, PYTHON_BREAK | {"path": "code/lib.py"})
    assert errors(outcome) == [("app.py", 2)]


async def test_hidden_importers_of_typescript_are_checked_but_not_its_output(edit, tsc):
    call = TYPESCRIPT["app.ts"]
    files = {".gitignore": "local.ts\n*.js\n", "local.ts": call, "app.js": call}
    outcome = await edit(TYPESCRIPT | files | {"wide.ts": call.encode("utf-16")}, TYPESCRIPT_BREAK)
    assert errors(outcome) == [("app.ts", 3), ("local.ts", 3), ("wide.ts", 3)]
    assert not outcome.unchecked


PAGE = "import {{ {0} }} from '{1}';\n{0}(1);\n"


@pytest.mark.parametrize(("name", "is_affected"), [("f", True), ("other", False)])
async def test_a_page_is_unchecked_only_if_it_uses_what_changes(edit, tsc, name, is_affected):
    pages = {
        "docs/a.mdx": PAGE.format(name, "../src/lib/lib") + "```\nf()\n```\n",
        "index.html": f"<script type='module'>{PAGE.format(name, './src/lib/lib')}</script>",
        "src/A.astro": f"---\n{PAGE.format(name, '~/lib/lib')}---\n",
        "src/B.vue": f"<script setup>{PAGE.format(name, '@/lib/lib')}</script>",
        "src/C.svelte": f"<script>{PAGE.format(name, '$lib/lib')}</script>",
        "src/D.svelte": f"<script>{PAGE.format(name, '$all')}</script>",
    }
    files = {
        "tsconfig.json": TYPESCRIPT["tsconfig.json"],
        "svelte.config.js": "export default { kit: { alias: { $all: 'src/lib/lib.ts' } } };\n",
        "src/lib/lib.ts": TYPESCRIPT["lib.ts"] + "export function other(a: number) {}\n",
        "src/lib/types.ts": "export type N = number;\n",
    }
    path = "src/lib/lib.ts"
    imports = text(
        path, "export function f", "import type { N } from './types';\nexport function f"
    )
    outcome = await edit(files | pages, imports, text(path, "f(a: number", "f(a: N, b: N"))
    assert outcome.unchecked == (tuple(pages) if is_affected else ()), outcome.explain()


async def test_settings_that_were_already_unreadable_rule_out_a_pass(edit):
    files = {**PYTHON, "pyproject.toml": "<<<<<<< HEAD\na = 1\n=======\na = 2\n>>>>>>> topic\n"}
    outcome = await edit(files, text("lib.py", "return a", "return -a"))
    assert (outcome.verdict, outcome.unchecked) == ("unchecked", ("pyproject.toml",))


async def test_the_other_name_of_a_hard_linked_file_changes_too(edit, write):
    root = write({"lib.py": PYTHON["lib.py"], "app.py": "from twin import f\nf(1)\n"})
    (root / "twin.py").hardlink_to(root / "lib.py")
    assert errors(await edit({}, PYTHON_BREAK)) == [("app.py", 2)]


async def test_a_header_reaches_files_through_flags_and_ignored_headers(edit, installed):
    installed("clangd")
    call = "int main(void) { return {}(1); }\n"
    files = {
        ".gitignore": "made.h\n",
        "compile_flags.txt": "-include\nforced.h\n",
        "forced.h": "int f(int a);\n",
        "plain.c": '#include "forced.h"\n#include "lib.h"\n',
        "flags.c": call.replace("{}", "f"),
        "lib.h": "int g(int a);\n",
        "made.h": '#include "lib.h"\n',
        "user.c": '#include "made.h"\n' + call.replace("{}", "g"),
    }
    for header, broken in (("forced.h", ("flags.c", 1)), ("lib.h", ("user.c", 2))):
        assert errors(await edit(files, text(header, "int a", "int a, int b"))) == [broken]
