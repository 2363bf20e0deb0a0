from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("perl", "perl", (), Family("perl"))
