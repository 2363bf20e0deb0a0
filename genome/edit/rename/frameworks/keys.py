"""Ask about the strings that may name a field as a key: in JSON, form data and fixtures."""

import re
from collections.abc import Collection

from tree_sitter import Node

from empryo.genome.base.source import Source
from empryo.genome.edit.rename.frameworks.other_models import OtherModels
from empryo.genome.edit.rename.frameworks.renaming import Renaming
from empryo.genome.extract.facts import Symbol
from empryo.genome.query.by_name import settled_elsewhere
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import ancestors

_LABELLING = re.compile(rb"(\b_|gettext\w*|Field|Column|mapped_column|Constraint|Index|path)$")
_LABELS = re.compile(rb"(\w+_)?(name|label|description|column|text|alias|prefix|tags)")
_OTHER_KEYS = re.compile(rb"(context\w*|ctx|session|environ|headers|META|self\.kwargs)(\.\w+)?$")
_RENDERING = re.compile(rb"(render\w*|TemplateResponse|reverse\w*)$")
_DATA_FILES = r"^(?!\.).*(test|fixture|data|seed|conf)[^/]*(/.*)?\.(jsonl?|ya?ml|toml)$"


def ask_about_keys(
    renaming: Renaming,
    reason: str,
    *,
    apart: Collection[Symbol] = (),
    files: str = "",
    lookups: bool = False,
) -> None:
    """Ask about each Python string that is the field's name, and that means nothing else.

    With `files`, a file must match that pattern, unless the string is a Django lookup, such as
    `-name` or `name__in`, which count only with `lookups`. The keys of the fields in `apart`
    are left out.
    """
    name = rf"(?P<name>{re.escape(renaming.old)})"
    whole = rf"-?(?:[\w{{}}%]*__)?{name}(?:_id)?(?:__[\w{{}}%]*)?" if lookups else name
    pattern = rf"""(?P<quote>["']){whole}(?P=quote)"""
    others = OtherModels(renaming, apart)
    for source, match in renaming.search(r"\.py$", pattern):
        is_lookup = re.search(rb"__|^.-", match[0])
        if files and not is_lookup and not re.search(files.encode(), source.data):
            continue
        string = parse(source).node_at(*match.span())
        is_free = string.type == "string" and not _is_linked(renaming, source, match.start("name"))
        is_free = is_free and not _is_something_else(string)
        if is_free and (is_lookup or not others.has_key(source.path, string)):
            renaming.offer(source, match.span("name"), renaming.new, reason)


def ask_about_data(renaming: Renaming, reason: str) -> None:
    """Ask about the keys in data files, and in JSON or a query that is written in a string."""
    name = rf"(?P<name>{re.escape(renaming.old)})"
    for paths, pattern in (
        (_DATA_FILES, rf"""(?m)(?:^[\s-]*|"){name}"?\s*[:=]"""),
        (r"test.*\.py$", rf"""(?:['].*"(?=\w+":)|["/][\w=&/]*[?&](?=\w+=)){name}\b"""),
    ):
        for source, match in renaming.search(paths, pattern):
            is_code = source.path.endswith(".py")
            if _is_in_string(source, match.span("name")) if is_code else not _is_dump(source):
                renaming.offer(source, match.span("name"), renaming.new, reason)


def _is_dump(source: Source) -> bool:
    """Return whether a file is a Django fixture, whose keys are asked about model by model."""
    return all(re.search(rb'\b%b"?\s*:' % key, source.data) for key in (b"model", b"fields"))


def _is_in_string(source: Source, span: tuple[int, int]) -> bool:
    node = parse(source).node_at(*span)
    return node.type == "string_content" and node.byte_range != span


def _is_linked(renaming: Renaming, source: Source, start: int) -> bool:
    if start in settled_elsewhere(renaming.models.evaluator, source.path, renaming.old):
        return True
    links = renaming.genome.links(source.path).values()
    return any(site[0] == start for names in links for sites in names.values() for site in sites)


def _is_something_else(string: Node) -> bool:
    """Return whether a string is a label, or a key of what holds no fields, such as a session."""
    parent = string.parent
    if parent is None:
        return True
    first = parent.children[0]
    if parent.type == "keyword_argument":
        return bool(_LABELS.fullmatch(first.text or b"")) and first.text != b"field_name"
    if parent.type == "subscript" and first != string:
        return bool(_OTHER_KEYS.search(first.text or b""))
    if parent.type == "argument_list" and (callee := parent.prev_sibling):
        return bool(_LABELLING.search(callee.text or b"") or _OTHER_KEYS.search(callee.text or b""))
    if parent.type != "pair" or first != string:
        return False
    for node in ancestors(parent.parent or parent):
        if node.type in ("call", "assignment"):
            holder = node.children[0].text or b""
            return bool(_OTHER_KEYS.search(holder) or _RENDERING.search(holder))
        if node.type == "pair":
            break
    return False
