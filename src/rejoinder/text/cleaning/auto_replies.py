"""Recognise out-of-office notes, receipts and bounces by their words."""

import re

_OPENING_LENGTH = 600

_DECLARED = re.compile(
    r"""(?:^|[.!]\s)\W{0,4}(?:please\ note(?:\ that|:)?\ )?(?:
      (?:auto(?:matic|mated)?[ -]?(?:reply|response)|out\ of\ (?:the\ )?office(?:\ \w*reply)?
        |automatische\ antwort|abwesenheitsnotiz|réponse\ automatique|respuesta\ automática
        |resposta\ automática|risposta\ automatica|automatisch\ antwoord|автоматический\ ответ
        |自动回复|自動返信|undeliverable)\ ?[:：\]](?![^\n]*(?:\?|please\ help))
      |(?:please\ )?do\ not\ reply\ to\ this\ automat
      |this\ is\ an\ auto(?:mated|matic|matically\ generated|-generated|-?reply)
        (?:\ (?:reply|response|message|e-?mail|acknowledg|confirmation|notification|delivery)|\.)
        (?!\w*\ (?:that\ )?i\ )
      |this\ (?:e-?mail|message|reply)\ (?:is|was|has\ been)
        \ (?:automatically\ generated|(?:generated|sent|created)\ automatically)
      |dies\ ist\ eine\ automatisch|diese\ (?:e-?mail|nachricht)\ wurde\ automatisch
      |ceci\ est\ une?\ (?:réponse|message)\ automatique
      |est[ea]\ (?:es|é)\ u[nm]a?\ (?:respuesta|mensaje|resposta|mensagem)\ automátic
      |quest[ao]\ è\ una?\ (?:risposta|messaggio)\ automatic|dit\ is\ een\ automatisch
      |delivery\ has\ failed\ to\ these\ recipients|this\ is\ the\ mail\ system\ at\ host
      |your\ request\ \(\#?\d+\)\ has\ been\ received)""",
    re.I | re.M | re.X,
)
_AWAY = re.compile(
    r"""\b(?:(?:i\ am|i['’]m|i\ will\ be|i['’]ll\ be)\ (?:currently\ |now\ )?
        (?:out\ of\ (?:the\ )?office|away|on\ (?:\w+\ )?(?:leave|vacation|holiday))
    |nicht\ im\ büro|außer\ haus|abwesend|im\ urlaub|suis\ (?:actuellement\ )?(?:absent|en\ congé)
    |fuera\ de\ la\ oficina|fora\ do\ escritório|fuori\ ufficio|afwezig)""",
    re.I | re.X,
)
# Customers are away too. An auto-reply goes on to say what happens to the mail.
_MEANWHILE = re.compile(
    r"""(?:limited|no|without)\ (?:access\ to\ (?:my\ )?e-?mail|e-?mail\ access)
    |(?:respond|reply|get\ back\ to\ you)[^.]{0,50}(?:my\ return|i\ return|i['’ a]{1,2}m\ back)
    |urgent\ (?:matters|enquiries|inquiries|requests|issues)|immediate\ assistance
    |if\ [\w ]{1,20}\ is\ urgent|office\ and\ will\ (?:return|be\ back)
    |in\ my\ absence|dringenden\ fällen|meiner\ rückkehr|nicht\ weitergeleitet|mon\ retour
    |cas\ d['’]urgence|mi\ regreso|asuntos\ urgentes|assuntos\ urgentes|mio\ rientro
    |per\ urgenze|dringende\ zaken""",
    re.I | re.X,
)
# Someone who is away and has business with the team.
_BUSINESS = re.compile(
    r"""\?|\b(?:deliver|parcel|refund|my\ (?:order|account)|please\ \w+\ me\ the|liefer|paket|livr
    |colis|entreg|paquete|consegn|bezorg)""",
    re.I | re.X,
)
# Nearly every message is ruled out by these, far faster than by the patterns.
_HINT = re.compile(
    "auto|office|away|leave|vacation|holiday|deliver[ya]|mail system|been received|büro|haus"
    "|abwesen|urlaub|absent|congé|oficina|escritório|ufficio|afwezig|автомат|自动|自動"
)


def is_auto_reply(text: str) -> bool:
    """Judge cleaned text: a quoted auto-reply says nothing about the message above it."""
    opening = text[:_OPENING_LENGTH]
    if not _HINT.search(opening.lower()):
        return False
    if _DECLARED.search(opening):
        return True
    opening = " ".join(opening.split())
    is_away = _AWAY.search(opening) and _MEANWHILE.search(opening)
    return bool(is_away) and not _BUSINESS.search(opening)
