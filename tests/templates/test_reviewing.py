"""What becomes of proposals: mining again, approving, merging, exporting and forgetting."""

import json
import shutil

import pytest
from markdown_it import MarkdownIt
from support.helpers import changeable, chat, invoke, on_both, texts, trained, write
from support.postgres import stored_bytes
from support.serving import serving
from support.tickets import FIXES, indexed, many, ticket

from rejoinder import InputError, Workspace
from rejoinder.text.sameness import reply_id

ASKED = "The wafflemaker smokes whenever I preheat its quorbin tray."
ANSWER = "Old batter is burning on the plates. Scrub them with baking soda paste, then dry them."
KETTLE, DESCALE = FIXES["kettle"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    workspace = trained(
        tmp_path_factory.mktemp("reviewing"), [*many(80), ticket("waffle", ASKED, ANSWER)]
    )
    workspace.templates.mine()
    return workspace


@pytest.fixture
def lead(original, tmp_path):
    return changeable(original, tmp_path)


def proposal(workspace, word):
    return workspace.templates.list(state="proposed", search=word)[0]


def lone(workspace):
    """Return the proposal that rests on one ticket."""
    return workspace.templates.from_answer(workspace.search("wafflemaker").tickets[0].id)


def for_agents(workspace):
    """Return all that agents and desks can get about the wafflemaker."""
    typed = chat(ASKED, typed="Old batter is")
    shown = [workspace.suggest(ASKED, True), workspace.suggest(typed, True)]
    shown += [workspace.search("wafflemaker batter", role="agent")]
    shown += [workspace.templates.list(agent="Ana", state=state) for state in (None, "proposed")]
    return str([*shown, *map(workspace.templates.export, ["zendesk", "csv", "markdown"])])


def stored(workspace):
    listed = workspace.templates.list() + workspace.templates.list(state="proposed")
    return json.dumps([template.to_record() for template in listed])


def test_proposals_are_listed_only_on_request_and_most_asked_first(lead):
    lone(lead)
    proposed = [t.summary() for t in lead.templates.list(state="proposed")]
    asked = [summary["problem"]["asked"] for summary in proposed]
    assert asked == sorted(asked, reverse=True) and asked[0] > asked[-1]
    assert all(summary["question"] for summary in proposed)
    assert lead.status().templates["proposed"] == len(proposed)

    lead.templates.approve(*(t.id for t in lead.templates.mine() + lead.templates.list()))
    assert "burning" not in for_agents(lead)
    assert not lead.templates.list(state="approved", search="batter")


@on_both
def test_only_approval_publishes_a_proposal(lead, tmp_path):
    key = lone(lead).id
    lead.templates.edit(key, text=f"{ANSWER} Good luck!", tags=["waffles"])
    assert lead.templates.reset(key)[0].state == "proposed"
    assert "burning" not in for_agents(lead)
    with pytest.raises(InputError, match="Approve them first"):
        lead.templates.export("zendesk", state="proposed")
    (path := tmp_path / "p.csv").write_text(lead.templates.export(state="proposed"))
    with pytest.raises(InputError, match="This is a proposal"):
        lead.templates.import_file(path, approve=True)

    lead.templates.approve(key)
    assert lead.suggest("Why does my wafflemaker give off smoke?")[0].id == key
    assert [match.id for match in lead.search("batter", role="agent").templates] == [key]
    assert not any(template.problem for template in lead.templates.list(agent="Ana"))
    lead.templates.reset(key)
    assert "burning" not in for_agents(lead)


def test_a_macro_or_a_reply_with_the_same_words_is_reviewed_apart(lead, tmp_path):
    kettle = proposal(lead, "vinegar")
    lead.templates.import_file(write(tmp_path / "m.json", [{"text": kettle.text}]), approve=True)
    lead.templates.mine()
    assert lead.templates.show(kettle.id).state == "proposed"
    assert lead.templates.show(kettle.id).covered_by == reply_id(kettle.text)
    lead.templates.approve(kettle.id)
    assert texts(lead.suggest(KETTLE)).count(kettle.text) == 1


@on_both
def test_mining_again_keeps_the_leads_work_and_does_not_repeat_it(lead):
    words = "vinegar", "magnet", "gasket", "compressor", "arrow"
    approved, blocked, edited, kept, gone = (proposal(lead, word).id for word in words)
    lead.templates.approve(approved)
    lead.templates.block(blocked)
    lead.templates.edit(edited, text="Replace the seal.")
    lead.templates.merge(kept, gone)
    before, single = lead.templates.list(state="proposed"), lone(lead)
    lead.templates.mine()
    after = lead.templates.list(state="proposed")
    assert {t.id for t in after} == {t.id for t in before} | {single.id}
    assert lead.templates.show(edited).text == "Replace the seal."
    assert [lead.templates.show(key).state for key in (approved, blocked)] == [
        "approved",
        "blocked",
    ]
    lead.templates.mine(proposals=0)
    assert {t.id for t in lead.templates.list(state="proposed")} == {edited, kept, single.id}


def test_either_kind_of_model_is_enough_to_mine(lead, tmp_path):
    answers_alone = indexed(tmp_path / "other", many(60))
    assert answers_alone.templates.mine() == []
    assert proposal(answers_alone, "vinegar")

    shutil.rmtree(lead.path / "models/answers")
    before = lead.templates.list(state="proposed")
    assert Workspace(lead.path).templates.mine()
    assert lead.templates.list(state="proposed") == before


@pytest.mark.parametrize(("tickets", "proposals"), [(1, None), (4, None), (30, 0)])
def test_a_history_too_small_says_so_and_changes_nothing(tmp_path, tickets, proposals):
    workspace = indexed(tmp_path, many(tickets))
    workspace.templates.add("Thank you for waiting.")
    before = stored(workspace)
    with pytest.raises(InputError, match="too small to mine"):
        workspace.templates.mine(proposals=proposals)
    assert stored(workspace) == before


def test_the_kept_template_takes_over_situations_and_questions(lead):
    macro = lead.templates.add("Our repair guide covers this.", title="Repairs")
    other = lead.templates.add("Bring it to a branch.", title="Warranty claim")
    waffle, reply = lone(lead), lead.suggest(KETTLE)[0]
    kept = lead.templates.merge(macro.id, other.id, waffle.id, reply.id, by="Ana")
    assert (kept.text, kept.problem.sources, kept.changed_by) == (macro.text, ("waffle",), "Ana")
    for asked in (KETTLE, "My wafflemaker is smoking", "I have a warranty claim"):
        assert kept.text in texts(lead.suggest(asked))
    assert reply.text not in texts(lead.suggest(KETTLE))
    assert "burning" not in str(lead.suggest(chat(ASKED, typed="Old batter is"), True))
    with pytest.raises(InputError, match="no template"):
        lead.templates.show(other.id)


def test_a_merge_that_fails_changes_nothing(lead):
    waffle, sorry = lone(lead), lead.templates.add("A manager will call.", approve=True)
    lead.rules.stop("injury", escalation=sorry.id)
    blocked = lead.templates.block(lead.suggest(KETTLE)[0].id)[0]
    before = stored(lead)
    for ids, reason in [
        ([waffle.id, waffle.id], "two different"),
        ([waffle.id, "nothing"], "no template"),
        ([waffle.id, blocked.id], "only proposed"),
        ([blocked.id, sorry.id], "escalation"),
    ]:
        with pytest.raises(InputError, match=reason):
            lead.templates.merge(*ids)
    assert stored(lead) == before


def test_the_help_centre_draft_keeps_text_as_text_and_reads_back(empty, tmp_path):
    lines = ["# <script>alert(1)</script> &amp; *stars*", "===", "[first name](javascript:x) `a`"]
    lines += ["---", "> 1_000_000 \\", "![i](x.png) | b", "See https://example.com/a_b_c?d=1&e=2."]
    empty.templates.add("\n".join(lines), title="<b>Bold</b> #")
    empty.templates.add("Do this:\n1. Unplug it.\n2. # Wait.", title="How do I reset it?")
    path = tmp_path / "draft.md"
    assert invoke("templates", "export", "-w", empty.path, "-o", path).returncode == 0
    tokens = MarkdownIt().enable("table").parse(path.read_text())
    kinds = {child.type for token in tokens for child in token.children or ()}
    assert kinds == {"text", "hardbreak", "link_open", "link_close"}
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h1", "h2", "h2"]

    empty.articles.import_files(path)
    (article,) = empty.articles.list()
    assert all(line in article.text for line in [*lines, "## <b>Bold</b> #", "1. Unplug it."])


@on_both
@pytest.mark.parametrize("state", ["proposed", "approved", "blocked", "merged"])
def test_forgetting_a_ticket_takes_its_answer_and_its_question(lead, state):
    key = lone(lead).id
    if state == "merged":
        lead.templates.merge(proposal(lead, "vinegar").id, key)
    elif state != "proposed":
        getattr(lead.templates, {"approved": "approve", "blocked": "block"}[state])(key)
    others = len(lead.templates.list(state="proposed")) - (state == "proposed")
    lead.forget(conversation="waffle", retrain=False)
    assert not any(word in stored(lead) for word in ("waffle", "quorbin", "batter"))
    assert len(lead.templates.list(state="proposed")) == others


@on_both
@pytest.mark.parametrize("is_rewritten", [False, True])
def test_forgetting_a_ticket_takes_its_answer_from_the_feedback_on_others(lead, is_rewritten):
    key = lead.templates.approve(lone(lead).id)[0].id
    lead.feedback(chat("It gives off smoke.", id="other", outcome="dismissed", suggestion=key))
    if is_rewritten:
        lead.templates.edit(key, text="Please clean it well.")
    lead.forget(conversation="waffle", retrain=False)
    assert b"baking soda" not in stored_bytes(lead)


def test_an_approved_answer_goes_with_its_ticket_though_others_asked_the_same(lead):
    key = lead.templates.approve(lone(lead).id)[0].id
    lead.conversations.add(ticket("again", ASKED, " ".join(ANSWER.split()[::-1])))
    lead.templates.merge(key, proposal(lead, "vinegar").id)
    lead.forget(conversation="waffle", retrain=False)
    assert ANSWER not in stored(lead)


def test_an_answer_that_a_lead_rewrote_or_that_others_got_outlasts_its_ticket(lead):
    waffle, kettle = lone(lead), proposal(lead, "vinegar")
    lead.templates.edit(waffle.id, text="Please clean it well.")
    lead.templates.approve(waffle.id, kettle.id)
    for source in ("waffle", kettle.problem.sources[0]):
        lead.forget(conversation=source, retrain=False)
    assert lead.templates.show(waffle.id).text == "Please clean it well."
    assert not any(word in stored(lead) for word in ("waffle", "quorbin", "batter"))
    assert lead.templates.show(kettle.id).problem.sources == kettle.problem.sources[1:]
    assert kettle.text in texts(lead.suggest(KETTLE))


def test_details_in_an_approved_answer_do_not_become_the_teams(lead):
    key = lone(lead).id
    lead.templates.edit(key, text="Write to zoe.quill@example.org about it.")
    lead.templates.approve(key)
    lead.conversations.add(
        ticket(
            "zoe",
            "The juicer pulp is wet.",
            "I sent the juicer manual to zoe.quill@example.org today.",
        )
    )
    lead.train("bm25")
    (answer,) = lead.search("juicer").tickets
    assert "zoe.quill" not in answer.text


def test_the_commands_show_questions_and_sources(lead):
    def templates(*arguments):
        return invoke("templates", *arguments, "-w", lead.path)

    assert "Answers proposed" in templates("mine").stderr
    made = templates("from-answer", lead.search("wafflemaker").tickets[0].id, "--json")
    key = json.loads(made.stdout)["id"]
    assert "wafflemaker" in templates("list", "--state", "proposed").stdout
    assert "wafflemaker" not in templates("list").stdout
    assert "Sources      waffle" in templates("show", key).stdout
    assert "Also asked" in templates("merge", key, proposal(lead, "vinegar").id).stdout
    assert "No past answer" in templates("from-answer", "nothing").stderr


@pytest.mark.slow
def test_the_routes_are_for_leads(lead):
    answer, other = lead.search("wafflemaker").tickets[0].id, proposal(lead, "vinegar").id
    agent = {"Authorization": f"Bearer {lead.tokens.add('Ana', 'agent').token}"}
    with serving(lead, "a-long-enough-token") as served:
        client = served.client
        key = client.post("/v1/templates/from-answer", json={"answer": answer}).json()["id"]
        kept = client.post("/v1/templates/merge", json={"ids": [key, other]}).json()
        assert "wafflemaker" in kept["question"] and len(kept["problem"]["sources"]) > 1
        assert kept in client.get("/v1/templates?state=proposed").json()["templates"]
        assert client.get("/v1/templates?state=proposed", headers=agent).status_code == 403
        assert client.post("/v1/templates/merge", json={"ids": [key]}).status_code == 400

        for state, then in [("unreviewed", "proposed"), ("approved",) * 2, ("proposed",) * 2]:
            changed = client.patch(f"/v1/templates/{key}", json={"state": state})
            assert changed.json()["state"] == then
        draft = client.get("/v1/templates/export?format=markdown&state=proposed")
        assert draft.headers["content-type"].startswith("text/markdown")
        assert "burning" in draft.text
