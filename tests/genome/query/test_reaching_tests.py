"""Which tests `impact` names, by reading the code and from a recording."""

import json
import subprocess
import sys

import pytest

from empryo.agent.surfaces.cli.app import execute
from empryo.genome.query.impact import impact, impact_of_target
from tests.genome.cases import genome_of


def ids(root, target):
    return impact_of_target(genome_of(root), target)[1].to_json()["test_cases"]


HIDDEN = {
    "lib.py": """
        import outside
        class Loader(outside.Loader):
            def get_source(self): ...
            def public(self): ...
        class Session:
            def __init__(self): ...
        class App:
            session_class = Session
            def serve(self): outside.render(Loader())
            def log_in(self): return self.session_class()
        def configure(): ...
        def reset(): ...
        def main(): ...
        if __name__ == "__main__":
            main()
    """,
    "boot.py": "import lib\nlib.configure()\nNAME = 1\n",
    "t/conftest.py": "import lib\ndef automatic(): lib.reset()\n",
    "t/test_boot.py": "from boot import NAME\ndef test(): ...\n",
    "test_serve.py": "import lib\ndef test(): lib.App().serve()\n",
    "test_in.py": "import lib\ndef test(): lib.App().log_in()\n",
    "test_own.py": "from lib import Loader\ndef test(): Loader().public()\n",
}


@pytest.mark.parametrize(
    ("target", "sure", "likely"),
    [
        ("Loader.get_source", [], ["test_own.py", "test_serve.py"]),
        ("Loader.public", ["test_own.py"], []),
        ("Session.__init__", [], ["test_in.py"]),
        ("configure", [], ["t/test_boot.py"]),
        ("reset", [], ["t/test_boot.py"]),
        ("main", [], []),
    ],
)
def test_tests_that_reach_a_symbol_by_no_reference(target, sure, likely, write):
    radius = impact_of_target(genome_of(write(HIDDEN)), target)[1]
    assert (radius.tests, radius.likely_tests) == (sure + likely, likely)
    assert not {*radius.files, *(path for path, _ in radius.reached_from)}.intersection(likely)


def test_a_method_on_an_unknown_receiver_runs_only_in_tests_that_make_its_class(write):
    files = {
        "tags.py": "class Bold:\n    def load(self): ...\nclass Link:\n    def load(self): ...\n",
        "use.py": "def read(tag): tag.load()\n",
        "test_use.py": """
            import tags, use
            def test_bold(): use.read(tags.Bold())
            def test_link(): use.read(tags.Link())
            def test_unread(): tags.Bold()
        """,
    }
    genome = genome_of(write(files))
    symbol = genome.named("tags.py", "Bold.load")[0]
    [test] = impact(genome, symbol).test_cases
    assert test.describe() == "test_use.py::test_bold via read (likely)"
    assert impact(genome, symbol, enough_files=100).tests == []


SHOP = {
    "shop.py": """
        from functools import cache
        def fee(): return 1
        def refund(): return -1
        def load_rates(): return 2
        @cache
        def rates(): return load_rates()
        def total(returned=False): return rates() + (refund() if returned else fee())
        def stock(): return 3
    """,
    "conftest.py": "import pytest, shop\n@pytest.fixture\ndef shelf(): return shop.stock()\n",
    "test_shop.py": """
        import unittest
        import shop
        def test_buy(): shop.total()
        def test_return(): shop.total(returned=True)
        def test_fee(): shop.fee()
        def test_shelf(shelf): ...
        class Common:
            def test_shared(self): shop.fee()
        class TestOne(Common): ...
        class TestTwo(Common):
            def test_shared(self): ...
        class Old(unittest.TestCase):
            def setUp(self): shop.stock()
            def test_it(self): ...
    """,
}


def names(root, target):
    return [test.partition("::")[2] for test in ids(root, target)]


