from rejoinder.lab.memn2n_model import (
    JOINT,  # noqa: F401  # MOVED
    SINGLE_TASK,  # noqa: F401  # MOVED
    train_restarts,  # noqa: F401  # MOVED
)
