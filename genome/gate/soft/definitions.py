"""Look up a Python project's classes and functions by name, local ones included.

A checker's message names a class without saying where it is. So each answer here holds for all the
definitions of that name.
"""

import builtins
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from tree_sitter import Node

from empryo.genome.base.graph import reachable
from empryo.genome.base.source import Source, decode, encode
from empryo.genome.syntax.cache import parse

_KEEPS_SIGNATURE = re.compile(
    r"@(\w+\.)*(dataclass|final|total_ordering|runtime_checkable|unique|(static|class|abstract)method"
    r"|property|override|overload|(lru_)?cache|(async)?contextmanager)\b"
)
_ADDS_NOTHING = frozenset(["object", "ABC", "Generic", "Protocol"])


class Definitions:
    """The definitions in some Python files, given their texts."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._named = cache(self._find)

    def is_class(self, name: str) -> bool:
        return bool(self._named("class", name))

    def is_function(self, name: str) -> bool:
        return bool(self._named("def", name))

    def is_rewritten(self, name: str) -> bool:
        """Return whether a decorator or metaclass may alter a function, a class or its bases."""
        nodes = [*self._classes(self.ancestors(name)), *self._named("def", name)]
        return any(map(_is_rewritten, nodes))

    def libraries(self, name: str) -> set[str]:
        """Return the packages that a class inherits from, other than the standard library."""
        packages = {
            _package_of(node, base)
            for node in self._classes(self.ancestors(name))
            for base in _bases(node)
            if not self.is_class(_last(base)) and not hasattr(builtins, base)
        }
        return packages - sys.stdlib_module_names - {"typing_extensions"}

    def is_mixin(self, name: str) -> bool:
        """Return whether an instance may also have a base from outside that the class lacks."""
        added = self._family(name) - self.ancestors(name) - _ADDS_NOTHING
        return name.endswith("Mixin") or not all(map(self.is_class, added))

    def may_have(self, name: str, attribute: str) -> bool:
        """Return whether a subclass, or a base of one, defines the attribute or makes some up."""
        word = re.escape(attribute)
        pattern = re.compile(
            rf"(def|class) {word}\b|\n\s+{word}\s*[:=]|def __getattr|setattr\((self|cls)\b"
            r"|__dict__(\[|\.update| =)|(locals|vars)\("
        )
        return any(pattern.search(_text(node)) for node in self._classes(self._family(name)))

    def ancestors(self, name: str) -> set[str]:
        """Return the class and its bases at any distance."""
        return reachable(
            [name],
            lambda own: (_last(base) for node in self._classes([own]) for base in _bases(node)),
        )

    def _family(self, name: str) -> set[str]:
        """Return the class, its subclasses, and the bases of all those."""
        return set[str]().union(*map(self.ancestors, reachable([name], self._subclasses)))

    def _subclasses(self, name: str) -> Iterator[str]:
        header = re.compile(rf"\bclass (\w+)[^\n(]*\([^()]*\b{re.escape(name)}\b")
        for text in self._texts.values():
            yield from header.findall(text) if name in text else ()

    def _classes(self, names: Iterable[str]) -> Iterator[Node]:
        for name in names:
            yield from self._named("class", name)

    def _find(self, keyword: str, name: str) -> list[Node]:
        header, nodes = f"{keyword} {name}", []
        for path, text in self._texts.items():
            if name and header in text:
                root = parse(Source(path, data := encode(text))).root
                for match in re.finditer(re.escape(encode(header)) + rb"\b", data):
                    node = root.descendant_for_byte_range(*match.span())
                    if node and node.type in ("class_definition", "function_definition"):
                        nodes.append(node)
        return nodes


def _arguments(definition: Node) -> list[str]:
    listed = definition.child_by_field_name("superclasses")
    return [_text(node) for node in listed.named_children if not node.is_extra] if listed else []


def _bases(definition: Node) -> list[str]:
    """Return the dotted names of a class's bases, without their type arguments."""
    names = (re.match(r"[\w.]*(?![\w.]*\s*=)", text) for text in _arguments(definition))
    return [name[0] for name in names if name]


def _is_rewritten(definition: Node) -> bool:
    siblings = definition.parent.children if definition.parent else ()
    decorators = (_text(node) for node in siblings if node.type == "decorator")
    return not all(map(_KEEPS_SIGNATURE.match, decorators)) or any(
        re.match(r"metaclass\s*=(?!.*ABCMeta)", text) for text in _arguments(definition)
    )


def _package_of(definition: Node, dotted: str) -> str:
    """Return the package from which the file of `definition` imports a name, or else the name."""
    while definition.parent:
        definition = definition.parent
    first = dotted.partition(".")[0]
    pattern = rf"\bfrom (\w+)[\w.]* import (?:\([^)]*|.*)\b{first}\b|\bimport (\w+)\S* as {first}\b"
    imported = re.search(pattern, _text(definition))
    return imported[1] or imported[2] if imported else first


def _last(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def _text(node: Node) -> str:
    return decode(node.text or b"")
