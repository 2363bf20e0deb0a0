"""Define the refactorings, and the operations that a language server performs."""

import asyncio
from collections.abc import Sequence
from itertools import groupby

from pydantic import Field

from empryo.genome.analysis.signatures import Parameter
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.base.source import Source
from empryo.genome.edit.assistant import Action, Assistant
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.formatting import format_whole
from empryo.genome.edit.move.move_file import move_file
from empryo.genome.edit.move.move_symbol import move
from empryo.genome.edit.move.safe_delete import safe_delete
from empryo.genome.edit.operation import Deciding, Operation
from empryo.genome.edit.ops.base import SymbolOperation, expected, not_a_link
from empryo.genome.edit.refactor.call_sites import find_call_sites
from empryo.genome.edit.refactor.change_signature import NewParameter, change_parameters
from empryo.genome.edit.refactor.extract_constant import extract_constant
from empryo.genome.edit.refactor.extract_function import Extraction
from empryo.genome.edit.refactor.extract_interface import extract_interface
from empryo.genome.edit.refactor.extract_variable import extract_variable
from empryo.genome.edit.refactor.inline_function import inline_function
from empryo.genome.edit.refactor.inline_variable import inline_local, inline_symbol
from empryo.genome.edit.refactor.rewrite import rewritten
from empryo.genome.edit.refactor.selection import Lines, Selection, occurrences, on_lines, select
from empryo.genome.edit.rename.uses import find_uses
from empryo.genome.edit.server_queries import assistants_for, inferred_types, response
from empryo.genome.edit.text.style import indent_unit
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.languages import SCRIPTS, WITH_CALLS, WITH_COMPONENTS, family_of, language_of
from empryo.genome.languages.syntax_table import languages_with
from empryo.genome.query.patterns import LANGUAGES, METAVARIABLE, search
from empryo.genome.query.targets import as_file, locate, locate_entity, source_file
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import CLASSES, FUNCTIONS, Span, enclosing
from empryo.genome.syntax.tree import ParsedFile

_TEXT = "Also update its old name or path in comments and documents."
_ADD_RUFF = "Install ruff, and add a [tool.ruff] table to pyproject.toml."


class _Assisted(Operation):
    group = "Refactorings"
    needs = SCRIPTS

    def no_server(self, transaction: Transaction, path: str, *, has_others: bool) -> BadInput:
        language = language_of(path)
        advice = (
            transaction.checkers.advice(language.name) if language else "It is not source code."
        )
        if has_others:
            is_python = language and language.name == "python"
            advice = _ADD_RUFF if is_python else "`empryo servers` lists other servers."
        return BadInput("no_server", f"No language server can {self.op} {path}. {advice}")


class Format(_Assisted):
    """Format a file with the project's formatter, or else with its language server."""

    op = "format"
    path: str

    async def run(self, transaction: Transaction) -> None:
        path = await asyncio.to_thread(lambda: source_file(transaction.genome, self.path))
        work, obstacles = await transaction.checkers.formatters(transaction.snapshot, [path])
        if formatters := [formatter for formatter, _ in work if not formatter.sorts_imports]:
            return await format_whole(transaction, formatters[0], path)
        if obstacles:
            raise BadInput("no_server", obstacles[-1])
        source, language = transaction.snapshot.source(path), language_of(path)
        assistants = await assistants_for(transaction, path)
        indent = indent_unit(parse(source)) if language else b""
        for assistant in assistants:
            request = assistant.formatted(transaction.snapshot, path, indent)
            if (data := await response(assistant, request, transaction.timeout)) is not None:
                return transaction.put(path, data)
        raise self.no_server(transaction, path, has_others=bool(assistants))


