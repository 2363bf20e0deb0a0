"""List the definitions that nothing uses, and that `safe_delete` deletes without a question."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import Source, encode
from empryo.genome.edit.move.obstacles import Obstacles, Surroundings, is_listing
from empryo.genome.edit.rename.occurrences import (
    PROSE,
    files_matching,
    is_comment_or_doc,
    is_never_a_use,
    is_text_node,
)
from empryo.genome.edit.rename.places import Usage
from empryo.genome.edit.rename.suspects import linked_starts
from empryo.genome.edit.rename.uses import UseFinder
from empryo.genome.extract.facts import TYPE_KINDS, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import SCRIPTS, language_of
from empryo.genome.query.by_name import outside_uses
from empryo.genome.syntax.cache import parse

_WORD = re.compile(rb"[\w$\x80-\xff]+")


class _WithoutSearch(UseFinder):
    """Judges the symbols that have no sites, and whose names are spelled nowhere else."""

    def usage(self, symbol: Symbol) -> Usage:
        group = self.related.group({symbol[:2]})
        is_alone = len(group) == 1
        return Usage(group, [], [], self._outside.places(group, is_used=False) if is_alone else [])


def unused_symbols(
    genome: Genome, paths: Sequence[str] = (), folders: Sequence[Path] = ()
) -> list[Symbol]:
    """Return the unused symbols in `paths`, which are files or folders, or in the whole project.

    `folders` hold the installed packages, whose classes may call a member of a subclass.
    """
    around, finder = Surroundings(genome), _WithoutSearch(genome, folders)
    prefixes = tuple(f"{path.rstrip('/')}/".removeprefix("./") for path in paths or ["."])
    by_name: dict[bytes, list[Symbol]] = defaultdict(list)
    for path in genome.files:
        language = language_of(path)
        if language and language.name in SCRIPTS and f"{path}/".startswith(prefixes):
            for symbol in _without_sites(around, path):
                by_name[encode(symbol.name)].append(symbol)
    spelled = set(_spelled_elsewhere(genome, by_name))
    unused: dict[tuple[str, str], Symbol] = {}
    candidates = (symbol for same in by_name.values() for symbol in same if symbol not in spelled)
    for symbol in sorted(candidates, key=lambda symbol: (symbol.path, symbol.start)):
        is_inside_unused = (symbol.path, symbol.qualified.partition(".")[0]) in unused
        is_reached = is_inside_unused or outside_uses(genome, symbol)
        if not (is_reached or any(around.conventions.reasons(symbol))):
            with suppress(BadInput):  # What no operation can remove is not listed.
                obstacles = Obstacles(around, symbol, finder.usage(symbol))
                if not any(chain(obstacles.reasons(), obstacles.users(), obstacles.doubts())):
                    unused[symbol[:2]] = symbol
    return list(unused.values())


def _without_sites(around: Surroundings, path: str) -> Iterator[Symbol]:
    """Yield a file's definitions that only they themselves, imports and export lists name."""
    genome, facts = around.genome, around.genome.facts(path)
    assert facts
    for qualified, same in facts.by_name.items() if not facts.partial else ():
        symbol = same[0]
        is_local = symbol.parent and facts.kinds.get(symbol.parent, TYPE_KINDS).isdisjoint(
            TYPE_KINDS
        )
        is_plain = _WORD.fullmatch(encode(symbol.name.lstrip("#"))) and symbol.name != "default"
        if is_local or not is_plain or any(each.implicit for each in same):
            continue
        others = [
            (user, site[0])
            for user, sites in genome.incoming(path).get(qualified, ())
            for site in sites
            if site[3] != "import"
            if user != path or not any(each.start <= site[0] < each.end for each in same)
        ]
        # Only a script's `export default name` and the like are listings that look like uses.
        may_be_listed = len(others) < 3 and not path.endswith(".py") and not symbol.parent
        is_free = not others or (may_be_listed and all(is_listing(around, *at) for at in others))
        if is_free and not (genome.overrides(path, qualified) or around.api.publisher(symbol)):
            yield symbol


def _spelled_elsewhere(genome: Genome, by_name: Mapping[bytes, list[Symbol]]) -> Iterator[Symbol]:
    """Yield the symbols whose names stand where they may be uses. Each file is read once."""
    waiting = {name.lstrip(b"#"): list(same) for name, same in by_name.items()}
    for source in files_matching(genome, _WORD):
        if source.path.endswith(PROSE) or is_never_a_use(source.path):
            continue
        present = waiting.keys() & set(_WORD.findall(source.data))
        if not present:
            continue
        taken = linked_starts(genome, source.path)
        for word in _WORD.finditer(source.data):
            name, start = word[0], word.start()
            if name not in present or not waiting[name] or {start, start - 1} & taken:
                continue
            may_be_member, may_be_any = _reach(source, *word.span())
            for symbol in list(waiting[name]):
                is_own = symbol.path == source.path and symbol.start <= start < symbol.end
                if not is_own and (may_be_any or (may_be_member and symbol.parent)):
                    waiting[name].remove(symbol)
                    yield symbol
        waiting = {name: same for name, same in waiting.items() if same}


def _reach(source: Source, start: int, end: int) -> tuple[bool, bool]:
    """Return whether an unlinked name may mean a member, and whether it may mean any symbol."""
    language = language_of(source.path)
    if language is None or language.mask or source.data.endswith(b".", 0, start):
        return True, True
    node = parse(source).node_at(start, end)
    if is_comment_or_doc(node):
        return False, False
    is_keyword = node.parent and node.parent.type in ("keyword_argument", "keyword_pattern")
    return bool(is_keyword or "property" in node.type), is_text_node(node)
