"""Evaluate what Python's containers and protocols give: items, pairs, and `with` targets."""

from collections.abc import Callable, Iterator

from empryo.genome.extract.facts import Term
from empryo.genome.resolve.lookup import Classes
from empryo.genome.resolve.values import FOREIGN, Value, Values

FORMS = frozenset({"item", "nth", "entered", "class", "ancestor"})
CONTAINERS = frozenset({"mapping", "tuple", "method"})
"""Values that hold their parts in place of a path. A `method` holds what it returns."""
_GETTERS = frozenset({"get", "pop", "setdefault"})
_GIVE_AN_ITEM = frozenset({"pop", "popleft", "shift", "get", "at", "find", "findLast"})
_GIVE_ITEMS = frozenset({"values", "filter", "slice", "concat", "sort", "toSorted", "reverse"})
"""The methods of collections, in JavaScript too."""


def container_member(value: Value, name: str) -> Value:
    """Return a member of a built-in container, which is foreign unless it returns its contents."""
    form, parts, _ = value
    result: Values = ()
    if form == "many" and name in _GIVE_AN_ITEM:
        result = parts
    elif form == "many" and name in _GIVE_ITEMS:
        result = (value,)
    elif form == "mapping" and name in _GETTERS:
        result = parts[1]
    elif form == "mapping" and name in ("keys", "values", "items"):
        items = (("tuple", parts, ""),) if name == "items" else parts[name == "values"]
        result = (("many", items, ""),)
    return ("method", result, "") if result else FOREIGN


class PythonValues:
    def __init__(self, classes: Classes, called: Callable[[Value, str], Values]) -> None:
        """`called` returns the result of calling a value's method."""
        self._classes, self._called = classes, called

    def elements(self, value: Value) -> Iterator[Value]:
        """Yield what a loop over `value` gives, if it is no plain collection."""
        if value[0] == "mapping":
            yield from value[1][0]
        elif value[0] == "tuple":
            yield from (item for part in value[1] for item in part)
        elif value[0] == "instance":
            results = self._called(value, "__iter__")
            yield from (item for result in results if result[0] == "many" for item in result[1])

    def apply(self, term: Term, value: Value) -> Iterator[Value]:
        """Evaluate a term of one of `FORMS` on `value`."""
        form, shape = term[0], value[0]
        if form == "class":
            yield from [("alias", *value[1:])] if shape == "instance" else ()
        elif form == "ancestor":
            lineage = self._classes.lineage(*value[1:]) if shape in ("instance", "alias") else ()
            named = (each for each in lineage if each[2].rpartition(".")[2] == term[2])
            yield from (("symbol", *each[1:]) for each in named)
        elif shape == "many":
            yield from value[1]
        elif form == "entered":
            is_instance = shape == "instance"
            results = is_instance and (
                self._called(value, "__enter__") or self._called(value, "__aenter__")
            )
            yield from results or (value,)
        elif shape == "tuple":
            parts = value[1] if form == "item" else value[1][term[2] : term[2] + 1]
            yield from (item for part in parts for item in part)
        elif form == "item" and shape == "mapping":
            yield from value[1][1]
        elif form == "item" and shape == "instance":
            yield from self._called(value, "__getitem__")
        elif form == "item" and shape == "alias":
            # `Box[int]` is the class, but `Color["RED"]` is an instance, and has the same members.
            yield value
