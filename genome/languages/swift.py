from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("swift", "swift", (), Family("swift"))
