"""Resolve the leading names of Rust paths to modules, and rewrite them when a module moves.

Paths are read as tokens, so that those inside macros and doc comments count too.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.base.source import decode, encode
from empryo.genome.edit.imports.simple import SimpleImports
from empryo.genome.edit.move.compiled.shared import opened
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.text.statement_list import line_after, removal
from empryo.genome.edit.transaction import spliced_range
from empryo.genome.index.genome import Genome
from empryo.genome.languages.rust import CHILD
from empryo.genome.syntax.nodes import TextEdit, ancestors, child, code_in

Module = tuple[str, ...]
"""The path of a crate's root file, and then the names that lead from it to a module."""

_PATH = re.compile(rb"(?<![\w:$.])\$?[A-Za-z_]\w*(?:::[A-Za-z_]\w*)*(?=::)(?:::[A-Za-z_]\w*)?")
_NAME = re.compile(rb"\$?\w+")


def is_inside(module: Module, outer: Module) -> bool:
    return module[: len(outer)] == outer


class Segment(NamedTuple):
    """Locates one name of a path."""

    start: int
    end: int
    text: str


class _Branch(NamedTuple):
    """Describes one node of a `use` tree."""

    node: Node
    outer: list[Segment]
    """The names before the braces that it stands in."""
    own: list[Segment]


def _segments(data: bytes, start: int, end: int) -> list[Segment]:
    return [Segment(*name.span(), decode(name[0])) for name in _NAME.finditer(data, start, end)]


def _branches(data: bytes, node: Node, outer: list[Segment]) -> Iterator[_Branch]:
    """Yield a `use` tree's nodes, each before those inside its braces."""
    names = node if node.type == "use_list" else node.child_by_field_name("list")
    rest = names or child(node, "as")
    own = _segments(data, node.start_byte, rest.start_byte if rest else node.end_byte)
    yield _Branch(node, outer, own)
    for inner in code_in(names) if names else ():
        yield from _branches(data, inner, outer + own)


def _inline_modules(node: Node) -> Module:
    names = (
        outer.child_by_field_name("name") for outer in ancestors(node) if outer.type == "mod_item"
    )
    return tuple(decode(name.text or b"") for name in names if name)[::-1]


def _uses(file: SimpleImports) -> Iterator[tuple[Node, list[_Branch]]]:
    for keyword in file.syntax.nodes_at(rb"\buse\b"):
        declaration = keyword.parent
        if keyword.type == "use" and declaration and declaration.type == "use_declaration":
            yield declaration, list(_branches(file.source.data, code_in(declaration)[-1], []))


class Crates:
    """Holds the tree of modules in each of a project's crates, and what their `use`s bind."""

    def __init__(self, genome: Genome) -> None:
        self._genome = genome
        self.module_of: dict[str, Module] = {}
        self.modules: set[Module] = set()
        self.declarations: dict[Module, tuple[SimpleImports, Node]] = {}
        self.shared: set[Module] = set()
        """The modules whose file is part of another crate too."""
        self._bound: dict[Module, dict[str, list[str]]] = defaultdict(dict)
        self._globs: dict[Module, list[list[str]]] = defaultdict(list)
        for path in (path for path in genome.files if path.endswith(".rs")):
            if genome.modules(path).root(path, "crate") == path:
                self._read(path, (path,))

    def _read(self, path: str, module: Module) -> None:
        if path in self.module_of:
            self.shared.add(self.module_of[path])
            return
        self.module_of[path] = module
        self.modules.add(module)
        file = opened(self._genome, path)
        for keyword in file.syntax.nodes_at(rb"\bmod\b"):
            item = keyword.parent
            if item and item.type == "mod_item" and (name := item.child_by_field_name("name")):
                inside = (*_inline_modules(item), file.syntax.text(name))
                self.modules.add(module + inside)
                self.declarations[module + inside] = file, item
                inner = self._genome.modules(path).locate(path, CHILD + "/".join(inside))
                if inner and not item.child_by_field_name("body"):
                    self._read(inner, module + inside)
        for declaration, branches in _uses(file):
            here = module + _inline_modules(declaration)
            for node, outer, own in branches:
                names = [segment.text for segment in outer + own]
                names = names[:-1] if len(names) > 1 and names[-1] == "self" else names
                if node.type == "use_wildcard":
                    self._globs[here].append(names)
                elif not node.type.endswith("use_list"):
                    alias = node.child_by_field_name("alias")
                    self._bound[here][file.syntax.text(alias) if alias else names[-1]] = names

    def walk(self, path: str, here: Module, names: Sequence[str], depth: int = 0) -> list[Module]:
        """Return the module that each leading name of a path stands for."""
        modules: list[Module] = []
        for name in names:
            current = modules[-1] if modules else here
            if name in ("crate", "$crate", "self", "super"):
                found = {"self": current, "super": current[:-1]}.get(name, here[:1])
            else:
                found = self._lookup(path, current, name, depth)
            if not (found or modules) and (root := self._genome.modules(path).root(path, name)):
                found = (root,)
            if not found:
                break
            modules.append(found)
        return modules

    def _lookup(self, path: str, module: Module, name: str, depth: int) -> Module:
        if (*module, name) in self.modules:
            return (*module, name)
        bound = self._bound[module].get(name)
        ways = [bound] if bound else [[*glob, name] for glob in self._globs[module]]
        for names in ways if depth < 3 else ():
            modules = self.walk(path, module, names, depth + 1)
            if len(modules) == len(names):
                return modules[-1]
        return ()

    def binds(self, module: Module, name: str) -> bool:
        return name in self._bound[module] or (*module, name) in self.modules


