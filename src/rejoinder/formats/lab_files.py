from rejoinder.formats.files import (
    lines_of,  # noqa: F401  # MOVED
    parsed_lines,  # noqa: F401  # MOVED
    split_file,  # noqa: F401  # MOVED
    split_if_any,  # noqa: F401  # MOVED
)
