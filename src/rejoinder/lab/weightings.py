from rejoinder.lab.dnc_drawing import (
    as_svg,  # noqa: F401  # MOVED
    as_text,  # noqa: F401  # MOVED
)
