"""Prove with canaries that a checker would report a type error in each file that matters."""

from collections.abc import Collection, Hashable, Iterable, Sequence

from empryo.genome.source import Source
from empryo.lsp_clients import canaries
from empryo.lsp_clients.client import ERROR, WARNING, Item
from empryo.lsp_clients.stage import Stage
from empryo.lsp_clients.state import State
from empryo.lsp_clients.table import Family

_REMEMBERED_PROOFS = 100_000

Pair = tuple[str, str]
"""A file that should report an error, and the file whose definition the error misuses."""


async def blind_spots(
    name: str,
    family: Family,
    stage: Stage,
    state: State,
    must_see: Collection[str],
    imports: Collection[Pair],
    keep_open: Collection[str],
) -> dict[str, str]:
    """The files of `must_see` that fail their canaries, each with the reason."""
    pairs = [*((path, path) for path in sorted(must_see)), *sorted(imports)]
    keys = _keys(family, state, pairs)
    unproved = [pair for pair in pairs if keys[pair] not in stage.sighted]
    if not unproved:
        return {}

    paths = sorted({path for pair in unproved for path in pair})
    tokens = {path: canaries.token(number) for number, path in enumerate(paths)}
    importers = {path for path, imported in unproved if path != imported}
    planted = {
        path: canaries.plant(
            Source(path, state.read(path)),
            tokens[path],
            family.language_id(path),
            probe_imports=path in importers,
        )
        for path in paths
    }
    trial = state.with_texts({path: each.data for path, each in planted.items()})
    client = await stage.show(trial, keep_open)
    answers = await client.pull({path for path, _ in unproved})

    if len(stage.sighted) > _REMEMBERED_PROOFS:
        stage.sighted.clear()
    blind: dict[str, str] = {}
    for path, imported in unproved:
        lines = [planted[path].own_line] if path == imported else planted[path].import_lines
        severities = _severities(answers[path], lines, tokens[imported])
        if ERROR in severities:
            stage.sighted.add(keys[path, imported])
        else:
            blind.setdefault(path, _reason(name, family, path, imported, severities))
    return blind


def _keys(family: Family, state: State, pairs: Iterable[Pair]) -> dict[Pair, Hashable]:
    """A proof holds while the file's text, the settings and the set of files stay the same."""
    world = hash(
        frozenset(
            (path, None if family.is_source(path) else mark) for path, mark in state.marks.items()
        )
    )
    return {pair: (*pair, state.marks[pair[0]], world) for pair in pairs}


def _severities(items: Sequence[Item], lines: Collection[int], token: str) -> set[int]:
    return {item.severity for item in items if item.line in lines and token in item.message}


def _reason(name: str, family: Family, path: str, imported: str, severities: set[int]) -> str:
    if WARNING in severities:
        return f"{name} is set to report a wrong call there as a warning only"
    if path != imported:
        return (
            f"{name} does not follow its import to {imported}; "
            "it reads a stub, a built or installed copy, or nothing"
        )
    if family.language_id(path).startswith("javascript"):
        return f"{name} reports no type errors there; switch on `checkJs` or add `// @ts-check`"
    if ".d." in path.rpartition("/")[2] and family.name == "typescript":
        return f"{name} reports no type errors there; `skipLibCheck` skips declaration files"
    return f"{name} reports no type errors there; its settings or a comment in the file exempt it"
