from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("rust", "rust", (), Family("rust"))
