"""Prove with canaries that a checker would report a type error in each file that matters."""

import posixpath
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

from empryo.genome.source import Source
from empryo.lsp_clients import canaries
from empryo.lsp_clients.client import ERROR, WARNING, Item
from empryo.lsp_clients.packages import crossings, is_declaration
from empryo.lsp_clients.stage import Stage, unreadable
from empryo.lsp_clients.state import State
from empryo.lsp_clients.table import Family

_REMEMBERED_PROOFS = 100_000


@dataclass(frozen=True)
class Claim:
    """That `path` reports the misuse of a definition in one of `targets`."""

    path: str
    targets: frozenset[str]
    imported: str = ""
    """How to speak of the targets; empty when the target is the file itself."""


def claims(
    family: Family,
    state: State,
    must_see: Collection[str],
    imports: Collection[tuple[str, str]],
    changed: Collection[str],
    answers: Mapping[str, Sequence[Item]],
) -> list[Claim]:
    """What has to be proved before the silence of `must_see` counts."""
    found = [Claim(path, frozenset([path])) for path in sorted(must_see)]
    direct: dict[str, set[str]] = {}
    for importer, imported in sorted(imports):
        found.append(Claim(importer, frozenset([imported]), imported))
        direct.setdefault(importer, set()).add(imported)
    for crossing in crossings(family, state, sorted(must_see), {*must_see, *changed}):
        inside = tuple(posixpath.join(folder, "") for folder in crossing.folders)
        if any(path.startswith(inside) for path in direct.get(crossing.importer, ())):
            continue
        # No copy stands in for a package that is not found at all. Unless the change is in that
        # package, it is one more missing dependency, and the report shows it as such.
        if not any(path.startswith(inside) for path in changed) and any(
            item.code in family.unresolved_imports and crossing.name in item.message
            for item in answers[crossing.importer]
        ):
            continue
        found.append(Claim(crossing.importer, crossing.entries, f"the sources of {crossing.name}"))
    return found


async def blind_spots(
    name: str,
    family: Family,
    stage: Stage,
    state: State,
    claims: Sequence[Claim],
    keep_open: Collection[str],
) -> dict[str, str]:
    """The files whose claims fail, each with the reason."""
    keys = _keys(family, state, claims)
    unproved = [claim for claim in claims if keys[claim] not in stage.sighted]
    if not unproved:
        return {}

    paths = {path for claim in unproved for path in (claim.path, *claim.targets)}
    numbers = {
        path: number
        for number, path in enumerate(sorted(paths))
        if not unreadable(path, state.read(path))
    }
    importers = {claim.path for claim in unproved if claim.imported}
    planted = {
        path: canaries.plant(
            Source(path, state.read(path)),
            number,
            family.language_id(path),
            probe_imports=path in importers,
        )
        for path, number in numbers.items()
    }
    trial = state.with_texts({path: each.data for path, each in planted.items()})
    client = await stage.show(trial, keep_open)
    answers = await client.pull({claim.path for claim in unproved})

    if len(stage.sighted) > _REMEMBERED_PROOFS:
        stage.sighted.clear()
    blind: dict[str, str] = {}
    for claim in unproved:
        severities = _severities(claim, planted[claim.path], answers[claim.path], numbers)
        if ERROR in severities:
            stage.sighted.add(keys[claim])
        else:
            blind.setdefault(claim.path, f"{name} {_reason(family, claim, severities)}")
    return blind


def _keys(family: Family, state: State, claims: Sequence[Claim]) -> dict[Claim, Hashable]:
    """A proof holds while the file's text, the settings and the set of files stay the same."""
    marks = state.marks
    world = hash(
        frozenset(path if family.is_source(path) else (path, marks[path]) for path in marks)
    )
    return {claim: (claim, marks[claim.path], world) for claim in claims}


def _severities(
    claim: Claim, planted: canaries.Planted, items: Sequence[Item], numbers: Mapping[str, int]
) -> set[int]:
    lines = planted.import_lines if claim.imported else [planted.own_line]
    wanted = {numbers[path] for path in claim.targets if path in numbers}
    return {
        item.severity
        for item in items
        if item.line in lines and wanted & canaries.quoted(item.message)
    }


def _reason(family: Family, claim: Claim, severities: set[int]) -> str:
    if WARNING in severities:
        return "is set to report a wrong call there as a warning only"
    if claim.imported:
        return (
            f"does not follow its import to {claim.imported}; "
            "it reads a stub, a built or installed copy, or nothing"
        )
    if family.language_id(claim.path).startswith("javascript"):
        return "reports no type errors there; switch on `checkJs` or add `// @ts-check`"
    if is_declaration(claim.path):
        return "reports no type errors there; `skipLibCheck` skips declaration files"
    return "reports no type errors there; its settings or a comment in the file exempt it"
