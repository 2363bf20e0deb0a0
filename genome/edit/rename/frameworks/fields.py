"""Follow a field that something outside knows by name: a column, a JSON key, a variable.

nick = Column(String)    ->    handle = Column("nick", String)
"""

import re
from collections.abc import Iterator

from empryo.genome.base.source import decode
from empryo.genome.edit.rename.frameworks.keys import ask_about_data, ask_about_keys
from empryo.genome.edit.rename.frameworks.own_names import offer_strings
from empryo.genome.edit.rename.frameworks.renaming import Renaming, quoted
from empryo.genome.extract.facts import Symbol, site_owner
from empryo.genome.languages import is_test
from empryo.genome.query.by_name import outside_uses
from empryo.genome.resolve.values import Value
from empryo.genome.syntax.cache import parse

_PYDANTIC = r"pydantic.*\.(BaseModel|BaseSettings)|sqlmodel\.SQLModel|ninja\.Schema"
_SETTINGS = r"pydantic.*\.BaseSettings"
_ALIAS = re.compile(rb"\b(alias|env)\s*=|\bvalidation_alias\s*=")
_DATA_CLASS = re.compile(rb"@[\w.]*(dataclass|define|frozen|attr\.s)\b|class \w+\([\w.]*NamedTuple")
_DUMPS = re.compile(rb"asdict\(")
_LOADED = re.compile(rb"\(\s*\*\*[^)]*(load|json|yaml|toml)")
_COLUMN = re.compile(rb"\b(?:Column|mapped_column)\(")
_READS_ATTRIBUTES = re.compile(rb"from_attributes|orm_mode")
_COPIES = re.compile(
    rb"\*\*|model_(validate|dump)|\.dict\(|from_orm|parse_obj|response_model|@\w+\."
)
_DEPLOYMENT = (
    r"^(?!.*(secret|credential))(.*\.(py|ya?ml|toml|ini|cfg|sh|tf)|(.*/)?(Dockerfile.*|Makefile"
    r"|Procfile|[\w.]*env[\w.]*\.(example|sample|template|dist)))$"
)
"""The files that may set a variable. A real `.env` is not one of them, since it holds secrets."""


def follow_fields(renaming: Renaming) -> None:
    """Keep a column's name, and ask about what may know a pydantic or SQLAlchemy name."""
    if renaming.symbol.kind == "class":
        _confirm_table(renaming, renaming.symbol)
        return
    fields = [each for each in renaming.definitions if _is_public_field(renaming, each)]
    records = [field for field in fields if _is_record(renaming, field)]
    namesakes = renaming.namesakes() if renaming.symbol.kind in ("field", "property") else []
    filled = [other for other in namesakes if any(_may_fill(renaming, f, other) for f in records)]
    apart = [other for other in namesakes if other not in filled and _is_record(renaming, other)]
    if not records:
        filled = [other for other in namesakes if _is_read_into(renaming, renaming.symbol, other)]
    for field in [*fields, *_included(renaming, filled)]:
        is_pinned = _ALIAS.search(renaming.code_of(field))
        _follow_record(renaming, field)
        if _is_mapped(renaming, field):
            _keep_column(renaming, field)
        if _derives(renaming, field, _SETTINGS):
            if not is_pinned:
                _follow_variable(renaming, field)
        elif _is_serialised(renaming, field) and not is_pinned:
            renaming.note(
                f"{field.qualified} is serialised: the key {renaming.old} becomes {renaming.new} "
                "for whatever sends, stores or reads that data."
            )
            reason = f"This may be the key of the serialised field {field.qualified}."
            ask_about_keys(renaming, reason, apart=apart)
            ask_about_data(renaming, reason)
        elif _is_mapped(renaming, field):
            reason = f"This may name the attribute {field.qualified}."
            ask_about_keys(
                renaming, reason, apart=apart, files=r"\w\([^()]*\*\*|\.(update|execute|bulk_\w+)\("
            )


