"""The commands and their flags. Each command is a function, loaded only when it is run."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from empryo.genome.errors import BadInput, did_you_mean

_TARGET = "src/cart.py::Cart.total, src/cart.py:42, or a name that only one symbol has"
FLAG_COMMANDS = {"--headless": "run", "--set-key": "set-key", "--version": "version"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput("usage", f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(arguments: list[str]) -> argparse.Namespace | None:
    """`None` once the help has been printed."""
    parser = _Parser(
        prog="empryo",
        description="Read code as a graph, edit symbols, and land no new type error.",
        epilog="Every command takes --json and --cwd DIR. Start with `empryo demo`.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    _declare(commands)
    # `--json` and `--cwd` may also stand before the command.
    count = 0
    while count < len(arguments) and arguments[count].partition("=")[0] in ("--json", "--cwd"):
        count += 2 if arguments[count] == "--cwd" else 1
    if count >= len(arguments) or arguments[count] in ("-h", "--help"):
        if "--json" in arguments:
            parser.error("name a command")
        parser.print_help()
        return None
    name = FLAG_COMMANDS.get(arguments[count], arguments[count])
    if name not in commands.choices:
        parser.error(
            f"there is no command {name}.{did_you_mean(name, commands.choices)}".rstrip(".?")
        )
    return commands.choices[name].parse_args([*arguments[:count], *arguments[count + 1 :]])


def _declare(commands: Any) -> None:
    def command(name: str, module: str, summary: str) -> Any:
        parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        parser.set_defaults(module=module, function=name.replace("-", "_"))
        common = parser.add_argument_group("every command")
        common.add_argument("--json", action="store_true", help="print one JSON object")
        common.add_argument(
            "--cwd", type=Path, default=Path(), metavar="DIR", help="work in the project around DIR"
        )
        return parser.add_argument

    command(
        "index", "reading", "Bring the index up to date, as every command does, and describe it."
    )

    add = command("map", "reading", "Print the files and symbols that matter most.")
    add("--focus", default="", metavar="TEXT", help="words, paths or symbols to rank by")
    add("--tokens", type=int, default=2000, metavar="N", help="the budget, at 4 characters a token")

    add = command("find", "reading", "Find symbols by name, exact names first.")
    add("query", help="a name or part of one, such as total or Cart.total")
    add(
        "--limit",
        type=int,
        default=50,
        metavar="N",
        help="the most to list, 0 for all; exact names always are",
    )

    command("outline", "reading", "List a file's symbols.")(
        "path", help="relative to the project's root"
    )
    command("show", "reading", "Print a symbol's code.")("target", help=_TARGET)

    add = command("refs", "reading", "List the places that use a symbol.")
    add("target", help=_TARGET)
    add("--exact", action="store_true", help="ask the language server")

    add = command("impact", "reading", "Show the blast radius of a symbol or a file.")
    add("target", help=f"a file, {_TARGET}")
    add("--format", choices=("tree", "mermaid", "dot"), default="tree")
    add("--depth", type=int, default=3, metavar="N", help="how many steps to draw")
    add(
        "--width",
        type=int,
        default=12,
        metavar="N",
        help="how many direct users to draw; half as many at each further step",
    )

    add = command("edit", "changing", "Apply a batch of operations, all or none, through the gate.")
    add(
        "file",
        help='JSON such as {"ops": [{"op": "remove", "target": "total"}]}; - reads stdin',
    )
    add("--dry-run", action="store_true", help="give the diff and the verdict, and write nothing")
    add("--strict", action="store_true", help="also refuse new warnings and unchecked files")
    add("--force", action="store_true", help="apply it whatever the verdict")

    command("undo", "changing", "Take back the last batch, unless that would lose later changes.")
    command("ops", "changing", "List the operations that a batch can hold.")

    add = command("run", "changing", "Let the agent carry out a request. Also: --headless.")
    add("prompt", help="what to do; edits that the gate lets through apply without asking")
    add(
        "--model",
        metavar="PROVIDER/NAME",
        help="such as anthropic/claude-sonnet-5-5 or ollama/qwen3",
    )
    add("--max-steps", type=int, metavar="N", help="stop after this many requests to the model")
    add("--timeout", type=float, metavar="S", help="stop after this many seconds")
    add("--events", action="store_true", help="print each event as a line of JSON")

    command("demo", "setting_up", "Watch a hover, a refused edit and a rename. Needs no key.")
    command("setup", "setting_up", "Print the set-up for an editor.")("editor", help="neovim")
    command("trust", "setting_up", "Let the project's .empryo.toml run the programs that it names.")

    add = command("set-key", "setting_up", "Store a provider's key. Also: --set-key.")
    add("provider", help="anthropic")
    add("key", nargs="?", help="leave it out to be asked, which keeps it from your shell's history")

    command("version", "setting_up", "Print the version. Also: --version.")
