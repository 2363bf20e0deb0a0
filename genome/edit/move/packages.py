"""Make the imports that a move adds respect a workspace's packages.

import { clamp } from "../core/src/util"    ->    import { clamp } from "core"
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from empryo.genome.base.data_files import read_toml, table_at
from empryo.genome.base.errors import BadInput
from empryo.genome.base.graph import reachable
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.imports.edit import has_import_model, open_imports, redirect, save
from empryo.genome.edit.imports.exports import export_names
from empryo.genome.edit.imports.model import Entry, ImportFile, Item
from empryo.genome.edit.imports.requests import add_reexports
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.specifiers import specifier_for
from empryo.genome.edit.move.import_cycles import changed_since
from empryo.genome.edit.move.published import entry_modules, manifests_of
from empryo.genome.edit.transaction import Transaction
from empryo.genome.index.genome import Genome
from empryo.genome.languages import is_test
from empryo.genome.resolve.modules.base import ancestors

_KINDS = ("dependencies", "peerDependencies", "optionalDependencies", "devDependencies")


class Package(NamedTuple):
    """Describes a folder that has a `package.json` or a `pyproject.toml` with a name."""

    name: str
    manifest: str
    declared: frozenset[str]
    """The names of all that it depends on."""

    @property
    def folder(self) -> str:
        return self.manifest[: self.manifest.rfind("/") + 1]


def _is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi", "/"))


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class _Workspace:
    """Knows the package of each file in one genome, and what each package imports."""

    def __init__(self, genome: Genome) -> None:
        self._genome = genome
        self._read = cache(self._package_at)

    def around(self, path: str) -> list[Package]:
        """Return the packages that hold a file, the innermost first."""
        name = "pyproject.toml" if _is_python(path) else "package.json"
        manifests = (folder + name for folder in ancestors(f"{path}_"))
        packages = (self._read(each) for each in manifests if each in self._genome.snapshot.paths)
        return [package for package in packages if package]

    def owner(self, path: str) -> Package | None:
        return next(iter(self.around(path)), None)

    def _package_at(self, manifest: str) -> Package | None:
        if manifest.endswith(".json"):
            fields = manifests_of(self._genome).package(manifest.removesuffix("package.json"))
            declared = frozenset(name for kind in _KINDS for name in table_at(fields, kind))
            return Package(str(fields["name"]), manifest, declared) if "name" in fields else None
        tables = read_toml(self._genome.snapshot.read_if_small(manifest))
        project, poetry = table_at(tables, "project"), table_at(tables, "tool", "poetry")
        lists = [project.get(key) for key in ("dependencies", "optional-dependencies")]
        lists += [tables.get("dependency-groups"), list(table_at(poetry, "dependencies"))]
        declared = frozenset(map(_normalized, re.findall(r"""["']([\w.-]+)""", str(lists))))
        name = project.get("name") or poetry.get("name")
        return Package(_normalized(str(name)), manifest, declared) if name else None

    def modules_of(self, path: str) -> list[str]:
        return [module for module in self._genome.imports(path).values() if module]

    def imported(self, path: str) -> set[str]:
        """Return the names of the other packages that a file imports, in the project or not."""
        names, own = set[str](), self.owner(path)
        for specifier, module in self._genome.imports(path).items():
            if module:
                names.update(package.name for package in self.around(module)[:1])
            elif _is_python(path):
                names.add(_normalized(specifier.partition(".")[0]))
            else:
                names.add(manifests_of(self._genome).split(specifier)[0])
        return names - {own.name if own else "", "", ".", ".."}

    @cached_property
    def edges(self) -> Mapping[tuple[str, bool], set[str]]:
        """What each package imports, by its name and whether its tests count."""
        edges: dict[tuple[str, bool], set[str]] = defaultdict(set)
        for path in filter(has_import_model, self._genome.files):
            if package := self.owner(path):
                for with_tests in {True, is_test(path)}:
                    edges[package.name, with_tests] |= self.imported(path)
        return edges


def respect_packages(before: Genome, transaction: Transaction, origins: Mapping[str, str]) -> None:
    """Refuse an import that a package may not make, and write the others by their public names.

    `origins` has the file from which each moved file, or each file's new code, has come.
    """
    old, genome = _Workspace(before), transaction.genome
    new = _Workspace(genome)
    for path in filter(has_import_model, changed_since(before, genome)):
        if package := new.owner(path):
            _require_declared(old, new, package, path, origins.get(path, path))
            if not _is_python(path):
                _use_public_names(transaction, before, path, origins.get(path, path))


