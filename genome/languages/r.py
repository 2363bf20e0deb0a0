from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("r", "r", (), Family("r"))
