from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("elisp", "elisp", (), Family("elisp"))
