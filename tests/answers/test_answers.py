"""Past answers, articles and search, by words alone."""

import json
import weakref
from dataclasses import replace

import pytest
from support.helpers import changeable, chat, invoke, on_both, write
from support.serving import eventually
from support.tickets import (
    FIXES,
    FOREIGN,
    HELP,
    article,
    indexed,
    many,
    one_of_each,
    pages,
    sources,
    ticket,
)

from rejoinder import InputError, RejoinderError, Workspace
from rejoinder.answers.finder import AnswerModel
from rejoinder.core.conversation import Conversation
from rejoinder.store.merging.lookup import content_id

KETTLE, DESCALING = FIXES["kettle"]
TOASTER = FIXES["toaster"][0]
HEATER = "The heater switches itself off."
REMEDIES = {  # Each has as many words as the others, and none of theirs.
    "dust": "Blow dust from every rear vent.",
    "socket": "Plug straight into another mains socket.",
    "thermostat": "Rotate your thermostat knob toward maximum.",
    "carpet": "Stand upon hard flooring, avoiding carpet.",
}
STEPS = """\
To reset the dryer, follow these steps:

1. Unplug the dryer.
2. Hold the start button for ten seconds.
3. Plug it in and choose a programme.

Warning: never open the back panel, since it stays live.

There are pictures at https://help.example.com/kb/dryer-reset"""
MANUAL = """\
# Unpacking

Lift the freezer out of its carton with a helper, and peel the film off the door. Let it stand
upright for four hours before you plug it in, so that the coolant can settle after the journey.

# Defrosting

When frost builds up, empty the drawers and put a pan of hot water inside. Never chip at the
ice with a knife, since that can pierce a pipe. Wipe the walls before you switch it on again.

# Disposal

Take a worn-out freezer to a recycling centre, and remove the door first. The insulation and the
coolant must be treated by a licensed firm, which will usually collect it from the kerb."""
ARTICLES = [
    article("freezer", "Freezer manual", MANUAL),
    article("descaling", "Descaling a kettle", "White flakes are limescale. Use citric acid."),
    article("codes", "Fault list", "Error 0x80AC12 means that the drain pump is blocked."),
    article("warranty", "Warranty", "Every appliance is guaranteed for two years."),
    article("goodwill", "Goodwill vouchers", "Offer a goodwill voucher once.", internal=True),
]
TEMPLATE = "A sachet of limescale remover for the kettle is free of charge."


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """Tests must not change it."""
    url = "https://desk.example.com/tickets/41"
    dryer = f"Hi Priya,\n\n{STEPS}\n\nKind regards,\nTom Bell\nCustomer Support"
    records = [
        ticket("kettle", KETTLE, DESCALING, day="2026-02-17", url=url),
        *one_of_each()[1:],
        *(ticket(id, HEATER, remedy) for id, remedy in REMEDIES.items()),
        ticket("dryer", "How do I reset my dryer?", dryer, customer="Priya Nair", agent="Tom Bell"),
        ticket(
            "returns",
            "Hello",
            "Hi! How can I help you?",
            "What is your return policy?",
            "Sure. May I have your full name, please?",
            "Mateusz Kowalczyk",
            "Unused goods can be sent back within ninety days, with the receipt.",
            "Great, thanks",
            "You're welcome! Have a nice day.",
        ),
        ticket("pump", "The washer shows error 0x80AC12.", "Clear any coins out of the drain."),
        ticket(
            "latch", "The washer shows error 0x80AC13.", "Push the door until the latch clicks."
        ),
        ticket("old", "The app crashes at launch.", "Version 4.12.1 needs its cache emptied."),
        ticket("new", "The app crashes at launch.", "Version 4.12.7 wants Bluetooth permission."),
    ]
    workspace = indexed(tmp_path_factory.mktemp("desk"), records, ARTICLES)
    workspace.templates.add(TEMPLATE, title="Free sachet", approve=True)
    return workspace


@pytest.fixture
def workspace(desk, tmp_path):
    return changeable(desk, tmp_path)


