"""The names in Rust's format strings, attributes, doc links and doctests."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.base.source import decode
from empryo.genome.extract.facts import UNKNOWN, Term, member_of
from empryo.genome.extract.rules.code import Code, Found
from empryo.genome.extract.rules.embedded import Piece, embedded_uses
from empryo.genome.extract.rules.vocabulary import Defined, Outside, RuleSet, Scans
from empryo.genome.syntax.nodes import siblings

_PLACEHOLDER = re.compile(rb"\{\{|\{([A-Za-z_]\w*)?(:[^{}\n\"]*)?\}")
_WIDTH = re.compile(rb"([A-Za-z_]\w*)\$")
_FORMATS = re.compile(
    rb"(print|write)(ln)?$|format|panic|assert|todo|unreachable|unimplemented|anyhow|bail|ensure"
    rb"|^(\w+::)?(trace|debug|info|warn|error|log)$"
)
_SERDE_PATH = re.compile(
    rb'\b(?:default|skip_serializing_if|(?:de)?serialize_with|with|from|try_from|into) = "([\w:]+)"'
)
_EXPORTS = re.compile(rb"\b(no_mangle|wasm_bindgen|pyfunction|napi|tauri::command)\b")
_DOC_LINE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*//[/!] ?(.*?)\r?$", re.MULTILINE)
_RUNS = re.compile(rb"```+\s*((rust|no_run|should_panic|compile_fail|ignore|edition\d+)[, ]*)*$")
_LINK = re.compile(rb"\[`?(\w+(?:::\w+)*)(?:\(\)|!)?`?\](?![(\[:])|\]\((\w+(?:::\w+)*)\)")


def _read_formats(code: Code) -> None:
    """Read `"{LIMIT}"` in a macro that formats, and `#[error("{field}")]`."""
    data = code.syntax.source.data
    for found in _PLACEHOLDER.finditer(data):
        names = [(found.start(1), found[1])] if found[1] else []
        names += ((found.start(2) + w.start(), w[1]) for w in _WIDTH.finditer(found[2] or b""))
        content = code.syntax.node_at(*found.span()) if names else None
        string = content.parent if content and content.type == "string_content" else None
        if string and string.parent and string.parent.type == "token_tree":
            for start, name in names:
                if term := _formatted(code, string.parent, name, start):
                    code.use(term, start, start + len(name))


def _formatted(code: Code, arguments: Node, name: bytes, start: int) -> Term | None:
    """Return what a placeholder means, unless that is a local or a named argument."""
    holder = arguments.parent
    if holder is None or re.search(rb",\s*%b\s*=[^=]" % name, arguments.text or b""):
        return None
    if holder.type == "attribute" and holder.parent:
        item = next((n for n in siblings(holder.parent) if n.type != "attribute_item"), None)
        scope = code.scopes.opened_by(item)
        is_message = holder.children[0].text in (b"error", b"display")
        owner = scope.owner if scope and is_message else None
        return member_of(("symbol", owner), decode(name)) if owner else None
    macro = next((n for n in siblings(arguments, backwards=True) if n.type != "!"), None)
    term, is_reference = code.terms.name(decode(name), start)
    return term if macro and is_reference and _FORMATS.search(macro.text or b"") else None


def _read_serde(code: Code) -> None:
    data = code.syntax.source.data
    for found in _SERDE_PATH.finditer(data) if b"serde(" in data else ():
        string = code.syntax.node_at(*found.span(1)).parent
        attribute = string and string.parent and string.parent.parent
        if attribute and attribute.type == "attribute" and attribute.children[0].text == b"serde":
            _add_path(code, found.start(1), found[1], is_doc=False)


def _add_path(code: Code, start: int, path: bytes, *, is_doc: bool) -> None:
    term: Term | None = None
    for part in path.split(b"::"):
        name = decode(part)
        if term is None and name in ("crate", "self", "super"):
            term = ("path", "rust", name)
        else:
            term = member_of(term, name) if term else code.terms.name(name, start)[0]
            if term[0] in ("name", "symbol", "member") and name != "Self":
                code.use(term, start, start + len(part), "doc" if is_doc else "string")
        start += len(part) + 2


def _read_docs(code: Code) -> None:
    data = code.syntax.source.data
    has_references = b"```" in data or b"[`" in data
    for pieces in _doctests(code) if has_references else ():
        text = b"".join(piece for _, piece in pieces)

        def outer(name: str, text: bytes = text) -> Term:
            is_crate = name.islower() and name != "std" and b"%b::" % name.encode() in text
            return ("path", "rust", name) if is_crate else UNKNOWN

        whole = [(0, b"fn main() {\n"), *pieces, (0, b"}\n")]
        for term, start, end in embedded_uses(whole, code.extract, outer, "embedded.rs"):
            code.use(term, start, end, "doc")


def _doctests(code: Code) -> Iterator[list[Piece]]:
    """Yield the lines of each example that rustdoc compiles, and add the links between them."""
    pieces: list[Piece] = []
    fence = b""
    for line in _DOC_LINE.finditer(code.syntax.source.data):
        text = line[1]
        if text.lstrip().startswith(b"```"):
            yield from [pieces] if fence and _RUNS.match(fence) else ()
            pieces, fence = [], b"" if fence else text.strip()
        elif fence:
            hidden = re.match(rb"\s*#(?: |$)", text)
            skipped = hidden.end() if hidden else 0
            pieces.append((line.start(1) + skipped, text[skipped:] + b"\n"))
        else:
            for link in _LINK.finditer(text):
                group = link.lastindex or 1
                if b"`" in link[0] or b"::" in link[group] or link[group][:1].isupper():
                    _add_path(code, line.start(1) + link.start(group), link[group], is_doc=True)


def _is_exported(found: Found) -> bool:
    attributes = found.definition.decorators if found.definition else ()
    return any(_EXPORTS.search(attribute.text or b"") for attribute in attributes)


RULES = RuleSet(
    Scans(_read_formats),
    Scans(_read_serde),
    Scans(_read_docs),
    Outside(
        Defined(kind="function", when=_is_exported),
        "export",
        "another language calls it by its name",
        by_name=True,
    ),
)
