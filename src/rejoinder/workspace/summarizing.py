"""Hand-over summaries: extractive, or written by a lab's pointer model or a published one."""

import os.path
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rejoinder.core.conversation import Conversation, Record, Request, as_text
from rejoinder.core.draft import DraftOptions, Method, Summary
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.drafting.handover import extract
from rejoinder.examples.turns import Turn
from rejoinder.privacy.recitation import Style, adds_no_name
from rejoinder.privacy.tidying import tidy
from rejoinder.store.models import ModelStore, Saved
from rejoinder.text.tokens import clip, sentences
from rejoinder.text.transcripts import Layout, read_transcript
from rejoinder.workspace.folder import Folder

Summarizable = str | Record | Request | Conversation

_SHELF = "summarizer"
_TRAINING = "`rejoinder lab train pointer PAIRS --out DIR`"
_EXTRACTED = (
    "This summary is extractive: sentences picked from the conversation. For a written one, run "
    "`rejoinder summarize --use MODEL` with a hub model, such as facebook/bart-large-cnn, or a "
    f"folder from {_TRAINING}."
)
_WRITTEN = "A model wrote this summary, and it may be wrong. Check it against the conversation."
_NOT_WRITTEN = (
    "The model wrote nothing that keeps to this conversation, so this summary is extractive."
)
_MAX_MESSAGES = 200  # half from each end
_MAX_MESSAGE_LENGTH = 10_000
_SPARE_SUMMARIES = 20


@dataclass(frozen=True)
class _Summarizer:
    method: Method
    layout: Layout  # that of the sources that it was trained on
    write: Callable[[str], str]


class Summarizers:
    """The last model used stays in memory. One that another process replaces is noticed."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._shelf = folder, folder.model_store(_SHELF)
        self._lock = threading.Lock()
        self._loaded: tuple[object, _Summarizer] | None = None

    def summarize(self, given: Summarizable, model: str | None) -> Summary:
        conversation, notice = _tidied(given), _EXTRACTED
        messages, subject = conversation.messages, conversation.subject
        if not any(message.role in ("customer", "agent", "note") for message in messages):
            return Summary("", "extractive", "Nobody has written anything to summarise yet.")
        with self._lock:
            if own := self._summarizer(model):
                if text := own.write(own.layout.write(messages, subject)):
                    return Summary(own.layout.with_roles(text, messages), own.method, _WRITTEN)
                notice = _NOT_WRITTEN
        return Summary(extract(messages, subject), "extractive", notice)

    def use(self, model: str) -> Method:
        """A pointer model is copied into the workspace. Of a published one, the name is kept."""
        self._folder.require()
        if model == "extractive":
            if self._shelf.folder.exists():
                self._shelf.clear()
            return "extractive"
        saved = self._saved(model)
        method = _opened(saved).method  # One that cannot be opened leaves the old one in use.
        self._shelf.publish(saved, kept_versions=1)
        return method

    def _summarizer(self, model: str | None) -> _Summarizer | None:
        if model == "extractive" or (model is None and not self._shelf.current()):
            self._loaded = self._loaded if model else None  # An erased model leaves memory too.
            return None
        folder = _folder_named(model or "")
        mark = model, self._shelf.changed(), folder and ModelStore(folder).changed()
        if not self._loaded or self._loaded[0] != mark:
            self._loaded = mark, _opened(self._saved(model))
        return self._loaded[1]

    def _saved(self, model: str | None) -> Saved:
        if model is not None and (folder := _folder_named(model)):
            if version := ModelStore(folder).current():
                return ModelStore(folder).load(version)
            return Saved({"published": str(folder)}, {})
        if model and model.count("/") == 1 and model[0].isalnum():
            return Saved({"published": model}, {})
        if model in (None, "pointer", "pretrained") and (version := self._shelf.current()):
            saved = self._shelf.load(version)
            if model in (None, "pretrained" if "published" in saved.config else "pointer"):
                return saved
        raise InputError(
            f"There is no summariser {model!r:.80}. Name a folder from {_TRAINING}, a hub model "
            "such as facebook/bart-large-cnn, or extractive."
        )


def remove_trained(folder: Folder) -> bool:
    """Remove a workspace's pointer summariser, since its pairs may hold what was erased."""
    model_store = folder.model_store(_SHELF)
    try:
        if all(
            "published" in model_store.load(version).config for version in model_store.versions()
        ):
            return False
    except RejoinderError:  # What cannot be read cannot be shown to be clean.
        pass
    model_store.clear()
    return True


def with_style(saved: Saved, style: Style) -> Saved:
    """Add to a pointer model what its summaries are checked against."""
    trigrams = {"rare_trigrams": np.array(sorted(style.rare_trigrams), np.uint32)}
    return Saved(saved.config | {"style": sorted(style.words)}, saved.arrays | trigrams)


def style_of(saved: Saved) -> Style | None:
    if "style" not in saved.config:
        return None
    trigrams = saved.arrays["rare_trigrams"].tolist()
    return Style(frozenset(saved.config["style"]), frozenset(trigrams))


def _folder_named(model: str) -> Path | None:
    path = os.path.expanduser(model)  # noqa: PTH111 (Path would raise on an odd or a long name.)
    return Path(path).absolute() if os.path.isdir(path) else None  # noqa: PTH112


def _opened(saved: Saved) -> _Summarizer:
    if "published" in saved.config:
        from rejoinder.neural.models.pretrained_summarizer import PretrainedSummarizer

        published = PretrainedSummarizer(saved.config["published"])
        return _Summarizer("pretrained", Layout(), published.summarize)
    if "layout" not in saved.config:
        raise InputError(f"That model is not a summariser. Make one with {_TRAINING}.")
    from rejoinder.neural.decoding.decoders import decode
    from rejoinder.neural.decoding.drafter import Drafter
    from rejoinder.neural.models.pointer import Pointer

    drafter, style = Drafter.load(saved, Pointer), style_of(saved)
    allows = style.allows if style else adds_no_name

    def write(source: str) -> str:
        """Return the best summary that recites nothing, or else the most that is left of one."""
        kept = []
        for decoder in ("beam", "diverse"):  # A beam's summaries often share one fault.
            options = DraftOptions(decoder, count=1 if decoder == "beam" else _SPARE_SUMMARIES)
            (drafts,) = decode(drafter, [(Turn("customer", source),)], options)
            for draft in drafts:
                kept.append("".join(s for s in sentences(draft.text) if allows(s, source)).strip())
                if kept[-1] == draft.text:
                    return draft.text
        return max(kept, key=len, default="")

    return _Summarizer("pointer", Layout(**saved.config["layout"]), write)


def _tidied(given: Summarizable) -> Conversation:
    """Return it as an import would store it: cleaned, and with its secrets masked."""
    if isinstance(given, str):
        given = Request(read_transcript(as_text(given, "text")))
    request = given if isinstance(given, Conversation) else Request.of(given)
    messages, half = request.messages, _MAX_MESSAGES // 2
    kept = messages if len(messages) <= _MAX_MESSAGES else messages[:half] + messages[-half:]
    kept = tuple(replace(m, text=clip(m.text, _MAX_MESSAGE_LENGTH), raw=None) for m in kept)
    subject = request.subject and clip(request.subject, _MAX_MESSAGE_LENGTH)
    tidied = tidy(Conversation("", kept, subject), lambda: None)
    return replace(tidied, messages=tuple(m for m in tidied.messages if m.text.strip()))
