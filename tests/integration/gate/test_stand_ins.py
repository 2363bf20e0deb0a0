"""Python that the project does not check: what a checker is shown, and what of it may refuse."""

import json
import venv

import pytest

from tests.integration.gate import test_sources
from tests.integration.gate.kits import file, gone, text

project, with_mypy = test_sources.project, test_sources.with_mypy
MYPY = {"mypy.ini": "[mypy]\n"}
LIB = """\
import dataclasses
import unittest
from absent import Model, generate  # type: ignore


def take(a: int) -> int:
    return a


def raises(error): ...


class Bag:
    size = 1


class Other:
    def weigh(self): ...


@dataclasses.dataclass
class Point:
    x: int


@generate
class Generated:
    x: int


class Heir(Generated): ...


class Row(Model): ...
"""
IMPORTS = "import os, unittest\nimport lib\nfrom lib import *\n"
REFUSED = [
    "print(undefined)",
    "take()",
    "take(1, b=2)",
    "from lib import gone",
    "from lib import lost  # noqa",
    "lib.gone()",
    "import reqeusts",
    "Bag().weigh()",
    "Bag(1)",
    "Point(1, y=2)",
    "[1].push(2)",
]
ALLOWED = [
    "Generated(1)",
    "Heir(x=1)",
    "Row().objects",
    "with raises(ValueError): take()",
    "take(os.cpu_count())",
    "take()  # pylint: disable=no-value-for-parameter",
    "if len(os.sep): import cx_Freeze",
    "class Checks:\n    def check(self) -> None: self.assertTrue(1)",
    "class Case(Checks, unittest.TestCase): ...",
]
CONTRADICTIONS = ["take('1')", "def f() -> int: return ''", "n: int = ''"]
CODE = IMPORTS + "\n".join([*REFUSED, *ALLOWED, *CONTRADICTIONS]) + "\n"


def refused(outcome, code=CODE):
    return sorted({code.splitlines()[error.line - 1] for error in outcome.new_errors})


async def test_ty_refuses_only_what_the_source_confirms(project):
    judge = project({"lib.py": LIB, "app.py": "", **MYPY})
    assert refused(await judge(file("app.py", CODE))) == sorted(REFUSED)
    assert (await judge(file("typing_tests/a.py", f"{IMPORTS}take()\n"))).verdict == "passed"


async def test_so_does_pyright_outside_its_scope(project, installed):
    installed("pyright-langserver")
    judge = project({"lib.py": LIB, "app.py": "", "pyrightconfig.json": '{"include": ["lib.py"]}'})
    outcome = await judge(file("app.py", CODE))
    assert (outcome.checkers, refused(outcome)) == (("pyright",), sorted(REFUSED))


async def test_and_mypy_in_a_new_file_under_settings_that_the_change_loosens(with_mypy):
    judge = with_mypy({"lib.py": LIB}, "strict = true")
    outcome = await judge(file("new.py", CODE), text("pyproject.toml", "strict", "ignore_errors"))
    by_mypy = [error for error in outcome.new_errors if error.source == "mypy"]
    lines = {CODE.splitlines()[error.line - 1] for error in by_mypy}
    assert sorted(lines) == refused(outcome) == sorted(REFUSED + CONTRADICTIONS)


async def test_ignoring_missing_imports_hides_none_of_the_projects_modules(with_mypy):
    judge = with_mypy({"pkg/__init__.py": "", "pkg/a.py": ""}, "ignore_missing_imports = true")
    code = "import optional\nfrom .gone import x\nfrom pkg.lost import y\n"
    outcome = await judge(file("pkg/a.py", code))
    assert refused(outcome, code)[:2] == ["from .gone import x", "from pkg.lost import y"]
    outcome = await judge(file("pkg/a.py", "import optional\nfrom . import a\n"))
    assert (outcome.verdict, outcome.checkers) == ("passed", ("mypy",))


async def test_a_change_may_drop_an_old_python(project):
    settings = '[project]\nrequires-python = ">=3.9"\n[tool.ty.environment]\npython-version = "3.9"'
    judge = project({"pyproject.toml": settings, "a.py": ""})
    edit = file("a.py", "from typing import Self\n")
    assert (await judge(edit)).verdict == "failed"
    outcome = await judge(edit, file("pyproject.toml", settings.replace("3.9", "3.11")))
    assert outcome.verdict == "passed"


