"""Spotting replies that ask the customer to hand over a card number, a password or a PIN.

A secret is asked for when its name follows a request or stands in a question, unless the words
around it show that it is only spoken of. In a language whose requests are not listed here, its
name alone is enough. Every repeat is bounded, so a search takes linear time.
"""

import re
from functools import cache

from rejoinder.text import secret_names
from rejoinder.text.tokens import fold, words

_CARD = r"(?:card|visa|amex|mastercard|cc)"
_SECRETS = {
    "card": rf"\b(?:{_CARD}(?:'s)? ?(?:numbers?|no|num|#|details?|info\w*|expir\w+|digits)"
    r"|(?:digits|numbers?|last (?:4|four)|code|expir\w+(?: date)?) (?:of|on|from"
    rf"|for) (?:\w+ ){{0,6}}{_CARD}|(?<=your )(?:credit|debit) card(?= ?$| please)|last (?:4"
    r"|four) digits(?! of| on)|cv[vc]2?|card (?:security|verification) code"
    r"|(?<!card )security code|(?:n[uú]mero|d[ií]gitos|dat[oi]s?|dados|cifre|numéro|chiffres"
    r"|coordonnées) (?:\w+ ){0,3}(?:tarjeta|cartão|carta|carte)|c[oó]digo de segur\w+"
    r"|codice di sicurezza|cryptogramme|(?:kredit)?karten(?:nummer|daten|prüfnummer)|prüfnummer"
    r"|(?:ziffern|stellen|nummer|cijfers) (?:\w+ ){1,2}(?:(?:kredit)?karte|creditcard|kaart)"
    r"|(?:creditcard|kaart|pas)(?:nummer|gegevens)|(?:номер|данные|цифры"
    r"|реквизиты) (?:\w+ ){0,2}карты)(?!\w)|卡号|卡號|卡.{0,2}[后後][四4]位|安全码|カード(?:番号"
    r"|情報|の下4桁)|セキュリティコード",
    "password": r"\b(?:(?<!time )pass ?(?:word|phrase)s?|pwd|contrase[ñn]a|clave"
    r"|\w{0,12}(?:passwort|kennwort)|mot de passe|senha|wachtwoord|парол[ья]|(?:login"
    r"|sign-in) credentials)\b|(?<!取款)密[码碼]|パスワード",
    "pin": r"(?<![a-z])(?:pin(?:code|nummer)?|otp|passcode|geheimzahl|tan(?=\W*$)|пин|код из смс"
    r"|(?:verification|one[- ]time|2fa|two[- ]factor|authentication|sms|(?:6"
    r"|six)[- ]digit) (?:code|password)|code (?:that )?(?:we|i) (?:just |have )?(?:sent|texted)"
    r"|code (?:secret|confidentiel|de vérification)|c[oó]digo de verifica\w+|codice di verifica"
    r"|(?:bestätigungs|verificatie|einmal)code|код подтверждения)(?![a-z])|验证码|驗證碼|取款密码"
    r"|暗証番号|(?:認証|確認)コード",
}
_REQUEST = (
    r"\b(?:give|send|provide|share|tell|confirm|verify|dm|pm|e-?mail (?:me|us)|text (?:me|us)"
    r"|reply|respond|supply|include|read|state|(?:let (?:me|us)|do you) (?:know|have)"
    r"|let me \w+ your|(?:can|could|may|might) (?:i|we) (?:\w+ ){0,3}(?:have|get|take|ask"
    r"|grab)|ready for|is there an?|(?:i|we)(?:'ll| can| will) (?:\w+ )?(?:use|take|validate)"
    r"|like (?:your|\w+ (?=password to be))|(?:i|we)(?:'ll|'d|'m)? (?:\w+ ){0,3}(?:need|require)"
    r"|^need|what(?:'?s| is| are| was)|enter|type|input|cuál|(?:indi[cq]|facil[ií]t|proporci[oó]n"
    r"|env[ií]|conf[ií]rm|compart)\w*|d[ií]game|d[ai]me|darme|decirme|necesit\w+|nennen?|geben|gib"
    r"|senden?|schick\w*|teilen|bestätig\w+|laute[nt]|brauchen?|benötigen?|quel(?:le)?s? (?:est"
    r"|sont)|(?:donn|envoy|communiqu|indiqu)e[zr]|fourni\w+|besoin|qual|inform[ea]r?|forne\w+"
    r"|preciso|forni\w+|invi\w+|comunic\w+|conferm\w+|dirmi|darmi|serve|wat is|geef|stuur|bevestig"
    r"|(?:kunt u|kun je|mag ik)|(?:сообщ|назов|укаж|пришл|отправ|напиш|подскаж|продикту"
    r"|подтверд)\w+|како[йв]|нуж(?:ен|ны))\b|提供|告诉|告知|告訴|发送|发给|发一下|请问|需要您"
)
_REQUEST_AFTER = (
    r"^\W{0,2}(?:number |code )?(?:please|por favor|bitte|s'il vous plaît|per favore"
    r"|пожалуйста)\W*$|^.{0,25}(?:教えて|お知らせ|お送り|お伝え|お聞かせ|お願い|伺|是多少|是什么"
    r"|发给我|告诉我)"
)
_WARNING = (
    r"\b(?:never|(?:do not|don'?t|won'?t|will not|not|no|cannot|can'?t|unable"
    r"|without)(?: \w+){0,2} (?:ask|shar|giv|send|post|includ|provid|need|tell|disclos|tweet|see"
    r"|access|have access|requir|view|retriev)\w*|nunca|jamás|no (?:compart|env[ií]|nos|le)\w*|nie"
    r"|niemals|jamais|mai|non|não|nooit|никогда|никому|не \w+(?:йте|аем))\b|(?:\bnot?|\bkeine?n?"
    r"|\bgeen)(?: your)? $|不会|不要|请勿|切勿|请不"
)
# The customer does something with the secret, or the team does.
_SPOKEN_OF_BEFORE = (
    r"\b(?:(?:re)?set(?:ting)?|chang\w+|forg[oe]t\w*|updat\w+|creat\w+|recover\w*|retriev\w+|lost"
    r"|choos\w+|(?:re)?generat\w+|make|access|check\w*|tried|try|using|you need"
    r"|thanks?(?: you)? for|(?:send|give|get|provide|e-?mail|tell|issue) you(?: with)?|(?:back"
    r"|refund\w*|it|that) (?:to|on)|(?:help|assist|issues?|problems?|trouble|wrong)(?: you)? with"
    r"|if you (?:do not|don't) have|restablec\w+|cambi\w+|olvid\w+|réinitialis\w+|oubli\w+"
    r"|modifi\w+|redefin\w+|esquec\w+|alter\w+|reimpost\w+|dimentic\w+|сброс\w+|забыл\w?"
    r"|[си]з?мен\w+) (?:(?:your|the|an?|new|old|temporary|account|login|credit|debit|[st]ua?|la"
    r"|votre|ton|le|ваш|свой) ){0,3}$|(?:重置|忘记|修改|更改).{0,4}$|礼品$|ギフト$|\b(?:gift"
    r"|loyalty|rewards?|membership|member|sim|library|id|club|nectar|boarding) $"
)
_SPOKEN_OF_AFTER = (
    r"^s?[- ](?:reset|change|recovery|manager|requirement|polic|hint|issue|problem|link|page|field"
    r"|error|pad|is (?:in)?correct|has|will be|should|must|works?|wrong|again|zurück|vergessen"
    r"|ändern|vergeten|wijzigen|opnieuw|(?:de )?regalo|cadeau|(?:de )?presente|de fid[eé]li)"
    r"|^.{0,30}(?:\b(?:nie|niemals|nooit|with any(?:one|body))\b|ことは|ないで|再設定|リセット"
    r"|お忘れ)|^ (?:nicht|niet)\b"
)
_OTHER_CARD = re.compile(r"\b(?:gift|loyalty|rewards?|membership|sim|library) card")
_ENTERING = re.compile(r"\b(?:enter|type|input|confirm your new)\b")
_ELSEWHERE = re.compile(
    r"\[link\]|https?:|\b(?:(?:log|sign) ?-?in|click|tap|settings|prompted|try|tried|re-enter"
    r"|page|screen|app|site|website|form|checkout|field|box)\b"
)
_SENTENCE = re.compile(r"[^.!?。\n]+[.!?。]?")
# A warning or a refusal reaches no further than this.
_NEW_CLAUSE = re.compile(
    r";|\b(?:but|however|so|unless|until|pero|aber|mais)\b"
    r"|(?:,| and| [-–—])(?= (?:just|please|what|what's|can|could|may|i|i'll|we|send|tell|give) \w)"
)
# "Name, account number and PIN" asks without a verb.
_LIST_BEFORE = (
    r"\W*(?:(?:and|or|also|ok|okay|now|right|thanks?|you|how|about|that's|your|the|current|account"
    r"|credit|debit|full|name|number|zip|code|(?:tele)?phone|username|e-?mail|address|password|pin"
    r"|a|y|su|tu|und|ihre?|et|votre|ваш)\W+){0,14}"
)
_LIST_AFTER = r"(?: number| code)?(?: as well| too)?(?: please)?(?:\W*$|(?:,| and| or) [\w ,]*\W?$)"
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|will|can|must|should)\b")
_REACH = 200
_LISTED_LANGUAGES = frozenset({"en", "es", "de", "fr", "pt", "it", "nl", "ru", "zh", "ja"})
_ENGLISH = frozenset(
    words("the your you it this that and with are was will has have been please new reset now")
)
_MIN_WORDS = 2  # beside the name, to tell a language by
_ALSO_LISTED = "parol", "парол", "номер", "numer", "número"  # "Parola" is a word in Italian.


