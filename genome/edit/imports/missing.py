"""Add the imports that a file lacks: for a name that moved code needs, or for any unbound name."""

import builtins
import posixpath
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from empryo.genome.analysis.variables import word_pattern
from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.base.source import encode
from empryo.genome.edit.imports.annotations import reads_raw_annotations
from empryo.genome.edit.imports.edit import add_import, open_imports, save
from empryo.genome.edit.imports.exports import export_name, export_names
from empryo.genome.edit.imports.javascript import JavaScriptImports
from empryo.genome.edit.imports.model import ImportFile, Item
from empryo.genome.edit.imports.python import ANNOTATIONS, PythonImports
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.specifiers import specifier_for, translate_specifier
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Key
from empryo.genome.languages import family_of, is_test
from empryo.genome.languages.python import STANDARD_NAMES
from empryo.genome.languages.typescript import GLOBAL, GLOBAL_NAMES
from empryo.genome.resolve.modules.python import stem_of

ONLY_TYPES = frozenset({"interface", "type"})


class ImportPlan(NamedTuple):
    """Says how a file gets a name from another file."""

    name: str
    """The name in the importing file."""
    items: list[Item]
    is_own: bool = False
    """Whether the origin defines the name itself, and so has to export it."""


def make_available(
    transaction: Transaction, path: str, name: str, origin: str, *, as_type: bool = False
) -> str:
    """Import into `path` the top-level `name` of `origin`, and return its name there."""
    resolver, file, source = _files(transaction, path, origin)
    plan = plan_import(resolver, file, name, source, as_type=as_type)
    for item in plan.items:
        file = add_import(file, item)
    if source.defers_annotations and any(item.typed for item in plan.items):
        if not (file.defers_annotations or reads_raw_annotations(file.source.data)):
            file = add_import(file, ANNOTATIONS)
        elif not file.defers_annotations:
            raise BadInput(
                "unsafe",
                f"{name} exists only for type checkers, and {path} reads its annotations. "
                "Import it for real first.",
            )
    save(transaction, file, *([export_name(source, name)] if plan.is_own else []))
    return plan.name


def local_name_for(transaction: Transaction, path: str, name: str, origin: str) -> str:
    """Return what `make_available` would, without changing anything."""
    resolver, file, source = _files(transaction, path, origin)
    return plan_import(resolver, file, name, source).name


def _files(transaction: Transaction, *paths: str) -> tuple[ImportResolver, ImportFile, ImportFile]:
    genome = transaction.genome
    file, origin = (open_imports(genome, path) for path in paths)
    return ImportResolver(genome), file, origin


def plan_import(
    resolver: ImportResolver,
    file: ImportFile,
    name: str,
    origin: ImportFile,
    *,
    as_type: bool = False,
    code: bytes = b"",
) -> ImportPlan:
    """Plan the import of `origin`'s `name` into `file`. `code` is the code that will use it."""
    if file.path == origin.path:
        return ImportPlan(name, [])
    is_own = is_defined(origin, name)
    meant = (origin.path, name) if is_own else resolver.of_name(origin, name)
    if meant[0] == file.path and meant[1] not in ("", "default") and is_defined(file, meant[1]):
        return ImportPlan(meant[1], [])
    if not meant[0]:
        return _plan_unresolved(resolver, file, name, origin)
    if is_own:
        offered = (export_names(origin, name) or [name])[0]
        typed = imports_as_type(resolver, file, meant, as_type=as_type)
        if isinstance(origin, PythonImports):
            typed = origin.is_for_checkers(name)
            if origin.is_uncertain(name):
                raise BadInput(
                    "changes_behaviour",
                    f"{origin.path} does not always bind {name}, so importing it could fail. "
                    "Give it a value in every branch first.",
                )
        items = [Item(specifier_for(file, origin.path), typed=typed).called(offered, name)]
    else:
        items = list(_copied(resolver, file, name, origin, code))
    present = resolver.of_name(file, name)
    if present == meant or (is_own and present == resolver.of_export(*meant)):
        entries = file.binding(name)
        is_hidden = entries and all(entry.item.typed for entry in entries)
        if is_hidden and not (as_type or items[0].typed):
            return ImportPlan(name, [entries[0].item._replace(typed=False)])
        return ImportPlan(name, [item for item in items if not item.local_name])
    if not (present[0] or name in file.variables.names):
        return ImportPlan(name, items, is_own)
    for entry in file.entries:
        alias = file.bound(entry.item) if entry.statement.is_top and entry.item.alias else ""
        is_usable = alias and not entry.item.typed and encode(alias) not in code
        if is_usable and resolver.of_name(file, alias) == meant:
            return ImportPlan(alias, [])
    if any(not item.local_name and "." in item.module for item in items):
        raise _taken(name, file, origin)
    stem = posixpath.basename(stem_of(meant[0])).partition(".")[0]
    free = free_name(name, stem, file, code)
    return ImportPlan(free, [item._replace(alias=free) for item in items], is_own)


