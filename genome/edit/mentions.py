"""Find where a renamed symbol's old name is left."""

import re
from collections.abc import Iterator
from itertools import islice

from empryo.genome.edit.changeset import Renamed
from empryo.genome.edit.outcome import Mention
from empryo.genome.errors import BadInput
from empryo.genome.graph import Genome
from empryo.genome.languages import language_of
from empryo.genome.limits import MAX_FILE_BYTES, skip_reason
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.snapshot import read_file
from empryo.genome.source import Source, encode
from empryo.genome.syntax import Syntax

MAX_MENTIONS = 200
"""Of each kind."""
_TEXT_NODES = ("comment", "string_content", "string_fragment", "jsx_text")


def find_mentions(genome: Genome, renamed: Renamed) -> list[Mention]:
    name = renamed.old
    word = re.compile(rb"(?<![\w$])%s(?![\w$])" % re.escape(encode(name)))
    sources = list(_holding(genome, encode(name)))
    evaluator = Evaluator(genome)
    doubtful = (
        Mention(source.path, line, name, "doubtful")
        for source in (sources if renamed.is_member else ())
        for line in _unknown_receivers(evaluator, source, name)
    )
    text = (Mention(s.path, line, name, "text") for s in sources for line in _in_text(s, word))
    return [*islice(doubtful, MAX_MENTIONS), *islice(text, MAX_MENTIONS)]


def _holding(genome: Genome, name: bytes) -> Iterator[Source]:
    snapshot = genome.snapshot
    for path in sorted(snapshot.paths):
        data = snapshot.overlays.get(path)
        if data is None and snapshot.disk[path][2] <= MAX_FILE_BYTES:
            try:
                data = read_file(snapshot.project, path)
            except BadInput:
                continue  # A file that cannot be read does not stop a rename elsewhere.
        if data and name in data and not skip_reason(data):
            yield Source(path, data)


def _unknown_receivers(evaluator: Evaluator, source: Source, name: str) -> list[int]:
    facts = evaluator.facts(source.path)
    uses = facts.uses()[0] if facts else {}
    terms = (term for term in uses if term[0] == "member" and term[2] == name)
    unknown = (term for term in terms if not evaluator.evaluate(source.path, term))
    return sorted({source.line_of(use[0]) for term in unknown for use in uses[term]})


def _in_text(source: Source, word: re.Pattern[bytes]) -> list[int]:
    spans = [found.span() for found in word.finditer(source.data)]
    if spans and (language := language_of(source.path)):
        root = Syntax(source, language).root
        nodes = ((span, root.descendant_for_byte_range(*span)) for span in spans)
        spans = [span for span, node in nodes if node and node.type in _TEXT_NODES]
    return sorted({source.line_of(start) for start, _ in spans})
