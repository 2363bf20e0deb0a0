from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("clojure", "clojure", (), Family("clojure"))
