"""Describe the definitions that leave a file, and refuse a move that would change behaviour."""

import posixpath
import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from tree_sitter import Node

from empryo.genome.analysis.variables import JSX_NAMES, word_pattern
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode
from empryo.genome.edit.definitions.definition_editor import DefinitionEditor
from empryo.genome.edit.definitions.insert_remove import remove_definition
from empryo.genome.edit.imports.annotations import annotations_in, reads_raw_annotations
from empryo.genome.edit.imports.edit import open_imports
from empryo.genome.edit.imports.exports import commonjs_exports, export_names
from empryo.genome.edit.imports.javascript import JavaScriptImports, directives, jsx_pragmas
from empryo.genome.edit.imports.load_effects import DJANGO_MODELS, Registration, registrations
from empryo.genome.edit.imports.missing import ONLY_TYPES
from empryo.genome.edit.imports.model import ImportFile
from empryo.genome.edit.imports.python import PythonImports
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.move.import_cycles import LoadSimulation
from empryo.genome.edit.transaction import is_utf8, spliced_range
from empryo.genome.extract.facts import LITERAL, Symbol, Use
from empryo.genome.languages import is_test
from empryo.genome.languages.typescript import AUGMENTS
from empryo.genome.query.by_name import outside_uses
from empryo.genome.syntax.nodes import BLOCKS, TextEdit, ancestors, has_token

_REPOINT = "Point that at the new file earlier in the batch."
_WRAPS = ("decorated_definition", "export_statement")
_MEMBER = re.compile(rb"\.([\w$]++)(?!\()")
_SETS_MEMBER = re.compile(rb"\.([\w$]+)\s*=(?!=)")
_OWN_FOLDER = re.compile(
    rb"dirname\((?:[\w.]*(?:abs|real)path\()?__file__|Path\(__file__\)(?:\.resolve\(\))?\.parent"
)
_RUNES = re.compile(rb"(?<![\w$.])\$(state|derived|effect|inspect)[.(<]")
_CHANGES = re.compile(rb"(\s*\.\s*[\w$]+|\[[^\]]*\])+\s*(\(|[-+|]?=(?!=))")


