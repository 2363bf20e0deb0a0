"""The rule sets: one module for each framework, which defines `RULES`."""

SETS = {
    "go": ("go",),
    "java": ("java",),
    "rust": ("rust",),
    "typescript": ("web_frameworks",),
    "python": (
        "python",
        "pytest",
        "quoted_types",
        "dotted_paths",
        "documents",
        "django",
        "templates",
        "routes",
        "pydantic",
        "sqlalchemy",
    ),
}
"""The modules that apply to each family of languages."""
