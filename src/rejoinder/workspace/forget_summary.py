from rejoinder.workspace.forgetting import ForgetSummary  # noqa: F401  # MOVED
