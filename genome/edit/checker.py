"""Define what the gate needs from a type checker. `lsp_clients` implements it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from empryo.genome.edit.assistant import Assistant
from empryo.genome.edit.formatter import FormatterPlan
from empryo.genome.files.snapshot import Snapshot


@dataclass(frozen=True)
class Diagnostic:
    """Describes one error or warning."""

    path: str
    line: int
    message: str
    code: str
    source: str
    severity: Literal["error", "warning"] = "error"
    unresolved_import: bool = False
    """Whether it reports an unresolved import, whose names then have no types and go unchecked."""
    related: tuple[str, ...] = field(default=(), compare=False)
    """The checker's remarks on related places, such as the types of an operator's operands."""

    def __str__(self) -> str:
        origin = " ".join(filter(None, (self.source, self.code)))
        return f"{self.path}:{self.line}: {self.message} [{origin}]"

    def to_json(self) -> dict[str, object]:
        return {
            "path": self.path,
            "line": self.line,
            "message": self.message,
            "code": self.code,
            "source": self.source,
        }


Inference = Literal["declared", "returns", "unknown"]
"""What a checker infers about a function in another file: only its declared types, also its
undeclared return type, or an unknown amount."""

Role = Literal["own", "stand-in", "default"]
"""Whether a checker is the project's own, replaces one that cannot run, or is there because the
project has none."""


@dataclass(frozen=True)
class CrossFileReference:
    """Describes a file's use of a definition in another file."""

    path: str
    name: str
    starts: tuple[int, ...]
    """The offsets of the name in the definition."""
    lines: frozenset[int]
    """The lines of the uses."""


@dataclass(frozen=True)
class CheckRequest:
    """Asks for two states of a project to be checked in the same way."""

    before: Snapshot
    after: Snapshot
    paths: Collection[str]
    """Every file that may be affected. One that a snapshot lacks is skipped for that snapshot."""
    must_see: Collection[str]
    """Those of `paths` that are changed or surely affected. Each exists in `after`."""
    imports: Collection[tuple[str, str]] = ()
    """Pairs of an importer and a changed file that it imports directly, in `after`."""
    references_of: Callable[[str], Sequence[CrossFileReference]] = lambda path: ()
    """Returns a file's references in `after`, the simplest first. It does blocking I/O."""
    has_old_settings: bool = False
    """Whether `after` has the settings from before the change, in place of its own."""


@dataclass(frozen=True)
class CheckResult:
    """Holds a checker's diagnostics for the two states of a request."""

    before: Sequence[Diagnostic]
    """The earlier diagnostics: at least those that could match one in `after`."""
    after: Sequence[Diagnostic]
    unverified: Mapping[str, str] = field(default_factory=dict)
    """Those of `must_see` where a type error would go unreported, each with the reason."""
    reads_syntax: bool = True
    """Whether a syntax error is sure to be reported."""
    outside_scope: Collection[str] = ()
    """The files that were checked although the project's own configuration leaves them out."""
    unread: Collection[str] = ()
    """The files, other than those of `must_see`, that the checker is not known to have read."""
    included: Collection[str] = ()
    """The files that were checked as a part of those requested, such as a component's template."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Unchanged files that the build leaves out, each with the reason. A pass only names them."""
    absent_modules: Collection[str] = ()
    """The imported modules whose package is installed, and does not have them."""
    has_old_settings: bool = False
    """That of the request."""


class CheckerError(Exception):
    """Reports that a checker crashed or sent no usable response. The message ends with stderr."""


class Checker(Protocol):
    """Checks files. A call may be cancelled at any point, and must leave the checker usable."""

    name: str
    linter: bool
    """Whether it checks only changed files, so that a clean result proves nothing."""
    optional: bool
    """Whether it is a linter that nobody chose. If it fails, the other checkers decide."""
    role: Role
    """Its role for the files that it was last assigned."""
    stderr_tail: str
    """The end of its output, after a call was cancelled."""

    @property
    def inference(self) -> Inference: ...

    async def check(self, request: CheckRequest) -> CheckResult:
        """Return the diagnostics for the exact text of each file. Raises `CheckerError`."""

    async def references(self, snapshot: Snapshot, path: str, offset: int) -> list[tuple[str, int]]:
        """Return the path and offset of each use of the name at `offset`. Raises `CheckerError`."""


Assignment = tuple[Mapping[Checker, set[str]], Mapping[str, str]]
"""The files of each checker, and advice for each file that lacks a suitable type checker."""


class Checkers(Protocol):
    """Chooses and provides the checkers and language servers of a project."""

    async def assign(self, paths: Collection[str]) -> Assignment: ...

    async def fallbacks(self, paths: Collection[str]) -> Mapping[Checker, set[str]]:
        """Return other checkers to try for files that their own checkers do not analyse."""

    async def for_language(self, language: str, path: str = "") -> Sequence[Checker]:
        """Return the language servers that can find references in the project around `path`."""

    async def assistants(self, language: str, path: str = "") -> Sequence[Assistant]:
        """Return the servers, linters included, that may format `path` or offer code actions."""

    async def formatters(self, snapshot: Snapshot, paths: Collection[str]) -> FormatterPlan:
        """Return the formatters and import sorters that the project uses for `paths`."""

    async def package_folders(self, language: str, path: str = "") -> Sequence[Path]:
        """Return the folders of the installed packages that `path` can import."""

    def advice(self, language: str) -> str:
        """Return why the language had no server at the last request, and how to get one."""