async def test_a_dependency_that_is_only_missing_here_is_a_warning(project):
    judge = project({"ty.toml": "", "requirements.txt": "Shiny>=2\n", "a.py": ""})
    outcome = await judge(file("a.py", "import shiny\nimport shinny\n"))
    assert [error.line for error in (*outcome.new_warnings, *outcome.new_errors)] == [1, 2]
    assert len(outcome.new_errors) == 1
    outcome = await judge(file("a.py", "import shiny\n"))
    assert (outcome.verdict, outcome.unchecked) == ("unchecked", ("a.py",))


@pytest.mark.parametrize("settings", [{}, {"ty.toml": ""}], ids=["default", "own"])
async def test_a_module_that_an_installed_package_lacks_is_an_error(project, root, settings):
    judge = project({"requirements.txt": "shiny>=2\nspace>=1\n", "a.py": "", **settings})
    venv.create(root / ".venv", symlinks=True)
    (packages,) = root.glob(".venv/lib/*/site-packages")
    for path in ("shiny/__init__.py", "shiny/ui.py", "space/one/__init__.py"):
        (packages / path).parent.mkdir(parents=True, exist_ok=True)
        (packages / path).touch()
    code = "import shiny.ui\nimport space.two\nfrom shiny.iu import page\n"
    assert refused(await judge(file("a.py", code)), code) == ["from shiny.iu import page"]
    assert (await judge(file("a.py", code), text("requirements.txt", "2", "3"))).accepted


async def test_an_example_may_need_a_newer_python_than_the_package(project):
    judge = project({"pyproject.toml": '[project]\nname = "a"\nrequires-python = ">=3.9"\n'})
    code = "import datetime\ndatetime.UTC\ndatetime.UTD\n"
    outcome = await judge(file("a.py", code), file("examples/b.py", code))
    errors = [(error.path, error.line) for error in outcome.new_errors]
    assert errors == [("a.py", 2), ("a.py", 3), ("examples/b.py", 3)]


async def test_a_value_that_its_users_do_not_expect(project):
    code = "LIMIT: int = 1\n\n\ndef name() -> str:\n    return 'a'\n"
    code += "SIZES: dict[str, int] = {}\nSIZES['s'] = 2\n"
    judge = project({"lib.py": code, **MYPY})
    assert (await judge(text("lib.py", "= 2", "= 'two'"))).verdict == "failed"
    for old, new in (("'a'", "42"), ("'a'", "3.5"), ("'a'", "[]"), ("= 1", "= ''")):
        assert (await judge(text("lib.py", old, new))).verdict == "failed", new
    assert (await judge(text("lib.py", "'a'", "str(42)"))).verdict == "passed"


async def test_modules_and_names_that_are_made_later(project):
    files = {
        ".gitignore": "pkg/_version.py\n",
        "pkg/__init__.py": "",
        "pkg/made.py": "for name in ['mode']:\n    globals()[name] = len\n",
        "pkg/fast.pyx": "",
    }
    code = "import pkg._version\nimport pkg.fast\nfrom pkg.made import mode\nimport pkg.gone\n"
    code += "from pkg.made import gone\n"
    assert refused(await project(files)(file("app.py", code)), code) == [
        "from pkg.made import gone",
        "import pkg.gone",
    ]


@pytest.mark.parametrize("settings", [{}, {"ty.toml": ""}], ids=["default", "own"])
async def test_a_stub_does_not_hide_its_module(project, settings):
    files = {
        "lib.py": "def f(a):\n    return a\n",
        "lib.pyi": "def f(a: int) -> int: ...\n",
        "api.pyi": "from lib import f as f\n",
        "app.py": "import lib\n\nlib.f(1)\n",
    }
    judge = project(files | settings)
    assert (await judge(text("lib.py", "return a", "return +a"))).verdict == "passed"
    assert (await judge(text("lib.pyi", "-> int", "-> float"))).verdict == "passed"
    for ops in (
        [text("lib.py", "f(a)", "f(a, b)")],
        [gone("lib.py")],
        [text("lib.pyi", "def", "def g() -> None: ...\ndef"), text("app.py", "f(1)", "g()")],
    ):
        assert [error.path for error in (await judge(*ops)).new_errors] == ["app.py"], ops


