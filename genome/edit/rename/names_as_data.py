"""Tell whether a keyword, an object's key or a string that spells a name may mean the symbol."""

import re
from functools import cached_property

from tree_sitter import Node

from empryo.genome.edit.rename.related_symbols import RelatedSymbols, class_around, is_member
from empryo.genome.edit.rename.suspects import STAND_IN, Form
from empryo.genome.edit.rename.value_flow import ValueFlow, signature_of
from empryo.genome.extract.facts import TYPE_KINDS, Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.languages.profile import words
from empryo.genome.resolve.values import FOREIGN, NAMED
from empryo.genome.syntax.nodes import FUNCTIONS, ancestors, enclosing, parts
from empryo.genome.syntax.tree import ParsedFile

_REFLECTS = re.compile(
    rb"""\b(?:[gs]et|has|del)attr\(\s*(?P<on>[\w.()\[\]]+),\s*(?P<name>[\w.]++)(?!["'])"""
    rb"""|attrgetter\(|methodcaller\(|getfixturevalue\((?!["'])"""
    rb"|__dict__|\bvars\(|\bglobals\(\)|\bdir\("
)
_AS_DICTIONARY = re.compile(rb"__dict__|\bvars\(|\bglobals\(\)|\bdir\(|asdict\(|__[gs]etstate__")
_INDEXES = re.compile(rb"[\w)\]]\[(?![ijn]\]|index\])[a-z_$][\w$]*\]")
_TAKES_KEYS = re.compile(
    rb"(spyOn|spy|stub|method|Property|PropertyDescriptor|hasOwn|pick|omit|Reflect\.\w+|\.call)$"
)
_GENERATES = re.compile(rb"\A@|\bmetaclass\s*=|def __(new|init|init_subclass)__")
_KEYED_METHODS = re.compile(rb"\.(get|pop|setdefault)$")
_AROUND_A_KEY = ("pair", "dictionary", "dictionary_splat", "argument_list")
_FUNCTION_KINDS = ("function", "method", "property")
_LISTS = ("list", "tuple", "set", "expression_list")
_PASSED_WHOLE = words("argument_list keyword_argument list tuple set dictionary pair")
_OWN_KEYWORDS = words("print open sorted min max enumerate zip")
_FRAMEWORKS = words("django rest_framework django_filters fastapi flask pydantic sqlmodel")