def printed(workspace, *arguments):
    done = invoke("-w", workspace.path, *arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def vote(workspace, question, outcome, **fields):
    workspace.feedback(chat(question) | {"outcome": outcome} | fields)


@on_both
def test_an_answer_has_its_question_date_and_ticket(workspace):
    best = workspace.answers("There are flakes of limescale in my kettle").tickets[0]
    assert (best.conversation, best.question, best.text) == ("kettle", KETTLE, DESCALING)
    assert (best.date, best.url) == ("2026-02-17", "https://desk.example.com/tickets/41")
    assert 0 < best.confidence < 1


def test_each_question_finds_its_own_fix(desk):
    for topic, (question, _) in FIXES.items():
        assert sources(desk.answers(question)) == [topic]


def test_at_most_three_answers_come_with_the_surest_first(desk):
    found = desk.answers(HEATER)
    assert len({*sources(found)} & {*REMEDIES}) == len(found.tickets) == 3
    confidences = [answer.confidence for answer in found.tickets]
    assert confidences == sorted(confidences, reverse=True)


def test_steps_stay_whole_without_the_greeting_and_the_signature(desk):
    assert desk.answers("How can I reset the dryer?").tickets[0].text == STEPS


@pytest.mark.parametrize(
    "opening", ["Note:", "Important:", "Workaround:", "However,", "Otherwise,"]
)
def test_a_word_that_opens_a_sentence_is_no_name(tmp_path, opening):
    text = f"Unplug the dryer for ten seconds.\n{opening} the back panel stays live."
    workspace = indexed(tmp_path, [*one_of_each(), ticket("dryer", "My dryer is stuck.", text)])
    assert workspace.answers("Stuck dryer").tickets[0].text == text


def test_a_chats_answer_is_found_behind_the_request_for_a_name(desk):
    [answer] = desk.answers("What is your return policy?").tickets
    assert answer.text == "Unused goods can be sent back within ninety days, with the receipt."
    assert "What is your return policy?" in answer.question
    assert "Mateusz" not in answer.question


def test_steps_that_a_customer_acknowledges_one_by_one_are_one_answer(tmp_path):
    steps = ["First drain the boiler tank.", "Then loosen the brass nozzle.", "Finally soak it."]
    record = ticket("steamer", "My steamer is clogged.", steps[0], "ok", steps[1], "ok", steps[2])
    [answer] = indexed(tmp_path, [*one_of_each(), record]).answers("Clogged steamer").tickets
    assert answer.text.splitlines() == steps


@pytest.mark.parametrize("better", ["dust", "socket"])
@pytest.mark.parametrize(
    ("why", "its_own", "the_others"),
    [
        ("worked", {"reply": ["Thanks, that worked!"]}, {}),
        ("the other failed", {}, {"reply": ["That did not help."]}),
        ("solved", {"status": "solved"}, {"status": "open"}),
        ("recent", {}, {"day": "2023-03-02"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_between_equal_answers_the_proven_or_recent_is_first(
    tmp_path, better, why, its_own, the_others
):
    def record(id, reply=(), **fields):
        return ticket(id, HEATER, REMEDIES[id], *reply, **fields)

    rivals = [record(id, **its_own if id == better else the_others) for id in ("dust", "socket")]
    first, second = indexed(tmp_path, one_of_each() + rivals).answers(HEATER).tickets
    assert first.conversation == better
    assert first.confidence > second.confidence
    assert (first.worked, first.solved) == (why == "worked", why == "solved")
    assert not (second.worked or second.solved)


def test_what_several_agree_on_is_first_and_is_shown_once(tmp_path):
    wordings = [
        "Blow dust from every rear vent.",
        "Blow the dust from every rear vent.",
        "Just blow dust from every rear vent.",
    ]
    records = [ticket(id, HEATER, REMEDIES[id]) for id in ("socket", "thermostat")]
    records[1:1] = [ticket(f"dust-{i}", HEATER, text) for i, text in enumerate(wordings)]
    first, *others = indexed(tmp_path, one_of_each() + records).answers(HEATER).tickets
    assert first.text in wordings
    assert {answer.conversation for answer in others} == {"socket", "thermostat"}
    assert first.confidence > others[0].confidence


@pytest.mark.parametrize("tried", REMEDIES)
def test_what_the_conversation_has_tried_is_not_offered(desk, tried):
    advised = chat(HEATER, REMEDIES[tried], "The heater still switches itself off.")
    volunteered = f"{HEATER} I already tried this: {REMEDIES[tried].lower()}"
    for request in (advised, volunteered):
        found = sources(desk.answers(request, always=True))
        assert tried not in found
        assert found[0] in REMEDIES


def test_a_ticket_is_not_answered_from_itself(desk):
    assert "kettle" not in sources(desk.answers(chat(KETTLE, id="kettle"), always=True))


@pytest.mark.parametrize("text", [FOREIGN, "Thanks!", "zxqv blorft wug"])
def test_it_is_silent_when_nothing_is_near_unless_told_otherwise(desk, text):
    quiet, forced = desk.answers(text), desk.answers(text, always=True)
    assert quiet.tickets == quiet.articles == ()
    assert len(forced.tickets) == len(forced.articles) == 3
    assert forced.tickets[0].confidence < desk.answers(KETTLE).tickets[0].confidence
    assert forced.articles[0].confidence < desk.answers(KETTLE).articles[0].confidence


@on_both
@pytest.mark.parametrize("outcome", ["opened", "inserted"])
def test_an_answer_that_agents_take_up_rises(workspace, outcome):
    last, elsewhere = workspace.answers(HEATER).tickets[-1], workspace.answers(KETTLE)
    vote(workspace, HEATER, outcome, answer=last.id)
    for reader in (workspace, Workspace(workspace.path)):
        assert reader.answers(HEATER).tickets[0].id == last.id
    assert workspace.answers(KETTLE) == elsewhere


@on_both
def test_a_dismissed_answer_sinks_and_stays_down_after_training(workspace):
    first = workspace.answers(HEATER).tickets[0]
    vote(workspace, HEATER, "dismissed", answer=first.id)
    assert first.conversation not in sources(workspace.answers(HEATER))
    workspace.train("bm25")
    assert first.conversation not in sources(workspace.answers(HEATER))


def test_repeating_a_vote_adds_nothing_and_the_last_one_counts(workspace):
    last = workspace.answers(HEATER).tickets[-1]
    vote(workspace, HEATER, "inserted", answer=last.id, agent="Tom")
    once = workspace.answers(HEATER)
    for outcome in ("inserted", "inserted", "opened"):
        vote(workspace, HEATER, outcome, answer=last.id, agent="Tom")
    assert workspace.answers(HEATER) == once
    vote(workspace, HEATER, "dismissed", answer=last.id, agent="Tom")
    assert last.conversation not in sources(workspace.answers(HEATER))


def test_an_article_is_shown_in_the_customers_language_alone(empty):
    texts = {
        "en": "Reset the Zephyr router: hold the button until the light blinks.",
        "de": "Zephyr Router Reset: Halten Sie die Taste, bis das Licht blinkt.",
        "es": "Reset del router Zephyr: mantén el botón hasta que la luz parpadee.",
    }
    empty.articles.add(
        article(code, "Zephyr", text, url=f"https://help.example/hc/{code}/articles/1234567-{code}")
        | {"language": code if code == "de" else None}
        for code, text in texts.items()
    )
    empty.articles.add([article("other", "Zephyr", "La garantía del router Zephyr es de un año.")])
    for code, asked in {
        "en": "How do I reset the Zephyr router with the button?",
        "de": "Wie geht der Reset beim Zephyr Router mit der Taste?",
        "es": "Zephyr botón",  # It is too short to tell, so the words decide.
    }.items():
        assert pages(empty.answers(asked, always=True)) == [code, "other"]
        assert [id for id in pages(empty.search(asked)) if id != "other"] == [code]
    assert {*pages(empty.answers(chat("Zephyr botón", language="de-AT"), True))} == {"de", "other"}


def test_votes_reorder_articles(empty):
    empty.articles.add([article(id, "Heater care", text) for id, text in REMEDIES.items()])
    before = pages(empty.answers("Heater care"))
    vote(empty, "Heater care", "inserted", article=before[-1])
    vote(empty, "Heater care", "dismissed", article=before[0])
    after = pages(empty.answers("Heater care"))
    assert after[0] == before[-1]
    assert before[0] not in after


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"answer": "0123456789abcdef"}, "no such answer"),
        ({"article": "missing"}, "no such article"),
        ({"article": "warranty", "outcome": "used"}, "opened, inserted, dismissed"),
        ({"article": "warranty", "answer": "0123456789abcdef"}, "one id"),
    ],
)
def test_a_wrong_vote_is_refused_with_those_beside_it(workspace, fields, message):
    before, request = workspace.answers(HEATER), chat(HEATER, outcome="dismissed")
    with pytest.raises(InputError, match=message):
        workspace.feedback(request | {"answer": before.tickets[0].id}, request | fields)
    assert Workspace(workspace.path).answers(HEATER) == before


def test_an_article_comes_with_its_best_passage_and_its_link(desk):
    best = desk.answers("Frost builds up in the freezer drawers").articles[0]
    assert (best.id, best.title, best.url) == ("freezer", "Freezer manual", f"{HELP}/freezer")
    assert "pan of hot water" in best.passage
    assert "carton" not in best.passage and "recycling" not in best.passage
    assert not best.internal
    assert desk.answers("Goodwill voucher").articles[0].internal


def test_an_article_that_was_sent_is_not_offered_again(desk):
    assert pages(desk.answers(chat(KETTLE, "One moment.", KETTLE))) == ["descaling"]
    assert pages(desk.answers(chat(KETTLE, f"See {HELP}/descaling#top", KETTLE))) == []


@on_both
def test_articles_are_found_with_no_history_and_no_training(empty):
    empty.articles.add(ARTICLES)
    found = empty.answers(KETTLE)
    assert (pages(found), sources(found)) == (["descaling"], [])
    assert pages(empty.search("0x80AC12")) == ["codes"]


@on_both
def test_a_history_too_small_for_suggestions_is_indexed_without_articles(empty):
    empty.conversations.add(*one_of_each()[:2])
    assert "rejoinder train" in empty.answers(KETTLE).notice
    done = invoke("-w", empty.path, "train")
    assert done.returncode == 0, done.stderr
    assert "No model for suggestions" in done.stdout
    assert "Past answers indexed: 2." in done.stdout
    found = empty.answers(KETTLE)
    assert (sources(found), pages(found)) == (["kettle"], [])


@pytest.fixture(scope="module")
def linking(tmp_path_factory):
    """Agents link an article that shares no word with the question, so only links can tell."""
    reply = f"Crumbs are the cause. The cure is at {HELP}/latching?utm_source=mail#steps"
    records = [ticket(f"link-{i}", TOASTER, reply) for i in range(4)]
    articles = [*ARTICLES, article("latching", "Magnets", "Crumbs block them.")]
    return indexed(tmp_path_factory.mktemp("linking"), one_of_each() + records, articles)


@pytest.mark.parametrize("always", [False, True])
def test_an_article_is_learned_from_the_links_that_agents_sent(linking, always):
    assert pages(linking.answers(TOASTER, always))[:1] == ["latching"]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("## Kettle\n\nPress **Stop**, then `Go`.", "Kettle\n\nPress Stop, then Go."),
        ("Kettle: [help](https://example.com/a_b_)", "Kettle: help (https://example.com/a_b_)"),
        ("Kettle\n\n```\n# reboot\n```", "Kettle\n\n# reboot"),
        ("# Kettle\n\nOpen \\\\home\\__logs__", "Kettle\n\nOpen \\\\home\\__logs__"),
    ],
)
def test_a_passage_is_plain_text(empty, written, read):
    empty.articles.add({"id": "kettle", "title": "Kettle", "text": written})
    assert empty.search("kettle").articles[0].passage == read


