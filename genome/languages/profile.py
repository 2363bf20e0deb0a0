"""What Empryo has to be told about a language, besides its queries."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

GenericRole = Literal["same", "first", "many", "class", "opaque"]
Imported = list[tuple[str, str]] | None
"""Pairs of a module and a name taken from it. `None` if the grammar could not read the file."""


@dataclass(frozen=True, eq=False)
class Family:
    """Languages that import one another and share a checker."""

    name: str
    braces: bool
    """Blocks have braces. Without them, indentation is syntax."""
    indent: str
    """For a file that has no indented line to learn from."""
    identifier: re.Pattern[str]
    reserved: frozenset[str]
    constructors: frozenset[str]
    selves: Mapping[str, Literal["instance", "class", "super"]]
    """Words that stand for the enclosing class."""
    bare_members: bool
    """A class body sees its own members without a receiver."""
    exports_everything: bool
    wrappers: frozenset[str]
    """Node types around a definition that belong to it."""
    literals: frozenset[str]
    """Node types whose value has a built-in type."""
    decorator_kinds: Mapping[str, str]
    """A decorator's last name, and the kind of definition that it makes."""
    generics: Mapping[str, GenericRole]
    """A generic type's name, and how its values relate to its arguments."""
    builtin_members: frozenset[str]
    """Too common on built-in types to guess from."""
    pragma: re.Pattern[bytes]
    """A comment that speaks of the whole file, and so never belongs to a definition."""
    tests: re.Pattern[str]
    fixture_file: str | None
    """The file in which a folder's tests find their fixtures."""
    embedded_in: tuple[str, ...]
    """Suffixes of files that can import this code, but that Empryo does not read."""
    settings: re.Pattern[str]
    """Paths of files that can change how every source file is resolved or checked."""
    is_checker_setting: Callable[[str, bytes], bool]
    """Whether a file of `settings`, with this content, can loosen a checker."""
    hints: Callable[[bytes, Imported], Iterable[str]]
    """`Facts.hints`, from a file's bytes and the names that it imports."""
    frames: Mapping[str, tuple[bytes, bytes]]
    """By a container's node type, what to put around its members so that they parse alone."""


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    suffixes: tuple[str, ...]
    grammar: str
    queries: tuple[str, ...]
    family: Family
