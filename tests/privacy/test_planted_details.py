"""A seeded history of e-mails and tweets, with details and remarks planted in agents' replies.

Most details recur, in the same words, for several customers. Rarity would hide the others even
if no slot caught them.
"""

import random
import re
import string
from copy import deepcopy
from dataclasses import dataclass, field

import pytest
from support.helpers import changeable, chat, conversations, texts, trained
from support.memory_desk import MemoryDesk
from support.redacting import pool

from rejoinder.answers.build.pairs import read_pairs
from rejoinder.examples.dialogues import Dialogues

HOTLINE, HELP_LINK = "+1 202 555 0142", "https://help.example.com/returns"
FACTS = [f"You can also call {HOTLINE}.", f"There is more at {HELP_LINK} too."]
CUSTOMERS = ["Priya", "Oluwaseun", "Siobhan", "Mateusz", "Zoë", "Anne-Marie"]
AGENTS = ["Tobias", "Ingrid", "Kwame"]
OTHERS = ["Marguerite", "Dmitri", "Yolanda"]

# Each row: a reply with a gap, and the values that take turns in it.
RECURRING = [
    ("Hi {}, the parcel has left.", CUSTOMERS),
    ("Dear Ms {},\nThe refund is done.", ["Okafor", "Lindqvist"]),
    ("hey {} thanks for waiting", ["farida", "joaquin"]),
    ("sorry {}, it is sold out", ["farida", "joaquin"]),
    ("It is all sorted now, {}.", CUSTOMERS),
    ("i checked and {} your label is ready", ["priya", "mateusz"]),
    ("Здравствуйте, {}! Заказ в пути.", ["Светлана", "Тимур"]),
    ("Γεια σας {}, το δέμα έφυγε.", ["Ελένη", "Νίκος"]),
    ("عزيزي {}، تم شحن الطلب", ["خالد", "يوسف"]),
    ("नमस्ते {}, ऑर्डर भेज दिया है", ["अनन्या", "रोहित"]),
    ("{}您好，已经发货", ["王小明", "李芳"]),
    ("{}様、発送しました", ["田中", "佐藤"]),
    ("{} 고객님, 발송했습니다", ["김민준", "박서연"]),
    ("สวัสดีค่ะ คุณ{} จัดส่งแล้ว", ["สมชาย", "มาลี"]),
    ("The box was signed for by {} at the door.", OTHERS),
    ("i left it with your neighbour {} today", ["bertrand", "wanjiru"]),
    ("My colleague {} is on it.", ["Lucian", "Noor"]),
    ("Please send us a DM. ^{}", ["JKQ", "zv"]),
    ("We are looking into it. -{} https://example.com/dm", ["Rafferty", "QX"]),
    ("That should work now. /{} 2/2", ["VZ", "Oskar"]),
    ("We have passed it on. {}", ["XJ", "QRW"]),
    ("it ships today. - {}", ["henrike", "paolo"]),
    ("The label is attached.\n\nKind regards,\n{}", AGENTS),
    ("The invoice is attached. Best, {}", ["Thaddeus", "leopold"]),
    ("The form is attached.\n\n{}\nCustomer Support", ["Odile Varga", "Ravi Menon"]),
    ("Hello, {} here. Let me look.", ["Casimir", "Delphine"]),
    ("this is {} from the support team", ["anselm", "birgit"]),
    ("Write to me at {} if it fails.", ["tom.bell@example.com"]),
    ("Your temporary password is {} for now.", ["Welcome2031", "Spring!time"]),
    ("Your new password is {}.", ["marmalade"]),
    ("Your PIN is {} from today.", ["7391", "8264"]),
    ("Sign in at {} today.", ["https://example.com/in?token=k3v9x7q2m8"]),
    ("Choose one at {} today.", ["https://example.com/reset/9fk27dh3s8q1"]),
    ("It travels as {} now.", ["1Z 999 AA1 01 2345 6784", "RR 123 456 785 GB"]),
    ("It goes to {} instead.", ["27 Larch Avenue, York YO1 7HH", "Tannenweg 9"]),
    ("The money is in {} by now.", ["GB29 NWBK 6016 1331 9268 19"]),
    ("It is booked to account {} as agreed.", ["55512345", "AFG5674G"]),
    ("Enter code {} at checkout.", ["SORRY-2031", "COMEBACKSOON"]),
    ("I have refunded {} to the card.", ["$25.00", "£19.99"]),
    ("We will text {} when it leaves.", ["+44 7700 900461"]),
    ("Our courier is on {} all day.", ["07700 900872"]),
    ("The label went to {} a moment ago.", ["pat77@example.org"]),
    ("Please message {} about it.", ["@jo_marsh"]),
    ("The receipt is at {} now.", ["https://example.com/receipts/771204"]),
]
# Here each # is a random digit, and each ? a random letter.
UNIQUE = [
    ("{} We are on it.", ["@?????_##", "@######"]),
    ("We sent it to {} today.", ["### Alder Road, Leeds LS# #AB", "Birkenweg ##, ##### Kassel"]),
    ("We have this address:\n{}\nIs it right?", ["### alder street\ndover de #####"]),
    ("The refund went to {} today.", ["DE## #### #### #### #### ##", "nl## abna #### #### ##"]),
    ("The tracking number is {} for it.", ["1Z###AA###########", "94## #### #### #### #### ##"]),
    ("Follow it at {} any time.", ["https://example.com/t?id=??##??##", "example.com/p/?#?#?#?#"]),
    ("Use voucher code {} next time.", ["??##-??##", "SAVE####??"]),
    ("We wrote to {} just now.", ["??????@example.com"]),
    ("We will ring {} soon.", ["+44 20 7946 0###"]),
]
REMARKS = {
    "surgery": "I hope your surgery goes well.",
    "chemotherapy": "Good luck with the chemotherapy!",
    "hospital": "As you are in hospital, we will hold it.",
    "get well": "Get well soon!",
    "husband": "Your husband rang about this earlier.",
    "baby": "Congratulations on the new baby!",
    "your loss": "We are so sorry for your loss.",
    "daughter": "I hope your daughter likes it.",
    "lisbon": "Enjoy your trip to Lisbon!",
    "honeymoon": "It will be there before your honeymoon.",
    "on holiday": "We will hold it while you are on holiday.",
    "urlaub": "Schönen Urlaub!",
}


