"""Building the reply pool from examples, and admitting the new wordings that feedback brings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from rejoinder.core.arrays import Floats, SparseRows
from rejoinder.core.conversation import Conversation
from rejoinder.core.rules import Privacy
from rejoinder.examples.history import Example, History, recency
from rejoinder.examples.withheld import Withheld
from rejoinder.privacy.admission import admitted_wordings
from rejoinder.privacy.customers import identify_customers
from rejoinder.privacy.remarks import remarked_on
from rejoinder.replies.model import AgentStyle, agent_hashes
from rejoinder.replies.pool import Pool, weights_of
from rejoinder.reply import Reply, unapproved
from rejoinder.text.ngrams import Vocabulary
from rejoinder.text.overlap import CLOSE, numbered, similar_pairs
from rejoinder.text.sameness import find_paraphrases
from rejoinder.text.slots import slotted_words

_TEAM_WEIGHT = 200  # how many of an agent's replies it takes to count as much as the team's
_SOFT_EDGE = {0.52: 0.15, CLOSE - 0.002: 0.3, CLOSE - 0.001: 0.9, 0.8: 1.0}  # F1 -> closeness


def build_pool(
    uses: Sequence[Sequence[Example]],
    admitted: Sequence[int],
    languages: Mapping[str, int],
    vectors: Floats | None,
) -> Pool:
    """Make a pool of the `admitted` wordings, less those withheld. Each is given as its examples.

    `languages` gives each reply's languages, as bits. `vectors` has a row for each wording.
    """
    withheld = Withheld(chain(*uses)).among([uses[i][0].reply for i in admitted])
    offered = [i for number, i in enumerate(admitted) if number not in withheld]
    pool = _pool_of(uses, offered or admitted, languages, vectors)
    return pool if offered else pool.without(withheld)  # No search could run on an empty list.


def _pool_of(
    uses: Sequence[Sequence[Example]],
    admitted: Sequence[int],
    languages: Mapping[str, int],
    vectors: Floats | None,
) -> Pool:
    sources: dict[str, int] = {}
    replies = []
    for examples in (uses[i] for i in admitted):
        fills = Counter(label for example in examples for label in example.fills)
        used_in = {sources.setdefault(e.conversation, len(sources)) for e in examples}
        usual = sorted(label for label, count in fills.items() if 2 * count > len(examples))
        replies.append(unapproved(examples[0].reply, usual, sorted(used_in)))
    return Pool(
        replies=replies,
        sources=list(sources),
        wording_of=np.array(admitted, np.int32),
        weights=weights_of(replies),
        polarities=np.array([reply.polarity for reply in replies], np.int8),
        log_counts=np.log([len(examples) for examples in uses], dtype=np.float32),
        log_recency=np.zeros(len(uses), np.float32),
        languages=np.array([languages.get(examples[0].reply, -1) for examples in uses], np.int64),
        closeness=SparseRows.from_scipy(_closeness([examples[0] for examples in uses], replies)),
        paraphrases=find_paraphrases(replies, None if vectors is None else vectors[list(admitted)]),
    )


def log_recency(uses: Sequence[Sequence[Example]]) -> Floats:
    """Return the log of the mean weight of each wording's uses."""
    sizes = np.array([*map(len, uses)])
    weights = recency([example for examples in uses for example in examples])
    return np.asarray(np.log(np.add.reduceat(weights, sizes.cumsum() - sizes) / sizes), np.float32)


def learn_agent_style(uses: Sequence[Sequence[Example]]) -> AgentStyle:
    """Work out each agent's log-ratios.

    An agent's chance of a wording t is smoothed towards the team's, P(t|a) = (n_at + k P(t)) /
    (n_a + k). Up to a constant for each agent, log P(t|a) - log P(t) is then
    log(1 + n_at / k P(t)), which is zero for all that they never sent.
    """
    names = {example.agent for examples in uses for example in examples}
    agents = Vocabulary.fit(map(agent_hashes, names))
    row = {name: int(agents.find(np.array(agent_hashes(name)))[0]) for name in names if name}
    sent = Counter((row[e.agent], i) for i, own in enumerate(uses) for e in own if e.agent)
    rows, wordings = np.array([*sent], np.int32).reshape(-1, 2).T
    sizes = np.array([*map(len, uses)])
    biases = np.log1p([*sent.values()] / (_TEAM_WEIGHT * sizes[wordings] / sizes.sum()))
    return AgentStyle(agents, SparseRows.of(rows, wordings, biases, agents.unknown + 1))


def admit_new(conversations: Sequence[Conversation], privacy: Privacy) -> list[Reply | None]:
    """Return each conversation's reply with slots, or a paragraph of it, if that is admitted.

    It is always the agent's own text, since a near-duplicate may hold another link. So few
    conversations cannot show that a personal topic is the team's trade, so none passes.
    """
    renumbered = [replace(c, id=str(i)) for i, c in enumerate(conversations)]  # Ids recur.
    examples = History.of(renumbered, identify_customers(conversations), privacy).examples
    admitted = admitted_wordings(examples, privacy.min_customers)
    found: dict[str, Reply] = {}
    kept = [example for example in examples if example.wording in admitted]
    withheld = Withheld(examples).among([example.reply for example in kept])
    for i, example in enumerate(kept):  # A whole reply comes before its paragraphs.
        if i not in withheld and not any(remarked_on(example.reply)):
            found.setdefault(example.conversation, unapproved(example.reply, sorted(example.fills)))
    return [found.get(conversation.id) for conversation in renumbered]


def _closeness(sent: Sequence[Example], replies: Sequence[Reply]) -> Any:
    """Return a SciPy matrix [sent, replies], from 0 to 1: could the reply have stood in?

    A wording is only one of the ways to say its thought, so the edge at CLOSE is soft.
    """
    shown = [
        numbered(w for w in slotted_words(reply.text) if w[0] != "[" or w[1:-1] in reply.fills)
        for reply in replies
    ]
    pairs = similar_pairs([numbered(example.wording) for example in sent], shown, min(_SOFT_EDGE))
    pairs.data = np.interp(pairs.data, [*_SOFT_EDGE], [*_SOFT_EDGE.values()])
    return pairs
