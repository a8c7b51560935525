"""From a history to a phrase model, with its confidence fitted on held-out conversations."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

import numpy as np

from rejoinder.completion.build.counting import Message, count_phrases, find_facts, find_subjects
from rejoinder.completion.completer import Completer
from rejoinder.completion.model import PhraseModel
from rejoinder.completion.predicting import Predictor, Typed
from rejoinder.completion.words import BREAK, pieces, read
from rejoinder.core.arrays import Flags, Floats, Logistic, softmax
from rejoinder.examples.history import Example
from rejoinder.privacy.admission import group_by_wording
from rejoinder.privacy.remarks import business_of, remarked_on
from rejoinder.replies.build.calibrating import FoldModel
from rejoinder.replies.model import agent_hashes
from rejoinder.text.slots import fill_slots
from rejoinder.text.tokens import sentences

MIN_WORDS = 5000  # in the agents' messages
_MAX_WORDS = 1_500_000  # of the latest; bounds the memory, and the time that a keystroke takes
_WORDS_A_TRIAL, _MAX_TRIALS, _TRIALS_A_CASE = 150, 2000, 8
_MID_WORD = 0.25  # of the trials
_PRIOR_ROWS = 1000  # Until there are many more than this, the usual confidence has a say.
_USUAL = Logistic([0.0] * 26, 0.0)


def learn_phrases(
    examples: Sequence[Example], fold: FoldModel | None, min_customers: int, seed: int
) -> PhraseModel | None:
    """Learn from a reply model's examples and one of its folds, unless they are too few."""
    messages = _messages(examples, min_customers)
    size = sum(len(message.example.wording) for message in messages)
    if size < MIN_WORDS:
        return None
    model = _counted(messages, group_by_wording(examples), min_customers)
    if not fold:
        return model
    trials = min(size // _WORDS_A_TRIAL, _MAX_TRIALS)
    tried = _counted(messages, fold.uses, min_customers, model)
    features, outcomes = map(np.concatenate, zip(*_trials(tried, fold, trials, seed), strict=True))
    if not outcomes.any():
        return model
    trust = len(outcomes) / (len(outcomes) + _PRIOR_ROWS)
    targets = trust * outcomes + (1 - trust) * _USUAL(features)
    return replace(model, confidence=Logistic.fit(features, targets))


def _messages(examples: Sequence[Example], min_customers: int) -> list[Message]:
    """Read the latest whole messages, without their personal remarks."""
    whole = [example for example in reversed(examples) if not example.is_paragraph]
    sizes = accumulate(len(example.wording) for example in whole)
    whole = [example for example, size in zip(whole, sizes, strict=True) if size <= _MAX_WORDS]
    business = cache(lambda: business_of((e.reply, [e.customer]) for e in whole))

    def is_remark(text: str) -> bool:
        return min_customers > 1 and any(topic not in business() for topic in remarked_on(text))

    known: dict[str, Message] = {}
    for example in whole:
        if (text := example.reply) not in known:
            if is_remark(text):
                text = "".join(each for each in sentences(text) if not is_remark(each))
            known[example.reply] = Message.of(text.replace("\0", " "), example)
    return [known[example.reply]._replace(example=example) for example in whole]


def _counted(
    messages: Sequence[Message],
    uses: Sequence[Sequence[Example]],
    min_customers: int,
    like: PhraseModel | None = None,
) -> PhraseModel:
    """Count the messages that are among a reply model's `uses`. `like` lends its facts."""
    wordings = {id(example): i for i, own in enumerate(uses) for example in own}
    messages = [message for message in messages if id(message.example) in wordings]
    phrases, hashed = count_phrases(messages, min_customers), cache(agent_hashes)
    facts = {*like.facts} if like else find_facts(messages, phrases.vocabulary)
    return PhraseModel(
        phrases,
        wordings=np.array([wordings[id(m.example)] for m in messages], np.int32),
        agents=np.array([(hashed(m.example.agent) or [-1])[0] for m in messages], np.int64),
        facts=frozenset(facts),
        subjects=like.subjects if like else frozenset(find_subjects(messages, facts)),
        confidence=_USUAL,
    )


def _trials(
    model: PhraseModel, fold: FoldModel, count: int, seed: int
) -> Iterator[tuple[Floats, Flags]]:
    """Stop held-out replies at random. Yield the continuations' features, and which were right."""
    rng, pool = random.Random(seed), fold.model.pool
    completer = Completer(pool.replies)
    sizes = [len(case.wording) * (not case.is_paragraph) + 1e-9 for case in fold.cases]
    for case in rng.choices(fold.cases, sizes, k=1 + count // _TRIALS_A_CASE):
        language = fold.model.languages.of_request(case.context, None)
        logits = fold.model.logits(fold.model.scores(case.context), case.agent, language)
        values = {label: label.title().replace(" ", "") for label in case.fills}
        predictor = Predictor(model, case.context, logits, case.agent, values)
        chances = softmax(logits).take(pool.wording_of) * (pool.weights > 0)
        sent = fill_slots(case.reply, values)
        ends = [*accumulate(map(len, pieces(sent)))]
        starts = [*zip(ends[2::2], ends[3::2], strict=False)]
        yield predictor.features(Typed.of(""), []), np.zeros(0, bool)
        for start, end in rng.choices(starts, k=_TRIALS_A_CASE) if starts else ():
            typed = Typed.of(sent[: rng.randint(start, end) if rng.random() < _MID_WORD else start])
            whole = completer.complete(
                typed.text,
                chances,
                lambda reply: fill_slots(reply.text, values),  # noqa: B023
            )
            found = predictor.continuations(
                typed, [c for c in whole if (c.text or "").startswith(typed.text)]
            )
            real = tuple(word for word in read(sent[start:][:1000])[0] if word != BREAK)
            is_right = [c.words == real[: len(c.words)] for c in found]
            yield predictor.features(typed, found), np.array(is_right, bool)
