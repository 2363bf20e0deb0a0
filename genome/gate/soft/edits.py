"""What a change does to a Python project's annotations, signatures and classes."""

import re
from functools import cached_property

from empryo.genome.base.source import decode
from empryo.genome.extract.facts import CALLABLE_KINDS
from empryo.genome.gate.changed_lines import ChangedLines, parameter_names
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.cache import parse


class Edits:
    """Compares the changed files with what they were. Definitions go by their last names."""

    def __init__(self, lines: ChangedLines) -> None:
        self._lines = lines
        self._before, self._after = lines.before, lines.after

    def keeps(self, path: str, line: int) -> bool:
        return self._lines.old_line(path, line) is not None

    def unbinds(self, name: str) -> bool:
        """Return whether the change deletes a module of this name, or a line that could bind it."""
        word = re.escape(name)
        binding = re.compile(
            rf"(?m)\b(def|class|as) {word}\b|\bimport\b.*(\b{word}\b|\*)|^\s*{word},?\s*$"
            rf"|\b{word}\s*(:|(,.*)?=[^=])"
        )
        for path, change in self._lines.changes.files.items():
            if change.after is None and re.search(rf"(^|/){word}[./]", path):
                return True
            old, new = (decode(data or b"") for data in (change.before, change.after))
            if path.endswith(".py") and len(binding.findall(old)) > len(binding.findall(new)):
                return True
        return False

    def redeclares(self, member: str) -> bool:
        """Return whether the change adds, removes or rewrites a declaration of this name."""

        def declared(genome: Genome, path: str) -> list[str]:
            symbols = genome.symbols(path) if genome.facts(path) else ()
            own = (symbol for symbol in symbols if symbol.name == member)
            return [f"{symbol.kind} {genome.signature(symbol)}" for symbol in own]

        return any(
            declared(self._before, self._lines.origin(path)) != declared(self._after, path)
            for path in self._lines.changes.files
        )

    def had_only_getattr(self, member: str) -> bool:
        """Return whether a changed module had a `__getattr__`, and none had this name."""
        files = self._lines.changes.files
        old = [decode(files[path].before or b"") for path in files if path.endswith(".py")]
        provides = re.compile(rf"""(def|class|import|as|^\s*|["']) ?{re.escape(member)}\b""", re.M)
        return any("\ndef __getattr__(" in text for text in old) and not any(
            map(provides.search, old)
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
    def annotated_alike(self) -> set[str]:
        """The variables and attributes of changed files that keep the annotation that they had."""
        return {
            key[2] for (old, _), (new, _) in self._versions for key, _ in old.items() & new.items()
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
            path in self._before.code_entries
            and path in self._after.code_entries
            and self._before.imports(path).keys() == self._after.imports(path).keys()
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
