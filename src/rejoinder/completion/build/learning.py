"""From a history to a phrase model, with its confidence fitted on held-out conversations."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, islice

import numpy as np

from rejoinder.completion.build.counting import (
    PastMessage,
    count_phrases,
    find_facts,
    find_subjects,
)
from rejoinder.completion.completer import Completer
from rejoinder.completion.model import PhraseModel
from rejoinder.completion.predicting import Predictor, Typed
from rejoinder.completion.words import pieces, spelt
from rejoinder.core.arrays import Flags, Floats, Logistic, softmax
from rejoinder.examples.history import Example
from rejoinder.privacy.admission import group_by_wording
from rejoinder.privacy.remarks import business_of, remarked_on
from rejoinder.replies.build.calibrating import FoldModel
from rejoinder.replies.model import ReplyModel, agent_hashes
from rejoinder.text.slots import fill_slots
from rejoinder.text.tokens import sentences

MIN_WORDS = 5000  # in the agents' messages
_MAX_WORDS = 1_500_000  # of the latest; bounds the memory, and the time that a keystroke takes
_WORDS_A_TRIAL, _MAX_TRIALS, _TRIALS_A_CASE = 100, 1500, 20
_MID_WORD = 0.25  # of the trials
_PRIOR_ROWS = 10_000  # Until there are many more than this, the usual confidence has a say.
# The mean of the fits to a shop's chats and to a forum's tickets, by `Predictor.features`.
_USUAL = Logistic(
    [
        *(0.22, 1.19, 0.28, -0.28, 0.05, -1.38, 0.49),  # log odds
        *(-1.75, 0.22, -0.28),  # which sources propose it
        *(0.05, -0.1, -0.5),  # its words in the conversation
        *(-0.14, -0.48, -1.62, -0.08, 1.45, 0.51, 0.9, -1.61, 0.15, 0.06, -0.08, 0.36, 1.66),
    ],
    -4.67,
)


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
    tried = _counted(messages, fold.uses, min_customers, model)
    trials = [*islice(_trials(tried, fold, seed), min(size // _WORDS_A_TRIAL, _MAX_TRIALS))]
    if not any(right.any() for _, right in trials):
        return model
    features, outcomes = map(np.concatenate, zip(*trials, strict=True))
    trust = len(outcomes) / (len(outcomes) + _PRIOR_ROWS)
    targets = trust * outcomes + (1 - trust) * _USUAL(features.tolist())
    return replace(model, confidence=Logistic.fit(features, targets))


def _messages(examples: Sequence[Example], min_customers: int) -> list[PastMessage]:
    """Read the latest whole messages, without their personal remarks."""
    whole = [example for example in reversed(examples) if not example.is_paragraph]
    sizes = accumulate(len(example.wording) for example in whole)
    whole = [example for example, size in zip(whole, sizes, strict=True) if size <= _MAX_WORDS]
    business = cache(lambda: business_of((e.reply, [e.customer]) for e in whole))

    def is_remark(text: str) -> bool:
        return min_customers > 1 and any(topic not in business() for topic in remarked_on(text))

    known: dict[tuple[str, frozenset[str]], PastMessage] = {}
    for example in whole:
        if (key := (text := example.reply, example.fills)) not in known:
            if is_remark(text):
                text = "".join(each for each in sentences(text) if not is_remark(each))
            known[key] = PastMessage.of(text.replace("\0", " "), example)
    return [known[e.reply, e.fills]._replace(example=e) for e in whole]


def _counted(
    messages: Sequence[PastMessage],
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


def _trials(model: PhraseModel, fold: FoldModel, seed: int) -> Iterator[tuple[Floats, Flags]]:
    """Type held-out replies. At each stop, yield the continuations' features and which are right.

    The typist takes a first offer that is right, as an agent does, and so skips the easy words.
    """
    rng, completer = random.Random(seed), Completer(fold.model.pool.replies)
    cases = [case for case in fold.cases if not case.is_paragraph]
    for case in rng.sample(cases, len(cases)):
        yield from islice(_typing(model, fold.model, completer, case, rng), _TRIALS_A_CASE)


def _typing(
    model: PhraseModel, replies: ReplyModel, completer: Completer, case: Example, rng: random.Random
) -> Iterator[tuple[Floats, Flags]]:
    language = replies.languages.of_request(case.context, None)
    logits = replies.logits(replies.scores(case.context), case.agent, language)
    chances = softmax(logits).take(replies.pool.wording_of) * (replies.pool.weights > 0)
    values = {label: label.title().replace(" ", "") for label in case.fills}
    predictor = Predictor(model, case.context, logits, case.agent, lambda _: values)
    parts = pieces(fill_slots(case.reply, values))
    real, at = tuple(map(spelt, parts[1::2])), 1
    while at < len(real):
        word = parts[2 * at + 1]
        begun = word[: rng.randint(1, len(word))] if rng.random() < _MID_WORD else ""
        typed = Typed.of("".join(parts[: 2 * at + 1]) + begun)
        whole = completer.complete(typed.text, chances, lambda r: fill_slots(r.text, values))
        if not (found := predictor.continuations(typed, whole)):
            at += 1
            continue
        right = [own.words == real[at : at + len(own.words)] for own in found]
        yield predictor.features(typed, found), np.array(right)
        taken = [own.words for own in predictor.choose(typed, found, lambda _: True)[:1]]
        at += len(taken[0]) if taken and taken[0] == real[at : at + len(taken[0])] else 1