def secrets_asked_for(reply: str) -> frozenset[str]:
    """Return which of "card", "password" and "pin" a reply asks the customer to hand over."""
    return frozenset(
        kind
        for sentence in _SENTENCE.findall(fold(reply))
        for clause in _NEW_CLAUSE.split(" ".join(sentence.split()))
        for kind, names in _SECRETS.items()
        if any(map(_is_asked_for, _compiled(names).finditer(clause)))
        or any(map(_is_asked_for_in_unlisted, _compiled(secret_names.NAMES[kind]).finditer(clause)))
    )


def _is_asked_for(name: re.Match[str]) -> bool:
    before = name.string[max(0, name.start() - _REACH) : name.start()].lstrip()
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
        or _is_listed(before, after)
        or _is_asked_for_in_unlisted(name)  # Many languages borrow "password" and "CVV".
    )


def _is_asked_for_in_unlisted(name: re.Match[str]) -> bool:
    """Take a secret's name for a request, if nothing explains it and the language is unlisted."""
    before = name.string[max(0, name.start() - _REACH) : name.start()]
    after = name.string[name.end() : name.end() + _REACH]
    return not (
        _compiled(secret_names.SPOKEN_OF_BEFORE).search(before.rpartition(",")[2])
        or _compiled(secret_names.SPOKEN_OF_AFTER).search(after.partition(",")[0])
        or _is_in_listed_language(before + name[0] + after, name[0])
    )


def _is_in_listed_language(clause: str, name: str) -> bool:
    """Tell by the secret's name, if no listed language has it; else by the words around it."""
    if not any(_compiled(names).fullmatch(name) for names in _SECRETS.values()):
        return name.startswith(_ALSO_LISTED) and _identified(clause) in _LISTED_LANGUAGES
    others = words(clause.replace(name, " "))
    if len(others) < _MIN_WORDS or not _ENGLISH.isdisjoint(others):
        return True
    return _identified(clause) in _LISTED_LANGUAGES


def _identified(clause: str) -> str:
    from py3langid import classify  # Slow to load, and seldom needed.

    return str(classify(clause)[0])


def _is_listed(before: str, after: str) -> bool:
    return bool(
        _compiled(_LIST_BEFORE).fullmatch(before)
        and _compiled(_LIST_AFTER).match(after)
        and not _VERB.search(after)
    )


_compiled = cache(re.compile)  # Compiling at import would slow every command.
