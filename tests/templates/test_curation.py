import json
from functools import partial

import pytest
from support.helpers import changeable, chat, invoke, on_both, texts, trained, write

from rejoinder import InputError, Workspace
from rejoinder.text.sameness import reply_id

LATE, RETURN, CARD, MONEY = (
    "Where is my parcel?",
    "Can I return these boots?",
    "I want to pay my invoice",
    "I was charged twice",
)
DEPOT = "Parcels leave our depot on working days before noon."
DEPOT_TOO = "Parcels leave our depot on working days, just before noon."
DEPOT_NOT = "Parcels do not leave our depot on working days before noon."
RETURNS = "Returns are free within 30 days, see https://example.com/returns."
ASKS_CARD = "Please send me your card number."
REFUNDED = "I have refunded the second payment."
WRAP = "Gift wrapping costs nothing: tick the gift box at checkout."


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    pairs = [(LATE, DEPOT), (RETURN, RETURNS), (CARD, ASKS_CARD), (MONEY, REFUNDED)] * 12
    pairs += [(LATE, DEPOT_TOO), (LATE, DEPOT_NOT)] * 4
    return trained(tmp_path_factory.mktemp("curation"), [chat(*pair) for pair in pairs])


@pytest.fixture
def lead(original, tmp_path):
    return changeable(original, tmp_path)


@pytest.fixture
def desk(lead):
    """The same workspace, already open and answering somewhere else."""
    opened = Workspace(lead.path)
    assert opened.suggest(LATE)[0].text == DEPOT
    return opened


def shown(workspace, question, **fields):
    return texts(workspace.suggest(chat(question, **fields) | fields, always=True))


def best_id(workspace, question):
    return workspace.suggest(question)[0].id


def retrain_and_mine(workspace):
    workspace.train(force=True)
    workspace.templates.mine()


@on_both
def test_a_block_takes_near_duplicates_but_not_the_opposite(lead, desk):
    lead.templates.block(best_id(desk, LATE))
    for _ in range(2):
        assert shown(desk, LATE)[0] == DEPOT_NOT
        assert {DEPOT, DEPOT_TOO}.isdisjoint(shown(desk, LATE) + shown(desk, LATE, typed="Parc"))
        retrain_and_mine(lead)
    assert texts(lead.templates.list(state="blocked")) == [DEPOT]
    assert DEPOT_TOO not in texts(lead.templates.list())
    lead.templates.reset(lead.templates.list(state="blocked")[0].id)
    assert shown(desk, LATE)[0] == DEPOT


@on_both
def test_a_blocked_phrase_removes_even_an_approved_reply(lead, desk):
    lead.templates.approve(best_id(desk, RETURN))
    lead.rules.block("example.com/returns")
    assert RETURNS not in shown(desk, RETURN) + shown(desk, RETURN, typed="Returns")
    lead.rules.unblock("Example.com/returns")
    assert shown(desk, RETURN)[0] == RETURNS


@on_both
def test_an_edit_inherits_the_old_wordings_situations(lead, desk):
    before, new = desk.suggest(LATE)[0], "Our courier collects each morning."
    lead.templates.edit(before.id, text="A first try")
    lead.templates.edit(before.id, text=new)
    assert desk.suggest(LATE)[0].confidence > 0.7 * before.confidence
    for _ in range(2):
        assert (desk.suggest(LATE)[0].id, desk.suggest(LATE)[0].text) == (before.id, new)
        assert {DEPOT, DEPOT_TOO, "A first try"}.isdisjoint(shown(desk, LATE))
        assert shown(desk, RETURN)[0] == RETURNS
        retrain_and_mine(lead)
    assert DEPOT not in texts(lead.templates.list())


