"""Choosing the encoder, indexing past answers and encoding the articles."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from rejoinder.answers.articles import ArticleIndex, PassageVectors, passages
from rejoinder.answers.encoder import DEFAULT_ENCODER, OnnxEncoder, Vectors
from rejoinder.answers.finder import AnswerModel, Finder
from rejoinder.core.arrays import Ints
from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError, RejoinderError, first_line
from rejoinder.core.progress import Progress
from rejoinder.core.rules import Privacy
from rejoinder.privacy.redaction import FinderCache
from rejoinder.replies.build.long_history import latest
from rejoinder.store import articles as stored_articles
from rejoinder.store import changes
from rejoinder.store.models import Saved
from rejoinder.workspace.folder import ANSWERS, ENCODER, PASSAGES, Folder
from rejoinder.workspace.history import ImportedConversations

T = TypeVar("T")

_NO_ENCODER = "none"
_ENGLISH_ONLY = (
    "Answers are found by words alone, since the default encoder knows only English. "
    "Name a multilingual one with `rejoinder train --encoder NAME`."
)
_OFFLINE = (
    "Answers are found by words alone, since the encoder could not be fetched ({cause}). "
    "`rejoinder train` tries again. --encoder takes a folder, or `none`."
)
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


class EncoderChoice(NamedTuple):
    encoder: OnnxEncoder | None
    notice: str | None = None  # why there is none, unless none was asked for
    is_new: bool = False  # The workspace has yet to save it.


class BuiltIndex(NamedTuple):
    model: AnswerModel
    finder: Finder
    encoded: int  # texts that were new to the encoder


def choose_encoder(folder: Folder, name: str | None = None) -> EncoderChoice:
    """Return the named encoder; else the workspace's own; else $REJOINDER_ENCODER or the default.

    Failing to fetch one is an error only if it was named here.
    """
    if name is not None:
        return EncoderChoice(_fetch(name), is_new=True)
    with suppress(RejoinderError):  # A damaged one is fetched again.
        if saved := folder.model_store(ENCODER).load_current():
            return EncoderChoice(OnnxEncoder.load(saved))
    try:
        encoder = _fetch(os.environ.get("REJOINDER_ENCODER") or DEFAULT_ENCODER)
    except InputError as error:
        return EncoderChoice(None, _OFFLINE.format(cause=first_line(error.__cause__)))
    return EncoderChoice(encoder, is_new=encoder is not None)


def index_answers(
    folder: Folder,
    choice: EncoderChoice,
    privacy: Privacy,
    progress: Progress,
    read: tuple[int, Sequence[Conversation]] | None = None,
    finders: FinderCache | None = None,
) -> IndexSummary:
    """Index the imported conversations. Those already `read` serve if their revision still stands.

    `finders` has the details that the same training has already found in their texts.
    """
    store = folder.model_store(ANSWERS)
    with store.building():
        articles_notice = encode_articles(folder, progress, choice)
        revision = folder.read(changes.revision)
        history = latest(read[1] if read and read[0] == revision else ImportedConversations(folder))
        model, finder, encoded = build(folder, history, choice.encoder, privacy, progress, finders)
        model = replace(model, notice=choice.notice or model.notice, revision=revision)
        _save_encoder(folder, choice)
        store.publish(model.save(), kept_versions=1)
    notice = model.notice or articles_notice
    name = choice.encoder.name if choice.encoder and not notice else None
    articles = len(finder.articles.articles) if finder.articles else 0
    return IndexSummary(len(model.index), articles, name, encoded, notice)


def build(
    folder: Folder,
    conversations: Sequence[Conversation],
    encoder: OnnxEncoder | None,
    privacy: Privacy,
    progress: Progress,
    finders: FinderCache | None = None,
) -> BuiltIndex:
    """Index these conversations without saving them, reusing the workspace's vectors."""
    from rejoinder.answers.build import build_index  # Slow to import, and only training needs it.
    from rejoinder.answers.build.fitting import fit
    from rejoinder.answers.build.pairs import QAPair, read_pairs

    progress("Gathering past answers", 0)
    with folder.database().reading() as connection:
        listed = stored_articles.listed(connection)
    articles = ArticleIndex(listed, _passage_vectors(folder, encoder)) if listed else None
    notice, said = None, [" ".join(m.text[:200] for m in c.messages[:8]) for c in conversations]
    if encoder and not encoder.knows(said):
        encoder, notice = None, _ENGLISH_ONLY
    public = (article.text for article in listed if not article.internal)
    unread = read_pairs(conversations, privacy, public, finders)
    pairs: list[QAPair] = []

    def texts() -> Iterator[str]:
        """Yield what to encode, while the later conversations are still being redacted."""
        for pair in unread:
            pairs.append(pair)
            yield from (pair.question.text, pair.answer)

    known = _answer_vectors(folder, encoder)
    vectors = encoder.encode_new(texts(), known, progress) if encoder else {}
    pairs += unread
    progress("Fitting the search", 0)
    index = build_index(pairs, vectors, privacy.min_customers)
    with threadpool_limits(1):  # On such small matrices, more threads only wait for each other.
        weights = fit(index, pairs, articles)
    if encoder and not weights.uses_meaning:
        notice = _NO_GAIN
    model = AnswerModel(index, weights, encoder.digest if encoder else None, notice)
    return BuiltIndex(model, Finder(model, articles, encoder), len(vectors.keys() - known))


