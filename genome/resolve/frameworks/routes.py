"""Find the view that answers a request, or that a route's name means."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from empryo.genome.extract.facts import Key, Term, private_table
from empryo.genome.languages import is_test
from empryo.genome.languages.profile import words
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.frameworks.templates import registered
from empryo.genome.resolve.modules.base import ancestors
from empryo.genome.resolve.modules.packages import LAYOUT
from empryo.genome.resolve.values import FOREIGN, NAMED, Value, Values

_HANDLERS = words("""get post put patch delete dispatch setup get_queryset get_object get_form
    get_context_data get_form_kwargs get_initial get_success_url form_valid form_invalid test_func
    list create retrieve update partial_update destroy perform_create perform_update
    perform_destroy get_serializer_class get_permissions""")
"""The methods of a view class that a request may run."""
_MAX_NESTING = 8
_MAX_PREFIXES = 16
_MAX_SEGMENTS = 32

Segments = tuple[str, ...]
_Mounts = dict[Key, list[tuple[Key | None, str]]]
"""For each router, those that include it with their prefixes. With `None`, it is its own prefix."""


class _Route(NamedTuple):
    segments: Segments
    verbs: str
    path: str
    view: Term


class Resolver:
    """Evaluates the `routes:` terms."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._memo = evaluator, evaluator.memo

    def named(self, path: str, name: str, test: str = "") -> Values:
        keys = self._tables(f"route:{name}", path, test)
        views = registered(self._evaluator, next(keys, f"route:{name}"))
        return (*views, *(method for view in views for method in self._handlers(view)))

    def requested(self, path: str, verb: str, url: str, test: str) -> Values:
        """Return the views of the routes that fit a request best."""
        tables = self._tables("routes", path, test)
        fitting = (self._best(key, verb, _segments(url)) for key in tables)
        views = [
            ("implied", *view[1:])
            for route in self._nearest(path, next(filter(None, fitting), []))
            for view in self._evaluator.evaluate(route.path, route.view)
            if view[0] in NAMED
        ]
        return (*views, *(m for view in views for m in self._handlers(view))) or (FOREIGN,)

    def _tables(self, key: str, path: str, test: str) -> Iterator[str]:
        """Yield the tables that a place can see and that have entries, its test's own first."""
        imported = filter(is_test, self._memo.genome.imports(path).values())
        private = [private_table(key, file) for file in (path, *imported)]
        own = [private_table(key, path, test)] if test else []
        return filter(self._memo.declared, (*own, *private, key))

    def _best(self, key: str, verb: str, request: Segments) -> list[_Route]:
        """Return the routes of one table that fit a request best."""
        tables = self._memo.cached(self._routes_by_word, "", key)
        routes = (r for _, table, _ in tables for word in _words(request) for r in table[word])
        fitting = (route for route in routes if not (verb and route.verbs) or verb in route.verbs)
        scores = {route: _score(route.segments, request) for route in fitting}
        best = max([0, *scores.values()])
        return [route for route, score in scores.items() if score == best]

    def _nearest(self, path: str, routes: list[_Route]) -> list[_Route]:
        """Of routes that fit equally, keep those of the application that is nearest to a test.

        A folder of tests is no application: its routes must not hide those of the code beside it.
        """
        imported = set(self._memo.genome.imports(path).values())
        folders = (f for f in ancestors(path) if not f"/{f}".endswith(("/tests/", "/test/")))
        below = ([route for route in routes if route.path.startswith(f)] for f in folders)
        return [r for r in routes if r.path in imported] or next(filter(None, below), routes)

    def _handlers(self, view: Value) -> Iterator[Value]:
        if "class" in self._memo.kinds(("symbol", *view[1:])):
            for name in sorted(_HANDLERS):
                members = self._evaluator.classes.inherited(view, name)
                yield from (("implied", *member[1:]) for member in members)

    def _routes_by_word(self, _: str, key: str) -> Values:
        """Return one value, which holds a table's routes by each literal segment that they have."""
        mounts: _Mounts = next((v[1] for v in self._memo.cached(self._mounts, "", "")), {})
        table: dict[str, list[_Route]] = defaultdict(list)
        for path, (holder, url, view, verbs) in self._memo.declared(key):
            for prefix in islice(_prefixes(mounts, self._router(path, holder)), _MAX_PREFIXES):
                route = _Route(_segments(f"{prefix}/{url}"), verbs, path, view)
                for word in _words(route.segments):
                    table[word].append(route)
        return (("routes", table, ""),)

    def _mounts(self, *_: str) -> Values:
        """Return one value, which holds the project's `_Mounts`."""
        mounts: _Mounts = defaultdict(list)
        for path, (inner, outer, prefix) in self._memo.declared("routers"):
            if router := self._router(path, inner):
                parent = None if outer == ("unknown",) else self._router(path, outer) or ("", "")
                mounts[router].append((parent, prefix))
        return (("mounts", mounts, ""),)

    def _router(self, path: str, term: Term) -> Key | None:
        """Return the variable that holds a router, or the module that is one."""
        if term == ("urlconf",):
            return path, ""
        if term[0] == "urlconf":
            self._memo.consulted.add(LAYOUT)
            return self._memo.genome.modules(path).locate(path, term[1]), ""
        values = self._evaluator.evaluate(path, term)
        return next((value[1:] for value in values if value[0] in (*NAMED, "module")), None)


def _prefixes(mounts: _Mounts, router: Key | None, depth: int = 0) -> Iterator[str]:
    """Yield each prefix under which a router's routes are served."""
    found = mounts.get(router, []) if router and depth < _MAX_NESTING else []
    own = "".join(prefix for parent, prefix in found if parent is None)
    parents = [(parent, prefix) for parent, prefix in found if parent is not None]
    if not parents:
        yield own
    for parent, prefix in parents:
        for outer in _prefixes(mounts, parent, depth + 1):
            yield outer + (prefix[1:] if prefix.startswith("=") else prefix + own)


def _words(segments: Segments) -> list[str]:
    return list(dict.fromkeys(segment for segment in segments if "*" not in segment)) or [""]


def _segments(url: str) -> Segments:
    """Split a pattern. What is unknown before its first slash may be any number of segments."""
    first, *rest = url.split("/", _MAX_SEGMENTS)
    parts = filter(None, ("**" if "*" in first else first, *rest))
    return tuple("**" if "**" in part else "*" if "*" in part else part for part in parts)


@lru_cache(maxsize=4096)
def _score(route: Segments, request: Segments) -> int:
    """Return how well a request fits a route. It is negative if the route cannot answer it."""
    if route[:1] == ("**",) or request[:1] == ("**",):
        wild, other = (route, request) if route[:1] == ("**",) else (request, route)
        tails = ((wild[1:], other[at:]) for at in range(len(other) + 1))
        return max(_score(*(pair if wild is route else pair[::-1])) for pair in tails)
    if not route or not request:
        return -1000 if route or request else 0
    if route[0] == request[0]:
        gain = 2 if route[0] == "*" else 4
    else:
        gain = 1 if route[0] == "*" else 0 if request[0] == "*" else -1000
    return gain + _score(route[1:], request[1:])
