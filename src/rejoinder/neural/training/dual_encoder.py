"""Training the dual encoder on true pairs and sampled false replies."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.neural.models.dual_encoder import DIMENSIONS, DualEncoderNetwork, sampled_loss
from rejoinder.neural.training.distributed import SingleProcess
from rejoinder.neural.training.loop import EpochLearner, Examples, LoopConfig, train
from rejoinder.ranking.dual_encoder import (
    DualEncoder,
    DualEncoderSettings,
    Sequences,
    context_tokens,
    reply_tokens,
)
from rejoinder.ranking.training import numbered, shuffled_batches
from rejoinder.text.ngrams import Vocabulary

_NEGATIVES = 2
_MAX_EPOCHS = 8
_BATCH_SIZE = 64
_RATE = 0.008
_EMBEDDING_RATE = 0.015
_MAX_TOKENS = 10_000
_SPREAD = 0.7  # of the initial embeddings


class Pairs:
    """Examples as token numbers."""

    def __init__(self, examples: Examples, vocabulary: Vocabulary) -> None:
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
        self.network = DualEncoderNetwork(vectors, negatives)
        groups = [
            {"params": [weight], "lr": _EMBEDDING_RATE if name == "embeddings" else _RATE}
            for name, weight in self.network.named_parameters()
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
            logits = self.network(contexts, self.data.replies.take(forms[order]))
            mean = sampled_loss(logits, torch.from_numpy(negatives[rows].take(order, 1)))
            return self.split.weighted(mean, len(logits))

        (optimizer,) = self.optimizers
        optimizer.zero_grad()
        self.split.backpropagate(loss_of, len(batch))
        optimizer.step()
        self._steps += 1  # The mean is of about the last fifth of them.
        with torch.no_grad():
            for mean, new in zip(self.model.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(new, 5 / (4 + self._steps))

    @torch.no_grad()
    def measure(self) -> float | None:
        if (data := self.held_out) is None:
            return None
        logits = self.model(data.contexts, data.replies.take(np.arange(data.size) + data.size))
        return mean_reciprocal_rank(logits.numpy(), data.wordings)


class DualEncoderLearner(EpochLearner[DualEncoder]):
    def __init__(self, options: TrainingOptions) -> None:
        super().__init__(options, _MAX_EPOCHS)

    def _train(
        self, examples: Examples, held_out: Examples, config: LoopConfig, progress: Progress
    ) -> tuple[DualEncoder, int]:
        vocabulary, negatives = vocabulary_of(examples), self._options.negatives or _NEGATIVES
        data = Pairs(examples, vocabulary)
        unseen = Pairs(held_out, vocabulary) if held_out else None
        trained = train(partial(PairTask, data, unseen, negatives), config, progress)
        network, settings = trained.task.model, DualEncoderSettings(negatives, trained.epochs)
        matrix, bias = network.matrix.detach().numpy(), network.bias.detach().numpy()
        return DualEncoder(settings, vocabulary, network.export(), matrix, bias), trained.epochs


def vocabulary_of(examples: Examples) -> Vocabulary:
    documents = (
        [*context_tokens(e.context), *reply_tokens(e.reply), *reply_tokens(e.sent)]
        for e in examples
    )
    return Vocabulary.fit(documents, min_count=6, max_size=_MAX_TOKENS)