class CodeAction(_Assisted):
    """Apply a language server's own code action, such as a quick fix, chosen by `title` or `kind`.
    With neither, the error lists the available ones."""

    op = "code_action"
    target: str = Field(description="A symbol or a file.")
    title: str | None = Field(None, description="Its title, or a part that only one title has.")
    kind: str | None = Field(None, description="Such as quickfix or source.organizeImports.")
    lines: Lines | None = Field(None, description="Narrows the target to a first and a last line.")
    text: str | None = Field(None, description="Narrows the target to this code.")
    expect: str | None = None

    async def run(self, transaction: Transaction) -> None:
        source, spans = await asyncio.to_thread(self._ranges, transaction)
        snapshot, path = transaction.snapshot, source.path
        assistants = await assistants_for(transaction, path)
        if not assistants:
            raise self.no_server(transaction, path, has_others=False)
        offers: list[tuple[Assistant, Action]] = []
        for assistant in assistants:
            known = set[tuple[str, str]]()
            for span in spans:
                actions = await response(
                    assistant, assistant.actions(snapshot, path, *span), transaction.timeout
                )
                offers += ((assistant, action) for action in actions if action[:2] not in known)
                known.update(action[:2] for action in actions)
        assistant, action = self._chosen(offers)
        edits = await response(
            assistant, assistant.edits(snapshot, path, action), transaction.timeout
        )
        if edits is None:
            raise BadInput(
                "not_applicable",
                f"{assistant.name} has no edit for “{action.title}”. Choose another action.",
            )
        for changed, data in edits.files.items():
            transaction.put(changed, data)
        transaction.record(ChangeSet(moved=edits.moved))

    def _ranges(self, transaction: Transaction) -> tuple[Source, list[Span]]:
        """Return the ranges to ask about, since some actions are offered only at a name."""
        genome, names = transaction.genome, []
        if self.expect is None and (path := as_file(genome, self.target)):
            source = transaction.snapshot.source(source_file(genome, path))
            span = 0, len(source.data)
        else:
            symbol = expected(transaction, locate(genome, self.target), self.expect)
            source, span = transaction.snapshot.source(symbol.path), (symbol.start, symbol.end)
            names = [(start, start) for start in symbol.name_starts[-1:]]
        if self.lines is not None:
            span, names = on_lines(source, span, self.lines), []
        if self.text is None:
            return source, [span, *names]
        spans = occurrences(source, span, self.text)
        if len(spans) > 1:
            raise BadInput("text_not_unique", f"`text` occurs {len(spans)} times. Add `lines`.")
        return source, spans

    def _chosen(self, offers: Sequence[tuple[Assistant, Action]]) -> tuple[Assistant, Action]:
        title = (self.title or "").casefold()
        kind = f"{self.kind}." if self.kind else ""
        titled = (offer for offer in offers if title in offer[1].title.casefold())
        fitting = [offer for offer in titled if f"{offer[1].kind}.".startswith(kind)]
        fitting = [offer for offer in fitting if offer[1].title.casefold() == title] or fitting
        if len(fitting) == 1 and (self.title or self.kind):
            return fitting[0]
        shown = [f"“{action.title}” ({action.kind})" for _, action in fitting or offers]
        if not shown:
            raise BadInput(
                "no_action", f"No action is available for {self.target}. Try other lines."
            )
        if fitting:
            raise BadInput(
                "ambiguous_action",
                f"Choose one by `title`, `kind` or `lines`: {listed(shown, 20)}.",
                candidates=[action.title for _, action in fitting],
            )
        raise BadInput(
            "no_action", f"No such action is available. Choose from {listed(shown, 20)}."
        )


class Refactoring(SymbolOperation):
    """Acts on a symbol, in a language that can be refactored."""

    group = "Refactorings"
    needs = SCRIPTS

    def symbol(self, transaction: Transaction) -> Symbol:
        return self.checked(transaction, locate(transaction.genome, self.target))

    def region(self, transaction: Transaction) -> tuple[ParsedFile, tuple[int, int]]:
        """Return the file and the range of a target, which may be a whole file."""
        if self.expect is None and (path := as_file(transaction.genome, self.target)):
            self.require_language(source_file(transaction.genome, path))
            source = transaction.snapshot.source(path)
            return parse(source), (0, len(source.data))
        symbol = self.symbol(transaction)
        return transaction.parse(symbol.path), (symbol.start, symbol.end)


