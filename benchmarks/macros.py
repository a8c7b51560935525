"""Measure suggesting from macros alone, with no history, beside bm25s.

    python benchmarks/macros.py DATA [--tuning]

DATA holds abcd/, dailydialog/ and star/, the last with true_templates.jsonl.
With --tuning it uses no test split, and the other half of the questions in macros.txt.

bm25s gets the same titles and texts, and speaks whenever a word matches. The questions in
macros.txt are invented and model-labelled. STAR's replies mostly follow from the step of the
dialogue, which words do not show.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import bm25s
import numpy as np
from corpora import read

from rejoinder.core.conversation import Message
from rejoinder.core.template import Template
from rejoinder.evaluation.suggestions import cases
from rejoinder.examples.context import Context
from rejoinder.formats.macros import read_macros
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.replies.sources.macros import MacroSearch
from rejoinder.text.overlap import word_f1
from rejoinder.text.tokens import words

SPEAKS_FROM = 0.12  # the top three chances together
SAME_REPLY = 0.8  # word F1
STAR_CONVERSATIONS = 300
LETTER = """Good afternoon,

I have been a loyal customer for years and usually everything is fine. {} I tried ringing yesterday
but nobody picked up, so I would appreciate a quick answer.

Best wishes,
Morgan Ellery"""
Case = tuple[Context, int | None]  # with the place of the macro that fits, if one does
Score = Callable[[Context], np.ndarray]


@dataclass
class Team:
    templates: list[Template] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)


def ours(templates: Sequence[Template]) -> Score:
    return MacroSearch(templates).chances


def peer(templates: Sequence[Template]) -> Score:
    """bm25s gets our words, since its own tokenizer cannot split unspaced scripts."""
    stop = set(bm25s.stopwords.STOPWORDS_EN_PLUS)

    def tokens(*texts: str) -> list[str]:
        return [word for word in words(" ".join(texts)) if word not in stop] or ["-"]

    index = bm25s.BM25()
    index.index([tokens(t.title, *t.tags, t.text) for t in templates], show_progress=False)
    return lambda context: index.get_scores(tokens(*context.subject, *context.latest))


def invented(tuning: bool) -> list[Team]:
    """One team a language. The halves share no macro's questions."""
    teams: list[Team] = []
    off_topic = 0
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        context = Context.of([Message("customer", line[2:])])
        if line[0] == "=":
            teams.append(team := Team())
        elif line[0] == "?" and len(team.templates) % 2 == tuning:
            team.cases.append((context, len(team.templates) - 1))
        elif line[0] == "!" and (off_topic := off_topic + 1) % 2 == tuning:
            team.cases.append((context, None))
        elif line[0] not in "#?!":
            title, text = line.split(" | ")
            team.templates.append(Template(title, text, title))
    return teams


def alone(teams: Sequence[Team]) -> Iterator[Team]:
    """Each macro as the only one that its team has."""
    for team in teams:
        for place in {place for _, place in team.cases} - {None}:
            own = [(c, p if p is None else 0) for c, p in team.cases if p in (place, None)]
            yield Team([team.templates[place]], own)


def untitled(teams: Sequence[Team]) -> list[Team]:
    return [Team([replace(t, title="") for t in team.templates], team.cases) for team in teams]


def crowded(teams: Sequence[Team], data: Path) -> list[Team]:
    """The English macros among real replies of a clothes shop, some on the same subjects."""
    history = read(data / "abcd" / "train.jsonl")
    said = {m.text for c in history for m in c.messages if m.role == "agent" and len(m.text) > 60}
    others = random.Random(0).sample(sorted(said), 2000 - len(teams[0].templates))
    return [Team(teams[0].templates + [Template(t, t, "") for t in others], teams[0].cases)]


