"""Find and rewrite references to a module, such as `module.name` and a mock's string.

What is special to Python is here too: packages and dotted names.
"""

import posixpath
import re
import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.analysis.variables import word_pattern
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode
from empryo.genome.edit.identifiers import name_clash
from empryo.genome.edit.imports.edit import add_import, has_import_model, redirect, rewrapped
from empryo.genome.edit.imports.exports import add_to_all, unexport
from empryo.genome.edit.imports.javascript import JavaScriptImports
from empryo.genome.edit.imports.missing import free_name
from empryo.genome.edit.imports.model import Entry, ImportFile, Item
from empryo.genome.edit.imports.python import PythonImports, from_package
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.specifiers import module_name, rebased, specifier_for
from empryo.genome.edit.imports.unused import is_reexported
from empryo.genome.edit.move.import_cycles import LoadSimulation
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import BY_NAME, Term, Use
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.resolve.modules.base import ancestors as folders_around
from empryo.genome.resolve.modules.python import stem_of
from empryo.genome.syntax.nodes import MEMBERS, TextEdit, ancestors

_DOTTED_BEFORE = re.compile(rb"[\w.\x80-\xff]+\.$")
_CALLS = ("call", "call_expression", "new_expression")
_QUOTED = re.compile(rb"""(?<=["'`])[^"'`\r\n]+(?=["'`])""")
_TEMPLATE = re.compile(rb"\b(import|require)\(\s*`(\.[^`$]*/)[^`$/]*\$\{")
_LOADS = re.compile(
    r"import|require(\.resolve)?|import\.meta\.(resolve|glob)"
    r"|(vi|jest)\.(\w*[mM]ock|importActual|requireActual|unstable_mockModule|createMockFromModule)"
    r"|mock\.module"
)


class Access(NamedTuple):
    """Locates a use of the form `module.name`."""

    start: int
    """The start of the expression for the module."""
    name_span: tuple[int, int]
    name: str
    head: str
    """The name with which it begins."""


class Specifier(NamedTuple):
    """Locates a module's name anywhere in a JavaScript or TypeScript file."""

    start: int
    end: int
    text: str
    callee: str = ""
    is_folder: bool = False


class DynamicImport(NamedTuple):
    """Describes a load of a module that binds no name of the file."""

    specifier: Specifier
    named: set[str]
    """The exports that its statement names."""
    statement: range


def access_at(file: ImportFile, start: int, end: int) -> Access | None:
    """Return the access that ends in a name, unless that is bare or part of an import."""
    if any(start in range(*statement.node.byte_range) for statement in file.statements):
        return None
    data, parent = file.source.data, file.variables.node((start, end, "value")).parent
    if parent and parent.type in MEMBERS and parent.children[-1].start_byte == start:
        first = parent.start_byte
    elif dotted := _DOTTED_BEFORE.search(data, max(start - 200, 0), start):
        first = dotted.start()
    else:
        return None
    head = re.match(r"[\w$]*", decode(data[first:start]))
    return Access(first, (start, end), decode(data[start:end]), head[0] if head else "")


def accesses(
    resolver: ImportResolver, file: ImportFile, module: str, names: Container[str] | None
) -> Iterator[Access]:
    """Yield a file's accesses to `names` in a module, or to any name."""
    for term, uses in file.variables.terms.items():
        is_named = term[0] == "member" and (names is None or term[2] in names)
        if is_named and resolver.is_module(file.path, term[1], module):
            in_code = (use for use in uses if _is_code(term, use))
            yield from filter(None, (access_at(file, start, end) for start, end, _ in in_code))


def is_spelled_path(term: Term) -> bool:
    """Return whether a term starts at a module that a string names, and not at an import."""
    return term[0] == "path" or (term[0] == "member" and is_spelled_path(term[1]))


def _is_code(term: Term, use: Use) -> bool:
    """Return whether a use goes through the file's imports, as a doctest's does too."""
    return use[2] not in BY_NAME or (use[2] == "doc" and not is_spelled_path(term))


def dynamic_imports(file: ImportFile, module: ImportFile) -> Iterator[DynamicImport]:
    """Yield each `import("./module")` inside an expression."""
    known = {statement.specifier.start_byte for statement in file.statements if statement.specifier}
    for specifier in specifiers(file):
        node = file.variables.node((specifier.start, specifier.end, "value"))
        is_load = specifier.callee in ("import", "require") or node.type == "comment"
        if is_load and specifier.start not in known and file.locate(specifier.text) == module.path:
            holders = (n for n in ancestors(node) if n.type.endswith(("statement", "declaration")))
            holder = node if node.type == "comment" else next(holders, node)
            before = file.source.data[holder.start_byte : specifier.start]
            near = b"".join(re.findall(rb"\{[^{}]*\}", before))
            near += file.source.data[specifier.end : holder.end_byte]
            named = {name for name in module.facts.exports if re.search(word_pattern(name), near)}
            yield DynamicImport(specifier, named or {"default"}, range(*holder.byte_range))


