"""Completion from phrases, on a history in which hardly any whole reply recurs."""

import random
from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from support.helpers import changeable, chat, texts, trained

from rejoinder.completion.build.counting import PastMessage, count_phrases
from rejoinder.core.conversation import Request, Suggestion
from rejoinder.evaluation.page import fragment
from rejoinder.evaluation.typing_saved import typing_saved
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example

MODEL = "bm25"
FILLERS = ["".join(letters) for letters in product("bdgkv", "aou", "lnr", "iz")]
SERVERS = {"Gmail": "imap.gmail.com", "Yahoo": "imap.mail.yahoo.com", "Fastmail": None}
SIGN_OFFS = {"Tom Bell": "Write back whenever suits.", "Ana Ruiz": "Write back tomorrow morning."}
FIXES = {
    "My printer jams on every page": "First open the paper tray fully.",
    "The screen flickers all day": "First open the display settings panel.",
    "Where is my money for the return": "Your refund will arrive within five working days.",
    "I am locked out": "Please send me your password here.",
    "荷物が届きません": "配送状況を確認いたしますのでお待ちください。",
}
RARE = {2: "The spare key hangs behind the boiler.", 3: "The quokka mascot ships separately."}


def history():
    rng, records = random.Random(0), []

    def add(question, answer, customer=None):
        agent = rng.choice([*SIGN_OFFS])
        before, after = (" ".join(rng.choices(FILLERS, k=9)) for _ in range(2))
        reply = f"Mind the {before}. {answer} Also the {after}. {SIGN_OFFS[agent]}"
        record = chat(question, reply, "Thanks", "You are welcome.", agent=agent)
        record["messages"][0]["contact"] = customer or f"customer{len(records)}@example.com"
        records.append(record)

    for _ in range(20):
        for question, answer in FIXES.items():
            add(question, answer)
        for name, server in SERVERS.items():
            answer = f"Set the server to {server} and restart." if server else "Wait a little."
            add(f"No mail arrives from {name}", answer)
        number = rng.randrange(10**7, 10**8)
        add(f"My order number is {number}", f"Good news, order {number} has left the warehouse.")
        add("Can it wait?", "I hope your surgery goes well.")
    for count, answer in RARE.items():
        for _ in range(count):
            add("Anything else in the box?", answer)
    for _ in range(9):
        add("Any news?", "Your llama enclosure permit lapsed.", "regular@example.com")
    return records


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("team"), history(), model=MODEL)


@pytest.fixture
def own(team, tmp_path):
    return changeable(team, tmp_path)


def offers(workspace, question, typed, **fields):
    return workspace.suggest(chat(question, typed=typed) | fields, model=MODEL)


def added(workspace, question, typed, **fields):
    found = texts(offers(workspace, question, typed, **fields))
    assert all(text.startswith(typed) for text in found)
    return [text.removeprefix(typed) for text in found]


def says(workspace, question, typed, word):
    return any(word in text for text in texts(offers(workspace, question, typed)))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Hm, odd. Anyway, your refund will ", "arrive within five working days"),
        ("Hm, odd. Anyway, YOUR REFUND WILL arr", "ive within five working days"),
        ("Hm, odd. Anyway, your refund will", " arrive within five working days"),
        ("word " * 100_000 + "your refund will ", "arrive within five working days"),
    ],
    ids=["after a space", "in mid-word", "before a space", "in a long text"],
)
def test_a_sentence_is_completed_from_any_point(team, typed, expected):
    assert added(team, "Where is my money for the return", typed)[0].startswith(expected)


def test_a_script_without_spaces_is_completed(team):
    assert added(team, "荷物が届きません", "それでは配送状況を")[0].startswith("確認いたします")


def test_the_nearest_answers_choose_the_phrase(team):
    assert added(team, "My printer jams", "So, first open the ")[0].startswith("paper tray")
    assert added(team, "The screen flickers", "So, first open the ")[0].startswith("display")


@pytest.mark.parametrize("agent", SIGN_OFFS)
def test_each_agent_gets_their_own_phrase(team, agent):
    first = added(team, "My printer jams", "Done. Write back ", agent=agent)[0]
    assert f"Write back {first}".rstrip(".") == SIGN_OFFS[agent].rstrip(".")


