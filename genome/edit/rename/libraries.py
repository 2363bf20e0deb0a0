"""Read which members the libraries of a project have, from their source. None of it is run.

A name that no library has can only mean the project's own member. A base class that does not
mention a name cannot call it.
"""

import builtins
import io
import os
import re
import sys
import sysconfig
import types
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Literal, NamedTuple

from empryo.genome.base.limits import MAX_READ_BYTES
from empryo.genome.base.source import decode
from empryo.genome.extract.facts import Term
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, is_test

MemberKind = Literal["method", "data"]

_STANDARD = Path(sysconfig.get_path("stdlib"))
_NOT_CODE = frozenset({"tests", "test", "node_modules", "__pycache__", "locale", "static"})
_ACTS_ON_IMPORT = re.compile(r"readline|_tkinter|_curses|_test|_?xx")
_BUILT_IN = "the language"

_PYTHON_CLASS = re.compile(r"^( *)class (\w+)(?:\[.*?\])?(?:\(([^:]*)\))?:", re.MULTILINE)
_PYTHON_METHOD = re.compile(r"(property\n)? +(?:async )?def (\w+)\(\s*(?:self|cls)\b")
_PARAMETER = re.compile(r"\*\*|\w+")
_READS_BY_STRING = (
    re.compile(r"""attr\(\s*[\w.()]+,\s*["'](\w+)["']"""),
    re.compile(r"""(?:attrs|namespace|dct|dict__)(?:\.(?:pop|get)\(|\[)["'](\w+)["']"""),
)
_READS_BY_DOT = re.compile(r"""(?:\.|["'](?=\w+["']))(\w+)""")
_PYTHON_STORED = re.compile(r"self\.(\w+)(?: =|:)")
_PYTHON_IMPORT = re.compile(r"\n(?:    )?(?:from|import) (\w[\w.]*)")
_SCRIPT_CLASS = re.compile(r"\b(?:class|interface) ([\w$]+)([^{;]*)\{")
_SCRIPT_MEMBER = re.compile(
    r"[\n{;][ \t]*(?:(?:public|protected|static|abstract|readonly|get|function|const|export) )*"
    r"([\w$]+)\??([(<:])"
)
_SCRIPT_IMPORT = re.compile(r"""from ["']([\w@][^"']*)["']""")
NAME_PREFIX = re.compile(r"""["'](\w+_)(?:%s|\{|["'] *\+)""")
"""A string that begins a computed name, such as `"visit_" + kind`."""


class _Class(NamedTuple):
    """Locates a class in a library's file."""

    file: Path
    start: int
    end: int
    bases: Sequence[str]


