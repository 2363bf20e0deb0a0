"""Packages are groups of files that see each other's names, as in a Go folder or a Java package."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Protocol

from empryo.genome.extract.facts import Term
from empryo.genome.languages import Family, family_of
from empryo.genome.languages.profile import dotted

_PREFIX = "//"
"""Every package's key starts with this, and no path in a project can."""
LAYOUT = f"{_PREFIX}layout"
"""The key for a result that depends on which files and packages exist."""


class Entry(Protocol):
    """The fields of a file's entry in the index that packages are built from."""

    @property
    def package(self) -> str: ...
    @property
    def defines(self) -> str: ...
    @property
    def extends(self) -> tuple[str, ...]: ...
    @property
    def declares(self) -> Mapping[str, tuple[Term, ...]]: ...


def is_package(module: str) -> bool:
    return module.startswith(_PREFIX)


def package_key(family: Family, name: str = "") -> str:
    """Return the key of a folder or declared name, or with no name of the whole project."""
    return f"{_PREFIX}{family.world or family.name}:{name}"


def package_of(path: str, declared: str) -> str:
    family = family_of(path)
    if family.visibility == "file":
        return ""
    names = {"folder": path.rpartition("/")[0], "declared": dotted(declared)}
    return package_key(family, names.get(family.visibility, ""))


def lookup_keys(entry: Entry) -> set[str]:
    """Return the keys that other files consult for names that this one may supply."""
    defined = entry.defines.splitlines() if entry.package else ()
    return {f"{entry.package}/{name}" for name in defined} | set(map(extension_key, entry.extends))


def extension_key(qualified: str) -> str:
    return f"{_PREFIX}+{qualified.rpartition('.')[2]}"


def table_key(key: str) -> str:
    return f"{_PREFIX}={key}"


def presence_key(key: str) -> str:
    """Return the key for a result that depends only on whether a table has any entries."""
    return f"{_PREFIX}!{key}"


def changed_tables(old: Entry | None, new: Entry | None) -> set[str]:
    """Return the tables to which two versions of a file add different entries."""
    before, after = (entry.declares if entry else {} for entry in (old, new))
    return {key for key in {*before, *after} if before.get(key) != after.get(key)}


class Packages:
    """An index of a project's packages, and of the names that they define."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = entries
        self._definers: dict[str, dict[str, list[str]]] = {}

    @cached_property
    def files(self) -> Mapping[str, list[str]]:
        """The files of each package, by key. A package that only holds others has none."""
        files: dict[str, list[str]] = {}
        for path in sorted(path for path, entry in self._entries.items() if entry.package):
            key = self._entries[path].package
            files.setdefault(key, []).append(path)
            while family_of(path).visibility == "declared" and "." in key:
                key = key.rpartition(".")[0]
                files.setdefault(key, [])
        return files

    def defining(self, key: str, qualified: str) -> list[str]:
        if key not in self._definers:
            definers = defaultdict(list)
            for path in self.files.get(key, ()):
                for name in dict.fromkeys(self._entries[path].defines.splitlines()):
                    definers[name].append(path)
            self._definers[key] = definers
        return self._definers[key].get(qualified, [])

    def child(self, key: str, name: str) -> str:
        child = key + name if key.endswith(":") else f"{key}.{name}"
        return child if child in self.files else ""

    @cached_property
    def extensions(self) -> Mapping[str, list[tuple[str, str]]]:
        """Each file that adds members to a type, with its name for it, by `extension_key`."""
        extensions = defaultdict(list)
        for path in sorted(path for path, entry in self._entries.items() if entry.extends):
            for qualified in self._entries[path].extends:
                extensions[extension_key(qualified)].append((path, qualified))
        return dict(extensions)

    @cached_property
    def tables(self) -> Mapping[str, list[tuple[str, Term]]]:
        """The entries that files declare under each key, each with its file."""
        tables: dict[str, list[tuple[str, Term]]] = {}
        for path in sorted(path for path, entry in self._entries.items() if entry.declares):
            for key, entries in self._entries[path].declares.items():
                tables.setdefault(key, []).extend((path, entry) for entry in entries)
        return tables
