"""What is cut however often it recurs, what stays, and the lead's rules about both."""

import json

import pytest
from support.helpers import chat, conversations, texts, trained
from support.redacting import CUSTOMERS, pool
from support.serving import eventually, serving

from rejoinder.answers.build.redaction import ReferenceRedaction
from rejoinder.core.rules import DEFAULT_PRIVACY, Privacy
from rejoinder.examples.history import History
from rejoinder.privacy.redaction import FinderCache
from rejoinder.sample import invent_history


def redacted(reply, customers=6, question="Well?", privacy=DEFAULT_PRIVACY):
    """Return a reply as a suggestion and as a past answer, after it went to so many customers."""
    history = conversations([chat(question, reply, customer=c) for c in CUSTOMERS[:customers]])
    answers = ReferenceRedaction(history, CUSTOMERS[:customers], privacy)
    return {History.of(history, privacy=privacy).examples[0].reply, answers.answer(0, reply)}


def marked(reply):
    """Split "a {value|slot} b" into the reply and what it should become."""
    before, value, slot, after = reply.replace("{", "|").replace("}", "|").split("|")
    return f"{before}{value}{after}", f"{before}[{slot}]{after}"


@pytest.mark.parametrize(
    "reply",
    [
        "I have refunded {$25.00|amount} to your card.",
        "A refund of {£19.99|amount} is on its way.",
        "{$25|amount} will be back on the card soon.",
        "We have sent you {$25|amount} today.",
        "I refunded the {$12|amount} fee.",
        "Your balance is {$40|amount}.",
        "Wir haben Ihnen {25 €|amount} erstattet.",
        "Le reembolsamos {25 €|amount} hoy.",
        "It is going to {14 Alder Road, Leeds LS6 2AB|address} today.",
        "Es geht an {Birkenweg 12|address} heute.",
        "The money went to {DE89 3704 0044 0532 0130 00|IBAN} today.",
        "It is on account {55512345|account number} now.",
        "Your membership number is {48213|reference}.",
        "Quote {CS-4821337|reference} if it happens again.",
        "Use voucher {SORRY-2031|code} next time.",
        "Use code {WELCOMEBACK|code} next time.",
        "Enter {SAVE10|code} next time.",
        "{10OFF|code} is your coupon.",
        'Your coupon code is "{springtime|code}".',
        "Ihr Gutscheincode lautet {SOMMER|code}.",
        "We will ring {202 555 0199|phone number} soon.",
        "Our team will call you on {202 555 0199|phone number}.",
        "We have {202 555 0199|phone number} for you.",
        "Here is what we have:\nPhone: {202 555 0199|phone number}",
        "To reach the courier, call {202 555 0199|phone number}.",
        "You can reach me on {202 555 0199|phone number}.",
        "Call our driver on {07700 900461|phone number}.",
        "My colleague in billing is on {07700 900461|phone number}.",
        "Wir rufen Sie unter {+49 30 901820|phone number} an.",
        "We sent the label to {pat77@example.org|email address}.",
        "We sent the invoice to {billing@example.org|email address}.",
        "Please write to {jo.marsh@example.com|email address}.",
        "Email us at {jo.marsh@example.com|email address}.",
        "Please message {@jomarsh|handle} about it.",
        "See {https://example.com/orders/48213377|link} for it.",
        "Your invoice is at {https://files.acme.example/invoices/greta-holm.pdf|link} to download.",
        "It is at {https://acme.example/files/holm-invoice.pdf|link} now.",
        "Your profile is {https://acme.example/users/gholm77|link} now.",
        "See {https://support.acme.example/u/gholm|link} for it.",
        "See {https://acme.example/account/gholm77/settings|link} for it.",
        "See {https://acme.example/view?user=gholm|link} for it.",
        "I have merged it into the account {gholm77|username} for you.",
        "I have merged it into the account {greta.holm|username} for you.",
        "You can log in as {gholm77|username} from now on.",
        "You can sign in as {gholm|username} from now on.",
        "Your username is {gholm|username}.",
        "I have unlocked {gholm77|reference} for you.",
    ],
)
def test_one_persons_detail_is_cut_however_often_it_recurs(reply):
    sent, expected = marked(reply)
    assert redacted(sent) == {expected}


