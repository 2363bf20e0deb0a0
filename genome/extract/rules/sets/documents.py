"""The references to Python code in settings, doctests, notebooks and Sphinx's markup."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from empryo.genome.base.source import decode, encode
from empryo.genome.extract.facts import PYTEST_PLUGINS, UNKNOWN, Term, member_of
from empryo.genome.extract.rules.code import Code
from empryo.genome.extract.rules.document import Document
from empryo.genome.extract.rules.embedded import Piece, doctest_lines, embedded_uses, module_term
from empryo.genome.extract.rules.sets.dotted_paths import add_chain, add_path, is_file_name
from empryo.genome.extract.rules.vocabulary import RuleSet, Scans

_NAME = rb"[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+"
_BARE_PATH = re.compile(
    rb"(?<![\w./:@$-])[A-Za-z_]\w*+(?:[.:][A-Za-z_]\w*+)++(?![/-])"
    rb"|(?<= -m )[A-Za-z_]\w*+(?![/.-])"
)
_LOADING_KEY = re.compile(
    rb"""(SETTINGS_MODULE|\s-[mp]\s|\(\)|_target_
    |\b(class|func|function|callable|factory|handler|attr))["':=\s]*$""",
    re.VERBOSE,
)
_SECTION = re.compile(rb"^\[(.*)\]", re.MULTILINE)
_ENTRY_POINTS = re.compile(rb"entry[-_]points|^project\.(gui-)?scripts|poetry\.plugins")

_PLUGIN_GROUP = re.compile(rb"""pytest11("?\](?:\s*\n[^\[\n].*)*|.*(?:\r?\n[ \t]+\S.*)*)""")
_ENTRY_POINT = re.compile(rb"""[\w"] ?= ?["']?(%b)["']?(?= *[\r\n,}]|\Z)""" % _NAME)
_PLUGIN_OPTION = re.compile(rb"""-p(?: |", ")(%b)(?![:/-])""" % _NAME)

_USED_FIXTURES = re.compile(rb"(?m)^usefixtures *=( *\[[^\]]*|.*(?:\n[ \t]+\w.*)*)")

_OBJECTS = rb"class|exception|function|decorator|method|attribute|property|data"
_MARKUP = re.compile(
    rb"""\.\.[ ](?:py:)?(?P<directive>(?:current|auto)?module|(?:auto)?(?:%b))::[ ]+(?P<object>%b)
    |:(?:py:)?(?P<role>class|exc|func|meth|attr|data|const|obj|mod|deco|any):
        `(?:[^`<]*<)?[~!]?\.?(?P<target>%b)(?:\(\))?>?`
    |:(?:exclude-|private-|special-)?members:[ ]+(?P<members>[\w, ]+)"""
    % (_OBJECTS, _NAME, _NAME),
    re.VERBOSE,
)
_MKDOCSTRINGS = re.compile(rb"(?:^::: +|\]\[(?=\w+\.))(%b)(?=\]|\s*$)" % _NAME, re.MULTILINE)
_IN_DOCSTRING = re.compile(rb">>> |:`")

_JSON_STRING = rb'"(?:[^"\\]|\\.)*+"'
_SOURCE = re.compile(rb'"source"\s*:\s*(%b|\[(?:\s*%b\s*,?)*+\s*\])' % (_JSON_STRING, _JSON_STRING))
_JSON_PIECE = re.compile(rb"\\u....|\\.|[^\\]+")


def read_settings(document: Document) -> None:
    """Find dotted paths, such as entry points. Linters' lists of modules are only labels."""
    source = document.source
    data, is_json = source.data, source.path.endswith(".json")
    sections = [(-1, False)]
    sections += ((m.start(), bool(_ENTRY_POINTS.search(m[1]))) for m in _SECTION.finditer(data))
    for match in _BARE_PATH.finditer(data):
        start, text = match.start(), decode(match[0])
        before = data[max(source.line_start(start), start - 200) : start]
        is_key = is_json and data.startswith(b'":', match.end())
        if is_key or is_file_name(text) or re.search(rb"(^|\s)[#;]", before):
            continue
        in_entry_points = sections[bisect_left(sections, (start, False)) - 1][1]
        is_loaded = not is_json and (
            ":" in text
            or text.rpartition(".")[2][0].isupper()
            or _LOADING_KEY.search(before)
            or (b"=" in before and in_entry_points)
        )
        add_path(document, start, text, "string" if is_loaded else "label")


def read_plugins(document: Document) -> None:
    """Find the modules that pytest loads, by the entry point group `pytest11` or by `-p`."""
    data = document.source.data
    groups = (group.span(1) for group in _PLUGIN_GROUP.finditer(data))
    listed = [match for span in groups for match in _ENTRY_POINT.finditer(data, *span)]
    for match in (*listed, *_PLUGIN_OPTION.finditer(data)):
        add_path(document, match.start(1), decode(match[1]), "string")
        document.declare(PYTEST_PLUGINS, module_term(decode(match[1])))


