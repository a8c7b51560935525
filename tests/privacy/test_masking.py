"""Secrets are hidden on import, and talk about them is not."""

import re
from itertools import cycle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.core.conversation import Conversation, Message
from rejoinder.privacy.masking import mask, secrets, tidy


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
        ("Zebra!991 is my password", "Zebra!991"),
        ("I use Zebra!991 as my password.", "Zebra!991"),
        ("I set hunter2 as the new password but it fails", "hunter2"),
        ('"sunshine" was my old password', "sunshine"),
        ("Sommer31 ist mein Passwort", "Sommer31"),
        ("I use 4821 as my PIN", "4821"),
        ("mysql -u root -pS3cr3tX9 shop", "S3cr3tX9"),
        ("mysqldump -h db -p'blue sky' shop", "blue sky"),
        ("sshpass -p sunshine ssh -p 2222 db", "sunshine"),
        ("redis-cli -h db -a S3cr3tX9 ping", "S3cr3tX9"),
        ("My PIN code is 482913, Priya", "482913"),
        ("PIN code 482913, Thanks", "482913"),
        ("The security code is 403", "403"),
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
        ("Here is the info: account 857318, PIN 5380", "You have 5168 left", "You have 5168 left"),
        ("What is your order number?", "4821", "4821"),
    ],
)
def test_a_bare_secret_is_hidden_if_it_was_asked_for(question, answer, expected):
    assert mask(answer, question) == expected


@pytest.mark.parametrize("words", ["For my order,", "The card for this order is"])
def test_a_card_is_hidden_near_the_word_order(words):
    assert mask(f"{words} 4111 1111 1111 1111") == f"{words} [card number]"


@pytest.mark.parametrize(
    ("cue", "raw"),
    [
        ("contraseña", "<p>contraseña: [code]</p>"),
        ("contra<b>se&ntilde;a</b>", "<p>contra<b>se&ntilde;a</b>: [code]</p>"),
        ("contra<!-- -->seña", None),
    ],
)
def test_raw_text_is_kept_only_without_its_secret(cue, raw):
    message = Message(role="customer", text=f"<p>{cue}: gatito</p>")
    (tidied,) = tidy(Conversation(id="1", messages=(message,)), lambda: None).messages
    assert (tidied.text, tidied.raw) == ("contraseña: [code]", raw)


PIECES = ["password", "PIN", "cvv", "is", ":", "or", "1234", "123", "hunter2", "<b>", "sunshine"]
PIECES += ["my", "passphrase", "12/28", "OAuth2", "pwd=Blue77", "&amp;", "\n>"]


@pytest.mark.slow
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


def marked(text):
    """Return a text without its brackets, and as it should be masked: ⟦a secret⟧, ⟪a card⟫."""
    masked = re.sub("⟦.*?⟧", "[code]", re.sub("⟪.*?⟫", "[card number]", text), flags=re.DOTALL)
    return re.sub("[⟦⟧⟪⟫]", "", text), masked


def cases(lines):
    return [line.strip().replace("↵", "\n") for line in lines.strip().splitlines()]


