"""Connect the names that a file uses to their definitions."""
