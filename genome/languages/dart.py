from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("dart", "dart", (), Family("dart"))
