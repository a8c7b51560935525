"""What cannot be sent by itself is a fragment, in any language. A short reply is not."""

import pytest

from rejoinder.text.fragments import is_fragment

FRAGMENTS = [
    *("See [link]", "[link]", "[amount].", "Please see [link].", "Have you seen [link] ?"),
    *("You can find more information here: [link]", "Hi [first name], see [link]. Thanks!"),
    *("Try this:", "**Try this:**", "Thanks for writing. Here is what to do:", "Hi [first name],"),
    *("**Steps**", "## On the new computer", "BACKUP", "ВАЖНО", "---", "**Steps**\nSee [link]"),
    *("- restart the app", "1. Open Settings.", "Step 2: Open Settings", "• Close the window"),
    *("3. Press Reset.\n4. Restart.", "1. Open the console\n2. Paste this:"),
    *("https://example.com/kb/reset", "- https://example.com/kb/reset"),
    *("Kind regards,\n[agent name]", "Greetings [agent name]."),
    *("Siehe [link]", "Katso lisää täältä: [link]", "Kokeile tätä:", "请参阅[link]"),
    *("詳しくはこちらをご覧ください [link]", "次の手順をお試しください：", "・アプリを再起動する"),
    *("Schritt 2: Einstellungen öffnen", "Please send me the following:", "Your username is:"),
    "Here is your order number:",
]
WHOLE = [
    *("Yes.", "ok", "OK", "YES", "NO", "THANK YOU", "Done", "one moment please", "Kiitos", "好的"),
    *("Your order number is [order number]", "The total is [amount].", "Is it [date]?"),
    "This is [agent name].",
    *("Thanks [name]", "Yhteensä [amount].", "You can track your parcel at [link]"),
    *("See https://example.com/kb/reset", "It opens at 9:30", "Glad to help :)", "2.5 kg at most"),
    *("Try this:\n\n- restart the app", "- open Settings\n- press Sync", "**Yes, it is free.**"),
    *("1. Open Settings 2. Press Sync", "R. click the folder and choose Repair.", "-5% applies"),
    *("Please provide your order ID:", "May I have your name:", "Error 5: the disk is full."),
    *("Option 1: we refund you. Option 2: we replace it.", "Windows 7. It is not supported."),
    *(
        "Could you send me the following:\n- a photo\n- the receipt",
        "Here is the tracking link: [link]",
    ),
]


@pytest.mark.parametrize("text", FRAGMENTS)
def test_a_fragment_is_told_by_its_form(text):
    assert is_fragment(text)


@pytest.mark.parametrize("text", WHOLE)
def test_a_whole_reply_is_no_fragment(text):
    assert not is_fragment(text)
