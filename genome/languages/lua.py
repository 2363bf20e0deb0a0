"""Lua's profile."""

import re

from empryo.genome.languages.profile import Family, Language

_BUILTIN_MEMBERS = """byte close find flush format gmatch gsub len lines lower match new read rep
    seek sub upper write"""

FAMILY = Family(
    name="lua",
    visibility="project",
    modules="lua",
    # An object's members are those of the table that is its class.
    selves={"self": "class"},
    literals=frozenset({"string", "number", "true", "false"}),
    builtin_members=frozenset(_BUILTIN_MEMBERS.split()),
    tests=re.compile(r"_(test|spec)\.lua$|(^|/)test_[^/]*\.lua$"),
    braces=False,
    indent="  ",
)

LANGUAGE = Language("lua", "lua", ("lua",), FAMILY)
