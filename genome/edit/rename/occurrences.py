"""Search a project's files for a name as text."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from empryo.genome.base.errors import BadInput
from empryo.genome.base.limits import MAX_FILE_BYTES, skip_reason
from empryo.genome.base.source import Source, encode
from empryo.genome.edit.rename.related_symbols import are_kindred
from empryo.genome.files.snapshot import read_file
from empryo.genome.index.genome import Genome
from empryo.genome.languages import Family, language_of
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import is_comment

PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")
_TEXT = re.compile(r"comment|string|str_lit|text|content|haddock|pod|heredoc", re.IGNORECASE)
_NEVER_A_USE = re.compile(
    r"\.(css|scss|sass|less|pot?|lock|sum|svg|map|csv|tsv|log|patch|diff)$|[.-]lock\.(json|yaml)$"
    r"|(^|/)(change(s|log)|history|news|release[-_ ]?notes|licen[cs]e|copying|authors)"
    r"(\.(md|rst|txt|adoc))?$|(^|/)(changelog\.d|\.changeset|releases)/[^/]*\.(md|rst|txt)$",
    re.IGNORECASE,
)


def may_mention(path: str, families: Collection[Family]) -> bool:
    """Return whether a file can be about code of these families as it is today."""
    if language_of(path):
        return any(are_kindred(path, family) for family in families)
    return not is_never_a_use(path)


def is_never_a_use(path: str) -> bool:
    """Return whether a file holds styles, translations, locked versions or history."""
    return bool(_NEVER_A_USE.search(path))


def whole_name(name: str, families: set[Family]) -> re.Pattern[bytes]:
    """Return a pattern for `name` where it is not part of a longer one, such as Lisp's `a-b`."""
    tokens = [
        m for m in "$-?!'" if any(family.identifier.fullmatch(f"a{m}") for family in families)
    ]
    letter = encode(f"[\\w{re.escape(''.join(tokens))}]")
    before = rb"(?<![\w$])" if "$" in tokens else rb"(?<!\w)(?<!\w%s)" % letter
    flags = re.IGNORECASE if any(family.ignores_case for family in families) else re.NOFLAG
    return re.compile(rb"%s%s(?!%s)" % (before, re.escape(encode(name)), letter), flags)


def is_text_node(node: Node) -> bool:
    return bool(_TEXT.search(node.type))


def is_comment_or_doc(node: Node) -> bool:
    string = node.parent
    if node.type == "string_content" and string and string.parent:
        return string.parent.type in ("expression_statement", "block", "module")
    return is_comment(node)


def files_matching(
    genome: Genome, pattern: re.Pattern[bytes], needle: str = ""
) -> Iterator[Source]:
    """Yield the files in which `pattern` is found. `needle` is text that each match holds."""
    snapshot, plain = genome.snapshot, b"" if pattern.flags & re.IGNORECASE else encode(needle)
    for path in sorted(snapshot.paths):
        data = snapshot.overlays.get(path)
        if data is None and snapshot.disk[path][2] <= MAX_FILE_BYTES:
            try:
                is_kept = path in genome.entries
                data = snapshot.read_disk(path) if is_kept else read_file(snapshot.project, path)
            except BadInput:
                continue  # A file that cannot be read does not stop a rename elsewhere.
        if data and plain in data and pattern.search(data) and not skip_reason(data):
            yield Source(path, data)


def occurrences(source: Source, word: re.Pattern[bytes]) -> Iterator[tuple[int, Node | None]]:
    """Yield each match of `word`, with its node if it is in code that the grammar reads."""
    language = language_of(source.path)
    syntax = parse(source) if language else None
    for match in word.finditer(source.data):
        node = None
        if syntax and (
            syntax.masked.startswith(match[0], match.start())
            or syntax.markup.holding(*match.span())
        ):
            node = syntax.node_at(*match.span())
        yield match.start(), node if node and (not node.child_count or is_text_node(node)) else None
