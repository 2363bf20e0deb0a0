from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("objc", "objc", (), Family("objc"))