def test_test_functions_come_nearest_first_with_ids_that_pytest_takes(write):
    root = write(SHOP)
    assert names(root, "fee") == ["TestOne::test_shared", "test_fee", "test_buy", "test_return"]
    assert names(root, "stock") == ["test_shelf", "Old::test_it"]
    command = [sys.executable, "-m", "pytest", "-q", *ids(root, "fee"), *ids(root, "stock")]
    assert "6 passed" in subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    last = impact_of_target(genome_of(root), "fee")[1].to_json()["test_paths"][-1]
    assert (last["via"], last["line"], last["certainty"]) == (["shop.py::total"], 4, "resolved")


def test_a_project_without_pytest_gets_the_ids_of_unittest(write):
    test = "import unittest, a\nclass A(unittest.TestCase):\n    def test_f(self): a.f()\n"
    root = write({"a.py": "def f(): ...\n", "checks/test_a.py": test})
    assert ids(root, "f") == ["checks.test_a.A.test_f"]


@pytest.mark.parametrize(
    ("runner", "expected"),
    [("vitest", ["a.test.ts:4", "a.test.ts:8"]), ("jest", ["a.test.ts"])],
)
def test_javascript_tests_are_blocks(runner, expected, write):
    test = """
        import { f } from "./a";
        describe("cart", () => {
          beforeEach(() => { f(); });
          it("adds", () => {});
        });
        describe("till", () => {
          it("rings", () => {});
          test.each([1])("opens %d", () => { f(); });
        });
    """
    manifest = json.dumps({"devDependencies": {runner: "^4.0.0"}})
    root = write({"a.ts": "export function f() {}\n", "a.test.ts": test, "package.json": manifest})
    radius = impact_of_target(genome_of(root), "f")[1]
    assert [test.case.name for test in radius.test_cases] == ["cart > adds", "till > opens %d"]
    assert ids(root, "f") == expected


def test_a_recording_names_the_tests_that_ran_it_until_its_callers_change(write, capfd):
    root = write(SHOP)
    command = f"{sys.executable} -m pytest -q -p no:cacheprovider"
    assert execute(["record", command, "--cwd", str(root), "--json"]) == 0
    assert json.loads(capfd.readouterr().out) == {"tests": 7, "status": 0}
    assert names(root, "refund") == ["test_return"]
    assert names(root, "stock") == ["test_shelf", "Old::test_it"]
    assert names(root, "load_rates") == ["test_buy", "test_return"]

    write({"test_new.py": "import shop\ndef test_new(): shop.total()\n"})
    assert names(root, "refund") == ["test_new", "test_return"]
    write({"shop.py": SHOP["shop.py"].replace("if returned", "if not returned")})
    assert names(root, "refund") == ["test_new", "test_buy", "test_return"]

    write({"shop.py": SHOP["shop.py"]})
    assert execute(["record", "--forget", "--cwd", str(root)]) == 0
    assert "test_buy" in names(root, "refund")


@pytest.mark.parametrize(("command", "code"), [("true", "no_tests"), ("no-such", "cannot_run")])
def test_a_command_that_runs_no_test_records_nothing(command, code, write, capfd):
    assert execute(["record", command, "--cwd", str(write(SHOP)), "--json"]) == 2
    assert json.loads(capfd.readouterr().out)["error"]["code"] == code


def test_a_request_reaches_what_the_templates_of_its_view_call(write):
    files = {
        "app.py": """
            from flask import Flask, render_template
            app = Flask(__name__)
            class Boat:
                def draught(self): ...
            @app.get("/boats/<number>")
            def boat(number): return render_template("boat.html", boat=Boat())
            @app.get("/tides")
            def tides(): return render_template("tides.html")
        """,
        "templates/boat.html": '{% include "depth.html" %}',
        "templates/depth.html": "{{ boat.draught() }}",
        "test_app.py": """
            def test_boat(client): client.get("/boats/1")
            def test_tides(client): client.get("/tides")
        """,
    }
    assert ids(write(files), "Boat.draught") == ["test_app.py::test_boat"]
