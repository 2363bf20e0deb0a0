"""What a model can call. A tool is its arguments, its description and a `run` that returns text.

Tools know a `Workspace` and nothing of the loop or of providers. Every result is capped, and says
how to get the rest.
"""
