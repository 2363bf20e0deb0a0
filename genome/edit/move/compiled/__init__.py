"""Follow moved files in the languages whose packages or modules mirror the folders.

Each language's module has `follow`, which gets the genome from before the files moved, and each
file's new path. It changes the files, which already stand at their new paths.
"""
