"""The rule sets: one module for each framework, which defines `RULES`."""

SETS = {
    "python": (
        "python",
        "pytest",
        "quoted_types",
        "dotted_paths",
        "documents",
    ),
}
"""The modules that apply to each family of languages."""
