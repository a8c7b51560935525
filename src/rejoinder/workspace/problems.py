"""The report's view of the tickets: their problems, and examples that are safe to pass on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from rejoinder.answers.build import build_index
from rejoinder.answers.build.pairs import read_pairs
from rejoinder.answers.build.tickets import Tickets
from rejoinder.answers.encoder import Vectors
from rejoinder.answers.finder import Finder
from rejoinder.answers.index import EncodedQuestion
from rejoinder.answers.lexical import Bm25, hashed_terms
from rejoinder.answers.question import OMISSION, joined, runs, shortened
from rejoinder.core.answer import SHOWN, PastAnswer
from rejoinder.core.progress import Progress
from rejoinder.evaluation.examples import Example, Trial, drawn
from rejoinder.evaluation.problems import MAX_LISTED, ProblemSummary, SourceAnswer, Titled
from rejoinder.evaluation.trends import Surge, Timeline
from rejoinder.policy import Policy
from rejoinder.templates.covering import TemplateTexts, covering_article
from rejoinder.templates.problems import question_terms
from rejoinder.templates.proposals import ranked_answers
from rejoinder.templates.tickets import MAX_CLUSTERED, group_tickets
from rejoinder.templates.wordings import key_terms, title, wordings
from rejoinder.text.overlap import CLOSE, word_f1

Group = list[int]  # a problem's tickets by index, the most typical first

_MAX_SURGES, _MAX_WORDINGS = 5, 2
_READ = 40  # of a problem's tickets, for its answers and what covers it
_ANSWER_LENGTH, _EXAMPLE_LENGTH = 1500, 400


class ProblemFinder:
    """Groups a history's tickets, and describes the groups that a lead should know of."""

    def __init__(
        self, tickets: Tickets, finder: Finder, policy: Policy, progress: Progress
    ) -> None:
        """`finder` lends its encoder, the vectors that it has, and the articles."""
        self._tickets, self._articles, self._policy = tickets, finder.articles, policy
        self._conversations, self._questions = tickets.conversations, list[str]()
        for ticket in range(len(self._conversations)):
            if ticket % 100 == 0:
                progress("Reading questions", ticket / len(self._conversations))
            self._questions.append(tickets.opening(ticket))
        encoder, known = finder.encoder, finder.index.question_vectors.by_digest()
        encoded = encoder.encode_new(self._questions, known, progress) if encoder else {}
        progress("Grouping tickets", 0)
        self._vectors = Vectors.of(self._questions, encoded)
        self._words = Bm25.of(map(question_terms, self._questions))
        self._timeline = Timeline.of([c.started for c in self._conversations], tickets.customers)
        # Those that began as past answers are known by their tickets.
        others = [t for t in policy.curation.templates if t.is_the_teams and not t.problem]
        self._templates = TemplateTexts(others, encoder)

    def problems(self) -> list[ProblemSummary]:
        """Return the commonest problems, and then any others that are suddenly rising."""
        groups = self._groups(self._vectors)
        listed = [*islice(filter(self._title, groups), MAX_LISTED)]
        surges = [*islice(self._surges(groups), _MAX_SURGES)]
        listed += (group for group, _ in surges if group not in listed)
        answers = self._best_answers({ticket for group in listed for ticket in group[:_READ]})
        return [
            self._summary(group, next((s for own, s in surges if own == group), None), answers)
            for group in listed
        ]

    def _groups(self, vectors: Vectors) -> list[Group]:
        """Return the groups that are not just a few customers', the largest first."""
        customers, least = self._tickets.customers, self._tickets.min_customers
        groups = group_tickets(self._questions, vectors)
        shared = (group for group in groups if len({customers[i] for i in group}) >= least)
        return sorted(shared, key=len, reverse=True)

    def _surges(self, groups: list[Group]) -> Iterator[tuple[Group, Surge]]:
        """Yield the groups that are suddenly rising, each incident once."""
        if not self._timeline:
            return
        if self._vectors.rows.size:
            # An incident has many symptoms but the same rare words, such as a version's number.
            groups = groups + self._groups(Vectors.of(self._questions, {}))
        # Clusters fit the tickets that formed them best, so older ones would be no fair baseline.
        since, seen = len(self._questions) - MAX_CLUSTERED, set[int]()
        for position, surge in self._timeline.surges(groups, since).items():
            group = groups[position]
            if 2 * len(seen.intersection(group)) < surge.customers and self._title(group):
                seen.update(group)
                yield group, surge

    def _title(self, group: Group) -> str | None:
        asked = [self._questions[ticket] for ticket in group]
        return title(asked, self._words, self._tickets.rare_words.hidden)

    def _best_answers(self, tickets: set[int]) -> list[PastAnswer]:
        """Return the answers in these tickets, the best first."""
        conversations = [self._conversations[ticket] for ticket in sorted(tickets)]
        pairs = [*read_pairs(conversations, self._tickets.privacy, self._tickets.public)]
        found = ranked_answers(build_index(pairs, {})) if pairs else []
        return [answer for answer in found if not self._policy.has_blocked_phrase(answer.text)]

    def _summary(
        self, group: Group, surge: Surge | None, answers: Sequence[PastAnswer]
    ) -> ProblemSummary:
        read, hidden = group[:_READ], self._tickets.rare_words.hidden
        ids = tuple(self._conversations[ticket].id for ticket in group)
        asked, has_vectors = [self._questions[ticket] for ticket in read], self._vectors.rows.size
        vectors = [*self._vectors.unit(np.array(read))] if has_vectors else [None] * len(read)
        questions = [*map(EncodedQuestion, map(question_terms, asked), vectors)]
        replies = [
            joined(m for m in self._conversations[ticket].messages if m.role == "agent")
            for ticket in read
        ]
        article = covering_article(self._articles, questions, replies) if self._articles else None
        heading = self._title(group) or ""
        others = (w for w in wordings("", asked, [], self._words) if w == hidden(w))
        # An answer that names the subject is preferred to one that any ticket might get.
        subject = key_terms(asked, self._words)
        given = [answer for answer in answers if answer.conversation in ids[:_READ]]
        own = _distinct([a for a in given if subject.intersection(hashed_terms(a.text))] or given)
        return ProblemSummary(
            title=heading,
            wordings=(*islice((w for w in others if word_f1(w, heading) < CLOSE), _MAX_WORDINGS),),
            count=len(group),
            tickets=ids,
            trend=self._timeline.trend(group, MAX_LISTED) if self._timeline else None,
            surge=surge,
            answers=tuple(
                SourceAnswer(a.id, a.conversation, hidden(shortened(a.text, _ANSWER_LENGTH)))
                for a in islice(own, SHOWN)
            ),
            article=Titled(article.id, article.title) if article else None,
            fitting=(*self._templates.fitting(questions, replies),),
        )


