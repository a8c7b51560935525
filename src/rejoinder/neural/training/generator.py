"""Training a generator, and then whatever its decoders need."""

import copy
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rejoinder.core.decoders import DECODERS
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.turns import NO_CONTEXT, Corpus, Turn, Turns, exchanges, pair, prompt
from rejoinder.neural.decoding.decoders import TrainedGenerator, contexts_at_once, settings_of
from rejoinder.neural.generator import Generator, Tokenizer
from rejoinder.neural.models.language_model import LstmLm
from rejoinder.neural.models.network import MAX_REPLY_TOKENS, Hyperparameters, Network
from rejoinder.neural.models.rate_policy import PolicyTask, RatePolicy
from rejoinder.neural.models.seq2seq import Seq2Seq
from rejoinder.neural.training.likelihood import SCHEDULES, LikelihoodTask
from rejoinder.neural.training.loop import LoopConfig, Stages, device_named, time_limit
from rejoinder.neural.training.self_critical import SelfCriticalTask
from rejoinder.neural.training.truncation import TruncatedTask, read_settings
from rejoinder.neural.training.tuning import rewards, tune
from rejoinder.text.subwords import Subwords

_BACKWARD, _PRIOR = "Training the backward model", "Training the prior"
_POLICY, _SELF_CRITICAL = "Training the policy", "Self-critical training"
_PATIENCE = 4  # epochs; on a small history each is only a few updates, and its measure is noisy
_MIN_GAIN = 0.003  # nats a token
_POLICY_EPOCHS, _POLICY_BATCH = 3, 32
_MEASURED_REPLIES = 2000
_MAX_SCORER_WIDTH = 192


