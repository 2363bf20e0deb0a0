"""Move symbols and files, and delete symbols, without changing what the program does.

`move_symbol`, `move_file`, `safe_delete` and `unused_symbols` are the entry points.
`preconditions`, `import_cycles`, `packages` and `obstacles` hold the reasons to refuse. This
package may not know about the refactorings in `refactor`.
"""
