"""The softer policy, for a checker's word on files that the project does not check with it.

The project never promised to satisfy such a checker. So an error refuses a change only if the code
is certain to fail when run (`certainty`), or if the change breaks code that worked (`breaks`).
`policy` decides, and leaves JavaScript and TypeScript to `scripts`.

For Python, only `kinds` and `findings` know how checkers word their errors. The rest comes from the
source: the error's `statement`, the change's `edits`, and the project's `evidence` and
`definitions`. `as_run` is the view of the project that such a checker is given.
"""
