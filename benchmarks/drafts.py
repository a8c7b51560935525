"""Compare kinds of draft on Thunderbird's test tickets.

    python benchmarks/drafts.py DATA WORKSPACE [--read 30 | --time 10]

$REJOINDER_LLM_URL and $REJOINDER_LLM_MODEL name the language model, if any. The workspace is
trained on first use, and keeps the drafts, so that a run can resume. --time needs a quiet machine.

The cases are from the weightier half of the test replies. Closeness is the cosine of a draft's and
the real reply's sets of words, weighted by rarity. A link or number is unsupported if it is in
neither the conversation nor that draft's sources. --read prints openings to label: a draft is worth
editing if it is on the right track.
"""

import argparse
import asyncio
import hashlib
import math
import random
import re
import time
from collections import Counter
from contextlib import aclosing
from pathlib import Path
from statistics import mean, median

from corpora import read

from rejoinder.answers.question import runs
from rejoinder.core.conversation import Request
from rejoinder.core.decoders import DEFAULT_DECODER
from rejoinder.core.draft import DraftOptions
from rejoinder.drafting.grounded import prompts
from rejoinder.drafting.grounded.check import Check
from rejoinder.drafting.grounded.writing import MAX_TOKENS
from rejoinder.drafting.llm import Llm
from rejoinder.drafting.summaries import as_conversation
from rejoinder.text.tokens import words
from rejoinder.workspace.served import ServedWorkspace

CASES, CLOSE, MAX_WORDS = 200, 0.15, 150
KINDS = "top past answer", "composed", "model with sources", "model without", "lstm-lm"
ONE = DraftOptions(DEFAULT_DECODER, count=1)
# These are not the product's own patterns, so that a fact which the check misses would show.
LINK = re.compile(r"""(?:https?://|www\.)[^\s<>"'`*()\[\]]*[\w=]""")
NUMBER = re.compile(r"\d+")
SPELLED = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
STEP = re.compile(r"(?im)^[\s*#]*(?:step \d+|\d+[.)] )|(?<=[.:!] )\d\d?\. ")
SLOT = re.compile(r"\[[^\[\]]{1,40}\]")


def cases_in(path):
    """Yield each request, with the whole run of agent messages that answered it."""
    for conversation in read(path):
        start = 0
        for role, run in runs(conversation.messages):
            if role == "agent" and start:
                request = Request(conversation.messages[:start], conversation.subject)
                yield request, "\n".join(message.text for message in run)
            start += len(run)


