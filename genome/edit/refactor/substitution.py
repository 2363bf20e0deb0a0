"""Copy code to the places where it is inlined or moved, which may be in other files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.side_effects import is_stable
from empryo.genome.analysis.variables import Occurrence, Variable, variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.imports.missing import local_name_for, make_available
from empryo.genome.edit.imports.unused import drop_unused
from empryo.genome.edit.move.import_cycles import make_loadable
from empryo.genome.edit.move.kept_loads import keep_loads
from empryo.genome.edit.move.safe_delete import safe_delete
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.precedence import as_variable
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.syntax.nodes import CLASSES, Span, enclosing, walk
from empryo.genome.syntax.tree import ParsedFile


@dataclass
class Substitution:
    """Collects the edits and imports of one copying of code from the file `origin`."""

    transaction: Transaction
    origin: ParsedFile
    _editors: dict[str, FileEditor] = field(default_factory=dict)
    _needs: dict[tuple[str, str], bool] = field(default_factory=dict)
    """The names to import, by path and name, each with whether it is only needed as a type."""
    _freed: dict[str, set[str]] = field(default_factory=dict)

    def editor(self, file: ParsedFile) -> FileEditor:
        return self._editors.setdefault(file.source.path, FileEditor(file))

    def names_at(
        self, file: ParsedFile, site: Node, names: Iterable[Occurrence]
    ) -> dict[Node, bytes]:
        """Return new text for the free names that differ at `site`, or refuse if one is hidden."""
        path, replacements = file.source.path, {}
        of_the_file = {*file.family.file_names, *file.family.folder_names, "require"}
        of_the_file -= variables_of(self.origin).scopes.top.bindings.keys()
        for use in names:
            variable, name = use.variable, use.variable.name
            if file is not self.origin:
                is_fixed = is_stable(self.origin, variable) and not use.writes
                if variable.is_local or not is_fixed or name in of_the_file:
                    raise file.refusal(site, f"{name} cannot be shared with this file.")
                only_type = self._needs.get((path, name), True)
                self._needs[path, name] = only_type and use.node.type == "type_identifier"
                replacements[use.node] = _placeholder(name)
                name = local_name_for(self.transaction, path, name, self.origin.source.path)
            there = variables_of(file).resolve(name, site.start_byte)
            if there != variable if file is self.origin else there.is_local:
                raise file.refusal(site, f"{name} means something else here. Rename that first.")
        return replacements

    def require_portable(self, file: ParsedFile, site: Node, moved: Node) -> None:
        """Refuse code that takes its meaning from the class or the file around it."""
        is_same_class = file is self.origin and enclosing(site, CLASSES) == enclosing(
            moved, CLASSES
        )
        for node in walk(moved):
            text = self.origin.bytes_of(node)
            if (adapter_of(self.origin).is_private(node) and not is_same_class) or (
                file is not self.origin and node.type in ("meta_property", "import")
            ):
                raise file.refusal(site, f"`{text.decode()}` would mean something else here.")
            is_typed = "type" in node.type or node.type.startswith(("as_", "non_null"))
            if is_typed and self.origin.table.needs_types and not file.table.needs_types:
                raise file.refusal(site, "this file cannot hold TypeScript.")

    def free(self, file: ParsedFile, *nodes: Node) -> None:
        """Note that the names in these nodes may no longer need their imports."""
        named = (use for node in nodes for use in variables_of(file).between(*node.byte_range))
        self._freed.setdefault(file.source.path, set()).update(use.variable.name for use in named)

    def name_in(
        self, file: ParsedFile, at: int, name: str, *, as_type: bool = False, replacing: str = ""
    ) -> bytes:
        """Return the text for a top-level name of `origin` at an offset of another file or its own.

        The name `replacing` is gone from there by the time that imports are added.
        """
        path, there = file.source.path, name
        if file is not self.origin and name != replacing:
            there = local_name_for(self.transaction, path, name, self.origin.source.path)
        if variables_of(file).is_local(there, at):
            raise file.refusal(at, f"{there} means something else here. Rename that first.")
        if file is self.origin:
            return encode(name)
        self._needs[path, name] = self._needs.get((path, name), True) and as_type
        return _placeholder(name)

    def carry(self, copy: FileEditor, span: Span, file: ParsedFile, at: int) -> None:
        """Queue in `copy` the edits that let a range of `origin` stand at an offset of `file`."""
        variables, family = variables_of(self.origin), file.family
        if self.origin.table.needs_types and not file.table.needs_types:
            raise file.refusal(at, "this file cannot hold TypeScript.")
        for name, uses in variables.names.items():
            for use in (use for use in uses if span[0] <= use[0] < span[1] and use[2] != "doc"):
                node = variables.node(use)
                is_fixed = is_stable(self.origin, Variable(name, variables.scopes.top))
                is_own = not is_fixed or name in (*family.file_names, *family.folder_names)
                if file is not self.origin and (is_own or variables.is_written(node)):
                    raise self.origin.refusal(node, f"{name} cannot be shared with another file.")
                text = self.name_in(file, at, name, as_type=variables.is_type(use))
                if file is not self.origin:
                    copy.put(*use[:2], as_variable(node, text))

    def write(self) -> None:
        for editor in self._editors.values():
            self.transaction.splice(editor.source, editor.edits)

    def add_imports(self) -> None:
        """Import the names that the written code needs, and put them in their places."""
        transaction, origin = self.transaction, self.origin.source.path
        for (path, name), is_type in self._needs.items():
            written = encode(make_available(transaction, path, name, origin, as_type=is_type))
            data = transaction.snapshot.source(path).data
            if self.origin.family.shorthands:
                pair = rb"([{,]\s*)%s: (?=%s)" % (re.escape(written), re.escape(_placeholder(name)))
                data = re.sub(pair, rb"\1", data)
            transaction.put(path, data.replace(_placeholder(name), written))

    def drop_imports(self) -> None:
        for path, names in self._freed.items():
            drop_unused(self.transaction, path, names)

    def finish(self, symbol: Symbol, *, keep: bool) -> None:
        """Write an inlining, and remove the definition unless it is to stay or is still used."""
        transaction, origin = self.transaction, self.origin.source.path
        before = transaction.genome
        self.write()
        self.add_imports()
        self.drop_imports()
        for member in transaction.genome.named(origin, symbol.qualified)[: not keep]:
            if why := _delete_if_unused(transaction, member):
                transaction.record(ChangeSet(notes=(f"The definition stays. {why}",)))
        keep_loads(before, transaction)
        make_loadable(before, transaction)


def _delete_if_unused(transaction: Transaction, symbol: Symbol) -> str:
    """Delete a definition, or return why something may still need it."""
    trial = Transaction(transaction.genome, transaction.checkers, transaction.timeout)
    try:
        safe_delete(trial, symbol)
    except BadInput as error:
        if error.code != "in_use":
            raise
        return error.message
    for use in trial.decisions.undecided(trial.snapshot):
        return f"{use.place}: {use.reason}"
    for path, data in trial.changes.overlays.items():
        transaction.put(path, data)
    transaction.record(replace(trial.changes, files={}))
    return ""


def _placeholder(name: str) -> bytes:
    """Return text to hold a name's place until it is imported, since a used name is taken."""
    return b"_empryo_%s_empryo_" % encode(name)
