from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("lua", "lua", (), Family("lua"))
