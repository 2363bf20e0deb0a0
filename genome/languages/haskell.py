from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("haskell", "haskell", (), Family("haskell"))
