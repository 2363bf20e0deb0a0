"""Tell, without reading the disk, that nothing in a project has changed."""

import time
from collections.abc import Generator, Set

from empryo.genome.project import Project
from empryo.genome.scan import Listing

# Network and container mounts may send no events at all, so silence is believed only so long.
_BELIEVED_SECONDS = 30


class Watch:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._folders: set[str] = set()
        self._events: Generator[Set[tuple[object, str]], None, None] | None = None
        self._quiet_until = 0.0

    def is_quiet(self, listing: Listing) -> bool:
        """Whether all is as it was at the last scan. On `False`, the caller must scan."""
        import watchfiles

        was_watching = self._folders == listing.folders.keys()
        if not was_watching:
            self.close()
            self._folders = set(listing.folders)
            # One watch for each listed folder: a recursive one would take in node_modules.
            self._events = watchfiles.watch(
                *(self._project.root / folder for folder in self._folders),
                watch_filter=None,
                debounce=1,
                step=1,
                rust_timeout=1,
                yield_on_timeout=True,
                recursive=False,
                force_polling=False,
            )
        try:
            events = next(self._events) if self._events else None
        except (OSError, RuntimeError, StopIteration):
            # The system is out of watches, or a folder has gone. Scanning is slower, and as right.
            self._events = events = None
        root = f"{self._project.root}/"
        if any(f"{path}/".removeprefix(root) in self._folders for _, path in events or ()):
            self.close()  # A folder that was made again, as by a checkout, has lost its watch.
        has_events = events is None or bool(events)
        now = time.monotonic()
        if was_watching and not has_events and now < self._quiet_until and listing.rules_hold():
            return True
        self._quiet_until = now + _BELIEVED_SECONDS
        return False

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events, self._folders = None, set()
