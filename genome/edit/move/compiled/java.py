"""Follow Java files into other packages: package declarations, imports and qualified names.

package shop;    ->    package shop.pay;
                       import shop.Cart;
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cache

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode, encode
from empryo.genome.edit.imports.simple import SimpleImports
from empryo.genome.edit.move.compiled.shared import kept_sorted, opened, out_of_reach, used_symbols
from empryo.genome.edit.text.statement_list import at_top, removal
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.resolve.modules.base import folder_of
from empryo.genome.syntax.nodes import TextEdit, child

_NAMES_CLASSES = re.compile(
    r"\.(xml|properties|ya?ml|gradle|kts|factories|imports|MF|pro|jsp)$|/META-INF/services/"
)
_SOURCE_ROOT = re.compile(r"(.*/)?src/\w+/java/")
_MAKE_PUBLIC = "Make it public first, or move both files."


def follow(transaction: Transaction, before: Genome, moves: Mapping[str, str]) -> None:
    layout = _Layout(before, moves)
    if not layout.renamed:
        return
    for path in before.files:
        if path.endswith(".java"):
            layout.require_visible(path)
            file = layout.updated(path)
            if file.source.data != before.snapshot.source(path).data:
                transaction.put(moves.get(path, path), file.source.data)
        elif not layout.moves.keys().isdisjoint(before.links(path)):
            why = f"move_file cannot follow the imports of {path}, which uses what would move."
            raise BadInput("not_applicable", f"{why} Use write_file and delete_file.")
    for path in sorted(filter(_NAMES_CLASSES.search, transaction.snapshot.paths)):
        data = transaction.snapshot.read_if_small(path)
        if edits := list(layout.full_names(data)):
            transaction.splice(transaction.snapshot.source(path), edits)
        # A list of services is named after their interface.
        if "/META-INF/services/" in path and (name := layout.renamed.get(posixpath.basename(path))):
            transaction.create(folder_of(path) + name, transaction.snapshot.source(path).data)
            transaction.put(path, None)


class _Layout:
    """Knows the package of each Java file, before the move and after it."""

    def __init__(self, genome: Genome, moves: Mapping[str, str]) -> None:
        self._genome = genome
        self._files = [path for path in genome.files if path.endswith(".java")]
        self.moves = {path: moves[path] for path in self._files if path in moves}
        self._now = cache(self._new_package)
        self._types = {
            (self._was(path), symbol.name): symbol
            for path in self._files
            for symbol in genome.symbols(path)
            if not symbol.parent
        }
        self.renamed = {
            _full(package, name): _full(self._now(symbol.path), name)
            for (package, name), symbol in self._types.items()
            if package != self._now(symbol.path)
        }
        """The new full name of each top-level type that changes its package."""
        remaining = set(map(self._now, self._files))
        self._emptied = {
            self._was(path): self._now(path)
            for path in self.moves
            if self._was(path) not in remaining
        }

    def _was(self, path: str) -> str:
        facts = self._genome.facts(path)
        return facts.package if facts else ""

    def _new_package(self, path: str) -> str:
        was, new = self._was(path), self.moves.get(path, path)
        stem = posixpath.basename(path).removesuffix(".java")
        if posixpath.basename(new) != f"{stem}.java" and self._genome.named(path, stem):
            why = f"{path} is named after its class. Use rename, which renames the file too."
            raise BadInput("not_applicable", why)
        folder = folder_of(new)
        if folder == folder_of(path):
            return was
        for other in self._files:
            if folder_of(other) == folder and other not in self.moves:
                return self._was(other)
        old_root = folder_of(path).removesuffix(f"{was.replace('.', '/')}/")
        usual_root = _SOURCE_ROOT.match(folder)
        root = usual_root[0] if usual_root else old_root
        if f"/{folder}".endswith(f"/{was.replace('.', '/')}/") and not folder.startswith(root):
            return was
        names = folder.removeprefix(root).split("/")[:-1]
        if not folder.startswith(root) or not all(map(str.isidentifier, names)):
            why = f"{folder} is the folder of no Java package. Choose one under {root or './'}."
            raise BadInput("not_importable", why)
        return ".".join(names)

    def require_visible(self, path: str) -> None:
        """Refuse to part a file from what only its own package can see."""
        for symbol, site in used_symbols(self._genome, path):
            is_parted = self._was(symbol.path) == self._was(path) and (
                self._now(symbol.path) != self._now(path)
            )
            only_hides = site[3] == "override" and symbol.kind != "method"
            if is_parted and not only_hides and not self._is_visible(symbol, path):
                raise out_of_reach(path, site[2], symbol, _MAKE_PUBLIC)

    def _is_visible(self, symbol: Symbol, user: str) -> bool:
        genome = self._genome
        owners = genome.named(symbol.path, symbol.parent) if symbol.parent else []
        if any(
            owner.kind == "interface" or "record " in genome.signature(owner) for owner in owners
        ):
            return True
        if any(owner.kind == "enum" for owner in owners) and symbol.kind != "method":
            return True
        sites = genome.sites(symbol.path, symbol.parent)
        is_subclass = any(path == user and site[3] == "inherit" for path, site in sites)
        wanted = rb"\b(public|protected)\b" if is_subclass else rb"\bpublic\b"
        syntax = opened(genome, symbol.path).syntax
        for overload in genome.named(symbol.path, symbol.qualified):
            for start in overload.name_starts:
                node = syntax.node_at(start, start + 1).parent
                node = node.parent if node and node.type == "variable_declarator" else node
                modifiers = child(node, "modifiers")
                if modifiers and re.search(wanted, modifiers.text or b""):
                    return True
        return False

    def full_names(self, data: bytes) -> Iterator[TextEdit]:
        """Yield the edits of the moved types' full names, in code, comments and strings alike."""
        names = b"|".join(re.escape(encode(name)) for name in self.renamed if "." in name)
        for match in re.finditer(rb"(?<![\w.])(?:%s)(?!\w)" % names, data) if names else ():
            yield *match.span(), encode(self.renamed[decode(match[0])])

    def updated(self, path: str) -> SimpleImports:
        was = opened(self._genome, path)
        old, new, data = self._was(path), self._now(path), was.source.data
        words = (*(name.rpartition(".")[2] for name in self.renamed), *self._emptied)
        is_named = any(encode(word) in data for word in words)
        if old == new and not (is_named or path.endswith("module-info.java")):
            return was
        edits = list(self.full_names(data))
        edits += self._module_edits(was) if path.endswith("module-info.java") else ()
        file = was.edited([*edits, *(self._declaration(was, new) if old != new else ())])
        for name in self._needed(was, path):
            file = file.added(name, "")
        for name in dict.fromkeys(file.imported):
            package, _, last = name.rpartition(".")
            is_new_neighbour = package == new and (old != new or name in self.renamed.values())
            if is_new_neighbour or (last == "*" and package in self._emptied):
                file = file.without(name)
        return kept_sorted(
            was, file, lambda each: each.nodes, lambda node: (node.text or b"").rstrip(b";")
        )

    def _module_edits(self, file: SimpleImports) -> Iterator[TextEdit]:
        """Yield the edits that export or open a new package as the one that its types left."""
        source, known = file.source, set(map(self._was, self._files))
        for match in re.finditer(rb"([ \t]*(?:exports|opens)\s+)([\w.]+)([^;]*;)", source.data):
            package = decode(match[2])
            new = {self._now(path) for path in self.moves if self._was(path) == package} - known
            names = sorted(new if package in self._emptied else {package, *new})
            lines = (match[1] + encode(name) + match[3] for name in names)
            yield *match.span(), source.newline.join(lines)

    def _declaration(self, file: SimpleImports, package: str) -> Iterator[TextEdit]:
        declaration = child(file.syntax.root, "package_declaration")
        if declaration is None:
            yield at_top(file.syntax, f"package {package};")
        elif package:
            yield *declaration.named_children[-1].byte_range, file.encoded(package)
        else:
            yield removal(file.syntax, declaration)

    def _needed(self, file: SimpleImports, path: str) -> Iterator[str]:
        """Yield the imports for types that the file saw by its package or by a `*`."""
        imported = [name.rpartition(".") for name in file.imported]
        stars = [package for package, _, last in imported if last == "*"]
        own = {symbol.name for symbol in self._genome.symbols(path) if symbol.kind != "constructor"}
        taken = own.union(last for _, _, last in imported)
        data, used = file.source.data, set[str]()
        for node in file.syntax.nodes_at(rb"(?<![\w$.])[A-Z][\w$]*"):
            used.update([file.syntax.text(node)] if node.type.endswith("identifier") else ())
        used.update(map(decode, re.findall(rb"(?:\{@link\w*|@see|@throws)\s+([A-Z]\w*)", data)))
        for name in sorted(used - taken):
            packages = (self._was(path), *stars)
            symbol = next(
                (self._types[p, name] for p in packages if (p, name) in self._types), None
            )
            if symbol is None:
                continue
            package = self._now(symbol.path)
            if package != self._now(path) and package not in stars:
                if not package:
                    raise out_of_reach(path, 1, symbol, "A type in no package cannot be imported.")
                if self._is_visible(symbol, path):
                    yield _full(package, name)


def _full(package: str, name: str) -> str:
    return f"{package}.{name}".lstrip(".")
