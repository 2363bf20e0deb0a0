from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("elixir", "elixir", (), Family("elixir"))
