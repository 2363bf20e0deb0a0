"""List the files that are not source, but may refer to code: settings, documents and templates."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import filterfalse
from typing import NamedTuple


class Referrer(NamedTuple):
    """One format of such files. It is indexed only in a project that has code in its family."""

    paths: re.Pattern[str]
    family: str
    reader: str
    """The `module:function` that is given the file as a `Document`. A module with no dots in its
    name is in `extract.rules.sets`."""


_UNOPENED = re.compile(
    r"""(^|/)(\.(?!github/)[^/]+|secrets)/
    | (secret|credential|password|token|key|account|adminsdk|kube|vault|hosts|tfvars|tfrc|tfstate
        |\.env|local\.settings|[.-]lock\.|id_\w+sa|id_ed25519)
      [^/]*(?<=\.txt|toml|\.cfg|\.ini|yaml|\.yml|json)$""",
    re.VERBOSE | re.IGNORECASE,
)
"""The index has no reason to open tools' folders, lock files, or data that may hold secrets."""
_NO_HISTORY = r"^(?!(?i:(.*/)?(change(s|log)|history|news|releases?|release.notes)(\.\w+$|/))).*"
"""A document that tells of the past keeps the names of that time."""
_PYTEST_SETTINGS = r"(^|/)(pyproject\.toml|setup\.cfg|pytest\.(ini|toml))$"
_SETTINGS = r"\.(toml|cfg|ini|ya?ml|json)$|(^|/)(Procfile|Dockerfile)$"
_TEMPLATES = r"\.(html?|jinja2?|j2|djhtml)$|(templates|jinja2)/.*\.(txt|xml|md|json|svg|eml|csv)$"

REFERRERS: tuple[Referrer, ...] = (
    Referrer(re.compile(r"\.(tmpl|gotmpl|gohtml|tpl|html)$"), "go", "go:read_template"),
    Referrer(re.compile(_SETTINGS), "python", "documents:read_settings"),
    Referrer(re.compile(rf"{_NO_HISTORY}\.(rst|md)$"), "python", "documents:read_markup"),
    Referrer(re.compile(rf"{_NO_HISTORY}\.(rst|md|txt)$"), "python", "documents:read_doctests"),
    Referrer(re.compile(_PYTEST_SETTINGS), "python", "documents:read_plugins"),
    Referrer(re.compile(r"\.ipynb$"), "python", "documents:read_notebook"),
    Referrer(
        re.compile(r"\.html$"), "typescript", "empryo.genome.extract.angular_template:read_template"
    ),
    Referrer(re.compile(_TEMPLATES), "python", "templates:read_template"),
)


def readers_of(path: str) -> list[str]:
    readers = [referrer.reader for referrer in REFERRERS if referrer.paths.search(path)]
    return [] if readers and _UNOPENED.search(path) else readers


def referrers_among(paths: Iterable[str], families: Collection[str]) -> Iterator[str]:
    searches = [referrer.paths.search for referrer in REFERRERS if referrer.family in families]
    fitting = (path for path in paths if any(search(path) for search in searches))
    return filterfalse(_UNOPENED.search, fitting)
