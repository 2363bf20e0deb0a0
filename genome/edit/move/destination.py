"""Put moved definitions into their new file, with the imports that they need."""

import builtins
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from empryo.genome.base.source import decode
from empryo.genome.edit.identifiers import name_clash
from empryo.genome.edit.imports.annotations import annotations_in, quoted, reads_raw_annotations
from empryo.genome.edit.imports.edit import add_import, remove_entry, remove_imports
from empryo.genome.edit.imports.exports import (
    add_to_all,
    commonjs_exports,
    export_default,
    export_name,
    is_public,
)
from empryo.genome.edit.imports.javascript import JavaScriptImports, directives, jsx_pragmas
from empryo.genome.edit.imports.load_effects import is_script_block
from empryo.genome.edit.imports.missing import ImportPlan, plan_import
from empryo.genome.edit.imports.model import Entry, ImportFile
from empryo.genome.edit.imports.python import ANNOTATIONS
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.specifiers import module_name, translate_specifier
from empryo.genome.edit.imports.unused import is_reexported, prune
from empryo.genome.edit.move.load_order import ModuleSteps
from empryo.genome.edit.move.preconditions import MovedDefinitions
from empryo.genome.edit.move.references import Access, accesses, renamed_use, specifiers
from empryo.genome.edit.text.indentation import fit, with_line_ends
from empryo.genome.edit.text.statement_list import (
    at_end,
    at_top,
    blank_lines,
    line_after,
    line_before,
)
from empryo.genome.syntax.nodes import TextEdit, child, code_in