def read_fixtures(document: Document) -> None:
    """Find the fixtures that pytest's option `usefixtures` gives to every test."""
    for option in _USED_FIXTURES.finditer(document.source.data):
        for name in re.compile(rb"\w+").finditer(option.string, *option.span(1)):
            document.use(("fixture", decode(name[0]), "", ""), *name.span())


def read_doctests(document: Document) -> None:
    data = document.source.data
    pieces = list(doctest_lines(data, 0, len(data))) if b">>> " in data else []
    if any(b"import " in text for _, text in pieces):
        for term, start, end in embedded_uses(pieces, document.extract):
            document.use(term, start, end, "doc")


def read_markup(document: Document) -> None:
    """Find Sphinx's directives and roles, and the references of mkdocstrings."""
    data = document.source.data
    _read_sphinx(document, data, 0, len(data), lambda name: ())
    for match in _MKDOCSTRINGS.finditer(data) if document.source.path.endswith(".md") else ():
        add_path(document, match.start(1), decode(match[1]), "doc")


def _read_sphinx(
    file: Code | Document, data: bytes, start: int, end: int, near: Callable[[str], Iterable[Term]]
) -> None:
    """Add each meaning that a reference may have. `near` gives those of a name in a docstring."""
    modules: list[Term] = []
    classes: list[Term] = []
    described: list[Term] = []
    for match in _MARKUP.finditer(data, start, end):
        if match["members"]:
            for name in re.finditer(rb"\w+", match["members"]):
                at = match.start("members") + name.start()
                firsts = [member_of(owner, decode(name[0])) for owner in described]
                for first in firsts:
                    add_chain(file, at, decode(name[0]), first, "doc")
            continue
        group = "object" if match["object"] else "target"
        text, what = decode(match[group]), match["directive"] or match["role"]
        head, is_module = text.partition(".")[0], what.endswith((b"module", b"mod"))
        firsts = [module_term(head)] if is_module or "." in text else []
        if not is_module:
            is_member = what.endswith((b"meth", b"method", b"attr", b"attribute", b"property"))
            owners = classes if is_member and classes and "." not in text else modules
            firsts += [*(member_of(owner, head) for owner in owners), *near(head)]
        meanings = [add_chain(file, match.start(group), text, first, "doc") for first in firsts]
        if match["directive"]:
            described = meanings
            if is_module:
                modules, classes = meanings, []
            elif what.endswith((b"class", b"exception")):
                classes = meanings


def _read_docstrings(code: Code) -> None:
    data, read_to = code.syntax.source.data, 0
    for match in _IN_DOCSTRING.finditer(data):
        if match.start() < read_to:
            continue
        content = code.syntax.node_at(*match.span())
        statement = content.parent and content.parent.parent
        is_docstring = statement and statement.type in ("expression_statement", "block", "module")
        if content.type == "comment" or (content.type == "string_content" and is_docstring):
            read_to = content.end_byte
            _read_docstring(code, content.start_byte, read_to)


def _read_docstring(code: Code, start: int, end: int) -> None:
    data, top = code.syntax.source.data, code.scopes.top.bindings
    around = code.scopes.at(start).nearest("class")

    def near(name: str) -> Iterator[Term]:
        """Yield what a role may mean. That is no use of an import, so the import is skipped."""
        if around.owner and f"{around.owner}.{name}" in code.by_name:
            yield ("symbol", f"{around.owner}.{name}")
        elif name in top:
            yield code.terms.bound(top[name])
        elif around.owner:
            yield member_of(("symbol", around.owner), name)

    def outer(name: str) -> Term:
        return ("name", name) if name in top or code.syntax.matches("star") else UNKNOWN

    _read_sphinx(code, data, start, end, near)
    if pieces := list(doctest_lines(data, start, end)):
        for term, first, last in embedded_uses(pieces, code.extract, outer):
            code.use(term, first, last, "doc")


def read_notebook(document: Document) -> None:
    data = document.source.data
    cells: set[str] = set()
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        cells = {repr(c["source"]) for c in json.loads(data)["cells"] if c["cell_type"] == "code"}
    pieces: list[Piece] = []
    for match in _SOURCE.finditer(data) if cells else ():
        with suppress(ValueError):
            if repr(json.loads(match[1])) in cells:
                pieces += [*_cell_code(data, *match.span(1)), (match.end(), b"\n")]
    for term, start, end in embedded_uses(pieces, document.extract) if pieces else ():
        document.use(term, start, end, "string")


def _cell_code(data: bytes, start: int, end: int) -> Iterator[Piece]:
    """Yield a cell's code without JSON's escapes. Of a magic, the code that it times is kept."""
    for string in re.compile(_JSON_STRING).finditer(data, start, end):
        for piece in _JSON_PIECE.finditer(data, string.start() + 1, string.end() - 1):
            text, at = piece[0], piece.start()
            if text.startswith(b"\\"):
                character = json.loads(b'"%b"' % text)
                text = encode(character) if character.isascii() else b"_"
            elif timed := re.match(rb"%time(it)? +", text):
                text, at = text[timed.end() :], at + timed.end()
            elif text.startswith((b"%", b"!")):
                text = b"#" + text[1:]
            yield at, text


RULES = RuleSet(Scans(_read_docstrings))
