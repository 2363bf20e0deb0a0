"""Reads `formatters.toml`, and documents its keys."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from empryo.lsp_clients.specs.tables import FilePatterns, ServerSpec


@dataclass(frozen=True, eq=False)
class FormatterSpec:
    """The description of a command that formats files or sorts their imports."""

    name: str
    family: str
    """The family of checkers in whose environments it is installed."""
    suffixes: Sequence[str]
    command: Sequence[str]
    """It rewrites `{files}` in place. Without that word, it filters one file from stdin."""
    sorts_imports: bool = False
    """A file gets each import sorter that its project is set up for, and then one formatter."""

    # Whether a project uses it
    set_up_by: FilePatterns = field(default_factory=dict)
    """The files, in a source file's folder or above it, that show that a project uses it."""
    scripted_as: Sequence[str] = ()
    """The commands, in a project's scripts and hooks, that show the same."""
    implied_by: FilePatterns = field(default_factory=dict)
    """Weaker signs, such as a dependency. They count if no other formatter is set up."""

    # Running it
    package: str = ""
    """The folder that must be installed where it runs or above, if its command is only a host."""
    runs: Sequence[str] = ()
    """The finders in `project_code` for what it executes."""
    runs_in: Sequence[str] = ()
    """It runs in the nearest folder that has one of these files, or else in the project's root."""
    copies: Sequence[str] = ()
    """The settings files that it needs a copy of, since it takes a link's folder for the root."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Its variables, in which `{scratch}` is a folder that is deleted afterwards."""
    options: Sequence[str] = ()
    """The flags that `{options}` copies from the project's scripts. `=` marks one with a value."""
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """More placeholders, each with a file's name and the pattern whose group is the value."""
    excludes: Sequence[str] = ()
    """The keys of `pyproject.toml` with patterns that it does not apply to named files."""

    @property
    def server(self) -> ServerSpec:
        """The form in which its program is found, and checked for trust."""
        return ServerSpec(self.name, self.command, env=self.env, runs=self.runs)


@cache
def formatter_specs() -> Mapping[str, FormatterSpec]:
    table = tomllib.loads(files(__package__).joinpath("formatters.toml").read_text("utf-8"))
    return {name: FormatterSpec(name, **keys) for name, keys in table.items()}
