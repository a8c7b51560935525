"""The schedule of pulls and trainings, on a clock that the tests move."""

import threading
from datetime import UTC, datetime

import pytest
from support.fake_desks import FAKES
from support.helpers import chat, invoke, on_both
from support.memory_desk import MemoryDesk, failing, stored_bytes

from rejoinder import Workspace
from rejoinder.core.conversation import format_time
from rejoinder.core.errors import ConflictError, RejoinderError
from rejoinder.helpdesks import DESKS
from rejoinder.helpdesks.contract import UnavailableError
from rejoinder.sample import invent_history
from rejoinder.store.models import Saved
from rejoinder.workspace import connecting, desks, freshness, locks, training
from rejoinder.workspace.schedule import ENOUGH_TO_LEARN, Schedule, WorseModelError
from rejoinder.workspace.training import TrainingSummary

MINUTE, HOUR, DAY = 60, 3600, 86400
STOVE = "My camping stove will not ignite.", "Bend the igniter wire back towards the burner."


class Clock:
    def __init__(self):
        self.seconds = datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()

    def __call__(self):
        return self.seconds

    def at(self, later=0):
        return format_time(datetime.fromtimestamp(self.seconds + later, UTC))


class Killed(BaseException):
    """Leaves what a dead process would: its start is stored, and its lock is free."""


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(freshness, "now", (clock := Clock()).at)
    return clock


@pytest.fixture
def desk(monkeypatch):
    memory = MemoryDesk()
    monkeypatch.setattr(desks, "connect", lambda *_: memory)
    monkeypatch.setenv("ZAMMAD_URL", memory.address)
    monkeypatch.setenv("ZAMMAD_TOKEN", "unused")
    return memory


@pytest.fixture
def schedule(empty, desk, clock):
    empty._folder.database(create=True)
    (schedule := Schedule(empty._folder, clock)).connect("zammad", desk.address)
    return schedule


@pytest.fixture
def trainings(monkeypatch):
    """Stands in for training, and lists the options of each. It saves only a snapshot."""

    def train(folder, model, options, progress):
        calls.append(options)
        saved = folder.read(freshness.Snapshot.take).added_to(Saved({"options": options}, {}))
        version = folder.model_store(model).publish(saved)
        return TrainingSummary(model, version, 0, 0, 0, [], 0)

    calls = []
    monkeypatch.setattr(training, "train", train)
    return calls


def add_unanswered(workspace, count=ENOUGH_TO_LEARN):
    first = len([*workspace.export()])
    workspace.conversations.add(*(chat("Hello?", id=f"n{first + n}") for n in range(count)))


@pytest.mark.parametrize("name", FAKES)
def test_each_desk_is_checked_and_pulled_from_the_environment(name, empty, clock, monkeypatch):
    def variables():
        (setup,) = (setup for setup in connecting.setups() if setup.desk == name)
        return {variable.is_set for variable in setup.variables}

    url = f"{name.upper()}_URL"
    with FAKES[name]() as fake:
        assert variables() == {False}
        with pytest.raises(RejoinderError, match=rf"lacks \${url} and"):
            connecting.check(name)
        account = {"CHATWOOT_ACCOUNT": str(fake.options.account)}
        for variable, value in (fake.credentials() | account | {url: fake.url}).items():
            monkeypatch.setenv(variable, value)
        assert variables() == {True} and not connecting.check(name).has_tickets

        fake.fail(503)
        with pytest.raises(UnavailableError, match=rf"\(503\)\. Check \${url}"):
            connecting.check(name)  # A retry would have passed, and kept the lead waiting.
        fake.now = lambda: datetime.now(UTC).timestamp() - HOUR
        fake.add_ticket(*STOVE)
        found = connecting.check(name)
        assert found.has_tickets
        empty._folder.database(create=True)
        (schedule := Schedule(empty._folder, clock)).connect(name, found.address)
        assert schedule.run("pull") and empty.status().conversations == 1

        clock.seconds += 5 * MINUTE
        fake.fail(401, times=9, body={"error": f"{fake.token} is wrong"})
        with pytest.raises(RejoinderError, match="refused the sign-in"):
            schedule.run("pull")
        assert "--" not in schedule.status().pull.failure.message
        assert fake.token.encode() not in stored_bytes(empty) and not fake.notes()