def _distinct(answers: Iterable[PastAnswer]) -> Iterator[PastAnswer]:
    kept: list[PastAnswer] = []
    for answer in answers:
        if all(word_f1(answer.text, other.text) < CLOSE for other in kept):
            kept.append(answer)
            yield answer


def examples_of(trials: Sequence[Trial], tickets: Tickets, seed: int) -> Iterator[Example]:
    """Yield a few hits and misses of each kind of help, with details cut and rare words hidden."""
    indexes = {conversation.id: i for i, conversation in enumerate(tickets.conversations)}

    def shown(text: str, length: int = _EXAMPLE_LENGTH) -> str:
        return tickets.rare_words.hidden(shortened(text, length))

    for kind, is_hit, request, offered, sent in drawn(trials, seed):
        ticket = indexes[request.id or ""]
        said = [joined(run) for role, run in runs(request.messages) if role == "customer"]
        opening, latest = tickets.opening(ticket), tickets.asked(ticket, said[-1])
        parts = [opening, latest] if said[1:] and latest not in opening else [opening]
        asked = f"\n{OMISSION}\n".join(shown(part, _EXAMPLE_LENGTH // len(parts)) for part in parts)
        reply = "\n".join(tickets.sent(ticket, text) for text in sent)
        yield Example(kind, is_hit, request.id or "", asked, shown(offered), shown(reply))
