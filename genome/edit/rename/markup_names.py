"""Rename what markup spells in its own way: in kebab case, or as a key and a variable at once.

<price-tag :unit-price="a" />    ->    <cost-tag :unit-cost="a" />
<Tag {size} />                         <Tag width={size} />
"""

from collections.abc import Collection, Iterable, Iterator

from empryo.genome.base.source import Source, encode
from empryo.genome.edit.rename.places import Place
from empryo.genome.extract.facts import UNKNOWN, Key
from empryo.genome.index.genome import Genome
from empryo.genome.languages import language_of
from empryo.genome.languages.markup.model import camel_case, kebab_case
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import FOREIGN, NAMED
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import Span, TextEdit
from empryo.genome.syntax.tree import ParsedFile

_ENTRY = "shorthand_property_identifier"


def markup_edits(
    source: Source, evaluator: Evaluator, group: set[Key], spans: Iterable[Span], new: str
) -> dict[int, TextEdit]:
    """Return the edits for those uses of `group` that are no ordinary names, by their offset."""
    syntax = parse(source) if language_of(source.path) else None
    if not (syntax and syntax.markup.framework):
        return {}
    return {span[0]: edit for span in spans if (edit := _edit(syntax, evaluator, group, span, new))}


def _edit(
    syntax: ParsedFile, evaluator: Evaluator, group: set[Key], span: Span, new: str
) -> TextEdit | None:
    markup, written = syntax.markup, syntax.chars[span[0] : span[1]]
    roles = {word.role for word in markup.words if word.span == span}
    if "model" in roles:
        return *span, b"v-model:" + encode(new)
    if "content" in roles:
        return None
    is_kebab = "-" in written or ("tag" in roles and written.islower())
    spelled = encode(kebab_case(new) if is_kebab else new)
    shorthand = markup.shorthands.get(span)
    if not is_shorthand(syntax, span):
        return (*span, spelled) if roles else None
    meant = set(_meanings(syntax, evaluator, group, span))
    key = spelled if "key" in meant or not meant else encode(written)
    value = encode(new if "variable" in meant else camel_case(written))
    if meant == {"key", "variable"}:
        return *span, key
    if shorthand:
        return *shorthand.span, shorthand.longhand % (key, value)
    return *span, b"%b: %b" % (key, value)


def is_shorthand(syntax: ParsedFile, span: Span) -> bool:
    """Return whether a name in markup is a key and a variable, which may be two symbols."""
    is_entry = syntax.markup.holding(*span) and syntax.node_at(*span).type == _ENTRY
    return bool(is_entry) or span in syntax.markup.shorthands


def _meanings(
    syntax: ParsedFile, evaluator: Evaluator, group: set[Key], span: Span
) -> Iterator[str]:
    """Yield which of a shorthand's two parts mean `group`: the `key`, the `variable` or both."""
    path = syntax.source.path
    facts = evaluator.memo.facts(path)
    for term, uses in facts.uses()[0].items() if facts else ():
        if any(use[:2] == span for use in uses):
            values = evaluator.evaluate(path, term)
            if any(value[0] == "symbol" and value[1:] in group for value in values):
                yield "key" if term[0] == "key" else "variable"


def stray_attributes(
    genome: Genome, evaluator: Evaluator, name: str, homes: Collection[str]
) -> Iterator[Place]:
    """Yield the attributes that may give the prop `name`, which is defined in one of `homes`.

    Their component is not known, as if it is registered globally, or it has no such prop and may
    pass it on.
    """
    components = [path for path in genome.files if path.endswith((".vue", ".svelte"))]
    near = {path for home in homes for path in (home, *genome.users_of(home))}
    taken = [("key", ("parameter", ("member", ("exports",), "default"), at), name) for at in (0, 1)]
    props = (
        value
        for path in near.intersection(components)
        for term in taken
        for value in evaluator.evaluate(path, term)
    )
    if not any(value[0] == "symbol" and value[1] in homes for value in props):
        return
    for path in components:
        facts, source = genome.facts(path), genome.snapshot.source(path)
        for term, uses in facts.uses()[0].items() if facts else ():
            if term[::2] != ("key", name) or term[1][0] not in ("unknown", "parameter"):
                continue
            is_foreign = term[1] != UNKNOWN and FOREIGN in evaluator.evaluate(path, term[1][1])
            if is_foreign or any(value[0] in NAMED for value in evaluator.evaluate(path, term)):
                continue
            attributes = {
                word.span for word in parse(source).markup.words if word.role != "content"
            }
            reason = f"This attribute may reach the prop {name}."
            for start, end, _ in uses:
                if (start, end) in attributes:
                    yield Place(path, start, end, source.line_of(start), reason=reason)