class NamesAsData:
    """Answers for one group of symbols. Most such names are plain data, and no reason to ask."""

    def __init__(
        self,
        genome: Genome,
        related: RelatedSymbols,
        flow: ValueFlow,
        symbol: Symbol,
        group: set[Key],
    ) -> None:
        self._genome, self._related, self._flow = genome, related, flow
        self._symbol, self._group = symbol, group
        self._evaluator, self._family = related.evaluator, family_of(symbol.path)
        self._is_member = is_member(genome, symbol)

    def may_name(self, form: Form, file: ParsedFile, node: Node) -> bool:
        tests = {"keyword": self._may_set, "key": self._may_fit, "string": self._may_be_looked_up}
        return tests[form](file, node)

    def _may_set(self, file: ParsedFile, keyword: Node) -> bool:
        """Return whether a keyword argument may set the field, here or where it is passed on."""
        call = enclosing(keyword, frozenset({"call", "class_pattern", "class_definition"}))
        if call is None or call.type != "call":
            return False
        callee = call.children[0]
        values = self._flow.trace(file, callee).values
        known = [value for value in values if value[0] in NAMED]
        if file.bytes_of(callee) == b"dict":
            return self._is_spread(file)
        if not known and self._is_a_framework(file, callee):
            return False
        if not known:
            is_near = file.source.path in self._near or self._takes_keywords
            is_stand_in = STAND_IN.search(file.bytes_of(callee)) and is_near
            is_own = file.text(callee) in _OWN_KEYWORDS
            return bool(is_stand_in) or (self._takes_keywords and not is_own)
        if not self._takes_keywords:
            return False
        functions = [
            symbol
            for value in known
            for _, path, name in (value, *self._evaluator.constructors(value))
            for symbol in self._genome.named(path, name)
            if symbol.kind not in TYPE_KINDS
        ]
        signatures = [signature_of(self._flow.file(each.path), each) for each in functions]
        if not signatures:
            # Another class gives its keywords to a library's base, as a factory does.
            return any(FOREIGN in self._evaluator.classes.lineage(*value[1:]) for value in known)
        return not all(
            each and any(parameter.name == self._symbol.name for parameter in each.parameters)
            for each in signatures
        )

    def _is_a_framework(self, file: ParsedFile, callee: Node) -> bool:
        """Return whether a callee is one whose keywords, where they name fields, are sites."""
        facts, root = self._genome.facts(file.source.path), re.split(r"\W", file.text(callee))[0]
        return bool(facts and facts.origin(("name", root)).partition(".")[0] in _FRAMEWORKS)

    def _is_spread(self, file: ParsedFile) -> bool:
        """Return whether a file may give a dictionary's keys to the class as keywords."""
        return self._takes_keywords and bool(re.search(rb"[(,]\s*\*\*[\w{]", file.source.data))

    @cached_property
    def _near(self) -> set[str]:
        paths = {path for path, _ in self._group}
        return {*paths, *(user for path in paths for user in self._genome.users_of(path))}

    @cached_property
    def _takes_keywords(self) -> bool:
        """Whether the class makes fields of its keywords, as a data class does."""
        for owner in self._related.owners(self._group):
            constructors = self._evaluator.classes.inherited(("instance", *owner), "__init__")
            if not constructors and not self._symbol.implicit and self._symbol.kind == "field":
                return self._family.name != "python" or self._is_generated
            for _, path, name in constructors:
                symbol, data = (
                    self._genome.named(path, name)[0],
                    self._genome.snapshot.source(path).data,
                )
                code = data[symbol.start : symbol.end]
                is_passed_on = not self._symbol.implicit and self._related.has_foreign_base(
                    self._group
                )
                if b"**" in code and (_REFLECTS.search(code) or is_passed_on):
                    return True
        return False

    @property
    def _is_generated(self) -> bool:
        """Whether a decorator, a metaclass or a library's base may write the constructor."""
        classes, read = self._related.ancestors(self._group), self._genome.snapshot.read_if_small
        owners = (each for _, *key in classes if key[0] for each in self._genome.named(*key))
        code = (read(each.path)[each.start : each.end] for each in owners)
        return FOREIGN in classes or any(map(_GENERATES.search, code))

    def _may_fit(self, file: ParsedFile, key: Node) -> bool:
        """Return whether an object literal has only keys that the type has too."""
        literal = enclosing(key, frozenset({"object"})) or key
        entries = (entry for entry in parts(literal) if entry.type != "spread_element")
        keys = {file.specifier((entry.named_children or [entry])[0]) for entry in entries}
        return keys <= self._related.member_names(self._related.ancestors(self._group))

    def _may_be_looked_up(self, file: ParsedFile, content: Node) -> bool:
        """Return whether a string that is just the name may be used to get at the symbol."""
        string, data = content.parent or content, file.source.data
        holder = string.parent or string
        if self._family.name == "typescript":
            return (
                self._is_member and string.named_child_count == 1 and _is_script_key(file, string)
            )
        callee = holder.prev_sibling if holder.type == "argument_list" else None
        is_key = holder.type in ("subscript", "comparison_operator") or (
            holder.type == "pair" and holder.children[0] == string
        )
        is_key |= bool(callee and _KEYED_METHODS.search(file.bytes_of(callee)))
        owner = self._genome.enclosing(file.source.path, string.start_byte)
        is_local = bool(owner and owner.kind in _FUNCTION_KINDS)
        span = (owner.start, owner.end) if owner and is_local else (0, len(data))
        if is_key and holder.type != "comparison_operator" and self._is_spread(file):
            return not self._is_key_of_another(file, string)
        if is_key and _AS_DICTIONARY.search(data, *span):
            return True
        if is_key and holder.type != "pair":
            return False
        if owner is None or is_local:
            if self._reflects(file.source.path, *span):
                return True
        elif owner[:2] not in self._group and self._is_read_reflectively(owner, holder):
            return True
        return self._is_passed_to_reflection(file, string)

    def _is_key_of_another(self, file: ParsedFile, string: Node) -> bool:
        """Return whether a key goes to, or comes from, another class that has such a member."""
        named = self._flow.trace(file, class_with_key(string)).values
        members = self._evaluator.member(tuple(named), self._symbol.name)
        return bool(members) and all(m[0] in NAMED and m[1:] not in self._group for m in members)

    def _is_read_reflectively(self, variable: Symbol, holder: Node) -> bool:
        """Return whether the names in a class's or a module's variable may be looked up."""
        genome = self._genome
        is_setting = variable.parent and self._related.has_foreign_base({variable[:2]})
        if self._is_member and holder.type in _LISTS and is_setting:
            return True  # A library's base reads it.
        for path, site in genome.sites(*variable[:2]):
            reader = genome.enclosing(path, site[0])
            span = (
                (reader.start, reader.end)
                if reader
                else (0, len(genome.snapshot.read_if_small(path)))
            )
            if self._reflects(path, *span):
                return True
        return False

    def _is_passed_to_reflection(self, file: ParsedFile, string: Node) -> bool:
        """Return whether a string goes to a function or a class that looks names up."""
        holder = next((n for n in ancestors(string) if n.type not in _PASSED_WHOLE), string)
        callees = self._flow.trace(file, holder.children[0]).values if holder.type == "call" else ()
        keys = (value[1:] for value in callees if value[0] in NAMED)
        is_listed = string.parent and string.parent.type in (*_LISTS, "pair")
        binders = rb"def \w+\(|for " if is_listed else rb"def \w+\("
        # A class may keep the name for later, as a descriptor does.
        return any(
            self._reflects(each.path, each.start, each.end, binders=binders)
            for key in keys
            for each in self._genome.named(*key)
        )

    def _reflects(self, path: str, start: int, end: int, *, binders: bytes = b"") -> bool:
        """Return whether some code looks up a computed name, in what may be the symbol's owner.

        `binders` is a pattern for the statements that must bind the name, such as a `def`.
        """
        data, family = (
            self._genome.snapshot.read_if_small(path),
            self._related.ancestors(self._group),
        )
        for found in _REFLECTS.finditer(data, start, end):
            on_self = (found["on"] or b"") in (b"self", b"cls") or data.endswith(
                b"self.", 0, found.start()
            )
            home = ("instance", path, class_around(self._genome, path, found.start()))
            if on_self and home not in family:
                continue
            name = found["name"] or b""
            given = rb"\b(?:%b)[^:]*\b%b\b" % (binders, name.rpartition(b".")[2])
            if not (binders and name) or re.search(given, data[start:end]):
                return True
        return False


