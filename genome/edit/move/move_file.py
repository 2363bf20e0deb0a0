"""Move a file or a folder, and update the imports in it and of it.

from cart import total    ->    from shop.cart import total
"""

import fnmatch
import posixpath
import re
from collections.abc import Iterator, Mapping

from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.base.source import Source, encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.imports.edit import has_import_model, open_imports, rewrapped, save
from empryo.genome.edit.imports.model import ImportFile
from empryo.genome.edit.imports.organize import keep_organized
from empryo.genome.edit.imports.python import PythonImports
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.specifiers import module_name, relative_path, specifier_for
from empryo.genome.edit.move.by_name import Edits, apply_edits, follow_text, module_edits
from empryo.genome.edit.move.compiled import go, java, rust
from empryo.genome.edit.move.found_by_place import confirm_place, follow_computed_imports
from empryo.genome.edit.move.import_cycles import LoadSimulation, require_loadable
from empryo.genome.edit.move.packages import respect_packages
from empryo.genome.edit.move.preconditions import loses_runes
from empryo.genome.edit.move.published import manifests_of
from empryo.genome.edit.move.references import (
    Relocation,
    Specifier,
    add_packages,
    require_no_shadow,
    scripts_matching,
    specifiers,
)
from empryo.genome.edit.move.settings_files import (
    follow_module_names,
    follow_paths,
    is_settings_file,
    keep_listed,
)
from empryo.genome.edit.rename.occurrences import files_matching
from empryo.genome.edit.rename.vacated import file_vacated
from empryo.genome.edit.transaction import Transaction
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import with_overlays
from empryo.genome.languages import family_of, is_source, language_of
from empryo.genome.languages.typescript import manual_mock
from empryo.genome.resolve.modules.base import ancestors, join
from empryo.genome.resolve.modules.python import stem_of

_COMPILED = {".go": go.follow, ".rs": rust.follow, ".java": java.follow}
_OWN_PATH = re.compile(
    rb"\b(__file__|__path__|__dirname|__filename|import\.meta\.(dirname|filename|url))\b"
)
_LOADS_MANY = re.compile(rb"import\.meta\.glob|\b(import|require)\(\s*`")
_LOADS_MODULE = (
    rb"(?:(?<=\bimport )(?=\w+[;\r\n])|(?<=\bfrom )(?=[\w.]+ import )"
    rb"""|(?<= -m )|(?<=-m["'], ["']))"""
)
_OWN_PACKAGE = re.compile(rb"\b(?:files|get_data|read_text|resource_\w+)\(__(?:package|name)__")
_FOLLOWS = re.compile(rb"""(new URL\(\s*["']\.[^"']*["'],\s*|createRequire\()$""")


def move_file(transaction: Transaction, path: str, to: str, *, text: bool = False) -> None:
    before = transaction.genome
    moves = _moves(transaction, path, to)
    is_folder = path not in moves
    ties = [tie for old, new in moves.items() for tie in _uses_of_own_path(before, old, new)]
    if ties and not is_folder:
        raise BadInput(
            "changes_behaviour",
            f"{path} cannot leave its folder: {listed(ties)} finds files from its own place. "
            "Change that earlier in the batch.",
        )
    if any(new.endswith(".py") for new in moves.values()):
        add_packages(transaction, to)
    for old, new in moves.items():
        transaction.create(new, transaction.snapshot.source(old).data)
        transaction.put(old, None)
    places = {**moves, **_folders(moves, path, to)}
    edits = _name_edits(transaction, before, path, to, text=text)
    if before.facts(path):
        confirm_place(transaction, before, path, to)
    if path.endswith(".py") and not is_folder:
        follow_computed_imports(transaction, before, edits, path, to)
    apply_edits(transaction, {moves.get(old, old): own for old, own in edits.items()})
    follow_paths(transaction, before, places)
    for suffix, follow in _COMPILED.items():
        if any(old.endswith(suffix) for old in moves):
            rewritten = {old: transaction.snapshot.read(moves.get(old, old)) for old in edits}
            follow(transaction, with_overlays(before, rewritten), moves)
    after = transaction.genome
    require_no_shadow(before, after, to)
    _ask_about_patterns(transaction, before, moves, places)
    _follow_imports(transaction, before, moves, places)
    modules = [(old, new) for old, new in moves.items() if old.endswith(".py")]
    if modules:
        names = {module_name(before, old): module_name(after, new) for old, new in modules}
        follow_module_names(transaction, names)
    for old, new in moves.items():
        keep_listed(transaction, before, old, new)
    moved = {new: old for old, new in moves.items()}
    respect_packages(before, transaction, moved)
    require_loadable(before, transaction, "Choose another place for it.", moved)
    notes = [f"Check that these still find their files from {to}: {listed(ties)}."] * bool(ties)
    notes += _left_behind(transaction, path) if is_folder else []
    vacated = tuple(file_vacated(before, after, path, to))
    transaction.record(ChangeSet(moved=moved, vacated=vacated, notes=tuple(notes)))


