from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("json", "json", (), Family("json"))
