"""Canned replies in files: our CSV and JSON, and those of Zendesk, Chatwoot and Zammad."""

from rejoinder.formats.macros.reading import read_macros
from rejoinder.formats.macros.writing import FORMATS, write_macros

__all__ = ["FORMATS", "read_macros", "write_macros"]
