"""Training the memory network as a ranker, with a batch's other replies as the wrong answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from rejoinder.core.arrays import Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.settings import Count, Rate, Share, changed
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.neural.models.memn2n import MemoryNetwork
from rejoinder.neural.training.loop import EpochLearner, Examples, LoopConfig, device_named, train
from rejoinder.neural.weights import descend, weights_of
from rejoinder.ranking.memn2n import MemoryRanker, as_answers, as_stories, reply_hashes, turn_hashes
from rejoinder.ranking.memories import Sentences, Shape
from rejoinder.ranking.training import in_batch_targets, numbered, shuffled_batches
from rejoinder.text.ngrams import Vocabulary

_BATCH_SIZE = 128
_SCALE = 10  # from cosines to logits
_MAX_TOKENS = 10_000


@dataclass(frozen=True)
class Hyperparameters(Shape):
    """A ranker also takes the network's sizes: 2 `hops`, 96 `dimensions` and 24 `memories`."""

    epochs: Count = 8  # at most
    learning_rate: Rate = 0.01
    dropout: Share = 0.2  # of words


_DEFAULT = Hyperparameters(hops=2, dimensions=96, memories=24)


class MemoryData:
    """Examples as stories and their answers."""

    def __init__(self, examples: Examples, vocabulary: Vocabulary, shape: Shape) -> None:
        self.size, self.vocabulary = len(examples), vocabulary
        self.stories = as_stories((e.context for e in examples), vocabulary, shape)
        # Both forms, since the pool has slots and the texts given to `rank` have details.
        forms = [e.reply for e in examples] + [e.sent for e in examples]
        self.replies = as_answers(forms, vocabulary, shape)
        self.wordings = numbered(e.wording for e in examples)


class MemoryTask:
    def __init__(
        self,
        data: MemoryData,
        held_out: MemoryData | None,
        hparams: Hyperparameters,
        options: TrainingOptions,
    ) -> None:
        self._data, self._held_out, self._dropout = data, held_out, hparams.dropout
        self.model = MemoryNetwork(hparams.shape, len(data.vocabulary.hashes), seed=options.seed)
        for table in self.model.tables[1:]:  # A word then matches itself from the start.
            table.data.copy_(self.model.tables[0])
        self.model.to(device_named(options.device))
        self._optimizer = torch.optim.Adam(
            self.model.parameters(), hparams.learning_rate, fused=True
        )

    def batches(self, rng: np.random.Generator) -> Sequence[Ints]:
        return shuffled_batches(self._data.size, _BATCH_SIZE, rng)

    def step(self, batch: Ints, rng: np.random.Generator) -> float:
        forms = batch + self._data.size * rng.integers(2)
        cosines = self._cosines(self._data, batch, forms, rng)
        targets = torch.from_numpy(in_batch_targets(self._data.wordings[batch])).to(cosines)
        loss = cross_entropy(_SCALE * cosines, targets)
        return descend(self._optimizer, loss)

    @torch.no_grad()
    def measure(self) -> float | None:
        if (data := self._held_out) is None:
            return None
        rows = np.arange(data.size)
        cosines = self._cosines(data, rows, rows + data.size, None)
        return mean_reciprocal_rank(cosines.cpu().numpy(), data.wordings)

    def _cosines(
        self, data: MemoryData, rows: Ints, forms: Ints, rng: np.random.Generator | None
    ) -> Tensor:
        """Return [contexts, replies]. `rng` adds dropout."""

        def with_dropout(sentences: Sentences) -> Sentences:
            if rng is None:
                return sentences
            is_kept = rng.random(len(sentences.weights)) >= self._dropout
            return sentences._replace(weights=sentences.weights * is_kept / (1 - self._dropout))

        batch = data.stories.take(rows)
        questions, memories = with_dropout(batch.questions), with_dropout(batch.memories)
        states, _ = self.model(batch._replace(questions=questions, memories=memories))
        replies = self.model.sums(with_dropout(data.replies.take(forms)))(self.model.tables[-1])
        return normalize(states[:, 0]) @ normalize(replies[:, 0]).T


class MemoryLearner(EpochLearner[MemoryRanker]):
    def __init__(self, options: TrainingOptions) -> None:
        device_named(options.device)
        self._hparams = changed(_DEFAULT, options.settings or {})
        super().__init__(options, self._hparams.epochs)

    def _train(
        self, examples: Examples, held_out: Examples, config: LoopConfig, progress: Progress
    ) -> tuple[MemoryRanker, int]:
        vocabulary, shape = _vocabulary(examples), self._hparams.shape
        data = MemoryData(examples, vocabulary, shape)
        unseen = MemoryData(held_out, vocabulary, shape) if held_out else None
        task = partial(MemoryTask, data, unseen, self._hparams, self._options)
        trained = train(task, config, progress)
        return MemoryRanker(shape, vocabulary, weights_of(trained.task.model)), trained.epochs


def _vocabulary(examples: Examples) -> Vocabulary:
    """Keep the words that at least two conversations use."""
    used: dict[str, set[int]] = {}
    for e in examples:
        texts = *turn_hashes(e.context), reply_hashes(e.reply), reply_hashes(e.sent)
        used.setdefault(e.conversation, set()).update(chain(*texts))
    return Vocabulary.fit(map(list, used.values()), min(2, len(used)), _MAX_TOKENS)