def class_with_key(string: Node) -> Node | None:
    """Return the class in `Jar(**{"size": 2})` and in `Jar(...).model_dump()["size"]`."""
    node = string.parent
    while node and node.type in _AROUND_A_KEY:
        node = node.parent
    is_called = False
    while node and node.type in ("call", "attribute", "subscript"):
        is_called |= node.type == "call"
        node = node.children[0]
    return node if node and is_called and (node.text or b"")[:1].isupper() else None


def _is_script_key(file: ParsedFile, string: Node) -> bool:
    """Return whether a string of TypeScript or JavaScript may be used as an object's key."""
    holder = string.parent or string
    if holder.type == "binary_expression":
        return holder.children[0] == string and holder.children[1].type == "in"
    if holder.type == "variable_declarator":
        return b"[%b]" % file.bytes_of(holder.children[0]) in file.source.data
    if holder.type == "array" and _INDEXES.search(
        file.bytes_of(enclosing(holder, FUNCTIONS) or file.root)
    ):
        return True
    holder = holder.parent or holder if holder.type == "array" else holder
    if holder.type == "arguments" and holder.prev_sibling:
        return bool(_TAKES_KEYS.search(file.bytes_of(holder.prev_sibling)))
    return holder.type == "subscript_expression" or (
        holder.type == "pair" and holder.children[0] == string
    )
