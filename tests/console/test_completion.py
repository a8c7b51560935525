"""The grey text in the reply box. The tests answer for the server, so they set each confidence."""

import pytest
from playwright.sync_api import expect
from support.browsing import MARKUP, button, module, paste, press, selection, tab
from support.helpers import chat
from support.panel import find_nothing, settle, suggest
from support.serving import copied, eventually, serving

REPLY = "Please restart the router, and try again."
PROMISE = "Zounds, I have refunded [amount] and it will arrive on [date]."
HEBREW = "שלום, פתחו את Gmail ונסו שוב בעוד כמה דקות, ואם זה לא עוזר כתבו לנו שוב"
ARABIC = "مرحبا بكم، أعد تشغيل الجهاز ثم حاول مرة أخرى بعد قليل"
# The greatest difference between two pictures in any colour of any pixel, from 0 to 255.
DIFFERENCE = """async (pictures) => {
  const [one, other] = await Promise.all(pictures.map(async (hex) => {
    const bytes = Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
    const image = await createImageBitmap(new Blob([bytes]));
    const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return canvas.getImageData(0, 0, image.width, image.height).data;
  }));
  return one.reduce((most, value, at) => Math.max(most, Math.abs(value - other[at])), 0);
}"""


@pytest.fixture(scope="module")
def server(browser, shop, tmp_path_factory):
    with serving(copied(shop, tmp_path_factory.mktemp("completion"))) as served:
        yield served


@pytest.fixture
def page(browser, server):
    with tab(browser, server.url) as opened:
        opened.feedback = []

        def keep(route):
            opened.feedback.append(route.request.post_data_json)
            route.fulfill(json={})

        opened.route("**/v1/feedback", keep)
        find_nothing(opened)
        opened.goto("/")
        expect(opened.locator("#paste")).to_be_focused()
        paste(opened, "Where is my parcel?")
        expect(opened.locator("#draft")).to_be_focused()
        settle(opened)
        yield opened


def begin(page, typed, text, **fields):
    suggest(page, text, **fields)
    page.fill("#draft", typed)
    expect(page.locator("#grey")).to_be_visible()
    settle(page)
    assert grey(page) == text[len(typed) :]


def grey(page):
    return "".join(page.locator("#grey").all_text_contents())


def outcome(page):
    """Copy the reply, and return how it is recorded."""
    page.feedback.clear()
    press(page, "ControlOrMeta+Enter")
    sent = eventually(lambda: page.evaluate("0") or [f for f in page.feedback if "text" in f], 30)
    return sent[0]["outcome"], sent[0].get("suggestion"), sent[0]["completed"]


def test_the_server_completes_a_sentence_that_the_team_often_writes(page):
    page.keyboard.type(typed := "Please send me the eight-digit ord")
    expect(page.locator("#grey")).to_contain_text("er")
    settle(page)
    rest = grey(page)
    press(page, "Tab")
    assert page.input_value("#draft") == typed + rest


def test_it_is_taken_with_its_slots_and_its_warning(page):
    begin(page, "Zounds, I have r", PROMISE, check=True)
    expect(page.locator("#grey mark")).to_have_text(["[amount]", "[date]"])
    press(page, "Tab")
    assert (page.input_value("#draft"), selection(page)) == (PROMISE, "[amount]")
    page.keyboard.type("$20")
    press(page, "Tab")
    assert selection(page) == "[date]"
    page.keyboard.type("Monday")
    expect(page.locator("#reply-note")).to_contain_text("no lead has approved")
    assert outcome(page) == ("used", "r1", len("efunded  and it will arrive on ."))


def test_only_a_likely_continuation_is_shown_and_as_text(page):
    for text, confidence in (REPLY, 0.49), (REPLY.lower(), 0.9), ("Please res ", 0.9):
        begin(page, "Please", f"Please {MARKUP}", confidence=0.5)
        suggest(page, text, confidence=confidence)
        page.fill("#draft", "Please res")
        settle(page)
        assert grey(page) == ""