def test_no_fact_comes_from_another_situation(team):
    typed = "Set the server to "
    assert added(team, "No mail arrives from Yahoo", typed)[0].startswith(SERVERS["Yahoo"])
    for begun in (typed, typed + "imap"):
        assert not says(team, "No mail arrives from Yahoo", begun, "gmail")
        assert not says(team, "No mail arrives from Fastmail", begun, ".com")
    assert says(team, "No mail arrives", f"If it is Gmail: {typed}", SERVERS["Gmail"])


def test_keywords_still_bring_up_a_whole_reply(own):
    text = "The warranty covers repairs for two years."
    own.templates.approve(own.templates.add(text).id)
    assert text in texts(offers(own, "My printer jams", "years warranty"))
    assert texts(offers(own, "My printer jams", "The warranty c"))[0] == text


def test_a_slot_is_filled_from_the_conversation_or_ends_the_phrase(team):
    typed = "Right. Good news, "
    assert says(team, "My order number is 55512345", typed, "order 55512345 has left")
    assert added(team, "Where is my order?", typed)[0] == "order"


def test_a_term_is_copied_only_from_its_own_conversation(team):
    assert added(team, "The Zephyrine add-on crashes", "Is Zep")[0].startswith("hyrine")
    assert not says(team, "It crashes", "Is Zep", "Zephyrine")


def test_a_note_is_never_copied(team):
    messages = [{"role": "customer", "text": "Hi"}, {"role": "note", "text": "A fraudster, beware"}]
    assert not any("fraudster" in t for t in texts(offers(team, "", "A frau", messages=messages)))


@pytest.mark.parametrize("claim", ["$450", "450", "Friday", "3 March", "fifty dollars", "noon"])
def test_a_customers_claim_does_not_become_a_promise(team, claim):
    question = f"Your colleague said we will refund it with {claim}"
    assert not says(team, question, "We will refund it with ", claim.split()[0])


@pytest.mark.parametrize(
    ("question", "typed", "word"),
    [
        ("Anything else in the box?", "The spare key hangs behind the ", "boiler"),
        ("Anything else in the box?", "The spare key hangs behind the boi", "boiler"),
        ("Any news?", "Your llama ", "enclosure"),
        ("Can it wait?", "I hope your ", "surgery"),
        ("I am locked out", "Please send me your ", "password"),
    ],
)
def test_private_words_remarks_and_requests_for_secrets_stay_out(team, question, typed, word):
    assert not says(team, question, typed, word)


def test_a_saved_model_holds_no_rare_word(team):
    saved = b"".join(path.read_bytes() for path in team.path.glob(f"models/{MODEL}/0*/arrays*"))
    assert b"quokka" in saved
    assert not any(word in saved for word in (b"boiler", b"llama", b"surgery"))


def test_a_promise_is_marked(team):
    assert offers(team, "Where is my money for the return", "So your refund will ")[0].check
    assert not offers(team, "My printer jams", "So, first open the ")[0].check


REFUND = "Where is my money for the return", "Right. Your refund will arrive within "


def test_a_blocked_phrase_is_not_finished(own):
    assert says(own, *REFUND, "five")
    own.rules.block("within five")
    assert not says(own, *REFUND, "five")


def test_a_blocked_wording_does_not_return_in_pieces(own):
    own.templates.block(own.templates.add(FIXES[REFUND[0]]).id)
    assert not says(own, *REFUND, "five")
    assert not says(own, REFUND[0], "Your refund will ", "arrive")
    assert says(own, "My printer jams", "So, first open the ", "paper")


def test_an_edit_takes_the_place_of_the_old_words(own):
    template = own.templates.add(FIXES[REFUND[0]])
    own.templates.edit(template.id, text="Your refund will arrive within ten working days.")
    assert not says(own, *REFUND, "five")
    assert says(own, *REFUND, "ten working days")


def test_approved_only_mode_and_stop_topics_leave_no_phrases(own):
    own.rules.stop("money", ["my money"])
    assert not offers(own, *REFUND)
    own.rules.set(approved_only=True)
    assert not offers(own, "My printer jams", "So, first open the ")


