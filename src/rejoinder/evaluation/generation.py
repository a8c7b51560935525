"""Measuring a generator: how well it predicts and ranks real texts, and what it writes."""

import math
import random
import time
from collections.abc import Callable, Iterable, Sequence

from rejoinder.core.draft import Draft
from rejoinder.evaluation.comparison.run import CANDIDATES
from rejoinder.examples.turns import Exchange, Turns
from rejoinder.metrics.retrieval import recall_at_k
from rejoinder.metrics.scoring import MAX_TOKENS, score
from rejoinder.metrics.settings import Settings, tokenizer
from rejoinder.metrics.vectors import WordVectors
from rejoinder.metrics.word_overlap import ngrams
from rejoinder.text.tokens import clip, words

Figures = dict[str, float]

_WORDS = Settings(tokenizer="words")
_F1 = Settings(tokenizer="words", rouge_beta=1)
_OF_WORDS = "bleu-2", "rouge-l", "distinct-1", "distinct-2", "entropy"
_OF_VECTORS = "embedding-average", "greedy-matching", "vector-extrema"


def measure_likelihood(
    cases: Sequence[Exchange], log_probs: Sequence[float], tokens: int
) -> Figures:
    """Return the perplexity and, to compare across vocabularies, the bits per character.

    A reply's end counts in both.
    """
    loss, characters = -sum(log_probs), sum(len(case.reply) + 1 for case in cases)
    return {
        "perplexity": math.exp(loss / tokens),
        "bits_per_character": loss / math.log(2) / characters,
    }


def measure_ranking(
    cases: Sequence[Exchange], rank: Callable[[Turns, Sequence[str]], Sequence[float]], seed: int
) -> Figures:
    """Rank each reply among nine other cases' replies, none of them in its words."""
    rng, wordings = random.Random(seed), [words(case.reply) for case in cases]
    scores = []
    for case, own in zip(cases, wordings, strict=True):
        rivals = [c.reply for c, wording in zip(cases, wordings, strict=True) if wording != own]
        if len(rivals) < CANDIDATES - 1:
            return {}
        scores.append(rank(case.context, [case.reply, *rng.sample(rivals, CANDIDATES - 1)]))
    return {"recall@1": recall_at_k(scores, 1)}


def measure_drafts(
    cases: Sequence[Exchange],
    drafts: Iterable[Sequence[Draft]],
    training: Sequence[str] | None = None,
    vectors: WordVectors | None = None,
) -> Figures:
    """Measure each case's first draft, and time the iteration. `training` is for entropy."""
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
    scores = score(texts, [[text] for text in texts], ["distinct-2"], settings=_WORDS)
    return scores["distinct-2"].score


def rouge(summaries: Sequence[str], truths: Sequence[str]) -> dict[str, float]:
    """Return the mean F1 of ROUGE-1, ROUGE-2 and ROUGE-L, over words that are not stemmed."""
    ours = [clip(summary, MAX_TOKENS // 2) for summary in summaries]
    theirs = [[clip(truth, MAX_TOKENS // 2)] for truth in truths]
    scores = score(ours, theirs, ["rouge-1", "rouge-2", "rouge-l"], settings=_F1)
    return {name: scored.score for name, scored in scores.items()}


def repetition(summaries: Sequence[str]) -> float:
    """Return the share of summaries that hold the same three words in a row twice."""
    split = tokenizer("spaces", lowercase=False)
    trigrams = [ngrams(split(summary), 3) for summary in summaries]
    return sum(len({*own}) < len(own) for own in trigrams) / len(summaries)
