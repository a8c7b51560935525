"""A trained phrase model, whole: the phrases, whose they are, and which words state facts."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rejoinder.completion.phrases import PhraseTrie, packed, unpacked
from rejoinder.core.arrays import Floats, Ints, Logistic, nest, softmax, unnest
from rejoinder.replies.model import agent_hashes
from rejoinder.store.models import Saved

_PART = "phrases"
_NEAREST = 150.0  # The past answers share this weight by their fit, and none gets more than 1.
_TEMPERATURE = 1.3  # Part of an answer fits more conversations than the whole does.


@dataclass(frozen=True)
class PhraseModel:
    phrases: PhraseTrie
    wordings: Ints  # [messages], each one's index among the reply model's wordings
    agents: Ints  # [messages], the hash of its author's name, or -1
    facts: frozenset[str]  # numbers, links and names
    subjects: frozenset[str]  # facts that agents mostly take from the conversation, like "Gmail"
    confidence: Logistic

    @property
    def size(self) -> int:
        return len(self.phrases.counts)

    def weights(self, logits: Floats, agent: str | None) -> Floats:
        """Weight each past message by how near it is to the conversation, and by its author."""
        own = logits.take(self.wordings)
        fits = softmax((own - self._log_counts) / _TEMPERATURE)
        is_own = np.isin(self.agents, agent_hashes(agent)) & (fits > 0)
        return np.stack([np.minimum(_NEAREST * fits, 1), is_own], axis=1, dtype=np.float32)

    @cached_property
    def _log_counts(self) -> Floats:
        return np.asarray(np.log(np.bincount(self.wordings).take(self.wordings)))

    def added_to(self, saved: Saved) -> Saved:
        """Save it beside a reply model. All words go into arrays, which `forget` drops."""
        arrays = self.phrases.save() | {"wordings": self.wordings, "agents": self.agents}
        arrays |= {"facts": packed(sorted(self.facts)), "subjects": packed(sorted(self.subjects))}
        config = {_PART: {"confidence": asdict(self.confidence)}}
        return Saved(saved.config | config, saved.arrays | nest(_PART, arrays))

    @classmethod
    def within(cls, saved: Saved) -> Self | None:
        """Return the phrase model that was saved beside a reply model, if it is there."""
        if not (arrays := unnest(_PART, saved.arrays)):
            return None
        facts, subjects = (frozenset(unpacked(arrays[name])) for name in ("facts", "subjects"))
        confidence = Logistic(**saved.config[_PART]["confidence"])
        phrases = PhraseTrie.load(arrays)
        return cls(phrases, arrays["wordings"], arrays["agents"], facts, subjects, confidence)