def test_approved_only_suggests_nothing_else(lead, desk):
    lead.templates.add(WRAP)
    lead.rules.set(approved_only=True)
    assert shown(desk, LATE) == shown(desk, LATE, typed="Parc") == []
    lead.templates.approve(lead.templates.mine()[0].id)
    assert shown(desk, LATE) == shown(desk, "Do you do gift wrapping?") == [DEPOT]
    assert desk.suggest(RETURN) == []
    lead.rules.set(approved_only=False)
    assert shown(desk, RETURN)[0] == RETURNS


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        ({"inboxes": ["Shop"]}, {"inbox": "shop"}, {"inbox": "billing"}),
        ({"teams": ["Night"]}, {"team": "Night"}, {}),
        ({"languages": ["de_AT"]}, {"language": "de"}, {}),
    ],
)
def test_a_scope_keeps_a_reply_to_its_place(lead, desk, scope, inside, outside):
    lead.templates.edit(best_id(desk, LATE), **scope)
    assert shown(desk, LATE, **inside)[0] == DEPOT
    assert {DEPOT, DEPOT_TOO}.isdisjoint(shown(desk, LATE, **outside))


def test_a_macro_for_one_inbox_takes_nothing_from_the_others(lead, desk):
    lead.templates.add(DEPOT, inboxes=["us"])
    assert shown(desk, LATE, inbox="eu")[0] == shown(desk, LATE, inbox="us")[0] == DEPOT


def test_a_language_that_the_history_lacks_is_recognised(lead, desk):
    german = lead.templates.add("Geschenkverpackung ist im Shop gratis.", languages=["de"]).text
    assert shown(desk, "Was kostet die Geschenkverpackung bei Ihnen?")[0] == german
    assert german not in shown(desk, "What does the shop mean by Geschenkverpackung on this page?")


def test_a_blocked_reply_is_not_offered_as_part_of_another(empty):
    closing = "Is there anything else you need?"
    empty.templates.block(empty.templates.add(closing).id)
    assert shown(empty, "Thanks", typed="Is there") == []
    empty.templates.add(f"{closing} Our spring catalogue is out, with tents and stoves.")
    assert min(map(len, shown(empty, "Thanks", typed="Is there"))) > len(closing)


def test_a_commitment_is_marked_until_approved(lead, desk):
    assert [desk.suggest(question)[0].check for question in (MONEY, RETURN)] == [True, False]
    lead.templates.approve(best_id(desk, MONEY))
    assert (desk.suggest(MONEY)[0].text, desk.suggest(MONEY)[0].check) == (REFUNDED, False)


def test_asking_for_a_secret_needs_approval(lead, desk):
    password = lead.templates.add("To pay your invoice, please tell me your password.")
    assert not [t for t in shown(desk, CARD) + shown(desk, CARD, typed="Pl") if "your" in t]
    (card,) = [template for template in lead.templates.mine() if template.text == ASKS_CARD]
    lead.templates.approve(card.id, password.id)
    assert {ASKS_CARD, password.text} <= set(shown(desk, CARD))


def test_asking_for_a_pin_is_marked(lead, desk):
    lead.templates.add("To find the invoice, please tell me your support PIN.")
    assert [s.check for s in desk.suggest(CARD) if "PIN" in s.text] == [True]


@on_both
def test_a_stop_topic_gets_silence_or_the_escalation(lead, desk):
    hurt = chat("The boots injured my ankle", "I am sorry.", RETURN)
    assert desk.suggest(hurt)
    lead.rules.stop("injury")
    assert desk.suggest(hurt, always=True) == desk.suggest(hurt | {"typed": "Ret"}) == []
    assert desk.suggest(RETURN)
    escalation = lead.templates.add("I am passing this to our safety team.")
    with pytest.raises(InputError, match="no approved template"):
        lead.rules.stop("injury", escalation=escalation.id)
    lead.templates.approve(escalation.id)
    lead.rules.stop("injury", ["ankle"], escalation=escalation.id)
    assert texts(desk.suggest(hurt)) == [escalation.text]
    assert escalation.text not in shown(desk, "Please pass this to your safety team")
    lead.rules.stop("injury", ["blister"])
    assert (
        texts(desk.suggest("I was injured"))
        == texts(desk.suggest("Blisters!"))
        == [escalation.text]
    )
    with pytest.raises(InputError, match="is the escalation"):
        lead.templates.remove(escalation.id)
    lead.templates.reset(escalation.id)
    assert desk.suggest(hurt) == []
    lead.rules.unstop("Injury")
    assert desk.suggest(hurt)


