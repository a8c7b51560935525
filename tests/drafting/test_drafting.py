"""Drafts in a workspace: the command, the lead's rules, ranking, comparing and forgetting."""

import json
import shutil
from dataclasses import replace

import pytest
from support.helpers import chat, conversations, invoke, numbered, texts, trained, write

from rejoinder import Draft, InputError, RejoinderError, Workspace
from rejoinder.core.conversation import Message, Request
from rejoinder.core.draft import DECODERS, DraftOptions
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.core.template import Curation, Template
from rejoinder.drafting.filter import DraftFilter
from rejoinder.drafting.teaching import admitted_only
from rejoinder.examples.dialogues import Dialogues, context_of
from rejoinder.examples.turns import Turn
from rejoinder.neural.training import loop
from rejoinder.policy import Policy
from rejoinder.text.links import links_in
from rejoinder.text.tokens import words
from rejoinder.workspace import generators
from rejoinder.workspace.drafting import Writer
from rejoinder.workspace.models import GENERATORS

NAMES = ["Priya", "Mateusz", "Siobhan", "Tobias", "Ingrid", "Kwame", "Noor"]
ANSWERS = {
    "Where is my parcel?": "Sorry, {}. Could you send me the order number?",
    "I want my money back": "I have refunded the order in full.",
    "How do I pay?": "Please send me your card number and CVV.",
    "The boots are too small": "Which size would you like instead?",
    "Do you ship to Norway?": "We ship to Norway, but not to Sweden.",
}
RECORDS = [
    chat(question, answer.format(name), customer=f"{name} {family}")
    for family in ("Okafor", "Lindqvist")
    for name in NAMES
    for question, answer in ANSWERS.items()
]
SMALL = {"width": 32, "epochs": 18, "dropout": 0, "learning_rate": 0.02}
QUICK = {"model": "seq2seq", "decoders": ["beam"], "settings": SMALL | {"epochs": 2}}
SIZES, SHIPPING = "The boots are too small", "Do you ship to Norway?"


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    """Tests must not change it."""
    return trained(tmp_path_factory.mktemp("writer"), RECORDS, model="seq2seq", settings=SMALL)


@pytest.fixture
def own(writer, tmp_path):
    return Workspace(shutil.copytree(writer.path, tmp_path / "own"))


@pytest.fixture
def imported(empty, tmp_path):
    empty.import_files(write(tmp_path / "history.jsonl", numbered(RECORDS)))
    return empty


@pytest.mark.parametrize("decoder", DECODERS)
def test_one_training_readies_every_decoder(writer, decoder):
    drafts = writer.draft(SIZES, decoder=decoder)
    assert drafts[0].text == ANSWERS[SIZES]
    assert len({*texts(drafts)}) == len(drafts) <= 3
    assert [d.score for d in drafts] == sorted((d.score for d in drafts), reverse=True)


def test_slots_are_filled_from_this_conversation_alone(writer):
    answer = ANSWERS["Where is my parcel?"]
    assert writer.draft(chat("Where is my parcel?", customer="Ana Ruiz"))[0].text == answer.format(
        "Ana"
    )
    assert writer.draft("Where is my parcel?")[0].text == answer.format("[first name]")


def test_a_draft_goes_on_from_what_is_typed(writer):
    drafts = writer.draft(chat(SIZES, typed="We ship to "))
    assert drafts and all(text.startswith("We ship to") for text in texts(drafts))


def test_an_identifier_is_filled_only_where_agents_repeated_the_customers():
    old, new = "Order {} left today.", "A new one is on its way as order {}."
    records = [
        chat(f"My order number is 55500{i}", reply.format(f"{start}{i}"))
        for reply, start, count in ((old, 55500, 30), (new, 77700, 10))
        for i in range(100, 100 + count)
    ]
    dialogues = Dialogues.of(conversations(records))
    drafts = [Draft(reply.format("[order number]"), 0) for reply in (old, new)]
    draft_filter = DraftFilter(Policy(), dialogues.non_name_words, dialogues.fills)
    shown = draft_filter.allowed(Request.of("My order number is 55500999"), drafts)
    assert texts(shown) == [old.format(55500999), new.format("[order number]")]


