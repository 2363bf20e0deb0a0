"""Find what a module does to the rest of the program as it loads, such as registering a class."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.base.source import decode
from empryo.genome.edit.imports.edit import open_imports
from empryo.genome.edit.imports.model import ImportFile
from empryo.genome.edit.imports.python import guards_types
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.extract.facts import CALLABLE_KINDS, Key, Symbol
from empryo.genome.syntax.nodes import BLOCKS, CLASSES, FUNCTIONS, code_in, unwrapped, walk

MAKES_A_VALUE = re.compile(
    r"(^|\.)([A-Z]\w*|compile|get_?[lL]ogger|namedtuple|frozenset|set|dict|list|tuple|object|str"
    r"|int|float|bool|len|range|sorted|field|auto|get|getenv|join|split|format|partial|freeze|for"
    r"|defaultdict|deque|timedelta|property|cast|max|min|encode|lower|upper|strip|keys|values"
    r"|ref|shallowRef|reactive|computed|signal|writable|readable|derived|createContext|memo"
    r"|forwardRef)$"
)
"""The callees that are taken to compute a value, and to do nothing else."""

DJANGO_MODELS = "django.db.models"
"""The registry of Django's models. Django loads each app's `models` module itself."""

_AS_SCRIPT = re.compile(rb"if\s+__name__\s*==|if\s*\(\s*(require\.main\s*==|import\.meta\.main)")
_REGISTERS = re.compile(
    r"register|receiver|listens_for|fixture|task$|hookimpl|subscribe|route$|customElement"
)
_CALLED_VALUE = re.compile(r"[\w$ :]+=\s*([\w$.]+)\(")
_CALL = re.compile(r"(?:return\s+|[\w$. :]+=\s*)?(?:await\s+)?([\w$.]+)\(")
_STORE = rb"(?:\[[^\]\n]*\]\s*=(?!=)|\.(?:append|add|setdefault|update|set|push|insert)\()"
_STORES = re.compile(rb"([\w$]+)" + _STORE)
_KEEPS_SUBCLASS = re.compile(_STORE + rb"|(?i:regist)")
_ACTIONS = ("call", "call_expression", "new_expression", "await_expression")
_ASSIGNMENTS = ("assignment", "augmented_assignment", "assignment_expression")
_COMPOUND = re.compile(r"(if|try|for|for_in|while|with)_statement|\w+_clause|(statement_)?block")
_CHANGES_ITS_ARGUMENT = re.compile(
    r"(?:Object\.(?:assign|freeze|seal|definePropert\w+|setPrototypeOf)|setattr)\(\s*"
)
_ACTS_BY_NAME = re.compile(
    r"(^|\.)_?(connect|init|initiali[sz]e|set_?up|configure|install|start|register|patch|listen"
    r"|load_dotenv|mkdir|makedirs|print|signal|seed|use|enable|add)(_\w+|[A-Z]\w*)?$"
)
"""The functions of libraries that are taken to do something, besides giving a value."""
_MAX_CALL_DEPTH = 3
_ASSET = re.compile(r"\.(s?css|less|svg|png|json)$")


class Registration(NamedTuple):
    """Describes how a definition is handed to a registry as its module loads."""

    by: str
    """The decorator, the call or the base class, as a message names it."""
    home: str
    """The file that holds the registry, or the module if that is outside the project."""

    @property
    def is_fixture(self) -> bool:
        return "fixture" in self.by


def is_script_block(text: bytes | None) -> bool:
    return bool(_AS_SCRIPT.match(text or b""))


def acts_when_loaded(resolver: ImportResolver, file: ImportFile) -> bool:
    """Return whether loading the file changes something that the file itself does not own."""
    for entry in file.entries:
        item = entry.item
        is_bare = not (file.bound(item) or item.name or item.exported)
        if is_bare and not (file.locate(item.module) or _ASSET.search(item.module)):
            return True
    for statement in _run_on_loading(file.syntax.root):
        if _changes_others(file, statement) or _assigns_an_action(resolver, file, statement):
            return True
        for registration in registrations(resolver, file, statement):
            if registration.home not in (file.path, DJANGO_MODELS) and not registration.is_fixture:
                return True
    return False


def _run_on_loading(holder: Node) -> Iterator[Node]:
    """Yield the simple statements and definitions that may run when the file is imported."""
    is_block = holder.type in BLOCKS
    for node in code_in(holder):
        if not _COMPOUND.fullmatch(node.type):
            yield from [node] * (is_block or node.type.endswith("_statement"))
        elif not (guards_types(node) or is_script_block(node.text)):
            yield from _run_on_loading(node)


def _changes_others(file: ImportFile, statement: Node) -> bool:
    """Return whether a statement is a call or an assignment that reaches beyond its file."""
    node = unwrapped(statement)
    if node.type in _ASSIGNMENTS:
        node = node.child_by_field_name("left") or node
        if not node.type.startswith(("attribute", "member_", "subscript")):
            return False
    elif node.type not in _ACTIONS or node.text is None or node.text.startswith(b"require("):
        return False
    text = file.syntax.text(node)
    changes_argument = _CHANGES_ITS_ARGUMENT.match(text)
    head = re.match(r"([\w$]*)(.?)", text[changes_argument.end() if changes_argument else 0 :])
    assert head
    if head[1] in ("module", "exports", "__all__"):
        return False
    owned = [symbol for symbol in file.facts.by_name.get(head[1], ()) if _is_fresh(file, symbol)]
    return head[2] == "(" or not owned


def _assigns_an_action(resolver: ImportResolver, file: ImportFile, statement: Node) -> bool:
    """Return whether a statement keeps the result of a call that acts, as `pool = connect()`."""
    called = _CALLED_VALUE.match(re.sub(r"^export\s+", "", file.syntax.text(statement)[:300]))
    return bool(called and _acts(resolver, file, called[1], _MAX_CALL_DEPTH))


def _acts(resolver: ImportResolver, file: ImportFile, callee: str, depth: int) -> bool:
    """Return whether a call may change more than its result. The project's own code is read."""
    (path, name), members = _meaning(resolver, file, callee)
    genome, qualified = resolver.genome, ".".join([name, *members])
    names = (qualified, f"{qualified}.__init__", f"{qualified}.constructor")
    symbols = [s for each in names for s in genome.named(path, each)] if genome.facts(path) else []
    functions = [symbol for symbol in symbols if symbol.kind in CALLABLE_KINDS]
    if not functions or not depth:
        return bool(_ACTS_BY_NAME.search(callee))
    home = open_imports(genome, path)
    start = functions[0].name_starts[-1]
    function = home.syntax.node_at(start, start + 1).parent
    body = function.child_by_field_name("body") if function else None
    for statement in _run_on_loading(body) if body else ():
        text, at = home.syntax.text(statement), statement.start_byte
        head = re.split(r"[^\w$]", text)[0]
        is_own = head in ("self", "this", "super") or home.variables.is_local(head, at)
        if call := _CALL.match(text):
            is_local = home.variables.is_local(call[1].partition(".")[0], at)
            if not is_local and _acts(resolver, home, call[1], depth - 1):
                return True
        is_call = unwrapped(statement).type in _ACTIONS and "." not in text.partition("(")[0]
        if not (is_own or is_call) and _changes_others(home, statement):
            return True
    return False