def encode_articles(
    folder: Folder, progress: Progress, choice: EncoderChoice | None = None
) -> str | None:
    """Encode the passages that are new. Return a notice if they are found by words alone."""
    store = folder.model_store(PASSAGES)
    with store.building():
        with folder.database().reading() as connection:
            listed = stored_articles.listed(connection)
        if not (texts := [passage.searched for article in listed for passage in passages(article)]):
            store.clear()
            return None
        if not choice:
            _save_encoder(folder, choice := choose_encoder(folder))
        encoder, notice, _ = choice
        if encoder and not encoder.knows(texts):
            encoder, notice = None, _ENGLISH_ONLY
        known = _passage_vectors(folder, encoder)
        vectors = Vectors.of(texts, encoder.encode_new(texts, known, progress) if encoder else {})
        saved = PassageVectors(vectors, encoder.digest if encoder else None, notice).save()
        store.publish(saved, kept_versions=1)
    return notice


def scrub_index(folder: Folder, remaining: Collection[str]) -> None:
    """Keep only the answers from these conversations. An index too damaged to clean is removed."""
    store = folder.model_store(ANSWERS)
    if not (model := load_if_intact(folder, ANSWERS, AnswerModel.load)):
        store.clear()
        return
    clean = model.index.keeping(model.index.in_conversations(remaining))
    # Publishing also removes what a killed process left behind.
    store.publish(replace(model, index=clean).save(), kept_versions=1)


def _fetch(name: str) -> OnnxEncoder | None:
    return None if name.strip().lower() == _NO_ENCODER else OnnxEncoder.fetch(name)


def _save_encoder(folder: Folder, choice: EncoderChoice) -> None:
    if choice.is_new:
        saved = choice.encoder.save() if choice.encoder else Saved({"name": _NO_ENCODER}, {})
        folder.model_store(ENCODER).publish(saved, kept_versions=1)


def _passage_vectors(folder: Folder, encoder: OnnxEncoder | None) -> dict[int, Ints]:
    """Return the passages' saved vectors by digest, if this encoder made them."""
    saved = load_if_intact(folder, PASSAGES, PassageVectors.load)
    return saved.made_by(encoder) if saved else {}


def _answer_vectors(folder: Folder, encoder: OnnxEncoder | None) -> dict[int, Ints]:
    """Return the saved vectors of questions and answers by digest, if this encoder made them."""
    model = load_if_intact(folder, ANSWERS, AnswerModel.load) if encoder else None
    if not (model and encoder and model.encoder == encoder.digest):
        return {}
    return model.index.vectors()


def load_if_intact(folder: Folder, name: str, load: Callable[[Saved], T]) -> T | None:
    """Read a saved part from the disk. The cache would keep what is about to be replaced."""
    with suppress(RejoinderError):
        if saved := folder.model_store(name).load_current():
            return load(saved)
    return None
