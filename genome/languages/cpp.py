from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("cpp", "cpp", (), Family("cpp"))
