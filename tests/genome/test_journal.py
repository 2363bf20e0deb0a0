import errno
import itertools
import os
import subprocess
import sys

import pytest

from empryo.genome.edit.changeset import Change, ChangeSet
from empryo.genome.edit.journal import Journal
from empryo.genome.errors import BadInput, Unavailable
from empryo.genome.project import Project
from tests.conftest import tree

BEFORE = {"a.py": b"a", "gone.sh": b"gone", "z.py": b"z"}
AFTER = {"a.py": b"A", "new/deep/b.py": b"", "z.py": b"Z"}
CHANGES = ChangeSet({p: Change(BEFORE.get(p), AFTER.get(p)) for p in sorted(BEFORE | AFTER)})
STEPS = ("replace", "unlink", "fsync", "mkdir")


@pytest.fixture
def journal(write):
    root = write(BEFORE)
    journal = Journal(Project(root))
    (Project(root).state("data") / "journal").mkdir(parents=True)
    return journal


def test_undo_is_exact_and_goes_back_several_batches(journal, root):
    for path in ("a.py", "gone.sh"):
        (root / path).chmod(0o751)
    journal.commit(CHANGES)
    assert tree(root) == AFTER
    assert (root / "a.py").stat().st_mode & 0o777 == 0o751
    journal.commit(ChangeSet({"a.py": Change(b"A", b"AA")}))
    assert journal.undo() == ["a.py"]
    assert journal.undo() == list(CHANGES.files)
    assert (tree(root), sorted(os.listdir(root))) == (BEFORE, sorted(BEFORE))
    assert (root / "gone.sh").stat().st_mode & 0o777 == 0o751
    with pytest.raises(BadInput, match="No batch"):
        journal.undo()


def test_undo_refuses_to_lose_later_work(journal, root):
    journal.commit(CHANGES)
    (root / "z.py").write_bytes(b"mine")
    with pytest.raises(BadInput, match=r"z\.py changed"):
        journal.undo()
    assert tree(root) == AFTER | {"z.py": b"mine"}


def test_a_changed_or_read_only_file_stops_the_batch(journal, root):
    (root / "z.py").chmod(0o444)
    with pytest.raises(BadInput, match="read-only"):
        journal.commit(CHANGES)
    (root / "z.py").chmod(0o644)
    (root / "z.py").write_bytes(b"mine")
    with pytest.raises(BadInput, match="changed after being read"):
        journal.commit(CHANGES)
    assert tree(root) == BEFORE | {"z.py": b"mine"}


def test_a_record_of_format_1_can_be_undone(journal, root):
    record = (
        '{"format": 1, "files": {"a.py": ["b2xk", "YQ=="]}, "modes": {"a.py": 420}, "folders": []}'
    )
    (Project(root).state("data") / "journal" / "00000001.applied").write_text(record)
    assert journal.undo() == ["a.py"]
    assert (root / "a.py").read_bytes() == b"old"


def at_step(number, fault):
    """Replacements for the calls that write, of which the `number`th runs `fault` first."""
    counter = itertools.count()

    def faulty(real):
        def call(*arguments, **options):
            if next(counter) == number:
                fault()
            return real(*arguments, **options)

        return call

    return {name: faulty(getattr(os, name)) for name in STEPS}


def test_a_full_disk_at_any_step_leaves_all_or_nothing(journal, root, monkeypatch):
    faults = []

    def full():
        faults.append(True)
        raise OSError(errno.ENOSPC, "No space left on device")

    for step in itertools.count():
        with monkeypatch.context() as patched:
            for name, call in at_step(step, full).items():
                patched.setattr(os, name, call)
            try:
                journal.commit(CHANGES)
            except Unavailable:
                assert (tree(root), sorted(os.listdir(root))) == (BEFORE, sorted(BEFORE))
                continue
        assert tree(root) == AFTER
        if len(faults) <= step:
            break
        journal.undo()
    assert step > 10


KILLED = """
import os, signal, sys
from pathlib import Path
from tests.genome.test_journal import *
vars(os).update(at_step(int(sys.argv[2]), lambda: os.kill(os.getpid(), signal.SIGKILL)))
journal = Journal(Project(Path(sys.argv[1])))
journal.undo() if sys.argv[3] == "undo" else journal.commit(CHANGES)
"""


@pytest.mark.parametrize("action", ["commit", "undo"])
def test_a_kill_at_any_step_leaves_all_or_nothing(action, journal, root, pytestconfig):
    start, goal = (BEFORE, AFTER) if action == "commit" else (AFTER, BEFORE)
    if action == "undo":
        journal.commit(CHANGES)
    halves = 0
    for step in itertools.count():
        command = [sys.executable, "-c", KILLED, str(root), str(step), action]
        assert subprocess.run(command, cwd=pytestconfig.rootpath).returncode in (0, -9)
        halves += tree(root) not in (start, goal)
        journal.recover()
        if tree(root) == goal:
            break
        assert tree(root) == start
    assert halves > 3