class _OnEntity(Refactoring):
    """Acts on all definitions of one name in one scope, such as a type and its value."""

    def entity(self, transaction: Transaction) -> Symbol:
        return self.checked(transaction, locate_entity(transaction.genome, self.target), "remove")


class Move(_OnEntity, Deciding):
    """Move a top-level definition to another file, new or not, with the imports that it needs.
    Its users follow."""

    op = "move"
    path: str
    also: list[str] = Field([], description="More top-level names of its file, to go with it.")
    reexport: bool = Field(False, description="The old file passes it on, and its users stay.")
    text: bool = Field(False, description=_TEXT)

    def apply(self, transaction: Transaction) -> None:
        symbol = self.entity(transaction)
        others = [locate_entity(transaction.genome, f"{symbol.path}::{name}") for name in self.also]
        path = transaction.snapshot.project.relative(self.path)
        move(transaction, [symbol, *others], path, reexport=self.reexport, text=self.text)


class MoveFile(Deciding):
    """Move or rename a file or a folder. The imports in it, and those of it, follow."""

    op = "move_file"
    group = "Refactorings"
    path: str = Field(description="A file or a folder.")
    to: str = Field(description="Its new path, in full.")
    text: bool = Field(False, description=_TEXT)
    needs = [*WITH_COMPONENTS, "go", "rust", "java"]

    def apply(self, transaction: Transaction) -> None:
        project = transaction.snapshot.project
        path = not_a_link(project, self.path, "Move")
        move_file(transaction, path, project.relative(self.to), text=self.text)


class SafeDelete(_OnEntity, Deciding):
    """Remove a definition, unless something uses it. Its imports and re-exports go too, and the
    imports that only it needed."""

    op = "safe_delete"

    async def run(self, transaction: Transaction) -> None:
        symbol = await asyncio.to_thread(self.entity, transaction)
        usage = await find_uses(transaction, symbol)
        await asyncio.to_thread(safe_delete, transaction, symbol, usage)


class Rewrite(Operation):
    """Rewrite all code that matches an ast-grep pattern, in which `$A` matches one part and
    `$$$A` a list."""

    op = "rewrite"
    group = "Refactorings"
    pattern: str
    template: str = Field(description="The new code, with the pattern's names. Empty removes.")
    path: str | None = Field(None, description="A file, a folder or a glob. All, if left out.")
    language: str | None = Field(None, description="Needed if several languages have matches.")
    needs = LANGUAGES

    def apply(self, transaction: Transaction) -> None:
        matches = list(search(transaction.genome, self.pattern, self.language, self.path))
        if not matches:
            raise BadInput("no_match", "Nothing matches the pattern. Try a looser one.")
        families = sorted({family_of(match.source.path).name for match in matches})
        if len(families) > 1:
            raise BadInput(
                "ambiguous_language",
                f"The pattern matches {' and '.join(families)}. Give `language` or `path`.",
            )
        # In a shell or in PHP, `$HOME` is a variable.
        for dollars, name in METAVARIABLE.findall(self.template):
            if name not in matches[0].captures and families[0] not in ("bash", "php"):
                raise BadInput(
                    "bad_pattern", f"The pattern has no {dollars}{name}. Use the names that it has."
                )
        for source, own in groupby(matches, key=lambda match: match.source):
            transaction.splice(source, rewritten(list(own), self.template))