def _require_declared(
    old: _Workspace, new: _Workspace, package: Package, path: str, origin: str
) -> None:
    giver = old.owner(origin)
    available = {name for outer in new.around(path) for name in outer.declared}
    inner = {
        other.name: other
        for module in new.modules_of(path)
        if (other := new.owner(module)) and other != package
    }
    for name in sorted(new.imported(path)):
        other = inner.get(name)
        is_needed = other or (giver and giver.name != package.name and name in giver.declared)
        # A workspace's root reaches the packages inside it without declaring them.
        if not is_needed or (other and other.folder.startswith(package.folder)):
            continue
        if name in old.edges[package.name, is_test(path)]:
            continue
        leads_back = reachable([name], lambda each: new.edges[each, False])
        if package.name in leads_back and not is_test(path):
            raise BadInput(
                "import_cycle",
                f"{path} would import {name}, which depends on {package.name}, so the packages "
                "would be circular. Move what they share too, or choose another package.",
            )
        if name not in (package.declared if other else available):
            raise BadInput(
                "not_importable",
                f"{path} would import {name}, which {package.name} does not depend on. "
                f"Add it to {package.manifest} earlier in the batch.",
            )


def _use_public_names(transaction: Transaction, before: Genome, path: str, origin: str) -> None:
    """Rewrite a script's new imports of other packages, and of its own package by name."""
    was, genome = manifests_of(before), transaction.genome
    earlier = before.imports(path if before.facts(path) else origin)
    own = manifests_of(genome).package_of(path)
    stays = was.package_of(path if before.facts(path) else origin) == own
    by_path = {
        was.package_of(module)
        for specifier, module in earlier.items()
        if stays and module and specifier.startswith(".")
    }
    file = open_imports(genome, path)
    for item in [entry.item for entry in file.entries]:
        module = file.locate(item.module)
        package = manifests_of(genome).package_of(module) if module else ""
        is_by_name = f"{item.module}/".startswith(f"{package}/")
        if not package or (stays and earlier.get(item.module) == module and not is_by_name):
            continue
        if package == own:
            is_new = is_by_name and not (stays and item.module in earlier)
            wanted = _from_definition(file, item) if is_new else item
        elif is_by_name or (item.module.startswith(".") and package not in by_path):
            is_known = stays and item.module in earlier and is_by_name
            wanted = item if is_known else _public(transaction, path, item, package)
        else:
            continue
        if wanted != item:
            file = open_imports(transaction.genome, file.source)
            file = redirect(file, next(_entries_of(file, item)), wanted)
    save(transaction, file)


def _entries_of(file: ImportFile, item: Item) -> Iterator[Entry]:
    return (entry for entry in file.entries if entry.item == item)


def _from_definition(file: ImportFile, item: Item) -> Item:
    """Return an import from the file that defines the name, by a relative path."""
    module, name = ImportResolver(file.genome).of_item(file, item)
    if item.name in ("", "*") or not name or not file.genome.facts(module):
        return item._replace(module=specifier_for(file, file.locate(item.module), "./"))
    offered = (export_names(open_imports(file.genome, module), name) or [name])[0]
    return item._replace(module=specifier_for(file, module, "./")).called(offered, item.local_name)


def _public(transaction: Transaction, path: str, item: Item, package: str) -> Item:
    """Return `item` as it is taken from one of a package's entry points, which may get it added."""
    genome = transaction.genome
    resolver, file = ImportResolver(genome), open_imports(genome, path)
    module, manifests = file.locate(item.module), manifests_of(genome)
    entries = entry_modules(genome, package, module)
    if item.module in entries:
        return item
    meant, is_named = resolver.of_item(file, item), item.name not in ("", "*")
    for specifier, entry in entries.items():
        if entry == module:
            return item._replace(module=specifier)
        for name in (item.name, item.local_name) if is_named else ():
            if name != "default" and resolver.of_export(entry, name) == meant:
                return item._replace(module=specifier).called(name, item.local_name)
    if is_named and package in entries:
        name = item.local_name if item.name == "default" else item.name
        barrel = open_imports(genome, entries[package])
        export = Item(specifier_for(barrel, module)).called(item.name, name)
        save(transaction, add_reexports(resolver, barrel, [export]))
        note = f"{barrel.path} now exports {name}, since {path} needs it."
        transaction.record(ChangeSet(notes=(note,)))
        return item._replace(module=package).called(name, item.local_name)
    if "exports" in manifests.package(manifests.packages[package]):
        raise BadInput(
            "not_importable",
            f"{path} would import {module}, which the `exports` of {package} leave out. "
            "Add it there earlier in the batch.",
        )
    return item
