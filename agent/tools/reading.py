"""Defines the tools that query the genome, and that search and read files."""

import logging
import posixpath
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, partial

from pydantic import Field, NonNegativeInt, PositiveInt
from pydantic_core import SchemaError, SchemaValidator, core_schema

from empryo.agent.base.closed_files import named_path
from empryo.agent.base.text import MAX_CHARACTERS, clipped
from empryo.agent.context.relevant_notes import Span
from empryo.agent.llm.messages import sendable
from empryo.agent.tools.draft import Draft
from empryo.agent.tools.outputs import excerpt, page, quoted
from empryo.agent.tools.tool import ReadTool
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.base.source import Source, encode
from empryo.genome.extract.facts import Symbol
from empryo.genome.files.project import Project
from empryo.genome.files.snapshot import Snapshot, read_file
from empryo.genome.index.genome import Genome, Reference
from empryo.genome.query import patterns
from empryo.genome.query.impact import impact_of_target
from empryo.genome.query.references import references_to
from empryo.genome.query.repo_map import repo_map
from empryo.genome.query.targets import locate, locate_entity, show, source_file

logger = logging.getLogger(__name__)


class Map(ReadTool):
    """The project's most important files and signatures."""

    focus: str = Field("", description="Names or paths to centre on")
    tokens: int = Field(1500, gt=0, le=4000, description="Default 1500, at most 4000")

    def answer(self, genome: Genome, draft: Draft) -> str:
        return repo_map(genome, self.focus, self.tokens).text or "No source files. Search the text."


class Find(ReadTool):
    """Symbols by name or part of a name, exact names first."""

    query: str = Field(min_length=1)
    offset: NonNegativeInt = 0

    def answer(self, genome: Genome, draft: Draft) -> str:
        symbols = genome.find(self.query)
        summary = partial(_summary, genome)
        return page(symbols, summary, self.offset, "No symbol matches. Search the text.", size=20)


class Outline(ReadTool):
    """A file's symbols, with their lines and signatures."""

    path: str
    offset: NonNegativeInt = 0

    def answer(self, genome: Genome, draft: Draft) -> str:
        symbols = genome.outline(source_file(genome, named_path(draft.project, self.path)))

        def render(symbol: Symbol) -> str:
            return _summary(genome, symbol).removeprefix(f"{symbol.path}::")

        return page(
            symbols, render, self.offset, "The file has no symbols. Read it as text.", size=100
        )

    def shown_span(self, result: str, project: Project) -> Span:
        return Span(project.relative(self.path))


class Show(ReadTool):
    """A symbol's code."""

    target: str

    def answer(self, genome: Genome, draft: Draft) -> str:
        return "\n".join(self.heading_and_code(genome, locate(genome, self.target), draft))

    @staticmethod
    def heading_and_code(genome: Genome, symbol: Symbol, draft: Draft) -> tuple[str, str]:
        source = genome.snapshot.source(symbol.path)
        first, last = source.line_of(symbol.start), symbol.end_line
        code = show(genome, symbol).code
        if len(code) > MAX_CHARACTERS:
            code = excerpt(source, first, last, draft.stale_lines)
        else:
            draft.stale_lines.mark_shown(source.path, source.data, first, last)
        return f"{symbol.target} {first}-{last}", code

    def shown_span(self, result: str, project: Project) -> Span | None:
        return shown_span(result)


class Refs(ReadTool):
    """Each use of a symbol, with its line of code and the symbol it is in."""

    target: str
    offset: NonNegativeInt = 0

    def answer(self, genome: Genome, draft: Draft) -> str:
        symbol = locate_entity(genome, self.target)
        return self.listing(genome, symbol, references_to(genome, symbol), draft)

    def listing(self, genome: Genome, symbol: Symbol, uses: list[Reference], draft: Draft) -> str:
        source = cache(genome.snapshot.source)

        def render(use: Reference) -> str:
            owner = f" in {use.owner.removeprefix(f'{use.path}::')}" if use.owner else ""
            doubt = "" if use.certainty == "resolved" else f" ({use.certainty})"
            code = quoted(source(use.path), use.line, draft.stale_lines)
            return f"{use.path}:{use.line}{owner}{doubt}: {code}"

        return page(uses, render, self.offset, f"The graph knows no use of {symbol.target}.")


class Impact(ReadTool):
    """A symbol's or file's blast radius: users, tests that reach it, files that change with it."""

    target: str

    def answer(self, genome: Genome, draft: Draft) -> str:
        subject, impact = impact_of_target(genome, self.target)
        groups = {
            "direct users (`refs` lists all)": impact.direct,
            "files": impact.files,
            "used from outside the code": impact.outside,
            "tests, nearest first": [str(test.case) for test in impact.test_cases],
            "changes with": [partner.path for partner in impact.cochange],
        }
        lines = [f"{title}: {listed(names, 15)}" for title, names in groups.items() if names]
        return "\n".join([f"{subject['target']}: blast radius {impact.label}", *lines])


def _summary(genome: Genome, symbol: Symbol) -> str:
    signature = clipped(genome.signature(symbol) or symbol.kind, 160)
    return f"{symbol.target} {symbol.line}-{symbol.end_line} {signature}"


def shown_span(result: str) -> Span | None:
    """Return the lines that a result of `show` covers, or `None` for an error."""
    heading = re.match(r"(.+?)::.* ([0-9]+)-([0-9]+)\n", result)
    return Span(heading[1], int(heading[2]), int(heading[3])) if heading else None