def test_every_desk_can_be_connected_and_a_mailbox_has_its_options(monkeypatch):
    assert [setup.desk for setup in connecting.setups()] == [*DESKS]
    monkeypatch.setenv("IMAP_URL", "imaps://help@localhost/INBOX")
    monkeypatch.setenv("IMAP_OAUTH_TOKEN", "in place of a password")
    monkeypatch.setenv("IMAP_FOLDERS", "INBOX, Sent Items,")
    assert connecting.read_environment("imap")[1].folders == ("INBOX", "Sent Items")
    with pytest.raises(RejoinderError, match=r"Name folders with \$IMAP_FOLDERS\."):
        connecting.check("imap")


@on_both
def test_a_pull_runs_once_an_interval_across_servers_which_all_find_its_tickets(
    schedule, empty, desk, clock
):
    replica = Workspace(empty.path)
    other, during = Schedule(replica._folder, clock), []
    desk.add(*STOVE)
    desk.before_page = lambda _: during.append(
        (other.status().pull.is_running, other.is_due("pull"), other.run("pull"))
    )
    assert other.is_due("pull") and schedule.run("pull") and during == [(True, False, False)]
    assert replica.search("igniter").tickets[0].text == STOVE[1]

    desk.add("The tent pole has snapped.", "Slide the repair sleeve over the break and tape it.")
    clock.seconds += 5 * MINUTE - 1
    assert not other.run("pull") and other.status().pull.next == clock.at(1)
    clock.seconds += 1
    desk.before_page = lambda _: None
    assert other.run("pull") and not schedule.run("pull")
    for each in empty, replica:
        assert each.answers("My tent pole snapped", always=True).tickets[0].conversation == "2"


def test_a_long_pull_makes_its_tickets_findable_as_it_goes(schedule, desk, clock, empty):
    def before_page(at):
        is_findable.append(bool(empty.search("igniter").tickets))
        clock.seconds += 1.5 * MINUTE

    desk.add(*STOVE)
    for _ in range(4):
        desk.add("Hello?")
    is_findable, desk.before_page = [], before_page
    assert schedule.run("pull") and is_findable == [False, False, True]


def test_macros_and_articles_are_pulled_hourly_and_on_request(schedule, desk, clock, empty):
    asked = []
    desk.articles = lambda: asked.append(clock.at())
    for _ in range(14):
        assert schedule.run("pull")
        clock.seconds += 5 * MINUTE
    assert [time[11:16] for time in asked] == ["09:00", "10:00"]
    assert not empty._folder.model_store("answers").current()  # Nothing came, so nothing was built.

    desk.articles = failing(RejoinderError("Refused. Check --url."))
    schedule.change(pull_minutes=None)
    assert not schedule.run("pull") and schedule.status().pull.paused == "off"
    schedule.request_pull()
    assert schedule.run("pull") and not schedule.run("pull")
    assert schedule.status().pull.notices[0].endswith("Refused. Check $ZAMMAD_URL.")


def test_failures_and_deaths_are_shown_and_lengthen_the_wait(schedule, desk, clock, empty):
    waits, codes = [], []
    for error in [UnavailableError("It is down."), Killed(), KeyError("Ana Ruiz")] * 2:
        desk.before_page = failing(error)
        with pytest.raises(type(error)):
            schedule.run("pull")
        pull = Schedule(Workspace(empty.path)._folder, clock).status().pull
        assert pull.is_failing and not pull.is_running and "Ana" not in pull.failure.message
        assert not schedule.run("pull")
        waits.append(datetime.fromisoformat(pull.next).timestamp() - clock.seconds)
        codes.append(pull.failure.code)
        clock.seconds += waits[-1]
    assert [wait / MINUTE for wait in waits] == [5, 10, 20, 40, 60, 60]
    assert codes == ["unavailable", "interrupted", "fault"] * 2
    assert pull.failure.message in invoke("-w", empty.path, "status").stdout

    desk.before_page = lambda _: None
    assert schedule.run("pull")
    pull = schedule.status().pull
    assert (pull.is_failing, pull.failure.code, pull.next) == (False, "fault", clock.at(5 * MINUTE))


def test_another_address_in_the_environment_is_not_pulled_unasked(schedule, desk, empty):
    desk.add(*STOVE)
    desk.address = "elsewhere"
    with pytest.raises(ConflictError, match="now names elsewhere"):
        schedule.run("pull")
    assert not empty.status().conversations


