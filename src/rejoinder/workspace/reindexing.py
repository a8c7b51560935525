"""Bringing the index of past answers up to date between trainings.

Only the changed conversations get new rows. They are read among the latest others, which show what
the team tells everyone, and with the names that the index has met. The fitted weights stay.
"""

from collections.abc import Sequence
from dataclasses import replace

from rejoinder.answers.build import build_index
from rejoinder.answers.build.pairs import read_pairs
from rejoinder.answers.encoder import OnnxEncoder, Vectors
from rejoinder.answers.finder import AnswerModel
from rejoinder.answers.index import AnswerIndex
from rejoinder.core.conversation import Conversation
from rejoinder.core.progress import unwatched
from rejoinder.sample import all_sample_ids, is_sample
from rejoinder.store import articles, changes
from rejoinder.text.tokens import words
from rejoinder.workspace.folder import ANSWERS, Folder
from rejoinder.workspace.history import erasure_guard, privacy_of
from rejoinder.workspace.indexing import choose_encoder, index_answers, load_if_intact

CONTEXT = 1000  # unchanged conversations that are read along
_MAX_CHANGED = 5000  # With more, everything is indexed again.


def update_index(folder: Folder) -> None:
    """Make the conversations that were added or changed since the last indexing findable."""
    store = folder.model_store(ANSWERS)
    if store.config().get("revision", 0) == folder.read(changes.revision):
        return
    with erasure_guard(folder) as was_erased:
        with store.building():
            model = load_if_intact(folder, ANSWERS, AnswerModel.load)
            if updated := model and _updated(folder, model):
                if not was_erased():  # or else the next update starts from the scrubbed index
                    store.publish(updated.save(), kept_versions=1)
                return
        index_answers(folder, choose_encoder(folder), privacy_of(folder), unwatched)


def _updated(folder: Folder, model: AnswerModel) -> AnswerModel | None:
    """Return the model with the changes, or None if it is better made afresh."""
    with folder.database().reading() as connection:
        revision = changes.revision(connection)
        if (count := changes.count_after(connection, model.revision)) > _MAX_CHANGED:
            return None
        latest = changes.latest(connection, count + CONTEXT)
        unchanged = changes.surviving_ids(connection, model.revision)
    changed = {conversation.id for conversation in latest[:count]}
    stays = model.index.in_conversations(unchanged - all_sample_ids())
    encoder = choose_encoder(folder).encoder if model.encoder else None
    if stays.sum() <= count or model.encoder != (encoder and encoder.digest):
        return None
    own = [c for c in reversed(latest) if not is_sample(c.id, c.tags)]
    texts = (t for c in latest[:count] for t in (c.subject or "", *(m.text for m in c.messages)))
    names = model.index.names_among({word for text in texts for word in words(text)})
    new = _index_of(folder, own, changed, names, encoder, model.index.keeping(~stays))
    return replace(model, index=model.index.keeping(stays).followed_by(new), revision=revision)


def _index_of(
    folder: Folder,
    conversations: Sequence[Conversation],
    changed: set[str],
    known_names: set[str],
    encoder: OnnxEncoder | None,
    replaced: AnswerIndex,
) -> AnswerIndex:
    """Index the `changed` conversations among these, reusing the vectors of their old rows."""
    privacy = privacy_of(folder)
    public = (a.text for a in folder.read(articles.listed) if not a.internal)
    pairs = [*read_pairs(conversations, privacy, public, known_names=known_names)]
    index = build_index(pairs, {}, privacy.min_customers)
    index = index.keeping(index.in_conversations(changed))
    if not encoder:
        return index
    questions = [pair.question.text for pair in pairs if pair.conversation.id in changed]
    answers = [pair.answer for pair in pairs if pair.conversation.id in changed]
    vectors = encoder.encode_new([*questions, *answers], replaced.vectors(), unwatched)
    return replace(
        index,
        question_vectors=Vectors.of(questions, vectors),
        answer_vectors=Vectors.of(answers, vectors),
    )