def _name_edits(
    transaction: Transaction, before: Genome, path: str, to: str, *, text: bool
) -> Edits:
    """Return the edits of the module's name and of the path in strings, settings and documents."""
    paths, edits = before.snapshot.paths, Edits(list)
    inside = [other.removeprefix(path) for other in paths if other.startswith(f"{path}/")]
    if any(name.endswith(".py") for name in (path, *inside)):
        ending = "/" * bool(inside)
        was, now = module_name(before, path + ending), module_name(transaction.genome, to + ending)
        if was and now and was != now:
            edits = module_edits(transaction, before, was, now, path)
            # A name of one word is the module's only where a script imports or runs it.
            lead = rb"(?<![\w./])" if "." in was else _LOADS_MODULE
            name = re.compile(rb"%b%b(?![\w/-])" % (lead, re.escape(encode(was))))
            sources = files_matching(before, name, was)
            follow_text(transaction, before, edits, sources, name, now, text=text)
    # A folder of one word is a path only before one of its files. A specifier starts with `./`.
    rest = b"|".join(re.escape(encode(name)) for name in inside if "/" not in path)
    written = re.compile(rb"(?<![\w./@-])%s(?![\w-]|\.\w)(?=%s)" % (re.escape(encode(path)), rest))
    sources = (
        source
        for source in files_matching(before, written)
        if not is_settings_file(source.path)
        if not any(folder + path in paths for folder in ancestors(source.path) if folder)
    )
    is_sure = "/" in path or bool(inside)
    follow_text(transaction, before, edits, sources, written, to, text=text, is_sure=is_sure)
    return edits


def _follow_imports(
    transaction: Transaction, before: Genome, moves: Mapping[str, str], places: Mapping[str, str]
) -> None:
    """Update the imports of Python and of scripts."""
    after, loading = transaction.genome, LoadSimulation(before)
    resolver, later = ImportResolver(before), ImportResolver(after)
    for user in filter(has_import_model, _users(resolver, after, moves)):
        source = after.snapshot.source(moves.get(user, user))
        was, now = open_imports(before, Source(user, source.data)), open_imports(after, source)
        if isinstance(was, PythonImports):
            relocated = Relocation(resolver, later, loading, places, was, now).file()
            save(transaction, keep_organized(was, relocated))
        else:
            save(transaction, rewrapped(was, _with_new_specifiers(places, was, now)))


