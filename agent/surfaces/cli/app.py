"""Parse the command line, run one command, and turn its end into an exit status."""

import io
import os
import sys

from cyclopts import App, CycloptsError, Parameter

from empryo.agent.surfaces.cli import changing, reading, setting_up
from empryo.agent.surfaces.cli.invocation import print_json
from empryo.agent.surfaces.terminal import say
from empryo.genome.errors import BadInput, EmpryoError

_INTERRUPTED = 130
_BROKEN_PIPE = 141
_BUG = 70


def _app() -> App:
    app = App(
        name="empryo",
        help="Read code as a graph, edit symbols, and land nothing that brings a type error.",
        version_flags=[],
        default_parameter=Parameter(negative=()),
    )
    for command in (
        reading.index,
        reading.find,
        reading.outline,
        reading.show,
        reading.refs,
        reading.impact,
    ):
        app.command(command, group="Read")
    app.command(reading.map_, name="map", group="Read")
    app.command(changing.edit, group="Change")
    app.command(changing.undo, group="Change")
    app.command(changing.ops, group="Change")
    app.command(changing.run, alias="--headless", group="Change")
    app.command(setting_up.demo, group="Set up")
    app.command(setting_up.setup, group="Set up")
    app.command(setting_up.trust, group="Set up")
    app.command(setting_up.set_key, name="--set-key", group="Set up")
    app.command(setting_up.version, name="--version", group="Set up")
    return app


def _command_first(arguments: list[str]) -> list[str]:
    """`--json` and `--cwd` may also stand before the command."""
    count = 0
    while count < len(arguments) and arguments[count].partition("=")[0] in ("--json", "--cwd"):
        count += 2 if arguments[count] == "--cwd" else 1
    return [*arguments[count : count + 1], *arguments[:count], *arguments[count + 1 :]]


def execute(arguments: list[str]) -> int:
    try:
        try:
            command, bound, _ = _app().parse_args(
                _command_first(arguments), print_error=False, exit_on_error=False
            )
        except CycloptsError as error:
            raise BadInput("usage", f"{str(error).strip()} See `empryo --help`.") from error
        return int(command(*bound.args, **bound.kwargs) or 0)
    except EmpryoError as error:
        return _report(arguments, error, error.exit_status)
    except KeyboardInterrupt:
        return _report(arguments, EmpryoError("interrupted", "Interrupted."), _INTERRUPTED)


def _report(arguments: list[str], error: EmpryoError, status: int) -> int:
    if "--json" in arguments or "--events" in arguments:
        print_json({"error": error.to_json()})
    else:
        say(sys.stderr, ("error: ", "red"), error.message)
    return status


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would fail again flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except Exception as error:  # noqa: BLE001 - Python's own status, 1, would read as a refusal.
        sys.excepthook(type(error), error, error.__traceback__)
        message = f"This is a bug in Empryo ({error!r}). Please report it with the trace above."
        return _report(sys.argv[1:], EmpryoError("bug", message), _BUG)
    return status
