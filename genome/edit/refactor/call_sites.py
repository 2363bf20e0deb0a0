"""Find every declaration and every call of a function, with those of its overrides."""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.signatures import Signature, signature_at
from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.errors import BadInput, EmpryoError
from empryo.genome.base.source import Source, encode
from empryo.genome.edit.refactor.arguments import Call, read_arguments
from empryo.genome.edit.refactor.embedded_calls import EmbeddedCall, embedded_call, is_embedded_call
from empryo.genome.edit.refactor.indirect_calls import (
    Patch,
    asserted_call,
    forwarded_call,
    is_fake,
    member_chain,
    sees_arguments,
)
from empryo.genome.edit.refactor.lambdas import lambdas_for
from empryo.genome.edit.rename.places import Location, Place, Usage
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.edit.rename.uses import find_uses
from empryo.genome.edit.server_queries import typed_uses
from empryo.genome.edit.transaction import Transaction
from empryo.genome.edit.undecided import Decisions
from empryo.genome.extract.facts import BY_NAME, TYPE_KINDS, Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, language_of, template_of
from empryo.genome.languages.profile import words
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import CLASSES, ancestors, enclosing, has_token, parts, walk, within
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
_INSPECTS = re.compile(
    rb"(isinstance|issubclass|super|[rR]aises|toThrow\w*|InstanceOf|\b(callable|expect|mocked|repr|id))$"
)
_IMPORTS = re.compile(rb"\bimport [\w, (]*\Z")
_AROUND_A_TYPE = ("parenthesized_expression", "unary_expression")
_CODE = ("identifier", "identifier_pattern", "this", "super", "self", "name")
_TESTS = words("comparison_operator binary_expression except_clause as_pattern dotted_name")


@dataclass
class Uses:
    """Holds what some places do with a function."""

    calls: list[Call] = field(default_factory=list)
    indirect: list[Call] = field(default_factory=list)
    """The argument lists that are passed on to it, or that a test compares its calls with."""
    embedded: list[EmbeddedCall] = field(default_factory=list)
    values: list[tuple[ParsedFile, Node]] = field(default_factory=list)
    """The places where it is passed as a value, without being called."""
    doubles: list[Place] = field(default_factory=list)
    """The places where a test replaces it with a fake, or reads the arguments of its mock."""
    replacements: list[Place] = field(default_factory=list)
    """The places that put anything else in its place."""
    lookups: list[Place] = field(default_factory=list)
    """The places that get it by its name, to call it in a way that cannot be read."""
    names: list[tuple[ParsedFile, Node]] = field(default_factory=list)
    """Its name at each use in code."""
    by_name: list[Place] = field(default_factory=list)
    """Its name in each string or document."""
    signatures: list[Signature] = field(default_factory=list)

    @property
    def all_calls(self) -> list[Call]:
        return [*self.calls, *self.indirect]

    def add(self, more: "Uses") -> None:
        for each in fields(Uses):
            getattr(self, each.name).extend(getattr(more, each.name))


