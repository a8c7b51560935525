from rejoinder.examples.history import Fold, folds, subsample  # noqa  # fmt: skip  # isort: skip  # MOVED