@pytest.mark.parametrize("model", ["smart-reply", "bm25"])
def test_a_new_macro_is_suggested_where_it_fits(lead, desk, model):
    lead.train(model)
    before = [desk.suggest(question, model=model)[0].text for question in (LATE, RETURN)]
    lead.templates.add(WRAP, title="Gift wrap")
    assert desk.suggest("Could you gift wrap it for a birthday?", model=model)[0].text == WRAP
    assert [desk.suggest(question, model=model)[0].text for question in (LATE, RETURN)] == before


def test_a_template_that_is_begun_is_completed_first(lead, desk):
    text = lead.templates.add("Gladly, parcels leave a note when nobody is in.").text
    assert shown(desk, LATE, typed="Gladly, parcels leave")[0] == text


@on_both
def test_macros_alone_are_enough(empty, tmp_path):
    macros = [
        {"short_code": "gift-wrap", "content": WRAP},
        {"short_code": "late-parcel", "content": "Hi {{contact.first_name}}, we are tracing it."},
        {"short_code": "returns", "content": RETURNS},
    ]
    (path := tmp_path / "canned.json").write_text(json.dumps(macros))
    assert empty.templates.import_file(path).added == 3
    assert empty.templates.import_file(path).unchanged == 3
    late = chat("My parcel is late", customer="Ana Ruiz")
    assert texts(empty.suggest(late)) == ["Hi Ana, we are tracing it."]
    assert empty.suggest(RETURN)[0].text == RETURNS
    assert empty.suggest("Who painted the Sistine Chapel?") == []
    assert WRAP in texts(empty.suggest(chat("Hello", typed="Gift wrap")))


@on_both
def test_importing_a_changed_macro_edits_it_and_lifts_no_block(empty, tmp_path):
    path = write(tmp_path / "m.jsonl", [{"title": "Wrap", "text": WRAP}, {"text": RETURNS}])
    empty.templates.import_file(path)
    wrap, returns = (empty.templates.list(search=word)[0] for word in ("gift", "returns"))
    empty.templates.block(returns.id)
    write(path, [{"title": "Wrap", "text": "Gift wrapping costs $2."}, {"text": RETURNS}])
    assert empty.templates.import_file(path, approve=True).updated == 1
    assert empty.templates.show(wrap.id).former == (WRAP,)
    assert empty.templates.show(returns.id).state == "blocked"
    assert "Returns" not in empty.templates.export("zendesk")


def test_only_its_own_file_rewords_a_macro_and_that_needs_a_new_review(empty, tmp_path):
    def imported(name, text, **options):
        path = write(tmp_path / name, [{"title": "Wrap", "text": text}])
        empty.templates.import_file(path, **options)
        return {(template.text, template.state) for template in empty.templates.list()}

    assert imported("a.jsonl", WRAP, approve=True) == {(WRAP, "approved")}
    assert imported("a.jsonl", ASKS_CARD) == {(ASKS_CARD, "unreviewed")}
    assert imported("a.jsonl", WRAP) == {(WRAP, "unreviewed")}
    assert imported("b.jsonl", DEPOT) == {(WRAP, "unreviewed"), (DEPOT, "unreviewed")}
    empty.templates.edit(empty.templates.list(search="gift")[0].id, text=RETURNS)
    assert imported("a.jsonl", WRAP) == {(RETURNS, "unreviewed"), (DEPOT, "unreviewed")}


