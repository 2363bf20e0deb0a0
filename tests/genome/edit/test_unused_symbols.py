"""`unused_symbols` lists what nothing uses, and `safe_delete` agrees with it."""

from empryo.genome.edit.move.unused_symbols import unused_symbols
from empryo.genome.edit.ops.batch import apply_batch
from empryo.genome.edit.rename.uses import UseFinder
from tests.genome.cases import NoCheckers, genome_in_memory

PROJECT = {
    "pyproject.toml": '[project]\nname = "shop"\n\n[project.scripts]\nshop = "shop.cart:main"\n',
    "shop/__init__.py": "from .cart import published\n",
    "shop/cart.py": '''import enum

from web import app

LIMIT = 3  # LIMIT is only in this comment.
KEYED = 4


def main():
    return Cart().total(), Size(1), Gift()


def published(): ...


def countdown(n):
    """Call countdown."""
    return n and countdown(n - 1)


@app.route("/")
def home(): ...


@main.command()
def serve(): ...


class Size(enum.Enum):
    SMALL = 1


class Cart:
    def __len__(self): ...
    def total(self): ...
    def weight(self): ...
    def label(self): ...
    def shown(self): ...


class Gift(Cart):
    def total(self): ...


class Crate:
    def nail(self): ...
''',
    "shop/views.py": "print(input().pop().label(), {}['KEYED'])\n",
    "templates/cart.html": "{{ cart.shown }}\n",
    "tests/conftest.py": """import pytest


def pytest_configure(config): ...


@pytest.fixture
def basket(): ...


@pytest.fixture
def idle(): ...
""",
    "tests/test_cart.py": "def test_total(basket): ...\n",
    "web/package.json": '{"name": "web", "main": "index.ts"}',
    "web/index.ts": 'export { open } from "./door";\n',
    "web/door.ts": "export function open() {}\nfunction shut() {}\nexport default shut;\n",
    "web/tap.ts": 'import { Readable } from "node:stream";\n() => new Tap();\n'
    "class Tap extends Readable {\n  _read() {}\n}\n",
    "web/vite.config.ts": "const config = {};\nexport default config;\n",
}


def genome(write):
    return genome_in_memory(write(PROJECT), PROJECT)


async def test_only_what_can_go_without_a_question_is_listed(write):
    project = genome(write)
    targets = [symbol.target for symbol in unused_symbols(project)]
    assert targets == [
        "shop/cart.py::LIMIT",
        "shop/cart.py::countdown",
        "shop/cart.py::Cart.weight",
        "shop/cart.py::Crate",
        "tests/conftest.py::idle",
        "web/door.ts::shut",
    ]
    ops = [{"op": "safe_delete", "target": target} for target in targets]
    changes = await apply_batch(project, {"ops": ops}, NoCheckers(), 10)
    assert set(changes.files) == {target.partition("::")[0] for target in targets}
    assert not changes.undecided


def test_paths_limit_the_list_but_not_the_search_for_uses(write):
    found = unused_symbols(genome(write), ["tests/", "web/door.ts"])
    assert [symbol.name for symbol in found] == ["idle", "shut"]


def test_a_member_that_a_library_may_read_is_not_listed(write, tmp_path_factory):
    installed = tmp_path_factory.mktemp("installed")
    (installed / "orm.py").write_text(
        "class Base(type):\n    def __new__(cls, name, bases, attrs):\n"
        "        return attrs.pop('Meta'), name.has_window\n\n\nclass Model:\n    pass\n"
    )
    files = {
        "a.py": "import orm\nimport unread\n\n\nclass Pen(orm.Model):\n    class Meta: ...\n\n\n"
        "class Join:\n    has_window = False\n    has_door = False\n\n\n"
        "class Task(unread.Base):\n    def _on_start(self): ...\n\n\nprint(Pen, [Join()], Task)\n"
    }
    project = genome_in_memory(write(files), files)
    assert [symbol.name for symbol in unused_symbols(project, folders=[installed])] == ["has_door"]
    finder = UseFinder(project, [installed])
    (place,) = finder.find(project.named("a.py", "Pen.Meta")[0], new="Options").outside
    assert place.reason.startswith("orm reads Meta")
