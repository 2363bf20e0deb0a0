"""What a Python project's own files say about whether a reported error can really happen."""

import configparser
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath

from empryo.genome.base.data_files import read_toml, table_at
from empryo.genome.base.source import decode
from empryo.genome.extract.facts import CALLABLE_KINDS
from empryo.genome.gate.changed_lines import ChangedLines, parameter_names
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.cache import parse

_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.ini|\.?mypy\.ini|Pipfile|[\w.-]*\.lock"
    r"|environment[\w.-]*\.ya?ml|[^/]*(requirements|constraints)[^/]*(/[^/]*)?\.(txt|in))$"
)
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

    def is_own_module(self, module: str) -> bool:
        """Return whether an import is meant to find one of the project's files."""
        top = module.partition(".")[0]
        return not top or (top in self._top_names and top not in sys.stdlib_module_names)

    def is_dependency(self, module: str) -> bool:
        """Return whether the project declares this package, or imported it before the change."""
        top = module.partition(".")[0]
        names = "|".join(map(re.escape, {top.lower(), _DISTRIBUTIONS.get(top.lower(), top)}))
        if re.search(rf"(?<![a-z0-9])(py|python)?({names})(py|python)?(?![a-z])", self._manifests):
            return True
        imported = (name for path in self._python_files for name in self._old_imports(path))
        return any(name.partition(".")[0] == top for name in imported)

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
        return bool(names) and self._occurs(rf"\b({names}) = None\b")

    def was_only_dynamic(self, member: str) -> bool:
        """Return whether a module's `__getattr__` hid from the checker that it lacked a name."""
        files = self._lines.changes.files
        old = [decode(files[path].before or b"") for path in files if path.endswith(".py")]
        provides = re.compile(rf"""(def|class|import|as|^\s*|["']) ?{re.escape(member)}\b""", re.M)
        return any(map(_DYNAMIC.search, old)) and not any(map(provides.search, old))

    def lacks_member(self, module: str, member: str) -> bool:
        """Return whether a module with a `__getattr__` never so much as mentions this name."""
        endings, read = (
            (f"/{module}.py", f"/{module}/__init__.py"),
            self._after.snapshot.read_if_small,
        )
        texts = [decode(read(path)) for path in self._python_files if f"/{path}".endswith(endings)]
        return bool(texts) and all(
            _DYNAMIC.search(text)
            and not re.search(rf"import \*|import_module|getattr\(|\b{member}\b", text)
            and not self.has_module(f"{module}.{member}")
            for text in texts
        )

    def is_class(self, name: str) -> bool:
        return self._occurs(rf"class {re.escape(name)}\b")

    def is_defined(self, attribute: str) -> bool:
        """Return whether any code could give an object an attribute of this name."""
        name = re.escape(attribute)
        return self._occurs(
            rf"""(def|class) {name}\b|\.{name}\s*(:.*|,.*)?=[^=]|["']{name}["']"""
            rf"|\n[ \t]+{name}\s*(:|=[^=])"
        )

    def is_annotated(self, attribute: str) -> bool:
        return self._occurs(rf"(\n[ \t]+|self\.){re.escape(attribute)}\s*:")

    def mypy_ignores(self, path: str) -> bool:
        """Return whether mypy's settings have `ignore_errors` for this module."""
        parts = [part for part in PurePosixPath(path).with_suffix("").parts if part != "__init__"]
        names = [".".join(parts[start:]) for start in range(len(parts))]
        return any(
            fnmatchcase(name, pattern) or f"{name}.*" == pattern
            for pattern in self._ignored_modules
            for name in names
        )

    @cached_property
    def retyped(self) -> set[str]:
        """The definitions in which the change rewrites an annotation that said something."""
        return {
            name
            for (old, _), (new, _) in self._versions
            for key, text in old.items()
            if text != new.get(key, text) and text not in ("any", "object")
            for name in (key if key[1].startswith("__") else key[1:])
        }

    @cached_property
    def newly_typed(self) -> set[str]:
        """The functions that were there before, and get their first annotations."""
        return {
            name
            for (old, code), (new, _) in self._versions
            for _, name in {key[:2] for key in new} - {key[:2] for key in old}
            if name in code
        }

    @cached_property
    def reordered(self) -> set[str]:
        """The functions, and the constructors' classes, whose old parameters changed position."""
        names = set()
        for path in self._lines.changes.files:
            origin = self._lines.origin(path)
            if path.endswith(".py") and self._before.facts(origin) and self._after.facts(path):
                for old in self._before.outline(origin):
                    were = parameter_names(self._before, old)
                    for new in self._after.named(path, old.qualified)[: old.kind in CALLABLE_KINDS]:
                        now = parameter_names(self._after, new)
                        if any(were.index(name) != now.index(name) for name in {*were} & {*now}):
                            names.add(old.parent if old.name == "__init__" else old.name)
        return names

    @cached_property
    def reshaped(self) -> set[str]:
        """The classes that lose a base or a method's signature, and protocols that gain one."""
        names = set()
        for path in self._lines.changes.files:
            origin = self._lines.origin(path)
            if path.endswith(".py") and self._before.facts(origin) and self._after.facts(path):
                old, new = _shapes(self._before, origin), _shapes(self._after, path)
                protocols = {name for name, word in new if word == "Protocol"}
                names |= {name for name, _ in old - new} | {
                    name for name, _ in new - old
                } & protocols
        return {name.rpartition(".")[2] for name in names}

    @cached_property
    def keeps_annotations(self) -> bool:
        """Whether the change adds, removes and rewrites no annotation and no import."""
        paths = (path for path in self._lines.changes.files if path.endswith((".py", ".pyi")))
        return all(old == new for (old, _), (new, _) in self._versions) and all(
            path in self._after.code_entries
            and self._old_imports(path).keys() == self._after.imports(path).keys()
            for path in paths
        )

    @cached_property
    def alters_code(self) -> bool:
        """Whether the change alters more than annotations, imports and comments."""
        return any(old != new for (_, old), (_, new) in self._versions)

    @cached_property
    def _versions(self) -> list[tuple["_Version", "_Version"]]:
        lines = self._lines
        return [
            (self._version(self._before, lines.origin(path)), self._version(self._after, path))
            for path in lines.changes.files
            if path.endswith((".py", ".pyi"))
        ]

    def _version(self, genome: Genome, path: str) -> "_Version":
        syntax = parse(self._lines.source(genome, path))
        annotations, code, pending = {}, [], [(syntax.root, ("", ""))]
        while pending:
            node, scope = pending.pop()
            if node.type == "type":
                owner = syntax.text(node.parent.named_children[0] if node.parent else node)
                key = (*scope, owner.rpartition(".")[2])
                annotations[key] = _spelled_alike(syntax.text(node))
            elif node.children and "import" not in node.type:
                name = node.type.endswith("_definition") and node.child_by_field_name("name")
                scope = (scope[1], syntax.text(name)) if name else scope
                pending += ((child, scope) for child in node.children)
            elif not (node.children or node.is_extra or node.type in (":", "->", ",")):
                code.append(syntax.text(node))
        return annotations, code

    def _occurs(self, pattern: str) -> bool:
        search, read = re.compile(pattern).search, self._after.snapshot.read_if_small
        return any(search(decode(read(path))) for path in self._python_files)

    def _old_imports(self, path: str) -> Mapping[str, str]:
        return self._before.imports(path) if path in self._before.entries else {}

    @cached_property
    def _python_files(self) -> list[str]:
        return sorted(path for path in self._after.snapshot.paths if path.endswith((".py", ".pyi")))

    @cached_property
    def _top_names(self) -> set[str]:
        """The names of the modules and packages that are in no other package."""
        paths = self._before.snapshot.paths | self._after.snapshot.paths
        names = set()
        for file in (PurePosixPath(path) for path in paths if path.endswith((".py", ".pyi"))):
            while file.parent.name and f"{file.parent}/__init__.py" in paths:
                file = file.parent
            names |= {file.stem, *file.parts[:-1][:1]}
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


_Version = tuple[dict[tuple[str, str, str], str], list[str]]
"""A file's annotations, by their scope and name, and the tokens of the rest of its code."""


def _shapes(genome: Genome, path: str) -> set[tuple[str, str]]:
    """Return each class with each word of its bases, and with each of its public members."""
    shapes: set[tuple[str, str]] = set()
    for symbol in genome.outline(path):
        if symbol.kind == "class":
            words = re.findall(r"\w+", genome.signature(symbol))
            shapes.update((symbol.qualified, word) for word in words)
        elif symbol.parent and not re.match("_[^_]|__init__", symbol.name):
            parameters = parameter_names(genome, symbol) if symbol.kind in CALLABLE_KINDS else []
            shapes.add((symbol.parent, f"{symbol.name}({parameters})"))
    return shapes


def _spelled_alike(annotation: str) -> str:
    """Return one form for `t.Optional["List[int]"]`, `list[int] | None` and the like."""
    words = re.findall(r"\w+\b(?!\.)", annotation.replace("Optional", "None").lower())
    return " ".join(sorted(word for word in words if word != "union"))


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
