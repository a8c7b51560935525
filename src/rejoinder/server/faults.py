"""Describing a fault for the log."""

import traceback


def without_text(error: BaseException) -> str:
    """Return a traceback without the exception's message, which may quote a customer."""
    return "".join([f"{type(error).__name__}\n", *traceback.format_tb(error.__traceback__)])
