"""Fine-tuning a sentence encoder, and choosing its share of the blend on held-out data.

First the towers learn over the encoder as it was published, which takes seconds. Then its top
layer learns with them. That is slow, so the folds after the first go without it: they serve only
for calibration, and the layer tuned on the first has seen the replies that they hold out.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor
from torch.nn.functional import cross_entropy

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Fold
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.neural.models.pretrained import Pretrained, PretrainedNetwork, texts_of
from rejoinder.neural.models.sentence_encoder import SentenceEncoder, pooled
from rejoinder.neural.training.loop import Examples, LoopConfig, train
from rejoinder.neural.weights import descend, round_as_saved
from rejoinder.ranking.smart_reply.model import SmartReply
from rejoinder.ranking.smart_reply.train import SmartReplyLearner
from rejoinder.ranking.training import in_batch_targets, numbered, score_all_pairs

_MINUTES = 10.0  # a backstop for large encoders; the main bound is on tokens
_MAX_TOKENS = 200_000  # of the newest examples' texts, unless a time is given
_MAX_TOKENS_HELD = 1_500_000  # about a gigabyte of states
_TOWER_EPOCHS, _TOWER_RATES = 6, (4e-4, 0.0)  # Any faster, and noisy text is memorised.
_TOP_EPOCHS, _TOP_RATES = 2, (2e-4, 2e-4)
_MAX_VALIDATED = 600
_SAMPLE_CONTEXTS = 512
_CHUNK = 256  # examples
_SHARES = sorted(np.linspace(0, 1, 11).round(1).tolist(), key=lambda share: abs(share - 0.5))
_BATCH_SIZE = 96
_RUN = 12  # Examples that follow each other share most of their texts, so they stay together.
_SCALE = 8
_WARM_UP = 8  # steps
_GATE_RATE = 10  # times the maps' rate

Encode = Callable[[Sequence[str]], Mapping[str, Tensor]]
Rates = tuple[float, float]  # The towers', and the top layer's, which learns if `Encode` uses it.


class PretrainedTask:
    """Trains the towers, and perhaps the top layer, with in-batch negatives."""

    def __init__(
        self,
        network: PretrainedNetwork,
        encode: Encode,
        examples: Examples,
        held_out: Examples,
        epochs: int,
        rates: Rates,
    ) -> None:
        self.model, self._encode = network, encode
        self._examples, self._held_out = examples, held_out
        maps = [network.context_map, network.reply_map, network.turns]
        groups = [
            {"params": maps, "lr": rates[0]},
            {"params": [network.gates], "lr": _GATE_RATE * rates[0]},
            {"params": list(network.top.parameters()), "lr": rates[1]},
        ]
        self._optimizer = torch.optim.AdamW(groups, fused=True)
        self._count = math.ceil(len(examples) / _BATCH_SIZE)
        steps = epochs * self._count
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min((step + 1) / _WARM_UP, 1 - step / steps)
        )

    def batches(self, rng: np.random.Generator) -> Sequence[Ints]:
        runs = (np.arange(len(self._examples)) + rng.integers(_RUN)) // _RUN
        order = np.argsort(rng.permutation(runs[-1] + 1)[runs], kind="stable")
        return np.array_split(order, self._count)

    def step(self, batch: Ints, rng: np.random.Generator) -> None:
        self.model.top.eval()  # The towers' dropout is enough, and this layer's is slow.
        examples = [self._examples[i] for i in batch]
        h_x, h_y = self._towers(examples)
        targets = torch.from_numpy(in_batch_targets(_wordings(examples)))
        descend(self._optimizer, cross_entropy(_SCALE * h_x @ h_y.T, targets))
        self._schedule.step()

    def measure(self) -> float | None:
        if not self._held_out:
            return None
        h_x, h_y = self.vectors(self._held_out)
        cosines = h_x @ h_y.T
        return mean_reciprocal_rank(cosines - cosines.mean(0), _wordings(self._held_out))

    @torch.no_grad()
    def vectors(self, examples: Examples) -> tuple[Floats, Floats]:
        h_x, h_y = self._towers(examples)
        return h_x.numpy(), h_y.numpy()

    def _towers(self, examples: Examples) -> tuple[Tensor, Tensor]:
        vectors = self._encode(_texts_in(examples))
        h_y = self.model.replies(torch.stack([vectors[example.reply] for example in examples]))
        return self.model.contexts([example.context for example in examples], vectors), h_y


def _texts_in(examples: Examples) -> list[str]:
    return texts_of((e.context for e in examples), (e.reply for e in examples))


def _wordings(examples: Examples) -> Ints:
    return numbered(example.wording for example in examples)


class PretrainedLearner:
    def __init__(self, options: TrainingOptions, max_tokens: int = _MAX_TOKENS) -> None:
        self._encoder, self._seed = SentenceEncoder.fetch(options.base), options.seed
        half = options.minutes and options.minutes / 2
        self._ngrams = SmartReplyLearner(replace(options, minutes=half))
        self._seconds = 60 * (options.minutes or _MINUTES) / 2  # left for the encoder
        self._max_tokens = _MAX_TOKENS_HELD if options.minutes else max_tokens
        self._cached_states: dict[str, Tensor] = {}
        self._meanings: dict[str, Tensor] = {}
        self._share, self._tuned_on = _SHARES[0], 0

    def tune(self, fold: Fold, progress: Progress) -> Pretrained:
        self._tuned_on = len(fold.train) + len(fold.held_out)
        ngrams, held_out = self._ngrams.tune(fold, progress), fold.held_out[-_MAX_VALIDATED:]
        ranker = self._train(ngrams, fold.train, held_out, _TOP_EPOCHS, 0.4, progress)
        by_encoder = score_all_pairs(replace(ranker, share=1.0), held_out)
        self._share = best_share(score_all_pairs(ngrams, held_out), by_encoder, _wordings(held_out))
        return replace(ranker, share=self._share)

    def fit(self, examples: Examples, progress: Progress) -> Pretrained:
        ngrams = self._ngrams.fit(examples, progress)
        if len(examples) < self._tuned_on:
            return self._train(ngrams, examples, [], 0, 0.1, progress)
        return replace(self._train(ngrams, examples, [], _TOP_EPOCHS, 1.0, progress), states=None)

    def _train(
        self,
        ngrams: SmartReply,
        examples: Examples,
        held_out: Examples,
        top_epochs: int,
        share_of_time: float,
        progress: Progress,
    ) -> Pretrained:
        start, seconds = time.monotonic(), share_of_time * self._seconds
        examples = self._read_newest(examples, start + seconds / 2, progress)
        network = PretrainedNetwork(self._encoder)
        replies = torch.stack([self._meanings[example.reply] for example in examples])
        network.centre.copy_(replies.sum(0) / (len(replies) + 1))  # +1 keeps a lone reply off it.

        def through_top(texts: Sequence[str]) -> dict[str, Tensor]:
            return dict(zip(texts, pooled(network.top, self._states(texts)), strict=True))

        def run(encode: Encode, checked: Examples, epochs: int, rates: Rates) -> PretrainedTask:
            task = partial(PretrainedTask, network, encode, examples, checked, epochs, rates)
            config = LoopConfig(epochs, self._seed, seconds=start + seconds - time.monotonic())
            return train(task, config, progress).task

        task = run(lambda _: self._meanings, [], _TOWER_EPOCHS, _TOWER_RATES)
        if top_epochs:
            network.top.requires_grad_()
            task = run(through_top, held_out, top_epochs, _TOP_RATES)
        round_as_saved(network.requires_grad_(False))
        chosen = np.random.default_rng(self._seed).permutation(len(examples))[:_SAMPLE_CONTEXTS]
        sample, _ = task.vectors([examples[i] for i in chosen])
        self._seconds -= time.monotonic() - start
        return Pretrained(ngrams, self._encoder, network, sample, self._share, self._states)

    def _read_newest(self, examples: Examples, deadline: float, progress: Progress) -> Examples:
        """Encode the newest examples' texts until the budget is spent. Return those examples."""
        tokens: dict[str, int] = {}
        first = len(examples)
        while first:
            first, last = max(0, first - _CHUNK), first
            texts = _texts_in(examples[first:last])
            tokens.update(zip(texts, map(len, self._states(texts)), strict=True))
            if new := [text for text in texts if text not in self._meanings]:
                vectors = pooled(self._encoder.top, self._states(new))
                self._meanings.update(zip(new, vectors, strict=True))
            spent = sum(tokens.values()) / self._max_tokens
            progress("Encoding", min(1, max(spent, 1 - first / len(examples))))
            if spent >= 1 or (new and time.monotonic() > deadline):
                break
        return examples[first:]

    def _states(self, texts: Sequence[str]) -> list[Tensor]:
        new = [text for text in dict.fromkeys(texts) if text not in self._cached_states]
        self._cached_states.update(zip(new, self._encoder.states(new), strict=True))
        return [self._cached_states[text] for text in texts]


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
