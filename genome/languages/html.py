from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("html", "html", (), Family("html"))
