"""A batch leaves its files as the project's real formatters would."""

import subprocess

import pytest

from empryo.genome.edit import formatting
from empryo.genome.edit.ops.batch import apply_batch
from empryo.genome.files.project import Project
from empryo.lsp_clients.checkers.pool import CheckerPool
from empryo.lsp_clients.discovery.project_code import executed_by
from empryo.lsp_clients.discovery.trust import Consent
from tests.conftest import tree
from tests.genome.cases import SAVED, genome_of

RUFF = '[tool.ruff]\nline-length = 29\nlint.select = ["I"]\n'
BLACK = "[tool.black]\nline-length = 29\n"
KETTLE = "def boil(water):\n    return water\n\n\nboil(1000000000)\n"
WRAPPED = "def boil(water, lid):\n    return water\n\n\nboil(\n    1000000000, 222222222222\n)\n"
UNWRAPPED = WRAPPED.replace("(\n    1", "(1").replace("2\n)", "2)")
ADD_LID = {"op": "add_parameter", "target": "boil", "code": "lid", "argument": "222222222222"}
TEAPOT = "export function brew() {\n  return 1;\n}\n"
SET_BODY = {"op": "set_body", "target": "brew", "code": "return   2"}


async def staged(root, *ops, trusted=False):
    pool, before = CheckerPool(Project(root), consent=Consent(lambda: trusted)), tree(root)
    changes = await apply_batch(genome_of(root), {"ops": list(ops)}, pool, 60, formats=True)
    await pool.close()
    assert {path: tree(root)[path] for path in before} == before
    return {path: data and data.decode() for path, data in changes.overlays.items()}, changes.notes


def track(root):
    subprocess.run("git init -q && git add -A", shell=True, cwd=root, check=True)


@pytest.mark.parametrize("way", ["clean", "crlf", "bom"])
async def test_a_clean_file_stays_clean(write, installed, way):
    installed("ruff")
    root = write({"pyproject.toml": RUFF, "a.py": SAVED[way](KETTLE.encode())})
    assert await staged(root, ADD_LID) == ({"a.py": SAVED[way](WRAPPED.encode()).decode()}, ())


async def test_an_untidy_file_keeps_its_other_lines(write, installed):
    installed("ruff")
    untidy = "import sys\nimport os\nx=[1,\n  2]\n\n\n"
    root = write({"pyproject.toml": RUFF, "a.py": untidy + KETTLE})
    assert await staged(root, ADD_LID) == ({"a.py": untidy + WRAPPED}, ())


async def test_no_formatter_runs_unless_the_project_uses_it_for_the_file(write, installed):
    installed("ruff", "black")
    root = write({"made/a.py": KETTLE})
    hook = "repos:\n- repo: x\n  hooks:\n  - {id: black, args: [-l, '29'], exclude: ^made/}\n"
    for settings in (
        {},
        {"pyproject.toml": RUFF + 'extend-exclude = ["made"]\n'},
        {"pyproject.toml": BLACK + 'extend-exclude = "^/made/"\n'},
        {"pyproject.toml": "", ".pre-commit-config.yaml": hook},
    ):
        assert await staged(write(settings), ADD_LID) == ({"made/a.py": UNWRAPPED}, ())
    write({".pre-commit-config.yaml": hook.replace("^made/", "^other/")})
    assert await staged(root, ADD_LID) == ({"made/a.py": WRAPPED}, ())


@pytest.mark.parametrize(
    ("tool", "settings"), [("ruff", RUFF), ("isort", "[tool.isort]\nline_length = 29\n")]
)
async def test_imports_are_sorted_as_they_will_be_on_disk(write, installed, tool, settings):
    installed(tool)
    use = "import yaml\n\nfrom mint import M\nfrom zest import Z\n\nprint(yaml, M, Z)\n"
    root = write({"pyproject.toml": settings, "zest.py": "Z = 1\n", "mint.py": "M = 1\n"})
    write({"use.py": use})
    files, _ = await staged(root, {"op": "move_file", "path": "zest.py", "to": "basil.py"})
    assert files["use.py"].startswith("import yaml\n\nfrom basil import Z\nfrom mint import M\n")


