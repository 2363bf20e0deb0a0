"""The soft policy for TypeScript and JavaScript that the project's own check leaves out."""

import posixpath
import re

from empryo.genome.edit.checker import Diagnostic
from empryo.genome.gate.soft.kinds import Kind
from empryo.genome.index.genome import Genome

_QUOTED = re.compile(r"""'"?([^'"]+)"?'""")
_JAVASCRIPT = re.compile(r"\.[cm]?jsx?$")
_FIXTURE = re.compile(r"(?i)(^|/)_*(fixtures?|testdata|snapshots?|templates?)_*/")
_OUTPUT = re.compile(r"(^|/)(dist\w*|build|out|lib|\.\w[^/]*|node_modules)(/|$)")
_MAY_FIT = re.compile(r".*(=>| \| |possibly '(null|undefined)')")
"""Matches the headline of an error about a function's type or a union, which often works anyway."""
_RUNTIME_GLOBALS = re.compile(
    r"Bun|Deno|Buffer|process|global|require|module|exports|__\w+|window|document|console|chrome"
    r"|browser|describe|it|test|expect|vi|jest|cy|(before|after)(Each|All)?|React|JSX|NodeJS"
    r"|(set|clear)Immediate|suite|bench|assert|jasmine|Cypress|importScripts|define[A-Z]\w+"
)
"""The names that a runtime, a test runner or a bundler may define without a declaration."""


def refuses(error: Diagnostic, kind: Kind, after: Genome, *, worked: bool, is_known: bool) -> bool:
    """Return whether an error is certain to fail when run, or breaks a line that `worked`.

    `is_known` says that the checker gave the same message before the change.
    """
    if kind in ("opinion", "noise") or (_FIXTURE.search(error.path) and not worked):
        return False
    subject = next(iter(_QUOTED.findall(error.message)), "")
    if is_untyped(error.path):
        source = after.snapshot.source(error.path)
        # Comments do not run, and the types of JavaScript are the checker's guesses.
        is_comment = source.line(error.line).lstrip().startswith((b"*", b"/*", b"//"))
        if is_comment or kind not in ("name", "module", "member", "call", "definition"):
            return False
        if not worked and (kind == "call" or (kind == "member" and not subject.startswith("."))):
            return False
    if worked:
        return kind not in ("mismatch", "override", "operation") or not _MAY_FIT.match(
            error.message
        )
    if kind == "name":
        return not (_RUNTIME_GLOBALS.fullmatch(subject) or is_known)
    if kind == "module":
        # Without the project's settings, a package, an alias or an asset may not resolve.
        target = posixpath.join(posixpath.dirname(error.path), subject.partition("?")[0])
        exists = posixpath.normpath(target) in after.snapshot.paths
        return subject.startswith(".") and not exists and not _is_built(subject, target, after)
    return kind in ("member", "call", "definition")


def is_untyped(path: str) -> bool:
    return bool(_JAVASCRIPT.search(path))


def _is_built(specifier: str, target: str, genome: Genome) -> bool:
    """Return whether an import leads to what a build makes, in a folder that holds no source."""
    folder = posixpath.normpath(posixpath.dirname(target)) + "/"
    has_sources = any(path.startswith(folder) for path in genome.snapshot.paths)
    return "$types" in specifier or (bool(_OUTPUT.search(specifier)) and not has_sources)
