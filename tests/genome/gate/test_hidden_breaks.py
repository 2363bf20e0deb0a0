"""Breaks that type checkers accept: failing cycles, dotted strings, settings and suppressions."""

import subprocess
import sys

import pytest

from empryo.genome.gate.checks import import_cycles
from tests.genome.gate.test_checks import findings  # noqa: F401

# ruff: noqa: F811

A = "from b import two\n\n\ndef one():\n    return two()\n"
B = "def two():\n    return 2\n"
PAIR = {"a.py": A, "b.py": B}
LATE = {"p/__init__.py": "from . import b\n", "p/a.py": A.replace("b", ".b", 1), "p/b.py": B}
WHOLE = {"a.py": "import b\nX = 1\n", "b.py": "import a\n"}


@pytest.mark.parametrize(
    ("files", "edits", "where"),
    [
        (PAIR, {"b.py": "from a import one\n" + B}, "b.py:1"),
        (PAIR, {"b.py": B + "from a import one\n"}, "b.py:3"),
        (PAIR, {"b.py": "import a\n" + B}, "a.py:1"),
        (PAIR, {"b.py": B + "def f():\n    from a import one\nf()\n"}, "b.py:4"),
        (WHOLE, {"b.py": "import a\nclass C:\n    x = a.X\n"}, "b.py:3"),
        ({**PAIR, "b.py": B + "import a\n"}, {"b.py": "import a\n" + B}, "a.py:1"),
        (LATE | {"p/b.py": B + "from .a import one\n"}, {"p/__init__.py": ""}, "p/b.py:3"),
        (LATE, {"p/b.py": B + "from .a import one\n"}, None),
        (PAIR, {"b.py": B + "import a\n"}, None),
        (PAIR, {"b.py": B + "def f():\n    from a import one\n"}, None),
        (PAIR, {"b.py": B + "try:\n    from a import one\nexcept ImportError:\n    pass\n"}, None),
        (PAIR, {"b.py": "MYPY = False\nif MYPY:\n    from a import one\n" + B}, None),
        (PAIR, {"b.py": B + "from a import *\n"}, None),
        (PAIR, {"b.py": B + "def f():\n    from a import one\n    yield\nf()\n"}, None),
        (PAIR, {"b.py": B + "def f(x):\n    if x: return\n    from a import one\nf(1)\n"}, None),
        (WHOLE, {"b.py": "import a\nf = lambda: a.X\ng = (a.X for _ in [1])\n"}, None),
    ],
)
def test_a_python_cycle_is_refused_just_where_python_fails(findings, write, files, edits, where):
    assert findings(files, edits, seen=True) == [f"error import-cycle {where}"] * bool(where)
    root = write(edits)
    modules = [path[:-3].replace("/", ".") for path in files if "__" not in path]
    commands = ([sys.executable, "-SB", "-c", f"import {module}"] for module in modules)
    failed = [subprocess.run(line, cwd=root, capture_output=True).returncode for line in commands]
    assert any(failed) == bool(where)


def test_a_cycle_that_failed_before_is_no_new_error(findings):
    files = {**PAIR, "b.py": "from a import one\n" + B}
    assert findings(files, {"b.py": "import a\n" + files["b.py"]}, seen=True) == []


def test_an_ordinary_edit_in_a_cycle_simulates_nothing(findings, monkeypatch):
    circles = []
    monkeypatch.setattr(
        import_cycles.LoadSimulation, "circle", lambda _, paths: circles.extend(paths) or set()
    )
    files = {**PAIR, "b.py": B + "import a\n"}
    findings(files, {"a.py": "import os\n" + A.replace("two()", "-two()") + "def more(x): ...\n"})
    assert circles == []


BASE = 'import { make } from "./b";\nexport class Base { m() { return make(); } }\n'
MAKE = "export function make() { return 1; }\n"
CHILD = 'import { Base } from "./a";\n' + MAKE


@pytest.mark.parametrize(
    ("first", "code", "found"),
    [
        ("a", "export class Child extends Base {}", ["error import-cycle b.ts:3"]),
        ("b", "export class Child extends Base {}", ["warning import-cycle b.ts:3"]),
        ("a", "export const one = new Base();", ["error import-cycle b.ts:3"]),
        ("a", "export class Other { base = new Base(); }", []),
        ("a", "export const later = { get: () => Base, m() { return Base; } };", []),
        ("a", "export let base: Base;", []),
        ("a", "export { Base };", []),
    ],
)
def test_a_cycle_of_es_modules_is_refused_where_it_is_entered(findings, first, code, found):
    files = {"a.ts": BASE, "b.ts": MAKE, "start.ts": f'import "./{first}";\n'}
    assert findings(files, {"b.ts": CHILD + code}, seen=True) == found


