"""Understand and change code, as values.

Knows nothing of LSP, models or terminals. Offsets are bytes, paths are relative to the project
and use `/`, and only `edit.journal` writes in a project.
"""
