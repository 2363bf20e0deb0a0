"""Tell what the `x` of `x.name` can be, where its term says more than its values do."""

import re

from empryo.genome.base.source import decode, encode
from empryo.genome.edit.rename.occurrences import files_matching
from empryo.genome.edit.rename.related_symbols import are_kindred
from empryo.genome.edit.rename.suspects import Suspect
from empryo.genome.extract.facts import Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import FOREIGN, NAMED

_LOADED = re.compile(rb"""\bimport\(\s*["']([^"']+)""")


def is_library_path(genome: Genome, evaluator: Evaluator, suspect: Suspect) -> bool:
    """Return whether the receiver is a literal, or a library's name such as `os.path`."""
    path, term = suspect.place.path, suspect.receiver or ("unknown",)
    if term[0] == "literal":
        before = genome.snapshot.read_if_small(path)[: suspect.place.start]
        return not re.search(rb"\w\.\Z", before[-2:])
    facts, names = genome.linked_facts(path), set[str]()
    while term[0] in ("member", "alias", "name") and not (term[0] == "name" and term[1] in names):
        if term[0] != "name":
            term = term[1]
        elif facts and term[1] in facts.names:
            names.add(term[1])
            term = facts.names[term[1]]
        else:
            return True
    return term[0] in ("module", "path") and evaluator.evaluate(path, term) == (FOREIGN,)


def is_part_of_a_library_object(genome: Genome, evaluator: Evaluator, suspect: Suspect) -> bool:
    """Return whether the receiver is like `db.session`, after `db = SQLAlchemy()`.

    That is an attribute which the project never sets, of a global that a library's class made.
    """
    path, receiver = suspect.place.path, suspect.receiver or ("unknown",)
    if receiver[0] != "member":
        return False
    held = evaluator.evaluate(path, receiver[1])
    variables = [s for v in held if v[0] in NAMED for s in genome.named(*v[1:])]

    def is_foreign(variable: Symbol) -> bool:
        if variable.parent or variable.value[0] != "call":
            return False
        made = variable.value[1]
        is_class = str(made[-1])[:1].isupper() and "Mock" not in str(made[-1])
        return is_class and evaluator.evaluate(variable.path, made) == (FOREIGN,)

    sets = rb"\b%b\s*=(?!=)" % re.escape(encode(receiver[2]))
    is_library = bool(variables) and all(map(is_foreign, variables))
    return is_library and not any(files_matching(genome, re.compile(sets), receiver[2]))


def is_module_a_value(
    genome: Genome, evaluator: Evaluator, symbol: Symbol, group: set[Key]
) -> bool:
    """Return whether some code may hold the symbol's module in a variable."""
    paths = {path for path, _ in group}
    loads = re.compile(
        rb"""import_module\(|__import__\(|sys\.modules|importorskip\(|import\.meta\.glob"""
        rb"""|\bimport\((?!\s*["'])"""
    )
    for path in (path for path in genome.files if are_kindred(path, family_of(symbol.path))):
        data = genome.snapshot.read_if_small(path)
        if loads.search(data):
            return True
        loaded = (genome.imports(path).get(decode(name), "") for name in _LOADED.findall(data))
        offered = (evaluator.lookup.export(module, symbol.name) for module in loaded if module)
        if any(value[1:] in group for values in offered for value in values):
            return True
        facts = genome.facts(path)
        for term, uses in facts.uses()[0].items() if facts and b"import" in data else ():
            is_whole = any(u[2] == "value" and data[u[1] : u[1] + 1] != b"." for u in uses)
            values = evaluator.evaluate(path, term) if is_whole and term[0] == "name" else ()
            if any(value[0] == "module" and value[1] in paths for value in values):
                return True
    return False
