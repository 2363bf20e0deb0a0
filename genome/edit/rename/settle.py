"""Decide whether a suspect is a use, by what else it could mean and by where its value is from."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, partial

from tree_sitter import Node

from empryo.genome.analysis.signatures import BY_POSITION
from empryo.genome.analysis.variables import imported_names, variables_of
from empryo.genome.base.source import decode, encode
from empryo.genome.edit.rename.escapes import is_confined
from empryo.genome.edit.rename.libraries import Libraries, MemberKind
from empryo.genome.edit.rename.names_as_data import NamesAsData
from empryo.genome.edit.rename.places import Location, Place
from empryo.genome.edit.rename.receivers import (
    is_library_path,
    is_module_a_value,
    is_part_of_a_library_object,
)
from empryo.genome.edit.rename.related_symbols import RelatedSymbols, are_kindred, is_member
from empryo.genome.edit.rename.suspects import Suspect, is_lazy_module
from empryo.genome.edit.rename.value_flow import ValueFlow, arguments_of, is_keyword, signature_of
from empryo.genome.extract.facts import BY_NAME, TYPE_KINDS, Key, Symbol, Term
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, language_of
from empryo.genome.languages.profile import words
from empryo.genome.resolve.values import FOREIGN, NAMED, Value
from empryo.genome.syntax.nodes import FUNCTIONS, MEMBERS, enclosing, parts
from empryo.genome.syntax.tree import ParsedFile

Meaning = set[Key] | None
"""The project's symbols that a place means, which may be none, or `None` if that is unknown."""

_BY_STRING = re.compile(rb"\b(globals|locals|vars|dir)\(\)|getfixturevalue|__getattr__")
_COMPOUND = re.compile(r"_|[a-z][A-Z]")
_NEEDS_DATA = words(
    """subscript subscript_expression binary_operator unary_operator not_operator
    augmented_assignment augmented_assignment_expression for_statement for_in_clause"""
)
_OF_FUNCTIONS = re.compile(
    rb"__\w+__|bind|call\w*|apply|(assert|cache|mock)\w*|side_effect|return_value"
)
_NARROWS = rb"\b(?:isinstance|hasattr|getattr|type)\(\s*%b\b|\b%b instanceof\b"
_ATTRIBUTE_DATA = (
    rb"""["']--%b["'=]|\bdest=["']%b["']|add_argument\(\s*["']%b["']|namedtuple\([^)]*\b%b\b"""
    rb"|(?:Namespace|Bunch|annotate|Row)\([^)]*\b%b="
)
_TEMPLATE_DATA = rb"""["']%b["']\s*[:\]]|(?:dict|annotate|render\w*)\([^)]*\b%b="""
_CHECKED_STATICALLY = ("go", "rust", "java", "typescript")


