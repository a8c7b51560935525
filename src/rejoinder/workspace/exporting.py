from rejoinder.workspace.selection import export  # noqa: F401  # MOVED
