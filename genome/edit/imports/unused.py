"""Remove the imports that nothing needs. A module that acts when it is loaded counts as needed."""

import re
import sys
from collections.abc import Collection

from empryo.genome.analysis.variables import word_pattern
from empryo.genome.edit.imports.edit import File, drop_idle_guard, open_imports, remove_entry, save
from empryo.genome.edit.imports.load_effects import acts_when_loaded
from empryo.genome.edit.imports.model import Entry, ImportFile
from empryo.genome.edit.imports.python import PythonImports
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.text.statement_list import comments_of, trailing_comment
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import ANY_NAME
from empryo.genome.languages import is_test
from empryo.genome.resolve.values import FOREIGN
from empryo.genome.syntax.nodes import FUNCTIONS

_SUPPRESSED = re.compile(
    rb"noqa(?!:)|noqa:[\w, ]*F401|unused-?import|UnusedImport|no-unused|eslint-disable\S*\s*$"
    rb"|@ts-(ignore|expect-error)",
    re.IGNORECASE | re.MULTILINE,
)
_FILE_SUPPRESSED = re.compile(rb"#\s*(ruff|flake8):\s*noqa(?!:)|#\s*(ruff|flake8):\s*noqa:.*F401")
_FOR_EFFECT = re.compile(
    r"""(gnu)?readline|rlcompleter|(site|user)customize
    |pillow_(avif|jxl)|pillow_heif\.\w*Plugin|hdf5plugin|scienceplots|mplcyberpunk|cmocean|colorcet
    |japanize_matplotlib|mpl_toolkits\.mplot3d|pandas_flavor|janitor|swifter|pint_pandas|rioxarray
    |cf_xarray|hvplot\.\w+|tensorflow_(text|io)|ale_py|pybullet_envs|sklearn\.experimental
    |pip_system_certs.*|ddtrace\.auto""",
    re.VERBOSE,
)
"""The modules that are known to be imported for what they do as they load."""
_EVALUATED = rb"""\b(?:eval|exec|timeit)\(\s*f?["'][^\n]*%b"""
_READ_FROM_MODULE = re.compile(
    r"__(all|getattr|dir)__|pytest_\w+|pytestmark|load_tests|(setUp|tearDown)Module"
    r"|(setup|teardown)_(module|function)|urlpatterns|app_name|handler[45]0\d"
)
"""The names that Python, a test runner or Django looks up in a module."""


def drop_unused(transaction: Transaction, path: str, names: Collection[str]) -> None:
    """Remove those imports of `names` that nothing uses any more."""
    genome = transaction.genome
    save(transaction, prune(ImportResolver(genome), open_imports(genome, path), names))


def prune(
    resolver: ImportResolver,
    file: File,
    names: Collection[str] | None = None,
    *,
    keep: Collection[str] = (),
) -> File:
    """Remove the file's unused imports of `names`, or of any name.

    Of each module in `keep`, one import stays. `move.kept_loads` says which modules need that.
    """
    going = [
        at
        for at, entry in enumerate(file.entries)
        if (names is None or file.bound(entry.item) in names)
        and _is_unused(resolver, file, entry, was_unused=names is None)
    ]
    for module in keep:
        loading = (at for at in going if module in _modules_of(resolver, file, file.entries[at]))
        going = sorted(set(going) - {next(loading, -1)})
    before = file
    # From the end, so that the entries still to go keep their numbers.
    for at in reversed(going):
        file = remove_entry(file, file.entries[at])
    has_lost_block = isinstance(before, PythonImports) and before.type_block
    if has_lost_block and isinstance(file, PythonImports) and not file.type_block and file.typing:
        return prune(resolver, file, [file.bound(file.typing)])
    return drop_idle_guard(before, file)


def _modules_of(resolver: ImportResolver, file: ImportFile, entry: Entry) -> set[str]:
    """Return the modules that an import loads directly."""
    item = entry.item
    return set() if item.typed else {file.locate(item.module), resolver.of_item(file, item)[0]}


def _is_unused(resolver: ImportResolver, file: ImportFile, entry: Entry, was_unused: bool) -> bool:
    """Return whether an import can go. Without `was_unused`, a refactoring took its uses away."""
    item, statement = entry.item, entry.statement
    name = file.bound(item)
    if not name or item.module == "__future__" or _is_suppressed(file, entry):
        return False
    if statement.is_top:
        if file.variables.is_used(name):
            return False
    else:
        function = statement.node.parent.parent if statement.node.parent else None
        if not function or function.type not in FUNCTIONS:
            return False  # It may only be there to see whether it fails.
        own = len(re.findall(word_pattern(name), statement.node.text or b""))
        if len(re.findall(word_pattern(name), function.text or b"")) > own:
            return False
    return not file.exports_everything or not (
        _is_for_effect(resolver, file, entry, was_unused)
        or is_reexported(resolver, file, entry)
        or _is_found_by_name(resolver, file, entry)
        or _gives_submodule(file, entry)
    )


