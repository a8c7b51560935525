"""Mining the history for recurring replies and for proposals, and storing them beside the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rejoinder.answers.finder import Finder
from rejoinder.core.errors import InputError, TooLittleHistoryError
from rejoinder.core.options import check_seed
from rejoinder.core.progress import Progress
from rejoinder.core.rules import Rules
from rejoinder.core.template import MAX_TEMPLATES, Problem, Template, Usage
from rejoinder.examples.history import History
from rejoinder.replies.build.long_history import latest
from rejoinder.replies.model import ReplyModel
from rejoinder.store import curation as stored
from rejoinder.templates.editing import proposal_id
from rejoinder.templates.mining import mine, mine_own
from rejoinder.templates.proposals import from_answer, propose
from rejoinder.templates.usage import answering_macros, covering_macros, usage
from rejoinder.text.phrases import Phrases
from rejoinder.text.sameness import NearDuplicateIndex, Wording
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.history import TrainingConversations, privacy_of

_MIN_TICKETS = 5  # with an answer. Among fewer, none can be told to be better than another.


@dataclass(frozen=True)
class MiningOptions:
    count: int | None  # of recurring replies; None for as many as are worth keeping
    proposals: int | None  # likewise
    seed: int

    def __post_init__(self) -> None:
        check_seed(self.seed)
        for name, given, least in (("count", self.count, 1), ("proposals", self.proposals, 0)):
            if given is not None and not least <= given <= MAX_TEMPLATES:
                raise InputError(
                    f"--{name} is {given}; use a number from {least} to {MAX_TEMPLATES:,}."
                )


def mine_library(
    folder: Folder,
    model: ReplyModel | None,
    finder: Finder,
    options: MiningOptions,
    progress: Progress,
) -> list[Template]:
    """Store what is found, and return the team's recurring replies as they now stand.

    Without a model the stored replies stay, and with too few past answers the proposals do.
    """
    team, own, usages = _recurring(folder, model, options, progress) if model else ([], [], {})
    has_answers = len({*finder.index.facts["conversation"].tolist()}) >= _MIN_TICKETS
    proposed = _proposed(finder, options, progress) if has_answers else []
    if not (team or own or proposed):
        raise TooLittleHistoryError(
            "The history is too small to mine, so nothing was changed. Import more conversations. "
            "Then run `rejoinder train`."
        )
    renewed = {"mined": bool(model), "answer": has_answers}

    # Read again, since a lead may have gone on reviewing meanwhile.
    with folder.database().writing() as connection:
        old, rules = stored.templates(connection), stored.rules(connection)
        touched = [replace(t, usage=usages.get(t.id, t.usage)) for t in old if t.changed]
        touched, proposed = _matched(touched, proposed)
        macros = [t for t in touched if t.origin != "mined" and t.is_curated]
        macros = [t for t in macros if t.state != "blocked"]
        replies = _unsettled([*team, *own], touched, rules, ("mined",))
        proposed = _unsettled(proposed, touched, rules, ("mined", "answer"))
        covers = [*covering_macros(replies, macros), *answering_macros(proposed, macros)]
        new = [replace(t, covered_by=c) for t, c in zip([*replies, *proposed], covers, strict=True)]
        left = [t for t in old if not (t.changed or renewed.get(t.origin))]
        library = {t.id: t for t in (*left, *new, *touched)}
        stored.delete(connection, [template.id for template in old])
        stored.save(connection, library.values())
    return [library[template.id] for template in team if template.id in library]


def proposal_of(finder: Finder, answer: str) -> Template:
    """Return one past answer as a proposal."""
    return _with_own_id(from_answer(finder.index, answer))


def _recurring(
    folder: Folder, model: ReplyModel, options: MiningOptions, progress: Progress
) -> tuple[list[Template], list[Template], dict[str, Usage]]:
    """Return the team's replies, the agents' own, and the usage of what people have touched."""
    progress("Reading conversations", 0)
    conversations = latest(TrainingConversations(folder))
    examples = History.of(conversations, privacy=privacy_of(folder)).examples
    team = mine(examples, model, count=options.count, seed=options.seed, progress=progress)
    touched = [template for template in folder.read(stored.templates) if template.changed]
    listed = [template for template in touched if template.is_the_teams]
    own = mine_own(examples, model, [*team, *listed], seed=options.seed)
    return team, own, dict(zip((t.id for t in touched), usage(touched, examples), strict=True))


def _proposed(finder: Finder, options: MiningOptions, progress: Progress) -> list[Template]:
    if options.proposals == 0:
        return []
    found = propose(finder.index, finder.articles, options.proposals, progress)
    return [*map(_with_own_id, found)]


def _with_own_id(proposal: Template) -> Template:
    return replace(proposal, id=proposal_id(proposal.text))


def _matched(
    touched: Sequence[Template], proposed: Sequence[Template]
) -> tuple[list[Template], list[Template]]:
    """Return the touched templates with their problems counted afresh, and the new proposals."""
    counted, settled = [], set[str]()
    for template in touched:
        if own := template.problem:
            same = {t.id: t.problem for t in proposed if t.problem and _is_same(t.problem, own)}
            settled.update(same)
            if same:
                asked = sum(problem.asked for problem in same.values())
                lately = sum(problem.asked_lately for problem in same.values())
                template = replace(template, problem=replace(own, asked=asked, asked_lately=lately))
        counted.append(template)
    return counted, [proposal for proposal in proposed if proposal.id not in settled]


def _is_same(found: Problem, known: Problem) -> bool:
    """Say whether a problem is a known one. A shared ticket is not enough, as it may raise two."""
    if found.question in known.questions:
        return True
    shared = {*found.questions}.intersection(known.questions)
    has_same_tickets = not {*found.sources}.isdisjoint(known.sources)
    return has_same_tickets and 2 * len(shared) >= min(len(found.questions), len(known.questions))


def _unsettled(
    found: Sequence[Template], touched: Sequence[Template], rules: Rules, origins: Sequence[str]
) -> list[Template]:
    """Leave out what is blocked, replaced, or kept from these origins, in any spelling."""
    ruled = [text for t in touched if t.is_curated or t.origin in origins for text in t.former]
    ruled += [t.text for t in touched if t.origin in origins or t.state == "blocked"]
    settled = NearDuplicateIndex([*map(Wording, ruled)])
    phrases = Phrases(rules.blocked_phrases, inflected=False)
    return [t for t in found if not settled.find(Wording(t.text)) and not phrases.found_in(t.text)]