class MovedDefinitions:
    """Holds the definitions that a move or a deletion takes out of a file."""

    def __init__(self, origin: ImportFile, symbols: Sequence[Symbol]) -> None:
        self.origin = origin
        self.symbols = sorted(set(symbols), key=lambda symbol: symbol.start)
        self.names = list(
            dict.fromkeys(symbol.name for symbol in self.symbols if not symbol.parent)
        )
        self.editors = [DefinitionEditor.of(symbol, origin.source) for symbol in self.symbols]
        self.spans = [self._span(editor) for editor in self.editors]

    def _span(self, editor: DefinitionEditor) -> tuple[int, int]:
        """Return all that removing a definition deletes, with comments but not blank lines."""
        start, end, _ = remove_definition(editor)
        if editor.is_grouped:
            return editor.definition.statement.byte_range
        text = editor.source.data[start:end]
        return start + len(text) - len(text.lstrip()), start + len(text.rstrip())

    def holds(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self.spans)

    @cached_property
    def code(self) -> bytes:
        return b"\n".join(self.origin.source.data[start:end] for start, end in self.spans)

    @cached_property
    def statements(self) -> list[Node]:
        """The top-level statement of each definition and each overload."""
        starts = (start for symbol in self.symbols for start in symbol.name_starts)
        return [self.origin.syntax.top_statement(start) for start in starts]

    @cached_property
    def needs(self) -> Mapping[str, list[Use]]:
        """The top-level names and builtins that the code uses, other than its own."""
        variables = self.origin.variables
        needed = {
            name: inside
            for name, uses in variables.names.items()
            if name not in self.names and (inside := [use for use in uses if self.holds(use[0])])
            if not self._is_global(name)
        }
        if self.has_jsx:
            pragmas = jsx_pragmas(self.origin)
            given = [pragmas.get("jsx"), pragmas.get("jsxFrag")]
            for key in (b"jsxFactory", b"jsxFragmentFactory"):
                given.append(decode(self.origin.setting("tsconfig.json", key) or b""))
            factories = [*JSX_NAMES, *(name.partition(".")[0] for name in given if name)]
            bound = self.origin.facts.names.keys() - self.names
            needed = {name: [] for name in factories if name in bound} | needed
        if len(self.logger_names) == len(needed.get("__name__", ())):
            needed.pop("__name__", None)
        return needed

    def _is_global(self, name: str) -> bool:
        """Return whether the file has a name only from its `declare global`, as every file does."""
        origin, symbols = self.origin, self.origin.facts.by_name.get(name, ())
        statements = [origin.syntax.top_statement(symbol.start) for symbol in symbols]
        return bool(statements) and all(has_token(node, "global") for node in statements)

    @property
    def has_decorators(self) -> bool:
        nodes = self.origin.syntax.nodes_at(b"@")
        return any(node.type == "@" and self.holds(node.start_byte) for node in nodes)

    @cached_property
    def logger_names(self) -> list[Node]:
        """Each `__name__` that names a logger, which keeps its name in the new file."""
        variables, data = self.origin.variables, self.origin.source.data
        return [
            variables.node(use)
            for use in variables.names.get("__name__", ())
            if self.holds(use[0]) and data.endswith((b"getLogger(", b"get_logger("), 0, use[0])
        ]

    @cached_property
    def annotations(self) -> list[Node]:
        """The annotations of Python code, other than strings and those of local variables."""
        return [node for statement in set(self.statements) for node in annotations_in(statement)]

    @property
    def are_types(self) -> bool:
        """Whether nothing is left of the definitions once TypeScript is compiled."""
        kinds = {symbol.kind for symbol in self.symbols}
        return self.origin.table.needs_types and kinds <= ONLY_TYPES

    def registrations(self, resolver: ImportResolver) -> list[Registration]:
        statements = dict.fromkeys(editor.own_statement() for editor in self.editors)
        wholes = [
            node.parent if node.parent and node.parent.type in _WRAPS else node
            for node in statements
        ]
        return [way for node in wholes for way in registrations(resolver, self.origin, node)]

    @property
    def has_jsx(self) -> bool:
        return any(map(self.holds, self.origin.variables.jsx_offsets))

    @cached_property
    def offered(self) -> Mapping[str, str]:
        """The moved name behind each name that other files import."""
        return {
            exported: name for name in self.names for exported in export_names(self.origin, name)
        }

    def uses_left(self, name: str) -> list[Use]:
        return [use for use in self.origin.variables.code_uses(name) if not self.holds(use[0])]

    def pieces(self, edits: Sequence[TextEdit]) -> Iterator[bytes]:
        """Yield the code of each definition, with the edits inside it applied."""
        data = self.origin.source.data
        for editor, (start, end) in zip(self.editors, self.spans, strict=True):
            code = spliced_range(data, start, end, edits)
            if editor.is_grouped:
                statement, group = editor.own_statement(), editor.definition.statement.parent
                assert group
                keywords = data[statement.start_byte : group.children[0].end_byte]
                code = keywords + b" " + code + b";" * data.endswith(b";", 0, statement.end_byte)
            yield code if self.origin.syntax.family.braces else code.removesuffix(b";")

    def remainder(self) -> ImportFile:
        file = self.origin
        for symbol in reversed(self.symbols):
            # The end of an earlier one can change when a later one leaves their statement.
            namesakes = file.facts.by_name[symbol.qualified]
            now = (same for same in namesakes if same.name_starts == symbol.name_starts)
            file = file.edited([remove_definition(DefinitionEditor.of(next(now), file.source))])
        return file


def changes_behaviour(moved: MovedDefinitions, why: str, instead: str) -> BadInput:
    return BadInput(
        "changes_behaviour", f"{' and '.join(moved.names)} cannot move: {why}. {instead}"
    )


def require_movable(resolver: ImportResolver, moved: MovedDefinitions, to: ImportFile) -> None:
    _require_plain(moved)
    _require_same_language(moved, to)
    _require_same_annotations(resolver, moved, to)
    _require_no_tie_to_file(moved, to)
    _require_no_ambient_value(moved)
    _require_no_second_declaration(resolver, moved)
    _require_still_found(resolver, moved, to.path)


def require_one_module(moved: MovedDefinitions, user: ImportFile, instead: str) -> None:
    """Refuse an Astro page whose parts each have imports, as a new one may go in the wrong part."""
    if user.syntax.language.name == "astro":
        tags = [tag.start() for tag in re.finditer(rb"<script\b", user.source.data)]
        imports = (node for node in user.syntax.root.children if node.type == "import_statement")
        if len({bisect(tags, node.start_byte) for node in imports}) > 1:
            why = f"{user.path} imports in more than one of its frontmatter and scripts"
            raise changes_behaviour(moved, why, instead)