def test_its_letters_shorten_it_without_the_server_and_others_remove_it(page):
    begin(page, "Please", REPLY)
    held = []
    page.route("**/v1/suggest*", lambda route: held.append(route))
    for at in range(6, 10):
        page.keyboard.type(REPLY[at])
        assert grey(page) == REPLY[at + 1 :]
    eventually(lambda: page.evaluate("0") or held, 30)
    page.keyboard.type("x")
    assert grey(page) == ""
    late = {"id": "r1", "text": "Please resx, too late", "confidence": 1}
    with page.expect_request_finished(lambda sent: sent == held[0].request):
        held[0].fulfill(json={"suggestions": [late]})
    page.wait_for_timeout(100)
    assert grey(page) == ""


def test_it_goes_when_the_conversation_changes_or_the_server_fails(page):
    begin(page, "Please", REPLY)
    page.refusals.add("/v1/suggest")
    page.route("**/v1/suggest*", lambda route: route.abort())
    page.keyboard.type(" ")
    expect(page.locator("#silence")).to_contain_text("cannot be reached")
    assert grey(page) == ""
    begin(page, "Please", REPLY)
    page.route("**/v1/suggest*", lambda route: None)
    conversation = module(page, "reply/conversation.js")
    conversation.evaluate("({ update }, record) => update(record)", chat("It has come."))
    assert grey(page) == ""


def test_it_is_taken_word_by_word_and_a_slot_is_one_word_and_is_selected(page):
    for typed, words, key in [
        ("Please re", ["ad", " https://example.com/a?b,", "\nthen", " wait."], "Control"),
        ("Merci", [", l'équipe", " arrive."], "Alt"),
        ("请重新", ["启动", "电脑。"], "Control"),
        ("กรุณา", ["ลอง", "ใหม่"], "Control"),
    ]:
        begin(page, typed, typed + "".join(words))
        for count in range(1, len(words) + 1):
            press(page, f"{key}+ArrowRight")
            assert page.input_value("#draft") == typed + "".join(words[:count])

    begin(page, "Your order", "Your order [order number] has left.")
    press(page, "Control+ArrowRight")
    assert page.input_value("#draft") == "Your order [order number]"
    assert (selection(page), grey(page)) == ("[order number]", "")


def test_only_the_whole_of_a_whole_reply_counts_as_using_it(page):
    begin(page, "Please", REPLY)
    press(page, "Control+ArrowRight", "Control+ArrowRight")
    assert outcome(page) == ("shown", None, len(" restart the"))
    begin(page, "Please", REPLY)
    press(page, "Tab")
    assert outcome(page) == ("used", "r1", len(REPLY) - 6)

    begin(page, "Please", "Please restart it.", id="phrase-1")
    press(page, "Tab")
    page.fill("#draft", "Please restart that.")  # Only what is left of it counts.
    assert outcome(page) == ("shown", None, len(" restart"))
    begin(page, "Please", "Please restart it.", id="phrase-1")
    press(page, "ArrowRight")
    assert outcome(page) == ("shown", None, 0)
    assert page.feedback[-1]["inserted"] == [{"kind": "suggestion", "text": " restart it."}]


def test_a_phrases_card_has_no_sources_and_only_the_end_of_a_long_reply(page):
    typed = f"{REPLY} " * 30 + "Best"
    begin(page, typed, f"{typed} wishes", id="phrase-1")
    shown = page.locator(".suggestion .wording").text_content()
    assert (shown[0], shown[-11:], len(shown) < 80) == ("…", "Best wishes", True)
    expect(button(page, "Source")).to_have_count(0)


def test_taking_it_is_one_step_of_undo(page):
    suggest(page, REPLY)
    page.keyboard.type("Please")
    expect(page.locator("#grey")).to_be_visible()
    press(page, "Tab")
    assert page.input_value("#draft") == REPLY
    press(page, "ControlOrMeta+z")
    assert page.input_value("#draft") == "Please"
    press(page, "ControlOrMeta+Shift+z")
    assert page.input_value("#draft") == REPLY


