"""A module for each command that `workspace/executeCommand` takes."""