class Search(ReadTool):
    """Lines that contain a text, or match a `regex`. All lower case matches any case."""

    query: str = Field(min_length=1)
    path: str = Field("", description="A file, a folder, or a glob such as *.md")
    regex: bool = False
    offset: NonNegativeInt = 0

    def answer(self, genome: Genome, draft: Draft) -> str:
        scope = named_path(draft.project, self.path)
        every = sorted(genome.snapshot.paths)
        paths = [path for path in every if _is_under(path, scope) or _matches(path, scope)]
        if not paths:
            return f"No file matches {scope}. Files that git ignores are not searched."

        def render(hit: tuple[Source, int]) -> str:
            source, line = hit
            return f"{source.path}:{line}: {quoted(source, line, draft.stale_lines)}"

        hits = list(self._hits(genome.snapshot, paths))
        if_empty = "No line matches." if self.regex else "No line contains that exact text."
        return page(hits, render, self.offset, if_empty)

    def _hits(self, snapshot: Snapshot, paths: list[str]) -> Iterator[tuple[Source, int]]:
        lines_in = (_matching_lines if self.regex else _containing_lines)(self.query)
        for path in paths:
            source = Source(path, _text_of(snapshot, path))
            yield from ((source, line) for line in lines_in(source))


class Pattern(ReadTool):
    """Code that matches an ast-grep pattern: code with $A for a part and $$$A for a list."""

    pattern: str
    language: str | None = None
    path: str = ""
    offset: NonNegativeInt = 0

    def answer(self, genome: Genome, draft: Draft) -> str:
        scope = named_path(draft.project, self.path)

        def render(match: patterns.Match) -> str:
            source, last = match.source, match.source.line_of(match.end - 1)
            lines = f"{match.line}-{last}" if last > match.line else match.line
            return f"{source.path}:{lines}: {quoted(source, match.line, draft.stale_lines)}"

        matches = list(patterns.search(genome, self.pattern, self.language, scope))
        return page(matches, render, self.offset, "No code matches that pattern.")


class Read(ReadTool):
    """A file's lines from `start` to `end`, numbered; or the entries of a folder."""

    path: str
    start: PositiveInt = 1
    end: NonNegativeInt = 0

    def answer(self, genome: Genome, draft: Draft) -> str:
        path = named_path(draft.project, self.path)
        data = genome.snapshot.read(path)
        if not data:
            #  The model also learns that the file is gone or empty.
            draft.stale_lines.mark_shown(path, data, 1, 1)
        if data is None:
            return self._listing(genome.snapshot, path)
        if b"\0" in data:
            raise BadInput("binary_file", f"{path} is not text. Work without it.")
        source = Source(path, data)
        length = len(data.splitlines())
        if not length:
            return f"{path} is empty."
        last = min(self.end or length, length)
        if self.start > last:
            raise BadInput("bad_range", f"{path} has lines 1-{length}. Ask for a range of those.")
        return excerpt(source, self.start, last, draft.stale_lines)

    def shown_span(self, result: str, project: Project) -> Span:
        numbers = re.findall(r"^([0-9]+)\t", result, re.MULTILINE) or ["0"]
        return Span(project.relative(self.path), int(numbers[0]), int(numbers[-1]))

    def _listing(self, snapshot: Snapshot, folder: str) -> str:
        inside = (
            posixpath.relpath(path, folder) for path in snapshot.paths if _is_under(path, folder)
        )
        names = sorted({"".join(path.partition("/")[:2]) for path in inside})
        if not names and folder != ".":
            raise snapshot.no_such_file(folder)
        shown, rest = names[self.start - 1 :][:200], len(names) - self.start - 199
        more = [f"[{rest} more: call again with start={self.start + 200}]"] if rest > 0 else []
        return "\n".join(shown + more) or "There are no entries."


def _containing_lines(text: str) -> Callable[[Source], Iterable[int]]:
    pattern = re.compile(re.escape(encode(sendable(text))), re.I if text.islower() else re.NOFLAG)
    return lambda source: dict.fromkeys(
        source.line_of(hit.start()) for hit in pattern.finditer(source.data)
    )


def _matching_lines(expression: str) -> Callable[[Source], Iterable[int]]:
    """Match with pydantic's linear-time engine, since `re` can hang and cannot be cancelled."""
    flags = "(?mRi)" if expression.islower() else "(?mR)"
    try:
        matches = SchemaValidator(core_schema.str_schema(pattern=flags + expression))
    except (SchemaError, UnicodeError) as error:
        problem = str(error).rpartition("error: ")[2]
        raise BadInput(
            "bad_regex", f"The regex is not valid: {problem}. Correct it, or search for plain text."
        ) from error

    def lines_in(source: Source) -> Iterable[int]:
        data = source.data.removeprefix(BOM_UTF8)
        if matches.isinstance_python(data.decode(errors="replace")):
            for number, line in enumerate(data.splitlines(), 1):
                if matches.isinstance_python(line.decode(errors="replace")):
                    yield number

    return lines_in


def _is_under(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def _matches(path: str, glob: str) -> bool:
    #  Here `*` crosses folders, so `**/` would only demand that there is a folder.
    return fnmatchcase(path, glob) or fnmatchcase(path, glob.replace("**/", ""))


def _text_of(snapshot: Snapshot, path: str) -> bytes:
    """Return a text file's bytes, uncached: `Snapshot.read` would keep every file in memory."""
    try:
        overlays = snapshot.overlays
        data = (overlays[path] if path in overlays else read_file(snapshot.project, path)) or b""
    except BadInput as error:
        logger.debug("The search skips %s: %s", path, error)
        return b""
    return b"" if b"\0" in data else data
