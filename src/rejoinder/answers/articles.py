"""The help centre as passages, and how well each article fits a question."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from rejoinder.answers.encoder import OnnxEncoder, Vectors, digest
from rejoinder.answers.index import AnswerIndex, EncodedQuestion, Neighbours
from rejoinder.answers.lexical import Bm25, cached_terms, link_keys
from rejoinder.core.answer import Article, ArticleMatch
from rejoinder.core.arrays import Flags, Floats, Ints, flattened, softmax, unit
from rejoinder.store.models import Saved
from rejoinder.text.language_id import guess_language, identify_among
from rejoinder.text.markdown import markdown_to_text
from rejoinder.text.tokens import sentences, words

FEATURES = (
    *("words", "best passage's words"),
    *("best passage's meaning", "meaning", "first passage's meaning"),
    *("links in near answers", "links lately"),
)
_MIN_LENGTH, _TARGET_LENGTH, _MAX_LENGTH = 150, 700, 2000  # of a passage
_TITLE_REPEATS = 3
_BLOCK = re.compile(
    r"(?ms)^```.*?^```[^\n]*|^#{1,6} [^\n]*|^[^\n]*\S[^\n]*(?:\n(?!#{1,6} |```)[^\n]*\S[^\n]*)*"
)
_HEADING = re.compile(r"#{1,6} (.*)")
_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
_ADDRESS = re.compile(r"https?://\S+")
_MARKDOWN = re.compile(r"(?m)\]\(|<https?:|\*\*\w[^*\n]*\*\*|`[^`\n]+`|^```|-{3}:? ?\|")
_LITERAL = re.compile(r"\\|__")  # as in paths and code, which Markdown would eat
_HEADING_MARK = re.compile(r"(?m)^#{1,6} +")
_HALF_LIFE = 3  # months
_FEW_LINKS, _MANY_LINKS = 1e-3, 0.15  # shares of the near answers
_RELATED = 0.5  # the overlap or cosine from which an answer's links count in full
_TEMPERATURE = 2  # Few answers have a link, so those a little further off must count too.


class Passage(NamedTuple):
    text: str
    searched: str  # with the title and the heading, and without links' addresses


class Matches(NamedTuple):
    """How each article fits one query."""

    features: Floats  # [articles, FEATURES]
    passages: Floats  # [passages], a score that picks each article's best
    overlaps: Floats  # [articles], the share of the query's words that its best passage has
    cosines: Floats  # [articles], of its nearest passage

    @property
    def linked(self) -> Floats:
        """How much near answers link to each article. At 1, that alone makes it near."""
        return np.minimum(np.expm1(self.features[:, 5]) * _FEW_LINKS / _MANY_LINKS, 1.2)


class PassageVectors(NamedTuple):
    """The passages' vectors as they are saved, so that each passage is encoded once."""

    vectors: Vectors
    encoder: str | None  # the digest of the one that made them
    notice: str | None  # why there are none

    def made_by(self, encoder: OnnxEncoder | None) -> dict[int, Ints]:
        """Return the vectors by digest, or none if another encoder made them."""
        return self.vectors.by_digest() if encoder and encoder.digest == self.encoder else {}

    def save(self) -> Saved:
        return Saved({"encoder": self.encoder, "notice": self.notice}, flattened(self.vectors))

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(Vectors(**saved.arrays), saved.config["encoder"], saved.config["notice"])


def passages(article: Article) -> list[Passage]:
    """Cut an article at headings and between paragraphs, keeping a list with its lead-in."""
    groups: list[tuple[str, list[str]]] = [("", [])]
    heading, length = "", 0
    for block in _blocks(article.text):
        if opens_section := _HEADING.match(block):
            heading = opens_section[1]
        goes_on = _ITEM.match(block) or block.startswith("```")
        is_full = length + len(block) > (_MAX_LENGTH if goes_on else _TARGET_LENGTH)
        if length > _MIN_LENGTH and (opens_section or is_full):
            groups.append((heading, []))
            length = 0
        groups[-1][1].append(block)
        length += len(block)
    texts = [(heading, "\n\n".join(blocks)) for heading, blocks in groups]
    return [Passage(t, f"{article.title}\n{head}\n{_ADDRESS.sub(' ', t)}") for head, t in texts]


@lru_cache(2000)
def as_plain_text(passage: str) -> str:
    """Return a passage as a customer should read it.

    An article may be plain already, so backslashes and `__` stay unless it is surely Markdown.
    """
    if _LITERAL.search(passage) and not _MARKDOWN.search(passage):
        return _HEADING_MARK.sub("", passage)
    return markdown_to_text(passage)


def _blocks(text: str) -> Iterator[str]:
    """Yield headings, paragraphs and code. One that is too long comes in parts."""
    for block in _BLOCK.findall(text):
        if len(block) <= _MAX_LENGTH:
            yield block
            continue
        part = ""
        for sentence in sentences(block):
            for start in range(0, len(sentence), _MAX_LENGTH):
                if len(part) >= _TARGET_LENGTH:
                    yield part.rstrip()
                    part = ""
                part += sentence[start : start + _MAX_LENGTH]
        yield part.rstrip()


