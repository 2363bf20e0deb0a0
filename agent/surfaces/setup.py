"""The set-up that connects an editor to this installation's language server."""

import os
from importlib import metadata, resources
from pathlib import Path

from empryo.genome.errors import BadInput, did_you_mean

_SERVER = "empryo-lsp"
_FILES = {"neovim": "neovim.lua", "nvim": "neovim.lua"}


def snippet(editor: str) -> str:
    """It names the server by its full path, because the editor's PATH may lack it."""
    if editor.lower() not in _FILES:
        raise BadInput(
            "unknown_editor",
            f"There is no set-up for {editor}.{did_you_mean(editor, _FILES)} There is one for "
            f"neovim; in another editor, add {server_program()} as a language server.",
        )
    file = resources.files("empryo.agent.surfaces") / "editors" / _FILES[editor.lower()]
    return file.read_text("utf-8").replace(f"'{_SERVER}'", _lua_string(server_program()), 1)


def server_program() -> Path:
    """The `empryo-lsp` that was installed with this package."""
    for file in metadata.files("empryo") or ():
        if file.stem == _SERVER:
            return Path(os.path.abspath(str(file.locate())))
    raise BadInput("no_server", f"This installation has no {_SERVER}. Install Empryo again.")


def _lua_string(path: Path) -> str:
    plain = range(ord(" "), ord("~") + 1)
    spelled = (chr(b) if b in plain and b not in b"'\\" else f"\\{b:03}" for b in os.fsencode(path))
    return f"'{''.join(spelled)}'"