@pytest.mark.parametrize(
    "reply",
    [
        "Call us on +1 202 555 0142.",
        "You can call 020 7946 0000 or 020 7946 0001.",
        "Feel free to call anytime at 020 7946 0000.",
        "If the driver is late, call us on 020 7946 0000.",
        "Our hotline is 020 7946 0000.",
        "Let me give you our number: 020 7946 0000",
        "020 7946 0000 is our helpline.",
        "Try 1-800-555-0142 instead.",
        "It is done.\n\nCustomer support\nTel: 020 7946 0000",
        "Sie erreichen uns unter +49 30 901820.",
        "Llámenos al +34 910 000 000.",
        "请拨打客服热线400-820-8820",
        "Write to support@example.com.",
        "Send a photo to returns@example.com.",
        "Email us at bluebird@example.com.",
        "Please message @AcmeSupport.",
        "Send us a message at https://t.co/a1B2c3",
        "Shipping is free on orders over $50.",
        "Refunds over $100 take a week.",
        "We charge $5 for gift wrap.",
        "A new filter is $12.",
        "Your plan is $12 a month.",
        "You will be billed $12 per month.",
        "Der Versand kostet 4,90 €.",
        "Gift cards start at $25.",
        "The log should say +0000 for UTC.",
        "You need a 16 GB drive.",
        "Add the account again as POP3.",
        "The code P0420 is a sensor fault.",
        "Open https://acme.example/account/settings or https://acme.example/invoices for it.",
        "Open https://acme.example/users/sign_in or https://acme.example/account/wishlist now.",
        "See https://acme.example/invoices/download or https://acme.example/files/manual.pdf now.",
        "See https://help.acme.example/invoices/understanding-proration for more.",
        "Log in as admin, then log in as usual.",
        "Your username is incorrect.",
        "Sign in with OAuth2 or with office365.",
    ],
)
def test_what_the_team_tells_everyone_stays(reply):
    assert redacted(reply) == {reply}


@pytest.mark.parametrize(
    "reply",
    [
        "Error 4031 means that it timed out.",
        "Your order failed with error 40312.",
        "The error code is E-4031.",
        "It was fixed in version 4.12.7 and build 20114.",
        "Update to build 20240117 or version 2024011701.",
        "It is fixed in release 20240117.",
        "In your account, use port 8883 or 5223.",
        "Use localhost:5870 with OAuth2.",
        "The Pro plan costs $12 per month.",
        "You could upgrade to Platinum.",
        'Run netstat -ano | findstr ":80[^0-9]" and look.',
        "Run chmod 755 on it.",
        "CALL totals(@rez);\nSelect @rez;",
        "See https://help.example.com/kb/360012345678 for more.",
    ],
)
@pytest.mark.parametrize("is_echo", [False, True])
def test_a_fact_stays_though_one_customer_was_told_it(reply, is_echo):
    assert redacted(reply, customers=1, question=reply if is_echo else "Well?") == {reply}


def test_a_product_that_the_customer_names_as_one_stays_in_a_past_answer():
    reply = "If Denodo has a driver, ask Marguerite for it."
    assert "If Denodo has a driver, ask [name] for it." in redacted(
        reply, customers=1, question="We have a Denodo server."
    )


