"""Finding all that a reader could follow: links, bare domains and e-mail addresses.

It errs towards finding too much, for checking text that a model wrote.
"""

import regex

from rejoinder.text.tokens import UNSPACED

_RUN = regex.compile(rf"""[^\s<>"“”()\[\]，。！？、{UNSPACED}]+""")
_SIGN = regex.compile(r"://|\w\.\p{L}{2}|\d(?:\.\d{1,3}){3}")


def links_in(text: str) -> set[str]:
    """Return each as it is spelled, without the punctuation around it."""
    return {run.strip(".,;:!?'‘’*") for run in _RUN.findall(text) if _SIGN.search(run)}
