"""Recognise "Original message" lines and From/To/Subject blocks above an earlier message."""

import re

_MAX_LINES = 20
_MAX_WRAPS = 2

_LABELS = {
    "from": "from|von|de|da|van|från|fra|od|lähettäjä|feladó|kimden|de la|от|від|από|发件人|寄件者"
    "|寄件人|差出人|送信者|보낸 사람|보낸사람|من|מאת|dari|từ",
    "sent": "sent|gesendet|envoyé|envoyé le|enviado|enviado el|enviada|enviada em|enviado em"
    "|inviato|verzonden|skickat|sendt|wysłano|wysłane|odesláno|lähetetty|elküldve|gönderildi"
    "|trimis|отправлено|надіслано|στάλθηκε|发送时间|寄件日期|送信日時|보낸 날짜|تم الإرسال|נשלח"
    "|dikirim|đã gửi",
    "date": "date|datum|data|fecha|dato|päiväys|dátum|tarih|дата|日期|时间|日付|日時|날짜|التاريخ",
    "to": "to|an|à|a|para|pour|aan|till|til|do|komu|vastaanottaja|címzett|kime|către|кому|προς"
    "|收件人|收件者|宛先|받는 사람|받는사람|إلى|אל|cc|bcc|kopie|копия|抄送|reply-to|antwort an"
    "|répondre à|responder a|risposta|kepada|đến",
    "subject": "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|ämne|emne|temat"
    "|předmět|aihe|tárgy|konu|subiect|тема|θέμα|主题|主旨|件名|제목|الموضوع|נושא"
    "|subjek|chủ đề",
}
_KINDS = {label: kind for kind, labels in _LABELS.items() for label in labels.split("|")}
_FIELD = re.compile(r"[\s*]{0,12}+([^\s:：*][^:：*]{0,15})\*{0,2}\s?[:：]")
_TITLES = """original message|forwarded message|reply message|original e-?mail|previous message
    |ursprüngliche nachricht|original-?nachricht|weitergeleitete nachricht|message d['’]origine
    |message original|mail original|message transféré|mensaje original|mensaje reenviado
    |mensagem original|mensagem encaminhada|messaggio originale|messaggio inoltrato
    |oorspronkelijk bericht|origineel bericht|doorgestuurd bericht|ursprungligt meddelande
    |originalmeddelande|oprindelig meddelelse|opprinnelig melding|alkuperäinen viesti
    |oryginalna wiadomość|wiadomość oryginalna|původní zpráva|původní e-mail|eredeti üzenet
    |исходное сообщение|пересылаемое сообщение|原始邮件|原始郵件|转发的邮件|元のメッセージ
    |원본 메시지""".replace("\n    ", "")
_DIVIDER = re.compile(
    rf"[*\s]*+[-_=—]{{2,}}+\s*+(?:{_TITLES})(?:\s*+[-_=—]{{2}}|$)"
    r"|(?:begin forwarded message|anfang der weitergeleiteten nachricht"
    r"|début du message (?:réexpédié|transféré)|inicio del mensaje reenviado)\s?:$"
    r"|\W++(?:please )?(?:type your reply|reply|write) above this line\W*+$",
    re.I,
)


def header_end(lines: list[str], start: int) -> int | None:
    """Find the line after a divider or a header block that begins at `start`."""
    if _DIVIDER.match(lines[start].strip()):
        return start + 1
    if not _kind(lines[start]):
        return None
    fields: dict[str, str] = {}
    end = start
    for position, line in enumerate(lines[start : start + _MAX_LINES], start):
        if kind := _kind(line):
            if kind in fields and kind != "to":
                break
            fields[kind], end = line, position + 1
        elif line.strip() and (position - end >= _MAX_WRAPS or not lines[position - 1].strip()):
            break
    return end if _is_mail(fields) else None


def is_field(line: str) -> bool:
    return _kind(line) is not None


def _kind(line: str) -> str | None:
    field = _FIELD.match(line)
    return _KINDS.get(field[1].strip().lower()) if field else None


def _is_mail(fields: dict[str, str]) -> bool:
    """A journey or a parcel also has From, To and Date."""
    if "from" not in fields:
        return False
    if "@" in fields["from"]:
        return len(fields) >= 3 or "sent" in fields
    return len(fields) >= 3 and "subject" in fields
