"""Read one file into `Facts`. What differs between languages belongs in queries and profiles."""
