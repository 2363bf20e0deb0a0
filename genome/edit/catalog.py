"""The operations. Each one's fields are its schema, and its docstring is its summary."""

import asyncio
import inspect
import re
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import PurePosixPath
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from empryo.genome.address import as_file, locate, locate_entity, show, shown_start
from empryo.genome.edit import rename
from empryo.genome.edit.body import replace_body
from empryo.genome.edit.layout import with_line_ends
from empryo.genome.edit.neighbours import require_intact
from empryo.genome.edit.place import Place
from empryo.genome.edit.replace import replace_definition
from empryo.genome.edit.siblings import insert_sibling, remove_definition
from empryo.genome.edit.staging import Splice, Staging, encoded_for
from empryo.genome.errors import BadInput, EmpryoError
from empryo.genome.exact import typed_uses
from empryo.genome.facts import Symbol
from empryo.genome.languages import SOURCE, language_named, language_of
from empryo.genome.source import LINE_END, Source


class Operation(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)
    op: ClassVar[str]

    @classmethod
    def summary(cls) -> str:
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split())

    @classmethod
    def languages(cls) -> list[str]:
        return list(SOURCE)

    @classmethod
    def arguments(cls) -> str:
        fields = sorted(cls.model_fields.items(), key=lambda field: field[0] == "expect")
        return ", ".join(name if field.is_required() else f"{name}?" for name, field in fields)

    @classmethod
    def batch_schema(cls) -> dict[str, object]:
        """The JSON schema of one entry of `ops`."""
        schema = cls.model_json_schema()
        properties = {"op": {"const": cls.op}, **schema["properties"]}
        return {**schema, "properties": properties, "required": ["op", *schema["required"]]}

    async def run(self, staging: Staging) -> None:
        await asyncio.to_thread(self.apply, staging)

    def apply(self, staging: Staging) -> None:
        raise NotImplementedError


class SymbolOperation(Operation):
    target: str
    expect: str | None = None

    @classmethod
    def languages(cls) -> list[str]:
        return [name for name in SOURCE if language_named(name).family.frames]

    def editable(self, staging: Staging, symbol: Symbol) -> Symbol:
        language = language_of(symbol.path)
        if not (language and language.family.frames):
            raise BadInput(
                "not_applicable",
                f"{self.op} does not apply to the language of {symbol.path}. Use replace_text.",
            )
        return _expected(staging, symbol, self.expect)

    def place(self, staging: Staging) -> Place:
        symbol = self.editable(staging, locate(staging.genome, self.target))
        return Place.of(symbol, staging.snapshot.source(symbol.path))


def _change(staging: Staging, place: Place, splices: list[Splice]) -> None:
    require_intact(place, splices)
    staging.splice(place.source, splices)


def _expected(staging: Staging, symbol: Symbol, expect: str | None) -> Symbol:
    """What earlier operations of the same batch did to the symbol is no surprise."""
    versions = (
        show(genome, each).digest
        for genome in (staging.genome, staging.origin)
        for each in genome.named(symbol.path, symbol.qualified)
    )
    if expect is not None and expect not in versions:
        raise BadInput(
            "stale_symbol", f"{symbol.target} has changed since it was shown. Show it again."
        )
    return symbol


class Replace(SymbolOperation):
    """Replace a whole definition. Its doc comment, decorators and `export` stay, unless `code`
    brings its own."""

    op = "replace"
    code: str

    def apply(self, staging: Staging) -> None:
        place = self.place(staging)
        if self.code != show(staging.genome, place.symbol).code:
            code = encoded_for(place.source, self.code)
            _change(staging, place, replace_definition(place, code))


class SetBody(SymbolOperation):
    """Replace the statements of a definition, given without braces. A docstring stays, unless
    `code` brings one."""

    op = "set_body"
    code: str

    def apply(self, staging: Staging) -> None:
        place = self.place(staging)
        staging.splice(place.source, [replace_body(place, encoded_for(place.source, self.code))])


class InsertBefore(SymbolOperation):
    """Add a sibling before a definition, above its doc comment and decorators."""

    op = "insert_before"
    code: str

    def apply(self, staging: Staging) -> None:
        place = self.place(staging)
        code = encoded_for(place.source, self.code)
        _change(staging, place, insert_sibling(place, code, after=False))


class InsertAfter(SymbolOperation):
    """Add a sibling after a definition."""

    op = "insert_after"
    code: str

    def apply(self, staging: Staging) -> None:
        place = self.place(staging)
        code = encoded_for(place.source, self.code)
        _change(staging, place, insert_sibling(place, code, after=True))


class Remove(SymbolOperation):
    """Remove a definition with its doc comment and decorators."""

    op = "remove"

    def apply(self, staging: Staging) -> None:
        place = self.place(staging)
        _change(staging, place, [remove_definition(place)])


