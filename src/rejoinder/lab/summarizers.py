"""The pointer network in the lab: on pairs a summariser, and on other data a generator like any."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from rejoinder.core.decoders import DECODERS
from rejoinder.core.draft import Draft, DraftOptions
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.drafting.summaries import style_of, with_style
from rejoinder.drafting.teaching import GeneratorTrainer
from rejoinder.evaluation.generation import measure_drafts, measure_likelihood, repetition, rouge
from rejoinder.examples.turns import Corpus, Exchange, exchanges, prompt
from rejoinder.formats.files import split_file, split_if_any
from rejoinder.formats.sequences import read_sequences
from rejoinder.lab import Record, TestJob, TrainJob, generators
from rejoinder.neural.decoding.decoders import TrainedGenerator, decode
from rejoinder.neural.models.network import MAX_REPLY_TOKENS
from rejoinder.neural.training.loop import DEFAULT_MINUTES
from rejoinder.privacy.recitation import Style
from rejoinder.store.models import ModelStore, Saved
from rejoinder.text.transcripts import Layout
from rejoinder.workspace.models import summary_method

run, show = generators.run, generators.show

_SETTINGS = {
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


def train(job: TrainJob) -> tuple[Saved, Record]:
    generator_class, options = job.kind.generator(), job.options
    GeneratorTrainer(generator_class, options)  # A wrong option is refused before the reading.
    if not _holds_pairs(path := split_file(job.data, "train")):
        return generators.train(job)
    pairs, valid = generators.dialogues_in(path), split_if_any(job.data, "valid")
    held_out = generators.dialogues_in(valid, "pairs") if valid else ()
    corpus = Corpus.of(pairs, options.seed, held_out)
    minutes = options.minutes or DEFAULT_MINUTES
    # With fewer pieces than is usual, more words are spelled out, and that teaches copying.
    vocabulary = min(8000, 256 + int(math.sqrt(sum(map(len, corpus.common_text)))))
    options = replace(
        options,
        minutes=(1 - _TUNING_SHARE) * minutes,
        decoders=options.decoders or ["beam"],
        settings={**_SETTINGS, "vocabulary": vocabulary, **(options.settings or {})},
    )
    trainer = GeneratorTrainer(generator_class, options)
    saved, summary = trainer.train(corpus, {}, job.checkpoints, job.progress)

    model = TrainedGenerator.load(saved, generator_class)
    free = [name for name, decoder in DECODERS.items() if decoder.writes_freely]
    tuned = {name: {**model.tuned.get(name, {}), "whole_numbers": True} for name in free}
    model = replace(model, tuned=tuned)
    tuned["beam"]["beam"] = _BEAM
    cases, seconds = [*exchanges(corpus.held_out)], 60 * _TUNING_SHARE * minutes
    tuned["beam"]["length"] = _best_length(model, cases, seconds, job.progress)
    saved, layout = model.save(), Layout.of([source.text for source, *_ in pairs])
    config = saved.config | {"shape": "pairs", "layout": asdict(layout)}
    ready = [name for name in summary.decoders if name in free]  # A pool would store summaries.
    figures = {"decoders": ready, "length": tuned["beam"]["length"]}
    return with_style(Saved(config, saved.arrays), _style(corpus, options)), vars(summary) | figures


def _style(corpus: Corpus, options: TrainingOptions) -> Style:
    """Return the style of the pairs, and of those that a base model learned."""
    pairs = exchanges([*corpus.dialogues, *corpus.held_out])
    style = Style.of((prompt(context), summary) for context, summary in pairs)
    store = ModelStore(Path(options.base).expanduser()) if options.base else None
    earlier = store and style_of(store.load(store.current() or ""))
    return style | earlier if earlier else style


def test(saved: Saved, job: TestJob) -> Record:
    if not summary_method(saved):
        return generators.test(saved, job)
    model, summaries = generators.load(saved, job.drafting), list[str]()
    tested = generators.dialogues_in(split_file(job.data, "test"), "pairs")
    cases = job.sample([*exchanges(tested)])
    sources, truths = [case.context for case in cases], [case.reply for case in cases]

    def drafts() -> Iterator[list[Draft]]:
        for own in decode(model, sources, job.drafting):
            job.progress("Summarising", len(summaries) / len(cases))
            summaries.append(own[0].text if own else "")
            yield own

    written, encode = measure_drafts(cases, drafts(), truths), model.generator.tokenizer.encode
    tokens = sum(min(MAX_REPLY_TOKENS, len(encode(truth))) + 1 for truth in truths)
    del written["rouge-l"]  # It weighs recall more. The ROUGE-L of summaries is an F1.
    own = {"cases": len(cases), **rouge(summaries, truths), "repeating": repetition(summaries)}
    return own | measure_likelihood(cases, model.log_probs(sources, truths), tokens) | written


def _holds_pairs(path: Path) -> bool:
    """Say whether a file holds pairs, as records or as two texts with a tab between."""
    shape, items = read_sequences(path)
    return shape in ("pairs", "sessions") and all(len(texts) == 2 for texts in items)


def _best_length(
    model: TrainedGenerator, cases: Sequence[Exchange], seconds: float, progress: Progress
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
            lists = decode(model, [case.context for case in batch], options)
            summaries = [own[0].text if own else "" for own in lists]
            totals[length] += len(batch) * sum(rouge(summaries, [c.reply for c in batch]).values())
    return max(totals, key=totals.__getitem__)
