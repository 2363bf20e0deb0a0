from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("css", "css", (), Family("css"))
