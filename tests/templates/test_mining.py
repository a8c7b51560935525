import random
from dataclasses import replace

import numpy as np
import pytest
from support.helpers import chat, conversations

from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.template import Template, Usage
from rejoinder.examples.history import History
from rejoinder.replies.build.learning import learn
from rejoinder.sample import invent_history
from rejoinder.templates.mining import cluster, mine, mine_own
from rejoinder.templates.titles import MAX_TITLE_LENGTH, titles
from rejoinder.templates.usage import covering_macros, usage
from rejoinder.text.sameness import Wording, reply_id
from rejoinder.workspace.models import ranker_kind

AGENTS = ["Ana", "Ben", "Cleo", "Dev"]
SHIPS = "Your parcel leaves our warehouse as soon as it is packed."
RESET = "Open the settings page and choose a new password."
WASH = "Wash the jacket cold and hang it up to dry."
GIFT = "Gift wrapping is offered at the checkout."
STOCK = "That lamp is available in the blue finish."
NO_STOCK = "That lamp is not available in the blue finish."
RETURNS = "You can send any unworn item back to our shop within {} days for a full refund."


def said(reply, times, agents=AGENTS, on=None, asked=None):
    records = []
    for i in range(times):
        question = asked or f"A question: {reply[:25]}"
        records.append(chat(question, reply, agent=agents[i % len(agents)]))
        if on:
            records[-1]["messages"][1]["time"] = f"{on}T09:00:00Z"
    return records


def learned(records, model="smart-reply"):
    history, options = History.of(conversations(records)), TrainingOptions()
    learner = ranker_kind(model).learner(options)
    return history.examples, learn(history, learner, options, lambda *_: None)


def examples_of(records):
    return History.of(conversations(records)).examples


def texts(templates):
    return [template.text for template in templates]


def macro(text, **fields):
    return Template(reply_id(text), text, "A macro", origin="imported", **fields)


@pytest.fixture(scope="module")
def desk():
    return learned(
        said(SHIPS, 12)
        + said(SHIPS.replace("Your", "Thanks, your"), 4)
        + said(RESET, 14)
        + said(WASH, 5)
        + said(GIFT, 5)
        + said(STOCK, 11, asked="Do you have the lamp?")
        + said(NO_STOCK, 10, asked="Do you have the lamp?")
        + said(RETURNS.format(30), 13, asked="Can I return it?")
        + said(RETURNS.format(60), 9, asked="Can I return it?")
    )


@pytest.fixture(scope="module")
def sample():
    return learned(invent_history(120))


def test_near_duplicates_merge_but_other_negations_and_numbers_do_not(desk):
    assert {t.text: t.usage.count for t in mine(*desk)} == {
        SHIPS: 16,
        RESET: 14,
        RETURNS.format(30): 13,
        STOCK: 11,
        NO_STOCK: 10,
        RETURNS.format(60): 9,
        WASH: 5,
        GIFT: 5,
    }


@pytest.mark.parametrize("count", [1, 3, 20])
def test_templates_are_that_many_real_replies_most_used_first(sample, count):
    templates = mine(*sample, count=count)
    real = {(reply.id, reply.text) for reply in sample[1].pool.replies}
    assert len({(t.id, t.text) for t in templates} & real) == len(templates) == count
    counts = [template.usage.count for template in templates]
    assert counts == sorted(counts, reverse=True)
    assert all(0 < len(template.title) <= MAX_TITLE_LENGTH for template in templates)


def test_the_same_seed_gives_the_same_library(sample):
    assert len(sample[1].pool.replies) > 8 * 3  # or k-means would have nothing to do
    assert mine(*sample, count=3, seed=7) == mine(*sample, count=3, seed=7)


def test_a_cluster_is_led_by_its_member_nearest_the_centre():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(60, 4)) + 30 * np.eye(4)[np.arange(60) % 3]
    replies = [Wording("It is not ready" if i < 6 else "It is ready") for i in range(60)]
    clusters = cluster(replies, vectors, np.ones(60), 3, seed=0)
    assert sorted(members for _, members in clusters) == [
        *([i, i + 3] for i in range(3)),
        *(list(range(i, 60, 3)) for i in range(6, 9)),
    ]
    for central, members in clusters:
        distances = np.linalg.norm(vectors[members] - vectors[members].mean(axis=0), axis=1)
        assert distances[members.index(central)] == pytest.approx(distances.min())


def test_near_duplicates_come_only_when_the_count_needs_them(desk):
    assert set(texts(mine(*desk, count=8))) == set(texts(mine(*desk)))
    assert len(mine(*desk, count=9)) == len(mine(*desk, count=500)) == len(desk[1].pool.replies)


def test_several_agents_beat_one(desk):
    examples = examples_of(said(WASH, 12, ["Ana"]) + said(GIFT, 8))
    assert texts(mine(examples, desk[1], count=1)) == [GIFT]
    unnamed = [replace(example, agent=None) for example in examples]
    assert texts(mine(unnamed, desk[1], count=1)) == [WASH]


