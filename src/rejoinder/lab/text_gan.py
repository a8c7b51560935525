"""The text GAN in the lab, on plain lines."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from rejoinder.core.decoders import PLAIN_DECODER
from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.formats.files import parsed_lines, split_file, split_if_any
from rejoinder.lab import MAX_SAMPLES, Record, TestOptions
from rejoinder.lab.text_gan_model import GanGenerator, GanLearner
from rejoinder.metrics.diversity import sample_figures
from rejoinder.metrics.settings import Tokens, tokenizer
from rejoinder.store.models import Saved
from rejoinder.text.tokens import is_unspaced
from rejoinder.workspace.models import ModelKind

MAX_TOKENS = 64
_TESTED_SAMPLES = 1000

_tokenize = tokenizer("spaces", lowercase=False)


def train(
    kind: ModelKind, data: Path, options: TrainingOptions, checkpoints: Path, progress: Progress
) -> tuple[Saved, Record]:
    learner = GanLearner(options)
    progress("Reading", 0)
    lines, valid = _read(split_file(data, "train")), split_if_any(data, "valid")
    trained = learner.learn(lines, _read(valid) if valid else lines, checkpoints, progress)
    updates, generator = trained.task.updates, trained.task.finish()
    return generator.save(), {
        "loss": generator.hparams.loss,
        "lines": len(lines),
        "vocabulary": len(generator.tokens),
        "updates": updates,
        "likeness": trained.measure,
    }


def run(saved: Saved, lines: Sequence[str], options: DraftOptions) -> Iterator[Record]:
    if any(line.strip() for line in lines):
        raise InputError("text-gan writes from noise, and takes no input. Give only --count N.")
    return ({"text": _joined(sample)} for sample in _samples(saved, options.count, options))


def show(answer: Record) -> str:
    return str(answer["text"])


def test(saved: Saved, data: Path, options: TestOptions, progress: Progress) -> Record:
    if (count := options.cases or _TESTED_SAMPLES) > MAX_SAMPLES:
        raise InputError(f"--cases is {count}; ask for 1 to {MAX_SAMPLES:,} samples.")
    real = _read(split_file(data, "test"))
    figures = sample_figures(_samples(saved, count, options.drafting), real)
    return {"samples": count, "references": len(real)} | figures


def _samples(saved: Saved, count: int, options: DraftOptions) -> list[Tokens]:
    if options.decoder != PLAIN_DECODER or options.keyword or options.settings:
        raise InputError("text-gan has no decoder. Leave out --decoder, --keyword and --set.")
    return GanGenerator.load(saved).sample(count, options.seed)


def _read(path: Path) -> list[Tokens]:
    if not (lines := [*filter(None, parsed_lines(path, _tokens))]):
        raise InputError(f"{path} has no text. Give it one sentence on each line.")
    return lines


def _tokens(line: str) -> Tokens:
    if line.lstrip().startswith('{"'):
        raise InputError("This is a JSON record. Give text-gan one plain sentence on each line.")
    if len(tokens := _tokenize(line)) > MAX_TOKENS:
        raise InputError(
            f"The line has {len(tokens):,} tokens, and text-gan takes {MAX_TOKENS}. Split it."
        )
    return tokens


def _joined(tokens: Tokens) -> str:
    gaps = ("" if any(map(is_unspaced, pair)) else " " for pair in pairwise(tokens))
    return tokens[0] + "".join(gap + token for gap, token in zip(gaps, tokens[1:], strict=True))
