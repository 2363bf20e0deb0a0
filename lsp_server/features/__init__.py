"""A module for each LSP method."""
