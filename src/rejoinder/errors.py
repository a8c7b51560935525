"""Errors that a user can act on. Each message names its cause and its remedy."""


class RejoinderError(Exception):
    """Something went wrong that is no fault of the input, such as a damaged model."""


class InputError(RejoinderError):
    """The input or the usage is at fault."""
