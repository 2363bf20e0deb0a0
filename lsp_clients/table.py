"""The rows of `servers.toml`, as values."""

import posixpath
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache, cached_property
from importlib.resources import files
from typing import Any


@dataclass(frozen=True, eq=False)
class Family:
    """Languages that one server checks together, and the files that it reads for them."""

    name: str
    languages: Sequence[str]
    servers: Sequence[str]
    """The default choice."""
    sources: Mapping[str, str]
    """The LSP language identifier of each file suffix."""
    settings: Sequence[str]
    data: Sequence[str]
    unresolved_imports: Sequence[str]
    """The codes that checkers give to an import they cannot follow."""

    def language_id(self, path: str) -> str:
        return self.sources[path[path.rindex(".") :]]

    def is_source(self, path: str) -> bool:
        return path[path.rfind(".") :] in self.sources

    def is_settings(self, path: str) -> bool:
        return self._settings.match(posixpath.basename(path)) is not None

    def reads(self, path: str) -> bool:
        """Whether a change to this file can change a checker's answer."""
        return self.is_source(path) or self._others.match(posixpath.basename(path)) is not None

    @cached_property
    def _settings(self) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, self.settings)))

    @cached_property
    def _others(self) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, [*self.settings, *self.data])))


@dataclass(frozen=True)
class Server:
    name: str
    command: Sequence[str]
    oldest: int = 0
    """The first major version that can serve."""
    bundled: str = ""
    """`module:function` that returns the path of a copy installed with Empryo."""
    install: str = ""
    watches_import_roots: bool = False
    """The folders that it asks to have watched are exactly those that it imports from."""
    options: Mapping[str, Any] | None = None
    """Sent as `initializationOptions`."""
    configuration: Mapping[str, Any] = field(default_factory=dict)
    """The answers to `workspace/configuration`, by section."""


@cache
def families() -> dict[str, Family]:
    """The family of each language."""
    rows = [Family(name, **row) for name, row in _table()["families"].items()]
    return {language: family for family in rows for language in family.languages}


@cache
def servers() -> dict[str, Server]:
    return {name: Server(name, **row) for name, row in _table()["servers"].items()}


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(files("empryo.lsp_clients").joinpath("servers.toml").read_text("utf-8"))