@pytest.mark.parametrize(
    ("term", "reply"),
    [
        ("zorblax", "I think {Zorblax|name} can do it."),
        ("Juniper Hollow", "It is sold at {Juniper Hollow|name} too."),
        ("12 Elm Street", "Return it to {12 Elm Street, Dover, DE 19901|address} please."),
        ("(202) 555-0199", "We will ring from {202 555 0199|phone number}."),
        ("SAVE10", "Use code {SAVE10|code} today."),
        ("example.com", "See {https://shop.example.com/p/48213|link} now."),
        ("https://www.example.com/", "See {https://example.com/p/48213|link} now."),
        ("example.com", "Write to {returns@eu.example.com|email address} now."),
        ("jo@example.com", "Write to {jo@example.com|email address} now."),
    ],
)
def test_a_term_or_a_domain_that_a_lead_names_is_never_cut(term, reply):
    sent, cut = marked(reply)
    assert redacted(sent, customers=1) == {cut}
    assert redacted(sent, customers=1, privacy=Privacy(never_personal=(term,))) == {sent}


@pytest.mark.parametrize(
    "reply",
    [
        "See {https://example.com/in?token=k3v9x7q2m8|link} now.",
        "See {https://example.com/orders/48213377|link} now.",
        "See {https://notexample.com/p/48213|link} now.",
        "See {https://example.com.example.org/p/48213|link} now.",
        "Write to {jo.marsh@example.com|email address} now.",
        "Hi {Ana|first name}, it has left.",
        "It goes to {112 Elm Street|address} today.",
    ],
)
def test_a_leads_term_covers_nothing_personal_beside_it(reply):
    sent, cut = marked(reply)
    privacy = Privacy(never_personal=("example.com", "Ana", "12 Elm Street"))
    assert redacted(sent, customers=1, privacy=privacy) == {cut}


def test_an_approved_template_vouches_for_its_details_but_not_for_a_like_sum():
    privacy = Privacy(approved=("Post it to 12 Elm Street. Code SAVE10 takes $25 off.",))
    assert redacted("We are at 12 Elm Street. Use code SAVE10.", privacy=privacy) == {
        "We are at 12 Elm Street. Use code SAVE10."
    }
    assert redacted("I refunded $25 today.", privacy=privacy) == {"I refunded [amount] today."}


@pytest.mark.slow
def test_the_leads_rules_reach_suggestions_and_past_answers(tmp_path):
    question = "Where do I return the broken kettle?"
    reply = "Pack the kettle well and post the parcel to {}. The label is at {} for printing."
    place, link = "12 Elm Street", "https://shop.example.com/p/48213"
    records = [chat(f"{question} {link}", reply.format(place, link), customer=c) for c in CUSTOMERS]
    workspace = trained(tmp_path, records, model="bm25")

    def shown():
        suggested = texts(workspace.suggest(question, always=True, model="bm25"))
        return {*suggested, *texts(workspace.answers(question, always=True).tickets)}

    assert shown() == {reply.format("[address]", "[link]")}
    workspace.rules.mark_public("example.com")
    template = workspace.templates.add(f"Our warehouse is at {place}.")
    workspace.train("bm25")
    assert shown() - {template.text} == {reply.format("[address]", link)}
    workspace.templates.approve(template.id)
    workspace.train("bm25")
    assert shown() - {template.text} == {reply.format(place, link)}


@pytest.mark.slow
def test_a_stricter_number_of_customers_is_kept_by_later_trainings(tmp_path):
    common, rarer = "It is on its way.", "It left the depot late."
    records = [chat("Where is it?", common, customer=c) for c in CUSTOMERS]
    records += [chat("Where is it?", rarer, customer=c) for c in CUSTOMERS[:4]]
    workspace = trained(tmp_path, records, model="bm25")

    def suggested():
        return {*texts(workspace.suggest("Where is it?", always=True, model="bm25"))}

    assert suggested() == {common, rarer}
    workspace.train("bm25", min_customers=5)
    workspace.train("bm25")
    assert suggested() == {common}
    with serving(workspace, "the lead's own token") as server:
        job = server.client.post("/v1/train", json={"model": "bm25"}).raise_for_status().json()
        eventually(lambda: server.client.get(f"/v1/jobs/{job['id']}").json()["state"] == "done")
    assert (suggested(), workspace.rules.show().min_customers) == ({common}, 5)
    workspace.rules.set(min_customers=3)
    workspace.train("bm25")
    assert suggested() == {common, rarer}


