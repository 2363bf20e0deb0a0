"""Read one file into `Facts`. Nothing here names a language: queries and profiles do that."""
