"""Checks with gopls, also in the files that a build tag keeps out of the default build."""

import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from empryo.genome.base.plurals import listed
from empryo.genome.edit.checker import CheckerError
from empryo.lsp_clients.checkers.checker import Edit, Findings
from empryo.lsp_clients.checkers.server_checker import ServerChecker
from empryo.lsp_clients.checkers.server_session import ServerSession
from empryo.lsp_clients.checkers.session import CheckerSession
from empryo.lsp_clients.discovery.environment import variables
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.processes.runner import run
from empryo.lsp_clients.processes.threads import in_thread
from empryo.lsp_clients.protocol.raw_diagnostic import (
    ERROR,
    SETTINGS,
    Diagnostics,
    RawDiagnostic,
    is_incomplete,
)

_CONSTRAINT = re.compile(rb"(?m)^//go:build[ \t]+([^\r\n]*)")
_TAG = re.compile(rb"(!?)\s*([\w.]+)")
_FIXED_TAGS = re.compile(
    rb"ignore|tools|unix|aix|android|darwin|dragonfly|\w+bsd|hurd|illumos|ios|js|linux|nacl|plan9"
    rb"|solaris|wasip1|windows|zos|386|amd64\S*|arm\S*|loong64|mips\w*|ppc\w*|riscv\w*|s390x?|wasm"
)
"""The platforms, among which gopls chooses by itself, and the tags that no build sets."""
_MANIFESTS = ("go.mod", "go.work")
_MANIFEST_ERROR = re.compile(r"(?m)^(?:go: )?(?:\S*/)?go\.(?:mod|work):(\d+)(?::\d+)?: (.*)")


class GoplsSession(ServerSession):
    """A session that sets a file's build tags by rewriting the constraints that name them."""

    async def fetch(
        self, state: ProjectState, paths: Collection[str], upcoming: Collection[str] = ()
    ) -> Diagnostics:
        results = dict(await super().fetch(state, paths, upcoming))
        groups: dict[frozenset[tuple[bytes, bool]], list[str]] = defaultdict(list)
        for path in sorted(results):
            if is_incomplete(results[path]) and (tags := _wanted_tags(state.read(path))):
                groups[frozenset(tags.items())].append(path)
        for wanted, files in groups.items():
            texts = await in_thread(partial(_with_tags, state, dict(wanted)))
            results |= await super().fetch(state.with_texts(texts), files)
        return results

    async def manifest_errors(
        self, before: ProjectState, after: ProjectState, touched: set[str]
    ) -> Diagnostics:
        """Return what `go` newly rejects in a manifest, after which gopls checks nothing."""
        errors = {}
        for path in sorted(touched & after.fingerprints.keys()):
            folder, name = posixpath.split(path)
            if name not in _MANIFESTS or not f"{folder}/".startswith(self.folder):
                continue
            place = _MANIFEST_ERROR.search(await self._rejection(after, folder))
            if place and not _MANIFEST_ERROR.search(await self._rejection(before, folder)):
                line, message = int(place[1]) - 1, f"go rejects this: {place[2]}"
                errors[path] = [RawDiagnostic(line, line, ERROR, SETTINGS, message)]
        return errors

    async def _rejection(self, state: ProjectState, folder: str) -> str:
        await self.sync(state, ())
        if not (self.root / folder).is_dir():
            return ""
        environment = variables(self.server, None)
        if not (program := shutil.which("go", path=environment.get("PATH"))):
            return ""
        output = await run([program, "list", "-m"], self.root / folder, environment)
        return self.tree.restore_paths(output.stderr) if output.status else ""


class GoplsChecker(ServerChecker):
    """gopls, for which an unchanged file that was never in a build is no gap in a verdict."""

    session_type = GoplsSession

    async def _diagnose(self, session: CheckerSession, edit: Edit) -> Findings:
        assert isinstance(session, GoplsSession)
        if errors := await session.manifest_errors(edit.before, edit.after, edit.touched):
            return Findings({}, errors, {}, unread=edit.paths)
        found = await super()._diagnose(session, edit)
        skipped = [path for path in found.new if is_incomplete(found.new[path])]
        old = await session.diagnostics(edit.before, sorted({*skipped} - edit.touched))
        lost = [path for path in old if not is_incomplete(old[path])]
        if lost and any(posixpath.basename(path) in _MANIFESTS for path in edit.touched):
            raise CheckerError(
                f"After the change, Go cannot load {listed(lost)}. It may need a newer Go or a "
                "module that is not downloaded: `go list ./...` says which."
            )
        never_built = (old.keys() - lost) & found.unverified.keys()
        left_out = dict.fromkeys(never_built, "no build that Go can make here compiles them")
        unverified = {path: why for path, why in found.unverified.items() if path not in left_out}
        return replace(found, unverified=unverified, unread=skipped, left_out=left_out)


def _wanted_tags(text: bytes) -> dict[bytes, bool]:
    """Return the tags to set or clear, so that a file's constraint holds."""
    constraint = _CONSTRAINT.search(text)
    tags = _TAG.findall(constraint[1]) if constraint else []
    return {tag: not negation for negation, tag in tags if not _FIXED_TAGS.fullmatch(tag)}


def _with_tags(state: ProjectState, wanted: Mapping[bytes, bool]) -> dict[str, bytes]:
    """Return the files that name these tags, with tags of a fixed value in their place."""

    def fixed(tag: re.Match[bytes]) -> bytes:
        if tag[2] not in wanted:
            return tag[0]
        return tag[1] + (b" gc" if wanted[tag[2]] else b" gccgo")

    texts = {}
    for path in (path for path in state.fingerprints if path.endswith(".go")):
        text = state.read(path)
        rewritten = _CONSTRAINT.sub(lambda line: b"//go:build " + _TAG.sub(fixed, line[1]), text, 1)
        if rewritten != text:
            texts[path] = rewritten
    return texts