@pytest.mark.parametrize("always", [False, True])
def test_links_sent_on_another_topic_displace_no_fitting_article(linking, always):
    assert pages(linking.answers(KETTLE, always))[:1] == ["descaling"]


@on_both
def test_a_changed_or_withdrawn_article_is_taken_up_at_once(empty, tmp_path):
    path = tmp_path / "help.jsonl"
    empty.articles.import_files(write(path, ARTICLES))
    assert "citric acid" in empty.answers(KETTLE).articles[0].passage
    edited = ARTICLES[1] | {"text": "White flakes are limescale. Use lemon juice."}
    empty.articles.import_files(write(path, [ARTICLES[0], edited]))
    assert "lemon juice" in empty.answers(KETTLE).articles[0].passage
    empty.articles.import_files(write(path, ARTICLES[:1]))
    assert pages(empty.answers(KETTLE, always=True)) == ["freezer"]
    assert pages(empty.search("limescale")) == []
    empty.articles.remove("freezer")
    assert pages(empty.answers(KETTLE, always=True)) == []


def test_empty_wordless_and_huge_articles_spoil_nothing(empty, tmp_path):
    filler = "This paragraph describes routine upkeep of the housing.\n\n" * 2500
    odd = [
        article("empty", "Blank", ""),
        article("wordless", "?", "--- * ---"),
        article("unbroken", "Dump", "x" * 50_000),
        article("huge", "Manual", f"{filler}The carillon chime is muted by a jumper.\n\n{filler}"),
    ]
    empty.articles.import_files(write(tmp_path / "help.jsonl", [*odd, *ARTICLES]))
    best = empty.answers("Mute the carillon chime").articles[0]
    assert best.id == "huge" and "by a jumper" in best.passage
    assert pages(empty.answers(KETTLE)) == ["descaling"]
    for match in (best, *empty.search("dump").articles, *empty.answers("?", always=True).articles):
        assert match.id != "empty" and 0 < len(match.passage) < 3000
        assert 0 <= match.confidence <= 1


