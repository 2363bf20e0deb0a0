"""How a project runs mypy, as its scripts say."""

import pytest

from empryo.genome.files.project import Project
from empryo.lsp_clients.discovery.mypy_runs import MypyRun, mypy_runs, no_looser
from tests.lsp_clients.conftest import scan

STRICT = MypyRun(("--strict",), ("src", "tests"))
HOOK = "repos:\n- repo: https://example.test/mirrors-mypy\n  hooks:\n  - id: mypy\n"


@pytest.fixture
def runs(write):
    return lambda files, folder="": mypy_runs(scan(Project(write(files))), folder)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "tox.ini",
            "[testenv]\ndeps = mypy\ncommands =\n  types: mypy --strict {posargs:src tests}",
        ),
        (
            "tox.ini",
            b"\xef\xbb\xbf[a]\r\ncommands = {envpython} -m mypy --strict \\\r\n  src tests",
        ),
        ("tox.toml", '[env.a]\ncommands = [["mypy", "--strict", "{tox_root}/src", "tests"]]'),
        ("pyproject.toml", '[tool.hatch.envs.a.scripts]\na = "mypy --strict {args:src tests}"'),
        (
            "pyproject.toml",
            '[tool.poe.tasks]\na = {cmd = "mypy --strict src/ tests", help = "mypy"}',
        ),
        ("pyproject.toml", '[tool.pdm.scripts]\na = {cmd = ["mypy", "--strict", "src", "tests"]}'),
        (
            "noxfile.py",
            "A = ['src', 'tests']\ndef a(s):\n  s.run('mypy', '--strict', *(s.posargs or A))",
        ),
        ("Makefile", "ALL := src tests\nmypy: setup\n\t@$(BIN)/mypy --strict $(ALL) | tee log"),
        ("justfile", "a:\n  uv run --with mypy mypy --strict src tests # all\n"),
        ("scripts/check", 'export ALL="src tests"\n${PREFIX}mypy --strict $ALL "$@"\n'),
        (
            ".github/workflows/ci.yml",
            "jobs:\n  a:\n    steps:\n    - run: |\n        pip install mypy\n"
            "        mypy --strict --python-version ${{ matrix.v }} src tests\n"
            "        mypy src tests\n",
        ),
        (
            "Makefile",
            "a:\n\tmypy --strict --python-executable ./evil --junit-xml=x --html-report out "
            "--cache-dir c --pdb @more /etc ../up src tests",
        ),
    ],
)
def test_a_script_gives_files_and_harmless_options(runs, path, text):
    assert runs({path: text}) == [STRICT]


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "a:\n\trm -r .mypy_cache\n\techo mypy src\n\tpython -m pip install mypy x"},
        {"Makefile": "a:\n\tmypy --version\n\tcd other && mypy src\n\tmypy 'unclosed"},
        {"noxfile.py": "mypy(", "tox.ini": "mypy", ".github/workflows/a.yml": "[mypy"},
        {"Makefile": "a:\n\tmypy --strict b", "mypy.ini": "[mypy]\nfiles = a"},
        {".pre-commit-config.yaml": HOOK, "mypy.ini": "[mypy]\npackages = a"},
    ],
)
def test_what_says_nothing_of_the_projects_run(runs, files):
    assert runs(files) == [MypyRun()]


def test_each_platform_runs_and_so_do_the_oldest_and_newest_python(runs):
    flags = ["--python-version=3.10", "--python-version=3.9", "--python-version=3.13"]
    script = "".join(f"\tmypy {flag} a\n" for flag in [*flags, "--platform=win32"])
    found = runs({"Makefile": f"a:\n{script}"})
    assert [run.options for run in found] == [(flags[2],), (flags[1],), ("--platform=win32",)]


def test_a_change_to_a_script_may_raise_the_version_but_drop_no_flag():
    old = MypyRun(("--strict", "--python-version=3.9"), ("a",))
    (run,) = no_looser([old], [MypyRun(("--python-version=3.10",), ("a",))])
    assert run.options == ("--strict", "--python-version=3.10")


def test_further_scripts_add_only_the_files_that_the_first_leaves_out(runs):
    scripts = {"tox.ini": "[a]\ncommands = mypy a", "Makefile": "t:\n\tmypy a/b\n\tmypy c\n"}
    found = runs({**scripts, ".pre-commit-config.yaml": HOOK})
    assert [run.files for run in found] == [("a",), ("c",), ()]
    assert found[-1].exclude == ("^a(/|$)", "^c(/|$)")


def test_a_hook_and_a_folder(runs):
    (hook,) = runs({".pre-commit-config.yaml": HOOK + "    files: ^src/\n    exclude: gen\n"})
    assert (hook.only, hook.exclude) == ("^src/", ("gen",))
    assert {"--ignore-missing-imports", "--no-site-packages"} < set(hook.options)
    script = {"Makefile": "a:\n\tcd web && MYPYPATH=src mypy -p shop"}
    assert runs(script, "web") == [MypyRun(modules=(("--package", "shop"),), search_path="src")]
