"""Diagnostics as checkers report them, before they are converted for the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

ERROR, WARNING, HINT = 1, 2, 4
INCOMPLETE = "empryo-incomplete"
"""The code of a pseudo-diagnostic that says why a file's diagnostics may be incomplete."""
SETTINGS = "settings"
"""The code of a checker's complaint about its own settings."""


@dataclass(frozen=True)
class RawDiagnostic:
    """One diagnostic of one file. Lines count from 0."""

    line: int
    end_line: int
    severity: int
    code: str
    message: str
    raw: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The JSON that a language server sent, and expects back in a request for code actions."""

    @property
    def is_problem(self) -> bool:
        """Return whether this is an error or a warning, and not a hint such as "unused name"."""
        return self.severity in (ERROR, WARNING)


Diagnostics = Mapping[str, Sequence[RawDiagnostic]]
"""The diagnostics of each file, by its path."""

OUT_OF_SCOPE = RawDiagnostic(0, 0, HINT, "empryo-out-of-scope", "")
"""The pseudo-diagnostic of a file that was checked although the project's settings leave it out."""


def incomplete(reason: str) -> RawDiagnostic:
    return RawDiagnostic(0, 0, HINT, INCOMPLETE, reason)


def is_incomplete(items: Sequence[RawDiagnostic]) -> bool:
    return any(item.code == INCOMPLETE for item in items)