class Settler:
    """Settles the suspects of one group of symbols."""

    def __init__(
        self,
        genome: Genome,
        tools: tuple[RelatedSymbols, ValueFlow, Libraries],
        symbol: Symbol,
        group: set[Key],
    ) -> None:
        self._genome, self._symbol, self._group = genome, symbol, group
        self._related, self._flow, self._libraries = tools
        self._evaluator, self._family = self._related.evaluator, family_of(symbol.path)
        self._is_member = is_member(genome, symbol)
        self._data = NamesAsData(genome, self._related, self._flow, symbol, group)
        self._rivals = self._related.members_named(symbol) - group

    def meaning(self, suspect: Suspect, definitions: Sequence[Location] = ()) -> Meaning:
        """Return what a suspect means. `definitions` are those that a server gives for it."""
        if (served := self._served(suspect, definitions)) is not None:
            return served
        if self._is_ruled_out_by_syntax(suspect):
            return set()
        if suspect.form in ("member", "foreign", "lookup"):
            return self._member(suspect) if self._is_member else self._of_a_module(suspect)
        if suspect.form in ("code", "embedded", "guess"):
            is_unique = suspect.form != "code" and self._is_member and self._is_unique(suspect)
            return self._group if is_unique else None
        if not self._data.may_name(suspect.form, *self._node(suspect)):
            return set()
        # A string reaches a top-level function only through its module, or as a fixture.
        needs_module = self._symbol.kind == "function" and self._family.name == "python"
        is_direct = _BY_STRING.search(self._genome.snapshot.read_if_small(suspect.place.path))
        return set() if needs_module and not (is_direct or self._is_module_a_value) else None

    def _is_ruled_out_by_syntax(self, suspect: Suspect) -> bool:
        """Return whether Go, Rust or Java cannot name the symbol in the way that it is written."""
        symbol, language = self._symbol, self._family.name
        if language not in ("go", "rust", "java") or suspect.form not in ("member", "code"):
            return False
        file, node = self._node(suspect)
        before, after = (
            file.source.data[: node.start_byte].rstrip(),
            file.source.data[node.end_byte :],
        )
        is_dotted = before.endswith(b".") and not before.endswith(b"..")
        if not self._is_member:
            is_embedded = self._family.embeds and symbol.kind in (*TYPE_KINDS, "type")
            return is_dotted and language != "java" and not is_embedded
        if not is_dotted:
            is_module = after.startswith(b"::") or before.endswith(b"mod")
            return (
                language == "rust"
                and symbol.name.islower()
                and is_module
                and not after.startswith(b"::<")
            )
        if language == "go":
            return False
        members = [member for key in self._group for member in self._genome.named(*key)]
        methods = [member for member in members if member.kind == "method"]
        if not after.lstrip().startswith((b"(", b"::<")):
            return len(methods) == len(members)
        takes_self = (re.search(r"\bself\b", self._genome.signature(each)) for each in methods)
        return not (any(takes_self) if language == "rust" else methods)

    def _node(self, suspect: Suspect) -> tuple[ParsedFile, Node]:
        file = self._flow.file(suspect.place.path)
        return file, file.node_at(suspect.place.start, suspect.place.end)

    def _served(self, suspect: Suspect, definitions: Sequence[Location]) -> Meaning:
        found = [location for location in definitions if location != suspect.place.location]
        hits = (self._genome.symbol_at(path, start) for path, start in found if path)
        keys = {hit.symbol[:2] for hit in hits if hit and hit.symbol.name == self._symbol.name}
        keys &= self._group | self._rivals
        if keys & self._group:
            return keys if all(path for path, _ in found) else None
        if suspect.form == "key":
            # The definition of `{ size }` is its variable, which says nothing of the key.
            found = [at for at in found if not at[0] or self._is_property(at)]
        return set() if found else None

    def _is_property(self, location: Location) -> bool:
        path, start = location
        return (
            bool(language_of(path))
            and self._flow.file(path).node_at(start, start + 1).type == "property_identifier"
        )

    def _member(self, suspect: Suspect) -> Meaning:
        place, receiver = suspect.place, suspect.receiver
        if receiver and not self._evaluator.classes.may_be(receiver, *self._home):
            return set()
        if suspect.form == "foreign" and is_library_path(self._genome, self._evaluator, suspect):
            return set()
        if suspect.form == "foreign" and receiver and self._is_another_class(place.path, receiver):
            return set()
        held = self._evaluator.evaluate(place.path, receiver) if receiver else ()
        is_module = held and all(value[0] == "module" for value in held)
        if is_module and place.kind in BY_NAME:
            return set()
        is_python_lookup = place.kind == "string" and place.path.endswith(".py")
        subject = _looked_up_in(self._node(suspect)[1]) if is_python_lookup else None
        is_code = subject or place.kind in ("call", "value", "decorator", "type", "inherit")
        if not (is_code and self._family.measured):
            if suspect.form == "foreign":
                return set()
            return self._group if self._is_unique(suspect) else self._by_class(suspect)
        file, name = self._node(suspect)
        if self._is_unique(suspect, _used_as(file, name), _keywords(name)):
            return self._group
        is_common = self._library(place.path, self._symbol.name)
        if is_common and is_part_of_a_library_object(self._genome, self._evaluator, suspect):
            return set()
        if suspect.form == "foreign" and not self._is_declared_as_base(suspect):
            return None if self.also_reached(place) & self._group else set()
        subject = _receiver_of(name)
        if subject is None:
            return self._by_class(suspect)
        traced = self._flow.trace(file, subject)
        if suspect.form == "foreign" or any(map(self._forwards, traced.values)):
            return self._by_elimination(file, name)
        is_foreign_field = traced.values == {FOREIGN} and subject.type in MEMBERS
        if is_foreign_field and (
            traced.is_complete or not self._may_be_any(file, name, self._group)
        ):
            return set()
        found = self._reached(traced.values)
        keys = {key for key in found if key}
        if traced.is_complete and found and not (None in found and keys & self._group):
            return keys
        if keys & self._group and keys - self._group:
            return keys
        # A value is seldom both ours and a library's, unless ours imitates a file or a collection.
        is_imitation = self._symbol.name in self._family.builtin_members or (
            self._family.library_methods.fullmatch(self._symbol.name)
        )
        # The part that is not traced may be of any class whose objects are passed on.
        unreached = (self._group | self._rivals) - self._related.group(keys)
        unreached &= self._rivals if keys & self._group else self._group
        if keys and not (None in found or is_imitation or self._may_be_any(file, name, unreached)):
            return keys
        if not keys & self._group and self._is_confined:
            return set()
        return self._by_elimination(file, name)

    @cached_property
    def _is_module_a_value(self) -> bool:
        return is_module_a_value(self._genome, self._evaluator, self._symbol, self._group)

    @cached_property
    def _is_confined(self) -> bool:
        return is_confined(self._genome, self._related, self._group)

    def also_reached(self, place: Place) -> set[Key | None]:
        """Return what a resolved use may mean besides. `None` is a library's member.

        The genome takes `x or Oven()` for an oven, whatever the callers give for `x`.
        """
        if not (place.kind in ("call", "value") and self._genome.facts(place.path)):
            return set()
        file = self._flow.file(place.path)
        access = file.node_at(place.start, place.end).parent
        if access is None or access.type not in MEMBERS or _is_narrowed(file, access.children[0]):
            return set()
        found = self._reached(self._flow.trace(file, access.children[0]).values)
        keywords = _keywords(access.children[-1])
        is_foreign = None in found and self._library(place.path, self._symbol.name, None, keywords)
        # One part of `A & B` lacks the other's members, and a checker sees to a true union.
        return found if is_foreign and not file.table.needs_types else found - {None}

    def _forwards(self, value: Value) -> bool:
        """Return whether a value lacks the member, and hands such names on as a proxy does."""
        inherited = self._evaluator.classes.inherited
        is_proxy = value[0] == "instance" and inherited(value, "__getattr__")
        return bool(is_proxy) and not inherited(value, self._symbol.name)

    def _is_declared_as_base(self, suspect: Suspect) -> bool:
        """Return whether the receiver's type is a library's class from which ours derives."""
        receiver = suspect.receiver or ("unknown",)
        facts = self._genome.facts(suspect.place.path)
        if facts and receiver[0] == "name":
            receiver = facts.names.get(receiver[1], receiver)
        declared = receiver[1][-1] if receiver[0] == "instance" else ""
        classes = (value[1:] for value in self._related.ancestors(self._group) if value[1])
        bases = {
            base[1][-1]
            for key in classes
            for each in self._genome.named(*key)
            for base in each.bases
            if base[0] == "instance"
        }
        is_error = any(str(base).endswith(("Error", "Exception")) for base in bases)
        return declared in bases or (is_error and declared in ("Exception", "BaseException"))

    def _may_be_any(self, file: ParsedFile, name: Node, members: set[Key]) -> bool:
        """Return whether a use fits one of these members, of a class that may get there."""
        return any(
            self._fits(file, name, key) and not is_confined(self._genome, self._related, {key})
            for key in members
        )

    def _fits(self, file: ParsedFile, name: Node, member: Key) -> bool:
        """Return whether the code around a use is right for a member and its class."""
        if not self._suits(
            self._genome.named(*member)[0], _used_as(file, name), arguments_of(name)
        ):
            return False
        family = self._related.ancestors({member})
        lacking = self._other_members(file, name) - self._related.member_names(family)
        return all(FOREIGN in family and self._library(file.source.path, each) for each in lacking)

    @property
    def _home(self) -> Key:
        return self._symbol.path, self._symbol.parent

    def _is_another_class(self, path: str, receiver: Term) -> bool:
        """Return whether the receiver is a class by its name, or an optional import of one."""
        if receiver[0] != "name":
            return False
        values = self._evaluator.evaluate(path, receiver)
        kinds = {kind for value in values for kind in self._evaluator.memo.kinds(value)}
        imported = (
            {node.text for node in imported_names(self._flow.file(path))}
            if language_of(path)
            else ()
        )
        return kinds == {"class"} or (encode(receiver[1]) in imported and FOREIGN in values)

    def _by_class(self, suspect: Suspect) -> Meaning:
        """Settle a member that the receiver's class lacks, and its subclasses may have."""
        path = suspect.place.path
        values = self._evaluator.evaluate(path, suspect.receiver) if suspect.receiver else ()
        held = self._evaluator.contents(values)
        found = self._reached(held) if held and self._family.measured else {None}
        return None if None in found or not found else {key for key in found if key}

    def _reached(self, values: Iterable[Value]) -> set[Key | None]:
        """Return the members that these values have under the name. `None` is a library's."""
        found: set[Key | None] = set()
        for value in values:
            members = self._evaluator.member((value,), self._symbol.name)
            own = {member[1:] for member in members if member[0] in NAMED}
            if not own and value[0] in ("instance", "alias", "symbol", "super"):
                base = ("instance", *value[1:])
                own = {key for key in self._group | self._rivals if base in self._lineage(key)}
            found.update(own or [None])
        return found

    def _lineage(self, member: Key) -> set[Value]:
        owners = self._related.owners({member})
        return {value for owner in owners for value in self._evaluator.classes.lineage(*owner)}

    def _library(
        self, path: str, name: str, kind: MemberKind | None = None, keywords: Collection[str] = ()
    ) -> str:
        path = path if language_of(path) else self._symbol.path
        return self._libraries.having(path, name, kind, keywords)

    def _is_unique(
        self, suspect: Suspect, used_as: MemberKind | None = None, keywords: Collection[str] = ()
    ) -> bool:
        """Return whether nothing but the group has a member of this name."""
        place, name = suspect.place, self._symbol.name
        return not (
            self._rivals
            or self._is_in_a_longer_name(place)
            or self._library(place.path, name, used_as, keywords)
            or self._has_unseen_rival(suspect)
        )

    def _is_in_a_longer_name(self, place: Place) -> bool:
        """Return whether a place is the `pen` of a `pen_id` that some class has as a member."""
        data = self._genome.snapshot.read_if_small(place.path)
        word = decode(re.split(rb"\W", data[place.start : place.end + 80])[0])
        return word != self._symbol.name and bool(self._related.members_called(word, self._family))

    def _has_unseen_rival(self, suspect: Suspect) -> bool:
        """Return whether plain data, or a library that cannot be read, may have the name."""
        place, family = suspect.place, self._family
        path = place.path if language_of(place.path) else self._symbol.path
        if not self._libraries.are_known(path):
            is_likely = any(
                (user, site[0]) == place.location
                for key in self._group
                for user, site in self._genome.sites(*key)
            )
            is_trusted = family.name == "python" or (
                is_likely and family.name in _CHECKED_STATICALLY
            )
            if not (is_trusted and _COMPOUND.search(self._symbol.name)):
                return True
        if family.name == "typescript":
            # Parsed JSON has any field, and an object literal any method.
            return place.kind != "call" or self._is_data(rb"[{,]\s*%b\s*[:,}(]")
        if place.kind == "call":
            return False
        is_template = not language_of(place.path)
        return self._is_data(_TEMPLATE_DATA if is_template else _ATTRIBUTE_DATA)

    def _is_data(self, pattern: bytes) -> bool:
        """Return whether some code makes an attribute of this name without defining it."""
        word = encode(self._symbol.name)
        spelled = re.escape(word).replace(b"_", b"[-_]")
        search, read = (
            re.compile(pattern.replace(b"%b", spelled)).search,
            self._genome.snapshot.read_if_small,
        )
        files = (path for path in self._genome.files if are_kindred(path, self._family))
        first = word.strip(b"_").partition(b"_")[0]
        return any(first in (data := read(path)) and search(data) for path in files)

    def _by_elimination(self, file: ParsedFile, name: Node) -> Meaning:
        """Rule out the classes that the code around a use does not fit, and take what is left."""
        path, used_as = file.source.path, _used_as(file, name)
        others, fits = self._other_members(file, name), partial(self._fits, file, name)
        ours, theirs = any(map(fits, self._group)), set(filter(fits, self._rivals))
        library = self._library(path, self._symbol.name, used_as, _keywords(name))
        is_foreign = bool(library) and all(self._library(path, other) for other in others)
        if not ours:
            return theirs if theirs or is_foreign else None
        is_shaped = any(not self._library(path, other) for other in others)
        is_alone = not (theirs or is_foreign)
        place = Suspect(self._place_of(file, name), "member")
        return (
            self._group if is_alone and (is_shaped or not self._has_unseen_rival(place)) else None
        )

    def _place_of(self, file: ParsedFile, name: Node) -> Place:
        return Place.of(file.source, name.start_byte, self._symbol.name)

    def _other_members(self, file: ParsedFile, name: Node) -> set[str]:
        """Return the other members that the code takes from a variable that is set only once."""
        receiver = _receiver_of(name) or name
        use = variables_of(file).at(receiver) if receiver.type == "identifier" else None
        if not (use and use.variable.is_local) or _is_narrowed(file, receiver):
            return set()
        uses = variables_of(file).of(use.variable)
        if sum(each.writes for each in uses) != 1:
            return set()
        accesses = (each.node.parent for each in uses)
        names = {file.text(n.children[-1]) for n in accesses if n and n.type in MEMBERS}
        return {
            name
            for name in names - {self._symbol.name}
            if self._related.members_called(name, self._family)
            or self._library(file.source.path, name)
        }

    def _suits(
        self, member: Symbol, used_as: MemberKind | None, arguments: list[Node] | None
    ) -> bool:
        """Return whether a member can be used in this way, and called with these arguments."""
        if member.kind in ("field", "property"):
            return used_as != "method" or not self._is_never_called(member)
        signature = signature_of(self._flow.file(member.path), member)
        is_plain = signature and set(signature.decorators) <= {b"@staticmethod", b"@classmethod"}
        if not (signature and is_plain and self._family.name == "python"):
            return True
        if arguments is None or any("splat" in argument.type for argument in arguments):
            return used_as != "data"
        keywords = _names_of(arguments)
        count, parameters = len(arguments) - len(keywords), signature.parameters
        kinds = {parameter.kind for parameter in parameters}
        positional = [parameter for parameter in parameters if parameter.kind in BY_POSITION]
        return (
            (count <= len(positional) or "rest" in kinds)
            and (keywords <= {parameter.name for parameter in parameters} or "keywords" in kinds)
            and all(each.optional or each.name in keywords for each in positional[count:])
        )

    def _is_never_called(self, field: Symbol) -> bool:
        """Return whether a field holds plain data, or is used and never called."""
        held = self._evaluator.contents((("symbol", field.path, field.qualified),))
        kinds = [site[3] for _, site in self._genome.sites(*field[:2]) if site[5] != "likely"]
        return "call" not in kinds and (
            bool(kinds) or field.value == ("literal",) or any(v[0] == "many" for v in held)
        )

    def _of_a_module(self, suspect: Suspect) -> Meaning:
        """Settle `x.name` for a top-level name, which it means only if `x` is the module."""
        if not self._family.measured:
            return set() if self._rivals and suspect.form == "lookup" else None
        if is_lazy_module(self._genome, self._evaluator, suspect.place.path, suspect.receiver):
            return None
        if suspect.form == "member":
            file, name = self._node(suspect)
            if name.parent and name.parent.type in MEMBERS:
                traced = self._flow.trace(file, name.parent.children[0])
                keys = {key for key in self._reached(traced.values) if key}
                if keys & self._group or (traced.is_complete and traced.values):
                    return keys
        is_explained = self._rivals or self._library(suspect.place.path, self._symbol.name)
        return None if self._is_module_a_value and not is_explained else set()


