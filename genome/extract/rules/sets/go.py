"""The names that Go's templates, its reflection and its examples take as text."""

import re

from empryo.genome.base.source import decode
from empryo.genome.extract.facts import UNKNOWN, Term, member_of
from empryo.genome.extract.rules.code import Code, Found
from empryo.genome.extract.rules.document import Document
from empryo.genome.extract.rules.vocabulary import Defined, Outside, RuleSet, Scans, Visits

_ACTION = re.compile(rb"\{\{(?:(?!\{\{).)*?\}\}")
_CHAIN = re.compile(rb"(?:(?<![\w.)\"])|\$\w*)((?:\.[A-Z]\w*)+)")
_REFLECTED = re.compile(rb'\.(?:Field|Method)ByName\("(\w+)"\)')


def read_template(file: Code | Document) -> None:
    """Read each `{{.Name}}` as a member of a value whose type is unknown."""
    data = (file.source if isinstance(file, Document) else file.syntax.source).data
    for action in _ACTION.finditer(data):
        if isinstance(file, Code) and "string" not in file.syntax.node_at(*action.span()).type:
            continue
        for chain in _CHAIN.finditer(data, *action.span()):
            for name in re.finditer(rb"\w+", chain[1]):
                start = chain.start(1) + name.start()
                file.use(member_of(UNKNOWN, decode(name[0])), start, start + len(name[0]), "string")


def _read_strings(code: Code) -> None:
    data = code.syntax.source.data
    read_template(code)
    for name in _REFLECTED.finditer(data) if b"ByName(" in data else ():
        code.use(member_of(UNKNOWN, decode(name[1])), *name.span(1))


def _read_example(found: Found) -> None:
    """Read `ExampleJar_Fill`, which `go test` refuses unless `Jar` has the method `Fill`."""
    assert found.definition
    term: Term | None = None
    for part in re.finditer(
        r"(?<=^Example)[A-Z][A-Za-z0-9]*|(?<=_)[A-Z][A-Za-z0-9]*", found.definition.text
    ):
        term = member_of(term, part[0]) if term else ("name", part[0])
        start = found.definition.name.start_byte + part.start()
        found.code.use(term, start, start + len(part[0]), "doc")


def _is_exported(found: Found) -> bool:
    comments = found.definition.comments if found.definition else ()
    return any(
        (node.text or b"").startswith((b"//export ", b"//go:linkname ")) for node in comments
    )


RULES = RuleSet(
    Outside(
        Defined(kind="function", when=_is_exported),
        "export",
        "a directive links it by its name",
        by_name=True,
    ),
    Scans(_read_strings),
    Visits(
        Defined("Example[A-Z][A-Za-z0-9_]*", kind="function", path=r".*_test\.go"), _read_example
    ),
)
