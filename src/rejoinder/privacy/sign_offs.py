from rejoinder.privacy.name_cues import CLOSING  # noqa  # fmt: skip  # isort: skip  # MOVED
