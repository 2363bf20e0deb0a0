"""Extend terms by what is particular to TypeScript: structural types, context and components."""

import re
from collections.abc import Sequence
from functools import cached_property, partial

from tree_sitter import Node

from empryo.genome.base.source import encode
from empryo.genome.extract.components import Component, content_of, first_in, key_of
from empryo.genome.extract.definitions import Definition
from empryo.genome.extract.facts import LITERAL, UNKNOWN, Term, member_of
from empryo.genome.extract.script_flow import instance_tests
from empryo.genome.extract.terms import Binding, Scope, Scopes, Terms, bounded
from empryo.genome.languages.markup.model import Word, camel_case
from empryo.genome.languages.profile import words
from empryo.genome.syntax.nodes import Span, has_token, parts
from empryo.genome.syntax.tree import Match, ParsedFile

_MAX_PARAMETERS = 8
_MAX_NESTING = 12
_MAX_ENTRIES = 24
_MAX_ITEMS = 4
_MAX_SELECTORS = 64
_FUNCTION_VALUES = ("arrow_function", "function_expression")
_PARAMETERS = ("required_parameter", "optional_parameter")
_TRANSPARENT = words(
    """parenthesized_expression ternary_expression await_expression non_null_expression
    jsx_expression as_expression spread_element"""
)
_BEGIN_WITH_OTHERS = ("ternary_expression", "binary_expression", "arrow_function")
"""These may begin with a condition or a parameter, which is not their value."""
_VUE = {
    **dict.fromkeys(words("ref shallowRef computed defineModel Ref ShallowRef"), "boxed"),
    **dict.fromkeys(words("ComputedRef WritableComputedRef MaybeRef ModelRef"), "boxed"),
    **dict.fromkeys(words("reactive shallowReactive readonly withDefaults inject unref"), "same"),
    **dict.fromkeys(words("toRefs toRaw markRaw InjectionKey Reactive ToRefs UnwrapRef"), "same"),
}
_WRAPPERS: dict[str, dict[str, str]] = {
    "vue": _VUE,
    "pinia": {"storeToRefs": "same", "defineStore": "giving"},
    "svelte": {"$state": "same", "$derived": "same", "$bindable": "same"},
    "svelte/store": {
        **dict.fromkeys(words("writable readable Writable Readable"), "boxed"),
        "get": "unboxed",
    },
    "rxjs": dict.fromkeys(words("Observable Subject BehaviorSubject ReplaySubject"), "boxed"),
    "@angular/core": {
        **dict.fromkeys(words("signal computed input model Signal WritableSignal"), "giving"),
        "inject": "instance",
    },
}
"""By module, the functions and types that wrap their argument, each with the form of the result.

A `boxed` value is in `.value`, and markup or a subscription takes it out.
"""
_WRAPPER_NAMES = frozenset(name for names in _WRAPPERS.values() for name in names)
_ASYNC_PIPE = re.compile(rb"""([\w$.?!()]+)\s*\|\s*async\s*(?:[;"')]|as\s)""")
_IMPLIED_PROPS = {"model": "modelValue", "content": "children"}
_RENDERS = words(
    """h createElement React.createElement createVNode createApp createSSRApp mount shallowMount
    mountSuspended render hydrate"""
)
"""The functions that take a component and then its props, alone or under the key `props`."""
_DISPLAYS = words("object array")
_MAPS = words("Map ReadonlyMap WeakMap")
_ALIKE = re.compile(
    r"Deep[A-Z]\w+|(Set|With)(Required|Optional)|(Maybe)?Promise(Like)?|Awaitable|Nullable|NoInfer"
    r"|Prettify|Simplify|Expand|Mutable|Mocked|(React\.)?PropsWithChildren"
)
"""The usual names of generic types that have the members of their first argument."""
_LOADERS = words("vi.importActual vi.importMock jest.requireActual jest.requireMock")
_MOCKS = words("vi.mock vi.doMock jest.mock jest.doMock jest.unstable_mockModule")


