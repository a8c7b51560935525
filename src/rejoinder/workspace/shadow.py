"""Reading what `watch --shadow` has recorded."""

from collections import defaultdict

from rejoinder.evaluation.shadow import ShadowReport, Verdict
from rejoinder.store import watched_messages
from rejoinder.workspace.folder import Folder


def shadow_report(folder: Folder) -> ShadowReport:
    verdicts: defaultdict[tuple[str, str], list[Verdict]] = defaultdict(list)
    waiting = set()
    with folder.database().reading() as connection:
        for desk, case in watched_messages.in_shadow(connection):
            if case.was_close is not None:
                verdicts[desk, case.ticket].append(Verdict(case.spoke, case.was_close))
            elif case.state == "waiting":
                waiting.add((desk, case.ticket))
    return ShadowReport.of([*verdicts.values()], len(waiting))
