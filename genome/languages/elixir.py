"""Elixir's profile. A module's whole dotted name is one name, known to every file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from empryo.genome.languages.profile import Family, Import, Language
from empryo.genome.source import decode

if TYPE_CHECKING:
    from tree_sitter import Node


def _text(node: Node) -> str:
    return decode(node.text or b"")


def _read_alias(arguments: Node) -> Iterator[Import]:
    module, *options = arguments.named_children
    pairs = (pair.named_children for each in options for pair in each.named_children)
    name = next((pair[-1] for pair in pairs if pair and _text(pair[0]).strip() == "as:"), module)
    if module.type == "alias":
        yield Import(None, [module], _text(name).rpartition(".")[2])


FAMILY = Family(
    name="elixir",
    visibility="project",
    read_import=_read_alias,
    identifier=re.compile(r"[^\W\d][\w.]*[?!]?"),
    indent="  ",
    tests=re.compile(r"_test\.exs$"),
)

LANGUAGE = Language("elixir", "elixir", ("elixir",), FAMILY)
