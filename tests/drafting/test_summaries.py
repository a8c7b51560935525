"""Hand-over summaries: the extractive one, transcripts, published models, and the command."""

import json

import pytest
from support.helpers import chat, invoke, write

from rejoinder import InputError, Summary
from rejoinder.core.conversation import Message, Request
from rejoinder.formats.sequences import read_sequences
from rejoinder.privacy.recitation import Style, adds_no_name
from rejoinder.text.transcripts import Layout, read_transcript

TICKET = chat(
    "Hello there! The blender from my last order arrived with a cracked jug. Lovely weather.",
    "Sorry to hear that. What is your order number?",
    "It is 48213-77",
    "Thank you. I have sent a new jug for the blender. Could you send a photo of the crack?",
    id="t1",
)


def lines(summary):
    return dict(line.split(": ", 1) for line in summary.summary.split("\n"))


def test_with_no_model_the_summary_is_extractive_and_says_so(empty):
    note = {"role": "note", "text": "Third cracked jug from this courier."}
    summary = empty.summarize(TICKET | {"messages": [*TICKET["messages"], note]})
    assert lines(summary) == {
        "Customer": "The blender from my last order arrived with a cracked jug.",
        "Details": "order number 48213-77",
        "Agent did or promised": "I have sent a new jug for the blender.",
        "Note": "Third cracked jug from this courier.",
        "Status": "awaiting the customer's answer.",
    }
    assert summary.method == "extractive"
    assert "extractive" in summary.notice and "lab train pointer" in summary.notice
    assert not empty.path.exists()


@pytest.mark.parametrize(
    ("greeting", "wish", "answer"),
    [
        ("你好。", "我的订单 88213456 还没有到，我想退款。", "已经为您退款，三天内到账。"),
        ("Здравствуйте! ", "Мой заказ 88213456 не пришёл.", "Мы отправили заказ повторно."),
        ("Habari! ", "Kifurushi changu 88213456 hakijafika.", "Kifurushi kitafika kesho."),
    ],
)
def test_it_works_in_other_languages(empty, greeting, wish, answer):
    summary = empty.summarize(chat(greeting + wish, answer))
    assert lines(summary)["Customer"] == wish and answer in lines(summary).values()
    assert lines(summary)["Details"].endswith(" 88213456")


@pytest.mark.parametrize(
    ("more", "status"),
    [
        (None, "no agent has replied yet."),
        ([], "the agent wrote last."),
        (["Thanks!"], "the customer wrote last."),
        (["The replacement lamp flickers too."], "awaiting our reply."),
    ],
)
def test_it_says_where_things_stand(empty, more, status):
    replies = [] if more is None else ["I have sent another.", *more]
    summary = empty.summarize(chat("My lamp is broken.", *replies))
    assert lines(summary)["Status"] == status
    assert ("flickers" in summary.summary) == (status == "awaiting our reply.")


def test_secrets_are_masked_as_on_import(empty):
    summary = empty.summarize("Card 4111 1111 1111 1111 was charged twice, my password is hunter22")
    assert "charged twice" in summary.summary
    assert "4111" not in summary.summary and "hunter22" not in summary.summary


def test_nothing_and_very_much_can_be_summarised(empty):
    for nothing in " ", {"messages": []}:
        assert empty.summarize(nothing).summary == ""
    huge = chat("My lamp is broken. " + "x" * 1_900_000, *["a1" * 200, "?!"] * 2000)
    assert len(summary := empty.summarize(huge).summary) < 3000 and "lamp" in summary


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("Agent: Hello\nCustomer: It broke\nat once", ["agent", "customer"]),
        ("Ana: It broke\nBo: How?\nAna: It fell", ["customer", "agent", "customer"]),
        ("Order: 123\nProblem: it broke", ["customer"]),
        ("Hello,\nCustomer: that is me", ["customer"]),
    ],
)
def test_a_transcript_is_told_from_a_message(text, roles):
    assert [message.role for message in read_transcript(text)] == roles


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("#Person1#: {0}\n#Person2#: b", "#Person1#: Hello\n#Person2#: It broke"),
        ("Kunde: {0}\r\nBerater: b\r\nKunde: c", "Berater: Hello\r\nKunde: It broke"),
        ("AGENT: {0} USER: b AGENT: c", "AGENT: Hello USER: It broke"),
        ("[customer] {0}\n\n[agent] b", "[agent] Hello\n\n[customer] It broke"),
        ("客户：{0}\n客服：b", "客服：Hello\n客户：It broke"),
        ("Ana{0}: a\nBo{0}: b\nAna{0}: c", "Agent: Hello\nCustomer: It broke"),
        ("my {0} fails\nsorry\n", "Hello\nIt broke"),
    ],
)
def test_a_conversation_is_written_out_as_the_training_sources_were(source, written):
    layout = Layout.of([source.format(number) for number in range(6)])
    messages = Message("agent", "Hello"), Message("system", "…"), Message("customer", "It\nbroke")
    assert layout.write(messages) == written
    named = "Agent greets Customer." if "Person" in source else "#Person1# greets #Person2#."
    assert layout.with_roles("#Person1# greets #Person2#.", messages) == named


PAIRS = [
    *((f"My lamp {n} broke.", "Customer reports a broken lamp.") for n in range(20)),
    *((f"I am Maria, of flat {n}.", "Maria wants a refund.") for n in range(3)),
    *((f"No parcel on day {n}.", "A parcel for Okafor was lost.") for n in range(3)),
    *((f"Bill {n} is wrong.", "It was sent to the court.") for n in range(3)),
    *[("Hello?", "Customer lost the court case and wants a divorce.")] * 5,
]