@dataclass(eq=False)
class _Library:
    """Holds the names that one module or package defines."""

    name: str
    members: dict[MemberKind, set[str]] = field(default_factory=lambda: defaultdict(set))
    classes: dict[str, list[_Class | type]] = field(default_factory=lambda: defaultdict(list))
    imports: set[str] = field(default_factory=set)
    parameters: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The words in the parameter lists of the methods of each name. `**` takes any keyword."""

    files: list[Path] = field(default_factory=list)

    @cached_property
    def reads(self) -> tuple[set[str], set[str]]:
        """The names that its Python code takes from any object: by a string, and by a dot."""
        by_string, by_dot = set[str](), set[str]()
        for text in (_text(file) for file in self.files if file.suffix == ".py"):
            by_string.update(name for each in _READS_BY_STRING for name in each.findall(text))
            by_dot.update(_READS_BY_DOT.findall(text))
        return by_string, by_dot

    def takes(self, method: str, keywords: Collection[str]) -> bool:
        words = self.parameters.get(method)
        return words is None or "**" in words or words.issuperset(keywords)


class Libraries:
    """Answers for the libraries of a Python or TypeScript project, installed in `folders`."""

    def __init__(self, genome: Genome, folders: Sequence[Path] = ()) -> None:
        self._genome, self._folders = genome, folders
        self._find = cache(self._library)
        self._reachable = cache(self._libraries_of)
        self._imported = cache(self._imported_libraries)

    def having(
        self, path: str, name: str, kind: MemberKind | None = None, keywords: Collection[str] = ()
    ) -> str:
        """Return a library whose objects have this member and may reach the code in `path`.

        A method counts only if it may take the `keywords`.
        """
        family = family_of(path)
        kinds: Sequence[MemberKind] = (kind,) if kind else ("method", "data")
        for library in self._reachable(family.name, is_test(path)):
            has_member = any(name in library.members[each] for each in kinds)
            if has_member and library.takes(name, keywords):
                return library.name
        is_common = name in family.builtin_members and not self._knows_language(family.name)
        return _BUILT_IN if is_common else ""

    def reading(self, path: str, name: str, *, by_string: bool) -> str:
        """Return an installed Python package that the project imports, and that reads a member.

        With `by_string`, only a look-up such as `getattr(x, "name")` counts.
        """
        for library in self._imported("python", is_test(path)):
            looked_up, taken = (set(), set()) if _is_standard(library.name) else library.reads
            if name in looked_up or (name in taken and not by_string):
                return library.name
        return ""

    def are_known(self, path: str) -> bool:
        """Return whether the language's own library, and all that a file imports, can be read."""
        family, facts = family_of(path).name, self._genome.facts(path)
        if not self._knows_language(family):
            return False
        imported = (
            (module for term in facts.names.values() for module in _modules(term)) if facts else ()
        )
        foreign = {module for module in imported if not self._genome.imports(path).get(module)}
        return all(module.startswith(".") or self._find(family, module) for module in foreign)

    def base_uses(self, path: str, base: Term, name: str, *, is_method: bool) -> bool | None:
        """Return whether a base class declares or uses a member, or `None` if it is not found."""
        family = family_of(path).name
        module, wanted = self._origin(path, base)
        own = [self._find(family, module)] if module else list(self._built_in(family))
        near = [library for library in own if library]
        for _ in range(2):
            near = self._with_imports(family, near)
        near += self._built_in(family) if near else ()
        pending, seen = [wanted], {wanted}
        if not any(wanted in library.classes for library in near):
            return None
        for wanted in pending:
            # The nearest library that has a class of this name is the one that is meant.
            for found in next((lib.classes[wanted] for lib in near if wanted in lib.classes), ()):
                if isinstance(found, type):
                    if hasattr(found, name):
                        return True
                    continue
                if _mentions(_text(found.file)[found.start : found.end], name, is_method):
                    return True
                pending += (base for base in found.bases if base not in seen)
                seen.update(found.bases)
        return False

    def _origin(self, path: str, term: Term) -> tuple[str, str]:
        """Return the module from which a class comes, and its name there."""
        facts, parts = self._genome.facts(path), list[str]()
        for _ in range(20):
            if term[0] == "module":
                path = self._genome.imports(path).get(term[1], "")
                if not (parts and self._genome.facts(path)):
                    return term[1], "".join(parts[-1:])
                facts, term = self._genome.facts(path), ("name", parts.pop(0))
            elif term[0] == "name":
                if not (facts and term[1] in facts.names):
                    return "", (parts or [term[1]])[-1]
                term = facts.names[term[1]]
            elif len(term) > 1 and isinstance(term[1], tuple):
                parts[:0] = [term[2]] if term[0] == "member" else []
                term = term[1]
            else:
                break
        return "", ""

    def _knows_language(self, family: str) -> bool:
        return bool(self._built_in(family))

    def _built_in(self, family: str) -> list[_Library]:
        if family == "python":
            return [_python_builtins()]
        return list(filter(None, [self._find(family, "")])) if family == "typescript" else []

    def _libraries_of(self, family: str, with_tests: bool) -> list[_Library]:
        """Return the libraries that the project imports, and those that they import."""
        imported = self._imported(family, with_tests)
        return [*self._built_in(family), *self._with_imports(family, imported)]

    def _imported_libraries(self, family: str, with_tests: bool) -> list[_Library]:
        genome, modules = self._genome, set[str]()
        for path in genome.files:
            if family_of(path).name == family and (with_tests or not is_test(path)):
                facts, own = genome.facts(path), genome.imports(path)
                modules.update(
                    name for name in (facts.imports if facts else ()) if not own.get(name)
                )
        found = (self._find(family, module) for module in sorted(modules))
        return list(dict.fromkeys(filter(None, found)))

    def _with_imports(self, family: str, libraries: Iterable[_Library]) -> list[_Library]:
        direct = list(libraries)
        # What a package takes from the standard library seldom comes out of it again.
        further = (
            self._find(family, module)
            for library in direct
            for module in sorted(library.imports)
            if _is_standard(library.name) or not _is_standard(module) or len(direct) == 1
        )
        return list(dict.fromkeys((*direct, *filter(None, further))))

    def _library(self, family: str, module: str) -> _Library | None:
        if module.startswith("."):
            return None
        if family == "python":
            top = module.partition(".")[0]
            folders = [_STANDARD] if _is_standard(top) else self._folders
            endings = ("", ".py", ".pyi", "-stubs")
            roots = [folder / f"{top}{ending}" for folder in folders for ending in endings]
        elif family != "typescript":
            return None
        elif module:
            top = "/".join(module.split("/")[: 1 + module.startswith("@")])
            names = ["@types/node"] if module.startswith("node:") else [top, f"@types/{top}"]
            roots = [folder / name for folder in self._folders for name in names]
        else:
            top, patterns = _BUILT_IN, ("typescript/lib/lib.d.ts", "@typescript/*/lib/lib.d.ts")
            found = (file for at in self._folders for each in patterns for file in at.glob(each))
            roots = [file.parent for file in found][:1]
        stamped = tuple((root, root.stat().st_mtime_ns) for root in roots if os.path.exists(root))
        return _read(family, top, stamped) if stamped or _is_standard(top) else None


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def _modules(term: Term) -> Iterator[str]:
    while len(term) > 1 and isinstance(term[1], tuple):
        term = term[1]
    if term[0] == "module":
        yield term[1]


