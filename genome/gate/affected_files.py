"""Find the files whose diagnostics a change can alter."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial

from empryo.genome.base.graph import reachable
from empryo.genome.base.source import encode
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Inference
from empryo.genome.gate.checks.settings_syntax import settings_error
from empryo.genome.gate.config_files import (
    can_loosen,
    governs,
    inclusions,
    is_inert,
    needs_a_checker,
    unloosened,
)
from empryo.genome.gate.dependents import Dependents
from empryo.genome.gate.interface import outline
from empryo.genome.gate.interface.units import WHOLE, Names, words
from empryo.genome.gate.prune_by_name import NameTracer
from empryo.genome.index.genome import Genome
from empryo.genome.languages import families_in, family_of, is_source, language_of
from empryo.genome.languages.profile import Family, is_script
from empryo.genome.resolve.modules.base import ancestors

_REFERENCE = re.compile(rb"///\s*<reference\b[^>]*")
_HEADER = re.compile(r"\.h(h|pp|xx)?$")
_COMPILER_FLAGS = (
    ".clangd",
    "compile_flags.txt",
    "compile_commands.json",
    "build/compile_commands.json",
)
_CHECKER_SETTINGS = {
    "python": ("pyproject.toml", "ty.toml", "pyrightconfig.json", "pyrefly.toml", "mypy.ini"),
    "typescript": ("package.json",),
}


@dataclass(frozen=True)
class AffectedFiles:
    """The files that must be checked for one change."""

    possible: set[str]
    """Every file that may be affected. It errs towards too many, which costs only time."""
    certain: set[str]
    """The changed files and all that import them, at any distance. A pass must cover these."""
    imports: list[tuple[str, str]]
    """Each direct importer of a changed file, paired with that file."""
    settings: dict[Family, set[str]]
    """The changed files that configure how a language family is built or checked."""
    old_settings: dict[str, bytes | None]
    """Each settings file whose change could switch a check off, with that change undone."""
    unsupported: set[str]
    """Code that may be affected and that Empryo does not parse."""
    narrowed: Callable[[Inference], set[str]]
    """Returns the part of `possible` that matters to a kind of checker. It does blocking I/O."""
    altered: Callable[[str], Names]
    """Returns the names of a file whose interface may change. It does blocking I/O."""
    unaffected: Callable[[Iterable[str]], set[str]]
    """Returns the files that use no altered name, and so need no checker. It does blocking I/O."""
    unreadable: dict[str, str]
    """The settings files that were not applied to the check, each with the reason."""


def find_affected_files(
    before: Genome, after: Genome, changes: ChangeSet, links: Mapping[str, str] | None = None
) -> AffectedFiles:
    """Follow `changes` through imports, includes, settings and `links`. Does blocking I/O."""
    changed = {path for path in changes.files if language_of(path)}
    created_or_deleted = {
        path for path, change in changes.files.items() if None in (change.before, change.after)
    }
    dependents = Dependents(before, after, created_or_deleted)
    included = inclusions(before, changes)
    includers = set[str]().union(*included.values())
    certain = reachable(changed | includers, dependents.resolved)
    linked = set[str]().union(*map(dependents.direct, _aliases(certain, links or {})))
    possible = dependents.transitive(certain | linked)

    # Tracing names rules out none of the files in `always`.
    always = dependents.transitive(includers | linked)
    old_settings: dict[str, bytes | None] = {}
    settings: dict[Family, set[str]] = {}
    sources = dependents.sources
    for family in families_in(sources):
        for path, change in changes.files.items():
            if governs(family, path) and not is_inert(path, change):
                always |= {source for source in sources if family_of(source) is family}
                if needs_a_checker(family, path, change):
                    settings.setdefault(family, set()).add(path)
                if can_loosen(family, path, change):
                    strict = unloosened(path, change, before.snapshot, after.snapshot)
                    old_settings |= {path: strict} if strict != change.after else {}
    for path in changed:
        # A header that no file includes may be forced on all of them by the compiler's flags.
        is_old_header = _HEADER.search(path) and path not in created_or_deleted
        is_forced = is_old_header and (
            dependents.resolved(path) <= {path} or _is_in_flags(before, path)
        )
        if is_forced or _global_imports(before, path) != _global_imports(after, path):
            always |= dependents.compiled_with(path)

    @cache
    def narrowed(inference: Inference) -> set[str]:
        if inference == "unknown" or always >= possible:
            return possible | always
        tracer = NameTracer(before, after, dependents, possible, inference == "returns")
        return tracer.affected(changes) | always

    @cache
    def trace() -> tuple[NameTracer, set[str]]:
        tracer = NameTracer(before, after, dependents, possible, True, only_names=True)
        return tracer, tracer.affected(changes)

    @cache
    def altered_words(family: Family) -> Names | None:
        paths = [path for path in certain if family_of(path) is family]
        is_mixed = any(family_of(path) is not family for path in changed if family.world)
        return None if is_mixed else outline.altered_words(before, after, changes, paths)

    def altered(path: str) -> Names:
        if family_of(path).name not in outline.FAMILIES:
            return trace()[0].altered(path)
        names = altered_words(family_of(path))
        return frozenset([WHOLE]) if names is None else names

    def is_unaffected(path: str) -> bool:
        if path not in possible or path in always or path in changed:
            return False
        if family_of(path).name not in outline.FAMILIES:
            return path not in trace()[1]
        return altered(path).isdisjoint({WHOLE, *words(after.snapshot.read_if_small(path))})

    unparsed = {
        path
        for path, change in changes.files.items()
        if path not in changed
        if is_source(path) or is_script(path, partial(bytes, change.after or change.before or b""))
    }
    remaining = after.snapshot.paths
    return AffectedFiles(
        possible=possible | always,
        certain=certain,
        imports=sorted(
            (importer, path)
            for path in changed & remaining
            for importer in dependents.resolved(path) & remaining
            if importer != path and path in after.imports(importer).values()
        ),
        settings=settings,
        old_settings=old_settings,
        unsupported=unparsed | included.keys(),
        narrowed=narrowed,
        altered=altered,
        unaffected=lambda paths: set(filter(is_unaffected, paths)),
        unreadable=_unreadable_settings(after, changed),
    )


def _global_imports(genome: Genome, path: str) -> set[str | bytes]:
    """Return the packages and libraries that a TypeScript file loads, which may declare globals."""
    if family_of(path).name != "typescript" or path not in genome.entries:
        return set()
    external = (name for name, module in genome.imports(path).items() if not module)
    packages = (name for name in external if not name.startswith((".", "node:")))
    return {*packages, *_REFERENCE.findall(genome.snapshot.read_if_small(path))}


def _is_in_flags(genome: Genome, header: str) -> bool:
    """Return whether the compiler's flags name a header, as they do with `-include`."""
    flags = (folder + name for folder in ancestors(header) for name in _COMPILER_FLAGS)
    name = encode(header.rpartition("/")[2])
    return any(name in genome.snapshot.read_if_small(path) for path in flags)


def _aliases(paths: set[str], links: Mapping[str, str]) -> set[str]:
    """Return the other names that links give to `paths`, under which code may import them."""
    aliases = {
        link + path.removeprefix(target)
        for link, target in links.items()
        for path in paths
        if path == target or path.startswith(f"{target}/")
    }
    return set(filter(language_of, aliases))


def _unreadable_settings(genome: Genome, changed: set[str]) -> dict[str, str]:
    """Return the settings around changed files that do not parse, and that checkers pass over."""
    snapshot = genome.snapshot
    paths = {
        folder + name
        for path in changed
        for folder in ancestors(path)
        for name in _CHECKER_SETTINGS.get(family_of(path).name, ())
    }
    return {
        path: f"it does not parse at line {error[0]}, so checkers ignore its settings. Fix it."
        for path in sorted(paths & snapshot.paths)
        if (error := settings_error(path, snapshot.read_if_small(path)))
    }
