"""Erlang's profile."""

import re

from empryo.genome.languages.profile import Family, Language

FAMILY = Family(
    name="erlang",
    modules="erlang",
    identifier=re.compile(r"[^\W\d][\w@]*"),
    tests=re.compile(r"(_SUITE|_tests?)\.erl$|(^|/)prop_[^/]*\.erl$"),
)

LANGUAGE = Language("erlang", "erlang", ("erlang",), FAMILY)
