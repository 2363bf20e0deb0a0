"""Recognise the definitions that tools and frameworks may reach by convention or by reflection.

Nothing here is sure, so a deletion asks about it, and `unused` leaves it out.
"""

import io
import posixpath
import re
from collections.abc import Iterator
from functools import cache

from empryo.genome.base.source import decode, encode
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.extract.facts import CALLABLE_KINDS, TYPE_KINDS, Facts, Symbol, Term
from empryo.genome.languages import family_of
from empryo.genome.resolve.values import FOREIGN, NAMED

_LOADED_BY_PATH = re.compile(
    r"""(^|/)(\w*settings(/[^/]+)?|conf|gunicorn\.conf|noxfile|dodo|fabfile|[aw]sgi|urls|apps|formats
        |(migrations|versions|management/commands|templatetags)/[^/]+)\.py$
    |(^|/)([\w.-]+\.(config|stories)|\.\w+rc|\+[\w.@-]+|hooks(\.server|\.client)|gulpfile
        |(app|pages|routes|api)/(.+/)?(page|layout|route|loading|error|template|not-found|index)
        |(pages|routes)/.+|middleware|instrumentation)\.[cm]?[jt]sx?$""",
    re.VERBOSE,
)
_SERVED = re.compile(r"(\w+_)?app(lication)?\d*|lambda_handler")
_MAKES_AN_OBJECT = re.compile(r"[^=]*=\s*(new )?[\w$.]+\(")
_OF_FILES = frozenset(dir(io.TextIOWrapper) + dir(io.BufferedRandom))
_LOOKS_AT_ITSELF = re.compile(rb"""\b(getattr\((self|cls), *[^\s"']|(dir|vars)\((self|cls)\))""")
_NAMES_A_MEMBER = re.compile(rb"""[.:]|(\[|,\s*)["']| import """)
_DECORATOR = re.compile(rb"^[ \t]*@([\w$.]+)", re.MULTILINE)
_ONLY_WRAPS = re.compile(
    r"(^|\.)(staticmethod|classmethod|\w*property|[gs]etter|deleter|overload|final|abstract\w+"
    r"|(lru_)?cache|wraps|total_ordering|(async)?contextmanager|dataclass|define|frozen|s|unique"
    r"|runtime_checkable|deprecated|no_type_check|singledispatch\w*|fixture)$"
)


def is_loaded_by_path(path: str) -> bool:
    """Return whether a tool finds a file by its place, and takes names from it."""
    return bool(_LOADED_BY_PATH.search(path))


