"""Finds the code in a project that a checker would execute, such as a build script or a plugin.

A checker's `runs` in `servers.toml` names its finders. They parse settings as the checker does,
and count a file that cannot be parsed as code, since it may say anything.
"""

import configparser
import os
import posixpath
import re
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from glob import glob
from pathlib import Path
from typing import Any

from empryo.genome.base.data_files import read_json, table_at
from empryo.genome.base.errors import BadInput
from empryo.genome.base.graph import reachable
from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.discovery.disk_layout import DiskLayout
from empryo.lsp_clients.discovery.environment import (
    editable_folders,
    interpreter,
    interpreter_prefix,
)
from empryo.lsp_clients.discovery.mypy_runs import mypy_runs
from empryo.lsp_clients.discovery.roots import upwards
from empryo.lsp_clients.specs.formatters import formatter_specs
from empryo.lsp_clients.specs.tables import CheckerFamily, ServerSpec, server_named

_SETTINGS = "settings that can start a program"


@dataclass(frozen=True)
class Code:
    """Code in the project that a checker would execute."""

    path: str
    """A file, or a folder of source files, relative to the project's root."""
    what: str
    only_settings: bool = False
    """Of the folder's files, only the build's own are executed."""

    def __str__(self) -> str:
        return self.what if self.path in ("", ".") else f"{self.path} ({self.what})"


@dataclass(frozen=True)
class CheckerRoot:
    """The folder in which a checker runs, in one state of the project."""

    snapshot: Snapshot
    family: CheckerFamily
    layout: DiskLayout
    folder: str

    @property
    def root(self) -> Path:
        return self.snapshot.project.root

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset([*self.layout.files, *self.layout.links, *self.snapshot.overlays])

    def has(self, path: str) -> bool:
        return self._read(path) is not None

    def text(self, path: str) -> bytes:
        return self._read(path) or b""

    def inside(self, *parts: str) -> str | None:
        """Return the path in the project that `parts` lead to, or `None` if it is outside."""
        joined = self.root.joinpath(*parts)
        if "\0" in str(joined):
            return None
        plain, real = Path(os.path.normpath(joined)), Path(os.path.realpath(joined))
        is_same = os.path.realpath(plain) == str(real)  # `..` after a link leads elsewhere.
        if is_same and plain.is_relative_to(self.root) and real.is_relative_to(self.root):
            return plain.relative_to(self.root).as_posix()
        return None

    def above(self, *names: str) -> list[str]:
        """Return the files with these names in the checker's folder and those around it."""
        paths = (posixpath.join(folder, name) for folder in upwards(self.folder) for name in names)
        return list(filter(self.has, paths))

    def named(self, *patterns: str) -> list[str]:
        """Return the files anywhere in the project whose names match one of the globs."""
        others = (path for path in self.files if not path.endswith((".py", ".tsx", ".jsx")))
        return sorted(
            path
            for path in others
            if any(fnmatchcase(path.rpartition("/")[2], pattern) for pattern in patterns)
            and self.has(path)
        )

    def parsed(self, path: str) -> Mapping[str, Any] | None:
        """Return a JSON, INI or TOML file's tables, or `None` if it does not parse."""
        data = self.text(path)
        try:
            if path.endswith(".json"):
                return table_at(read_json(data))
            if not path.endswith((".ini", ".cfg")):
                return tomllib.loads(data.decode("utf-8-sig"))
            parser = configparser.RawConfigParser()
            parser.read_string(data.decode("utf-8-sig"))
            return {section: dict(parser[section]) for section in parser}
        except (ValueError, RecursionError, configparser.Error):
            return None

    def referenced(self, settings: str, path: str, what: str) -> Code:
        """Return the code that a settings file names, or that file if the code is outside."""
        target = self.inside(posixpath.dirname(settings), path)
        return Code(target, what) if target else Code(settings, _SETTINGS)

    def _read(self, path: str) -> bytes | None:
        try:
            real = os.path.relpath(os.path.realpath(self.root / path), self.root)
            return self.snapshot.read(Path(real).as_posix())
        except ValueError:
            return None
        except BadInput:
            return b"\0"  # It is there, and no parser accepts this.


def executed_by(server: ServerSpec, location: CheckerRoot) -> list[Code]:
    """Return the project's code that `server` would run, whoever wrote it. Does blocking I/O."""
    finders = list(server.runs)
    code: list[Code] = []
    if "command" in finders:
        finders.remove("command")
        code += _command(server.command, location)
        known = filter(None, map(server_named, _programs(server.command)))
        finders += (finder for spec in known if spec.vetted for finder in spec.runs)
    code += (item for finder in finders for item in _FINDERS[finder](location))
    # asdf's shims start programs from any folder that this file names.
    versions = location.above(".tool-versions")
    code += (Code(path, _SETTINGS) for path in versions if b"path:" in location.text(path))
    return list(dict.fromkeys(code))


