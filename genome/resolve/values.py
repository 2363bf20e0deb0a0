"""The values that a term can resolve to."""

from typing import Any

from empryo.genome.extract.facts import Manner

Value = tuple[str, Any, str]
"""A form, a path and a qualified name.

`symbol` is a definition under its own name, `alias` one under another name, and `fixture` one
whose result a test runner passes (`named fixture`: under another name). `instance` and `super` are
values of a class, and `module` is a file or folder. The other forms, such as `many` and `callable`,
hold their parts in place of a path.
"""
Values = tuple[Value, ...]
"""All that a term may be. It is empty if nothing is known."""

FOREIGN: Value = ("foreign", "", "")
"""The value of a name that is defined outside the project."""
MISSING: Value = ("missing", "", "")
"""The value of a name that is defined nowhere the genome can see: a built-in, or an error."""
ELSEWHERE: Value = ("foreign", "", "settled")
"""The value of a name in a lookup on a known model, which does not define it itself."""

NAMED = frozenset({"symbol", "alias", "fixture", "named fixture"})
SITES_ONLY: dict[str, Manner] = {"likely": "likely", "implied": "indirect"}
"""The forms that give a use a site of this manner, and no value. `likely` is a guess, and `implied`
is a definition that the name stands for, as `goat_set` does for a foreign key."""
NOT_HERE = ((MISSING,), (FOREIGN,))
MAX_VALUES = 8
