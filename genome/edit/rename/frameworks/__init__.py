"""Add to a rename what a framework makes of it: a migration, a kept column, a question.

The names that a framework takes in strings are ordinary sites, which the rename rewrites itself.
"""

from empryo.genome.edit.rename.frameworks.django import follow_django
from empryo.genome.edit.rename.frameworks.fields import follow_fields
from empryo.genome.edit.rename.frameworks.own_names import follow_own_name
from empryo.genome.edit.rename.frameworks.renaming import Renaming
from empryo.genome.languages import family_of

__all__ = ["Renaming", "follow_frameworks"]


def follow_frameworks(renaming: Renaming) -> None:
    """Fill in `renaming.edits`, create files and ask. It runs before any text is rewritten."""
    if family_of(renaming.symbol.path).name == "python":
        follow_django(renaming)
        follow_fields(renaming)
        follow_own_name(renaming)
