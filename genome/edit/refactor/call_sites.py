"""Find every declaration and every call of a function, with those of its overrides."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.signatures import Signature, signature_at
from empryo.genome.base.errors import BadInput, EmpryoError
from empryo.genome.edit.changeset import Renamed
from empryo.genome.edit.refactor.arguments import Call, read_arguments
from empryo.genome.edit.rename.mentions import find_mentions
from empryo.genome.edit.rename.places import Location
from empryo.genome.edit.rename.related_symbols import RelatedSymbols, is_member
from empryo.genome.edit.server_queries import typed_uses
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import TYPE_KINDS, Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, template_of
from empryo.genome.languages.profile import words
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import CLASSES, ancestors, enclosing, has_token, walk
from empryo.genome.syntax.tree import ParsedFile

_INITIALIZERS = ("explicit_constructor_invocation", "constructor_initializer")
_SUFFIX = re.compile(r"(\.d)?\.\w+$")
_QUALIFIERS = ("object", "operand", "value", "path", "expression")
_CALLEE_PARTS = words(
    """attribute member_expression non_null_expression selector_expression field_expression
    scoped_identifier member_access_expression member_binding_expression qualified_name
    scoped_type_identifier"""
)
_GENERICS = ("generic_function", "generic_type", "generic_name", "subscript", "index_expression")
_ONLY_NAMED = ("type_query", "export_statement", "export_specifier", "import_specifier")
_INSPECTS = re.compile(rb"(isinstance|issubclass|super|cast|[rR]aises|toThrow\w*|InstanceOf)$")
_TESTS = words("comparison_operator binary_expression except_clause as_pattern dotted_name")


class CallSites:
    """Holds the declarations, calls and other uses of a function. Refuses any other symbol."""

    def __init__(self, genome: Genome, symbol: Symbol, typed: set[Location]) -> None:
        self._genome = genome
        self.symbol = symbol
        self.file = cache(lambda path: parse(genome.snapshot.source(path)))
        own = signature_at(self.file(symbol.path), symbol.name_starts[-1])
        if own is None or symbol.kind == "property":
            raise BadInput(
                "not_applicable", f"{symbol.target} takes no arguments. Name a function."
            )
        self.target = own
        self._typed = typed
        self.group = self._group()
        self.signatures: list[Signature] = []
        self._main: dict[Key, Signature] = {}
        self._rivals: list[Signature] = []
        """Overloads that are functions of their own, as in Java."""
        self._read_signatures()
        self.calls: list[Call] = []
        self.values: list[tuple[ParsedFile, Node]] = []
        """The places where it is passed as a value, without being called."""
        self.places: set[Location] = set()
        """All places where it is named."""
        self._read_uses()

    @property
    def may_override_foreign(self) -> bool:
        is_own = self.symbol.name.startswith(("_", "#")) or is_constructor(self.symbol)
        is_method = not is_own and is_member(self._genome, self.symbol)
        return is_method and RelatedSymbols(self._genome).has_foreign_base(self.group)

    def doubtful_lines(self) -> list[tuple[str, int]]:
        """Return the lines that use the name on a value of unknown type."""
        if is_constructor(self.symbol) or not is_member(self._genome, self.symbol):
            return []
        name, paths = self.symbol.name, frozenset(path for path, _ in self.group)
        mentions = find_mentions(self._genome, Renamed(name, name, True, False, paths))
        lines = ((mention.path, mention.line) for mention in mentions if mention.kind == "doubtful")
        known = {(path, self.file(path).source.line_of(start)) for path, start in self.places}
        return [line for line in lines if line not in known]

    def _group(self) -> set[Key]:
        genome, symbol = self._genome, self.symbol
        hits = (genome.symbol_at(*location) for location in self._typed)
        seeds = {hit.symbol[:2] for hit in hits if hit and hit.symbol.name == symbol.name}
        group = RelatedSymbols(genome).group({symbol[:2], *seeds})
        if not is_constructor(symbol):
            return group
        # Each class has a constructor of its own, whatever its base takes. Only a stub repeats it.
        module = _SUFFIX.sub("", symbol.path)
        return {k for k in group if (_SUFFIX.sub("", k[0]), k[1]) == (module, symbol.qualified)}

    def _read_signatures(self) -> None:
        wanted = [param.type for param in self.target.parameters]
        for key in sorted(self.group):
            file, symbols = self.file(key[0]), self._genome.named(*key)
            starts = [start for symbol in symbols for start in symbol.name_starts]
            signatures = [signature for start in starts if (signature := signature_at(file, start))]
            if file.table.overloading and signatures:
                alike = [sig for sig in signatures if len(sig.parameters) == len(wanted)]
                same = [sig for sig in alike if [param.type for param in sig.parameters] == wanted]
                self._rivals += (sig for sig in signatures if sig not in (same or alike))
                signatures = same or alike
            self.signatures += signatures
            if signatures:
                self._main[key] = self.target if key == self.symbol[:2] else signatures[-1]

    def _read_uses(self) -> None:
        genome = self._genome
        is_script = self.target.file.family.name == "typescript"
        places: dict[Location, tuple[Signature, str]] = {}
        if not is_constructor(self.symbol):
            places = dict.fromkeys(self._typed, (self.target, "value"))
        for key in sorted(self.group):
            in_templates = (use for use in genome.sites(*key) if is_script and template_of(use[0]))
            for path, (start, _, _, kind, _, manner) in (*genome.code_sites(*key), *in_templates):
                if manner != "likely":
                    places[path, start] = self._main.get(key, self.target), kind
        declared = {
            (k[0], at) for k in self.group for s in genome.named(*k) for at in s.name_starts
        }
        for (path, start), (signature, use) in sorted(places.items(), key=lambda pair: pair[0]):
            file = self.file(path)
            self.places.add((path, start))
            if (path, start) not in declared and use not in ("import", "override", "type"):
                self._read_use(file, file.node_at(start, start + 1), signature)
        self.values += self._class_as_value()
        for file, node in self._new_this():
            self._read_use(file, node, self.target)
        for file, node in self._initializers():
            brackets = next(child for child in node.children if child.type == "argument_list")
            self._add(Call(file, node, brackets, read_arguments(file, brackets), self.target), node)

    def _read_use(self, file: ParsedFile, name: Node, signature: Signature) -> None:
        callee, qualifier = callee_at(name)
        call, skipped = callee.parent or callee, 0
        member = call.child_by_field_name("property") if call.type == "member_expression" else None
        if member and file.bytes_of(member) == b"call":
            callee, call, skipped = call, call.parent or call, 1
        brackets = argument_list(call, callee)
        if brackets is None and call.type != "new_expression":
            if not is_only_named(file, callee):
                self.values.append((file, name))
            return
        if signature.receiver and file.text(name) == self.symbol.name:
            skipped += self._is_unbound(file, callee, qualifier, signature)
        arguments = read_arguments(file, brackets) if brackets else []
        self._add(Call(file, call, brackets, arguments, signature, skipped, qualifier), name)

    def _add(self, call: Call, name: Node) -> None:
        file = call.file
        if self._rivals and not call.fits(call.signature):
            return
        if any(map(call.fits, self._rivals)):
            if not self._typed:
                raise file.refusal(
                    name,
                    f"without a language server, nothing tells which overload of "
                    f"{self.symbol.name} this calls. Run `empryo servers` to get one.",
                )
            if (file.source.path, name.start_byte) not in self._typed:
                return
        self.calls.append(call)

    def _is_unbound(
        self, file: ParsedFile, callee: Node, owner: Node | None, to: Signature
    ) -> bool:
        """Return whether the call passes the receiver as its first argument."""
        if file.family.name == "typescript" or b"@classmethod" in to.decorators:
            return False
        if self.symbol.name == "__new__" or callee.type in ("identifier", "scoped_identifier"):
            return True
        if owner is None:
            return False
        if file.bytes_of(owner) in (b"cls", b"type(self)", b"self.__class__"):
            return True
        hit = self._genome.symbol_at(file.source.path, owner.end_byte - 1)
        is_type = hit and hit.end == owner.end_byte and hit.symbol.kind in TYPE_KINDS
        return bool(is_type) and file.bytes_of(owner) != b"self"

    def _class_as_value(self) -> Iterator[tuple[ParsedFile, Node]]:
        """Yield the places that pass a constructor's class as a value, which may then be called."""
        symbol = self.symbol
        is_callable = is_constructor(symbol) and adapter_of(self.target.file).classes_are_values
        sites = self._genome.code_sites(symbol.path, symbol.parent) if is_callable else ()
        for path, (start, end, _, kind, _, manner) in sites:
            file = self.file(path)
            name = file.node_at(start, end)
            is_receiver = file.bytes_of(name) in (b"self", b"cls")
            is_named = (kind, manner) == ("value", "named") and not is_receiver
            if is_named and not is_inspected(file, callee_at(name)[0]):
                yield file, name

    def _new_this(self) -> Iterator[tuple[ParsedFile, Node]]:
        """Yield the `this` of each `new this(...)` in a constructor's class."""
        file, function = self.target.file, self.target.function
        if adapter_of(file).classes_are_values and is_constructor(self.symbol):
            home = enclosing(function, CLASSES)
            for node in walk(home) if home else ():
                made = node.child_by_field_name("constructor")
                if made and made.type == "this" and enclosing(node, CLASSES) == home:
                    yield file, made

    def _initializers(self) -> Iterator[tuple[ParsedFile, Node]]:
        """Yield the `this(...)` and `super(...)` calls of Java and C#, which name no symbol."""
        genome, symbol = self._genome, self.symbol
        if not (self.target.file.table.overloading and is_constructor(symbol)):
            return
        sites = genome.sites(symbol.path, symbol.parent)
        subclasses = {(path, site[4]) for path, site in sites if site[3] == "inherit"}
        for path, owner in sorted({(symbol.path, symbol.parent), *subclasses}):
            words = ("super", "base") if (path, owner) in subclasses else ("this",)
            for node in walk(self.file(path).root):
                if node.type in _INITIALIZERS and has_token(node, *words):
                    around = genome.enclosing(path, node.start_byte)
                    if around and around.parent == owner:
                        yield self.file(path), node