def test_a_batch_gives_one_record_for_each_request(desk, tmp_path):
    batch = write(tmp_path / "requests.jsonl", [chat(KETTLE), chat(FOREIGN), {"messages": []}])
    found, *silent = printed(desk, "answers", "--batch", batch)
    assert found["tickets"][0].keys() >= {"conversation", "question", "text", "confidence"}
    assert found["articles"][0].keys() >= {"id", "title", "url", "passage", "confidence"}
    assert (found["tickets"][0]["text"], found["articles"][0]["id"]) == (DESCALING, "descaling")
    assert [(record["tickets"], record["articles"]) for record in silent] == [([], [])] * 2
    assert printed(desk, "answers", KETTLE) == [found]
    forced = printed(desk, "answers", "--batch", batch, "--always")[1]
    assert len(forced["tickets"]) == len(forced["articles"]) == 3


@on_both
def test_search_finds_all_three_kinds(workspace):
    [found] = printed(workspace, "search", "kettle", "limescale")
    assert [answer["text"] for answer in found["tickets"]] == [DESCALING]
    assert [match["id"] for match in found["articles"]] == ["descaling"]
    assert [match["text"] for match in found["templates"]] == [TEMPLATE]


@pytest.mark.parametrize(
    ("words", "best"),
    [
        ("0x80AC12", "pump"),
        ("0x80ac13", "latch"),
        ("washer shows error 0x80AC13", "latch"),
        ("4.12.1", "old"),
        ("v4.12.7", "new"),
        ("app crashes, cache emptied, 4.12.7", "new"),
    ],
)
def test_search_puts_an_exact_code_or_version_first(desk, words, best):
    assert sources(desk.search(words))[0] == best


