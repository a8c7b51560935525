"""Train the generators, and measure them and their decoders. This takes over two hours.

    OMP_NUM_THREADS=1 python benchmarks/generators.py DATA --out DIR [--parts abcd dailydialog ...]

A model that is already in DIR is measured without being trained again.
"""

import argparse
import json
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from corpora import read
from harness.sessions import invent_sessions

import rejoinder
from rejoinder import Draft, Lab, Workspace
from rejoinder.core.decoders import DECODERS, DEFAULT_DECODER
from rejoinder.core.draft import DraftOptions
from rejoinder.core.progress import unwatched
from rejoinder.evaluation.generation import measure_drafts
from rejoinder.examples.dialogues import context_of
from rejoinder.examples.turns import Exchange, exchanges, prompt
from rejoinder.lab.generators import dialogues_in, measure
from rejoinder.metrics.vectors import WordVectors
from rejoinder.neural.decoding.decoders import TrainedGenerator, decode
from rejoinder.privacy.redaction import Redaction
from rejoinder.store.models import ModelStore, Saved
from rejoinder.text.tokens import words
from rejoinder.workspace.models import GENERATORS, generator_kind

BRIEF = {"epochs": 3, "half_life": 4}  # the same updates with scheduled sampling and without
ABCD = {  # the workspace, the model, and how it is trained
    "lstm-lm": ("abcd", "lstm-lm", {"minutes": 7}),
    "brief": ("abcd-brief", "lstm-lm", {"settings": BRIEF}),
    "scheduled": ("abcd-sampled", "lstm-lm", {"settings": BRIEF, "scheduled_sampling": "linear"}),
    "seq2seq": ("abcd", "seq2seq", {"minutes": 9}),
    "hred": ("abcd", "hred", {"minutes": 9}),
    "attention-lm": ("abcd", "attention-lm", {"minutes": 9}),
    "convs2s": ("abcd", "convs2s", {"minutes": 8}),
    "seq2bf": ("abcd", "seq2bf", {"minutes": 15}),
    "pretrained-lm": ("abcd", "pretrained-lm", {"minutes": 7}),
}
SHORT_CONTEXT = {"context_tokens": 48}
LAB = {
    "dailydialog-seq2seq": {"minutes": 17, "settings": SHORT_CONTEXT},
    "dailydialog-seq2bf": {"minutes": 8, "settings": SHORT_CONTEXT, "decoders": ["beam"]},
    "multi30k-convs2s": {"minutes": 12, "decoders": ["mmi-rerank"]},
    "multi30k-seq2seq": {"minutes": 4, "decoders": ["beam"]},
}
CASES, SLOW_CASES = 1000, 60
CHAT_CASES = 500
# Invented, so that the drafts can be published.
SHOP = [
    "Hi! How can I help you?\tThe jeans that I bought are too small. I want to return them.",
    "Hello, how may I help you today?\tI forgot my password and can't log in.",
    "Is there anything else I can help with?\tNo, that's all. Thanks!",
]
CHAT = ["What did you do last weekend?", "I'd like to book a table for tonight."]


def show(label: str, figures: Mapping[str, Any]) -> None:
    print(
        f"{label}: " + ", ".join(f"{name} {value:.4g}" for name, value in figures.items()),
        flush=True,
    )


def current(folder: Path) -> Saved:
    return (model_store := ModelStore(folder)).load(model_store.current() or "")


def abcd(data: Path, out: Path, labels: Sequence[str]) -> None:
    """The cases are the test split's replies to a customer, with slots."""
    train, test = (read(data / "abcd" / f"{split}.jsonl") for split in ("train", "test"))
    redaction = Redaction(train + test)
    usual = [reply.text for own in redaction.replies[: len(train)] for reply in own.values()]
    places = [
        (conversation.messages[:place], reply.text)
        for conversation, own in zip(test, redaction.replies[len(train) :], strict=True)
        for place, reply in own.items()
        if place and conversation.messages[place - 1].role == "customer"
    ]
    random.Random(0).shuffle(places)
    for label in labels:
        folder, model, how = ABCD[label]
        workspace = Workspace(out / folder)
        if not (workspace.path / "models" / model / "current").exists():
            workspace.import_files(data / "abcd" / "train.jsonl")
            print(workspace.train(model, decoders=["beam"], **how))
        saved = current(workspace.path / "models" / model)
        opened = generator_kind(model).drafter(saved)
        drafter, non_name_words = opened.model, opened.non_name_words
        cases = [
            Exchange(context_of(past, None, non_name_words), sent) for past, sent in places[:CASES]
        ]
        counts = {"pretrained-lm": [SLOW_CASES], "lstm-lm": [CASES, SLOW_CASES]}.get(label, [CASES])
        for count in counts:
            show(label, measure(drafter, cases[:count], usual, DraftOptions(), unwatched))
        if label == "attention-lm":
            drafts = decode(
                drafter, [case.context for case in cases], DraftOptions(DEFAULT_DECODER)
            )
            show(
                f"{label} {DEFAULT_DECODER}",
                measure_drafts(cases, drafts, usual, WordVectors.learn(usual)),
            )
        for line in SHOP:
            turns = zip(("agent", "customer"), line.split("\t"), strict=True)
            request = {"messages": [{"role": role, "text": text} for role, text in turns]}
            print("   ", workspace.draft(request, model=model)[0].text)


