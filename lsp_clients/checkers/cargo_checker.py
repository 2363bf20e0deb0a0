"""Checks with cargo, in each build that the project's CI makes and this machine can.

cargo resolves every dependency of a workspace before it builds anything, even those of benchmarks.
So one that is not downloaded is taken out of the shadow tree's manifests, and only the targets that
use it are lost.
"""

import json
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from empryo.genome.base.data_files import read_toml
from empryo.genome.base.plurals import listed
from empryo.genome.edit.checker import CheckerError
from empryo.lsp_clients.checkers.checker import Edit, Findings
from empryo.lsp_clients.checkers.command_session import CommandSession
from empryo.lsp_clients.checkers.session import CheckerSession
from empryo.lsp_clients.checkers.single_run import SingleRunChecker
from empryo.lsp_clients.discovery import cargo_builds
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.processes.runner import RunResult
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import (
    ERROR,
    HINT,
    SETTINGS,
    Diagnostics,
    RawDiagnostic,
    incomplete,
)

_NOT_DOWNLOADED = re.compile(r"--offline|offline mode")
_PACKAGE_NAMED = re.compile(r"(?m)^error: [^`\n]*`([\w-]+)|^searched package name: `([\w-]+)")
_BAD_MANIFEST = re.compile(
    r"failed to (parse|load) manifest|Cargo\.toml:\d+:\d+|but it does not have these features"
    r"|does not have that feature|cyclic package dependency|failed to load source for dependency"
)
_UNRESOLVED = ("E0432", "E0433", "E0463")
_NEEDS_NIGHTLY = "E0554"
_LEAF_TARGETS = {"test", "bench", "example"}
_LACKS_CRATES = "empryo-lacks-crates"
"""The code of a pseudo-diagnostic at the root of a library or program that cannot be built."""

_Record = dict[str, Any]
"""One of cargo's `compiler-message` records."""


class CargoSession(CommandSession):
    """Runs `cargo check` with the default features, and with those that the scripts choose."""

    async def fetch(
        self, state: ProjectState, paths: Collection[str], upcoming: Collection[str] = ()
    ) -> Diagnostics:
        results: dict[str, list[RawDiagnostic]] = {path: [] for path in paths}
        output, missing = await self._resolved_build(state)
        if (records := _records(output)) is None:
            return self._rejected_manifest(output, paths)
        if output.status and not any(map(_is_error, records)):
            raise self._error(replace(output, stdout=""), "named no error in the project")
        plain = [word for word in self.server.command if word != "--all-targets"]
        lost = _lost_targets(records, missing)
        if any(_LEAF_TARGETS.isdisjoint(target) for target in lost):
            # Perhaps only the unit tests use the crate.
            rebuilt = _records(await self._execute((), {}, plain)) or []
            for *_, root in _lost_targets(rebuilt, missing):
                note = RawDiagnostic(0, 0, HINT, _LACKS_CRATES, listed(sorted(missing)))
                results.setdefault(self._relative(root), []).append(note)
            records = [*_buildable(records, missing), *_buildable(rebuilt, missing)]
        else:
            records = _buildable(records, missing)
        base = [word for word in plain if word != "--workspace"]
        for flags in await in_thread(
            lambda: cargo_builds.feature_builds(state.snapshot, self.folder)
        ):
            found = _records(await self._execute((), {}, [*base, *flags])) or []
            if not any(
                _code(record) == _NEEDS_NIGHTLY for record in found if not _is_bench(record)
            ):
                records += _buildable(found, missing)
        stdout = "\n".join(map(json.dumps, records))
        for path, item in self._parse(replace(output, stdout=stdout)):
            results.setdefault(path, []).append(item)
        return results

    async def _resolved_build(self, state: ProjectState) -> tuple[RunResult, set[str]]:
        """Build `state` without the dependencies that are not downloaded, and name those too."""
        names = (path for path in state.fingerprints if posixpath.basename(path) == "Cargo.toml")
        manifests = {path: tables for path in names if (tables := read_toml(state.read(path)))}
        declared = list(cargo_builds.downloaded_dependencies(manifests.values()))
        needed = {key for key, _, is_needed in declared if is_needed}
        missing: set[str] = set()
        reduced = state
        while True:
            await in_thread(partial(self.tree.update, reduced))
            output = await self._execute((), {})
            if _records(output) is not None or not _NOT_DOWNLOADED.search(output.stderr):
                return output, missing
            named = {"".join(groups) for groups in _PACKAGE_NAMED.findall(output.stderr)}
            # A package that another one needs does not say which, so the least needed go first.
            guesses = (
                {key for key, package, _ in declared if package in named},
                {key for key, _, _ in declared} - needed,
                needed,
            )
            if not (more := next((keys for keys in guesses if keys - missing), None)):
                return output, missing
            missing |= more
            without = cargo_builds.without_dependencies
            reduced = state.with_texts({at: without(manifests[at], missing) for at in manifests})

    def _rejected_manifest(self, output: RunResult, paths: Collection[str]) -> Diagnostics:
        """Return why cargo did not start, as an error in the manifest. Raises `CheckerError`."""
        if not _BAD_MANIFEST.search(output.stderr):
            raise self._error(output, "built nothing")
        reason = " ".join(self.tree.restore_paths(output.stderr).split()).removeprefix("error: ")
        error = RawDiagnostic(0, 0, ERROR, SETTINGS, f"cargo rejects this: {reason}")
        stopped = [incomplete(f"rejects the project's manifest: {reason}")]
        manifest = posixpath.join(self.folder, "Cargo.toml")
        return {**dict.fromkeys(paths, stopped), manifest: [error]}

    def _relative(self, file: str) -> str:
        return posixpath.relpath(Path(file).as_posix(), self.root.as_posix())


