"""Read a Django app's migrations, without running them, to learn what they leave in place."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.resolve.modules.base import ancestors

_MARKER = "migrations/__init__.py"
_LABEL = re.compile(rb"""^[ \t]+label\s*=\s*["'](\w+)""", re.MULTILINE)
_PARAMETERS = {
    "CreateModel": "name fields options bases",
    "DeleteModel": "name",
    "RenameModel": "old_name new_name",
    "AlterModelOptions": "name options",
    "AlterModelTable": "name table",
    "AlterOrderWithRespectTo": "name order_with_respect_to",
    "AddField": "model_name name field",
    "AlterField": "model_name name field",
    "RemoveField": "model_name name",
    "RenameField": "model_name old_name new_name",
    "AddIndex": "model_name index",
    "RemoveIndex": "model_name name",
    "RenameIndex": "model_name new_name old_name old_fields",
    "AddConstraint": "model_name constraint",
    "AlterConstraint": "model_name name constraint",
    "RemoveConstraint": "model_name name",
    "SeparateDatabaseAndState": "database_operations state_operations",
    "RunSQL": "sql reverse_sql state_operations",
}
"""The parameters of the operations that change the models' state, in order."""
_VARIANT = re.compile("(Concurrently|NotValid)$")


@dataclass
class ModelState:
    """Describes a model as the migrations leave it. Its parts are the expressions written there."""

    name: str
    fields: dict[str, ast.expr] = field(default_factory=dict)
    options: dict[str, ast.expr] = field(default_factory=dict)
    indexes: dict[str, ast.expr] = field(default_factory=dict)
    constraints: dict[str, ast.expr] = field(default_factory=dict)
    bases: list[str] = field(default_factory=list)


@dataclass
class Migration:
    """Holds one migration file's text, and the attributes of its class."""

    data: bytes
    imports: list[ast.Import | ast.ImportFrom]
    attributes: dict[str, ast.expr]

    def pairs(self, attribute: str) -> list[tuple[str, str]]:
        """Return the app and migration that each item of an attribute names."""
        pairs = (items(item) for item in items(self.attributes.get(attribute)))
        return [(text_of(pair[0]), text_of(pair[1])) for pair in pairs if len(pair) == 2]


class App:
    """Represents the folder of a Django app that has migrations."""

    def __init__(self, snapshot: Snapshot, folder: str) -> None:
        self._snapshot = snapshot
        self._needs: dict[str, set[str]] = {}
        self.folder = folder

    @classmethod
    def around(cls, snapshot: Snapshot, path: str) -> "App | None":
        """Return the app that a file is in, unless that app has no migrations."""
        for folder in ancestors(path):
            if folder + _MARKER in snapshot.paths:
                return app if (app := cls(snapshot, folder)).migrations else None
        return None

    @classmethod
    def every(cls, snapshot: Snapshot) -> list["App"]:
        markers = sorted(path for path in snapshot.paths if f"/{path}".endswith(f"/{_MARKER}"))
        return [cls(snapshot, path.removesuffix(_MARKER)) for path in markers]

    @cached_property
    def label(self) -> str:
        configs = (self._snapshot.read(self.folder + name) for name in ("apps.py", "__init__.py"))
        given = next(filter(None, (_LABEL.search(data or b"") for data in configs)), None)
        folder = self.folder.rstrip("/") or self._snapshot.project.root.name
        return decode(given[1]) if given else folder.rpartition("/")[2]

    @cached_property
    def migrations(self) -> dict[str, Migration]:
        """The migrations by name, in the order in which they run. Squashed ones are left out."""
        pattern = re.compile(re.escape(self.folder) + r"migrations/([^_~/][^/]*)\.py")
        paths = filter(None, map(pattern.fullmatch, sorted(self._snapshot.paths)))
        read = {path[1]: _read(path[0], self._snapshot.read(path[0]) or b"") for path in paths}
        found = {name: migration for name, migration in read.items() if migration}
        squashed = {old: name for name in found for _, old in found[name].pairs("replaces")}
        self._needs = {
            name: {
                squashed.get(needed, needed)
                for app, needed in migration.pairs("dependencies")
                if app == self.label
            }
            for name, migration in found.items()
            if name not in squashed
        }
        try:
            order = list(TopologicalSorter(self._needs).static_order())
        except CycleError as error:
            raise BadInput(
                "not_applicable", f"The migrations of {self.label} form a circle. Fix them first."
            ) from error
        return {name: found[name] for name in order if name in found}

    @property
    def leaves(self) -> list[str]:
        """The migrations that no other of this app depends on. There is usually one."""
        names = set(self.migrations)
        return sorted(names.difference(*self._needs.values()))

    @property
    def next_number(self) -> int:
        squashed = (name for each in self.migrations.values() for _, name in each.pairs("replaces"))
        return 1 + max(int(re.sub(r"\D.*", "", n) or 0) for n in (*self.migrations, *squashed))

    @cached_property
    def models(self) -> dict[str, ModelState]:
        """The state of each model, by its name in lower case."""
        models: dict[str, ModelState] = {}
        for migration in self.migrations.values():
            for kind, arguments in _operations(migration.attributes.get("operations")):
                _apply(models, kind, arguments)
        return models


