"""Follow Go files into other packages: package clauses, import paths and qualifiers.

import "shop/cart"    ->    import "shop/basket"
cart.Total()                basket.Total()
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import count
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.graph import reachable
from empryo.genome.base.source import decode
from empryo.genome.edit.identifiers import name_clash
from empryo.genome.edit.imports.simple import SimpleImports
from empryo.genome.edit.move.compiled.shared import kept_sorted, opened, out_of_reach, used_symbols
from empryo.genome.edit.transaction import Transaction
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.index.genome import Genome
from empryo.genome.resolve.modules.base import ancestors, folder_of
from empryo.genome.syntax.nodes import TextEdit

_CLAUSE = re.compile(rb"^(?:\xef\xbb\xbf)?package\s+(\w+)", re.MULTILINE)
_BUILD_SUFFIX = re.compile(
    r"(_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris"
    r"|wasip1|windows))?(_(386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm))?"
    r"(_test)?\.go$"
)
_INIT = re.compile(rb"^func init\(", re.MULTILINE)
_EXPORT = "Rename it to start with a capital first, or move both files."


class Package(NamedTuple):
    """Identifies a package. A folder may also hold one whose name ends in `_test`."""

    folder: str
    name: str


class _Reference(NamedTuple):
    """Locates a use of a package-level name, with its qualifier if it has one."""

    start: int
    name_start: int
    package: Package
    """The package that has the name after the move."""


def follow(transaction: Transaction, before: Genome, moves: Mapping[str, str]) -> None:
    layout = _Layout(before, transaction.snapshot, moves)
    layout.require_possible()
    imported: dict[Package, set[Package]] = defaultdict(set)
    for path in layout.files:
        needs = layout.imported(path)
        if layout.is_affected(path):
            update = _FileUpdate(layout, path)
            transaction.put(moves.get(path, path), update.file().source.data)
            needs = update.needs
        imported[layout.now(path)] |= needs
    for package in {layout.now(path) for path in layout.moves}:
        if package in reachable(imported[package], imported.__getitem__):
            raise BadInput(
                "import_cycle",
                f"The package {package.name} would import itself through another one. "
                "Move the files that they share too.",
            )
    for path in layout.moves:
        was, now = layout.was(path), layout.now(path)
        is_loaded = layout.successor(was) == now or now in imported[was]
        if _INIT.search(before.snapshot.source(path).data) and not is_loaded:
            raise BadInput(
                "changes_behaviour",
                f"The `init` in {path} would no longer run for those who import {was.name}. "
                "Move it to another file of that package first.",
            )


class _Layout:
    """Knows the package of each Go file, before the move and after it."""

    def __init__(self, genome: Genome, after: Snapshot, moves: Mapping[str, str]) -> None:
        self.genome, self._after = genome, after
        self.files = [path for path in genome.files if path.endswith(".go")]
        self.moves = {path: moves[path] for path in self.files if path in moves}
        self._all_moves = moves
        self.was, self.now = cache(self._was), cache(self._now)
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        for path in self.files:
            self._by_folder[folder_of(path)].append(path)
        self._touched = {folder_of(path) for pair in self.moves.items() for path in pair}

    def _was(self, path: str) -> Package:
        clause = _CLAUSE.search(self.genome.snapshot.source(path).data)
        return Package(folder_of(path), decode(clause[1]) if clause else "")

    def _now(self, path: str) -> Package:
        was, folder = self.was(path), folder_of(self.moves.get(path, path))
        if folder == was.folder:
            return was
        name = was.name.removesuffix("_test")
        staying = (self.was(other) for other in self._by_folder[folder] if other not in self.moves)
        present = next((package.name.removesuffix("_test") for package in staying), "")
        is_whole = all(other in self.moves for other in self._by_folder[was.folder])
        keeps_name = is_whole and (name == "main" or name != _usual_name(was.folder))
        chosen = present or (name if keeps_name else _usual_name(folder) or name)
        return Package(folder, chosen + was.name.removeprefix(name))

    def members(self, package: Package) -> list[str]:
        return [path for path in self._by_folder[package.folder] if self.was(path) == package]

    def successor(self, package: Package) -> Package:
        """Return what a package has become: itself, unless all its code has left."""
        code = [path for path in self.members(package) if not path.endswith("_test.go")]
        places = sorted({self.now(path) for path in code})
        return package if package in places or not places else places[0]

    def located(self, path: str, specifier: str) -> Package | None:
        files = self.genome.packages.files.get(self.genome.imports(path).get(specifier, ""), [])
        packages = (self.was(file) for file in files if not file.endswith("_test.go"))
        return min(packages, key=lambda package: package.name == "main", default=None)

    def imported(self, path: str) -> set[Package]:
        return {
            p for specifier in self.genome.imports(path) if (p := self.located(path, specifier))
        }

    def is_affected(self, path: str) -> bool:
        folders = {folder_of(path), *(package.folder for package in self.imported(path))}
        return not folders.isdisjoint(self._touched)

    def home(self, package: Package, name: str) -> Package:
        """Return the package that has a name of `package` after the move."""
        homes = (path for path in self.members(package) if self.genome.named(path, name))
        return next(map(self.now, homes), self.successor(package))

    def import_path(self, package: Package) -> str:
        for folder in ancestors(f"{package.folder}_"):
            if f"{folder}go.mod" in self._after.paths:
                data = self._after.source(f"{folder}go.mod").data
                if module := re.search(rb"""\bmodule\s+"?([^\s"]+)""", data):
                    return f"{decode(module[1])}/{package.folder.removeprefix(folder)}".rstrip("/")
        raise BadInput("not_importable", f"{package.folder} is in no module. Add a go.mod first.")

    def require_possible(self) -> None:
        for old, new in self.moves.items():
            if _build_suffix(old) != _build_suffix(new):
                why = f"Go would build {new} under other conditions than {old}. Keep its ending."
                raise BadInput("changes_behaviour", why)
            was, now = self.was(old), self.now(old)
            is_folder = all(
                path in self._all_moves
                for path in self.genome.snapshot.paths
                if path.startswith(was.folder)
            )
            has_embed = b"//go:embed" in self.genome.snapshot.source(old).data
            if was != now and has_embed and not is_folder:
                why = f"{old} embeds files from its folder. Move the whole folder."
                raise BadInput("changes_behaviour", why)
            for other in self._by_folder[now.folder] if was != now else ():
                for symbol in self.genome.symbols(old) if self.now(other) == now else ():
                    is_single = symbol.name not in ("init", "_") and not symbol.parent
                    if is_single and self.genome.named(other, symbol.name):
                        raise name_clash(symbol.name, f"in {other}")


def _usual_name(folder: str) -> str:
    last = posixpath.basename(re.sub(r"/v\d+$", "", folder.rstrip("/")))
    return re.sub(r"^\d+|\W", "", last)


def _build_suffix(path: str) -> str:
    suffix = _BUILD_SUFFIX.search(posixpath.basename(path))
    return suffix[0] if suffix else ""


class _FileUpdate:
    """Rewrites one file's package clause, qualifiers and imports."""

    def __init__(self, layout: _Layout, path: str) -> None:
        self._layout, self._path = layout, path
        self._file = opened(layout.genome, path)
        self._own = layout.now(path)
        self._specs = {
            spec: package
            for spec in self._file.nodes
            if (package := layout.located(path, self._specifier(spec)))
        }
        self._references = [*self._qualified(), *self._bare()]
        self.needs = {reference.package for reference in self._references} - {self._own}
        """The project's packages that the file imports afterwards."""

    def _specifier(self, spec: Node) -> str:
        return self._file.syntax.specifier(spec.named_children[-1])

    def _alias(self, spec: Node) -> str:
        name = spec.child_by_field_name("name")
        return self._file.syntax.text(name) if name else ""

    def _qualified(self) -> Iterator[_Reference]:
        syntax = self._file.syntax
        for spec, package in self._specs.items():
            name = self._alias(spec) or package.name
            for node in syntax.nodes_at(rb"\b%s(?=\s*\.)" % re.escape(name.encode())):
                parent = node.parent
                if not parent or parent.type not in ("selector_expression", "qualified_type"):
                    continue
                is_local = variables_of(syntax).is_local(name, node.start_byte)
                if parent.children[0] == node and not (is_local and node.type == "identifier"):
                    member = parent.children[-1]
                    home = self._layout.home(package, syntax.text(member))
                    yield _Reference(node.start_byte, member.start_byte, home)

    def _bare(self) -> Iterator[_Reference]:
        """Yield the uses of names that shared the file's package, and no longer do."""
        layout, syntax = self._layout, self._file.syntax
        for symbol, (start, end, line, kind, _, _) in used_symbols(layout.genome, self._path):
            home = layout.now(symbol.path)
            if layout.was(symbol.path) != layout.was(self._path) or home == self._own:
                continue
            around = syntax.top_statement(start)
            receiver = around.child_by_field_name("receiver")
            if receiver and receiver.start_byte <= start < receiver.end_byte:
                raise out_of_reach(self._path, line, symbol, "A method stays with its type.")
            if kind != "override" and not symbol.name[0].isupper():
                raise out_of_reach(self._path, line, symbol, _EXPORT)
            if home.name == "main" or symbol.path.endswith("_test.go"):
                raise out_of_reach(self._path, line, symbol, "Its package cannot be imported.")
            if not symbol.parent and syntax.chars[start:end] == symbol.name:
                yield _Reference(start, start, home)

    def file(self) -> SimpleImports:
        file, layout = self._file, self._layout
        names = {package: self._name_for(package) for package in sorted(self.needs)}
        edits: list[TextEdit] = []
        for start, name_start, package in set(self._references):
            old = file.syntax.chars[start:name_start]
            new = f"{names[package]}." if package in names else ""
            if re.sub(r"\s", "", old) != new:
                edits.append((start, name_start, file.encoded(new)))
        edits += self._clause()
        missing, dropped = dict(names), []
        for spec, package in self._specs.items():
            now, alias = layout.successor(package), self._alias(spec)
            has_init = any(
                _INIT.search(layout.genome.snapshot.source(path).data)
                for path in layout.members(package)
                if layout.now(path) == now
            )
            if alias not in ("_", ".") and now in missing:
                name = missing.pop(now)
                alias = name if name != now.name or alias == name else ""
            elif now == self._own or not (alias in ("_", ".") or has_init):
                dropped.append(self._specifier(spec))
                continue
            else:
                alias = alias if alias == "." else "_"
            self.needs.add(now)
            text = f'{alias} "{self._reachable(now)}"'.lstrip()
            edits.append((*spec.byte_range, file.encoded(text)))
        file = file.edited(edits)
        for package, name in missing.items():
            file = file.added(self._reachable(package), name * (name != package.name))
        for specifier in dropped:
            file = file.without(specifier)
        return kept_sorted(
            self._file, file, lambda each: each.nodes, lambda spec: spec.named_children[-1].text
        )

    def _clause(self) -> Iterator[TextEdit]:
        """Yield the edits of the package clause, and of the doc comment that names the package."""
        was, data = self._layout.was(self._path).name, self._file.source.data
        if clause := _CLAUSE.search(data):
            name = self._file.encoded(self._own.name)
            yield *clause.span(1), name
            if doc := re.search(rb"// Package (%s)\b" % was.encode(), data[: clause.start()]):
                yield *doc.span(1), name

    def _name_for(self, package: Package) -> str:
        """Return the qualifier for a package: the one in use, or else a free one."""
        layout, syntax = self._layout, self._file.syntax
        earlier = []
        for spec, old in self._specs.items():
            if layout.successor(old) == package and self._alias(spec) not in ("_", "."):
                if self._alias(spec) or old.name == package.name:
                    return self._alias(spec) or old.name
                earlier.append(old.name)
        others = {
            self._alias(s) or posixpath.basename(self._specifier(s)) for s in self._file.nodes
        }
        starts = [reference.start for reference in self._references if reference.package == package]
        peers = [path for path in layout.files if layout.now(path) == self._own]

        def is_free(name: str) -> bool:
            return name in earlier or not (
                name in others
                or any(variables_of(syntax).is_local(name, start) for start in starts)
                or any(layout.genome.named(path, name) for path in peers)
            )

        numbered = (f"{package.name}{number}" for number in count(2))
        return next(filter(is_free, (package.name, *earlier)), "") or next(
            filter(is_free, numbered)
        )

    def _reachable(self, package: Package) -> str:
        """Return a package's import path, or refuse if `internal` hides it from the file."""
        owner, internal, _ = f"/{package.folder}".rpartition("/internal/")
        if internal and not f"/{self._own.folder}".startswith(f"{owner}/"):
            raise BadInput(
                "not_importable",
                f"{self._path} could not import {package.folder}, which is internal. "
                "Choose another place.",
            )
        return self._layout.import_path(package)
