"""The rule sets: one module for each framework, which defines `RULES`."""

SETS = {
    "python": ("python",),
}
"""The modules that apply to each family of languages."""
