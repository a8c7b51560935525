"""Spotting replies that ask the customer to hand over a card number, a password or a PIN.

A secret is asked for when its name follows a request or stands in a question, unless the words
around it show that it is only spoken of. Every repeat is bounded, so a search takes linear time.
"""

import re
from functools import cache

from rejoinder.text.tokens import fold

_CARD = r"(?:card|visa|amex|mastercard|cc)"
_SECRETS = {
    "card": rf"\b(?:{_CARD}(?:'s)? ?(?:numbers?|no|num|#|details?|info\w*|expir\w+|digits)"
    rf"|(?:digits|numbers?|last (?:4|four)|code|expir\w+(?: date)?) (?:of|on|from|for) (?:\w+ ){{0,6}}{_CARD}"
    r"|(?<=your )(?:credit|debit) card(?= ?$| please)|cv[vc]2?|card (?:security|verification) code"
    r"|(?<!card )security code|(?:n[uú]mero|d[ií]gitos|dat[oi]s?|dados|cifre|numéro|chiffres|coordonnées)"
    r" (?:\w+ ){0,3}(?:tarjeta|cartão|carta|carte)|c[oó]digo de segur\w+|codice di sicurezza"
    r"|cryptogramme|(?:kredit)?karten(?:nummer|daten|prüfnummer)|prüfnummer"
    r"|(?:ziffern|stellen|nummer|cijfers) (?:\w+ ){1,2}(?:(?:kredit)?karte|creditcard|kaart)"
    r"|(?:creditcard|kaart|pas)(?:nummer|gegevens)|(?:номер|данные|цифры|реквизиты) (?:\w+ ){0,2}карты"
    r")(?!\w)|卡号|卡號|卡.{0,2}[后後][四4]位|安全码|カード(?:番号|情報|の下4桁)|セキュリティコード",
    "password": r"\b(?:pass ?(?:word|phrase)s?|pwd|contrase[ñn]a|clave|\w{0,12}(?:passwort|kennwort)"
    r"|mot de passe|senha|wachtwoord|парол[ья]|(?:login|sign-in) credentials)\b|(?<!取款)密[码碼]|パスワード",
    "pin": r"(?<![a-z])(?:pin(?:code|nummer)?|otp|passcode|geheimzahl|tan(?=\W*$)|пин|код из смс"
    r"|(?:verification|one[- ]time|2fa|two[- ]factor|authentication|sms|(?:6|six)[- ]digit) (?:code|password)"
    r"|code (?:that )?(?:we|i) (?:just |have )?(?:sent|texted)|code (?:secret|confidentiel|de vérification)"
    r"|c[oó]digo de verifica\w+|codice di verifica|(?:bestätigungs|verificatie|einmal)code"
    r"|код подтверждения)(?![a-z])|验证码|驗證碼|取款密码|暗証番号|(?:認証|確認)コード",
}
_REQUEST = (
    r"\b(?:give|send|provide|share|tell|confirm|verify|dm|pm|e-?mail (?:me|us)|text (?:me|us)|reply"
    r"|respond|supply|include|read|state|(?:let (?:me|us)|do you) (?:know|have)|(?:i|we) (?:\w+ )?"
    r"(?:have|get|take|ask)|(?:i|we)(?:'ll|'d|'m)? (?:\w+ ){0,3}(?:need|require)|^need|what(?:'?s| is"
    r"| are| was)|enter|type|input"
    r"|cuál|(?:indi[cq]|facil[ií]t|proporci[oó]n|env[ií]|conf[ií]rm|compart)\w*|d[ií]game|d[ai]me|darme"
    r"|decirme|necesit\w+|nennen?|geben|gib|senden?|schick\w*|teilen|bestätig\w+|lauten?|brauchen?"
    r"|benötigen?|quel(?:le)?s? (?:est|sont)|(?:donn|envoy|communiqu|indiqu)e[zr]|fourni\w+|besoin"
    r"|qual|inform[ea]r?|forne\w+|preciso|forni\w+|invi\w+|comunic\w+|conferm\w+|dirmi|darmi|serve"
    r"|wat is|geef|stuur|bevestig|(?:kunt u|kun je|mag ik)|(?:сообщ|назов|укаж|пришл|отправ|напиш"
    r"|подскаж|продикту|подтверд)\w+|како[йв]|нуж(?:ен|ны))\b|提供|告诉|告知|告訴|发送|发给|发一下|请问|需要您"
)
_REQUEST_AFTER = (
    r"^\W{0,2}(?:number |code )?(?:please|por favor|bitte|s'il vous plaît|per favore|пожалуйста)\W*$"
    r"|^.{0,25}(?:教えて|お知らせ|お送り|お伝え|お聞かせ|お願い|伺|是多少|是什么|发给我|告诉我)"
)
_WARNING = (
    r"\b(?:never|(?:do not|don'?t|won'?t|will not|not|no|cannot|can'?t|unable|without)(?: \w+){0,2}"
    r" (?:ask|shar|giv|send|post|includ|provid|need|tell|disclos|tweet|see|access|have access|requir)\w*"
    r"|nunca|jamás|no (?:compart|env[ií]|nos|le)\w*|nie|niemals|jamais|mai|non|não|nooit|никогда|никому"
    r"|не \w+(?:йте|аем))\b|(?:\bnot?|\bkeine?n?|\bgeen)(?: your)? $|不会|不要|请勿|切勿|请不"
)
# The customer does something with the secret, or the team does.
_SPOKEN_OF_BEFORE = (
    r"\b(?:(?:re)?set(?:ting)?|chang\w+|forg[oe]t\w*|updat\w+|creat\w+|recover\w*|lost|choos\w+|generat\w+"
    r"|(?:send|give|get|provide|e-?mail|tell|issue) you(?: with)?|(?:with|about|for|wrong) (?=the|your|an?)(?<!reply with )"
    r"(?<!ask for )(?<!me with )(?<!us with )(?<!dm with )(?<!respond with )(?<!you for )|tried|try|using"
    r"|restablec\w+|cambi\w+|olvid\w+|réinitialis\w+|oubli\w+|modifi\w+|redefin\w+|esquec\w+|alter\w+"
    r"|reimpost\w+|dimentic\w+|сброс\w+|забыл\w?|[си]з?мен\w+)"
    r" ?(?:(?!and\b|or\b|need\b)\w+ ){0,3}$|(?:重置|忘记|修改|更改).{0,4}$"
    r"|\b(?:gift|loyalty|rewards?|membership|member|sim|library|id|club|nectar|boarding|graphics) $|礼品$|ギフト$"
)
_SPOKEN_OF_AFTER = (
    r"^s?[- ](?:reset|change|recovery|manager|requirement|polic|hint|issue|problem|link|page|field|error"
    r"|pad|is|was|has|will|should|must|works?|zurück|vergessen|ändern|vergeten|wijzigen|opnieuw"
    r"|(?:de )?regalo|cadeau|(?:de )?presente|de fid[eé]li|it\b|this\b|down\b)"
    r"|^.{0,30}(?:\b(?:nie|niemals|nooit|with any(?:one|body)|(?:on|at|in|into) (?:the|our) (?:[\w-]+ ){0,2}"
    r"(?:page|screen|app|site|website|form|checkout|field|box))\b|ことは|ないで|再設定|リセット|お忘れ)"
    r"|^ (?:nicht|niet)\b"
)
_OTHER_CARD = re.compile(r"\b(?:gift|loyalty|rewards?|membership|sim|library) card")
_ENTERING = re.compile(r"\b(?:enter|type|input|confirm|verify)\b")
_ELSEWHERE = re.compile(r"\[link\]|https?:|\b(?:log|sign) ?-?in\b|\b(?:click|tap|settings|prompt)")
_SENTENCE = re.compile(r"[^.!?。\n]+[.!?。]?")
_CONTRAST = re.compile(r";|\b(?:but|however|pero|aber|mais)\b|,(?= (?:just|so|please|can|could)\b \w)")
_BARE_QUESTION = re.compile(
    r"\W*(?:(?:and|also|ok|okay|now|thanks|your|the|current|account|credit|debit|full|y|su|tu|und"
    r"|ihre?|et|votre|ваш)\W+){0,5}"
)
_REACH = 150


def secrets_asked_for(reply: str) -> frozenset[str]:
    """Return which of "card", "password" and "pin" a reply asks the customer to hand over."""
    return frozenset(
        kind
        for sentence in _SENTENCE.findall(fold(reply))
        for clause in _CONTRAST.split(" ".join(sentence.split()))
        for kind, names in _SECRETS.items()
        for name in _compiled(names).finditer(clause)
        if _is_asked_for(name)
    )


def _is_asked_for(name: re.Match[str]) -> bool:
    before = name.string[max(0, name.start() - _REACH) : name.start()]
    after = name.string[name.end() : name.end() + _REACH]
    if (
        _OTHER_CARD.search(name[0])
        or _compiled(_WARNING).search(before)
        or _compiled(_SPOKEN_OF_BEFORE).search(before)
        or _compiled(_SPOKEN_OF_AFTER).search(after)
        or (_ENTERING.search(before) and _ELSEWHERE.search(before + after))
    ):
        return False
    return bool(
        _compiled(_REQUEST).search(before)
        or _compiled(_REQUEST_AFTER).search(after)
        or (_BARE_QUESTION.fullmatch(before) and after.strip() in ("?", "number?", ":"))
    )


_compiled = cache(re.compile)  # Compiling at import would slow every command.
