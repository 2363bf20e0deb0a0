"""Find every use of a symbol, and rename it with everything that must keep the same name.

`uses` finds and settles the uses, for the other refactorings too. `rename` rewrites them and
decides whether the new name is safe, and `by_position` covers names that are no symbols. This
package may not know about moves or the other refactorings.
"""
