"""Lets a person in a terminal choose which undecided places are uses."""

import re
import sys
from collections.abc import Sequence

from empryo.agent.surfaces.cli.confirm import read_answer
from empryo.agent.surfaces.terminal import echo
from empryo.genome.base.plurals import counted
from empryo.genome.edit.changeset import Undecided

_PROMPT = "Include which? Numbers such as 1 3-5, all, none, or Enter to cancel: "
_RANGE = re.compile(r"(\d{1,6})(?:-(\d{1,6}))?")


async def choose_uses(places: Sequence[Undecided]) -> list[Undecided] | None:
    """List `places`, and return those that the user includes, or `None` if they cancel."""
    echo((f"{counted(len(places), 'place')} to decide on", "bold"), file=sys.stderr)
    reason, width = "", len(str(len(places)))
    for number, place in enumerate(places, 1):
        if place.reason != reason:
            echo((reason := place.reason, "dim"), file=sys.stderr)
        echo(f"  [{number:>{width}}] ", (place.place, "cyan"), f"  {place.text}", file=sys.stderr)
    while answer := await read_answer(_PROMPT):
        if (numbers := chosen_numbers(answer, len(places))) is not None:
            return [places[number - 1] for number in numbers]
    return None


def chosen_numbers(answer: str, count: int) -> list[int] | None:
    """Return the numbers from 1 to `count` that `answer` names, or `None` if it is not valid."""
    if answer in ("a", "all", "n", "none"):
        return list(range(1, count + 1)) if answer.startswith("a") else []
    numbers: set[int] = set()
    for word in answer.replace(",", " ").split():
        match = _RANGE.fullmatch(word)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= count:
            return None
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(numbers) or None
