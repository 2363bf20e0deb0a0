"""JavaScript follows TypeScript's rules, and its checker."""

from empryo.genome.languages.profile import Language
from empryo.genome.languages.typescript import FAMILY

LANGUAGE = Language("javascript", "javascript", ("ecmascript", "javascript", "jsx"), FAMILY)