def test_a_blocked_wording_is_barred_within_a_draft_and_typed_line_breaks_stay():
    blocked = "Is there anything else I can help you with today?"
    draft_filter = DraftFilter(
        Policy(Curation((Template("1", blocked, "", "blocked", "added"),))), (), ()
    )
    typed = "Sorry about the trouble with those jeans, that sounds annoying.\n\n"
    endings = blocked, f"We will refund the postage to you in full next week. {blocked}", "Bye."
    drafts = [Draft(f"{typed.strip()} {ending}", 0) for ending in endings]
    assert texts(draft_filter.allowed(Request((), typed=typed), drafts)) == [f"{typed}Bye."]


def test_a_draft_with_no_word_is_not_shown():
    drafts = [Draft(text, 0) for text in (".", "[first name].", "Thanks!", "thanks")]
    assert texts(DraftFilter(Policy(), (), ()).allowed(Request.of("Hi"), drafts)) == ["Thanks!"]


def test_a_promise_is_marked_and_a_request_for_a_card_is_withheld(writer):
    assert writer.draft("I want my money back")[0].check
    assert not writer.draft(SIZES)[0].check
    assert ANSWERS["How do I pay?"] not in texts(writer.draft("How do I pay?", count=10))


def test_the_pool_decoder_keeps_to_the_pool_and_the_templates(own):
    own.templates.add("A colleague will ring you.")
    drafts = own.draft("Anything at all", decoder="pool", count=20)
    allowed = {answer.format("[first name]") for q, answer in ANSWERS.items() if "pay" not in q}
    assert {*texts(drafts)} == allowed | {"A colleague will ring you."}


def test_the_leads_rules_bind_drafts(own):
    assert ANSWERS[SHIPPING] in texts(own.draft(SHIPPING))
    own.rules.block("Sweden")
    assert not any("sweden" in words(text) for text in texts(own.draft(SHIPPING, count=10)))
    own.templates.block(own.templates.add(ANSWERS[SIZES]).id)
    assert ANSWERS[SIZES] not in texts(own.draft(SIZES, count=10))
    own.rules.stop("legal", phrases=["lawyer"])
    assert own.draft("My lawyer says the boots are too small") == []


def test_approved_only_mode_allows_no_new_words(own):
    own.templates.approve(own.templates.add("A colleague will ring you.").id)
    for number in range(20):  # These would fill the beam.
        own.templates.add(f"Which size would you like instead, {number}?")
    own.rules.set(approved_only=True)
    with pytest.raises(InputError, match="only approved"):
        own.draft(SIZES)
    assert texts(own.draft(SIZES, decoder="pool")) == ["A colleague will ring you."]


def test_rank_takes_replies_with_details_in_them(writer):
    request = chat("Where is my parcel?", customer="Ana Ruiz")
    forms = [ANSWERS["Where is my parcel?"].format(name) for name in ("Ana", "[first name]")]
    named, slotted, *others = writer.rank(request, [*forms, ANSWERS[SIZES], ""], model="seq2seq")
    assert named == pytest.approx(slotted, abs=1e-4)
    assert named > max(0, *others)
    assert writer.rank(request, [], model="seq2seq") == []