class CallSites(Uses):
    """Holds the declarations, calls and other uses of a function. Refuses any other symbol."""

    def __init__(
        self, genome: Genome, symbol: Symbol, usage: Usage | None, typed: Collection[Location] = ()
    ) -> None:
        """A constructor has no `usage`. `typed` are a server's references to just this overload."""
        super().__init__()
        self._genome = genome
        self.symbol = symbol
        self.file = cache(lambda path: parse(genome.snapshot.source(path)))
        self.target = function_signature(genome, symbol)
        self._typed = typed
        usage = usage or _constructor_usage(genome, symbol)
        self.group, self.outside = usage.group, usage.outside
        self._main: dict[Key, Signature] = {}
        self._rivals: list[Signature] = []
        """Overloads that are functions of their own, as in Java."""
        self._sure = {place.location for place in usage.sure}
        self._read_signatures()
        self._read_uses(usage.sure)
        read = ((place, self._read_possible(place)) for place in usage.possible)
        self.possible = [(place, uses) for place, uses in read if uses != Uses()]
        """The places that may be uses, each with what it would then be."""
        for place, own in lambdas_for(genome, symbol, self.target):
            uses = Uses(signatures=[own]) if own else Uses(doubles=[place])
            if place.reason:
                self.possible.append((place, uses))
            else:
                self.add(uses)

    def include_undecided(self, decisions: Decisions) -> None:
        """Ask about each call that may be one of the function, and add those that are."""
        for place, uses in self.possible:
            if uses.calls and decisions.includes(place.path, place.line, place.reason):
                self.add(uses)

    def passes_on(self, call: Call) -> bool:
        """Return whether an override that takes anything hands it all on with this call."""
        passing = (own for own in self.signatures if own.forwards and not self.target.forwards)
        return all(arg.spread for arg in call.arguments[call.skipped :]) and any(
            own.file is call.file and within(call.node, own.function.byte_range) for own in passing
        )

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

    def _read_uses(self, sure: Sequence[Place]) -> None:
        genome = self._genome
        meant = {
            (path, site[0]): self._main.get(key, self.target)
            for key in sorted(self.group)
            for path, site in genome.sites(*key)
        }
        declared = {
            (k[0], at) for k in self.group for s in genome.named(*k) for at in s.name_starts
        }
        for place in sure:
            if place.location in declared or place.kind in ("import", "override", "type"):
                continue
            if place.location in meant or not self.target.file.table.parameter_markers:
                self._read_place(self, place, meant.get(place.location, self.target))
            else:
                # It was settled by its name, which its arguments may still contradict.
                self.add(self._read_possible(place))
        for file, name in self._class_as_value():
            callee = callee_at(name)[0]
            if forwarded := forwarded_call(file, callee, self.target, 0):
                self.indirect.append(forwarded)
            elif not is_inspected(file, callee):
                self.values.append((file, name))
        for file, node in self._new_this():
            self._read_use(self, file, node, self.target)
        for file, node in self._initializers():
            brackets = next(child for child in node.children if child.type == "argument_list")
            call = Call(file, node, brackets, read_arguments(file, brackets), self.target)
            self.calls += [call] * self._is_own_overload(call, node)

    def _read_possible(self, place: Place) -> Uses:
        """Return what a place would be if it were a use, or nothing if it cannot be one."""
        uses, hit = Uses(), self._genome.symbol_at(*place.location)
        if hit and place.start in hit.symbol.name_starts:
            return Uses(
                signatures=[*filter(None, [signature_at(self.file(place.path), place.start)])]
            )
        self._read_place(uses, place, self.target)
        calls = (*uses.all_calls, *(embedded.call for embedded in uses.embedded))
        return uses if all(call.is_possible for call in calls) else Uses()

    def _read_place(self, uses: Uses, place: Place, signature: Signature) -> None:
        is_template = signature.file.family.name == "typescript" and template_of(place.path)
        file = self.file(place.path) if is_template or language_of(place.path) else None
        name = file and file.node_at(place.start, place.start + 1)
        is_code = is_template or place.kind not in BY_NAME
        if file and name and is_code and name.type.endswith(_CODE):
            uses.names.append((file, name))
            return self._read_use(uses, file, name, signature)
        uses.by_name.append(place)
        source = self._genome.snapshot.source(place.path)
        if place.manner == "indirect" and name and name.type == "identifier":
            return None  # A test's `client.post(...)` reaches a route, and is no call of it.
        if is_embedded_call(source, place):
            skipped = int(self._names_its_class(source, place))
            call = embedded_call(source, place.end, signature, skipped)
            uses.embedded += [call] if call else []
            uses.lookups += [] if call else [place]
        elif file and name and (patch := Patch.around(file, name)):
            uses.replacements.append(place)
            uses.doubles += [place] * patch.has_fake
            skipped = int(patch.passes_receiver and bool(signature.receiver))
            for mock in patch.mentions():
                self._read_mock(uses, file, mock, signature, skipped)
        elif place.kind != "doc" and not (file and name and _is_only_listed(file, name)):
            is_import = _IMPORTS.search(source.data, source.line_start(place.start), place.start)
            uses.lookups += [] if is_import else [place]
        return None

    def _names_its_class(self, source: Source, place: Place) -> bool:
        """Return whether an embedded call takes a method from its class, and so passes `self`."""
        is_method = self.target.receiver and b"@classmethod" not in self.target.decorators
        owner = encode(self.symbol.parent.rpartition(".")[2])
        return bool(is_method) and source.data.endswith(
            (owner + b".", owner + b"::"), 0, place.start
        )

    def _read_mock(
        self, uses: Uses, file: ParsedFile, mock: Node, signature: Signature, skipped: int = 0
    ) -> bool:
        """Add what a test does with the arguments of a mock, and return whether it does."""
        if call := asserted_call(file, mock, signature, skipped):
            uses.indirect += [call] * all(call.node != known.node for known in self.indirect)
        elif sees_arguments(file, mock):
            uses.doubles.append(Place.of(file.source, mock.start_byte, self.symbol.name))
        else:
            return False
        return True

    def _read_use(self, uses: Uses, file: ParsedFile, name: Node, signature: Signature) -> None:
        callee, qualifier = callee_at(name)
        call, skipped = callee.parent or callee, 0
        if _is_key(name):
            return self._read_key(uses, file, name, signature)
        if file.text(name) == self.symbol.name:
            skipped += self.is_unbound(file, name, signature)
        member = call.child_by_field_name("property") if call.type == "member_expression" else None
        if member and file.bytes_of(member) == b"call":
            callee, call, skipped = call, call.parent or call, 1
        brackets = argument_list(call, callee)
        if brackets or call.type == "new_expression":
            arguments = read_arguments(file, brackets) if brackets else []
            read = Call(file, call, brackets, arguments, signature, skipped, qualifier)
            uses.calls += [read] * self._is_own_overload(read, name)
        elif forwarded := forwarded_call(file, callee, signature, skipped):
            uses.indirect.append(forwarded)
        elif any(member_chain(callee)) and self._read_mock(uses, file, callee, signature):
            pass
        elif variables_of(file).is_written(name) and callee != name:
            uses.replacements.append(Place.of(file.source, name.start_byte, self.symbol.name))
            uses.doubles.append(uses.replacements[-1])
        elif aliased := _calls_of_alias(file, callee):
            calls = (
                Call(file, c, b, read_arguments(file, b), signature, skipped) for c, b in aliased
            )
            uses.indirect += calls
        elif not is_inspected(file, callee):
            uses.values.append((file, name))
        return None

    def _read_key(self, uses: Uses, file: ParsedFile, key: Node, signature: Signature) -> None:
        """Read an entry that takes the function from an object, or that stands in for it."""
        entry = key.parent or key
        if entry.type.endswith("pattern"):
            variables = variables_of(file)
            bound = variables.at(entry.child_by_field_name("value") or key)
            if bound is None or file.top_statement(key.start_byte).type == "export_statement":
                is_shared = bound is None or not bound.variable.is_local
                uses.values += [(file, key)] * is_shared
            for use in variables.of(bound.variable) if bound else ():
                if use != bound and (file.source.path, use.node.start_byte) not in self._sure:
                    self._read_use(uses, file, use.node, signature)
        elif own := signature_at(file, key.start_byte):
            uses.signatures.append(own)
        else:
            place = Place.of(file.source, key.start_byte, self.symbol.name)
            uses.replacements.append(place)
            uses.doubles += [place] * is_fake(file, entry.children[-1])

    def _is_own_overload(self, call: Call, name: Node) -> bool:
        file = call.file
        if self._rivals and not call.fits(call.signature):
            return False
        if not any(map(call.fits, self._rivals)):
            return True
        if not self._typed:
            raise file.refusal(
                name,
                f"without a language server, nothing tells which overload of "
                f"{self.symbol.name} this calls. Run `empryo servers` to get one.",
            )
        return (file.source.path, name.start_byte) in self._typed

    def is_unbound(self, file: ParsedFile, name: Node, to: Signature) -> bool:
        """Return whether a method that is named so takes its receiver as the first argument."""
        callee, owner = callee_at(name)
        if file.family.name == "go" and owner:
            # A method of a pointer is written `(*Pot).Fill`.
            owner = next(node for node in walk(owner) if node.type not in _AROUND_A_TYPE)
        elif not to.receiver or file.family.name == "typescript":
            return False
        if b"@classmethod" in to.decorators:
            return False
        if callee.parent and callee.parent.type == "token_tree":
            return bool(callee.prev_sibling and callee.prev_sibling.type == "::")
        if self.symbol.name == "__new__" or callee.type in ("identifier", "scoped_identifier"):
            return True
        if owner is None:
            return False
        if file.bytes_of(owner) in (b"cls", b"type(self)", b"self.__class__"):
            return True
        hit = self._genome.symbol_at(file.source.path, owner.end_byte - 1)
        is_type = hit and hit.end == owner.end_byte and hit.symbol.kind in TYPE_KINDS
        # A receiver, or a field that embeds a type, is linked to that type too.
        is_named = hit and file.text(owner).rpartition(".")[2] == hit.symbol.name
        if file.family.name == "go":
            return bool(is_type and is_named) and owner.type == "identifier"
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
            if is_named:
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
    signature = await asyncio.to_thread(function_signature, genome, symbol)
    usage = None if is_constructor(symbol) else await find_uses(transaction, symbol)
    typed: set[Location] = set()
    # If no server responds, a call that several overloads fit is refused.
    with suppress(EmpryoError):
        if signature.file.table.overloading:
            typed = await typed_uses(genome, symbol, transaction.checkers, transaction.timeout)
    return await asyncio.to_thread(CallSites, genome, symbol, usage, typed)


