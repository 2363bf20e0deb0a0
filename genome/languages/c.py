from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("c", "c", (), Family("c"))