GUARD = "import json\nclass Guard:\n    def check(self): ...\n"
SHOP = {"shop/__init__.py": "", "shop/layers.py": GUARD}
RENAMED = GUARD.replace("Guard", "Gate")


@pytest.mark.parametrize(
    ("path", "text", "layers", "severity"),
    [
        ("s.py", 'LAYERS = ["shop.layers.Guard"]', None, "error"),
        ("s.py", 'LAYERS = {"shop.layers.Guard": 1}', RENAMED, "error"),
        ("s.py", 'URLS = "shop.layers"', None, "error"),
        ("s.py", 'patch("shop.layers.Guard.check")', GUARD.replace("check", "test"), "error"),
        ("s.py", 'patch("shop.layers.json")', GUARD.replace("import json", ""), "error"),
        ("s.py", 'register("shop.layers.Guard")', RENAMED, "warning"),
        ("pyproject.toml", 'scripts.shop = "shop.layers:Guard"', RENAMED, "error"),
        ("log.yaml", "class: shop.layers.Guard", None, "error"),
        ("s.py", 'LAYERS = ["shop.layers.Guard"]', RENAMED + "Guard = Gate\n", None),
        ("s.py", 'LAYERS = ["shop.layers.Guard"]', "from outside import Guard\n", None),
        ("s.py", 'LAYERS = ["shop.layers.Guard"]', "def __getattr__(name): ...\n", None),
        ("s.py", 'LAYERS = ["shop.layers.Never", "other.layers.Guard"]', None, None),
        ("s.py", 'FILE = "shop.layers.json"', None, None),
        ("s.py", 'log = getLogger("shop.layers")', None, None),
        ("s.py", 'CONFIG = {"shop.layers": {"level": 1}}', None, None),
        ("s.py", '"""See "shop.layers.Guard"."""  # "shop.layers.Guard"', None, None),
        ("pyproject.toml", 'module = "shop.layers"  # shop.layers.Guard', None, None),
    ],
)
def test_a_dotted_string_that_no_longer_resolves(findings, path, text, layers, severity):
    found = findings({**SHOP, path: text}, {"shop/layers.py": layers}, seen=True)
    assert [line.split()[::2] for line in found] == [[severity, f"{path}:1"]] * bool(severity)


TOOLS = """import pytest, threading
class Saw:
    def cut(self): ...
class Job(threading.Thread):
    def run(self): ...
@pytest.fixture
def bench(): ...
@pytest.fixture
def anyio_backend(): ...
"""


@pytest.mark.parametrize(
    ("path", "text", "name", "severity"),
    [
        ("a.py", 'mock.patch.object(Saw, "cut")', "cut", "error"),
        ("a.py", 'getattr(Saw(), "cut")', "cut", "error"),
        ("a.py", 'getattr(Saw(), "cut", None)', "cut", "warning"),
        ("a.py", 'mock.patch.object(Saw, "cut", create=True)', "cut", "warning"),
        ("a.py", 'mock.patch.object(Job, "run")', "run", "warning"),
        ("a.py", 'getattr(unknown, "cut")', "cut", None),
        ("a.rst", ":meth:`conftest.Saw.cut`", "cut", "warning"),
        ("test_a.py", "def test_a(bench): ...", "bench", "error"),
        ("test_a.py", 'pytestmark = pytest.mark.usefixtures("bench")', "bench", "error"),
        ("test_a.py", "def test_a(anyio_backend): ...", "anyio_backend", "warning"),
        ("test_a.py", '@mark.parametrize("bench", [1])\ndef test_a(bench): ...', "bench", None),
    ],
)
@pytest.mark.parametrize("seen", [True, False])
def test_a_name_that_no_longer_resolves(findings, path, text, name, severity, seen):
    imports = "from unittest import mock\nfrom conftest import Job, Saw\n"
    files = {"conftest.py": TOOLS, path: imports + text}
    found = findings(files, {"conftest.py": TOOLS.replace(f"def {name}", "def other")}, seen=seen)
    assert found == [f"{severity} missing-symbol {path}:3"] * bool(severity)


