"""Follow the rename of a Django field, model or setting beyond the places that spell it."""

import re
from collections.abc import Iterator

from empryo.genome.base.source import decode, encode
from empryo.genome.edit.rename.frameworks.keys import ask_about_data, ask_about_keys
from empryo.genome.edit.rename.frameworks.migration_history import App
from empryo.genome.edit.rename.frameworks.migrations import migrate_field, migrate_model
from empryo.genome.edit.rename.frameworks.renaming import Renaming, quoted
from empryo.genome.extract.facts import Symbol
from empryo.genome.extract.rules.sets.templates import VIEW_SUFFIXES
from empryo.genome.resolve.frameworks.django_models import FORMS, SERIALIZERS
from empryo.genome.resolve.values import NAMED, Value

_EDITING = r"django\..*(Create|Update)View|django_filters\..*"
_SERIALISING = f"{FORMS}|{SERIALIZERS}|{_EDITING}"
_WORD_BREAK = re.compile("(?<=[a-z])(?=[A-Z])")
_REGISTERS = r"router\.register\("
_FIXTURES = r"\.(jsonl?|ya?ml|xml)$"
_TEMPLATES = r"\.(html?|txt|jinja2?|j2)$"
_BY_COMPUTED_NAME = (
    r"(create|filter|exclude|get|update|Q|{})\w*\([^()]*\*\*|\.values\(|model_to_dict|changed_data"
    r"|(order_by|get_field|F|values_list)\(\*?[a-z]|update_fields=[a-z]|__dict__|admin:|/admin/"
    r"|ModelAdmin|order_field|in update_fields|get_ordering"
)
"""What a file has if a string in it can reach a field of the model whose name is filled in."""
_VIEW_KINDS = ("ListView", "DetailView", "(Create|Update)View", "DeleteView")
"""The generic views, in the order of `VIEW_SUFFIXES`."""


def follow_django(renaming: Renaming) -> None:
    models, symbol = renaming.models, renaming.symbol
    if symbol.kind == "class":
        if models.is_model(row := ("instance", *symbol[:2])):
            _follow_model(renaming, row)
    elif models.memo.declared(f"setting:{symbol.qualified}"):
        _confirm_setting(renaming)
    else:
        _follow_attribute(renaming)


def _confirm_setting(renaming: Renaming) -> None:
    sites = (site for each in renaming.definitions for _, site in renaming.genome.sites(*each[:2]))
    paths = {path for path, _ in renaming.models.memo.declared("django")}
    is_setting = any(each.path in paths for each in renaming.definitions)
    if is_setting and all(site[3] == "override" for site in sites):
        reason = f"The project never reads the setting {renaming.old}, so a library may."
        renaming.confirm(renaming.symbol, reason)


def _follow_attribute(renaming: Renaming) -> None:
    """Migrate a model's field, and ask about the keys of one that is sent or serialised."""
    models, old = renaming.models, renaming.old
    rows, serialisers = [], set()
    for each in (each for each in renaming.definitions if each.parent):
        owner = ("instance", each.path, each.parent)
        is_input = models.is_declared_input(("symbol", *each[:2]))
        if models.is_model(owner) and models.field(owner, old):
            rows += renaming.family(owner[1:])
        elif is_input and models.derives(owner, _SERIALISING):
            serialisers.add(each.parent)
        if models.is_model(owner):
            serialisers.update(_serialisers(renaming, each, is_field=owner in rows))
    reason = f"This may name {renaming.symbol.qualified} as a key."
    namesakes = renaming.namesakes() if rows or serialisers else []
    apart = [each for each in namesakes if models.is_model(("instance", each.path, each.parent))]
    if serialisers:
        renaming.note(
            f"{renaming.symbol.qualified} is serialised by {', '.join(sorted(serialisers))}: the "
            f"key {old} becomes {renaming.new} in their forms and data."
        )
        ask_about_keys(renaming, reason, apart=apart, lookups=bool(rows))
        inputs = rf"""(?:\bname=["']|\bid_|[?&](?=\w+=))(?P<name>{old})\b"""
        for source, match in renaming.search(_TEMPLATES, inputs):
            renaming.offer(source, match.span("name"), renaming.new, reason)
        ask_about_data(renaming, reason)
    if rows:
        files = _BY_COMPUTED_NAME.format("|".join(row[2] for row in rows))
        ask_about_keys(renaming, reason, apart=apart, files=files, lookups=True)
        _ask_about_fixtures(renaming, rows)
        _ask_about_sql(renaming, rf"{old}(?=(_id)?\b)", renaming.new, rows)
        migrate_field(renaming, rows)
    if rows or serialisers:
        _ask_about_labels(renaming, old.replace("_", " "), renaming.new.replace("_", " "))


