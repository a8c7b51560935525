"""Building the index of past answers. Answering imports nothing from this package."""

import json
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from functools import cache

import numpy as np

from rejoinder.answers.build.pairs import QAPair
from rejoinder.answers.encoder import Vectors, digest
from rejoinder.answers.index import AnswerIndex, agent_key, inbox_key
from rejoinder.answers.lexical import BagsOfWords, Bm25, hashed_terms, link_keys
from rejoinder.core.arrays import Arrays, Ints, Ragged
from rejoinder.core.rules import MIN_CUSTOMERS

# Each answer's merit, in log-odds. They are not fitted: what agents say next cannot show that a
# fix is better than a question.
_HELPED, _SOLVED, _FAILED, _ONLY_ASKS = 0.3, 0.15, -0.2, -0.4


def build_index(
    pairs: Sequence[QAPair], vectors: Mapping[int, Ints], min_customers: int = MIN_CUSTOMERS
) -> AnswerIndex:
    """Index the pairs. `vectors` has those of all questions and answers, by digest, or none."""
    line_terms = cache(hashed_terms)  # A question repeats the lines of those before it.

    def terms(text: str) -> list[int]:
        return [term for line in text.split("\n") for term in line_terms(line)]

    answers = [pair.answer for pair in pairs]
    # Any agent may be shown a greeting or a sign-off, so each must have gone to several customers.
    sent = {(text.strip(), p.customer) for p in pairs for text in (p.greeting, p.sign_off)}
    counts = Counter(text for text, _ in sent)
    common = {text for text, count in counts.items() if text and count >= min_customers}
    dates = np.array([(p.time or "NaT")[:10] for p in pairs], "datetime64[D]")
    facts: Arrays = {
        "id": np.array([digest(p.id) for p in pairs], np.int64),
        "conversation": np.array([digest(p.conversation.id) for p in pairs], np.int64),
        "inbox": np.array([inbox_key(p.conversation.inbox) for p in pairs], np.int64),
        "agent": np.array([agent_key(p.agent) for p in pairs], np.int64),
        "stage": np.log1p([p.question.stage for p in pairs], dtype=np.float32),
        "day": np.where(np.isnat(dates), np.nan, dates.astype(np.float32)),
        "merit": np.array([*map(_merit, pairs)], np.float32),
    }
    return AnswerIndex(
        records=Ragged.of([np.frombuffer(_record(p, common), np.uint8) for p in pairs], np.uint8),
        facts=facts,
        links=Ragged.of([link_keys(answer) for answer in answers], np.uint32),
        names=Ragged.of([[*map(digest, p.names)] for p in pairs], np.int64),
        bags=BagsOfWords.of(answers),
        question_words=Bm25.of(terms(p.question.context) for p in pairs),
        answer_words=Bm25.of(map(terms, answers)),
        question_vectors=Vectors.of([p.question.text for p in pairs], vectors),
        answer_vectors=Vectors.of(answers, vectors),
    )


def _record(pair: QAPair, common: Container[str]) -> bytes:
    record: dict[str, object] = {
        "id": pair.id,
        "conversation": pair.conversation.id,
        "asked": [pair.question.opening, pair.question.latest],
        "text": pair.answer,
        "date": pair.time and pair.time[:10],
        "url": pair.conversation.url,
        "worked": bool(pair.helped),
        "solved": pair.solved,
    }
    frame = {"greeting": pair.greeting, "sign_off": pair.sign_off}
    record |= {key: text for key, text in frame.items() if text.strip() in common}
    record |= {"fills": sorted(pair.fills)} if pair.fills else {}
    return json.dumps(record, ensure_ascii=False).encode()


def _merit(pair: QAPair) -> float:
    outcome = {True: _HELPED, False: _FAILED, None: _SOLVED * pair.solved}[pair.helped]
    return outcome + _ONLY_ASKS * pair.only_asks