def _require_plain(moved: MovedDefinitions) -> None:
    origin = moved.origin
    for editor in moved.editors:
        name = editor.symbol.name
        if editor.symbol.parent or editor.container().parent:
            raise editor.refusal("is inside a class, a function or a block, so it cannot move")
        if re.fullmatch(r"__(all|getattr|dir|path)__", name):
            raise editor.refusal("belongs to its module, so it cannot move")
        if editor.own_statement().has_error:
            raise editor.refusal("holds code that the grammar cannot read, so it cannot move")
    for statement, left, right in commonjs_exports(origin):
        if moved.holds(statement.start_byte) or (
            left.text == b"module.exports" and origin.syntax.text(right) in moved.names
        ):
            why = f"{origin.syntax.where(statement)} makes it part of `module.exports` itself"
            raise changes_behaviour(moved, why, "Use move_file, or declare it by name first.")


def _require_same_language(moved: MovedDefinitions, to: ImportFile) -> None:
    origin, problem = moved.origin, ""
    if isinstance(origin, JavaScriptImports) and isinstance(to, JavaScriptImports):
        if to.syntax.language.mask or origin.syntax.language.mask:
            problem = "one of the files is a component"
        elif origin.table.needs_types > to.table.needs_types:
            problem = "a JavaScript file cannot hold TypeScript"
        elif moved.has_jsx and to.syntax.language.name == "typescript":
            problem = "JSX needs a .tsx file"
        elif origin.is_commonjs != to.is_commonjs:
            problem = "only one of the files is CommonJS"
        elif to.source.data.strip() and _sides(origin) != _sides(to) and not moved.are_types:
            problem = 'the files differ in "use client" or "use server"'
        elif moved.has_jsx and _compile_jsx_differently(origin, to):
            problem = "the files differ in their @jsx comments"
        elif loses_runes(moved.code, origin.path, to.path):
            problem = "Svelte's runes need a .svelte.ts or .svelte.js file"
        elif origin.path.endswith(".d.ts") != to.path.endswith(".d.ts"):
            problem = "only one of the files is a declaration file"
    elif origin.path.endswith(".pyi") != to.path.endswith(".pyi"):
        problem = "only one of the files is a stub"
    if problem:
        raise BadInput(
            "not_applicable", f"Nothing can move to {to.path}: {problem}. Choose another file."
        )
    if not is_utf8(moved.code):
        raise BadInput("not_utf8", f"{origin.path} is not UTF-8. Save it as UTF-8 first.")


def loses_runes(code: bytes, path: str, to: str) -> bool:
    """Return whether code with runes goes from a file that Svelte compiles to another kind."""
    was, now = (bool(re.search(r"\.svelte(\.|$)", each)) for each in (path, to))
    return was and not now and bool(_RUNES.search(code))


def _require_no_ambient_value(moved: MovedDefinitions) -> None:
    """Refuse to share a name that is only declared, since no import could supply it."""
    origin = moved.origin
    shared = [*moved.needs, *filter(moved.uses_left, moved.names)]
    for name in shared if origin.table.needs_types and not origin.path.endswith(".d.ts") else ():
        for symbol in origin.facts.by_name.get(name, ()):
            is_ambient = origin.syntax.top_statement(symbol.start).type == "ambient_declaration"
            if is_ambient and symbol.kind not in ONLY_TYPES:
                why = f"{origin.path} only declares {name}, which both files would use"
                raise changes_behaviour(moved, why, "Move that declaration to a .d.ts file first.")


def _compile_jsx_differently(origin: ImportFile, to: ImportFile) -> bool:
    is_settled = jsx_pragmas(to) or to.variables.jsx_offsets
    return bool(is_settled) and jsx_pragmas(origin) != jsx_pragmas(to)


def _require_same_annotations(
    resolver: ImportResolver, moved: MovedDefinitions, to: ImportFile
) -> None:
    """Refuse to make strings of annotations that some code takes as they are."""
    origin, genome = moved.origin, resolver.genome
    if origin.defers_annotations or not (to.defers_annotations and moved.annotations):
        return
    users = {path for name in moved.names for path, _ in genome.sites(origin.path, name)}
    near = {origin.path, *users, *genome.links(origin.path)}
    for path in sorted(near):
        if reads_raw_annotations(genome.snapshot.source(path).data):
            why = f"{to.path} makes strings of its annotations, and {path} may read them"
            raise changes_behaviour(moved, why, "Choose a file that does not defer annotations.")


def _sides(file: ImportFile) -> list[str]:
    return re.findall("use (client|server)", " ".join(directives(file)))