def _ask_about_patterns(
    transaction: Transaction, before: Genome, moves: Mapping[str, str], places: Mapping[str, str]
) -> None:
    """Ask about each load of many files, as by `import.meta.glob`, that would find other names."""
    for file in (open_imports(before, path) for path in scripts_matching(before, _LOADS_MANY)):
        for each in specifiers(file):
            if not (each.is_folder or each.callee == "import.meta.glob"):
                continue
            pattern = re.sub(r"\*\*/|\{[^}]*\}", "*", each.text) + "*" * each.is_folder
            is_relative = pattern.startswith(".")
            folder = posixpath.dirname(file.path)
            pattern = join(folder, pattern) if is_relative else "*" + pattern.partition("/")[2]
            is_whole = pattern.partition("*")[0].rpartition("/")[0] + "/" in places
            paths = [path for move in moves.items() for path in move if move[0] != file.path]
            if not is_whole and (found := fnmatch.filter(paths, pattern)):
                why = f"This loads files by a pattern that {found[0]} fits, and stays as it is."
                transaction.decisions.confirm(file.path, file.source.line_of(each.start), why)


def _moves(transaction: Transaction, path: str, to: str) -> dict[str, str]:
    """Return the new path of each file that moves. A stub or a mock goes with its module."""
    snapshot = transaction.snapshot
    if to == path or to.startswith(f"{path}/") or "." in (path, to):
        raise BadInput("bad_path", f"{path} cannot move to {to}. Name a path outside it.")
    if snapshot.read(path) is not None:
        moves = {path: to}
        (stem, suffix), (new_stem, new_suffix) = map(posixpath.splitext, (path, to))
        stub = family_of(path).stubs.get(suffix) if language_of(path) else None
        if stub and new_suffix == suffix and stem + stub in snapshot.paths:
            moves[stem + stub] = new_stem + stub
        if manual_mock(path) in snapshot.paths:
            moves[manual_mock(path)] = manual_mock(to)
    else:
        inside = sorted(old for old in snapshot.paths if old.startswith(f"{path}/"))
        moves = {old: to + old.removeprefix(path) for old in inside}
    if not moves:
        raise snapshot.no_such_file(path)
    moves |= rust.companions(snapshot, path, to)
    for old, new in moves.items():
        was, now = language_of(old), language_of(new)
        if is_source(old) and not (has_import_model(old) or old.endswith(tuple(_COMPILED))):
            raise BadInput(
                "not_applicable",
                f"move_file cannot follow the imports of {old}. Use write_file and delete_file.",
            )
        if was and (not now or now.family is not was.family):
            raise BadInput(
                "bad_path", f"{new} is not in the language of {old}. Name the new file in full."
            )
        if was and loses_runes(snapshot.source(old).data, old, new):
            raise BadInput("bad_path", f"{old} has runes, so its name must keep `.svelte`.")
        if snapshot.read(new) is not None:
            raise BadInput("file_exists", f"{new} exists already. Delete it earlier in the batch.")
    return moves


def _folders(moves: Mapping[str, str], path: str, to: str) -> dict[str, str]:
    """Return the new path of each folder, since Python can import one without an `__init__.py`."""
    inner = {node for old in moves for node in ancestors(old) if node.startswith(f"{path}/")}
    return {folder: to + folder.removeprefix(path) for folder in inner}


def _uses_of_own_path(genome: Genome, old: str, new: str) -> Iterator[str]:
    if posixpath.dirname(old) == posixpath.dirname(new) or not genome.facts(old):
        return
    if not has_import_model(old):
        return
    file = open_imports(genome, old)
    yield from (
        file.syntax.where(found.start()) for found in _OWN_PACKAGE.finditer(file.source.data)
    )
    for node in file.syntax.nodes_at(_OWN_PATH.pattern):
        is_code = node.type in ("identifier", "member_expression")
        if is_code and not _FOLLOWS.search(
            file.source.data, max(node.start_byte - 300, 0), node.start_byte
        ):
            yield file.syntax.where(node.start_byte)


