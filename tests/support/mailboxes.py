"""Invented mail for the IMAP tests, and what an import makes of it."""

import io
from functools import partial

from rejoinder.formats.mail import read_mail
from rejoinder.formats.source import ReadLog, ReadOptions, Source

ANA, TOM = "Ana Ruiz <ana@example.org>", "Tom Bell <Tom@help.example.com>"


def mail(id, sender, body, day=2, **headers):
    fields = {
        "From": sender,
        "To": ANA if sender == TOM else TOM,
        "Subject": "Parcel",
        "Date": f"{day} Mar 2026 10:0{id}:00 +0100",
        "Message-ID": f"<{id}@example.org>",
    } | {name.replace("_", "-"): value for name, value in headers.items()}
    return "".join(f"{k}: {v}\n" for k, v in fields.items() if v) + f"\n{body}\n"


def mbox(*mails):
    return "".join(f"From - Mon Mar  2 09:00:00 2026\n{mail}\n" for mail in mails)


def imported_from(*files):
    """Return the conversations in these mails or mbox files."""
    sources = [Source("mail", partial(io.BytesIO, text.encode())) for text in files]
    return list(read_mail(sources, ReadOptions(agents=("example.com",)), ReadLog()))


def said(conversation):
    return [(message.role, message.text) for message in conversation.messages]


QUESTION = mail(1, ANA, "Où est-il ?")
ANSWER = mail(2, TOM, "On Friday.", In_Reply_To="<1@example.org>", Subject="Re: Parcel")
THANKS = mail(3, ANA, "Thanks.", References="<1@example.org>\n <2@example.org>")
EXCHANGE = [("customer", "Où est-il ?"), ("agent", "On Friday.")]
