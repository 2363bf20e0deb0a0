from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("csharp", "csharp", (), Family("csharp"))