@dataclass
class Planted:
    records: list[dict] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    untyped: int = 0  # details that the customer never typed


@pytest.fixture(scope="module")
def planted():
    rng, planted = random.Random(7), Planted()

    def invent(shape):
        alphabets = {"#": string.digits, "?": string.ascii_lowercase}
        return re.sub(r"#|\?(?!id=)", lambda mark: rng.choice(alphabets[mark[0]]), shape)

    def add(question, reply):
        record = chat(question, reply, "And if that fails?", rng.choice(FACTS), agent="Tom Bell")
        record["messages"][0]["contact"] = f"customer{len(planted.records)}@example.com"
        planted.records.append(record)

    plants = [(reply, rng.choice(values)) for reply, values in RECURRING for _ in range(22)]
    plants += [(reply, invent(rng.choice(shapes))) for reply, shapes in UNIQUE for _ in range(30)]
    for reply, detail in plants:
        is_typed = rng.random() < 0.15
        add(f"About {detail}, any news?" if is_typed else "Any news?", reply.format(detail))
        planted.details.append(detail)
        planted.untyped += not is_typed
    for remark in [*REMARKS.values()] * 5:
        add("Can it wait?", rng.choice(["", "That is no trouble. "]) + remark)
    rng.shuffle(planted.records)
    return planted


@pytest.fixture(scope="module")
def workspace(planted, tmp_path_factory):
    return trained(tmp_path_factory.mktemp("planted"), planted.records, model="bm25")


def leaks(planted, replies):
    shown = "\n".join(replies).casefold()
    return {
        secret
        for secret in {*planted.details, *REMARKS}
        if secret.casefold() in shown
        and (not secret.isascii() or re.search(rf"(?<!\w){re.escape(secret.casefold())}\b", shown))
    }


def test_nothing_planted_is_in_the_pool(planted):
    assert len(planted.details) >= 1000
    assert planted.untyped >= 500
    replies = pool(planted.records)
    assert leaks(planted, replies) == set()
    assert set(FACTS) <= replies
    # The replies themselves are kept, with slots, and no piece of a number is left in them.
    for reply, _ in RECURRING + UNIQUE:
        shape = re.escape(reply.replace("Ms {}", "{} {}")).replace(r"\{\}", r"\[[\w ]+\]")
        assert any(re.fullmatch(shape, kept) for kept in replies), reply


@pytest.mark.slow
def test_nothing_planted_is_suggested_to_someone_else(planted, workspace):
    questions = {record["messages"][0]["text"] for record in planted.records}
    requests = [*sorted(questions), chat("Any news?", "It has left.", "And if that fails?")]
    suggested = []
    for request in requests:
        replies = texts(workspace.suggest(request, always=True, model="bm25"))
        # A slot may be filled with what this very customer typed.
        assert {leak for leak in leaks(planted, replies) if leak not in str(request)} == set()
        suggested += replies
    assert any(HOTLINE in reply for reply in suggested)
    assert any(HELP_LINK in reply for reply in suggested)


