"""Keep the gaps of a grammar or of the genome from refusing code that is valid."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from tree_sitter import Node

from empryo.genome.edit.checker import Diagnostic
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.tree import ParsedFile

_BRACKETS = "()", "[]", "{}"
_MAX_PRECEDENTS = 50
_CONDITION = re.compile(rb"#\[cfg\((?!test\))")


def is_overruled(error: Diagnostic, after: Genome, parsed: Collection[str]) -> bool:
    """Return whether a compiler checked the file, and would have reported this if it were so."""
    if error.path not in parsed or not error.path.endswith((".go", ".rs")):
        return False
    is_conditional = _CONDITION.search(after.snapshot.read_if_small(error.path))
    return error.code in ("duplicate-definition", "missing-symbol") and not is_conditional


def with_doubt(
    error: Diagnostic, before: Genome, after: Genome, offered: Collection[str]
) -> Diagnostic:
    """Return a diagnostic, as a warning if it is a complaint of the grammar that may be a gap.

    It may be if its brackets match, and either the project's compiler did not object to the file,
    which is then among `offered`, or the project already has what the grammar stops at.
    """
    if error.source != "tree-sitter" or error.severity != "error":
        return error
    syntax = parse(after.snapshot.source(error.path))
    if not _has_matching_brackets(syntax):
        return error
    is_doubtful = error.path in offered or _stumbles(syntax) <= _precedents(before, error.path)
    return replace(error, severity="warning") if is_doubtful else error


def _tokens(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        pending += reversed(node.children)
        if not (node.children or node.is_missing):
            yield node


def _has_matching_brackets(syntax: ParsedFile) -> bool:
    kinds = Counter(token.type[-1:] for token in _tokens(syntax.root) if not token.is_named)
    return all(kinds[opening] == kinds[closing] for opening, closing in map(tuple, _BRACKETS))


def _stumbles(syntax: ParsedFile) -> set[str]:
    """Return how each place begins that the grammar could not read."""
    data = syntax.source.data
    starts = (data[node.start_byte : node.start_byte + 80] for node in syntax.errors())
    return {repr(re.findall(rb"\w+|\S", start)[:2]) for start in starts}


def _precedents(genome: Genome, path: str) -> set[str]:
    """Return the same for the files of this language that the grammar already fails on."""
    partial = sorted(other for other, entry in genome.entries.items() if entry.partial)
    alike = [other for other in partial if family_of(other) is family_of(path)]
    sources = map(genome.snapshot.source, alike[:_MAX_PRECEDENTS])
    return set[str]().union(*(_stumbles(parse(source)) for source in sources))
