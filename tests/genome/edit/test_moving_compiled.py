"""The real compilers accept what the cases of `edits/move_compiled.txt` expect."""

import subprocess

import pytest

from tests.genome.edit_cases import CASES

BUILDS = {
    "Go": ("go", "vet", "./..."),
    "Rust": ("cargo", "check", "--offline", "--quiet", "--all-targets"),
    "Java": ("javac", "-d", "classes"),
}
MOVES = [case for case in CASES if case.title.startswith("move_compiled:") and case.after]


@pytest.mark.parametrize("case", MOVES, ids=str)
def test_the_result_compiles(case, write, installed, monkeypatch):
    language = case.title.split(": ")[1]
    files = {path: text for path, text in (case.files | case.after).items() if text is not None}
    sources = [path for path in files if path.endswith(".java")]
    installed(BUILDS[language][0])
    monkeypatch.setenv("GOPROXY", "off")
    done = subprocess.run(
        [*BUILDS[language], *sources], cwd=write(files), capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
