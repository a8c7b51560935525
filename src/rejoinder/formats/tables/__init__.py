"""Tables: CSV, TSV and Excel files, with a message, a question and answer, or a tweet a row."""

from rejoinder.formats.tables.reading import FORMATS, read_tables

__all__ = ["FORMATS", "read_tables"]
