"""Make rope do the operations that `refactoring_tasks` draws. It needs `pip install rope`."""

import posixpath
from pathlib import Path
from typing import Any

from rope.base.project import Project
from rope.refactor import change_signature, move, rename

from empryo.genome.index.genome import Genome
from empryo.genome.query.targets import locate_entity


def apply(root: Path, genome: Genome, op: dict[str, Any]) -> None:
    """Apply `op` to the files of `genome`. Raises whatever rope raises if it refuses or fails."""
    sources = ["src"] if (root / "src").is_dir() else []
    project = Project(str(root), ropefolder=None, source_folders=sources)
    try:
        project.do(_changes(project, genome, op))
    finally:
        project.close()


def _changes(project: Project, genome: Genome, op: dict[str, Any]) -> Any:
    if op["op"] == "move_file":
        stem = posixpath.basename(op["to"]).removesuffix(".py")
        return rename.Rename(project, project.get_file(op["path"])).get_changes(stem)
    symbol = locate_entity(genome, op["target"])
    file = project.get_file(symbol.path)
    offset = len(genome.snapshot.source(symbol.path).data[: symbol.name_starts[-1]].decode())
    is_method = symbol.kind in ("method", "property")
    if op["op"] == "rename":
        return rename.Rename(project, file, offset).get_changes(op["name"], in_hierarchy=is_method)
    if op["op"] == "move":
        if not (destination := project.get_file(op["path"])).exists():
            destination.create()
        return move.create_move(project, file, offset).get_changes(destination)
    first, second, *_ = *op["parameters"], None
    if isinstance(first, dict) and "was" in first:
        offset = file.read().index(first["was"], file.read().index("(", offset) + 1)
        return rename.Rename(project, file, offset).get_changes(first["name"])
    changer = change_signature.ChangeSignature(project, file, offset)
    names = [name for name, _ in changer.get_args()]
    start = int(names[0] in ("self", "cls"))
    if isinstance(first, dict):
        change = change_signature.ArgumentAdder(start, "_extra", value=first["argument"])
    else:
        order = list(range(len(names)))
        order[start : start + 2] = names.index(first), names.index(second)
        change = change_signature.ArgumentReorderer(order)
    return changer.get_changes([change], in_hierarchy=is_method)
