from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("go", "go", (), Family("go"))