def _read(path: str, data: bytes) -> Migration | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(data)
    except (SyntaxError, ValueError) as error:
        raise BadInput(
            "not_applicable", f"{path} does not parse, so no migration can follow it. Fix it first."
        ) from error
    imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in module.body:
        if isinstance(node, ast.ClassDef) and node.name == "Migration":
            return Migration(data, imports, assigned_in(node))
    return None


def assigned_in(definition: ast.ClassDef) -> dict[str, ast.expr]:
    """Return the value of each name that a class body assigns."""
    values = {}
    for statement in definition.body:
        if isinstance(statement, ast.Assign):
            values[ast.unparse(statement.targets[0])] = statement.value
        elif isinstance(statement, ast.AnnAssign) and statement.value:
            values[ast.unparse(statement.target)] = statement.value
    return values


def _operations(listed: ast.expr | None) -> Iterator[tuple[str, dict[str, ast.expr]]]:
    for call in items(listed):
        kind = _VARIANT.sub("", callee_of(call))
        if isinstance(call, ast.Call) and kind in _PARAMETERS:
            arguments = dict(zip(_PARAMETERS[kind].split(), call.args, strict=False))
            arguments |= keywords_of(call)
            yield kind, arguments
            yield from _operations(arguments.get("state_operations"))


def _apply(models: dict[str, ModelState], kind: str, arguments: dict[str, ast.expr]) -> None:
    """Change the state as one operation does."""
    name, old, new = (text_of(arguments.get(key)) for key in ("name", "old_name", "new_name"))
    key = (text_of(arguments.get("model_name")) or name or old).lower()
    if kind == "CreateModel":
        models[key] = _created(name, arguments)
    if (model := models.get(key)) is None:
        return
    parts = {"Field": model.fields, "Index": model.indexes, "Constraint": model.constraints}
    verb, _, noun = re.sub("(?<=[a-z])(?=[A-Z])", " ", kind, count=1).partition(" ")
    if kind == "DeleteModel":
        del models[key]
    elif kind == "RenameModel":
        model.name, models[new.lower()] = new, models.pop(key)
    elif kind == "AlterModelOptions":
        kept = {option: value for option, value in model.options.items() if option in OWN_OPERATION}
        model.options = kept | _entries(arguments.get("options"))
    elif kind == "AlterModelTable" and "table" in arguments:
        model.options["db_table"] = arguments["table"]
    elif kind == "AlterOrderWithRespectTo":
        model.options |= {key: value for key, value in arguments.items() if key != "name"}
    elif noun in parts and verb == "Remove":
        parts[noun].pop(name, None)
    elif noun in parts and verb == "Rename":
        if "old_fields" in arguments:
            fields = [text_of(item) for item in items(arguments["old_fields"])]
            parts[noun][new] = expression(f"models.Index(fields={fields}, name={new!r})")
        elif old in parts[noun]:
            parts[noun][new] = parts[noun].pop(old)
    elif noun in parts and (value := arguments.get(noun.lower())):
        parts[noun][name or text_of(keywords_of(value).get("name"))] = value


OWN_OPERATION = frozenset(
    {"db_table", "db_table_comment", "db_tablespace", "order_with_respect_to", "unique_together"}
    | {"index_together", "abstract", "proxy", "swappable"}
)
"""The options that `AlterModelOptions` neither sets nor clears."""


def _created(name: str, arguments: dict[str, ast.expr]) -> ModelState:
    pairs = (items(pair) for pair in items(arguments.get("fields")))
    model = ModelState(name, {text_of(pair[0]): pair[1] for pair in pairs if len(pair) == 2})
    model.options = _entries(arguments.get("options"))
    model.bases = [text_of(base).lower() for base in items(arguments.get("bases"))]
    for option, named in (("indexes", model.indexes), ("constraints", model.constraints)):
        for value in items(model.options.pop(option, None)):
            named[text_of(keywords_of(value).get("name"))] = value
    return model


def _entries(node: ast.expr | None) -> dict[str, ast.expr]:
    if not isinstance(node, ast.Dict):
        return {}
    return dict(zip(map(text_of, node.keys), node.values, strict=True))


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def items(node: ast.expr | None) -> list[ast.expr]:
    """Return the items of a list, a tuple, a set or a sum of those."""
    if isinstance(node, ast.BinOp):
        return items(node.left) + items(node.right)
    return list(node.elts) if isinstance(node, ast.List | ast.Tuple | ast.Set) else []


def text_of(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def callee_of(node: ast.AST) -> str:
    """Return the last name of what a call calls, or nothing for another node."""
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def keywords_of(node: ast.expr | None) -> dict[str, ast.expr]:
    keywords = node.keywords if isinstance(node, ast.Call) else ()
    return {keyword.arg: keyword.value for keyword in keywords if keyword.arg}
