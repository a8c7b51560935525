from rejoinder.privacy.masking import is_automatic, tidy  # noqa  # fmt: skip  # isort: skip  # MOVED
