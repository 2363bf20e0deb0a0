"""Django and Jinja templates: the names in their expressions, and what views give to them."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.extract.facts import LITERAL, UNKNOWN, Term
from empryo.genome.extract.rules.code import Found, Text
from empryo.genome.extract.rules.document import Document
from empryo.genome.extract.rules.python_parts import (
    Each,
    entries,
    last_name,
    sibling,
    string_at,
)
from empryo.genome.extract.rules.sets.django import AFFIXES
from empryo.genome.extract.rules.sets.routes import ROUTE_NAME
from empryo.genome.extract.rules.vocabulary import (
    Argument,
    Arguments,
    Call,
    Defined,
    Outside,
    RuleSet,
    Visits,
)

VIEW_SUFFIXES = ("_list", "_detail", "_form", "_confirm_delete")
"""What a generic view adds to its model's name, to get that of its template."""

_MARKUP = re.compile(
    r"\{#.*?#\}|\{%[-+]?\s*(?P<quiet>comment|verbatim|raw)\b.*?\{%[-+]?\s*end(?P=quiet)\b"
    r"|\{\{(?P<value>.*?)\}\}|\{%[-+]?\s*(?P<tag>\w+)(?P<rest>.*?)%\}",
    re.DOTALL,
)
_TOKEN = re.compile(
    r"""(?P<string>"[^"]*"|'[^']*')|\|\s*(?P<filter>\w+)|(?P<key>\w+)\s*=(?!=)"""
    r"|(?P<tail>(?<=[\])])\.)?(?P<dotted>\w+(?:\.\w+)*)",
    re.ASCII,
)
_IS_TEMPLATE = re.compile(r"(template|jinja)[^/]*/|\.(jinja2?|j2|djhtml)$")
_BY_ATTRIBUTE = re.compile(
    r"(\|\s*(dictsort\w*:|(select|reject)attr\(|groupby\(|attr\()|\battribute\s*=)\s*$"
)
_REGROUPS = re.compile(r"\w\S*\s+by\s+$")
_OPENING = frozenset({"for", "with", "macro", "blocktrans", "blocktranslate"})
_PLAIN = frozenset({"load", "block", "endblock", "from", "import"})
_MAX_STEPS = 12


