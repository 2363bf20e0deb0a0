"""Notes which of a project's functions run under each test, fixture or import.

It is copied to `sitecustomize.py` on the test command's path, so it runs in the project's own
Python, imports nothing of Empryo, and works with any test runner. `plan.json` beside it names the
project's files and the functions that a runner calls. Each process writes its findings there too.
"""

from __future__ import annotations

import atexit
import importlib.machinery
import importlib.util
import json
import os
import sys
import threading
from pathlib import Path
from types import CodeType, FrameType


class Recorder:
    """Attributes each call to a context: the module that is loading, or else the last entry."""

    def __init__(self, folder: Path) -> None:
        plan = json.loads((folder / "plan.json").read_text("utf-8"))
        self._folder = folder
        self._files: dict[str, str] = plan["files"]
        self._entries = {tuple(entry) for entry in plan["entries"]}
        self._paths: dict[str, str | None] = {}
        # Code objects of two files can be equal, so a place is a path and a line.
        self._runs: dict[tuple[str, int], set[tuple[str, int]]] = {("", 0): set()}
        self._current = self._runs["", 0]
        self._entry: FrameType | None = None
        self._loading: list[tuple[FrameType, set[tuple[str, int]]]] = []

    def __call__(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            if path := self._path(frame.f_code):
                self._enter(frame, path)
        elif event == "return":
            if frame is self._entry:
                self._entry = None
            elif self._loading and frame is self._loading[-1][0]:
                self._current = self._loading.pop()[1]

    def _path(self, code: CodeType) -> str | None:
        name = code.co_filename
        if name not in self._paths:
            self._paths[name] = self._files.get(os.path.realpath(name))
        return self._paths[name]

    def _enter(self, frame: FrameType, path: str) -> None:
        code = frame.f_code
        if code.co_name == "<module>":
            loaded = self._runs.setdefault((path, 0), set())
            if frame.f_globals.get("__name__") != "__main__":
                self._loading.append((frame, self._current))
                self._current = loaded
            return
        if not (self._entry or self._loading) and (path, code.co_name) in self._entries:
            self._entry = frame
            self._current = self._runs.setdefault((path, code.co_firstlineno), set())
        self._current.add((path, code.co_firstlineno))

    def save(self) -> None:
        sys.setprofile(None)
        runs = [[context, list(places)] for context, places in list(self._runs.items())]
        (self._folder / f"run-{os.getpid()}.json").write_text(json.dumps(runs), "utf-8")


def _load_hidden_module(folder: Path) -> None:
    """Run the environment's own `sitecustomize`, which this one hides."""
    others = [entry for entry in sys.path if Path(entry) != folder]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    _load_hidden_module(Path(__file__).parent)
    recorder = Recorder(Path(__file__).parent)
    atexit.register(recorder.save)
    # Coverage tools and debuggers use the tracing hook, so this takes the profiling one.
    threading.setprofile(recorder)
    sys.setprofile(recorder)