@lru_cache(maxsize=512)
def _read(family: str, name: str, roots: tuple[tuple[Path, int], ...]) -> _Library:
    """Read a library. Each root comes with its time, so that an upgrade is read anew."""
    library, is_python = _Library(name), family == "python"
    suffixes = (".py", ".pyi") if is_python else (".d.ts", ".d.mts", ".d.cts")
    for root, _ in roots:
        for file in _files(root, suffixes):
            library.files.append(file)
            (_read_python if is_python else _read_declarations)(library, file, _text(file))
    for module in (name, f"_{name}") if is_python and _is_standard(name) else ():
        if _is_compiled(module):
            _read_types(library, vars(import_module(module)).values())
    return library


def _files(root: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    if root.is_file():
        yield root
    for folder, folders, names in os.walk(root):
        is_root = Path(folder) == root  # `django.test` is a library, and `a/b/tests` is not.
        folders[:] = [n for n in folders if n not in _NOT_CODE or (is_root and n == "test")]
        yield from (Path(folder, name) for name in names if name.endswith(suffixes))


def _text(file: Path) -> str:
    try:
        is_readable = file.is_file() and file.stat().st_size < MAX_READ_BYTES
        return decode(file.read_bytes()).replace("\r", "") if is_readable else ""
    except OSError:
        return ""


def _read_python(library: _Library, file: Path, text: str) -> None:
    library.imports.update(module.partition(".")[0] for module in _PYTHON_IMPORT.findall(text))
    for header in _PYTHON_CLASS.finditer(text):
        following, assigned = _python_patterns(len(header[1]))
        after = following.search(text, header.end())
        span = header.end(), after.start() if after else len(text)
        bases = re.findall(r"(\w+)(?:\[.*?\])?\s*(?:,|$)", header[3] or "")
        library.classes[header[2]].append(_Class(file, *span, bases))
        for method in _PYTHON_METHOD.finditer(text, *span):
            library.members["data" if method[1] else "method"].add(method[2])
            listed = text[method.end() : text.find(":\n", method.end(), span[1]) + 1 or span[1]]
            library.parameters[method[2]].update(_PARAMETER.findall(listed))
        library.members["data"].update(_PYTHON_STORED.findall(text, *span))
        library.members["data"].update(assigned.findall(text, *span))


@cache
def _python_patterns(indent: int) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return patterns for the code after a class with this indentation, and for its fields."""
    return (
        re.compile(rf"\n {{0,{indent}}}(?:class |def |async def |@|\w+ = )"),
        re.compile(rf"\n {{{indent + 4}}}(\w+)(?: =|: \w)"),
    )


def _read_declarations(library: _Library, file: Path, text: str) -> None:
    library.imports.update(_SCRIPT_IMPORT.findall(text))
    for name, following in _SCRIPT_MEMBER.findall(text):
        library.members["method"].add(name)  # A property may hold a function.
        library.members["data"].update([name] if following == ":" else ())
    for header in _SCRIPT_CLASS.finditer(text):
        line = text[text.rfind("\n", 0, header.start()) + 1 : header.start()]
        is_one_line = text[header.end() : text.find("\n", header.end())].rstrip().endswith("}")
        closing = "\n" if is_one_line else f"\n{line[: len(line) - len(line.lstrip())]}}}"
        end = text.find(closing, header.end())
        bases = re.findall(r"(?:extends|implements|,)\s+(?:[\w$]+\.)*([\w$]+)", header[2])
        found = _Class(file, header.end() - 1, len(text) if end < 0 else end, bases)
        library.classes[header[1]].append(found)


def _is_compiled(module: str) -> bool:
    """Return whether a standard module is written in C, so that only loading it tells its names."""
    shared = [folder for folder in sys.path if Path(folder).name in ("lib-dynload", "DLLs")]
    is_found = module in sys.builtin_module_names or PathFinder.find_spec(module, shared)
    return bool(is_found) and not _ACTS_ON_IMPORT.match(module)


def _read_types(library: _Library, values: Iterable[object]) -> None:
    for kind in (value for value in values if isinstance(value, type)):
        library.classes[kind.__name__].append(kind)
        for name in dir(kind):
            member = getattr(kind, name, 0)
            library.members["method" if callable(member) else "data"].add(name)
            listed = getattr(member, "__text_signature__", None)
            library.parameters[name].update(_PARAMETER.findall(str(listed or "**")))


@cache
def _python_builtins() -> _Library:
    library = _Library(_BUILT_IN)
    _read_types(library, (*vars(builtins).values(), *vars(types).values(), *vars(io).values()))
    _read_types(library, (re.Match, re.Pattern, os.stat_result))
    return library


def _mentions(body: str, name: str, is_method: bool) -> bool:
    """Return whether the body of a class declares a member, uses it, or builds its name."""
    word = re.escape(name)
    if re.search(rf"""(?:def |\b(?:self|cls)\.|attr\((?:self|cls), ["']){word}\b""", body):
        return True
    if body.startswith("{"):
        return any(declared == name for declared, _ in _SCRIPT_MEMBER.findall(body))
    if re.search(rf"\n    {word}(?: =|:)", body):
        return True
    # A class that looks its methods up by name lists them, or has a prefix such as `visit_`.
    if not (is_method and re.search(r"attr\((?:self|cls)\b", body)):
        return False
    is_listed = re.search(rf"""[\[(,]\s*["']{word}["'],?\s*[\])"']""", body)
    return bool(is_listed) or name.startswith(tuple(NAME_PREFIX.findall(body)))
