"""Resolve Django's lookups and options, and the attributes that it adds to models."""

from collections.abc import Iterable

from empryo.genome.extract.facts import Term
from empryo.genome.languages import language_of
from empryo.genome.languages.profile import words
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.frameworks.django_models import (
    CLASSES,
    FORMS,
    OTHER,
    SERIALIZERS,
    Models,
    many,
)
from empryo.genome.resolve.values import ELSEWHERE, FOREIGN, NAMED, Value, Values

_GIVES_ROWS = words("""all filter exclude order_by reverse distinct annotate alias select_related
    prefetch_related only defer using none union intersection difference select_for_update extra
    values values_list iterator aiterator bulk_create get_queryset filter_queryset db_manager""")
_GIVES_ROW = words("""get first last create latest earliest aget afirst alast acreate alatest
    aearliest create_user create_superuser get_object get_by_natural_key""")
_GIVES_PAIR = words("get_or_create update_or_create aget_or_create aupdate_or_create")
_ONLY_QUERIES = words("all filter exclude order_by select_related prefetch_related annotate first")
_MANAGERS = words("objects _default_manager _base_manager")
_DJANGOS_OWN = words("""id name username email password first_name last_name is_active is_staff
    is_superuser date_joined last_login groups user codename model app_label domain key""")
"""The fields of Django's own models, any of which an unknown query set may be of."""
_LIBRARIES = r"(django\w*|rest_framework|factory|import_export)\..*"
_NOTHING = (FOREIGN,)