def literal_keys(node: Node) -> list[Node]:
    """Return the strings of a type such as `"a" | "b"`."""
    keys, pending = [], [node]
    while pending:
        if key := content_of(node := pending.pop()):
            keys.append(key)
        elif node.type in ("literal_type", "union_type", "parenthesized_type"):
            pending += node.named_children
    return keys


class ScriptTerms(Terms):
    """Computes the terms of a TypeScript or JavaScript file, or of a component."""

    def __init__(self, syntax: ParsedFile, scopes: Scopes) -> None:
        super().__init__(syntax, scopes)
        self.component = Component(syntax, scopes, self)
        self.modules: set[str] = set()
        """The specifiers that terms name, and that no import does."""
        self.template_of = UNKNOWN
        """The component, where the whole file is its template."""
        self._markup = syntax.markup
        self._narrowings = instance_tests(syntax)
        self._displays = _DISPLAYS
        self._expected: dict[Span, Term] = {}
        self._forms.update(
            (m["keyof"][0].byte_range, ("keyof", m)) for m in syntax.matches("keyof")
        )

    def module(self, specifier: str) -> Term:
        self.modules.add(specifier)
        return ("module", specifier)

    # Names

    def name(self, name: str, offset: int) -> tuple[Term, bool]:
        if self._markup.framework:
            if name == "Astro" and self.component.props is not UNKNOWN:
                return ("object", ("entry", self.component.props, "props")), False
            if self.is_store(name):
                return ("unboxed", self.name(name[1:], offset)[0]), False
            if self._markup.holding(offset, offset) and self.is_from_component(name, offset):
                return self.from_component(name, offset)
        return super().name(name, offset)

    def is_store(self, name: str) -> bool:
        """Return whether a name is Svelte's `$count`, which reads the store `count`."""
        top = self._scopes.top.bindings
        return name[:1] == "$" and self._markup.framework == "svelte" and name[1:] in top

    def is_from_component(self, name: str, offset: int) -> bool:
        """Return whether neither the markup nor a script binds a name that the markup has."""
        is_in_script = self._markup.sees_script and name in self._scopes.top.bindings
        return not (is_in_script or self._scopes.lookup(name, offset) or offset in self.typenames)

    def from_component(self, name: str, offset: int) -> tuple[Term, bool]:
        if self._markup.framework not in ("vue", "angular") or name.startswith("$"):
            return self.component.props if name == "$props" else UNKNOWN, False
        instance = self.either([self.template_of, self.component.instance(offset)])
        return (instance, False) if name == "this" else (("member", instance, name), True)

    def enclosing_class(self, word: str, offset: int) -> Term | None:
        if word == "this" and self.component.holds_this(offset):
            return self.component.props
        declared = self._own_this(offset) if word == "this" else UNKNOWN
        return super().enclosing_class(word, offset) if declared is UNKNOWN else declared

    def _own_this(self, offset: int) -> Term:
        """Return `this` in a function that declares it, or that is put on a prototype."""
        scope = self._scopes.at(offset).nearest("function", "class")
        while scope.node.type == "arrow_function" and scope.parent:
            scope = scope.parent.nearest("function", "class")
        if scope.node.type not in ("function_expression", "function_declaration"):
            return UNKNOWN
        first = first_in(scope.node, "parameters")
        if first and has_token(first, "this") and offset >= first.end_byte:
            return self._declared(first)
        member = self.expected(scope.node)
        is_method = member[0] == "member" and member[1][::2] == ("member", "prototype")
        return member[1] if is_method else UNKNOWN

    # Values

    def _display(self, node: Node) -> Term:
        return self._object(node) if node.type == "object" else self._array(node)

    def _object(self, literal: Node) -> Term:
        """Return the term for an object, with the values in it that may have members."""
        entries: list[Term] = []
        for entry in parts(literal) if literal.named_child_count <= _MAX_ENTRIES else ():
            value, key = entry.child_by_field_name("value") or entry, key_of(entry)
            term = self.value(value) if key and entry.type != "method_definition" else UNKNOWN
            entries += [("entry", term, self._syntax.text(key))] if key and len(term) > 1 else []
        return bounded(("object", *entries)) if entries else UNKNOWN

    def _array(self, literal: Node) -> Term:
        items = [
            self.wrap("element", self.value(parts(item)[0]))
            if item.type == "spread_element" and parts(item)
            else self.value(item)
            for item in literal.named_children[:_MAX_ITEMS]
        ]
        held = self.either(item for item in items if item is not LITERAL)
        return LITERAL if held is UNKNOWN else ("many", held)

    def call_result(self, match: Match) -> Term | None:
        """Return the value of a call that a library or a framework defines."""
        call, callee = match["call"][0], match["callee"][0]
        name = self._syntax.text(callee) if callee.end_byte - callee.start_byte < 20 else ""
        if name in _LOADERS and (specifier := content_of(first_in(call, "arguments"))):
            return self.module(self._syntax.text(specifier))
        if name in ("defineProps", "$props") and self._markup.framework:
            return self.component.props
        if name == "defineEmits":
            return ("callable", ("keys", self.component.events))
        if self._syntax.source.data.endswith(b".map", 0, callee.end_byte):
            mapper = first_in(call, "arguments")
            held = self._returned(mapper) if mapper else UNKNOWN
            return (
                None
                if held is UNKNOWN
                else self.either([("call", self.value(callee)), ("many", held)])
            )
        if name in ("Object.values", "Array.from"):
            return self.wrap("many", self.wrap("element", self._given(call)))
        if name in _MAPS or name in ("Set", "Array"):
            arguments = call.child_by_field_name("type_arguments")
            return ("many", self.typed(parts(arguments)[-1])) if arguments else None
        form = self._wrapper(name)
        return self._wrapped(form, self._given(call)) if form else None

    def _wrapper(self, name: str) -> str:
        """Return the form that `_WRAPPERS` has for a name, by the module that it comes from."""
        if name not in _WRAPPER_NAMES:
            return ""
        binding = self._scopes.top.bindings.get(name)
        if binding is None:
            return _WRAPPERS.get(self._markup.framework, {}).get(name, "")
        for module, forms in _WRAPPERS.items():
            if ("term", ("member", ("module", module), name)) in binding.origins:
                return forms.get(name, "")
        return ""

    def _wrapped(self, form: str, inner: Term) -> Term:
        return inner if form == "same" else self.wrap(form, inner)

    def _given(self, call: Node) -> Term:
        """Return the term for a call's type argument, or else for its argument or its getter."""
        if declared := first_in(call, "type_arguments"):
            return self.typed(declared)
        argument = first_in(call, "arguments")
        if argument and argument.type == "string":
            argument = argument.next_named_sibling  # A name, as that of a store, comes first.
        if argument is None:
            return UNKNOWN
        return (
            self._returned(argument) if argument.type == "arrow_function" else self.value(argument)
        )

    def _returned(self, function: Node) -> Term:
        """Return the term for the result of a function that is written in place."""
        body = function.child_by_field_name("body")
        if body is None or function.child_by_field_name("return_type"):
            return self._declared(function, "return_type")
        if body.type != "statement_block":
            return self.value(body)
        results = (node for node in parts(body) if node.type == "return_statement")
        return self.either(self.value(value) for node in results for value in parts(node))

    def _rare(self, span: Span, form: str, match: Match) -> Term:
        if form == "keyof":
            return self.wrap("keys", self.typed(match["inner"][0]))
        if form == "generic" and "base" in match and (key := content_of(match["argument"][0])):
            return ("member", self.value(match["base"][0]), self._syntax.text(key))
        return super()._rare(span, form, match)

    # Types

    def _typed(self, node: Node) -> Term:
        kind = node.type
        if kind == "type_annotation":
            return self.either(map(self.typed, parts(node)))
        if kind == "object_type":
            scope = self._scopes.opened_by(node)
            return ("shape", scope.owner) if scope and scope.owner else UNKNOWN
        if kind in ("function_type", "call_signature"):
            returns = self.wrap("giving", self._declared(node, "return_type"))
            return self.either([self._signature(node), returns])
        if kind == "conditional_type":
            return self.either(self._declared(node, end) for end in ("consequence", "alternative"))
        if kind == "lookup_type":
            holder, index = self.typed(parts(node)[0]), parts(node)[-1]
            members = [("member", holder, self._syntax.text(key)) for key in literal_keys(index)]
            return (
                self.wrap("alias", self.either(members))
                if members
                else self.wrap("element", holder)
            )
        if kind == "generic_type" and (listed := node.child_by_field_name("type_arguments")):
            return self._generic(
                self._syntax.text(node.children[0]), parts(listed)
            ) or super()._typed(node)
        return super()._typed(node)

    def _generic(self, name: str, arguments: Sequence[Node]) -> Term | None:
        if not arguments:
            return None
        if "Omit" in name and (whole := self.typed(arguments[0])) is not UNKNOWN:
            return ("without", whole, " ".join(map(self._syntax.text, literal_keys(arguments[-1]))))
        if name == "Record" and arguments[0].type == "index_type_query":
            keys = self.typed(parts(arguments[0])[0])
            return self.either([("record", self.typed(arguments[-1])), keys])
        if name in _MAPS or name == "Record":
            return ("many" if name in _MAPS else "record", self.typed(arguments[-1]))
        if form := self._wrapper(name):
            return self._wrapped(form, self.typed(arguments[0]))
        if name == "ReturnType":
            return self.wrap("call", self.typed(arguments[0]))
        if name == "InstanceType":
            return self.wrap("instance", self.typed(arguments[0]))
        if name in ("FC", "React.FC", "FunctionComponent", "React.FunctionComponent"):
            return ("callable", self.typed(arguments[0]))
        return self.typed(arguments[0]) if _ALIKE.fullmatch(name) else None

    def _declared(self, node: Node, field: str = "type") -> Term:
        declared = node.child_by_field_name(field)
        return self.typed(declared) if declared else UNKNOWN

    def takes(self, function: Scope) -> Term:
        return self._signature(function.node)

    def _signature(self, function: Node) -> Term:
        listed = function.child_by_field_name("parameters")
        parameters = (
            [node for node in parts(listed) if not has_token(node, "this")] if listed else []
        )
        return bounded(("callable", *map(self._declared, parameters[:_MAX_PARAMETERS])))

    # What the context expects

    def from_context(self, callback: Match, position: int) -> Term:
        callee = self.value(callback["callee"][0]) if "callee" in callback else UNKNOWN
        if callee[0] == "member" and callee[2] == "then" and position == 0:
            return self.either([callee[1]])  # A promise's term is that of its result.
        if callee[0] == "member" and callee[2] in ("subscribe", "update") and position == 0:
            return self.either([super().from_context(callback, 0), self.wrap("unboxed", callee[1])])
        if len(callback) > 1:
            return super().from_context(callback, position)
        expected = self.expected(callback["callback"][0])
        return UNKNOWN if expected is UNKNOWN else ("parameter", expected, position)

    def expected(self, node: Node) -> Term:
        """Return the term for the type that an expression's place asks for."""
        span = node.byte_range
        if span not in self._expected:
            if word := self._markup.passed.get(span):
                return self.named_by(word)
            if self._depth > _MAX_NESTING or not (parent := node.parent):
                return UNKNOWN
            self._depth += 1
            self._expected[span] = self._expected_in(node, parent)
            self._depth -= 1
        return self._expected[span]

    def _expected_in(self, node: Node, parent: Node) -> Term:
        kind, holder = parent.type, parent.parent or parent
        following = node.next_sibling if kind in _BEGIN_WITH_OTHERS else None
        if following and following.type in ("?", "&&", "=>"):
            return UNKNOWN
        if kind == "arguments":
            return self._argument(holder, parts(parent).index(node))
        if kind in ("pair", "jsx_attribute", "object"):
            entry = node if kind == "object" else parent
            key = parent.children[0] if kind == "jsx_attribute" else key_of(entry)
            whole = (
                self.props_of(holder)
                if kind == "jsx_attribute"
                else self.expected(entry.parent or entry)
            )
            if key is None or whole is UNKNOWN:
                return self.wrap("element", whole) if kind == "pair" else whole
            return ("member", whole, self._syntax.text(key))
        if kind == "array":
            return self.wrap("element", self.expected(parent))
        if kind in ("as_expression", "satisfies_expression") and len(parts(parent)) > 1:
            return self.typed(parts(parent)[-1])
        if kind in ("variable_declarator", "public_field_definition", *_PARAMETERS):
            return self._declared(parent)
        if kind in ("assignment_expression", "augmented_assignment_expression"):
            return self.value(parent.children[0])
        if kind in ("return_statement", "arrow_function"):
            function = self._scopes.at(parent.start_byte).nearest("function")
            if function.type:
                return self.typed(function.type)
            is_value = function.node.type in _FUNCTION_VALUES or (
                function.parent and function.parent.kind == "object"
            )
            return self.wrap("call", self.expected(function.node)) if is_value else UNKNOWN
        if kind in ("jsx_opening_element", "jsx_self_closing_element"):
            return self.props_of(parent)
        is_choice = kind == "binary_expression" and parent.children[1].type in ("||", "??", "&&")
        if kind in _TRANSPARENT or is_choice:
            return self.expected(parent)
        return UNKNOWN

    def _argument(self, call: Node, position: int) -> Term:
        callee, first = call.children[call.type == "new_expression"], first_in(call, "arguments")
        name = self._syntax.text(callee) if callee.end_byte - callee.start_byte < 30 else ""
        if first and position == 1 and name in _MOCKS:
            specifier = content_of(first_in(first, "arguments") or first)
            return ("giving", self.module(self._syntax.text(specifier))) if specifier else UNKNOWN
        if first and position == 1 and name in ("withDefaults", "Object.assign"):
            return self.value(first)
        if first and position == 1 and name in _RENDERS and first.type != "string":
            props: Term = ("parameter", self.value(first), 0)
            own = ("parameter", self.value(callee), position)
            return ("either", props, ("object", ("entry", props, "props")), own)
        if self._wrapper(name):
            declared = first_in(call, "type_arguments")
            held = self.typed(declared) if declared else UNKNOWN
            return self.wrap("giving", held) if name == "computed" else held
        if name in ("$emit", "this.$emit") and position == 0:
            return self.wrap("keys", self.component.events)
        function = self.value(callee)
        if function[0] == "member" and function[2] in ("push", "unshift", "add"):
            return self.either(
                [("parameter", function, position), self.wrap("element", function[1])]
            )
        return UNKNOWN if function is UNKNOWN else ("parameter", function, position)

    def props_of(self, element: Node) -> Term:
        """Return the term for what the component of a JSX element takes."""
        tag = element.child_by_field_name("name")
        if tag is None or (tag.type == "identifier" and self._syntax.text(tag).islower()):
            return UNKNOWN
        return ("parameter", self.value(tag), 0)

    def component_named(self, tag: Span) -> str:
        """Return the top-level name that a tag, a directive or a kebab-case variable means."""
        camel = camel_case(self._syntax.chars[tag[0] : tag[1]])
        names = (camel, camel[:1].upper() + camel[1:])
        return next((name for name in names if name in self._scopes.top.bindings), "")

    def named_by(self, word: Word) -> Term:
        """Return the term for the prop or the event that an attribute names."""
        name = camel_case(self._syntax.chars[word.span[0] : word.span[1]])
        if self._markup.framework == "angular":
            return ("key", ("selected", self._selectors[word.tag]), name)
        name = _IMPLIED_PROPS.get(word.role, name)
        taken = self.taken_by(word)
        return taken if word.role == "all" else ("key", taken, name)

    def taken_by(self, word: Word) -> Term:
        """Return the term for the props, or the events, of the element that has an attribute."""
        head, *rest = self._syntax.chars[word.tag[0] : word.tag[1]].split(".")
        if not (name := self.component_named((word.tag[0], word.tag[0] + len(encode(head))))):
            return UNKNOWN
        component: Term = ("name", name)
        for member in rest:
            component = member_of(component, member)
        return ("parameter", component, int(word.role == "event"))

    @cached_property
    def _selectors(self) -> dict[Span, str]:
        """For each Angular element, the selectors that it matches: its name and its attributes."""
        chars = self._syntax.chars
        by_tag: dict[Span, list[str]] = {}
        for _, (start, end), tag in self._markup.words:
            by_tag.setdefault(tag, [chars[tag[0] : tag[1]]]).append(f"[{chars[start:end]}]")
        return {tag: " ".join(selectors[:_MAX_SELECTORS]) for tag, selectors in by_tag.items()}

    # Destructuring

    def bind_patterns(self, definitions: Sequence[Definition]) -> None:
        """Give values to the names in patterns and blocks, and to those that are assigned later."""
        symbols = {
            each.name: each for each in definitions if each.qualified and "shared" in each.match
        }
        for match in self._syntax.matches("pattern"):
            pattern = match["pattern"][0]
            for entry in parts(pattern):
                target = entry.child_by_field_name("value") or entry
                target = target.child_by_field_name("left") or target
                is_rest = entry.type == "rest_pattern"
                if binding := symbols.get(target) or self._binding_of(
                    parts(entry)[0] if is_rest else target
                ):
                    origin = (
                        partial(self.taken_apart, pattern)
                        if is_rest
                        else partial(self._part, entry)
                    )
                    binding.origins.append(("later", origin))
        for match in self._syntax.matches("assigned"):
            binding = self._binding_of(match["assigned"][0])
            if binding and not binding.origins:
                binding.origins.append(("value", match["value"][0]))
        for span in self._markup.blocks:
            scope = self._scopes.at(span[0] + 1)
            listed = scope.node.child_by_field_name("parameters")
            for names in parts(listed)[:1] if listed else ():
                if binding := self._binding_of(names.child_by_field_name("pattern") or names):
                    binding.origins.append(("later", partial(self._parameter, names)))

    def _binding_of(self, target: Node) -> Binding | None:
        if not target.type.startswith(("identifier", "shorthand")):
            return None
        name = self._syntax.text(target)
        binding = self._scopes.lookup(name, target.start_byte) or self._scopes.top.bindings.get(
            name
        )
        return binding if binding and not binding.is_reference else None

    def _part(self, entry: Node) -> Term:
        key, whole = key_of(entry), self.taken_apart(entry.parent or entry)
        return ("alias", ("member", whole, self._syntax.text(key))) if key else UNKNOWN

    def taken_apart(self, pattern: Node) -> Term:
        """Return the term for the value that an object pattern takes apart."""
        parent = pattern.parent
        if parent is None or self._depth > _MAX_NESTING:
            return UNKNOWN
        if parent.type in ("pair_pattern", "assignment_pattern"):
            self._depth += 1
            term = self._part(parent) if parent.type == "pair_pattern" else self.taken_apart(parent)
            self._depth -= 1
            return term
        if parent.type in (*_PARAMETERS, "formal_parameters"):
            return self._parameter(parent if parent.type in _PARAMETERS else pattern)
        if parent.child_by_field_name("type"):
            return self._declared(parent)
        source = parent.child_by_field_name("value") or parent.child_by_field_name("right")
        term = self.value(source) if source else UNKNOWN
        return self.wrap("element", term) if parent.type == "for_in_statement" else term

    def _parameter(self, parameter: Node) -> Term:
        if parameter.child_by_field_name("type"):
            return self._declared(parameter)
        function = self._scopes.at(parameter.start_byte).node
        position = parts(parameter.parent or function).index(parameter)
        start, end = function.byte_range
        if block := self._markup.blocks.get((start, end + 1)):
            if block.slot and not position and (name := self.component_named(block.slot[0])):
                return ("member", ("parameter", ("name", name), 2), block.slot[1])
            if position or not block.source:
                return UNKNOWN
            piped = _ASYNC_PIPE.match(self._syntax.source.data, block.source[0])
            source = self.value(self._syntax.node_at(*(piped.span(1) if piped else block.source)))
            source = self.wrap("unboxed", source) if piped else source
            return self.wrap("element", source) if block.is_loop else source
        callback = self._callbacks.get(function)
        return self.from_context(callback, position) if callback else UNKNOWN

    @cached_property
    def _callbacks(self) -> dict[Node, Match]:
        return {match["callback"][0]: match for match in self._syntax.matches("callback")}
