"""Put the genome and the checkers together, and let a model drive them.

Knows nothing of the editor. Every surface calls `engine` and renders what it returns.
"""
