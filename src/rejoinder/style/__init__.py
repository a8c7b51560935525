"""The colours and type that the console and the reports share."""

from importlib.resources import files


def theme() -> str:
    return files(__name__).joinpath("theme.css").read_text(encoding="utf-8")
