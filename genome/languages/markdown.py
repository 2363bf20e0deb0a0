from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("markdown", "markdown", (), Family("markdown"))