CONFLICT = "<<<<<<< HEAD\n{0}\n=======\n{0}\n>>>>>>> topic\n"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        *(
            (path, text, CONFLICT.format(text))
            for path, text in {
                "pyproject.toml": "a = 1",
                "package.json": "{}",
                "ci.yml": "a: 1",
                "go.mod": "module a",
                "requirements.txt": "a",
                "already.json": "{{ template }}",
            }.items()
        ),
        ("package.json", "{}", '{"a": 1,}'),
        ("package.json", "{}", ""),
        ("setup.cfg", "[a]", "a = 1"),
        ("pom.xml", "<a/>", "<a>"),
        ("deno.jsonc", "{} // A comment.", "{"),
    ],
)
def test_settings_that_no_longer_parse(findings, path, old, new):
    assert findings({path: old}, {path: new}) == [f"error syntax {path}:1"]


def test_a_tests_toml_may_be_of_a_newer_version_but_not_a_manifest(findings):
    paths = ["tests/data/a.toml", "tests/app/pyproject.toml"]
    found = findings(dict.fromkeys(paths, "a = 1"), dict.fromkeys(paths, "a = 07:32"))
    assert found == ["error syntax tests/app/pyproject.toml:1"]


def test_a_cycle_that_fails_from_the_only_program_is_an_error(findings):
    files = {"lib.ts": "export const a = 1;"}
    cycle = 'import { b } from "./run";\nexport const a = 1;\nexport const c = b;\n'
    files["run.ts"] = 'import { a } from "./lib";\nexport const b = 1;\nexport const f = () => a;\n'
    assert findings(files, {"lib.ts": cycle}) == ["error import-cycle lib.ts:3"]


@pytest.mark.parametrize("path", ["merging.md", "tests/inputs/bad.json"])
def test_a_document_or_a_new_test_input_may_be_malformed(findings, path):
    assert findings({"a.py": ""}, {path: CONFLICT.format("a")}) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "line"),
    [
        ("a.py", "f(1)\n", "f(1)  # type: ignore\n", 1),
        ("a.py", "f(1)\n", "f(1)  # noqa # ty:ignore[a]\r\n", 1),
        ("a.py", "f(1)\n", "f(1)  # pyright: ignore[a]\n", 1),
        ("a.py", "f(1)\n", "# mypy: ignore-errors\nf(1)\n", 1),
        ("a.py", "f(1)\n", "# pyright: reportCallIssue=false\nf(1)\n", 1),
        ("a.py", "f(1)  # type: ignore[a]\n", "f(1)  # type: ignore[a, b]\n", 1),
        ("a.py", "f(1)  # type: ignore[a]\n", "f(1)  # type: ignore\n", 1),
        ("a.py", "f(1)  # type: ignore\nx = y\n", "f(1)\nx = y  # type: ignore\n", 2),
        ("a.py", "f(1)  # type: ignore\n", "f(1)  # type: ignore\n" * 2, 2),
        ("a.ts", "f(1);\n", "// @ts-expect-error\nf(1);\n", 1),
        ("a.ts", "f(1);\n", "/* @ts-nocheck */\nf(1);\n", 1),
        ("a.js", "f(1);\n", "f(1); // eslint-disable-line no-undef\n", 1),
        ("a.vue", "<p/>\n", "<!-- @vue-ignore -->\n<p/>\n", 1),
        ("a.rs", "fn f() {}\n", "#[allow(arithmetic_overflow)]\nfn f() {}\n", 1),
        ("lib.rs", "#![deny(unused)]\n", "#![deny(unused)]\n#[allow(dead_code)]\nfn f() {}\n", 2),
        ("a.rs", "fn f() {}\n", "#[allow(dead_code)]\nfn f() {}\n", 0),
        ("a.py", "f(1)  # type: ignore\n", "if x:\n    f(1, 2)  # type: ignore[a]\n", 0),
        ("a.py", "f(1, 2)  # type: ignore\n", "f(  # type: ignore\n    1, 2\n)\n", 0),
        ("a.py", "x = 1\n", "# mypy: disallow-any-generics\nx = '# type: ignore'\n", 0),
        ("a.ts", "// @ts-ignore\nf(1);\n", "g();\n// @ts-ignore: why\nf(2);\n", 0),
        ("a.ts", "f(1);\n", "f(`// @ts-ignore`);\n", 0),
    ],
)
def test_an_added_suppression_is_a_warning(findings, path, old, new, line):
    expected = [f"warning added-suppression {path}:{line}"] * bool(line)
    assert findings({path: old}, {path: new}, seen=True) == expected


def test_a_suppression_may_go_to_another_file_with_its_code(findings):
    imported, function = "import odd  # type: ignore\n", "def f():\n    odd(1)  # type: ignore\n"
    edits = {"a.py": imported, "b.py": imported + function}
    assert findings({"a.py": imported + function}, edits, seen=True) == []
