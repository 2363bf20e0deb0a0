from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("erlang", "erlang", (), Family("erlang"))
