"""Define the operations on whole definitions, and those that add one from a template."""

import asyncio
from typing import Annotated, ClassVar

from pydantic import Field

from empryo.genome.analysis.variables import imported_names
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode
from empryo.genome.edit.definitions.body import replace_body
from empryo.genome.edit.definitions.definition_editor import DefinitionEditor
from empryo.genome.edit.definitions.insert_remove import insert_sibling, remove_definition
from empryo.genome.edit.definitions.members import Values, check_name, render, with_declaration
from empryo.genome.edit.definitions.modifiers import with_one_of
from empryo.genome.edit.definitions.replace import replace_definition
from empryo.genome.edit.imports.edit import save
from empryo.genome.edit.imports.exports import with_export
from empryo.genome.edit.operation import Deciding, Operation
from empryo.genome.edit.ops.base import SymbolOperation, open_file
from empryo.genome.edit.ops.signatures import RenameParameter
from empryo.genome.edit.rename.by_position import NamedParameter, OtherName, named_at, rename_other
from empryo.genome.edit.rename.rename import rename
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.transaction import Transaction, encoded_for
from empryo.genome.languages.syntax_table import languages_with
from empryo.genome.query.targets import line_in, locate_entity, position_in, show, source_file

Bases = Annotated[list[str] | None, Field(description="What it extends.")]
_MEMBERS = Field(None, description="Its members, without braces.")


class Replace(SymbolOperation):
    """Replace a whole definition. Its doc comment, decorators and `export` stay, unless `code`
    brings its own."""

    op = "replace"
    code: str

    def apply(self, transaction: Transaction) -> None:
        editor = self.editor(transaction)
        if self.code != show(transaction.outlined, editor.symbol).code:
            code = encoded_for(editor.source, self.code)
            save(transaction, editor.replacing(replace_definition(editor, code)))


class SetBody(SymbolOperation):
    """Replace the statements of a definition, given without braces. A docstring stays, unless
    `code` brings one."""

    op = "set_body"
    code: str

    def apply(self, transaction: Transaction) -> None:
        editor = self.editor(transaction)
        code = encoded_for(editor.source, self.code)
        save(transaction, editor.replacing([replace_body(editor, code, line_in(self.target))]))


class _Insert(SymbolOperation):
    after: ClassVar[bool]
    code: str

    def apply(self, transaction: Transaction) -> None:
        editor = self.editor(transaction)
        code = encoded_for(editor.source, self.code)
        save(transaction, editor.replacing(insert_sibling(editor, code, after=self.after)))


class InsertBefore(_Insert):
    """Add a sibling before a definition, above its doc comment and decorators."""

    op = "insert_before"
    after = False


class InsertAfter(_Insert):
    """Add a sibling after a definition."""

    op = "insert_after"
    after = True


class Remove(SymbolOperation):
    """Remove a definition with its doc comment and decorators."""

    op = "remove"

    def apply(self, transaction: Transaction) -> None:
        editor = self.editor(transaction)
        save(transaction, editor.replacing([remove_definition(editor)]))


class Rename(SymbolOperation, Deciding):
    """Rename a definition, its overrides and every true reference, across files. With a
    position as the target, rename whatever is named there, such as a local or a key."""

    op = "rename"
    name: str
    text: bool = Field(False, description="Also rename it in comments and documents.")

    async def run(self, transaction: Transaction) -> None:
        genome = await asyncio.to_thread(lambda: transaction.genome)
        position = position_in(genome, self.target)
        named = await named_at(transaction, *position) if position else None
        if isinstance(named, NamedParameter):
            change = RenameParameter(target=named.function.target, name=named.name, to=self.name)
            await change.run(transaction)
        elif isinstance(named, OtherName):
            await rename_other(transaction, named, self.name, text=self.text)
        else:
            symbol = self.checked(transaction, named or locate_entity(genome, self.target))
            await rename(transaction, symbol, self.name, text=self.text)


class _InFile(Operation):
    group = "Declarations"
    path: str

    def file(self, transaction: Transaction) -> FileEditor:
        genome = transaction.outlined
        return open_file(self.op, genome, source_file(genome, self.path), self.languages())


class AppendCode(_InFile):
    """Add code as it is given at the end of a file, but before `if __name__ == "__main__"`,
    `export default name` or `module.exports`."""

    op = "append_code"
    code: str
    needs = "blocks"

    def apply(self, transaction: Transaction) -> None:
        file = self.file(transaction)
        code = file.encoded(self.code)
        save(transaction, with_declaration(file, code, is_block=b"\n" in code.strip()))