def _users(resolver: ImportResolver, after: Genome, moves: Mapping[str, str]) -> list[str]:
    before = resolver.genome
    users = {*moves, *(user for old in moves for user in resolver.importers(old))}
    users.update(posixpath.join(posixpath.dirname(stem_of(old)), "__init__.py") for old in moves)
    # Mocks, assets and JSDoc are no imports of the genome's, but they hold the name.
    others = [old for old in moves if not old.endswith((".py", ".pyi"))]
    stems = {encode(posixpath.basename(re.sub(r"(/index)?\.[^/]*$", "", old))) for old in others}
    for path in filter(has_import_model, before.files):
        is_script = not path.endswith((".py", ".pyi"))
        if path not in users and (
            before.imports(path) != after.imports(path)
            or (is_script and any(stem in before.snapshot.source(path).data for stem in stems))
        ):
            users.add(path)
    return sorted(user for user in users if before.facts(user))


def _left_behind(transaction: Transaction, folder: str) -> list[str]:
    root, left = transaction.snapshot.project.root, []
    pending = [root / folder] if (root / folder).is_dir() else []
    while pending:
        for child in sorted(pending.pop().iterdir()):
            path = child.relative_to(root).as_posix()
            if any(moved.startswith(f"{path}/") for moved in transaction.snapshot.overlays):
                pending.append(child)
            elif path not in transaction.snapshot.overlays and child.name != "__pycache__":
                left.append(path)
    return [f"Links, and files that git ignores, stay where they are: {listed(left)}."] * bool(left)


def _with_new_specifiers(places: Mapping[str, str], old: ImportFile, new: ImportFile) -> ImportFile:
    """Update a script's specifiers. `old` and `new` are one text, before and after the moves."""
    return new.edited(
        (specifier.start, specifier.end, new.encoded(text))
        for specifier in specifiers(old)
        if (text := _specifier(places, old, new, specifier)) != specifier.text
    )


def _specifier(
    places: Mapping[str, str], old: ImportFile, new: ImportFile, specifier: Specifier
) -> str:
    text, token, query = specifier.text.partition("?")
    if token:
        return _specifier(places, old, new, specifier._replace(text=text)) + token + query
    if specifier.is_folder or not (module := old.locate(text)):
        return _other_file(places, old, new, text)
    module = places.get(module, module)
    if new.locate(text) == module:
        return text
    written, package_of = specifier_for(new, module, text), manifests_of(new.genome).package_of
    crosses_packages = package_of(module) != package_of(new.path)
    if crosses_packages and written.startswith(".") and not text.startswith("."):
        raise BadInput(
            "not_importable",
            f"{old.path} imports it as {text}, which a package.json or tsconfig.json maps. "
            "Point that at the new path earlier in the batch.",
        )
    return written


def _other_file(places: Mapping[str, str], old: ImportFile, new: ImportFile, text: str) -> str:
    """Return the new specifier of an asset, a folder, a pattern or a built file."""

    def moved(path: str) -> str:
        as_json = places.get(f"{path}.json", "").removesuffix(".json")
        return places.get(path) or as_json or places.get(f"{path}/", path).rstrip("/")

    folder, new_folder = posixpath.dirname(old.path), posixpath.dirname(new.path)
    if text.startswith("."):
        fixed = text.partition("*")[0].rpartition("/")[0] if "*" in text else text.rstrip("/")
        path = moved(join(folder, fixed))
        is_same = join(new_folder, fixed) == path
        return text if is_same else relative_path(new.path, path) + text.removeprefix(fixed)
    for path in manifests_of(old.genome).aliased(f"{folder}/".lstrip("/"), text):
        if (now := places.get(path)) is not None:
            manifests, parts = manifests_of(new.genome), now.split("/")
            ends = ["/".join(parts[at:]) for at in range(len(parts))]
            named = (prefix + end for prefix in manifests.prefixes(new_folder) for end in ends)
            reaching = (
                n for n in named if now in manifests.aliased(f"{new_folder}/".lstrip("/"), n)
            )
            return min(reaching, key=len, default=relative_path(new.path, now))
    return text
