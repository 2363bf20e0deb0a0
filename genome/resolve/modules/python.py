"""Find the file that a Python import means, without running anything."""

import keyword
import posixpath
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

from empryo.genome.files.snapshot import Snapshot
from empryo.genome.languages import Family
from empryo.genome.resolve.modules.base import BaseModules, ancestors, folder_of
from empryo.genome.resolve.modules.packages import Packages
from empryo.genome.resolve.modules.python_packaging import Mount, mounts

_ENDINGS = ("/__init__.py", "/__init__.pyi", ".py", ".pyi")


def stem_of(module: str) -> str:
    """Return `a/b` for `a/b.py`, `a/b/__init__.py` and `a/b/`."""
    ending = next(suffix for suffix in (*_ENDINGS, "/", "") if ("/" + module).endswith(suffix))
    return module[: max(len(module) - len(ending), 0)]


def is_module_name(specifier: str) -> bool:
    parts = specifier.lstrip(".").split(".") if specifier.strip(".") else []
    return bool(specifier) and all(
        part.isidentifier() and not keyword.iskeyword(part) for part in parts
    )


def _relative(folder: str, specifier: str) -> str:
    name = specifier.lstrip(".")
    steps = [".."] * (len(specifier) - len(name) - 1) + name.split(".")
    return posixpath.normpath(posixpath.join(folder or ".", *steps))


@lru_cache(maxsize=50_000)
def _keys(folder: str, specifier: str) -> tuple[str, ...]:
    """Return an import's keys. They are cached, as the gate needs all after each applied change."""
    if not specifier.startswith("."):
        return tuple(f"name:{part}" for part in specifier.split("."))
    stem = _relative(folder, specifier)
    return tuple(f"path:{path.rstrip('/') or '.'}" for path in (stem, *ancestors(stem)))