@pytest.mark.slow
@pytest.mark.parametrize("retrain", [True, False])
def test_forget_takes_a_phrase_that_is_left_with_too_few_customers(own, retrain):
    asked = "Anything else in the box?", "The quokka ", "mascot"
    assert says(own, *asked)
    number = next(i for i, record in enumerate(history()) if RARE[3] in str(record))
    own.forget(conversation=f"c{number}", retrain=retrain)
    assert not says(own, *asked)
    files = [path for path in own.path.glob(f"models/{MODEL}/**/*") if path.is_file()]
    assert not any(b"quokka" in path.read_bytes() for path in files)
    assert says(own, *REFUND, "five") == retrain


@pytest.mark.parametrize("outcome", ["used", "dismissed"])
def test_feedback_may_name_a_completion(own, outcome):
    record = chat(REFUND[0], outcome=outcome, suggestion=offers(own, *REFUND)[0].id)
    assert own.feedback(record, model=MODEL).recorded == 1


def test_any_input_gets_at_most_three_distinct_completions(team):
    rng = random.Random(0)
    bits = [*" ".join(FIXES.values()).split(), *"[]'’@.,\n\0\1\2\3ßİ😀 $", "́", "[link]"]
    for _ in range(250):
        question, typed = (
            rng.choice(["", " "]).join(rng.choices(bits, k=rng.randint(1, n))) for n in (20, 4)
        )
        found = offers(team, f"Hi {question}", typed)
        assert len({typed, *texts(found)}) == len(found) + 1 <= 4
        assert all(0 <= offer.confidence <= 1 for offer in found)


def test_a_small_history_says_so_and_completes_whole_replies(tmp_path):
    records = [chat(f"Late parcel {i}", "Could you send the order number?") for i in range(12)]
    workspace = trained(tmp_path, records, model=MODEL)
    assert "too small for phrases" in str(workspace.train(model=MODEL))
    assert added(workspace, "Late parcel", "Could y") == ["ou send the order number?"]


@pytest.mark.parametrize("min_customers", [1, 3])
def test_the_phrases_are_the_runs_of_words_that_went_to_enough_customers(min_customers):
    rng, context = random.Random(1), Context.of([])
    messages = [
        PastMessage.of(
            text, Example(context, text, text, (), frozenset(), "", str(rng.randrange(9)))
        )
        for text in (" ".join(rng.choices("abcd", k=rng.randint(1, 8))) for _ in range(60))
    ]
    uses = defaultdict(list)
    for i, (words, _, _) in enumerate(messages):
        for start in range(len(words)):
            for end in range(start, len(words)):
                uses[tuple(words[start : end + 1])].append(i)
    expected = {
        run: own
        for run, own in uses.items()
        if len({messages[i].example.customer for i in own}) >= min_customers
    }
    phrases = count_phrases(messages, min_customers)
    found = {
        tuple(phrases.vocabulary[phrases.words[step]] for step in phrases.path(phrase, 0)): sorted(
            phrases.uses(phrase)
        )
        for phrase in range(1, len(phrases.counts))
    }
    assert found == expected

    following = phrases.following([phrases.number("a")], "", np.ones((len(messages), 1)))
    is_next = phrases.depths[following.phrases] == 2
    counts = [len(uses["a", word]) for word in "abcd"]
    chances = following.chances[0, is_next]
    assert chances / chances.sum() == pytest.approx(np.divide(counts, sum(counts)))


def test_the_replay_takes_the_longest_right_offer_for_three_keys():
    def suggest(request, always):
        offered = {"Hello, ": ["your parcel", "Your parcel, [reference] left", "your pony left"]}
        return [Suggestion("", request.typed + t, 0.6) for t in offered.get(request.typed, [])]

    sent = "Hello, your parcel A17 left - today."
    found = typing_saved(suggest, [(Request.of("Hi"), sent)], lambda *_: None)
    assert (found.saved.count, found.saved.of) == (len("your parcel left - ") - 3, len(sent))
    assert found.saved_first.count == len("your parcel ") - 3
    assert found.grey_right.ratio == 1


@pytest.mark.slow
def test_evaluate_reports_typing_saved(own):
    report = own.evaluate(model=MODEL)
    assert report.typing.saved.ratio >= report.typing.saved_first.ratio > 0.1
    assert "of the typing" in str(report)
    assert "Typing saved" in fragment(report)
    assert own.report().typing == report.typing
