"""Finds which tsconfig files are projects, and which of them may hold a source file.

A tsconfig is a project if a script names it or a project refers to it, and mostly if it is called
`tsconfig.json`. One that is only extended is not. Any other is a *spare*: it counts only for the
files that no project holds, since nothing shows that the compiler is ever run on it. Where the
scripts run the compiler on others only, it is also *unrun*: what it adds is outside the project's
own check.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from posixpath import basename, dirname
from typing import Any

from empryo.genome.base.data_files import read_json, table_at
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.roots import upwards

DEFAULT_NAMES = ("tsconfig.json", "jsconfig.json")

_NAME = re.compile(r"(?:^|/)[tj]sconfig[^/]*\.json$")
_FOR_OTHER_TOOLS = re.compile(r"\b(base|common|shared|options|paths|eslint|lint|typedoc|docs?)\b")
_COMPILER_CALL = re.compile(
    r"(?<![\w:-])(?:tsc|tsgo|vue-tsc|ngc|svelte-check)(?:\.js)?(?![\w:-])([^&|;\n]*)"
)
_OTHER_TYPE_CHECK = re.compile(
    rb"ts-jest|ts-node|ts-loader|tsimp|fork-ts-checker|vite-plugin-checker|rollup.*typescript"
    rb'|--typecheck|\btypecheck:\s*\{|"(?:next|nuxt|nx)"\s*:|\b(?:cd|exec)\s[^"\n]*\b(?:tsc|tsgo)\b'
)
"""Matches the signs that something other than a script's own call checks a `tsconfig.json`."""
_CI_FILE = re.compile(r"\.github/workflows/[^/]*\.ya?ml|\.gitlab-ci\.yml|[Mm]akefile|justfile")
_STRICTNESS = (
    r"(?:strict|no(?:Implicit|Unused|Unchecked|Fallthrough|Property)|exactOptional|useUnknown)\w*"
)
_SWITCH = re.compile(
    rf"--({_STRICTNESS}|checkJs|skipLibCheck|isolatedModules|verbatimModuleSyntax|erasableSyntaxOnly"
    r"|allow[A-Z]\w+|esModuleInterop|resolveJsonModule|downlevelIteration|experimentalDecorators)"
    r"\b(\s+false)?"
)
_CHOICE = re.compile(r"""--(target|module|moduleResolution|jsx)\s+["']?([\w-]+)""")
_LIST = re.compile(r"""--(lib|types|customConditions)\s+["']?(\w[\w@/.,-]*)""")
_LOCAL_IMPORT = re.compile(rb"""\b(?:from|import|require)\s*\(?\s*["'](?:[.#~$]|@/)""")
_SCRIPT = re.compile(r"\.[cm]?jsx?$")


@dataclass(frozen=True, eq=False)
class Tsconfig:
    """One tsconfig with what it inherits. Its paths are relative to the repository."""

    path: str
    own: Mapping[str, Any]
    """What the file itself says."""
    bases: Sequence[str]
    """The files that it extends, at any distance, including those that are missing."""
    references: Sequence[str]
    options: Mapping[str, Any]
    lists: Mapping[str, Sequence[str]]
    """Those of `files`, `include`, `exclude` and the output folders that are set."""

    def takes(self, path: str) -> bool:
        """Return whether its options allow this kind of file."""
        default = self.options.get("checkJs") or basename(self.path).startswith("jsconfig")
        return not _SCRIPT.search(path) or bool(self.options.get("allowJs", default))

    def lists_file(self, path: str) -> bool:
        """Return whether `files` or `include` names a file, so that it needs no import."""
        if path in self.lists.get("files", ()):
            return True
        return bool(self._pattern.fullmatch(path)) and self.takes(path)

    @property
    def is_solution(self) -> bool:
        """Return whether it holds no file of its own."""
        return not self.lists.get("files") and not self._includes

    @property
    def _includes(self) -> Sequence[str]:
        everything = [] if "files" in self.lists else [_join(dirname(self.path), "**/*")]
        return self.lists.get("include", everything)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        outputs = [*self.lists.get("outDir", ()), *self.lists.get("declarationDir", ())]
        excluded = (_glob(glob, hidden="") for glob in self.lists.get("exclude", outputs))
        globs = (
            glob if re.search(r"[.*?]", basename(glob)) else _join(glob, "**/*")
            for glob in self._includes
        )
        included = "|".join(_glob(glob, hidden=r"(?!\.)") for glob in globs)
        return re.compile(rf"(?!(?:{'|'.join(excluded) or '(?!)'})(?:/|$))(?:{included})")