def _require_no_tie_to_file(moved: MovedDefinitions, to: ImportFile) -> None:
    origin = moved.origin
    leaves_folder = posixpath.dirname(origin.path) != posixpath.dirname(to.path)
    family = origin.syntax.family
    ties = family.file_names.union(family.folder_names if leaves_folder else ())
    used = sorted(ties.difference(origin.facts.names).intersection(moved.needs))
    if not leaves_folder and not re.search(rb"\b__file__\b", _OWN_FOLDER.sub(b"", moved.code)):
        used = [name for name in used if name != "__file__"]
    own = rb"import\.meta\.(?:url|filename|main%s)" % (b"|dirname|resolve|glob" * leaves_folder)
    used += map(decode, re.findall(own, moved.code))
    if used:
        why = f"it uses {used[0]}, which means something else in another file"
        raise changes_behaviour(moved, why, "Pass that value in, or use move_file.")
    terms = (
        t for t, uses in origin.variables.terms.items() if any(moved.holds(u[0]) for u in uses)
    )
    fixtures = (term[1] for term in terms if term[0] == "fixture")
    stays_visible = origin.path.endswith("conftest.py") and to.path.startswith(
        origin.path.removesuffix("conftest.py")
    )
    for name in fixtures:
        if name in origin.facts.names and name not in moved.names and not stays_visible:
            why = f"it needs the fixture {name}, which {to.path} would not see"
            raise changes_behaviour(moved, why, "Move the fixture to a conftest.py first.")


def _require_no_second_declaration(resolver: ImportResolver, moved: MovedDefinitions) -> None:
    genome, origin = resolver.genome, moved.origin
    stem = posixpath.splitext(origin.path)[0]
    suffixes = {".pyi", ".py", ".d.ts"}.intersection(origin.syntax.family.stubs.values())
    others = {stem + suffix for suffix in suffixes} - {origin.path}
    for path in others:
        if any(genome.facts(path) and genome.named(path, name) for name in moved.names):
            raise changes_behaviour(
                moved, f"{path} declares it too", "Use move_file, or remove it there first."
            )
    for path in _augmenting(resolver, origin):
        data = genome.snapshot.source(path).data
        names = b"|".join(map(word_pattern, moved.names))
        if re.search(rb"(interface|namespace|enum)\s+(%s)" % names, data):
            why = f"{path} adds to it with `declare module`"
            raise changes_behaviour(moved, why, _REPOINT)


def _augmenting(resolver: ImportResolver, module: ImportFile) -> Iterator[str]:
    genome = resolver.genome
    for path in genome.files if isinstance(module, JavaScriptImports) else ():
        facts = genome.facts(path)
        for hint in facts.hints if facts else ():
            specifier = hint.removeprefix(AUGMENTS)
            if specifier != hint and genome.modules(path).locate(path, specifier) == module.path:
                yield path


def _require_still_found(resolver: ImportResolver, moved: MovedDefinitions, to: str) -> None:
    """Refuse to take a test, or a Django model, to where it would be found in another way."""
    genome, origin = resolver.genome, moved.origin
    roles = {use.role for symbol in moved.symbols for use in outside_uses(genome, symbol)}
    if "test" in roles and is_test(origin.path):
        if not is_test(to):
            why = f"the test runner would not look for it in {to}"
            raise changes_behaviour(moved, why, "Choose a test file.")
        for symbol in (symbol for symbol in origin.facts.symbols if not symbol.parent):
            sets_up = {use.role for use in outside_uses(genome, symbol)} & {"autouse", "hook"}
            if sets_up and symbol.name not in moved.names and not genome.named(to, symbol.name):
                why = f"{symbol.name} applies to the tests of {origin.path} only"
                raise changes_behaviour(moved, why, f"Give {to} the same first.")
    is_setting = any(symbol.value == LITERAL for symbol in moved.symbols)
    if "hook" in roles and is_setting and not origin.path.endswith(".py"):
        why = f"the framework reads its value from the text of {origin.path}"
        raise changes_behaviour(moved, why, "Leave it there.")
    app = re.sub(r"(^|(?<=/))models(\.py|/.*)$", "", origin.path)
    is_model = any(way.home == DJANGO_MODELS for way in moved.registrations(resolver))
    if is_model and app != origin.path and not to.startswith(app):
        why = "a model takes the name of its table from its app"
        raise changes_behaviour(moved, why, f"Choose a file in {app}.")


def require_no_shared_variable(resolver: ImportResolver, moved: MovedDefinitions) -> None:
    """Refuse to separate a variable from code that assigns to it: an import would not follow."""
    for name in (*moved.names, *moved.needs):
        where = (
            _assigned_across(resolver, moved, name)
            or _changed_after_reading(moved, name)
            or _assigned_from_outside(resolver, moved, name)
        )
        if where:
            raise changes_behaviour(
                moved,
                f"{name} is assigned at {where}, and the two files would not see the same value",
                "Pass it in, or move all its users (`also`).",
            )


