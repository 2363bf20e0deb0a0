"""The profile of Emacs Lisp, where every definition is global."""

import re

from empryo.genome.languages.profile import Family, Language

FAMILY = Family(
    name="elisp",
    visibility="project",
    modules="elisp",
    identifier=re.compile(r"[\w*+!?<>=/:$%&~^-]+"),
    indent="  ",
    pragma=re.compile(rb"^#!|^;;; |-\*-|(?i:copyright|licen[cs]e)"),
    tests=re.compile(r"-tests?\.el$|(^|/)test-[^/]*\.el$"),
)

LANGUAGE = Language("elisp", "elisp", ("elisp",), FAMILY)
