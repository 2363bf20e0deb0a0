from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("ocaml", "ocaml", (), Family("ocaml"))