def _is_fresh(file: ImportFile, symbol: Symbol) -> bool:
    """Return whether a definition is an object of the file's own, and not one that it fetched."""
    called = _CALLED_VALUE.match(decode(file.source.data[symbol.name_starts[0] : symbol.end][:300]))
    return not called or bool(MAKES_A_VALUE.search(called[1]))


def registrations(
    resolver: ImportResolver, file: ImportFile, statement: Node
) -> Iterator[Registration]:
    """Yield the ways in which a definition is registered, such as `@app.route`."""
    inner = statement.child_by_field_name("declaration") or statement
    decorators = {
        node for node in (*statement.children, *inner.children) if node.type == "decorator"
    }
    for decorator in sorted(map(file.syntax.text, decorators)):
        if named := re.match(r"@\s*([\w$.]+)", decorator):
            key, members = _meaning(resolver, file, named[1])
            if _REGISTERS.search(named[1]) or _stores(resolver, key, members):
                yield Registration(f"@{named[1]}", key[0])
    declared = re.sub(r"^export\s+", "", file.syntax.text(statement)[:300])
    called = _CALLED_VALUE.match(declared)
    if called and _REGISTERS.search(called[1].rpartition(".")[2]):
        yield Registration(called[1], _meaning(resolver, file, called[1])[0][0])
    for node in walk(statement, stop=FUNCTIONS | CLASSES):
        if node.type == "class_definition" and node.child_by_field_name("superclasses"):
            yield from _by_bases(resolver, file, node)
            name = file.syntax.text(node.child_by_field_name("name") or node)
            if resolver.evaluator.classes.derives(file.path, name, f"{DJANGO_MODELS}.Model"):
                yield Registration("Django", DJANGO_MODELS)


