"""What a term can turn out to stand for."""

from typing import Any

Value = tuple[str, Any, str]
"""A form, a path and a qualified name.

`symbol` is a definition under its own name, `alias` one under another name, and `fixture` one
whose result a test runner passes. `instance` and `super` are values of a class, `module` is a file
or folder, and `many` and `callable` hold their parts in place of a path.
"""
Values = tuple[Value, ...]
"""Empty when nothing is known."""

FOREIGN: Value = ("foreign", "", "")
"""Defined outside the project."""
MISSING: Value = ("missing", "", "")
"""Defined nowhere that the genome can see: a built-in, or an error."""

NAMED = frozenset({"symbol", "alias", "fixture"})
NOT_HERE = ((MISSING,), (FOREIGN,))
MAX_VALUES = 8