def _serialisers(renaming: Renaming, attribute: Symbol, *, is_field: bool) -> Iterator[str]:
    """Yield the forms, serializers and views that take or give a model's attribute by its name."""
    genome, models = renaming.genome, renaming.models
    listing = {(path, site[4]) for path, site in genome.sites(*attribute[:2])}
    for row in renaming.family((attribute.path, attribute.parent)):
        for path, site in genome.sites(*row[1:]):
            options, _, option = site[4].rpartition(".")
            owner = ("instance", path, options.removesuffix(".Meta"))
            if option == "model" and models.derives(owner, _SERIALISING):
                lists = genome.named(path, f"{options}.fields")
                has_all = all(b"__all__" in renaming.code_of(each) for each in lists)
                if (is_field and has_all) or (path, f"{options}.fields") in listing:
                    yield owner[2]


def _ask_about_fixtures(renaming: Renaming, rows: list[Value]) -> None:
    """Ask about the field's key in the records that a fixture has for these models."""
    names = {row[2].lower() for row in rows}
    model = r"""\bmodel"?\s*[:=]\s*["']?\w+\.(?P<model>\w+)"""
    key = rf"""(?:^\s+|"|name=")(?P<name>{renaming.old})(?:"?\s*:|" )"""
    current = ("", "")
    for source, match in renaming.search(_FIXTURES, f"(?m){model}|{key}"):
        if match["model"]:
            current = (source.path, decode(match["model"]).lower())
        elif current[0] == source.path and current[1] in names:
            reason = f"This fixture may set {renaming.symbol.qualified}."
            renaming.offer(source, match.span("name"), renaming.new, reason)


def _ask_about_sql(renaming: Renaming, word: str, new: str, rows: list[Value]) -> None:
    """Ask about a column or a table in the SQL of each file that names one of the tables."""
    tables = "|".join(row[2].lower() for row in rows)
    statement = rf"(?is)\b(select\b[^;]{{1,400}}?\bfrom|update|into|join)\s+\W?\w+_({tables})\b"
    paths = {source.path for source, _ in renaming.search(r"\.(py|sql)$", statement)}
    for path in sorted(paths):
        for source, match in renaming.search(f"^{re.escape(path)}$", rf"(?<![^\W_]){word}"):
            line = source.line(source.line_of(match.start()))
            if path.endswith(".sql") or re.search(rb"""["']|^\s*[A-Z]{2}""", line):
                renaming.offer(source, match.span(), new, "This SQL may use the old name.")


def _ask_about_labels(renaming: Renaming, old: str, new: str) -> None:
    """Ask about a test's string that is the label which Django derives from the name."""
    given = re.compile(encode(rf"""["']{old}["']"""), re.IGNORECASE)
    if any(given.search(renaming.code_of(e)) for e in renaming.definitions if e.kind == "field"):
        return
    reason = f"This may be the label of {renaming.symbol.qualified}, which follows its name."
    for source, match in renaming.search(
        r"test.*\.py$", rf"""assert.*[^[]["']((?i:{old})):?["']"""
    ):
        if re.search(rb"verbose_name|\.label\b", source.data):
            text = new.capitalize() if match[1][:1].isupper() else new
            renaming.offer(source, match.span(1), text, reason)


def _follow_model(renaming: Renaming, row: Value) -> None:
    """Rename what Django names after a model, and keep what a generic view derives from it."""
    genome, old, new = renaming.genome, renaming.old.lower(), renaming.new.lower()
    if old != new:
        for path, (start, end, *_) in genome.sites(*row[1:]):
            if decode(genome.snapshot.read_if_small(path)[start:end]) == old:
                renaming.edit(path, start, end, new)
        _ask_about_accessors(renaming, row)
        _keep_view_names(renaming, row)
        _follow_derived_names(renaming)
        _ask_about_routes(renaming, row)
        _ask_about_sql(renaming, rf"(?<=_){old}\b", new, [row])
        names = (_WORD_BREAK.sub(" ", name).lower() for name in (renaming.old, renaming.new))
        _ask_about_labels(renaming, *names)
    migrate_model(renaming, row)


