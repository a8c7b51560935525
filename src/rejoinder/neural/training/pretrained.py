"""Fine-tuning a sentence encoder, and choosing its share of the blend on held-out data.

First the towers learn over the encoder as it was published, which takes seconds. Then its top
layer learns with them. That is slow, so the folds after the first go without it: they serve only
for calibration, and the layer tuned on the first has seen the replies that they hold out.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Example
from rejoinder.examples.splits import Fold
from rejoinder.neural.models.pretrained import Pretrained, PretrainedNetwork
from rejoinder.neural.models.sentence_encoder import SentenceEncoder, pooled
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.neural.training.pretrained_task import Encode, PretrainedTask, texts_in, wordings
from rejoinder.neural.training.smart_reply import SmartReplyLearner
from rejoinder.neural.weights import round_as_saved
from rejoinder.ranking.contract import Ranker
from rejoinder.ranking.smart_reply.model import SmartReply

_MINUTES = 10.0  # a backstop for large encoders; the usual bound is on tokens
_MAX_TOKENS = 200_000  # of the newest examples' texts, unless a time is given
_MAX_TOKENS_HELD = 1_500_000  # about a gigabyte of states
_TOWER_EPOCHS, _TOWER_RATES = 6, (4e-4, 0.0)  # Any faster, and noisy text is learned by heart.
_TOP_EPOCHS, _TOP_RATES = 2, (2e-4, 2e-4)
_MAX_VALIDATED = 600
_CROWD = 512
_CHUNK = 256  # examples
_SHARES = sorted(np.linspace(0, 1, 11).round(1).tolist(), key=lambda share: abs(share - 0.5))


class PretrainedLearner:
    def __init__(self, options: TrainingOptions) -> None:
        self._encoder, self._seed = SentenceEncoder.fetch(options.base), options.seed
        half = options.minutes and options.minutes / 2
        self._ngrams = SmartReplyLearner(replace(options, minutes=half))
        self._seconds = 60 * (options.minutes or _MINUTES) / 2  # left for the encoder
        self._most_tokens = _MAX_TOKENS_HELD if options.minutes else _MAX_TOKENS
        self._known: dict[str, Tensor] = {}
        self._meanings: dict[str, Tensor] = {}
        self._share, self._tuned_on = _SHARES[0], 0

    def tune(self, fold: Fold, progress: Progress) -> Pretrained:
        self._tuned_on = len(fold.train) + len(fold.held_out)
        ngrams, held_out = self._ngrams.tune(fold, progress), fold.held_out[-_MAX_VALIDATED:]
        ranker = self._train(ngrams, fold.train, held_out, _TOP_EPOCHS, 0.4, progress)
        by_encoder = _line_up(replace(ranker, share=1.0), held_out)
        self._share = best_share(_line_up(ngrams, held_out), by_encoder, wordings(held_out))
        return replace(ranker, share=self._share)

    def fit(self, examples: Sequence[Example], progress: Progress) -> Pretrained:
        ngrams = self._ngrams.fit(examples, progress)
        if len(examples) < self._tuned_on:
            return self._train(ngrams, examples, [], 0, 0.1, progress)
        return replace(self._train(ngrams, examples, [], _TOP_EPOCHS, 1.0, progress), states=None)

    def _train(
        self,
        ngrams: SmartReply,
        examples: Sequence[Example],
        held_out: Sequence[Example],
        top_epochs: int,
        share_of_time: float,
        progress: Progress,
    ) -> Pretrained:
        start, seconds = time.monotonic(), share_of_time * self._seconds
        examples = self._read_newest(examples, start + seconds / 2, progress)
        network = PretrainedNetwork(self._encoder)
        replies = torch.stack([self._meanings[example.reply] for example in examples])
        network.centre.copy_(replies.sum(0) / (len(replies) + 1))  # A lone reply is not all centre.

        def through_top(texts: Sequence[str]) -> dict[str, Tensor]:
            return dict(zip(texts, pooled(network.top, self._states(texts)), strict=True))

        def run(
            encode: Encode, checked: Sequence[Example], epochs: int, rates: tuple[float, float]
        ) -> PretrainedTask:
            task = partial(PretrainedTask, network, encode, examples, checked, epochs, rates)
            config = LoopConfig(epochs, self._seed, seconds=start + seconds - time.monotonic())
            return train(task, config, progress).task

        task = run(lambda _: self._meanings, [], _TOWER_EPOCHS, _TOWER_RATES)
        if top_epochs:
            network.top.requires_grad_()
            task = run(through_top, held_out, top_epochs, _TOP_RATES)
        round_as_saved(network.requires_grad_(False))
        chosen = np.random.default_rng(self._seed).permutation(len(examples))[:_CROWD]
        crowd, _ = task.vectors([examples[i] for i in chosen])
        self._seconds -= time.monotonic() - start
        return Pretrained(ngrams, self._encoder, network, crowd, self._share, self._states)

    def _read_newest(
        self, examples: Sequence[Example], deadline: float, progress: Progress
    ) -> Sequence[Example]:
        """Encode the newest examples' texts until the budget is spent. Return those examples."""
        tokens: dict[str, int] = {}
        first = len(examples)
        while first:
            first, last = max(0, first - _CHUNK), first
            texts = texts_in(examples[first:last])
            tokens.update(zip(texts, map(len, self._states(texts)), strict=True))
            if new := [text for text in texts if text not in self._meanings]:
                vectors = pooled(self._encoder.top, self._states(new))
                self._meanings.update(zip(new, vectors, strict=True))
            spent = sum(tokens.values()) / self._most_tokens
            progress("Encoding", min(1, max(spent, 1 - first / len(examples))))
            if spent >= 1 or (new and time.monotonic() > deadline):
                break
        return examples[first:]

    def _states(self, texts: Sequence[str]) -> list[Tensor]:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update(zip(new, self._encoder.states(new), strict=True))
        return [self._known[text] for text in texts]


def _line_up(ranker: Ranker, examples: Sequence[Example]) -> Floats:
    index = ranker.index([[example] for example in examples])
    return np.array([ranker.search(example.context, index) for example in examples])


def best_share(first: Floats, second: Floats, wordings: Ints) -> float:
    """Return the second's share of the blend under which the true replies are likeliest.

    Both are scores [contexts, replies], with the true replies on the diagonal.
    """
    is_true = wordings[:, None] == wordings

    def likelihood(share: float) -> float:
        blend = (1 - share) * first + share * second
        chances = (np.exp(log_softmax(scale * blend, axis=1)) for scale in np.geomspace(2, 32, 13))
        return max(math.fsum(np.log((each * is_true).sum(1) + 1e-9)) for each in chances)

    return float(max(_SHARES, key=likelihood))
