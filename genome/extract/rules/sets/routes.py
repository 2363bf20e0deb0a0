"""The routes of FastAPI, Flask and Django, and the requests and names that reach them.

A URL is kept as a pattern in which `*` stands for what is not literal: `/items/{id}` and
`f"/items/{item.id}"` are both `/items/*`.

A route in a file of tests is private to that file, and one inside a test to that test.
"""

import re
from collections.abc import Callable

from tree_sitter import Node

from empryo.genome.base.source import encode
from empryo.genome.extract.facts import UNKNOWN, Term, private_table
from empryo.genome.extract.rules.code import Code, Found
from empryo.genome.extract.rules.python_parts import (
    call_at,
    last_name,
    string_at,
    written_to,
)
from empryo.genome.extract.rules.vocabulary import (
    Argument,
    Call,
    Outside,
    Part,
    Refers,
    RuleSet,
    Spelling,
    Visits,
)
from empryo.genome.extract.terms import Scope
from empryo.genome.languages import is_test

ROUTE_NAME = Spelling(r"\A(?:[\w.-]*[:.])?(?P<name>[\w-]+)\Z")
"""A route's name, after its namespace or blueprint."""

_VERBS = ("get", "post", "put", "patch", "delete", "head", "options")
_PLACEHOLDER = re.compile(r"\(\?P<.{0,200}?\)|\{[^{}]*\}|<[^<>]*>|%[sd]|\([^()]*\)")
_URLCONF: Term = ("urlconf",)
"""The router that a Django URL module is."""
_MAX_DEPTH = 6


def _pattern(code: Code, node: Node | None, depth: int = 0) -> str:
    """Return the pattern of a URL that is a string, a sum, a format or a variable."""
    if node is None or depth > _MAX_DEPTH:
        return "*"
    parts = node.named_children
    if node.type == "string":
        pieces = (
            _pattern(code, part.named_children[0], depth + 1)
            if part.type == "interpolation"
            else _PLACEHOLDER.sub(_wildcard, code.syntax.text(part))
            for part in parts[1:-1]
        )
        return "".join(pieces)
    if node.type in ("binary_operator", "concatenated_string", "parenthesized_expression"):
        is_format = node.children[1].type == "%"
        return "".join(
            _pattern(code, part, depth + 1) for part in parts[: 1 if is_format else None]
        )
    if node.type == "call" and last_name(code, node) == "format":
        return _pattern(code, call_at(code, node).receiver, depth + 1)
    if node.type == "attribute" and code.syntax.text(parts[0]) in ("self", "cls"):
        classes = Found(code, node).classes()
        field = classes and code.by_name.get(f"{classes[0].owner}.{last_name(code, node)}")
        values = field.match.get("value", []) if field else []
    else:
        values = written_to(code, node) if node.type == "identifier" else []
    earlier = [value for value in values if value.end_byte < node.start_byte] or values
    return _pattern(code, earlier[-1], depth + 1) if earlier else "*"


def _wildcard(placeholder: re.Match[str]) -> str:
    return "**" if re.search(r":path\}|<path:|\.[*+]", placeholder[0]) else "*"


def _given(found: Found, position: int | None, *keywords: str) -> Node | None:
    nodes = (node for word in keywords for node in Argument(position, word).nodes(found))
    return next(nodes, None)


def _url(found: Found, position: int | None, *keywords: str) -> str:
    node = _given(found, position, *keywords)
    return _pattern(found.code, node) if node else ""


def _is_route(found: Found) -> bool:
    is_decorator = found.node.parent and found.node.parent.type == "decorator"
    path = _given(found, 0, "path", "rule")
    return bool(is_decorator and path and re.match(r"\*?/|$", _pattern(found.code, path)))


def _test_around(found: Found) -> str:
    """Return the qualified name of the test that a place is in, if any."""
    scope: Scope | None = found.code.scopes.at(found.node.start_byte)
    outermost = ""
    while scope:
        outermost = (scope.owner or "") if scope.kind == "function" else outermost
        scope = scope.parent
    return outermost if outermost.rpartition(".")[2].startswith("test") else ""