class _Template:
    """Reads one template, keeping the variables that its loops and `with` blocks bind."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._scopes: list[dict[str, Term]] = [{}]

    def read(self) -> None:
        # One character for each byte keeps the offsets.
        text = self._document.source.data.decode("latin-1")
        if "{%" not in text and not _IS_TEMPLATE.search(self._document.source.path):
            return
        for markup in _MARKUP.finditer(text):
            if markup["value"]:
                self._expression(Text(markup.start("value"), markup["value"]))
            elif markup["tag"] and markup["tag"] not in _PLAIN:
                tag = markup["tag"]
                self._document.use(("rule", "templates:tag", tag), *markup.span("tag"))
                self._tag(tag, Text(markup.start("rest"), markup["rest"]))

    def _tag(self, tag: str, rest: Text) -> None:
        values = self._expression(rest, is_url=tag == "url")
        bound = {key: term for key, term in values if key}
        if tag == "for" and (loop := re.match(r"([\w\s,()]+?)\s+in\s", rest.text)):
            names = re.findall(r"\w+", loop[1])
            rows = values[len(names) + 1][1] if len(values) > len(names) + 1 else UNKNOWN
            bound = dict.fromkeys(names, ("element", rows) if len(names) == 1 else UNKNOWN)
        elif tag == "macro":
            bound = dict.fromkeys(re.findall(r"\w+", rest.text), UNKNOWN)
        elif alias := re.search(r"\sas\s+(\w+)\s*$", rest.text):
            bound = {alias[1]: values[0][1] if tag == "with" else UNKNOWN}
        if tag in _OPENING:
            self._scopes.append(bound)
        elif tag.removeprefix("end") in _OPENING and len(self._scopes) > 1:
            self._scopes.pop()
        elif tag in ("include", "extends"):
            self._pass_on(rest.text, bound)
        elif tag == "set" or " as " in rest.text:
            self._scopes[-1] |= bound

    def _pass_on(self, rest: str, given: dict[str, Term]) -> None:
        """Declare what an included or extended template sees: these variables, and this context."""
        if named := re.match(r"""\s*["']([^"']+)""", rest):
            bound = {name: term for scope in (*self._scopes, given) for name, term in scope.items()}
            self._document.declare(f"context:{named[1]}", ("template", "", *bound.items()))

    def _expression(self, text: Text, *, is_url: bool = False) -> list[tuple[str, Term]]:
        """Add the uses in an expression. Return its values, each with its keyword or none."""
        values: list[tuple[str, Term]] = []
        key, use = "", self._document.use
        for token in _TOKEN.finditer(text.text):
            start, end = (text.start + at for at in token.span(token.lastgroup or 0))
            if token["filter"]:
                use(("rule", "templates:filter", token["filter"]), start, end)
            elif token["key"]:
                key = token["key"]
            elif token["string"]:
                is_name = text.text[: token.start()].rstrip("( ").endswith("url_for")
                if is_name or (is_url and not values):
                    for (name,) in ROUTE_NAME.chains(Text(start + 1, token["string"][1:-1])):
                        use(("rule", "routes:named", name.text), name.start, end - 1)
                elif _BY_ATTRIBUTE.search(text.text, 0, token.start()):
                    rows = next((term for _, term in reversed(values) if term != LITERAL), UNKNOWN)
                    self._dotted(start + 1, token["string"][1:-1], ("element", rows))
                values.append((key, LITERAL))
            elif (
                _REGROUPS.search(text.text, 0, token.start())
                and " as " in text.text[end - text.start :]
            ):
                self._dotted(start, token["dotted"], ("element", values[0][1]))
            else:
                owner = UNKNOWN if token["tail"] else None
                values.append((key, self._dotted(start, token["dotted"], owner)))
            key = key if token["key"] else ""
        return values

    def _dotted(self, start: int, dotted: str, owner: Term | None) -> Term:
        """Add the uses in `a.b.c`. With an `owner`, `a` is its attribute and not a variable."""
        term = owner or UNKNOWN
        for step, name in enumerate(dotted.split(".")):
            end = start + len(name)
            term = UNKNOWN if step >= _MAX_STEPS else term
            if not name.isidentifier():
                term = ("element", term)
            elif step or owner:
                for pattern, resolver in AFFIXES.items():
                    if inner := re.fullmatch(pattern, name):
                        span = start + inner.start("name"), start + inner.end("name")
                        self._document.use(("rule", resolver, term, inner["name"]), *span)
                term = ("member", ("rule", "templates:owner", term, name), name)
                self._document.use(term, start, end)
                term = ("rule", "templates:shown", term)
            else:
                scopes = (scope[name] for scope in reversed(self._scopes) if name in scope)
                term = ("rule", "templates:variable", name, next(scopes, ()))
                if self._document.source.data.startswith(b"(", end):
                    self._document.use(("rule", "templates:tag", name), start, end)
            start = end + 1
        return term


def read_template(document: Document) -> None:
    _Template(document).read()


def _declare_context(found: Found, names: list[str], given: Iterator[tuple[Text, Node]]) -> None:
    """Declare the function around a place as one that renders templates with these variables."""
    pairs = [(key.text, found.code.terms.value(value)) for key, value in given]
    own = found.definition and found.definition.inner
    scope = own or found.code.scopes.at(found.node.start_byte).nearest("function", "class")
    for name in names:
        found.code.declare(f"context:{name}", ("values", scope.owner or "", *pairs))


def _declare_rendered(found: Found) -> None:
    """Declare the context that a call such as `render` gives to the template that it names."""
    named = Each(Arguments(), Argument(keyword="template_name"), Argument(keyword="name"))
    given = [found.node.children[-1], *Argument(keyword="context").nodes(found)]
    _declare_context(found, [text.text for text in named.texts(found)], entries(found.code, given))


def _templates_of(found: Found) -> list[str]:
    """Return the names of the templates that the view class around a place may render."""
    if name := string_at(found.code, sibling(found, "template_name")):
        return [name]
    model = sibling(found, "model") or sibling(found, "queryset")
    stem = re.search(r"\b[A-Z]\w*", found.code.syntax.text(model)) if model else None
    return [f"{stem[0].lower()}{suffix}.html" for suffix in VIEW_SUFFIXES] if stem else []


def _declare_view(found: Found) -> None:
    if view := found.definition and found.definition.scope.owner:
        name = string_at(found.code, sibling(found, "context_object_name"))
        for template in _templates_of(found):
            found.code.declare(f"context:{template}", ("view", view, name))


def _declare_context_data(found: Found) -> None:
    returned = found.definition.inner.returns if found.definition and found.definition.inner else []
    _declare_context(found, _templates_of(found), entries(found.code, returned))


def _declare_extension(found: Found) -> None:
    """Declare a function as a filter or a tag, under the name that it is given or its own."""
    code, method = found.code, last_name(found.code, found.match["callee"][0])
    positional = [] if method == "inclusion_tag" else found.arguments[:1]
    given = (*Argument(keyword="name").nodes(found), *positional)
    name = next(filter(None, (string_at(code, node) for node in given)), "")
    functions = [node for node in found.arguments if node.type == "identifier"]
    if found.definition and found.definition.kind == "function":
        function, own = ("symbol", found.definition.qualified), found.definition.text
    elif functions:
        function, own = code.terms.value(functions[0]), last_name(code, functions[0])
    else:
        return
    code.declare(f"{'filter' if 'filter' in method else 'tag'}:{name or own}", (function, not name))
    if method == "inclusion_tag" and found.definition and found.definition.inner:
        templates = [text.text for text in Argument(0, "filename").texts(found)]
        _declare_context(found, templates, entries(code, found.definition.inner.returns))


_EXTENSIONS = Call(
    *(f"<register>.{name}" for name in ("filter", "tag", "simple_tag", "inclusion_tag")),
    *(f"*.{app}template_{kind}" for app in ("", "app_") for kind in ("filter", "global")),
)
_RENDERING = Call("*.render", "*.render_to_string", "*.render_template", "*.TemplateResponse")

RULES = RuleSet(
    Visits(_RENDERING, _declare_rendered),
    Visits(Defined("model|queryset|template_name", kind="field", path=".*view.*"), _declare_view),
    Visits(Defined("get_context_data", kind="method"), _declare_context_data),
    Visits(_EXTENSIONS, _declare_extension),
    Outside(_EXTENSIONS, "hook", "templates can call it"),
)