def in_letters(teams: Sequence[Team]) -> list[Team]:
    """The English questions, amid the small talk of an e-mail."""
    letters = [(Message("customer", LETTER.format(*c.latest)), p) for c, p in teams[0].cases]
    return [Team(teams[0].templates, [(Context.of([m]), p) for m, p in letters])]


def small_talk(teams: Sequence[Team], data: Path, tuning: bool) -> list[Team]:
    """The English macros, asked DailyDialog's opening lines. Few of those concern a shop."""
    history = read(data / "dailydialog" / ("valid.jsonl" if tuning else "test.jsonl"))
    openings: list[Case] = [(Context.of(c.messages[:1]), None) for c in history]
    return [Team(teams[0].templates, teams[0].cases + openings)]


def star(data: Path, tuning: bool) -> list[Team]:
    path = data / "star" / "true_templates.jsonl"
    macros = read_macros(Source(path.name, lambda: path.open("rb")), ReadOptions(), ReadLog())
    team = Team([Template(macro.title, macro.text, macro.title) for macro in macros])
    history = read(data / "star" / ("train.jsonl" if tuning else "test.jsonl"))
    history = random.Random(0).sample(history, min(len(history), STAR_CONVERSATIONS))
    for request, sent in cases(history):
        overlaps = [word_f1(macro.text, sent) for macro in macros]
        if max(overlaps) >= SAME_REPLY:
            team.cases.append((Context.of(request.messages), int(np.argmax(overlaps))))
    return [team]


def report(name: str, teams: Sequence[Team]) -> None:
    for system, build, least in ("rejoinder", ours, SPEAKS_FROM), ("bm25s", peer, 1e-9):
        first, three, spoke, intruded, chances = [], [], [], [], []
        for team in teams:
            score = build(team.templates)
            for context, place in team.cases:
                scores = score(context)
                best = [i for i in np.argsort(-scores, kind="stable")[:3] if scores[i] > 0]
                (intruded if place is None else spoke).append(scores[best].sum() >= least)
                if place is not None:
                    hits = [team.templates[i].text == team.templates[place].text for i in best]
                    first.append(any(hits[:1]))
                    three.append(any(hits))
                    chances += [scores[best[0]]] if first[-1] else []
        line = f"{name:20}{system:10} first {np.mean(first):.1%}, top three {np.mean(three):.1%}"
        line += f", spoke {np.mean(spoke):.0%} of {len(spoke)}"
        line += f"; off topic, spoke {sum(intruded)} of {len(intruded)}" if intruded else ""
        print(line + (f"; median chance if right {np.median(chances):.2f}" * (build is ours)))


def time_both(templates: Sequence[Template], contexts: Sequence[Context]) -> None:
    for system, build in ("rejoinder", ours), ("bm25s", peer):
        builds, queries = [], []
        for n in range(5):
            unseen = [replace(t, text=f"{t.text} {len(templates) + n}") for t in templates]
            start = time.perf_counter()
            score = build(unseen)  # A text that was indexed before would be remembered.
            builds.append(time.perf_counter() - start)
        for context in contexts:
            start = time.perf_counter()
            score(context)
            queries.append(time.perf_counter() - start)
        median, slow = np.percentile(queries, [50, 95]) * 1000
        print(
            f"{len(templates):<5}{'macros':15}{system:10} build {np.median(builds) * 1000:.0f} ms, "
            f"query {median:.3f} ms (95th percentile {slow:.3f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    teams, real = invented(arguments.tuning), star(arguments.data, arguments.tuning)
    crowd = crowded(teams, arguments.data)
    report("invented", teams)
    report("invented, alone", list(alone(teams)))
    report("invented, untitled", untitled(teams))
    report("invented, in 2000", crowd)
    report("invented, e-mail", in_letters(teams))
    report("small talk", small_talk(teams, arguments.data, arguments.tuning))
    report("STAR", real)
    for count in 200, 2000:
        time_both(crowd[0].templates[:count], [context for context, _ in real[0].cases])


if __name__ == "__main__":
    main()
