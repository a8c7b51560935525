from rejoinder.workspace.evaluating import share_options as usable_names  # noqa: F401  # MOVED
from rejoinder.workspace.evaluating import train_compared as trained  # noqa: F401  # MOVED
