from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("julia", "julia", (), Family("julia"))
