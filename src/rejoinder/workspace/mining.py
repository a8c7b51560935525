"""Mining templates into the stored library, around what people have already curated."""

from collections.abc import Sequence
from dataclasses import replace

from rejoinder.core.progress import Progress
from rejoinder.core.rules import Rules
from rejoinder.core.template import Template
from rejoinder.examples.history import History
from rejoinder.replies.build.long_history import latest
from rejoinder.replies.model import ReplyModel
from rejoinder.store import curation as stored
from rejoinder.templates.mining import mine, mine_own
from rejoinder.templates.usage import covering_macros, usage
from rejoinder.text.phrases import Phrases
from rejoinder.text.sameness import NearDuplicateIndex, Wording
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.history import TrainingConversations, privacy_of


def mine_library(
    folder: Folder, model: ReplyModel, count: int | None, seed: int, progress: Progress
) -> list[Template]:
    """Return the team's templates that were found, as they now stand in the library."""
    progress("Reading conversations", 0)
    examples = History.of(
        latest(TrainingConversations(folder)), privacy=privacy_of(folder)
    ).examples
    team = mine(examples, model, count=count, seed=seed, progress=progress)
    with folder.database().reading() as connection:
        touched = [template for template in stored.templates(connection) if template.changed]
    own = mine_own(examples, model, [*team, *touched], seed=seed)
    usages = dict(zip((t.id for t in touched), usage(touched, examples), strict=True))

    # Read again, since a lead may have gone on reviewing meanwhile.
    with folder.database().writing() as connection:
        old = stored.templates(connection)
        kept = {t.id: replace(t, usage=usages.get(t.id, t.usage)) for t in old if t.changed}
        new = _unsettled([*team, *own], list(kept.values()), stored.rules(connection))
        macros = [t for t in kept.values() if t.origin != "mined" and t.state != "blocked"]
        covers = zip(new, covering_macros(new, macros), strict=True)
        library = {t.id: replace(t, covered_by=macro) for t, macro in covers} | kept
        stored.delete(connection, [template.id for template in old])
        stored.save(connection, library.values())
    return [library[template.id] for template in team if template.id in library]


def _unsettled(mined: Sequence[Template], kept: Sequence[Template], rules: Rules) -> list[Template]:
    """Leave out what a lead has already ruled on, in this spelling or another."""
    ruled = [text for template in kept for text in template.former]
    ruled += [t.text for t in kept if t.origin == "mined" or t.state == "blocked"]
    settled = NearDuplicateIndex([*map(Wording, ruled)])
    phrases = Phrases(rules.blocked_phrases, inflected=False)
    return [t for t in mined if not settled.find(Wording(t.text)) and not phrases.found_in(t.text)]
