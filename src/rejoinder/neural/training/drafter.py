"""Training a generator, and then whatever its decoders need."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.turns import NO_CONTEXT, Corpus, Turn, Turns, exchanges, pair, prompt
from rejoinder.neural.decoding.decoders import DECODERS, contexts_at_once, settings_of
from rejoinder.neural.decoding.drafter import Drafter
from rejoinder.neural.generator import Generator
from rejoinder.neural.models.lstm_lm import LstmLm
from rejoinder.neural.models.network import MAX_REPLY_TOKENS, Network, Recipe
from rejoinder.neural.models.pointer import Pointer, PointerRecipe
from rejoinder.neural.models.rate_policy import RatePolicy
from rejoinder.neural.models.seq2bf import FirstHalf, Seq2BF
from rejoinder.neural.models.seq2seq import Seq2Seq
from rejoinder.neural.training.device import device_named
from rejoinder.neural.training.likelihood import LikelihoodTask
from rejoinder.neural.training.loop import LoopConfig
from rejoinder.neural.training.rate_policy import PolicyTask
from rejoinder.neural.training.scheduled_sampling import SCHEDULES
from rejoinder.neural.training.self_critical import reinforced
from rejoinder.neural.training.stages import Stages
from rejoinder.neural.training.truncation import TruncatedTask, recipes_of
from rejoinder.neural.training.tuning import rewards, tune
from rejoinder.ranking.reply_keywords import Keywords
from rejoinder.text.subwords import Subwords
from rejoinder.text.tokens import words

DEFAULT_MINUTES = 10
_GENERATOR, _FIRST_HALF = "Training the generator", "Training the first half"
_BACKWARD, _PRIOR = "Training the backward model", "Training the prior"
_POLICY, _SELF_CRITICAL = "Training the policy", "Self-critical training"
_PATIENCE = 4  # epochs; on a small history each is only a few updates, and its measure is noisy
_MIN_GAIN = 0.003  # nats a token
_POLICY_EPOCHS, _POLICY_BATCH = 3, 32
_MEASURED_REPLIES = 2000
_HELPER_WIDTH = 192


class DrafterLearner:
    def __init__(self, kind: type[Generator], options: TrainingOptions) -> None:
        """Faulty options are refused here, before any data is read."""
        self._is_composed = kind is Seq2BF
        self._network = kind if issubclass(kind, Network) else Seq2Seq
        self._options, self._device = options, device_named(options.device)
        self._recipe, self._truncation = recipes_of(self._network, options)
        if options.scheduled_sampling not in (None, *SCHEDULES):
            raise InputError(
                f"There is no schedule called {options.scheduled_sampling!r:.40}. "
                f"Use one of: {', '.join(SCHEDULES)}."
            )
        wanted = {*(options.decoders or DECODERS)}
        wanted |= {"mmi-rerank"} if "diverse-learned" in wanted else set()  # for its weights
        self._needs = {part for name in wanted for part in DECODERS[name].needs}
        self._tuned = [name for name in DECODERS if name in wanted and DECODERS[name].is_tuned]

    def learn(
        self, corpus: Corpus, checkpoints: Path | None, progress: Progress
    ) -> tuple[Drafter, float | None]:
        """Return the drafter, and its generator's perplexity on the held-out dialogues."""
        seconds = 60 * (self._options.minutes or DEFAULT_MINUTES)
        stages = Stages(self._shares(corpus), seconds, checkpoints, progress)
        subwords = Subwords.learn(corpus.common_text, self._recipe.vocabulary)
        fit, data = partial(self._fit, stages, subwords), (corpus.dialogues, corpus.held_out)

        generator: Generator
        generator, measure = fit(_GENERATOR, self._network, self._recipe, *data)
        if _FIRST_HALF in stages:
            half, _ = fit(_FIRST_HALF, FirstHalf, replace(self._recipe, context_dropout=0), *data)
            known = {word for text in corpus.common_text for word in words(text)}
            generator = Seq2BF(generator, half, Keywords.learn([*exchanges(data[0])], known))
        most_tokens = _most_tokens(generator, corpus)
        if _SELF_CRITICAL in stages and isinstance(generator, Pointer):
            run = partial(stages.train, _SELF_CRITICAL)
            better = reinforced(generator, corpus, most_tokens, self._options, run)
            generator, measure = better or (generator, measure)
        drafter = Drafter(generator, most_tokens, corpus.pool)
        if _BACKWARD in stages:
            backward, _ = fit(_BACKWARD, Seq2Seq, self._helper(Seq2Seq), *map(_swapped, data))
            drafter = replace(drafter, backward=backward)
        if _PRIOR in stages:
            lines = [(*NO_CONTEXT, Turn("agent", text, is_taught=True)) for text in corpus.prior]
            other = Corpus.of(lines, self._options.seed)
            prior, _ = fit(_PRIOR, LstmLm, self._helper(LstmLm), other.dialogues, other.held_out)
            drafter = replace(drafter, prior=prior)
        drafter = self._prepared(drafter, stages, subwords, corpus)
        return drafter, float(np.exp(-measure)) if np.isfinite(measure) else None

    def _shares(self, corpus: Corpus) -> dict[str, float]:
        share = self._recipe.reinforcement if isinstance(self._recipe, PointerRecipe) else 0
        return {
            _GENERATOR: 12 * (1 - share),
            **({_SELF_CRITICAL: 12 * share} if share else {}),
            **({_FIRST_HALF: 8} if self._is_composed else {}),
            **({_BACKWARD: 3} if "backward" in self._needs else {}),
            **({_PRIOR: 2} if corpus.prior else {}),
            **{f"Tuning {name}": 1 for name in self._tuned},
            **({_POLICY: 1} if "policy" in self._needs else {}),
        }

    def _fit(
        self,
        stages: Stages,
        subwords: Subwords,
        stage: str,
        kind: type[Network],
        recipe: Recipe,
        dialogues: Sequence[Turns],
        held_out: Sequence[Turns],
    ) -> tuple[Network, float]:
        options = self._options
        schedule = options.scheduled_sampling if stage in (_GENERATOR, _FIRST_HALF) else None

        def task() -> LikelihoodTask:
            network = kind.fresh(subwords, recipe, options.base).to(self._device)
            if stage == _GENERATOR and self._truncation.truncation:
                return TruncatedTask(network, dialogues, held_out, self._truncation)
            return LikelihoodTask(network, dialogues, held_out, schedule)

        config = LoopConfig(recipe.epochs, options.seed, _PATIENCE, _MIN_GAIN)
        trained = stages.train(stage, task, config)
        return trained.task.finish(), trained.measure

    def _helper(self, kind: type[Network]) -> Recipe:
        """It only scores, so it can be small, and it is never asked with its context dropped."""
        width = min(self._recipe.width, _HELPER_WIDTH)
        return replace(kind.usual, width=width, context_dropout=0, epochs=self._recipe.epochs)

    def _prepared(
        self, drafter: Drafter, stages: Stages, subwords: Subwords, corpus: Corpus
    ) -> Drafter:
        cases = [*exchanges(corpus.held_out)]
        random.Random(self._options.seed).shuffle(cases)
        tuned = {
            name: stages.run(f"Tuning {name}", partial(tune, drafter, name, cases))
            for name in self._tuned
        }
        if _POLICY not in stages:
            return replace(drafter, tuned=tuned)
        tuned["diverse-learned"] = {k: v for k, v in tuned["mmi-rerank"].items() if k != "rate"}
        drafter = replace(drafter, tuned=tuned)
        batch = min(
            _POLICY_BATCH, contexts_at_once(drafter, settings_of(drafter, "mmi-rerank", {}))
        )
        cases = cases or [*exchanges(corpus.dialogues)]

        def task() -> PolicyTask:
            return PolicyTask(RatePolicy(subwords), cases, partial(rewards, drafter), batch)

        trained = stages.train(_POLICY, task, LoopConfig(_POLICY_EPOCHS, self._options.seed))
        return replace(drafter, policy=trained.task.model)


def _swapped(dialogues: Sequence[Turns]) -> list[Turns]:
    return [pair(reply, prompt(context)) for context, reply in exchanges(dialogues)]


def _most_tokens(generator: Generator, corpus: Corpus) -> int:
    replies = [turn.text for turns in corpus.dialogues for turn in turns if turn.is_taught]
    sample = replies[:: 1 + len(replies) // _MEASURED_REPLIES]
    usual = np.quantile([len(generator.tokenizer.encode(reply)) for reply in sample], 0.99)
    return min(MAX_REPLY_TOKENS, int(1.2 * usual) + 2)
