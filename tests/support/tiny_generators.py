"""Generators that are small enough to check exhaustively: scripted ones, and random networks."""

import zlib
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import torch

from rejoinder.examples.turns import Turn, exchanges, pair
from rejoinder.neural.models.network import Network
from rejoinder.neural.models.seq2seq import FirstHalf, Seq2BF, Seq2Seq
from rejoinder.ranking.reply_keywords import Keywords
from rejoinder.text.subwords import Subwords
from rejoinder.text.tokens import words
from rejoinder.workspace.models import GENERATORS

ANSWERS = {
    "where is my parcel": "The courier has it.",
    "i want my money": "Your refund is sent.",
    "my login fails": "Try a new password.",
}
DIALOGUES = [pair(*exchange) for exchange in ANSWERS.items()] * 8
TEXTS = [turn.text for turns in DIALOGUES for turn in turns]
END = 0


def asked(text):
    return (Turn("customer", text),)


@cache
def subwords():
    return Subwords.learn(TEXTS, 400)


def network(kind, base=None, **changes):
    """Its weights are shaken, so that those which start at zero also count."""
    hparams = replace(kind.defaults, **{"width": 16, "layers": 1, "context_tokens": 64} | changes)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        made = kind.fresh(subwords(), hparams, base)
        for weight in made.parameters():
            weight.copy_((weight + 0.2 * torch.randn_like(weight)).half())
    return made.eval()


def generator(name, base=None, **changes):
    if issubclass(kind := GENERATORS[name](), Network):
        return network(kind, base, **changes)
    keywords = Keywords.learn([*exchanges(DIALOGUES)], {*words(" ".join(TEXTS))})
    return Seq2BF(network(Seq2Seq, **changes), network(FirstHalf, **changes), keywords)


def write_language_model(folder, family="gpt2"):
    """Save a published model's shape, with seeded random weights and a byte-level tokenizer."""
    from tokenizers import ByteLevelBPETokenizer, Tokenizer
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    pieces = ByteLevelBPETokenizer()
    texts = [f"{label} {text}" for text in TEXTS for label in ("Customer:", "Agent:")]
    pieces.train_from_iterator(texts, 400, special_tokens=["<|endoftext|>"], show_progress=False)
    tokenizer = Tokenizer.from_str(pieces.to_str())
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|endoftext|>").save_pretrained(
        folder
    )
    config = AutoConfig.for_model(
        family,
        vocab_size=pieces.get_vocab_size(),
        bos_token_id=0,
        eos_token_id=0,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=2,
        max_position_embeddings=256,
        initializer_range=0.3,
        **dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0.0),
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


class Letters:
    """The end, three letters, and a marker."""

    size, end, unwritable = 5, END, (4,)

    def encode(self, text):
        return [1 + "abc".index(letter) for letter in text]

    def decode(self, tokens):
        return "".join("abc"[token - 1] for token in tokens)


@cache
def by_chance(context, written):
    rng = np.random.default_rng(zlib.crc32(repr((context, written)).encode()))
    return rng.dirichlet([2] * Letters.size).tolist()


class Scripted:
    """`law` gives each token's chance, from the context and the text that is written so far."""

    tokenizer = Letters()

    def __init__(self, law=by_chance):
        self.law, self.rows_stepped = law, []

    def start(self, contexts):
        return self._next([(tuple(context), "") for context in contexts])

    def step(self, state, tokens):
        self.rows_stepped.append(len(state))
        letters = ["$abc#"[token] for token in tokens.tolist()]
        return self._next([(x, y + more) for (x, y), more in zip(state, letters, strict=True)])

    def reorder(self, state, rows):
        return [state[row] for row in rows.tolist()]

    def log_prob(self, contexts, replies):
        return torch.tensor(
            [sum(self.terms(*case)) for case in zip(contexts, replies, strict=True)]
        )

    def openings(self, contexts, keyword=None):
        return [[] for _ in contexts]

    def terms(self, context, text):
        """Return the log-probability of each letter, and of the end."""
        tokens = enumerate([*self.tokenizer.encode(text), END])
        return [float(np.log(self.law(context, text[:i])[token])) for i, token in tokens]

    def _next(self, state):
        return torch.tensor([self.law(*row) for row in state], dtype=torch.float).log(), state


def every_text(longest):
    return ["".join(text) for n in range(1, longest + 1) for text in product("abc", repeat=n)]