class GeneratorLearner:
    def __init__(self, generator_class: type[Generator], options: TrainingOptions) -> None:
        """Check the options, so that a fault shows before any data is read."""
        self._generator_class, self._parts = generator_class, generator_class.parts()
        self._options, self._device = options, device_named(options.device)
        self._hparams, self._truncation = read_settings(self._parts[0].network_class, options)
        if options.scheduled_sampling not in (None, *SCHEDULES):
            raise InputError(
                f"There is no schedule called {options.scheduled_sampling!r:.40}. "
                f"Use one of: {', '.join(SCHEDULES)}."
            )
        wanted = {*(options.decoders or DECODERS)}
        self._with_policy = next((name for name in wanted if "policy" in DECODERS[name].needs), "")
        if self._with_policy:
            wanted.add(_tuned_alike(self._with_policy))
        self._needs = {part for name in wanted for part in DECODERS[name].needs}
        self._tuned = [name for name in DECODERS if name in wanted and DECODERS[name].is_tuned]

    def learn(
        self, corpus: Corpus, checkpoints: Path | None, progress: Progress
    ) -> tuple[TrainedGenerator, float | None]:
        """Return the model, and its generator's perplexity on the held-out dialogues."""
        stages = Stages(self._time_shares(corpus), time_limit(self._options), checkpoints, progress)
        subwords = Subwords.learn(corpus.common_text, self._hparams.vocabulary)
        model, log_likelihood = self._train_generator(stages, subwords, corpus)
        model = self._train_scorers(model, stages, subwords, corpus)
        model = self._tune_decoders(model, stages, subwords, corpus)
        return model, float(np.exp(-log_likelihood)) if np.isfinite(log_likelihood) else None

    def _time_shares(self, corpus: Corpus) -> dict[str, float]:
        """Return the stages that will run, each with its relative share of the time."""
        shares = {part.stage: part.time_share for part in self._parts}
        if share := self._hparams.self_critical.time_share:
            shares[_SELF_CRITICAL] = share * self._parts[0].time_share
            shares[self._parts[0].stage] *= 1 - share
        if "backward" in self._needs:
            shares[_BACKWARD] = 3
        if corpus.prior:
            shares[_PRIOR] = 2
        if self._with_policy:
            shares[_POLICY] = 1
        return shares | {f"Tuning {name}": 1 for name in self._tuned}

    def _train_generator(
        self, stages: Stages, subwords: Subwords, corpus: Corpus
    ) -> tuple[TrainedGenerator, float]:
        """Return the generator, and the mean log-probability of a held-out token."""
        options, data = self._options, (corpus.dialogues, corpus.held_out)

        def task(network_class: type[Network], hparams: Hyperparameters) -> LikelihoodTask:
            network = network_class.fresh(subwords, hparams, options.base).to(self._device)
            if self._truncation.truncation:
                return TruncatedTask(network, *data, self._truncation)
            return LikelihoodTask(network, *data, options.scheduled_sampling)

        fitted = []
        for part in self._parts:
            hparams = replace(self._hparams, **part.overrides)
            fitted.append(self._fit(stages, part.stage, partial(task, part.network_class, hparams)))
        first, _ = fitted[0]
        max_tokens = _max_reply_tokens(first.tokenizer, corpus)

        def self_critical() -> SelfCriticalTask:
            return SelfCriticalTask(copy.deepcopy(first).to(self._device), *data, max_tokens)

        if _SELF_CRITICAL in stages:
            config = LoopConfig(first.hparams.epochs, options.seed, _PATIENCE)
            trained = stages.train(_SELF_CRITICAL, self_critical, config)
            if trained.task.initial_reward is None or trained.measure > trained.task.initial_reward:
                likelihood = trained.task.likelihood()
                fitted[0] = trained.task.finish(), -np.inf if likelihood is None else likelihood
        networks, log_likelihoods = zip(*fitted, strict=True)
        generator = self._generator_class.assemble(networks, corpus)
        return TrainedGenerator(generator, max_tokens, corpus.pool), log_likelihoods[0]

    def _train_scorers(
        self, model: TrainedGenerator, stages: Stages, subwords: Subwords, corpus: Corpus
    ) -> TrainedGenerator:
        """Add the networks by which some decoders rerank: p(context | reply), and p(reply)."""

        def task(
            network_class: type[Network], dialogues: Sequence[Turns], held_out: Sequence[Turns]
        ) -> LikelihoodTask:
            # It only scores, so it can be small, and is never run with its context dropped.
            width, epochs = min(self._hparams.width, _MAX_SCORER_WIDTH), self._hparams.epochs
            hparams = replace(network_class.defaults, width=width, context_dropout=0, epochs=epochs)
            network = network_class.fresh(subwords, hparams).to(self._device)
            return LikelihoodTask(network, dialogues, held_out)

        if _BACKWARD in stages:
            data = _swapped(corpus.dialogues), _swapped(corpus.held_out)
            backward, _ = self._fit(stages, _BACKWARD, partial(task, Seq2Seq, *data))
            model = replace(model, backward=backward)
        if _PRIOR in stages:
            lines = [(*NO_CONTEXT, Turn("agent", text, is_taught=True)) for text in corpus.prior]
            replies = Corpus.of(lines, self._options.seed)
            make_task = partial(task, LstmLm, replies.dialogues, replies.held_out)
            model = replace(model, prior=self._fit(stages, _PRIOR, make_task)[0])
        return model

    def _fit(
        self, stages: Stages, stage: str, make_task: Callable[[], LikelihoodTask]
    ) -> tuple[Network, float]:
        config = LoopConfig(self._hparams.epochs, self._options.seed, _PATIENCE, _MIN_GAIN)
        trained = stages.train(stage, make_task, config)
        return trained.task.finish(), trained.measure

    def _tune_decoders(
        self, model: TrainedGenerator, stages: Stages, subwords: Subwords, corpus: Corpus
    ) -> TrainedGenerator:
        """Choose the decoders' weights on held-out replies, and train the policy if needed."""
        cases = [*exchanges(corpus.held_out)]
        random.Random(self._options.seed).shuffle(cases)
        tuned = {
            name: stages.run(f"Tuning {name}", partial(tune, model, name, cases))
            for name in self._tuned
        }
        if _POLICY not in stages:
            return replace(model, tuned=tuned)
        name, alike = self._with_policy, _tuned_alike(self._with_policy)
        tuned[name] = {k: v for k, v in tuned[alike].items() if k in DECODERS[name].takes}
        model = replace(model, tuned=tuned)
        batch = min(_POLICY_BATCH, contexts_at_once(model, settings_of(model, alike, {})))
        cases = cases or [*exchanges(corpus.dialogues)]

        def task() -> PolicyTask:
            return PolicyTask(RatePolicy(subwords), cases, partial(rewards, model, name), batch)

        trained = stages.train(_POLICY, task, LoopConfig(_POLICY_EPOCHS, self._options.seed))
        return replace(model, policy=trained.task.model)


def _tuned_alike(decoder: str) -> str:
    """Return the tuned decoder with the same scoring. One with a policy borrows its weights."""
    scoring = DECODERS[decoder].scoring
    return next(name for name, row in DECODERS.items() if row.is_tuned and row.scoring == scoring)


def _swapped(dialogues: Sequence[Turns]) -> list[Turns]:
    """Return each exchange the other way round, with the reply as the context."""
    return [pair(reply, prompt(context)) for context, reply in exchanges(dialogues)]


def _max_reply_tokens(tokenizer: Tokenizer, corpus: Corpus) -> int:
    """Return the length at which a search stops: a little above that of nearly all replies."""
    replies = [turn.text for turns in corpus.dialogues for turn in turns if turn.is_taught]
    sample = replies[:: 1 + len(replies) // _MEASURED_REPLIES]
    longest = np.quantile([len(tokenizer.encode(reply)) for reply in sample], 0.99)
    return min(MAX_REPLY_TOKENS, int(1.2 * longest) + 2)
