"""Find the mentions of a renamed symbol's old name, in comments, strings and documents."""

from collections.abc import Collection, Iterator

from tree_sitter import Node

from empryo.genome.base.source import Source
from empryo.genome.edit.changeset import Mention, Renamed
from empryo.genome.edit.rename.occurrences import (
    PROSE,
    files_matching,
    is_comment_or_doc,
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

MAX_MENTIONS = 200


def find_mentions(genome: Genome, renamed: Renamed) -> list[Mention]:
    """Return the places that still have the old name, the doubtful ones first.

    Only a rename that was made by hand has doubtful ones, since an operation settles them.
    """
    name, unsure = renamed.old, set[tuple[str, int]]()
    if not renamed.is_settled:
        suspects = Suspects(genome, RelatedSymbols(genome), name, renamed.paths)
        found = suspects.find(is_member=renamed.is_member, is_field=renamed.is_field)
        unsure = {
            (place.path, place.line)
            for place, form, _ in found
            if form != "foreign" and (form != "string" or place.path in suspects.near)
        }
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
        if is_comment_or_doc(node) if node else source.path.endswith(PROSE):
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
