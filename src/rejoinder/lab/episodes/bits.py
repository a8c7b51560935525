from rejoinder.lab.dnc_data import (
    BIT_TASKS,  # noqa: F401  # MOVED
    BitTask,  # noqa: F401  # MOVED
)
from rejoinder.lab.dnc_data import format_bits as spelled  # noqa: F401  # MOVED