def _keywords(name: Node) -> set[str]:
    return _names_of(arguments_of(name) or ())


def _names_of(arguments: Iterable[Node]) -> set[str]:
    return {decode(each.children[0].text or b"") for each in arguments if is_keyword(each)}


def _is_narrowed(file: ParsedFile, receiver: Node) -> bool:
    """Return whether the function around a value tests what class it has."""
    word, function = re.escape(file.bytes_of(receiver)), enclosing(receiver, FUNCTIONS)
    return bool(function and re.search(_NARROWS % (word, word), file.bytes_of(function)))


def _receiver_of(name: Node) -> Node | None:
    access = name.parent
    return access.children[0] if access and access.type in MEMBERS else _looked_up_in(name)


def _looked_up_in(name: Node) -> Node | None:
    """Return the `x` of `getattr(x, "name")` and the like."""
    arguments = name.parent.parent if name.parent else None
    if not (arguments and arguments.type == "argument_list" and arguments.prev_sibling):
        return None
    is_lookup = (arguments.prev_sibling.text or b"").endswith((b"attr", b".object"))
    return parts(arguments)[0] if is_lookup and parts(arguments)[1:2] == [name.parent] else None


def _used_as(file: ParsedFile, name: Node) -> MemberKind | None:
    """Return whether a member is called, or is used as only data can be."""
    if arguments_of(name) is not None:
        return "method"
    access = name.parent or name
    if access.type not in MEMBERS:
        return None
    holder = access.parent or access
    if holder.type in MEMBERS and holder.children[0] == access:
        return None if _OF_FUNCTIONS.fullmatch(file.bytes_of(holder.children[-1])) else "data"
    is_compared = holder.type == "comparison_operator" and any(
        part.type in file.family.literals for part in holder.children
    )
    return "data" if holder.type in _NEEDS_DATA or is_compared else None
