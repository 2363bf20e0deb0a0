"""Go and Rust projects with more than one build, and with parts that cannot be built here."""

import pytest

from tests.integration.gate.kits import GO, RUST, file, text
from tests.integration.gate.test_sources import project

__all__ = ["project"]

MANIFEST = RUST.files["Cargo.toml"]
WIDEN = text("src/base.rs", *RUST.widening)
HARMLESS = text("src/base.rs", "    a\n", "    a + 1\n")


@pytest.fixture
def judge(project, installed):
    def judge(program, files):
        installed(program)
        return project(files, "[gate]\ntimeout = 300\n")

    return judge


def paths(outcome):
    return sorted({error.path for error in outcome.new_errors})


async def test_a_file_behind_a_build_tag_is_checked_under_that_tag(judge):
    def tagged(constraint):
        return f"//go:build {constraint}\n\npackage lib\n\nvar N = F(1)\n"

    files = {"go.mod": GO.files["go.mod"], GO.lib: GO.files[GO.lib]}
    edit = judge("gopls", files | {"lib/a.go": tagged("go1.21"), "lib/b.go": tagged("!go1.21")})
    assert paths(await edit(text(GO.lib, *GO.widening))) == ["lib/a.go", "lib/b.go"]
    assert (await edit(text("lib/b.go", "F(1)", "F(2)"))).verdict == "passed"


async def test_go_leaves_out_test_data_and_refuses_a_manifest_that_does_not_parse(judge, installed):
    edit = judge("gopls", GO.files)
    outcome = await edit(file("lib/testdata/bad.go", "package bad\n\nfunc (\n"))
    assert outcome.verdict == "passed", outcome.explain()
    assert "Left out, because they are a test's data: lib/testdata/bad.go." in outcome.notes
    unloadable = await edit(text("go.mod", "go 1.22", "go 1.22\n\nreplace a => b"))
    assert not unloadable.accepted, unloadable.explain()
    installed("go")
    outcome = await edit(text("go.mod", "go 1.22", "og 1.22"))
    errors = [(error.path, error.line, error.code) for error in outcome.new_errors]
    assert errors == [("go.mod", 3, "settings")], outcome.explain()


async def test_a_go_module_that_is_required_and_not_downloaded_is_no_error(judge):
    edit = judge("gopls", GO.files)
    use = file("lib/use.go", 'package lib\n\nimport "example.test/dep"\n\nvar _ = dep.F()\n')
    assert paths(await edit(use)) == ["lib/use.go"]
    sums = (f"example.test/dep v1.0.0{part} h1:{'A' * 43}=\n" for part in ("", "/go.mod"))
    required = text("go.mod", "go 1.22", "go 1.22\n\nrequire example.test/dep v1.0.0")
    outcome = await edit(use, required, file("go.sum", "".join(sums)))
    assert (outcome.verdict, outcome.unchecked) == ("unchecked", ("lib/use.go",)), outcome.explain()


async def test_crates_that_are_not_downloaded_cost_only_their_users(judge):
    optional = '[dependencies]\nabsent-b = { version = "1", optional = true }\n'
    features = '[features]\nmore = ["dep:absent-b"]\n[dev-dependencies]\nabsent-a = "1"\n'
    use = "pub fn t() {\n    absent_a::run(shop::base::f(1));\n}\n"
    unit_test = "#[cfg(test)]\nuse absent_a::run;\n"
    files = {
        **RUST.files,
        "Cargo.toml": MANIFEST + optional + features,
        "src/lib.rs": RUST.files["src/lib.rs"] + unit_test,
        "tests/t.rs": use,
        "fuzz/Cargo.toml": MANIFEST.replace("shop", "fuzz")
        + '[dependencies]\nabsent-a = "1"\nshop.path = ".."\n[workspace]\n',
        "fuzz/src/lib.rs": use,
        "demo/Cargo.toml": MANIFEST.replace("shop", "demo")
        + '[dependencies]\nshop.path = ".."\n[workspace]\n',
        "demo/Cargo.lock": "version = 99\n",
        "demo/src/lib.rs": "pub use shop::base::f;\n",
    }
    edit = judge("cargo", files)
    assert paths(await edit(WIDEN)) == ["src/far.rs", "src/near.rs"]
    outcome = await edit(HARMLESS)
    assert outcome.verdict == "passed", outcome.explain()
    for path in ("tests/t.rs", "fuzz/src", "demo/src"):
        assert path in outcome.explain(), outcome.explain()
    callers = (text(path, "(1)", "(1, 2)") for path in ("src/far.rs", "src/near.rs"))
    outcome = await edit(WIDEN, *callers)
    assert (outcome.verdict, "tests/t.rs" in outcome.unchecked) == ("unchecked", True)
    assert (await edit(text("tests/t.rs", "(1)", "(2)"))).unchecked == ("tests/t.rs",)
    needed = text("Cargo.toml", "[dependencies]\n", '[dependencies]\nabsent-c = "1"\n')
    outcome = await edit(needed, text("src/api.rs", "pub use", "pub use absent_c::g;\npub use"))
    assert (outcome.verdict, "cargo fetch" in outcome.explain()) == ("inconclusive", True)


async def test_cargo_builds_with_the_features_that_ci_chooses(judge):
    files = {
        "Cargo.toml": MANIFEST + "[features]\nmore = []\n",
        "src/lib.rs": 'pub mod base;\n#[cfg(feature = "more")]\npub mod near;\n',
        "src/base.rs": RUST.files["src/base.rs"],
        "src/near.rs": RUST.files["src/near.rs"],
        ".github/workflows/ci.yml": "jobs:\n  a:\n    steps:\n    - run: cargo test -F more\n",
    }
    edit = judge("cargo", files)
    assert paths(await edit(WIDEN)) == ["src/near.rs"]
    nightly = "#![feature(test)]\nextern crate test;\n"
    outcome = await edit(text("src/near.rs", "(1)", "(2)"), file("benches/b.rs", nightly))
    assert outcome.verdict == "passed", outcome.explain()
    assert paths(await edit(text("Cargo.toml", "more = []", 'more = ["no"]'))) == ["Cargo.toml"]
    dangling = text("src/base.rs", "    a\n}\n", "    a\n}\n#[derive(Debug)]\n")
    assert paths(await edit(dangling)) == ["src/base.rs"]


async def test_the_grammar_refuses_only_unmatched_brackets_in_a_file_that_cargo_skips(judge):
    edit = judge("cargo", {**RUST.files, "src/odd.rs": "fn f() {}\n"})
    outcome = await edit(text("src/odd.rs", "{}", "{ become ? f }"))
    assert [warning.code for warning in outcome.new_warnings] == ["syntax"]
    assert (outcome.verdict, paths(await edit(text("src/odd.rs", "{}", "{ (}")))) == (
        "unchecked",
        ["src/odd.rs"],
    )
