"""List a project's files by git's ignore rules."""

import os
import posixpath
import time
from collections.abc import Iterator
from contextlib import suppress

import pygit2

from empryo.genome.project import Project, user_folder
from empryo.genome.snapshot import Snapshot, Stamp

_NEVER_SOURCE = frozenset({".git", "node_modules", "__pycache__"})
# A file written twice within one tick of a coarse file-system clock keeps its times.
_CLOCK_TICK_NS = 2_000_000_000


def scan(project: Project) -> Snapshot:
    """The disk as it is now."""
    now = time.time_ns()
    files: dict[str, Stamp] = {}
    for path, entry in _walk(project):
        with suppress(FileNotFoundError):
            stat = entry.stat(follow_symlinks=False)
            unsettled = now if abs(now - stat.st_ctime_ns) < _CLOCK_TICK_NS else 0
            files[path] = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, unsettled)
    return Snapshot(project, files)


def repository(project: Project) -> pygit2.Repository | None:
    try:
        return pygit2.Repository(project.root, pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
    except pygit2.GitError:
        return None


def _ignore_rules(project: Project) -> pygit2.Repository:
    """An empty private repository laid over a plain folder, so that its .gitignore counts."""
    from filelock import FileLock

    folder = project.state("cache")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "ignore.lock"):
        if not (folder / "ignore.git" / "HEAD").exists():
            pygit2.init_repository(folder / "ignore.git", bare=True)
        rules = pygit2.Repository(folder / "ignore.git")
    rules.workdir = str(project.root)
    return rules


def _tracked(git: pygit2.Repository) -> set[str]:
    """Tracked files and their folders: ignore rules do not apply to them."""
    paths: set[str] = set()
    # libgit2 cannot read a sparse or split index; the ignore rules alone then decide.
    with suppress(pygit2.GitError):
        for entry in git.index:
            path = entry.path
            while path and path not in paths:
                paths.add(path)
                path = posixpath.dirname(path)
    return paths


def _walk(project: Project) -> Iterator[tuple[str, os.DirEntry[str]]]:
    git = repository(project)
    tracked = _tracked(git) if git else set()
    rules = git or _ignore_rules(project)

    def is_ignored(path: str) -> bool:
        # pygit2 takes only valid UTF-8 here, which a file's name need not be.
        return bool(rules.path_is_ignored(path.encode(errors="replace").decode()))

    own_state = {str(user_folder("cache")), str(user_folder("data"))}
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            entries = list(os.scandir(project.root / folder))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
        if folder and any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        for entry in entries:
            path = folder + entry.name
            if entry.name in _NEVER_SOURCE or entry.path in own_state:
                continue
            if entry.is_dir(follow_symlinks=False):
                if path in tracked or not is_ignored(path + "/"):
                    folders.append(path + "/")
            elif entry.is_file(follow_symlinks=False) and (path in tracked or not is_ignored(path)):
                yield path, entry
