from rejoinder.neural.models.rate_policy import PolicyTask  # noqa: F401  # MOVED
