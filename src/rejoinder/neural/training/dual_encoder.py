"""Training the dual encoder on true pairs and sampled false replies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Example, Fold
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.neural.models.dual_encoder import DIMENSIONS, DualEncoderNetwork, sampled_loss
from rejoinder.neural.training.distributed import SingleProcess
from rejoinder.neural.training.loop import LoopConfig, Trained, train
from rejoinder.ranking.dual_encoder import (
    DualEncoder,
    DualEncoderSettings,
    Sequences,
    context_tokens,
    reply_tokens,
)
from rejoinder.ranking.training import (
    MAX_VALIDATED,
    limit_epochs,
    numbered,
    seconds_allowed,
    shuffled_batches,
)
from rejoinder.text.ngrams import Vocabulary

_DEFAULT = DualEncoderSettings(negatives=2, epochs=8)
_BATCH_SIZE = 64
_RATE = 0.008
_EMBEDDING_RATE = 0.015
_MAX_TOKENS = 10_000
_MAX_SEEN = 300_000  # examples in one training, over all its epochs
_SPREAD = 0.7  # of the initial embeddings
_SMALL_HISTORY = 7000  # examples


class Pairs:
    """Examples as token numbers."""

    def __init__(self, examples: Sequence[Example], vocabulary: Vocabulary) -> None:
        self.size, self.vocabulary = len(examples), vocabulary
        self.contexts = Sequences.of([context_tokens(e.context) for e in examples], vocabulary)
        # Both forms, since the pool has slots and the texts given to `rank` have details.
        forms = [e.reply for e in examples] + [e.sent for e in examples]
        self.replies = Sequences.of([*map(reply_tokens, forms)], vocabulary)
        self.wordings = numbered(e.wording for e in examples)

    def word_vectors(self) -> Floats:
        """Return [tokens, dimensions], by latent semantic analysis of the pairs."""
        width = len(self.vocabulary.hashes)
        counts = csr_array((self.size, width), dtype=np.float32)
        for ids, lengths in (self.contexts, self.replies.take(np.arange(self.size))):
            rows, steps = np.nonzero(np.arange(ids.shape[1]) < lengths[:, None])
            entries = np.ones(len(rows), np.float32), (rows, ids[rows, steps])
            counts += csr_array(entries, shape=counts.shape)
        weights = self.vocabulary.idf.copy()
        weights[self.vocabulary.unknown] = 0
        _, _, directions = randomized_svd(counts.sign() * weights, DIMENSIONS, random_state=0)
        vectors = np.zeros((width, DIMENSIONS), np.float32)  # A tiny history has fewer directions.
        vectors[:, : len(directions)] = directions.T
        vectors /= np.sqrt((vectors * vectors).mean(1, keepdims=True)) + 1e-6
        return np.asarray(_SPREAD * vectors * (weights / (weights.mean() + 1e-6))[:, None])


def draw_negatives(wordings: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return [B, B]: how often each of a batch's replies is drawn as a false one for each context.

    Those replies are encoded already, so a negative costs nothing. Drawing among the other
    wordings is the same as redrawing any that equals the true text.
    """
    is_false = wordings[:, None] != wordings
    if not is_false.any():
        return np.zeros(is_false.shape, np.int64)
    return rng.multinomial(count, is_false / is_false.sum(1, keepdims=True))


class PairTask:
    def __init__(self, data: Pairs, held_out: Pairs | None, negatives: int) -> None:
        self.data, self.held_out, self.negatives = data, held_out, negatives
        vectors = torch.from_numpy(data.word_vectors())
        self._learning = DualEncoderNetwork(vectors, negatives)
        groups = [
            {"params": [weight], "lr": _EMBEDDING_RATE if name == "embeddings" else _RATE}
            for name, weight in self._learning.named_parameters()
        ]
        self.optimizers, self.split = [torch.optim.Adam(groups, fused=True)], SingleProcess()
        # So few negatives make each step noisy, and a running mean of the weights ranks better.
        self.model = DualEncoderNetwork(vectors, negatives)
        self._steps = 0

    def batches(self, rng: np.random.Generator) -> Sequence[Ints]:
        return shuffled_batches(self.data.size, _BATCH_SIZE, rng)

    def step(self, batch: Ints, rng: np.random.Generator) -> None:
        forms = batch + self.data.size * rng.integers(2)
        negatives = draw_negatives(self.data.wordings[batch], self.negatives, rng)

        def loss_of(rows: slice) -> torch.Tensor:
            """Return these rows' loss against all the batch's replies, their own coming first."""
            indexes = np.arange(len(batch))
            order = np.concatenate([indexes[rows], np.delete(indexes, rows)])
            contexts = self.data.contexts.take(batch[rows])
            logits = self._learning(contexts, self.data.replies.take(forms[order]))
            mean = sampled_loss(logits, torch.from_numpy(negatives[rows].take(order, 1)))
            return self.split.weighted(mean, len(logits))

        (optimizer,) = self.optimizers
        optimizer.zero_grad()
        self.split.backpropagate(loss_of, len(batch))
        optimizer.step()
        self._steps += 1  # The mean is of about the last fifth of them.
        with torch.no_grad():
            for mean, new in zip(self.model.parameters(), self._learning.parameters(), strict=True):
                mean.lerp_(new, 5 / (4 + self._steps))

    @torch.no_grad()
    def measure(self) -> float | None:
        if (data := self.held_out) is None:
            return None
        logits = self.model(data.contexts, data.replies.take(np.arange(data.size) + data.size))
        return mean_reciprocal_rank(logits.numpy(), data.wordings)


class DualEncoderLearner:
    def __init__(self, options: TrainingOptions) -> None:
        self._seed = options.seed
        self._seconds = seconds_allowed(options)
        self._settings = replace(_DEFAULT, negatives=options.negatives or _DEFAULT.negatives)

    def tune(self, fold: Fold, progress: Progress) -> DualEncoder:
        data = Pairs(fold.train, vocabulary_of(fold.train))
        held_out = Pairs(fold.held_out[:MAX_VALIDATED], data.vocabulary)
        # A small history has more folds to come, each as long as this one.
        seconds = self._seconds / (8 if data.size < _SMALL_HISTORY else 3)
        config = LoopConfig(_DEFAULT.epochs, self._seed, 3, 0.001, seconds)
        task = partial(PairTask, data, held_out, self._settings.negatives)
        ranker = self._export(train(task, config, progress))
        self._settings = ranker.settings
        return ranker

    def fit(self, examples: Sequence[Example], progress: Progress) -> DualEncoder:
        epochs = limit_epochs(self._settings.epochs, len(examples), _MAX_SEEN)
        config = LoopConfig(epochs, self._seed, seconds=self._seconds / 2)
        data = Pairs(examples, vocabulary_of(examples))
        task = partial(PairTask, data, None, self._settings.negatives)
        return self._export(train(task, config, progress))

    def _export(self, trained: Trained[PairTask]) -> DualEncoder:
        network = trained.task.model
        return DualEncoder(
            replace(self._settings, epochs=trained.epochs),
            trained.task.data.vocabulary,
            network.export(),
            network.matrix.detach().numpy(),
            network.bias.detach().numpy(),
        )


def vocabulary_of(examples: Sequence[Example]) -> Vocabulary:
    documents = (
        [*context_tokens(e.context), *reply_tokens(e.reply), *reply_tokens(e.sent)]
        for e in examples
    )
    return Vocabulary.fit(documents, min_count=6, max_size=_MAX_TOKENS)
