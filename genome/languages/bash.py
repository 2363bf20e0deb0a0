from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("bash", "bash", (), Family("bash"))