@pytest.mark.parametrize(
    ("summary", "is_allowed"),
    [
        ("Customer reports a broken desk.", True),
        ("Zelda wants a refund.", True),
        ("Maria wants a refund.", False),
        ("A desk for Okafor was lost.", False),
        ("Customer wants a divorce.", False),
        ("Customer lost the court.", False),
    ],
)
def test_a_summary_adds_no_name_or_phrase_of_another_conversation(summary, is_allowed):
    assert Style.of(PAIRS).allows(summary, "I am Zelda, and my desk broke.") == is_allowed


def test_without_a_style_a_summary_still_adds_no_name():
    source = "Customer: I am Zelda, and my desk broke."
    assert adds_no_name("The customer, Zelda, wants a refund.", source)
    assert not adds_no_name("Maria wants a refund.", source)


def test_a_conversation_with_a_summary_is_a_pair(tmp_path):
    record = chat("It broke.", "Sent.", subject="Lamp", summary="A new lamp is sent.")
    shape, [(source, target)] = read_sequences(write(tmp_path / "pairs.jsonl", [record]))
    assert (shape, target.text) == ("pairs", record["summary"])
    assert source.text == "Customer: Lamp. It broke.\nAgent: Sent."


def test_the_command_takes_an_id_a_text_or_a_file(empty, tmp_path):
    empty.conversations.add(TICKET)
    transcript, expected = Layout().write(Request.of(TICKET).messages), empty.summarize(TICKET)
    (text := tmp_path / "chat.txt").write_text(transcript)
    (indented := tmp_path / "chat.json").write_text(json.dumps(TICKET, indent=2))
    (listed := tmp_path / "chats.json").write_text(json.dumps([TICKET] * 3, indent=2))
    batch = write(tmp_path / "batch.jsonl", [TICKET, {"source": transcript}])
    for given in ["t1"], ["--conversation", "t1"], [transcript], [text], [indented]:
        done = invoke("-w", empty.path, "summarize", *given)
        assert (done.stdout.strip(), done.stderr.strip()) == (expected.summary, expected.notice)
    for given, count in ([batch], 2), (["--batch", batch], 2), ([listed], 3), (["t1", "--json"], 1):
        answers = invoke("-w", empty.path, "summarize", *given).stdout.splitlines()
        assert [Summary(**json.loads(answer)) for answer in answers] == [expected] * count


def test_the_command_refuses_what_it_cannot_use(empty, tmp_path):
    empty.conversations.add(TICKET)
    broken = write(tmp_path / "broken.jsonl", [TICKET, {"messages": 3}])
    for given, cause in [
        ([], "Give one of"),
        (["t1", "--use", "extractive"], "Give one of"),
        (["t2"], "no stored conversation or file called 't2'"),
        ([broken], "line 2"),
        ([write(tmp_path / "tickets.csv", ["id,role,text"])], "rejoinder import"),
        (["--batch", broken], "line 2"),
        (["t1", "--model", "pointer"], "lab train pointer"),
        (["--use", tmp_path / "missing"], "There is no summariser"),
    ]:
        done = invoke("-w", empty.path, "summarize", *given)
        assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


@pytest.fixture(scope="module")
def tiny_bart(tmp_path_factory):
    """The folder of a model with random weights and 32 positions, which favours one word."""
    import tokenizers
    import transformers

    known = ["<s>", "<pad>", "</s>", "<unk>", "jug", "blender"]
    pieces = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: i for i, word in enumerate(known)}, "<unk>")
    )
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    pieces.add_special_tokens(known[:4])
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}
    config = transformers.BartConfig(vocab_size=6, d_model=8, max_position_embeddings=32, **sizes)
    model, folder = transformers.BartForConditionalGeneration(config), tmp_path_factory.mktemp("b")
    model.final_logits_bias[0, known.index("jug")] = 20
    model.save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=pieces).save_pretrained(folder)
    return folder


@pytest.mark.torch
def test_a_t5_model_can_be_used_too(empty, tiny_bart, tmp_path):
    import transformers

    sizes = {"d_model": 8, "d_kv": 8, "d_ff": 8, "num_layers": 1, "num_heads": 1}
    config = transformers.T5Config(vocab_size=6, decoder_start_token_id=0, **sizes)
    model = transformers.T5ForConditionalGeneration(config)
    model.generation_config.suppress_tokens = [0, 2, 3]  # They spell nothing.
    model.generation_config.begin_suppress_tokens = [1]  # the end
    model.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny_bart).save_pretrained(tmp_path)
    summary = empty.summarize(TICKET, model=tmp_path)
    assert summary.method == "pretrained" and {*summary.summary.split()} <= {"jug", "blender"}


@pytest.mark.torch
def test_a_published_model_writes_the_summary_and_outlasts_an_erasure(empty, tiny_bart, tmp_path):
    empty.conversations.add(TICKET)
    summary = empty.summarize(TICKET, model=tiny_bart)  # The ticket is longer than it can read.
    assert summary.method == "pretrained" and summary.summary.startswith("jug jug jug")

    assert empty.use_summarizer(tiny_bart) == "pretrained"
    with pytest.raises(InputError, match="Cannot use"):
        empty.use_summarizer(tmp_path)
    assert not empty.forget(conversation="t1").summarizer
    assert empty.summarize(TICKET) == summary
    empty.use_summarizer("extractive")
    assert empty.summarize(TICKET).method == "extractive"