# A command from the settings executes its script, a task runner's file, or the tests.

_SHELL = re.compile(r"(ba|da|z)?sh")
_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[0-9.]*|\{python\}|node|deno|tsx|ruby|perl")
_TASK_FILES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "npm|npx|pnpm|yarn|bun|turbo|nx": ("package.json", ".yarnrc.yml", ".pnpmfile.cjs"),
    "uv|poetry|pdm|hatch|poe|tox|nox": ("pyproject.toml", "setup.py", "tox.ini", "noxfile.py"),
    "pre-commit": (".pre-commit-config.yaml",),
    "mvn|mvnw": ("pom.xml",),
    "gradlew?": ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
}
_RUNS_TESTS = re.compile(r"test|pytest|unittest|jest|vitest|mocha|tox|nox")


def _programs(command: Sequence[str]) -> list[str]:
    """Return the command's words as the names of programs, since one may start another."""
    return [os.path.basename(word).removesuffix(".exe") for word in _words(command)]


def _command(command: Sequence[str], location: CheckerRoot) -> Iterator[Code]:
    """Yield what a command executes. Its other arguments are taken to be files that it checks."""
    words, names = _words(command), _programs(command)
    for before, word in zip(["sh", *names], words, strict=False):
        if _INTERPRETER.fullmatch(before) or (word not in command and word.startswith("./")):
            module = word.replace(".", "/")
            for path in map(location.inside, (word, f"{module}.py", f"{module}/__main__.py")):
                if path and location.has(path):
                    yield Code(path, "a script")
    for runners, files in _TASK_FILES.items():
        if any(re.fullmatch(runners, name) for name in names):
            yield from (Code(path, "a task runner's file") for path in location.above(*files))
    if any(map(_RUNS_TESTS.fullmatch, [names[0], *words[1:]])):
        yield Code(location.folder, "the project's tests")


def _words(command: Sequence[str]) -> list[str]:
    """Return the words that are not options, with the script of `sh -c SCRIPT` taken apart."""
    if _SHELL.fullmatch(os.path.basename(command[0])):
        command = re.findall(r"""[^\s;&|<>()"']+""", " ".join(command))
    return [command[0], *(word for word in command[1:] if not word.startswith("-"))]


# Python's checkers execute an interpreter with its `.pth` files, and plugins.

_STARTS_PROGRAM = re.compile(r"interpreter|build.system|python_executable|conda.environment")
_OPTIONAL_MODULES = re.compile(
    r"(site|user)customize|apport_python_hook|org|nt|msvcrt|winreg|annotationlib"
    r"|\w*orjson|hyperscan|re2|lxml|psutil|tomli"
)


def _interpreters(location: CheckerRoot) -> Iterator[Code]:
    """Yield the chosen environment, or all of them if the checker has to find one by itself."""
    chosen = interpreter_prefix(location.root, location.layout, location.folder)
    is_given = interpreter(chosen) is not None
    for environment in location.layout.environments:
        if not is_given or (location.root / environment).resolve() == chosen:
            yield Code(environment, "a Python environment")
    for path in () if is_given else location.above(".venv/bin/python", ".venv/Scripts/python.exe"):
        yield Code(path, "a Python interpreter")
    for folder in editable_folders(chosen) if chosen else ():
        if (inside := location.inside(folder)) is not None:
            prefix = "" if inside == "." else f"{inside}/"
            for path in sorted(path for path in location.files if path.startswith(prefix)):
                name = re.sub(
                    r"(/__init__)?\.(pyc?|(.*\.)?(so|pyd))$", "", path.removeprefix(prefix)
                )
                if _is_imported_unasked(name) and location.has(path):
                    yield Code(path, "a module that the project's Python imports when it starts")


def _is_imported_unasked(name: str) -> bool:
    """Return whether Python or mypy tries this module, and takes the project's if there is one."""
    is_optional_in_stdlib = name.startswith("_") and name in sys.stdlib_module_names
    return is_optional_in_stdlib or bool(_OPTIONAL_MODULES.fullmatch(name))