class Tsconfigs:
    """The TypeScript projects in one state of a repository. Making it does blocking I/O."""

    def __init__(self, state: ProjectState) -> None:
        self._state = state
        self._loaded: dict[str, Tsconfig] = {}
        self._imports: dict[Tsconfig, bool] = {}
        self._users: dict[Tsconfig, list[Tsconfig]] = {}
        listed = sorted(state.snapshot.paths & state.fingerprints.keys())
        found = [self.load(path) for path in listed if _NAME.search(path)]
        manifests = (path for path in listed if basename(path) == "package.json")
        scripted = {dirname(path): list(self._calls_in_scripts(path)) for path in manifests}
        self._flags: dict[str, set[tuple[str, Hashable]]] = {}
        for path, flags in chain.from_iterable(scripted.values()):
            self._flags[path] = self._flags.get(path, flags) & flags
        bases = {base for config in found for base in config.bases}
        variants = (config for config in found if config.path not in bases)
        extended = {(base, dirname(config.path)) for config in variants for base in config.bases}
        projects = [*map(self.load, sorted(self._flags))]
        spares: list[Tsconfig] = []
        unrun: list[Tsconfig] = []
        for config in found:
            name, folder = basename(config.path), dirname(config.path)
            package = next((up for up in upwards(folder) if up in scripted), "")
            is_unrun = bool(scripted.get(package)) and not self._is_run_otherwise(config, package)
            is_base = config.path in bases and not config.own.keys() & {"files", "include"}
            if name in DEFAULT_NAMES:
                # Angular's builds use only the variants beside it.
                has_variant = (config.path, folder) in extended
                is_used = has_variant and "angularCompilerOptions" not in config.own
                usual = spares if is_base and not is_used else projects
                (unrun if is_unrun else usual).append(config)
            elif not is_base and not _FOR_OTHER_TOOLS.search(name):
                usual = spares if scripted.get(package) else projects
                (unrun if is_unrun else usual).append(config)
        self.projects = self.with_references(projects)
        others = self.with_references(sorted([*spares, *unrun], key=lambda config: config.path))
        self.spares = [spare for spare in others if spare not in self.projects]
        self.unrun = {*self.with_references(unrun)} - {*self.projects, *spares}

    @property
    def stages(self) -> Sequence[Callable[[str], list[Tsconfig]]]:
        """Return the ways to find what may hold a file. Each is for the files that remain."""
        return self.holders, self._around, self._spares

    def holders(self, path: str) -> list[Tsconfig]:
        """Return the projects that list a file, and those that may import it and judge it anew."""
        listing = [config for config in self.projects if config.lists_file(path)]
        folders = {dirname(config.path) for config in listing}
        beside = (config for config in self.projects if dirname(config.path) in folders)
        near = [config for config in beside if config in listing or self._may_import(config, path)]
        users = (user for config in listing for user in self._stricter_users(config))
        return list(dict.fromkeys([*near, *(user for user in users if user.takes(path))]))

    def flags(self, config: Tsconfig) -> dict[str, Hashable]:
        """Return the options for checking that every script which runs a project passes."""
        return dict(sorted(self._flags.get(config.path, ()), key=str))

    def checks_types(self, config: Tsconfig, path: str) -> bool:
        """Return whether a project that holds a file would report a type error in it."""
        options = {**config.options, **self.flags(config)}
        if is_declaration(path):
            return not options.get("skipLibCheck")
        if not is_javascript(path) or options.get("checkJs"):
            return True
        return b"@ts-check" in self._state.read(path)

    def nearest(self, path: str) -> Tsconfig | None:
        """Return the project whose options best suit a file that none holds."""
        usable = [config for config in (*self.projects, *self.spares) if not config.is_solution]
        usable.sort(key=lambda config: basename(config.path) not in DEFAULT_NAMES)
        around = (
            config
            for folder in upwards(dirname(path))
            for config in usable
            if dirname(config.path) == folder
        )
        return next(around, None)

    def endangered(self, changed: Collection[str], deleted: Collection[str]) -> list[Tsconfig]:
        """Return the projects that the compiler may reject after these files changed or went."""

        def is_emptied(config: Tsconfig) -> bool:
            return any(map(config.lists_file, deleted)) and not any(self._sources_of(config))

        return [spare for spare in self.spares if spare.path in changed] + [
            config
            for config in self.projects
            if any(path in changed for path in (config.path, *config.bases, *config.references))
            or any(path in deleted for path in config.lists.get("files", ()))
            or is_emptied(config)
        ]

    def with_references(self, configs: Sequence[Tsconfig]) -> list[Tsconfig]:
        """Return those of `configs` that exist, and all that they refer to at any distance."""
        queue = [config for config in dict.fromkeys(configs) if self._exists(config.path)]
        for config in queue:
            referenced = map(self.load, filter(self._exists, dict.fromkeys(config.references)))
            queue += [other for other in referenced if other not in queue]
        return queue

    def load(self, path: str) -> Tsconfig:
        """Return a tsconfig, which is empty if it is missing or does not parse."""
        if path not in self._loaded:
            layers = list(self._layers(path, ()))
            folder, own = dirname(path), layers[-1][1]
            options: dict[str, Any] = {}
            lists: dict[str, list[str]] = {}
            for file, tables in layers:
                options |= table_at(tables, "compilerOptions")
                for key in ("files", "include", "exclude", "outDir", "declarationDir"):
                    value = tables.get(key, table_at(tables, "compilerOptions").get(key))
                    if value is not None:
                        lists[key] = [_locate(name, file, folder) for name in _strings(value)]
            entries = own["references"] if isinstance(own.get("references"), list) else []
            names = _strings([table_at(entry).get("path") for entry in entries])
            references = [_config_at(_join(folder, name)) for name in names]
            bases = [file for file, _ in layers[:-1]]
            self._loaded[path] = Tsconfig(path, own, bases, references, options, lists)
        return self._loaded[path]

    def _layers(
        self, path: str, children: Sequence[str]
    ) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """Yield each file that a tsconfig extends, with its content, and last the file itself."""
        tables = _parse(self._read(path) or b"")
        for name in _strings(tables.get("extends")) if path not in children else ():
            folders = [f"{folder or '.'}/node_modules" for folder in upwards(dirname(path))]
            is_path = name.startswith((".", "/"))
            stems = [_join(folder, name) for folder in ([dirname(path)] if is_path else folders)]
            files = [stem + end for stem in stems for end in ("", ".json", "/tsconfig.json")]
            base = next(filter(self._exists, files), stems[0].removesuffix(".json") + ".json")
            yield from self._layers(self._real(base), [*children, path])
        yield path, tables

    def _around(self, path: str) -> list[Tsconfig]:
        folders, tried = set(upwards(dirname(path))), self.holders(path)
        around = (config for config in self.projects if dirname(config.path) in folders)
        return [other for other in around if other not in tried and self._may_import(other, path)]

    def _stricter_users(self, config: Tsconfig) -> list[Tsconfig]:
        """Return the scripted projects that compile another package's sources, more strictly."""
        if config not in self._users:
            name = self._manifest(config).get("name")
            scripted = (other for other in self.projects if other.path in self._flags)
            self._users[config] = [
                other
                for other in scripted
                if name and self._strictness(other) - self._strictness(config)
                if config not in self.with_references([other])
                if any(name in table_at(value) for value in self._manifest(other).values())
                or name in table_at(other.options.get("paths"))
            ]
        return self._users[config]

    def _strictness(self, config: Tsconfig) -> set[str]:
        options = {**config.options, **self.flags(config)}
        return {key for key in options if options[key] is True and re.fullmatch(_STRICTNESS, key)}

    def _manifest(self, config: Tsconfig) -> Mapping[str, Any]:
        files = (self._read(_join(up, "package.json")) for up in upwards(dirname(config.path)))
        return _parse(next(filter(None, files), b""))

    def _spares(self, path: str) -> list[Tsconfig]:
        return [config for config in self.spares if config.lists_file(path)]

    def _may_import(self, config: Tsconfig, path: str) -> bool:
        if config not in self._imports:
            texts = map(self._state.snapshot.read_if_small, self._sources_of(config))
            has_aliases = not config.is_solution and config.options.keys() & {"paths", "baseUrl"}
            self._imports[config] = bool(has_aliases) or any(map(_LOCAL_IMPORT.search, texts))
        return self._imports[config] and config.takes(path)

    def _sources_of(self, config: Tsconfig) -> Iterator[str]:
        paths = (path for path in self._state.fingerprints if not path.endswith(".json"))
        return filter(config.lists_file, paths)

    def _calls_in_scripts(self, manifest: str) -> Iterator[tuple[str, set[tuple[str, Hashable]]]]:
        """Yield each tsconfig that a package's scripts run the compiler on, with their flags."""
        folder, scripts = (
            dirname(manifest),
            table_at(_parse(self._read(manifest) or b""), "scripts"),
        )
        for arguments in _COMPILER_CALL.findall(";".join(_strings(list(scripts.values())))):
            words = re.findall(r"""[^\s="']+""", arguments)
            named = [
                _config_at(_join(folder, word))
                for before, word in zip(["", *words], words, strict=False)
                if not word.startswith("-") and not before.endswith(("Dir", "File"))
            ]
            flags: set[tuple[str, Hashable]] = {*_CHOICE.findall(arguments)}
            flags |= {(name, not off) for name, off in _SWITCH.findall(arguments)}
            flags |= {(name, (*items.split(","),)) for name, items in _LIST.findall(arguments)}
            for path in list(filter(self._exists, named)) or [_join(folder, "tsconfig.json")]:
                yield path, flags

    def _is_run_otherwise(self, config: Tsconfig, package: str) -> bool:
        """Return whether CI, a test runner or a bundler may check a tsconfig."""
        name = basename(config.path)
        if any(name in arguments for arguments in self._calls_in_ci):
            return True
        names = [
            "package.json",
            *(f"vite{st}.config.{m}ts" for st in ("", "st") for m in ("", "m")),
        ]
        texts = (self._read(_join(at, file)) or b"" for at in {package, ""} for file in names)
        return name in DEFAULT_NAMES and (
            any(".json" not in arguments for arguments in self._calls_in_ci)
            or any(map(_OTHER_TYPE_CHECK.search, texts))
        )

    @cached_property
    def _calls_in_ci(self) -> list[str]:
        """The arguments of each call of the compiler in the workflows and task files."""
        files = filter(_CI_FILE.fullmatch, self._state.snapshot.paths)
        texts = (decode(self._read(path) or b"") for path in files)
        return [arguments for text in texts for arguments in _COMPILER_CALL.findall(text)]

    def _real(self, path: str) -> str:
        """Return a file's path without links, since a workspace's package may hold a base."""
        root = self._state.snapshot.project.root
        with suppress(ValueError, OSError, RuntimeError):
            return (root / path).resolve().relative_to(root).as_posix()
        return path

    def _exists(self, path: str) -> bool:
        return self._read(path) is not None

    def _read(self, path: str) -> bytes | None:
        with suppress(BadInput):
            return None if path.startswith(("../", "/")) else self._state.snapshot.read(path)
        return None