def _is_found_by_name(resolver: ImportResolver, file: ImportFile, entry: Entry) -> bool:
    """Return whether a test runner, a framework or a string finds the name in this module."""
    name, genome = file.bound(entry.item), resolver.genome
    if re.search(_EVALUATED % word_pattern(name), file.source.data):
        return True
    if ("pattern", ("file",), ANY_NAME) in file.variables.terms:
        return True
    if not (entry.item.name and entry.statement.is_top) or entry.item.typed:
        return False
    if _READ_FROM_MODULE.fullmatch(name):
        return True
    if name.isupper() and re.search(r"(^|/)settings(\.py$|/)", file.path):
        return True
    path, qualified = resolver.of_item(file, entry.item)
    if not (is_test(file.path) or file.path.endswith("conftest.py")) or not genome.facts(path):
        return False
    for symbol in genome.named(path, qualified):
        head = genome.snapshot.source(path).data[symbol.start : symbol.name_starts[-1]]
        if b"fixture" in head or (symbol.kind == "function" and name.startswith("test")):
            return True
    line = resolver.evaluator.classes.lineage(path, qualified)
    classes = [(genome.facts(home), owner) for _, home, owner in line if home]
    members = {m for facts, owner in classes if facts for m in facts.member_names.get(owner, ())}
    is_collected = name.startswith("Test") or FOREIGN in line
    return is_collected and any(member.startswith(("test", "runTest")) for member in members)


def _gives_submodule(file: ImportFile, entry: Entry) -> bool:
    """Return whether only this import loads a submodule that the file reads from its package."""
    module = entry.item.module
    package, _, child = module.rpartition(".")
    is_read = any(term[0] == "member" and term[2] == child for term in file.variables.terms)
    if not (package.strip(".") and is_read) or entry.item.typed:
        return False
    others = [other.item for other in file.entries if other != entry and not other.item.typed]
    used = [item for item in others if file.variables.is_used(file.bound(item))]
    if any(item.module == module or item[:2] == (package, child) for item in used):
        return False
    wholes = (f"{item.module}.{item.name}".rstrip(".") for item in used)
    return any(f"{package}.".startswith(f"{whole}.") for whole in wholes) or any(
        not item.local_name and file.bound(item) == module.partition(".")[0] for item in used
    )


def _is_suppressed(file: ImportFile, entry: Entry) -> bool:
    syntax, node, source = file.syntax, entry.statement.node, file.source
    comments = [
        *(source.line(source.line_of(part.start_byte)) for part in (node, entry.node)),
        *(part.text or b"" for part in comments_of(syntax, node)),
        trailing_comment(syntax, node) or b"",
    ]
    return any(map(_SUPPRESSED.search, comments)) or bool(_FILE_SUPPRESSED.search(source.data))


def is_reexported(resolver: ImportResolver, file: ImportFile, entry: Entry) -> bool:
    """Return whether other code may import the name through this Python file."""
    item, name = entry.item, file.bound(entry.item)
    if not (entry.statement.is_top and file.exports_everything):
        return False
    is_gateway = file.path.endswith(("__init__.py", "__init__.pyi", "conftest.py"))
    is_offered = bool(item.name and file.locate(item.module)) and not item.typed
    return (
        item.alias == (item.name or item.module)
        or any(use[2] == "import" for use in file.variables.names.get(name, ()))
        or (is_gateway and is_offered and file.facts.public is None)
        or bool(resolver.taken_from(file.path).get(name))
        or name in resolver.looked_up_in(file.path)
    )


def _is_for_effect(
    resolver: ImportResolver, file: ImportFile, entry: Entry, was_unused: bool
) -> bool:
    """Return whether the imported module acts when it is loaded, as by registering its views."""
    item = entry.item
    module, name = resolver.of_item(file, item) if item.name else (file.locate(item.module), "")
    if name or item.typed or not resolver.genome.facts(module):
        package = item.module.partition(".")[0]
        is_library = package not in sys.stdlib_module_names and not file.locate(item.module)
        # A library's submodule that is imported and never named is most often a plug-in.
        is_plugin = is_library and package != item.module and not (item.name or item.alias)
        return not item.typed and bool(
            (is_plugin and was_unused) or _FOR_EFFECT.fullmatch(item.module)
        )
    return acts_when_loaded(resolver, open_imports(resolver.genome, module))
