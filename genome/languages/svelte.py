from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("svelte", "svelte", (), Family("svelte"))
