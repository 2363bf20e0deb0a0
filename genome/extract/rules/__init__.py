"""Find the references that frameworks make by name, from small declarative rule sets.

`vocabulary` has what a rule can say, `interpreter` applies rules to a file, and each module of
`sets` holds one framework's rules. Rules see one file only, like the rest of extraction.
"""