def _follow_record(renaming: Renaming, field: Symbol) -> None:
    """Ask about a class that is filled from parsed data, and about a test's `Jar(size=2)`."""
    genome, classes = renaming.genome, _classes(renaming, field)
    for path, site in (each for owner in classes for each in genome.sites(*owner[:2])):
        if _LOADED.match(genome.snapshot.read_if_small(path), site[1]) and not is_test(path):
            reason = f"This fills {field.parent} from data that has the key {renaming.old}."
            renaming.transaction.decisions.confirm(path, site[2], reason)
    names = "|".join(re.escape(owner.name) for owner in classes)
    shown = rf"\b(?:{names})\\?\((?:[^\n]*?, )?({re.escape(renaming.old)})="
    reason = f"This may be how repr shows {field.qualified}."
    offer_strings(renaming, shown, renaming.new, reason, in_tests=True)


def _is_public_field(renaming: Renaming, symbol: Symbol) -> bool:
    code = renaming.code_of(symbol)
    is_field = symbol.kind == "field" and not symbol.implicit and b"ClassVar" not in code
    is_private = symbol.name.startswith("_") or symbol.name == "model_config"
    return not is_private and (is_field or b"computed_field" in code)


def _owner(field: Symbol) -> Value:
    return ("instance", field.path, field.parent)


def _derives(renaming: Renaming, field: Symbol, bases: str) -> bool:
    return any(renaming.models.derives(each, bases) for each in renaming.family(_owner(field)[1:]))


def _classes(renaming: Renaming, field: Symbol) -> list[Symbol]:
    """Return the field's class, and those that inherit the field."""
    family = renaming.family(_owner(field)[1:])
    return [symbol for each in family for symbol in renaming.genome.named(*each[1:])]


def _is_table(renaming: Renaming, symbol: Symbol) -> bool:
    return bool(re.search(r"\btable\s*=\s*True", renaming.genome.signature(symbol)))


def _is_mapped(renaming: Renaming, field: Symbol) -> bool:
    code = renaming.code_of(field)
    if re.search(rb"\b[rR]elationship\(|column_property\(|synonym\(", code):
        return False
    is_sqlalchemy = renaming.models.memo.declared(f"mapped:{field.parent}") or b"Mapped[" in code
    is_column = is_sqlalchemy and (_COLUMN.search(code) or b"Mapped[" in code)
    return bool(is_column) or any(_is_table(renaming, each) for each in _classes(renaming, field))


def _is_serialised(renaming: Renaming, field: Symbol) -> bool:
    """Return whether it is a pydantic field, or one of a data class that is dumped or routed."""
    if _derives(renaming, field, _PYDANTIC):
        return True
    genome = renaming.genome
    owners = genome.named(field.path, field.parent)
    if not any(_DATA_CLASS.match(renaming.code_of(each)) for each in owners):
        return False
    paths = {field.path, *(path for path, _ in genome.sites(field.path, field.parent))}
    if any(
        _DUMPS.search(genome.snapshot.read_if_small(path)) for path in paths if not is_test(path)
    ):
        return True
    users = (
        user
        for path, site in genome.sites(field.path, field.parent)
        for user in genome.named(*site_owner(path, site))
    )
    return any(use.role == "route" for user in users for use in outside_uses(genome, user))


def _included(renaming: Renaming, namesakes: list[Symbol]) -> Iterator[Symbol]:
    """Ask about each class that may be filled from this one by name. Rename those that are."""
    genome, old, owner = renaming.genome, renaming.old, renaming.symbol.parent
    for other in namesakes:
        reason = f"{other.parent} and {owner} may be filled from each other by name."
        if renaming.transaction.decisions.includes(other.path, other.line, reason):
            sites = ((p, site[0]) for p, site in genome.sites(*other[:2]) if site[5] == "named")
            for path, start in ((other.path, other.name_starts[0]), *sites):
                renaming.edit(path, start, start + len(old.encode()), renaming.new)
            yield other


def _is_record(renaming: Renaming, field: Symbol) -> bool:
    return _is_mapped(renaming, field) or _derives(renaming, field, _PYDANTIC)


def _is_read_into(renaming: Renaming, attribute: Symbol, field: Symbol) -> bool:
    """Return whether a model reads attributes, and some file has both it and the other class."""
    genome = renaming.genome
    owners = renaming.declarations((field.path, field.parent))
    reads = any(_READS_ATTRIBUTES.search(renaming.code_of(owner)) for owner in owners)
    if not (reads and _is_public_field(renaming, field)):
        return False
    ours, theirs = (
        {path for owner in _classes(renaming, each) for path, _ in genome.sites(*owner[:2])}
        for each in (attribute, field)
    )
    return not ours.isdisjoint(theirs)