class Closeness:
    """The cosine of two sets of words, weighted by their rarity among the history's replies."""

    def __init__(self, replies):
        self.total, self.counts = len(replies), Counter(w for r in replies for w in {*words(r)})

    def mass(self, bag):
        return sum(math.log(self.total / max(self.counts[word], 1)) ** 2 for word in bag)

    def __call__(self, shown, real):
        left, right = {*words(SLOT.sub(" ", shown))[:MAX_WORDS]}, {*words(real)}
        return self.mass(left & right) / (math.sqrt(self.mass(left) * self.mass(right)) or 1)

    def weightier_half(self, cases):
        masses = [self.mass({*words(real)}) for _, real in cases]
        middle = sorted(masses)[len(masses) // 2]
        return [case for case, mass in zip(cases, masses, strict=True) if mass >= middle]


def invents(text, given):
    """Say whether a text has a link or a number that nothing given to its drafter has."""
    if any(link.partition("//")[2] not in given for link in LINK.findall(text)):
        return True
    known = {*NUMBER.findall(given), *(str(n) for n, w in enumerate(SPELLED) if w in words(given))}
    return not {*NUMBER.findall(STEP.sub(" ", LINK.sub(" ", text)))} <= known


def said(request, *roles):
    return [request.subject or "", *(m.text for m in request.messages if m.role in roles)]


def without_sources(request):
    language = prompts.customers_language(request)
    return prompts.for_draft(as_conversation(request), [], language=language)


def draft(workspace, kind, request):
    """Return a kind's draft before and after the check, and the sources that it was given."""
    if kind == "top past answer":
        text = "".join(found.text for found in workspace.answers(request, True).tickets[:1])
        return text, text, [text]
    grounded = workspace.grounded(request, ONE, "lead")
    if kind == "composed" or (kind == "model with sources" and not grounded.llm):
        text = text_of(grounded.composed)
        sources = [source for each in grounded.composed for source in each.sources]
        return text, text, [f"{s.title} {s.text} {s.url}" for s in sources]
    if kind == "model with sources":
        before = written(workspace, grounded.prompt())
        after = grounded.finished(before)
        sources = [*grounded.sources, *(source for each in after for source in each.sources)]
        given = [f"{s.title if s.kind == 'article' else ''} {s.text} {s.url}" for s in sources]
        return before, text_of(after), given
    if kind == "lstm-lm":
        before = kept(workspace, request, lambda: text_of(workspace.draft(request, count=1)))
    else:
        before = prompts.unwrapped(written(workspace, without_sources(request)))
    return before, Check(said(request, "agent")[1:], said(request, "customer"))(before).text, []


def text_of(drafts):
    return drafts[0].text if drafts else ""


def written(workspace, prompt):
    async def write():
        return [text async for text in Llm.named().write(prompt, MAX_TOKENS)][-1]

    return kept(workspace, prompt, lambda: asyncio.run(write()))


def kept(workspace, key, write):
    """Return what a slow model writes for a key, which it is asked only once."""
    path = workspace.path / "drafts" / hashlib.sha256(repr(key).encode()).hexdigest()
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(write(), "utf-8")
    return path.read_text("utf-8")


def report(kind, drafts, cases, closeness):
    scores, before, after = [], [], []
    for (raw, checked, sources), (request, real) in zip(drafts, cases, strict=True):
        given = " ".join([*sources, *said(request, "customer", "agent")])
        scores.append(closeness(checked, real))
        before.append(invents(raw, given))
        after.append(invents(checked, given))
    close = mean(score >= CLOSE for score in scores)
    print(f"| {kind} | {mean(scores):.3f} | {close:.1%} | {mean(before):.1%} | {mean(after):.1%} |")


async def time_all(workspace, requests, count):
    """Print the median time to the first word. The slow kinds get only `count` requests."""

    async def first(parts):
        async with aclosing(parts):
            async for part in parts:
                if part:
                    return

    async def at_once(work):
        return work

    def streamed(request):
        return workspace.grounded(request, ONE, "lead").stream()

    def composed(request):
        return workspace.grounded(request, ONE, "lead").composed

    quick = {
        "composed": lambda r: at_once(composed(r)),  # first, so that no cache favours it
        "answers": lambda r: at_once(workspace.answers(r)),
    }
    slow = {
        "model with sources": lambda r: first(streamed(r)),
        "model without": lambda r: first(Llm.named().write(without_sources(r), 2)),
        "lstm-lm": lambda r: at_once(workspace.draft(r, model="lstm-lm", count=1)),
    }
    for kind, ask in (quick | slow).items():
        seconds = []
        for request in requests[: count + 1] if kind in slow else requests:
            start = time.perf_counter()
            await ask(request)
            seconds.append(time.perf_counter() - start)
        print(f"{kind}: {1000 * median(seconds[1:]):,.1f} ms over {len(seconds) - 1} requests")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)
    parser.add_argument("--read", type=int, default=0, help="print this many drafts of each kind")
    parser.add_argument("--time", type=int, default=0, help="time this many of each slow kind")
    args = parser.parse_args()
    corpus, workspace = args.data / "thunderbird", ServedWorkspace(args.workspace)
    if not workspace.exists:
        workspace.import_files(corpus / "train.jsonl")
        workspace.articles.import_files(corpus / "articles.jsonl")
        workspace.train()
        print(workspace.train("lstm-lm", minutes=3, decoders=[DEFAULT_DECODER]))
    closeness = Closeness([real for _, real in cases_in(corpus / "train.jsonl")])
    cases = random.Random(0).sample(
        closeness.weightier_half([*cases_in(corpus / "test.jsonl")]), CASES
    )
    if args.time:
        asyncio.run(time_all(workspace, [request for request, _ in cases], args.time))
        return
    print("| Draft | Closeness | Close | Invents before | After |\n|---|---:|---:|---:|---:|")
    for kind in (k for k in args.kinds if Llm.named() or not k.startswith("model")):
        drafts = [draft(workspace, kind, request) for request, _ in cases]
        report(kind, drafts, cases, closeness)
        for (request, _), (_, text, _) in zip(cases[: args.read], drafts, strict=False):
            print(f"\n> {request.subject}\n> {request.messages[-1].text[:300]!r}\n{text}")


if __name__ == "__main__":
    main()