class Modules(BaseModules):
    """Resolves Python imports."""

    depends_only_on_layout = True

    def __init__(self, family: Family, snapshot: Snapshot, packages: Packages) -> None:
        super().__init__(family, snapshot, packages)
        self._located: dict[tuple[str, str], str] = {}
        self._roots_of: dict[str, list[str]] = {}
        self._by_stem: dict[str, str] = {}

    @cached_property
    def _folders(self) -> set[str]:
        folders = {folder_of(path) for path in self._files}
        parents = folders
        while parents := {folder[: folder.rfind("/", 0, -1) + 1] for folder in parents} - folders:
            folders |= parents
        return folders

    @cached_property
    def _files(self) -> list[str]:
        return [path for path in self.paths if path.endswith((".py", ".pyi"))]

    @cached_property
    def _source_roots(self) -> Mapping[str, list[str]]:
        """For each top-level name, the folders that an installation might put on the path."""
        roots = defaultdict(list)
        for folder in sorted(self._folders):
            parent = folder[: folder.rfind("/", 0, -1) + 1]
            name = folder[len(parent) : -1]
            if not self._is_package(parent) and (self._is_package(folder) or self._is_src(parent)):
                roots[name].append(parent)
        for path in sorted(path for path in self._files if "src/" in path):
            folder = folder_of(path)
            if self._is_src(folder):
                roots[stem_of(path[len(folder) :])].append(folder)
        return roots

    @cached_property
    def _mounts(self) -> list[Mount]:
        """The mounts, without those for `src` folders, which are found anyway."""
        return [m for m in mounts(self.snapshot) if m.package or not self._is_src(m.folder)]

    def _installed_as(self, stem: str) -> list[str]:
        inside = (mount for mount in self._mounts if f"{stem}/".startswith(mount.folder))
        stems = (mount.package + f"{stem}/".removeprefix(mount.folder) for mount in inside)
        return [name.strip("/").replace("/", ".") for name in stems]

    def _is_src(self, folder: str) -> bool:
        return ("/" + folder).endswith("/src/")

    def _is_package(self, folder: str) -> bool:
        return f"{folder}__init__.py" in self.paths or f"{folder}__init__.pyi" in self.paths

    def _is_inside_package(self, folder: str) -> bool:
        """Return whether a folder's modules are imported only through its package's name."""
        return bool(folder) and self._is_package(folder) and f"{folder}manage.py" not in self.paths

    def top_package(self, module: str) -> str:
        """Return the outermost folder with an `__init__` around a module, if there is one."""
        folders = [
            folder for folder in ancestors(f"{module}_") if folder and self._is_package(folder)
        ]
        return folders[-1] if folders else ""

    def names(self, module: str) -> list[str]:
        """Return the absolute names that a module may have, the likeliest first."""
        stem, top = stem_of(module), self.top_package(module)
        roots = list(ancestors(top or stem))
        manifests = ("pyproject.toml", "setup.py", "setup.cfg")
        likely = (
            root
            for root in roots
            if self._is_src(root)
            or not root
            or any(root + name in self.paths for name in manifests)
        )
        roots = [*roots[: bool(top)], *likely, *roots]
        names = [stem.removeprefix(root).replace("/", ".") for root in roots]
        return list(dict.fromkeys([*self._installed_as(stem), *names]))

    def locate(self, importer: str, specifier: str) -> str:
        key = (folder_of(importer), specifier)
        if key not in self._located:
            modules = [module for stem in self._stems(*key) if (module := self._module(stem))]
            # As in Python, a folder with no __init__ counts only if nothing else has the name.
            self._located[key] = min(modules, key=lambda module: module.endswith("/"), default="")
            if specifier in sys.stdlib_module_names and self._located[key].endswith("/"):
                self._located[key] = ""
        return self._located[key]

    def _stems(self, folder: str, specifier: str) -> list[str]:
        if specifier.startswith("."):
            return [_relative(folder, specifier)]
        parts = specifier.split(".")
        if (roots := self._roots_of.get(folder)) is None:
            around = [folder, *ancestors(folder)]
            roots = [root for root in around if not self._is_inside_package(root)]
            self._roots_of[folder] = roots
        if parts[0] in sys.stdlib_module_names:
            roots = [root for root in roots if root in ("", folder)]
        elif installed := self._source_roots.get(parts[0]):
            nearness = lambda root: -len(posixpath.commonprefix([root, folder]))  # noqa: E731
            roots = roots + (sorted(installed, key=nearness) if len(installed) > 1 else installed)
        stem = "/".join(parts)
        mounted = [
            f"{mount.folder}{f'{stem}/'.removeprefix(mount.package)}".rstrip("/") or "."
            for mount in self._mounts
            if f"{stem}/".startswith(mount.package)
        ]
        return [root + stem for root in roots] + mounted

    def _module(self, stem: str) -> str:
        if stem not in self._by_stem:
            self._by_stem[stem] = self._find(stem)
        return self._by_stem[stem]

    def _find(self, stem: str) -> str:
        for ending in _ENDINGS:
            if (path := (stem + ending).removeprefix("./")) in self.paths:
                return path
        return f"{stem}/" if stem == "." or f"{stem}/" in self._folders else ""

    def child(self, module: str, name: str) -> str:
        if not module.endswith(("/", "__init__.py", "__init__.pyi")):
            return ""
        return self._module(posixpath.normpath(posixpath.join(stem_of(module), name)))

    def needs(self, path: str, imports: Mapping[str, str], hints: Iterable[str]) -> set[str]:
        # An absolute import is matched by its names alone, so no search path can hide it.
        folder = folder_of(path)
        keys = {f"path:{parent}conftest" for parent in ancestors(path)}
        for specifier in (*imports, *hints):
            keys.update(_keys(folder if specifier.startswith(".") else "", specifier))
        return keys

    def offers(self, path: str, hints: Iterable[str], *, appears: bool = False) -> set[str]:
        stems = [stem_of(path) or "."]
        if appears:
            stems += [folder.rstrip("/") for folder in ancestors(path) if folder]
        names = [posixpath.basename(stem).removesuffix("-stubs") for stem in stems]
        names += (name.rpartition(".")[2] for stem in stems for name in self._installed_as(stem))
        return {*(f"path:{stem}" for stem in stems), *(f"name:{name}" for name in names)}
