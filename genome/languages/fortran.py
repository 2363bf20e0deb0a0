from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("fortran", "fortran", (), Family("fortran"))