def taken_out_of_scope(
    before: ProjectState, after: ProjectState, paths: Collection[str]
) -> set[str]:
    """Return those of `paths` that a project checked, and none does now. Does blocking I/O."""

    def checked(state: ProjectState) -> set[str]:
        configs = Tsconfigs(state)
        return {
            path
            for config in configs.projects
            for path in state.fingerprints.keys() & paths
            if config.lists_file(path) and configs.checks_types(config, path)
        }

    return checked(before) - checked(after) if paths else set()


def is_javascript(path: str) -> bool:
    return bool(_SCRIPT.search(path))


def is_declaration(path: str) -> bool:
    return bool(re.search(r"\.d\.([^/]*\.)?[cm]?ts$", path))


@lru_cache(maxsize=1024)
def _parse(data: bytes) -> Mapping[str, Any]:
    with suppress(ValueError):
        return table_at(read_json(data.removeprefix(b"\xef\xbb\xbf")))
    return {}


def _strings(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [text.replace("\\", "/") for text in values if isinstance(text, str)]


def _join(folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path == "." else path


def _locate(name: str, file: str, project_folder: str) -> str:
    """Return the path for a name in `file`, where `${configDir}` is the project's folder."""
    if name.startswith("${configDir}"):
        return _join(project_folder, name.replace("${configDir}", ".", 1))
    return _join(dirname(file), name)


def _config_at(path: str) -> str:
    return path if path.endswith(".json") else _join(path, "tsconfig.json")


def _glob(glob: str, hidden: str) -> str:
    """Return the pattern of a glob. `hidden` is put before a wildcard that begins a name."""
    parts = []
    for part in glob.split("/"):
        name = re.escape(part).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
        guard = hidden if part.startswith(("*", "?")) else ""
        parts.append(f"(?:{guard}[^/]+/)*" if part == "**" else f"{guard}{name}/")
    pattern = "".join(parts)
    return pattern[:-1] if pattern.endswith("/") else f"{pattern}[^/]+"
