"""Define the model of a file's imports, which Python and JavaScript each implement."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

from tree_sitter import Node

from empryo.genome.analysis.variables import Variables, variables_of
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.text.style import (
    formatter_setting,
    nearby_files,
    semicolon_votes,
    terminator,
)
from empryo.genome.extract.extractor import extractor_of
from empryo.genome.extract.facts import Facts
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import facts_key
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import TextEdit

T = TypeVar("T")


class Item(NamedTuple):
    """Describes one thing that is imported or re-exported."""

    module: str
    """The specifier as it is written, or "" in `export { a }`."""
    name: str = ""
    """The imported name: "" for the module itself, and `*` for all its names."""
    alias: str = ""
    typed: bool = False
    """Whether only a type checker sees it."""
    exported: bool = False
    tail: str = ""
    """Text that a copy of its statement must keep: `with { type: "json" }`, or `# type: ignore`."""

    @property
    def local_name(self) -> str:
        return self.alias or self.name

    def called(self, name: str, written: str) -> "Item":
        """Return the item that imports `name` from the same module, under a given local name."""
        keeps_alias = written != name or self.alias == self.name != ""
        return self._replace(name=name, alias=written if keeps_alias else "")


@dataclass(frozen=True, eq=False)
class Statement:
    """Represents one import, `require` or re-export statement."""

    node: Node
    form: Literal["import", "require", "export"]
    specifier: Node | None
    """The module's name, without quotes, where the statement has just one."""
    items: list[tuple[Item, Node]]
    names: SeparatedList | None
    is_top: bool
    """Whether it runs whenever the file is loaded, or is only there for a type checker."""
    typed: bool = False

    @property
    def first(self) -> Item:
        return self.items[0][0]


class Entry(NamedTuple):
    """Pairs an item with its node and its statement."""

    item: Item
    node: Node
    statement: Statement