class ArticleIndex:
    """The help centre, searchable by whole articles and by passages."""

    def __init__(self, articles: Sequence[Article], vectors: Mapping[int, Ints]) -> None:
        """Index by meaning too if `vectors` has those of all passages, by digest."""
        self.articles = articles
        own = [passages(article) for article in articles]
        self._passages = [passage for group in own for passage in group]
        self._starts = np.cumsum([0, *map(len, own)])
        terms = [_with_bigrams(cached_terms(passage.searched)) for passage in self._passages]
        self.passage_words = Bm25.of(terms)
        self._words = Bm25.of(
            _with_bigrams(cached_terms(article.title)) * _TITLE_REPEATS
            + [term for passage in terms[start:end] for term in passage]
            for article, (start, end) in zip(articles, pairwise(self._starts), strict=True)
        )
        texts = [passage.searched for passage in self._passages]
        is_encoded = all(digest(text) in vectors for text in texts)
        self._vectors = Vectors.of(texts, vectors if is_encoded else {}).unit(slice(None))
        self._means = unit(np.add.reduceat(self._vectors, self._starts[:-1]))
        self.ids = np.array([article.id for article in articles], object)
        self.keys = np.array([(*link_keys(a.url or ""), -1)[0] for a in articles], np.int64)
        self._translated = _translated_pages(articles, self.keys)
        self._languages = {code for page in self._translated for code in page.values()}

    @property
    def has_vectors(self) -> bool:
        return bool(self._vectors.size)

    def match(self, query: EncodedQuestion, links: Floats | float = 0) -> Matches:
        """Score every article. `links` is [articles, 2], from `ArticleLinks.evidence`."""
        terms = _with_bigrams(query.terms)
        whole, parts = self._words.scores(terms), self.passage_words.scores(terms)
        best_part = self.best_of_each(parts)
        features = np.zeros((len(self.articles), len(FEATURES)), np.float32)
        features[:, 0], features[:, 1] = whole / (whole.max() or 1), best_part / (parts.max() or 1)
        features[:, 5:] = links
        scores = parts / (parts.max() or 1)
        if query.vector is not None and self.has_vectors:
            cosines = self._vectors @ query.vector
            features[:, 2], features[:, 3] = self.best_of_each(cosines), self._means @ query.vector
            features[:, 4] = cosines[self._starts[:-1]]
            scores += 3 * cosines
        overlaps = best_part / self.passage_words.scale(query.terms)
        return Matches(features, scores, overlaps, features[:, 2])

    def best_of_each(self, scores: Floats) -> Floats:
        """Return, for each article, the highest of its passages' scores."""
        return np.maximum.reduceat(scores, self._starts[:-1])

    def other_translations(self, scores: Floats, asked: str, stated: str | None) -> Flags:
        """Return which articles are left out, so that each is shown in one language.

        That is the `stated` one, or that of what was `asked`, or else the one that scores best.
        """
        is_other = np.zeros(len(self.articles), bool)
        wanted = stated or (self._languages and identify_among(asked, self._languages))
        for page in self._translated:
            kept = wanted if wanted in page.values() else page[max(page, key=scores.__getitem__)]
            is_other[[row for row, language in page.items() if language != kept]] = True
        return is_other

    def shown(self, row: int, matches: Matches, confidence: float) -> ArticleMatch:
        """Return an article with its best passage."""
        article, (start, end) = self.articles[row], self._starts[row : row + 2]
        passage = as_plain_text(self._passages[start + matches.passages[start:end].argmax()].text)
        return ArticleMatch(
            article.id, article.title, article.url, passage, confidence, article.internal
        )


class ArticleLinks:
    """Which past answers link to which articles."""

    def __init__(self, articles: ArticleIndex, answers: AnswerIndex) -> None:
        self._count, links = len(articles.articles), answers.links
        self._answer_count = len(answers)
        by_key: dict[int, list[int]] = {}
        for article, key in enumerate(articles.keys.tolist()):
            by_key.setdefault(key, []).append(article)
        owners = np.arange(len(answers)).repeat(np.diff(links.starts))
        sent = zip(owners.tolist(), links.items.tolist(), strict=True)
        pairs = sorted({(row, article) for row, key in sent for article in by_key.get(key, ())})
        self.answers, self.articles = np.array(pairs, int).reshape(-1, 2).T
        self._recency = 0.5 ** (np.expm1(answers.ages[self.answers]) / _HALF_LIFE)

    def evidence(self, near: Neighbours, scores: Floats, before: float = np.inf) -> Floats:
        """Return how much these answers link to each article, and how much all did lately.

        Only answers in rows `before` count, so that held-out ones can be left out.
        """
        chances = np.zeros(self._answer_count)
        # In a small history, even the nearest answers may be on another topic.
        related = np.maximum(near.overlaps, near.cosines) / _RELATED
        if len(scores):
            chances[near.rows] = softmax(scores / _TEMPERATURE) * related.clip(0, 1) ** 2
        in_near = np.bincount(self.articles, chances[self.answers], self._count)
        lately = np.bincount(self.articles, self._recency * (self.answers < before), self._count)
        return np.column_stack([np.log1p(in_near / _FEW_LINKS), np.log1p(lately)])


def _translated_pages(articles: Sequence[Article], keys: Ints) -> list[dict[int, str]]:
    """Return the language of each article, by row, for each page that is in several.

    A help centre gives an article's translations one address, but for the locale and the title.
    """
    rows: dict[int, list[int]] = {}
    for row, key in enumerate(keys.tolist()):
        rows.setdefault(key, []).append(row)

    def language(article: Article) -> str:
        return article.language or guess_language(words(article.text[:_TARGET_LENGTH]))

    shared = (own for key, own in rows.items() if key != -1 and len(own) > 1)
    pages = ({row: language(articles[row]) for row in own} for own in shared)
    return [page for page in pages if len({*page.values()}) > 1]


def _with_bigrams(terms: Sequence[int]) -> list[int]:
    return [*terms, *((a * 0x9E3779B1 + b) & 0xFFFFFFFF for a, b in pairwise(terms))]
