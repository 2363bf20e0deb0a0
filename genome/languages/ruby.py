from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("ruby", "ruby", (), Family("ruby"))