def _meaning(resolver: ImportResolver, file: ImportFile, dotted: str) -> tuple[Key, list[str]]:
    """Return the definition at which a dotted name starts, and the members that follow it."""
    head, *members = dotted.split(".")
    path, name = resolver.of_name(file, head)
    while members and not name:
        path, name = resolver.of_export(path, members.pop(0))
    return (path, name), members


def _stores(resolver: ImportResolver, key: Key, members: list[str]) -> bool:
    """Return whether a decorator of the project keeps what it decorates."""
    facts = resolver.genome.facts(key[0])
    if not (facts and key[1] in facts.by_name):
        return False
    symbol = facts.by_name[key[1]][0]
    if members and symbol.kind != "class":
        return True
    method = facts.by_name.get(".".join([key[1], *members]), [symbol])[0]
    body = resolver.genome.snapshot.source(key[0]).data[method.start : method.end]
    # What a wrapper stores is stored when the function is called, as a cache's results are.
    body = re.split(rb"@(?:functools\.)?wraps\(", body)[0] + b"".join(body.splitlines()[-4:])
    shared = {*facts.names, *facts.member_names.get(key[1], ())}
    return any(decode(stored) in shared for stored in _STORES.findall(body))


def _by_bases(resolver: ImportResolver, file: ImportFile, node: Node) -> Iterator[Registration]:
    """Yield the bases and metaclasses of a Python class that keep a list of their subclasses."""
    genome, classes = resolver.genome, resolver.evaluator.classes
    header = file.syntax.text(node.child_by_field_name("superclasses") or node)
    written = (_meaning(resolver, file, dotted)[0] for dotted in re.findall(r"[\w.]+", header))
    known = (key for key in written if genome.facts(key[0]))
    for _, path, name in {value for key in known for value in classes.lineage(*key) if value[1]}:
        data = genome.snapshot.source(path).data
        for base in genome.named(path, name)[:1]:
            hooks = [f"{name}.__init_subclass__"]
            if metaclass := re.search(r"metaclass\s*=\s*(\w+)", genome.signature(base)):
                hooks += [f"{metaclass[1]}.__new__", f"{metaclass[1]}.__init__"]
            if re.search(r"\((type|(abc\.)?ABCMeta)\)", genome.signature(base)):
                hooks += [f"{name}.__new__", f"{name}.__init__"]
            bodies = (data[s.start : s.end] for hook in hooks for s in genome.named(path, hook))
            is_table = re.search(r"DeclarativeBase|SQLModel", genome.signature(base))
            if is_table or any(map(_KEEPS_SUBCLASS.search, bodies)) or _is_listed(resolver, base):
                yield Registration(f"its base {base.name}", path)


def _is_listed(resolver: ImportResolver, base: Symbol) -> bool:
    """Return whether some code asks a class for its `__subclasses__`."""
    genome = resolver.genome
    if b"cls.__subclasses__" in genome.snapshot.source(base.path).data[base.start : base.end]:
        return True
    return any(
        genome.snapshot.source(path).data.startswith(b".__subclasses__", site[1])
        for path, site in genome.sites(base.path, base.qualified)
        if site[3] == "value"
    )
