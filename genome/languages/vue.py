from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("vue", "vue", (), Family("vue"))
