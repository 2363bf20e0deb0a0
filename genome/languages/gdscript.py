from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("gdscript", "gdscript", (), Family("gdscript"))
