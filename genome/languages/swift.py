"""Swift's profile."""

import re

from empryo.genome.languages.profile import Family, Language

_BUILTIN_MEMBERS = """append compactMap contains count description dropFirst failure filter first
    flatMap forEach index init insert isEmpty joined key keys last map max min name none rawValue
    reduce remove self some sorted success value values zero"""

FAMILY = Family(
    name="swift",
    visibility="project",
    members="implicit",
    selves={"self": "instance", "Self": "class", "super": "super"},
    constructors=frozenset({"init"}),
    literals=frozenset({"line_string_literal", "integer_literal", "boolean_literal"}),
    generics={"Array": "many", "Set": "many", "ArraySlice": "many", "Optional": "same"},
    builtin_members=frozenset(_BUILTIN_MEMBERS.split()),
    decorators=frozenset({"attribute"}),
    pragma=re.compile(rb"^#!|swift-tools-version|(?i:copyright|licen[cs]e)"),
    tests=re.compile(r"(^|/)\w*Tests/|(Tests?|Spec)\.swift$"),
)

LANGUAGE = Language("swift", "swift", ("swift",), FAMILY)
