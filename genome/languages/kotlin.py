from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("kotlin", "kotlin", (), Family("kotlin"))