class Resolver:
    """Evaluates the `django:` terms. An `owner` is a term for a model, its rows or its server."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.models = Models(evaluator)
        self._evaluator, self._memo, self._classes = evaluator, evaluator.memo, evaluator.classes

    def _rows(self, path: str, owner: Term) -> Values:
        return self.models.rows_in(self.models.held(path, owner))

    def row(self, path: str, owner: Term) -> Values:
        if rows := self._rows(path, owner):
            return rows
        return self._outside(path, owner) if FOREIGN in self.models.held(path, owner) else ()

    def rows(self, path: str, owner: Term) -> Values:
        return many(self.row(path, owner))

    def _outside(self, path: str, model: Term) -> Values:
        facts = self._memo.facts(path)
        is_user = facts and facts.origin(model) == "django.contrib.auth.models.User"
        return self.models.labelled(path, "auth", "User") if is_user else (OTHER,)

    def served_row(self, path: str, owner: Term) -> Values:
        """Return the rows that a class serves, unless it is a model, whose methods take any."""
        held = self.models.held(path, owner)
        return () if any(map(self.models.is_model, held)) else self.models.rows_in(held)

    def served_rows(self, path: str, owner: Term) -> Values:
        return many(self.served_row(path, owner))

    def model(self, path: str, label: str, name: str) -> Values:
        rows = self.models.labelled(path, label, name)
        forms = ("symbol" if row[2] == name else "implied" for row in rows)
        found = [(form, *row[1:]) for form, row in zip(forms, rows, strict=True) if row[1]]
        return (*_one_of([found]), *rows) if len(rows) == 1 else _likely(found)

    def user(self, path: str) -> Values:
        return self.models.user()

    def setting(self, path: str, name: str) -> Values:
        declared = self._memo.declared(f"setting:{name}")
        return tuple(("symbol", file, name) for file, _ in declared) or _NOTHING

    def same_setting(self, path: str, name: str) -> Values:
        """Return the first definition of a setting, which those in other files override."""
        first = self.setting(path, name)[0]
        return (first,) if first[1] != path and self._memo.declared("django") else _NOTHING

    def field(self, path: str, owner: Term, name: str) -> Values:
        """Return the first step of a lookup. On an unknown model, it is any model's field."""
        rows = self._rows(path, owner)
        if found := _one_of(self.models.in_lookup(row, name) for row in rows):
            return found
        fields = self.models.fields_named(name)
        if rows:
            # An abstract model may name a field that only its subclasses have.
            below = [field for field in fields if self._is_below(field, rows)]
            return _likely(below) if below else (ELSEWHERE,)
        found = _one_of([*([f] for f in fields), self.models.reverse(None, name, in_query=True)])
        return _likely(found) if name in _DJANGOS_OWN else found or _NOTHING

    def _is_below(self, field: Value, rows: Values) -> bool:
        return not set(rows).isdisjoint(
            self._classes.lineage(field[1], field[2].rpartition(".")[0])
        )

    def known_field(self, path: str, owner: Term, name: str) -> Values:
        """Like `field`, where an unknown receiver need not be a query set at all."""
        is_query = "__" in name or self._rows(path, owner)
        return self.field(path, owner, name) if is_query else _NOTHING

    def step(self, path: str, before: Term, name: str) -> Values:
        """Return a later step of a lookup. It is no field if it is a comparison such as `gte`."""
        rows = self._rows_after(path, before)
        return _one_of(self.models.in_lookup(row, name) for row in rows) or _NOTHING

    def _rows_after(self, path: str, before: Term) -> Values:
        values = self._evaluator.evaluate(path, before)
        values = tuple(("symbol", *v[1:]) if v[0] == "likely" else v for v in values)
        return self.models.rows_in(self._evaluator.contents(values))

    def id_of(self, path: str, owner: Term, name: str) -> Values:
        """Return the relation `name`, whose key is the attribute `name_id`."""
        if not (fields := self.models.fields_named(name, relations=True)):
            return _NOTHING
        if rows := self._rows_after(path, owner):
            found = (self.models.field(row, name, relations=True) for row in rows)
            return _one_of(found) or _NOTHING
        return _NOTHING if self.models.held(path, owner) else _likely(fields)

    def set_of(self, path: str, owner: Term, name: str) -> Values:
        """Return the model that the `name` of `name_set` implies."""
        rows: Iterable[Value | None] = self._rows_after(path, owner) or [None]
        found = (v for row in rows for v in self.models.reverse(row, f"{name}_set", in_query=False))
        return tuple(value for value in found if value[0] == "implied") or _NOTHING

    def option(self, path: str, owner: Term, name: str) -> Values:
        """Return what a name means in an option of a model, an admin class, a form or a view."""
        value = ("instance", path, owner[1])
        rows, own = self.models.rows_in((value,)), self._classes.inherited(value, name)
        is_mixin = not self._classes.base_origins(path, owner[1]) and any(
            module.startswith("django") for module in self._memo.genome.imports(path)
        )
        if not (rows or is_mixin or self.models.derives(value, _LIBRARIES)):
            return _NOTHING
        if own and self._is_input(value) and self.models.is_declared_input(own[0]):
            return own
        fields = _one_of(self.models.in_lookup(row, name) for row in rows)
        attributes = _one_of(self._classes.inherited(row, name) for row in rows if row[1])
        return fields or own or attributes or self.field(path, owner, name)

    def _is_input(self, value: Value) -> bool:
        return self.models.derives(value, f"{FORMS}|{SERIALIZERS}|django_filters.*")

    def input(self, path: str, owner: Term, name: str) -> Values:
        """Return the field of a form or a serializer: its own, or else its model's."""
        found = []
        for value in filter(self._is_input, self.models.held(path, owner)):
            own = tuple(filter(self.models.is_declared_input, self._classes.inherited(value, name)))
            found += (
                [own] if own else [self.models.field(r, name) for r in self.models.served(value)]
            )
        return _one_of(found) or _NOTHING

    def stood_for(self, path: str, owner: Term, name: str) -> Values:
        """Return the attribute of a model that a form's or a serializer's field stands for."""
        rows = [row for row in self.served_row(path, owner) if row[1]]
        return tuple(m for row in rows for m in self._classes.inherited(row, name)) or _NOTHING

    def keyword(self, path: str, callee: Term, name: str) -> Values:
        """Return the field that a keyword sets, in a call of a model or of its factory."""
        if name != "id" and not self._memo.declared(f"field:{name}"):
            return ()
        rows = self.models.rows_in(tuple(filter(self._makes_rows, self.models.held(path, callee))))
        fields = tuple(field for row in rows for field in self.models.field(row, name))
        return fields or ((ELSEWHERE,) if rows and name == "id" else ())

    def member(self, path: str, term: Term, held: Values, values: Values) -> Values:
        """Return a member of `held`, given the `values` that plain lookup has found."""
        name, models = term[2], self.models
        if not path.endswith(".py") and language_of(path):
            return values
        collections = tuple(value for value in held if value[0] == "many")
        if collections and (rows := models.rows_in(collections)):
            return self._of_query_set(rows, name) or values
        if values and values[0][0] in NAMED:
            is_class = held and held[0][0] == "alias" and models.is_model(held[0])
            is_manager = is_class and models.is_manager(held[0], values[0])
            return (*values, *many(models.rows_in(held))) if is_manager else values
        added = (v for value in held if value is not FOREIGN for v in self._added_to(value, name))
        return tuple(dict.fromkeys(added)) or self._by_spelling(path, term, held) or values

    def _makes_rows(self, value: Value) -> bool:
        return self.models.is_model(value) or self.models.derives(value, r"factory\..*")

    def _of_query_set(self, rows: Values, name: str) -> Values:
        own = tuple(member for row in rows for member in self.models.manager_members(row, name))
        if name in _GIVES_PAIR:
            return (*own, ("method", (("tuple", (rows, _NOTHING), ""),), ""))
        if name in _GIVES_ROWS:
            return (*own, ("method", many(rows), ""))
        if name in _GIVES_ROW:
            return (*own, ("method", rows, ""))
        return rows if name == "model" else own

    def _added_to(self, value: Value, name: str) -> Values:
        """Return a member that Django gives to a model, or to a class that serves one."""
        if value[0] == "outside" or self.models.is_model(value):
            (row,) = self.models.rows_in((value,))
            if name in _MANAGERS:
                return many([row])
            return (row,) if name == "__class__" else self.models.reverse(row, name, in_query=False)
        if value[0] not in CLASSES or not (rows := self.models.served(value)):
            return ()
        if name in ("object", "instance"):
            return rows
        if name in ("object_list", "queryset"):
            return many(rows)
        if name == "save" and self._is_input(value):
            return (("method", rows, ""),)
        if self.models.derives(value, r"factory\..*") and name not in _GIVES_ROW:
            return tuple(m for row in rows if row[1] for m in self._classes.inherited(row, name))
        is_manager = self.models.derives(value, r"django\..*(Manager|QuerySet)")
        is_view_method = name in ("get_queryset", "filter_queryset", "get_object")
        return self._of_query_set(rows, name) if is_manager or is_view_method else ()

    def _by_spelling(self, path: str, term: Term, held: Values) -> Values:
        """Return a member of a value from outside the project, or of an unknown one."""
        _, receiver, name = term
        before = receiver[-1] if receiver[0] in ("member", "name") else ""
        if name in _MANAGERS and FOREIGN in held:
            return many(self._outside(path, receiver))
        if name.isupper() and FOREIGN in held and (facts := self._memo.facts(path)):
            is_setting = facts.origin(receiver) == "django.conf.settings"
            return self.setting(path, name) if is_setting else ()
        if name == "_meta":
            return _NOTHING
        if name == "user" and before == "request":
            return self.models.user()
        if before == "user":
            rows = self.models.user()
            return tuple(v for row in rows for v in self.models.reverse(row, name, in_query=False))
        if name.endswith("_set") and held in ((), _NOTHING):
            return self.models.reverse(None, name, in_query=False)
        if name in _ONLY_QUERIES and before and not held:
            # In `x.goats.filter(...)`, `goats` is the one relation of that name.
            related = self.models.reverse(None, before, in_query=False)
            fields = tuple(self.models.fields_named(before, relations=True))
            rows = self.models.rows_in(self._evaluator.contents(related + fields))
            return self._of_query_set(rows, name) if len(rows) == 1 else ()
        return ()


def _one_of(meanings: Iterable[Iterable[Value]]) -> Values:
    """Return a name's meaning if it has just one, and otherwise each as a guess."""
    distinct = list(dict.fromkeys(filter(None, map(tuple, meanings))))
    if len(distinct) > 1:
        return _likely(value for meaning in distinct for value in meaning)
    return distinct[0] if distinct else ()


def _likely(values: Iterable[Value]) -> Values:
    return tuple(("likely", *v[1:]) if v[0] == "symbol" else v for v in values) or _NOTHING
