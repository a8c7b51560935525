import random
import shutil
from contextlib import closing

import pytest
from support.helpers import chat, conversations, texts, trained

from rejoinder import Workspace
from rejoinder.core.progress import unwatched
from rejoinder.examples.history import History
from rejoinder.ranking import vector_search
from rejoinder.replies.build import long_history
from rejoinder.replies.build.long_history import LongHistory
from rejoinder.text.sameness import reply_id

pytestmark = pytest.mark.slow
PART = 200
RNG = random.Random(0)


def word():
    return "".join(RNG.choice("bdfgklmnprstvz") + RNG.choice("aeiou") for _ in range(3))


# Each subject comes up so seldom that a sample of the history holds few of them three times.
SUBJECTS = {
    f"my {thing} will not {does}": f"try to {word()} the {word()} {word()} {word()}"
    for thing, does in ((word(), word()) for _ in range(200))
}
PRIVATE = {
    "two customers": ["the spare key is under the mat", ["ana", "ben"]],
    "one customer, often": ["the gate stays unlocked all night", ["cy"] * 6],
    "a remark": ["i hope your surgery goes well", ["di", "ed", "flo", "gus", "hal"]],
}


def ticket(question, answer, customer):
    record = chat(question, answer)
    record["messages"][0]["contact"] = f"{customer}@example.com"
    return record


def records():
    found = [ticket(q, a, word()) for q, a in SUBJECTS.items() for _ in range(5)]
    found += [ticket("hello", "how can i help you today", word()) for _ in range(60)]
    found += [ticket(why, text, who) for why, (text, told) in PRIVATE.items() for who in told]
    RNG.shuffle(found)
    return found


RECORDS = records()


@pytest.fixture(scope="module", autouse=True)
def short_parts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_history, "PART", PART)
        patch.setattr(vector_search, "QUANTISED_FROM", 100)
        yield


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("long"), RECORDS)


@pytest.fixture
def own(long, tmp_path):
    return Workspace(shutil.copytree(long.path, tmp_path / "copy"))


def model_of(workspace):
    return workspace._state.model("smart-reply")


@pytest.fixture(scope="module")
def rare(long):
    """A question whose answer is suggested, and that only the large index has."""
    pooled = {reply.text for reply in model_of(long).pool.replies}
    return next(
        (q, a) for q, a in SUBJECTS.items() if a not in pooled and a in texts(long.suggest(q, True))
    )


def saved_bytes(workspace):
    """Past answers may rest on one ticket, so their index is left out."""
    files = (workspace.path / "models/smart-reply").rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file())


def test_the_parts_and_the_held_out_are_the_whole_history():
    given = conversations(RECORDS)
    with closing(LongHistory()) as history:
        history.read(given, 0, unwatched)
        parts = [history.part(number) for number in range(len(history.sizes))]
    taught = [example for part in parts for example in part]
    assert [*map(len, parts)] == history.sizes and max(history.sizes) <= PART
    assert sorted([*taught, *history.held_out], key=lambda e: int(e.conversation[1:])) == (
        History.of(given).examples
    )
    assert set(history.sample.examples) < set(taught) and history.held_out
    assert len(history.sample.examples) == pytest.approx(PART, rel=0.3)


def test_no_more_than_a_part_gets_its_slots_at_once(monkeypatch):
    sizes, whole = [], History.of
    monkeypatch.setattr(
        History, "of", lambda own, *rest: sizes.append(len(own)) or whole(own, *rest)
    )
    with closing(LongHistory()) as history:
        history.read(conversations(RECORDS), 0, unwatched)
    assert sum(sizes) == len(RECORDS) and max(sizes) <= PART


def test_work_in_memory_gets_the_latest_two_parts():
    given = conversations(RECORDS)
    assert long_history.latest(iter(given)) == given[-2 * PART :]
    assert long_history.is_long(given[: 2 * PART + 1])
    assert not long_history.is_long(given[: 2 * PART])
    assert long_history.latest(given[:5]) == given[:5]


def test_replies_that_the_sample_lacks_are_suggested(long):
    assert len(model_of(long).pool.replies) < len(SUBJECTS) / 5
    answered = [answer in texts(long.suggest(q, True)) for q, answer in SUBJECTS.items()]
    assert sum(answered) > len(SUBJECTS) / 2


def test_the_large_index_is_searched_by_the_index(long):
    pytest.importorskip("faiss")
    assert model_of(long).large_index.search.index is not None


@pytest.mark.parametrize("why", PRIVATE)
def test_what_is_private_is_not_in_the_model(long, rare, why):
    assert rare[1].encode() in saved_bytes(long)
    assert PRIVATE[why][0].encode() not in saved_bytes(long)


def test_a_reply_of_the_large_index_is_blocked_by_its_id(own, rare):
    own.templates.block(reply_id(rare[1]))
    assert rare[1] not in texts(own.suggest(rare[0], True))


@pytest.mark.parametrize("rule", ["phrase", "approved only"])
def test_the_rules_bind_the_large_index(own, rare, rule):
    if rule == "phrase":
        own.rules.block(rare[1].split()[-1])
    else:
        own.rules.set(approved_only=True)
    assert rare[1] not in texts(own.suggest(rare[0], True))


def test_feedback_may_name_a_reply_of_the_large_index(own, rare):
    own.feedback(chat(rare[0], outcome="used", suggestion=reply_id(rare[1])))
    assert [p.reply.text for p in own._state.feedback().events] == [rare[1]]


def test_forgetting_takes_a_reply_out_of_the_large_index_and_leaves_the_rest(own, rare):
    before = model_of(own)
    numbers = [i for i, r in enumerate(RECORDS) if r["messages"][1]["text"] == rare[1]][:3]
    for number in numbers:
        own.forget(conversation=f"c{number}", retrain=number == numbers[-1])
    assert rare[1].encode() not in saved_bytes(own)
    assert rare[1] not in texts(own.suggest(rare[0], True))
    for key in map(reply_id, {*SUBJECTS.values()} - {rare[1]}):
        assert model_of(own).large_index.find(key) == before.large_index.find(key)
