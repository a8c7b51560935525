"""Time `answers` and indexing beside bm25s and the encoder alone. Run nothing else meanwhile.

    python benchmarks/answers_speed.py DATA

DATA holds thunderbird/ with train.jsonl, test.jsonl and articles.jsonl. Memory is for Linux only.
"""

import argparse
import random
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import bm25s
import httpx
import numpy as np
from corpora import read
from load import TOKEN, gauge, our_server
from threadpoolctl import threadpool_limits

import rejoinder
from rejoinder.answers.build import build_index
from rejoinder.answers.build.pairs import QAPair, read_pairs
from rejoinder.answers.encoder import OnnxEncoder
from rejoinder.answers.finder import AnswerModel
from rejoinder.answers.question import Question
from rejoinder.core.conversation import Request
from rejoinder.core.progress import unwatched
from rejoinder.core.rules import DEFAULT_PRIVACY
from rejoinder.evaluation.suggestions import cases
from rejoinder.workspace.folder import ANSWERS, Folder
from rejoinder.workspace.history import ImportedConversations
from rejoinder.workspace.indexing import choose_encoder, index_answers

CASES, ROUND = 400, 50  # Systems take turns, so that a slow spell of the machine hits them all.
COPIES = 10
QUIET = {"show_progress": False}


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def time_indexing(folder: Folder, pairs: Sequence[QAPair]) -> OnnxEncoder:
    choice = choose_encoder(folder)
    texts = {text for pair in pairs for text in (pair.question.text, pair.answer)}
    bare = seconds(lambda: [*choice.encoder.encode_all(texts)])
    first, again = (
        seconds(index_answers, folder, choice, DEFAULT_PRIVACY, unwatched) for _ in range(2)
    )
    print(f"Encoding {len(texts):,} texts: {bare:.0f} s")
    print(f"Indexing: {first:.0f} s ({first / bare:.2f} times); again: {again:.0f} s")
    return choice.encoder


def time_answers(
    path: Path, encoder: OnnxEncoder, pairs: Sequence[QAPair], requests: Sequence[Request]
) -> None:
    workspace, peer = rejoinder.Workspace(path), bm25s.BM25()
    documents = [f"{pair.question.context}\n{pair.answer}" for pair in pairs]
    peer.index(bm25s.tokenize(documents, **QUIET), **QUIET)
    systems = {
        "encoder alone": lambda request, text: encoder.encode(text),
        "answers": lambda request, text: workspace.answers(request),
        "bm25s": lambda request, text: peer.retrieve(bm25s.tokenize(text, **QUIET), k=3, **QUIET),
    }
    asked = [(r, Question.of(r.messages, r.subject).text) for r in requests]
    times: dict[str, list[float]] = {name: [] for name in systems}
    with threadpool_limits(1):
        for start in range(0, len(asked), ROUND):
            for name, system in systems.items():
                times[name] += [seconds(system, *one) for one in asked[start : start + ROUND]]
    medians = {name: 1000 * np.median(own[ROUND:]) for name, own in times.items()}
    print(f"Among {len(pairs):,} past answers:")
    for name, median in medians.items():
        print(f"  {name}: {median:.1f} ms ({median / medians['encoder alone']:.2f} times)")


def time_server(path: Path, requests: Sequence[Request]) -> None:
    """Time suggestions alone, and while another connection asks for answers without pause."""
    records = [
        {"subject": r.subject, "messages": [{"role": m.role, "text": m.text} for m in r.messages]}
        for r in requests
    ]
    with our_server(path) as port:
        url, headers = f"http://127.0.0.1:{port}/v1", {"Authorization": f"Bearer {TOKEN}"}

        def ask(route: str) -> float:
            with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
                post = lambda record: client.post(route, json=record).raise_for_status()  # noqa: E731
                return 1000 * float(np.median([seconds(post, record) for record in records]))

        ask("answers"), ask("suggest")
        alone = ask("suggest")
        (other := threading.Thread(target=ask, args=["answers"])).start()
        beside = ask("suggest")
        other.join()
        memory = gauge(port, "process_resident_memory_bytes") / 2**20
    print(f"  server: {memory:.0f} MB; suggest {alone:.1f} ms, beside answers {beside:.1f} ms")


def enlarge(folder: Folder, pairs: Sequence[QAPair]) -> list[QAPair]:
    """Index copies of the answers under new ids."""
    model_store = folder.model_store(ANSWERS)
    model = AnswerModel.load(model_store.load_current())
    index = model.index
    vectors = index.question_vectors.by_digest() | index.answer_vectors.by_digest()
    copies = [replace(pair, id=f"{pair.id}-{n}") for pair in pairs for n in range(COPIES)]
    model_store.publish(replace(model, index=build_index(copies, vectors)).save())
    return copies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    corpus = parser.parse_args().data / "thunderbird"
    scratch = tempfile.TemporaryDirectory()
    path = Path(scratch.name)
    workspace, folder = rejoinder.Workspace(path), Folder(path)
    workspace.import_files(corpus / "train.jsonl")
    workspace.articles.import_files(corpus / "articles.jsonl")
    public = [article.text for article in workspace.articles.list()]
    pairs = [*read_pairs([*ImportedConversations(folder)], DEFAULT_PRIVACY, public)]
    encoder = time_indexing(folder, pairs)
    workspace.train()
    test = [request for request, _ in cases(read(corpus / "test.jsonl"))]
    requests = random.Random(0).sample(test, CASES)
    time_answers(path, encoder, pairs, requests)
    time_server(path, requests)
    time_answers(path, encoder, enlarge(folder, pairs), requests)
    time_server(path, requests)


if __name__ == "__main__":
    main()