def _has_tests(code: Code) -> bool:
    """Return whether a file has tests. `test_urls.py` may only hold the routes for other files."""
    return is_test(code.syntax.source.path) and b"def test" in code.syntax.source.data


def _declare(found: Found, key: str, entry: Term) -> None:
    """Declare a route, or its name, to the code that can request it."""
    if _has_tests(found.code):
        key = private_table(key, found.code.syntax.source.path, _test_around(found))
    found.code.declare(key, entry)


class _Routes(Part):
    """The routes that code at the place can name."""

    def member(self, found: Found, name: str) -> Term | None:
        return ("rule", "routes:named", name, _test_around(found))


def _declare_view(found: Found, view: Term, router: Node | None, name: str, own: str) -> None:
    """Declare a route. `name` is the one that it is given, and `own` the one that it has anyway."""
    code, verb = found.code, last_name(found.code, found.node)
    listed = _given(found, None, "methods")
    verbs = [text.text.lower() for text in code.strings(listed)] if listed else []
    verbs = verbs or ([verb] if verb in _VERBS else ["get"] if verb == "route" else [])
    holder = code.terms.value(router) if router else UNKNOWN
    _declare(found, "routes", (holder, _url(found, 0, "path", "rule"), view, " ".join(verbs)))
    _declare(found, f"route:{name or own}", (view, not name))


def _declare_decorated(found: Found) -> None:
    if (view := found.definition) and view.qualified:
        name = string_at(found.code, _given(found, None, "name", "endpoint"))
        _declare_view(found, ("symbol", view.qualified), found.receiver, name, view.text)


def _declare_added(found: Found) -> None:
    is_flask = last_name(found.code, found.node) == "add_url_rule"
    view = _given(found, 2, "view_func") if is_flask else _given(found, 1, "endpoint")
    name = _given(found, 1, "endpoint") if is_flask else _given(found, None, "name")
    if view:
        own = last_name(found.code, view)
        term = found.code.terms.value(_unwrapped(found.code, view))
        _declare_view(found, term, found.receiver, string_at(found.code, name), own)


def _declare_prefix(found: Found) -> None:
    prefix = _url(found, None, "prefix", "url_prefix")
    if prefix and found.definition and found.definition.qualified:
        found.code.declare("routers", (("symbol", found.definition.qualified), UNKNOWN, prefix))


def _declare_included(found: Found) -> None:
    method, value = last_name(found.code, found.node), found.code.terms.value
    inner = _given(found, 1 if method == "mount" else 0, "router", "blueprint", "app")
    prefix = _url(found, 0 if method == "mount" else None, "prefix", "url_prefix", "path")
    if inner and found.receiver:
        # Flask's prefix replaces the blueprint's own, which `=` records.
        prefix = "=" * bool(method == "register_blueprint" and prefix) + prefix
        found.code.declare("routers", (value(inner), value(found.receiver), prefix))


def _unwrapped(code: Code, view: Node) -> Node:
    """Return the function or class in `login_required(view)` or `View.as_view()`."""
    while view.type == "call":
        call = call_at(code, view)
        inner = call.receiver if last_name(code, view) == "as_view" else _given(call, 0, "view")
        if inner is None:
            break
        view = inner
    return view


def _declare_django_path(found: Found) -> None:
    code, view, url, outer = found.code, _given(found, 1, "view"), "", found.node
    while outer.parent:
        if outer.type == "call" and last_name(code, outer) in ("path", "re_path"):
            url = _url(call_at(code, outer), 0, "route").strip("^$") + url
        outer = outer.parent
    if view is None:
        return
    if last_name(code, view) != "include":
        term = code.terms.value(_unwrapped(code, view))
        _declare(found, "routes", (_URLCONF, f"/{url}", term, ""))
        if name := string_at(code, _given(found, 3, "name")):
            _declare(found, f"route:{name}", (term, False))
    elif included := _given(call_at(code, view), 0, "arg"):
        named = "".join(text.text for text in list(code.strings(included))[:1])
        inner = ("urlconf", named) if named else code.terms.value(included)
        if last_name(code, included) == "urls":
            inner = code.terms.value(included.children[0]) if included.children else inner
        code.declare("routers", (inner, _URLCONF, f"/{url}"))


