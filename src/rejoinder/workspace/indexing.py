"""Bringing the index of past answers up to date, and taking erased conversations out of it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from threadpoolctl import threadpool_limits

from rejoinder.answers.articles import ArticleIndex
from rejoinder.answers.encoder import Encoder
from rejoinder.answers.exchanges import Exchange, read_exchanges
from rejoinder.answers.finder import Finder
from rejoinder.answers.fitting import fit
from rejoinder.answers.index import AnswerIndex
from rejoinder.answers.ranking import Weights
from rejoinder.answers.vectors import encode_new
from rejoinder.core.arrays import Ints
from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.core.rules import Privacy
from rejoinder.replies.build.long_history import latest
from rejoinder.store import articles as stored_articles
from rejoinder.store.models import Saved
from rejoinder.workspace import encoding
from rejoinder.workspace.folder import ANSWERS, PASSAGES, Folder
from rejoinder.workspace.history import Imported

_NO_GAIN = "Answers are found by words alone, since the encoder did not help on held-out tickets."


@dataclass(frozen=True)
class IndexSummary:
    answers: int
    articles: int
    encoder: str | None  # None if answers are found by words alone
    encoded: int  # texts that were new to it
    notice: str | None = None

    def __str__(self) -> str:
        how = f"words and meaning ({self.encoder})" if self.encoder else "words alone"
        line = f"Past answers indexed: {self.answers:,}. Articles: {self.articles:,}."
        return f"{line}\n{self.notice}" if self.notice else f"{line} They are found by {how}."


@dataclass(frozen=True)
class Built:
    index: AnswerIndex
    weights: Weights
    articles: ArticleIndex | None
    encoder: Encoder | None  # the one that made the index's vectors
    encoded: int
    notice: str | None

    @property
    def finder(self) -> Finder:
        encoder = self.encoder if self.weights.uses_meaning else None
        return Finder(self.index, self.weights, self.articles, encoder)


def index_answers(
    folder: Folder,
    choice: encoding.Choice,
    privacy: Privacy,
    progress: Progress,
    conversations: Sequence[Conversation] | None = None,
) -> IndexSummary:
    """Index the imported conversations, which are read unless they are given, oldest first."""
    model_store = folder.model_store(ANSWERS)
    with model_store.building():
        notice = encoding.encode_articles(folder, progress, choice)
        history = latest(Imported(folder) if conversations is None else conversations)
        built = build(folder, history, choice.encoder, privacy, progress)
        config = {
            "encoder": built.encoder and built.encoder.digest,
            "weights": asdict(built.weights),
            "notice": choice.notice or built.notice,
        }
        encoding.keep(folder, choice)
        model_store.publish(Saved(config, built.index.arrays()), kept_versions=1)
    notice = choice.notice or built.notice or notice
    name = choice.encoder.name if choice.encoder and not notice else None
    articles = len(built.articles.articles) if built.articles else 0
    return IndexSummary(len(built.index), articles, name, built.encoded, notice)


def build(
    folder: Folder,
    conversations: Sequence[Conversation],
    encoder: Encoder | None,
    privacy: Privacy,
    progress: Progress,
) -> Built:
    """Index these conversations, reusing the vectors that the workspace has."""
    progress("Gathering past answers", 0)
    with folder.database().reading() as connection:
        listed = stored_articles.listed(connection)
    passages = {}
    with suppress(RejoinderError):
        passages = encoding.passage_vectors(folder.model_store(PASSAGES).load_current(), encoder)
    articles = ArticleIndex(listed, passages) if listed else None

    notice, said = None, [" ".join(m.text[:200] for m in c.messages[:8]) for c in conversations]
    if encoder and not encoder.knows(said):
        encoder, notice = None, encoding.ENGLISH_ONLY
    public = (article.text for article in listed if not article.internal)
    found = read_exchanges(conversations, privacy, public)
    exchanges: list[Exchange] = []

    def texts() -> Iterator[str]:
        """Encoding begins while the later conversations are still being redacted."""
        for exchange in found:
            exchanges.append(exchange)
            yield from (exchange.question.text, exchange.answer)

    known = _known_vectors(folder, encoder)
    vectors = encode_new(encoder, texts(), known, progress) if encoder else {}
    exchanges += found
    progress("Fitting the search", 0)
    index = AnswerIndex.of(exchanges, vectors)
    with threadpool_limits(1):  # On such small matrices, more threads only wait for each other.
        weights = fit(index, exchanges, articles)
    if encoder and not weights.uses_meaning:
        notice = _NO_GAIN
    return Built(index, weights, articles, encoder, len(vectors.keys() - known), notice)


def scrub_index(folder: Folder, remaining: Collection[str]) -> None:
    """Keep only the answers from these conversations."""
    model_store = folder.model_store(ANSWERS)
    try:
        saved = model_store.load_current()
    except RejoinderError:  # What cannot be read cannot be shown to be clean.
        saved = None
    if not saved:
        model_store.clear()
        return
    index = AnswerIndex.load(saved.arrays)
    # Publishing also removes what a killed process left behind.
    clean = index.keeping(index.in_conversations(remaining))
    model_store.publish(Saved(saved.config, clean.arrays()), kept_versions=1)


def _known_vectors(folder: Folder, encoder: Encoder | None) -> Mapping[int, Ints]:
    with suppress(RejoinderError):  # What is damaged is encoded again.
        saved = folder.model_store(ANSWERS).load_current()
        if saved and encoder and saved.config["encoder"] == encoder.digest:
            index = AnswerIndex.load(saved.arrays)
            return index.question_vectors.by_digest() | index.answer_vectors.by_digest()
    return {}
