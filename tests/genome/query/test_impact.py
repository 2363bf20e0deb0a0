import pytest

from empryo.genome.query.impact import (
    as_dot,
    as_mermaid,
    as_text,
    impact,
    impact_of_target,
    impact_tree,
)
from tests.genome.cases import genome_of
from tests.support.repositories import CHAIN, commit, git


def test_impact_goes_through_symbols_and_overrides(write):
    genome = genome_of(write(CHAIN))
    radius = impact_of_target(genome, "low")[1]
    assert (radius.label, radius.direct) == ("low", ["mid.py::mid"])
    assert radius.files == ["mid.py", "top.py", "tests/test_top.py"]
    assert radius.tests == ["tests/test_top.py"]
    assert impact_of_target(genome, "test_it")[1].label == "none"
    assert "aside.py" in impact_of_target(genome, "core.py")[1].direct


@pytest.mark.parametrize(
    ("users", "label"), [(2, "low"), (3, "medium"), (9, "medium"), (10, "high")]
)
def test_label_thresholds(users, label, write):
    root = write(
        {"a.py": "def f(): ...\n"} | {f"u{n}.py": "import a\na.f()\n" for n in range(users)}
    )
    assert impact_of_target(genome_of(root), "f")[1].label == label


def test_cochange_follows_renames_and_ignores_bulk_commits(write, root):
    commit(write, {"old.py": "def f(): ...\n" + "# filler\n" * 9, "notes.md": "1"})
    commit(write, {"old.py": "def f(): pass\n" + "# filler\n" * 9, "notes.md": "2"})
    git(root, "mv", "old.py", "new.py")
    commit(write, {})
    commit(write, {"new.py": "def f(): 1\n"} | {f"bulk{n}.txt": "" for n in range(40)})
    assert impact_of_target(genome_of(root), "f")[1].cochange == [("notes.md", 2)]


def test_a_search_that_stops_early_has_the_same_label(write):
    chain = {f"m{n}.py": f"import m{n - 1}\ndef f(): m{n - 1}.f()\n" for n in range(1, 9)}
    genome = genome_of(write({"m0.py": "def f(): ...\n", **chain}))
    symbol = genome.named("m0.py", "f")[0]
    whole, near = impact(genome, symbol), impact(genome, symbol, enough_files=1)
    assert (whole.complete, len(whole.files), whole.score) == (True, 8, 1.75)
    assert (near.complete, near.files, near.score) == (False, whole.files[:3], 1.75)


def test_a_blast_radius_as_tree_mermaid_and_dot(write):
    radius = impact_of_target(
        genome_of(write(CHAIN | {'q"<.py': "import core\ncore.low()\n"})), "low"
    )[1]
    tree = impact_tree("low", radius, depth=2, width=9)
    assert list(as_text(tree)) == [
        "├── mid.py::mid",
        "│   └── mid.py::Sub.run",
        '└── q"<.py',
    ]
    assert '  n2["q#34;#60;.py"]\n' in as_mermaid(tree)
    assert '  n2 [label="q\\"<.py"];\n' in as_dot(tree)
    assert as_dot(tree).endswith("n0 -> n1;\n  n0 -> n2;\n  n1 -> n3;\n}")


def test_tests_inside_a_source_file_count(write):
    code = "fn f() {}\nmod tests {\n use super::*;\n #[test]\n fn it() { f() }\n}\n"
    radius = impact_of_target(genome_of(write({"src/lib.rs": code})), "f")[1].to_json()
    assert (radius["tests"], radius["test_cases"]) == (["src/lib.rs"], ["tests::it"])
