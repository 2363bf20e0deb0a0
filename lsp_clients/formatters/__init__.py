"""Finds the formatters and import sorters that a project uses, and runs them on drafted text.

They may not know which lines a batch changed, and they never write to the project.
"""
