import os
import shutil
import socket
import textwrap
from pathlib import Path

import pytest

_PROVIDER_PREFIXES = ("ANTHROPIC_", "OPENAI_", "OLLAMA_")
_TOOLS = Path(__file__).parent.parent / ".tools"


@pytest.fixture(scope="session")
def closed_port():
    """A loopback port that is ours and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch, closed_port):
    """No test sees the machine's keys, keyring, state, Mason folder or providers."""
    for name in [name for name in os.environ if name.startswith(_PROVIDER_PREFIXES)]:
        monkeypatch.delenv(name)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NVIM_APPNAME", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("EMPRYO_HOME", str(home / "empryo"))
    for kind in ("DATA", "CONFIG", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{closed_port}")
    (home / "empryo").mkdir()
    return home / "empryo"


@pytest.fixture
def root(tmp_path):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def write(root):
    """Lay files out in the project. Text is dedented; bytes are written as they are."""

    def write(files):
        for path, content in files.items():
            if isinstance(content, str):
                content = textwrap.dedent(content).removeprefix("\n").encode()
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        return root

    return write


def missing(what):
    """In CI a missing tool is a failure; elsewhere the test skips."""
    reason = f"{what} is not installed; `.ci/tools` installs it"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name, folder):
    return Path(shutil.which(name, path=_TOOLS / folder) or shutil.which(name) or missing(name))


@pytest.fixture
def tsc(monkeypatch):
    """TypeScript 7, put on PATH."""
    found = program("tsc", "typescript/node_modules/.bin")
    monkeypatch.setenv("PATH", f"{found.parent}{os.pathsep}{os.environ['PATH']}")
    return found


@pytest.fixture
def nvim():
    return program("nvim", "nvim/bin")


def tree(root):
    """Every file under `root`, to show that nothing changed."""
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
