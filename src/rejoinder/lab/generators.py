"""Generators in the lab, on pairs, query sessions, conversations or plain lines."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rejoinder.core.conversation import Message
from rejoinder.core.draft import Draft, DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.progress import Progress
from rejoinder.drafting.generated import require_prepared
from rejoinder.drafting.teaching import GeneratorTrainer
from rejoinder.evaluation.generation import measure_drafts, measure_likelihood, measure_ranking
from rejoinder.examples.turns import Corpus, Exchange, Turn, Turns, exchanges
from rejoinder.formats.files import split_file, split_if_any
from rejoinder.formats.sequences import Shape, read_input, read_sequences
from rejoinder.formats.source import parse_each
from rejoinder.lab import Record, TestJob, TrainJob
from rejoinder.metrics.vectors import WordVectors
from rejoinder.neural.decoding.decoders import TrainedGenerator, decode
from rejoinder.neural.models.network import MAX_REPLY_TOKENS
from rejoinder.store.models import Saved
from rejoinder.workspace.models import GENERATORS

_MAX_POOLED = 20_000
_MAX_RANKED = 1000


def train(job: TrainJob) -> tuple[Saved, Record]:
    trainer = GeneratorTrainer(job.kind.generator(), job.options)
    job.progress("Reading", 0)
    shape, items = read_sequences(split_file(job.data, "train"))
    valid = split_if_any(job.data, "valid")
    held_out = dialogues_in(valid, shape) if valid else ()
    corpus = Corpus.of(_taught(items), job.options.seed, held_out)
    counts = Counter(case.reply for case in exchanges(corpus.dialogues))
    corpus = replace(corpus, pool=[reply for reply, _ in counts.most_common(_MAX_POOLED)])
    saved, summary = trainer.train(corpus, {"shape": shape}, job.checkpoints, job.progress)
    return saved, vars(summary)


def run(saved: Saved, lines: Sequence[str], options: DraftOptions) -> Iterator[Record]:
    """Yield an answer for every line, blank ones too, so that the two can lie side by side."""
    model, shape, lines = load(saved, options), saved.config["shape"], lines or [""]
    asked = {n: line for n, line in enumerate(lines, 1) if line.strip() or shape == "lines"}
    requests = [*parse_each(asked.items(), lambda line: read_input(line, shape), "Line")]
    if not requests:
        raise InputError("There is nothing to answer. Give a text, or --batch FILE.")
    contexts = [_turns(request.messages) for request in requests]
    lists = decode(model, contexts, options, [(r.typed or "").strip() for r in requests])
    for number in range(1, len(lines) + 1):
        best = next(lists)[: options.count] if number in asked else []
        yield {"drafts": [{"text": d.text, "score": round(d.score, 4)} for d in best]}


def show(answer: Record) -> str:
    return "\n".join(f"{draft['score']:8.2f}  {draft['text']}" for draft in answer["drafts"])


def test(saved: Saved, job: TestJob) -> Record:
    model = load(saved, job.drafting)
    tested = dialogues_in(split_file(job.data, "test"), saved.config["shape"])
    known = dialogues_in(path) if (path := split_if_any(job.data, "train")) else tested
    texts = [turn.text for turns in known for turn in turns if turn.is_taught]
    return measure(model, job.sample([*exchanges(tested)]), texts, job.drafting, job.progress)


def measure(
    model: TrainedGenerator,
    cases: Sequence[Exchange],
    known: Sequence[str],
    options: DraftOptions,
    progress: Progress,
) -> Record:
    """Measure drafts and likelihoods. Word counts and vectors come from the `known` replies."""

    def drafts() -> Iterator[list[Draft]]:
        for done, own in enumerate(decode(model, [case.context for case in cases], options)):
            progress("Drafting", done / len(cases))
            yield own

    written = measure_drafts(cases, drafts(), known, WordVectors.learn(known))
    progress("Ranking", 0)
    # The end of a longer reply is not scored, which would flatter its bits per character.
    lengths = {case: len(model.generator.tokenizer.encode(case.reply)) for case in cases}
    whole = [case for case in cases if lengths[case] <= MAX_REPLY_TOKENS]
    log_probs = model.log_probs([case.context for case in whole], [case.reply for case in whole])
    tokens = sum(lengths[case] + 1 for case in whole)
    predicted = measure_likelihood(whole, log_probs, tokens) if whole else {}
    ranked = measure_ranking(cases[:_MAX_RANKED], model.rank, options.seed)
    return {"cases": len(cases)} | predicted | ranked | written


def dialogues_in(path: Path, trained_on: Shape | None = None) -> list[Turns]:
    shape, items = read_sequences(path)
    if trained_on and (shape == "lines") != (trained_on == "lines"):
        raise InputError(f"{path} holds {shape}, and the model is for {trained_on}. Name another.")
    return _taught(items)


def _taught(items: Iterable[Sequence[Message]]) -> list[Turns]:
    every = (tuple(t._replace(is_taught=t.speaker == "agent") for t in _turns(m)) for m in items)
    return [turns for turns in every if any(turn.is_taught for turn in turns)]


def _turns(messages: Sequence[Message]) -> Turns:
    return tuple(
        Turn("customer" if message.role == "customer" else "agent", message.text.strip())
        for message in messages
        if message.role in ("customer", "agent") and message.text.strip()
    )


def load(saved: Saved, options: DraftOptions) -> TrainedGenerator:
    """Open a saved generator, unless it lacks what the decoder needs."""
    model = TrainedGenerator.load(saved, GENERATORS[saved.config["model"]]())
    require_prepared(model, options.decoder, saved.config)
    return model