def _follow_derived_names(renaming: Renaming) -> None:
    """Rename a model's permissions and admin pages, and ask about its name as a content type."""
    app = App.around(renaming.genome.snapshot, renaming.symbol.path)
    label = re.escape(app.label) if app else r"\w+"
    action = "(?:add|change|delete|view)_"
    sure = rf"""{label}\.{action}|admin:{label}_|/admin/{label}/|\bcodename=["']{action}"""
    sure += rf"|\bmodel\W{{1,4}}{label}\."
    derived = (
        rf"(?:(?P<sure>{sure})|\b{action}|\bmodel\W{{1,4}})"
        rf"(?P<name>{renaming.old.lower()})(?=\b|_(?:add|change|changelist|delete|history)\b)"
    )
    reason = f"Django may derive this name from {renaming.old}."
    for source, match in renaming.search(rf"\.py$|{_TEMPLATES}|{_FIXTURES}", derived):
        before = source.data[source.line_start(match.start()) : match.start("name")]
        if source.path.endswith(".py") and not re.search(rb"""["'][\w.:/]*$""", before):
            continue
        if match["sure"]:
            renaming.edit(source.path, *match.span("name"), renaming.new.lower())
        else:
            renaming.offer(source, match.span("name"), renaming.new.lower(), reason)


def _ask_about_routes(renaming: Renaming, row: Value) -> None:
    """Ask about `goat-list`, the name that a REST framework router derives from a model."""
    old = renaming.old.lower()
    sites = renaming.genome.sites(*row[1:])
    if not any(site[4].endswith(".queryset") for _, site in sites):
        return
    routers = {source.path: source.data for source, _ in renaming.search(r"\.py$", _REGISTERS)}
    given = re.compile(encode(rf"""{_REGISTERS}[^,]*,[^,()]*,\s*(basename=)?["']{old}["']"""))
    for data in (data for data in routers.values() if not given.search(data)):
        own = re.search(rb"""app_name\s*=\s*["'](\w+)""", data)
        namespace = f"{decode(own[1])}:" if own else r"(?:\w+:)*"
        named = rf"""(?<!\bname=)["']{namespace}({old})-[\w-]+["']"""
        for source, match in renaming.search(rf"\.py$|{_TEMPLATES}", named):
            reason = f"A router may derive this route's name from {renaming.old}."
            renaming.offer(source, match.span(1), renaming.new.lower(), reason)


def _ask_about_accessors(renaming: Renaming, row: Value) -> None:
    """Ask about `x.profile` on an unknown `x`, where a one-to-one field gives that accessor."""
    genome, models, old = renaming.genome, renaming.models, renaming.old.lower()
    if row not in models.reverse(None, old, in_query=False):
        return
    for path in genome.linked_files:
        facts = genome.linked_facts(path)
        for term, uses in facts.uses()[0].items() if facts and "/migrations/" not in path else ():
            if term[0] == "member" and term[2] == old:
                owners, values = models.held(path, term[1]), models.evaluator.evaluate(path, term)
                is_known = any(v[0] in (*NAMED, "implied", "module") for v in (*values, *owners))
                for start, end, _ in () if is_known else uses:
                    reason = f"This may be the accessor that is named after {renaming.old}."
                    source = genome.snapshot.source(path)
                    renaming.offer(source, (start, end), renaming.new.lower(), reason)


def _keep_view_names(renaming: Renaming, row: Value) -> None:
    """Spell out the template and variable names that views have derived from a model."""
    genome, models, old = renaming.genome, renaming.models, renaming.old.lower()
    paths = {path for path, _ in genome.sites(*row[1:])}
    for view in (symbol for path in sorted(paths) for symbol in genome.symbols(path)):
        value = ("instance", *view[:2])
        if view.kind != "class" or not models.derives(value, r"django\.views\..*"):
            continue
        kinds = zip(_VIEW_KINDS, VIEW_SUFFIXES, strict=True)
        suffix = next((end for kind, end in kinds if models.derives(value, f".*{kind}")), "")
        options = (genome.named(view.path, f"{view.qualified}.{n}") for n in ("model", "queryset"))
        option = next((each[0] for each in options if each), None)
        if not (suffix and option and row in models.served(value)):
            continue
        templates = (p for p in genome.snapshot.paths if p.endswith(f"/{old}{suffix}.html"))
        kept = {
            "template_name": "/".join(min(templates, default="").split("/")[-2:]),
            "context_object_name": old + "_list" * (suffix == "_list"),
        }
        source = genome.snapshot.source(view.path)
        start = option.name_starts[0]
        margin = decode(source.data[source.line_start(start) : start])
        for name, text in kept.items():
            if text and not models.classes.inherited(value, name):
                line = f"{margin}{name} = {quoted(source, text)}"
                renaming.add_line(view.path, option.end_line, line)
