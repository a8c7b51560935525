"""Each agent's own wordings.

An agent's chance of a wording t is smoothed towards the team's, P(t|a) = (n_at + k P(t)) /
(n_a + k). Up to a constant for each agent, log P(t|a) - log P(t) is then log(1 + n_at / k P(t)),
which is zero for all that they never sent.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rejoinder.core.arrays import Floats, Ints, SparseRows, nest, unnest
from rejoinder.examples.history import Example
from rejoinder.privacy.customers import as_name
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.vocabulary import Vocabulary

_TEAM_WEIGHT = 200  # k: how many of an agent's replies it takes to count as much as the team's


@dataclass(frozen=True)
class AgentStyle:
    agents: Vocabulary  # their names' hashes; an unknown agent's row is empty
    tilts: SparseRows  # agent -> witnesses

    def tilt(self, agent: str | None) -> tuple[Ints, Floats]:
        """Return the witnesses that the agent has sent, and how far they lean towards each."""
        _, witnesses, tilts = self.tilts.take(self.agents.find(np.array(_hashes(agent), np.int64)))
        return witnesses, tilts

    @classmethod
    def learn(cls, uses: Sequence[Sequence[Example]]) -> Self:
        names = {example.agent for examples in uses for example in examples}
        agents = Vocabulary.fit(map(_hashes, names))
        row = {name: int(agents.find(np.array(_hashes(name)))[0]) for name in names if name}
        sent = Counter((row[e.agent], i) for i, own in enumerate(uses) for e in own if e.agent)
        rows, witnesses = np.array([*sent], np.int32).reshape(-1, 2).T
        sizes = np.array([*map(len, uses)])
        tilts = np.log1p([*sent.values()] / (_TEAM_WEIGHT * sizes[witnesses] / sizes.sum()))
        return cls(agents, SparseRows.of(rows, witnesses, tilts, agents.unknown + 1))

    def save(self) -> Saved:
        return Saved({}, nest("agents", vars(self.agents)) | nest("tilts", vars(self.tilts)))

    @classmethod
    def load(cls, saved: Saved) -> Self:
        agents, tilts = unnest("agents", saved.arrays), unnest("tilts", saved.arrays)
        return cls(Vocabulary(**agents), SparseRows(**tilts))


def _hashes(agent: str | None) -> list[int]:
    return [stable_hash(as_name(agent))] if agent else []
