"""Find the dotted names and the paths that a move or a deletion leaves behind in text."""

import re
from collections.abc import Iterator
from itertools import islice
from posixpath import splitext

from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import ChangeSet, Mention, Vacated
from empryo.genome.edit.imports.specifiers import module_name
from empryo.genome.edit.rename.mentions import MAX_MENTIONS
from empryo.genome.edit.rename.occurrences import (
    PROSE,
    files_matching,
    is_never_a_use,
)
from empryo.genome.index.genome import Genome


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
    found = (islice(_mentions(genome, vacated), MAX_MENTIONS) for vacated in changes.vacated)
    return [mention for mentions in found for mention in mentions]


def _mentions(genome: Genome, vacated: Vacated) -> Iterator[Mention]:
    pattern = re.compile(vacated.pattern)
    for source in files_matching(genome, pattern):
        for match in () if is_never_a_use(source.path) else pattern.finditer(source.data):
            before = source.data[source.line_start(match.start()) : match.start()]
            is_quoted = re.search(rb"""["'](\.*/)*$""", before)
            is_live = is_quoted if genome.facts(source.path) else not source.path.endswith(PROSE)
            line = source.line_of(match.start())
            yield Mention(source.path, line, vacated.name, "doubtful" if is_live else "text")
