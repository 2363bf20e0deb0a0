"""Find the uses that Nuxt or `unplugin-auto-import` supplies with an import as it builds.

// utils/price.ts                   // app.vue
export function money(n) {}         <b>{{ money(1) }}</b>
"""

import re
from collections.abc import Iterator

from empryo.genome.analysis.variables import Variable, variables_of
from empryo.genome.base.source import encode
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.resolve.modules.base import ancestors
from empryo.genome.syntax.cache import parse

_SCANNED = re.compile(r"(^|/)(utils|composables|stores)/")
_COMPONENTS = re.compile(r"(^|/)(components|layouts)/.*\.vue$")
_SIGNS = ("nuxt.config.ts", "nuxt.config.js", "nuxt.config.mjs", "auto-imports.d.ts")


def _application(genome: Genome, path: str) -> str | None:
    """Return the nearest folder around a file in which imports are added, if there is one."""
    paths = genome.snapshot.paths
    return next((f for f in ancestors(path) if any(f + sign in paths for sign in _SIGNS)), None)


def auto_imported_uses(genome: Genome, path: str, name: str) -> Iterator[tuple[str, int]]:
    """Yield the path and the offset of each use of a file's export that has no import."""
    facts, folder = genome.facts(path), _application(genome, path)
    if folder is None or not (facts and name in facts.exports and _SCANNED.search(path)):
        return
    for user in genome.files:
        is_near = user.startswith(folder) and family_of(user).name == "typescript"
        if is_near and encode(name) in genome.snapshot.read_if_small(user):
            file, own = parse(genome.snapshot.source(user)), genome.facts(user)
            variables = variables_of(file)
            if own and name not in own.names and not _is_given(genome, user, name):
                uses = variables.of(Variable(name, variables.scopes.top))
                yield from ((user, use.node.start_byte) for use in uses)


def _is_given(genome: Genome, path: str, name: str) -> bool:
    """Return whether a name in a component's markup means one of its props or options."""
    links = (link for by_name in genome.links(path).values() for link in by_name)
    return path.endswith(".vue") and any(link.endswith(f".{name}") for link in links)


def why_found_by_place(genome: Genome, path: str, to: str) -> str:
    """Return what would no longer find a file after it has moved, or ""."""
    if (folder := _application(genome, path)) is None:
        return ""
    if _COMPONENTS.search(path.removeprefix(folder)):
        return "A template may name this component by its path"
    facts = genome.facts(path)
    names = facts.exports if facts else ()
    is_used = any(any(auto_imported_uses(genome, path, name)) for name in names)
    # Only the files directly in those folders are scanned.
    stays = to.rpartition("/")[0] == path.rpartition("/")[0]
    return "The build imports its exports from this folder" if is_used and not stays else ""