def test_disconnecting_ends_a_pull_and_connecting_goes_on_from_there(schedule, desk, empty):
    for _ in range(6):
        desk.add("Hello?")
    desk.before_page = lambda at: schedule.disconnect()
    schedule.run("pull")
    assert (empty.status().conversations, empty.status().schedule) == (2, None)
    assert not schedule.is_due("pull") and not schedule.is_due("train")
    with pytest.raises(ConflictError, match="No help desk"):
        schedule.request_pull()

    desk.before_page = (pages := []).append
    schedule.connect("zammad", desk.address)
    assert schedule.run("pull") and pages == [2, 4]


def test_training_is_daily_if_there_is_enough_and_keeps_out_of_a_leads_way(
    schedule, empty, clock, trainings
):
    def paused():
        assert not schedule.run("train")
        return schedule.status().train.paused

    add_unanswered(empty, ENOUGH_TO_LEARN - 1)
    assert paused() == "first_pull"
    schedule.run("pull")
    assert paused() == "little_to_learn"
    add_unanswered(empty, 1)
    with locks.for_job(empty.path, print):
        assert not schedule.is_due("train") and paused() is None
    assert schedule.run("train") and paused() == "little_to_learn"

    clock.seconds += HOUR
    empty.train(seed=7, min_customers=1)
    add_unanswered(empty)
    clock.seconds += DAY - 1
    assert paused() is None
    clock.seconds += 1
    assert schedule.run("train")
    assert (trainings[-1]["seed"], trainings[-1]["min_customers"]) == (7, None)

    empty.rollback()
    clock.seconds += 9 * DAY
    assert paused() == "rolled_back"
    empty.train()
    assert paused() == "little_to_learn"
    schedule.change(train_hours=None)
    assert paused() == "off"


def test_a_worse_model_is_a_failure_until_a_later_training(
    schedule, empty, clock, trainings, monkeypatch
):
    add_unanswered(empty)
    schedule.run("pull")
    with monkeypatch.context() as patched, pytest.raises(WorseModelError):
        patched.setattr(training, "train", lambda *_: TrainingSummary("", None, 0, 0, 0, [], 0))
        schedule.run("train")
    task = schedule.status().train
    assert (task.is_failing, task.failure.code, task.next) == (True, "worse_model", clock.at(DAY))
    clock.seconds += 1
    empty.train(force=True)
    assert not schedule.status().train.is_failing


def test_a_leads_job_waits_for_a_scheduled_training_and_says_so(tmp_path):
    def job():
        with locks.for_job(tmp_path, lambda stage, _: (events.append(stage), is_told.set())):
            events.append("job")

    events, is_told = [], threading.Event()
    with locks.if_free(tmp_path, locks.TRAIN, locks.JOB):
        (thread := threading.Thread(target=job)).start()
        assert is_told.wait(60)
        events.append("trained")
    thread.join()
    assert events == ["Waiting for the scheduled training to end", "trained", "job"]


def test_the_status_counts_what_a_real_training_has_yet_to_learn(schedule, empty, clock):
    def yet_to_learn():
        fresh = Workspace(empty.path).status().freshness
        return fresh.conversations, fresh.feedback, fresh.held_out

    history = [record | {"id": f"c{n}"} for n, record in enumerate(invent_history(70))]
    empty.conversations.add(*history[:40])
    schedule.run("pull")
    assert yet_to_learn() == (40, 0, 0) and schedule.run("train")
    assert yet_to_learn() == (0, 0, 0) and empty.status().freshness.trained == clock.at()

    request = chat("Where is my parcel?")
    (best, *_) = empty.suggest(request, always=True)
    empty.feedback(request | {"outcome": "used", "suggestion": best.id, "text": best.text})
    for text in "One more thing.", "And another.":
        history[0]["messages"].append({"role": "customer", "text": text})
        empty.conversations.add(*history)
    assert yet_to_learn() == (31, 1, 0)

    clock.seconds += DAY
    summary = empty.train()
    assert (summary.conversations, summary.held_out) == (60, 10)
    assert "Another 10 conversations were held out" in str(summary)
    assert yet_to_learn() == (0, 0, 10)
    empty.rollback()
    assert yet_to_learn() == (31, 1, 0)
    empty.forget(conversation="c1")  # Its retraining learns nothing new.
    assert yet_to_learn() == (31, 1, 0) and empty.status().freshness.trained == clock.at(-DAY)