@dataclass(frozen=True, eq=False)
class ImportFile(FileEditor, ABC):
    """Edits a file, and also understands its imports and re-exports."""

    genome: Genome
    """The genome that resolves specifiers. The file's own text may be newer than it."""
    like: "ImportFile | None" = None
    """A file whose style to follow where this one shows none."""
    missing: tuple[Item, ...] = ()
    """The imports that `importing` has promised, and that `save` will add."""

    width_setting: ClassVar[tuple[str, bytes, int]]
    """The files that set a formatter's line length, the setting's key, and its default."""
    spaces_groups: ClassVar[bool]

    @cached_property
    def facts(self) -> Facts:
        entry = self.genome.entries.get(self.path)
        is_indexed = entry and entry.facts_key == facts_key(self.path, self.source.data)
        known = self.genome.facts(self.path) if is_indexed else None
        return known or extractor_of(self.syntax).facts()

    @cached_property
    def variables(self) -> Variables:
        return variables_of(self.syntax, self.facts)

    def importing(self, reference: str) -> tuple[Self, str]:
        """Return how the file writes `name from module`, which `save` then imports if need be."""
        name, _, module = reference.partition(" from ")
        if not module:
            return self, name
        items = [entry.item for entry in self.entries]
        for item in items:
            if item.name == name and item.module in (module, f"{module}_extensions"):
                return self, item.local_name
        for item in items:
            if item[:2] == (module, ""):
                return self, f"{item.alias or module}.{name}"
        return replace(self, missing=(*self.missing, Item(module, name))), name

    @cached_property
    def statements(self) -> list[Statement]:
        """All import statements in source order, including those inside functions."""
        return [statement for statement in self._read() if statement.items]

    @cached_property
    def entries(self) -> list[Entry]:
        return [
            Entry(*item, statement) for statement in self.statements for item in statement.items
        ]

    def binding(self, name: str) -> list[Entry]:
        """Return the top-level imports that bind `name`."""
        return self._bindings.get(name, [])

    @cached_property
    def _bindings(self) -> dict[str, list[Entry]]:
        by_name: dict[str, list[Entry]] = {}
        for entry in self.entries:
            if entry.statement.is_top and (name := self.bound(entry.item)):
                by_name.setdefault(name, []).append(entry)
        return by_name

    @property
    def exports_everything(self) -> bool:
        """Whether other files can import any top-level name, as in Python."""
        return self.syntax.family.exports_everything

    @property
    def imports_copy(self) -> bool:
        """Whether an import runs in order and copies a value, unlike that of an ES module."""
        return self.exports_everything or self.is_commonjs

    @cached_property
    def is_commonjs(self) -> bool:
        return False

    @cached_property
    def defers_annotations(self) -> bool:
        """Whether Python leaves the file's annotations unevaluated."""
        return False

    @property
    def has_sorter(self) -> bool:
        """Whether the project has set up a tool that sorts this file's imports."""
        return False

    @cached_property
    def has_a_line_per_name(self) -> bool:
        """Whether each imported name gets a statement of its own."""
        return False

    def locate(self, specifier: str) -> str:
        return specifier and self.genome.modules(self.path).locate(self.path, specifier)

    def same_module(self, first: str, second: str) -> bool:
        return first == second or self.locate(first) == self.locate(second) != ""

    def convention(self, votes_of: Callable[[Any], Iterable[T]], otherwise: T) -> T:
        """Return the commonest vote of this file, or else of the files nearest to it."""
        votes = Counter(votes_of(self)) or Counter(votes_of(self.like) if self.like else ())
        votes = votes or Counter(vote for file in self._neighbours for vote in votes_of(file))
        return votes.most_common(1)[0][0] if votes else otherwise

    @cached_property
    def _neighbours(self) -> list[Self]:
        nearby = nearby_files(self.genome, self.path)
        return [type(self)(parse(source), self.genome) for source in nearby]

    @cached_property
    def terminator(self) -> str:
        def votes(file: ImportFile) -> list[bytes]:
            return [terminator(file.syntax)] if semicolon_votes(file.syntax) else []

        return self.convention(votes, terminator(self.syntax)).decode()

    def setting(self, files: str, key: bytes) -> bytes | None:
        return formatter_setting(self.genome.snapshot, self.path, files, key)

    @property
    def width(self) -> int:
        files, key, usual = self.width_setting
        value = self.setting(files, key)
        return int(value) if value and value.isdigit() else usual

    @abstractmethod
    def _read(self) -> Iterator[Statement]: ...

    @abstractmethod
    def bound(self, item: Item) -> str:
        """Return the name that an item binds in the file, if any."""

    @abstractmethod
    def peers(self, item: Item) -> list[Statement]:
        """Return the statements among which a new one for `item` belongs."""

    @abstractmethod
    def rank(self, item: Item) -> int:
        """Return an item's group: the standard library, then packages, then the project."""

    @abstractmethod
    def orders(self) -> Sequence[Callable[[Item], Any]]:
        """Return the sort keys that people use for a group's statements, the usual one first."""

    @abstractmethod
    def name_orders(self) -> Sequence[Callable[[Item], Any]]:
        """Return the sort keys that people use for the names in one statement."""

    @abstractmethod
    def written(self, item: Item, like: Statement | None = None) -> str:
        """Return a statement for `item` alone."""

    @abstractmethod
    def listed(self, item: Item, statement: Statement) -> str:
        """Return `item` as an entry of that statement's list."""

    @abstractmethod
    def takes(self, statement: Statement, item: Item) -> bool:
        """Return whether `item` can join this statement, which is for the same module."""

    @abstractmethod
    def relisted(self, statement: Statement, *, wrapped: bool) -> TextEdit:
        """Return the edit that puts a statement's names on a line each, or all on one."""

    @abstractmethod
    def tail(self, statement: Statement) -> str: ...

    def normalized(self, item: Item) -> Item:
        """Return `item` in a form that the language can write."""
        return item

    def joined(self, statement: Statement, item: Item) -> TextEdit | None:
        """Return the edit that adds `item` to a statement, if it goes outside the list."""
        return None

    def parted(self, entry: Entry) -> TextEdit | None:
        """Return the edit that removes an entry, if it is more than a removal from the list."""
        return None
