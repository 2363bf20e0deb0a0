"""The profile of free-form Fortran."""

import re

from empryo.genome.languages.profile import Family, Language

FAMILY = Family(
    name="fortran",
    indent="  ",
    braces=False,
    visibility="declared",
    modules="fortran",
    literals=frozenset({"intrinsic_type", "string_literal", "number_literal"}),
    tests=re.compile(r"(^|/)tests?/|(^|/)test_[^/]*$|_tests?\.\w+$"),
)

LANGUAGE = Language("fortran", "fortran", ("fortran",), FAMILY)
