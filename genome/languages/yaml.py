from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("yaml", "yaml", (), Family("yaml"))
