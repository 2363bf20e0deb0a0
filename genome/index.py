"""Keep a project's genome in step with its disk."""

import threading
from dataclasses import replace

from empryo.genome.derive import Progress, derive
from empryo.genome.graph import Genome
from empryo.genome.project import Project
from empryo.genome.scan import scan
from empryo.genome.snapshot import Overlays
from empryo.genome.store import DamagedCache, Store

__all__ = ["Index", "Progress"]


class Index:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._disk: Genome | None = None
        self._overlaid: Genome | None = None

    def current(self, overlays: Overlays, progress: Progress | None = None) -> Genome:
        with self._lock:
            try:
                return self._current(overlays, progress)
            except DamagedCache:
                self._disk = self._overlaid = None
                return self._current(overlays, progress)

    def _current(self, overlays: Overlays, progress: Progress | None) -> Genome:
        snapshot = scan(self._project)
        before = self._disk
        if before is None or before.store.discarded:
            store = Store(self._project.state("cache"))
            before, self._overlaid = Genome(snapshot, store, store.manifest()), None
        disk = derive(before, snapshot, progress)
        if disk.entries is not before.entries:
            disk.store.save(disk.entries, disk.unsaved)
            disk, self._overlaid = replace(disk, unsaved={}), None
        self._disk = disk
        if not overlays:
            return disk
        # From one keystroke to the next, the last overlaid genome is the nearer start.
        self._overlaid = derive(self._overlaid or disk, snapshot.with_overlays(overlays))
        return self._overlaid
