"""Which checkers a project gets, and how their words are put together."""

import sys
from itertools import chain
from pathlib import Path

import pytest

from empryo.agent.engine.engine import Engine
from empryo.genome.base.source import Source
from empryo.genome.languages import language_named
from empryo.genome.syntax.tree import ParsedFile as Syntax
from empryo.lsp_clients.checkers import pool_limits
from empryo.lsp_clients.protocol import diagnostic_requests
from empryo.lsp_clients.specs.tables import families, server_named
from tests.conftest import tree
from tests.integration.gate.kits import GO, PYTHON, RUST, TYPESCRIPT, C, file, gone, text
from tests.lsp_clients.conftest import FAKE, environment

WIDEN = text("lib.py", *PYTHON.widening)
HARMLESS = text("lib.py", "return a", "return a + 1")
INTERPRETER = Path(sys.executable).resolve()


@pytest.fixture
async def project(write, isolated):
    engines = []

    def project(files, settings=""):
        (isolated / "config.toml").write_text(settings)
        engines.append(engine := Engine(root := write(files)))

        async def judge(*ops):
            before = tree(root)
            outcome = await engine.editing.apply({"ops": list(ops)}, dry_run=True)
            assert tree(root) == before
            return outcome

        judge.engine = engine
        return judge

    yield project
    for engine in engines:
        await engine.close()


def found(diagnostics):
    return [(each.path, each.source) for each in diagnostics]


def checked(outcome):
    return [(each["checker"], each["files"]) for each in outcome.to_json()["checked"]]


async def test_a_linter_joins_where_it_is_set_up_and_repeats_nothing(project, installed):
    installed("ruff")
    judge = project({**PYTHON.files, "ruff.toml": '[lint]\nselect = ["F"]\n'})
    outcome = await judge(text("lib.py", "return a", "import os\n    return missing"))
    assert found(outcome.new_errors) == [("lib.py", "ty")]
    assert [(each.source, each.code) for each in outcome.new_warnings] == [("ruff", "F401")]
    assert "Checked 1 file by ty, 1 file by ruff (lint only)." in outcome.explain()


async def test_a_linter_alone_makes_no_pass(project, installed):
    installed("ruff")
    outcome = await project(PYTHON.files, '[languages.python]\nservers = ["ruff"]')(HARMLESS)
    assert (outcome.verdict, outcome.checkers) == ("unchecked", ("ruff",))
    assert "Only a linter" in outcome.explain()


async def test_eslint_counts_but_its_failure_stops_nothing_unless_it_was_chosen(
    project, installed, root
):
    installed("tsc")
    (root / "node_modules/.bin").mkdir(parents=True)
    (root / "node_modules/.bin/eslint").symlink_to(installed("eslint"))
    rules = 'export default [{files: ["*.ts"], rules: {"no-debugger": "error"}}];\n'
    rules += 'console.log("[config] Loaded.");\n'
    judge = project({**TYPESCRIPT.files, "eslint.config.mjs": rules})
    edit = text("near.ts", "f(1);", "f(1);\ndebugger;")
    assert found((await judge(edit)).new_errors) == [("near.ts", "eslint")]

    broken = {"eslint.config.mjs": 'throw new Error("no plugin");\n'}
    outcome = await project(broken)(edit)
    assert (outcome.verdict, "no plugin" in outcome.explain()) == ("passed", True)
    chosen = project(broken, '[languages.typescript]\nservers = ["tsc", "eslint"]')
    assert (await chosen(edit)).verdict == "inconclusive"


@pytest.mark.parametrize("choice", ['files = ["lib.py", "near.py"]', 'exclude = "far|api"'])
async def test_the_projects_own_checker_wins_and_the_default_covers_the_rest(with_mypy, choice):
    outcome = await with_mypy(PYTHON.files, choice)(WIDEN)
    assert found(outcome.new_errors) == [("far.py", "ty"), ("near.py", "mypy")]
    assert checked(outcome) == [("mypy", ["lib.py", "near.py"]), ("ty", ["api.py", "far.py"])]
    assert "stood in for api.py, far.py" in outcome.explain().replace(" and ", ", ")


@pytest.fixture
def with_mypy(project, installed, root):
    (root / ".venv/bin").mkdir(parents=True)
    (root / ".venv/bin/mypy").symlink_to(installed("mypy"))
    (root / ".venv/bin/python").symlink_to(INTERPRETER)
    return lambda files, settings: project(
        {**files, **environment(), "pyproject.toml": f"[tool.mypy]\n{settings}\n"}
    )


async def test_a_moved_file_brings_its_old_errors_to_a_stand_in(with_mypy):
    judge = with_mypy({"a.py": "", "old.py": "x: int = ''\n"}, 'files = ["a.py"]')
    outcome = await judge({"op": "move_file", "path": "old.py", "to": "new.py"})
    assert (outcome.verdict, checked(outcome)[-1]) == ("passed", ("ty", ["new.py"]))


