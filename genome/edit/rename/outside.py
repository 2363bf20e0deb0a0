"""Find what relies on a name from outside the code: the language, a library or a serialiser."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.analysis.variables import variables_of
from empryo.genome.base.source import decode, encode
from empryo.genome.edit.rename.libraries import NAME_PREFIX, Libraries
from empryo.genome.edit.rename.places import Place
from empryo.genome.edit.rename.related_symbols import RelatedSymbols, is_member
from empryo.genome.edit.rename.script_data import ScriptData
from empryo.genome.edit.rename.suspects import linked_starts
from empryo.genome.edit.rename.value_flow import CALLS, ValueFlow
from empryo.genome.extract.facts import Key, Symbol, Term, site_owner
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, is_test, language_of
from empryo.genome.query.by_name import outside_uses
from empryo.genome.resolve.values import FOREIGN, NAMED
from empryo.genome.syntax.nodes import MEMBERS, ancestors
from empryo.genome.syntax.tree import ParsedFile

_GENERICS = ("subscript", "generic_type")
_COMPUTES_NAME = re.compile(r"""getattr\(\s*(self|cls),\s*[^"'\s]|\bthis\[""")
_ENUM = re.compile(r"\benum\b|(Enum|Flag)[,)]")
_FINDS_MEMBER = re.compile(rb"""\[(?!["'\]])|\.__members__|\.valueOf\(""")
_ACCESSOR = re.compile(r"(?:get|set|is)([A-Z])(\w*)")
_BINDS_BEANS = re.compile(
    rb"\b(ObjectMapper|XmlRootElement|RequestBody|ResponseBody|RestController|ModelAttribute"
    rb"|BindingResult|ConfigurationProperties)\b"
)
_JAVA_TEMPLATES = (".html", ".xhtml", ".jsp", ".ftl", ".ftlh", ".vm", ".xml")
_OVERRIDES = re.compile(rb"@[oO]verride\b|\boverride\s")
_ONLY_INSPECTS = re.compile(
    rb"\b(isinstance|issubclass|id|type|len|repr|str|print|super|expect|assert\w*|append|push"
    rb"|[gs]etattr|hasattr|pytest\.param)$"
)


class Outside:
    """Explains why a definition must keep its name, or must not get another."""

    def __init__(self, genome: Genome, tools: tuple[RelatedSymbols, ValueFlow, Libraries]) -> None:
        self._genome = genome
        self._related, self._flow, self._libraries = tools
        self._evaluator = self._related.evaluator

    def places(self, group: set[Key], *, is_used: bool, new: str = "") -> list[Place]:
        """Return the definitions whose name is relied on, or with `new`, would come to be."""
        found = []
        for symbol in (self._genome.named(*key)[0] for key in sorted(group)):
            if reason := next(self._reasons(symbol, is_used, new), ""):
                source = self._genome.snapshot.source(symbol.path)
                found.append(Place.of(source, symbol.name_starts[0], symbol.name, reason))
        return found

    def _reasons(self, symbol: Symbol, is_used: bool, new: str) -> Iterator[str]:
        family, old = family_of(symbol.path), symbol.name
        for use in outside_uses(self._genome, symbol):
            if not (new and use.survives(new)):
                yield f"{symbol.qualified} is used from outside the code: {use.why}."
        if symbol.kind in ("function", "method", "class"):
            runs = family.test_names if is_test(symbol.path) else family.entry_names
            is_run, will_run = bool(runs.fullmatch(old)), bool(new and runs.fullmatch(new))
            if is_run != will_run:
                yield f"The name {old if is_run else new} makes it run without being called."
        if new:
            yield from ScriptData(self._genome, self._related, self._flow).reasons(symbol)
        if not is_member(self._genome, symbol):
            return
        yield from self._serialised(symbol, new)
        yield from self._as_bean_property(symbol)
        yield from self._as_enum_member(symbol)
        yield from self._by_prefix(symbol)
        yield from self._called(symbol, old, is_used)
        if new:
            yield from self._called(symbol, new, is_used=True)

    def _called(self, symbol: Symbol, name: str, is_used: bool) -> Iterator[str]:
        """Yield the reasons why a member of this name is reached from outside."""
        family, is_method = family_of(symbol.path), symbol.kind == "method"
        if is_method and family.implicit_methods.fullmatch(name):
            yield f"The language or its standard library calls a method named {name}."
        yield from self._inherited(symbol, name, is_used)
        if library := family.name == "python" and self._reader(symbol, name, is_used):
            yield f"{library} reads {name} from objects that it is given, and may get this one."
        is_duck_typed = is_method and family.library_methods.fullmatch(name)
        if where := is_duck_typed and self._handed_over(symbol, is_used):
            yield f"Libraries call {name} by name, and may get a {symbol.parent} at {where}."

    def _reader(self, symbol: Symbol, name: str, is_used: bool) -> str:
        """Return a Python library that may read a member which none of its classes declares.

        A name of one word, or one that the project uses too, takes more to be suspected.
        """
        outermost = (symbol.path, symbol.qualified.partition(".")[0])
        lineages = (self._related.ancestors({symbol[:2]}), self._related.relatives({outermost}))
        has_base = any(FOREIGN in lineage for lineage in lineages)
        is_compound, is_class = "_" in name.strip("_"), symbol.kind == "class"
        is_own = is_used or self._is_declared(symbol)
        if name.startswith("_") or (is_own and not (is_compound or is_class)):
            return ""
        may_get_it = has_base or self._handed_over(symbol, is_used or not is_compound)
        by_string = has_base and is_own and not is_class
        return self._libraries.reading(symbol.path, name, by_string=by_string) if may_get_it else ""

    def _inherited(self, symbol: Symbol, name: str, is_used: bool) -> Iterator[str]:
        """Yield the bases outside the project that have, or may have, a member of this name."""
        if name.startswith(("__", "#")):
            return
        is_method, is_own_name = symbol.kind == "method", name == symbol.name
        for path, base, written in self._foreign_bases(self._related.owners({symbol[:2]})):
            found = self._libraries.base_uses(path, base, name, is_method=is_method)
            if found:
                yield f"{written}, a base of {symbol.parent} outside the project, uses {name}."
            elif found is None and is_own_name and self._seems_inherited(symbol, written, is_used):
                yield f"{written}, a base of {symbol.parent}, cannot be read, and may use {name}."

    def supplier(self, mixin: Key, name: str) -> str:
        """Return a library's class from which a mixin's subclasses may get a member."""
        for path, base, written in self._foreign_bases({mixin}):
            if self._libraries.base_uses(path, base, name, is_method=False) is not False:
                return written
        return ""

    def _foreign_bases(self, owners: set[Key]) -> Iterator[tuple[str, Term, str]]:
        """Yield the library's classes that share a subclass with one of `owners`."""
        for _, path, owner in sorted(self._related.relatives(owners) - {FOREIGN}):
            if FOREIGN not in self._evaluator.classes.lineage(path, owner):
                continue
            names = self._flow.names(path)
            for node in (
                match["context.inherit"][0] for match in names.syntax.matches("context.inherit")
            ):
                values = self._evaluator.evaluate(path, names.terms.typed(node))
                is_own = any(value[0] == "instance" for value in values)
                if names.scopes.at(node.start_byte).owner == owner and not is_own:
                    plain = node.named_children[0] if node.type in _GENERICS else node
                    yield path, names.terms.value(plain), names.syntax.text(plain)

    def _seems_inherited(self, symbol: Symbol, base: str, is_used: bool) -> bool:
        """Return whether a member looks like an override of a base that cannot be read."""
        family, file = family_of(symbol.path), self._flow.file(symbol.path)
        if family.name == "rust":
            around = ancestors(file.node_at(symbol.name_starts[0], symbol.name_starts[0] + 1))
            traits = filter(None, (node.child_by_field_name("trait") for node in around))
            is_impl = any(file.text(trait).startswith(base) for trait in traits)
            return is_impl and not self._genome.overrides(*symbol[:2])
        if _OVERRIDES.search(file.source.data, symbol.start, symbol.name_starts[0]):
            return not self._genome.overrides(*symbol[:2])
        if b"private " in file.source.data[symbol.start : symbol.name_starts[0]]:
            return False
        if symbol.name.startswith("_"):
            return family.name == "python" and symbol.kind != "field" and not is_used
        owners = self._genome.named(symbol.path, symbol.parent)
        if family.name == "java" and any(owner.kind == "interface" for owner in owners):
            # A library may implement it by its name, as Spring Data does `findByCity`.
            return not any(site[3] == "override" for _, site in self._genome.sites(*symbol[:2]))
        if symbol.kind == "field":
            is_setting = family.name == "python" and not (
                symbol.implicit or self._is_declared(symbol)
            )
            return is_setting and not is_used
        # A base calls what the project does not, and its names are mostly short, such as `run`.
        return not is_used or (family.name == "python" and "_" not in symbol.name)

    def _is_declared(self, field: Symbol) -> bool:
        """Return whether a field is annotated or made by a call, as those of a model are."""
        return bool(re.match(r"\w+\s*(:|=\s*[\w.]+\()", self._genome.signature(field)))

    def _handed_over(self, symbol: Symbol, is_used: bool) -> str:
        """Return a place where an object of the symbol's class may go to a library."""
        owners = self._related.owners({symbol[:2]})
        classes = {
            value[1:]
            for value in self._related.relatives(owners) - {FOREIGN}
            if any(
                ("instance", *owner) in self._evaluator.classes.lineage(*value[1:])
                for owner in owners
            )
        }
        for key in sorted(classes):
            for path, (start, end, line, kind, _, _) in self._genome.sites(*key):
                if kind not in ("call", "value") or not language_of(path):
                    continue
                file = self._flow.file(path)
                # If no code calls the method, whoever gets the object does.
                if not is_used or self._goes_out(file, file.node_at(start, end), set()):
                    return f"{path}:{line}"
        return ""

    def _goes_out(self, file: ParsedFile, node: Node, seen: set[Node]) -> bool:
        """Return whether a class, or an object made from it here, is given to unknown code."""
        while (parent := node.parent) and (
            (parent.type in MEMBERS and parent.children[-1] == node)
            or parent.type in (*CALLS, "keyword_argument", "parenthesized_expression")
        ):
            node = parent
        if parent is None or node in seen:
            return False
        seen.add(node)
        if parent.type in ("argument_list", "arguments") and (callee := parent.prev_sibling):
            is_own = any(value[0] in NAMED for value in self._flow.trace(file, callee).values)
            return not (is_own or _ONLY_INSPECTS.search(file.bytes_of(callee)))
        if parent.type == "dictionary_splat":
            return True
        if parent.type not in (
            "assignment",
            "assignment_expression",
            "variable_declarator",
            "as_pattern",
        ):
            return False
        target = (
            parent.children[-1].children[0] if parent.type == "as_pattern" else parent.children[0]
        )
        if target.type in MEMBERS:
            return FOREIGN in self._flow.trace(file, target.children[0]).values
        use = variables_of(file).at(target)
        reads = (
            (each.node for each in variables_of(file).of(use.variable) if each.reads) if use else ()
        )
        return any(self._goes_out(file, read, seen) for read in reads)

    def _serialised(self, symbol: Symbol, new: str) -> Iterator[str]:
        """Yield the serialiser that writes a field under its own name."""
        genome, family = self._genome, family_of(symbol.path)
        if symbol.kind not in ("field", "constant") or not family.serialisers:
            return
        marker, pinned = family.serialisers
        own = genome.snapshot.source(symbol.path).data[symbol.start : symbol.end]
        visible = {not family.private.match(name) for name in (symbol.name, new or symbol.name)}
        if visible == {False} or (len(visible) == 1 and new and pinned.search(own)):
            return
        owners = self._related.owners({symbol[:2]})
        for path, start, end in self._holders(owners, reach=family.name != "rust"):
            if found := marker.search(genome.snapshot.read_if_small(path), start, end):
                yield f"{decode(found[1])} may read or write the field under its name, in {path}."

    def _by_prefix(self, symbol: Symbol) -> Iterator[str]:
        """Yield a related class that looks up computed names, and has the start of this one."""
        genome = self._genome
        for _, path, owner in sorted(self._related.ancestors({symbol[:2]}) - {FOREIGN}):
            for each in genome.named(path, owner) if symbol.kind == "method" else ():
                code = decode(genome.snapshot.read_if_small(path)[each.start : each.end])
                prefixes = NAME_PREFIX.findall(code) if _COMPUTES_NAME.search(code) else ()
                if prefix := next(filter(symbol.name.startswith, prefixes), ""):
                    yield f"{owner} looks up methods whose names begin with {prefix}."

    def _as_enum_member(self, symbol: Symbol) -> Iterator[str]:
        """Yield the code that makes data of the name of an enumeration's member."""
        genome, owner = self._genome, (symbol.path, symbol.parent)
        headers = " ".join(map(genome.signature, genome.named(*owner)))
        if symbol.kind not in ("field", "constant") or not _ENUM.search(headers):
            return
        if "StrEnum" in headers and "auto()" in genome.signature(symbol):
            yield f"The value of {symbol.qualified} is made from its name."
        quoted = re.compile(rb"""(?<=["'])%b(?=["'])""" % re.escape(encode(symbol.name)))
        for path, site in genome.sites(*owner):
            data = genome.snapshot.read_if_small(path)
            if _FINDS_MEMBER.match(data, site[1]):
                yield f"{path}:{site[2]} finds the members of {symbol.parent} by their names."
            spelled = {found.start() for found in quoted.finditer(data)} if b".name" in data else ()
            if spelled and spelled - linked_starts(genome, path):
                yield f"{path} has the string {symbol.name}, and may compare it with the name."

    def _as_bean_property(self, symbol: Symbol) -> Iterator[str]:
        """Yield what reaches Java's `getCity` and `setCity` under the name `city`."""
        accessor = _ACCESSOR.fullmatch(symbol.name)
        if not (accessor and symbol.kind == "method" and family_of(symbol.path).name == "java"):
            return
        name, snapshot = accessor[1].lower() + accessor[2], self._genome.snapshot
        for path, start, end in self._holders(self._related.owners({symbol[:2]}), reach=True):
            if found := _BINDS_BEANS.search(snapshot.read_if_small(path), start, end):
                yield f"{decode(found[1])} may use it as the property {name}, in {path}."
        in_expression = re.compile(rb"[$*#]\{[^}]*(?<!\w)%b\b" % re.escape(encode(name)))
        for path in sorted(path for path in snapshot.paths if path.endswith(_JAVA_TEMPLATES)):
            if in_expression.search(snapshot.read_if_small(path)):
                yield f"The template {path} may read it as the property {name}."

    def _holders(self, owners: set[Key], *, reach: bool) -> Iterator[tuple[str, int, int]]:
        """Yield the types' own code, and with `reach`, the files that use them or a holder."""
        genome, pending = self._genome, sorted(owners)
        for key in pending:
            yield from ((key[0], each.start, each.end) for each in genome.named(*key))
            for path, site in genome.sites(*key) if reach else ():
                yield path, 0, len(genome.snapshot.read_if_small(path))
                for holder in genome.named(*site_owner(path, site)):
                    if holder.kind == "field" and (path, holder.parent) not in pending:
                        pending.append((path, holder.parent))
