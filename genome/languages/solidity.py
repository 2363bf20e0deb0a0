"""Solidity's profile."""

import re

from empryo.genome.languages.profile import Family, Language

FAMILY = Family(
    name="solidity",
    modules="solidity",
    members="implicit",
    selves={"this": "instance", "super": "super"},
    constructors=frozenset({"constructor"}),
    # A built-in type is left unknown, since `using` may give it a library's functions.
    identifier=re.compile(r"(?!(?:(?:u?int|bytes)\d*|address|bool|string)$)(?!\d)[\w$]+"),
    builtin_members=frozenset(
        {"balance", "call", "code", "length", "pop", "push", "selector", "send", "transfer"}
    ),
    tests=re.compile(r"\.t\.sol$|(^|/)test/"),
    settings=re.compile(r"(^|/)(remappings\.txt|foundry\.toml)$"),
)

LANGUAGE = Language("solidity", "solidity", ("solidity",), FAMILY)