def trained(name: str, data: Path, out: Path) -> Lab:
    corpus, model = name.split("-")
    if not ((lab := Lab(out / name)).path / "current").exists():
        print(name, lab.train(model, data / corpus, **LAB[name]))
    print(name, "tuned:", current(lab.path).config["drafter"]["tuned"])
    return lab


def written(lab: Lab, decoder: str, cases: Sequence[Exchange], usual: Sequence[str]) -> list[str]:
    """Show a decoder's figures, and return each case's first draft."""
    saved, firsts = current(lab.path), []
    drafter = TrainedGenerator.load(saved, GENERATORS[saved.config["model"]]())
    contexts = [case.context for case in cases]

    def drafts() -> Iterator[list[Draft]]:
        for own in decode(drafter, contexts, DraftOptions(decoder)):
            firsts.append(own[0].text if own else "")
            yield own

    show(f"{saved.config['model']} {decoder}", measure_drafts(cases, drafts(), usual))
    if decoder == "diverse-learned" and drafter.policy:
        print("    rates chosen:", Counter(drafter.policy.rates(contexts)).most_common(4))
    return firsts


def split(folder: Path, name: str) -> list[Exchange]:
    cases = [*exchanges(dialogues_in(folder / f"{name}.jsonl"))]
    return random.Random(0).sample(cases, len(cases))


def chats(data: Path) -> tuple[list[Exchange], list[str]]:
    """Return test cases and training replies. A fifth of the test split is also in training."""
    train, test = (split(data / "dailydialog", name) for name in ("train", "test"))

    def key(case: Exchange) -> str:
        return "".join(words(f"{prompt(case.context)} {case.reply}"))

    known = {*map(key, train)}
    return [c for c in test if key(c) not in known][:CHAT_CASES], [case.reply for case in train]


def versus(ours: list[str], theirs: list[str], cases: Sequence[Exchange], metric: str) -> str:
    real = [case.reply for case in cases]
    scored = rejoinder.score(ours, real, [metric], against=theirs, tokenizer="words")[metric]
    return f"{metric} {scored.score:.4f} against {scored.against:.4f}, p = {scored.p:.3f}"


def dailydialog(data: Path, out: Path) -> None:
    cases, usual = chats(data)
    lab, firsts = trained("dailydialog-seq2seq", data, out), {}
    for decoder in DECODERS:
        firsts[decoder] = written(lab, decoder, cases, usual)
        print("   ", [answer["drafts"][0]["text"] for answer in lab.run(CHAT, decoder=decoder)])
    learned, fixed = firsts["diverse-learned"], firsts["mmi-rerank"]
    print("Learned rate against the tuned fixed one:", versus(learned, fixed, cases, "bleu-2"))


def seq2bf(data: Path, out: Path) -> None:
    cases, usual = chats(data)
    written(lab := trained("dailydialog-seq2bf", data, out), "beam", cases, usual)
    for keyword in (None, "friends"):
        print("   ", [answer["drafts"][0]["text"] for answer in lab.run(CHAT, keyword=keyword)])


def multi30k(data: Path, out: Path) -> None:
    cases = split(data / "multi30k", "test")
    usual = [case.reply for case in split(data / "multi30k", "train")]
    lab = trained("multi30k-convs2s", data, out)
    plain, reranked = (written(lab, decoder, cases, usual) for decoder in ("beam", "mmi-rerank"))
    print("Reranked against plain:", versus(reranked, plain, cases, "bleu-4"))
    print("   ", lab.run("Two children are playing with a dog on the beach.", count=1))
    written(trained("multi30k-seq2seq", data, out), "beam", cases, usual)


def sessions() -> None:
    """Suggest the query after an ambiguous one."""
    train, test = invent_sessions(2000, seed=0), invent_sessions(500, seed=1)
    following: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for query, after in (pair for session in train for pair in pairwise(session)):
        following[query][after] += 1
    with tempfile.TemporaryDirectory() as folder:
        lab, file = Lab(Path(folder) / "hred"), Path(folder) / "sessions.jsonl"
        file.write_text("".join(json.dumps({"queries": session}) + "\n" for session in train))
        lab.train("hred", file, minutes=1, decoders=["beam"])
        answers = lab.run(["\t".join(session[:-1]) for session in test])
    guesses = {
        "adjacent": [following[session[-2]].most_common(1)[0][0] for session in test],
        "hred": [answer["drafts"][0]["text"] for answer in answers],
    }
    real = [session[-1] for session in test]
    show("right", {n: sum(map(str.__eq__, own, real)) / len(real) for n, own in guesses.items()})


def main() -> None:
    others = {"dailydialog": dailydialog, "dailydialog-seq2bf": seq2bf, "multi30k": multi30k}
    parts = ["sessions", "abcd", *others]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--models", nargs="+", choices=ABCD, default=[*ABCD], help="for abcd")
    args = parser.parse_args()
    for part in args.parts:
        if part == "sessions":
            sessions()
        elif part == "abcd":
            abcd(args.data, args.out, args.models)
        else:
            others[part](args.data, args.out)


if __name__ == "__main__":
    main()