def _mypy(location: CheckerRoot) -> Iterator[Code]:
    runs = (
        run for folder in upwards(location.folder) for run in mypy_runs(location.snapshot, folder)
    )
    scripted = [run.settings for run in runs if run.settings]
    for path in location.above("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg") + scripted:
        tables = location.parsed(path)
        options = table_at(tables, *(["tool", "mypy"] if path.endswith(".toml") else ["mypy"]))
        if tables is None or "python_executable" in options:
            yield Code(path, _SETTINGS)
        for plugin in ",".join(_strings(options.get("plugins"))).split(","):
            name = re.sub(r":[^/\\:]*$", "", plugin.strip())  # It may name an entry point.
            if name.endswith(".py"):
                yield location.referenced(path, name, "a mypy plugin")
            elif name.startswith("mypy_django_plugin"):
                yield Code(posixpath.dirname(path), "the settings and apps of the Django project")
            elif name:
                yield from (Code(file, "a mypy plugin") for file in _modules(location, name))


def _pyrefly(location: CheckerRoot) -> Iterator[Code]:
    """Yield settings in any folder: it reads those nearest to each file, and else mypy's."""
    for path in location.named("pyrefly.toml", ".pyrefly.toml", "pyproject.toml", "mypy.ini"):
        tables = location.parsed(path)
        if tables and path.endswith("pyproject.toml"):
            tables = {name: table_at(tables, "tool", name) for name in ("pyrefly", "mypy")}
        if tables is None or any(_STARTS_PROGRAM.search(key) for key, _ in _entries(tables)):
            yield Code(path, _SETTINGS)


def _modules(location: CheckerRoot, name: str) -> Iterator[str]:
    """Yield the project's files that `import name` could run, from any import root."""
    parts = name.split(".")
    stems = ["/".join(parts[: count + 1]) for count in range(len(parts))]
    for ending in (f"/{stem}{rest}" for stem in stems for rest in (".py", "/__init__.py")):
        for path in sorted(path for path in location.files if f"/{path}".endswith(ending)):
            import_root = f"/{path}".removesuffix(ending)
            if f"{import_root}/__init__.py"[1:] not in location.files:
                yield path


# tsserver and ESLint execute a copy of TypeScript, plugins, and ESLint's configuration.

_TYPESCRIPT_FOLDERS = ("node_modules", ".yarn/sdks", ".vscode/pnpify", ".pnpm/sdks")
"""The folders in which typescript-language-server looks for the project's TypeScript."""


def _tsserver(location: CheckerRoot) -> Iterator[Code]:
    scripts = (f"{folder}/typescript/lib/tsserver.js" for folder in _TYPESCRIPT_FOLDERS)
    for script in location.above(*scripts):
        yield Code(script.removesuffix("/lib/tsserver.js"), "a copy of TypeScript")
    yield from _plugins(location, "compilerOptions", "a tsserver plugin")


def _node_modules(location: CheckerRoot) -> Iterator[Code]:
    """Yield the project's TypeScript, and the packages around it, some of which it may load."""
    for folder in upwards(location.folder):
        if (location.root / (path := posixpath.join(folder, "node_modules"))).is_dir():
            yield Code(path, "TypeScript, and the packages around it")
    for script in location.above("node_modules/typescript/lib/typescript.js"):
        yield Code(script.removesuffix("/lib/typescript.js"), "a copy of TypeScript")


def _vue(location: CheckerRoot) -> Iterator[Code]:
    return _plugins(location, "vueCompilerOptions", "a plugin of vue-tsc")


def _svelte(location: CheckerRoot) -> Iterator[Code]:
    """Yield configurations in any folder: it loads those around each component that is imported."""
    names = (f"{tool}.config.*" for tool in ("svelte", "vite", "postcss", "babel"))
    for path in location.named(*names, ".postcssrc*", ".babelrc*"):
        yield Code(path, "a configuration that svelte-check runs")


def _plugins(location: CheckerRoot, section: str, what: str) -> Iterator[Code]:
    """Yield the plugins that any tsconfig names under `section`."""
    for path in (pending := location.named("tsconfig*.json", "jsconfig*.json")):
        folder, tables = posixpath.dirname(path), location.parsed(path)
        if tables is None and re.search(rb"plugins|extends|\\|\0", location.text(path)):
            yield Code(path, _SETTINGS)
        for name in _strings([table_at(tables).get(key) for key in ("extends", "references")]):
            bases = [posixpath.join(folder, name), *_packages(folder, name)]
            files = (f"{base}{end}" for base in bases for end in ("", ".json", "/tsconfig.json"))
            for file in filter(None, map(location.inside, filter(location.has, files))):
                pending += [] if file in pending else [file]
        # A plugin is a package, and its options may name scripts for it to load.
        for name in filter(None, _strings(table_at(tables, section).get("plugins"))):
            candidates = [*_packages(folder, name), *_packages(location.folder, name)]
            if name.startswith(("./", "../", "/")) or name.endswith((".js", ".cjs", ".mjs")):
                ends = ("", ".js", ".cjs", ".mjs", ".ts")
                candidates += (posixpath.join(folder, name + end) for end in ends)
            for candidate in filter(None, map(location.inside, candidates)):
                if (location.root / candidate).is_dir() or location.has(candidate):
                    yield Code(candidate, what)


