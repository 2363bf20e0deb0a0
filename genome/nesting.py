"""Find the innermost of a set of nested spans."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Nesting(Generic[T]):
    def __init__(self, spans: Iterable[tuple[int, int, T]], outside: T) -> None:
        self._bounds = [-1]
        self._items = [outside]
        self._open: list[tuple[float, T]] = [(float("inf"), outside)]
        for start, end, item in sorted(spans, key=lambda span: (span[0], -span[1])):
            self._close_until(start)
            self._open.append((min(end, self._open[-1][0]), item))
            self._bounds.append(start)
            self._items.append(item)
        self._close_until(2**62)

    def _close_until(self, offset: int) -> None:
        while self._open[-1][0] <= offset:
            self._bounds.append(int(self._open.pop()[0]))
            self._items.append(self._open[-1][1])

    def at(self, offset: int) -> T:
        return self._items[bisect_right(self._bounds, offset) - 1]
