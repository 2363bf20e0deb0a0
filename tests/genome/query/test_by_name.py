"""The questions about references by name, and about uses from outside the code."""

import pytest

from empryo.genome.query.by_name import dotted_paths, names_taken_from, outside_uses
from tests.genome.cases import SAVED, genome_of

OUTSIDE = {
    "conftest.py": """
        import pytest
        def pytest_configure(config): ...
        @pytest.fixture(autouse=True)
        def quiet(): ...
        @pytest.fixture(autouse=False)
        def oven(heat): ...
    """,
    "test_a.py": """
        import pytest
        @pytest.fixture
        def heat(): ...
        @pytest.fixture
        def tray(): ...
        def test_bake(oven): ...
    """,
    "tests/shared.py": "class Common:\n    def test_flat(self, tray): ...\n",
    "walk.py": """
        import unittest
        class Walker:
            def walk(self, node):
                name = f"visit_{node.kind}"
                getattr(self, name)(node)
        class Checks(unittest.TestCase): ...
        def test_line(): ...
    """,
    "more.py": """
        from walk import Checks, Walker
        class Printer(Walker):
            def visit_leaf(self, node): ...
        class Guest:
            def visit_home(self): ...
        class MoreChecks(Checks):
            def test_more(self): ...
    """,
}


def test_what_is_used_from_outside_and_whether_a_rename_keeps_that(write):
    genome = genome_of(write(OUTSIDE))
    found = {
        symbol.name: [(use.role, use.survives("test_x")) for use in uses]
        for path in genome.files
        for symbol in genome.symbols(path)
        if (uses := outside_uses(genome, symbol))
    }
    assert found == {
        "pytest_configure": [("hook", False)],
        "quiet": [("autouse", True)],
        "heat": [("fixture", False)],
        "tray": [("fixture", False)],
        "test_flat": [("test", True)],
        "test_bake": [("test", True)],
        "Checks": [("test", True)],
        "visit_leaf": [("pattern", False)],
        "MoreChecks": [("test", True)],
        "test_more": [("test", True)],
    }


MILL = {
    "mill/__init__.py": "",
    "mill/wheel.py": "import os, time\nfrom math import pi, tau\ndef turn():\n    '>>> 1'\n",
    "pyproject.toml": '[project.scripts]\né = "mill.wheel:turn"\n',
    "guide.md": "é\n\n>>> from mill.wheel import turn\n>>> from mill import wheel\n",
    "t.py": """from unittest.mock import patch
from mill import wheel
patch("mill.wheel.time.sleep"), patch.object(wheel, "pi")
COLUMN = "mill.wheel.id"
""",
}


@pytest.mark.parametrize("saved", SAVED)
def test_dotted_paths_are_split_after_their_module(write, saved):
    genome = genome_of(write({path: SAVED[saved](text.encode()) for path, text in MILL.items()}))
    found = [
        (each.text, genome.snapshot.read(each.path)[each.start : each.module_end], each.members)
        for each in dotted_paths(genome, "wheel")
    ]
    assert found == [
        ("mill.wheel import turn", b"mill.wheel", ("turn",)),
        ("mill.wheel:turn", b"mill.wheel", ("turn",)),
        ("mill.wheel.time.sleep", b"mill.wheel", ("time", "sleep")),
    ]


def test_strings_keep_the_imports_that_they_name(write):
    taken = names_taken_from(genome_of(write(MILL)), "mill/wheel.py")
    assert taken & {"os", "time", "pi", "tau"} == {"time", "pi"}


def test_a_file_that_only_refers_to_code_is_not_source(write):
    genome = genome_of(write(MILL | {"secrets.toml": 'a = "mill.wheel:turn"\n'}))
    assert (genome.summary().files, genome.summary().parsed, genome.facts("guide.md")) == (
        3,
        3,
        None,
    )
    assert genome.linked_to("mill/wheel.py") == ["guide.md", "pyproject.toml"]
    assert genome.users_of("mill/wheel.py") == []
