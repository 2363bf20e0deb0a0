from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("scala", "scala", (), Family("scala"))