def _eslint(location: CheckerRoot) -> Iterator[Code]:
    """Yield every configuration, since even one in JSON or YAML names plugins to load."""
    manifests = location.named("package.json")
    configured = [path for path in manifests if "eslintConfig" in table_at(location.parsed(path))]
    for path in [*location.named("eslint.config.*", ".eslintrc*"), *configured]:
        yield Code(path, "ESLint's configuration")


def _prettier(location: CheckerRoot) -> Iterator[Code]:
    """Yield each configuration that is a script, or that names plugins or another one to load."""
    for path in location.above(*formatter_specs()["prettier"].set_up_by):
        if path.endswith(("js", "ts")) or _loads_code(location, path):
            yield Code(path, "a configuration that Prettier runs")
            for name in re.findall(rb"\.\.?/[\w./@-]+", location.text(path)):
                plugin = location.referenced(path, name.decode(), "a plugin of Prettier")
                yield from [plugin] * location.has(plugin.path)


def _loads_code(location: CheckerRoot, path: str) -> bool:
    import yaml  # It is slow to import.

    if path.endswith(".json5"):
        # YAML would read its comments and escapes as parts of the keys.
        text = location.text(path)
        return bool(re.search(rb"plugin|parser|\\", text)) or not text.lstrip().startswith(b"{")
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        settings: object = location.parsed(path)
        if not path.endswith((".json", ".toml")):
            settings = yaml.safe_load(location.text(path).replace(b"\t", b" ")) or {}
        if isinstance(settings, dict) and posixpath.basename(path).startswith("package."):
            settings = settings.get("prettier", {})
        return not isinstance(settings, dict) or any(
            (str(key).startswith("plugin") and value)
            or (key == "parser" and not re.fullmatch(r"[\w-]+", str(value)))
            for key, value in _entries(settings)
        )
    return True


def _oxfmt(location: CheckerRoot) -> Iterator[Code]:
    """Yield each configuration that is a script, or that may have it load Tailwind's."""
    names = list(formatter_specs()["oxfmt"].set_up_by)
    # Vite+ sets this variable, under which Vite's configuration is oxfmt's too.
    suffixes = ("js", "mjs", "cjs", "ts", "mts", "cts") if "VP_VERSION" in os.environ else ()
    for path in location.above(*names, *(f"vite.config.{suffix}" for suffix in suffixes)):
        if ".json" not in posixpath.basename(path) or re.search(
            rb"ailwind|\\", location.text(path)
        ):
            yield Code(path, "a configuration that oxfmt runs")


def _dprint(location: CheckerRoot) -> Iterator[Code]:
    """Yield every configuration, since each names plugins to download and run."""
    for path in location.named(*formatter_specs()["dprint"].set_up_by):
        yield Code(path, "dprint's list of plugins")


def _packages(folder: str, name: str) -> list[str]:
    return [posixpath.join(above, "node_modules", name) for above in upwards(folder)]


# cargo executes build scripts, procedural macros, and programs that its settings name.

_HARMLESS_TABLES = {"alias", "cargo-new", "doc", "future-incompat-report", "resolver", "term"}
_OUTSIDE = ""
"""Represents the manifest of a crate outside the project, which is not inspected."""


def _cargo(location: CheckerRoot) -> Iterator[Code]:
    for path in location.above(".cargo/config.toml", ".cargo/config"):
        if (tables := location.parsed(path)) is None or tables.keys() - _HARMLESS_TABLES:
            yield Code(path, _SETTINGS)
    yield from _rust_toolchain(location)
    for path in _closure(location.above("Cargo.toml"), lambda path: _built_with(location, path)):
        if location.parsed(path) is None:
            yield Code(path, _SETTINGS)
        elif _OUTSIDE in _built_with(location, path):
            yield Code(path, "a dependency outside the project, which may have a build script")
        yield from _in_crate(location, path)