class Destination:
    """Builds the new file of a move, or refuses if a name clashes there."""

    def __init__(self, resolver: ImportResolver, moved: MovedDefinitions, to: ImportFile) -> None:
        self._resolver = resolver
        self._moved = moved
        self._origin = moved.origin
        self._to = to
        self._keys = {(moved.origin.path, name) for name in moved.names}

    @cached_property
    def offered(self) -> Mapping[str, str]:
        """The export name of each moved name. A default export stays one if it can."""
        moved, names = self._moved, {}
        has_default = "default" in self._to.facts.exports and not self._to.exports_everything
        for name in moved.names:
            ways = [exported for exported, own in moved.offered.items() if own == name]
            stays_default = ways == ["default"] and not has_default
            if name == "default" and has_default:
                raise name_clash("The default export", f"in {self._to.path}")
            names[name] = "default" if stays_default else name
        return names

    @cached_property
    def import_plans(self) -> Mapping[str, ImportPlan]:
        moved, variables = self._moved, self._origin.variables
        plans = {}
        for name, all_uses in moved.needs.items():
            qualifiers = [
                range(access.start, access.name_span[0]) for access in self._self_references
            ]
            uses = [use for use in all_uses if not any(use[0] in span for span in qualifiers)]
            if uses or not all_uses:
                as_type = bool(uses) and all(map(variables.is_type, uses))
                # TypeScript's decorators may get the classes that annotations name.
                as_type &= not (self._origin.table.needs_types and moved.has_decorators)
                plans[name] = plan_import(
                    self._resolver, self._to, name, self._origin, as_type=as_type, code=moved.code
                )
        return plans

    @cached_property
    def _self_references(self) -> list[Access]:
        """The places where the moved code names the module that it goes to."""
        accesses_there = accesses(self._resolver, self._origin, self._to.path, self._to.facts.names)
        return [access for access in accesses_there if self._moved.holds(access.start)]

    def file(self) -> ImportFile:
        origin, moved = self._origin, self._moved
        self._require_free_names()
        file, heads = self._without_its_imports()
        if lines := self._directives():
            file = file.edited([at_top(file.syntax, "\n".join(lines))])
        file = file.edited([self._insertion(file, self._code())])
        for item in (item for plan in self.import_plans.values() for item in plan.items):
            file = add_import(file, item)
        if self._needs_deferral and self._can_defer_all:
            file = add_import(file, ANNOTATIONS)
        for name, offered in self.offered.items():
            is_needed = name in moved.offered.values() or moved.uses_left(name)
            if offered == "default" and not file.exports_everything:
                if "default" not in file.facts.exports:
                    file = export_default(file, name)
            elif is_needed:
                file = export_name(file, name)
            if is_public(origin, name):
                file = add_to_all(file, name)
        return prune(self._resolver, file, heads)

    def _directives(self) -> list[str]:
        """Return the old file's directives and pragmas that the code needs, and the new lacks."""
        is_empty, moved = not self._to.source.data.strip(), self._moved
        return [
            line
            for line in directives(self._origin)
            if (moved.has_jsx and not jsx_pragmas(self._to) if "@jsx" in line else is_empty)
            if not moved.are_types
        ]

    @property
    def _needs_deferral(self) -> bool:
        """Whether the code has annotations that only its old file leaves unevaluated."""
        is_lost = self._origin.defers_annotations and not self._to.defers_annotations
        return is_lost and bool(self._moved.annotations)

    @property
    def _can_defer_all(self) -> bool:
        """Whether the new file has no annotation of its own whose meaning that would change."""
        return not any(annotations_in(self._to.syntax.root))

    def _quotes(self) -> Iterator[TextEdit]:
        """Yield the edits that keep the code's annotations unevaluated, where that matters."""
        origin = self._origin

        def is_plain(text: str) -> bool:
            head = text.partition(".")[0]
            plan = self.import_plans.get(head)
            is_imported = plan and plan.items and not any(item.typed for item in plan.items)
            is_builtin = hasattr(builtins, head) and head not in origin.facts.names
            return bool(re.fullmatch(r"[\w.]+", text) and (is_builtin or is_imported))

        if self._needs_deferral and not self._can_defer_all:
            is_read = reads_raw_annotations(origin.source.data)
            nodes = self._moved.annotations
            yield from quoted(n for n in nodes if is_read or not is_plain(origin.syntax.text(n)))

    def _require_free_names(self) -> None:
        resolver, to = self._resolver, self._to
        for name in self._moved.names:
            key = self._origin.path, name
            present = resolver.of_name(to, name)
            is_bound = present != key and (present[0] or name in to.variables.names)
            is_exported = name in to.facts.exports and name != "default"
            if is_bound or (is_exported and resolver.of_export(to.path, name) != key):
                raise name_clash(name, f"in {to.path}")
            if resolver.genome.modules(to.path).child(to.path, name):
                raise name_clash(name, f"in {to.path}, by a module of its package")
            for path in resolver.importers(to.path) if to.exports_everything else ():
                facts = resolver.genome.facts(path)
                is_other = facts and name in facts.names and resolver.of_export(path, name) != key
                if is_other and not name.startswith("_") and resolver.stars(path, to.path):
                    raise name_clash(name, f"in {path}, which takes all the names of {to.path}")

    def _without_its_imports(self) -> tuple[ImportFile, set[str]]:
        """Return the new file using the moved names directly, and imports that may be unused."""
        to, resolver = self._to, self._resolver
        qualified = list(accesses(resolver, to, self._origin.path, self._moved.offered))
        edits = [self._bare(to, access, self._moved.offered[access.name]) for access in qualified]

        def is_moved(entry: Entry) -> bool:
            return bool(entry.item.module) and resolver.of_item(to, entry.item) in self._keys

        def own(entry: Entry) -> str:
            return resolver.of_item(to, entry.item)[1]

        for entry in filter(is_moved, to.entries):
            name, bound = own(entry), to.bound(entry.item)
            if bound in ("", name):
                continue
            is_offered = is_reexported(resolver, to, entry)
            uses = to.variables.names.get(bound, [])
            is_listed = any(use[2] == "import" for use in uses)
            if is_offered or is_listed or name == "default" or not entry.statement.is_top:
                raise name_clash(f"The alias {bound}", f"in {to.path}")
            edits += (renamed_use(to, use, name) for use in uses)
        file = to.edited(edits)
        file = remove_imports(
            file,
            lambda e: (
                is_moved(e) and (not e.item.exported or e.item.local_name == self.offered[own(e)])
            ),
        )
        while export := next(filter(is_moved, file.entries), None):
            item = export.item.called(own(export), export.item.local_name)._replace(module="")
            file = add_import(remove_entry(file, export), item)
        return file, {access.head for access in qualified}

    def _bare(self, file: ImportFile, access: Access, name: str) -> TextEdit:
        return renamed_use(file, (access.start, access.name_span[1], "value"), name)

    def _code(self) -> bytes:
        origin, to, moved = self._origin, self._to, self._moved
        edits = [self._bare(origin, access, access.name) for access in self._self_references]
        for name, plan in self.import_plans.items():
            if plan.name != name:
                edits += (renamed_use(origin, use, plan.name) for use in moved.needs[name])
        edits += (*self._inner_imports(), *self._quotes())
        for node in moved.logger_names:
            name = module_name(origin.genome, origin.path)
            edits.append((*node.byte_range, origin.encoded(f'"{name}"')))
        for statement in moved.statements:
            keyword = child(statement, "default")
            if keyword and keyword.next_sibling and "default" not in self.offered.values():
                edits.append((keyword.start_byte, keyword.next_sibling.start_byte, b""))
        code = (b"\n" * (self._gap + 1)).join(moved.pieces(edits))
        shows_indentation = re.search(rb"[:{]\s*\n[ \t]+\S", to.source.data)
        return fit(code, to.syntax, b"") if shows_indentation else code

    def _inner_imports(self) -> Iterator[TextEdit]:
        """Yield the edits that adapt the imports inside the moved code to the new file."""
        origin, to = self._origin, self._to
        if isinstance(origin, JavaScriptImports):
            named = [specifier[:3] for specifier in specifiers(origin)]
        else:
            named = [
                (*s.specifier.byte_range, s.first.module) for s in origin.statements if s.specifier
            ]
        for start, end, text in named:
            if self._moved.holds(start):
                yield start, end, origin.encoded(translate_specifier(to, text, origin))

    @property
    def _gap(self) -> int:
        is_block = any(symbol.kind in ("function", "class") for symbol in self._moved.symbols)
        return self._to.table.blank_lines if is_block else 1

    def _insertion(self, file: ImportFile, code: bytes) -> TextEdit:
        """Return the edit that inserts the code at the end, or before code that needs it."""
        text = decode(with_line_ends(code, file.source).replace(file.source.newline, b"\n"))
        nodes = code_in(file.syntax.root)
        limits = [
            ModuleSteps(file).first_need(self._moved.names),
            *(export[0].start_byte for export in commonjs_exports(file)),
        ]
        later = next(
            (n for n in nodes if n.end_byte > min(limits) or is_script_block(n.text)), None
        )
        earlier = [node for node in nodes if not later or node.end_byte <= later.start_byte][-1:]
        is_beside_block = any(n and n.type.endswith("_definition") for n in (*earlier, later))
        gap = file.table.blank_lines if is_beside_block else self._gap
        if later and not earlier:
            return line_before(file.syntax, later, text, gap)
        if later:
            start, end, new = line_after(file.syntax, earlier[0], text, gap)
            room = gap - blank_lines(file.source, file.source.line_of(start), +1)
            return start, end, new + file.source.newline * max(room, 0)
        if not file.syntax.root.named_children:
            return file.source.line_starts[0], len(file.source.data), file.encoded(text + "\n")
        return at_end(file.syntax, text, gap)