CARDS = """
    ⟪4111 1111 1111 1111⟫ 12/28 ⟦737⟧
    ⟪4111 1111 1111 1111⟫, 12/2028, ⟦737⟧. Thanks
    ⟪4111111111111111⟫|12|2028|⟦737⟧
    ⟪4111111111111111⟫ 12/28/⟦737⟧
    ⟪4111111111111111⟫ / 12/28 / ⟦737⟧
    ⟪4111 1111 1111 1111⟫ - 12-28 - ⟦737⟧
    ⟪4111 1111 1111 1111⟫ 1228 ⟦737⟧
    ⟪4111 1111 1111 1111⟫ 12 28 ⟦737⟧
    ⟪4111 1111 1111 1111⟫ exp 09/27 ⟦737⟧ please charge it today
    ⟪4111 1111 1111 1111⟫ expires Dec 2028, code ⟦737⟧
    ⟪4111 1111 1111 1111⟫ exp. 12/28 and the three digits are ⟦737⟧
    ⟪4111 1111 1111 1111⟫ exp 12/28 and the 3 digits are ⟦737⟧
    ⟪4111 1111 1111 1111⟫↵12/28↵⟦737⟧↵Ana Ruiz
    ⟪4111 1111 1111 1111⟫↵Ana Ruiz↵12/28↵⟦737⟧
    ⟪4111 1111 1111 1111⟫ 12/28 Ana Ruiz ⟦737⟧
    ⟪4111 1111 1111 1111⟫ 12/28 (⟦737⟧)
    ⟪4111 1111 1111 1111⟫ ⟦737⟧ 12/28
    ⟪4111 1111 1111 1111⟫ CSC ⟦737⟧
    Card: ⟪4111 1111 1111 1111⟫↵Expiry: 12/28↵CID: ⟦737⟧
    <td>⟪4111 1111 1111 1111⟫</td><td>12/28</td><td>⟦737⟧</td>
    ⟪3782 822463 10005⟫ 12/28 ⟦7373⟧
    ⟪4111 1111 1111 1111⟫ 12/28 ⟦737⟧ or ⟪5555 5555 5555 4444⟫ 01/29 ⟦838⟧
    My card ends in 1111, expiry 12/28, ⟦737⟧
    ⟪4111 1111 1111 1111⟫ 12/28 was charged 150 twice
    ⟪4111 1111 1111 1111⟫ 12/28, 150 dollars
    ⟪4111 1111 1111 1111⟫ 12/28 $150
    ⟪4111 1111 1111 1111⟫ 12/28, 221 Baker Street
    ⟪4111 1111 1111 1111⟫ 12/28, call 202 555 0142
    ⟪4111 1111 1111 1111⟫ 12/28 202 555 0142
    ⟪4111 1111 1111 1111⟫ 12/28, zip code 4821
    ⟪4111 1111 1111 1111⟫ 12/28 gives error code 402
    ⟪4111 1111 1111 1111⟫ on 12/28/2030
    My card number is ⟪4111 1111 1111 1112⟫
    my card is ⟪4111 1111 1111 111⟫, is that right?
    pwd=⟦Blue77⟧ ⟪4111 1111 1111 1111⟫
    Visa: ⟪41111111111111111⟫
    My credit card is ⟪41 11 11 11 11 11 11 11⟫
    Meine Kartennummer lautet ⟪4111-1111-1111-1112⟫
    ⟪4111 1111 1111 1112⟫ 12/28 ⟦737⟧
    My card was charged for order 4111111111111112
    My gift card number is 6006 4912 3456 7892
    The SIM card is 8944 1000 3012 3456 789
    The promotion expires 12/28, 150 are left
"""
PASSWORDS = """
    my password is ⟦amazing⟧
    my password is ⟦avocado⟧.
    my password is ⟦butterfly⟧ and it does not work
    my password is ⟦correct horse battery staple⟧
    My password is ⟦purple monkey dishwasher⟧, but it fails.
    my password is ⟦correct-horse-battery-staple⟧
    my password is ⟦blue tiger 42⟧
    my password is "⟦the cat sat on my mat⟧" and it fails
    My passphrase is ⟦the quick brown fox jumps⟧.↵Thanks
    My passphrase is ⟦I love my dog Rufus⟧
    Passphrase: ⟦Velvet Otter Sings Loudly⟧
    Password: ⟦purple monkey dishwasher⟧↵Port: 993
    The wifi password is: ⟦open the pod bay doors⟧
    My seed phrase is ⟦witch collapse practice feed shame open despair creek road again ice least⟧
    Mein Passwort lautet ⟦grüner Apfel Wolke⟧.
    mi contraseña es ⟦caballo batería grapa⟧
    mon mot de passe est « ⟦cheval agrafe soleil⟧ »
    мой пароль: ⟦синий кот спит⟧
    I changed my password to "⟦sunshine⟧" today
    Your password has been reset to ⟦marmalade⟧.
    my password is ⟦Password123⟧
    my password is ⟦P@ssw0rd!⟧
    my password is ⟦$unshine77⟧
    my password is ⟦ABC123⟧
    my password is ⟦20310412⟧ I think
    my password is **⟦hunter2⟧**
    **Password:** ⟦hunter2⟧
    Password - ⟦Hunter22⟧
    user: ana pass: ⟦hunter2⟧
    I tried password ⟦Summer2031⟧ twice
    My password ⟦Summer2031!⟧ is refused
    The password that you sent me was ⟦Blue77sky⟧
    The new password to log into your account is: ⟦g9747g0t5xd⟧
    I have made a new password for you. It is ⟦nrjca69v8i⟧
    Here's your new password, Mr. Ruiz: ⟦wo67pwgdzu8⟧
    The password ⟦Hunter22⟧ does not work
    my password is ⟦Google123⟧
    my passphrase is "⟦to be or not to be⟧"
    my normal password is ⟦hunter2⟧
    The app password is ⟦qwhx zkpt rmvb nlsd⟧ but it fails
    I made an app password (⟦qwhx-zkpt-rmvb-nlsd⟧) today
    App password: ⟦abcd efgh ijkl mnop⟧
    My verification code is ⟦A7K2P9⟧
    The 3 digits on the back are ⟦737⟧
"""
SETTINGS = r"""
    https://ana:⟦hunter2⟧@example.com/feed
    postgres://app:⟦sunshine⟧@db:5432/app
    redis://:⟦p@ss:w0rd⟧@cache:6379/0
    <a href="https://ana:⟦hunter2⟧@example.com/">the feed</a>
    https://example.com/in?user=ana&password=⟦sunshine⟧&next=home
    <a href="https://example.com/in?u=ana&amp;pwd=⟦Blue77⟧">sign in</a>
    Server=db;User Id=sa;Password=⟦Blue77sky⟧;Encrypt=true
    MAIL_PASSWORD=⟦sunshine⟧↵MAIL_PORT=587
    DB_PASSWORD: ⟦sunshine⟧
    {"user": "ana", "password": "⟦blue sky 77⟧", "port": 5432}
    connect(user='ana', password='⟦sunshine⟧')
    <password>⟦sunshine⟧</password>
    curl -s -u ana:⟦hunter2⟧ https://example.com
    mysql --password=⟦hunter2⟧ shop
    My API key is ⟦9fK27dh3S8q1Lm0Zx4Vb⟧.
    https://example.com/q.csv?api_key=⟦9fK27dh3S8q1Lm0Zx4Vb⟧&page=2
    Authorization: Bearer ⟦9fK27dh3S8q1.Lm0Zx4Vb-77aQ⟧
    Authorization: Basic ⟦YW5hOmh1bnRlcjIyMg==⟧
    COOKIE_SECRET=⟦9fK27dh3S8q1Lm0Zx4Vb⟧
    It says ⟦eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbmEifQ.9fK27dh3S8q1Lm0Zx4Vb⟧ expired
    -----BEGIN PRIVATE KEY-----↵⟦bm90IGEga2V5IGF0IGFsbA9f↵anVzdCBpbnZlbnRlZCB0ZXh0↵b2s=⟧↵-----END
    "-----BEGIN PRIVATE KEY-----\n⟦bm90IGEga2V5IGF0IGFsbA9f\nb2s=⟧\n-----END PRIVATE KEY-----"
    My recovery codes are ⟦a1b2c-3d4e5⟧, ⟦f6a7b-8c9d0⟧ and ⟦0e1f2-a3b4c⟧. Thanks
    Backup codes:↵1. ⟦4821 7730⟧↵2. ⟦9954 1207⟧↵3. Nothing works
"""
NO_SECRETS = r"""
    I changed from Normal Password to OAuth2.
    I changed my password to OAuth2
    Authentication: Normal password↵OAuth2
    SSL/TLS Normal password smtp.example.com:587 STARTTLS Normal password account3 (imap)
    Password: Error 4031
    Wrong password: 4031
    password error 4031
    my password is Error 4031
    I get password 4031 on the screen
    Invalid password: E4031
    Login failed, bad password: LoginException2
    After I enter the password: Connection refused
    After I enter the password:↵↵"Login to server failed"
    Enter your password:↵Continue
    Password:↵Port: 993
    [sudo] password for ana:↵eth0 is up
    Password:↵1. Open the menu
    Password: generated app password
    Password: Your Example-provided email password
    Password: Settings > Privacy > Passwords
    Password: Acme Cloud Suite
    Your password is base64 encoded
    Your password is 2048 characters long
    My password is working fine
    My password is missing.
    My password is no longer accepted
    My password is probably incorrect
    My password is case sensitive
    My password is stored locally
    My password is the same as before
    My password is "incorrect" it says
    My password is <b>not</b> working
    My passphrase is in my drawer
    My passphrase is not accepted
    My passphrase is the same as my password
    The default password is admin.
    If the password is garbled, try again
    I reset my password to continue.
    I sent the password to user123
    I forgot my password Win11 keeps asking
    Enter password for PKCS12 file: Certificate(has private key)
    1Password is superb.
    My boarding pass: AB12CD34
    The app password does work when used here
    Mein Passwort ist leider falsch
    le mot de passe est trop court
    mi contraseña es demasiado corta
    password=****
    password: <your password>
    password=$PASSWORD
    password=${DB_PASSWORD}
    password=%PASSWORD%
    password: {{ vault.db }}
    password=YOUR_PASSWORD_HERE
    App password: xxxx xxxx xxxx xxxx
    password=settings.db_password
    password=os.environ.get("DB")
    password=getpass()
    "password": {"type": "string"}
    "savedPasswords":[],"version":3
    signon.rememberPassword=true
    PWD=/home/ana
    postgres://user:password@host/db
    postgres://user:${PASSWORD}@host/db
    https://example.com:8080?to=ana@example.com
    https://example.com/logo.png?token=9fK27dh3S8q1Lm0Zx4Vb
    api_key=<your key>
    password=db_pass
    password: varchar(255)
    "password": "This field is required."
    la clave es tener paciencia
    mongodb://<user>:<password>@<host>/db?retry=true
    My new password fails. My username is ana77ruiz9
    COOKIE_SECRET=XXXXxxxXXXxxxXX
    The token is valid for 3600 seconds
    Unexpected token: u2028
    The API key is at https://example.com/keys/v2
    It begins with -----BEGIN PRIVATE KEY----- and then some letters
    The recovery code is missing
    Deliver to 12 Lake Road, Pune, PIN code 411001
    PIN code 560001, Bangalore
    Pincode: 576101, Udupi
    Chennai, PIN 600 001
    The security code is 403 forbidden
    security code: 401 (Unauthorised)
    I use Keeper2 as my password manager
    The trouble is my password
    Error 4031 is my password wrong?
    I use OAuth2 as my password
    mysql -u root -p shop
    mysql -u root -p$DB_PASS -P3306 shop
    mysql -u root -ppassword shop
    docker run -p 3306:3306 mysql
    I want to pin 2000 messages
"""