async def test_sorted_imports_stay_sorted_beside_unsorted_ones(write, installed):
    installed("ruff")
    later = "\nprint(M, Z)\n\n\ndef f():\n    import sys\n    import os\n"
    root = write({"pyproject.toml": RUFF, "zest.py": "Z = 1\n", "mint.py": "M = 1\n"})
    write({"use.py": "from mint import M\nfrom zest import Z\n" + later})
    move = {"op": "move_file", "path": "zest.py", "to": "basil.py"}
    files, _ = await staged(root, {"op": "add_import", "path": "use.py", "module": "json"}, move)
    assert files["use.py"] == "import json\n\nfrom basil import Z\nfrom mint import M\n" + later


async def test_a_new_file_is_formatted_but_verbatim_text_is_not(write, installed):
    installed("ruff")
    root = write(
        {"pyproject.toml": RUFF, "a.py": KETTLE + "y = 1\n", "b.py": "def f( ): return 1\n"}
    )
    files, _ = await staged(
        root,
        {"op": "write_file", "path": "c.py", "content": "z=1\n"},
        {"op": "replace_text", "path": "a.py", "old": "def boil", "new": "x=1\n\n\ndef boil"},
        {"op": "move", "target": "f", "path": "d.py"},
        ADD_LID,
    )
    assert (files["c.py"], files["d.py"]) == ("z=1\n", "def f():\n    return 1\n")
    assert files["a.py"] == f"x=1\n\n\n{WRAPPED}y = 1\n"


@pytest.mark.parametrize(
    ("tool", "settings", "ignoring"),
    [
        (
            "prettier",
            {".prettierrc": "{semi: false, overrides: [{files: src/*, options: {semi: true}}]}"},
            {".prettierignore": "src/a.ts\n"},
        ),
        (
            "biome",
            {"biome.json": '{"formatter": {"indentStyle": "space"}}'},
            {"biome.json": '{"files": {"includes": ["**", "!src/a.ts"]}}'},
        ),
        (
            "oxfmt",
            {".oxfmtrc.json": "{}"},
            {".oxfmtrc.json": '{"ignorePatterns": ["src/a.ts"]}'},
        ),
    ],
)
async def test_typescript(write, installed, tool, settings, ignoring):
    installed(tool)
    track(root := write({**settings, "src/a.ts": TEAPOT}))
    assert await staged(root, SET_BODY) == ({"src/a.ts": TEAPOT.replace("1", "2")}, ())
    files, notes = await staged(write(ignoring), SET_BODY)
    assert ("return   2" in files["src/a.ts"], notes) == (True, ())


@pytest.mark.parametrize(
    "settings",
    [
        {"prettier.config.mjs": "export default {};\n"},
        {".prettierrc": '{"plugins": ["./p.mjs"]}', "p.mjs": "export default {};\n"},
        {"package.json": '{"prettier": "./p.mjs"}', "p.mjs": "export default {};\n"},
    ],
)
async def test_settings_that_are_code_need_trust(write, installed, settings):
    installed("prettier")
    track(root := write({**settings, "a.ts": TEAPOT}))
    files, notes = await staged(root, SET_BODY)
    assert "return   2" in files["a.ts"]
    assert "not trusted" in notes[0]
    assert await staged(root, SET_BODY, trusted=True) == ({"a.ts": TEAPOT.replace("1", "2")}, ())
    sites = CheckerPool(Project(root)).checker_roots(genome_of(root).snapshot)
    executed = {
        c.path for spec, at in sites if spec.name == "prettier" for c in executed_by(spec, at)
    }
    assert executed == settings.keys()


@pytest.mark.parametrize(
    ("tool", "settings"),
    [
        ("prettier", {".prettierrc.json5": '{/* More. */plugins: ["./p.mjs"]}'}),
        ("oxfmt", {"oxfmt.config.ts": "export default {};\n"}),
        ("oxfmt", {".oxfmtrc.json": '{"sortTailwindcss": {"config": "./t.js"}}'}),
    ],
)
async def test_other_settings_that_load_code_need_trust(write, installed, tool, settings):
    installed(tool)
    track(root := write({**settings, "a.ts": TEAPOT}))
    files, notes = await staged(root, SET_BODY)
    assert ("return   2" in files["a.ts"], "not trusted" in notes[0]) == (True, True)


