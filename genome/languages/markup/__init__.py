"""Find the code in the markup of Vue, Svelte, Astro and Angular components.

Each framework has a scanner, which says where the expressions are and which names they can see.
The TypeScript grammar then reads those expressions in place, so they give ordinary uses.
"""

from collections.abc import Callable
from importlib import import_module

from empryo.genome.languages.markup.model import Markup


def scanner_named(name: str) -> Callable[[bytes], Markup]:
    """Return the `module:function` of this package. It is loaded when a file is first parsed."""
    module, _, function = name.partition(":")

    def scan(data: bytes) -> Markup:
        markup: Markup = getattr(import_module(f"{__name__}.{module}"), function)(data)
        return markup

    return scan
