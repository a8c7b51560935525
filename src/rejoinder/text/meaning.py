"""The little that words alone tell of meaning: negation, yes and no, and mere politeness.

The lists cover widely used languages. In another language the rules that rest on them
simply do not fire.
"""

import re

import regex

from rejoinder.text.slots import NAMES, SLOT, slotted_words
from rejoinder.text.tokens import fold, words

_NEGATION = regex.compile(
    r"n't\b|\b(?:no|not|never|none|nothing|nope|neither|nor|cannot|unable|unavailable|ineligible"
    r"|unsuccessful|impossible|invalid|(?:ca|wo|do|does|did|is|are|was|has|have|could|would)nt"
    r"|nunca|ning[uú]n[oa]?|tampoco|não|nicht|kein\w{0,2}|nein|nie|non|pas|jamais|aucune?|niet|geen"
    r"|nee|inte|ikke|nej|değil|hayır|yok|tidak|bukan|không|не|нет|нельзя|δεν|όχι|لا|ليس|لم|لن|לא"
    r"|नहीं|안|못)\b|[不没沒无無未]|ません|ない|なかっ|いいえ|ไม่|않|없|아니"
)
_FALSE_NEGATION = re.compile(
    r"\b(?:no (?:problem|prob|worries|hay problema)|not a problem|kein problem|pas de (?:problème"
    r"|souci)|(?:don't|do not) (?:worry|hesitate))\b|没问题|不客气|不用谢|不好意思|不错|すみません"
    r"|申し訳(?:ござい|あり)ません"
)
_YES = regex.compile(
    r"\W*(?:(?:yes|yeah|yep|sure|absolutely|certainly|of course|definitely|sí|claro|sim|ja|oui|sì"
    r"|tak|evet|да|конечно|نعم|כן|हाँ|네)\b|是的|可以|有的|当然|はい|ได้|ใช่)"
)
_REGRET = regex.compile(
    r"\b(?:unfortunately|afraid|sadly|sold out|out of stock|lamentablemente|leider|malheureusement"
    r"|purtroppo|infelizmente|helaas|к сожалению)\b|很遗憾|あいにく|残念"
)
_QUESTION_MARK = re.compile(r"[?؟]|[吗嗎]|ですか|ますか|ไหม")
_OPENS_YES_NO = re.compile(
    r"(?:^|[,:;] ?)(?:(?:and|but|so|also|hi|hello|hey|ok) )?(?:is|are|am|was|were|do|does|did|can"
    r"|could|will|would|should|may|has|have)(?:n't)? "
)
_OPEN_QUESTION = re.compile(
    r"\b(?:what|which|who|when|where|why|how|qué|cuál\w*|cuándo|dónde|cómo|cuánt\w+|welche\w?|wann"
    r"|wo|warum|wie|quel\w*|quand|où|pourquoi|comment|combien|quando|onde|dove|perché|что|когда"
    r"|где|почему|как|сколько)\b|什么|怎么|哪|多少|いつ|どこ|どう|なぜ|何"
)
_SENTENCE = re.compile(r"[^.!?。؟\n]+[.!?。؟]*")

