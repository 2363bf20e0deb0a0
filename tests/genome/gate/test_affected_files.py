"""Which files a change affects. A case in `affected_files/` has files, a new text (`> path`),
and under `affected` the files to check; `if inferring` lists the further ones for a checker that
infers return types."""

import re

import pytest

from empryo.genome.edit.changeset import Change, ChangeSet, Renamed
from empryo.genome.files.project import Project
from empryo.genome.gate.affected_files import find_affected_files
from empryo.genome.index.index import Index
from empryo.genome.index.update import with_overlays
from tests.genome.cases import SAVED, genome_of, load


@pytest.mark.parametrize("saved", ["clean", "crlf"])
@pytest.mark.parametrize("case", load("gate/affected_files"))
def test_case(case, saved, write):
    texts = {name: SAVED[saved](text.encode()) for name, text in case.items()}
    before = genome_of(write({n: data for n, data in texts.items() if re.match(r"[^>]*\.", n)}))
    edits = {name[2:]: data for name, data in texts.items() if name.startswith("> ")}
    changes = ChangeSet({path: Change(texts[path], data) for path, data in edits.items()})
    found = find_affected_files(before, with_overlays(before, changes.overlays), changes)
    affected = {*edits, *case["affected"].split()}
    assert found.narrowed("declared") == affected
    assert found.narrowed("returns") == affected | set(case.get("if inferring", "").split())
    assert found.narrowed("unknown") == found.possible


@pytest.mark.parametrize(("result", "others"), [(b"1", []), (b'"1"', ["index.ts", "far.ts"])])
def test_a_rename_that_changes_no_type_affects_only_the_users_of_the_name(result, others, write):
    files = {
        "lib.ts": b"export const old = () => 1;\n",
        "index.ts": b'export * from "./lib";\n',
        "near.ts": b'import { old } from "./index";\nexport const n = old();\n',
        "missed.ts": b'import { old } from "./index";\nold();\n',
        "far.ts": b'import { n } from "./near";\nn.toFixed();\n',
    }
    before = genome_of(write(files))
    edits = {
        path: Change(files[path], files[path].replace(b"old", b"fresh").replace(b"1", result))
        for path in ("lib.ts", "near.ts")
    }
    rename = Renamed("old", "fresh", False, False, frozenset(["lib.ts"]))
    changes = ChangeSet(edits, renames=(rename,))
    found = find_affected_files(before, with_overlays(before, changes.overlays), changes)
    assert found.narrowed("returns") == {*edits, "missed.ts", *others}


@pytest.mark.parametrize(
    ("addition", "affected"),
    [
        (b'version = "2"\ndependencies = ["a"]\n[tool.pytest]\na = 1\n', set()),
        (b'requires-python = ">=3.12"\n', {"a.py"}),
        (b"[tool.mypy]\nstrict = true\n", {"a.py"}),
        (b"[tool.setuptools]\npackage-dir = {a = 'b'}\n", {"a.py"}),
    ],
)
def test_only_what_checkers_read_of_a_pyproject_affects_every_file(addition, affected, write):
    old = b'[project]\nname = "a"\n'
    before = genome_of(write({"pyproject.toml": old, "a.py": b""}))
    changes = ChangeSet({"pyproject.toml": Change(old, old + addition)})
    after = with_overlays(before, changes.overlays)
    assert find_affected_files(before, after, changes).possible == affected


def test_a_save_during_one_verdict_does_not_mislead_the_next(write):
    files = {"lib.py": b"def f(): return 1\n", "user.py": b"from lib import f\nf()\n"}
    index = Index(Project(write(files)))
    changes = ChangeSet({"lib.py": Change(files["lib.py"], b"def f(a): return 1\n")})

    def affected(before):
        return find_affected_files(
            before, with_overlays(before, changes.overlays), changes
        ).narrowed("declared")

    indexed = index.current({})
    write({"user.py": b"import lib\n"})
    affected(indexed)
    write(files)
    assert affected(index.current({})) == {"lib.py", "user.py"}


GO = {
    "go.mod": "module shop\n",
    "lib/lib.go": "package lib\n\ntype Size int\n\nfunc F(a Size) { print(1) }\n\nfunc G() {}\n",
    "user.go": 'package main\n\nimport "shop/lib"\n\nfunc main() { lib.F(1) }\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\n',
    "src/lib.rs": "pub type Size = u8;\npub fn f(a: Size) { print(1) }\npub fn g() {}\n",
    "tests/ui/user.rs": "use shop::f;\nfn main() { f(1) }\n",
}


@pytest.mark.parametrize(
    ("files", "old", "new", "is_spared"),
    [
        (GO, "print(1)", "print(2)", True),
        (GO, "G()", "G(b int)", True),
        (GO, "a Size", "a, b Size", False),
        (GO, "Size int", "Size string", False),
        (RUST, "print(1)", "print(2)", True),
        (RUST, "g()", "g(b: u8)", True),
        (RUST, "pub fn f", "fn f", False),
        (RUST, "u8", "char", False),
    ],
)
def test_a_file_that_uses_no_altered_name_needs_no_checker(write, files, old, new, is_spared):
    _, lib, user = files
    before, edited = genome_of(write(files)), files[lib].replace(old, new)
    changes = ChangeSet({lib: Change(files[lib].encode(), edited.encode())})
    found = find_affected_files(before, with_overlays(before, changes.overlays), changes)
    assert user in found.certain
    assert found.unaffected([lib, user]) == ({user} if is_spared else set())
