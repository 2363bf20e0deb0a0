from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("zig", "zig", (), Family("zig"))