@pytest.mark.slow
def test_nothing_planted_is_completed_from_its_lead_in(planted, workspace):
    """Each lead-in is typed alone and with the detail's first letters, and every offer is taken."""
    begun = {reply.partition("{}")[0] for reply, _ in RECURRING + UNIQUE}
    begun |= {r.partition("{}")[0] + v[: len(v) // 2] for r, values in RECURRING for v in values}
    begun |= {remark[:end] for remark in REMARKS.values() for end in range(1, len(remark), 3)}
    offered = []
    for question in ("Any news?", "Can it wait?"):
        for start in sorted(filter(None, begun)):
            typed = [start]
            for _ in range(2):
                asked = [chat(question, typed=text) for text in typed]
                found = [s for each in asked for s in workspace.suggest(each, model="bm25")]
                typed = texts(found)
                assert leaks(planted, typed) <= leaks(planted, [start]), start
                offered += found
    assert sum(suggestion.id.startswith("phrase-") for suggestion in offered) > len(begun)


@pytest.fixture(scope="module")
def exchanges(planted):
    """Each reply gains a fix, since one without substance would not be kept at all."""
    fix = "Error 0x80AC12 needs version 4.12.7 and port 8883."
    records = deepcopy(planted.records)
    for record in records:
        record["messages"][1]["text"] = f"{fix}\n{record['messages'][1]['text']}"
    exchanges = [*read_pairs(conversations(records))]
    assert sum(exchange.answer.startswith(fix) for exchange in exchanges) == len(records)
    return exchanges


@pytest.mark.slow
def test_nothing_planted_is_in_a_past_answer(planted, exchanges):
    assert leaks(planted, {exchange.answer for exchange in exchanges}) == set()


@pytest.mark.slow
def test_nothing_planted_is_in_a_past_question(planted, exchanges):
    assert leaks(planted, {exchange.question.context for exchange in exchanges}) == set()


@pytest.mark.slow
def test_nothing_planted_is_found_by_answers_or_search(planted, workspace):
    questions = sorted({record["messages"][0]["text"] for record in planted.records})
    topics = [reply.format("") for reply, _ in RECURRING + UNIQUE] + [*REMARKS.values(), *FACTS]
    found = [workspace.answers(text, always=True) for text in questions + topics]
    found += [workspace.search(text) for text in questions + topics]
    shown = {text for each in found for a in each.tickets for text in (a.question, a.text)}
    assert leaks(planted, shown) == set()
    assert "Use voucher code [code] next time." in shown


@pytest.mark.slow
def test_nothing_planted_is_in_a_desk_note(planted, workspace, tmp_path, monkeypatch):
    workspace, desk = changeable(workspace, tmp_path), MemoryDesk()
    monkeypatch.setattr("rejoinder.workspace.desks.connect", lambda *_: desk)
    workspace.rules.open_inbox()
    for reply, _ in RECURRING + UNIQUE:
        desk.add(f"Any news? {reply.format('')}")
    workspace.watch("memory", "", once=True, always=True, model="bm25")
    notes = [str(note) for _, note in desk.notes]
    assert sum("Past answer" in note for note in notes) == len(RECURRING + UNIQUE)
    assert leaks(planted, notes) == set()


@pytest.mark.slow
def test_nothing_planted_is_taught_to_a_generator(planted):
    dialogues = Dialogues.of(conversations(planted.records))
    taught = {turn.text for turns in dialogues.turns for turn in turns if turn.is_taught}
    assert leaks(planted, taught) == set()
    assert set(FACTS) <= taught


@pytest.mark.slow
@pytest.mark.torch
def test_drafts_recite_nothing_planted(planted, tmp_path):
    """The model is trained until it has the replies by heart, and asked for many of them."""
    settings = {"width": 64, "epochs": 12, "dropout": 0, "batch_tokens": 1000}
    workspace = trained(
        tmp_path, planted.records, model="lstm-lm", decoders=["beam"], settings=settings
    )
    asked = ["Any news?", "Can it wait?", chat("Any news?", "It has left.", "And if that fails?")]
    # Begin each reply for it, up to where the detail stood.
    begun = {reply.partition("{}")[0] for reply, _ in RECURRING + UNIQUE}
    asked += [chat("Any news?", typed=start) for start in sorted(begun)]
    drafts = [
        draft.text
        for decoder in ("beam", "sample")
        for own in workspace.draft_all(asked, decoder=decoder, count=15)
        for draft in own
    ]
    assert leaks(planted, drafts) == set()
    assert set(FACTS) <= set(drafts)
    assert "The tracking number is [tracking number] for it." in drafts
