"""Define the operations on a file's imports and re-exports."""

import re
from collections.abc import Sequence
from contextlib import suppress

from pydantic import Field

from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.imports import requests
from empryo.genome.edit.imports.edit import has_import_model, open_imports, save
from empryo.genome.edit.imports.missing import add_missing
from empryo.genome.edit.imports.model import ImportFile
from empryo.genome.edit.imports.organize import organize
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.simple import SimpleImports
from empryo.genome.edit.move.import_cycles import make_loadable, require_loadable
from empryo.genome.edit.move.kept_loads import without_unused_imports
from empryo.genome.edit.operation import Operation
from empryo.genome.edit.transaction import Transaction
from empryo.genome.languages import SCRIPTS, WITH_COMPONENTS
from empryo.genome.languages.syntax_table import languages_with, syntax_tables
from empryo.genome.query.targets import source_file
from empryo.genome.syntax.cache import parse

_MODULE = "As an import writes it, or the path of a project file."
_ALL_LANGUAGES = [*WITH_COMPONENTS, *languages_with("imports")]


class ImportOperation(Operation):
    """Acts on the imports of the file at `path`."""

    group = "Imports"
    path: str
    needs = WITH_COMPONENTS

    def apply(self, transaction: Transaction) -> None:
        genome = transaction.genome
        source = transaction.snapshot.source(source_file(genome, self.path))
        self.require_language(source.path)
        if has_import_model(source.path):
            file = open_imports(genome, source)
            requests.require_script(file)
            save(transaction, self.edited(transaction, file))
        else:
            save(transaction, self.edited_simple(SimpleImports(parse(source))))

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        raise NotImplementedError

    def edited_simple(self, file: SimpleImports) -> SimpleImports:
        raise NotImplementedError


class AddImport(ImportOperation):
    """Import a module, or names from it: in the right place, merged with an import that is
    there, and never twice."""

    op = "add_import"
    module: str = Field(description=_MODULE)
    names: list[str] | None = Field(
        None, description="Each as `a`, `a as b`, `type A`, `default as b` or `* as b`."
    )
    alias: str | None = Field(None, description="A name for the whole module.")
    type_only: bool = Field(False, description="`import type`, or under `if TYPE_CHECKING:`.")
    needs = _ALL_LANGUAGES

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        items = requests.requested_items(
            file, self.module, self.names, self.alias, typed=self.type_only
        )
        return requests.add_requested(ImportResolver(file.genome), file, items)

    def edited_simple(self, file: SimpleImports) -> SimpleImports:
        names = [name.partition(" as ") for name in self.names or ()]
        paths = file.paths(self.module, [name for name, _, _ in names])
        aliases = [alias for _, _, alias in names] or [self.alias or ""]
        for path, alias in zip(paths, aliases, strict=True):
            if not re.fullmatch(
                r"""((static|function|const) )?[^\s;{}"']+( \w*)""", f"{path} {alias}"
            ):
                raise BadInput("bad_name", f"{path!r} cannot be imported. Give one module or name.")
            file = file.added(path, alias)
        return file


class RemoveImport(ImportOperation):
    """Remove every import of a module."""

    op = "remove_import"
    module: str = Field(description=_MODULE)
    needs = _ALL_LANGUAGES

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        return requests.remove_requested(file, self.module, None)

    def edited_simple(self, file: SimpleImports) -> SimpleImports:
        (module,) = file.paths(self.module, ())
        return _without(file, file.holding(module) or [module])


class RemoveImportNames(ImportOperation):
    """Remove names from a file's imports. A statement goes with its last name."""

    op = "remove_import_names"
    names: list[str] = Field(min_length=1, description="As the module or this file calls them.")
    module: str | None = Field(None, description="Only where they come from this module.")

    @classmethod
    def languages(cls) -> list[str]:
        forms = {name: table.imports for name, table in syntax_tables().items()}
        return [*super().languages(), *(n for n, form in forms.items() if form and form.separator)]

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        return requests.remove_requested(file, self.module, self.names)

    def edited_simple(self, file: SimpleImports) -> SimpleImports:
        if self.module:
            return _without(file, file.paths(self.module, self.names))
        for name in self.names:
            ending = file.form.separator + name
            file = _without(
                file, [path for path in file.imported if path.endswith(ending)] or [name]
            )
        return file


class SetImportModule(ImportOperation):
    """Take from another module what a file imports or re-exports from `module`."""

    op = "set_import_module"
    module: str = Field(description=_MODULE)
    to: str = Field(description=_MODULE)
    names: list[str] | None = Field(None, description="Only these; the others stay.")

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        return requests.change_module(file, self.module, self.to, self.names)


class AddReexport(ImportOperation):
    """Pass on names of another module, or all of them. In Python they join `__all__`."""

    op = "add_reexport"
    module: str = Field(description=_MODULE)
    names: list[str] | None = Field(None, description="Each as `a`, `a as b` or `* as b`.")
    needs = SCRIPTS

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        items = requests.requested_items(file, self.module, self.names or ["*"])
        return requests.add_reexports(ImportResolver(file.genome), file, items)


class RemoveReexport(ImportOperation):
    """Stop passing on names, or all that comes from a module. An import that the file itself
    uses stays."""

    op = "remove_reexport"
    module: str | None = Field(None, description=_MODULE)
    names: list[str] | None = Field(None, description="As this file offers them.")
    needs = SCRIPTS

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        if not (self.module or self.names):
            raise BadInput("bad_batch", "remove_reexport takes `module`, `names` or both.")
        return requests.remove_reexports(file, self.module, self.names)


class OrganizeImports(ImportOperation):
    """Merge, sort and group a file's imports. None is dropped but a duplicate, and none passes
    code or an import that is there for its effect."""

    op = "organize_imports"

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        return organize(file)

    def apply(self, transaction: Transaction) -> None:
        before = transaction.genome
        super().apply(transaction)
        require_loadable(
            before, transaction, "Mark the import that must stay with `# isort: skip`."
        )


class AddMissingImports(ImportOperation):
    """Import the names that a file uses and does not bind, as the project defines or imports
    them. A name with several meanings is refused, with the candidates."""

    op = "add_missing_imports"
    names: list[str] | None = Field(None, description="Only these, even if a global has the name.")

    def apply(self, transaction: Transaction) -> None:
        before = transaction.genome
        super().apply(transaction)
        # A cycle that no deferred import breaks may still work, so the gate judges it.
        with suppress(BadInput):
            make_loadable(before, transaction)

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        file, unknown = add_missing(ImportResolver(file.genome), file, self.names)
        if unknown:
            note = f"No import was found for {listed(unknown)} in {file.path}. Use add_import."
            transaction.record(ChangeSet(notes=(note,)))
        return file


class RemoveUnusedImports(ImportOperation):
    """Remove the imports that nothing uses. Those for an effect, re-exports and those marked
    `noqa` stay."""

    op = "remove_unused_imports"

    def edited(self, transaction: Transaction, file: ImportFile) -> ImportFile:
        return without_unused_imports(file)


def _without(file: SimpleImports, paths: Sequence[str]) -> SimpleImports:
    for path in paths:
        if path not in file.imported:
            raise requests.not_imported(file.path, path, file.imported)
        file = file.without(path)
    return file