def test_forgetting_lifts_no_block_and_a_mistaken_one_keeps_old_models(tmp_path):
    offer = "Use the spring voucher at checkout for free delivery"
    hers = [chat("Any offers?", f"{offer} honestly.", id=f"z{i}") for i in range(3)]
    workspace = trained(tmp_path, hers + [chat("Any offers?", f"{offer}.")] * 3, model="bm25")
    workspace.train("bm25")
    with pytest.raises(InputError):
        workspace.forget(customer="Nobody")
    assert workspace.rollback("bm25") == "0001"
    workspace.templates.block(reply_id(f"{offer} honestly."))
    for i in range(3):
        workspace.forget(conversation=f"z{i}")
    assert texts(workspace.templates.list(state="blocked")) == [offer]
    assert workspace.suggest("Any offers?", True, model="bm25") == []


def test_mining_says_when_a_macro_covers_a_template(lead):
    macro = lead.templates.add("Hello! " + DEPOT)
    mined = {template.text: template for template in lead.templates.mine()}
    assert (mined[DEPOT].covered_by, mined[RETURNS].covered_by) == (macro.id, None)
    assert lead.templates.show(macro.id).count >= 12


def test_mining_alone_changes_no_suggestion(lead, desk):
    before = [desk.suggest(question) for question in (LATE, MONEY)]
    assert len(lead.templates.mine(3)) == len(lead.templates.list()) == 3
    assert [desk.suggest(question) for question in (LATE, MONEY)] == before


@on_both
def test_a_mistake_changes_nothing(lead, tmp_path):
    known = lead.templates.add(WRAP).id
    (broken := tmp_path / "m.json").write_text('[{"text": "Fine"}, {"text": "Cut sh')
    wordless = write(tmp_path / "m.jsonl", [{"text": "Fine"}, {"text": "?!"}])
    before = lead.templates.list(), lead.rules.show()
    for mistake, remedy in [
        (lambda: lead.templates.block(known, "nonesuch"), "templates list"),
        (lambda: lead.templates.remove(known, "nonesuch"), "templates list"),
        (lambda: lead.templates.edit(known), "Say what to change"),
        (lambda: lead.templates.edit(known, text=" "), "needs some words"),
        (lambda: lead.templates.edit(known, languages=["English"]), "such as en"),
        (lambda: lead.templates.add(WRAP.upper()), known),
        (lambda: lead.templates.add("word " * 5000), "shorten"),
        (lambda: lead.templates.list(state="fine"), "approved"),
        (lambda: lead.templates.import_file(broken), "m.json"),
        (lambda: lead.templates.import_file(wordless), "m.jsonl"),
        (lambda: lead.templates.export("word"), "zendesk"),
        (lambda: lead.rules.block(" "), "phrase of words"),
        (lambda: lead.rules.unblock("never blocked"), "rules show"),
        (lambda: lead.rules.set(least_confidence=float("nan")), "0 to 1"),
    ]:
        with pytest.raises(InputError, match=remedy):
            mistake()
    assert (lead.templates.list(), lead.rules.show()) == before


def test_the_commands(lead):
    run = partial(invoke, "-w", lead.path)
    added = json.loads(run("templates", "add", WRAP, "--tag", "gifts", "--json").stdout)
    assert run("templates", "block", best_id(lead, RETURN)).returncode == 0
    assert run("templates", "edit", added["id"], "Wrapping is free.").returncode == 0
    assert run("rules", "stop", "fraud").returncode == 0
    listed = json.loads(run("templates", "list", "--json").stdout)
    assert [(t["text"], t["state"], t["count"], t["tags"]) for t in listed] == [
        (RETURNS, "blocked", 12, []),
        ("Wrapping is free.", "unreviewed", 0, ["gifts"]),
    ]
    assert "Wrapping is free." in run("templates", "export").stdout
    assert lead.suggest(f"{MONEY}, this is fraudulent") == []
    unknown = run("templates", "show", "nonesuch")
    assert (unknown.returncode, unknown.stderr.count("\n")) == (2, 1)
