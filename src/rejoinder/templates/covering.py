"""Finding the article, or the templates, that answer most of a problem's tickets."""

from collections.abc import Sequence

import numpy as np

from rejoinder.answers.articles import ArticleIndex, passages
from rejoinder.answers.encoder import OnnxEncoder
from rejoinder.answers.index import EncodedQuestion
from rejoinder.answers.lexical import hashed_terms, link_keys
from rejoinder.answers.ranking import Weights
from rejoinder.core.answer import Article
from rejoinder.core.arrays import Floats, largest
from rejoinder.core.progress import unwatched
from rejoinder.core.template import Template
from rejoinder.templates.standalone import shortcomings, trimmed

_BY_MEANING, _BY_WORDS = 0.53, 1.2  # the mean cosine, or overlap, from which a text is near
_BEST_FOR = 0.6  # of the tickets. Another article comes first where a problem has none of its own.
_USED_IN = 0.3  # of the tickets; that agents link or say it so often is proof enough
_ECHOED = 2.5  # the overlap from which a reply says what an article does
_SAID = 0.7  # of a template's terms, for a reply to say it
_MAX_SHORTCOMINGS = 1.5
_MAX_FITTING = 5


def covering_article(
    articles: ArticleIndex, questions: Sequence[EncodedQuestion], replies: Sequence[str]
) -> Article | None:
    """`replies` has all that the agents wrote in the ticket of each question."""
    best_for, nearness = _fits(articles, questions)
    if questions[0].vector is not None:  # An encoder makes little of a provider's or a part's name.
        by_words = _fits(articles, [question._replace(vector=None) for question in questions])
        best_for = np.maximum(best_for, by_words[0])
        nearness = np.maximum(nearness, (nearness + by_words[1]) / 2)
    linked = np.mean([np.isin(articles.keys, link_keys(reply)) for reply in replies], axis=0)
    is_much_linked = (linked >= _USED_IN) & (linked * len(replies) > 1)
    said = [articles.match(EncodedQuestion(hashed_terms(reply), None)) for reply in replies]
    # Customers may have their own words for it, and agents those of the article.
    is_echoed = [(s.overlaps >= _ECHOED) & (s.overlaps == s.overlaps.max()) for s in said]
    nearness += np.mean(is_echoed, axis=0) / 2
    # A few links make up for some of what the match lacks.
    covers = is_much_linked | ((best_for + linked >= _BEST_FOR) & (nearness + linked >= 1))
    best = int(np.argmax(covers * (best_for + linked)))
    return articles.articles[best] if covers.any() else None


class TemplateTexts:
    """The templates that state something, matched with a problem as articles are."""

    def __init__(self, templates: Sequence[Template], encoder: OnnxEncoder | None) -> None:
        texts = [trimmed(template.text) for template in templates]
        judged = zip(templates, texts, shortcomings(texts), strict=True)
        listed = [
            Article(template.id, template.title, None, text)
            for template, text, faults in judged
            # A lead's own may be of any length or style, as long as it does not only ask.
            if faults <= _MAX_SHORTCOMINGS or (template.is_macro and np.isfinite(faults))
        ]
        searched = (passage.searched for article in listed for passage in passages(article))
        vectors = encoder.encode_new(searched, {}, unwatched) if encoder else {}
        self._index = ArticleIndex(listed, vectors) if listed else None
        self._terms = [{*hashed_terms(article.text)} for article in listed]

    def fitting(self, questions: Sequence[EncodedQuestion], replies: Sequence[str]) -> list[str]:
        """Return the ids of those that answer the questions, the best first."""
        if not self._index:
            return []
        best_for, nearness = _fits(self._index, questions)
        said = [{*hashed_terms(reply)} for reply in replies]
        fits = np.zeros(len(nearness))
        # A reply that suits any question is said often too, so it must be somewhat near.
        for i in np.flatnonzero(nearness >= 0.5):
            own = self._terms[i]
            used = np.mean([len(own & terms) >= _SAID * len(own) for terms in said])
            if used >= _USED_IN or (nearness[i] >= 1 and best_for[i] >= _USED_IN):
                fits[i] = nearness[i] + used
        return [str(self._index.ids[i]) for i in largest(fits, _MAX_FITTING) if fits[i]]


def _fits(texts: ArticleIndex, questions: Sequence[EncodedQuestion]) -> tuple[Floats, Floats]:
    """Return for what share of the questions each text is best, and how near it is on average."""
    weights, count = np.array(Weights().articles), len(texts.articles)
    matches = [texts.match(question) for question in questions]
    firsts = [(match.features @ weights).argmax() for match in matches]
    by_meaning = texts.has_vectors and questions[0].vector is not None
    near = [m.cosines / _BY_MEANING if by_meaning else m.overlaps / _BY_WORDS for m in matches]
    return np.bincount(firsts, minlength=count) / len(questions), np.mean(near, axis=0)
