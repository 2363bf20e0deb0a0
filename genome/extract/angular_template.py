"""Link an Angular template that has a file of its own to the components that name it."""

import re

from empryo.genome.extract.bindings import Names, read_uses
from empryo.genome.extract.components import template_selector
from empryo.genome.extract.rules.document import Document
from empryo.genome.extract.script_terms import ScriptTerms
from empryo.genome.extract.script_uses import read_further_uses
from empryo.genome.syntax.cache import parse

_BINDING = re.compile(rb"""[\])]=["']|\*ng[A-Z]|@(?:if|for|switch) \(""")


def read_template(document: Document) -> None:
    """Add the template's uses. Without bindings, it is Angular's only if a component names it."""
    source = document.source
    is_sure = bool(_BINDING.search(source.data))
    if not (is_sure or b"{{" in source.data) or b"{%" in source.data:
        return
    syntax = parse(source, keep=False)
    if syntax.is_too_deep():
        return
    names = Names(syntax)
    assert isinstance(names.terms, ScriptTerms)
    names.terms.template_of = ("templated", ("selected", template_selector(source.path)), is_sure)
    read_further_uses(names.bind_all(), names.terms)
    read_uses(names)
    for term, uses in names.uses.items():
        for start, end, _ in uses:
            document.use(term, start, end)
    names.close()
