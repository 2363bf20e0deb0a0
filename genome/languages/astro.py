"""Define the profile of Astro, whose frontmatter follows TypeScript's rules."""

from dataclasses import replace

from empryo.genome.languages import typescript
from empryo.genome.languages.markup import scanner_named
from empryo.genome.languages.masks import frontmatter_only

LANGUAGE = replace(
    typescript.LANGUAGE,
    name="astro",
    mask=frontmatter_only,
    markup=scanner_named("svelte:read_astro"),
    markup_language=typescript.TSX,
)
