"""Find where a renamed symbol's old name is left."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from empryo.genome.edit.changeset import Renamed
from empryo.genome.edit.outcome import Mention
from empryo.genome.errors import BadInput
from empryo.genome.graph import Genome
from empryo.genome.languages import language_of
from empryo.genome.limits import MAX_FILE_BYTES, skip_reason
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import NAMED
from empryo.genome.snapshot import read_file
from empryo.genome.source import Source, encode
from empryo.genome.syntax import Syntax

MAX_MENTIONS = 200
_STRINGS = ("string_content", "string_fragment")
_TEXT = (*_STRINGS, "comment", "jsx_text")


def find_mentions(genome: Genome, renamed: Renamed) -> list[Mention]:
    """The doubtful ones first."""
    evaluator, name = Evaluator(genome), renamed.old
    word = re.compile(rb"(?<![\w$])%s(?![\w$])" % re.escape(encode(name)))
    near = {*renamed.paths, *(user for path in renamed.paths for user in genome.users_of(path))}
    near |= {
        path for path in genome.files if not renamed.paths.isdisjoint(genome.imports(path).values())
    }
    doubtful: list[Mention] = []
    text: list[Mention] = []
    for source in _holding(genome, word):
        is_near = source.path in near
        unsure = (
            _unresolved(evaluator, source, renamed, is_near)
            if renamed.is_member or is_near
            else set()
        )
        prose = set()
        # Outside its scripts, a component has a template, which can use their names.
        is_component = bool((language := language_of(source.path)) and language.mask)
        for start, node in _occurrences(source, word):
            if is_near and (_may_name_it(node, renamed) if node else is_component):
                unsure.add(source.line_of(start))
            elif node is None or node.type in _TEXT:
                prose.add(source.line_of(start))
        doubtful += (Mention(source.path, line, name, "doubtful") for line in sorted(unsure))
        text += (Mention(source.path, line, name, "text") for line in sorted(prose - unsure))
    return [*islice(doubtful, MAX_MENTIONS), *islice(text, MAX_MENTIONS)]


def _holding(genome: Genome, word: re.Pattern[bytes]) -> Iterator[Source]:
    snapshot = genome.snapshot
    for path in sorted(snapshot.paths):
        data = snapshot.overlays.get(path)
        if data is None and snapshot.disk[path][2] <= MAX_FILE_BYTES:
            try:
                data = read_file(snapshot.project, path)
            except BadInput:
                continue  # A file that cannot be read does not stop a rename elsewhere.
        if data and word.search(data) and not skip_reason(data):
            yield Source(path, data)


def _occurrences(source: Source, word: re.Pattern[bytes]) -> Iterator[tuple[int, Node | None]]:
    """Each with its node, if it is in code that the grammar reads."""
    language = language_of(source.path)
    syntax = Syntax(source, language) if language else None
    for found in word.finditer(source.data):
        node = None
        if syntax and syntax.masked.startswith(found[0], found.start()):
            node = syntax.root.descendant_for_byte_range(*found.span())
        yield found.start(), node if node and (not node.child_count or node.type in _TEXT) else None


def _unresolved(evaluator: Evaluator, source: Source, renamed: Renamed, is_near: bool) -> set[int]:
    """Lines that take the name from a value of unknown type, or pass it to unknown code."""
    facts, lines = evaluator.memory.facts(source.path), set[int]()
    for term, uses in facts.uses()[0].items() if facts else ():
        if term[0] == "member" and term[2] == renamed.old:
            is_unknown = not evaluator.evaluate(source.path, term)
        elif term[0] == "keyword" and term[2] == renamed.old and renamed.is_field and is_near:
            is_unknown = not any(v[0] in NAMED for v in evaluator.evaluate(source.path, term[1]))
        else:
            continue
        lines.update(source.line_of(use[0]) for use in uses if is_unknown)
    return lines


def _may_name_it(node: Node, renamed: Renamed) -> bool:
    """Code that can stand for a symbol although nothing ties the two together."""
    parent = node.parent
    if parent is None:
        return False
    if not renamed.is_member:
        block = parent.parent
        is_augmentation = (
            block and block.parent and block.parent.type == "module" and block.parent.parent
        )
        return bool(is_augmentation) and parent.type == "interface_declaration"
    is_key = node.type == "shorthand_property_identifier" or (
        parent.type == "pair" and node.type == "property_identifier"
    )
    return is_key or (node.type in _STRINGS and node.text == encode(renamed.old))
