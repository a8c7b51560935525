"""Measuring a generator: how well it predicts and ranks real replies, and what it writes."""

import math
import random
import time
from collections.abc import Callable, Iterable, Sequence

from rejoinder.core.draft import Draft
from rejoinder.evaluation.comparison.exam import LINE_UP
from rejoinder.examples.turns import Exchange, Turns
from rejoinder.metrics.retrieval import recall_at_k
from rejoinder.metrics.scoring import MAX_TOKENS, score
from rejoinder.metrics.settings import Settings
from rejoinder.metrics.vectors import WordVectors
from rejoinder.text.tokens import clip, words

Figures = dict[str, float]

_WORDS = Settings(tokenizer="words")
_OF_WORDS = "bleu-2", "rouge-l", "distinct-1", "distinct-2", "entropy"
_OF_VECTORS = "embedding-average", "greedy-matching", "vector-extrema"


def prediction(cases: Sequence[Exchange], log_probs: Sequence[float], tokens: int) -> Figures:
    """Perplexity holds for one vocabulary, and bits for any. A reply's end counts in both."""
    loss, characters = -sum(log_probs), sum(len(case.reply) + 1 for case in cases)
    return {
        "perplexity": math.exp(loss / tokens),
        "bits_per_character": loss / math.log(2) / characters,
    }


def ranking(
    cases: Sequence[Exchange], rank: Callable[[Turns, Sequence[str]], Sequence[float]], seed: int
) -> Figures:
    """Rank each reply among nine other cases' replies, none of them in its words."""
    rng, wordings = random.Random(seed), [words(case.reply) for case in cases]
    scores = []
    for case, own in zip(cases, wordings, strict=True):
        rivals = [c.reply for c, wording in zip(cases, wordings, strict=True) if wording != own]
        if len(rivals) < LINE_UP - 1:
            return {}
        scores.append(rank(case.context, [case.reply, *rng.sample(rivals, LINE_UP - 1)]))
    return {"recall@1": recall_at_k(scores, 1)}


def writing(
    cases: Sequence[Exchange],
    drafts: Iterable[Sequence[Draft]],
    training: Sequence[str] | None = None,
    vectors: WordVectors | None = None,
) -> Figures:
    """Time `drafts` as it is drawn, and measure each list's first. `training` is for entropy."""
    from sacrebleu.metrics.bleu import BLEU

    start = time.perf_counter()
    lists = [[clip(draft.text, MAX_TOKENS // 2) for draft in own] for own in drafts]
    seconds = time.perf_counter() - start
    firsts = [own[0] if own else "" for own in lists]
    real = [clip(case.reply, MAX_TOKENS // 2) for case in cases]
    names = [*_OF_WORDS, *(_OF_VECTORS if vectors else ())]
    references = [[reply] for reply in real]
    scores = score(firsts, references, names, settings=_WORDS, vectors=vectors, training=training)
    return {
        "sacrebleu": BLEU(force=True).corpus_score(firsts, [real]).score,
        **{name: scored.score for name, scored in scores.items()},
        "distinct-2_in_list": sum(map(_distinct_within, lists)) / len(lists),
        "exact": sum(first == reply for first, reply in zip(firsts, real, strict=True)) / len(real),
        "words": sum(len(words(first)) for first in firsts) / len(firsts),
        "ms": 1000 * seconds / len(cases),
    }


def _distinct_within(texts: Sequence[str]) -> float:
    if not texts:
        return 0
    return score(texts, [[text] for text in texts], ["distinct-2"], settings=_WORDS)[
        "distinct-2"
    ].score
