"""What a Python project's own files say about whether a reported error can really happen."""

import configparser
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

from empryo.genome.base.data_files import read_toml, table_at
from empryo.genome.base.source import decode
from empryo.genome.gate.changed_lines import ChangedLines
from empryo.genome.gate.soft.definitions import Definitions
from empryo.genome.gate.soft.edits import Edits
from empryo.genome.index.genome import Genome
from empryo.genome.resolve.modules.base import ancestors

_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.(ini|toml)|noxfile\.py|\.?mypy\.ini|Pipfile|[\w.-]*\.lock"
    r"|environment[\w.-]*\.ya?ml|[^/]*(requirements|constraints)[^/]*(/[^/]*)?\.(txt|in))$"
)
_REQUIREMENT = re.compile(
    rb"""[<>=~]= ?\d|= ?["'][\^~*]|^[\s"'-]*[\w.[\]-]+["',\s]*$(?<!\])|dependencies|require|deps"""
)
_BUILT_FROM = ".pyx .pyi .c .cc .cpp .rs .proto .py.in"
_DYNAMIC = re.compile(r"^def __getattr__\(", re.MULTILINE)
_DISTRIBUTIONS = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "pil": "pillow",
    "pkg_resources": "setuptools",
    "sklearn": "scikit_learn",
    "skimage": "scikit_image",
    "google": "protobuf",
    "mysqldb": "mysqlclient",
    "rest_framework": "djangorestframework",
}
"""The distributions whose names do not hold the name that they are imported by."""


