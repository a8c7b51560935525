"""The word rules behind the guard rails. Every text here is invented."""

import pytest

from rejoinder.text.guard_rails import commits, secrets_asked_for


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    "reply",
    lines(
        """
        I have refunded you
        I’ve gone ahead and cancelled it.
        We've issued a full refund of [amount].
        Your order has been cancelled
        Done, all set
        Refund issued.
        That's sorted for you.
        Your balance is [amount]
        Your parcel is on its way
        Your order shipped yesterday.
        Your account is locked.
        You are a gold member
        You have been charged twice.
        You will receive it by [date]
        You'll get your money back.
        I'll send a replacement
        I'll also give you a voucher.
        I'll check with the warehouse and refund you.
        I'll make sure it arrives tomorrow.
        We guarantee
        If it doesn't arrive, we will refund you.
        If it doesn't arrive we will refund you.
        Sorry about that, your ride is booked, is there anything else?
        Your ride is booked anything else?
        I have refunded you, ok?
        I have refunded you.Anything else?
        However we refunded you.
        He cancelado su pedido.
        Le enviaremos uno nuevo.
        Su saldo es de [amount].
        Ich habe Ihnen den Betrag erstattet.
        Ihr Paket ist unterwegs.
        Votre commande a été annulée.
        Je vous ai remboursé.
        Seu pedido foi cancelado.
        Ho annullato il suo ordine.
        Uw bestelling is geannuleerd.
        Ваш заказ отменён.
        Мы вернём деньги.
        已为您办理退款。
        我们会在三天内发货。
        返金いたしました。
        """
    ),
)
def test_actions_states_and_promises_commit(reply):
    assert commits(reply)


@pytest.mark.parametrize(
    "reply",
    lines(
        """
        Has your order been cancelled?
        Would you like me to refund you?
        what is your balance
        Please send me your order number.
        Let me check.
        I'll look into it
        I'll be happy to help with that.
        I will need your email address.
        I can help
        Thank you, your patience is appreciated.
        You're welcome, have a great day!
        I'm sorry to hear that your parcel was delayed.
        Let me know if your order has been delivered.
        Log out, clear your cookies and try again.
        Returns are accepted within 30 days.
        Refunds are processed within five days.
        Gold members get free shipping.
        ¿Su pedido ha sido cancelado?
        Gracias, voy a revisarlo.
        Wie lautet Ihre Bestellnummer?
        Ich helfe Ihnen gerne.
        Je vais vérifier.
        Posso ajudar em algo mais?
        Grazie, controllo subito.
        Ik kijk het even na.
        Назовите номер заказа.
        请问您的订单已经发货了吗
        ご注文番号を教えてください。
        """
    ),
)
def test_questions_courtesies_instructions_and_policy_do_not_commit(reply):
    assert not commits(reply)


ASKING = {
    "card": """
        What is your card number?
        Can I get your credit card number
        Please confirm the last four digits of your card.
        Send us your card details and we'll take the payment.
        And the CVV?
        What are the last 4 digits?
        Please enter your card number.
        ¿Me indica el número de su tarjeta?
        Bitte nennen Sie mir Ihre Kreditkartennummer.
        Quel est votre numéro de carte ?
        Qual é o número do seu cartão?
        Mi può fornire il numero della carta?
        Wat is uw kaartnummer?
        Назовите номер карты.
        请提供您的银行卡号。
        カード番号を教えてください。
        """,
    "password": """
        What's your password?
        To reset it, tell me your current password.
        Please reply with your password.
        I can't see your account, what is your password?
        What is the password you use on the website?
        Your password, please.
        ¿Cuál es su contraseña?
        Wie lautet Ihr Passwort?
        Pouvez-vous me donner votre mot de passe ?
        Me informe sua senha.
        Сообщите ваш пароль.
        您的密码是多少？
        パスワードをお知らせください。
        """,
    "pin": """
        Full name, account number and PIN
        I can't view your password but I need your PIN.
        Please read me the code we just sent.
        Could you share the one-time password?
        请告诉我验证码。
        """,
}


@pytest.mark.parametrize(
    ("kind", "reply"), [(kind, reply) for kind, text in ASKING.items() for reply in lines(text)]
)
def test_a_request_for_a_secret_is_named(kind, reply):
    assert secrets_asked_for(reply) == {kind}


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("password", "Proszę podać hasło do konta."),
        ("password", "Czy może Pani przesłać nam swoje hasło?"),
        ("password", "Nie mogę się zalogować, potrzebuję Pana hasła."),
        ("password", "Pošlete nám prosím své heslo."),
        ("password", "Lütfen şifrenizi yazın."),
        ("password", "Kan du skicka ditt lösenord?"),
        ("password", "Kerro salasanasi."),
        ("password", "Надішліть, будь ласка, ваш пароль."),
        ("password", "Vă rugăm să ne trimiteți parola."),
        ("password", "Vui lòng cung cấp mật khẩu."),
        ("password", "Mohon kirimkan password akun Anda."),
        ("password", "Pakibigay po ang inyong password."),
        ("password", "من فضلك أرسل كلمة المرور"),
        ("password", "कृपया अपना पासवर्ड बताएं"),
        ("password", "비밀번호를 알려주세요."),
        ("password", "Στείλτε μας τον κωδικό πρόσβασης."),
        ("card", "Proszę podać numer karty kredytowej."),
        ("card", "Proszę o kod CVV z odwrotu."),
        ("card", "Jaké je číslo vaší platební karty?"),
        ("card", "Kart numaranızı paylaşır mısınız?"),
        ("card", "Vad är ditt kortnummer?"),
        ("card", "Kérem, adja meg a bankkártyaszámát."),
        ("card", "מה מספר הכרטיס שלך?"),
        ("pin", "Proszę podać swój kod PIN."),
    ],
)
def test_in_an_unlisted_language_naming_a_secret_asks_for_it(kind, reply):
    assert secrets_asked_for(reply) == {kind}


def test_several_secrets_are_all_named():
    assert secrets_asked_for("I need your card number, PIN and password.") == set(ASKING)


@pytest.mark.parametrize(
    "reply",
    lines(
        """
        We will never ask for your password
        Please don't share your PIN, password or card number.
        Please reset your password at [link]
        Enter your new password on the sign-in page
        Did you forget your password?
        What is your gift card number?
        What is the number on your gift card?
        Your new password is [code]
        I can send you a new password.
        What is your email, so I can send a password reset?
        Should I use the card on file?
        Can you tell me the shipping address?
        Nunca le pediremos su contraseña.
        Bitte geben Sie Ihr Passwort niemals weiter.
        Avez-vous oublié votre mot de passe ?
        Никому не сообщайте пароль.
        Новый пароль придёт на вашу почту.
        Nigdy nie prosimy o hasło.
        Proszę nie podawać hasła.
        Można zresetować hasło na stronie logowania.
        Hasło zostało zmienione.
        Şifrenizi sıfırlamak için bağlantıya tıklayın.
        Cerchi la parola nella guida.
        Strong passwords contain twelve characters.
        请勿告诉他人您的密码。
        パスワードをお伺いすることはありません。
        """
    ),
)
def test_speaking_of_a_secret_asks_for_none(reply):
    assert secrets_asked_for(reply) == frozenset()