def function_signature(genome: Genome, symbol: Symbol) -> Signature:
    """Return a function's signature, and refuse any other symbol."""
    signature = signature_at(parse(genome.snapshot.source(symbol.path)), symbol.name_starts[-1])
    if signature is None or symbol.kind == "property":
        raise BadInput("not_applicable", f"{symbol.target} takes no arguments. Name a function.")
    return signature


def _constructor_usage(genome: Genome, symbol: Symbol) -> Usage:
    # Each class has a constructor of its own, whatever its base takes. Only a stub repeats it.
    module, related = _SUFFIX.sub("", symbol.path), RelatedSymbols(genome).group({symbol[:2]})
    group = {k for k in related if (_SUFFIX.sub("", k[0]), k[1]) == (module, symbol.qualified)}
    sites = [site for key in group for site in genome.sites(*key)]
    sites += (pair for pair in genome.sites(symbol.path, symbol.parent) if pair[1][3] in BY_NAME)
    places = {
        (path, site[0]): Place(path, *site[:4]) for path, site in sites if site[5] != "likely"
    }
    # A class's name in a string is mostly a type, or has the name of a member after it.
    sure = (
        place
        for place in places.values()
        if place.kind not in BY_NAME or _is_whole_path(genome.snapshot.source(place.path), place)
    )
    return Usage(group, sorted(sure), (), ())


