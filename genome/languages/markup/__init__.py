"""Find the code in the markup of Vue, Svelte, Astro and Angular components.

Each framework has a scanner, which says where the expressions are and which names they can see.
The TypeScript grammar then reads those expressions in place, so they give ordinary uses.
"""
