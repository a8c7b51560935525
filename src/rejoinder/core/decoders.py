"""The table of decoders: the ways to get a list of drafts out of a generator.

It is plain data, so that options can be checked without PyTorch. `neural/decoding/decoders.py`
has the searches and scorings that the rows name.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal

from rejoinder.core.errors import InputError

Search = Literal["beam", "sample", "anti_lm", "pool", "backward", "learned_rates", "prior"]
Scoring = Literal["search", "bidi", "rerank", "pmi"]
Grid = Sequence[Mapping[str, float]]

PLAIN_DECODER = "beam"  # the lab's default
DEFAULT_DECODER = "mmi-antilm"  # for agents, to whom plain beam offers mostly stock phrases


@dataclass(frozen=True)
class DecoderKind:
    search: Search = "beam"  # how the candidates are found
    scoring: Scoring = "search"  # how they are then ordered
    defaults: Mapping[str, float] = field(default_factory=dict)
    takes: tuple[str, ...] = ("beam", "length")  # the settings that a user may change
    needs: tuple[str, ...] = ()  # the models that must be trained beside the generator
    searches: Grid = ({},)  # the settings to tune that change the list
    orders: Grid = ({},)  # those that only change its order
    # Tuning raises the product of these metrics. In dialogue, BLEU-4 would choose by chance.
    aims: tuple[str, ...] = ("bleu-2",)
    writes_freely: bool = True  # If not, it only picks among the pool's replies.

    @property
    def is_tuned(self) -> bool:
        return len(self.searches) * len(self.orders) > 1


def _grid(**values: Sequence[float]) -> Grid:
    return [dict(zip(values, point, strict=True)) for point in product(*values.values())]


_LENGTHS = [step / 4 for step in range(-2, 13)]
_VARIED = "bleu-2", "distinct-2"  # By BLEU alone, a long stock phrase does best.
_RERANKED = {"beam": 20, "backward": 0.5, "length": 1}

DECODERS = {
    "greedy": DecoderKind(defaults={"beam": 1}, takes=()),
    "sample": DecoderKind("sample", takes=("beam", "temperature", "nucleus")),
    "beam": DecoderKind(),
    "diverse": DecoderKind(defaults={"rate": 4}, takes=("beam", "length", "rate")),
    "diverse-learned": DecoderKind(
        "learned_rates",
        "rerank",
        defaults=_RERANKED,
        takes=("beam", "length", "backward"),
        needs=("backward", "policy"),
    ),
    "mmi-antilm": DecoderKind(
        "anti_lm",
        defaults={"anti_lm": 0.5, "length": 0.5},
        takes=("beam", "length", "anti_lm", "horizon"),
        searches=_grid(anti_lm=(0.3, 0.45, 0.6), length=(0.5, 1, 1.5)),  # More ruins grammar.
        aims=_VARIED,
    ),
    "mmi-bidi": DecoderKind(
        "backward",
        "bidi",
        defaults=_RERANKED,
        takes=("beam", "length", "backward"),
        needs=("backward",),
        orders=_grid(backward=[step / 10 for step in range(1, 10)], length=_LENGTHS),
        aims=_VARIED,
    ),
    "mmi-rerank": DecoderKind(
        "backward",
        "rerank",
        defaults=_RERANKED | {"rate": 0.5},
        takes=("beam", "length", "backward", "rate"),
        needs=("backward",),
        searches=_grid(rate=(0.1, 0.5, 1)),
        orders=_grid(backward=(0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3), length=_LENGTHS),
    ),
    "pmi": DecoderKind("prior", "pmi", defaults={"beam": 20}),
    "pool": DecoderKind(
        "pool",
        # As in Smart Reply, a mild penalty keeps the most generic replies from always winning.
        defaults={"beam": 16, "anti_lm": 0.3},
        takes=("beam", "length", "anti_lm", "horizon"),
        writes_freely=False,
    ),
}


def decoder_kind(name: str) -> DecoderKind:
    if name not in DECODERS:
        raise InputError(
            f"There is no decoder called {name!r:.40}. Use one of: {', '.join(DECODERS)}."
        )
    return DECODERS[name]