@pytest.mark.parametrize("settings", [{}, {"ty.toml": ""}], ids=["default", "own"])
async def test_code_for_other_platforms_and_versions_is_checked(project, settings):
    code = (
        "import sys\nfrom typing import TYPE_CHECKING\n\n"
        "if sys.version_info < (3, 6) and len('a'):\n    pass\n"
        "if TYPE_CHECKING:\n    pass\nelse:\n    len('b')\n\n\ndef f():\n"
        "    if sys.platform != 'win32':\n        return\n    import msvcrt\n    len('c')\n"
    )
    judge = project({"app.py": code, **settings})
    for call in ("len('a')", "len('b')", "len('c')"):
        assert (await judge(text("app.py", call, "len()"))).verdict == "failed", call
        assert (await judge(text("app.py", call, "len('')"))).verdict == "passed", call
    assert (await judge(text("app.py", "len('c')", "msvcrt.getch()"))).verdict == "passed"


@pytest.mark.parametrize(
    ("header", "settings"),
    [
        ("# mypy: ignore-errors\n", MYPY),
        ("", {"pyproject.toml": '[[tool.ty.overrides]]\ninclude = ["a*"]\nrules.all = "ignore"'}),
    ],
)
async def test_an_exempt_file_is_checked_for_certain_failures(project, header, settings):
    judge = project({"app.py": f"{header}len('')\n", **settings})
    assert (await judge(text("app.py", "len('')", "x: int = ''"))).verdict == "passed"
    assert (await judge(text("app.py", "len('')", "len()"))).verdict == "failed"


async def test_changed_notebooks_and_scripts(project):
    def notebook(*lines):
        return json.dumps({"cells": [{"cell_type": "code", "source": list(lines)}]}, indent=1)

    script = "#!/usr/bin/env python\nfrom lib import take\n\ntake(1)\n"
    judge = project({"lib.py": LIB, "bin/run": script, "n.ipynb": notebook("1\n")})
    outcome = await judge(text("bin/run", "take(1)", "take(2)"))
    assert (outcome.verdict, list(outcome.changes.files)) == ("passed", ["bin/run"])
    (error,) = (await judge(text("bin/run", "take(1)", "take()"))).new_errors
    assert (error.path, error.line) == ("bin/run", 4)
    start = "%matplotlib inline\n", "import plotting, lib\n"
    for line, verdict in (
        ("display(lib.take(1))", "passed"),
        ("lib.take()", "failed"),
        ("pip install plotting", "unchecked"),
    ):
        outcome = await judge(file("n.ipynb", notebook(*start, line)))
        assert outcome.verdict == verdict, outcome.explain()


async def test_a_script_alone_sets_pyright_up_unless_it_only_verifies_types(
    project, installed, write
):
    installed("pyright-langserver")
    judge = project({"lib.py": "", "Makefile": "types:\n\tuv run pyright\n"})
    edit = file("lib.py", "import os\n\nn: int = os.cpu_count()\n")
    assert [error.source for error in (await judge(edit)).new_errors] == ["pyright"]
    write({"Makefile": "types:\n\tpyright --verifytypes lib\n"})
    assert (await judge(edit)).verdict == "passed"


async def test_a_django_project_imports_from_the_folder_of_its_manage_py(project):
    site = {f"site/{name}.py": "" for name in ("__init__", "manage", "books/__init__", "urls")}
    judge = project({**site, "site/books/views.py": "def index(): ...\n"})
    for module, verdict in (("views", "unchecked"), ("forms", "failed")):
        outcome = await judge(file("site/urls.py", f"from books.{module} import index\n"))
        assert outcome.verdict == verdict


async def test_an_override_refuses_only_if_the_change_redeclares_that_method(project):
    bases = "class A:\n    def show(self, value): ...\nclass B:\n    def show(self, data): ...\n"
    child = "import bases\nclass C(bases.A):\n    def show(self, value): ...\n"
    judge = project({"bases.py": bases, "child.py": child})
    assert (await judge(text("child.py", "bases.A", "bases.B"))).accepted
    assert not (await judge(text("bases.py", "self, value", "self, value, unit"))).accepted


@pytest.mark.parametrize("checker", ["pyright", "ty"])
async def test_a_wider_item_type_is_no_break_for_unchecked_callers(checker, project, installed):
    if checker == "pyright":
        installed("pyright-langserver")
    lib = "def send(headers: dict[str, str]) -> None: ...\n"
    user = "import lib\nheaders = {'a': 'b'}\nlib.send(headers)\n"
    judge = project(
        {"lib.py": lib, "app.py": user, "pyrightconfig.json": '{"include": ["lib.py"]}'}
    )
    assert (await judge(text("lib.py", "str, str", "str, str | bytes"))).verdict == "passed"
    assert (await judge(text("lib.py", "dict[str, str]", "int"))).verdict == "failed"
