"""Answer questions about a project's Django models: their fields, relations and managers."""

import re
from collections.abc import Iterable, Iterator

from empryo.genome.extract.facts import Term
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import NAMED, Value, Values

USER: Value = ("outside", "", "user")
"""A row of Django's own user model."""
OTHER: Value = ("outside", "", "")
"""A row of another model from outside the project."""
CLASSES = frozenset({"instance", "alias", "symbol", "super"})
FORMS = r"django\.(forms|contrib\.\w+\.forms)\..*Form"
SERIALIZERS = r"rest_framework\..*Serializer"

_MODEL_BASES = r"django\..*\.(Model|Abstract\w+|PermissionsMixin|User|Group)"
_DJANGO_APPS = frozenset({"auth", "contenttypes", "sites", "sessions", "admin", "flatpages"})


def many(rows: Iterable[Value]) -> Values:
    rows = tuple(rows)
    return (("many", rows, ""),) if rows else ()


class Models:
    """Finds models, and what they hold. A *row* is an instance of a model."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.memo, self.classes = evaluator, evaluator.memo, evaluator.classes

    def held(self, path: str, term: Term) -> Values:
        return self.evaluator.contents(self.evaluator.evaluate(path, term))

    def derives(self, value: Value, bases: str) -> bool:
        """Return whether a value is a class with a base whose origin matches `bases`."""
        origins = self.classes.base_origins(*value[1:]) if value[0] in CLASSES else ()
        return any(re.fullmatch(bases, origin) for origin in origins)

    def is_model(self, value: Value) -> bool:
        return value[0] in CLASSES and bool(self.memo.cached(self._as_model, *value[1:]))

    def _as_model(self, path: str, qualified: str) -> Values:
        row = ("instance", path, qualified)
        has_fields = (
            (file, (name, True)) in self.memo.declared(f"model:{name.lower()}")
            for _, file, name in self.classes.lineage(path, qualified)
        )
        return (row,) if self.derives(row, _MODEL_BASES) or any(has_fields) else ()

    def named(self, name: str) -> list[Value]:
        """Return a row of each model with this name, in any case."""
        declared = self.memo.declared(f"model:{name.lower()}")
        return list(filter(self.is_model, (("instance", path, term[0]) for path, term in declared)))

    def labelled(self, path: str, label: str, name: str) -> Values:
        """Return a row of the model `label.name`. With no label, it is in the app of `path`."""
        rows = self.named(name) if label not in _DJANGO_APPS else []
        if len(rows) > 1:
            app = re.split(r"(^|/)models\b", path)[0]
            fitting = [row for row in rows if f"/{label or app}/" in f"/{row[1]}"]
            rows = [row for row in fitting or rows if row[1] == path and not label] or fitting
        return tuple(rows) or (USER if name.lower() == "user" else OTHER,)

    def user(self) -> Values:
        declared = self.memo.declared("user model")
        rows = (row for path, term in declared for row in self.labelled(path, *term))
        return tuple(dict.fromkeys(rows)) or (USER,)

    def rows_in(self, values: Values) -> Values:
        """Return the rows that `values` are or hold, or that they serve as a form or view does."""
        rows: list[Value] = []
        for value in values:
            if value[0] == "many":
                rows += self.rows_in(self.evaluator.contents(value[1]))
            elif value[0] == "outside":
                rows.append(value)
            elif self.is_model(value):
                rows.append(("instance", *value[1:]))
            elif value[0] in CLASSES:
                rows += self.served(value)
        return tuple(dict.fromkeys(rows))

    def served(self, value: Value) -> Values:
        """Return the rows that a form, serializer, view, admin class or manager works on."""
        return self.memo.cached(self._served, *value[1:])

    def _served(self, path: str, qualified: str) -> Iterator[Value]:
        if "class" not in self.memo.kinds(("symbol", path, qualified)):
            return
        for _, file, owner in filter(lambda each: each[1], self.classes.lineage(path, qualified)):
            for option in ("Meta.model", "model", "queryset", "serializer_class", "form_class"):
                symbol = ("symbol", file, f"{owner}.{option}")
                if self.memo.kinds(symbol) and (
                    rows := self.rows_in(self.evaluator.contents((symbol,)))
                ):
                    yield from rows
                    return
        for file, model in self.memo.declared(f"admin:{qualified}"):
            if file == path or ("alias", path, qualified) in self.held(file, ("name", qualified)):
                yield from self.rows_in(self.held(file, model))
        for file, (field,) in self.memo.declared(f"manager:{qualified}"):
            row = ("instance", file, field.rpartition(".")[0])
            yield from [row] * self.is_model(row)

    def _declared_by(self, row: Value, table: str) -> Iterator[tuple[str, Term]]:
        """Yield what a model and its bases have declared under their own names."""
        for _, path, owner in self.classes.lineage(*row[1:]) if row[0] != "outside" else ():
            declared = self.memo.declared(f"{table}:{owner}") if path else ()
            yield from (pair for pair in declared if pair[0] == path)

    def manager_members(self, row: Value, name: str) -> Values:
        """Return the member `name` of the model's own manager and query set classes."""
        declared = self._declared_by(row, "managers")
        owners = (v for path, term in declared for t in term[1:] for v in self.held(path, t))
        found = (self.classes.inherited(owner, name) for owner in owners if owner[0] in CLASSES)
        return tuple(dict.fromkeys(member for members in found for member in members))

    def is_manager(self, row: Value, member: Value) -> bool:
        declared = self._declared_by(row, "managers")
        return any((path, term[0]) == member[1:] for path, term in declared)

    def fields_named(self, name: str, *, relations: bool = False) -> list[Value]:
        """Return the fields of all models that have this name."""
        return [
            ("symbol", path, qualified)
            for path, (qualified, kind) in self.memo.declared(f"field:{name}")
            if (kind or not relations)
            and self.is_model(("instance", path, qualified.rpartition(".")[0]))
        ]

    def field(self, row: Value, name: str, *, relations: bool = False) -> Values:
        members = self.classes.inherited(row, name) if row[0] != "outside" else ()
        if not members:
            return ()
        declared = self.memo.declared(f"field:{name}")
        fields = {(path, term[0]) for path, term in declared if term[1] or not relations}
        return tuple(member for member in members if member[1:] in fields)

    def reverse(self, row: Value | None, name: str, *, in_query: bool) -> Values:
        """Return the reverse side of the relations to `row`'s model, or with no row to any model.

        It is the field and perhaps the model, which the name implies, and the rows at the far end.
        """
        found: list[Value] = []
        for path, (field, kind) in self.memo.declared(f"related:{name}"):
            if self._leads_to(("symbol", path, field), row):
                far = (("instance", path, field.rpartition(".")[0]),)
                found += [("implied", path, field), *(far if kind == "one" else many(far))]
        stem = name.removesuffix("_set")
        for model in self.named(stem) if stem.islower() else ():
            for path, (field, kind, accessor, query) in self._declared_by(model, "relations"):
                is_default = not accessor and not (query and in_query and stem == name)
                is_spelled = (kind == "one") == (stem == name) or (in_query and stem == name)
                if is_default and is_spelled and self._leads_to(("symbol", path, field), row):
                    found += [("implied", path, field), ("implied", *model[1:])]
                    found += (model,) if kind == "one" else many([model])
            # A model that extends a concrete one is reached from it by its name.
            if row and row != model and stem == name and row in self.classes.lineage(*model[1:]):
                found += [("implied", *model[1:]), model]
        return tuple(dict.fromkeys(found))

    def _leads_to(self, field: Value, row: Value | None) -> bool:
        if row is None:
            return True
        targets = self.rows_in(self.evaluator.contents((field,))) or (OTHER,)
        if row[0] == "outside":
            return any(target[0] == "outside" for target in targets)
        return not set(targets).isdisjoint(self.classes.lineage(*row[1:]))

    def in_lookup(self, row: Value, name: str) -> Values:
        """Return what `name` means in a lookup on a model: a field, or a relation's far side."""
        return self.field(row, name) or self.reverse(row, name, in_query=True)

    def is_declared_input(self, member: Value) -> bool:
        """Return whether a member of a form or a serializer is one of its fields."""
        facts = self.memo.facts(member[1]) if member[0] in NAMED else None
        symbols = facts.by_name.get(member[2], ()) if facts else ()
        return any(s.kind == "field" and not s.implicit and s.value[0] == "call" for s in symbols)
