"""What one file says about itself, read without looking at any other file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Term = tuple[Any, ...]
"""An expression, reduced to what finding its definition needs. The first item is its form:

| form                       | stands for                                            |
|----------------------------|-------------------------------------------------------|
| `("name", n)`              | the file's top-level name `n`                         |
| `("symbol", qualified)`    | a definition in this file                             |
| `("module", specifier)`    | an imported module                                    |
| `("fixture", n)`           | what a test runner passes for the parameter `n`       |
| `("member", term, n)`      | `term.n`                                              |
| `("keyword", term, n)`     | `n` in `term(n=...)`                                  |
| `("alias", term)`          | `term`, reached under a name that is not its own      |
| `("call", term)`           | `term(...)`                                           |
| `("instance", term)`       | a value of the type `term`                            |
| `("super", qualified)`     | `super` inside that class                             |
| `("many", term)`           | a collection of `term`                                |
| `("element", term)`        | an item of the collection `term`                      |
| `("either", term, ...)`    | one of several                                        |
| `("unknown",)`             | anything else                                         |
"""

UNKNOWN: Term = ("unknown",)

UseKind = Literal["call", "value", "type", "import", "inherit", "decorator", "override"]
Use = tuple[int, int, UseKind]
"""The start and end of a name, and what is done with it."""

TYPE_KINDS = frozenset({"class", "interface", "enum"})
CALLABLE_KINDS = frozenset({"function", "method", "constructor"})


class Symbol(NamedTuple):
    path: str
    qualified: str
    """Dotted through its parents."""
    kind: str
    line: int
    """The line of its name."""
    end_line: int
    start: int
    """Where it begins, doc comment and decorators included."""
    end: int
    name_starts: tuple[int, ...]
    """Where it is named: once, or once for each overload."""
    ordinal: int
    """Its number, from 1, among definitions that share its name; 0 if it has the name alone."""
    implicit: bool
    """A field that is only assigned or declared in a method. Outlines leave it out."""
    signature: str
    value: Term
    """What it holds, or what it returns."""
    bases: tuple[Term, ...]

    @property
    def name(self) -> str:
        return self.qualified.rpartition(".")[2]

    @property
    def parent(self) -> str:
        return self.qualified.rpartition(".")[0]

    @property
    def target(self) -> str:
        """The address that matches this definition and no other."""
        return f"{self.path}::{self.qualified}" + (f"@{self.ordinal}" if self.ordinal else "")

    def to_json(self) -> dict[str, object]:
        return {
            "target": self.target,
            "name": self.name,
            "kind": self.kind,
            "path": self.path,
            "line": self.line,
            "end_line": self.end_line,
        }


@dataclass(frozen=True)
class Facts:
    symbols: tuple[Symbol, ...]
    """In source order, parents before their members."""
    names: Mapping[str, Term]
    """What each top-level name is bound to."""
    exports: Mapping[str, Term]
    """What an importer gets for each name."""
    stars: tuple[str, ...]
    """Modules whose names are all passed on."""
    public: tuple[str, ...] | None
    """The names that a star import takes, where the file lists them."""
    imports: tuple[str, ...]
    """Every module specifier."""
    hints: tuple[str, ...]
    """What else a checker might load for this file, in its language's own notation."""
    uses: Mapping[Term, list[Use]]
    line_starts: list[int]