class Conventions:
    """Finds the reasons why a definition that no code names may still be used."""

    def __init__(self, resolver: ImportResolver) -> None:
        self._resolver, self._genome = resolver, resolver.genome
        self.reader_of = cache(self._find_reader)
        self._modules_in = cache(self._find_modules)

    def reasons(self, symbol: Symbol) -> Iterator[str]:
        """Yield sentences about the symbol's definition."""
        name, facts = symbol.qualified, self._genome.facts(symbol.path)
        for decorator in self._decorators(symbol):
            if not (_ONLY_WRAPS.search(decorator) or self._is_wrapper(symbol.path, decorator)):
                yield f"@{decorator} may hand {name} to other code."
        if symbol.parent:
            yield from self._as_part(symbol)
        elif facts and _is_exported(facts, name) and not name.startswith("_"):
            if is_loaded_by_path(symbol.path) or self._is_served(symbol):
                yield f"A tool may load {symbol.path} and look for {name}."
            elif reader := self.reader_of(symbol.path):
                yield f"{reader} takes its whole module, and may look for {name}."
        if facts and not (symbol.parent or facts.exports or facts.imports):
            yield from self._as_global(symbol)
        if symbol.path.endswith(".d.ts"):
            yield f"{name} describes code that is elsewhere."

    def _as_global(self, symbol: Symbol) -> Iterator[str]:
        """Yield the files that may take a name from a script which is no module."""
        genome, word = self._genome, encode(symbol.name)
        for path in genome.files if not symbol.path.endswith(".py") else ():
            facts = genome.facts(path) if family_of(path) is family_of(symbol.path) else None
            is_unbound = facts and word in facts.packed_uses and symbol.name not in facts.names
            if facts and is_unbound and ("name", symbol.name) in facts.uses()[0]:
                yield f"{path} may take {symbol.name} for a global."

    def _is_served(self, symbol: Symbol) -> bool:
        """Return whether a symbol looks like an application, or is an object that none imports."""
        if _SERVED.fullmatch(symbol.name):
            return True
        is_object = symbol.kind == "variable" and not symbol.name.isupper()
        is_made = is_object and _MAKES_AN_OBJECT.match(self._genome.signature(symbol))
        return bool(is_made) and self._genome.users_of(symbol.path) in ([], [symbol.path])

    def _is_wrapper(self, path: str, decorator: str) -> bool:
        """Return whether a decorator is a function of the project that returns a wrapper."""
        genome, values = self._genome, self._resolver.evaluator.lookup.name(path, decorator)
        functions = (s for value in values if value[0] in NAMED for s in genome.named(*value[1:]))
        bodies = (genome.snapshot.source(s.path).data[s.start : s.end] for s in functions)
        return any(re.search(rb"\bwraps\(|\breturn _?(wrap|inner)", body) for body in bodies)

    def _decorators(self, symbol: Symbol) -> list[str]:
        data = self._genome.snapshot.source(symbol.path).data
        return list(map(decode, _DECORATOR.findall(data[symbol.start : symbol.name_starts[0]])))

    def _as_part(self, symbol: Symbol) -> Iterator[str]:
        """Yield the reasons why a class may use a field or an inner class without naming it."""
        genome, classes = self._genome, self._resolver.evaluator.classes
        names = symbol.qualified.split(".")
        outer = (".".join(names[:length]) for length in range(1, len(names)))
        owners = [owner for name in outer for owner in genome.named(symbol.path, name)]
        is_data = symbol.kind in ("field", "constant", "variable", *TYPE_KINDS)
        for owner in owners if is_data else ():
            line = classes.lineage(owner.path, owner.qualified)
            bases = [base for _, path, name in line if path for base in genome.named(path, name)]
            is_made = any(self._decorators(b) or "metaclass" in genome.signature(b) for b in bases)
            if symbol.path.endswith(".py") and (is_made or FOREIGN in line):
                yield f"{owner.name} may be built from its fields, of which {symbol.name} is one."
            elif owner.kind in ("enum", "variable", "constant") and self._is_passed(owner):
                yield f"Some code takes {owner.name} as a whole, with {symbol.name} in it."
        if symbol.name in _OF_FILES and symbol.path.endswith(".py") and symbol.kind != "field":
            yield f"A library may take {symbol.parent} for a file, and call {symbol.name}."
        ancestors = classes.lineage(symbol.path, symbol.parent)
        is_script_hook = re.match("_[a-z]", symbol.name) and not symbol.path.endswith(".py")
        if is_script_hook and FOREIGN in ancestors:
            yield f"A base of {symbol.parent} may call {symbol.name}, as streams call _read."
        for _, path, name in ancestors:
            for base in genome.named(path, name) if path else ():
                if _LOOKS_AT_ITSELF.search(genome.snapshot.source(path).data, base.start, base.end):
                    yield f"{base.name} looks its members up by names that it computes."
        if any(owner.kind in CALLABLE_KINDS for owner in owners[:-1]):
            yield f"{symbol.parent} is made inside a function, which may hand it to other code."
        if owners and owners[-1].kind in ("variable", "constant") and self._is_passed(owners[-1]):
            yield f"Some code takes {owners[-1].name} as a whole, and may look for {symbol.name}."

    def _is_passed(self, owner: Symbol) -> bool:
        genome = self._genome
        return any(
            not genome.snapshot.source(path).data.startswith(b".", site[1])
            for path, site in genome.sites(owner.path, owner.qualified)
            if site[3] in ("value", "import")
        )

    def _find_reader(self, module: str) -> str:
        """Return a place that passes a module on as a value, or loads it by its name."""
        stem = re.sub(r"(/(__init__|index))?\.[^/]*$", "", module)
        genome, word = self._genome, encode(posixpath.basename(stem))
        for path in genome.linked_files:
            facts = genome.linked_facts(path)
            is_imported = module in genome.imports(path).values()
            is_near = is_imported or (facts and word in facts.packed_uses)
            if is_near and (line := self._modules_in(path).get(module)):
                return f"{path}:{line}"
        return ""

    def _find_modules(self, path: str) -> dict[str, int]:
        """Return the modules that a file takes as a whole, each with a line that does."""
        facts, source = self._genome.linked_facts(path), self._genome.snapshot.source(path)
        lines: dict[str, int] = {}
        for term, uses in facts.uses()[0].items() if facts else ():
            if not _is_dotted(term):
                continue
            for start, end, kind in uses:
                if kind in ("value", "string") and not _NAMES_A_MEMBER.match(source.data, end):
                    values = self._resolver.evaluator.evaluate(path, term)
                    lines |= {v[1]: source.line_of(start) for v in values if v[0] == "module"}
                    break
        return lines


def _is_exported(facts: Facts, name: str) -> bool:
    terms = (("symbol", name), ("name", name), ("alias", ("name", name)))
    return name in facts.exports or any(term in terms for term in facts.exports.values())


def _is_dotted(term: Term) -> bool:
    return term[0] in ("name", "path", "module") or (term[0] == "member" and _is_dotted(term[1]))