def is_defined(file: ImportFile, name: str) -> bool:
    """Return whether a file binds a name by more than a plain import, as with a fallback."""
    facts = file.facts
    is_guarded = isinstance(file, PythonImports) and len(file.holders(name)) > len(
        file.binding(name)
    )
    return name in facts.names and (name in facts.by_name or not file.binding(name) or is_guarded)


def free_name(name: str, hint: str, file: ImportFile, code: bytes = b"") -> str:
    """Return a name like `name` that neither the file nor `code` contains."""
    hint = re.sub(r"\W+", "_", hint).strip("_0123456789") or "other"
    if hint == name:
        hint, name = name, "module"
    if name.isupper():
        wanted = f"{hint.upper()}_{name}"
    elif name[0].isupper() or isinstance(file, JavaScriptImports):
        humps = hint.title().replace("_", "") + name[0].upper() + name[1:]
        wanted = humps if name[0].isupper() else humps[0].lower() + humps[1:]
    else:
        wanted = "_" * name.startswith("_") + f"{hint}_{name.lstrip('_')}"
    candidates = (wanted + str(number) * (number > 1) for number in count(1))
    return next(
        c for c in candidates if not re.search(word_pattern(c), file.source.data + b" " + code)
    )


def imports_as_type(resolver: ImportResolver, file: ImportFile, key: Key, *, as_type: bool) -> bool:
    """Return whether the author would write `import type` for this definition."""

    def is_type(module: str, name: str) -> bool:
        facts = resolver.genome.facts(module)
        return bool(facts and facts.kinds.get(name, {""}) <= ONLY_TYPES)

    def votes(file: ImportFile) -> Iterator[bool]:
        items = (entry.item for entry in file.entries if not entry.item.exported)
        return (i.typed for i in items if i.typed or is_type(*resolver.of_item(file, i)))

    if not file.table.needs_types:
        return False
    if is_type(*key):
        return file.convention(votes, True)
    # Decorators can make the compiler keep a class that only annotations name.
    has_decorators = any(node.type == "@" for node in file.syntax.nodes_at(b"@"))
    return as_type and not has_decorators and file.convention(votes, False)


def _copied(
    resolver: ImportResolver, file: ImportFile, name: str, origin: ImportFile, code: bytes
) -> Iterator[Item]:
    items = [
        entry.item._replace(tail=origin.tail(entry.statement)) for entry in origin.binding(name)
    ]
    meant = resolver.of_name(origin, name)
    if not items:
        stars = [entry.item for entry in origin.entries if entry.item.name == "*"]
        givers = (s for s in stars if resolver.of_export(origin.locate(s.module), name) == meant)
        items = [next(givers, stars[-1])._replace(name=name)]
    # Of `import a.b` and `import a.c`, the code may need only one.
    named = [item for item in items if not item.local_name and encode(item.module) in code]
    plain = [item for item in items if not item.local_name]
    for item in named or plain or [min(reversed(items), key=lambda item: item.typed)]:
        is_from_receiver = item.name and origin.locate(item.module) == file.path
        if is_from_receiver and resolver.genome.facts(meant[0]):
            # The receiving file only passes it on, and would import from itself.
            home = open_imports(resolver.genome, meant[0])
            offered = meant[1] and (export_names(home, meant[1]) or [meant[1]])[0]
            yield Item(specifier_for(file, meant[0]), typed=item.typed).called(offered, name)
        else:
            yield item._replace(module=translate_specifier(file, item.module, origin))


def _plan_unresolved(
    resolver: ImportResolver, file: ImportFile, name: str, origin: ImportFile
) -> ImportPlan:
    """Plan for a builtin, or for a name from a star import of a module outside the project."""
    if resolver.of_name(file, name)[0]:
        raise _taken(name, file, origin)
    stars = (entry.item for entry in origin.entries if entry.item.name == "*")
    foreign = [item for item in stars if not (item.exported or origin.locate(item.module))]
    return ImportPlan(name, [] if hasattr(builtins, name) else foreign)


