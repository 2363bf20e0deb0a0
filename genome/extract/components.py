"""Read what a component's script declares for its markup and for its parents: props and members."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from empryo.genome.base.source import decode
from empryo.genome.extract.definitions import Definition
from empryo.genome.extract.facts import UNKNOWN, Term
from empryo.genome.extract.terms import Scopes, Terms, bounded
from empryo.genome.syntax.nodes import Span, parts
from empryo.genome.syntax.tree import ParsedFile

_OPTIONS = "default"
"""The owner of all that a Vue component's options put on `this`."""
_SELECTOR = re.compile(rb"""\bselector\s*:\s*["'`]([^"'`]+)""")
_TEMPLATE_URL = re.compile(rb"""\btemplateUrl\s*:\s*["'`]([^"'`]+)""")
_KEY_TYPES = ("property_identifier", "shorthand_property_identifier")


def template_selector(path: str) -> str:
    """Return the name under which a template finds the Angular components that use it."""
    return "<{}>".format(re.sub(r"[.\s]", ":", path))


def key_of(entry: Node) -> Node | None:
    """Return the node that holds the name of an entry in an object or a pattern."""
    if entry.type == "object_assignment_pattern":
        return entry.child_by_field_name("left")
    key = entry.child_by_field_name("key") or entry.child_by_field_name("name") or entry
    if key.type == "string":
        return content_of(key)
    return key if key.type.removesuffix("_pattern") in _KEY_TYPES else None


def content_of(node: Node | None) -> Node | None:
    """Return the text between the quotation marks of a plain string."""
    is_plain = node and node.type == "string" and node.named_child_count == 1
    return node.named_children[0] if node and is_plain else None


def first_in(call: Node, field: str) -> Node | None:
    """Return the first of a call's `arguments` or `type_arguments`."""
    listed = call.child_by_field_name(field)
    return next(iter(parts(listed)), None) if listed else None


