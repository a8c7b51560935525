"""Scoring replies from files or lists. A workspace is needed only to learn word vectors."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rejoinder.core.errors import InputError
from rejoinder.formats.files import one_source
from rejoinder.formats.scoring import FileOrList, RankingItem, ReplyItem, ScoreInputs, ScoreItem
from rejoinder.formats.word_vectors import read_vectors
from rejoinder.formats.wordnet import WordNet
from rejoinder.metrics import scoring
from rejoinder.metrics.scoring import METRIC_NAMES, VECTOR_METRICS, Scored
from rejoinder.metrics.settings import Settings, tokenizer
from rejoinder.metrics.vectors import MAX_TEXTS, WordVectors, spellings
from rejoinder.text.tokens import words
from rejoinder.workspace import Workspace

FilePath = str | os.PathLike[str]

_RANKING_METRICS = ("recall@1", "recall@2", "recall@5", "mrr")
_CORRELATIONS = ("pearson", "pearson_p", "spearman", "spearman_p")
_NO_VECTORS = (
    "There are no word vectors. Give a GloVe or word2vec file with --vectors, or text to learn "
    "them from: --training FILE, or a workspace with conversations in it."
)


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Scored]
    items: int
    rated: int  # how many items have a rating
    left_out: dict[str, str] = field(default_factory=dict)  # the reason for each metric
    notices: list[str] = field(default_factory=list)

    def __getitem__(self, metric: str) -> Scored:
        return self.metrics[metric]

    def to_record(self) -> dict[str, Any]:
        """Return the scores as JSON. An undefined correlation is None."""
        metrics = {
            name: {
                key: value
                for key, value in vars(scored).items()
                if key != "items" and (value is not None or (self.rated and key in _CORRELATIONS))
            }
            for name, scored in self.metrics.items()
        }
        return vars(self) | {"metrics": metrics}

    def per_item(self) -> list[dict[str, float]]:
        rows = zip(*(scored.items for scored in self.metrics.values()), strict=True)
        return [dict(zip(self.metrics, row, strict=True)) for row in rows]


def score(
    hypotheses: FileOrList,
    references: Sequence[str | Sequence[str]] | None = None,
    metrics: Sequence[str] = (),
    *,
    reference_files: Sequence[FilePath] = (),
    ratings: FileOrList | None = None,
    against: FileOrList | None = None,
    intervals: bool = False,
    seed: int = 0,
    vectors: FilePath | WordVectors | None = None,
    training: FileOrList | None = None,
    wordnet: FilePath | bool = True,
    workspace: FilePath | Workspace | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Scores:
    """Score a file, a list of records, or a list of texts with each one's references.

    With `reference_files`, the hypotheses are a text file of one reply a line. Without `metrics`,
    all that can be computed are. `against` is a second system's replies, in the same form.
    `settings` are the fields of `rejoinder.metrics.settings.Settings`.
    """
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give one from 0 up.")
    chosen = Settings(**settings)
    names = [name.lower() for name in ([metrics] if isinstance(metrics, str) else metrics)]
    inputs = ScoreInputs(encoding)
    items = inputs.items(hypotheses, references, reference_files, ratings)
    others = (
        None if against is None else inputs.second_system(against, items, bool(reference_files))
    )
    rated = sum(item.rating is not None for item in items)
    shared: dict[str, Any] = {"intervals": intervals, "seed": seed}
    shared["ratings"] = [item.rating for item in items] if rated else None
    result = Scores({}, len(items), rated, notices=inputs.log.notices)
    if 0 < rated < len(items):
        result.notices.append(f"Correlations use the {rated:,} items that have a rating.")

    if isinstance(items[0], RankingItem):
        scores, correct = _rankings(items)
        names = names or list(_RANKING_METRICS)
        shared["against"] = _rankings(others) if others else None
        return replace(result, metrics=scoring.score_rankings(scores, names, correct, **shared))

    scoring.check_names(names)
    ours, theirs = _replies(items)
    second = _replies(others)[0] if others else None
    texts = None if training is None else inputs.texts(training)
    wanted = names or list(METRIC_NAMES)
    word_vectors = None
    if set(wanted) & set(VECTOR_METRICS):
        split = tokenizer(chosen.tokenizer, chosen.lowercase)
        tokens = chain.from_iterable(map(split, chain(ours, *theirs, second or (), texts or ())))
        word_vectors = _vectors(vectors, tokens, lambda: texts or _history(workspace))
        if word_vectors is None:
            if names:
                raise InputError(_NO_VECTORS)
            result.left_out.update(dict.fromkeys(VECTOR_METRICS, _NO_VECTORS))
        else:
            result.notices.extend(_unknown_words(word_vectors, map(split, ours)))
    synonyms = _wordnet(wordnet, result.notices.append) if "meteor" in wanted else None
    found = scoring.score(
        ours,
        theirs,
        [name for name in dict.fromkeys(wanted) if name not in result.left_out],
        settings=chosen,
        vectors=word_vectors,
        wordnet=synonyms,
        training=texts,
        against=second,
        **shared,
    )
    return replace(result, metrics=found)


def _replies(items: Sequence[ScoreItem]) -> tuple[list[str], list[tuple[str, ...]]]:
    replies = [item for item in items if isinstance(item, ReplyItem)]
    return [reply.hypothesis for reply in replies], [reply.references for reply in replies]


def _rankings(items: Sequence[ScoreItem]) -> tuple[list[tuple[float, ...]], list[int]]:
    rankings = [item for item in items if isinstance(item, RankingItem)]
    return [case.scores for case in rankings], [case.correct or 0 for case in rankings]


def _vectors(
    given: FilePath | WordVectors | None, tokens: Iterable[str], texts: Callable[[], list[str]]
) -> WordVectors | None:
    if isinstance(given, WordVectors):
        return given
    if given is not None:
        with one_source(Path(given)) as source:
            return WordVectors(*read_vectors(source, spellings(tokens)), Path(source.name).name)
    learned = WordVectors.learn(known) if (known := texts()) else None
    return learned if learned and len(learned.matrix) else None


def _history(given: FilePath | Workspace | None) -> list[str]:
    workspace = given if isinstance(given, Workspace) else Workspace(given)
    if not workspace.exists:
        return []
    messages = (message for record in workspace.export() for message in record["messages"])
    spoken = (message["text"] for message in messages if message["role"] in ("customer", "agent"))
    return list(islice(spoken, MAX_TEXTS))


def _unknown_words(vectors: WordVectors, hypotheses: Iterable[list[str]]) -> list[str]:
    counts = Counter(token for token in chain.from_iterable(hypotheses) if words(token))
    unknown = sum(count for token, count in counts.items() if not vectors.rows(token))
    if unknown <= counts.total() / 5:
        return []
    share = unknown / counts.total()
    return [f"The vectors lack {share:.0%} of the replies' words, which are skipped."]


def _wordnet(given: FilePath | bool, notice: Callable[[str], None]) -> WordNet | None:
    if not isinstance(given, bool):
        return WordNet(Path(given).expanduser())
    found = WordNet.find() if given else None
    if given and not found:
        notice("WordNet was not found, so METEOR matches no synonyms. Name it with --wordnet.")
    return found
