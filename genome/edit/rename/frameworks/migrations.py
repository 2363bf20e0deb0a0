"""Work out the migration that a renamed Django field or model needs.

`RenameField` and `RenameModel` keep the data, but leave indexes, constraints and options naming
what is gone. Those are written again from the earlier migrations, with the new name.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from hashlib import md5

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode, encode
from empryo.genome.edit.rename.frameworks.migration_file import (
    add_migration,
    operation,
    permissions_renamed,
)
from empryo.genome.edit.rename.frameworks.migration_history import (
    OWN_OPERATION,
    App,
    ModelState,
    callee_of,
    expression,
    items,
    keywords_of,
    text_of,
)
from empryo.genome.edit.rename.frameworks.renaming import Renaming
from empryo.genome.resolve.values import Value

_NOT_LOOKUPS = frozenset(
    {"name", "to", "through", "verbose_name", "help_text", "default", "choices", "related_name"}
    | {"db_column", "violation_error_message", "violation_error_code", "upload_to", "opclasses"}
)


def migrate_field(renaming: Renaming, rows: list[Value]) -> None:
    """Add a migration to each app in which a table has the field, or an option names it."""
    old, new = renaming.old, renaming.new
    lookups = _renamed_lookups(renaming)
    _require_no_early_query(renaming, rows)
    for app, states in _by_app(renaming, {*rows, *lookups}).items():
        first: list[ast.expr] = []
        renames: list[ast.expr] = []
        last: list[ast.expr] = []
        for row, state in states.items():
            if row in rows and old in state.fields:
                model = state.name.lower()
                renames.append(
                    operation("RenameField", model_name=model, old_name=old, new_name=new)
                )
            for before, after in _restated(renaming, app, row, state, lookups.get(row, {})):
                first += [before] if before else []
                last.append(after)
        if renames or last:
            names = [state.name for state in states.values()]
            title = f"rename_{old}_{names[0]}_{new}" if renames else f"alter_{names[0]}_options"
            add_migration(renaming.transaction, app, title, [*first, *renames, *last], names)


def migrate_model(renaming: Renaming, row: Value) -> None:
    """Add a migration that renames the model, with the indexes and constraints named after it."""
    old, new = renaming.old, renaming.new
    lookups = _renamed_lookups(renaming)
    for app, states in _by_app(renaming, {row, *lookups}).items():
        operations = []
        if state := states.get(row):
            _require_renamable(renaming, row)
            _require_no_early_query(renaming, [row])
            operations.append(operation("RenameModel", old_name=old, new_name=new))
            operations += _named_after_model(renaming, app, row, state)
            if old.lower() != new.lower() and _has_permissions(renaming):
                operations.append(permissions_renamed(app, old.lower(), new.lower()))
            state.name = new
        for each, state in states.items():
            for pair in _restated(renaming, app, each, state, lookups.get(each, {})):
                operations += filter(None, pair)
        if operations:
            add_migration(renaming.transaction, app, f"rename_{old}_{new}", operations, [old])


def _has_permissions(renaming: Renaming) -> bool:
    settings = renaming.models.memo.declared("setting:INSTALLED_APPS")
    sources = (renaming.genome.snapshot.source(path).data for path, _ in settings)
    return any(re.search(rb"""(?m)^[^#]*["']django\.contrib\.auth["']""", each) for each in sources)


def _require_no_early_query(renaming: Renaming, rows: list[Value]) -> None:
    """Refuse if a migration queries the model itself, and would do so before its table follows."""
    genome = renaming.genome
    for row in rows:
        for path, (_, end, line, kind, _, _) in genome.sites(*row[1:]):
            is_migration = "/migrations/" in f"/{path}" and path.endswith(".py")
            data = genome.snapshot.read_if_small(path) if is_migration else b""
            if is_migration and (kind == "call" or data.startswith(b".objects", end)):
                raise BadInput(
                    "not_applicable",
                    f"{path}:{line} uses today's {row[2]} on an earlier database, which does not "
                    f"have {renaming.new}. Have it take the model from apps.get_model first.",
                )


def _require_renamable(renaming: Renaming, row: Value) -> None:
    """Refuse the models that `RenameModel` cannot carry over."""
    apps, ending = App.every(renaming.genome.snapshot), f".{renaming.old.lower()}"
    bases = (base for app in apps for state in app.models.values() for base in state.bases)
    if row in renaming.models.user():
        why = "is the user model, which earlier migrations find through the settings"
    elif any(base.endswith(ending) for base in bases):
        why = "is a base of another model in the earlier migrations"
    else:
        return
    raise BadInput(
        "not_applicable",
        f"{renaming.old} {why}, so Django cannot rename it. Use replace_text, and write the "
        "migration yourself.",
    )


def _by_app(renaming: Renaming, rows: set[Value]) -> dict[App, dict[Value, ModelState]]:
    """Return the state of each model that has been migrated, by its app."""
    apps: dict[str, App] = {}
    found: dict[App, dict[Value, ModelState]] = {}
    for row in sorted(rows):
        if app := App.around(renaming.transaction.snapshot, row[1]):
            app = apps.setdefault(app.folder, app)
            if state := app.models.get(row[2].lower()):
                found.setdefault(app, {})[row] = state
    return found


def _renamed_lookups(renaming: Renaming) -> dict[Value, dict[str, str]]:
    """Return the old and new spelling of each changed lookup in a model's options or fields."""
    genome, lookups = renaming.genome, dict[Value, dict[str, str]]()
    is_model, read = renaming.symbol.kind == "class", genome.snapshot.read_if_small
    old, new = (name.lower() if is_model else name for name in (renaming.old, renaming.new))
    for each in renaming.definitions:
        for path, (start, end, _, kind, owner, _) in genome.sites(*each[:2]):
            row, data = ("instance", path, owner.partition(".")[0]), read(path)
            is_lookup = kind == "string" and data[start:end] == encode(old)
            is_declared = any(symbol.kind == "field" for symbol in genome.named(path, owner))
            if is_lookup and is_declared and renaming.models.is_model(row):
                before = decode(re.split(rb"\W", data[max(start - 200, 0) : start])[-1])
                after = decode(re.split(rb"\W", data[end : end + 200])[0])
                for model in renaming.family(row[1:]):
                    lookups.setdefault(model, {})[before + old + after] = before + new + after
    return lookups


def _restated(
    renaming: Renaming, app: App, row: Value, state: ModelState, lookups: Mapping[str, str]
) -> Iterator[tuple[ast.expr | None, ast.expr]]:
    """Yield an operation for before the rename and one for after, for each part that names it."""
    model = state.name.lower()
    for noun, parts in (("Index", state.indexes), ("Constraint", state.constraints)):
        for name, part in parts.items():
            if respelled := _respelled(part, lookups):
                if noun == "Index" and name == _index_name(app, state, part, {}):
                    renamed = _index_name(app, state, respelled, {renaming.new: renaming.old})
                    respelled = _with_name(respelled, renamed)
                _sort_conditions(renaming, row, respelled)
                yield (
                    operation(f"Remove{noun}", model_name=model, name=name),
                    operation(f"Add{noun}", model_name=model, **{noun.lower(): respelled}),
                )
    for name, field in state.fields.items():
        if respelled := _respelled(field, lookups, is_field=True):
            if callee_of(field) == "GeneratedField":
                raise _cannot_follow(renaming, f"the generated field {state.name}.{name}")
            current = lookups.get(name, name)
            yield None, operation("AlterField", model_name=model, name=current, field=respelled)
    if text_of(state.options.get("order_with_respect_to")) in lookups:
        raise _cannot_follow(renaming, f"the order_with_respect_to of {state.name}")
    options = {key: value for key, value in state.options.items() if key not in OWN_OPERATION}
    sorting = [key for key in options if key in ("ordering", "get_latest_by")]
    if changed := {key: new for key in sorting if (new := _respelled(options[key], lookups))}:
        options |= changed
        listed = ast.Dict([ast.Constant(key) for key in options], list(options.values()))
        yield None, operation("AlterModelOptions", name=model, options=listed)


def _cannot_follow(renaming: Renaming, what: str) -> BadInput:
    return BadInput(
        "not_applicable",
        f"Django cannot migrate {what} to another name for {renaming.old}. Use replace_text, and "
        "write the migration yourself.",
    )


def _respelled(
    node: ast.expr, lookups: Mapping[str, str], *, is_field: bool = False
) -> ast.expr | None:
    """Return a copy of an expression with the new lookups, or `None` if it has none of them."""
    copy = deepcopy(node)
    # A field's positional arguments are labels and models.
    pending: list[ast.AST] = [*copy.keywords] if is_field and isinstance(copy, ast.Call) else [copy]
    for part in pending:
        if isinstance(part, ast.Constant) and isinstance(part.value, str):
            name = part.value.removeprefix("-")
            part.value = part.value.removesuffix(name) + lookups.get(name, name)
        elif isinstance(part, ast.Dict):
            pending += filter(None, part.keys)
        elif isinstance(part, ast.keyword):
            pending += [part.value] if part.arg not in _NOT_LOOKUPS else []
        elif isinstance(part, ast.Call) and callee_of(part) == "Q":
            for keyword in part.keywords:
                keyword.arg = lookups.get(keyword.arg or "", keyword.arg)
            pairs = list(filter(None, map(items, part.args)))
            values = [*part.args, *keywords_of(part).values(), *(pair[-1] for pair in pairs)]
            pending += [pair[0] for pair in pairs]
            pending += [value for value in values if isinstance(value, ast.Call | ast.BinOp)]
        elif callee_of(part) != "Value":
            pending += ast.iter_child_nodes(part)
    return copy if ast.dump(copy) != ast.dump(node) else None


def _sort_conditions(renaming: Renaming, row: Value, part: ast.expr) -> None:
    """Restore the order of what the model writes as `Q(a=1, b=2)`, since `Q` sorts its keywords."""

    def key(condition: ast.expr) -> str:
        return text_of(next(iter(items(condition)), None))

    code = decode(b"".join(map(renaming.code_of, renaming.declarations(row[1:], "Meta"))))
    code = re.sub(rf"(?<![^\W_]){renaming.old}(?![^\W_])", renaming.new, code)
    written = re.findall(r"Q\(((?:[^()]|\([^()]*\))*)\)", code)
    calls = [n for n in ast.walk(part) if isinstance(n, ast.Call) and callee_of(n) == "Q"]
    for keywords in (sorted(re.findall(r"(\w+)\s*=", arguments)) for arguments in written):
        for call in calls:
            for run in (slice(at, at + len(keywords)) for at in range(len(call.args))):
                if sorted(map(key, call.args[run])) == keywords:
                    call.args[run] = sorted(call.args[run], key=key)


def _named_after_model(
    renaming: Renaming, app: App, row: Value, state: ModelState
) -> Iterator[ast.expr]:
    """Yield the operations for indexes and constraints whose names hold that of the model."""
    old, new = renaming.old.lower(), renaming.new.lower()
    renamed = ModelState(renaming.new, state.fields, state.options)
    code = decode(b"".join(map(renaming.code_of, renaming.declarations(row[1:], "Meta"))))
    code = code.replace("%(app_label)s", app.label)
    given = re.findall(r"""\bname\s*=\s*["']([^"']*%\(class\)s[^"']*)""", code)
    names = {name.replace("%(class)s", old): name.replace("%(class)s", new) for name in given}
    for name, index in state.indexes.items():
        is_derived = name == _index_name(app, state, index, {})
        wanted = _index_name(app, renamed, index, {}) if is_derived else names.get(name, name)
        if wanted != name:
            yield operation("RenameIndex", model_name=new, new_name=wanted, old_name=name)
    for name in filter(names.get, state.constraints):
        constraint = _with_name(deepcopy(state.constraints[name]), names[name])
        yield operation("RemoveConstraint", model_name=new, name=name)
        yield operation("AddConstraint", model_name=new, constraint=constraint)


def _with_name(part: ast.expr, name: str) -> ast.expr:
    for keyword in part.keywords if isinstance(part, ast.Call) else ():
        keyword.value = expression(repr(name)) if keyword.arg == "name" else keyword.value
    return part


def _index_name(app: App, state: ModelState, index: ast.expr, earlier: Mapping[str, str]) -> str:
    """Return the name that Django gives to an index without one. `earlier` maps renamed fields."""
    table = text_of(state.options.get("db_table")) or f"{app.label}_{state.name.lower()}"
    columns = []
    for listed in map(text_of, items(keywords_of(index).get("fields"))):
        name = listed.removeprefix("-")
        field = state.fields.get(earlier.get(name, name))
        is_key = field and re.search("ForeignKey|OneToOne", callee_of(field))
        column = text_of(keywords_of(field).get("db_column")) or name + "_id" * bool(is_key)
        columns.append(listed.removesuffix(name) + column)
    kind = callee_of(index).removesuffix("Index").lower() or "idx"
    digest = md5(encode("".join((table, *columns, kind))), usedforsecurity=False).hexdigest()
    name = f"{table[:11]}_{''.join(columns[:1]).removeprefix('-')[:7]}_{digest[:6]}_{kind}"
    return re.sub(r"^[_\d]", "D", name)
