"""Resolve the names that a framework gives a meaning only across files, such as Django's lookups.

A term `("rule", "django:field", *arguments)` is evaluated by the method `field` of the `Resolver`
in the module `django`, which is given the term's file and its arguments. Resolvers read what files
have declared through `Memo.declared`, so the index knows when to link a file again.
"""