def _declare_view_set(found: Found) -> None:
    """Declare the routes of a REST framework's view set, as its default router makes them."""
    code, url, views = found.code, _url(found, 0, "prefix"), _given(found, 1, "viewset")
    if views and found.receiver:
        term, name = code.terms.value(views), string_at(code, _given(found, 2, "basename"))
        name = name or last_name(code, views).removesuffix("ViewSet").lower()
        _declare(found, "routes", (code.terms.value(found.receiver), f"/{url}/**", term, ""))
        for action in ("list", "detail"):
            _declare(found, f"route:{name}-{action}", (term, False))


def _request(verb_at: Callable[[Found], tuple[str, int]]) -> Callable[[Found], None]:
    """Return a reader of a test's request, given how to find its verb and its URL's position."""

    def read(found: Found) -> None:
        verb, position = verb_at(found)
        node = _given(found, position, "url", "path")
        url = re.sub(r"^https?://[^/]*|[?#].*", "", _pattern(found.code, node))
        if node and re.match(r"\**/", url) and found.node.parent not in found.code.by_decorator:
            method = found.match["callee"][0]
            start = method.end_byte - len(encode(last_name(found.code, method)))
            term = ("rule", "routes:requested", verb, url, _test_around(found))
            found.code.use(term, start, method.end_byte)

    return read


def _is_in_tests(found: Found) -> bool:
    return "test" in found.code.syntax.source.path and found.receiver is not None


_DECORATORS = Call(
    *(f"*.{name}" for name in (*_VERBS, "route", "api_route", "websocket")), when=_is_route
)
_HOOKS = """on_event middleware exception_handler errorhandler app_errorhandler before_request
    before_app_request after_request after_app_request teardown_request teardown_appcontext
    context_processor app_context_processor"""

RULES = (
    # A file may import only the project's own `app` or `router`.
    RuleSet(
        Visits(_DECORATORS, _declare_decorated),
        Outside(_DECORATORS, "route", "it answers HTTP requests", detail=Argument(0, "path")),
        Outside(Call(*(f"*.{name}" for name in _HOOKS.split())), "hook", "the app calls it"),
        Visits(Call("*.add_api_route", "*.add_url_rule"), _declare_added),
        Visits(Call("fastapi*.APIRouter", "flask.Blueprint"), _declare_prefix),
        Visits(Call("*.include_router", "*.register_blueprint", "<*app>.mount"), _declare_included),
        Visits(Call("<*router>.register"), _declare_view_set),
        Visits(
            Call(*(f"*.{verb}" for verb in _VERBS), when=_is_in_tests),
            _request(lambda found: (last_name(found.code, found.node), 0)),
        ),
        Visits(
            Call("<*client>.request", "<*client>.stream", when=_is_in_tests),
            _request(lambda found: (string_at(found.code, _given(found, 0, "method")).lower(), 1)),
        ),
        Visits(Call("*.websocket_connect", "<*client>.open"), _request(lambda found: ("", 0))),
        Refers(
            Call("*.url_for", "*.url_path_for"),
            Argument(0, "endpoint"),
            _Routes(),
            ROUTE_NAME,
        ),
    ),
    RuleSet(
        Visits(Call("django.urls*.path", "django.urls*.re_path"), _declare_django_path),
        Refers(
            Call("*.reverse", "*.reverse_lazy", "django.shortcuts.redirect"),
            Argument(0, "viewname"),
            _Routes(),
            ROUTE_NAME,
        ),
        imports=("django", "rest_framework"),
    ),
)
