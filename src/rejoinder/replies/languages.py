"""Keeping suggestions in the conversation's language.

A language identifier labels whole conversations when training. From those labels, the team's own
words tell the language of a single short reply, or of a request, more surely and far faster.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rejoinder.core.arrays import Floats, nest, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import stable_hash, tokens
from rejoinder.text.vocabulary import Vocabulary

_MAX_LANGUAGES = 60
_SAME_LANGUAGE = 0.7  # A label whose words are this common under a bigger one is a mistake.
_IDENTIFIED_LENGTH = 600
_MIN_TOKENS = 4
_CLEAR_LEAD = 3.0  # in log-likelihood


@dataclass(frozen=True)
class Languages:
    codes: list[str]  # commonest first
    vocabulary: Vocabulary
    evidence: Floats  # [words, languages], log P(word | language)

    def of_request(self, context: Context, stated: str | None) -> int:
        """Return the language's place in `codes`. The customer's newest clear words decide."""
        if (code := language_code(stated or "")) in self.codes:
            return self.codes.index(code)
        if len(self.codes) == 1:
            return 0
        total = np.zeros(len(self.codes))
        fields = context.latest, context.earlier, context.opening, context.subject, context.said
        for texts in fields:
            total += self._weigh(texts)
            if np.count_nonzero(total > total.max() - 3 * _CLEAR_LEAD) == 1:
                break
        return int(total.argmax())

    def of_replies(self, examples: Sequence[Example]) -> dict[str, int]:
        """Return each reply's languages as bits. "OK" belongs wherever it was sent."""
        bits: dict[str, int] = {}
        for example in examples if len(self.codes) > 1 else ():
            evidence = self._weigh([example.reply])
            evidence[self.of_request(example.context, None)] += _CLEAR_LEAD
            bits[example.reply] = bits.get(example.reply, 0) | 1 << int(evidence.argmax())
        return bits

    def _weigh(self, texts: Iterable[str]) -> Floats:
        places = self.vocabulary.find(np.array(_hashes(texts), np.int64))
        return np.asarray(self.evidence[places].sum(0))

    @classmethod
    def learn(cls, examples: Sequence[Example]) -> Self:
        from py3langid import classify

        replies: dict[str, list[str]] = {}
        others: dict[str, set[str]] = {}
        for example in examples:
            replies.setdefault(example.conversation, []).append(example.sent)
            others.setdefault(example.conversation, set()).update(example.context.latest)
        documents = [_hashes([*replies[key], *others[key]]) for key in replies]
        vocabulary = Vocabulary.fit(documents, min_count=3)
        labels = [classify(" ".join(sent)[:_IDENTIFIED_LENGTH])[0] for sent in replies.values()]
        sizes = Counter(labels)
        counts = {code: np.zeros(vocabulary.unknown + 1) for code, _ in sizes.most_common()}
        for label, document in zip(labels, documents, strict=True):
            np.add.at(counts[label], vocabulary.find(np.array(document, np.int64)), 1)

        kept: dict[str, Floats] = {}
        for code, own in counts.items():
            own[-1] = 0
            bigger = (other for other in kept.values() if _is_mistaken_for(own, other))
            if (same := next(bigger, None)) is not None:
                same += own
            elif not kept or (sizes[code] >= 3 and code != "zxx" and len(kept) < _MAX_LANGUAGES):
                kept[code] = own
        table = np.column_stack(list(kept.values()))
        rates = table / np.maximum(table.sum(0), 1)
        evidence = np.log(rates + 0.01 * rates.mean(1, keepdims=True) + 1e-12, dtype=np.float32)
        return cls(list(kept), vocabulary, evidence)

    def save(self) -> Saved:
        arrays = nest("vocabulary", vars(self.vocabulary)) | {"evidence": self.evidence}
        return Saved({"codes": self.codes}, arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        vocabulary = Vocabulary(**unnest("vocabulary", saved.arrays))
        return cls(saved.config["codes"], vocabulary, saved.arrays["evidence"])


def language_code(stated: str) -> str:
    """Turn "pt_BR" into "pt"."""
    return stated.strip().lower().replace("_", "-").partition("-")[0]


def identify(context: Context, among: Collection[str]) -> str | None:
    """Tell a language of which the history shows nothing. A few words are too few to tell."""
    from py3langid import rank

    text = " ".join(context.latest + context.opening + context.subject)[:_IDENTIFIED_LENGTH]
    if len(tokens(text)) < _MIN_TOKENS:
        return None
    return next((str(code) for code, _ in rank(text) if code in among), None)


def _hashes(texts: Iterable[str]) -> list[int]:
    found = (token for text in texts for token in tokens(text))
    return [stable_hash(token) for token in found if token[0].isalpha()]


def _is_mistaken_for(counts: Floats, bigger: Floats) -> bool:
    """Say whether most of these words are not much rarer under the bigger label."""
    is_usual = 50 * bigger * counts.sum() > counts * bigger.sum()
    return bool(counts[is_usual].sum() >= _SAME_LANGUAGE * counts.sum())
