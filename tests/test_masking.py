import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.conversation import Conversation, Message
from rejoinder.text.masking import mask, secrets
from rejoinder.text.tidying import tidy


@pytest.mark.parametrize(
    "card",
    [
        "4111111111111111",
        "4111 1111 1111 1111",
        "5555-5555-5555-4444",
        "4111.1111.1111.1111",
        "4111 - 1111 - 1111 - 1111",
        "4111 1111\r\n1111 1111",
        "4111\u00a01111\u00a01111\u00a01111",
        "4111&nbsp;1111&nbsp;1111&nbsp;1111",
        "4111</span> <span>1111 1111 1111",
        "3782 822463 10005",
        "4111 1111\r\n> > 1111 1111",
        "4111\u20111111\u20111111\u20111111",
        "4111&#8209;1111&#8209;1111&#8209;1111",
        "４１１１ １１１１ １１１１ １１１１",
    ],
)
def test_a_card_is_hidden_however_it_is_spaced(card):
    text = f"Charge {card} 12/28 please"
    assert mask(text) == "Charge [card number] 12/28 please"
    assert secrets(text) == [card]


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("my password is hunter2", "hunter2"),
        ("My password is sunshine.", "sunshine"),
        ('The password is "Tr0ub4dor&3", I think', "Tr0ub4dor&3"),
        ("I changed my password to Blue!sky yesterday", "Blue!sky"),
        ("the password for my account is x9k2mq", "x9k2mq"),
        ("user ana pw hunter2", "hunter2"),
        ("Password:\nSummer2031!\nThanks", "Summer2031!"),
        ("<p><b>Password:</b>&nbsp;<i>hunter2</i></p>", "hunter2"),
        ("> my password is\n> Blue77sky", "Blue77sky"),
        ("The password for ana@example.com is Hunter22", "Hunter22"),
        ("Password (temporary): Blue77sky", "Blue77sky"),
        ("Das Passwort für Ihr Konto lautet Sommer31", "Sommer31"),
        ("Su contraseña temporal es Gato77x", "Gato77x"),
        ("482913 is your verification code", "482913"),
        ("my password is Tr[0]ub4dor", "Tr[0]ub4dor"),
        ("my password is [Blue77]", "[Blue77]"),
        ("my password is blue(sky).", "blue(sky)"),
        ("my password is Hun<ter>{22}", "Hun<ter>{22}"),
        ("It fails (my password is hunter2)", "hunter2"),
        ("The door code is 7731#", "7731#"),
        ("The code for the front gate is 7731", "7731"),
        ("PIN: 1234", "1234"),
        ("account 351531510 pin 0314", "0314"),
        ("Pin Number: 608355", "608355"),
        ("cvv 123, expiry 12/28", "123"),
        ("Your verification code is 482 913.", "482 913"),
        ("Mein Passwort lautet Sommer31", "Sommer31"),
        ("mi contraseña es gato77", "gato77"),
        ("mon mot de passe est : chat77", "chat77"),
        ("мой пароль: кот2031", "кот2031"),
        ("我的密码是abc123谢谢", "abc123"),
        ("暗証番号は4821です", "4821"),
    ],
)
def test_an_announced_secret_is_hidden(text, secret):
    assert mask(text) == text.replace(secret, "[code]")
    assert secrets(text) == [secret]


@pytest.mark.parametrize(
    "text",
    [
        "my password is not working",
        "My password is wrong.",
        "Passwords are case-sensitive.",
        "My passwords are not working",
        "Your password is [hidden]",
        "The password is case-sensitive.",
        "My password was changed",
        "A password is 8-20 characters",
        "Mein Passwort ist abgelaufen.",
        "Reset your password: https://example.com/reset?step=2",
        "I sent the password to ana2@example.com",
        "I forgot my PIN 3 times",
        "Shipping is 1234 yen",
        '<input type="password" name="field2">',
        "Order 4111111111111111 is late",
        "Order no. 4111111111111111 is late",
        "It is 4111 1111 1111 1112",
        "Call +44 20 7946 0958 or 202 555 0142",
        "https://example.com/status/4111111111111111",
        "DE89 4111 1111 1111 1111 00",
    ],
)
def test_other_text_is_left_alone(text):
    assert mask(text) == text
    assert secrets(text) == []


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Right, and your PIN as well please.", "7402", "[code]"),
        ("Your PIN?", "It's either 7402 or 9503.", "It's either [code] or [code]."),
        ("Your account number and PIN?", "Ana, 351531510, 0314", "Ana, 351531510, [code]"),
        ("Your account number and PIN?", "Ana 351531510 0314", "Ana 351531510 [code]"),
        ("What is the CVV?", "<p>123</p>", "<p>[code]</p>"),
        ("What is your password?", "sunshine", "[code]"),
        ("Please confirm the password.", "it's hunter2", "it's [code]"),
        ("What is your password?", "forgotten", "forgotten"),
        ("Your PIN?", "No idea, but it is order 4821", "No idea, but it is order 4821"),
        ("Your PIN?", "Ring 202 555 0142", "Ring 202 555 0142"),
        ("Your zip code or PIN?", "19901", "19901"),
        ("I can reset your password. Your account?", "AFG5674G", "AFG5674G"),
        ("What is your order number?", "4821", "4821"),
    ],
)
def test_a_bare_secret_is_hidden_if_it_was_asked_for(question, answer, expected):
    assert mask(answer, question) == expected


@pytest.mark.parametrize("words", ["For my order,", "The card for this order is"])
def test_a_card_is_hidden_near_the_word_order(words):
    assert mask(f"{words} 4111 1111 1111 1111") == f"{words} [card number]"


@pytest.mark.parametrize(
    ("cue", "raw"), [("contraseña", "<p>contraseña: [code]</p>"), ("contrase&ntilde;a", None)]
)
def test_raw_text_is_kept_only_without_its_secret(cue, raw):
    message = Message(role="customer", text=f"<p>{cue}: gatito</p>")
    (tidied,) = tidy(Conversation(id="1", messages=(message,)), lambda: None).messages
    assert (tidied.text, tidied.raw) == ("contraseña: [code]", raw)


PIECES = ["password", "PIN", "cvv", "is", ":", "or", "1234", "123", "hunter2", "<b>", "sunshine"]


@given(
    st.lists(st.sampled_from([*PIECES, "4111 1111 1111 1111"]), max_size=8).map(" ".join),
    st.sampled_from(["", "Your PIN?", "What is your password?"]),
)
@settings(derandomize=True, max_examples=500, deadline=None)
def test_masking_twice_changes_nothing(text, question):
    once = mask(text, question)
    assert mask(once, question) == once


def test_several_secrets_are_all_hidden():
    assert secrets("my passwords are hunter2, Blue!sky and x9k2mq") == [
        "hunter2",
        "Blue!sky",
        "x9k2mq",
    ]
    assert mask("My PINs are 1234 and 5678.") == "My PINs are [code] and [code]."
