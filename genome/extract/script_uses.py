"""Collect the uses that are not plain names: keys, names in strings, and the words of markup."""

import re

from tree_sitter import Node

from empryo.genome.base.source import decode, encode
from empryo.genome.extract.bindings import Names
from empryo.genome.extract.components import content_of, key_of
from empryo.genome.extract.facts import UNKNOWN, Term, UseKind, member_of
from empryo.genome.extract.jsdoc import read_comments
from empryo.genome.extract.script_terms import ScriptTerms, literal_keys
from empryo.genome.languages.markup.model import camel_case
from empryo.genome.syntax.nodes import parts

_TAKES_KEYS = re.compile(r"Omit|Pick|Except|Optional|Required|Partial|Nullable|Without|Keys?$")
"""The generic types whose later arguments are keys of the first."""
_UPDATE = re.compile(rb"""["']update:(\w+)["']""")
"""The event by which a Vue component changes a prop."""
_SPIES = (rb"spyOn\(", rb"replaceProperty\(")
_LAZY_LOADERS = (rb"lazy\(", rb"defineAsyncComponent\(", rb"dynamic\(")
"""Patterns that start with plain text are searched for many times faster than one alternation."""
_MATCHER = re.compile(rb"\.to(?:Be|Equal|StrictEqual|Contain)\($")


def bind_augmented_names(names: Names) -> None:
    """Bind what an augmentation declares again."""
    for match in names.syntax.matches("augments"):
        name = match["augments"][0]
        term = ("member", names.module(match["module"][0]), names.syntax.text(name))
        names.use(term, name, "type")
        if binding := names.scopes.lookup(term[2], name.start_byte):
            binding.origins, binding.is_reference = [("term", term)], True


def read_further_uses(names: Names, terms: ScriptTerms) -> None:
    """Add the uses to `names`. This must run before the plain names are read."""
    reader = _Reader(names, terms)
    reader.patterns()
    reader.literals()
    reader.key_types()
    reader.strings()
    reader.markup()
    read_comments(names, terms)


