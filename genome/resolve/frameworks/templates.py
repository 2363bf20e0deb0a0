"""Resolve the variables, filters and tags of templates, from what views and libraries declare."""

import re
from collections.abc import Iterator

from empryo.genome.extract.facts import Term
from empryo.genome.languages.profile import words
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.frameworks.django_models import CLASSES, FORMS, OTHER, Models, many
from empryo.genome.resolve.memo import Memo
from empryo.genome.resolve.values import FOREIGN, MISSING, Value, Values

_BUILT_IN = words("forloop loop request perms block paginator page_obj messages session")
_OF_FORMS = words("errors data fields files instance initial media prefix cleaned_data")
_UNTYPED: Value = ("untyped", "", "")
"""What a view gives to a template, where its type is not known."""
_OUTSIDE: Value = ("untyped", "", "outside")


class Resolver:
    """Evaluates the `templates:` terms."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._memo, self._models = evaluator, evaluator.memo, Models(evaluator)

    def filter(self, path: str, name: str) -> Values:
        return registered(self._evaluator, f"filter:{name}")

    def tag(self, path: str, name: str) -> Values:
        return registered(self._evaluator, f"tag:{name}")

    def variable(self, path: str, name: str, bound: Term) -> Values:
        """Return a variable's values. `bound` is its term, if the template binds it itself."""
        given = self._given(path, bound) if bound else self._memo.cached(self._context, path, name)
        if given and {_UNTYPED, _OUTSIDE}.isdisjoint(given):
            return given
        if name in _BUILT_IN and not bound:
            return many([OTHER]) if name == "messages" else (FOREIGN,)
        # Where no view is known to give it, a variable with a model's name holds that model.
        rows = self._models.user() if name == "user" else self._models.named(name.replace("_", ""))
        return tuple(rows) if len(rows) == 1 and not given else ()

    def _given(self, path: str, term: Term) -> Values:
        held = self._models.held(path, term)
        # A literal or a library's object is no model, though nothing more is known of it.
        known = (_OUTSIDE if v == FOREIGN else _UNTYPED if v == MISSING else v for v in held)
        return tuple(known) or (_UNTYPED,)

    def _context(self, path: str, name: str) -> Iterator[Value]:
        """Yield what the views and templates that render a template give it under `name`."""
        for file, (kind, owner, *given) in renderers(self._memo, path):
            if kind == "view":
                yield from self._of_view(("instance", file, owner), given[0], name)
            elif name in (terms := dict(given)):
                yield from self._given(file, terms[name])
            elif kind == "template":
                yield from self._memo.cached(self._context, file, name)

    def _of_view(self, view: Value, own_name: str, name: str) -> Values:
        """Return a variable that a generic view supplies."""
        models, rows = self._models, self._models.served(view)
        names = {row[2].lower() for row in rows}
        if name == "view":
            return (view,)
        if name == "form":
            forms = self._evaluator.contents(self._evaluator.classes.inherited(view, "form_class"))
            return forms or tuple(("form", *row[1:]) for row in rows if row[1])
        if models.derives(view, r"django.*(List|Archive\w*|Filter)View"):
            lists = {own_name, "object_list", "page_obj", *(f"{each}_list" for each in names)}
            return many(rows) if name in lists else ()
        return rows if name in (own_name, "object", *names) else ()

    def shown(self, path: str, term: Term) -> Values:
        """Return an attribute's value. A template calls one that is a method."""
        values = self._evaluator.evaluate(path, term)
        is_called = any(v[0] == "method" or "method" in self._memo.kinds(v) for v in values)
        held = self._evaluator.results(values) if is_called else values
        # A dictionary or a library's object may hold anything, and so counts as unknown.
        return tuple(v for v in self._evaluator.contents(held) if v not in (FOREIGN, MISSING))

    def owner(self, path: str, term: Term, name: str) -> Values:
        """Return the values in which `name` is looked up. A form has its model's fields."""
        if term[:3] == ("rule", "templates:variable", "request") and name == "user":
            return ()
        owners: list[Value] = []
        for value in self._models.held(path, term):
            if value[0] == "form":
                rows: Values = (("instance", *value[1:]),)
            elif value[0] in CLASSES and self._models.derives(value, FORMS):
                is_own = self._evaluator.classes.inherited(value, name)
                rows = () if is_own else self._models.served(value)
            else:
                rows = ()
            rows = tuple(r for r in rows if name not in _OF_FORMS and self._models.field(r, name))
            owners += rows or [FOREIGN if value[0] == "form" else value]
        # One name cannot follow two classes, so with both it counts as unknown.
        members = {self._evaluator.classes.inherited(o, name) for o in owners if o[0] in CLASSES}
        return () if len(members - {()}) > 1 else tuple(owners)


def renderers(memo: Memo, template: str) -> Iterator[tuple[str, Term]]:
    """Yield the file and the entry of each view or template that renders a template.

    An entry has its kind, the qualified name of the function or class, and what that passes.
    """
    for slash in re.finditer("^|/", template):
        yield from memo.declared(f"context:{template[slash.end() :]}")


def registered(evaluator: Evaluator, key: str) -> Values:
    """Return the functions that are registered under a key, which may spell their own name."""
    found = [
        ("symbol" if is_own_name else "implied", *value[1:])
        for file, (function, is_own_name) in evaluator.memo.declared(key)
        for value in evaluator.evaluate(file, function)
        if value[0] in ("symbol", "alias")
    ]
    if len(set(found)) > 1:
        found = [("likely", *value[1:]) if value[0] == "symbol" else value for value in found]
    return tuple(found) or (FOREIGN,)
