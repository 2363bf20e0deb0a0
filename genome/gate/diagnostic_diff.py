"""Tell new diagnostics from old ones that only moved, and merge those of several checkers."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property
from itertools import chain

from empryo.genome.base.source import decode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.extract.facts import Symbol
from empryo.genome.gate.changed_lines import ChangedLines, code_start, parameter_names
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.cache import parse

_QUOTED = re.compile(r"""[`"']([^`"'\n]+)[`"']""")
_QUOTED_TYPE = re.compile(r"""(?<!\w)([`"'])(.+?)\1(?![\w\]'"]| \|)""")
_LINE_NUMBER = re.compile(r"(?<=\bline )\d+|(?<=\w):\d+:\d+")
"""Matches the number in "already defined on line 5", which changes when code moves."""
_SHORTENED = re.compile(r"\.\.\. (\d+ more|omitted \d+)|\.\.\.$|\.\.\.[;>}]")
_QUALIFIER = re.compile(r"""(?:import\("[^"]*"\)\.|\b(?:[a-z_]\w*\.)+)(?=[A-Z])""")
_IMPORT = re.compile(r"import|^use_decl|^using_|include")
_RELATIVE = re.compile(r"""[`"']\.""")

_Key = Callable[[Genome, Diagnostic], Hashable]


def new_diagnostics(
    old: Sequence[Diagnostic],
    now: Sequence[Diagnostic],
    before: Genome,
    after: Genome,
    changes: ChangeSet,
) -> list[Diagnostic]:
    """Return the diagnostics in `now` that match none in `old`.

    Each old diagnostic matches at most one, so a second copy of an old error is new, unless it
    came with an import or with inlined code. The surest ways to match are tried first.
    """
    match = _Matcher(before, after, changes)
    unmatched, new = list(old), list(now)
    for keys in (
        (match.problem, match.line),
        (match.gist, match.line),
        (match.problem, match.symbol),
        (match.problem, match.text),
        (match.gist, match.text),
        (match.problem, match.moved_symbol),
        (match.problem, match.import_statement),
    ):
        if not (unmatched and new):
            break
        unmatched, new = match.by_keys(unmatched, new, keys)
    for is_same_place in (match.was_rewritten, match.was_extracted):
        unmatched, new = match.by_relation(unmatched, new, is_same_place)
    copied = match.by_problem(error for error in old if new and error.path in changes.files)
    return [
        error
        for error in new
        if not any(match.was_copied(was, error) for was in copied[match.problem(after, error)])
    ]


class _Matcher:
    """The ways in which a diagnostic after a change can be the same as one before it."""

    def __init__(self, before: Genome, after: Genome, changes: ChangeSet) -> None:
        self._before, self._after, self._changes = before, after, changes
        self._lines = ChangedLines(before, after, changes)
        self._unrenamed = cache(self._undo_renames)

    def by_keys(
        self, old: list[Diagnostic], now: list[Diagnostic], keys: Sequence[_Key]
    ) -> tuple[list[Diagnostic], list[Diagnostic]]:
        """Pair diagnostics that agree in all `keys`, none being `None`, and return the rest."""
        unmatched: dict[Hashable, list[Diagnostic]] = defaultdict(list)
        for diagnostic in old:
            unmatched[tuple(key(self._before, diagnostic) for key in keys)].append(diagnostic)
        new = []
        for diagnostic in now:
            values = tuple(key(self._after, diagnostic) for key in keys)
            if None not in values and (matches := unmatched.get(values)):
                matches.pop()
            else:
                new.append(diagnostic)
        return list(chain.from_iterable(unmatched.values())), new

    def by_relation(
        self,
        old: list[Diagnostic],
        now: list[Diagnostic],
        is_same_place: Callable[[Diagnostic, Diagnostic], bool],
    ) -> tuple[list[Diagnostic], list[Diagnostic]]:
        """Pair diagnostics of one problem in related places, and return the rest."""
        unmatched, new = self.by_problem(old if now else ()), []
        for diagnostic in now:
            candidates = unmatched[self.problem(self._after, diagnostic)]
            if was := next((was for was in candidates if is_same_place(was, diagnostic)), None):
                candidates.remove(was)
            else:
                new.append(diagnostic)
        return list(chain.from_iterable(unmatched.values())), new

    def by_problem(self, old: Iterable[Diagnostic]) -> dict[Hashable, list[Diagnostic]]:
        groups: dict[Hashable, list[Diagnostic]] = defaultdict(list)
        for diagnostic in old:
            groups[self.problem(self._before, diagnostic)].append(diagnostic)
        return groups

    def problem(self, genome: Genome, diagnostic: Diagnostic) -> Hashable:
        return diagnostic.severity, diagnostic.code, self._message(genome, diagnostic)

    def gist(self, genome: Genome, diagnostic: Diagnostic) -> Hashable:
        """Return the problem without what varies between runs: explanations, and members' order."""
        headline = _QUALIFIER.sub("", self._message(genome, diagnostic).partition("\n")[0])
        return diagnostic.severity, diagnostic.code, _QUOTED_TYPE.sub(_unordered, headline)

    def line(self, genome: Genome, diagnostic: Diagnostic) -> Hashable:
        path, line = diagnostic.path, diagnostic.line
        if genome is self._before:
            return path, line
        return self._lines.origin(path), self._lines.old_line(path, line)

    def symbol(self, genome: Genome, diagnostic: Diagnostic) -> Hashable:
        owner = self._owner(genome, diagnostic)
        return owner and (self._old_path(genome, diagnostic), self._unrenamed(owner.qualified))

    def text(self, genome: Genome, diagnostic: Diagnostic) -> Hashable:
        # Code that moved, even to another file of the batch, takes its errors along.
        line = self._lines.source(genome, diagnostic.path).line(diagnostic.line)
        path = "" if diagnostic.path in self._changes.files else diagnostic.path
        return path, self._unrenamed(decode(line.strip()))

    def moved_symbol(self, genome: Genome, diagnostic: Diagnostic) -> Hashable:
        """Return the name of the enclosing symbol, if the change took it from or to this file."""
        other = self._after if genome is self._before else self._before
        owner = self._owner(genome, diagnostic)
        if owner and not (other.facts(owner.path) and other.named(owner.path, owner.qualified)):
            return self._unrenamed(owner.qualified)
        return None

    def import_statement(self, genome: Genome, diagnostic: Diagnostic) -> Hashable:
        """Return the file, if the diagnostic is in one of its imports, which may be reordered."""
        if diagnostic.path not in self._changes.files or not genome.facts(diagnostic.path):
            return None
        source = self._lines.source(genome, diagnostic.path)
        start = code_start(source, diagnostic.line)
        statement = parse(source).root.first_child_for_byte(start)
        is_import = statement and _IMPORT.search(statement.type)
        return self._old_path(genome, diagnostic) if is_import else None

    def was_rewritten(self, old: Diagnostic, new: Diagnostic) -> bool:
        """Return whether top-level code was edited in place, which no symbol can tell."""
        return (
            old.path == self._lines.origin(new.path)
            and old.line in self._lines.replaced(new.path, new.line)
            and not all((self._owner(self._before, old), self._owner(self._after, new)))
        )

    def was_extracted(self, old: Diagnostic, new: Diagnostic) -> bool:
        """Return whether `new` is in a new symbol, which the code around `old` now uses."""
        owner = self._owner(self._after, new)
        return bool(
            owner
            and new.path in self._changes.files
            and self._gained_uses(old.path, self._owner(self._before, old), owner.name) > 0
            and not self._versions(self._before, owner)
        )

    def was_copied(self, old: Diagnostic, new: Diagnostic) -> bool:
        """Return whether the change copied `old`: with a package's import, or by inlining."""
        if self._lines.old_line(new.path, new.line):
            return False
        if old.unresolved_import:
            return not _RELATIVE.search(old.message)
        inlined = self._owner(self._before, old)
        return bool(
            inlined and self._gained_uses(new.path, self._owner(self._after, new), inlined.name) < 0
        )

    def _gained_uses(self, path: str, user: Symbol | None, name: str) -> int:
        """Return how much more often a symbol, or else its whole file, mentions `name` now."""
        counts = []
        for genome in (self._before, self._after):
            data = self._lines.source(genome, path).data
            if user and not (versions := self._versions(genome, user)):
                return 0
            texts = [data[part.start : part.end] for part in versions] if user else [data]
            counts.append(len(_word(name).findall(decode(b"\n".join(texts)))))
        return counts[1] - counts[0]

    def _versions(self, genome: Genome, symbol: Symbol) -> list[Symbol]:
        return genome.named(symbol.path, symbol.qualified) if genome.facts(symbol.path) else []

    def _owner(self, genome: Genome, diagnostic: Diagnostic) -> Symbol | None:
        source = self._lines.source(genome, diagnostic.path)
        return genome.enclosing(source.path, code_start(source, diagnostic.line))

    def _old_path(self, genome: Genome, diagnostic: Diagnostic) -> str:
        return diagnostic.path if genome is self._before else self._lines.origin(diagnostic.path)

    def _message(self, genome: Genome, diagnostic: Diagnostic) -> str:
        message = diagnostic.message
        if genome is self._before and self._renamed_parameters:
            line = decode(self._lines.source(genome, diagnostic.path).line(diagnostic.line))
            owner = self._owner(genome, diagnostic)
            for function, was, name in self._renamed_parameters:
                if function in message or function in line or (owner and owner.name == function):
                    message = re.sub(rf"""(?<=[`"']){re.escape(was)}(?=[`"'])""", name, message)
        return self._unrenamed(message)

    @cached_property
    def _renamed_parameters(self) -> list[tuple[str, str, str]]:
        """Each function that has a parameter of another name in the same position, with both."""
        renamed = []
        for path in self._changes.files:
            for old in self._before.outline(path) if self._before.facts(path) else ():
                for new in self._versions(self._after, old)[:1]:
                    were = parameter_names(self._before, old)
                    names = parameter_names(self._after, new)
                    renamed += [
                        (old.parent if old.name.startswith("__") else old.name, was, name)
                        for was, name in zip(were, names, strict=False)
                        if len(were) == len(names) and was not in names and name not in were
                    ]
        return renamed

    def _undo_renames(self, text: str) -> str:
        text = _LINE_NUMBER.sub("", text)
        for was, _, name in reversed(self._changes.vacated):
            text = re.sub(rf"(?<![\w.]){re.escape(name)}(?!\w)", was, text) if name else text
        for was, name, *_ in reversed(self._changes.renames):
            text = _word(name).sub(was, text)
        return text


def _word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")


def _unordered(quoted: re.Match[str]) -> str:
    """Return a type in a form that does not depend on the order of its unions and properties."""
    text = quoted[2]
    if _SHORTENED.search(text):
        return "..."  # Which members are left out depends on their order.
    return " ".join(sorted(re.findall(r"[\w$]+|[^\s()]", text))) if set("|{") & set(text) else text


def deduplicate(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Sort by location. Where two checkers report one name on a line, keep the more severe."""
    by_line: dict[tuple[str, int], list[Diagnostic]] = defaultdict(list)
    for diagnostic in sorted(dict.fromkeys(diagnostics), key=lambda d: d.severity != "error"):
        kept = by_line[diagnostic.path, diagnostic.line]
        if not any(_is_duplicate(diagnostic, other) for other in kept):
            kept.append(diagnostic)
    return [diagnostic for line in sorted(by_line) for diagnostic in by_line[line]]


def _is_duplicate(first: Diagnostic, second: Diagnostic) -> bool:
    names, others = set(_QUOTED.findall(first.message)), set(_QUOTED.findall(second.message))
    has_same_subject = bool(names and others) and (names <= others or others <= names)
    has_same_text = first.message.casefold() == second.message.casefold()
    if first.source == second.source:
        return has_same_text and first.severity != second.severity  # It was judged in two roles.
    return has_same_subject or has_same_text
