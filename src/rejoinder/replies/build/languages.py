"""Learning which languages a team writes in, and the words that tell them apart."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.examples.history import Example
from rejoinder.replies.languages import Languages, word_hashes
from rejoinder.text.language_id import identify
from rejoinder.text.languages import word_list
from rejoinder.text.ngrams import Vocabulary
from rejoinder.text.tokens import words

_MAX_LANGUAGES = 60
_MIN_CONVERSATIONS = 3  # in one language
_SAME_LANGUAGE = 0.7  # A label whose words are this common under a bigger one is a mistake.
_ENGLISH = frozenset(words(" ".join(word_list("words.function", "en"))))
_MIN_ENGLISH_WORDS, _ENGLISH_SHARE = 8, 0.4  # Half of an English text is function words.


def learn_languages(examples: Sequence[Example]) -> Languages:
    replies: dict[str, list[str]] = {}
    others: dict[str, set[str]] = {}
    for example in examples:
        replies.setdefault(example.conversation, []).append(example.sent)
        others.setdefault(example.conversation, set()).update(example.context.latest)
    documents = [word_hashes([*replies[key], *others[key]]) for key in replies]
    vocabulary = Vocabulary.fit(documents, min_count=3)
    labels = _labels([" ".join(sent) for sent in replies.values()])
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
        elif not kept or (
            sizes[code] >= _MIN_CONVERSATIONS and code != "zxx" and len(kept) < _MAX_LANGUAGES
        ):
            kept[code] = own
    table = np.column_stack(list(kept.values()))
    rates = table / np.maximum(table.sum(0), 1)
    evidence = np.log(rates + 0.01 * rates.mean(1, keepdims=True) + 1e-12, dtype=np.float32)
    return Languages(list(kept), vocabulary, evidence)


def _labels(texts: Sequence[str]) -> list[str]:
    """Return each text's language. The identifier is slow, so it reads no plain English."""
    doubtful = [text for text in texts if not _is_plain_english(text)]
    if len(doubtful) < _MIN_CONVERSATIONS < len(texts) / 2:  # They could add no language.
        doubtful = []
    found = {text: identify(text) for text in doubtful}
    return [found.get(text, "en") for text in texts]


def _is_plain_english(text: str) -> bool:
    said = words(text)
    english = [word for word in said if word in _ENGLISH]
    return len({*english}) >= _MIN_ENGLISH_WORDS and len(english) >= _ENGLISH_SHARE * len(said)


def _is_mistaken_for(counts: Floats, bigger: Floats) -> bool:
    """Say whether most of these words are not much rarer under the bigger label."""
    is_usual = 50 * bigger * counts.sum() > counts * bigger.sum()
    return bool(counts[is_usual].sum() >= _SAME_LANGUAGE * counts.sum())