class CargoChecker(SingleRunChecker):
    """cargo, for which an unchanged file that no build compiles is no gap in a verdict."""

    session_type = CargoSession

    async def _diagnose(self, session: CheckerSession, edit: Edit) -> Findings:
        reason = "no build that cargo can make here compiles them"
        try:
            found = await super()._diagnose(session, edit)
        except CheckerError:
            if not await self._never_built(session, edit):
                raise
            return Findings({}, {}, {}, edit.paths, left_out=dict.fromkeys(edit.paths, reason))
        unverified, lacking = found.unverified, _lacking(found.new)
        if lacking:
            crates = next(iter(lacking.values()))
            reason = f"they need crates that are not downloaded ({crates}; run `cargo fetch`)"
            had_built = lacking.keys() & edit.before.fingerprints.keys()
            if had_built and not all(map(self._family.is_source, edit.touched)):
                old = await session.diagnostics(edit.before, edit.paths_in(edit.before))
                if had_built - _lacking(old).keys():
                    raise CheckerError(
                        f"The change needs crates that are not downloaded: {crates}. "
                        "Add them to Cargo.toml, run `cargo fetch`, and try again."
                    )
            advice = f"{self.name} lacks crates that it needs: {crates}. Run `cargo fetch`."
            unverified = dict.fromkeys(unverified, advice)
            found = replace(found, unread=edit.paths.difference(edit.request.must_see))
        if any(item.severity == ERROR for items in found.new.values() for item in items):
            return found  # An error may be what keeps a file from being compiled.
        left_out = dict.fromkeys(unverified.keys() - edit.touched, reason)
        unverified = {path: why for path, why in unverified.items() if path not in left_out}
        return replace(found, unverified=unverified, left_out=left_out)

    async def _never_built(self, session: CheckerSession, edit: Edit) -> bool:
        """Return whether this is a nested crate that the change leaves alone, and that failed."""
        folder = posixpath.join(self._selected.root, "")
        if any(path.startswith(folder) for path in edit.touched):
            return False
        try:
            await session.diagnostics(edit.before, ())
        except CheckerError:
            return True
        return False


def _lacking(diagnostics: Diagnostics) -> dict[str, str]:
    items = ((path, item) for path in diagnostics for item in diagnostics[path])
    return {path: item.message for path, item in items if item.code == _LACKS_CRATES}


def _records(output: RunResult) -> list[_Record] | None:
    """Return the compiler's messages, or `None` if cargo did not get as far as a build."""
    lines = (line for line in output.stdout.split("\n") if line.startswith('{"reason":'))
    records = [json.loads(line) for line in lines if line.rstrip().endswith("}")]
    if output.status < 0 or all(record["reason"] != "build-finished" for record in records):
        return None
    return [record for record in records if record["reason"] == "compiler-message"]


def _buildable(records: Sequence[_Record], missing: Collection[str]) -> list[_Record]:
    """Return the messages that the project would also get with its crates and its toolchains."""
    lost = _lost_targets(records, missing)
    return [
        record
        for record in records
        if _target(record) not in lost
        # The standard library's benchmarks are run with a nightly compiler.
        if not (_is_bench(record) and _code(record) == _NEEDS_NIGHTLY)
    ]


def _lost_targets(records: Sequence[_Record], missing: Collection[str]) -> set[tuple[str, ...]]:
    """Return the targets that use one of the `missing` crates."""
    names = "|".join(re.escape(name.replace("-", "_")) for name in missing) or "(?!)"
    return {
        _target(record)
        for record in records
        if _code(record) in _UNRESOLVED
        if re.search(rf"`(::)?({names})\b", record["message"]["rendered"])
    }


def _target(record: _Record) -> tuple[str, ...]:
    """Return the kinds of a record's target, and last its root file."""
    return *record["target"]["kind"], record["target"]["src_path"]


def _is_bench(record: _Record) -> bool:
    return "bench" in record["target"]["kind"]


def _code(record: _Record) -> str:
    return str((record["message"]["code"] or {}).get("code", ""))


def _is_error(record: _Record) -> bool:
    return bool(record["message"]["level"].startswith("error"))
