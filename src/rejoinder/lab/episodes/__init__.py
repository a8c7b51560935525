from rejoinder.lab.dnc_data import (
    Dataset,  # noqa: F401  # MOVED
    Episodes,  # noqa: F401  # MOVED
)
