"""Proves with canaries that a checker would report a type error in each file that matters."""

import logging
import posixpath
import re
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from empryo.genome.base.source import Source, encode
from empryo.genome.edit.checker import CheckRequest, CrossFileReference
from empryo.lsp_clients.canaries.conditional_code import skipped_edit
from empryo.lsp_clients.canaries.import_probes import package_imports
from empryo.lsp_clients.canaries.inject import Planted, plant, quoted_files
from empryo.lsp_clients.discovery.file_state import ProjectState, why_unsendable
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import (
    ERROR,
    INCOMPLETE,
    WARNING,
    Diagnostics,
    RawDiagnostic,
)
from empryo.lsp_clients.specs.tables import CheckerFamily, ServerSpec

_MAX_CACHED_PROOFS = 100_000
_DEPRECATED = "empryo_deprecated_{}_"
_EXEMPT = "reports no type errors there; its settings or a comment in the file exempt it"
_PARTLY_READ = "skips functions without annotations, and files that its settings or comments exempt"
_NOT_FOLLOWED = (
    "does not follow its import to {}; it reads a stub, a built or installed copy, or nothing"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Probe:
    """A test that the checker reports, in `path`, the misuse of a definition in `targets`."""

    path: str
    targets: frozenset[str]
    imported: str = ""
    """What messages call the targets. It is empty when the target is the file itself."""
    reference: CrossFileReference | None = None
    """The use whose definition is misspelt, in a family whose canaries cannot be imported."""

    @classmethod
    def through(cls, path: str, reference: CrossFileReference) -> "Probe":
        return cls(path, frozenset([reference.path]), reference.path, reference)


@dataclass(frozen=True)
class CanaryVerifier:
    """Finds the files of one check in which a checker's silence proves nothing."""

    server: ServerSpec
    family: CheckerFamily
    request: CheckRequest
    before: ProjectState
    after: ProjectState
    touched: Collection[str]
    """The files that differ between the two states."""
    unsendable: Collection[str]
    """The files that cannot be sent to the checker."""
    diagnostics: Diagnostics
    """Those of `after`, without canaries."""
    fetch: Callable[[ProjectState, Collection[str], Collection[str]], Awaitable[Diagnostics]]
    """Requests the diagnostics of some files in a state, with some more files kept open."""
    proofs: dict[Hashable, str]
    """The cache of earlier probes, each with why it failed, or an empty string."""
    import_roots: Collection[Path]

    async def unverified(self) -> dict[str, str]:
        """Return the files where an error would go unreported, each with the reason."""
        must_see = sorted(set(self.request.must_see).difference(self.unsendable))
        if not self.family.marker:
            return self._named(dict.fromkeys(must_see, "cannot be tested with a type error there"))
        changed = set(filter(self.family.is_source, self.touched))
        probes = await in_thread(lambda: list(self._probes(must_see, changed)))
        sample, doubt = None, self._still_importable(changed - self.after.fingerprints.keys())
        is_unproved = not self.server.vetted and not any(probe.imported for probe in probes)
        if is_unproved and len(self.diagnostics) > 1:
            sample = await in_thread(self._any_cross_file_probe)
            doubt = doubt or ("" if sample else "could not be tested with a use across files")
        failures = await self._run([*probes, *filter(None, [sample])])
        if sample and failures[sample]:
            doubt = f"does not report a break across files, as from {sample.imported}"
        reasons = self._skipped_edits(must_see) | dict.fromkeys(must_see if doubt else (), doubt)
        reasons |= {probe.path: failures[probe] for probe in reversed(probes) if failures[probe]}
        return self._named(reasons) | self.incomplete(self.diagnostics)

    def incomplete(self, diagnostics: Diagnostics) -> dict[str, str]:
        """Return the files that the checker itself said it did not check in full."""
        paths = diagnostics.keys() & self.request.must_see
        items = ((path, item) for path in sorted(paths) for item in diagnostics[path])
        return self._named({path: item.message for path, item in items if item.code == INCOMPLETE})

    def _named(self, reasons: Mapping[str, str]) -> dict[str, str]:
        return {path: f"{self.server.name} {reason}" for path, reason in reasons.items()}

    def _probes(self, must_see: list[str], changed: set[str]) -> Iterator[Probe]:
        """Yield all that has to be proved of the checker before its silence counts."""
        yield from (Probe(path, frozenset([path])) for path in must_see)
        if self.family.cross_file_canary == "import":
            direct: dict[str, list[str]] = {}
            for importer, imported in sorted(self.request.imports):
                is_sendable = importer not in self.unsendable and imported not in self.unsendable
                if is_sendable and importer in self.diagnostics and importer != f"{imported}i":
                    direct.setdefault(importer, []).append(imported)
                    # A stub never runs, so it is right to read the stub of what it imports.
                    stubs = {f"{imported}i"} if importer.endswith(".pyi") else set()
                    targets = frozenset([imported, *stubs & self.after.fingerprints.keys()])
                    yield Probe(importer, targets, imported)
            if self.family.packages:
                yield from self._package_probes(must_see, changed, direct)
        elif self.family.cross_file_canary == "reference":
            for path in must_see:
                uses = {use.path: use for use in reversed(self.request.references_of(path))}
                for file in sorted(changed & uses.keys()):
                    yield Probe.through(path, uses[file])

    def _package_probes(
        self, must_see: list[str], changed: set[str], direct: Mapping[str, list[str]]
    ) -> Iterator[Probe]:
        for package in package_imports(self.family, self.after, must_see, {*must_see, *changed}):
            prefixes = tuple(posixpath.join(folder, "") for folder in package.folders)
            if any(path.startswith(prefixes) for path in direct.get(package.importer, ())):
                continue
            # No copy hides a package that is not found at all. Unless the change is in that
            # package, it is one more missing dependency, and the verdict shows it as such.
            if any(path.startswith(prefixes) for path in changed) or not any(
                item.code in self.family.unresolved_imports and package.name in item.message
                for item in self.diagnostics[package.importer]
            ):
                yield Probe(package.importer, package.entries, f"the sources of {package.name}")

    def _any_cross_file_probe(self) -> Probe | None:
        """Return a probe of any use across files, for a server not yet seen to follow one."""
        for path in sorted(self.diagnostics):
            for reference in self.request.references_of(path):
                if reference.path not in self.unsendable:
                    return Probe.through(path, reference)
        return None

    async def _run(self, probes: Sequence[Probe]) -> dict[Probe, str]:
        """Return why each probe fails, or an empty string for one that passes."""
        proofs, keys = self.proofs, await in_thread(lambda: self._cache_keys(probes))
        # An error anywhere can stop a command early, and an unvetted server may fall behind.
        if self.server.is_command or not self.server.vetted or len(proofs) > _MAX_CACHED_PROOFS:
            proofs.clear()
        if new := [probe for probe in probes if keys[probe] not in proofs]:
            numbers, planted = await in_thread(lambda: self._plant(new))
            trial = self.after.with_texts({path: file.data for path, file in planted.items()})
            results = await self.fetch(trial, {probe.path for probe in new}, self.diagnostics)
            for probe in new:
                items = results[probe.path]
                proofs[keys[probe]] = (
                    self._reference_failure(probe.path, probe.reference, items)
                    if probe.reference
                    else self._failure(probe, planted[probe.path], items, numbers)
                )
        failures = {probe: proofs[keys[probe]] for probe in probes}
        for probe in probes:
            if failures[probe] and probe.imported:
                # Its cause may lie in any file along the import, and so may its remedy.
                proofs.pop(keys[probe], None)
        counts = len(probes), len(probes) - len(new), sum(map(bool, failures.values()))
        logger.info("%s canaries: %d probes, %d cached, %d failed", self.server.name, *counts)
        return failures

    def _cache_keys(self, probes: Sequence[Probe]) -> dict[Probe, Hashable]:
        """Return keys that hold while the file, the settings and the set of files stay the same."""
        # With conditional compilation, the canaries also depend on which lines were edited.
        old = self.before.fingerprints if self.family.conditional_compilation else {}
        new, structure = self.after.fingerprints, self.after.structure_hash(self.family)
        return {probe: (probe, new[probe.path], old.get(probe.path), structure) for probe in probes}

    def _plant(self, probes: Sequence[Probe]) -> tuple[dict[str, int], dict[str, Planted]]:
        """Return each file's number, which its token holds, and its text with canaries."""
        paths = sorted({path for probe in probes for path in (probe.path, *probe.targets)})
        texts = {path: self.after.read(path) for path in paths}
        numbers = {path: n for n, path in enumerate(paths) if not why_unsendable(path, texts[path])}
        uses = [probe.reference for probe in probes if probe.reference]
        names = {(use.path, start, use.name) for use in uses for start in use.starts}
        for path, start, name in sorted(names, reverse=True):
            if note := self.family.deprecation.replace("TOKEN", _DEPRECATED.format(name)):
                source = Source(path, texts[path])
                line = source.line_start(start)
                texts[path] = source.data[:line] + encode(f"{note}\n") + source.data[line:]
            else:
                texts[path] = _misspell(texts[path], start + len(encode(name)))
        targets: dict[str, set[int]] = {path: set() for path in numbers}
        for probe in probes:
            if probe.imported and not probe.reference:
                targets[probe.path].update(numbers[path] for path in probe.targets & numbers.keys())
        # A command finds files by their imports, and an unknown server may go by anything.
        planted, needs_code = {}, self.server.is_command or not self.server.vetted
        for path, number in numbers.items():
            old = self.before.read(path) if path in self.touched else texts[path]
            source = Source(path, texts[path])
            planted[path] = plant(
                self.family, source, old, number, sorted(targets[path]), needs_code=needs_code
            )
        return numbers, planted

    def _failure(
        self, probe: Probe, file: Planted, items: Sequence[RawDiagnostic], numbers: dict[str, int]
    ) -> str:
        lines = file.import_lines if probe.imported else file.own_lines
        targets = {numbers[path] for path in probe.targets if path in numbers}
        hits = (item for item in items if item.line in lines)
        severities = {item.severity for item in hits if targets & quoted_files(item.message)}
        if ERROR in severities or (severities and self.family.warning_canary):
            for word, line in () if probe.imported else file.guards.items():
                if not any(word in item.message for item in items):
                    return f"skips line {line + 1}, which is for another platform or feature"
            return ""
        if WARNING in severities:
            return "is set to report a wrong call there as a warning only"
        if probe.imported:
            return _NOT_FOLLOWED.format(probe.imported)
        if self.server.diagnostics == "mypy":
            return _PARTLY_READ
        name, reasons = posixpath.basename(probe.path), self.family.unchecked_reasons
        return next((reasons[pattern] for pattern in reasons if re.search(pattern, name)), _EXEMPT)

    def _reference_failure(
        self, path: str, reference: CrossFileReference, items: Sequence[RawDiagnostic]
    ) -> str:
        note = _DEPRECATED.format(reference.name)
        is_reported = any(note in item.message for item in items) or any(
            item.line + 1 in reference.lines and reference.name in item.message
            for item in items
            if item.severity == ERROR and item not in self.diagnostics.get(path, ())
        )
        return "" if is_reported else _NOT_FOLLOWED.format(reference.path)

    def _still_importable(self, deleted: Collection[str]) -> str:
        """Return the reason if the server can still import a deleted file from the real tree."""
        root = self.after.snapshot.project.root
        for folder in sorted(self.import_roots):
            if any((root / path).is_relative_to(folder) for path in deleted):
                return (
                    f"still finds the deleted files through an editable install of {folder}; "
                    "install the project in a virtual environment named .venv"
                )
        return ""

    def _skipped_edits(self, paths: Collection[str]) -> dict[str, str]:
        if self.family.name != "python":
            return {}
        before, after, items = self.before, self.after, self.diagnostics
        # Lines that only move, from a deleted file to a new one, are not edits.
        deleted = sorted(path for path in self.touched if path not in after.fingerprints)
        moved = b"\n".join(map(before.read, filter(self.family.is_source, deleted)))
        return {
            path: f"skips line {line}, which is for another platform or version"
            for path in paths
            if path in self.touched
            if (line := skipped_edit(before.read(path) or moved, after.read(path), items[path]))
        }


def _misspell(data: bytes, end: int) -> bytes:
    """Change the last letter of the name that ends at `end`, so that no offset moves."""
    start = end - 1
    while data[start] & 0xC0 == 0x80:
        start -= 1
    letter = b"z" if data[start:end] == b"q" else b"q"
    return data[:start] + letter * (end - start) + data[end:]
