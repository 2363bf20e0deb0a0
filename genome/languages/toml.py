from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("toml", "toml", (), Family("toml"))