def test_details_become_slots_and_the_teams_facts_stay():
    facts = "Returns take 30 days: call +1 202 555 0142 or see https://help.example.com/returns."
    records = [
        chat(
            f"Where is order {4000100 + i}?",
            f"Hi {name.split()[0]}, order {4000100 + i} goes to {i + 3} Elm Street, and "
            f"${20 + i}.50 is refunded. Track it at https://example.com/t/{i}k7x9q. {facts} Tom",
            customer=name,
            agent="Tom Bell",
        )
        for i, name in enumerate(CUSTOMERS)
    ]
    assert pool(records) == {
        "Hi [first name], order [order number] goes to [address], and [amount] is refunded. "
        f"Track it at [link]. {facts} [agent name]"
    }


def test_a_detail_that_customers_supply_is_theirs_however_often_it_recurs():
    records = [
        chat("Ring me on 202 555 0199", "I'll ring 202 555 0199", customer=c) for c in CUSTOMERS
    ]
    assert pool(records) == {"I'll ring [phone number]"}


@pytest.mark.slow
def test_no_detail_of_the_sample_is_in_its_saved_model(shop):
    (path,) = shop.path.glob("models/smart-reply/*/model.json")
    pooled = " ".join(reply["text"] for reply in json.loads(path.read_bytes())["pool"]["replies"])
    messages = [message for record in invent_history() for message in record["messages"]]
    names = {part for message in messages for part in message["author"].split()}
    assert names.isdisjoint(pooled.replace(",", " ").replace(".", " ").split())
    orders = {w for m in messages for w in m["text"].split() if w.isdigit() and len(w) == 8}
    assert len(orders) > 50
    assert not any(order in path.read_text(encoding="utf-8") for order in orders)
    assert "+1 202 555 0142" in pooled
    assert "https://help.example.com/returns" in pooled


def test_the_hotline_stays_though_customers_quote_it():
    reply = "Billing is on 202 555 0199"
    assert pool([chat("Billing?", reply)] * 3 + [chat("Is it 202 555 0199?", reply)] * 5) == {reply}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            "It is with your neighbour mrs. pemberton at number 14",
            "It is with your neighbour mrs. [name] at number [number]",
        ),
        ("we gave mr okafor the box", "we gave [title] [last name] the box"),
        ("The door code is 7731#", "The door code is [code]"),
        ("See https://drive.google.com/file/d/1AbCdEfGhIjKlMnOpQ/view", "See [link]"),
        ("See https://example.com/f/3f2b8c1e-77aa-4b1c-9d2e-0a1b2c3d4e5f", "See [link]"),
        ("Do ring Dagny on her mobile 07700 900461", "Do ring [name] on her mobile [phone number]"),
        ("Done.\nBest, Tom\nM: 07700 900999", "Done.\nBest, [agent name]\nM: [phone number]"),
        ("See https://help.example.com/hc/en-us/articles/360012345678-How-to-return", None),
        ("See https://example.com/help/HowToReturnAnItem/360012345678", None),
        ("Ring our helpline on 0800 123 4567", None),
        ("You may miss delivery updates", None),
    ],
)
def test_one_persons_details_are_cut_however_many_were_told(reply, expected):
    assert pool([chat("Well?", reply, customer=c) for c in CUSTOMERS[:5]]) == {expected or reply}


def test_a_finder_is_used_again_only_for_the_same_history_and_rules():
    history = conversations(invent_history(20))
    finders = FinderCache()
    assert History.of(history, finders=finders) == History.of(history)
    first = finders.finder(history, DEFAULT_PRIVACY)
    assert finders.finder(tuple(history), DEFAULT_PRIVACY) is first
    assert History.of(history[:5], finders=finders) == History.of(history[:5])
    lenient = finders.finder(history, Privacy(never_personal=("example.com",)))
    assert finders.finder(history, DEFAULT_PRIVACY) is not lenient