def _may_fill(renaming: Renaming, field: Symbol, other: Symbol) -> bool:
    """Return whether pydantic may copy one of two fields from the other, or from its dump."""
    genome, pair = renaming.genome, (field, other)
    if not (_is_public_field(renaming, other) and _is_record(renaming, other)):
        return False
    schemas = [each for each in pair if _derives(renaming, each, _PYDANTIC)]
    sources = (genome.snapshot.source(each.path).data for each in schemas)
    if any(map(_READS_ATTRIBUTES.search, sources)) and len(schemas) == 1:
        return True
    ours, theirs = (
        {
            path
            for owner in _classes(renaming, each)
            for path, site in genome.sites(*owner[:2])
            if site[4] and site[3] != "inherit"
        }
        for each in pair
    )
    return bool(schemas) and any(
        _COPIES.search(genome.snapshot.source(p).data) for p in ours & theirs
    )


def _keep_column(renaming: Renaming, field: Symbol) -> None:
    """Give a column its old name as an argument, or else ask whether the database will follow."""
    source = renaming.genome.snapshot.source(field.path)
    call = _COLUMN.search(source.data, field.name_starts[0], field.end)
    arguments = call and parse(source).node_at(call.end() - 1, call.end()).parent
    name, has_value = quoted(source, renaming.old), b"=" in renaming.code_of(field)
    if arguments:
        given = [node for node in arguments.named_children if not node.is_extra]
        is_named = any(re.match(rb"name\s*=", node.text or b"") for node in given)
        if not given:
            renaming.edit(field.path, arguments.start_byte + 1, arguments.start_byte + 1, name)
        elif given[0].type != "string" and not is_named:
            at = given[0].start_byte
            margin = decode(source.data[source.line_start(at) : at])
            if margin.isspace():
                renaming.add_line(field.path, source.line_of(at) - 1, f"{margin}{name},")
            else:
                renaming.edit(field.path, at, at, f"{name}, ")
    elif not has_value and re.search(rb"import\b[^=]*\bmapped_column", source.data):
        renaming.edit(field.path, field.end, field.end, f" = mapped_column({name})")
    else:
        reason = f"{field.qualified} gives its name to a column, so the database needs a migration."
        renaming.confirm(field, reason)


def _confirm_table(renaming: Renaming, model: Symbol) -> None:
    """Ask about a class whose table is named after it."""
    is_table = _is_table(renaming, model)
    if not (is_table or renaming.models.memo.declared(f"mapped:{model.qualified}")):
        return
    options = ("__tablename__", "__table__")
    given = [each for option in options for each in renaming.declarations(model[:2], option)]
    is_derived = is_table or "db.Model" in renaming.genome.signature(model)
    if given[0].kind == "method" if given else is_derived:
        reason = f"{model.name} gives its name to a table, so the database needs a migration."
        renaming.confirm(model, reason)


def _follow_variable(renaming: Renaming, field: Symbol) -> None:
    """Ask about the environment variable that fills a setting, and the places that set it."""
    owners = renaming.declarations((field.path, field.parent))
    codes = map(renaming.code_of, (*owners, *_classes(renaming, field)))
    given = (re.search(rb"""env_prefix["']?\s*[=:]\s*["'](\w*)""", code) for code in codes)
    prefix = decode(next((match[1] for match in given if match), b""))
    old, new = ((prefix + name).upper() for name in (renaming.old, renaming.new))
    if old == new:
        return
    renaming.confirm(field, f"The environment variable {old} fills it, and would have to be {new}.")
    spellings = f"(?:{re.escape(old)}|{re.escape(prefix + renaming.old)})" if prefix else old
    for source, match in renaming.search(_DEPLOYMENT, rf"(?<![\w.]){spellings}\b"):
        is_code = source.path.endswith(".py")
        if not is_code or parse(source).node_at(*match.span()).type == "string_content":
            text = new if match[0].isupper() else prefix + renaming.new
            renaming.offer(source, match.span(), text, f"This may set the variable {old}.")
