"""Declares every command and flag, apart from their code so that parsing imports none of it.

`--help` shows the examples below each command's flags. A test parses every line of them.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from empryo.genome.base.errors import BadInput, did_you_mean

EXAMPLES = {
    "": (
        "empryo demo  # watch it work, with no key",
        "empryo  # open the terminal interface",
        "empryo impact Cart.total  # who uses it, and which tests reach it",
        "empryo run 'Add a tax parameter to Cart.total'",
    ),
    "tui": ("empryo tui --resume  # or just: empryo --resume", "empryo tui --plan"),
    "index": ("empryo index --json  # with the files that were skipped, and why",),
    "map": ("empryo map", "empryo map --focus 'session cookie expires' --tokens 800"),
    "find": ("empryo find total", "empryo find Cart.tot --limit 5"),
    "outline": ("empryo outline src/cart.py",),
    "show": ("empryo show src/cart.py::Cart.total", "empryo show src/cart.py:42 --json"),
    "refs": ("empryo refs Cart.total", "empryo refs Cart.total --exact"),
    "impact": ("empryo impact Cart.total", "empryo impact src/cart.py --format mermaid"),
    "record": ("empryo record 'pytest -q'", "empryo record 'python manage.py test'"),
    "unused": ("empryo unused", "empryo unused src/shop --json"),
    "grep": (
        "empryo grep 'print($$$A)' --language python",
        "empryo grep 'print($$$A)' --rewrite 'log.info($$$A)' --dry-run",
    ),
    "edit": (
        "empryo edit batch.json --dry-run",
        """echo '{"ops": [{"op": "rename", "target": "total", "name": "sum"}]}' | empryo edit -""",
    ),
    "rename": (
        "empryo rename Cart.total subtotal",
        "empryo rename src/cart.py:42:9 net  # whatever is named there",
        "empryo rename Cart.total subtotal --uses src/report.py:7 --text",
    ),
    "move": ("empryo move Cart src/basket.py", "empryo move src/cart.py src/shop/"),
    "delete": ("empryo delete Cart.total --dry-run",),
    "undo": ("empryo undo  # again for the batch before",),
    "ops": ("empryo ops", "empryo ops add_parameter"),
    "check": ("empryo check --staged", "empryo check --against origin/main --format github"),
    "run": (
        "empryo run 'Add a tax parameter to Cart.total' --budget 0.50",
        "empryo run 'How is a cart priced?' --plan --model ollama/qwen3",
        "empryo run 'Now run the tests' --resume last --allow test",
    ),
    "conversations": ("empryo conversations", "empryo conversations --prune 90"),
    "conversation": ("empryo conversation  # the last one", "empryo conversation 3fa9 --json"),
    "compact": ("empryo compact", "empryo compact 3fa9 --summarize"),
    "rewind": ("empryo rewind  # the last turn of the last conversation", "empryo rewind --to 2"),
    "redo": ("empryo redo",),
    "memory": ("empryo memory --add 'Prices are in cents' --about Cart.total",),
    "set-key": ("empryo set-key anthropic  # asks for the key",),
    "providers": ("empryo providers", "empryo providers ollama  # its models"),
    "cost": ("empryo cost --days 7 --by day", "empryo cost --all --by project"),
    "servers": ("empryo servers search typescript", "empryo servers install gopls"),
    "mcp": ("claude mcp add empryo -- empryo mcp",),
    "acp": ("empryo acp  # as the agent's command in your editor's settings",),
    "desktop": ("empryo desktop", "empryo desktop --cwd ~/shop --resume last"),
    "demo": ("empryo demo",),
    "setup": ("empryo setup vscode --install", "empryo setup helix  # only prints it"),
    "doctor": ("empryo doctor",),
    "trust": ("empryo trust  # after reading .empryo.toml",),
    "completion": (
        "empryo completion bash > ~/.local/share/bash-completion/completions/empryo",
        "empryo completion zsh > ~/.zfunc/_empryo  # or another folder in your $fpath",
        "empryo completion fish > ~/.config/fish/completions/empryo.fish",
    ),
    "version": ("empryo --version",),
}
_AddArgument = Callable[..., object]
_AddCommand = Callable[[str, str, str], _AddArgument]
"""Takes a command's name, its module in `cli` and its summary, and returns its `add_argument`."""
_TARGET = "src/cart.py::Cart.total, src/cart.py:42, or a name that only one symbol has"
_HEADINGS = ("model", "role", "agent", "tab", "conversation", "day", "project")
_TUI_FLAGS = ("--resume", "--model", "--plan")
FLAG_COMMANDS = {"--headless": "run", "--set-key": "set-key", "--version": "version"}