def test_recent_replies_beat_old_ones(desk):
    for year, winner in [(2024, GIFT), (2026, WASH)]:
        records = said(WASH, 12, on=f"{year}-03-01") + said(GIFT, 5, on="2026-03-02")
        assert texts(mine(examples_of(records), desk[1], count=1)) == [winner]


def test_what_the_pool_withholds_is_never_mined(desk):
    _, model = desk
    private = "Sorry that your husband threw the kettle away."
    examples = examples_of(said(private, 9, ["Ana"]) + said(RESET, 9, ["Ana"]) + said(WASH, 3))
    weights = model.pool.weights * [reply.text != RESET for reply in model.pool.replies]
    model = replace(model, pool=replace(model.pool, weights=weights))
    found = mine(examples, model, count=50) + mine_own(examples, model, [])
    assert WASH in texts(found)
    assert not {private, RESET} & set(texts(found))


def test_paragraphs_are_mined_where_whole_emails_never_repeat():
    rng, recurring = random.Random(0), [SHIPS, RESET, WASH, GIFT]

    def one_off():
        return " ".join("".join(rng.choices("aeioubdklmnprst", k=6)) for _ in range(12)) + "."

    emails = ["\n\n".join([one_off(), *rng.sample(recurring, 2)]) for _ in range(30)]
    templates = mine(*learned([chat("Please help me.", email) for email in emails]))
    assert {t.text: t.usage.count for t in templates} == {
        paragraph: sum(paragraph in email for email in emails) for paragraph in recurring
    }
    assert all(template.is_paragraph for template in templates)


def test_a_pool_of_one_reply_in_another_script():
    reply = "您好，退款会原路退回到您的银行卡，请注意查收银行发来的到账通知。"
    examples, model = learned(said(reply, 3, asked="退款退到哪里？"))
    (template,) = mine(examples, model)
    assert (template.text, template.is_paragraph) == (reply, False)
    assert template.title in ("退款会原路退回到您的银行卡", "请注意查收银行发来的到账通知")
    assert mine(examples, model, count=5) == [template]
    assert mine([], model) == mine_own(examples, model, [template]) == []


def test_bad_requests_name_the_remedy(desk):
    with pytest.raises(InputError, match="rejoinder train"):
        mine(*learned(said(WASH, 4), "bm25"))
    for options in ({"count": 0}, {"count": 10**9}, {"seed": -1}):
        with pytest.raises(InputError, match="use a number"):
            mine(*desk, **options)


def test_an_agent_owns_what_they_often_send_and_the_team_lacks(desk):
    examples = examples_of(
        said(SHIPS.replace("Your", "Thanks, your"), 6, ["Ana"])
        + said(WASH, 5, ["Ana"])
        + said(WASH, 3, ["Ben"])
        + said(GIFT, 4, ["Ben"])
        + said(RESET, 2, ["Cleo"])
        + said(STOCK, 9, [None])
    )
    own = mine_own(examples, desk[1], [macro(SHIPS)])
    assert [(t.owner, t.text) for t in own] == [("Ana", WASH), ("Ben", GIFT)]


def test_usage_counts_near_duplicates_and_former_wordings():
    examples = examples_of(
        said(STOCK, 1, ["Ben"], on="2026-05-01")
        + said(STOCK.lower() + " Thanks!", 5, ["Ana"], on="2026-01-01")
        + said(NO_STOCK, 3, on="2026-06-01")
    )
    edited = macro("We have it in blue.", former=(STOCK,))
    used = Usage(6, {"Ana": 5, "Ben": 1}, "2026-05-01T09:00:00Z", ("c0", "c5", "c4", "c3", "c2"))
    assert usage([macro(STOCK), edited, macro(WASH)], examples) == [used, used, Usage()]
    assert usage([macro(WASH)], []) == [Usage()]
    assert usage([], examples) == []


def test_an_email_counts_once_though_it_and_its_paragraph_both_match():
    records = [chat("Help", f"{WASH}\n\n{end}") for end in ("Hello.", "Thanks.")]
    examples = examples_of(records)
    assert len(examples) == 4
    assert usage([macro(WASH)], examples)[0].count == 2


def test_the_closest_macro_covers_a_template():
    macros = [macro(f"Hi [first name]! {STOCK}"), macro(RETURNS.format(60)), macro(f"Hi! {WASH}")]
    macros.append(macro(WASH))
    mined = [macro(text) for text in (STOCK, NO_STOCK, RETURNS.format(30), WASH)]
    assert covering_macros(mined, macros) == [macros[0].id, None, None, macros[3].id]
    assert covering_macros(mined, []) == [None] * 4


def test_titles_are_the_telling_words():
    assert titles(
        [
            "ok, great!",
            "Hi [first name], thanks for reaching out! Your invoice is attached. Have a nice day.",
            "Здравствуйте! Спасибо за обращение, посылка уже передана в службу доставки.",
            "Clear the cookies and cached files of your browser and then sign in once more.",
        ]
    ) == [
        "Ok, great",
        "Your invoice is attached",
        "Посылка уже передана в службу доставки",
        "Clear the cookies and cached files of your…",
    ]
