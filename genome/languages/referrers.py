"""List the files that are not source, but may refer to code: settings, documents and templates."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from empryo.genome.base.source import Source


class Referrer(NamedTuple):
    """One format of such files. It is indexed only in a project that has code in its family."""

    endings: tuple[str, ...]
    family: str
    reader: str
    """The `module:function` that is given the file as a `Document`. A module with no dots in its
    name is in `extract.rules.sets`."""
    paths: str = ""
    """A regular expression that must also be found in the path."""

    def fits(self, path: str) -> bool:
        return path.endswith(self.endings) and bool(not self.paths or re.search(self.paths, path))


@dataclass(frozen=True)
class ReferrerSource(Source):
    """The text of such a file, with the readers that its project gives it."""

    readers: tuple[str, ...]


_UNOPENED = r"""(?xi)
    (^|/)(\.(?!github/)[^/]+|secrets)/ | (^|/)\.env[^/]*$
    | (secret|credential|password|token|key|account|adminsdk|kube|vault|hosts|tfvars|tfrc|tfstate
        |\.env|local\.settings|[.-]lock\.|id_\w+sa|id_ed25519)
      [^/]*(?<=\.txt|toml|\.cfg|\.ini|yaml|\.yml|json)$"""
"""The index has no reason to open tools' folders, lock files, or data that may hold secrets."""
_NO_HISTORY = r"(?i)^(?!(.*/)?(change(s|log)|history|news|releases?|release.notes)(\.\w+$|/))"
"""A document that tells of the past keeps the names of that time."""
_PYTEST_SETTINGS = r"(^|/)(pyproject\.toml|setup\.cfg|pytest\.(ini|toml))$"
_SETTINGS = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".json", "/Procfile", "/Dockerfile")
_TEMPLATES = (".html", ".htm", ".jinja", ".jinja2", ".j2", ".djhtml")
_IN_TEMPLATE_FOLDERS = (".txt", ".xml", ".md", ".json", ".svg", ".eml", ".csv")

REFERRERS: tuple[Referrer, ...] = (
    Referrer((".tmpl", ".gotmpl", ".gohtml", ".tpl", ".html"), "go", "go:read_template"),
    Referrer(_SETTINGS, "python", "documents:read_settings"),
    Referrer((".rst", ".md"), "python", "documents:read_markup", _NO_HISTORY),
    Referrer((".rst", ".md", ".txt"), "python", "documents:read_doctests", _NO_HISTORY),
    Referrer((".toml", ".cfg", ".ini"), "python", "documents:read_plugins", _PYTEST_SETTINGS),
    Referrer((".toml", ".cfg", ".ini"), "python", "documents:read_fixtures", _PYTEST_SETTINGS),
    Referrer((".ipynb",), "python", "documents:read_notebook"),
    Referrer((".html",), "typescript", "empryo.genome.extract.angular_template:read_template"),
    Referrer(_TEMPLATES, "python", "templates:read_template"),
    Referrer(_IN_TEMPLATE_FOLDERS, "python", "templates:read_template", "(templates|jinja2)/"),
)


def readers_of(path: str, families: Collection[str]) -> tuple[str, ...]:
    """Return the readers of a file, in a project with code in these families."""
    readers = [r.reader for r in REFERRERS if r.family in families and r.fits(f"/{path}")]
    return () if readers and re.search(_UNOPENED, path) else tuple(readers)


def referrers_among(paths: Iterable[str], families: Collection[str]) -> Iterator[str]:
    endings = tuple(end.lstrip("/") for r in REFERRERS if r.family in families for end in r.endings)
    return (path for path in paths if path.endswith(endings) and readers_of(path, families))