class _Reader:
    """Reads one file. It claims no name, since `{ a }` is a use of a variable too."""

    def __init__(self, names: Names, terms: ScriptTerms) -> None:
        self._names, self._terms, self._syntax = names, terms, names.syntax

    def _use(self, form: str, holder: Term, key: Node | None, kind: UseKind = "value") -> None:
        """Record a `member`, which may be a use if its holder is unknown, or a `key`."""
        if key is None or (form == "key" and holder is UNKNOWN):
            return
        if (name := self._syntax.text(key)).replace("$", "_").isidentifier():
            self._names.uses[form, holder, name].append((*key.byte_range, kind))

    def patterns(self) -> None:
        imported = {m["name"][0] for m in self._syntax.matches("import") if "name" in m}
        for match in self._syntax.matches("pattern"):
            whole = self._terms.taken_apart(match["pattern"][0])
            for key in map(key_of, parts(match["pattern"][0])):
                self._use("member", whole, None if key in imported else key)

    def literals(self) -> None:
        """Read the keys of objects and the attributes of JSX elements."""
        symbols = {each.name for each in self._names.definitions if each.qualified}
        for match in self._syntax.matches("literal"):
            literal = match["literal"][0]
            if not literal.named_child_count or self._is_asserted(literal.start_byte):
                continue
            if (expected := self._terms.expected(literal)) is not UNKNOWN:
                for key in map(key_of, parts(literal)):
                    self._use("key", expected, key, "override" if key in symbols else "value")
        for match in self._syntax.matches("attribute"):
            self._use("key", self._terms.props_of(match["element"][0]), match["attribute"][0])
        for match in self._syntax.matches("filled"):
            opening, props = match["filled"][0], self._terms.props_of(match["filled"][0])
            if props is not UNKNOWN and opening.parent and opening.parent.named_child_count > 2:
                end = opening.end_byte
                self._names.uses["key", props, "children"].append((end - 1, end, "value"))
        component = self._terms.component
        for entry in parts(watched) if (watched := component.option("watch")) else ():
            self._use("key", component.props, key_of(entry))
        for field in component.fields:
            if field.name.type == "shorthand_property_identifier":
                self._names.claimed.discard(field.name.start_byte)

    def key_types(self) -> None:
        """Read `T["a"]`, `Pick<T, "a">` and `Exclude<keyof T, "a">`."""
        for match in self._syntax.matches("keyed"):
            holder, *others = parts(match["keyed"][0])
            if "base" in match and not _TAKES_KEYS.search(self._syntax.text(match["base"][0])):
                if holder.type != "index_type_query":
                    continue
                holder = parts(holder)[0]
            for key in (key for other in others for key in literal_keys(self._aliased(other))):
                self._use("key", self._terms.typed(holder), key, "type")

    def _aliased(self, name: Node) -> Node:
        """Return the type that a name of this file stands for, or else the node itself."""
        text = self._syntax.text(name) if name.type == "type_identifier" else ""
        aliases = (
            d for d in self._names.definitions if text and (d.text, d.kind) == (text, "type")
        )
        return next(filter(None, (d.node.child_by_field_name("value") for d in aliases)), name)

    def strings(self) -> None:
        terms = self._terms
        for match in self._syntax.matches("index"):
            self._use("member", terms.value(match["receiver"][0]), content_of(match["index"][0]))
        data = self._syntax.source.data
        for match in self._syntax.matches("passed"):
            string = match["passed"][0]
            start, end = string.byte_range
            if data[start + 1 : end - 1].replace(b"_", b"").isalnum() and not self._is_asserted(
                start
            ):
                self._use("key", terms.wrap("keyed", terms.expected(string)), content_of(string))
        for pattern in (*_SPIES, *_LAZY_LOADERS):
            for called in re.finditer(pattern, data):
                listed = self._syntax.node_at(called.end() - 1, called.end()).parent
                if listed and listed.type == "arguments" and parts(listed):
                    self._by_name(pattern in _SPIES, *parts(listed)[:2])

    def _is_asserted(self, start: int) -> bool:
        """Return whether a value goes to a test's matcher. Those are many, and expect no type."""
        return bool(_MATCHER.search(self._syntax.source.data, max(start - 16, 0), start))

    def _by_name(self, is_spy: bool, first: Node, second: Node | None = None) -> None:
        """Read `spyOn(cart, "total")`, or the default export in `lazy(() => import("./Cart"))`."""
        if is_spy:
            self._use("member", self._terms.value(first), content_of(second), "string")
        elif (body := first.child_by_field_name("body")) and body.children:
            module = self._terms.value(body)
            if module[0] == "module":
                default = ("alias", ("member", module, "default"))
                self._names.uses[default].append((*body.children[0].byte_range, "value"))

    def markup(self) -> None:
        markup, terms, uses = self._syntax.markup, self._terms, self._names.uses
        for word in markup.words:
            start, end = word.span
            text = self._syntax.chars[start:end]
            if word.role == "ref":
                by_string = rb"""useTemplateRef[^(]*\(\s*["']%b["']""" % re.escape(encode(text))
                is_variable = markup.sees_script and text in self._names.scopes.top.bindings
                if is_variable and not re.search(by_string, self._syntax.masked):
                    uses["name", text].append((start, end, "value"))
            elif word.role in ("prop", "event", "model", "content"):
                uses[terms.named_by(word)].append((start, end, "value"))
            elif word.role == "variable":
                name = camel_case(text)
                is_own = terms.is_from_component(name, start)
                term, is_use = (terms.from_component if is_own else terms.name)(name, start)
                if is_use:
                    uses[term].append((start, end, "value"))
            elif markup.sees_script:
                self._tag(text.split("."), start)
        for event in (
            _UPDATE.finditer(self._syntax.source.data) if markup.framework == "vue" else ()
        ):
            uses["key", terms.component.props, decode(event[1])].append((*event.span(1), "string"))
        for match in self._syntax.matches("use") if markup.framework == "svelte" else ():
            node = match["use"][0]
            if terms.is_store(name := self._syntax.text(node)):
                self._names.claimed.add(node.start_byte)
                uses["name", name[1:]].append((node.start_byte + 1, node.end_byte, "value"))

    def _tag(self, steps: list[str], start: int) -> None:
        """Read the name of a component or a directive, which may be `Form.Field`."""
        term: Term | None = None
        for step in steps:
            end = start + len(step.encode(errors="surrogateescape"))
            term = (
                member_of(term, step)
                if term
                else ("name", self._terms.component_named((start, end)))
            )
            if not term[1]:
                return
            self._names.uses[term].append((start, end, "value"))
            start = end + 1
