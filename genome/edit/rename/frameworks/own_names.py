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
_BUILDS_NAME = re.compile(rb"""["']_(\{|%s|["'] *\+)""")
_MAKES_REPR = re.compile(rb"@[\w.]*(dataclass|define|frozen|attr\.s)\b")


def follow_own_name(renaming: Renaming) -> None:
    symbol = renaming.symbol
    if symbol.kind == "field":
        _confirm_descriptor(renaming, symbol)
    if symbol.kind not in ("class", "function"):
        return
    head = renaming.code_of(symbol)[: symbol.name_starts[0] - symbol.start]
    if _COMMAND.search(head):
        renaming.confirm(symbol, f"The command line takes its command's name from {symbol.name}.")
    given = list(_handlers(renaming, symbol))
    handlers = b"\n".join(map(renaming.code_of, given))
    hooks = (hook for each in given for hook in _hooks(renaming, each))
    name = re.escape(renaming.old)
    reason = f"This string may come from the name of {renaming.old}, as `__name__` gives it."
    if keyed := _KEYED_BY_NAME.search(b"\n".join(map(renaming.code_of, hooks))):
        old, new = (each.lower() if keyed[1] else each for each in (renaming.old, renaming.new))
        offer_strings(renaming, rf"""(?<=["'])({re.escape(old)})(?=["'])""", new, reason)
    compared = rf"""__name__(?:\)? [=!]=|,| in [(\[{{][^\n]*?) *["']({name})["']"""
    offer_strings(renaming, compared, renaming.new, reason)
    if symbol.kind == "class" and renaming.models.is_model(("instance", *symbol[:2])):
        offer_strings(renaming, _AS_MODEL.format(name), renaming.new, reason)
    # A message such as "Length must be 2" spells the name too, and is no repr.
    own_repr = rf"""["'<]{name}\(|<{name} """.encode()
    is_spelled = re.search(own_repr, _without_docs(renaming, symbol))
    is_made = _MAKES_REPR.search(head) or FOREIGN in renaming.models.classes.lineage(*symbol[:2])
    if symbol.kind == "class" and not is_spelled and (is_made or _READS_NAME.search(handlers)):
        offer_strings(renaming, _IN_REPR.format(name), renaming.new, reason, in_tests=True)


def _confirm_descriptor(renaming: Renaming, field: Symbol) -> None:
    """Ask about a descriptor that makes another name from its own, which some code spells."""
    made = (s for s in renaming.named_in(field.path, field.start, field.end) if s.kind == "class")
    hooks = (hook for each in made for hook in renaming.declarations(each[:2], "__set_name__"))
    if any(_BUILDS_NAME.search(renaming.code_of(hook)) for hook in hooks):
        for source, match in renaming.search(r"\.py$", rf"(?<=\._){re.escape(renaming.old)}\b"):
            reason = f"The descriptor {field.qualified} may keep its value under this name."
            renaming.offer(source, match.span(), renaming.new, reason)


def _handlers(renaming: Renaming, symbol: Symbol) -> Iterator[Symbol]:
    """Yield the definitions that are given this one: its bases, metaclasses and decorators."""
    for owner in renaming.declarations(symbol[:2]) if symbol.kind == "class" else [symbol]:
        yield from [owner] * (symbol.kind == "class")
        end = owner.header[1] if owner.kind == "class" else owner.name_starts[0]
        yield from renaming.named_in(owner.path, owner.start, end)


def _hooks(renaming: Renaming, handler: Symbol) -> list[Symbol]:
    """Return the part of a handler that runs when it is given a definition."""
    if handler.kind != "class":
        return [handler]
    names = (f"{handler.qualified}.__{name}__" for name in ("init_subclass", "new", "init", "call"))
    return [hook for name in names for hook in renaming.genome.named(handler.path, name)]


def _without_docs(renaming: Renaming, symbol: Symbol) -> bytes:
    return re.sub(rb'(?s)""".*?"""', b"", renaming.code_of(symbol))


def offer_strings(
    renaming: Renaming, pattern: str, new: str, reason: str, *, in_tests: bool = False
) -> None:
    """Ask about the first group of each match that is in a Python string, and has no meaning."""
    for source, match in renaming.search(r"\.py$", pattern):
        if (in_tests and not is_test(source.path)) or not renaming.genome.facts(source.path):
            continue
        node = parse(source).node_at(*match.span(1))
        is_string = node.type == "string_content" and not is_comment_or_doc(node)
        if is_string and match.start(1) not in linked_starts(renaming.genome, source.path):
            renaming.offer(source, match.span(1), new, reason)
