"""R's profile."""

import re

from empryo.genome.languages.profile import Family, Language

FAMILY = Family(
    name="r",
    visibility="folder",
    modules="r",
    selves={"self": "instance", "private": "instance", ".self": "instance", "super": "super"},
    constructors=frozenset({"initialize"}),
    identifier=re.compile(r"(?!\d)[\w.]+"),
    literals=frozenset({"string", "float", "integer", "true", "false"}),
    tests=re.compile(r"(^|/)test[-_][^/]*\.[rR]$"),
    settings=re.compile(r"(^|/)DESCRIPTION$"),
    indent="  ",
)

LANGUAGE = Language("r", "r", ("r",), FAMILY)
