"""`rename`, `move` and `delete`: the commands that apply one refactoring."""

import posixpath

from empryo.agent.surfaces.cli.edit import apply_batch
from empryo.agent.surfaces.cli.invocation import Invocation
from empryo.genome.query.targets import as_file


def rename(
    invocation: Invocation, target: str, name: str, text: bool, uses: list[str], **gate: bool
) -> int:
    operation = {"op": "rename", "target": target, "name": name}
    return _apply(invocation, operation, uses, gate, text=text)


def move(
    invocation: Invocation, target: str, path: str, text: bool, uses: list[str], **gate: bool
) -> int:
    genome = invocation.genome()
    root = genome.snapshot.project.root
    is_folder = any(file.startswith(f"{target}/") for file in genome.snapshot.paths)
    if not (is_folder or as_file(genome, target)):
        operation = {"op": "move", "target": target, "path": path}
    else:
        if path.endswith("/") or (root / path).is_dir():  # It goes into the folder, as with `mv`.
            path = posixpath.join(path, posixpath.basename(target.rstrip("/")))
        operation = {"op": "move_file", "path": target, "to": path}
    return _apply(invocation, operation, uses, gate, text=text)


def delete(invocation: Invocation, target: str, uses: list[str], **gate: bool) -> int:
    return _apply(invocation, {"op": "safe_delete", "target": target}, uses, gate)


def _apply(
    invocation: Invocation,
    operation: dict[str, str],
    uses: list[str],
    gate: dict[str, bool],
    *,
    text: bool = False,
) -> int:
    answer = uses[0] if uses in (["all"], ["none"]) else uses
    options = {key: value for key, value in (("uses", answer), ("text", text)) if value}
    return apply_batch(invocation, {"ops": [{**operation, **options}]}, **gate)
