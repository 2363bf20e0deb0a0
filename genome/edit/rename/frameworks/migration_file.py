"""Write a new Django migration, laid out as `makemigrations` and a formatter would leave it."""

import ast
import json
import re
from collections.abc import Iterator, Sequence

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.rename.frameworks.migration_history import App, expression
from empryo.genome.edit.transaction import Transaction

_INDENT = "    "
_WIDTH = 79
_BUILT_IN = frozenset({"set", "frozenset", "dict", "list", "tuple", "float", "range"})
_RENAMER = "rename_permissions"
_RENAMER_CODE = f"""

def {_RENAMER}(label, old, new):
    def run(apps, schema_editor):
        manager = apps.get_model("auth", "Permission").objects
        rows = manager.using(schema_editor.connection.alias)
        rows = rows.filter(content_type__app_label=label)
        for action in ("add", "change", "delete", "view"):
            named = rows.filter(codename=f"{{action}}_{{old}}")
            named.update(codename=f"{{action}}_{{new}}")

    return run"""


def operation(kind: str, **arguments: str | ast.expr) -> ast.expr:
    """Return the call of one of Django's migration operations."""
    keywords = [
        ast.keyword(name, ast.Constant(value) if isinstance(value, str) else value)
        for name, value in arguments.items()
    ]
    return ast.Call(expression(f"migrations.{kind}"), [], keywords)


def permissions_renamed(app: App, old: str, new: str) -> ast.expr:
    """Return an operation that renames a model's permissions, so that their holders keep them."""
    steps = (f"{_RENAMER}({app.label!r}, {a!r}, {b!r})" for a, b in ((old, new), (new, old)))
    return expression(f"migrations.RunPython({', '.join(steps)})")


def add_migration(
    transaction: Transaction,
    app: App,
    title: str,
    operations: Sequence[ast.expr],
    models: Sequence[str],
) -> None:
    """Create the app's next migration. It runs after every other that knows one of `models`."""
    needed = [(app.label, leaf) for leaf in app.leaves]
    for other in App.every(transaction.snapshot):
        if other.folder != app.folder and _knows(other, app.label, models):
            needed += [(other.label, leaf) for leaf in other.leaves]
    has_renamer = any(f"{_RENAMER}(" in ast.unparse(each) for each in operations)
    needed += [("auth", "0008_alter_user_username_max_length")] * has_renamer
    dependencies = [expression(repr(pair)) for pair in sorted(needed)]
    lines = [*_imports(app, operations), *[_RENAMER_CODE] * has_renamer]
    lines += ["", "", "class Migration(migrations.Migration):"]
    for name, values in (("dependencies", dependencies), ("operations", operations)):
        body = (line for value in values for line in _lines("", value, ",", 2))
        lines += [f"{_INDENT}{name} = [", *body, f"{_INDENT}]", ""]
    data, latest = encode("\n".join(lines)), app.migrations[app.leaves[-1]].data
    if latest.count(b"'") > latest.count(b'"') and not re.search(rb"['\\]", data):
        data = data.replace(b'"', b"'")
    name = f"{app.next_number:04}_{title.lower()}"
    transaction.create(f"{app.folder}migrations/{name}.py", data)
    # django-linear-migrations keeps the name of the last migration in this file.
    if (record := f"{app.folder}migrations/max_migration.txt") in transaction.snapshot.paths:
        transaction.put(record, encode(f"{name}\n"))
    note = f"Added the migration {app.label}.{name}. Run `manage.py migrate`."
    transaction.record(ChangeSet(notes=(note,)))


def _knows(app: App, label: str, models: Sequence[str]) -> bool:
    """Return whether an app's migrations name one of another app's models."""
    pattern = rf"""["']{label}(\.|["'],\s*["'])({"|".join(models)})["']"""
    named = re.compile(encode(pattern), re.IGNORECASE)
    return any(named.search(migration.data) for migration in app.migrations.values())


def _imports(app: App, operations: Sequence[ast.expr]) -> Iterator[str]:
    """Yield the imports that the operations need, taken from the migrations that they quote."""
    nodes = [node for each in operations for node in ast.walk(each)]
    names = {node.id for node in nodes if isinstance(node, ast.Name)} - _BUILT_IN - {_RENAMER}
    dotted = {ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute | ast.Name)}
    own = sorted(names & {"migrations", "models"})
    lines, missing = {f"from django.db import {', '.join(own)}"}, names - set(own)
    for statement in (node for each in app.migrations.values() for node in each.imports):
        for alias in statement.names:
            if (bound := alias.asname or alias.name) in dotted and bound not in own:
                source = getattr(statement, "module", None)
                lines.add(f"from {source} " * bool(source) + f"import {ast.unparse(alias)}")
                missing.discard(bound.partition(".")[0])
    if missing:
        raise BadInput(
            "not_applicable",
            f"The new migration of {app.label} would need {min(missing)}, which an earlier one "
            "defines for itself. Rename with replace_text, and run makemigrations.",
        )
    yield from sorted(lines, key=lambda line: (line.startswith("from "), line))


def _lines(before: str, node: ast.expr, after: str, depth: int) -> Iterator[str]:
    """Yield an expression's lines: one if it is short, and otherwise one for each of its items."""
    margin, line = _INDENT * depth, before + _flat(node) + after
    opening, parts, closing = _parts(node)
    if not parts or (len(margin + line) <= _WIDTH and not opening.startswith("migrations.")):
        yield margin + line
        return
    yield margin + before + opening
    for label, part in parts:
        yield from _lines(label, part, ",", depth + 1)
    yield margin + closing + after


def _flat(node: ast.expr) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return json.dumps(node.value, ensure_ascii=False)
    opening, parts, closing = _parts(node)
    comma = "," * (isinstance(node, ast.Tuple) and len(parts) == 1)
    return opening + ", ".join(label + _flat(part) for label, part in parts) + comma + closing


def _parts(node: ast.expr) -> tuple[str, list[tuple[str, ast.expr]], str]:
    """Return an expression's opening, its items with their labels, and its closing."""
    if isinstance(node, ast.Call):
        keywords = [(f"{word.arg}=" if word.arg else "**", word.value) for word in node.keywords]
        return f"{ast.unparse(node.func)}(", [("", item) for item in node.args] + keywords, ")"
    if isinstance(node, ast.Dict):
        labels = (f"{_flat(key)}: " if key else "**" for key in node.keys)
        return "{", list(zip(labels, node.values, strict=True)), "}"
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        brackets = {ast.List: "[]", ast.Tuple: "()", ast.Set: "{}"}[type(node)]
        return brackets[0], [("", item) for item in node.elts], brackets[1]
    return ast.unparse(node), [], ""
