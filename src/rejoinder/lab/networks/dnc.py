from rejoinder.lab.dnc_model import (
    Dnc,  # noqa: F401  # MOVED
    SequenceNetwork,  # noqa: F401  # MOVED
    Sizes,  # noqa: F401  # MOVED
    Slots,  # noqa: F401  # MOVED
    network_of,  # noqa: F401  # MOVED
)
