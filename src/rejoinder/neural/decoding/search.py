"""The one search loop: a batched beam search over any Generator.

It has the sibling penalty of Li and Jurafsky 2016, "Mutual Information and Diverse Decoding
Improve Neural Machine Translation". The penalty decides which hypotheses go on, and is no part of
their scores. Every other method is a `LogitsProcessor`.

Shapes: A contexts still searched, K hypotheses for each, C children of a hypothesis.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from rejoinder.examples.turns import Turns
from rejoinder.neural.decoding.processors import ForcedPrefix, LogitsProcessor, Writable
from rejoinder.neural.generator import Generator


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]  # without the end
    log_prob: float  # by the generator alone
    score: float  # with the processors' terms
    is_whole: bool  # It ended of itself, and not at the limit.


@torch.no_grad()
@parametrize.cached()  # Normalised weights are worked out once, and not at every step.
def search(
    generator: Generator,
    contexts: Sequence[Turns],
    width: int,
    max_tokens: int,
    processors: Sequence[LogitsProcessor] = (),
    *,
    prefixes: Sequence[Sequence[int]] | None = None,
    sibling_penalty: float | Sequence[float] = 0,
    min_tokens: int = 1,
) -> list[list[Hypothesis]]:
    """Return up to `width` hypotheses for each context, best first.

    `max_tokens` counts those after the prefix, and the end. The penalty may differ by context.
    """
    found: list[list[Hypothesis]] = [[] for _ in contexts]
    if not contexts:
        return found
    end, prefixes = generator.tokenizer.end, prefixes or [()] * len(contexts)
    processors = [Writable(generator.tokenizer, min_tokens), ForcedPrefix(prefixes), *processors]
    limits = [len(prefix) + max_tokens for prefix in prefixes]
    penalties = torch.as_tensor(sibling_penalty, dtype=torch.float).expand(len(contexts))

    owners = list(range(len(contexts)))  # the A contexts
    written = torch.zeros(len(contexts), 0, dtype=torch.long)  # [A * K, position]
    scores, log_probs = torch.zeros(len(contexts)), torch.zeros(len(contexts))  # [A * K]
    next_log_probs, state = generator.start(contexts)
    for position in range(max(limits)):
        gains = next_log_probs.clone()
        for processor in processors:
            gains = processor.adjust(gains, position)
        parents, tokens, scores = _candidates(scores, gains, width, penalties[owners])  # [A, 2K]
        log_probs = log_probs[parents] + next_log_probs[parents, tokens]

        is_last = torch.tensor([position + 1 == limits[owner] for owner in owners])
        is_over = (tokens == end) | is_last[:, None]
        # As in greedy search, a hypothesis ends only if it would have been among those kept.
        for row, rank in (is_over & scores.isfinite())[:, :width].nonzero().tolist():
            token, kept = int(tokens[row, rank]), found[owners[row]]
            text = (*written[parents[row, rank]].tolist(), *[token] * (token != end))
            numbers = float(log_probs[row, rank]), float(scores[row, rank])
            kept.append(Hypothesis(text, *numbers, is_whole=token == end))
            kept[:] = sorted(kept, key=lambda hypothesis: -hypothesis.score)[:width]

        scores = scores.masked_fill(is_over, -torch.inf)
        rows = []
        for row, (owner, best) in enumerate(zip(owners, scores.amax(1).tolist(), strict=True)):
            to_beat = found[owner][-1].score if len(found[owner]) == width else -torch.inf
            to_gain = sum(each.max_gain(position + 1, limits[owner]) for each in processors)
            rows += [row] if best > -torch.inf and best + to_gain > to_beat else []
        if not rows:
            break
        # Within a prefix or a trie, fewer hypotheses are alive than the beam has room for.
        owners, is_dead = [owners[row] for row in rows], ~scores[rows].isfinite()
        live = is_dead.argsort(stable=True)[:, : min(width, int((~is_dead).sum(1).max()))]
        parents, tokens, scores, log_probs = (
            each[rows].gather(1, live).flatten() for each in (parents, tokens, scores, log_probs)
        )
        written = torch.cat([written[parents], tokens[:, None]], 1)
        for processor in processors:
            processor.follow(parents, tokens)
        next_log_probs, state = generator.step(generator.reorder(state, parents), tokens)
    return found


def _candidates(
    scores: Tensor, gains: Tensor, width: int, penalties: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the parent's row, the token and the score of each context's best continuations.

    There are twice the width, so that enough go on even if every hypothesis ends.
    """
    count, children = len(penalties), min(width + 1, gains.shape[1])
    best, tokens = gains.topk(children)  # [A * K, C]
    totals = (scores[:, None] + best).view(count, -1, children)
    keys = (totals - penalties[:, None, None] * torch.arange(children)).flatten(1)
    indexes = keys.topk(min(2 * width, keys.shape[1])).indices
    indexes += keys.shape[1] * torch.arange(count)[:, None]
    return indexes // children, tokens.flatten()[indexes], totals.flatten()[indexes]
