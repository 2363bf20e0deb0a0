"""Give facts to a file that is not source, but refers to code."""

import marshal
from collections import defaultdict
from pkgutil import resolve_name

from empryo.genome.base.source import Source
from empryo.genome.extract.facts import Facts, Term, Use, UseKind, roots_in
from empryo.genome.extract.rules.code import Declaring
from empryo.genome.extract.rules.embedded import Extract
from empryo.genome.languages.referrers import ReferrerSource


class Document(Declaring):
    """A file's text, and the uses that the readers of its format find in it."""

    def __init__(self, source: Source, extract: Extract) -> None:
        super().__init__()
        self.source, self.extract = source, extract
        self.uses: dict[Term, list[Use]] = defaultdict(list)
        self._seen: set[tuple[Term, int]] = set()

    def use(self, term: Term, start: int, end: int, kind: UseKind = "string") -> None:
        if (term, start) not in self._seen:
            self._seen.add((term, start))
            self.uses[term].append((start, end, kind))


def document_facts(source: ReferrerSource, extract: Extract) -> Facts:
    """Return its facts. `extract` gives those of the code that is embedded in it."""
    document = Document(source, extract)
    for reader in source.readers:
        resolve_name(reader if "." in reader else f"{__package__}.sets.{reader}")(document)
    uses = dict(document.uses)
    return Facts(
        symbols=(),
        package="",
        names={},
        exports={},
        stars=(),
        public=None,
        extends={},
        marks={},
        declares=document.declared(),
        imports=(),
        roots=roots_in(uses),
        hints=(),
        partial=False,
        packed_uses=marshal.dumps((uses, source.line_starts if uses else [])),
    )