class Component:
    """Describes the component of one file. Most files have none, and give only unknown terms."""

    def __init__(self, syntax: ParsedFile, scopes: Scopes, terms: Terms) -> None:
        self._syntax, self._scopes, self._terms = syntax, scopes, terms
        self.framework = syntax.markup.framework
        for group in ("methods", "computed"):
            if scope := scopes.opened_by(self.option(group)):
                scope.owner = _OPTIONS

    @cached_property
    def options(self) -> Node | None:
        """The object that a Vue component exports, with or without `defineComponent`."""
        for match in self._syntax.matches("export") if self.framework == "vue" else ():
            if value := match["value"][0] if "value" in match else None:
                argument = first_in(value, "arguments") or value
                return argument if argument.type == "object" else None
        return None

    def option(self, name: str) -> Node | None:
        for entry in parts(self.options) if self.options else ():
            if (key := key_of(entry)) and self._syntax.text(key) == name:
                return entry.child_by_field_name("value") or entry
        return None

    def _macro(self, name: str) -> Node | None:
        """Return the call of a function that the framework's compiler replaces."""
        calls = self._syntax.matches("call") if self.framework in ("vue", "svelte") else ()
        return next(
            (m["call"][0] for m in calls if self._syntax.text(m["callee"][0]) == name), None
        )

    @cached_property
    def fields(self) -> list[Definition]:
        """The props, data and results of `setup` that a Vue component lists in objects."""
        macro = self._macro("defineProps")
        lists = [self.option("props"), macro and first_in(macro, "arguments")]
        lists += (listed for name in ("data", "setup") for listed in self._returned_by(name))
        fields = []
        for listed in lists:
            for entry in parts(listed) if listed and listed.type in ("object", "array") else ():
                if entry.type != "method_definition" and (
                    key := key_of(entry) or content_of(entry)
                ):
                    name, scope = self._syntax.text(key), self._scopes.at(key.start_byte)
                    field = Definition(
                        "field", key, name, entry, {}, scope, None, f"{_OPTIONS}.{name}"
                    )
                    field.implicit, field.statement, field.end = True, entry, entry.end_byte
                    fields.append(field)
        return fields

    def _returned_by(self, option: str) -> Iterator[Node]:
        function = self._scopes.opened_by(self.option(option))
        if function and function.body:
            results = [node for node in parts(function.body) if node.type == "return_statement"]
            for holder in results or [function.body]:
                yield from parts(holder)[:1] if holder.type != "statement_block" else ()

    def holds_this(self, offset: int) -> bool:
        """Return whether `this` is a Vue component at `offset`."""
        if not (self.options and self.options.start_byte <= offset < self.options.end_byte):
            return False
        scope, functions = self._scopes.at(offset), []
        while scope.parent:
            functions += (
                [scope] if scope.kind == "function" and scope.node.type != "arrow_function" else []
            )
            scope = scope.parent
        return len(functions) == 1

    def instance(self, offset: int) -> Term:
        """Return the term whose members the markup at `offset` names without a receiver."""
        if self.framework != "angular":
            return self.props
        return self._terms.wrap("instance", self._decorated_class(offset))

    def selectors(self) -> Iterator[tuple[str, Term]]:
        """Yield each tag, `[attribute]` or template of an Angular class, with that class."""
        data, folder = self._syntax.source.data, posixpath.dirname(self._syntax.source.path)
        for match in _TEMPLATE_URL.finditer(data) if self.framework == "angular" else ():
            path = posixpath.normpath(posixpath.join(folder, decode(match[1])))
            yield template_selector(path), self._decorated_class(match.start())
        for match in _SELECTOR.finditer(data) if b"@angular/core" in data else ():
            for choice in decode(match[1]).split(","):
                if names := re.findall(r"\[\w+\]", choice) or re.findall(r"[\w-]+", choice):
                    yield names[0], self._decorated_class(match.start())

    def _decorated_class(self, offset: int) -> Term:
        classes = (
            scope
            for match in self._syntax.matches("scope.class")
            if (scope := self._scopes.opened_by(match["scope.class"][0]))
            and scope.node.type.endswith("class_declaration")
            and scope.body_start > offset
        )
        decorated = min(classes, key=lambda scope: scope.body_start, default=None)
        return ("symbol", decorated.owner) if decorated and decorated.owner else UNKNOWN

    @cached_property
    def props(self) -> Term:
        if self.framework == "vue":
            own: Term = ("shape", _OPTIONS) if self.options or self.fields else UNKNOWN
            return self._terms.either([self._type_argument("defineProps"), own])
        if self.framework == "astro":
            return (
                ("instance", ("name", "Props")) if "Props" in self._scopes.top.bindings else UNKNOWN
            )
        if call := self._macro("$props"):
            declared = call.parent and call.parent.child_by_field_name("type")
            return self._terms.typed(parts(declared)[0]) if declared else UNKNOWN
        return ("exports",) if self.framework == "svelte" else UNKNOWN

    @cached_property
    def events(self) -> Term:
        return self._type_argument("defineEmits")

    def _type_argument(self, macro: str) -> Term:
        declared = (call := self._macro(macro)) and first_in(call, "type_arguments")
        return self._terms.typed(declared) if declared else UNKNOWN

    def exported(self, default: Term) -> Term:
        """Return the default export, as a function that takes props, events and then slots."""
        taken = self.props, self.events, self._slots()
        if all(term is UNKNOWN for term in taken):
            return default
        return self._terms.either([default, ("callable", *taken)])

    def _slots(self) -> Term:
        """Return an object that holds, under each slot's name, the props that the slot passes."""
        slots = [
            ("entry", ("object", *map(self._slot_prop, props, props.values())), name)
            for name, props in self._syntax.markup.slots.items()
        ]
        return bounded(("object", *slots)) if slots else UNKNOWN

    def _slot_prop(self, name: str, value: Span) -> Term:
        return ("entry", self._terms.value(self._syntax.node_at(*value)), name)
