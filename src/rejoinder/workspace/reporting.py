"""Making the report: training afresh, and replaying the latest conversations under the rules."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rejoinder.answers.build.tickets import Tickets
from rejoinder.answers.measuring import measure, suggested_fixes
from rejoinder.completion.autocomplete import Autocomplete
from rejoinder.completion.build.learning import learn_phrases
from rejoinder.core.conversation import Conversation, Request, now
from rejoinder.core.errors import TooLittleHistoryError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.template import Curation
from rejoinder.evaluation.examples import Trial
from rejoinder.evaluation.report import Curated, Report, coverage, use_over_time
from rejoinder.evaluation.suggestions import CaseResult, at_threshold, cases, replay_case, summarise
from rejoinder.evaluation.typing_saved import TypingSaved, typing_saved
from rejoinder.examples.history import History
from rejoinder.policy import Policy
from rejoinder.privacy.redaction import FinderCache
from rejoinder.replies.build.learning import Learned, learn_with_fold
from rejoinder.replies.suggest import Suggester
from rejoinder.sample import is_sample
from rejoinder.store import curation
from rejoinder.templates.mining import mine
from rejoinder.templates.usage import usage
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.indexing import build, choose_encoder
from rejoinder.workspace.models import BASELINE_MODEL, RANKERS, ModelKind
from rejoinder.workspace.problems import ProblemFinder, examples_of

_THRESHOLDS = [hundredths / 100 for hundredths in range(101)]


def make_report(
    folder: Folder,
    earlier: Sequence[Conversation],
    latest: Sequence[Conversation],
    kind: ModelKind,
    options: TrainingOptions,
    progress: Progress,
) -> Report:
    """Return the report, less the parts that are filled in whenever it is read."""
    replayed = [
        (replace(request, id=c.id, inbox=c.inbox), sent)
        for c in latest
        for request, sent in cases([c])
    ]
    finders = FinderCache()
    history = History.of(earlier, privacy=options.privacy, finders=finders)
    encoder = choose_encoder(folder, options.encoder).encoder
    finder = build(folder, earlier, encoder, options.privacy, progress, finders).finder
    with folder.database().reading() as connection:
        stored = Curation((*curation.templates(connection),), curation.rules(connection))
    in_force = _without_held_out(stored, history, latest)
    policy, threshold = _speaking_always(in_force), stored.rules.least_confidence

    def trained(kind: ModelKind, own: TrainingOptions) -> Learned | None:
        try:
            return learn_with_fold(history, kind.learner(own), own, progress)
        except TooLittleHistoryError:
            if not len(finder.index):
                raise
            return None

    learned = trained(kind, options)
    model = learned.model if learned else None
    suggester = Suggester(model, policy)
    ours = _replay(kind.name, suggester, replayed, progress)
    curated = None
    if _is_curated(stored):
        alone = Suggester(model, _speaking_always(Curation()))
        plain = _replay(f"{kind.name} alone", alone, replayed, progress)
        left_out = len(stored.templates) - len(in_force.templates)
        changes = Counter(a.is_close - b.is_close for a, b in zip(ours, plain, strict=True))
        fixes = (
            suggested_fixes(s.suggest, threshold, finder.index, latest) for s in (suggester, alone)
        )
        curated = Curated(summarise(plain, threshold), changes[1], changes[-1], left_out, *fixes)
    baseline = trained(RANKERS[BASELINE_MODEL], replace(options, match=None))
    by_keywords = Suggester(baseline.model if baseline else None, policy)
    theirs = _replay(BASELINE_MODEL, by_keywords, replayed, progress)
    mined = None
    if not model:
        mined = []
    elif "vectors" in model.index:
        mined = mine(history.examples, model, seed=options.seed, progress=progress)
    answers, trials = None, [*_trials(suggester, ours, replayed, threshold)]
    if len(finder.index) or finder.articles:
        answers = measure(finder, latest, progress, policy, trials.extend)
    typing = _retype(learned, in_force, history, replayed, options, progress) if learned else None

    progress("Cutting details", 0)
    library = [template for template in stored.templates if template.is_the_teams]
    listed = finder.articles.articles if finder.articles else ()
    public = [f"{a.title}\n{a.url or ''}\n{a.text}" for a in listed if not a.internal]
    public += (template.text for template in library if template.state == "approved")
    tickets = Tickets([*earlier, *latest], options.privacy, public, finders)
    return Report(
        model=kind.name,
        trained_on=len(earlier),
        held_out=len(latest),
        measures=summarise(ours, threshold),
        keyword_search=summarise(theirs, threshold),
        made=now(),
        is_sample=is_sample(latest[0].id, latest[0].tags),
        least_confidence=threshold,
        thresholds=tuple(at_threshold(ours, value) for value in _THRESHOLDS),
        coverage=coverage(mined, library, [sent for _, sent in replayed]),
        use=use_over_time({}),
        answers=answers,
        typing=typing,
        curated=curated,
        problems=(*ProblemFinder(tickets, finder, Policy(stored), progress).problems(),),
        examples=(*examples_of(trials, tickets, options.seed),),
    )


def _is_curated(stored: Curation) -> bool:
    rules = stored.rules
    has_rules = rules.approved_only or rules.blocked_phrases or rules.stop_topics
    return bool(has_rules) or any(template.is_curated for template in stored.templates)


def _without_held_out(
    stored: Curation, history: History, latest: Sequence[Conversation]
) -> Curation:
    """Leave out the templates that came from the latest conversations alone.

    They would be tried on their own words.
    """
    held_out = {conversation.id for conversation in latest}
    offered = [t for t in stored.templates if t.is_curated and t.state != "blocked"]
    mined = [template for template in offered if template.origin == "mined"]
    counts = zip(mined, usage(mined, history.examples) if mined else [], strict=True)
    unseen = {t.id for t, used in counts if not used.count and held_out & {*t.usage.examples}}
    unseen |= {t.id for t in offered if t.problem and held_out & {*t.problem.sources[:1]}}
    return replace(stored, templates=tuple(t for t in stored.templates if t.id not in unseen))


def _speaking_always(stored: Curation) -> Policy:
    """Return a policy with no threshold, so that any can be applied afterwards."""
    return Policy(replace(stored, rules=replace(stored.rules, least_confidence=0)))


def _replay(
    name: str, suggester: Suggester, replayed: Sequence[tuple[Request, str]], progress: Progress
) -> list[CaseResult]:
    results = []
    for done, (request, sent) in enumerate(replayed):
        if done % 100 == 0:
            progress(f"Trying {name}", done / len(replayed))
        results.append(replay_case(suggester.suggest, request, sent))
    return results


def _trials(
    suggester: Suggester,
    results: Sequence[CaseResult],
    replayed: Sequence[tuple[Request, str]],
    threshold: float,
) -> Iterator[Trial]:
    """Yield the cases of substance in which agents would have seen a suggestion."""
    for result, (request, sent) in zip(results, replayed, strict=True):
        is_shown = result.is_substantial and result.speaks(threshold)
        # The reply has slots where the suggestion has this customer's details.
        if is_shown and result.offered and (reply := suggester.reply_set.find(result.offered.id)):
            yield Trial("suggestion", result.is_close, request, reply.text, (sent,))


def _retype(
    learned: Learned,
    in_force: Curation,
    history: History,
    replayed: Sequence[tuple[Request, str]],
    options: TrainingOptions,
    progress: Progress,
) -> TypingSaved:
    progress("Learning phrases", 0)
    phrases = learn_phrases(history.examples, learned.fold, options.min_customers, options.seed)
    shuffled = random.Random(options.seed).sample(replayed, len(replayed))
    completer = Autocomplete(Suggester(learned.model, Policy(in_force)), phrases)
    return typing_saved(completer.suggest, shuffled, progress)