class Evidence:
    """Answers questions about the project before and after one change. It reads files lazily."""

    def __init__(self, lines: ChangedLines) -> None:
        self._lines = lines
        self._before, self._after = lines.before, lines.after
        self.edits = Edits(lines)

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """The text of each Python module after the change."""
        read = self._after.snapshot.read_if_small
        return {path: decode(read(path)) for path in self._python_files if path.endswith(".py")}

    @cached_property
    def definitions(self) -> Definitions:
        return Definitions(self.texts)

    @cached_property
    def edits_dependencies(self) -> bool:
        """Whether the change adds a line to a manifest that may name a package."""
        added = (
            set((change.after or b"").splitlines()) - set((change.before or b"").splitlines())
            for path, change in self._lines.changes.files.items()
            if _MANIFEST.search(path)
        )
        return any(_REQUIREMENT.search(line) for lines in added for line in lines)

    def texts_of(self, module: str) -> list[str]:
        """Return the text of each module that an import of this name could mean."""
        stem = "/" + module.strip(".").replace(".", "/")
        endings = (f"{stem}.py", f"{stem}/__init__.py")
        return [text for path, text in self.texts.items() if f"/{path}".endswith(endings)]

    def is_own_module(self, module: str) -> bool:
        """Return whether an import is meant to find one of the project's files."""
        top = module.partition(".")[0]
        if not top or top in sys.stdlib_module_names:
            return not top
        # A script or an example may be named after the package that it uses.
        is_loose = self._top_names.get(top)
        return is_loose is not None and not (is_loose and self._is_declared(top))

    def is_beside_a_launcher(self, path: str, module: str) -> bool:
        """Return whether an import finds a module beside the `manage.py` that runs its file."""
        paths, found = self._after.snapshot.paths, self._after.modules(path).locate(path, module)
        roots = (folder for folder in ancestors(path) if f"{folder}manage.py" in paths)
        return any(found.startswith(root + module.replace(".", "/")) for root in roots if root)

    def was_a_module(self, module: str) -> bool:
        """Return whether the change edits or deletes a file that this import could mean."""
        files = self._lines.changes.files
        return any(f"/{path}".endswith(f"/{module}.py") and files[path].before for path in files)

    def is_package(self, module: str) -> bool:
        """Return whether a module is neither the project's nor in the standard library."""
        return (
            not self.is_own_module(module)
            and module.partition(".")[0] not in sys.stdlib_module_names
        )

    def is_dependency(self, module: str) -> bool:
        """Return whether the project declares this package, or imported it before the change."""
        top, before = module.partition(".")[0], self._before
        imported = (
            name for path in before.files if path.endswith(".py") for name in before.imports(path)
        )
        return (
            self._is_declared(top)
            or any(name.partition(".")[0] == top for name in imported)
            or self.occurs(rf"""importorskip\(\s*["']{re.escape(top)}\b""")
        )

    def is_required(self, module: str) -> bool:
        """Return whether the project pins or locks this package, so that its CI installs it."""
        top = module.partition(".")[0].lower()
        name = f"(py|python_)?({re.escape(top)}|{re.escape(_DISTRIBUTIONS.get(top, top))})"
        pinned = rf"""(^|["'\s]){name}(\[.*\])? ?(>|>=|==|~=) ?\d|^name = "{name}"\s*\nversion"""
        return self.is_package(module) and bool(re.search(pinned, self._manifests, re.MULTILINE))

    def is_built(self, module: str) -> bool:
        """Return whether a build makes this module: git ignores it, or it has another source."""
        name, snapshot = module.rpartition(".")[2], self._after.snapshot
        stem = re.sub(r"_pb2(_grpc)?$", "", name)
        sources = tuple(f"/{stem}{suffix}" for suffix in _BUILT_FROM.split())
        ignored = (
            snapshot.read_if_small(path) for path in snapshot.paths if path.endswith(".gitignore")
        )
        named = decode(b"\n".join(ignored)) + (self._manifests if "version" in name else "")
        return bool(name) and (
            bool(re.search(rf"(?<![\w.]){re.escape(name)}\.py\b", named))
            or any(f"/{path}".endswith(sources) for path in snapshot.paths)
        )

    def has_module(self, module: str) -> bool:
        """Return whether an absolute import would resolve with some folder on the search path."""
        stem = "/" + module.replace(".", "/")
        endings = (f"{stem}.py", f"{stem}/__init__.py")
        paths = self._after.snapshot.paths
        return any(
            f"{folder}/__init__.py"[1:] not in paths
            for path in self._python_files
            for ending in endings
            if (folder := f"/{path}".removesuffix(ending)) != f"/{path}"
        )

    def is_folder(self, module: str) -> bool:
        return any(f"/{module}/" in f"/{path}" for path in self._python_files)

    def starts_as_none(self, attributes: Sequence[str]) -> bool:
        """Return whether one of the attributes is set to `None` somewhere, as a placeholder."""
        names = "|".join(attributes)
        return bool(names) and self.occurs(rf"\b({names}) = None\b")

    def lacks_member(self, module: str, member: str) -> bool:
        """Return whether a module with a `__getattr__` never so much as mentions this name."""
        texts = self.texts_of(module)
        return bool(texts) and all(
            _DYNAMIC.search(text)
            and not re.search(rf"import \*|import_module|getattr\(|\b{member}\b", text)
            and not self.has_module(f"{module}.{member}")
            for text in texts
        )

    def is_defined(self, pattern: str) -> bool:
        """Return whether some definition, field or parameter has a name that matches."""
        return self.occurs(
            rf"(def|class) {pattern}\b|\b{pattern}\s*:|\b{pattern} = "
        ) or self.occurs(rf"""["']{pattern}["']""")

    def is_stored(self, attribute: str) -> bool:
        """Return whether code outside a class could give its objects this attribute."""
        name = re.escape(attribute)
        return self.occurs(rf"""(?<!\bself)\.{name}\s*(:.*|,.*)?=[^=]|["']{name}["']""")

    def was_used(self, attribute: str) -> bool:
        return self._occurred(rf"\.{re.escape(attribute)}\b")

    def was_defined(self, attribute: str) -> bool:
        name = re.escape(attribute)
        return self._occurred(rf"(def|class) {name}\b|[\s.]{name}\s*(:|=[^=])")

    def is_annotated(self, attribute: str) -> bool:
        return self.occurs(rf"(\n[ \t]+|self\.){re.escape(attribute)}\s*:")

    def mypy_ignores(self, path: str) -> bool:
        """Return whether mypy's settings have `ignore_errors` for this module."""
        parts = [part for part in PurePosixPath(path).with_suffix("").parts if part != "__init__"]
        names = [".".join(parts[start:]) for start in range(len(parts))]
        return any(
            fnmatchcase(name, pattern) or f"{name}.*" == pattern
            for pattern in self._ignored_modules
            for name in names
        )

    def occurs(self, pattern: str) -> bool:
        return any(map(re.compile(pattern).search, self.texts.values()))

    def _occurred(self, pattern: str) -> bool:
        files = self._lines.changes.files
        kept = (text for path, text in self.texts.items() if path not in files)
        old = (decode(files[path].before or b"") for path in files if path.endswith(".py"))
        return any(map(re.compile(pattern).search, chain(kept, old)))

    def _is_declared(self, package: str) -> bool:
        name = package.lower()
        names = "|".join(map(re.escape, {name, _DISTRIBUTIONS.get(name, name)}))
        pattern = rf"(?<![a-z0-9])(py|python)?({names})(py|python)?(?![a-z])"
        return bool(re.search(pattern, self._manifests))

    @cached_property
    def _python_files(self) -> list[str]:
        return sorted(path for path in self._after.snapshot.paths if path.endswith((".py", ".pyi")))

    @cached_property
    def _top_names(self) -> dict[str, bool]:
        """The modules and packages that are in no other, each with whether it is a loose script."""
        paths = self._before.snapshot.paths | self._after.snapshot.paths
        names: dict[str, bool] = {}
        for file in (PurePosixPath(path) for path in paths if path.endswith((".py", ".pyi"))):
            while file.parent.name and f"{file.parent}/__init__.py" in paths:
                file = file.parent
            is_loose = bool(file.suffix) and file.parent.name not in ("", "src", "lib")
            names[file.stem] = is_loose and names.get(file.stem, True)
            names |= dict.fromkeys(file.parts[:-1][:1], False)
        return names

    @cached_property
    def _manifests(self) -> str:
        snapshot = self._after.snapshot
        texts = (snapshot.read_if_small(path) for path in snapshot.paths if _MANIFEST.search(path))
        return decode(b"\n".join(texts)).lower().replace("-", "_")

    @cached_property
    def _ignored_modules(self) -> list[str]:
        # The old settings count, so that a change cannot excuse itself.
        return list(_ignored_modules(self._before))


def _ignored_modules(genome: Genome) -> Iterator[str]:
    read = genome.snapshot.read
    overrides = table_at(read_toml(read("pyproject.toml") or b""), "tool", "mypy").get("overrides")
    for table in map(table_at, overrides if isinstance(overrides, list) else ()):
        if table.get("ignore_errors") is True:
            modules = table.get("module")
            yield from map(str, modules if isinstance(modules, list) else [modules])
    for name in ("mypy.ini", ".mypy.ini", "setup.cfg"):
        settings = configparser.RawConfigParser(strict=False)
        try:
            settings.read_string(decode(read(name) or b"").removeprefix("\ufeff"))
        except configparser.Error:
            continue
        for section in settings.sections():
            is_on = settings[section].get("ignore_errors", "").lower() in ("true", "1", "yes", "on")
            if section.startswith("mypy-") and is_on:
                yield from map(str.strip, section.removeprefix("mypy-").split(","))
