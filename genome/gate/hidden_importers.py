"""Bring into a verdict the importers that the genome does not hold.

These are ignored files, links, UTF-16 files, notebooks, scripts and pages. One that uses no altered
name is left alone. Otherwise it joins both genomes, if need be as a transcript under a name that
checkers accept, and is then checked like any other file. What cannot join is `unchecked`.
The other names of a hard-linked file join as changed files, and so do the transcripts of changed
Python notebooks and scripts.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from empryo.genome.base.limits import MAX_FILE_BYTES, skip_reason
from empryo.genome.base.source import decode, encode
from empryo.genome.edit.changeset import Change, ChangeSet
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.files.unlisted import find_unlisted
from empryo.genome.gate.affected_files import AffectedFiles, find_affected_files
from empryo.genome.gate.interface.module import dotted_name
from empryo.genome.gate.interface.units import WHOLE, words
from empryo.genome.gate.outcome import Outcome
from empryo.genome.gate.parse_first import python_error
from empryo.genome.gate.transcripts import Transcript, is_utf16, transcribe
from empryo.genome.index.genome import Genome
from empryo.genome.index.update import with_overlays
from empryo.genome.languages import families_in, family_of, language_of, suffix_of
from empryo.genome.languages.profile import Family
from empryo.genome.resolve.modules.base import folder_of

_PYTHON_IMPORT = re.compile(rb"(?:^|;)[ \t]*(?:from|c?import)\b.*|import_module\(.*", re.MULTILINE)
_SPECIFIER = re.compile(rb"""\b(?:from|import|require)\s*\(?\s*["']([^"'\r\n]+)""")
_INCLUDE = re.compile(rb"#\s*(?:include|import)\b.*")
_SUFFIXES = {"python": ".py", "php": ".php"}
"""The suffix that makes source of a transcript, in the families where one can be checked."""


@dataclass(frozen=True)
class _Importer:
    """A file that may import code of `family`, and that is not in the genome."""

    path: str
    family: Family
    transcript: Transcript
    alias: str
    """The path under which it can be checked. It is empty if there is none."""


@dataclass(frozen=True)
class Scope:
    """The two genomes and the affected files of a verdict, with the hidden importers added."""

    before: Genome
    after: Genome
    changes: ChangeSet
    """The changes, with a transcript in place of each notebook or script."""
    affected: AffectedFiles
    _added: Mapping[str, _Importer]

    @property
    def notebooks(self) -> set[str]:
        """The paths under which notebooks are checked."""
        return {alias for alias, file in self._added.items() if file.path.endswith(".ipynb")}

    def restored(self, outcome: Outcome) -> Outcome:
        """Return `outcome` in terms of the project's own paths and lines."""
        if not self._added:
            return outcome
        paths = {alias: importer.path for alias, importer in self._added.items()}
        aliases = re.compile("|".join(map(re.escape, sorted(paths, key=len, reverse=True))))
        named = partial(aliases.sub, lambda match: paths[match[0]])
        # A note has no path by which it could be withheld, so none may quote an ignored file.
        disk = self.after.snapshot.disk
        quotes = [f"{alias}:" for alias, path in paths.items() if path not in disk]

        def is_public(note: str) -> bool:
            return not any(re.search(re.escape(quote) + r"\d", note) for quote in quotes)

        def located(diagnostic: Diagnostic) -> Diagnostic:
            if importer := self._added.get(diagnostic.path):
                line = importer.transcript.line_in_file(diagnostic.line)
                return replace(diagnostic, path=importer.path, line=line)
            return diagnostic

        return replace(
            outcome,
            new_errors=tuple(map(located, outcome.new_errors)),
            new_warnings=tuple(map(located, outcome.new_warnings)),
            checked=tuple(
                replace(checked, files=tuple(sorted(paths.get(p, p) for p in checked.files)))
                for checked in outcome.checked
            ),
            unchecked=tuple(sorted({paths.get(path, path) for path in outcome.unchecked})),
            mentions=tuple(m for m in outcome.mentions if paths.get(m.path, m.path) == m.path),
            notes=tuple(map(named, filter(is_public, outcome.notes))),
        )


def find_scope(
    before: Genome, after: Genome, changes: ChangeSet, is_left_out: Callable[[str], bool]
) -> Scope:
    """Return all that a verdict on `changes` has to cover. Does blocking I/O."""
    unchanged = after.snapshot.paths - changes.files.keys()
    added = {
        file.alias: file for file in _changed_scripts(after, changes) if not is_left_out(file.path)
    }
    if added:
        files, old = dict(changes.files), {}
        for alias, file in added.items():
            data = files.pop(file.path).before
            old[alias] = data and transcribe(file.path, data).code
            files[alias] = Change(old[alias], file.transcript.code)
        changes = replace(changes, files=files)
        before, after = with_overlays(before, old), with_overlays(after, changes.overlays)
    transcribed = changes
    if not families_in(changes.files):
        return Scope(before, after, changes, find_affected_files(before, after, changes), {})
    unlisted = find_unlisted(after.snapshot)
    if twins := _hard_links(before.snapshot, changes):
        changes = replace(changes, files={**twins, **changes.files})
        after = with_overlays(after, changes.overlays)
    affected = find_affected_files(before, after, changes, unlisted.links)
    hidden = [*unlisted.files, *(unchanged - changes.files.keys())]
    candidates = [
        importer
        for importer in _importers(after, hidden, families_in(affected.certain))
        if not is_left_out(importer.path)
    ]
    uncheckable: set[str] = set()
    # A file that joins may pass the change on to others.
    while users := [user for user in candidates if _may_be_affected(user, before, affected)]:
        candidates = [importer for importer in candidates if importer not in users]
        uncheckable.update(user.path for user in users if not user.alias)
        if joining := {user.alias: user for user in users if user.alias}:
            added |= joining
            texts = {alias: user.transcript.code for alias, user in joining.items()}
            before, after = with_overlays(before, texts), with_overlays(after, texts)
            affected = find_affected_files(before, after, changes, unlisted.links)
    affected = replace(affected, unsupported=affected.unsupported | uncheckable)
    return Scope(before, after, transcribed, affected, added)


def _changed_scripts(after: Genome, changes: ChangeSet) -> Iterator[_Importer]:
    """Yield the changed Python notebooks and scripts that can be checked as transcripts."""
    paths = [
        path for path in changes.files if path in after.snapshot.paths and not language_of(path)
    ]
    for file in _importers(after, paths, {family_of("_.py")}):
        code = file.transcript.code
        # A notebook may hold syntax of IPython's that its transcript does not replace.
        is_foreign = file.path.endswith(".ipynb") and (
            not code or python_error(code) or file.family.compile_error(code)
        )
        if file.alias and not is_foreign and file.path not in changes.moved:
            yield file


def _hard_links(snapshot: Snapshot, changes: ChangeSet) -> dict[str, Change]:
    """Return the change to each other name of an edited file, since it is written in place."""
    root, twins = snapshot.project.root, {}
    for path, change in changes.files.items():
        with suppress(OSError):
            if change.after is not None and os.stat(root / path).st_nlink > 1:
                stamp = snapshot.disk.get(path, ())[:3]
                alike = (other for other, its in snapshot.disk.items() if its[:3] == stamp)
                for other in alike:
                    if other not in snapshot.overlays and os.path.samefile(
                        root / other, root / path
                    ):
                        twins[other] = Change(snapshot.read_if_small(other), change.after)
    return twins


def _importers(genome: Genome, paths: list[str], families: set[Family]) -> Iterator[_Importer]:
    """Yield those of `paths` that hold code of one of `families` which the genome has not read."""
    snapshot = genome.snapshot
    for path in paths:
        entry = genome.code_entries.get(path)
        if entry and not entry.skipped:
            continue
        read = partial(_read, genome, path)
        if language_of(path):
            family = family_of(path) if family_of(path) in families else None
        else:
            family = next((each for each in families if each.embedded_in(path, read)), None)
        # A checker can open a source file that is only too large or minified for the genome.
        if not family or (entry and not is_utf16(read())):
            continue
        transcript, file = transcribe(path, data := read()), snapshot.project.root / path
        suffix = suffix_of(path) if language_of(path) else _SUFFIXES.get(family.name, "")
        if skip_reason(transcript.code) and language_of(path) and not entry:
            continue  # It is a bundle, or other output.
        if not suffix or path.endswith(".pyx") or skip_reason(transcript.code):
            alias = ""
        elif language_of(path) and data == transcript.code and file.resolve() == file:
            alias = path
        else:
            # No file may be written behind a link, even in a shadow tree.
            folder, name = folder_of(path), re.sub(r"\W", "_", path.rpartition("/")[2])
            is_linked = file.parent.resolve() != file.parent
            alias = "" if is_linked else f"{folder}{name}_transcript{suffix}"
        yield _Importer(path, family, transcript, alias)


def _read(genome: Genome, path: str) -> bytes:
    """Return a file's bytes, or none if it is too large to be code. A notebook holds images too."""
    snapshot = genome.snapshot
    file = snapshot.project.root / path
    is_large = os.path.isfile(file) and os.path.getsize(file) > MAX_FILE_BYTES
    return b"" if is_large and not path.endswith(".ipynb") else snapshot.read_if_small(path)


def _may_be_affected(importer: _Importer, genome: Genome, affected: AffectedFiles) -> bool:
    """Return whether the file may import an affected module, and mentions a name that changes."""
    code, family = importer.transcript.code, importer.family
    mentioned = words(code)
    modules = [path for path in affected.certain if family_of(path) is family]
    if family.name == "python":
        modules = list(_python_modules(importer, modules))
    elif family.name == "typescript":
        resolver = genome.modules("_.ts")
        specifiers = map(decode, _SPECIFIER.findall(code))
        located = {name: resolver.locate(importer.path, name) for name in specifiers}
        keys = resolver.needs(importer.path, {n: "" for n in located if not located[n]}, ())
        modules = [
            path
            for path in modules
            if path in located.values() or (keys and keys & resolver.offers(path, ()))
        ]
    else:
        included = words(b" ".join(_INCLUDE.findall(code)))
        modules = [
            path
            for path in modules
            if dotted_name(path)[-1] in included
            or (
                genome.facts(path)
                and any(encode(symbol.name) in mentioned for symbol in genome.symbols(path))
            )
        ]
    used = mentioned | {WHOLE, b"default"}
    return any(not used.isdisjoint(affected.altered(module)) for module in modules)


def _python_modules(importer: _Importer, modules: list[str]) -> Iterator[str]:
    """Yield the modules that the file may import by name, or reach through their package."""
    code = importer.transcript.code
    lines = b"\n".join(_PYTHON_IMPORT.findall(code))
    imported, mentioned = words(lines), words(code)
    for path in modules if lines else ():
        name = dotted_name(path)
        is_around = importer.path.startswith(folder_of(path)) and b"from ." in lines
        is_named = name[-1] in mentioned and (is_around or not imported.isdisjoint(name))
        if is_named or (is_around and path.endswith("__init__.py")):
            yield path
