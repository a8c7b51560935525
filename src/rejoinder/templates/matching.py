"""Which texts a template already says."""

from collections.abc import Sequence

from rejoinder.core.template import Template
from rejoinder.metrics.overlap import CLOSE, f1, similar_pairs
from rejoinder.replies.paraphrases import are_near_duplicates
from rejoinder.replies.pool import Reply

_ALL_BUT_SAME = 0.9  # word F1


def bare(text: str) -> Reply:
    """Return any text as a reply, to compare it with others."""
    return Reply(text, [], [])


def are_one_template(a: Reply, b: Reply) -> bool:
    """Stricter than near-duplicates: "the top cable" and "the second cable" need one each."""
    if (alike := f1(a.words, b.words)) < CLOSE:
        return False
    return (a.content_stems == b.content_stems or alike >= _ALL_BUT_SAME) and are_near_duplicates(
        a, b
    )


def said_by(templates: Sequence[Template], replies: Sequence[Reply]) -> list[set[int]]:
    """Return the places of the replies that each template says, in any wording that it has had."""
    wordings = [(i, bare(text)) for i, t in enumerate(templates) for text in (t.text, *t.former)]
    related = similar_pairs(
        [r.content_stems for r in replies], [w.content_stems for _, w in wordings], CLOSE
    ).tocoo()
    said: list[set[int]] = [set() for _ in templates]
    for place, column in zip(related.row.tolist(), related.col.tolist(), strict=True):
        template, wording = wordings[column]
        if are_near_duplicates(wording, replies[place]):
            said[template].add(place)
    return said


def covering_macros(mined: Sequence[Template], macros: Sequence[Template]) -> list[str | None]:
    """Return, for each mined template, the id of the closest macro that says it, if any does."""
    replies = [bare(template.text) for template in mined]
    found: list[dict[str, float]] = [{} for _ in mined]
    for macro, places in zip(macros, said_by(macros, replies), strict=True):
        wording = bare(macro.text)
        for place in places:
            found[place][macro.id] = f1(wording.words, replies[place].words)
    return [max(own, key=own.__getitem__, default=None) for own in found]