async def test_dprint_runs_with_trust(write, installed, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("DPRINT_CACHE_DIR", str(tmp_path_factory.mktemp("dprint")))
    # The plugin for TypeScript takes far longer to compile.
    plugin = installed("dprint").parents[1] / "@dprint/json/plugin.wasm"
    write({"dprint.json": f'{{"lineWidth": 24, "plugins": ["{plugin}"]}}', "a.ts": TEAPOT})
    track(root := write({"tsconfig.json": '{ "files": ["a.ts"] }\n'}))
    move = {"op": "move_file", "path": "a.ts", "to": "teapot.ts"}
    assert "not trusted" in (await staged(root, move))[1][0]
    files, notes = await staged(root, move, trusted=True)
    assert (files["tsconfig.json"], notes) == ('{\n  "files": ["teapot.ts"]\n}\n', ())


async def test_eslint_fixes_only_the_order_of_imports_and_only_with_trust(write, installed):
    rules = '{"sort-imports": "error", "prefer-const": "error"}'
    use = 'import { ale, brew } from "./a.js";\nlet tea = brew(ale);\n'
    files = {"a.js": "export const ale = 1;\n" + TEAPOT, "b.js": use, ".gitignore": "node_modules"}
    track(root := write({"eslint.config.mjs": f"export default [{{rules: {rules}}}];\n", **files}))
    rename = {"op": "rename", "target": "ale", "name": "cider"}
    assert (await staged(root, rename))[1] == ()
    (root / "node_modules").symlink_to(installed("eslint").parents[1])
    assert "not trusted" in (await staged(root, rename))[1][0]
    files, notes = await staged(root, rename, trusted=True)
    expected = use.replace("ale, brew", "brew, cider").replace("ale", "cider")
    assert (files["b.js"], notes) == (expected, ())


async def test_a_committed_formatter_needs_trust(write):
    root = write({".prettierrc": "", "a.ts": TEAPOT})
    write({"node_modules/.bin/prettier": f"#!/bin/sh\ntouch {root}/ran\n"})
    (root / "node_modules/.bin/prettier").chmod(0o755)
    track(root)
    await staged(root, SET_BODY)
    assert not (root / "ran").exists()


@pytest.mark.parametrize(("script", "why"), [("exit 3", "status 3"), ("sleep 60", "took over")])
async def test_a_formatter_that_fails_leaves_a_note(write, monkeypatch, script, why):
    monkeypatch.setattr(formatting, "LONGEST_SECONDS", 0.2 if "sleep" in script else 60)
    root = write({".prettierrc": "", "a.ts": TEAPOT})
    write({"node_modules/.bin/prettier": f"#!/bin/sh\n{script}\n"})
    (root / "node_modules/.bin/prettier").chmod(0o755)
    files, notes = await staged(root, SET_BODY, trusted=True)
    assert "return   2" in files["a.ts"]
    assert why in notes[0]


async def test_go_and_rust(write, installed):
    installed("gofmt", "rustfmt")
    go, rust = (
        "package m\n\nfunc pour() int {\n\treturn 1\n}\n",
        "async fn stir() -> u8 {\n    1\n}\n",
    )
    root = write(
        {"go.mod": "module m\n", "a.go": go, "Cargo.toml": '[package]\nedition = "2021"\n'}
    )
    write({"src/lib.rs": f"mod cup;\n\n{rust}", "src/cup.rs": "fn  sip( ) {}\n"})
    assert await staged(
        root,
        {"op": "set_body", "target": "pour", "code": "return 1+2"},
        {"op": "set_body", "target": "stir", "code": "1+2"},
    ) == (
        {
            "a.go": go.replace("1", "1 + 2"),
            "src/lib.rs": "mod cup;\n\n" + rust.replace("1", "1 + 2"),
        },
        (),
    )


async def test_the_format_operation_uses_the_projects_formatter(write, installed):
    installed("black")
    root = write({"pyproject.toml": BLACK, "a.py": UNWRAPPED})
    assert await staged(root, {"op": "format", "path": "a.py"}) == ({"a.py": WRAPPED}, ())
