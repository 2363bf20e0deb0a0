"""Which installed packages a checker works with, and the variables it is started with."""

import os
from dataclasses import dataclass
from pathlib import Path

from empryo.lsp_clients.survey import Layout, fingerprint
from empryo.lsp_clients.table import Family


@dataclass(frozen=True)
class Environment:
    """A server is started afresh when any of this changes."""

    python: Path | None
    """The prefix of the project's interpreter, if one can be told."""
    package_folders: tuple[Path, ...]
    links: tuple[tuple[str, Path], ...]
    fingerprints: tuple[int, ...]

    @classmethod
    def of(cls, root: Path, family: Family, layout: Layout) -> "Environment":
        python = None
        if family.name == "python":
            python = _python(root, layout)
            prefixes = {*(root / each for each in layout.environments), *filter(None, [python])}
            folders = [folder for prefix in sorted(prefixes) for folder in _site_packages(prefix)]
            used = _site_packages(python) if python else []
        else:
            above = [parent / "node_modules" for parent in root.parents]
            folders = used = [*(root / each for each in layout.node_modules), *above]
        outside = [
            target
            for link, target in layout.links.items()
            if not target.is_relative_to(root) and link not in layout.environments
        ]
        return cls(
            python,
            tuple(Path(os.path.realpath(folder)) for folder in folders if os.path.isdir(folder)),
            tuple(layout.links.items()),
            tuple(map(_mark, [*used, *outside])),
        )


def variables(python: Path | None) -> dict[str, str]:
    # PYTHONPATH comes first in ty's search, where it hides packages and breaks relative imports.
    hidden = ("PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")
    kept = {name: value for name, value in os.environ.items() if name not in hidden}
    if python:
        # Left to find a .venv alone, ty adds the packages installed beside itself: Empryo's.
        kept["VIRTUAL_ENV" if (python / "pyvenv.cfg").exists() else "CONDA_PREFIX"] = str(python)
    return kept


def _python(root: Path, layout: Layout) -> Path | None:
    """The project's `.venv`, else the activated environment, else the nearest in the project."""
    own = [".venv"] if ".venv" in layout.environments else []
    activated = [os.environ.get("VIRTUAL_ENV")]
    # Those in hidden folders belong to tox and its like.
    others = [
        each
        for each in layout.environments
        if not any(part.startswith(".") for part in Path(each).parent.parts)
    ]
    candidates = filter(None, [*own, *activated, *others, os.environ.get("CONDA_PREFIX")])
    return next(((root / each).resolve() for each in candidates if (root / each).is_dir()), None)


def _site_packages(prefix: Path) -> list[Path]:
    return sorted(prefix.glob("lib/*/site-packages"))


def _mark(path: Path) -> int:
    return path.stat().st_mtime_ns if os.path.isfile(path) else fingerprint(path)
