"""Translate between an editor and the engine.

Knows nothing of how an answer is computed, and writes no file in the project.
"""
