"""Hold all data about each language: its suffixes, its profile, its queries and its syntax table.

This package may not know about parsing, the index or edits. Profiles are loaded on first use and
must not import tree-sitter, so that reading commands start quickly.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module

from empryo.genome.languages.profile import Family, Language

__all__ = ["Family", "Language"]

SOURCE = {
    "python": ".py .pyi",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "javascript": ".js .jsx .mjs .cjs",
    "vue": ".vue",
    "svelte": ".svelte",
    "astro": ".astro",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "kotlin": ".kt .kts",
    "scala": ".scala .sc",
    "c": ".c",
    "cpp": ".cc .cpp .cxx .h .hh .hpp .hxx",
    "csharp": ".cs",
    "objc": ".m",
    "swift": ".swift",
    "dart": ".dart",
    "ruby": ".rb .rake",
    "php": ".php",
    "lua": ".lua",
    "perl": ".pl .pm .t",
    "r": ".r .R",
    "julia": ".jl",
    "bash": ".sh .bash",
    "powershell": ".ps1 .psm1",
    "elixir": ".ex .exs",
    "erlang": ".erl .hrl",
    "haskell": ".hs",
    "ocaml": ".ml",
    "clojure": ".clj .cljs .cljc",
    "elisp": ".el",
    "zig": ".zig",
    "solidity": ".sol",
    "fortran": ".f90 .f95 .f03 .f08 .F90",
    "gdscript": ".gd",
}
"""Each language in the genome, with its suffixes."""

DOCUMENTS = {
    "json": ".json .jsonc",
    "yaml": ".yaml .yml",
    "toml": ".toml",
    "css": ".css",
    "html": ".html .htm",
    "markdown": ".md .markdown",
}
"""The formats that have an outline, which is read on request, and are not in the genome."""

SCRIPTS = ["python", "typescript", "tsx", "javascript"]
"""The languages that can be refactored, since an adapter describes their flow of control."""
WITH_COMPONENTS = [*SCRIPTS, "vue", "svelte"]
"""The languages whose imports are fully understood."""
WITH_CALLS = [*WITH_COMPONENTS, "go", "rust", "java", "csharp"]
"""The languages whose calls can be rewritten."""

_NO_FAMILY = Family("document")
_DIALECTS = ("tsx", "javascript", "vue", "svelte")
_SOURCE_NAMES = {end: name for name, ends in SOURCE.items() for end in ends.split()}
_DOCUMENT_NAMES = {end: name for name, ends in DOCUMENTS.items() for end in ends.split()}
_UNREAD_SOURCE = re.compile(
    r"\.(fs|mm|mli|zsh|f|for|groovy|nim|pyx|pyw|[aw]sgi|tac|ipynb|sql|proto)$", re.IGNORECASE
)


@cache
def language_named(name: str) -> Language:
    """Load a language's profile, so that a project pays only for the languages that it has."""
    shared = "documents" if name in DOCUMENTS else "typescript" if name in _DIALECTS else ""
    module = import_module(f"{__name__}.{shared or name}")
    language: Language = getattr(module, name.upper() if shared else "LANGUAGE")
    return language


def suffix_of(path: str) -> str:
    return path[path.rfind(".") :]


def language_of(path: str) -> Language | None:
    name = _SOURCE_NAMES.get(path[path.rfind(".") :])
    return language_named(name) if name else None


def template_of(path: str) -> Language | None:
    """Return the language that reads the expressions in a file, if it is an Angular template."""
    return (
        import_module(f"{__name__}.typescript").ANGULAR_TEMPLATE if path.endswith(".html") else None
    )


def document_of(path: str) -> Language | None:
    name = _DOCUMENT_NAMES.get(suffix_of(path))
    return language_named(name) if name else None


@lru_cache(maxsize=1024)
def family_of(path: str) -> Family:
    """Return the family of a source file. A file that only refers to code has one with no rules."""
    name = _SOURCE_NAMES.get(path[path.rfind(".") :])
    return language_named(name).family if name else _NO_FAMILY


def families_in(paths: Iterable[str]) -> set[Family]:
    return set(map(family_of, set(map(suffix_of, paths)) & _SOURCE_NAMES.keys()))


def is_source(path: str) -> bool:
    """Return whether a file is code, even in a language that Empryo does not read."""
    return bool(suffix_of(path) in _SOURCE_NAMES or _UNREAD_SOURCE.search(path))


def is_test(path: str) -> bool:
    language = language_of(path)
    return bool(language and language.family.tests.search(path))