def _taken(name: str, file: ImportFile, origin: ImportFile) -> BadInput:
    return BadInput(
        "name_taken",
        f"{name} means one thing in {origin.path} and another in {file.path}. "
        "Rename one of them first.",
    )


def add_missing(
    resolver: ImportResolver, file: ImportFile, names: Sequence[str] | None
) -> tuple[ImportFile, list[str]]:
    """Import `names`, or all unbound names. Return the file and the names that were not found."""
    unbound = [name for name in file.variables.names if not resolver.of_name(file, name)[0]]
    if names is None:
        known = _globals(resolver, file)
        names = [name for name in unbound if name not in known and not name.startswith("__")]
    for name in set(names) - file.variables.names.keys():
        raise BadInput("not_used", f"{file.path} does not use {name}. add_import adds any import.")
    result, unknown = file, []
    for name in sorted(set(names).intersection(unbound)):
        candidates = _candidates(resolver, file, name)
        if len(candidates) > 1:
            ways = sorted(file.written(item) for item in candidates)
            raise BadInput(
                "ambiguous_import",
                f"{name} can be imported in {len(ways)} ways: {listed(ways, 12)}. "
                "Choose one with add_import, earlier in the batch.",
                candidates=ways,
            )
        result = add_import(result, candidates[0]) if candidates else result
        unknown += [] if candidates else [name]
    return result, unknown


def _globals(resolver: ImportResolver, file: ImportFile) -> set[str]:
    if isinstance(file, PythonImports):
        stars = (entry.item for entry in file.entries if entry.item.name == "*")
        # Any name may come from a star import of something outside the project.
        is_open = any(not file.locate(item.module) for item in stars)
        return set(file.variables.names if is_open else dir(builtins))
    genome = resolver.genome
    declaring = (genome.facts(path) for path in genome.files if path.endswith(".d.ts"))
    declared = (n for facts in declaring if facts and GLOBAL in facts.hints for n in facts.by_name)
    return {*GLOBAL_NAMES.split(), *declared}


def _candidates(resolver: ImportResolver, file: ImportFile, name: str) -> list[Item]:
    """Return one import for each thing that the name can mean, written as most files write it."""
    ways: dict[Key, Counter[Item]] = defaultdict(Counter)
    uses = file.variables.code_uses(name)
    as_type = all(map(file.variables.is_type, uses))
    for peer in _files_binding(resolver, file, name):
        for entry in peer.binding(name):
            item, key = entry.item, resolver.of_item(peer, entry.item)
            if key[0] != file.path and (item.local_name or item.module == name):
                module = translate_specifier(file, item.module, peer)
                ways[key][item._replace(module=module, typed=False)] += 1
        is_shared = is_test(file.path) or not is_test(peer.path)
        if name in peer.facts.by_name and is_shared:
            for offered in export_names(peer, name)[:1]:
                try:
                    item = Item(specifier_for(file, peer.path)).called(offered, name)
                    ways[peer.path, name][item] += 0
                except BadInput:
                    continue  # A script that cannot be imported is no candidate.
    usual = {key: _plain(votes.most_common(1)[0][0]) for key, votes in ways.items()}
    is_type = partial(imports_as_type, resolver, file, as_type=as_type)
    items = [item._replace(typed=is_type(key)) for key, item in usual.items()]
    return items or list(_standard(file, name))


def _plain(item: Item) -> Item:
    """Return `item` without the redundant alias that marks a re-export."""
    return item._replace(alias="") if item.alias == item.name else item


def _files_binding(resolver: ImportResolver, file: ImportFile, name: str) -> Iterator[ImportFile]:
    genome, family = resolver.genome, family_of(file.path)
    for path in genome.files:
        facts = genome.facts(path) if path != file.path and family_of(path) is family else None
        if facts and name in facts.names:
            yield open_imports(genome, path)


def _standard(file: ImportFile, name: str) -> Iterator[Item]:
    if not isinstance(file, PythonImports):
        return
    yield from (Item(m, name) for m, names in STANDARD_NAMES.items() if name in names.split())
    is_module = name in sys.stdlib_module_names or file.locate(name)
    if is_module and re.search(word_pattern(name) + rb"\.", file.source.data):
        yield Item(name)