class _Declaration(_InFile):
    template: ClassVar[str]
    name: str
    export: bool = Field(False, description="Adds `export`, `pub` or `public`, or joins `__all__`.")

    @classmethod
    def languages(cls) -> list[str]:
        return languages_with(f"templates.{cls.template}")

    def values(self, file: FileEditor) -> tuple[FileEditor, Values]:
        return file, self.model_dump(exclude={"path", "export"})

    def apply(self, transaction: Transaction) -> None:
        old = self.file(transaction)
        check_name(old, self.name)
        if self.name in old.syntax.family.reserved:
            raise BadInput("bad_name", f"{self.name} is a reserved word. Choose another name.")
        if self.name in map(old.syntax.text, imported_names(old.syntax)):
            raise BadInput("name_taken", f"{self.path} imports {self.name}. Choose another name.")
        file, values = self.values(old)
        file, code = render(file, file.table.templates[self.template], values)
        file = with_declaration(file, code, is_block=b"\n" in code)
        before = {definition.qualified for definition in old.definitions}
        new = [symbol for symbol in file.symbols if symbol.qualified not in before]
        symbol = next((symbol for symbol in new if symbol.name == self.name), None)
        if symbol is None and any(
            qualified.rpartition(".")[2] == self.name for qualified in before
        ):
            raise BadInput("name_taken", f"{self.path} already has {self.name}. Use replace.")
        if symbol is None:
            raise BadInput(
                "bad_batch", f"That declares nothing in {file.syntax.dialect}. Give it a value."
            )
        editor = DefinitionEditor(file, symbol)
        save(transaction, self._exported(editor).file if self.export else file)

    def _exported(self, editor: DefinitionEditor) -> DefinitionEditor:
        table = editor.table
        if table.flags.get("export") == "__all__":
            is_listed = any(definition.text == "__all__" for definition in editor.file.definitions)
            return with_export(editor, True) if is_listed else editor
        if "export" in table.flags:
            return with_export(editor, True)
        word = "" if table.member_visibility else table.visibility.get("public", "")
        return with_one_of(editor, (), word)


class AddFunction(_Declaration):
    """Add a function at the end of a file."""

    op = "add_function"
    template = "function"
    parameters: str | None = Field(None, description="Without brackets.")
    returns: str | None = Field(None, description="Its return type.")
    body: str | None = Field(None, description="Its statements, without braces.")


class AddClass(_Declaration):
    """Add a class at the end of a file. In Go, Rust, C and C++ it is a struct."""

    op = "add_class"
    template = "class"
    bases: Bases = None
    body: str | None = _MEMBERS

    def values(self, file: FileEditor) -> tuple[FileEditor, Values]:
        if file.table.one_base and len(self.bases or ()) > 1:
            raise BadInput(
                "not_applicable", f"In {file.syntax.dialect} a class has one base. Give one."
            )
        return super().values(file)


class AddInterface(_Declaration):
    """Add an interface, a trait or a protocol at the end of a file."""

    op = "add_interface"
    template = "interface"
    bases: Bases = None
    body: str | None = _MEMBERS


class AddTypeAlias(_Declaration):
    """Add another name for a type at the end of a file."""

    op = "add_type_alias"
    template = "type_alias"
    type: str


class AddEnum(_Declaration):
    """Add an enum at the end of a file."""

    op = "add_enum"
    template = "enum"
    members: list[str] = Field(min_length=1, description="Each is `NAME` or `NAME = value`.")

    def values(self, file: FileEditor) -> tuple[FileEditor, Values]:
        templates, lines = file.table.templates, []
        for member in self.members:
            name, _, value = map(str.strip, member.partition("="))
            check_name(file, name)
            file, code = render(file, templates["enum_member"], {"name": name, "value": value})
            lines.append(decode(code))
        separator = ",\n" if file.table.enum_commas else "\n"
        return file, {"name": self.name, "members": separator.join(lines)}


class AddVariable(_Declaration):
    """Add a variable at the end of a file. It is a constant where the language has that choice."""

    op = "add_variable"
    template = "variable"
    type: str | None = None
    value: str | None = None


class AddNamespace(_Declaration):
    """Add a namespace or a module at the end of a file."""

    op = "add_namespace"
    template = "namespace"
    body: str | None = _MEMBERS