def renamed_use(file: ImportFile, use: Use, name: str) -> TextEdit:
    if file.variables.is_local(name, use[0]):
        raise name_clash(name, f"by a local at {file.syntax.where(use[0])}")
    text = file.encoded(name)
    is_key_too = file.variables.node(use).type == "shorthand_property_identifier"
    return (use[1], use[1], b": " + text) if is_key_too else (use[0], use[1], text)


def import_of(file: ImportFile, access: Access) -> Entry | None:
    """Return the import that binds the first name of an access."""
    named = [
        entry for entry in file.entries if access.head and file.bound(entry.item) == access.head
    ]
    is_local = file.variables.is_local(access.head, access.start)
    inner = [e for e in named if not e.statement.is_top and e.node.start_byte < access.start]
    entries = inner if is_local else [entry for entry in named if entry.statement.is_top] or inner
    return entries[-1] if entries else None


def qualifier(
    resolver: ImportResolver, file: ImportFile, module: str, like: Entry, places: Sequence[int]
) -> tuple[str, Item | None]:
    """Return how to name `module` at these offsets in the style of `like`, and any new import."""

    def is_hidden(name: str) -> bool:
        return any(file.variables.is_local(name, at) for at in places)

    for entry in file.entries:
        is_usable = entry.statement.is_top and entry.item.typed <= like.item.typed
        name = file.bound(entry.item) if entry.item.local_name else ""
        is_module = name and resolver.of_item(file, entry.item) == (module, "")
        if is_usable and is_module and not is_hidden(name):
            return name, None
    item = Item(specifier_for(file, module, like.item.module), typed=like.item.typed)
    if not isinstance(file, PythonImports):
        name = _script_name(module)
        item = item._replace(alias=name)
    else:
        if not item.module.strip("."):
            item = item._replace(module=module_name(resolver.genome, module))
        item = from_package(item) if like.item.local_name or item.module.startswith(".") else item
        name = file.bound(item)
    is_same_head = (
        not item.local_name and name == file.bound(like.item) and not like.item.local_name
    )
    is_known = resolver.of_name(file, name) == resolver.of_item(file, item)
    is_taken = not is_known and (name in file.facts.names or name in file.variables.names)
    if not is_same_head and (is_taken or is_hidden(name) or name in file.syntax.family.reserved):
        item = item._replace(alias=free_name(name, name, file))
    return item.local_name or item.module, item


def _script_name(module: str) -> str:
    folder, name = posixpath.split(module.partition(".d.")[0])
    stem = name.partition(".")[0]
    words = re.findall(r"[^\W_]+", posixpath.basename(folder) or stem if stem == "index" else stem)
    name = "".join([*words[:1], *(word.title() for word in words[1:])])
    return name if name[:1].isalpha() else f"_{name}"


def callee_of(file: ImportFile, content: Node) -> str:
    """Return the function that is called with this string as its first argument, or ""."""
    string, arguments, call = [*ancestors(content), None, None][:3]
    if not (arguments and call and call.type in _CALLS and arguments.named_children[0] == string):
        return ""
    callee = call.child_by_field_name("function") or call.child_by_field_name("constructor")
    return file.syntax.text(callee) if callee else ""


def specifiers(file: ImportFile) -> list[Specifier]:
    """Return the specifiers in imports, exports, loads, mocks, `declare module` and comments."""
    result: list[Specifier] = []
    if not isinstance(file, JavaScriptImports):
        return result
    for match in _QUOTED.finditer(file.syntax.masked):
        start, end = match.span()
        node = file.syntax.node_at(start, end)
        text = decode(match[0])
        if node.type == "comment":
            before = file.source.data[max(start - 200, node.start_byte) : start - 1]
            if re.search(rb"(\bimport\(|@import\b[^@]*\bfrom\s*|<reference\s+path=)$", before):
                result.append(Specifier(start, end, text))
        elif node.type == "string_fragment" and node.byte_range == (start, end):
            holder, callee = node.parent.parent if node.parent else None, callee_of(file, node)
            is_url = callee == "URL" and holder and b"import.meta.url" in (holder.text or b"")
            is_source = holder and node.parent == holder.child_by_field_name("source")
            is_module = holder and holder.type == "module"
            if is_source or is_url or is_module or _LOADS.fullmatch(callee):
                result.append(Specifier(start, end, text, callee))
            elif file.syntax.markup.framework == "angular" and _is_resource(file, node):
                result.append(Specifier(start, end, text if text[0] == "." else f"./{text}"))
    # Of a path that is put together, the folder is known.
    templates = _TEMPLATE.finditer(file.syntax.masked)
    result += (Specifier(*match.span(2), decode(match[2]), is_folder=True) for match in templates)
    return result