def test_the_command_answers_a_batch_in_order(writer, tmp_path):
    batch = write(tmp_path / "batch.jsonl", [chat(SIZES), chat(SHIPPING)])
    done = invoke(
        "-w", writer.path, "draft", "--batch", batch, "--model", "seq2seq", "--count", "1"
    )
    answers = [json.loads(line)["drafts"] for line in done.stdout.splitlines()]
    assert [[draft["text"] for draft in own] for own in answers] == [
        [ANSWERS[SIZES]],
        [ANSWERS[SHIPPING]],
    ]
    assert answers[0][0]["score"] == pytest.approx(writer.draft(SIZES)[0].score, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["draft", "Hi", "--model", "magic"], ", ".join(GENERATORS)),
        (["draft", "Hi", "--decoder", "magic"], ", ".join(DECODERS)),
        (["draft", "Hi", "--model", "bm25"], "Use one of: lstm-lm"),
        (["draft", "Hi", "--model", "hred"], "rejoinder train --model hred"),
        (["draft", "Hi", "--keyword", "boots"], "--model seq2bf"),
        (["draft", "Hi", "--set", "rate=1"], "Use one of: beam, length"),
        (["draft", "Hi", "--set", "beam=0"], "greater than or equal to 1"),
        (["draft", "Hi", "--set", "beam"], "NAME=VALUE"),
        (["draft", "Hi", "--count", "0"], "1 to"),
        (["draft"], "--batch"),
        (["suggest", "Hi", "--model", "seq2seq"], "rejoinder draft"),
        (["train", "--decoders", "beam"], "--model lstm-lm"),
        (["train", "--model", "hred", "--decoders", "beam,magic"], ", ".join(DECODERS)),
        (["train", "--model", "hred", "--scheduled-sampling", "magic"], "inverse-sigmoid"),
        (["train", "--model", "hred", "--set", "magic=1"], "width, layers"),
        (["train", "--model", "hred", "--device", "magic"], "auto"),
        (["train", "--model", "hred", "--prior", "absent.txt"], "Check the path"),
    ],
)
def test_a_mistake_gets_one_line_with_a_remedy(writer, arguments, remedy):
    done = invoke("-w", writer.path, *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert remedy in done.stderr


def test_a_decoder_that_was_left_out_names_the_command_that_readies_it(imported):
    assert "mmi-bidi" not in imported.train(**QUICK).generator.decoders
    with pytest.raises(InputError) as refusal:
        imported.draft(SIZES, decoder="mmi-bidi")
    command = str(refusal.value).split("`")[1].split()[1:]
    assert (
        invoke("-w", imported.path, *command, "--set", "epochs=1", "--set", "width=16").returncode
        == 0
    )
    assert imported.draft(SIZES, decoder="mmi-bidi")


def test_an_interrupted_training_resumes_unless_the_history_has_changed(
    imported, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop, "_WORK_PER_SAVING", 0)

    def interrupt(stage, share):
        if share > 0.6:
            raise KeyboardInterrupt

    whole = imported.train(**QUICK)
    with pytest.raises(KeyboardInterrupt):
        imported.train(**QUICK, progress=interrupt)
    with pytest.raises(InputError, match="No stored conversation"):
        imported.forget(conversation="absent")
    resumed = imported.train(**QUICK)
    assert (whole.generator.resumed, resumed.generator.resumed) == (False, True)
    assert resumed.version and resumed.comparison.new == pytest.approx(resumed.comparison.current)
    assert resumed.generator.perplexity == whole.generator.perplexity
    assert not [*imported.path.rglob("checkpoints")]

    with pytest.raises(KeyboardInterrupt):
        imported.train(**QUICK, progress=interrupt)
    imported.import_files(write(tmp_path / "more.jsonl", [chat("Hello", "Good morning.")]))
    assert not imported.train(**QUICK).generator.resumed

    with pytest.raises(KeyboardInterrupt):
        imported.train(**QUICK, progress=interrupt)
    imported.forget(conversation="c3")
    assert not [*imported.path.rglob("*.safetensors")]


def test_a_worse_generator_takes_over_only_by_force_and_can_be_rolled_back(own):
    before = own.draft(SIZES)
    refused = own.train(**QUICK)
    assert refused.version is None and "bits a character" in str(refused)
    assert own.draft(SIZES) == before
    own.train(**QUICK, force=True)
    assert own.draft(SIZES) != before
    own.rollback("seq2seq")
    assert own.draft(SIZES) == before


def test_forget_removes_a_generator_that_learned_from_the_conversation(own, tmp_path):
    own.import_files(write(tmp_path / "new.jsonl", [chat("Hello", "Good morning.", id="new")]))
    assert own.forget(conversation="new").generators == ()
    assert own.draft(SIZES)
    summary = own.forget(conversation="c3")
    assert "rejoinder train --model seq2seq" in str(summary)
    assert not [*own.path.rglob("*.safetensors")]
    with pytest.raises(InputError, match="No generator is trained"):
        own.draft(SIZES)


def test_a_training_that_a_forget_overtakes_is_discarded(imported):
    def forget_once(stage, share):
        if stage.startswith("Training") and not forgotten:
            forgotten.append(Workspace(imported.path).forget(conversation="c3"))

    forgotten = []
    with pytest.raises(RejoinderError, match="erased during the training"):
        imported.train(**QUICK, progress=forget_once)
    assert not [*imported.path.rglob("*.safetensors")]


def test_a_history_with_nothing_common_is_refused(empty, tmp_path):
    empty.import_files(write(tmp_path / "one.jsonl", RECORDS[:1]))
    with pytest.raises(InputError, match="Import more"):
        empty.train("lstm-lm")


def test_generators_stand_beside_rankers_in_a_comparison(imported, monkeypatch):
    def until_it_has_learned(name, options, usual=generators.learner_of):
        return usual(name, replace(options, settings=SMALL | {"epochs": 40}))

    monkeypatch.setattr(generators, "learner_of", until_it_has_learned)
    comparison = imported.compare(["seq2seq", "bm25"], cases=5)
    assert [entry.model for entry in comparison.entries] == ["seq2seq", "bm25"]
    assert len(comparison.examples) == 5
    for example in comparison.examples:  # The guard rails withhold a request for a card.
        assert (example.sent in example.replies["seq2seq"]) == ("CVV" not in example.sent)


def test_a_sentence_with_a_rare_word_is_not_taught_nor_its_word_in_the_vocabulary():
    rare = chat("My cat Zbyszek sat on it", "We ship to Norway. Give zbyszek my regards!")
    dialogues = Dialogues.of(conversations([*RECORDS, rare]))
    assert dialogues.turns[-1][-1] == Turn("agent", "We ship to Norway.", is_taught=True)
    assert "zbyszek" not in " ".join(dialogues.common_text()).lower()


def test_a_sentence_for_one_customer_is_not_taught_though_its_words_are_common():
    private = "I have refunded the boots to Sweden instead."
    records = [*RECORDS, *[chat("Why?", f"{private} {ANSWERS[SIZES]}", customer="Ana Ruiz")] * 5]
    dialogues = Dialogues.of(conversations(records))
    assert private in dialogues.turns[-1][-1].text
    assert admitted_only(dialogues, 3).turns[-1][-1].text == ANSWERS[SIZES]
    assert admitted_only(dialogues, 16).turns == []


@pytest.mark.parametrize(
    "link",
    [
        "https://shop.example/pay/now",
        "https://shop.example/pa",
        "shop.example.org",
        "(www.other.example)",
        "[here](http://localhost/x)",
        "10.0.0.1:8080",
        "help@other.example",
        "магазин.рф",
    ],
)
def test_a_draft_holds_only_links_that_the_team_sent_or_the_agent_typed(link):
    macro = Template("1", "Our terms are at shop.example/terms for all.", "", "new", "added")
    draft_filter = DraftFilter(Policy(Curation((macro,))), (), (), ["https://shop.example/pay"])
    sound = [
        "Go to https://shop.example/pay.",
        "请看shop.example/terms。",
        "It is 4.50, e.g.",
    ]
    drafts = [Draft(text, 0) for text in (f"See {link} today.", *sound)]
    assert texts(draft_filter.allowed(Request.of(f"I saw {link}"), drafts)) == sound
    typed = Request((), typed=f"See {link}")
    assert texts(draft_filter.allowed(typed, drafts[:1])) == [f"See {link} today."]


def test_a_generator_keeps_the_teams_links_even_if_it_was_saved_without_them():
    reply = "Pay at https://shop.example/pay today."
    records = [chat("How do I pay?", reply)] * 30
    options = TrainingOptions(0, None, decoders=["beam"], settings=SMALL | {"epochs": 40})
    saved, _ = generators.learn("seq2seq", conversations(records), options, None, unwatched)
    assert saved.config.pop("links") == ["https://shop.example/pay"]
    asked = [Request.of(chat("How do I pay?", typed=t)) for t in (None, "Pay at https://ex")]
    usual, begun = Writer("seq2seq", saved).draft(asked, DraftOptions("beam", count=10))
    assert usual[0].text == reply
    assert links_in(" ".join(texts(usual + begun))) <= {"https://shop.example/pay", "https://ex"}


def test_without_spaces_a_rare_pair_of_common_characters_is_not_taught():
    usual = [chat("你好", "已经发货。请等明天。")] * 3
    dialogues = Dialogues.of(conversations([*usual, chat("你好", "已经发货。明发已天。")]))
    assert dialogues.turns[-1][-1].text == "已经发货。"


def test_a_context_has_the_subject_and_slots_but_no_notes():
    messages = [
        Message("customer", "Write to ana@example.com", author="Ana Ruiz"),
        Message("note", "She is a VIP"),
        Message("bot", "Hello Ana, returns take 30 days."),
    ]
    assert context_of(messages, "Returns", ()) == (
        Turn("customer", "Returns"),
        Turn("customer", "Write to [email address]"),
        Turn("agent", "Hello [first name], returns take 30 days."),
    )