def test_search_keeps_to_its_limit_and_to_what_is_near(desk):
    assert {*sources(desk.search("heater"))} == {*REMEDIES}
    assert len(desk.search("heater", limit=2).tickets) == 2
    for words in ("cricket championship", "0x80AC99"):
        found = desk.search(words)
        assert found.tickets == found.articles == found.templates == ()


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["search", "kettle " * 200], "at most 1,000 characters"),
        (["search", " "], "a few words"),
        (["search", "kettle", "--limit", "0"], "from 1 to"),
        (["answers"], "--batch FILE"),
    ],
)
def test_a_wrong_command_gives_the_remedy(desk, arguments, remedy):
    done = invoke("-w", desk.path, *arguments)
    assert done.returncode and not done.stdout
    assert remedy in done.stderr


@pytest.mark.slow
def test_evaluate_reports_both_kinds_of_help_beside_keyword_search(empty):
    fixes = FIXES | {"kettle": (KETTLE, f"{DESCALING} See {HELP}/descaling too.")}
    novel = ticket("novel", FOREIGN, "Sporting results lie outside our remit.")
    empty.conversations.add(*many(49, fixes), novel)
    empty.articles.add(ARTICLES)
    done = invoke("-w", empty.path, "evaluate", "--model", "bm25")
    assert done.returncode == 0, done.stderr
    measures = empty.report().answers
    for hits in (measures.found, measures.keyword_search):
        assert (hits.close.count, hits.close.of) == (9, 10)
        assert (hits.article_first.count, hits.article_first.of) == (1, 1)
    assert (measures.spoke.count, measures.spoke.of) == (9, 10)
    assert all(line in " ".join(done.stdout.split()) for line in measures.lines())


