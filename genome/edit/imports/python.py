"""Read and write the imports of Python."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from tree_sitter import Node

from empryo.genome.analysis.variables import word_pattern
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode
from empryo.genome.edit.imports.model import ImportFile, Item, Statement
from empryo.genome.edit.imports.sorter_settings import SorterSettings, sorter_settings
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.text.statement_list import trailing_comment
from empryo.genome.edit.text.style import indent_at, indent_unit
from empryo.genome.syntax.nodes import FUNCTIONS, TextEdit, ancestors, code_in, is_text, unwrapped

ANNOTATIONS = Item("__future__", "annotations")

IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_FOR_CHECKERS = re.compile(rb"(\w+\.)?TYPE_CHECKING")
_AMONG_IMPORTS = re.compile(rb"(try|if)\b|__\w+__\s*[:=]|sys\.path|os\.environ|[\w.]+\.setup\(")
_LEAVES = rb"|\braise\b|\b(exit|skip)\("
_SETTINGS = "ruff.toml .ruff.toml pyproject.toml .isort.cfg setup.cfg .flake8 tox.ini"


def guards_types(node: Node | None) -> bool:
    """Return whether `node` is an `if TYPE_CHECKING:` statement."""
    condition = node.child_by_field_name("condition") if node else None
    is_if = node is not None and node.type == "if_statement"
    return bool(is_if and condition and _FOR_CHECKERS.fullmatch(condition.text or b""))


def from_package(item: Item) -> Item:
    """Return `from a import b` for `import a.b`. A module that is in no package stays as it is."""
    name = item.module.rpartition(".")[2]
    package = item.module.removesuffix(name)
    if not (name and package):
        return item
    return item._replace(module=package[:-1] if package.strip(".") else package, name=name)


def _naturally(text: str) -> str:
    """Return a sort key under which `v2` comes before `v10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


class PythonImports(ImportFile):
    """Implements the model of imports for Python."""

    width_setting = (_SETTINGS, rb"line[-_]length", 88)
    spaces_groups = True

    def _read(self) -> Iterator[Statement]:
        root = self.syntax.root
        for keyword in self.syntax.nodes_at(rb"\bimport\b"):
            node = keyword.parent
            if keyword.type != "import" or not node or node.type not in IMPORTS:
                continue
            guard = node.parent.parent if node.parent else None
            typed = guards_types(guard)
            is_top = node.parent == root or bool(typed and guard and guard.parent == root)
            names = SeparatedList.among(
                self.source, node.children[node.children.index(keyword) + 1 :]
            )
            is_plain = node.type == "import_statement"
            specifier = None if is_plain else node.children[1]
            module = self._dotted(specifier) if specifier else ""
            items = []
            for listed in names.items:
                name = self._dotted(listed.node.child_by_field_name("name") or listed.node)
                alias = self._dotted(listed.node.child_by_field_name("alias"))
                item = Item(name, "", alias) if is_plain else Item(module, name, alias)
                items.append((item._replace(typed=typed), listed.node))
            yield Statement(node, "import", specifier, items, names, is_top, typed)

    def holders(self, name: str) -> list[Node]:
        """Return the top-level statement around each definition and import of a name."""
        starts = [symbol.name_starts[0] for symbol in self.facts.by_name.get(name, ())]
        imports = (entry.node for entry in self.entries if self.bound(entry.item) == name)
        starts += [
            n.start_byte for n in imports if FUNCTIONS.isdisjoint(a.type for a in ancestors(n))
        ]
        return [self.syntax.top_statement(start) for start in starts]

    def is_for_checkers(self, name: str) -> bool:
        holders = self.holders(name)
        return bool(holders) and all(
            guards_types(node) and not node.child_by_field_name("alternative") for node in holders
        )

    def is_uncertain(self, name: str) -> bool:
        """Return whether the file can load without binding the name, as after `except: pass`."""

        def may_skip(holder: Node) -> bool:
            branches = [child for child in holder.children if child.type.endswith("_clause")]
            if holder.type == "try_statement":
                branches = [node for node in branches if node.type == "except_clause"]
            elif holder.type != "if_statement":
                return False
            elif not any(node.type == "else_clause" for node in branches):
                return True
            else:
                branches += holder.children_by_field_name("consequence")
            return not all(re.search(word_pattern(name) + _LEAVES, b.text or b"") for b in branches)

        holders = self.holders(name)
        return bool(holders) and all(map(may_skip, holders)) and not self.is_for_checkers(name)

    def _dotted(self, node: Node | None) -> str:
        return re.sub(r"[\s\\]", "", self.syntax.text(node)) if node else ""

    def bound(self, item: Item) -> str:
        return "" if item.name == "*" else item.local_name or item.module.partition(".")[0]

    @cached_property
    def head_end(self) -> int:
        """The offset of the first code that may need the file's imports."""
        for node in code_in(self.syntax.root):
            stays = is_text(node) or _AMONG_IMPORTS.match(unwrapped(node).text or b"")
            if node.type not in IMPORTS and not stays:
                return node.start_byte
        return len(self.source.data)

    @cached_property
    def type_block(self) -> Node | None:
        return next(filter(guards_types, self.syntax.root.named_children), None)

    @property
    def typing(self) -> Item | None:
        """The file's `import typing`, under whatever name."""
        items = (entry.item for entry in self.entries if entry.statement.is_top)
        return next((item for item in items if item[:2] == ("typing", "")), None)

    @cached_property
    def defers_annotations(self) -> bool:
        return self.path.endswith(".pyi") or any(e.item == ANNOTATIONS for e in self.entries)

    def peers(self, item: Item) -> list[Statement]:
        alike = (s for s in self.statements if s.is_top and s.typed == item.typed)
        return [stmt for stmt in alike if stmt.typed or stmt.node.start_byte < self.head_end]

    def rank(self, item: Item) -> int:
        if item.module == "__future__":
            return 0
        if item.module.startswith("."):
            return 4
        top = item.module.partition(".")[0]
        usual = 3 if self.locate(top) else 1 if top in sys.stdlib_module_names else 2
        return self.sorter.rank(item.module) or usual

    @cached_property
    def sorter(self) -> SorterSettings:
        return sorter_settings(self.genome.snapshot, self.path)

    @property
    def has_sorter(self) -> bool:
        return self.sorter.is_used

    def orders(self) -> Sequence[Callable[[Item], Any]]:
        flag = self.sorter.flag
        closest_first = flag("reverse_relative") or "closest-to" in str(self.sorter.options)
        by_length, from_first = flag("length_sort"), bool(flag("from_first"))

        def by_module(item: Item) -> tuple[object, ...]:
            name = item.module.lstrip(".")
            dots = len(item.module) - len(name)
            text = _naturally(name if flag("case_sensitive") else name.lower())
            return dots if closest_first else -dots, len(name) if by_length else 0, text

        def by(names: Callable[[Item], Any], *, mixed: bool) -> Callable[[Item], Any]:
            def key(item: Item) -> tuple[object, ...]:
                form = bool(item.name) != from_first
                alias = item.alias if self.has_sorter else ""
                return form and not mixed, by_module(item), form, names(item), alias

            return key

        mixes = [bool(flag("force_sort_within_sections"))] if self.has_sorter else [False, True]
        named = (*self.name_orders(), lambda item: 0)
        return [by(names, mixed=mixed) for mixed in mixes for names in named]

    def name_orders(self) -> Sequence[Callable[[Item], Any]]:
        def by_type(item: Item) -> tuple[object, ...]:
            name = item.name
            kind = 0 if name.isupper() and len(name) > 1 else 1 if name[:1].isupper() else 2
            return kind, _naturally(name.lower())

        orders = (by_type, lambda item: _naturally(item.name.lower()), lambda item: item.name)
        return orders[self.sorter.flag("order_by_type") is False :]

    def written(self, item: Item, like: Statement | None = None) -> str:
        origin = f"from {item.module} " if item.name else ""
        return f"{origin}import {self.listed(item, like)}{item.tail}"

    def normalized(self, item: Item) -> Item:
        """Write `import .a` as `from . import a`."""
        if item.name or not item.module.startswith("."):
            return item
        if not item.module.strip("."):
            raise BadInput("bad_name", f"Give the `names` to import from `{item.module}`.")
        return from_package(item)

    def tail(self, statement: Statement) -> str:
        comment = decode(trailing_comment(self.syntax, statement.node) or b"")
        return f"  {comment}" * bool(re.search(r"\b(type|ty|pyright): ?ignore", comment))

    def listed(self, item: Item, statement: Statement | None) -> str:
        return (item.name or item.module) + f" as {item.alias}" * bool(item.alias)

    def takes(self, statement: Statement, item: Item) -> bool:
        names = {statement.first.name, item.name}
        if names & {"", "*"} or statement.typed != item.typed:
            return False
        has_alias = item.alias or all(present.alias for present, _ in statement.items)
        if has_alias and self.has_sorter and not self.sorter.flag("combine_as_imports"):
            return False
        return len(statement.items) > 1 or not self.has_a_line_per_name

    @cached_property
    def has_a_line_per_name(self) -> bool:
        if self.has_sorter:
            return bool(self.sorter.flag("force_single_line"))
        lists = [s for s in self.statements if s.is_top and s.specifier]
        repeats = Counter((s.first.module, s.typed) for s in lists if s.first.name != "*")
        return all(len(s.items) == 1 for s in lists) and repeats.total() - len(repeats) > 1

    def relisted(self, statement: Statement, *, wrapped: bool) -> TextEdit:
        source, node = self.source, statement.node
        start = next(child.end_byte for child in node.children if child.type == "import")
        names = [node.text or b"" for _, node in statement.items]
        if not wrapped:
            return start, node.end_byte, b" " + b", ".join(names)
        indent = source.newline + indent_at(source, node.start_byte)
        lines = b"".join(indent + indent_unit(self.syntax) + name + b"," for name in names)
        return start, node.end_byte, b" (" + lines + indent + b")"