async def find_call_sites(transaction: Transaction, symbol: Symbol) -> CallSites:
    """Find the call sites of a function, or of a class's constructor."""
    genome = await asyncio.to_thread(lambda: transaction.genome)
    if symbol.kind in TYPE_KINDS:
        symbol = _constructor_of(genome, symbol)
    typed: set[Location] = set()
    # If no checker responds, only the genome's references are used, and the gate checks them.
    with suppress(EmpryoError):
        if is_member(genome, symbol):
            typed = await typed_uses(genome, symbol, transaction.checkers, transaction.timeout)
    return await asyncio.to_thread(CallSites, genome, symbol, typed)


def is_constructor(symbol: Symbol) -> bool:
    return symbol.kind == "constructor" or symbol.name in family_of(symbol.path).constructors


def _constructor_of(genome: Genome, owner: Symbol) -> Symbol:
    members = (symbol for symbol in genome.symbols(owner.path) if symbol.parent == owner.qualified)
    constructors = [
        symbol for symbol in members if is_constructor(symbol) and symbol.name != "__post_init__"
    ]
    if len(constructors) != 1:
        raise BadInput(
            "not_applicable",
            f"{owner.target} has {len(constructors)} constructors. Name a function.",
        )
    return constructors[0]


def callee_at(name: Node) -> tuple[Node, Node | None]:
    """Return the whole expression that ends in a name, and the qualifier before that name."""
    node, qualifier = name, None
    while parent := node.parent:
        if parent.type in _CALLEE_PARTS and parent.named_children[-1] == node:
            fields = map(parent.child_by_field_name, _QUALIFIERS)
            qualifier = qualifier or next(filter(None, fields), None)
        elif parent.type not in _GENERICS or parent.named_child(0) != node:
            break
        node = parent
    return node, qualifier


