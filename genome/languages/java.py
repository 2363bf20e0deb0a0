from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("java", "java", (), Family("java"))
