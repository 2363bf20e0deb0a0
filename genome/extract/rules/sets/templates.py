"""Django and Jinja templates: the names in their expressions, and what views give to them."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.extract.facts import LITERAL, UNKNOWN, Term, shallow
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

_OPENER = re.compile(r"\{[#{]|\{%[-+]?\s*(?P<tag>\w+)")
_CLOSERS = {"{#": "#}", "{{": r"\}\}", "{%": "%}"}
_QUIET = {tag: rf"\{{%[-+]?\s*end{tag}\b" for tag in ("comment", "verbatim", "raw")}
"""The tags whose content is not read, with their ends."""
_TOKEN = re.compile(
    r"""(?P<string>"[^"]*"|'[^']*')|\|\s*(?P<filter>\w+)|(?P<key>\w++)\s*=(?!=)"""
    r"|(?P<tail>(?<=[\])])\.)?(?P<dotted>\w+(?:\.\w+)*)",
    re.ASCII,
)
_IS_TEMPLATE = re.compile(r"(template|jinja)[^/]*/|\.(jinja2?|j2|djhtml)$")
_BY_ATTRIBUTE = re.compile(
    r"(\|\s*(dictsort\w*:|(select|reject)attr\(|groupby\(|attr\()|\battribute\s*=)\s*$"
)
_REGROUPS = re.compile(r"\s*\S++\s+by\s+(?=\S++\s+as\s)")
_OPENING = frozenset({"for", "with", "macro", "blocktrans", "blocktranslate"})
_PLAIN = frozenset({"load", "block", "endblock", "from", "import"})
_MAX_STEPS = 12
_MAX_VARIABLES = 64
_LOOK_BACK = 60


def _constructs(text: str) -> Iterator[tuple[re.Match[str], Text]]:
    """Yield the opening and the inside of each `{{ }}` and `{% %}` that is not commented out."""
    absent: set[str] = set()  # Searching again for an end that is missing would be quadratic.

    def find(closer: str, start: int) -> re.Match[str] | None:
        found = None if closer in absent else re.compile(closer).search(text, start)
        absent.update(() if found else [closer])
        return found

    at = 0
    while opener := _OPENER.search(text, at):
        start, sign = opener.end(), opener[0][:2]
        if opener["tag"] in _QUIET and (end := find(_QUIET[opener["tag"]], start)):
            at = end.end()
        elif end := find(_CLOSERS[sign], start):
            at = end.end()
            if sign != "{#":
                yield opener, Text(start, text[start : end.start()])
        else:
            at = opener.start() + 1


class _Template:
    """Reads one template, keeping the variables that its loops and `with` blocks bind."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._scopes: list[dict[str, Term]] = [{}]
        """For each open block, all the variables that are visible in it."""

    def read(self) -> None:
        # One character for each byte keeps the offsets.
        text = self._document.source.data.decode("latin-1")
        if "{%" not in text and not _IS_TEMPLATE.search(self._document.source.path):
            return
        for opener, inside in _constructs(text):
            if not (tag := opener["tag"]):
                self._expression(inside)
            elif tag not in _PLAIN:
                self._document.use(("rule", "templates:tag", tag), *opener.span("tag"))
                self._tag(tag, inside)

    def _visible(self, bound: dict[str, Term]) -> dict[str, Term]:
        """Return the latest variables, once these are bound too."""
        variables = self._scopes[-1] | {name: shallow(term) for name, term in bound.items()}
        return dict(list(variables.items())[-_MAX_VARIABLES:])

    def _tag(self, tag: str, rest: Text) -> None:
        values = self._expression(rest, tag)
        bound = {key: term for key, term in values if key}
        if tag == "for" and (loop := re.match(r"([\w\s,()]+?)\sin\s", rest.text)):
            names = re.findall(r"\w+", loop[1])
            rows = values[len(names) + 1][1] if len(values) > len(names) + 1 else UNKNOWN
            bound = dict.fromkeys(names, ("element", rows) if len(names) == 1 else UNKNOWN)
        elif tag == "macro":
            bound = dict.fromkeys(re.findall(r"\w+", rest.text), UNKNOWN)
        elif alias := re.search(r"\sas\s+(\w+)\s*$", rest.text):
            bound = {alias[1]: values[0][1] if tag == "with" and values else UNKNOWN}
        if tag in _OPENING:
            self._scopes.append(self._visible(bound))
        elif tag.removeprefix("end") in _OPENING and len(self._scopes) > 1:
            self._scopes.pop()
        elif tag in ("include", "extends"):
            self._pass_on(rest.text, bound)
        elif tag == "set" or " as " in rest.text:
            self._scopes[-1] = self._visible(bound)

    def _pass_on(self, rest: str, given: dict[str, Term]) -> None:
        """Declare what an included or extended template sees: these variables, and this context."""
        if named := re.match(r"""\s*["']([^"']+)""", rest):
            bound = self._visible(given)
            self._document.declare(f"context:{named[1]}", ("template", "", *bound.items()))

    def _expression(self, text: Text, tag: str = "") -> list[tuple[str, Term]]:
        """Add the uses in an expression. Return its values, each with its keyword or none."""
        values: list[tuple[str, Term]] = []
        key, use, rows = "", self._document.use, UNKNOWN
        grouping = _REGROUPS.match(text.text) if tag == "regroup" else None
        for token in _TOKEN.finditer(text.text):
            start, end = (text.start + at for at in token.span(token.lastgroup or 0))
            if token["filter"]:
                use(("rule", "templates:filter", token["filter"]), start, end)
            elif token["key"]:
                key = token["key"]
            elif token["string"]:
                before = text.text[max(token.start() - _LOOK_BACK, 0) : token.start()]
                if before.rstrip("( ").endswith("url_for") or (tag == "url" and not values):
                    for (name,) in ROUTE_NAME.chains(Text(start + 1, token["string"][1:-1])):
                        use(("rule", "routes:named", name.text), name.start, end - 1)
                elif _BY_ATTRIBUTE.search(before):
                    self._dotted(start + 1, token["string"][1:-1], ("element", rows))
                values.append((key, LITERAL))
            elif grouping and token.start() == grouping.end():
                self._dotted(start, token["dotted"], ("element", values[0][1] if values else rows))
            else:
                rows = self._dotted(start, token["dotted"], UNKNOWN if token["tail"] else None)
                values.append((key, rows))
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
                term = ("rule", "templates:variable", name, self._scopes[-1].get(name, ()))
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