def argument_list(call: Node, callee: Node) -> Node | None:
    if call.type == "token_tree":
        after = callee.next_sibling
        return after if after and after.children and after.children[0].type == "(" else None
    node = call.child_by_field_name("arguments")
    is_qualifier = call.child_by_field_name("object") == callee
    return None if is_qualifier or not node or node.type == "template_string" else node


def is_only_named(file: ParsedFile, node: Node) -> bool:
    """Return whether a function is only exported or inspected here, and not passed on."""
    parent = node.parent or node
    if parent.type in ("attribute", "member_expression"):
        return file.bytes_of(parent.named_children[-1]) not in (b"apply", b"bind", b"__call__")
    holder = next((n for n in ancestors(node) if n.type not in ("object", "pair")), node)
    is_export = file.bytes_of(holder).startswith((b"module.exports", b"exports."))
    return parent.type in _ONLY_NAMED or (is_export and holder.type == "assignment_expression")


def is_inspected(file: ParsedFile, node: Node) -> bool:
    """Return whether a class is only compared with, caught or inspected here."""
    holder = next(part for part in ancestors(node) if part.type not in ("tuple", "binary_operator"))
    if holder.type in ("argument_list", "arguments"):
        return bool(_INSPECTS.search(file.bytes_of((holder.parent or holder).children[0])))
    return holder.type in _TESTS or is_only_named(file, node)
