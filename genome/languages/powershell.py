from empryo.genome.languages.profile import Family, Language

LANGUAGE = Language("powershell", "powershell", (), Family("powershell"))