_COURTESY = frozenset(
    words(
        """hi hello hey dear good morning afternoon evening night day weekend today bye goodbye
        thanks thank welcome ok okay alright great perfect awesome wonderful excellent nice lovely
        fantastic amazing cool glad happy pleasure enjoy rest care take hope wish problem worries
        sorry apologize apologies inconvenience hear understand understood got moment minute second
        sec wait hold patience help helping assist assistance service contacting reaching out
        choosing shopping else anything further other more need please just one give let check look
        sure course certainly very much so too well as again all right you your re welcome i m am
        me my we us our it s that this there is are be a an the and for to of with on in can could
        may how what do have d ll will would no not oh then was any get also like able now see if
        know needed thing into about ahead
        hola buenos buenas días tardes gracias muchas de nada adiós que tenga un buen día algo más
        en puedo ayudarle ayudarte por a usted hallo guten tag danke vielen dank bitte gern gerne
        geschehen schönen noch einen tschüss bonjour merci beaucoup rien bonne journée au revoir
        ciao grazie prego buona giornata olá obrigado obrigada здравствуйте спасибо пожалуйста до
        свидания"""
    )
)
_UNSPACED_COURTESY = regex.compile(
    "[您你]好|谢谢您?|感谢您?|不客气|不用谢|再见|好的|请稍等|祝您.{0,4}愉快|こんにちは|ありがとう(?:ございま(?:す|した))?"
    "|どういたしまして|かしこまりました|少々お待ちください|สวัสดี|ขอบคุณ|ครับ|ค่ะ"
)
# A reply that is polite in several ways counts as the first of them.
_KINDS = [
    (f"<{kind}>", re.compile(cues))
    for kind, cues in {
        "anything else": r"\b(?:else|other|further|anything|algo más)\b",
        "how can I help": r"\b(?:how|what)\b.{0,30}\b(?:help|assist|do)",
        "farewell": r"bye|\b(?:day|night|weekend|care|enjoy|adiós|día|tag|tschüss|revoir)\b|再见",
        "one moment": r"\b(?:moment|minute|sec|second|wait|hold|check|look)\b|稍等|お待ち",
        "apology": r"sorry|apolog",
        "welcome": r"welcome|pleasure|problem|worries|\b(?:nada|gern|gerne|rien|prego)\b|不客气",
        "I can help": r"help|assist",
        "thanks": r"thank|gracias|dank|merci|grazie|obrigad|спасибо|谢|ありがとう|ขอบคุณ",
        "greeting": r"\b(?:hi|hello|hey|morning|hola|hallo|bonjour|ciao|olá)\b|[您你]好|こんにちは",
    }.items()
]
_STEM_LENGTH = 5


def negations_and_numbers(text: str) -> tuple[int, tuple[str, ...]]:
    """Return what two replies must share to be the same, however many words they share.

    That is how often they negate, and which numbers they state outside slots.
    """
    negations = len(_NEGATION.findall(_FALSE_NEGATION.sub(" ", fold(text))))
    numbers = {word for word in words(text) if not word.isalpha() and regex.search(r"\d", word)}
    return negations, tuple(sorted(numbers))


def is_pleasantry(text: str) -> bool:
    """Say whether a reply is only polite: a greeting, thanks, "one moment", a farewell."""
    return not without_courtesy(text)


def is_formality(sentence: str) -> bool:
    """Say whether a sentence only greets, thanks or takes leave, unlike "No, it is not"."""
    return (
        is_pleasantry(sentence)
        and content_stems(sentence) != {"<agreeing>"}
        and not _NEGATION.search(_FALSE_NEGATION.sub(" ", fold(sentence)))
    )


def without_courtesy(text: str) -> list[str]:
    """Return the words and slots that are not merely polite."""
    if "[" in text:
        text = SLOT.sub(lambda slot: " " if slot[1] in NAMES else slot[0], text)
    if not text.isascii():
        text = _UNSPACED_COURTESY.sub(" ", text)
    return [word for word in slotted_words(text) if word not in _COURTESY]


def content_stems(text: str) -> frozenset[str]:
    """Return what a reply says, for spotting paraphrases.

    That is the stems of its words without the polite ones; if none are left, its kind of courtesy.
    """
    plain = without_courtesy(text)
    if plain:
        return frozenset([word[:_STEM_LENGTH] for word in plain])
    folded = fold(text)
    return frozenset([next((kind for kind, cues in _KINDS if cues.search(folded)), "<agreeing>")])


def polarity(reply: str) -> int:
    """Return 1 if the reply could be a yes, -1 if it could be a no, and 0 if it is neither."""
    folded = fold(reply)
    statements = [s for s in _SENTENCE.findall(folded) if not _QUESTION_MARK.search(s)]
    stated = " ".join(statements)
    if _YES.match(folded):
        return 1
    if negations_and_numbers(stated)[0] or _REGRET.search(stated):
        return -1
    return 0 if is_pleasantry(stated) else 1


def asks_yes_or_no(text: str) -> bool:
    for sentence in _SENTENCE.findall(fold(text)):
        opening, unknown = _OPENS_YES_NO.search(sentence.strip()), _OPEN_QUESTION.search(sentence)
        if not unknown and (opening or _QUESTION_MARK.search(sentence)):
            return True
        if opening and unknown and opening.end() <= unknown.start() and " if " in sentence:
            return True
    return False
