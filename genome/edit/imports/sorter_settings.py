"""Read the options that a Python project gives to isort, or to Ruff's sorter."""

import configparser
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from empryo.genome.base.data_files import read_toml, table_at
from empryo.genome.base.source import decode
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.resolve.modules.base import ancestors

_FILES = (".ruff.toml", "ruff.toml", ".isort.cfg", "pyproject.toml", "setup.cfg", "tox.ini")
_PROFILES: Mapping[str, Mapping[str, Any]] = {
    "django": {"combine_as_imports": True},
    "google": {
        "force_single_line": True,
        "force_sort_within_sections": True,
        "order_by_type": False,
    },
    "open_stack": {"force_single_line": True, "force_sort_within_sections": True},
    "pycharm": {"force_sort_within_sections": True},
}
_RANKS = {
    "extra_standard_library": 1,
    "known_third_party": 2,
    "known_first_party": 3,
    "known_local_folder": 4,
}


@dataclass(frozen=True)
class SorterSettings:
    """Holds a sorter's options, under isort's names."""

    is_used: bool = False
    """Whether the project sorts its imports with a tool."""
    options: Mapping[str, Any] = field(default_factory=dict)

    def flag(self, name: str) -> bool | None:
        """Return an option that is true or false, or `None` if the project does not set it."""
        value = self.options.get(name)
        return None if value is None else str(value).lower() in ("true", "1", "yes")

    def rank(self, module: str) -> int | None:
        """Return the group that the project puts a module in, if it names one."""
        for option, rank in _RANKS.items():
            value = self.options.get(option, [])
            names = value if isinstance(value, list) else re.findall(r"[\w.*]+", str(value))
            if any(fnmatchcase(f"{module}.", f"{name}.*") for name in names):
                return rank
        return None


def sorter_settings(snapshot: Snapshot, path: str) -> SorterSettings:
    """Return the settings in the nearest file above `path` that sets up a sorter."""
    for config in (folder + name for folder in ancestors(path) for name in _FILES):
        if config in snapshot.paths:
            read = _from_toml if config.endswith(".toml") else _from_ini
            if (given := read(config, snapshot.read_if_small(config))) is not None:
                options = {key.replace("-", "_"): value for key, value in given.items()}
                profile = _PROFILES.get(str(options.get("profile")), {})
                return SorterSettings(True, {**profile, **options})
    return SorterSettings()


def _from_toml(path: str, data: bytes) -> Mapping[str, Any] | None:
    tables = read_toml(data)
    tools = table_at(tables, "tool") if path.endswith("pyproject.toml") else {"ruff": tables}
    ruff = {**table_at(tools, "ruff"), **table_at(tools, "ruff", "lint")}
    selected = f"{ruff.get('select')} {ruff.get('extend-select')}"
    if "isort" in ruff or re.search(r"'(I\d*|ALL)'", selected):
        return table_at(ruff, "isort")
    return table_at(tools, "isort") if "isort" in tools else None


def _from_ini(path: str, data: bytes) -> Mapping[str, Any] | None:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(decode(data).removeprefix("\ufeff"))
    except configparser.Error:
        return None
    sections = ("isort", "tool:isort", *["settings"] * path.endswith(".isort.cfg"))
    return next((dict(parser[name]) for name in sections if name in parser), None)
