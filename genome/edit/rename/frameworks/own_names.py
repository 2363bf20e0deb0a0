"""Ask about the strings that hold a class's or a function's name, which Python gives as data.

KINDS[cls.__name__] = cls           assert repr(jar) == "Jar(size=2)"
KINDS["Jar"]
"""

import re
from collections.abc import Iterator

from empryo.genome.edit.rename.frameworks.renaming import Renaming
from empryo.genome.edit.rename.occurrences import is_comment_or_doc
from empryo.genome.edit.rename.suspects import linked_starts
from empryo.genome.extract.facts import Symbol
from empryo.genome.languages import is_test
from empryo.genome.resolve.values import FOREIGN
from empryo.genome.syntax.cache import parse

_READS_NAME = re.compile(rb"\.__(?:qual)?name__\b(\.lower\(\))?")
_KEYED_BY_NAME = re.compile(
    rb"(?:\[|\.setdefault\(|\.append\(|\bname\w* = )[^\n\"']*?\b(?:cls|klass|f|fn|func\w*|obj|c)"
    rb"\.__name__(\.lower\(\))?"
)
_COMMAND = re.compile(rb"^@[\w.]+\.(command|group)\b(?!\(\s*(name\s*=\s*)?[\"'])", re.MULTILINE)
_IN_REPR = r"""(?:[<"'(\[=]|[,:] |\w\.)({})(?=\\?\(|' object|[ .:]\w.*>)"""
_AS_MODEL = r"""(?:through|to|model|_MODEL) ?= ?["'](?:\w+\.)?({})["']"""
_MAKES_REPR = re.compile(rb"@[\w.]*(dataclass|define|frozen|attr\.s)\b")


def follow_own_name(renaming: Renaming) -> None:
    symbol = renaming.symbol
    if symbol.kind not in ("class", "function"):
        return
    head = renaming.code_of(symbol)[: symbol.name_starts[0] - symbol.start]
    if _COMMAND.search(head):
        renaming.confirm(symbol, f"The command line takes its command's name from {symbol.name}.")
    handlers = b"\n".join(map(renaming.code_of, _handlers(renaming, symbol)))
    name = re.escape(renaming.old)
    if keyed := _KEYED_BY_NAME.search(handlers):
        old, new = (each.lower() if keyed[1] else each for each in (renaming.old, renaming.new))
        _offer(renaming, rf"""(?<=["'])({re.escape(old)})(?=["'])""", new, in_tests=False)
    compared = rf"""__name__(?:\)? [=!]=|,| in [(\[{{][^\n]*?) *["']({name})["']"""
    _offer(renaming, compared, renaming.new, in_tests=False)
    if symbol.kind == "class" and renaming.models.is_model(("instance", *symbol[:2])):
        _offer(renaming, _AS_MODEL.format(name), renaming.new, in_tests=False)
    is_spelled = re.search(rf"""["'<]{name}[( ]""".encode(), _without_docs(renaming, symbol))
    is_made = _MAKES_REPR.search(head) or FOREIGN in renaming.models.classes.lineage(*symbol[:2])
    if symbol.kind == "class" and not is_spelled and (is_made or _READS_NAME.search(handlers)):
        _offer(renaming, _IN_REPR.format(name), renaming.new, in_tests=True)


def _handlers(renaming: Renaming, symbol: Symbol) -> Iterator[Symbol]:
    """Yield the definitions that are given this one: its bases, metaclasses and decorators."""
    for owner in renaming.declarations(symbol[:2]) if symbol.kind == "class" else [symbol]:
        yield from [owner] * (symbol.kind == "class")
        end = owner.header[1] if owner.kind == "class" else owner.name_starts[0]
        yield from renaming.named_in(owner.path, owner.start, end)


def _without_docs(renaming: Renaming, symbol: Symbol) -> bytes:
    return re.sub(rb'(?s)""".*?"""', b"", renaming.code_of(symbol))


def _offer(renaming: Renaming, pattern: str, new: str, *, in_tests: bool) -> None:
    reason = f"This string may come from the name of {renaming.old}, as `__name__` gives it."
    for source, match in renaming.search(r"\.py$", pattern):
        if (in_tests and not is_test(source.path)) or not renaming.genome.facts(source.path):
            continue
        node = parse(source).node_at(*match.span(1))
        is_string = node.type == "string_content" and not is_comment_or_doc(node)
        if is_string and match.start(1) not in linked_starts(renaming.genome, source.path):
            renaming.offer(source, match.span(1), new, reason)
