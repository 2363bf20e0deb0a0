"""A language is data: a profile here, and query files in `queries`."""

import re

from empryo.genome.languages import python, typescript
from empryo.genome.languages.profile import Family, Language

__all__ = ["Family", "Language"]

LANGUAGES: tuple[Language, ...] = (*python.LANGUAGES, *typescript.LANGUAGES)
FAMILIES: tuple[Family, ...] = (python.FAMILY, typescript.FAMILY)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}

_UNREAD_SOURCE = re.compile(
    r"\.(go|rs|java|kts?|scala|sc|c|h|cc|cpp|cxx|hh|hpp|cs|fs|mm?|swift|dart|rb|php|lua|p[lm]|r|jl"
    r"|sh|bash|zsh|ps1|psm1|exs?|[eh]rl|hs|mli?|clj[cs]?|el|zig|sol|f|f90|f95|gd|groovy|nim|pyx"
    r"|pyw|ipynb|vue|svelte|astro|sql|proto)$",
    re.IGNORECASE,
)


def is_source(path: str) -> bool:
    """Whether this is code, even in a language that Empryo does not read."""
    return bool(language_of(path) or _UNREAD_SOURCE.search(path))


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :])


def family_of(path: str) -> Family:
    """For a path that is known to be source."""
    return _BY_SUFFIX[path[path.rfind(".") :]].family


def is_test(path: str) -> bool:
    language = language_of(path)
    return bool(language and language.family.tests.search(path))