class Rename(SymbolOperation):
    """Rename a definition, its overrides and every true reference, across files."""

    op = "rename"
    name: str

    async def run(self, staging: Staging) -> None:
        genome = await asyncio.to_thread(lambda: staging.genome)
        symbol = self.editable(staging, locate_entity(genome, self.target))
        member = rename.is_member(genome, symbol)
        rename.check_name(symbol, self.name, member=member)
        if self.name != symbol.name:
            typed: set[rename.Location] = set()
            # With no checker's answer, the genome's references stand alone, and the gate judges.
            with suppress(EmpryoError):
                if member:
                    typed = await typed_uses(genome, symbol, staging.checkers, staging.timeout)
            await asyncio.to_thread(rename.rename, staging, symbol, self.name, typed)


class ReplaceText(Operation):
    """Replace text that occurs exactly once in a file (`path`) or in a symbol (`target`)."""

    op = "replace_text"
    path: str | None = None
    target: str | None = None
    old: str
    new: str
    expect: str | None = None

    def apply(self, staging: Staging) -> None:
        source, start, end = self._range(staging)
        where = self.target or source.path
        if not self.old:
            raise BadInput("bad_batch", "`old` is empty. Give the text to replace.")
        lines = LINE_END.split(encoded_for(Source("", b""), self.old))
        old = rb"(?:\r\n|(?<!\r)\n|\r(?!\n))".join(map(re.escape, lines))
        found = list(re.compile(b"(?=(%s))" % old).finditer(source.data, start, end))
        if not found:
            raise BadInput(
                "text_not_found",
                f"`old` does not occur in {where}. Read it again and copy the text exactly.",
            )
        if len(found) > 1:
            at = ", ".join(str(source.line_of(each.start())) for each in found[:10])
            raise BadInput(
                "text_not_unique",
                f"`old` occurs {len(found)} times in {where} (lines {at}). Add text around it.",
            )
        new = with_line_ends(encoded_for(source, self.new), source)
        staging.splice(source, [(*found[0].span(1), new)])

    def _range(self, staging: Staging) -> tuple[Source, int, int]:
        if (self.path is None) == (self.target is None):
            raise BadInput("bad_batch", "replace_text takes `path` or `target`. Give one of them.")
        path = self.path if self.target is None else as_file(staging.genome, self.target)
        if path is None:
            symbol = _expected(staging, locate(staging.genome, self.target or ""), self.expect)
            source = staging.snapshot.source(symbol.path)
            return source, shown_start(source, symbol.start), symbol.end
        if self.expect is not None:
            raise BadInput("bad_batch", "`expect` guards a symbol. Give one as `target`.")
        source = staging.snapshot.source(staging.snapshot.project.relative(path))
        return source, 0, len(source.data)


class WriteFile(Operation):
    """Create or overwrite a file. An overwritten one keeps its line endings and byte order mark."""

    op = "write_file"
    path: str
    content: str

    def apply(self, staging: Staging) -> None:
        snapshot = staging.snapshot
        path = snapshot.project.relative(self.path)
        present = snapshot.read(path)
        if present is None:
            self._require_room(staging, path)
        source = Source(path, present or b"")
        data = encoded_for(Source(path, b""), self.content)
        if b"\r" not in data:
            data = with_line_ends(data, source)
        if source.data.startswith(BOM_UTF8):
            data = BOM_UTF8 + data.removeprefix(BOM_UTF8)
        staging.put(path, data)

    def _require_room(self, staging: Staging, path: str) -> None:
        snapshot, root = staging.snapshot, staging.snapshot.project.root
        is_special = (root / path).exists() and not (root / path).is_file()
        if (
            is_special
            or self.path.endswith("/")
            or any(p.startswith(f"{path}/") for p in snapshot.overlays)
        ):
            raise BadInput("bad_path", f"{self.path!r} is a folder or a device. Name a file.")
        for folder in map(str, PurePosixPath(path).parents):
            if snapshot.overlays.get(folder) is not None or (root / folder).is_file():
                raise BadInput(
                    "bad_path",
                    f"{folder} is a file, so it cannot hold {path}. Choose another path.",
                )


class DeleteFile(Operation):
    """Delete a file."""

    op = "delete_file"
    path: str

    def apply(self, staging: Staging) -> None:
        project = staging.snapshot.project
        path = project.relative(self.path)
        if (project.root / self.path).is_symlink():
            raise BadInput(
                "not_applicable",
                f"{self.path} is a link to {path}. Delete the link yourself, or name the file.",
            )
        staging.put(staging.snapshot.source(path).path, None)


CATALOG: dict[str, type[Operation]] = {
    operation.op: operation
    for operation in (
        Replace,
        SetBody,
        InsertBefore,
        InsertAfter,
        Remove,
        Rename,
        ReplaceText,
        WriteFile,
        DeleteFile,
    )
}
