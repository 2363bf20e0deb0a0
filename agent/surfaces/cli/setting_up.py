"""Commands for getting started."""

import json
import sys
from getpass import getpass

from empryo.agent import config
from empryo.agent.surfaces.cli.invocation import DEFAULTS, Common, print_json
from empryo.agent.surfaces.terminal import say
from empryo.genome.project import Project


def demo(*, common: Common = DEFAULTS) -> int:
    """Watch a hover, a refused edit and a rename on a small sample project. Needs no key."""
    from empryo.agent.surfaces.demo import run

    return run(common.json)


def setup(editor: str, /, *, common: Common = DEFAULTS) -> None:
    """Print the set-up for an editor.

    Parameters
    ----------
    editor
        `neovim`.
    """
    from empryo.agent.surfaces.setup import snippet

    if common.json:
        return print_json({"editor": editor, "text": snippet(editor)})
    print(snippet(editor), end="")
    return None


def set_key(provider: str, key: str | None = None, /, *, common: Common = DEFAULTS) -> None:
    """Store a provider's key.

    Parameters
    ----------
    provider
        `anthropic`.
    key
        Leave it out to be asked, which keeps it from your shell's history.
    """
    from empryo.agent import keys

    if key is None:
        key = getpass(f"Key for {provider}: ") if sys.stdin.isatty() else sys.stdin.readline()
    where = keys.set_key(provider, key.strip())
    if common.json:
        return print_json({"provider": provider, "stored_in": where})
    say(sys.stdout, f"The key for {provider} is stored in {where}.")
    return None


def trust(*, common: Common = DEFAULTS) -> None:
    """Let this project's .empryo.toml run the programs that it names now."""
    trusted = config.trust(Project.around(common.cwd))
    if common.json:
        return print_json({"trusted": trusted})
    if trusted:
        say(sys.stdout, f"Trusted until it changes:\n{json.dumps(trusted, indent=2)}")
    else:
        say(sys.stdout, "Nothing in this project's settings needs trust.")
    return None


def version(*, common: Common = DEFAULTS) -> None:
    """Print the version."""
    from importlib import metadata

    if common.json:
        return print_json({"version": metadata.version("empryo")})
    print(f"empryo {metadata.version('empryo')}")
    return None
