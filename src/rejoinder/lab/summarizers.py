"""The pointer network in the lab: on pairs a summariser, and on other data a generator like any."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rejoinder.core.draft import DECODERS, Draft, DraftOptions
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.evaluation.generation import prediction, writing
from rejoinder.evaluation.summaries import repetition, rouge
from rejoinder.examples.turns import Corpus, Exchange, exchanges, prompt
from rejoinder.formats.lab_files import split_file, split_if_any
from rejoinder.formats.sequences import read_sequences
from rejoinder.lab import generators
from rejoinder.lab.options import TestOptions
from rejoinder.neural.decoding.decoders import decode
from rejoinder.neural.decoding.drafter import Drafter
from rejoinder.neural.models.network import MAX_REPLY_TOKENS
from rejoinder.neural.models.pointer import Pointer
from rejoinder.neural.training.drafter import DEFAULT_MINUTES
from rejoinder.privacy.recitation import Style
from rejoinder.store.models import ModelStore, Saved
from rejoinder.text.transcripts import Layout
from rejoinder.workspace.generators import learn_from, learner_of
from rejoinder.workspace.summarizing import style_of, with_style

run, show = generators.run, generators.show

_RECIPE = {
    "context_tokens": 320,
    "opening": 0.7,
    "context_dropout": 0.02,
    "batch_tokens": 4000,
    "learning_rate": 0.005,
    "reinforcement": 0.2,
}
_BEAM = 5
_LENGTHS = 0, 0.5, 1, 1.5, 2
_TUNING_SHARE = 0.06
_TUNED_AT_ONCE, _MAX_TUNED = 16, 128


def train(
    name: str, data: Path, options: TrainingOptions, checkpoints: Path, progress: Progress
) -> tuple[Saved, dict[str, Any]]:
    learner_of(name, options)
    if not _holds_pairs(path := split_file(data, "train")):
        return generators.train(name, data, options, checkpoints, progress)
    pairs, valid = generators.dialogues_in(path), split_if_any(data, "valid")
    corpus = Corpus.of(
        pairs, options.seed, generators.dialogues_in(valid, "pairs") if valid else ()
    )
    minutes = options.minutes or DEFAULT_MINUTES
    # With fewer pieces than is usual, more words are spelled out, and that teaches copying.
    vocabulary = min(8000, 256 + int(math.sqrt(sum(map(len, corpus.common_text)))))
    options = replace(
        options,
        minutes=(1 - _TUNING_SHARE) * minutes,
        decoders=options.decoders or ["beam"],
        settings={**_RECIPE, "vocabulary": vocabulary, **(options.settings or {})},
    )
    saved, summary = learn_from(name, corpus, options, checkpoints, progress)

    drafter = Drafter.load(saved, Pointer)
    tuned = {each: {**drafter.tuned.get(each, {}), "whole_numbers": True} for each in DECODERS}
    del tuned["pool"]
    drafter = replace(drafter, tuned=tuned)
    tuned["beam"]["beam"] = _BEAM
    cases, seconds = [*exchanges(corpus.held_out)], 60 * _TUNING_SHARE * minutes
    tuned["beam"]["length"] = _best_length(drafter, cases, seconds, progress)
    saved, layout = drafter.save(), Layout.of([source.text for source, *_ in pairs])
    config = saved.config | {"shape": "pairs", "layout": asdict(layout)}
    ready = [each for each in summary.decoders if each in tuned]  # A pool would store summaries.
    figures = {"decoders": ready, "length": tuned["beam"]["length"]}
    return with_style(Saved(config, saved.arrays), _style(corpus, options)), vars(summary) | figures


def _style(corpus: Corpus, options: TrainingOptions) -> Style:
    """A model that goes on from another has learned the pairs of both."""
    pairs = exchanges([*corpus.dialogues, *corpus.held_out])
    style = Style.of((prompt(context), summary) for context, summary in pairs)
    model_store = ModelStore(Path(options.base).expanduser()) if options.base else None
    earlier = model_store and style_of(model_store.load(model_store.current() or ""))
    return style | earlier if earlier else style


def test(saved: Saved, data: Path, options: TestOptions, progress: Progress) -> dict[str, Any]:
    if "layout" not in saved.config:
        return generators.test(saved, data, options, progress)
    drafter, summaries = generators.ready(saved, options.drafting), list[str]()
    tested = generators.dialogues_in(split_file(data, "test"), "pairs")
    cases = options.sample([*exchanges(tested)])
    sources, truths = [case.context for case in cases], [case.reply for case in cases]

    def drafts() -> Iterator[list[Draft]]:
        for own in decode(drafter, sources, options.drafting):
            progress("Summarising", len(summaries) / len(cases))
            summaries.append(own[0].text if own else "")
            yield own

    written, encode = writing(cases, drafts(), truths), drafter.generator.tokenizer.encode
    tokens = sum(min(MAX_REPLY_TOKENS, len(encode(truth))) + 1 for truth in truths)
    del written["rouge-l"]  # That one weighs recall more, and this is F1.
    own = {"cases": len(cases), **rouge(summaries, truths), "repeating": repetition(summaries)}
    return own | prediction(cases, drafter.log_probs(sources, truths), tokens) | written


def _holds_pairs(path: Path) -> bool:
    """Two texts with a tab between are a pair too."""
    shape, items = read_sequences(path)
    return shape in ("pairs", "sessions") and all(len(texts) == 2 for texts in items)


def _best_length(
    drafter: Drafter, cases: Sequence[Exchange], seconds: float, progress: Progress
) -> float:
    """Return the bonus for each token that gives the best ROUGE. A beam alone ends too early."""
    start, totals = time.monotonic(), dict.fromkeys(_LENGTHS, 0.0)
    for done in range(0, min(len(cases), _MAX_TUNED), _TUNED_AT_ONCE):
        if done and (time.monotonic() - start) * (1 + _TUNED_AT_ONCE / done) > seconds:
            break
        progress("Choosing the length", done / _MAX_TUNED)
        batch = cases[done : done + _TUNED_AT_ONCE]
        for length in _LENGTHS:
            options = DraftOptions(count=1, settings={"length": length})
            lists = decode(drafter, [case.context for case in batch], options)
            summaries = [own[0].text if own else "" for own in lists]
            totals[length] += len(batch) * sum(rouge(summaries, [c.reply for c in batch]).values())
    return max(totals, key=totals.__getitem__)
