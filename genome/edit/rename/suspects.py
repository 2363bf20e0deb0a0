"""Find the places that spell a symbol's name, and that the genome links to nothing for sure."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from posixpath import basename, splitext
from typing import Literal, NamedTuple

from tree_sitter import Node

from empryo.genome.base.source import Source, encode
from empryo.genome.edit.imports.specifiers import module_name
from empryo.genome.edit.rename.markup_names import stray_attributes
from empryo.genome.edit.rename.occurrences import (
    PROSE,
    files_matching,
    is_comment_or_doc,
    is_never_a_use,
    is_text_node,
    may_mention,
    occurrences,
    whole_name,
)
from empryo.genome.edit.rename.places import Place
from empryo.genome.edit.rename.related_symbols import RelatedSymbols, are_kindred
from empryo.genome.extract.bindings import Names
from empryo.genome.extract.facts import BY_NAME, Term
from empryo.genome.index.genome import Genome
from empryo.genome.languages import families_in, language_of
from empryo.genome.languages.typescript import GLOBAL
from empryo.genome.query.by_name import settled_elsewhere
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import FOREIGN, MISSING, NAMED
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import enclosing
from empryo.genome.syntax.tree import ParsedFile

Form = Literal[
    "member", "foreign", "lookup", "keyword", "key", "string", "code", "embedded", "guess"
]
"""`member` is `x.name` on a value of unknown type, and `foreign` on what seems to be a library's.
`lookup` is such a member in a string or a template. `keyword`, `key` and `string` spell the name
as data. `code` is any unexplained name, and `embedded` one in code that Empryo does not read.
`guess` is a site that the genome has as `likely`."""

_REASONS: dict[Form, str] = {
    "member": "The type of the value before .{0} is unknown.",
    "foreign": "The type of the value before .{0} is not certain.",
    "lookup": "This looks {0} up by name, in a value whose type is unknown.",
    "keyword": "The keyword {0} goes to code that may take it for the field.",
    "key": "This object has the key {0}, and may stand for the type.",
    "string": "This string is the name {0}, and code may look it up.",
    "code": "Nothing tells what {0} means here.",
    "embedded": "This code is not indexed, and has the name {0}.",
}
STAND_IN = re.compile(rb"(Mock|Namespace|Stub|Bunch|[pP]atch(\.\w+)?|autospec|configure_mock)$")
"""The callees that make a test double, whose members are their keywords."""
_STRINGS = ("string_content", "string_fragment")
_FIELD = re.compile(r"^field_name|shorthand_field")
_IN_TEMPLATE = re.compile(rb"(?:\{[{%][^{}]*[\w)\]]|\{[\w.]+)\.\Z")
_TEMPLATE_FILE = re.compile(r"\.(s?tpl|tmpl|mako|pt|hbs|mustache|njk|liquid)$")
_TAKES_BY_NAME = re.compile(rb"""getfixturevalue\((?!["'])|\ndef __getattr__\(""")
_EVALUATES = re.compile(rb"""\b(eval|exec|timeit)\(f?["']""")
_HISTORY = re.compile(r"(^|/)migrations/[^/]*\.py$")
_IN_MARKUP_CODE = re.compile(rb"""(?:\{[^{}]*|[:@][\w.-]+=["'][^"']*|\bv-[\w.-]+=["'][^"']*)\Z""")


class Suspect(NamedTuple):
    """Describes a place that may be a use."""

    place: Place
    form: Form
    receiver: Term | None = None
    """The value of which it is a member."""


class Suspects:
    """Finds the suspects for one name, which is defined in `paths`."""

    def __init__(
        self, genome: Genome, related: RelatedSymbols, name: str, paths: frozenset[str]
    ) -> None:
        self._genome, self._related, self._evaluator = genome, related, related.evaluator
        self._name, self._paths = name, paths
        self._families = families_in(paths)

    def find(self, *, is_member: bool, is_field: bool) -> list[Suspect]:
        found = list(self._members(is_member))
        is_script = any(family.name == "typescript" for family in self._families)
        if is_script and not is_member and not any(map(self._is_offered_by, self._paths)):
            # Only a test that holds a Vue component's `vm` reaches what its file keeps to itself.
            found = [each for each in found if (each.receiver or ())[::2] == ("member", "vm")]
            return found + list(self._in_own_files())
        if is_script:
            attributes = stray_attributes(self._genome, self._evaluator, self._name, self._paths)
            found += (Suspect(place, "code") for place in attributes)
        seen = {suspect.place.location for suspect in found}
        word = whole_name(self._name, self._families)
        for source in files_matching(self._genome, word, self._name):
            taken = linked_starts(self._genome, source.path)
            taken |= settled_elsewhere(self._evaluator, source.path, self._name)
            for start, form in self._spellings(source, word, is_member):
                is_new = start not in taken and (source.path, start) not in seen
                if is_new and (
                    is_field or form != "keyword" or _is_given_to_a_double(source, start)
                ):
                    found.append(self._suspect(source, start, form))
                    seen.add((source.path, start))
        current = (each for each in found if not _HISTORY.search(each.place.path))
        return sorted(current, key=lambda suspect: suspect.place)

    def _is_offered_by(self, path: str) -> bool:
        """Return whether a script offers the name to other files, as an export or a global."""
        facts = self._genome.facts(path)
        if not facts or self._name not in facts.by_name:
            return True
        if path.endswith((".vue", ".svelte")) or facts.exports:
            values = (self._evaluator.lookup.export(path, name) for name in facts.exports)
            return any(value[1:] == (path, self._name) for each in values for value in each)
        return GLOBAL in facts.hints

    def _in_own_files(self) -> Iterator[Suspect]:
        word = whole_name(self._name, self._families)
        for source in map(self._genome.snapshot.source, sorted(self._paths)):
            taken = linked_starts(self._genome, source.path)
            for start, form in self._spellings(source, word, False):
                yield from [self._suspect(source, start, form)] if start not in taken else ()

    def _suspect(self, source: Source, start: int, form: Form) -> Suspect:
        reason = _REASONS[form].format(self._name)
        return Suspect(Place.of(source, start, self._name, reason), form)

    @cached_property
    def near(self) -> set[str]:
        """The files that define the name, or use or import a file that does."""
        genome, paths = self._genome, self._paths
        if components := {path for path in paths if path.endswith((".vue", ".svelte"))}:
            # A component is no symbol, so nothing links it to those that import it from a barrel.
            paths |= {
                p for p in genome.files if components.intersection(genome.imports(p).values())
            }
        importers = (p for p in genome.files if not paths.isdisjoint(genome.imports(p).values()))
        return {*paths, *importers, *(user for path in paths for user in genome.users_of(path))}

    def _is_kindred(self, path: str) -> bool:
        return any(are_kindred(path, family) for family in self._families)

    def _members(self, is_member: bool) -> Iterator[Suspect]:
        for path, term, uses in self._related.member_terms(self._name):
            if language_of(path) and not self._is_kindred(path):
                continue
            values = self._evaluator.evaluate(path, term)
            if any(value[0] not in ("foreign", "missing") for value in values):
                continue
            if values and not (
                is_member or is_lazy_module(self._genome, self._evaluator, path, term[1])
            ):
                continue
            source = self._genome.snapshot.source(path)
            taken = linked_starts(self._genome, path)
            for start, _, kind in uses:
                form: Form = "lookup" if kind in BY_NAME else "member"
                form = "foreign" if values and MISSING not in values else form
                if kind != "import" and start not in taken:
                    place = self._suspect(source, start, form).place._replace(kind=kind)
                    yield Suspect(place, form, term[1])

    def _spellings(
        self, source: Source, word: re.Pattern[bytes], is_member: bool
    ) -> Iterator[tuple[int, Form]]:
        path, data = source.path, source.data
        if not is_member:
            yield from self._dotted(source)
        if not self._is_kindred(path):
            yield from self._embedded(source, word, is_member)
            return
        syntax = parse(source)
        if not all(family.measured for family in self._families):
            is_explained = self._explained(syntax)
            for start, node in occurrences(source, word):
                if node and not is_text_node(node) and not is_explained(start):
                    yield start, "code"
            return
        for start, node in occurrences(source, word):
            if node is None:
                is_code = syntax.has_unread_markup and _IN_MARKUP_CODE.search(data[:start][-300:])
                is_alike = data.endswith(b".", 0, start) == is_member
                if is_code and is_alike and (is_member or path in self.near):
                    yield start, "embedded"
            elif node.type in _STRINGS and node.text == encode(self._name):
                if is_member or path in self.near or _TAKES_BY_NAME.search(data):
                    yield start, "string"
            elif node.type in _STRINGS:
                is_python_data = is_member and path.endswith(".py") and not is_comment_or_doc(node)
                if (is_python_data and _IN_TEMPLATE.search(data, node.start_byte, start)) or (
                    not is_member
                    and path.endswith(".py")
                    and self._is_in_script(source, node, start)
                ):
                    yield start, "embedded"
            elif is_member and (form := _data_form(node)):
                yield from [(start, form)] if path in self.near or form == "keyword" else ()

    def _is_in_script(self, source: Source, content: Node, start: int) -> bool:
        """Return whether a Python string is code that may use the name, as for `eval` or `-c`."""
        text, before = content.text or b"", source.data[max(content.start_byte - 12, 0) : start]
        if is_comment_or_doc(content):
            return False
        if _EVALUATES.search(before) and not before.endswith(b"."):
            return source.path in self.near
        stems = (module_name(self._genome, path).rpartition(".")[2] for path in self._paths)
        return any(
            before.endswith(encode(f"{stem}.")) and re.search(rb"\bimport\b", text)
            for stem in stems
        )

    def _dotted(self, source: Source) -> Iterator[tuple[int, Form]]:
        """Yield the name after its module's in a script or a setting, as in `gunicorn web:app`."""
        path, word = source.path, re.escape(encode(self._name))
        if self._is_kindred(path) or path.endswith(PROSE) or is_never_a_use(path):
            return
        modules = [module_name(self._genome, own) for own in self._paths]
        if path.endswith((".yml", ".yaml", ".tf")) and re.search(rb"[hH]andler", source.data):
            # A cloud function's entry is its file's stem and its name, as in `src/jobs.run`.
            scripts = (own for own in self._paths if own.endswith((".ts", ".js", ".mjs")))
            modules += (splitext(basename(own))[0] for own in scripts)
        for module in filter(None, modules):
            escaped = re.escape(encode(module))
            pattern = rb"(?<![\w.])(?:%b[.:]|from %b import [\w, ]*\b)(%b)\b" % (
                escaped,
                escaped,
                word,
            )
            for found in re.finditer(pattern, source.data):
                before = source.data[source.line_start(found.start()) : found.start()]
                if not before.lstrip().startswith((b"#", b"//", b"*")):
                    yield found.start(1), "embedded"

    def _embedded(
        self, source: Source, word: re.Pattern[bytes], is_member: bool
    ) -> Iterator[tuple[int, Form]]:
        """Yield the name in a script or a page that the genome has no uses of."""
        path, data = source.path, source.data
        facts = self._genome.linked_facts(path)
        if (facts and facts.uses()[0]) or not may_mention(path, self._families):
            return
        if is_member and _TEMPLATE_FILE.search(path):
            starts = (match.start() for match in word.finditer(data))
            found = (at for at in starts if _IN_TEMPLATE.search(data, max(at - 300, 0), at))
            yield from ((start, "embedded") for start in found)
        if not any(family.embedded_in(path, lambda: data) for family in self._families):
            return
        stems = (
            splitext(basename(re.sub(r"/(__init__|index)\.\w+$", "", p)))[0] for p in self._paths
        )
        packages = (own.removeprefix("src/").partition("/")[0] for own in self._paths)
        names = b"|".join(re.escape(encode(name)) for name in (*stems, *packages))
        if re.search(rb"(?:import|from|require)\b.*\b(?:%s)\b" % names, data):
            starts = (match.start() for match in word.finditer(data))
            found = (at for at in starts if not is_member or data.endswith(b".", 0, at))
            yield from ((start, "embedded") for start in found)

    def _explained(self, syntax: ParsedFile) -> Callable[[int], bool]:
        """Return a test of whether the name at an offset surely means something else."""
        names, source, name = Names(syntax).bind_all(), syntax.source, self._name
        parts = (part for definition in names.definitions for part in definition.parts)
        known = {part.name.start_byte for part in parts if part.kind != "extension"}
        known |= _starts(syntax, "local", "parameter")
        members = {match["name"][0].start_byte for match in syntax.matches("member")}
        members |= _starts(syntax, "keyword", "label")
        for path, term, uses in self._related.member_terms(name):
            # A member of a type from outside the project, or a module.
            values = self._evaluator.evaluate(path, term) if path == source.path else ()
            if values == (FOREIGN,) or any(v[0] not in (*NAMED, "missing") for v in values):
                known.update(use[0] for use in uses)

        def is_explained(at: int) -> bool:
            node = syntax.node_at(at, at + 1)
            # `{ a }` names a field as well as a variable.
            is_field = node.parent and _FIELD.search(f"{node.type} {node.parent.type}")
            if at in known or at in members or is_field:
                return at in known
            # PHP's variables have a `$` in their names, and its fields do not.
            start = at - source.data.endswith(b"$", 0, at)
            variants = ((name, at), (f"${name}", start))
            return start in known or any(names.scopes.lookup(*spelling) for spelling in variants)

        return is_explained


def is_lazy_module(genome: Genome, evaluator: Evaluator, path: str, term: Term | None) -> bool:
    """Return whether a value is a Python module that supplies names by `__getattr__`."""
    modules = (v[1] for v in evaluator.evaluate(path, term) if v[0] == "module") if term else ()
    return any(genome.facts(module) and genome.named(module, "__getattr__") for module in modules)


def linked_starts(genome: Genome, path: str) -> set[int]:
    """Return the offsets of a file's names that surely mean some symbol."""
    links = (sites for by_name in genome.links(path).values() for sites in by_name.values())
    symbols = genome.symbols(path) if genome.facts(path) else ()
    # A destructor's name begins with `~`.
    defined = (at + each.name.startswith("~") for each in symbols for at in each.name_starts)
    return {*defined, *(site[0] for sites in links for site in sites if site[5] != "likely")}


def _is_given_to_a_double(source: Source, start: int) -> bool:
    """Return whether a keyword gives a member to a test double, as in `Mock(fetch=...)`."""
    call = enclosing(parse(source).node_at(start, start + 1), frozenset({"call"}))
    return bool(call and STAND_IN.search(call.children[0].text or b""))


def _starts(syntax: ParsedFile, *roles: str) -> set[int]:
    return {match[role][0].start_byte for role in roles for match in syntax.matches(role)}


def _data_form(node: Node) -> Form | None:
    parent = node.parent or node
    if parent.type in ("keyword_argument", "keyword_pattern") and parent.children[0] == node:
        return "keyword"
    is_pair = parent.type == "pair" and node.type == "property_identifier"
    return "key" if is_pair or node.type == "shorthand_property_identifier" else None
