"""Models whose answers are known, to be compared without training."""

from rejoinder.core.conversation import Suggestion
from rejoinder.core.progress import unwatched
from rejoinder.evaluation.comparison.run import ComparedModel, ComparisonRun, EvaluationSet
from rejoinder.ranking.keyword import KeywordLearner
from support.helpers import chat, conversations

REPLIES = {f"Wo ist Päckchen {i}?": f"a{i} b{i} c{i}; d{i}, é{i}" for i in range(40)}
CONVERSATIONS = conversations([chat(*pair) for pair in REPLIES.items()])


class BrokenLearner(KeywordLearner):
    def fit(self, examples, progress):
        raise MemoryError("too large")


def answering(name, *replies):
    shown = [Suggestion(text, text, 0.5) for text in replies]
    return ComparedModel(
        name, lambda request: shown, lambda request, texts: [0.0] * len(texts), 1, 1
    )


def oracle(name, misses=0):
    known = REPLIES | dict.fromkeys(list(REPLIES)[:misses], "No idea")

    def suggest(request):
        return [Suggestion("id", known[request.messages[-1].text], 1)]

    def rank(request, texts):
        return [float(text == known[request.messages[-1].text]) for text in texts]

    return ComparedModel(name, suggest, rank, 1, 1)


def compared(*models, held_out=CONVERSATIONS):
    run = ComparisonRun(CONVERSATIONS, held_out, EvaluationSet.of(held_out), seed=0)
    for model in models:
        assert run.add(model.name, lambda own=model: own, unwatched)
    return run.comparison()
