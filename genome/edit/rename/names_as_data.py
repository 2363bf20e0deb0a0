"""Tell whether a keyword, an object's key or a string that spells a name may mean the symbol."""

import re
from functools import cached_property

from tree_sitter import Node

from empryo.genome.edit.rename.related_symbols import RelatedSymbols, is_member
from empryo.genome.edit.rename.suspects import Form
from empryo.genome.edit.rename.value_flow import ValueFlow, signature_of
from empryo.genome.extract.facts import TYPE_KINDS, Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.languages.profile import words
from empryo.genome.resolve.values import FOREIGN, NAMED
from empryo.genome.syntax.nodes import enclosing, parts
from empryo.genome.syntax.tree import ParsedFile

_REFLECTS = re.compile(
    rb"""\b(?:[gs]et|has|del)attr\(\s*[\w.()]+,\s*[^"'\s]|attrgetter\(|methodcaller\("""
    rb"|__dict__|\bvars\(|\bglobals\(\)|\bdir\("
)
_AS_DICTIONARY = re.compile(rb"__dict__|\bvars\(|\bglobals\(\)|\bdir\(|asdict\(")
_INDEXES = re.compile(rb"[\w)\]]\[[a-z_$][\w$]*\]|\bkeyof\b|\b[sS]pyOn\(")
_STAND_IN = re.compile(rb"(Mock|Namespace|Stub|Bunch|[pP]atch(\.\w+)?|autospec|configure_mock)$")
_KEYED_METHODS = re.compile(rb"\.(get|pop|setdefault)$")
_OWN_KEYWORDS = words("print open sorted min max enumerate zip")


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
        if call is None or call.type == "class_definition":
            return False
        callee = call.children[0]
        values = self._flow.trace(file, callee).values
        known = [value for value in values if value[0] in NAMED]
        if file.bytes_of(callee) == b"dict":
            return self._is_spread(file)
        if not known:
            is_near = file.source.path in self._near or self._takes_keywords
            is_stand_in = _STAND_IN.search(file.bytes_of(callee)) and is_near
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
            if not constructors and not self._symbol.implicit:
                return True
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
            is_key = holder.type == "subscript_expression" or holder.children[0] == string
            is_passed = holder.type in ("arguments", "array", "literal_type") and _INDEXES.search(
                data
            )
            return (
                self._is_member and holder.type != "binary_expression" and bool(is_key or is_passed)
            )
        callee = holder.prev_sibling if holder.type == "argument_list" else None
        is_key = holder.type in ("subscript", "comparison_operator") or (
            holder.type == "pair" and holder.children[0] == string
        )
        is_key |= bool(callee and _KEYED_METHODS.search(file.bytes_of(callee)))
        if is_key:
            is_spread = self._is_spread(file)
            is_near_dictionary = _AS_DICTIONARY.search(data) and self._symbol.kind != "method"
            return bool(is_spread or is_near_dictionary or self._reflects_near(file, string))
        if self._reflects_near(file, string):
            return True
        # A list in a class or a module is often read by code elsewhere, or by a library's base.
        owner = self._genome.enclosing(file.source.path, string.start_byte)
        if not (owner and owner.kind in ("field", "variable")) or owner[:2] in self._group:
            return False
        if self._is_member and holder.type in ("list", "tuple", "set", "expression_list"):
            is_configured = owner.parent and self._related.has_foreign_base({owner[:2]})
            if is_configured:
                return True
        readers = {path for path, _ in self._genome.sites(*owner[:2])} | {owner.path}
        is_listed = holder.type != "argument_list" or bool(owner.parent)
        return is_listed and any(
            _REFLECTS.search(self._genome.snapshot.read_if_small(p)) for p in readers
        )

    def _reflects_near(self, file: ParsedFile, string: Node) -> bool:
        """Return whether the function around a string, or one that gets it, looks names up."""
        owner = self._genome.enclosing(file.source.path, string.start_byte)
        around = [owner] if owner and owner.kind in ("function", "method", "property") else []
        call = enclosing(string, frozenset({"call"}))
        for value in self._flow.trace(file, call.children[0]).values if call else ():
            around += self._genome.named(*value[1:]) if value[0] in NAMED else ()
        read = self._genome.snapshot.read_if_small
        if owner is None and _REFLECTS.search(file.source.data):
            return True
        return any(_REFLECTS.search(read(each.path), each.start, each.end) for each in around)