class ChangeSignature(Refactoring, Deciding):
    """Give a function a new parameter list, in its overrides and at every call. Each entry is a
    present name, `{was, name}` to rename, or `{code, argument}` to add."""

    op = "change_signature"
    parameters: list[str | NewParameter] = Field(
        description="The whole new list, without self or this. One that is left out is removed."
    )
    needs = WITH_CALLS

    async def run(self, transaction: Transaction) -> None:
        symbol = await asyncio.to_thread(self.symbol, transaction)
        await change_parameters(transaction, symbol, self._plan)

    def _plan(self, old: Sequence[Parameter]) -> list[NewParameter]:
        new_markers = {"*", "/"} - {parameter.name for parameter in old}
        return [
            entry
            if isinstance(entry, NewParameter)
            else NewParameter(code=entry)
            if entry in new_markers
            else NewParameter(was=entry)
            for entry in self.parameters
        ]


class _Extract(Refactoring):
    target: str = Field(description="The symbol, or the file, that holds the code.")
    name: str
    lines: Lines | None = Field(None, description="The first and the last line, in the file.")
    text: str | None = Field(
        None, description="The code itself. If it occurs more than once, `lines` says where."
    )
    module_level: bool = Field(
        False, description="Put it in the module, not in a class or function."
    )

    def selection(
        self, transaction: Transaction, *, statements: bool
    ) -> tuple[ParsedFile, Selection]:
        file, bounds = self.region(transaction)
        return file, select(file, bounds, self.lines, self.text, statements=statements)


class ExtractFunction(_Extract):
    """Make a function of statements or an expression, chosen by `lines` or `text`, and call it
    there. Code that uses `self` or `this` becomes a method."""

    op = "extract_function"

    async def run(self, transaction: Transaction) -> None:
        file, selection = await asyncio.to_thread(self.selection, transaction, statements=True)
        extraction = await asyncio.to_thread(
            Extraction,
            transaction.genome,
            file,
            selection,
            self.name,
            module_level=self.module_level,
        )
        types = await inferred_types(transaction, file.source.path, extraction.names_to_infer())
        transaction.splice(file.source, await asyncio.to_thread(extraction.edits, types))


class ExtractVariable(_Extract, Deciding):
    """Compute an expression, chosen by `text`, in a new variable just before its statement."""

    op = "extract_variable"

    def apply(self, transaction: Transaction) -> None:
        file, selection = self.selection(transaction, statements=False)
        node = selection.nodes[0]
        if self.module_level and enclosing(node, FUNCTIONS | CLASSES):
            extract_constant(transaction, file, node, self.name)
        else:
            transaction.splice(file.source, extract_variable(file, node, self.name))


class ExtractInterface(Refactoring):
    """Declare a class's public members as an interface that it implements; in Python, as a
    `Protocol`."""

    op = "extract_interface"
    name: str
    members: list[str] | None = Field(None, description="Only these.")
    needs = [name for name in SCRIPTS if name in languages_with("templates.interface")]

    def apply(self, transaction: Transaction) -> None:
        extract_interface(transaction, self.symbol(transaction), self.name, self.members)


class _Inline(Refactoring, Deciding):
    keep: bool = Field(False, description="Keep the definition, for users outside the project.")


class InlineVariable(_Inline):
    """Write a variable's value wherever it is read, and remove it. For a local one, `target` is
    its function and `name` is the variable."""

    op = "inline_variable"
    name: str | None = None
    line: int | None = Field(None, description="Of the assignment, where `name` has several.")

    def apply(self, transaction: Transaction) -> None:
        if self.name is None:
            inline_symbol(transaction, self.symbol(transaction), keep=self.keep)
        elif self.keep:
            raise BadInput("bad_batch", "A local variable cannot be kept. Leave out `keep`.")
        else:
            inline_local(transaction, *self.region(transaction), self.name, self.line)


class InlineFunction(_Inline):
    """Write a function's body in the place of each call, across files, and remove it."""

    op = "inline_function"

    async def run(self, transaction: Transaction) -> None:
        symbol = await asyncio.to_thread(self.symbol, transaction)
        sites = await find_call_sites(transaction, symbol)
        await asyncio.to_thread(inline_function, transaction, sites, keep=self.keep)
