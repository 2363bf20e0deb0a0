from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("solidity", "solidity", (), Family("solidity"))