def scripts_matching(genome: Genome, pattern: re.Pattern[bytes]) -> list[str]:
    """Return the JavaScript and TypeScript files in which a pattern is found."""
    scripts = (path for path in genome.files if family_of(path).name == "typescript")
    found = (path for path in scripts if pattern.search(genome.snapshot.read_if_small(path)))
    return sorted(filter(has_import_model, found))


def _is_resource(file: ImportFile, content: Node) -> bool:
    """Return whether a string is the path of an Angular component's template or style."""
    holder = next(node for node in ancestors(content) if node.type not in ("string", "array"))
    key = file.syntax.text(holder.children[0]) if holder.type == "pair" else ""
    return key in ("templateUrl", "styleUrl", "styleUrls") and file.syntax.text(content)[0] != "/"


def _last_name(module: str) -> str:
    return posixpath.basename(stem_of(module))


@dataclass(frozen=True)
class Relocation:
    """Updates one Python file after modules have moved."""

    earlier: ImportResolver
    later: ImportResolver
    loading: LoadSimulation
    """How the modules loaded before."""
    moves: Mapping[str, str]
    old: ImportFile
    new: ImportFile
    """The same text as `old`, at its new path and in the project as it is now."""

    def file(self) -> ImportFile:
        old, new = self.old, self.new
        items = [self._item(entry) for entry in old.entries]
        edits, wanted = self._accesses(items)
        heads = self._renamed_heads(items)
        edits += [head for head in heads if not any(a <= head[0] < b for a, b, _ in edits)]
        parting = []
        for statement in old.statements:
            pairs = [
                (e, i) for e, i in zip(old.entries, items, strict=True) if e.statement is statement
            ]
            is_plain = statement.specifier is None
            modules = {"" if is_plain else item.module for _, item in pairs}
            if len(modules) > 1 or any(is_plain == bool(item.name) for _, item in pairs):
                parting += [(entry.item, item) for entry, item in pairs if entry.item != item]
                continue
            if statement.specifier and statement.first.module not in modules:
                edits.append((*statement.specifier.byte_range, new.encoded(modules.pop())))
            for entry, item in pairs:
                if (text := new.listed(item, statement)) != old.listed(entry.item, statement):
                    edits.append((*entry.node.byte_range, new.encoded(text)))
        file = rewrapped(old, new.edited(edits))
        for was, item in parting:
            if present := next((entry for entry in file.entries if entry.item == was), None):
                file = redirect(file, present, item)
        for item in wanted:
            file = add_import(file, item)
        return self._tidied(file)

    def _tidied(self, file: ImportFile) -> ImportFile:
        old = self.old
        for entry in old.entries:
            head = old.bound(entry.item)
            # `import a.b` also gave the file `a`.
            is_lost = file.variables.code_uses(head) and head not in file.facts.names
            if is_lost and not entry.item.local_name:
                file = add_import(file, Item(head, typed=entry.item.typed))
        for name in old.facts.public or ():
            child = old.genome.modules(old.path).child(old.path, name)
            if child in self.moves and name not in old.facts.names:
                now = _last_name(self.moves[child])
                is_child = self._child(file.path, now) == self.moves[child]
                if now != name or not is_child:
                    file = unexport(add_to_all(file, now) if is_child else file, name)
        return file

    def _now(self, module: str) -> str:
        return self.moves.get(module, module)

    def _child(self, package: str, name: str) -> str:
        return package and self.later.genome.modules(self.new.path).child(package, name)

    def _item(self, entry: Entry) -> Item:
        old, new, item = self.old, self.new, entry.item
        module = old.locate(item.module)
        if not module:
            is_relative = item.module.startswith(".")
            module = rebased(item.module, old.path, new.path) if is_relative else item.module
            return item._replace(module=module)
        child = item.name and old.genome.modules(old.path).child(module, item.name)
        if child and self.earlier.of_item(old, item) == (child, ""):
            if self._child(new.locate(item.module), item.name) == self._now(child):
                return item
            whole = self._named_specifier(self._now(child), item.module)
            return self._bound_as(entry, from_package(item._replace(module=whole, name="")))
        if new.locate(item.module) == self._now(module):
            return item
        if item.name:
            return item._replace(module=specifier_for(new, self._now(module), item.module))
        moved = item._replace(module=self._named_specifier(self._now(module), item.module))
        if item.alias or "." in item.module:
            return moved
        # Until a module has loaded, its package has no attribute for it.
        is_early = "." in moved.module and self.loading.always_loads(module, old.path)
        return self._bound_as(entry, from_package(moved) if is_early else moved)

    def _named_specifier(self, module: str, like: str) -> str:
        """Return a specifier that ends in the module's name, which `.` and `..` do not."""
        specifier = specifier_for(self.new, module, like)
        return specifier if specifier.strip(".") else module_name(self.later.genome, module)

    def _bound_as(self, entry: Entry, item: Item) -> Item:
        """Return `item`, with the old name as its alias if the new is taken or the old needed."""
        old = self.old
        was, now = old.bound(entry.item), old.bound(item._replace(alias=""))
        if was == now and (item.name or "." not in item.module):
            return item._replace(alias=now if entry.item.alias == entry.item.name != "" else "")
        others = [entry for entry in old.binding(now) if entry.item.local_name or item.name]
        is_taken = (
            bool(others)
            or now in old.facts.by_name
            or (now in old.variables.names and not old.binding(now))
            or any(old.variables.is_local(now, use[0]) for use in self._uses(entry))
        )
        if entry.item.alias or is_taken or is_reexported(self.earlier, old, entry):
            return item._replace(alias=was)
        return item

    def _uses(self, entry: Entry) -> list[Use]:
        """Return the uses of the name that an import binds."""
        old, item = self.old, entry.item
        head = old.bound(item)
        inner = ("member", ("module", item.module), item.name) if item.name else ("module", head)
        local = [use for use in old.variables.terms.get(inner, ()) if use[2] != "import"]
        local = [use for use in local if not access_at(old, use[0], use[1])]
        return old.variables.code_uses(head) if head in old.facts.names and not local else local

    def _renamed_heads(self, items: list[Item]) -> set[TextEdit]:
        old, edits = self.old, set[TextEdit]()
        for entry, item in zip(old.entries, items, strict=True):
            head = old.bound(entry.item)
            if item == entry.item or not head:
                continue
            now = item.local_name or item.module
            if not entry.item.local_name and "." in entry.item.module:
                top = old.locate(head)
                now = self._named_specifier(self._now(top), head) if top in self.moves else head
            if now != head:
                edits.update(renamed_use(old, use, now) for use in self._uses(entry))
        return edits

    def _accesses(self, items: list[Item]) -> tuple[list[TextEdit], list[Item]]:
        """Return the edits and imports for places that reach a moved module through its package."""
        old, new, evaluate = self.old, self.new, self.earlier.evaluator.evaluate
        edits: list[TextEdit] = []
        wanted: list[Item] = []
        names = {_last_name(move) for move in self.moves}
        for term, uses in old.variables.terms.items():
            if term[0] != "member" or term[2] not in names:
                continue
            package = next((v[1] for v in evaluate(old.path, term[1]) if v[0] == "module"), "")
            child = package and old.genome.modules(old.path).child(package, term[2])
            if child not in self.moves or not self.earlier.is_module(old.path, term, child):
                continue
            now = self.moves[child]
            for start, end, _ in (use for use in uses if _is_code(term, use)):
                access = access_at(old, start, end)
                entry = access and import_of(old, access)
                if not (access and entry):
                    continue
                if self._child(self._now(package), _last_name(now)) == now:
                    edits.append((start, end, new.encoded(_last_name(now))))
                    continue
                written, item = qualifier(self.later, new, now, entry, [start])
                edits.append((access.start, end, new.encoded(written)))
                wanted += [item] if item and item not in items else []
        return edits, wanted


def add_packages(transaction: Transaction, path: str) -> None:
    """Make each new folder on the way to `path` a package, if the folder around it is one."""
    paths, is_inside = transaction.snapshot.paths, False
    for folder in reversed(list(folders_around(path))):
        marker = f"{folder}__init__.py"
        if is_inside and marker != path and not any(path.startswith(folder) for path in paths):
            transaction.create(marker, b"")
        is_inside = bool(folder) and marker in transaction.snapshot.paths


def require_no_shadow(before: Genome, after: Genome, path: str) -> None:
    """Refuse a new module that would hide one of the standard library."""
    name = posixpath.basename(path.removesuffix("/__init__.py")).removesuffix(".py")
    for user in before.files if name in sys.stdlib_module_names else ():
        if before.imports(user).get(name) == "" and after.facts(user) and after.imports(user)[name]:
            raise BadInput(
                "name_taken",
                f"{path} would hide the standard library's {name} from {user}. "
                "Choose another name.",
            )
