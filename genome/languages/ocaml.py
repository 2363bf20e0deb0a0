"""OCaml's profile."""

import re

from empryo.genome.languages.profile import Family, Language

FAMILY = Family(
    name="ocaml",
    modules="ocaml",
    roots=True,
    identifier=re.compile(r"[^\W\d][\w']*"),
    selves={"self": "instance"},
    generics={"option": "same", "list": "many", "array": "many"},
    builtin_members=frozenset({"contents"}),
    wrappers=frozenset(
        {"value_definition", "type_definition", "module_definition", "class_definition"}
    ),
    indent="  ",
    tests=re.compile(r"(^|/)(test_[^/]*|[^/]*_tests?)\.ml$|(^|/)tests?/"),
    settings=re.compile(r"(^|/)dune$"),
)

LANGUAGE = Language("ocaml", "ocaml", ("ocaml",), FAMILY)