def damage(workspace, part, name="arrays.safetensors"):
    [path] = (workspace.path / "models" / part).glob(f"*/{name}")
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize(("part", "tickets"), [("answers", []), ("passages", ["kettle"])])
@pytest.mark.parametrize("name", ["arrays.safetensors", "model.json", "manifest.json"])
def test_a_damaged_part_is_left_out_with_one_message_and_training_mends_it(
    desk, workspace, part, tickets, name
):
    damage(workspace, part, name)
    for verb in ("answers", "search"):
        done = invoke("-w", workspace.path, verb, KETTLE)
        assert done.stderr.count("is damaged") == 1 and "`rejoinder train`" in done.stderr
        found = getattr(workspace, verb)(KETTLE)
        assert (sources(found), pages(found)) == (tickets, ["descaling"])
        assert json.loads(done.stdout)["notice"] == found.notice
    workspace.train("bm25")
    assert workspace.answers(KETTLE) == desk.answers(KETTLE)


def test_a_damaged_index_is_an_error_if_there_are_no_articles(tmp_path):
    damage(workspace := indexed(tmp_path, one_of_each()), "answers")
    for verb in ("answers", "search"):
        done = invoke("-w", workspace.path, verb, KETTLE)
        assert done.returncode and not done.stdout
        assert done.stderr.count("is damaged") == 1 and "`rejoinder train`" in done.stderr
    with pytest.raises(RejoinderError, match="damaged"):
        workspace.answers(KETTLE)


def test_the_old_index_is_freed_before_the_new_one_is_loaded(workspace, monkeypatch):
    load, loaded, held = AnswerModel.load, [], []

    def watched(saved):
        held.append(sum(index() is not None for index in loaded))
        model = load(saved)
        loaded.append(weakref.ref(model.index))
        return model

    monkeypatch.setattr(AnswerModel, "load", watched)
    workspace.answers(KETTLE)
    workspace.articles.remove("warranty")
    workspace.answers(KETTLE)  # The index is unchanged, and is not loaded again.
    workspace.train("bm25")
    workspace.answers(KETTLE)
    assert held == [0, 0]


def test_a_conversations_id_is_the_same_once_it_has_a_status_or_a_link(empty, tmp_path):
    record = chat(KETTLE, DESCALING)
    bare, later = Conversation.from_record(record), {"status": "solved", "url": f"{HELP}/41"}
    assert content_id(bare) == content_id(replace(bare, **later))
    for version in (record, record | later):
        empty.import_files(write(tmp_path / "history.jsonl", [version]))
    [stored] = empty.export()
    assert stored.items() >= later.items()


@on_both
@pytest.mark.slow
def test_a_replica_takes_up_votes_articles_and_training(workspace):
    """Replicas share the database and the folder."""
    replica = Workspace(workspace.path)
    last = replica.answers(HEATER).tickets[-1]
    vote(workspace, HEATER, "inserted", answer=last.id)
    eventually(lambda: replica.answers(HEATER).tickets[0].id == last.id, 20)
    workspace.articles.remove("descaling")
    eventually(lambda: not replica.answers(KETTLE).articles, 20)
    workspace.conversations.add(ticket("wok", "My wok is rusty.", "Scour it, then bake on oil."))
    workspace.train("bm25")
    eventually(lambda: sources(replica.answers("Rusty wok")) == ["wok"], 20)
    assert replica.answers(HEATER) == workspace.answers(HEATER)


@pytest.mark.parametrize("agent", ["dust", "socket"])
def test_between_equal_answers_the_agents_own_is_first(tmp_path, agent):
    rivals = [ticket(id, HEATER, REMEDIES[id], agent=f"Agent {id}") for id in ("dust", "socket")]
    found = indexed(tmp_path, one_of_each() + rivals).answers(
        chat(HEATER) | {"agent": f"Agent {agent}"}
    )
    assert sources(found)[0] == agent


def test_an_empty_file_holds_up_no_withdrawal(empty, tmp_path):
    (folder := tmp_path / "help").mkdir()
    for name, text in ("empty", ""), ("kettle", DESCALING), ("old", "Use a wire brush."):
        (folder / f"{name}.md").write_text(text)
    empty.articles.import_files(folder)
    (folder / "old.md").unlink()
    (folder / "new.md").write_text("Use a soft cloth.")
    assert empty.articles.import_files(folder).withdrawn == 1