def test_it_gives_way_to_escape_a_selection_and_composition(page):
    begin(page, "Please", REPLY)
    press(page, "Escape")
    assert grey(page) == ""
    expect(page.locator(".suggestion")).to_have_count(1)
    press(page, "Tab")
    expect(button(page, "Copy reply")).to_be_focused()

    page.locator("#draft").focus()
    press(page, "Escape", "r")  # Leaving the box turns nothing off.
    begin(page, "Please r", REPLY)
    press(page, "Shift+Tab", "Tab", "Tab")
    expect(button(page, "Copy reply")).to_be_focused()
    assert page.input_value("#draft") == "Please r"

    begin(page, "Please", REPLY)
    press(page, "Shift+ArrowLeft")
    expect(page.locator("#grey")).to_have_count(0)

    begin(page, "ご", "ご注文ありがとうございます")
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "注", "selectionStart": 1, "selectionEnd": 1})
    assert (page.input_value("#draft"), grey(page)) == ("ご注", "")
    keyboard.send("Input.insertText", {"text": "注文"})
    expect(page.locator("#grey")).to_have_text("ありがとうございます")
    assert page.feedback == []


def test_within_the_text_it_stops_short_of_what_follows(page):
    suggest(page, REPLY)
    page.fill("#draft", "Please and try again.\nTom")
    page.evaluate("draft.setSelectionRange(6, 6)")
    with page.expect_request(lambda sent: (sent.post_data_json or {}).get("typed") == "Please r"):
        page.keyboard.type(" r")
    expect(page.locator("#grey")).to_have_text("estart the router,")
    press(page, "Control+ArrowRight", "Tab")
    page.keyboard.type(" wait,")
    assert page.input_value("#draft") == "Please restart the router, wait, and try again.\nTom"


def test_a_screen_reader_hears_it_once_from_the_start_of_the_word(page):
    begin(page, "Please res", REPLY)
    said = page.locator("#completion-announcement[role=status]")
    expect(said).to_have_text(f"Tab completes: {REPLY[7:]}")
    page.keyboard.type("tart the")
    settle(page)
    assert said.text_content() == f"Tab completes: {REPLY[7:]}"
    assert "router" not in page.locator(".reply-box").aria_snapshot()
    press(page, "Escape")
    expect(said).to_be_empty()


@pytest.mark.parametrize("text", [REPLY, HEBREW, ARABIC], ids=["English", "Hebrew", "Arabic"])
def test_it_stays_aligned_as_the_text_wraps_and_scrolls_and_the_box_is_resized(page, text):
    typed = f"Hi Ana,\n\n{text} {'w' * 70}\n" * 6 + f"{text[:13]} {text[:3]}"
    begin(page, typed, typed + text[3] * 40 + text)  # The last word no longer fits its line.
    for width, change in [
        (1280, "0"),
        (340, "0"),
        (340, "draft.style.height = '150px'"),
        (701, "draft.scrollTop = 40"),
    ]:
        page.set_viewport_size({"width": width, "height": 700})
        page.evaluate(f"draft.scrollTop = 1e5; {change}")
        assert page.evaluate(DIFFERENCE, [ink(page, copy=True), ink(page, copy=False)]) < 8
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def ink(page, copy):
    """Return a picture of the typed text: the box's own, or the overlay's copy of it."""
    script = """(copy) => {
      grey.style.opacity = 0;
      draft.style.color = copy ? "transparent" : "";
      overlay.style.visibility = copy ? "visible" : "";
      draft.style.caretColor = "transparent";
      draft.spellcheck = false;
    }"""
    page.evaluate(script, copy)
    return page.screenshot(clip=page.locator("#draft").bounding_box(), caret="initial").hex()


def test_the_box_makes_room_for_it_and_right_to_left_the_arrow_is_mirrored(page):
    page.set_viewport_size({"width": 340, "height": 700})
    typed = "Hi Ana,\n" * 20 + HEBREW[:5]
    begin(page, typed, typed + HEBREW[5:])
    box, shown = (page.locator(part).bounding_box() for part in ("#draft", "#grey"))
    assert box["y"] < shown["y"] < shown["y"] + shown["height"] < box["y"] + box["height"]
    press(page, "Control+ArrowLeft")
    assert page.input_value("#draft") == typed + HEBREW[5:10]
