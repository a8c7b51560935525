"""How many of the real replies a library of templates comes close to."""

from collections.abc import Sequence
from dataclasses import dataclass

from rejoinder.core.template import Template
from rejoinder.evaluation.suggestions import Share
from rejoinder.text.overlap import CLOSE, numbered, similar_pairs
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import words


@dataclass(frozen=True)
class Coverage:
    # The replies close to one of the first 1, 2, ... templates. None if the model cannot mine.
    mined: tuple[Share, ...] | None
    approved_templates: Share  # of the stored library
    approved: Share  # the replies close to one of those, which may have been made from them


def coverage(
    mined: Sequence[Template] | None, library: Sequence[Template], replies: Sequence[str]
) -> Coverage:
    approved = [template for template in library if template.state == "approved"]
    return Coverage(
        mined=None if mined is None else tuple(_running(mined, replies)[1:]),
        approved_templates=Share(len(approved), len(library)),
        approved=_running(approved, replies)[-1],
    )


def _running(templates: Sequence[Template], replies: Sequence[str]) -> list[Share]:
    """Return what the first 0, 1, 2, ... templates cover."""
    wordings = [numbered(words(SLOT.sub(" ", template.text))) for template in templates]
    close = similar_pairs(wordings, [numbered(words(reply)) for reply in replies], CLOSE)
    covered: set[int] = set()
    shares = [Share(0, len(replies))]
    for row in range(len(templates)):
        covered.update(close.indices[close.indptr[row] : close.indptr[row + 1]].tolist())
        shares.append(Share(len(covered), len(replies)))
    return shares
