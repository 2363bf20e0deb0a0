from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("php", "php", (), Family("php"))
