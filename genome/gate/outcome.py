"""The result of checking a change set."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

from empryo.genome.base.plurals import counted
from empryo.genome.edit.changeset import ChangeSet, Mention
from empryo.genome.edit.checker import Diagnostic

Verdict = Literal["passed", "failed", "unchecked", "inconclusive"]

UNDECIDED_USE = "undecided-use"
_HOW_TO_DECIDE = (
    'To go on, repeat it with `uses` (`--uses` in a command): "all", "none", or the list of '
    '"path:line" places to include.'
)

UNRESOLVED_IMPORTS = "unresolved imports"
"""The topic of the advice to install the project's dependencies."""


@dataclass(frozen=True)
class Checked:
    """The files that one checker checked."""

    checker: str
    linter: bool
    files: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    """A verdict, with the diagnostics and the coverage that it rests on."""

    changes: ChangeSet
    verdict: Verdict
    accepted: bool
    """Whether the changes may be applied."""
    applied: bool = False
    new_errors: tuple[Diagnostic, ...] = ()
    new_warnings: tuple[Diagnostic, ...] = ()
    checked: tuple[Checked, ...] = ()
    unchecked: tuple[str, ...] = ()
    """The affected files that no type checker covers."""
    mentions: tuple[Mention, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences on what was not checked and why, with the next step."""
    ignored: tuple[str, ...] = ()
    """The affected files that the settings leave out."""
    advice: Mapping[str, str] = field(default_factory=dict)
    """The parts of `notes` that are about the project's set-up and not this change, by topic."""

    @classmethod
    def of_undecided(cls, changes: ChangeSet) -> Self:
        """Return the refusal of a batch that waits for a decision. No checker is asked."""
        errors = tuple(
            Diagnostic(use.path, use.line, f"{use.reason} `{use.text}`", UNDECIDED_USE, "genome")
            for use in changes.undecided
        )
        notes = (_HOW_TO_DECIDE, *changes.notes)
        return cls(changes, "failed", accepted=False, new_errors=errors, notes=notes)

    @property
    def checkers(self) -> tuple[str, ...]:
        return tuple(sorted({checked.checker for checked in self.checked}))

    @property
    def exit_status(self) -> int:
        if self.accepted:
            return 0
        return 3 if self.verdict == "inconclusive" else 1

    def headline(self) -> str:
        if self.verdict == "failed":
            diagnostics = self.new_errors or self.new_warnings
            noun = "new error" if self.new_errors else "new warning"
            if any(error.code == UNDECIDED_USE for error in self.new_errors):
                noun = "undecided use"
            files = counted(len({diagnostic.path for diagnostic in diagnostics}), "file")
            return f"failed: {counted(len(diagnostics), noun)} in {files}"
        if self.verdict == "inconclusive":
            return "inconclusive: a checker gave no usable answer"
        if self.verdict == "unchecked":
            return f"unchecked: no type check for {counted(len(self.unchecked), 'file')}"
        if self.checkers:
            *others, last = self.checkers
            names = f"{', '.join(others)} and {last}" if others else last
            return f"passed: no new errors from {names}"
        if self.ignored:
            return "passed: the settings leave out every affected file"
        return "passed: no source file is affected"

    def without_advice(self, topics: Collection[str]) -> Self:
        """Return this outcome with the advice on `topics` taken out of its notes."""
        notes = self.notes
        for topic in self.advice.keys() & topics:
            notes = tuple(note.replace(self.advice[topic], "").strip() for note in notes)
        return replace(self, notes=tuple(filter(None, notes)))

    def coverage(self) -> list[str]:
        """Return a sentence on which checker checked how many files, or nothing if none did."""
        files: dict[str, set[str]] = {}
        for checked in self.checked:
            name = f"{checked.checker} (lint only)" if checked.linter else checked.checker
            files.setdefault(name, set()).update(checked.files)
        parts = [f"{counted(len(paths), 'file')} by {name}" for name, paths in files.items()]
        return [f"Checked {', '.join(parts)}."] if parts else []

    def explain(self, limit: int = 20) -> str:
        """Return the headline and the details as one text, for a reader that needs no parts."""
        return "\n".join([self.headline(), *self.details(limit)])

    def details(self, limit: int = 20, *, coverage: bool = True) -> list[str]:
        """Return the errors, warnings, mentions and notes, at most `limit` of each kind."""
        mentions = [mention for mention in self.mentions if mention.kind == "text"]
        groups = (
            [str(error) for error in self.new_errors],
            [f"warning: {warning}" for warning in self.new_warnings],
            [
                f"{mention.path}:{mention.line}: still mentions {mention.name}"
                for mention in mentions
            ],
            [*(self.coverage() if coverage else ()), *self.notes],
        )
        lines: list[str] = []
        for group in groups:
            lines += group[:limit]
            if len(group) > limit:
                lines.append(f"... and {len(group) - limit} more")
        return lines

    @classmethod
    def from_json(cls, fields: Mapping[str, Any], *, accepted: bool) -> Self:
        """Return the outcome that `to_json` described. Its `changes` are empty."""
        return cls(
            ChangeSet(),
            fields["verdict"],
            accepted,
            fields["applied"],
            tuple(Diagnostic(**error) for error in fields.get("new_errors", ())),
            tuple(Diagnostic(**w, severity="warning") for w in fields.get("new_warnings", ())),
            tuple(Checked(**c | {"files": tuple(c["files"])}) for c in fields.get("checked", ())),
            tuple(fields.get("unchecked", ())),
            tuple(Mention(**mention) for mention in fields.get("mentions", ())),
            tuple(fields.get("notes", ())),
            tuple(fields.get("ignored", ())),
            fields.get("advice", {}),
        )

    def to_json(self) -> dict[str, object]:
        return {
            "applied": self.applied,
            "verdict": self.verdict,
            "new_errors": [error.to_json() for error in self.new_errors],
            "new_warnings": [warning.to_json() for warning in self.new_warnings],
            "checkers": list(self.checkers),
            "checked": [
                {**asdict(checked), "files": list(checked.files)} for checked in self.checked
            ],
            "unchecked": list(self.unchecked),
            "files": list(self.changes.files),
            "diff": self.changes.diff(),
            "notes": list(self.notes),
            "ignored": list(self.ignored),
            "advice": dict(self.advice),
            "mentions": [asdict(mention) for mention in self.mentions],
        }
