"""Read the module settings in `tsconfig.json`, `package.json` and `svelte.config.js`."""

import logging
import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from empryo.genome.base.data_files import read_json, table_at
from empryo.genome.base.source import decode
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.resolve.modules.base import ancestors, join

_log = logging.getLogger(__name__)

_KIT_TABLE = re.compile(r"\b(alias|files)\s*:\s*\{([^{}]*)\}")
_KIT_PAIR = re.compile(r"""([\w$@~#/*.-]+)["']?\s*:\s*(?:[\w.]+\(\s*)?["']([^"']+)""")


def _strings(value: object) -> Iterator[str]:
    """Yield every string in a value, however its conditions and fallbacks are nested."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _mapped(table: Mapping[str, Any], specifier: str) -> Iterator[str]:
    """Yield the targets from a table whose keys may hold one `*`, the most specific first."""
    yield from _strings(table.get(specifier))
    for key in sorted(table, key=lambda key: -key.find("*")):
        head, star, tail = key.partition("*")
        if star and specifier.startswith(head) and specifier.endswith(tail):
            middle = specifier[len(head) : len(specifier) - len(tail)]
            yield from (target.replace("*", middle) for target in _strings(table[key]))


class Manifests:
    """The TypeScript and npm manifests of one snapshot, each read once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._read: dict[str, dict[str, Any]] = {}
        self._options: dict[str, dict[str, tuple[str, Any]]] = {}
        self._aliases: dict[str, dict[str, str]] = {}

    def _json(self, path: str) -> dict[str, Any]:
        if path not in self._read:
            data = self._snapshot.read(path) if path in self._snapshot.paths else None
            try:
                self._read[path] = table_at(read_json(data or b"{}"))
            except ValueError as error:
                # A broken manifest maps nothing, and the gate then checks all that imports by name.
                _log.debug("Ignoring %s, which does not parse: %s", path, error)
                self._read[path] = {}
        return self._read[path]

    def _compiler_options(self, config: str) -> dict[str, tuple[str, Any]]:
        """Return each option with the folder of the file that set it, following `extends`."""
        if config not in self._options:
            options = self._options[config] = {}
            folder = posixpath.dirname(config)
            for parent in _strings(self._json(config).get("extends")):
                name, inside = self.split(parent)
                base = (
                    join(self.packages[name], inside or "tsconfig")
                    if name in self.packages
                    else join(folder, parent)
                )
                options.update(self._compiler_options(base.removesuffix(".json") + ".json"))
            own = table_at(self._json(config), "compilerOptions")
            options.update((name, (folder, value)) for name, value in own.items())
        return self._options[config]

    def _configs(self, folder: str) -> Iterator[str]:
        for around in (folder, *ancestors(folder)):
            for config in (f"{around}tsconfig.json", f"{around}jsconfig.json"):
                if config in self._snapshot.paths:
                    yield config
                    for reference in _strings(self._json(config).get("references")):
                        path = join(around, reference)
                        yield path if path.endswith(".json") else f"{path}/tsconfig.json"

    def aliased(self, folder: str, specifier: str) -> Iterator[str]:
        """Yield the paths that `paths`, `baseUrl` and a package's `imports` map a specifier to."""
        for config in self._configs(folder):
            options = self._compiler_options(config)
            origin, base_url = options.get("baseUrl", ("", None))
            base = join(origin, base_url) if isinstance(base_url, str) else None
            origin, paths = options.get("paths", ("", None))
            for target in _mapped(table_at(paths), specifier):
                if target.startswith("${configDir}"):
                    yield join(posixpath.dirname(config), target.replace("${configDir}", "."))
                else:
                    yield join(base or origin, target)
            if base:
                yield join(base, specifier)
        for around in (folder, *ancestors(folder)):
            imports = table_at(self._json(f"{around}package.json"), "imports")
            yield from (join(around, target) for target in _mapped(imports, specifier))
            yield from (
                join(around, path) for path in _mapped(self._kit_aliases(around), specifier)
            )

    def _kit_aliases(self, folder: str) -> dict[str, str]:
        """Return the aliases of a SvelteKit project, which only a generated tsconfig lists."""
        if folder not in self._aliases:
            configs = {f"{folder}svelte.config.{suffix}" for suffix in ("js", "ts", "mjs")}
            texts = [
                decode(self._snapshot.read_if_small(path))
                for path in sorted(configs & self._snapshot.paths)
            ]
            uses_kit = "@sveltejs/kit" in table_at(
                self._json(f"{folder}package.json"), "devDependencies"
            )
            aliases = {"$lib": "src/lib"} if texts or uses_kit else {}
            for table, body in _KIT_TABLE.findall("".join(texts)):
                pairs = dict(_KIT_PAIR.findall(body))
                aliases |= pairs if table == "alias" else {"$lib": pairs.get("lib", "src/lib")}
            inside = {f"{name}/*": f"{path}/*" for name, path in aliases.items() if "*" not in name}
            self._aliases[folder] = inside | aliases
        return self._aliases[folder]

    def prefixes(self, folder: str) -> list[str]:
        """Return the prefixes that a non-relative specifier can have in this folder."""
        folder += "/" if folder else ""
        keys = [f"{name}/*" for name in self.packages]
        for config in self._configs(folder):
            options = self._compiler_options(config)
            keys += [
                *table_at(options.get("paths", ("", None))[1]),
                *["*"] * ("baseUrl" in options),
            ]
        for around in (folder, *ancestors(folder)):
            keys += table_at(self._json(f"{around}package.json"), "imports")
            keys += self._kit_aliases(around)
        return sorted({key.partition("*")[0] for key in keys})

    def package_of(self, path: str) -> str:
        """Return the name of the project's innermost package around a file, if there is one."""
        around = [name for name, folder in self.packages.items() if path.startswith(folder)]
        return max(around, key=lambda name: len(self.packages[name]), default="")

    @cached_property
    def _package_files(self) -> list[str]:
        files = (path for path in self._snapshot.paths if f"/{path}".endswith("/package.json"))
        return sorted(files, key=lambda path: (-len(path), path))

    @cached_property
    def packages(self) -> dict[str, str]:
        """The folder of each of the project's own packages, by name."""
        return {
            name: path.removesuffix("package.json")
            for path in self._package_files
            if isinstance(name := self._json(path).get("name"), str)
        }

    @cached_property
    def dependencies(self) -> set[str]:
        """The packages that some `package.json` takes from a registry."""
        kinds = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
        return {
            name
            for path in self._package_files
            for kind in kinds
            for name, version in table_at(self._json(path), kind).items()
            if not str(version).startswith(("workspace:", "file:", "link:", "portal:", "."))
        }

    @staticmethod
    def split(specifier: str) -> tuple[str, str]:
        """Split a specifier into a package's name and the path inside it."""
        parts = specifier.split("/")
        length = 2 if specifier.startswith("@") else 1
        return "/".join(parts[:length]), "/".join(parts[length:])

    def package(self, folder: str) -> Mapping[str, Any]:
        """Return the fields of a folder's `package.json`."""
        return self._json(f"{folder}package.json")

    def export_keys(self, folder: str) -> list[str]:
        """Return the paths, such as `.` and `./util/*`, that a package lets others import."""
        exports = table_at(self.package(folder), "exports")
        return [key for key in exports if key.startswith(".") and exports[key]] or ["."]

    def entry_points(self, folder: str, inside: str) -> Iterator[str]:
        """Yield the paths that a package's module may have, with sources before built files."""
        manifest = self._json(f"{folder}package.json")
        exports = manifest.get("exports")
        table = exports if any(key.startswith(".") for key in table_at(exports)) else {".": exports}
        targets = list(_mapped(table_at(table), f"./{inside}" if inside else "."))
        if not inside:
            targets += _strings(
                [manifest.get(key) for key in ("source", "types", "module", "main")]
            )
        for target in (*targets, inside or "index"):
            parts = join(".", target).split("/")
            if parts[0] in ("dist", "distribution", "build", "lib", "out"):
                sources = ([root, *parts[skip:]] for root in ("src", "source") for skip in (1, 2))
                yield from (join(folder, "/".join(source)) for source in sources)
            yield join(folder, target)
        yield join(folder, f"src/{inside or 'index'}")
