"""Copy code to the places where it is inlined, which may be in other files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.side_effects import is_stable
from empryo.genome.analysis.variables import Occurrence, variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.imports.missing import local_name_for, make_available
from empryo.genome.edit.imports.unused import drop_unused
from empryo.genome.edit.move.import_cycles import make_loadable
from empryo.genome.edit.move.kept_loads import keep_loads
from empryo.genome.edit.move.safe_delete import safe_delete
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.syntax.nodes import CLASSES, enclosing, walk
from empryo.genome.syntax.tree import ParsedFile


@dataclass
class Substitution:
    """Collects the edits and imports of one inlining of code from the file `origin`."""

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

    def finish(self, symbol: Symbol, *, keep: bool) -> None:
        transaction, origin = self.transaction, self.origin.source.path
        before = transaction.genome
        for editor in self._editors.values():
            transaction.splice(editor.source, editor.edits)
        for (path, name), is_type in self._needs.items():
            written = encode(make_available(transaction, path, name, origin, as_type=is_type))
            data = transaction.snapshot.source(path).data
            if self.origin.family.shorthands:
                pair = rb"([{,]\s*)%s: (?=%s)" % (re.escape(written), re.escape(_placeholder(name)))
                data = re.sub(pair, rb"\1", data)
            transaction.put(path, data.replace(_placeholder(name), written))
        for path, names in self._freed.items():
            drop_unused(transaction, path, names)
        try:
            for member in (
                transaction.genome.named(origin, symbol.qualified)[:1] if not keep else ()
            ):
                safe_delete(transaction, member)
        except BadInput as error:
            if error.code != "in_use":
                raise
            transaction.record(ChangeSet(notes=(f"The definition stays. {error.message}",)))
        keep_loads(before, transaction)
        make_loadable(before, transaction)


def _placeholder(name: str) -> bytes:
    """Return text to hold a name's place until it is imported, since a used name is taken."""
    return b"_empryo_%s_empryo_" % encode(name)
