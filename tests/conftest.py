import os
import re
import shutil
import signal
import socket
import sys
import textwrap
from pathlib import Path

import pytest

from empryo.agent.settings.provider_table import PROVIDERS

_FOREIGN = re.compile(
    r"(ANTHROPIC|OPENAI|OLLAMA|AWS|AZURE|GOOGLE|CLOUD_ML|EMPRYO|BRAVE|SEARXNG)_.*|.*_API_(KEY|TOKEN)"
)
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
    for name in [name for name in os.environ if _FOREIGN.fullmatch(name)]:
        monkeypatch.delenv(name)
    for name in (
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "PYTHONPATH",
        "NVIM_APPNAME",
        "MASON",
        "FORCE_COLOR",
    ):
        monkeypatch.delenv(name, raising=False)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("EMPRYO_HOME", str(home / "empryo"))
    for kind in ("DATA", "CONFIG", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in (
        "GOOGLE_APPLICATION_CREDENTIALS",
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
    ):
        monkeypatch.setenv(name, str(home / "absent"))
    for name in ("EMPRYO_MASON_REGISTRY", *(row.url_variable for row in PROVIDERS.values())):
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


_HOMES = {
    "tsc": "typescript/node_modules/.bin",
    "basedpyright-langserver": "python-servers/bin",
    "pyrefly": "python-servers/bin",
    "django-admin": "django/bin",
    "go": "go/bin",
    "gopls": "go/bin",
    "gofmt": "go/bin",
    "rustfmt": "compilers/bin",
    "black": "python-formatters/bin",
    "isort": "python-formatters/bin",
    "prettier": "formatters/node_modules/.bin",
    "biome": "formatters/node_modules/.bin",
    "oxfmt": "formatters/node_modules/.bin",
    "dprint": "formatters/node_modules/.bin",
    "javac": "mason-conda/bin",
    "clangd": "compilers/bin",
    "cargo": "compilers/bin",
    "typescript-language-server": "servers/node_modules/.bin",
    "eslint": "servers/node_modules/.bin",
    "pyright-langserver": "servers/node_modules/.bin",
}


@pytest.fixture
def installed(tmp_path_factory, monkeypatch):
    """Put real programs on PATH, without their neighbours, and return the last one's own path."""
    folder = tmp_path_factory.mktemp("bin")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go-cache"))

    def installed(*names):
        for name in names:
            home = _HOMES.get(name, Path(sys.executable).parent)
            found = program(name, home)
            (folder / name).write_text(
                f'#!/bin/sh\nPATH="{found.parent}:$PATH" exec {found} "$@"\n'
            )
            (folder / name).chmod(0o755)
        return found

    return installed


@pytest.fixture
def nvim():
    return program("nvim", "nvim/bin")


def tree(root):
    """Every file under `root`, to show that nothing changed."""
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def pytest_configure():
    # A background job starts with Ctrl-C ignored, and the tests' children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
