"""Find the mentions of a name or a path that a rename, a move or a deletion leaves in text."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from posixpath import splitext

from tree_sitter import Node

from empryo.genome.base.source import Source, encode
from empryo.genome.edit.changeset import ChangeSet, Doubt, Mention, Renamed, Vacated
from empryo.genome.edit.imports.specifiers import module_name
from empryo.genome.edit.rename.occurrences import (
    PROSE,
    files_matching,
    is_never_a_use,
    is_text_node,
    may_mention,
    occurrences,
    whole_name,
)
from empryo.genome.edit.rename.places import Place
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.edit.rename.suspects import Suspects, linked_starts
from empryo.genome.extract.facts import Key
from empryo.genome.index.genome import Genome
from empryo.genome.languages import families_in
from empryo.genome.syntax.nodes import is_comment

MAX_MENTIONS = 200


def find_mentions(genome: Genome, renamed: Renamed) -> list[Mention]:
    """Return the places that still have the old name, the doubtful ones first.

    Only a rename that was made by hand has doubtful ones, since an operation settles them.
    """
    name, unsure = renamed.old, set[tuple[str, int]]()
    if not renamed.is_settled:
        suspects = Suspects(genome, RelatedSymbols(genome), name, renamed.paths)
        found = suspects.find(is_member=renamed.is_member, is_field=renamed.is_field)
        unsure = {(each.place.path, each.place.line) for each in found if each.form != "foreign"}
    texts = _texts(genome, name, renamed.paths)
    prose = {(source.path, source.line_of(start)) for source, start, _ in texts} - unsure
    return [
        *(Mention(*line, name, "doubtful") for line in sorted(unsure)[:MAX_MENTIONS]),
        *(Mention(*line, name, "text") for line in sorted(prose)[:MAX_MENTIONS]),
    ]


def prose_places(genome: Genome, name: str, group: set[Key]) -> Iterator[Place]:
    """Yield the name in comments, docstrings and documents, unless it is about a namesake."""
    for source, start, node in _texts(genome, name, {path for path, _ in group}):
        owner = genome.enclosing(source.path, start)
        if owner and owner.name == name and owner[:2] not in group:
            continue
        if _is_comment_or_doc(node) if node else source.path.endswith(PROSE):
            yield Place.of(source, start, name)


def _texts(
    genome: Genome, name: str, paths: Collection[str]
) -> Iterator[tuple[Source, int, Node | None]]:
    """Yield the name's places that are not code, and that name no other symbol."""
    families = families_in(paths)
    word = whole_name(name, families)
    for source in files_matching(genome, word, name):
        if may_mention(source.path, families):
            taken = linked_starts(genome, source.path)
            for start, node in occurrences(source, word):
                if (node is None or is_text_node(node)) and start not in taken:
                    yield source, start, node


def _is_comment_or_doc(node: Node) -> bool:
    string = node.parent
    if node.type == "string_content" and string and string.parent:
        return string.parent.type in ("expression_statement", "block", "module")
    return is_comment(node)


def symbol_vacated(genome: Genome, path: str, name: str, to: str = "") -> tuple[Vacated, ...]:
    """Record that a symbol's dotted name is gone. `to` is the file that it has moved to."""
    module = module_name(genome, path)
    escaped = re.escape(encode(module)), re.escape(encode(name))
    pattern = rb"(?<![\w.])(?:%s[.:]%s|from %s import [\w, ]*\b%s)\b" % (*escaped, *escaped)
    successor = to and f"{module_name(genome, to)}.{name}"
    return (Vacated(f"{module}.{name}", pattern, successor),) if module else ()


def file_vacated(before: Genome, after: Genome, path: str, to: str) -> Iterator[Vacated]:
    """Yield the old path and the old module name of a moved file or folder."""
    is_script = path.endswith((".ts", ".tsx", ".js", ".jsx")) and "/" in path
    ways = b"|".join(re.escape(encode(p)) for p in (path, *[splitext(path)[0]] * is_script))
    end = rb"(?![\w-]|\.\w)" if re.search("[./]", path) else b"/"
    yield Vacated(path, rb"(?<![\w.-])(?<![\w-]/)(?:%s)%s" % (ways, end))
    inside = "" if path.endswith(".py") else "/__init__.py"
    if path + inside in before.snapshot.paths and (name := module_name(before, path + inside)):
        dotted = re.escape(encode(name))
        # A name of one word is a module's only where it is used as one.
        alone = rb"""(?<=["'])%s(?=[.:]\w+["'.])|(?<=-m )%s\b|(?<== )%s(?=:\w)""" % ((dotted,) * 3)
        pattern = rb"(?<![\w.])%s\b" % dotted if "." in name else alone
        yield Vacated(name, pattern, module_name(after, to + inside))


def find_leftovers(genome: Genome, changes: ChangeSet) -> list[Mention]:
    mentions = [
        m for vacated in changes.vacated for m in islice(_mentions(genome, vacated), MAX_MENTIONS)
    ]
    return mentions + [m for doubt in changes.doubts for m in _found_again(genome, changes, doubt)]


def _found_again(genome: Genome, changes: ChangeSet, doubt: Doubt) -> Iterator[Mention]:
    path = next((new for new, old in changes.moved.items() if old == doubt.path), doubt.path)
    lines = enumerate((genome.snapshot.read(path) or b"").splitlines(), 1)
    alike = [number for number, text in lines if text.strip() == doubt.text]
    if path in genome.snapshot.paths:
        line = min(alike, key=lambda number: abs(number - doubt.line), default=doubt.line)
        yield Mention(path, line, doubt.name, "doubtful")


def _mentions(genome: Genome, vacated: Vacated) -> Iterator[Mention]:
    pattern = re.compile(vacated.pattern)
    for source in files_matching(genome, pattern):
        for match in () if is_never_a_use(source.path) else pattern.finditer(source.data):
            before = source.data[source.line_start(match.start()) : match.start()]
            is_quoted = re.search(rb"""["'](\.*/)*$""", before)
            is_live = is_quoted if genome.facts(source.path) else not source.path.endswith(PROSE)
            line = source.line_of(match.start())
            yield Mention(source.path, line, vacated.name, "doubtful" if is_live else "text")