@pytest.mark.parametrize("case", cases(CARDS) + cases(PASSWORDS) + cases(SETTINGS))
def test_exactly_the_secret_is_hidden(case):
    text, masked = marked(case)
    assert mask(text) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize("text", cases(NO_SECRETS))
def test_talk_about_secrets_is_left_alone(text):
    assert mask(text) == text


TERMS = r"""OAuth2 XOAUTH2 TLS1.2 TLSv1.3 SSL/TLS POP3 CRAM-MD5 SHA-256 WPA2-PSK 2FA Office365 Win11
    iPhone15Pro Outlook2019
    1Password KeePassXC v2.4.1 140.2.0esr 0x800CCC0E ERR_AUTH_FAILED ORA-01017 AADSTS50126
    smtp.example.com:587 localhost:5432 192.168.0.1:993 key4.db logins.json C:\Users\ana2\key4
    ~/.config/app2 Settings>Privacy mail.server.server2.authMethod about:config ana2@example.com
    https://example.com/a?b=2 2031-04-12T09:30:00Z"""


@pytest.mark.parametrize("term", TERMS.split())
def test_a_technical_term_survives_wherever_it_stands(term):
    for lead in ["password ", "Password: ", "Password:\n", "Password - ", "my password is "]:
        assert mask(f"{lead}{term}") == f"{lead}{term}"
    assert mask(term, "What is your password?") == term


