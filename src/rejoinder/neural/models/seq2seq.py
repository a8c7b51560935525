"""An LSTM encoder-decoder with attention, and Seq2BF, which is built from two of them.

Shapes: B rows, S context tokens, T reply tokens, D width.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn

from rejoinder.examples.turns import Corpus, Turns, exchanges
from rejoinder.neural.decoding.search import search
from rejoinder.neural.generator import Generator, Part, Tokenizer
from rejoinder.neural.layers.recurrent import BiLstm, Lstm
from rejoinder.neural.models.network import (
    EncodedTurn,
    Hyperparameters,
    Network,
    Segment,
    State,
    TensorBatch,
    TiedVocabulary,
)
from rejoinder.ranking.reply_keywords import Keywords
from rejoinder.store.models import Saved
from rejoinder.text.tokens import is_unspaced, words

_HALF_BEAM, _MAX_HALF_TOKENS = 5, 40  # in Seq2BF's search back from the keyword


class Seq2Seq(Network):
    """An LSTM encoder and decoder. The attention is not fed back, so a reply trains in one pass.

    Sutskever, Vinyals and Le 2014, "Sequence to Sequence Learning with Neural Networks", with the
    bilinear attention of Luong, Pham and Manning 2015, "Effective Approaches to Attention-based
    Neural Machine Translation".
    """

    def __init__(self, tokenizer: Tokenizer, hparams: Hyperparameters) -> None:
        super().__init__(tokenizer, hparams)
        width = hparams.width
        self.vocabulary = TiedVocabulary(tokenizer.size, width)
        self.encoder = BiLstm(width, width, hparams.layers)
        self.bridge = nn.Linear(width, hparams.layers * width)
        self.decoder = Lstm(width, width, hparams.layers, hparams.dropout)
        self.query = nn.Linear(width, width, bias=False)
        self.combine = nn.Linear(2 * width, width)

    def begin(self, contexts: Sequence[Segment]) -> State:
        tokens, mask = self.padded_contexts(contexts)
        memory, final = self.encoder(self.dropout(self.vocabulary(tokens)), mask)  # [B, S, D]
        c = self.bridge(final).view(len(contexts), self.hparams.layers, -1)
        return State((c.tanh(), c), (memory, mask))

    def advance(self, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        memory, mask = state.shared
        outputs, h, c = self.decoder(self.dropout(self.vocabulary(tokens)), *state.own)
        energies = self.query(outputs) @ memory.mT  # [B, T, S]
        attended = energies.masked_fill(~mask[:, None], -torch.inf).softmax(-1) @ memory
        features = self.combine(torch.cat([outputs, attended], -1)).tanh()  # [B, T, D]
        return features, state._replace(own=(h, c))


class FirstHalf(Seq2Seq):
    """Learns each reply from a random token back to its start."""

    def collate(self, segments: Sequence[Segment]) -> TensorBatch:
        return super().collate([[*context, self._reversed(reply)] for *context, reply in segments])

    def _reversed(self, reply: EncodedTurn) -> EncodedTurn:
        *tokens, end = reply.tokens
        share = torch.rand(()).item() if self.training else 0.5
        return reply._replace(tokens=[*tokens[int(share * len(tokens)) :: -1], end])


@dataclass(frozen=True)
class Seq2BF:
    """From a keyword, one generator writes back to the start, and another on to the end.

    Mou et al. 2016, "Sequence to Backward and Forward Sequences: A Content-Introducing Approach to
    Generative Short-Text Conversation". The first half is the reply's opening, which the search
    forces on the forward generator. So every decoder works, and scores are the forward generator's.
    """

    forward: Generator
    backward: Generator
    keywords: Keywords

    @classmethod
    def parts(cls) -> Sequence[Part]:
        first_half = Part(FirstHalf, "Training the first half", 8, {"context_dropout": 0})
        return [*Seq2Seq.parts(), first_half]

    @classmethod
    def assemble(cls, networks: Sequence[Network], corpus: Corpus) -> Self:
        forward, backward = networks
        known = {word for text in corpus.common_text for word in words(text)}
        return cls(forward, backward, Keywords.learn([*exchanges(corpus.dialogues)], known))

    def openings(self, contexts: Sequence[Turns], keyword: str | None = None) -> list[list[int]]:
        """Return the tokens up to and including each context's keyword."""
        keywords = (keyword or self.keywords.best(context) or "" for context in contexts)
        starts = [self._encode_keyword(word)[::-1] for word in keywords]
        halves = search(self.backward, contexts, _HALF_BEAM, _MAX_HALF_TOKENS, prefixes=starts)
        return [
            [*reversed(found[0].tokens)] if start else []
            for start, found in zip(starts, halves, strict=True)
        ]

    def _encode_keyword(self, keyword: str) -> list[int]:
        """Tokenize a keyword as in mid-sentence: with no space before it in an unspaced script."""
        lead = "." if is_unspaced(keyword := keyword.strip()) else ""
        return self.tokenizer.encode(lead + keyword)[len(self.tokenizer.encode(lead)) :]

    @property
    def tokenizer(self) -> Tokenizer:
        return self.forward.tokenizer

    def start(self, contexts: Sequence[Turns]) -> tuple[Tensor, Any]:
        return self.forward.start(contexts)

    def step(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        return self.forward.step(state, tokens)

    def reorder(self, state: Any, rows: Tensor) -> Any:
        return self.forward.reorder(state, rows)

    def log_prob(self, contexts: Sequence[Turns], replies: Sequence[str]) -> Tensor:
        return self.forward.log_prob(contexts, replies)

    def save(self) -> Saved:
        return Saved.of_parts(**{name: part.save() for name, part in vars(self).items()})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        halves = Seq2Seq.load(saved.part("forward")), FirstHalf.load(saved.part("backward"))
        return cls(*halves, Keywords.load(saved.part("keywords")))