def _is_whole_path(source: Source, place: Place) -> bool:
    is_dotted = source.data.endswith((b".", b":"), 0, place.start)
    following = source.data[place.end : place.end + 1]
    return following == b"(" or (is_dotted and following != b".")


def _is_only_listed(file: ParsedFile, name: Node) -> bool:
    """Return whether a string only exports a name, or tests for it."""
    call = enclosing(name, frozenset({"call"}))
    is_test = call and file.bytes_of(call.children[0]).endswith((b"hasattr", b"delattr"))
    is_type = b"@jsx" not in file.bytes_of(name) and any(
        node.type.endswith(("type", "type_arguments", "comment"))
        for node in (name, *ancestors(name))
    )
    return (
        bool(is_test)
        or is_type
        or b"__all__" in file.bytes_of(file.top_statement(name.start_byte))[:40]
    )


def _is_key(name: Node) -> bool:
    """Return whether a name is that of an entry in a pattern, an object or an anonymous class."""
    entry = name.parent or name
    if entry.type in ("method_definition", "method_declaration"):
        return entry.child_by_field_name("name") == name
    is_first = entry.type in ("pair", "pair_pattern") and entry.children[0] == name
    return (is_first and name.type != "identifier") or entry.type == "object_pattern"


def _calls_of_alias(file: ParsedFile, value: Node) -> list[tuple[Node, Node]]:
    """Return the calls and their brackets, if a local variable holds `value` and is only called."""
    holder, variables = value.parent or value, variables_of(file)
    is_value = holder.type in ("assignment", "variable_declarator") and len(parts(holder)) == 2
    alias = variables.at(holder.children[0]) if is_value and holder.children[-1] == value else None
    reads = [use for use in variables.of(alias.variable) if use != alias] if alias else []
    calls = [(call, argument_list(call, use.node)) for use in reads if (call := use.node.parent)]
    is_only_called = alias and alias.variable.is_local and all(brackets for _, brackets in calls)
    return [(call, brackets) for call, brackets in calls if brackets and is_only_called]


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
            owners = map(parent.child_by_field_name, _QUALIFIERS)
            qualifier = qualifier or next(filter(None, owners), None)
        elif _is_misplaced_await(parent):
            pass
        elif parent.type not in _GENERICS or parent.named_child(0) != node:
            break
        node = parent
    return node, qualifier


def _is_misplaced_await(node: Node) -> bool:
    """Return whether `node` is the `await f` that the grammar reads in `await f<T>()`."""
    following = node.next_sibling
    return node.type == "await_expression" and bool(
        following and following.type == "type_arguments"
    )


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
    """Return whether a class or a function is only compared with, caught or inspected here."""
    holder = next(part for part in ancestors(node) if part.type not in ("tuple", "binary_operator"))
    if has_token(holder, "||", "??", "&&"):
        return False
    if holder.type in ("argument_list", "arguments"):
        callee = file.bytes_of((holder.parent or holder).children[0])
        is_type = callee.endswith(b"cast") and parts(holder)[-1] != node
        return is_type or bool(_INSPECTS.search(callee))
    return holder.type in _TESTS or is_only_named(file, node)