def _assigned_across(resolver: ImportResolver, moved: MovedDefinitions, name: str) -> str:
    origin, variables, moves = moved.origin, moved.origin.variables, name in moved.names
    is_split = not moves or moved.uses_left(name) or resolver.taken_from(origin.path).get(name)
    is_called_early = not moves and any(map(moved.uses_left, moved.names))
    for node in variables.rebindings(name):
        is_late = is_called_early or variables.function_around((*node.byte_range, "value"))
        if moved.holds(node.start_byte) != moves or (origin.imports_copy and is_split and is_late):
            return origin.syntax.where(node.start_byte)
    if isinstance(origin, PythonImports):
        starts = [holder.start_byte for holder in origin.holders(name)]
        for entry in (entry for entry in origin.entries if starts and entry.item.name == "*"):
            module = resolver.genome.facts(origin.locate(entry.item.module))
            if module and name in module.exports and entry.node.start_byte > starts[0]:
                starts.append(entry.node.start_byte)
    else:
        starts = [s.start for s in variables.facts.by_name.get(name, ()) if s.kind == "variable"]
    return origin.syntax.where(starts[-1]) if moves and len(starts) > 1 else ""


def _changed_after_reading(moved: MovedDefinitions, name: str) -> str:
    """Return where a value changes after the moved code read it while loading, or ""."""
    origin, variables = moved.origin, moved.origin.variables
    reads = moved.needs.get(name, ())
    early = [
        use[0] for use in reads if not (variables.function_around(use) or variables.is_type(use))
    ]
    definitions = variables.facts.by_name.get(name, [])
    is_data = any(symbol.kind in ("variable", "constant") for symbol in definitions)
    changes = [symbol.start for symbol in definitions[1:] if origin.exports_everything]
    for node in variables.rebindings(name) if early else ():
        if not (
            moved.holds(node.start_byte) or variables.function_around((*node.byte_range, "value"))
        ):
            changes.append(node.start_byte)
    data = origin.source.data
    read = {member[1] if (member := _MEMBER.match(data, use[1])) else b"" for use in reads}
    for use in moved.uses_left(name) if early else ():
        assigned = _SETS_MEMBER.match(data, use[1])
        if assigned and read.isdisjoint((assigned[1], b"")):
            continue  # The code reads only other members.
        if is_data and _fills(origin, use) and not origin.source.data.endswith(b"@", 0, use[0]):
            changes.append(use[0])
    return next(
        (origin.syntax.where(change) for change in changes if early and change > early[0]), ""
    )


def _assigned_from_outside(resolver: ImportResolver, moved: MovedDefinitions, name: str) -> str:
    genome = resolver.genome
    for imported in resolver.taken_from(moved.origin.path).get(name, ()):
        user = open_imports(genome, imported.path)
        is_member = user.source.data.endswith(b".", 0, imported.use[0])
        if is_member and user.variables.is_written(user.variables.node(imported.use)):
            return user.syntax.where(imported.use[0])
    return ""


def _fills(file: ImportFile, use: Use) -> bool:
    """Return whether a use changes its value at load time, as `a[k] = 1` and `@a.register` do."""
    data, holders = file.source.data, ancestors(file.variables.node(use))
    if file.variables.function_around(use):
        return False
    if data.endswith(b"@", 0, use[0]):
        return data.startswith(b".", use[1])
    starts = any(n.start_byte == use[0] and n.parent and n.parent.type in BLOCKS for n in holders)
    return starts and bool(_CHANGES.match(data, use[1]))


def require_same_effects(
    resolver: ImportResolver, moved: MovedDefinitions, to: str, after: LoadSimulation
) -> None:
    """Refuse if something that is done as a file loads would no longer always be done."""
    origin, folder = moved.origin, to.removesuffix("conftest.py")
    for registration in moved.registrations(resolver):
        name = registration.by
        if registration.is_fixture:
            if folder == to or not origin.path.startswith(folder):
                why = f"its tests would not see a fixture in {to}"
                raise changes_behaviour(moved, why, "Move it to a conftest.py above them.")
        elif not after.always_loads(origin.path, to):
            why = f"{name} registers it when {origin.path} is loaded, which would not load {to}"
            raise changes_behaviour(moved, why, "Set `reexport`.")
    for name in moved.names:
        filling = next((use for use in moved.uses_left(name) if _fills(origin, use)), None)
        users = {path for path, _ in resolver.genome.code_sites(origin.path, name)}
        if filling and not all(after.always_loads(path, origin.path) for path in users):
            where = origin.syntax.where(filling[0])
            why = f"{where} sets it up further, and its users would no longer load that file"
            raise changes_behaviour(moved, why, "Set `reexport`, or use move_file.")
