"""Find what a package offers to code outside the project."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from empryo.genome.base.graph import reachable
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.extract.facts import Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import is_test
from empryo.genome.resolve.modules import typescript
from empryo.genome.resolve.modules.base import ancestors
from empryo.genome.resolve.modules.manifests import Manifests

_BUILDS = re.compile(rb"\[(project|tool\.poetry|tool\.flit\.metadata|metadata)\]|\bsetup\(")
_NOT_PUBLISHED = re.compile(rb"Private :: Do Not Upload|^package(-mode)?\s*=\s*false", re.M)
_NOT_SHIPPED = re.compile(r"(^|/)(tests?|testing|examples?|docs|benchmarks)/")


def manifests_of(genome: Genome) -> Manifests:
    modules = genome.modules("_.ts")
    assert isinstance(modules, typescript.Modules)
    return modules.manifests


def entry_modules(genome: Genome, package: str, *wanted: str) -> dict[str, str]:
    """Return the module behind each specifier that a package's `exports` or `main` allows.

    A key with a `*` is tried on the `wanted` modules only.
    """
    manifests = manifests_of(genome)
    folder, entries = manifests.packages[package], {}
    stems = [re.sub(r"(\.d)?\.\w+$", "", module.removeprefix(folder)) for module in wanted]
    ends = [stem.split("/", skip)[-1] for stem in stems for skip in range(stem.count("/") + 1)]
    for key in manifests.export_keys(folder):
        for inside in [key.replace("*", end) for end in reversed(ends)] if "*" in key else [key]:
            specifier = package + inside.removeprefix(".")
            if module := genome.modules("_.ts").locate(f"{folder}_.ts", specifier):
                entries[specifier] = module
    return entries


class PublicApi:
    """Knows which definitions the project's libraries publish, and through which file."""

    def __init__(self, resolver: ImportResolver) -> None:
        self._resolver, self._genome = resolver, resolver.genome

    def publisher(self, symbol: Symbol) -> str:
        """Return the file that publishes a definition or the class that it is in, or ""."""
        names = symbol.qualified.split(".")
        is_hidden = any(name.startswith(("_", "#")) for name in names[1:])
        if is_hidden or re.match(r"private\b", self._genome.signature(symbol)):
            return ""
        is_python = symbol.path.endswith((".py", ".pyi"))
        return (self._python if is_python else self._scripts).get((symbol.path, names[0]), "")

    def is_entry(self, path: str) -> bool:
        """Return whether outside code can import a script by its package's name."""
        return path in self._entries

    @cached_property
    def _entries(self) -> list[str]:
        genome, manifests = self._genome, manifests_of(self._genome)
        entries: list[str] = []
        for name, folder in manifests.packages.items():
            fields = manifests.package(folder)
            if not fields.get("private") and fields.keys() & {"exports", "main", "module", "types"}:
                has_pattern = any("*" in key for key in manifests.export_keys(folder))
                inside = [path for path in genome.files if has_pattern and path.startswith(folder)]
                entries += entry_modules(genome, name, *inside).values()
        return entries

    @cached_property
    def _scripts(self) -> Mapping[Key, str]:
        return self._offered((entry, self._names(entry)) for entry in self._entries)

    @cached_property
    def _python(self) -> Mapping[Key, str]:
        return self._offered(self._python_lists())

    def _python_lists(self) -> Iterator[tuple[str, set[str]]]:
        genome = self._genome
        libraries = tuple(
            path[: path.rfind("/") + 1]
            for path in genome.snapshot.paths
            if f"/{path}".endswith(("/pyproject.toml", "/setup.py", "/setup.cfg"))
            if _BUILDS.search(data := genome.snapshot.read_if_small(path))
            if not _NOT_PUBLISHED.search(data)
        )
        for path in genome.files:
            is_shipped = path.endswith(".py") and path.startswith(libraries) and not is_test(path)
            library = next((folder for folder in ancestors(path) if folder in libraries), "")
            inside = path.removeprefix(library)
            if is_shipped and not _NOT_SHIPPED.match(inside) and (facts := genome.facts(path)):
                is_private = re.search(r"(^|/)_(?!_init__)", inside)
                if facts.public is not None and not is_private:
                    own = facts.by_name if path.endswith("__init__.py") else ()
                    yield path, {*facts.public, *(n for n in own if re.fullmatch(r"[^_]\w*", n))}
                elif path.endswith("__init__.py") and not is_private:
                    yield path, {name for name in self._names(path) if not name.startswith("_")}

    def _names(self, module: str) -> set[str]:
        """Return the names that a module offers, with those that it takes by a `*`."""

        def starred(path: str) -> Iterator[str]:
            facts = self._genome.facts(path)
            for star in facts.stars if facts else ():
                values = self._resolver.evaluator.evaluate(path, star)
                yield from (value[1] for value in values if value[0] == "module")

        tables = map(self._genome.facts, reachable([module], starred))
        return {name for facts in tables if facts for name in facts.exports}

    def _offered(self, lists: Iterator[tuple[str, set[str]]]) -> dict[Key, str]:
        offered: dict[Key, str] = {}
        for module, names in lists:
            for path, name in (self._resolver.of_export(module, name) for name in names):
                offered.setdefault((path, name), module)
                # `export * as a` publishes a whole script. A Python module has its own `__all__`.
                for inner in self._names(path) if not name and not path.endswith(".py") else ():
                    offered.setdefault(self._resolver.of_export(path, inner), module)
        return offered