@dataclass(frozen=True)
class ModuleMove:
    """Rewrites the paths that lead to a module which moves, or out of it."""

    crates: Crates
    old: Module
    new: Module

    def edits(self, file: SimpleImports, module: Module) -> Iterator[TextEdit]:
        data, uses = file.source.data, list(_uses(file))
        if encode(self.old[-1]) not in data and not is_inside(module, self.old):
            return
        for declaration, branches in uses:
            here = module + _inline_modules(declaration)
            yield from self._use_edits(file, here, declaration, branches)
        for match in _PATH.finditer(data):
            node = file.syntax.node_at(match.start(), match.start() + 1)
            is_in_use = any(use.start_byte <= match.start() < use.end_byte for use, _ in uses)
            if is_in_use or "string" in node.type:
                continue
            segments, here = _segments(data, *match.span()), module + _inline_modules(node)
            if change := self._change(file.path, here, segments):
                first, last, names = change
                yield segments[first].start, segments[last].end, encode("::".join(names))

    def _change(
        self, path: str, here: Module, segments: Sequence[Segment]
    ) -> tuple[int, int, Sequence[str]] | None:
        """Return the first and the last segment to replace, and the names that replace them."""
        names = [segment.text for segment in segments]
        modules = self.crates.walk(path, here, names)
        keeps_parent = self.old[:-1] == self.new[:-1]
        for at, module in enumerate(modules):
            if module != self.old or names[at] != self.old[-1]:
                continue
            holder = modules[at - 1] if at else here
            if holder != self.old[:-1] and self.crates.binds(holder, names[at]):
                # A `use` has bound the name, and takes the new one unless that is taken.
                return None if self._is_taken(holder) else (at, at, self.new[-1:])
            if keeps_parent:
                return at, at, self.new[-1:]
            if not at and is_inside(self.new, here):
                return 0, 0, self.new[len(here) :]
            is_from_root = at and len(modules[0]) == 1 and names[0] not in ("self", "super")
            return 0, at, [names[0] if is_from_root else "crate", *self.new[1:]]
        supers = next((at for at, name in enumerate(names) if name != "super"), len(names))
        climbs = 0 < supers <= len(modules) and is_inside(here, self.old) and not keeps_parent
        if climbs and not is_inside(modules[supers - 1], self.old):
            return 0, supers - 1, ["crate", *modules[supers - 1][1:]]
        return None

    def _is_taken(self, module: Module) -> bool:
        return self.new[-1] != self.old[-1] and self.crates.binds(module, self.new[-1])

    def _use_edits(
        self, file: SimpleImports, here: Module, declaration: Node, branches: list[_Branch]
    ) -> Iterator[TextEdit]:
        data = file.source.data
        edits: list[TextEdit] = []
        leaving: list[tuple[Node, str]] = []
        for node, outer, own in branches:
            segments = outer + own
            names = [segment.text for segment in segments]
            walked = self.crates.walk(file.path, here, names)
            binds_it = (
                len(walked) == len(names)
                and walked[-1:] == [self.old]
                and not node.type.startswith(("use_", "scoped_use"))
            )
            if binds_it and here == self.new[:-1] and node == branches[0].node:
                yield removal(file.syntax, declaration)  # Its declaration now binds the name.
                return
            if binds_it and self._is_taken(here):
                edits.append((node.end_byte, node.end_byte, encode(f" as {self.old[-1]}")))
            change = self._change(file.path, here, segments)
            if not change or change[1] < len(outer):
                continue
            first, last, new = change
            kept = names[first : len(outer)]
            if list(new[: len(kept)]) == kept and len(new) > len(kept):
                text = encode("::".join(new[len(kept) :]))
                edits.append((segments[first + len(kept)].start, segments[last].end, text))
            else:
                rest = decode(data[segments[last].end : node.end_byte])
                leaving.append((node, "::".join(new) + rest))
        if not leaving:
            yield from edits
            return
        opening = decode(data[declaration.start_byte : branches[0].node.start_byte])
        attribute = declaration.prev_named_sibling
        if attribute and attribute.type == "attribute_item":
            opening = f"{file.syntax.text(attribute)}\n{opening}"
        for holder in {node.parent for node, _ in leaving if node.parent}:
            listed = SeparatedList.of(file.source, holder)
            gone = [at for at, item in enumerate(listed.items) if item.node in dict(leaving)]
            start, end, text = listed.removed(*gone)
            if len(listed.items) - len(gone) == 1 and text.strip() != b"self":
                start, end, text = *holder.byte_range, text.strip(b", \t\r\n")
            edits = [*(edit for edit in edits if not start <= edit[0] < end), (start, end, text)]
        yield *declaration.byte_range, spliced_range(data, *declaration.byte_range, edits)
        lines = "\n".join(f"{opening}{text};" for _, text in leaving)
        yield line_after(file.syntax, declaration, lines)