def tidied(subject, *texts):
    messages = tuple(Message(role, text) for role, text in zip(cycle(["customer", "agent"]), texts))
    conversation = tidy(Conversation("1", messages, subject), lambda: None)
    return [conversation.subject, *(message.text for message in conversation.messages)]


@pytest.mark.parametrize(
    "conversation",
    [
        ["⟦marmalade⟧ fails", "My password is ⟦marmalade⟧.", "Did you type ⟦marmalade⟧?"],
        ["password: ⟦Blue77sky⟧", "See above", "I see ⟦Blue77sky⟧ there."],
        ["Help", "my password is ⟦purple monkey dishwasher⟧", "Try ⟦purple monkey dishwasher⟧ now"],
        ["Help", "My PIN is ⟦4031⟧", "With ⟦4031⟧ I get Error 4031 on port 4031, for $4031."],
        ["Help", "My card is ⟪4111 1111 1111 1112⟫", "So ⟪4111 1111 1111 1112⟫?"],
        ["postgres is down", "postgres://app:⟦postgres⟧@db/app", "Restart postgres."],
        ["Help", "user='shop_reader', password='⟦shop_reader⟧'", "Grant it to shop_reader."],
        ["Help", "Pwd=⟦root⟧;", "Run it as root."],
        ["Help", "Hello", "What is your card number?", "⟪4111 1111 1111 1112⟫"],
        ["Help", "Hello", "Which do you use, a password or something else?", "Acme2031"],
    ],
)
def test_a_repeated_secret_is_hidden_but_not_its_namesakes(conversation):
    texts, masked = zip(*map(marked, conversation), strict=True)
    assert tidied(*texts) == list(masked)


@pytest.mark.parametrize("opening", ["Here is your new password", "Your new password is", "PIN:"])
def test_a_secret_may_follow_in_its_senders_next_message(opening):
    messages = (Message("agent", opening), Message("agent", "739154"))
    assert tidy(Conversation("1", messages), lambda: None).messages[1].text == "[code]"
