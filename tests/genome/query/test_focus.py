"""What `map --focus` puts first."""

import pytest

from empryo.genome.files.project import Project
from empryo.genome.index.index import Index
from empryo.genome.query.repo_map import repo_map, terms
from tests.genome.cases import genome_of
from tests.support.repositories import commit, git

SHOP = {
    "a.py": "",
    "core.py": "def run(): ...\n",
    "data.py": "import core\ncore.run()\n",
    "money.py": 'import core\ndef check(): raise ValueError("Insufficient funds")\n',
    "shipping.py": "import core\ndef parseHTTPHeaders(): core.run()\n",
    "wrapper.py": "import shipping\n" + "shipping.parseHTTPHeaders()\n" * 9,
    "tests/test_money.py": "import money\ndef test_overdraft(): money.check()  # funds, funds\n",
}


@pytest.mark.parametrize(
    ("focus", "first"),
    [
        ("It says: insufficient funds", "money.py"),
        ("`parseHTTPHeaders` is slow", "shipping.py"),
        ("the test of an overdraft", "tests/test_money.py"),
        ('File "/srv/shop/data.py", line 2: insufficient funds', "data.py"),
        ("a.py", "a.py"),
        ("run", "core.py"),
        ("zzz \udcff \ud800", "core.py"),
        ("?", "core.py"),
    ],
)
def test_a_focus_finds_its_file(focus, first, write):
    assert repo_map(genome_of(write(SHOP)), focus).files[0] == first


def test_a_test_that_matches_points_at_what_it_uses(write):
    files = repo_map(genome_of(write(SHOP)), "an overdraft goes through").files
    assert files[:2] == ["tests/test_money.py", "money.py"]


def test_names_and_prose_meet_in_the_same_terms():
    assert terms(b"parseHTTPHeaders").keys() == terms(b"parse_http_header").keys()
    assert terms(b"parsing the headers").keys() & terms(b"parseHeader") == {"pars", "head"}
    assert terms("größe".encode()).keys() & terms("die größe".encode())


def test_a_focus_learns_from_earlier_commit_messages(write, root):
    commit(write, SHOP)
    for name, message in (("data.py", "Stop a deadlock"), ("money.py", "Speed up")):
        write({name: SHOP[name] + "\n"})
        git(root, "commit", "-am", message)
    assert repo_map(genome_of(root), "another deadlock").files[0] == "data.py"


def test_a_focus_sees_edits_and_unsaved_buffers(write):
    index = Index(Project(write(SHOP)))
    assert repo_map(index.current({}), "refund").files[0] == "core.py"
    write({"a.py": "# refund\n"})
    assert repo_map(index.current({}), "refund").files[0] == "a.py"
    unsaved = {"a.py": b"", "data.py": b"# refund\n"}
    assert repo_map(index.current(unsaved), "refund").files[0] == "data.py"