def _rust_toolchain(location: CheckerRoot) -> Iterator[Code]:
    for path in location.above("rust-toolchain.toml", "rust-toolchain"):
        # A toolchain is a channel's name, or else the path of a folder of programs.
        if re.search(rb"[/\\\0]|path", re.sub(rb"(?m)^\s*#.*", b"", location.text(path))):
            yield Code(path, _SETTINGS)


def _in_crate(location: CheckerRoot, path: str) -> Iterator[Code]:
    manifest, folder = table_at(location.parsed(path)), posixpath.dirname(path)
    build = (table_at(manifest, "package") or table_at(manifest, "project")).get("build", True)
    if build is True and location.has(script := posixpath.join(folder, "build.rs")):
        yield Code(script, "a build script")
    yield from (location.referenced(path, name, "a build script") for name in _strings(build))
    library = table_at(manifest, "lib")
    if library.get("proc-macro") or library.get("proc_macro") or "proc-macro" in _strings(library):
        what, crates = "a procedural macro", [path]
        yield from (location.referenced(path, name, what) for name in _strings(library.get("path")))
    else:
        what, crates = "used by a build script", _dependencies(location, path, "build.dependencies")
    for crate in _closure(crates, lambda path: _dependencies(location, path, "dependencies")):
        yield Code(posixpath.dirname(crate), what)


def _closure(first: Iterable[str], following: Callable[[str], list[str]]) -> list[str]:
    """Return the manifests in `first`, and all that `following` leads to from them."""
    return sorted(reachable(filter(None, first), lambda path: filter(None, following(path))))


def _built_with(location: CheckerRoot, path: str) -> list[str]:
    """Return the manifests that cargo reads because of this one."""
    manifest, folder = location.parsed(path), posixpath.dirname(path)
    manifests = _dependencies(location, path, ".*dependencies|patch|replace")
    for name in _strings(table_at(manifest, "package").get("workspace")):
        manifests.append(location.inside(folder, name, "Cargo.toml") or _OUTSIDE)
    for member in _strings(table_at(manifest, "workspace").get("members")):
        if pattern := location.inside(folder, member, "Cargo.toml"):
            manifests += glob(pattern, root_dir=location.root, recursive=True, include_hidden=True)
            manifests += (file for file in location.snapshot.overlays if fnmatchcase(file, pattern))
        else:
            manifests.append(_OUTSIDE)
    return manifests


def _dependencies(location: CheckerRoot, path: str, kinds: str) -> list[str]:
    """Return the manifests of the path dependencies in the tables whose names match `kinds`."""
    folder = posixpath.dirname(path)
    tables = [value for key, value in _entries(location.parsed(path)) if re.fullmatch(kinds, key)]
    candidates: list[tuple[str, Mapping[str, Any]]] = []
    for name, dependency in _entries(tables):
        candidates.append((folder, table_at(dependency)))
        for above in upwards(folder) if table_at(dependency).get("workspace") is True else ():
            workspace = location.parsed(posixpath.join(above, "Cargo.toml"))
            candidates.append((above, table_at(workspace, "workspace", "dependencies", name)))
    return [
        location.inside(base, candidate, "Cargo.toml") or _OUTSIDE
        for base, dependency in candidates
        if isinstance(candidate := dependency.get("path"), str)
    ]


def _build(location: CheckerRoot) -> Iterable[Code]:
    """Return the whole build, since a server that Empryo does not know may run any of it."""
    only_settings = not location.family.evaluates_sources
    return [Code(location.folder, "the project's build files and plugins", only_settings)]


_FINDERS: dict[str, Callable[[CheckerRoot], Iterable[Code]]] = {
    "python": _interpreters,
    "mypy": _mypy,
    "pyrefly": _pyrefly,
    "tsserver": _tsserver,
    "node_modules": _node_modules,
    "vue": _vue,
    "svelte": _svelte,
    "eslint": _eslint,
    "prettier": _prettier,
    "oxfmt": _oxfmt,
    "dprint": _dprint,
    "cargo": _cargo,
    "rust_toolchain": _rust_toolchain,
    "build": _build,
}


def _entries(value: object) -> Iterator[tuple[str, Any]]:
    """Yield each key with its value, at any depth."""
    for key, inner in table_at(value).items():
        yield key, inner
        yield from _entries(inner)
    for inner in value if isinstance(value, list) else ():
        yield from _entries(inner)


def _strings(value: object) -> list[str]:
    """Return each string among the values, at any depth."""
    if isinstance(value, str):
        return [value]
    values = value if isinstance(value, list) else table_at(value).values()
    return [text for inner in values for text in _strings(inner)]