def examples(command: str) -> str:
    return "\n  ".join(("examples:", *EXAMPLES[command])) if command in EXAMPLES else ""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput("usage", f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")


class _HelpFormatter(argparse.HelpFormatter):
    def _fill_text(self, text: str, width: int, indent: str) -> str:
        """Wrap descriptions, but keep the line breaks of examples."""
        return text if "\n" in text else super()._fill_text(text, width, indent)


def parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """Return the top-level parser, and each command's parser by name."""
    parser = _Parser(
        prog="empryo",
        description="Read code as a graph, edit symbols, and apply no edit that adds a type error. "
        "Every command takes --json and --cwd DIR.",
        epilog=examples(""),
        formatter_class=_HelpFormatter,
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    _declare(commands)
    return parser, dict(commands.choices)


def parse(arguments: list[str]) -> argparse.Namespace | None:
    """Return the parsed arguments, or `None` if the help was printed."""
    parser, commands = parsers()
    # `--json` and `--cwd` may also come before the command.
    count = 0
    while count < len(arguments) and arguments[count].partition("=")[0] in ("--json", "--cwd"):
        count += 2 if arguments[count] == "--cwd" else 1
    first = arguments[count].partition("=")[0] if count < len(arguments) else None
    if (first is None and "--json" not in arguments) or first in _TUI_FLAGS:
        return commands["tui"].parse_args(arguments)
    if first in (None, "-h", "--help"):
        if "--json" in arguments:
            parser.error("name a command")
        parser.print_help()
        return None
    name = FLAG_COMMANDS.get(arguments[count], arguments[count])
    if name not in commands:
        parser.error(f"there is no command {name}.{did_you_mean(name, commands)}".rstrip(".?"))
    return commands[name].parse_intermixed_args([*arguments[:count], *arguments[count + 1 :]])


def _declare(commands: Any) -> None:
    def command(name: str, module: str, summary: str) -> Any:
        parser = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=examples(name),
            formatter_class=_HelpFormatter,
            allow_abbrev=False,
        )
        parser.set_defaults(module=module, function=name.replace("-", "_"))
        shared = parser.add_argument_group("every command")
        shared.add_argument("--json", action="store_true", help="print one JSON object")
        shared.add_argument(
            "--cwd", type=Path, default=Path(), metavar="DIR", help="work in the project around DIR"
        )
        return parser.add_argument

    _declare_tui(command)
    _declare_queries(command)
    _declare_edits(command)
    _declare_agent(command)
    _declare_models(command)
    _declare_setup(command)


def _add_gate_flags(add: _AddArgument) -> None:
    add("--dry-run", action="store_true", help="give the diff and the verdict, and write nothing")
    add("--strict", action="store_true", help="also refuse new warnings and unchecked files")
    add("--force", action="store_true", help="apply it whatever the verdict")


def _add_refactoring_flags(add: _AddArgument, *, text: bool = True) -> None:
    meaning = "which undecided places to include: all, none, or one PATH:LINE for each --uses"
    add("--uses", action="append", default=[], metavar="WHICH", help=meaning)
    if text:
        add("--text", action="store_true", help="change comments and prose too")
    _add_gate_flags(add)


def _add_conversation_id(add: _AddArgument) -> None:
    meaning = "a conversation's id, or the start of one (default: the last one)"
    add("name", nargs="?", default="last", metavar="ID", help=meaning)


def _declare_tui(command: _AddCommand) -> None:
    add = command("tui", "frontends", "Open the terminal interface, as `empryo` alone does.")
    meaning = "continue a conversation (default: the last one)"
    add("--resume", nargs="?", const="last", metavar="ID", help=meaning)
    meaning = "the first tab's model; fallbacks follow after commas"
    add("--model", metavar="PROVIDER/NAME", help=meaning)
    add("--plan", action="store_true", help="start in plan mode")


def _declare_queries(command: _AddCommand) -> None:
    command("index", "query", "Bring the index up to date, as every command does, and describe it.")

    add = command("map", "query", "Print the files and symbols that matter most.")
    add("--focus", default="", metavar="TEXT", help="words, paths or symbols to rank by")
    add("--tokens", type=int, default=2000, metavar="N", help="the budget, at 4 characters a token")

    add = command("find", "query", "Find symbols by name, exact names first.")
    add("query", help="a name or part of one, such as total or Cart.total")
    meaning = "the most to list, 0 for all; exact names always are"
    add("--limit", type=int, default=50, metavar="N", help=meaning)

    add = command("outline", "query", "List a file's symbols.")
    add("path", help="relative to the project's root")
    add = command("show", "query", "Print a symbol's code.")
    add("target", help=_TARGET)

    add = command("refs", "query", "List the places that use a symbol.")
    add("target", help=_TARGET)
    add("--exact", action="store_true", help="ask the language server")

    add = command("impact", "query", "Show the blast radius of a symbol or a file.")
    add("target", help=f"a file, {_TARGET}")
    add("--format", choices=("tree", "mermaid", "dot"), default="tree")
    add("--depth", type=int, default=3, metavar="N", help="how many steps to draw")
    meaning = "how many direct users to draw; half as many at each further step"
    add("--width", type=int, default=12, metavar="N", help=meaning)

    add = command(
        "record", "record", "Run Python tests once, so that `impact` names fewer of them."
    )
    add("command", nargs="?", help="the command that runs them, in quotes")
    add("--forget", action="store_true", help="delete the recording")

    add = command("unused", "query", "List what nothing uses, by code, name or framework.")
    add("paths", nargs="*", metavar="PATH", help="only these files and folders")


def _declare_edits(command: _AddCommand) -> None:
    add = command("grep", "edit", "Find code by its shape, or rewrite it through the gate.")
    add("pattern", help="code in which $A matches one node and $$$A a list: 'print($$$A)'")
    add("--language", help="only this language, such as python")
    add("--path", help="only this file, folder or glob")
    add("--rewrite", metavar="TEMPLATE", help="put this in each match's place: 'log.info($$$A)'")
    _add_gate_flags(add)

    add = command("edit", "edit", "Apply a batch of operations, all or none, through the gate.")
    add("file", help='JSON such as {"ops": [{"op": "remove", "target": "total"}]}; - reads stdin')
    _add_gate_flags(add)

    add = command("rename", "refactor", "Rename a symbol and its uses, through the gate.")
    add("target", help=f"{_TARGET}; or src/cart.py:42:9 for whatever is named there")
    add("name", metavar="NAME", help="the new name")
    _add_refactoring_flags(add)

    add = command("move", "refactor", "Move a definition, a file or a folder. Its users follow.")
    add("target", help=f"a file, a folder, {_TARGET}")
    add("path", help="the file for a definition; for a file, its new path or a folder")
    _add_refactoring_flags(add)

    add = command("delete", "refactor", "Delete a definition, unless something uses it.")
    add("target", help=_TARGET)
    _add_refactoring_flags(add, text=False)

    command("undo", "edit", "Revert the last batch, unless that would lose later changes.")

    add = command("ops", "edit", "List the operations that a batch can hold, or explain one.")
    add("name", nargs="?", help="an operation, such as add_parameter")

    add = command("check", "check", "Judge what changed since a commit, and name the tests to run.")
    add("--against", default="HEAD", metavar="REV", help="a branch, commit or range (HEAD)")
    add("--staged", action="store_true", help="judge the index instead of the working tree")
    add("--strict", action="store_true", help="also refuse new warnings and unchecked files")
    meaning = "github prints annotations for GitHub Actions"
    add("--format", choices=["text", "github"], default="text", help=meaning)


def _declare_agent(command: _AddCommand) -> None:
    add = command("run", "run", "Let the agent carry out a request. Also: --headless.")
    meaning = "what to do, or - for stdin; edits that the gate lets through apply without asking"
    add("prompt", nargs="?", help=meaning)
    meaning = "such as anthropic/claude-sonnet-5-5 or ollama/qwen3; fallbacks follow after commas"
    add("--model", metavar="PROVIDER/NAME", help=meaning)
    repeated = {"action": "append", "default": []}
    add("--role", **repeated, metavar="ROLE=MODEL", help="a role's model: spark=ollama/qwen3")
    add("--max-steps", type=int, metavar="N", help="stop after this many requests to the model")
    add("--timeout", type=float, metavar="S", help="stop after this many seconds")
    add("--budget", type=float, metavar="USD", help="stop once the run has cost this much")
    add("--budget-tokens", type=int, metavar="N", help="stop once the run has used this many")
    add("--resume", metavar="ID", help="continue a conversation; `last` is the latest")
    add("--plan", action="store_true", help="read and plan, but change nothing")
    add("--passes", metavar="LIST", help="any of desloppify,verify,goal_review; or none")
    add("--allow", **repeated, metavar="RULE", help="allow a tool: test, 'shell(git diff *)'")
    add("--deny", **repeated, metavar="RULE", help="refuse a tool, even if it is allowed")
    add("--tab", default="", metavar="NAME", help="a label for this run's spend in `empryo cost`")
    add("--events", action="store_true", help="print each event as a line of JSON")

    add = command("conversations", "conversations", "List this project's conversations.")
    add("--delete", nargs="+", default=[], metavar="ID", help="delete these, for good")
    add("--prune", type=int, metavar="DAYS", help="delete those that are unused for this long")

    add = command("conversation", "conversations", "Show a conversation, turn by turn.")
    _add_conversation_id(add)

    add = command("compact", "conversations", "Drop a conversation's stale tool output.")
    _add_conversation_id(add)
    add("--summarize", action="store_true", help="have the compact role write a summary too")

    add = command("rewind", "conversations", "Revert a turn: its files and its messages.")
    _add_conversation_id(add)
    add("--to", type=int, metavar="TURN", help="go back to before this turn (default: the last)")
    add("--keep-files", action="store_true", help="rewind only the messages")
    for answer, outcome in [("keep", "leave"), ("revert", "also revert")]:
        add(
            f"--{answer}-commands",
            action="store_const",
            const=answer,
            dest="commands",
            help=f"{outcome} the files that changed while a command ran, without asking",
        )
    meaning = "overwrite later changes and those made during commands; `redo` brings them back"
    add("--force", action="store_true", help=meaning)

    add = command("redo", "conversations", "Undo the last rewind.")
    _add_conversation_id(add)
    add("--force", action="store_true", help="overwrite later changes; `undo` brings them back")

    add = command(
        "memory", "conversations", "List, add or forget the agent's notes on this project."
    )
    add("--add", metavar="TEXT", help="keep a note")
    add("--about", metavar="TARGET", help="the symbol or file that the new note is tied to")
    add("--forget", metavar="N", type=int, nargs="+", default=[], help="drop notes by number")


def _declare_models(command: _AddCommand) -> None:
    add = command("set-key", "models", "Store a provider's key. Also: --set-key.")
    add("provider", help="such as anthropic; `empryo providers` lists them")
    add("key", nargs="?", help="leave it out to be asked, which keeps it from your shell's history")

    add = command("providers", "models", "Show which providers are set up, or one's models.")
    add("provider", nargs="?", help="ask this provider for its models")

    add = command("cost", "models", "Show the tokens and dollars that the agent has used.")
    add("--by", action="append", choices=_HEADINGS, help="may be repeated; agent is the sub-agent")
    add("--days", type=int, metavar="N", help="only the last N days; 1 is today")
    add("--conversation", metavar="ID", help="only this conversation")
    add("--all", dest="everywhere", action="store_true", help="every project, not only this one")


def _declare_setup(command: _AddCommand) -> None:
    add = command("servers", "servers", "List, search, install, remove or verify language servers.")
    add(
        "action",
        nargs="?",
        default="list",
        choices=["list", "search", "install", "remove", "verify"],
        help="list, if left out; only search and install use the network",
    )
    meaning = "a package of the Mason registry; for install also NAME@VERSION; for search any word"
    add("names", nargs="*", metavar="NAME", help=meaning)
    add("--refresh", action="store_true", help="download the registry even if it is cached")

    command("mcp", "frontends", "Offer the genome and the gate to another agent, as an MCP server.")
    command("acp", "frontends", "Offer the agent to an editor, over the Agent Client Protocol.")

    add = command("desktop", "frontends", "Open the desktop application.")
    add("--resume", metavar="ID", help="continue a conversation; `last` is the latest")

    command("demo", "getting_started", "Watch a hover, a refused edit and a rename. Needs no key.")
    add = command("setup", "getting_started", "Print or install the set-up for an editor.")
    add("editor", help="vscode, neovim, helix, emacs, zed, sublime, cursor, vscodium, code-server")
    add("--install", action="store_true", help="install it, keeping all of your own settings")
    command("doctor", "doctor", "Show each language's checker, and test that it sees a break.")
    add = command(
        "trust", "getting_started", "Let the project's own programs and settings be used."
    )
    add("--revoke", action="store_true", help="withdraw the trust, and do not ask again")
    command("version", "getting_started", "Print the version. Also: --version.")

    add = command(
        "completion", "completion", "Print the script that completes `empryo` in a shell."
    )
    add("shell", choices=("bash", "zsh", "fish"))
    add(
        "--line", help=argparse.SUPPRESS
    )  # The scripts pass what has been typed, and get the candidates.
