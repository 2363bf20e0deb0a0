"""Connect files: imports to modules, and names to definitions."""
