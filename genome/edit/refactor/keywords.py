"""Follow a Python parameter's name to the places that pass it without calling the function.

def scale(size, factor): ...          ->    def scale(size, ratio): ...
def half(**options):                        def half(**options):
    scale(10, **options)                        scale(10, **options)
half(factor=2)                              half(ratio=2)
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from tree_sitter import Node

from empryo.genome.analysis.signatures import Signature
from empryo.genome.analysis.variables import Occurrence, Variable, variables_of
from empryo.genome.base.source import encode
from empryo.genome.edit.refactor.arguments import bind
from empryo.genome.edit.refactor.call_sites import CallSites, is_constructor
from empryo.genome.edit.refactor.unseen_callers import outside_callers
from empryo.genome.edit.rename.uses import UseFinder
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.bindings import Names
from empryo.genome.extract.facts import Symbol
from empryo.genome.syntax.nodes import Span, enclosing, parts, walk
from empryo.genome.syntax.tree import ParsedFile

Spelling = tuple[ParsedFile, Span]
_BY_KEY = (b"get", b"pop", b"setdefault")
_ONLY_TESTS = ("if_statement", "not_operator", "elif_clause")


class KeywordFollower:
    """Renames one keyword where it is passed indirectly, or asks. `new` is empty if it goes."""

    def __init__(
        self,
        transaction: Transaction,
        sites: CallSites,
        editor: Callable[[str], FileEditor],
        names: tuple[str, str],
    ) -> None:
        self._genome, self._decisions = transaction.genome, transaction.decisions
        self._sites, self._editor = sites, editor
        self._old, self._new = names
        self._word = encode(self._old)
        self._wrapper_sites = cache(self._find_wrapper_sites)
        self._seen: set[Node | Variable] = set()
        self._is_complete = True

    def follow(self) -> None:
        for call in (call for call in self._sites.all_calls if call.is_possible):
            binding = bind(call, call.signature.parameters)
            is_given = any(parameter.name == self._old for parameter in binding.given)
            is_given |= any(argument.keyword == self._old for argument in call.arguments)
            for spread in (
                arg for arg in call.arguments if arg.spread == "keywords" and not is_given
            ):
                self._follow_dictionary(call.file, parts(spread.value[0])[0])
        for override in self._sites.signatures:
            if all(own.name != self._old for own in override.parameters):
                for label in (own.label for own in override.parameters if own.kind == "keywords"):
                    self._follow_dictionary(override.file, label or override.brackets)
        if self._sites.values or any(call.is_open for call in self._sites.all_calls):
            for file, span in (*self._beside_values(), *self._in_unknown_calls()):
                why = f"{self._sites.symbol.name} is passed on as a value, and may get {self._old}."
                if self._decisions.includes(file.source.path, file.source.line_of(span[0]), why):
                    self._rename(file, span)

    def _follow_dictionary(self, file: ParsedFile, value: Node) -> None:
        self._is_complete = True
        for spelling in list(self._keys(file, value)):
            self._rename(*spelling)
        if not self._is_complete:
            why = f"`**{file.text(value)}` may hold {self._old}, which would have to be changed."
            self._decisions.confirm(file.source.path, file.source.line_of(value.start_byte), why)

    def _rename(self, file: ParsedFile, span: Span) -> None:
        if not self._new:
            raise file.refusal(span[0], f"this passes {self._old}. Take that out first.")
        editor = self._editor(file.source.path)
        editor.put(*span, editor.encoded(self._new))

    def _keys(self, file: ParsedFile, value: Node) -> Iterator[Spelling]:
        """Yield where the keyword is spelled as a key of the dictionary `value`."""
        use = variables_of(file).at(value) if value.type == "identifier" else None
        if (key := use.variable if use else value) in self._seen:
            return
        self._seen.add(key)
        if value.type == "dictionary":
            yield from self._among(file, parts(value))
        elif value.type == "call" and value.children[0].text == b"dict":
            yield from self._among(file, parts(value.children[-1]))
        elif use and use.variable.is_local:
            yield from self._of_variable(file, use)
        else:
            self._is_complete = False

    def _among(self, file: ParsedFile, entries: list[Node]) -> Iterator[Spelling]:
        """Yield the keyword among the entries of a dictionary, or the arguments that make one."""
        for entry in entries:
            if entry.type in ("pair", "keyword_argument"):
                yield from self._as_key(file, entry.children[0], entry.type == "keyword_argument")
            else:
                yield from self._keys(file, parts(entry)[0] if "splat" in entry.type else entry)

    def _as_key(self, file: ParsedFile, key: Node, is_keyword: bool = False) -> Iterator[Spelling]:
        name = key if is_keyword else key.children[1] if key.type == "string" else None
        self._is_complete &= name is not None and len(key.children) in (0, 3)
        if name and name.text == self._word:
            yield file, name.byte_range

    def _of_variable(self, file: ParsedFile, spread: Occurrence) -> Iterator[Spelling]:
        spellings: list[Spelling] = []
        is_shared = False
        for use in variables_of(file).of(spread.variable):
            node, parent = use.node, use.node.parent or use.node
            call = parent.parent or parent
            if parent.type == "dictionary_splat_pattern":
                spellings += self._from_callers(file, node)
            elif parent.type == "assignment" and use.writes:
                spellings += self._keys(file, parent.children[-1])
            elif parent.type == "subscript" and parent.children[0] == node:
                spellings += self._as_key(file, parts(parent)[1])
            elif parent.type == "comparison_operator" and parent.children[-1] == node:
                spellings += self._as_key(file, parent.children[0])
            elif parent.type == "attribute" and call.type == "call" and parts(call.children[-1]):
                method, arguments = parent.children[-1].text, parts(call.children[-1])
                is_update = method == b"update"
                self._is_complete &= is_update or method in _BY_KEY
                spellings += (
                    self._among(file, arguments) if is_update else self._as_key(file, arguments[0])
                )
            elif parent.type == "dictionary_splat":
                is_shared |= use != spread and not self._is_call_site(parent)
            else:
                self._is_complete &= use == spread or parent.type in _ONLY_TESTS
        # Another function gets the same keys, and may want the old name.
        self._is_complete &= not (is_shared and spellings)
        return iter(() if is_shared else spellings)

    def _is_call_site(self, argument: Node) -> bool:
        return any(call.brackets == argument.parent for call in self._sites.all_calls)

    def _from_callers(self, file: ParsedFile, parameter: Node) -> Iterator[Spelling]:
        """Yield the keyword in the calls of the function whose `**` parameter this is."""
        wrapper = self._genome.enclosing(file.source.path, parameter.start_byte)
        function = enclosing(parameter, frozenset({"function_definition", "lambda"}))
        name = function and function.child_by_field_name("name")
        if not (wrapper and name and name.start_byte in wrapper.name_starts):
            self._is_complete = False
            return
        is_override = wrapper[:2] in self._sites.group
        sites = self._sites if is_override else self._wrapper_sites(wrapper)
        own = [signature for signature in sites.signatures if signature.function == function]
        if any(each.name == self._old for signature in own for each in signature.parameters):
            return
        if not is_override:
            is_open = sites.values or sites.possible or any(c.is_open for c in sites.all_calls)
            self._is_complete &= not (is_open or outside_callers(self._genome, sites))
            if len(sites.group) > 1:
                self._is_complete = False
                return
        for call in (call for call in sites.all_calls if not is_override or call.signature in own):
            named = (arg for arg in call.arguments if arg.keyword or arg.spread == "keywords")
            nodes = [call.file.node_at(*argument.span) for argument in named]
            yield from self._among(call.file, nodes)

    def _find_wrapper_sites(self, wrapper: Symbol) -> CallSites:
        usage = None if is_constructor(wrapper) else UseFinder(self._genome).find(wrapper)
        return CallSites(self._genome, wrapper, usage)

    def _beside_values(self) -> Iterator[Spelling]:
        """Yield the keyword beside the function, as in `Thread(target=f, kwargs={"a": 1})`."""
        for file, value in self._sites.values:
            around = enclosing(value, frozenset({"argument_list"}))
            for node in walk(around, stop=frozenset({"lambda"})) if around else ():
                is_own = node.type == "keyword_argument" and node.parent == around
                if (is_own or node.type == "pair") and node.children[-1] != value:
                    yield from self._as_key(file, node.children[0], is_own)

    def _in_unknown_calls(self) -> Iterator[Spelling]:
        """Yield the keyword in each call of a variable, which may hold the function."""
        known = {call.brackets for call in self._sites.all_calls}
        names = {encode(parameter.name) for parameter in self._sites.target.parameters}
        takes_any = any(own.kind == "keywords" for own in self._sites.target.parameters)
        for path in (path for path in self._genome.files if path.endswith(".py")):
            if self._word not in self._genome.snapshot.read_if_small(path):
                continue
            file = self._sites.file(path)
            for name in file.nodes_at(rb"\b%s(?=\s*=[^=])" % re.escape(self._word)):
                brackets = name.parent.parent if name.parent else None
                if not (brackets and brackets.type == "argument_list") or brackets in known:
                    continue
                given = {
                    n.children[0].text for n in parts(brackets) if n.type == "keyword_argument"
                }
                callee = brackets.prev_named_sibling
                if callee and (takes_any or given <= names) and self._is_variable(file, callee):
                    yield file, name.byte_range

    def _is_variable(self, file: ParsedFile, callee: Node) -> bool:
        if callee.type not in ("identifier", "attribute"):
            return True
        if hit := self._genome.symbol_at(file.source.path, callee.end_byte - 1):
            return hit.symbol.kind in ("variable", "constant", "field", "property")
        use = variables_of(file).at(callee)
        return bool(use and use.variable.is_local)


def parametrized(signature: Signature, name: str) -> list[Span]:
    """Return where `parametrize` names a test's parameter, if it fills it for this test alone."""
    names = Names(signature.file).bind_all()
    own = (each for each in names.definitions if each.name.parent == signature.function)
    given = [pair for test in own for pair in names.fixtures.parametrized(test)]
    places = [(text.start, manner) for text, manner in given if text.text == name]
    first = (signature.function.parent or signature.function).start_byte
    # An indirect parameter is a fixture's name.
    if all(
        manner == "direct" and first < at < signature.function.start_byte for at, manner in places
    ):
        return [(at, at + len(encode(name))) for at, _ in places]
    return []