async def test_a_command_that_reads_files_through_a_link_sees_them(with_mypy, root):
    (root / "links").mkdir()
    (root / "links/shop").symlink_to("../code")
    judge = with_mypy({"code/__init__.py": "x: int = 1\n"}, 'mypy_path="links"\npackages=["shop"]')
    outcome = await judge(text("code/__init__.py", "1", "''"))
    assert found(outcome.new_errors) == [("code/__init__.py", "mypy")]
    assert outcome.checkers == ("mypy",)


async def test_an_own_checker_that_is_not_installed_is_named(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    judge = project({**PYTHON.files, "pyrightconfig.json": "{}"})
    outcome = await judge(HARMLESS)
    assert (outcome.verdict, outcome.checkers) == ("passed", ("ty",))
    assert "`empryo servers install pyright`" in outcome.explain()
    health = await judge.engine.editing.health(judge.engine.genome())
    assert [(each.status, each.checker, each.origin, each.fix) for each in health] == [
        ("missing", None, None, "empryo servers install pyright"),
        ("proved", "ty", "Empryo", ""),
    ]


async def test_each_project_of_a_monorepo_has_its_own_server(project, monkeypatch):
    monkeypatch.setattr(pool_limits, "MAX_WARM", 1)
    files = {}
    for name, kind in (("web", "int"), ("jobs", "str")):
        files |= environment(f"{name}/.venv", {"dep.py": f"def make() -> {kind}: ...\n"})
        files |= {f"{name}/main.py": "import dep\n", f"{name}/.gitignore": ".venv\n"}
    judge = project(files)
    edits = [
        file(f"{name}/main.py", "import dep\n\nx: int = dep.make()\n") for name in ("web", "jobs")
    ]
    for _ in range(2):
        outcome = await judge(*edits)
        assert found(outcome.new_errors) == [("jobs/main.py", "ty")]
        assert checked(outcome) == [("ty", ["jobs/main.py"]), ("ty", ["web/main.py"])]


SCRIPT = """
    import pathlib, sys
    lines = pathlib.Path("lib.py").read_text().splitlines()
    pathlib.Path("litter").write_text("")
    if any("crash" in line for line in lines):
        sys.exit("out of cheese")
    bad = [f"lib.py:{n}:1: error: no sums [sum]" for n, line in enumerate(lines, 1) if "+" in line]
    print(*bad, sep="\\n")
    sys.exit(bool(bad))
"""


async def test_a_projects_check_command_runs_on_a_copy_once_it_is_trusted(project):
    check = f'[checks.house]\ncommand = ["{sys.executable}", "house"]\nlanguages = ["python"]\n'
    judge = project({**PYTHON.files, "house": SCRIPT, ".empryo.toml": check})
    assert (await judge(HARMLESS)).verdict == "passed"
    judge.engine.trust.grant()
    judge = project({})
    (error,) = (await judge(HARMLESS)).new_errors
    assert str(error) == "lib.py:2: no sums [house sum]"
    outcome = await judge(text("lib.py", "return a", "return a  # crash"))
    assert (outcome.verdict, "out of cheese" in outcome.explain()) == ("inconclusive", True)


async def test_a_command_that_finds_nothing_proves_nothing(project):
    settings = (
        '[languages.python]\nservers = []\n[checks.yes]\ncommand = ["true"]\nlanguages = ["python"]'
    )
    assert (await project(PYTHON.files, settings)(HARMLESS)).verdict == "unchecked"


@pytest.mark.parametrize("table", ["servers", "checks"])
async def test_a_hang_is_inconclusive_with_its_stderr(project, table):
    command = ["sh", "-c", "echo loading >&2; sleep 99"]
    settings = f"[gate]\ntimeout = 3\n[{table}.slow]\ncommand = {command}\n"
    settings += (
        'languages = ["python"]' if table == "checks" else '[languages.python]\nservers = ["slow"]'
    )
    outcome = await project(PYTHON.files, settings)(HARMLESS)
    assert outcome.verdict == "inconclusive"
    assert "Its stderr:\nloading" in outcome.explain()


async def test_a_server_that_misses_breaks_across_files_earns_no_pass(project, installed):
    installed("pyrefly")
    settings = '[servers.pyrefly]\ncommand = ["pyrefly", "lsp"]\n'
    settings += '[languages.python]\nservers = ["pyrefly"]'
    judge = project({**PYTHON.files, "pyrefly.toml": ""}, settings)
    outcome = await judge(text("lib.py", "return a", "return ''"))
    assert found(outcome.new_errors) == [("lib.py", "pyrefly")]
    assert (await judge(WIDEN)).verdict in ("failed", "unchecked")
    (health,) = await judge.engine.editing.health(judge.engine.genome())
    assert health.status == "blind"
    # Left to choose, Empryo runs it as a command.
    outcome = await project({})(WIDEN)
    assert found(outcome.new_errors) == [("far.py", "pyrefly"), ("near.py", "pyrefly")]


@pytest.mark.parametrize(
    ("program", "files", "op", "verdict"),
    [
        (
            "clangd",
            {"a.def": "A,\n", "a.c": 'enum {\n#include "a.def"\n};\nint a = A;\n'},
            file("a.def", "B,\n"),
            "failed",
        ),
        (
            "gopls",
            {
                **GO.files,
                "lib/a.txt": "",
                "lib/a.go": 'package lib\n\nimport _ "embed"\n\n//go:embed *.txt\nvar A string\n',
            },
            gone("lib/a.txt"),
            "unchecked",
        ),
        (
            "cargo",
            {
                **RUST.files,
                "src/a.txt": "",
                "src/lib.rs": 'pub const A: &str = include_str!("a.txt");\n',
            },
            gone("src/a.txt"),
            "failed",
        ),
    ],
)
async def test_a_file_that_is_not_source_but_is_compiled(
    project, installed, program, files, op, verdict
):
    installed(program)
    assert (await project(files)(op)).verdict == verdict


async def test_a_server_from_two_lines_of_settings_earns_its_pass(project, installed):
    """Started like this, gopls only pushes, and says "no errors" a second too early."""
    installed("gopls")
    judge = project(
        GO.files, '[servers.mine]\ncommand = ["gopls"]\n[languages.go]\nservers = ["mine"]'
    )
    outcome = await judge(text(GO.lib, *GO.widening))
    assert found(outcome.new_errors) == [(GO.far, "mine"), (GO.near, "mine")]
    outcome = await judge(text(GO.lib, "return a", "return a + 1"))
    assert outcome.verdict == "passed", outcome.explain()


@pytest.mark.parametrize(
    ("fault", "verdict"), [("push only", "inconclusive"), ("push nothing", "unchecked")]
)
async def test_pushes_that_say_nothing(project, tmp_path, monkeypatch, fault, verdict):
    monkeypatch.setattr(diagnostic_requests, "QUIET_SECONDS", 0.05)
    (tmp_path / "fault").write_text(fault)
    settings = f"[gate]\ntimeout = {2 if verdict == 'inconclusive' else 60}\n"
    settings += f"[servers.fake]\ncommand = {[*FAKE, str(tmp_path)]}\n"
    settings += '[languages.python]\nservers = ["fake"]'
    assert (await project(PYTHON.files, settings)(HARMLESS)).verdict == verdict


@pytest.mark.parametrize(
    ("program", "files", "path"),
    [
        ("clangd", {"a.c": "#ifdef NEVER\nint a = 1;\n#else\nint a = 2;\n#endif\n"}, "a.c"),
        (
            "cargo",
            {
                "Cargo.toml": RUST.files["Cargo.toml"],
                "src/lib.rs": "#[cfg(windows)]\npub fn a() -> u8 {\n    1\n}\n"
                "#[cfg(test)]\npub fn b() -> u8 {\n    2\n}\n",
            },
            "src/lib.rs",
        ),
    ],
)
async def test_an_edit_that_the_build_leaves_out_is_unchecked(
    project, installed, program, files, path
):
    installed(program)
    judge = project(files)
    outcome = await judge(text(path, "1", "3"))
    assert (outcome.verdict, "skips line" in outcome.explain()) == ("unchecked", True)
    assert (await judge(text(path, "2", "3"))).verdict == "passed"


@pytest.mark.parametrize(
    ("program", "files", "path", "content"),
    [
        ("gopls", GO.files, "lib/odd.go", "//go:build ignore\n\npackage lib\n\nvar N = 1\n"),
        ("cargo", RUST.files, "src/odd.rs", "pub const N: u8 = 1;\n"),
        ("cargo", {}, "odd.rs", "pub const N: u8 = 1;\n"),
    ],
)
async def test_a_file_outside_the_build_is_unchecked(
    project, installed, program, files, path, content
):
    installed(program)
    outcome = await project({**files, path: content})(text(path, "1", "2"))
    assert (outcome.verdict, outcome.unchecked) == ("unchecked", (path,)), outcome.explain()


async def test_a_header_reaches_c_files_through_a_file_that_empryo_does_not_read(
    project, installed
):
    installed("clangd")
    files = {"lib.h": C.files["lib.h"], "a.inc": '#include "lib.h"\n'}
    judge = project({**files, "far.c": C.files["far.c"].replace("api.h", "a.inc")})
    assert found((await judge(text("lib.h", *C.widening))).new_errors) == [("far.c", "clangd")]


def test_every_marker_parses_and_every_default_can_start():
    for language, family in families().items():
        opening = b"<?php\n" if language == "php" else b""
        source = Source("", opening + family.marker.replace("TOKEN", "empryo_1").encode() + b"\n")
        assert not (family.marker and Syntax(source, language_named(language)).root.has_error)
        assert all(map(server_named, [*family.servers, *family.linters, *chain(*family.own)]))
