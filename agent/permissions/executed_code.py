"""Finds edits that would make the gate run a model's code, or quote a file that it may not read.

Checkers execute build scripts, macros and plugins, and compilers print included files in their
messages. Such an edit can do what a command can, so it needs the permission that a command needs.
"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from empryo.agent.base.closed_files import is_secret
from empryo.agent.engine.engine import Engine
from empryo.agent.permissions.policy import Policy
from empryo.agent.settings.permission_rule import Need
from empryo.genome.base.graph import reachable
from empryo.genome.base.plurals import listed
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import with_overlays
from empryo.genome.languages import language_of
from empryo.lsp_clients.discovery.project_code import CheckerRoot, Code, executed_by
from empryo.lsp_clients.discovery.trust import Vet
from empryo.lsp_clients.specs.tables import CheckerFamily, ServerSpec

_SCRIPT_IN_STRING = re.compile(rb"""["']([\w./-]+\.(?:rs|py|sh|[cm]?[jt]s))["']""")
_INCLUDES = {
    "rust": re.compile(
        rb"""(?:\binclude_str\b|\binclude_bytes\b|\binclude\s*(?=!|/)|::\s*include\b
          |\#\s*!?\s*\[[^\]]*?\bpath\s*(?==))(?:\s*(?:!\s*[(\[{]|=)\s*"([^"\\]*)")?""",
        re.VERBOSE,
    ),
    "c": re.compile(
        rb"""(?:(?:\#|%:)(?:\s|\\\n|/\*.*?\*/)*(?:include(?:_next)?|import|embed)\b|\.incbin\b)
          (?:\s*["<]([^">\\]*)[">])?""",
        re.VERBOSE,
    ),
}
"""These match where a compiler reads another file. The group is its path, if that is a string."""
_FRAGMENTS = (".in", ".inc", ".inl", ".def", ".ipp", ".tcc")
"""The suffixes of files that are compiled by being included."""


def execution_needs(
    engine: Engine, policy: Policy, before: Genome, changes: ChangeSet
) -> list[Need]:
    """Return a `shell` need for each checker that would run what `changes` write. It blocks."""
    if policy.decide([Need("test")]).verdict == "allow":
        return []  # A model that may run tests may already run its own code.
    snapshot = before.snapshot.with_overlays(changes.overlays)
    executed: dict[str, list[str]] = {}
    after: Genome | None = None
    for server, checker_root in engine.editing.sites(snapshot):
        if codes := executed_by(server, checker_root):
            after = after or with_overlays(before, changes.overlays)
            loaded = [
                Code(path, code.what) for code in codes for path in loaded_by(after, code.path)
            ]
            new = set(codes).difference(
                executed_by(server, replace(checker_root, snapshot=before.snapshot))
            )
            touched = _touched([*codes, *loaded], new, changes.files, checker_root)
            executed.setdefault(server.name, []).extend(map(str, touched))
    needs = [
        Need(
            "shell",
            name,
            reason=f"{name} runs {listed(list(dict.fromkeys(what)), 3)} when it checks this edit",
        )
        for name, what in executed.items()
        if what
    ]
    return needs + [
        Need(
            "shell",
            f"< {path}",
            irregular=True,
            reason=f"{user} would have the compiler read {path}",
        )
        for user, path in _new_includes(snapshot, changes)
    ]


def vet_against(base: Snapshot) -> Vet:
    """Keep a server from running what a batch has written so far, before that is permitted."""

    def vet(server: ServerSpec, checker_root: CheckerRoot) -> str:
        overlays = checker_root.snapshot.overlays.items()
        written = [path for path, data in overlays if base.overlays.get(path, ...) != data]
        if not (written and (codes := executed_by(server, checker_root))):
            return ""
        new = set(codes).difference(executed_by(server, replace(checker_root, snapshot=base)))
        touched = listed([*map(str, _touched(codes, new, written, checker_root))], 3)
        return touched and f"It would run {touched}, which this batch changes. Split the batch."

    return vet


def loaded_by(genome: Genome, script: str) -> list[str]:
    """Return the project's files that a script imports or names, at any distance."""

    def loads(path: str) -> Iterator[str]:
        folder = posixpath.dirname(path)
        named = _SCRIPT_IN_STRING.findall(genome.snapshot.read(path) or b"")
        others = [*genome.imports(path).values(), *genome.links(path)]
        others += (posixpath.normpath(posixpath.join(folder, name.decode())) for name in named)
        if path.endswith(".py"):  # Importing a Python module runs the packages around it.
            others += (f"{above.as_posix()}/__init__.py" for above in Path(path).parents)
        return (other for other in others if other in genome.code_entries)

    return sorted(reachable([script], loads) - {script}) if script in genome.code_entries else []


def _touched(
    codes: Iterable[Code],
    new: Collection[Code],
    written: Collection[str],
    checker_root: CheckerRoot,
) -> list[Code]:
    def real(path: str) -> str:
        return os.path.realpath(checker_root.root / path).casefold()

    files = {real(path): path for path in written}
    return [
        code
        for code in codes
        if code in new
        or real(code.path) in files
        or any(
            file.startswith(real(code.path) + os.sep)
            and _is_executed(code, checker_root.family, path)
            for file, path in files.items()
        )
    ]


def _is_executed(folder: Code, family: CheckerFamily, path: str) -> bool:
    if folder.only_settings:
        return family.is_settings(path) or "buildSrc" in path.split("/")
    return family.reads(path)


def _new_includes(after: Snapshot, changes: ChangeSet) -> Iterator[tuple[str, str]]:
    """Yield each changed file with what it newly includes that a model may not simply read."""
    for path, change in changes.files.items():
        language = language_of(path)
        family = language.family.name if language else ""
        for name, pattern in _INCLUDES.items():
            if name != family and not path.endswith(_FRAGMENTS):
                continue
            was, now = (
                Counter(pattern.findall(data or b"")) for data in (change.before, change.after)
            )
            for included in map(os.fsdecode, now - was):
                if not _is_readable(after, posixpath.dirname(path), included):
                    yield path, included or "a computed path"


def _is_readable(snapshot: Snapshot, folder: str, name: str) -> bool:
    """Return whether a model may read an include. One that is no file is a library's, or a typo."""
    root = snapshot.project.root
    if not name or "\0" in name or os.path.isabs(name) or is_secret(name):
        return False
    for base in dict.fromkeys([folder, ""]):
        real = Path(os.path.realpath(root / base / name))
        if real.is_relative_to(root) and real.relative_to(root).as_posix() in snapshot.paths:
            return not is_secret(real.relative_to(root).as_posix())
        if real.is_file():
            return False  # It is outside the project, or git ignores it.
    return ".." not in name.split("/")
